//! Reads the assessment that a saved report holds. Nothing in it is assessed again.

use std::collections::HashMap;

use jiff::Timestamp;

use super::input::as_text;
use super::{Snapshot, merge};
use crate::assess::{self, Problem};
use crate::model::{
    CallAs, Caller, Difference, DifferenceKind, DriftStatus, Endpoint, Extent, Finding,
    FindingHistory, FindingId, FindingSource, Flag, Gap, Instance, LiveResult, Resource,
    ResourceDrift, ResourceId, ResourceStatus, Scope, Severity, Source, Stack, StackDriftStatus,
    StackId, StackSet, StackSetId, StackSetSummary, StackState, StackSummary, Subject, Transition,
    Verdict,
};
use crate::report::Comparison;
use crate::report::saved::{
    self, SavedAcceptance, SavedDifference, SavedReport, SavedResource, SavedStack, SavedStackSet,
};

pub(super) fn report(snapshot: &mut Snapshot, saved: SavedReport) {
    let at = saved.generated_at;
    let assessment = &mut snapshot.assessment;
    assessment.callers.extend(saved.callers.into_iter().map(|caller| Caller {
        profile: caller.profile.map(Into::into),
        account: caller.account.into(),
        arn: caller.arn,
        endpoint: Endpoint::Unknown,
        regions: caller.regions.into_iter().map(Into::into).collect(),
    }));
    assessment.full_listing = saved.full_listing;
    let sets = saved.stack_sets.into_iter().map(|set| stack_set(set, at));
    assessment.stack_sets.extend(sets.map(|set| (set.summary.id.clone(), set)));
    for recheck in saved.rechecks {
        let (from, to) = (ResourceStatus::parse(&recheck.from), ResourceStatus::parse(&recheck.to));
        let id =
            ResourceId { stack: StackId::new(recheck.stack_id), logical_id: recheck.logical_id };
        assessment.transitions.insert(id, Transition { from, to, at: recheck.at });
    }
    let (mut of_stacks, mut errors) = (HashMap::new(), Vec::new());
    for error in saved.errors {
        match error.stack_id.as_deref().map(StackId::new) {
            Some(id) => errors.extend(of_stacks.insert(id, error)),
            None => errors.push(error),
        }
    }
    let is_unexplained = !saved.complete && errors.is_empty() && of_stacks.is_empty();
    for mut entry in saved.stacks {
        let name =
            entry.account_name.take().map(|name| (entry.account.as_str().into(), name.into()));
        assessment.account_names.extend(name);
        let stack = stack(entry, saved.narrowed_to.is_some(), &mut of_stacks, at);
        match stack.extent {
            Some(Extent::OneResource) => merge::add_partial(assessment, stack),
            _ => drop(assessment.stacks.insert(stack.id.clone(), stack)),
        }
    }

    if is_unexplained {
        let message = "The report is marked as incomplete, but gives no reason.";
        snapshot.add_error("report".to_owned(), message.to_owned());
    }
    for error in errors.into_iter().chain(of_stacks.into_values()) {
        snapshot.add_error(error.scope, error.message);
    }
    saved.notes.into_iter().for_each(|note| snapshot.add_note(note));
    snapshot.generated_at = Some(at);
    snapshot.interrupted |= saved.interrupted;
    snapshot.fail_on = saved.fail_on.and_then(|list| list.parse().ok());
    snapshot.owner_tag = saved.owner_tag;
    snapshot.alert = saved.alert;
    snapshot.since = saved.fixed.map(|fixed| {
        let since = saved.since.unwrap_or_default();
        Comparison {
            taken_at: since.generated_at,
            fixed,
            unverified: since.unverified,
            cleared: since.cleared_errors,
            ..Comparison::default()
        }
    });
}

fn stack_set(saved: SavedStackSet, read_at: Timestamp) -> StackSet {
    let summary = StackSetSummary {
        id: StackSetId::new(saved.id),
        scope: Scope::new(saved.account, saved.region),
        call_as: if saved.delegated { CallAs::DelegatedAdmin } else { CallAs::Own },
        description: None,
        permission_model: saved.permission_model,
        drift: DriftStatus::parse(&saved.aws_status),
        checked_at: saved.checked_at,
        read_at,
    };
    StackSet { listed: true, ..StackSet::new(summary) }
}

