//! The first step for one stack: its findings, gaps, flags, error and notes.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::changes::authors;
use super::gap::GapFinder;
use super::live::{LiveEvidence, StackEvidence};
use super::models::ModelEvidence;
use super::stack_set::{self, EffectOnInstances};
use super::status::has_no_resources;
use super::{copies, digest};
use crate::assess::verdict;
use crate::catalog::live;
use crate::model::{
    Comparison, Covers, DriftStatus, Estate, Finding, FindingId, Flag, GapKind, Note,
    ObservedResource, ObservedStack, Reason, Resource, ResourceId, ResourceStatus, Source, Stack,
    StackId, Subject, Tally, Verdict,
};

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
    let evidence = StackEvidence::new(id, observed, estate.open_findings_of(id));
    let (removed, present): (Vec<_>, Vec<_>) = observed.resources.iter().partition(|it| it.removed);
    let (mut hidden_values, calls) = (Vec::new(), estate.calls.get(id));
    stack.resources = (present.into_iter())
        .map(|listed| {
            let live = evidence.of(listed);
            let known = calls.and_then(|calls| calls.get(&listed.logical_id));
            let writes = known.map_or(&[][..], |known| &known.writes);
            let read =
                observed.inspections.get(&listed.logical_id).and_then(|known| known.model.as_ref());
            let before_read =
                writes.last().filter(|write| read.is_some_and(|model| write.at <= model.read_at));
            let unrecorded = before_read.and_then(|write| listed.without_record_before(write.at));
            let model = ModelEvidence::of(observed, unrecorded.as_ref().unwrap_or(listed));
            let mut resource = with_findings(&stack, listed, &live, model.as_ref(), previous);
            let paths = observed.construct_paths.as_ref();
            resource.construct_path =
                paths.and_then(|paths| paths.get(&listed.logical_id).cloned());
            resource.gap = gaps.gap(listed, &resource);
            if let Some(record) = resource
                .comparisons
                .first_mut()
                .filter(|_| listed.record.is_some() && resource.gap.is_none())
            {
                record.covers = covers(record, &resource.findings);
            }
            live.adjust_gap(&mut resource);
            if let Some(model) = &model {
                model.adjust_gap(&mut resource);
            }
            authors::adjust_gap(&mut resource, writes);
            hidden_values.extend_from_slice(live.hidden_values());
            resource
        })
        .collect();
    for at in copies::mask(&mut stack, hidden_values) {
        identify(id, &mut stack.resources[at]);
    }
    stack.tally = stack.resources.iter().map(Tally::from).sum();

    let set = observed.instance.as_ref().and_then(|it| estate.stack_sets.get(&it.stack_set));
    let set = set.map(stack_set::effect_on_instances).unwrap_or_default();
    let disagreeing = disagreeing_aws_status(&stack, observed);
    let explained = disagreeing.and_then(|status| explained_by_removed(status, &removed));
    let is_deploying = set.deploying || stack.state().is_some_and(|state| state.is_deploying());
    let flags = [
        is_deploying.then_some(Flag::Deploying),
        is_older_than_deployment(&stack, observed).then_some(Flag::OlderThanDeployment),
        disagreeing.filter(|_| explained.is_none()).map(Flag::RollUpDisagrees),
        observed.diverged.then_some(Flag::TemplateDiverged),
        older_set_status(&stack).map(Flag::SetRecordOlder),
        estate.lacks_history().then_some(Flag::HistoryNotRead),
    ];
    stack.flags = flags.into_iter().flatten().collect();
    stack.error = error(&stack, observed, &set).map(Arc::from);
    let is_rechecked = |resource: &Resource| {
        let record =
            observed.resource(&resource.logical_id).and_then(|resource| resource.record.as_ref());
        record.is_some_and(|record| record.is_recheck)
    };
    mark_overtaken(&mut stack, is_rechecked);
    stack.notes = explained.into_iter().chain(nothing_compared(&stack, observed)).collect();
    stack
}

