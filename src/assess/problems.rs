//! Lists why an assessment is incomplete, and what else its reader should know.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::stack_set;
use crate::catalog::live::{self, LiveCoverage};
use crate::catalog::models;
use crate::catalog::schema::{self, TypeFlag};
use crate::model::{
    About, Assessment, Cause, Failure, FullListing, Problem, Reason, Resource, ScanStep,
    ScanStepKind, ScanStepState, Stack, StackDriftStatus,
};
use crate::text;

/// Empty if the assessment is complete.
pub fn problems(assessment: &Assessment) -> Vec<Problem> {
    let of_sets = assessment.stack_sets.values().flat_map(|set| {
        let about = About::StackSet(set.summary.id.name().into());
        let reasons = stack_set::errors(set).chain(stack_set::unfinished(set));
        reasons.map(move |reason| Problem { about: about.clone(), reason })
    });
    let of_stacks = assessment.stacks().filter_map(|stack| {
        let reason = stack.incomplete.as_deref().filter(|_| stack.excused.is_none())?;
        // A StackSet's deployment is listed once, and not again for each of its instances.
        let is_said_by_set = *reason == Reason::Deploying
            && stack.instance.is_some()
            && !stack.state().is_some_and(|state| state.is_deploying());
        let about = About::Stack { id: stack.id.clone(), label: stack.label() };
        (!is_said_by_set).then(|| Problem { about, reason: reason.clone() })
    });
    let of_steps = assessment.steps.iter().filter_map(of_step);
    of_steps.chain(of_sets).chain(of_stacks).chain(assessment.problems.iter().cloned()).collect()
}

/// `minimum` is in percent.
pub fn coverage_problem(assessment: &Assessment, minimum: f64) -> Option<Problem> {
    let (coverage, unknown) = assessment.coverage();
    let reason = if unknown > 0 && minimum > 0.0 {
        Reason::CoverageUnknown { stacks: unknown, minimum: minimum.to_string() }
    } else if f64::from(coverage.checked) * 100.0 < f64::from(coverage.total) * minimum {
        Reason::CoverageTooLow { coverage, minimum: minimum.to_string() }
    } else {
        return None;
    };
    Some(Problem { about: About::Coverage, reason })
}

/// What does not make the assessment incomplete, but is worth saying.
pub fn notes(assessment: &Assessment) -> impl Iterator<Item = String> {
    let of_steps = assessment.steps.iter().filter_map(|(step, state)| match state {
        ScanStepState::Noted(note) => Some(format!("{}: {note}", step.about)),
        _ => None,
    });
    let of_stacks = assessment.existing_stacks().flat_map(|stack| {
        stack.notes.iter().map(|note| format!("{}: {}", stack.label(), note.text))
    });
    let excuses = assessment.excused_stacks().filter_map(|stack| {
        let (excuse, cause) = stack.excused.as_ref().zip(stack.incomplete.as_ref())?;
        let (label, until) = (stack.label(), excuse.expires?);
        Some(format!("{label}: excused until {until} ({}). {cause}", excuse.reason))
    });
    of_steps.chain(of_stacks).chain(excuses).chain(assessment.notes.iter().cloned())
}

/// What was not read, although nothing failed.
pub fn unread_notes(assessment: &Assessment) -> impl Iterator<Item = String> {
    live_reads_would_add(assessment).into_iter().chain(unread_instances(assessment))
}

/// Whether a live read may still find something in it that AWS does not report.
pub fn lacks_live_reads(stack: &Stack) -> bool {
    let is_unread_instance = stack.instance.is_some() && !stack.has_inventory();
    stack.exists() && (is_unread_instance || stack.resources.iter().any(lacks_live_read))
}

fn lacks_live_read(resource: &Resource) -> bool {
    let is_wanted = match live::coverage(&resource.resource_type) {
        LiveCoverage::Nothing => {
            models::is_readable(&resource.resource_type)
                && !(resource.is_checked() && schema::has(&resource.resource_type, TypeFlag::Fixed))
        }
        LiveCoverage::Whole => !resource.is_checked(),
        LiveCoverage::Additions | LiveCoverage::AllButTags => true,
    };
    is_wanted
        && resource.live().is_none()
        && resource.physical_id.is_some()
        && !resource.is_deleted()
}

fn live_reads_would_add(assessment: &Assessment) -> Option<String> {
    let resources = assessment.existing_stacks().flat_map(|stack| &stack.resources);
    let count = resources.filter(|resource| lacks_live_read(resource)).count();
    (count > 0).then(|| {
        let resources = text::count(count, "resource");
        format!("{resources} had no live read, which finds additions and changes to undeclared properties.")
    })
}

fn unread_instances(assessment: &Assessment) -> Option<String> {
    let is_unread = |stack: &Stack| {
        stack.instance.is_some()
            && stack.drift_status == StackDriftStatus::InSync
            && !stack.has_inventory()
    };
    let note = "The resources of instances that AWS calls IN_SYNC were not read. To read them, give \
                access to their accounts with --member-role.";
    assessment.stacks().any(is_unread).then(|| note.to_owned())
}

/// `--allow-missing`: a stack or StackSet name that matches nothing is only a note.
pub fn allow_missing(assessment: &mut Assessment) {
    for (step, state) in &mut assessment.steps {
        if let ScanStepState::Failed(failure) = state
            && is_missing_name(step, failure)
        {
            *state = ScanStepState::Noted(failure.message.clone());
        }
    }
}

/// A scan that finds no stack has probably looked in the wrong place.
pub fn require_stacks(assessment: &mut Assessment) {
    if assessment.stacks.is_empty() && problems(assessment).is_empty() {
        assessment.add_problem(About::Scan, Reason::NoStacks);
    }
}

/// Whether a name or a tag that was to select stacks matched none.
pub fn has_unmatched_selection(assessment: &Assessment) -> bool {
    assessment.steps.iter().any(|(step, state)| {
        step.kind == ScanStepKind::Selection && matches!(state, ScanStepState::Failed(_))
    })
}

pub fn is_missing_name(step: &ScanStep, failure: &Failure) -> bool {
    matches!(step.about, About::SelectedName(_)) && failure.cause == Cause::NotFound
}

/// The accounts and regions whose stacks were listed to the end. `None` if there is none.
pub fn full_listing(
    steps: &BTreeMap<ScanStep, ScanStepState>,
    started_at: Timestamp,
) -> Option<FullListing> {
    let listed = steps.iter().filter_map(|(step, state)| match (step.kind, &step.about, state) {
        (ScanStepKind::Stacks, About::Scope(scope), ScanStepState::Done) => Some(scope.clone()),
        _ => None,
    });
    let scopes: BTreeSet<_> = listed.collect();
    (!scopes.is_empty()).then_some(FullListing { started_at, scopes })
}

pub(super) fn of_step((step, state): (&ScanStep, &ScanStepState)) -> Option<Problem> {
    let reason = match state {
        ScanStepState::Failed(failure) => Reason::Failed(failure.clone()),
        ScanStepState::Loading => Reason::StepUnfinished(step.kind),
        ScanStepState::Done | ScanStepState::Noted(_) => return None,
    };
    Some(Problem { about: step.about.clone(), reason })
}
