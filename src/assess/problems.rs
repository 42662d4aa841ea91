//! Lists why an assessment is incomplete, and what else its reader should know.

use serde::{Deserialize, Serialize};

use super::stack_set;
use super::status::DEPLOYING;
use crate::live::{self, LiveCoverage};
use crate::model::{Assessment, Cause, Failure, ScanStep, ScanStepKind, ScanStepState};
use crate::text;

/// One reason why an assessment is incomplete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub scope: String,
    pub message: String,
    /// The stack it concerns, if it concerns just one.
    pub stack_id: Option<String>,
}

impl Problem {
    pub fn new(scope: impl Into<String>, message: &str) -> Self {
        Self { scope: scope.into(), message: message.to_owned(), stack_id: None }
    }
}

/// Empty if the assessment is complete.
pub fn problems(assessment: &Assessment) -> Vec<Problem> {
    let of_sets = assessment.stack_sets.values().flat_map(|set| {
        let scope = format!("StackSet {}", set.summary.id.name());
        let messages = stack_set::errors(set).chain(stack_set::unfinished(set).map(str::to_owned));
        messages.map(move |message| Problem::new(&scope, &message))
    });
    let of_stacks = assessment.stacks().filter_map(|stack| {
        let message = stack.incomplete.as_deref().filter(|_| stack.excused.is_none())?;
        // A StackSet's deployment is listed once, and not again for each of its instances.
        let is_said_by_set = message == DEPLOYING
            && stack.instance.is_some()
            && !stack.state().is_some_and(|state| state.is_deploying());
        let stack_id = Some(stack.id.to_string());
        (!is_said_by_set).then(|| Problem { stack_id, ..Problem::new(stack.label(), message) })
    });
    assessment.steps.iter().filter_map(of_step).chain(of_sets).chain(of_stacks).collect()
}

/// What does not make the assessment incomplete, but is worth saying.
pub fn notes(assessment: &Assessment) -> impl Iterator<Item = String> {
    let of_steps = assessment.steps.iter().filter_map(|(step, state)| match state {
        ScanStepState::Noted(note) if step.kind == ScanStepKind::Report => Some(note.clone()),
        ScanStepState::Noted(note) => Some(format!("{}: {note}", step.label)),
        _ => None,
    });
    let of_stacks = assessment
        .live_stacks()
        .flat_map(|stack| stack.notes.iter().map(|note| format!("{}: {note}", stack.label())));
    let excuses = assessment.excused_stacks().filter_map(|stack| {
        let (excuse, cause) = stack.excused.as_ref().zip(stack.incomplete.as_ref())?;
        let (label, until) = (stack.label(), excuse.expires?);
        Some(format!("{label}: excused until {until} ({}). {cause}", excuse.reason))
    });
    of_steps.chain(of_stacks).chain(excuses).chain(live_reads_would_add(assessment))
}

/// If no live read was made, how many more resources they would check.
fn live_reads_would_add(assessment: &Assessment) -> Option<String> {
    let resources = || assessment.live_stacks().flat_map(|stack| &stack.resources);
    let unchecked = resources().filter(|resource| {
        resource.gap.is_some()
            && live::coverage(&resource.resource_type) == LiveCoverage::Whole
            && live::can_read(&resource.resource_type, resource.record.as_deref())
    });
    let count = unchecked.count();
    (count > 0 && resources().all(|resource| resource.live.is_none())).then(|| {
        let more = text::count(count, "more resource");
        format!("--deep would check {more}, and look for added policies, rules and routes.")
    })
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

pub fn is_missing_name(step: &ScanStep, failure: &Failure) -> bool {
    (step.kind, failure.cause) == (ScanStepKind::Selection, Cause::NotFound)
        && step.label.starts_with("--stack")
}

fn of_step((step, state): (&ScanStep, &ScanStepState)) -> Option<Problem> {
    let message = match state {
        ScanStepState::Failed(failure) => &failure.message,
        ScanStepState::Loading => match step.kind {
            ScanStepKind::Credentials => "The credentials had not been resolved yet.",
            ScanStepKind::Regions => "Not all regions had been listed yet.",
            ScanStepKind::Accounts => "Not all accounts had been listed yet.",
            ScanStepKind::Stacks => "Not all stacks had been listed yet.",
            ScanStepKind::StackSets => "Not all StackSets had been listed yet.",
            ScanStepKind::Selection | ScanStepKind::Report => "It had not been read yet.",
        },
        ScanStepState::Done | ScanStepState::Noted(_) => return None,
    };
    Some(Problem::new(&step.label, message))
}