/// What CloudFormation's comparison covers, if it has no gap.
fn covers(record: &Comparison, findings: &[Finding]) -> Covers {
    let is_unexplained = findings
        .iter()
        .any(|finding| finding.subject == Subject::Unexplained && !finding.is_carried_over());
    match record.status {
        ResourceStatus::InSync | ResourceStatus::Modified if is_unexplained => Covers::Nothing,
        ResourceStatus::InSync | ResourceStatus::Modified
            if record.documents.actual.is_some() && !record.documents.are_empty() =>
        {
            Covers::Properties { except: Vec::new() }
        }
        ResourceStatus::InSync | ResourceStatus::Modified | ResourceStatus::Deleted => {
            Covers::NamedDifferences
        }
        _ => Covers::Nothing,
    }
}

/// A deployment overtakes every comparison. Any other error puts the stack's stored records in
/// doubt, but not a resource's own re-check or live read.
fn mark_overtaken(stack: &mut Stack, is_rechecked: impl Fn(&Resource) -> bool) {
    let is_deploying = stack.flags.contains(&Flag::Deploying);
    for resource in stack.resources.iter_mut().filter(|_| stack.error.is_some()) {
        let is_rechecked = is_rechecked(resource);
        for comparison in &mut resource.comparisons {
            comparison.is_overtaken =
                is_deploying || comparison.source == Source::CloudFormation && !is_rechecked;
        }
    }
}

/// For a stack from a saved report, which holds each resource's gap and not what its record covers.
pub fn set_covers(stack: &mut Stack) {
    for resource in &mut stack.resources {
        let has_own_gap =
            resource.gap.as_ref().is_some_and(|gap| gap.source == Source::CloudFormation);
        let is_replaced = resource.comparison(Source::Live).is_some()
            && live::is_checked_alike(&resource.resource_type);
        let record =
            resource.comparisons.first_mut().filter(|first| first.source == Source::CloudFormation);
        if let Some(record) = record.filter(|_| !has_own_gap && !is_replaced) {
            record.covers = covers(record, &resource.findings);
        }
    }
    mark_overtaken(stack, |_| false);
}

fn with_findings(
    stack: &Stack,
    observed: &ObservedResource,
    live: &LiveEvidence,
    model: Option<&ModelEvidence>,
    previous: Option<&Stack>,
) -> Resource {
    let record = observed.record.as_deref().map(|record| Comparison {
        hidden_values: live.hidden_in(&record.documents),
        ..record.into()
    });
    let mut resource = Resource {
        logical_id: observed.logical_id.clone(),
        physical_id: observed.physical_id.clone(),
        resource_type: observed.resource_type.clone(),
        updated_at: observed.updated_at,
        module: observed.module.clone(),
        comparisons: record.into_iter().collect(),
        ..Resource::default()
    };
    let known = previous.and_then(|stack| stack.resource(&observed.logical_id)).filter(|known| {
        known.comparisons.iter().map(content).eq(resource.comparisons.iter().map(content))
            && known.physical_id == observed.physical_id
            && known.resource_type == observed.resource_type
            && !live.affects_findings()
            && model.is_none()
    });
    if let Some(known) = known {
        let unmarked = |it: &Finding| Finding {
            accepted: None,
            change: None,
            history: None,
            author: None,
            ..it.clone()
        };
        resource.findings = known
            .findings
            .iter()
            .filter(|finding| !finding.is_carried_over())
            .map(unmarked)
            .collect();
    } else {
        match live.affects_findings() {
            true => live.classify(stack, &mut resource),
            false => {
                resource.findings =
                    verdict::classify(&stack.scope, &resource, Source::CloudFormation)
            }
        }
        if let Some(model) = model {
            model.classify(&stack.scope, &mut resource);
            resource.comparisons.shrink_to_fit();
        }
        // AWS's order of differences is not stable, and two reports should differ only in content.
        resource.findings.sort_by(|a, b| finding_order(a).cmp(&finding_order(b)));
        identify(&stack.id, &mut resource);
        digest::add(&mut resource, observed, live.observation());
    }
    resource
}

/// All that a comparison's findings depend on.
fn content(comparison: &Comparison) -> impl PartialEq {
    let Comparison { source, status, documents, differences, hidden_values, .. } = comparison;
    (source, status, documents, differences, hidden_values)
}

