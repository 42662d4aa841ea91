//! Combines what several files say about the same stack.

use std::mem;

use crate::assess;
use crate::model::{Assessment, Extent, Flag, Resource, Stack};

/// Adds a stack from a report that was saved after those already read. It replaces the known
/// stack, unless that was checked later.
pub(super) fn add_whole(assessment: &mut Assessment, mut stack: Stack) {
    let Some(known) = assessment.stacks.get_mut(&stack.id) else {
        return drop(assessment.stacks.insert(stack.id.clone(), stack));
    };
    let is_older = stack.checked_at < known.checked_at
        && known.has_inventory()
        && stack.exists()
        && stack.incomplete.is_none();
    if !is_older {
        mem::swap(known, &mut stack);
    }
    assess::keep_open(known, &stack.resources);
}

/// Adds a stack that has only some of its resources. Each replaces the known one, unless it is
/// older.
pub(super) fn add_partial(assessment: &mut Assessment, mut partial: Stack) {
    let Some(known) = assessment.stacks.get_mut(&partial.id) else {
        return drop(assessment.stacks.insert(partial.id.clone(), partial));
    };
    let is_same_check = [&*known, &partial].iter().all(|it| it.extent == Some(Extent::OneResource))
        && partial.resources.iter().all(|it| known.resource(&it.logical_id).is_some());
    let mut replaced = Vec::new();
    for resource in mem::take(&mut partial.resources) {
        match known.resources.binary_search_by(|it| it.logical_id.cmp(&resource.logical_id)) {
            Ok(at) if is_older(&resource, &known.resources[at]) => replaced.push(resource),
            Ok(at) => replaced.push(mem::replace(&mut known.resources[at], resource)),
            Err(at) => known.resources.insert(at, resource),
        }
    }
    if is_same_check {
        *known = Stack { resources: mem::take(&mut known.resources), ..partial };
        assess::conclude(known);
        return assess::keep_open(known, &replaced);
    }
    known.extent = known.extent.or(Some(Extent::RecordsOnly));
    known.checked_at = known.checked_at.max(partial.checked_at);
    known.error = known.error.take().or(partial.error);
    assess::conclude(known);
    assess::keep_open(known, &replaced);
}

/// A failed check counts whatever its time, and so does drift that has no time.
fn is_older(resource: &Resource, known: &Resource) -> bool {
    let checked_at = resource.last_checked_at();
    resource.gap.is_none()
        && checked_at < known.last_checked_at()
        && (checked_at.is_some() || !resource.needs_attention())
}

/// A report of `check` covers one resource. Beside anything else it must not look like a whole
/// stack.
pub(super) fn mark_partly_checked(assessment: &mut Assessment) {
    let is_alone = assessment.stacks.len() == 1;
    for stack in assessment.stacks.values_mut() {
        if stack.extent == Some(Extent::OneResource) && (!is_alone || stack.resources.len() > 1) {
            stack.extent = Some(Extent::RecordsOnly);
            // It was read before the check, which may have changed it.
            stack.aws_status = None;
            stack.flags = stack.flags.iter().copied().chain([Flag::PartlyChecked]).collect();
            assess::conclude(stack);
        }
    }
}
