//! The first step for one stack: its findings, gaps, flags, error and notes.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::gap::GapFinder;
use super::live::LiveEvidence;
use super::stack_set::{self, EffectOnInstances};
use super::status::{DEPLOYING, has_nothing_live};
use crate::model::{
    DriftStatus, Estate, Finding, FindingId, Flag, GapKind, Load, ObservedResource, ObservedStack,
    Resource, ResourceId, ResourceStatus, Stack, StackId, Tally, Verdict,
};
use crate::triage;

/// `previous` only saves work: the findings of a record that has not changed are taken from it.
pub(super) fn assess(
    estate: &Estate,
    id: &StackId,
    observed: &ObservedStack,
    previous: Option<&Stack>,
) -> Stack {
    let mut stack = Stack {
        summary: observed.summary.clone(),
        instance: observed.instance.clone(),
        extent: observed.reading.map(|reading| reading.extent),
        load: observed.load.clone(),
        activity: observed.activity,
        aws_status: aws_status(observed).map(|(status, _)| status),
        checked_at: observed.checked_at(),
        ..Stack::new(id.clone())
    };
    if let Some(instance) = &observed.instance {
        stack.scope = instance.scope.clone();
        if id.arn().is_none() {
            stack.name = instance.stack_set.name().into();
        }
    }
    stack.units = estate.units.get(&stack.scope.account).cloned().unwrap_or_default();
    let gaps = GapFinder::new(estate, observed, &stack.scope.account);
    let (removed, present): (Vec<_>, Vec<_>) = observed.resources.iter().partition(|it| it.removed);
    stack.resources = (present.into_iter())
        .map(|listed| {
            let live = LiveEvidence::new(observed, listed);
            let mut resource = with_findings(&stack, listed, &live, previous);
            resource.gap = gaps.gap(listed, &resource);
            live.conclude(&mut resource);
            resource
        })
        .collect();
    stack.tally = stack.resources.iter().map(Tally::from).sum();

    let set = observed.instance.as_ref().and_then(|it| estate.stack_sets.get(&it.stack_set));
    let set = set.map(stack_set::effect_on_instances).unwrap_or_default();
    let disagreeing = disagreeing_aws_status(&stack, observed);
    let explained = disagreeing.and_then(|status| explained_by_removed(status, &removed));
    let is_deploying = set.deploying || stack.state().is_some_and(|state| state.is_deploying());
    let flags = [
        is_deploying.then_some(Flag::Deploying),
        is_older_than_deployment(&stack).then_some(Flag::OlderThanDeployment),
        disagreeing.filter(|_| explained.is_none()).map(Flag::RollUpDisagrees),
        observed.diverged.then_some(Flag::TemplateDiverged),
        older_set_status(&stack).map(Flag::SetRecordOlder),
    ];
    stack.flags = flags.into_iter().flatten().collect();
    stack.error = error(&stack, observed, &set).map(Arc::from);
    stack.notes = explained.into_iter().chain(nothing_compared(&stack, observed)).collect();
    stack
}

fn with_findings(
    stack: &Stack,
    observed: &ObservedResource,
    live: &LiveEvidence,
    previous: Option<&Stack>,
) -> Resource {
    let mut resource = Resource {
        logical_id: observed.logical_id.clone(),
        physical_id: observed.physical_id.clone(),
        resource_type: observed.resource_type.clone(),
        updated_at: observed.updated_at,
        module: observed.module.clone(),
        record: observed.record.clone(),
        ..Resource::default()
    };
    let known = previous.and_then(|stack| stack.resource(&observed.logical_id)).filter(|known| {
        known.record.as_ref().map(Arc::as_ptr) == observed.record.as_ref().map(Arc::as_ptr)
            && known.physical_id == observed.physical_id
            && known.resource_type == observed.resource_type
            && !live.affects_findings()
    });
    if let Some(known) = known {
        let unmarked =
            |it: &Finding| Finding { accepted: None, change: None, history: None, ..it.clone() };
        resource.findings = known.findings.iter().map(unmarked).collect();
    } else {
        match live.affects_findings() {
            true => live.classify(stack, &mut resource),
            false => resource.findings = triage::classify(&stack.scope, &resource),
        }
        // AWS's order of differences is not stable, and two reports should differ only in content.
        resource.findings.sort_by(|a, b| finding_order(a).cmp(&finding_order(b)));
        identify(&stack.id, &mut resource);
    }
    resource
}

fn finding_order(finding: &Finding) -> impl Ord {
    let difference = finding.difference().map(|it| (&it.path, it.kind, &it.expected, &it.actual));
    (finding.verdict == Verdict::Unreported, difference)
}

/// Gives each finding of the resource its id.
pub fn identify(stack: &StackId, resource: &mut Resource) {
    let paths = triage::stable_paths(resource, &resource.findings);
    for (finding, path) in resource.findings.iter_mut().zip(paths) {
        let key = finding.difference().map_or_else(|| format!(":{}", finding.kind()), |_| path);
        let resource = ResourceId { stack: stack.clone(), logical_id: resource.logical_id.clone() };
        finding.id = FindingId { resource, key };
    }
}