fn finding_order(finding: &Finding) -> impl Ord {
    let difference = finding.difference().map(|it| (&it.path, it.kind, &it.expected, &it.actual));
    (finding.verdict == Verdict::Unreported, difference)
}

/// Gives each finding of the resource its id.
pub fn identify(stack: &StackId, resource: &mut Resource) {
    let paths = verdict::stable_paths(resource, &resource.findings);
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
    let mut records = observed.resources.iter().filter_map(|resource| resource.record.as_ref());
    let is_old = records.any(|record| record.is_recheck && record.read_at >= read_at);
    (!agrees && !is_old && stack.activity.is_none()).then_some(status)
}

/// A note, if AWS gives the stack this status because of resources that have left it.
fn explained_by_removed(status: DriftStatus, removed: &[&ObservedResource]) -> Option<Note> {
    let causes = removed.iter().filter(|resource| match status {
        DriftStatus::Drifted => resource.status().is_drift(),
        DriftStatus::Unknown => resource.status() == ResourceStatus::Unknown,
        DriftStatus::InSync | DriftStatus::NotChecked => false,
    });
    note(causes.map(|resource| &resource.logical_id), |names| {
        format!(
            "AWS calls the stack {} only because it keeps an old record of {names}, which has \
             been removed from the stack.",
            status.as_str()
        )
    })
}

/// A note on the resources that AWS calls IN_SYNC with two empty documents, while it is not known
/// whether their template sets any property.
fn nothing_compared(stack: &Stack, observed: &ObservedStack) -> Option<Note> {
    let resources = stack.resources.iter().filter(|resource| {
        let declared = observed.declared(&resource.logical_id);
        resource.gap.is_none()
            && resource.record().is_some_and(|record| {
                record.status == ResourceStatus::InSync && record.documents.are_empty()
            })
            && declared.is_none_or(|it| !it.properties.is_object())
    });
    note(resources.map(|resource| &resource.logical_id), |names| {
        format!("No property was compared for {names}. AWS checked only that it still exists.")
    })
}

/// `None` if there is no resource. `text` gets their logical ids as a list.
fn note<'a>(
    resources: impl Iterator<Item = &'a String>,
    text: impl FnOnce(String) -> String,
) -> Option<Note> {
    let resources = resources.cloned().collect_vec();
    (!resources.is_empty()).then(|| Note { text: text(resources.join(", ")), resources })
}

fn is_older_than_deployment(stack: &Stack, observed: &ObservedStack) -> bool {
    let deployed_at = stack.summary.as_ref().and_then(|summary| summary.deployed_at);
    let checked = stack.resources.iter().filter(|resource| resource.is_checked());
    let records =
        checked.filter_map(|resource| observed.resource(&resource.logical_id)?.record.as_ref());
    let oldest = records.filter_map(|record| record.valid_at()).min();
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
fn error(stack: &Stack, observed: &ObservedStack, set: &EffectOnInstances) -> Option<Reason> {
    if has_no_resources(stack) {
        return None;
    }
    let detection = observed.detection.as_ref().and_then(|it| it.failure.as_ref());

    // In whole seconds, since AWS's times are less exact than ours.
    let checked_at = stack.checked_at.map(Timestamp::as_second);
    let missed_by_run = set.failed_run.filter(|(since, _)| checked_at < Some(since.as_second()));
    let unexplained = stack.flags.iter().find_map(|flag| match flag {
        Flag::RollUpDisagrees(status) if *status != DriftStatus::InSync => {
            Some(Reason::UnexplainedStatus(*status))
        }
        _ => None,
    });
    (detection.or(stack.load.failure()).cloned().map(Reason::Failed))
        .or_else(|| stack.instance.as_ref()?.failure_reason().map(Reason::Quoted))
        .or_else(|| stack.flags.contains(&Flag::Deploying).then_some(Reason::Deploying))
        .or_else(|| missed_by_run.map(|(_, failure)| failure.clone().into()))
        .or(unexplained)
}
