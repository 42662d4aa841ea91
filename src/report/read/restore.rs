//! Puts the facts of a saved report back, so that the estate derives the same answer from them.

use std::collections::HashSet;

use jiff::Timestamp;

use super::Snapshot;
use super::input::as_text;
use crate::model::{
    Account, CallAs, Caller, Cause, Detection, Difference, DifferenceKind, DriftStatus, Endpoint,
    Estate, Event, Extent, Failure, Finding, Gap, Instance, Reading, Resource, ResourceDrift,
    ResourceStatus, Scope, Severity, Stack, StackDriftStatus, StackId, StackSetId, StackSetSummary,
    StackState, StackSummary, Subject, Transition, Verdict,
};
use crate::report::Comparison;
use crate::report::saved::{
    self, SavedAcceptance, SavedDifference, SavedReport, SavedResource, SavedStack, SavedStackSet,
};

pub(super) fn report(snapshot: &mut Snapshot, saved: SavedReport) {
    let at = saved.generated_at;
    let estate = &mut snapshot.estate;
    estate.callers.extend(saved.callers.into_iter().map(|caller| Caller {
        profile: caller.profile.map(Into::into),
        account: caller.account.into(),
        arn: caller.arn,
        endpoint: Endpoint::Unknown,
        regions: caller.regions.into_iter().map(Into::into).collect(),
    }));
    saved.stack_sets.into_iter().for_each(|set| stack_set(estate, set, at));
    for recheck in saved.rechecks {
        let (from, to) = (ResourceStatus::parse(&recheck.from), ResourceStatus::parse(&recheck.to));
        let key = (StackId::new(recheck.stack_id), recheck.logical_id);
        estate.transitions.insert(key, Transition { from, to, at: recheck.at });
    }
    let mut claims = Vec::new();
    for mut entry in saved.stacks {
        if saved.narrowed_to.is_some() {
            snapshot.roll_up = entry.aws_status.take().as_deref().map(DriftStatus::parse);
        }
        let known = entry.id.as_deref().map(StackId::new).filter(|id| estate.stack(id).is_some());
        match known.filter(|_| saved.narrowed_to.is_some()) {
            Some(id) => estate.change(id, |stack| update(stack, entry.resources, at)),
            None => claims.push(stack(estate, entry, at)),
        }
    }
    // Only now, since a parent's standing depends on its nested stacks.
    let doubted: HashSet<_> = claims.into_iter().filter_map(|claim| claim.uphold(estate)).collect();

    if !saved.complete && saved.errors.is_empty() {
        let message = "The report calls itself incomplete, and does not say why.";
        snapshot.add_error("report".to_owned(), message.to_owned());
    }
    for error in saved.errors {
        // A stack that still gives its own reason needs no copy of it.
        if !error.stack_id.is_some_and(|id| doubted.contains(&StackId::new(id))) {
            snapshot.add_error(error.scope, error.message);
        }
    }
    saved.notes.into_iter().for_each(|note| snapshot.add_note(note));
    snapshot.narrowed_to = saved.narrowed_to.filter(|_| snapshot.generated_at.is_none());
    snapshot.generated_at = Some(at);
    snapshot.interrupted |= saved.interrupted;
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

fn stack_set(estate: &mut Estate, saved: SavedStackSet, read_at: Timestamp) {
    let id = StackSetId::new(saved.id);
    estate.apply(Event::StackSets(vec![StackSetSummary {
        id: id.clone(),
        scope: Scope::new(saved.account, saved.region),
        call_as: if saved.delegated { CallAs::DelegatedAdmin } else { CallAs::Own },
        description: None,
        permission_model: saved.permission_model,
        drift: DriftStatus::parse(&saved.aws_status),
        checked_at: saved.checked_at,
        read_at,
    }]));
    estate.apply(Event::StackSetLoaded(id, Ok(())));
}

/// What a report says of a stack, as opposed to the facts it gives.
struct Claim {
    id: StackId,
    status: String,
    error: Option<String>,
}

impl Claim {
    /// Sees that the stack looks no better than the report said. Returns its id if it is in doubt.
    fn uphold(self, estate: &mut Estate) -> Option<StackId> {
        let stack = estate.stack(&self.id)?;
        let looks_better = stack.drift_status > StackDriftStatus::NotChecked
            && !matches!(&*self.status, "IN_SYNC" | "SKIPPED");
        let unexplained = || format!("The report calls it {}, and does not say why.", self.status);
        let error = self.error.or_else(|| looks_better.then(unexplained));
        if let Some(error) = error.filter(|error| stack.error().as_ref() != Some(error)) {
            estate.change(self.id.clone(), |stack| {
                let failure = Failure::new(Cause::Other, error);
                stack.detection.get_or_insert_default().failure = Some(failure);
            });
        }
        estate.stack(&self.id)?.doubt().map(|_| self.id)
    }
}

fn stack(estate: &mut Estate, mut saved: SavedStack, read_at: Timestamp) -> Claim {
    let scope = Scope::new(&*saved.account, &*saved.region);
    if let Some(name) = saved.account_name.take() {
        estate
            .apply(Event::Accounts(vec![Account { id: scope.account.clone(), name: name.into() }]));
    }
    let instance = instance(&mut saved, &scope, read_at);
    let id = match (saved.id.take(), &instance) {
        (Some(id), _) => StackId::new(id),
        (None, Some(instance)) => StackId::of_stackless_instance(&instance.stack_set, &scope),
        (None, None) => StackId::new(format!("{scope}/{}", saved.name)),
    };
    let has_flag = |flag| saved.flags.iter().any(|it| it == flag);
    let (diverged, disagrees) =
        (has_flag(saved::TEMPLATE_DIVERGED), has_flag(saved::ROLL_UP_DISAGREES));
    let listing = listing(&mut saved, instance.is_some(), read_at);
    let mut resources: Vec<_> =
        saved.resources.into_iter().map(|it| resource(it, read_at)).collect();
    resources.sort_by(|a, b| a.logical_id.cmp(&b.logical_id));
    for resource in &mut resources {
        // A re-check excuses a roll-up that disagrees, unless the report says that it did not.
        let key = (id.clone(), resource.logical_id.clone());
        let rechecked = !disagrees && estate.transitions.contains_key(&key);
        resource.record.iter_mut().for_each(|record| record.rechecked = rechecked);
    }
    let extent = if saved.coverage.is_some() { Extent::Inventory } else { Extent::RecordsOnly };
    let detection = (listing.is_none() && instance.is_none() && saved.coverage.is_some())
        .then(|| Detection { started_at: saved.checked_at, ..Detection::default() });
    estate.change(id.clone(), |stack| {
        *stack = Stack {
            name: saved.name.into(),
            scope,
            summary: listing.map(Box::new),
            instance: instance.map(Box::new),
            diverged,
            resources,
            reading: Some(Reading { extent, read_at }),
            detection: detection.map(Box::new),
            ..Stack::new(id.clone())
        };
    });
    Claim { id, status: saved.status, error: saved.error }
}

/// The report of a single check renews one resource of a stack, and must not hide the others.
fn update(stack: &mut Stack, saved: Vec<SavedResource>, read_at: Timestamp) {
    for mut resource in saved.into_iter().map(|it| resource(it, read_at)) {
        resource.record.iter_mut().for_each(|record| record.rechecked = true);
        stack.resources.retain(|known| known.logical_id != resource.logical_id);
        stack.resources.push(resource);
    }
    stack.resources.sort_by(|a, b| a.logical_id.cmp(&b.logical_id));
}

fn listing(saved: &mut SavedStack, is_instance: bool, read_at: Timestamp) -> Option<StackSummary> {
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

fn resource(mut saved: SavedResource, read_at: Timestamp) -> Resource {
    let status = ResourceStatus::parse(&saved.status);
    let mut findings: Vec<_> = saved.differences.drain(..).map(finding).collect();
    findings.sort_by_key(|finding| finding.verdict == Verdict::Unreported);
    let differences = saved::reported_differences(&findings);
    let gap_accepted = saved.gap.as_mut().and_then(|gap| {
        let is_accepted = saved.accepted && saved.verdict.is_none();
        gap.acceptance.take().or_else(|| is_accepted.then(SavedAcceptance::default))
    });
    if status.is_drift() && differences.is_empty() {
        let (subject, verdict, headline) = match status {
            ResourceStatus::Deleted => (Subject::Deleted, Verdict::Real, "deleted"),
            _ => (Subject::Unexplained, Verdict::Suspect, "modified"),
        };
        let whole = Finding {
            subject,
            verdict: saved.verdict.unwrap_or(verdict),
            reason: saved.reason,
            severity: saved.severity.unwrap_or(Severity::Medium),
            headline: saved.headline.unwrap_or_else(|| headline.to_owned()),
            secret: false,
            accepted: saved.accepted.then(|| saved.acceptance.unwrap_or_default().into()),
            change: saved.change,
        };
        findings.insert(0, whole);
    }
    let has_record = status != ResourceStatus::NotChecked || saved.checked_at.is_some();
    let record = has_record.then(|| ResourceDrift {
        status,
        checked_at: saved.checked_at,
        read_at,
        rechecked: false,
        expected: saved.expected.map(as_text),
        actual: saved.actual.map(as_text),
        differences,
        reason: saved.status_reason,
        findings: Some(findings),
    });
    Resource {
        logical_id: saved.logical_id,
        physical_id: saved.physical_id,
        resource_type: saved.resource_type,
        module: saved.module,
        record,
        stated_gap: saved.gap.map(|it| Gap {
            kind: it.kind,
            detail: it.detail,
            inferred: it.inferred,
        }),
        gap_accepted: gap_accepted.map(Into::into),
        ..Resource::default()
    }
}

fn finding(saved: SavedDifference) -> Finding {
    let SavedDifference { path, kind, expected, actual, .. } = saved;
    Finding {
        verdict: saved.verdict,
        reason: saved.reason,
        severity: saved.severity,
        headline: saved.headline.unwrap_or_else(|| format!("{path} differs")),
        secret: saved.secret,
        accepted: saved.accepted.then(|| saved.acceptance.unwrap_or_default().into()),
        change: saved.change,
        subject: Subject::Difference(Difference {
            path,
            kind: DifferenceKind::parse(&kind),
            expected,
            actual,
        }),
    }
}
