//! Reads the assessment that a saved report holds. Nothing in it is assessed again.

use std::collections::HashMap;

use itertools::{Either, Itertools};
use jiff::Timestamp;

use super::input::documents;
use super::{Snapshot, merge};
use crate::assess::{self, EarlierFinding, FailOn};
use crate::model::{
    CallAs, Caller, Comparison, ConstructPath, Covers, Difference, DifferenceKind, DriftStatus,
    Endpoint, Extent, Finding, FindingHistory, FindingId, Flag, Gap, GapKind, Instance, Note,
    Reason, Resource, ResourceId, ResourceStatus, Scope, Severity, Source, Stack, StackDriftStatus,
    StackId, StackSet, StackSetId, StackSetSummary, StackState, StackSummary, Subject, Transition,
    Unverified, Verdict,
};
use crate::report::SinceReport;
use crate::report::saved::{
    self, SavedAcceptance, SavedDifference, SavedError, SavedLiveResult, SavedReport,
    SavedResource, SavedStack, SavedStackSet,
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
    let (mut notes, mut other_notes) = notes_by_label(saved.notes);
    for mut entry in saved.stacks {
        let name =
            entry.account_name.take().map(|name| (entry.account.as_str().into(), name.into()));
        assessment.account_names.extend(name);
        let undo = entry
            .resources
            .iter_mut()
            .filter_map(|saved| Some((saved.logical_id.clone(), saved.undo.take()?)));
        let undo = undo.collect_vec();
        let mut stack = stack(entry, saved.narrowed_to.is_some(), &mut of_stacks, at);
        for (logical_id, undo) in undo {
            assessment.undo.insert(ResourceId { stack: stack.id.clone(), logical_id }, undo);
        }
        if stack.exists() {
            stack.notes = notes.remove(&stack.label()).unwrap_or_default().into();
        }
        match stack.extent {
            Some(Extent::OneResource) => merge::add_partial(assessment, stack),
            _ => merge::add_whole(assessment, stack),
        }
    }

    if is_unexplained {
        let message = "The report is marked as incomplete, but gives no reason.";
        snapshot.add_error("report".to_owned(), message.to_owned());
    }
    for error in errors.into_iter().chain(of_stacks.into_values()) {
        snapshot.add_error(error.scope, error.message);
    }
    other_notes.extend(notes.into_iter().flat_map(|(label, notes)| {
        notes.into_iter().map(move |note| format!("{label}: {}", note.text))
    }));
    snapshot.assessment.notes.append(&mut other_notes);
    snapshot.generated_at = Some(at);
    snapshot.interrupted |= saved.interrupted;
    let fail_on: FailOn = saved.fail_on.and_then(|list| list.parse().ok()).unwrap_or_default();
    snapshot.fail_on = Some(snapshot.fail_on.map_or(fail_on, |other| other.strictest(fail_on)));
    snapshot.owner_tag = saved.owner_tag;
    snapshot.alert = saved.alert;
    snapshot.since = saved.fixed.map(|fixed| {
        let since = saved.since.unwrap_or_default();
        let masked = |findings: Vec<EarlierFinding>| {
            findings.into_iter().map(EarlierFinding::without_variables).collect()
        };
        SinceReport {
            taken_at: since.generated_at,
            fixed: masked(fixed),
            unverified: masked(since.unverified),
            not_selected: since.not_selected,
            accepted: since.accepted,
            removed: since.removed,
            cleared: since.cleared_errors,
            ..SinceReport::default()
        }
    });
}

