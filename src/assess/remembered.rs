//! What the dashboard shows of a stack from the history, until AWS answers. It is never a check.

use jiff::Timestamp;

use super::{conclude, full_listing};
use crate::model::{
    Estate, Flag, Gap, GapKind, ObservedStack, Remembered, ScanStepKind, ScanStepState, Stack,
    StackDriftStatus,
};

/// Whether the history stands in for the stack's resources, which have not been read.
pub(super) fn is_shown(stack: &Stack, observed: &ObservedStack) -> bool {
    observed.remembered.as_ref().is_some_and(|past| {
        let is_replaced = stack.extent.is_some() || !stack.exists() || past.resources.is_empty();
        !is_listed(observed) || !is_replaced
    })
}

fn is_listed(observed: &ObservedStack) -> bool {
    observed.summary.is_some() || observed.instance.is_some()
}

/// Adds what is remembered to a concluded stack.
pub(super) fn add(stack: &mut Stack, observed: &ObservedStack, estate: &Estate) {
    let Some(past) = observed.remembered.as_deref().filter(|_| is_shown(stack, observed)) else {
        return;
    };
    let is_listed = is_listed(observed);
    stack.remembered = Some(Box::new(Remembered { checked_at: past.checked_at, is_listed }));
    if !is_listed {
        if is_gone(past, estate) {
            stack.drift_status = StackDriftStatus::Skipped;
            stack.incomplete = None;
            return;
        }
        (stack.summary, stack.instance) = (past.summary.clone(), past.instance.clone());
        stack.checked_at = past.checked_at;
    }
    stack.flags = [Flag::Remembered].into_iter().chain(stack.flags.iter().copied()).collect();
    let gap =
        Gap::stated(GapKind::Remembered, "This is from the history. It has not been read yet.");
    for resource in &past.resources {
        // A re-check may have answered for it already.
        if let Err(at) =
            stack.resources.binary_search_by(|it| it.logical_id.cmp(&resource.logical_id))
        {
            stack.resources.insert(at, resource.clone());
            stack.resources[at].gap = Some(gap.clone());
        }
    }
    conclude(stack);
}

/// Whether the listing that would show the stack has ended without it.
fn is_gone(past: &Stack, estate: &Estate) -> bool {
    let has_ended = |kind| {
        let mut steps = estate.steps.iter().filter(|(step, _)| step.kind == kind).peekable();
        steps.peek().is_some() && steps.all(|(_, state)| *state == ScanStepState::Done)
    };
    let Some(instance) = &past.instance else {
        // The history is read as the listing starts.
        let listing = full_listing(&estate.steps, Timestamp::MAX);
        return listing.is_some_and(|listing| listing.shows_gone(&past.scope, Timestamp::MIN));
    };
    match estate.stack_sets.values().find(|set| set.summary.id.name() == instance.stack_set.name())
    {
        Some(set) => set.listed,
        None => has_ended(ScanStepKind::StackSets),
    }
}
