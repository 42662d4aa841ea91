//! The last step for one stack: its status, and whether its result is complete.

use std::sync::Arc;

use super::whole_change;
use crate::model::{
    DriftStatus, Extent, Flag, GapKind, Instance, Reason, Stack, StackDriftStatus as Status, Tally,
};

/// Derives the stack's tally, status and completeness from its resources, flags and error, and
/// which of its findings are one change.
pub fn conclude(stack: &mut Stack) {
    for resource in &mut stack.resources {
        whole_change::mark(resource, &stack.scope.account);
    }
    stack.tally = stack.resources.iter().map(Tally::from).sum();
    stack.drift_status = status(stack);
    stack.incomplete = stack.error.clone().or_else(|| incomplete(stack).map(Arc::from));
}

/// For a report, which cannot wait. The dashboard shows AWS's last status while a stack is being
/// read or checked, but here that status must not look like the result.
pub fn stop_waiting(stack: &mut Stack) {
    if stack.remembered.take().is_some() {
        stack.resources.retain(|it| !it.is_remembered());
        stack.flags = stack.flags.iter().copied().filter(|&it| it != Flag::Remembered).collect();
        conclude(stack);
    }
    if stack.incomplete.is_some() && (stack.activity.is_some() || is_unread(stack)) {
        stack.error.clone_from(&stack.incomplete);
        conclude(stack);
    }
}

pub(super) fn has_no_resources(stack: &Stack) -> bool {
    match (stack.state(), &stack.instance) {
        (_, Some(instance)) if instance.failure_reason().is_some() => false,
        (Some(state), _) => state.has_no_resources(),
        (None, instance) => {
            instance.as_ref().is_some_and(|it| &*it.deployment == Instance::REMOVED)
        }
    }
}

/// AWS's status for a stack is not enough, since it can say IN_SYNC over a MODIFIED resource. For
/// an instance it may be all there is.
fn is_unread(stack: &Stack) -> bool {
    stack.extent.is_none() && stack.instance.is_none()
}

fn status(stack: &Stack) -> Status {
    if has_no_resources(stack) {
        return Status::Skipped;
    }
    let by_flags = stack.flags.iter().filter_map(|flag| match flag {
        Flag::OlderThanDeployment | Flag::TemplateDiverged => Some(Status::Outdated),
        Flag::PartlyChecked | Flag::Remembered | Flag::HistoryNotRead => Some(Status::NotChecked),
        Flag::Deploying | Flag::RollUpDisagrees(_) | Flag::SetRecordOlder(_) => None,
    });
    let by_write = written_since_check(stack).map(|_| Status::Outdated);
    let status =
        by_flags.chain(by_write).chain(by_stack_set(stack)).fold(by_resources(stack), Ord::min);
    // A deployment does not make a stack that was never checked any less known.
    let is_only_deploying =
        status == Status::NotChecked && stack.error.as_deref() == Some(&Reason::Deploying);
    if stack.error.is_some() && !is_only_deploying { status.min(Status::Unknown) } else { status }
}

fn by_resources(stack: &Stack) -> Status {
    let tally = stack.tally;
    let by_aws = stack.aws_status.map(Status::from);
    if tally.attention > 0 {
        Status::Drifted
    } else if tally.unreadable > 0 {
        Status::Unknown
    } else if stack.extent.is_none() {
        by_aws.unwrap_or(Status::NotChecked)
    } else if tally.never_run > 0 {
        Status::NotChecked
    } else if tally.drifted() + tally.drifted_live + tally.excused > 0 {
        Status::NoAction
    } else if stack.extent > Some(Extent::RecordsOnly) && stack.checked_at.is_some() {
        Status::InSync
    } else {
        by_aws.unwrap_or(if tally.checked > 0 { Status::InSync } else { Status::NotChecked })
    }
}

fn written_since_check(stack: &Stack) -> Option<Reason> {
    stack.resources.iter().find_map(|resource| {
        let gap = resource.gap.as_ref().filter(|gap| gap.kind == GapKind::WrittenSinceCheck)?;
        Some(Reason::NotChecked { logical_id: resource.logical_id.clone(), gap: gap.clone() })
    })
}

/// Drift that the StackSet recorded counts until the stack's own records explain or replace it.
fn by_stack_set(stack: &Stack) -> Option<Status> {
    let is_replaced = stack.flags.iter().any(|flag| matches!(flag, Flag::SetRecordOlder(_)));
    let is_unexplained = stack.instance.as_ref()?.drift == DriftStatus::Drifted
        && stack.tally.drifted() == 0
        && stack.extent != Some(Extent::OneResource);
    (is_unexplained && !is_replaced).then_some(Status::Drifted)
}

/// Why the result of a stack without an error is incomplete.
fn incomplete(stack: &Stack) -> Option<Reason> {
    let unreadable = stack.resources.iter().filter(|resource| resource.gap_accepted.is_none());
    let mut unreadable = unreadable.filter(|resource| resource.is_unreadable());
    let findings = stack.resources.iter().flat_map(|resource| &resource.findings);
    let mut unverified =
        findings.filter(|finding| finding.needs_attention() && !finding.is_verified());
    let has = |flag| stack.flags.contains(&flag);
    Some(match stack.drift_status {
        Status::Skipped => return None,
        _ if stack.activity.is_some() => Reason::DetectionUnfinished,
        _ if let Some(first) = unreadable.next() => Reason::Unreadable {
            logical_id: first.logical_id.clone(),
            gap: first.gap.clone()?,
            more: unreadable.count(),
        },
        _ if let Some(first) = unverified.next() => Reason::NotVerified {
            logical_id: first.id.resource.logical_id.clone(),
            why: first.unverified.as_deref()?.clone(),
            more: unverified.count(),
        },
        _ if let Some(reason) = written_since_check(stack) => reason,
        _ if has(Flag::PartlyChecked) => Reason::OnlySomeResources,
        _ if has(Flag::HistoryNotRead) => Reason::HistoryNotRead,
        Status::NotChecked => Reason::NeverChecked,
        Status::Drifted if stack.tally.never_run > 0 => Reason::PartlyChecked,
        Status::Unknown => Reason::UnknownToAws,
        _ if is_unread(stack) => Reason::ResourcesNotRead,
        _ if has(Flag::OlderThanDeployment) => Reason::OlderThanDeployment,
        _ if has(Flag::TemplateDiverged) => Reason::TemplateDiverged,
        _ => return None,
    })
}
