//! How commands write to the history and read from it. A failure is a warning, and stops nothing.

use itertools::Itertools;
use jiff::Timestamp;

use super::console;
use super::context::Context;
use crate::history::{History, HistoryError, StackFacts, Timeline, finding_histories};
use crate::model::{Assessment, FullListing, LearnedPacing, StackId};

/// Records a command's results, and gives each finding its history.
pub fn record(context: &Context, assessment: &mut Assessment) {
    let now = Timestamp::now();
    let histories = or_warn(context, |history| {
        let checks = assessment.stacks().filter_map(|it| Timeline::of(assessment, it, now));
        let mut checks = checks.collect_vec();
        if let Some(listing) = &assessment.full_listing {
            let deleted = deleted_stacks(history, assessment, listing)?;
            checks.extend(deleted.map(|stack| Timeline::of_deletion(stack, now)));
        }
        history.record(checks, now)
    });
    assessment.stacks.values_mut().for_each(|stack| stack.set_history(&histories));
}

/// What earlier scans learned about AWS's limits.
pub fn pacing(context: &Context) -> LearnedPacing {
    or_warn(context, |history| history.pacing(Timestamp::now()))
}

pub fn record_pacing(context: &Context, learned: &LearnedPacing) {
    if !learned.job_times.is_empty() {
        or_warn(context, |history| history.record_pacing(learned, Timestamp::now()));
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
    let episodes = or_warn(context, |history| history.episodes(id, Timestamp::now()));
    if let Some(stack) = assessment.stacks.get_mut(id) {
        stack.set_history(&finding_histories(&episodes));
    }
}

/// The remembered stacks that a complete listing of their account and region did not show.
fn deleted_stacks(
    history: &History,
    assessment: &Assessment,
    listing: &FullListing,
) -> Result<impl Iterator<Item = StackFacts>, HistoryError> {
    let is_unlisted = |id: &StackId| {
        assessment.stack(id).is_none()
            && id.parts().is_some_and(|(scope, _)| listing.scopes.contains(&scope))
    };
    let unlisted = history.latest_of(is_unlisted)?.into_iter();
    Ok(unlisted.filter(|timeline| !timeline.is_stack_removed()).map(|timeline| timeline.stack))
}