/// AWS's newest status for the whole stack, and when it was read. The StackSet's is used only
/// where the stack's own account has given none.
fn aws_status(stack: &ObservedStack) -> Option<(DriftStatus, Timestamp)> {
    let listed = stack.summary.as_ref().map(|summary| (summary.drift, summary.read_at));
    let detected = stack.detection.as_ref().and_then(|it| Some((it.drift?, it.ended_at)));
    let own = listed.into_iter().chain(detected).max_by_key(|&(_, read_at)| read_at);
    own.or_else(|| stack.instance.as_ref().map(|it| (it.drift, it.read_at)))
}

/// AWS's status for the stack, if the records of its resources say otherwise.
fn disagreeing_aws_status(stack: &Stack, observed: &ObservedStack) -> Option<DriftStatus> {
    let (status, read_at) = aws_status(observed).filter(|_| stack.has_inventory())?;
    let agrees = match status {
        DriftStatus::Drifted => stack.tally.drifted() > 0,
        DriftStatus::InSync => stack.tally.drifted() == 0,
        DriftStatus::Unknown => stack.tally.unreadable + stack.tally.drifted() > 0,
        DriftStatus::NotChecked => true,
    };
    // A re-check changes the stack's status, so a status that was read before it is out of date.
    let mut records = stack.resources.iter().filter_map(|resource| resource.record.as_ref());
    let is_old = records.any(|record| record.is_recheck() && record.read_at >= read_at);
    (!agrees && !is_old && stack.activity.is_none()).then_some(status)
}

/// A note, if AWS gives the stack this status because of resources that have left it.
fn explained_by_removed(status: DriftStatus, removed: &[&ObservedResource]) -> Option<String> {
    let causes = removed.iter().filter(|resource| match status {
        DriftStatus::Drifted => resource.status().is_drift(),
        DriftStatus::Unknown => resource.status() == ResourceStatus::Unknown,
        DriftStatus::InSync | DriftStatus::NotChecked => false,
    });
    let names = causes.map(|resource| &resource.logical_id).join(", ");
    (!names.is_empty()).then(|| {
        format!(
            "AWS calls the stack {} only because it keeps an old record of {names}, which has \
             been removed from the stack.",
            status.as_str()
        )
    })
}

/// A note on the resources that AWS calls IN_SYNC with two empty documents, while it is not known
/// whether their template sets any property.
fn nothing_compared(stack: &Stack, observed: &ObservedStack) -> Option<String> {
    let resources = stack.resources.iter().filter(|resource| {
        let declared = observed.declared(&resource.logical_id);
        resource.gap.is_none()
            && resource.record.as_ref().is_some_and(|record| record.compared_nothing())
            && declared.is_none_or(|it| !it.properties.is_object())
    });
    let names = resources.map(|resource| &resource.logical_id).join(", ");
    (!names.is_empty()).then(|| {
        format!("No property was compared for {names}. AWS checked only that it still exists.")
    })
}

fn is_older_than_deployment(stack: &Stack) -> bool {
    let deployed_at = stack.summary.as_ref().and_then(|summary| summary.deployed_at);
    let checked = stack.resources.iter().filter(|resource| resource.gap.is_none());
    let oldest = checked.filter_map(|resource| resource.record.as_ref()?.valid_at()).min();
    let mut gaps = stack.resources.iter().filter_map(|resource| resource.gap.as_ref());
    gaps.any(|gap| gap.kind == GapKind::ChangedSinceCheck)
        || oldest.or(stack.checked_at).is_some_and(|at| Some(at) < deployed_at)
}

/// The StackSet's status for an instance, if the stack's own records are newer and say otherwise.
fn older_set_status(stack: &Stack) -> Option<DriftStatus> {
    let instance = stack.instance.as_ref().filter(|_| stack.has_inventory())?;
    let differs = (instance.drift == DriftStatus::Drifted) != (stack.tally.drifted() > 0);
    (differs && stack.tally.newest > instance.checked_at).then_some(instance.drift)
}

/// Why the stack as a whole could not be checked.
fn error(stack: &Stack, observed: &ObservedStack, set: &EffectOnInstances) -> Option<String> {
    if has_nothing_live(stack) {
        return None;
    }
    let detection = observed.detection.as_ref().and_then(|it| it.failure.as_ref());
    let load = match &stack.load {
        Load::Failed(failure) => Some(&**failure),
        Load::Idle | Load::Loading => None,
    };
    // In whole seconds, since AWS's times are less exact than ours.
    let checked_at = stack.checked_at.map(Timestamp::as_second);
    let missed_by_run = set.failed_run.filter(|(since, _)| checked_at < Some(since.as_second()));
    let unexplained = stack.flags.iter().find_map(|flag| match flag {
        Flag::RollUpDisagrees(status) if *status != DriftStatus::InSync => Some(format!(
            "AWS calls the stack {}, but no resource's result explains that. Run a detection.",
            status.as_str()
        )),
        _ => None,
    });
    (detection.or(load).map(|failure| failure.message.clone()))
        .or_else(|| stack.instance.as_ref()?.failure_reason())
        .or_else(|| stack.flags.contains(&Flag::Deploying).then(|| DEPLOYING.to_owned()))
        .or_else(|| missed_by_run.map(|(_, reason)| reason.to_owned()))
        .or(unexplained)
}
