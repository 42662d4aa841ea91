//! Combines what several files say about the same stack.

use crate::assess;
use crate::model::{Assessment, Extent, Flag, Stack};

/// Adds a stack that has only some of its resources. Each replaces the known one, unless it is older.
pub(super) fn add_partial(assessment: &mut Assessment, partial: Stack) {
    let Some(known) = assessment.stacks.get_mut(&partial.id) else {
        return drop(assessment.stacks.insert(partial.id.clone(), partial));
    };
    let is_same_check = [&*known, &partial].iter().all(|it| it.extent == Some(Extent::OneResource))
        && partial.resources.iter().all(|it| known.resource(&it.logical_id).is_some());
    if is_same_check {
        return *known = partial;
    }
    for resource in partial.resources {
        match known.resources.binary_search_by(|it| it.logical_id.cmp(&resource.logical_id)) {
            Ok(at)
                if resource.gap.is_none()
                    && resource.last_checked_at() < known.resources[at].last_checked_at() => {}
            Ok(at) => known.resources[at] = resource,
            Err(at) => known.resources.insert(at, resource),
        }
    }
    known.extent = known.extent.or(Some(Extent::RecordsOnly));
    known.checked_at = known.checked_at.max(partial.checked_at);
    known.error = known.error.take().or(partial.error);
    assess::conclude(known);
}

/// A report of `check` covers one resource. Beside anything else it must not look like a whole stack.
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