/// Takes the stack's own entry out of `errors`.
fn stack(
    mut saved: SavedStack,
    is_one_resource: bool,
    errors: &mut HashMap<StackId, Problem>,
    read_at: Timestamp,
) -> Stack {
    let scope = Scope::new(&*saved.account, &*saved.region);
    let instance = instance(&mut saved, &scope, read_at);
    let id = match (saved.id.take(), &instance) {
        (Some(id), _) => StackId::new(id),
        (None, Some(instance)) => StackId::of_stackless_instance(&instance.stack_set, &scope),
        (None, None) => StackId::new(format!("{scope}/{}", saved.name)),
    };
    let aws_status = saved.aws_status.as_deref().map(DriftStatus::parse);
    let in_set = instance.as_ref().map(|instance| instance.drift);
    let flags =
        saved::flags(aws_status.unwrap_or_default(), in_set.unwrap_or_default()).into_iter();
    let flags = flags.filter(|(name, _)| saved.flags.iter().any(|it| it == name));
    let mut stack = Stack {
        flags: flags.map(|(_, flag)| flag).collect(),
        summary: summary(&mut saved, instance.is_some(), read_at).map(Into::into),
        instance: instance.map(Into::into),
        resources: saved.resources.into_iter().map(|it| resource(&id, it, read_at)).collect(),
        extent: Some(match saved.coverage {
            _ if is_one_resource => Extent::OneResource,
            Some(_) => Extent::Inventory,
            None => Extent::RecordsOnly,
        }),
        aws_status,
        error: saved.error.map(Into::into),
        excused: saved.excused.map(|it| Box::new(it.into())),
        name: saved.name.into(),
        scope,
        id,
        ..Stack::default()
    };
    stack.resources.sort_by(|a, b| a.logical_id.cmp(&b.logical_id));
    stack.checked_at =
        saved.checked_at.or(stack.resources.iter().filter_map(Resource::checked_at).max());
    // This only counts what was saved, so that an edited report cannot contradict itself.
    assess::conclude(&mut stack);
    let looks_better = stack.drift_status > StackDriftStatus::NotChecked
        && !matches!(&*saved.status, "IN_SYNC" | "SKIPPED")
        && stack.report_status() != saved.status;
    if looks_better {
        stack.error =
            Some(format!("The report calls it {}, and does not say why.", saved.status).into());
        assess::conclude(&mut stack);
    }
    // In older reports, a result from before the last deployment could still be complete.
    let outdated = Flag::OlderThanDeployment.explain();
    stack.incomplete.take_if(|reason| Some(&**reason) == outdated.as_deref());
    stack.incomplete =
        errors.remove(&stack.id).map(|it| it.message.into()).or(stack.incomplete.take());
    stack
}

fn summary(saved: &mut SavedStack, is_instance: bool, read_at: Timestamp) -> Option<StackSummary> {
    let gone = || (saved.status == "SKIPPED" && !is_instance).then(|| "DELETE_COMPLETE".to_owned());
    let state = saved.state.take().or_else(gone);
    let was_listed =
        state.is_some() || saved.parent_id.is_some() || saved.aws_status.is_some() && !is_instance;
    was_listed.then(|| StackSummary {
        state: StackState(state.unwrap_or_default()),
        state_reason: saved.state_reason.take(),
        parent: saved.parent_id.take().map(StackId::new),
        deployed_at: saved.deployed_at,
        drift: saved.aws_status.as_deref().map(DriftStatus::parse).unwrap_or_default(),
        checked_at: saved.checked_at,
        tags: saved.tags.take(),
        profile: None,
        read_at,
    })
}

fn instance(saved: &mut SavedStack, scope: &Scope, read_at: Timestamp) -> Option<Instance> {
    let bare = Instance {
        stack_set: StackSetId::new(saved.stack_set.take()?),
        scope: scope.clone(),
        unit: None,
        deployment: "CURRENT".into(),
        deployment_reason: None,
        drift: saved.aws_status.as_deref().map(DriftStatus::parse).unwrap_or_default(),
        checked_at: saved.checked_at,
        check_failure: None,
        read_at,
    };
    Some(match saved.instance.take() {
        None => bare,
        Some(instance) => Instance {
            stack_set: StackSetId::new(instance.stack_set_id),
            unit: instance.organizational_unit.map(Into::into),
            deployment: instance.deployment.into(),
            deployment_reason: instance.deployment_reason,
            drift: DriftStatus::parse(&instance.aws_status),
            checked_at: instance.checked_at,
            check_failure: instance.check_failure,
            ..bare
        },
    })
}