/// The format has a stack's note as its label, a colon and the text. Also returns the other notes.
fn notes_by_label(notes: Vec<String>) -> (HashMap<String, Vec<Note>>, Vec<String>) {
    let (labelled, others): (Vec<_>, _) =
        notes.into_iter().partition_map(|note| match note.split_once(": ") {
            Some((label, text)) => Either::Left((
                label.to_owned(),
                Note { resources: Vec::new(), text: text.to_owned() },
            )),
            None => Either::Right(note),
        });
    (labelled.into_iter().into_group_map(), others)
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
    errors: &mut HashMap<StackId, SavedError>,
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
    let is_deploying = flags.clone().any(|(_, flag)| flag == Flag::Deploying);
    // A deployment is the error, if it left the stack NOT_CHECKED or only its StackSet has an
    // entry.
    let is_only_deploying = is_deploying
        && (saved.status == "NOT_CHECKED"
            || instance.is_some() && saved.excused.is_none() && !errors.contains_key(&id));
    let error = saved
        .error
        .take()
        .map(|words| if is_only_deploying { Reason::Deploying } else { Reason::Quoted(words) });
    let mut stack = Stack {
        flags: flags.map(|(_, flag)| flag).collect(),
        summary: summary(&mut saved, instance.is_some(), read_at).map(Into::into),
        instance: instance.map(Into::into),
        resources: saved.resources.into_iter().map(|saved| resource(&id, saved)).collect(),
        extent: Some(match saved.coverage {
            _ if is_one_resource => Extent::OneResource,
            Some(_) => Extent::Inventory,
            None => Extent::RecordsOnly,
        }),
        aws_status,
        error: error.map(Into::into),
        excused: saved.excused.map(|it| Box::new(it.into())),
        name: saved.name.into(),
        scope,
        id,
        ..Stack::default()
    };
    stack.resources.sort_by(|a, b| a.logical_id.cmp(&b.logical_id));
    stack.checked_at =
        saved.checked_at.or(stack.resources.iter().filter_map(Resource::checked_at).max());
    assess::set_covers(&mut stack);
    // This only counts what was saved, so that an edited report cannot contradict itself.
    assess::conclude(&mut stack);
    let looks_better = stack.drift_status > StackDriftStatus::NotChecked
        && !matches!(&*saved.status, "IN_SYNC" | "SKIPPED")
        && stack.report_status() != saved.status;
    if looks_better {
        stack.error = Some(
            Reason::Quoted(format!("The report calls it {}, and does not say why.", saved.status))
                .into(),
        );
        assess::conclude(&mut stack);
    }
    // In older reports, an outdated result or an edited instance could still be complete.
    stack.incomplete.take_if(|reason| {
        matches!(**reason, Reason::OlderThanDeployment | Reason::TemplateDiverged)
    });
    if let Some(error) = errors.remove(&stack.id) {
        stack.incomplete = Some(Reason::Quoted(error.message).into());
    }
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

fn resource(stack: &StackId, mut saved: SavedResource) -> Resource {
    let status = ResourceStatus::parse(&saved.status);
    saved.differences.sort_by_key(|difference| difference.verdict == Verdict::Unreported);
    let mut ids: Vec<_> = saved.differences.iter_mut().map(|it| it.id.take()).collect();
    let mut findings: Vec<_> = saved.differences.drain(..).map(finding).collect();
    let differences = |source| {
        let reported = findings.iter().filter(|finding| finding.verdict != Verdict::Unreported);
        reported
            .filter(|finding| finding.source == source)
            .filter_map(Finding::difference)
            .cloned()
            .collect_vec()
    };
    let gap_accepted = saved.gap.as_mut().and_then(|gap| {
        let is_accepted = saved.accepted && saved.verdict.is_none();
        gap.acceptance.take().or_else(|| is_accepted.then(SavedAcceptance::default))
    });
    let has_record = status != ResourceStatus::NotChecked || saved.checked_at.is_some();
    let record = has_record.then(|| Comparison {
        status: status.clone(),
        checked_at: saved.checked_at,
        differences: differences(Source::CloudFormation),
        detail: saved.status_reason,
        ..Comparison::default()
    });
    let reads = match saved.live {
        Some(SavedLiveResult { cloud_control: Some(model), service, .. }) => service
            .map(|read| (Source::Live, *read))
            .into_iter()
            .chain([(Source::CloudControl, *model)])
            .collect(),
        only => Vec::from_iter(only.map(|read| (Source::Live, read))),
    };
    let live = reads.into_iter().map(|(source, live)| Comparison {
        source,
        status: ResourceStatus::parse(&live.status),
        checked_at: Some(live.checked_at),
        differences: differences(source),
        compared: live.compared.map(Box::new),
        covers: live
            .not_compared
            .or(live.complete.then(Vec::new))
            .map_or(Covers::Nothing, |except| Covers::Properties { except }),
        detail: live.detail,
        missing_targets: live.missing_targets,
        ..Comparison::default()
    });
    let live = live.collect_vec();
    let drifted = record.iter().chain(&live).find(|comparison| comparison.status.is_drift());
    let (drift, source) = drifted
        .or(live.first())
        .map_or((&status, Source::CloudFormation), |it| (&it.status, it.source));
    let has_differences = record.iter().chain(&live).any(|comparison| {
        !comparison.differences.is_empty()
            && (comparison.source != Source::CloudControl || source == Source::CloudControl)
    });
    let deleted_model = live
        .iter()
        .find(|read| read.source == Source::CloudControl && read.status == ResourceStatus::Deleted);
    let (drift, source, has_differences) = deleted_model
        .map_or((drift, source, has_differences), |read| (&read.status, read.source, false));
    if drift.is_drift() && !has_differences || saved.not_verified.is_some() {
        let is_deleted = *drift == ResourceStatus::Deleted
            || saved.not_verified.is_some() && saved.verdict == Some(Verdict::Real);
        let (subject, verdict, headline) = match is_deleted {
            true => (Subject::Deleted, Verdict::Real, "deleted"),
            false => (Subject::Unexplained, Verdict::Suspect, "modified"),
        };
        let headline = saved.headline.unwrap_or_else(|| headline.to_owned());
        let whole = Finding {
            source,
            counts_as_drift: true,
            reason: saved.reason,
            unverified: saved.not_verified.map(|words| Unverified::Quoted(words).into()),
            accepted: saved.accepted.then(|| saved.acceptance.unwrap_or_default().into()),
            change: saved.change,
            history: history(saved.first_seen_at, saved.last_clean_at, saved.recurrence),
            author: saved.who,
            deployment: saved.deployment,
            ..Finding::new(
                subject,
                saved.verdict.unwrap_or(verdict),
                saved.severity.unwrap_or(Severity::Medium),
                headline,
            )
        };
        findings.insert(0, whole);
        ids.insert(0, saved.id);
    }
    let gap = saved.gap.map(|gap| {
        // Older reports do not name the source, but repeat a live read's detail in its gap.
        let repeats_live = live.iter().any(|live| live.detail.as_ref() == Some(&gap.detail));
        let source = match gap.source {
            Some(source) => Source::from_saved(source, gap.cloud_control),
            None if repeats_live => Source::Live,
            None => Source::CloudFormation,
        };
        let kind = if gap.written { GapKind::WrittenSinceCheck } else { gap.kind };
        Gap { source, kind, detail: gap.detail, inferred: gap.inferred }
    });
    let mut comparisons = record.into_iter().chain(live).collect_vec();
    // The format has one pair of documents for all sources.
    if let Some(first) = comparisons.first_mut() {
        first.documents = documents(saved.expected, saved.actual);
        first.hidden_values = saved.hidden_values;
    }
    let mut resource = Resource {
        construct_path: saved
            .construct_path
            .map(|path| ConstructPath::new(&path, &saved.logical_id)),
        logical_id: saved.logical_id,
        physical_id: saved.physical_id,
        resource_type: saved.resource_type,
        module: saved.module,
        template: saved.template,
        updated_at: saved.updated_at,
        comparisons,
        findings,
        gap,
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
    let mut digest = assess::value_digest(&actual);
    digest.keyed = saved.digest;
    Finding {
        is_in_accepted_element: false,
        id: FindingId::default(),
        source: Source::from_saved(saved.source, saved.cloud_control),
        basis: saved.basis,
        changed_since: saved.changed_since,
        owner: saved.declared_by,
        caution: saved.caution,
        overwritten_by: saved.overwritten_by,
        unverified: saved.not_verified.map(|words| Unverified::Quoted(words).into()),
        counts_as_drift: saved.needs_attention || saved.verdict <= Verdict::Suspect,
        verdict: saved.verdict,
        reason: saved.reason,
        severity: saved.severity,
        headline: saved.headline.unwrap_or_else(|| format!("{path} differs")),
        part_of: None,
        secret: saved.secret,
        digest,
        accepted: saved.accepted.then(|| saved.acceptance.unwrap_or_default().into()),
        change: saved.change,
        history: history(saved.first_seen_at, saved.last_clean_at, saved.recurrence),
        author: saved.who,
        deployment: saved.deployment,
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
