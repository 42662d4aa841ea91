//! Checks a StackSet's instances against its drift run, which may count failures or drift that no
//! instance shows.

use std::collections::{HashMap, HashSet};

use crate::engine::context::EngineContext;
use crate::model::{Cause, DriftStatus, Failure, Instance, RunCounts, Scope, StackSetId};
use crate::text::count;

/// Checks the instances that were listed after a run that SUCCEEDED.
pub(super) fn verify_run(
    context: &EngineContext,
    id: &StackSetId,
    counts: Option<RunCounts>,
) -> Result<(), Failure> {
    let unchecked = context.stack_sets.get(id)?.unchecked;
    let mut rows = InstanceTotals::default();
    context.stack_sets.each_instance(id, |instance| rows.add(instance, &unchecked));
    let discrepancy = rows.discrepancy(counts.unwrap_or_default(), &unchecked);
    discrepancy.map_or(Ok(()), |message| Err(Failure::new(Cause::Other, message)))
}

#[derive(Default)]
struct InstanceTotals {
    drifted: usize,
    in_doubt: usize,
    /// The scopes of those that the run has no result for.
    unchecked: HashSet<Scope>,
}

impl InstanceTotals {
    fn add(&mut self, instance: &Instance, unchecked: &HashMap<Scope, String>) {
        let is_known = matches!(instance.drift, DriftStatus::Drifted | DriftStatus::InSync);
        self.drifted += usize::from(instance.drift == DriftStatus::Drifted);
        self.in_doubt += usize::from(!(instance.has_succeeded() && is_known));
        if unchecked.contains_key(&instance.scope) {
            self.unchecked.insert(instance.scope.clone());
        }
    }

    fn discrepancy(&self, counts: RunCounts, unchecked: &HashMap<Scope, String>) -> Option<String> {
        let unlisted = unchecked.iter().filter(|(scope, _)| !self.unchecked.contains(*scope));
        if let Some((scope, reason)) = unlisted.clone().min() {
            let instances = count(unlisted.count(), "instance");
            return Some(format!(
                "The drift run failed for {instances} that the StackSet does not list, as in \
                 {scope}. {reason}"
            ));
        }
        let tallies = [
            (counts.failed as usize, self.in_doubt, "failed instance"),
            (counts.drifted as usize, self.drifted, "drifted instance"),
        ];
        let (counted, listed, noun) =
            tallies.into_iter().find(|(counted, listed, _)| counted > listed)?;
        Some(format!(
            "The drift run counts {}, but the StackSet lists {listed}. Check it again.",
            count(counted, noun)
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_that_the_rows_do_not_explain_are_a_discrepancy() {
        let rows = InstanceTotals { drifted: 1, in_doubt: 1, ..InstanceTotals::default() };
        let told = |drifted, failed| {
            rows.discrepancy(RunCounts { drifted, failed, ..RunCounts::default() }, &HashMap::new())
        };
        assert_eq!((told(1, 1), told(0, 0)), (None, None));
        assert!(
            told(1, 2).unwrap().contains("counts 2 failed instances, but the StackSet lists 1")
        );
        assert!(told(2, 1).unwrap().contains("counts 2 drifted instances"));
    }

    #[test]
    fn a_failed_result_must_belong_to_a_row() {
        let scope = Scope::new("333333333333", "us-east-1");
        let unchecked = HashMap::from([(scope.clone(), "No role.".to_owned())]);
        let told = InstanceTotals::default().discrepancy(RunCounts::default(), &unchecked).unwrap();
        assert!(told.contains("333333333333") && told.ends_with("No role."), "{told}");
        let rows =
            InstanceTotals { unchecked: HashSet::from([scope]), ..InstanceTotals::default() };
        assert_eq!(rows.discrepancy(RunCounts::default(), &unchecked), None);
    }
}