fn resource(stack: &StackId, mut saved: SavedResource, read_at: Timestamp) -> Resource {
    let status = ResourceStatus::parse(&saved.status);
    saved.differences.sort_by_key(|difference| difference.verdict == Verdict::Unreported);
    let mut ids: Vec<_> = saved.differences.iter_mut().map(|it| it.id.take()).collect();
    let mut findings: Vec<_> = saved.differences.drain(..).map(finding).collect();
    let reported = findings.iter().filter(|finding| finding.verdict != Verdict::Unreported);
    let differences: Vec<_> = reported.filter_map(Finding::difference).cloned().collect();
    let gap_accepted = saved.gap.as_mut().and_then(|gap| {
        let is_accepted = saved.accepted && saved.verdict.is_none();
        gap.acceptance.take().or_else(|| is_accepted.then(SavedAcceptance::default))
    });
    let live = saved.live.map(|live| LiveResult {
        status: ResourceStatus::parse(&live.status),
        checked_at: live.checked_at,
        detail: live.detail,
        is_complete: live.complete,
    });
    let (drift, source) = match &live {
        Some(live) if !status.is_drift() => (&live.status, FindingSource::Live),
        _ => (&status, FindingSource::CloudFormation),
    };
    if drift.is_drift() && differences.is_empty() {
        let (subject, verdict, headline) = match drift {
            ResourceStatus::Deleted => (Subject::Deleted, Verdict::Real, "deleted"),
            _ => (Subject::Unexplained, Verdict::Suspect, "modified"),
        };
        let whole = Finding {
            id: FindingId::default(),
            subject,
            source,
            owner: None,
            caution: None,
            verdict: saved.verdict.unwrap_or(verdict),
            counts_as_drift: true,
            reason: saved.reason,
            severity: saved.severity.unwrap_or(Severity::Medium),
            headline: saved.headline.unwrap_or_else(|| headline.to_owned()),
            secret: false,
            accepted: saved.accepted.then(|| saved.acceptance.unwrap_or_default().into()),
            change: saved.change,
            history: history(saved.first_seen_at, saved.last_clean_at, saved.recurrence),
        };
        findings.insert(0, whole);
        ids.insert(0, saved.id);
    }
    let has_record =
        status != ResourceStatus::NotChecked || saved.checked_at.is_some() || live.is_some();
    let record = has_record.then(|| ResourceDrift {
        status,
        checked_at: saved.checked_at,
        read_at,
        source: Source::File,
        expected: saved.expected.map(as_text),
        actual: saved.actual.map(as_text),
        differences,
        reason: saved.status_reason,
    });
    let mut resource = Resource {
        logical_id: saved.logical_id,
        physical_id: saved.physical_id,
        resource_type: saved.resource_type,
        module: saved.module,
        updated_at: saved.updated_at,
        record: record.map(Into::into),
        findings,
        live,
        gap: saved.gap.map(|it| Gap { kind: it.kind, detail: it.detail, inferred: it.inferred }),
        gap_accepted: gap_accepted.map(Into::into),
    };
    let own = ResourceId { stack: stack.clone(), logical_id: resource.logical_id.clone() };
    match ids.into_iter().map(|id| FindingId::parse(own.clone(), &id?)).collect::<Option<Vec<_>>>()
    {
        Some(ids) => resource.findings.iter_mut().zip(ids).for_each(|(it, id)| it.id = id),
        // Older reports have none.
        None => assess::identify(stack, &mut resource),
    }
    resource
}

fn finding(saved: SavedDifference) -> Finding {
    let SavedDifference { path, kind, expected, actual, .. } = saved;
    Finding {
        id: FindingId::default(),
        source: saved.source,
        owner: saved.declared_by,
        caution: saved.caution,
        counts_as_drift: saved.needs_attention || saved.verdict <= Verdict::Suspect,
        verdict: saved.verdict,
        reason: saved.reason,
        severity: saved.severity,
        headline: saved.headline.unwrap_or_else(|| format!("{path} differs")),
        secret: saved.secret,
        accepted: saved.accepted.then(|| saved.acceptance.unwrap_or_default().into()),
        change: saved.change,
        history: history(saved.first_seen_at, saved.last_clean_at, saved.recurrence),
        subject: Subject::Difference(Difference {
            path,
            kind: DifferenceKind::parse(&kind),
            expected,
            actual,
        }),
    }
}

fn history(
    first_seen_at: Option<Timestamp>,
    last_clean_at: Option<Timestamp>,
    recurrence: Option<u32>,
) -> Option<FindingHistory> {
    Some(FindingHistory { first_seen_at: first_seen_at?, last_clean_at, recurrence: recurrence? })
}
