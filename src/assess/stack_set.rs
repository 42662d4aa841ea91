//! What a StackSet's operations say about its results.

use jiff::Timestamp;

use crate::model::{Failure, Load, Operation, Reason, RunState, StackDriftStatus, StackSet};

/// Why the StackSet's results are incomplete, whatever its instances say.
pub fn errors(set: &StackSet) -> impl Iterator<Item = Reason> {
    let run = match &set.run {
        Some(run) => run.failure().cloned().map(Reason::Failed),
        None => (operations(set).find(|it| it.is_drift_run() && it.has_ended()))
            .filter(|last_run| last_run.status != "SUCCEEDED")
            .map(|last_run| Reason::LastRunEnded(last_run.status.clone())),
    };
    let listing = match &set.load {
        Load::Failed(failure) => Some(Reason::Failed((**failure).clone())),
        Load::Idle | Load::Loading => None,
    };
    let deployment = effect_on_instances(set).deploying.then_some(Reason::Deploying);
    run.into_iter().chain(listing).chain(deployment)
}

/// The work on it that has not ended.
pub(super) fn unfinished(set: &StackSet) -> Option<Reason> {
    if set.run.as_ref().is_some_and(|run| !run.is_over()) {
        return Some(Reason::RunUnfinished);
    }
    let is_unlisted = set.load == Load::Idle && !set.listed && set.run.is_some();
    (set.load == Load::Loading || is_unlisted).then_some(Reason::InstancesNotListed)
}

/// A StackSet has the status of its worst instance. AWS's own status ignores those that failed,
/// so it cannot show that the set is in sync.
pub fn status(set: &StackSet, worst_instance: Option<StackDriftStatus>) -> StackDriftStatus {
    let by_aws = (!set.listed)
        .then(|| StackDriftStatus::from(set.summary.drift).min(StackDriftStatus::NotChecked));
    let by_errors = errors(set).next().map(|_| StackDriftStatus::Unknown);
    let statuses = worst_instance.into_iter().chain(by_aws).chain(by_errors);
    statuses.min().unwrap_or(StackDriftStatus::Skipped)
}

/// All that the assessment of an instance takes from its StackSet.
#[derive(Default, PartialEq, Eq)]
pub(super) struct EffectOnInstances<'a> {
    pub deploying: bool,
    /// The start of a run whose results are missing, and why they are.
    pub failed_run: Option<(Timestamp, &'a Failure)>,
}

pub(super) fn effect_on_instances(set: &StackSet) -> EffectOnInstances<'_> {
    let failed_run = set.run.as_ref().and_then(|run| match (&run.state, &set.load) {
        (RunState::Failed(failure), _) => Some((run.since, failure)),
        (RunState::Succeeded, Load::Failed(failure)) => Some((run.since, &**failure)),
        _ => None,
    });
    EffectOnInstances { deploying: operations(set).any(Operation::is_deploying), failed_run }
}

/// Newest first.
fn operations(set: &StackSet) -> impl Iterator<Item = &Operation> {
    set.details.iter().flat_map(|details| &details.operations)
}
