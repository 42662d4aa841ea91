//! Nested stacks: each is listed under its parent, and counted in it.

use itertools::Itertools;

use super::StacksScreen;
use crate::model::{Assessment, Stack, StackDriftStatus, Tally};

/// A stack counted together with all that is nested in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct StackFamily {
    pub drift_status: StackDriftStatus,
    pub tally: Tally,
    /// Every member's inventory is known.
    pub inventoried: bool,
}

impl StackFamily {
    fn of(stack: &Stack) -> Self {
        let inventoried = stack.has_inventory() || stack.drift_status == StackDriftStatus::Skipped;
        Self { drift_status: stack.drift_status, tally: stack.tally, inventoried }
    }

    /// Drift of unknown severity sorts after the rest, until it has been read.
    pub fn sort_key(self) -> impl Ord {
        (self.drift_status, self.tally.worst.is_none(), self.tally.worst)
    }

    fn add_member(&mut self, member: Self) {
        self.drift_status = self.drift_status.min(member.drift_status);
        self.tally = self.tally + member.tally;
        self.inventoried &= member.inventoried;
    }
}

impl StacksScreen {
    /// The stack in this row, and all that is nested in it.
    pub(super) fn members<'a>(&self, assessment: &'a Assessment, at: usize) -> Vec<&'a Stack> {
        let positions = self.with_descendants(vec![at], |_| {});
        positions.into_iter().filter_map(|at| assessment.stack_at(at)).collect()
    }

    pub(super) fn family(&self, assessment: &Assessment, at: usize) -> Option<StackFamily> {
        self.families.get(&at).copied().or_else(|| assessment.stack_at(at).map(StackFamily::of))
    }

    /// These rows, each followed by all that is nested in it.
    pub(super) fn with_descendants(
        &self,
        mut rows: Vec<usize>,
        sort: impl Fn(&mut [usize]),
    ) -> Vec<usize> {
        if self.children.is_empty() {
            return rows;
        }
        let mut all = Vec::with_capacity(rows.len());
        rows.reverse();
        while let Some(at) = rows.pop() {
            all.push(at);
            let mut children = self.children.get(&at).cloned().unwrap_or_default();
            sort(&mut children);
            rows.extend(children.into_iter().rev());
        }
        all
    }

    /// Groups each nested stack under its parent, and returns the rest.
    pub(super) fn group(&mut self, assessment: &Assessment) -> Vec<usize> {
        self.families.clear();
        self.children.clear();
        if self.set.is_some() {
            self.group_instances(assessment);
            return self.stack_order.by_name.clone();
        }
        let mut roots = Vec::with_capacity(self.stack_order.by_name.len());
        for (at, stack) in
            self.stack_order.by_name.iter().filter_map(|&at| Some((at, assessment.stack_at(at)?)))
        {
            let ancestors: Vec<_> = (assessment.ancestors(stack))
                .filter_map(|above| Some((assessment.position(&above.id)?, above)))
                .take_while(|&(above, _)| self.stack_order.has(above))
                .collect();
            // A damaged report can make a stack its own ancestor. It must still be listed.
            let circular = ancestors.iter().any(|&(above, _)| above == at);
            let Some(&(parent, _)) = ancestors.first().filter(|_| !circular) else {
                roots.push(at);
                continue;
            };
            self.children.entry(parent).or_default().push(at);
            for (above, ancestor) in ancestors.into_iter().unique_by(|&(above, _)| above) {
                let family =
                    self.families.entry(above).or_insert_with(|| StackFamily::of(ancestor));
                family.add_member(StackFamily::of(stack));
            }
        }
        roots
    }

    /// An instance's nested stacks have no rows, but count towards its own.
    fn group_instances(&mut self, assessment: &Assessment) {
        for (id, nested) in assessment.nested_in_instances() {
            let Some((at, _, instance)) = assessment.stacks.get_full(id) else { continue };
            let mut family = StackFamily::of(instance);
            nested.iter().for_each(|stack| family.add_member(StackFamily::of(stack)));
            self.families.insert(at, family);
            self.children.insert(
                at,
                nested.iter().filter_map(|stack| assessment.position(&stack.id)).collect(),
            );
        }
    }
}
