//! How commands write to the history and read from it. A failure stops nothing. It is a
//! warning, and makes the result incomplete if it hides what the history holds.

use std::collections::HashMap;

use jiff::Timestamp;

use super::console;
use super::context::Context;
use crate::assess::Absences;
use crate::aws::clock;
use crate::history::{
    History, HistoryError, ReadModels, StackFacts, Timeline, finding_histories, open_findings,
};
use crate::model::{
    Assessment, Estate, Event, FindingHistories, KnownInventory, LearnedPacing, ScanStep,
    ScanStepState, StackId,
};

/// In one transaction. It limits the memory that recording takes.
const STACKS_AT_ONCE: usize = 250;

/// Records a command's results, and gives each finding its history.
pub fn record(context: &Context, assessment: &mut Assessment) {
    let now = clock::now();
    if let Some(key) = or_warn(context, History::digest_key) {
        assessment.stacks.values_mut().for_each(|stack| stack.set_digest_key(&key));
    } else if let Some(failure) = context.history.as_ref().and_then(History::unreadable) {
        // Without the key, a second change to a masked value would go unseen.
        assessment.steps.insert(ScanStep::history(), ScanStepState::Failed(failure));
    }
    let histories = or_warn(context, |history| {
        let checks = assessment.stacks().filter_map(|stack| Timeline::of(assessment, stack, now));
        let deletions = deleted_stacks(history, assessment)?
            .into_iter()
            .map(|stack| Timeline::of_deletion(stack, now));
        let mut timelines = checks.chain(deletions).peekable();
        let mut histories = FindingHistories::new();
        loop {
            let batch = timelines.by_ref().take(STACKS_AT_ONCE).collect();
            let is_last = timelines.peek().is_none();
            let listing = assessment.full_listing.as_ref().filter(|_| is_last);
            histories.extend(history.record(batch, listing, now)?);
            if is_last {
                return Ok(histories);
            }
        }
    });
    assessment.stacks.values_mut().for_each(|stack| stack.set_history(&histories));
    or_warn(context, |history| {
        history.record_models(assessment.stacks().filter_map(ReadModels::of))
    });
}

/// Adds the findings that the history holds open for the estate's stacks. No check of the command
/// is older than `started_at`.
pub fn add_known(context: &Context, estate: &mut Estate, started_at: Timestamp) {
    estate.open_findings = or_warn(context, |history| {
        let now = clock::now();
        let mut open = HashMap::new();
        for id in estate.stacks.keys() {
            let findings = open_findings(&history.episodes(id, now)?, started_at, now);
            open.extend((!findings.is_empty()).then(|| (id.clone(), findings)));
        }
        Ok(open)
    });
    if let Some(failure) = context.history.as_ref().and_then(History::unreadable) {
        estate.apply(Event::HistoryUnreadable(failure));
    }
}

pub fn inventories(context: &Context) -> Vec<KnownInventory> {
    let latest = or_warn(context, |history| history.latest(|_| true));
    latest.iter().filter_map(Timeline::inventory).collect()
}

/// What earlier scans learned about AWS's limits.
pub fn pacing(context: &Context) -> LearnedPacing {
    or_warn(context, |history| history.pacing(clock::now()))
}

pub fn record_pacing(context: &Context, learned: &LearnedPacing) {
    if !learned.job_times.is_empty() {
        or_warn(context, |history| history.record_pacing(learned, clock::now()));
    }
}

/// A history that is off or cannot be used gives the default, and does not stop the command.
fn or_warn<T: Default>(
    context: &Context,
    work: impl FnOnce(&History) -> Result<T, HistoryError>,
) -> T {
    let warn = |error: &HistoryError| console::note(format_args!("warning: {error}"));
    context.history.as_ref().and_then(|it| work(it).inspect_err(warn).ok()).unwrap_or_default()
}

/// Gives each finding of one stack its history, and records nothing.
pub fn annotate(context: &Context, assessment: &mut Assessment, id: &StackId) {
    let episodes = or_warn(context, |history| history.episodes(id, clock::now()));
    if let Some(stack) = assessment.stacks.get_mut(id) {
        stack.set_history(&finding_histories(&episodes));
    }
}

/// The remembered stacks that the assessment shows to be gone.
fn deleted_stacks(
    history: &History,
    assessment: &Assessment,
) -> Result<Vec<StackFacts>, HistoryError> {
    let absences = Absences::new(assessment);
    let candidates = history.latest_of(|id| absences.is_gone(id, Timestamp::MIN))?;
    let stacks = candidates
        .into_iter()
        .filter(|timeline| !timeline.is_stack_removed())
        .map(|timeline| timeline.stack);
    Ok(stacks.filter(|stack| absences.is_gone(&stack.id, stack.reported_at)).collect())
}
