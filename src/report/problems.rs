//! Why an answer is incomplete, and what else its reader should know.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Baseline, Options, Report, words};
use crate::model::{
    Estate, Load, RunState, ScanStep, ScanStepKind, ScanStepState, Stack, StackSet,
};
use crate::text;
use crate::triage::mask;

/// One reason why a report is incomplete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub scope: String,
    pub message: String,
    /// The stack it concerns, if it concerns just one.
    pub stack_id: Option<String>,
}

impl Problem {
    pub(super) fn new(scope: impl Into<String>, message: &str) -> Self {
        Self { scope: scope.into(), message: message.to_owned(), stack_id: None }
    }
}

pub(super) fn errors(estate: &Estate, report: &Report, options: &Options) -> Vec<Problem> {
    let interruption = "It was interrupted, so this report holds only what was learnt until then.";
    let mut errors: Vec<_> = (estate.steps.iter().filter_map(of_source))
        .chain(estate.stack_sets.values().flat_map(of_stack_set))
        .chain(report.stacks.values().filter_map(of_stack))
        .chain(options.min_coverage.and_then(|minimum| of_coverage(report, minimum)))
        .chain(options.interrupted.then(|| Problem::new("scan", interruption)))
        .collect();
    if !options.show_secrets {
        errors.iter_mut().for_each(|it| it.message = mask::text(&it.message).into_owned());
    }
    tidy(&mut errors);
    errors
}

/// Puts the widest problems first, and leaves one entry for each scope.
pub(super) fn tidy(errors: &mut Vec<Problem>) {
    errors.sort_by_cached_key(|it| (it.stack_id.is_some(), it.scope.clone(), it.stack_id.clone()));
    errors.dedup_by(|later, kept| {
        let same = later.scope == kept.scope && later.stack_id == kept.stack_id;
        if same && !kept.message.contains(&later.message) {
            kept.message = format!("{} {}", kept.message, later.message);
        }
        same
    });
}

fn of_source((source, state): (&ScanStep, &ScanStepState)) -> Option<Problem> {
    let message = match state {
        ScanStepState::Failed(failure) => &failure.message,
        ScanStepState::Loading => match source.kind {
            ScanStepKind::Credentials => "The credentials had not been resolved yet.",
            ScanStepKind::Regions => "Not all regions had been listed yet.",
            ScanStepKind::Accounts => "Not all accounts had been listed yet.",
            ScanStepKind::Stacks => "Not all stacks had been listed yet.",
            ScanStepKind::StackSets => "Not all StackSets had been listed yet.",
            ScanStepKind::Selection | ScanStepKind::Report => "It had not been read yet.",
        },
        ScanStepState::Done | ScanStepState::Noted(_) => return None,
    };
    Some(Problem::new(&source.label, message))
}

fn of_stack_set(set: &StackSet) -> impl Iterator<Item = Problem> {
    let listing = match &set.load {
        Load::Failed(failure) => Some(failure.message.as_str()),
        Load::Idle if set.listed || set.run.is_none() => None,
        Load::Idle | Load::Loading => Some("Not all of its instances had been listed yet."),
    };
    let run = set.run.as_ref().and_then(|run| match &run.state {
        RunState::Succeeded => None,
        RunState::Failed(failure) => Some(failure.message.as_str()),
        _ => Some("Its drift run had not finished."),
    });
    let scope = || format!("StackSet {}", set.summary.id.name());
    run.into_iter().chain(listing).map(move |message| Problem::new(scope(), message))
}

fn of_stack(stack: &Stack) -> Option<Problem> {
    let message = stack.doubt()?;
    let scope = format!("{}/{}", stack.scope, words::short_name(stack));
    let scope = scope.trim_start_matches('/').to_owned();
    Some(Problem { scope, message, stack_id: Some(stack.id.to_string()) })
}

fn of_coverage(report: &Report, minimum: f64) -> Option<Problem> {
    let (coverage, unknown) = report.coverage();
    let message = if unknown > 0 && minimum > 0.0 {
        format!(
            "Coverage is unknown for {}, so the minimum of {minimum}% is not met. It is known \
             only to a scan with credentials in the stack's own account.",
            text::count(unknown, "stack")
        )
    } else if f64::from(coverage.checked) * 100.0 < f64::from(coverage.total) * minimum {
        format!(
            "Coverage is {}% ({} of {} resources), under the minimum of {minimum}%.",
            coverage.percent(),
            coverage.checked,
            coverage.total
        )
    } else {
        return None;
    };
    Some(Problem::new("coverage", &message))
}

pub(super) fn notes(estate: &Estate, report: &Report, options: &Options) -> Vec<String> {
    let noted = estate.steps.iter().filter_map(|(source, state)| match state {
        ScanStepState::Noted(note) if source.kind == ScanStepKind::Report => Some(note.clone()),
        ScanStepState::Noted(note) => Some(format!("{}: {note}", source.label)),
        _ => None,
    });
    let resources = report.live().flat_map(|stack| &stack.resources);
    let mut findings = resources.flat_map(|resource| resource.findings());
    let by_path = findings.any(|finding| finding.secret && finding.change.is_some()).then(|| {
        "Masked values are compared with the earlier report by path only: a secret that was \
         changed again reads as unchanged."
            .to_owned()
    });
    (noted.chain(options.notes.iter().cloned()))
        .chain(options.baseline.and_then(Baseline::note))
        .chain(by_path)
        .map(|note| if options.show_secrets { note } else { mask::text(&note).into_owned() })
        .sorted()
        .dedup()
        .collect()
}
