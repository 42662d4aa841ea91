//! Applies the engine's events, and reports the result of each check that the user started.

use itertools::Itertools;

use super::App;
use super::action::Action;
use super::news::may_follow_refresh;
use super::work::{CheckBatch, CheckJob};
use crate::assess::{self, CheckResult};
use crate::model::{
    About, Event, Failure, Resource, ResourceId, ResourceStatus, ScanStep, ScanStepKind,
    ScanStepState, StackDriftStatus, StackId, StackSetId, Transition,
};
use crate::text;
use crate::text::page::Tone;
use crate::tui::screen::words::stack_label;

const CALLS_KEPT: usize = 500;

/// Such as "MODIFIED → IN_SYNC at 03:14:07 UTC".
pub fn describe_transition(Transition { from, to, at }: &Transition) -> String {
    let at = at.strftime("%H:%M:%S UTC");
    if from == to {
        format!("still {} at {at}", to.as_str())
    } else {
        format!("{} → {} at {at}", from.as_str(), to.as_str())
    }
}

impl App {
    pub(super) fn receive(&mut self, events: Vec<Event>) {
        let (mut changed, mut ended) = (false, Vec::new());
        if self.refresh.has_begun && events.iter().any(may_follow_refresh) {
            self.hold_cursors();
        }
        for event in events {
            match event {
                Event::Called(call) => {
                    self.calls.truncate(CALLS_KEPT - 1);
                    self.calls.push_front(call);
                    self.calls_changed();
                }
                Event::Unmanaged(listings) => {
                    self.unmanaged = Some(listings);
                    changed = true;
                }
                Event::Answered(answer) => {
                    self.answer_authors(&answer);
                    self.receive_answer(answer);
                }
                Event::Located { text, scope, stacks } => {
                    self.receive_location(&text, scope, stacks);
                }
                event => {
                    if let Event::Loaded(id, _) = &event {
                        self.end_load(id);
                    }
                    if let Event::Dequeued(id) = &event {
                        self.work.end(&CheckJob::Stack(id.clone()), None, "");
                    }
                    ended.extend(ended_job(&event));
                    self.work.watches.iter_mut().for_each(|watch| _ = watch.observe(&event));
                    self.note_for_history(&event);
                    self.note_for_refresh(&event);
                    self.note_for_news(&event);
                    self.assessor.apply(event);
                    changed = true;
                }
            }
        }
        if changed {
            self.assessor.refresh(&mut self.assessment);
            self.assessment_changed();
            self.record_history();
            ended.into_iter().for_each(|(job, failure)| self.end(&job, failure));
            self.advance_watches();
            self.start_queued_rechecks();
            self.start_background_reads();
            self.read_open_findings();
        }
    }

    /// A single job reports itself. A batch reports once, when all of it has ended.
    fn end(&mut self, job: &CheckJob, failure: Option<Failure>) {
        if let CheckJob::StackSet(id) = job {
            self.check_nested_stacks(id);
        }
        let (result, mut text) = match job {
            CheckJob::Stack(id) => self.describe_detection(id, failure),
            CheckJob::Resource(id) => self.describe_recheck(id, failure),
            CheckJob::StackSet(id) => self.describe_run(id, failure),
        };
        if self.setup.read_only && result != CheckResult::Unknown {
            text += " Read-only: only live reads were made.";
        }
        if matches!(job, CheckJob::Resource(id) if self.work.watch(id).is_none())
            && result == CheckResult::Drifted
        {
            let watch = self.setup.keymap.label(Action::Watch);
            text += &format!(" A fix can take a moment to show; {watch} watches for it.");
        }
        let is_wanted_again = self.work.take_repeat(job);
        match self.work.end(job, Some(result), &text) {
            None => {}
            // The screen shows the result, and a notice would cover the story.
            Some(CheckBatch { is_automatic: true, unknown: 0, .. }) => {}
            Some(CheckBatch { total: 1, .. }) => self.notify(tone_of(result), text),
            Some(CheckBatch { total, drifted, unknown, first_unknown, .. }) => {
                let fine = total - drifted - unknown;
                let tone = if fine == total { Tone::Good } else { Tone::Warning };
                let counts = [(drifted, "drifted"), (unknown, "unknown"), (fine, "fine")];
                let counts = counts.iter().filter(|it| it.0 > 0);
                let counts = { counts }.map(|(count, word)| format!("{count} {word}")).join(", ");
                let (checks, reason) =
                    (text::count(total, "check"), first_unknown.unwrap_or_default());
                self.notify(tone, format!("{checks} ended: {counts}. {reason}"));
            }
        }
        if is_wanted_again {
            self.start(vec![job.clone()]);
        }
    }

    fn describe_detection(
        &mut self,
        id: &StackId,
        failure: Option<Failure>,
    ) -> (CheckResult, String) {
        let Some(stack) = self.assessment.stack(id) else {
            return (CheckResult::Unknown, String::new());
        };
        if stack.extent.is_some() {
            self.requested.satisfied(stack);
        }
        let (result, tally) = (CheckResult::of([stack], failure.as_ref()), stack.tally);
        let outcome = match (failure, &stack.incomplete) {
            (Some(failure), _) => failure.message,
            _ if result == CheckResult::Drifted => {
                format!(
                    "DRIFTED, {} to look at.",
                    text::count(tally.attention as usize, "resource")
                )
            }
            (_, Some(reason)) => reason.to_string(),
            _ => format!(
                "{}, {} of {} checked.",
                stack.drift_status.word(),
                tally.checked,
                tally.total
            ),
        };
        (result, format!("{}: {outcome}", stack_label(&self.assessment, stack)))
    }

    pub(super) fn describe_recheck(
        &self,
        id: &ResourceId,
        failure: Option<Failure>,
    ) -> (CheckResult, String) {
        let stacks = assess::narrow(&self.assessment, id);
        let result = CheckResult::of(&stacks, failure.as_ref());
        let resource = self.assessment.resource(id).map(|(_, resource)| resource);
        let outcome = match (failure, self.assessment.transitions.get(id).zip(resource)) {
            (Some(failure), _) => failure.message,
            _ if let Some(outcome) = resource
                .and_then(|it| describe_live_read(it, self.assessment.transitions.get(id))) =>
            {
                outcome
            }
            (None, Some((transition, resource))) => {
                format!("{}.{}", describe_transition(transition), note(resource))
            }
            (None, None) => {
                let worst = stacks.iter().map(|stack| stack.drift_status).min();
                format!("{}.", worst.unwrap_or(StackDriftStatus::Unknown).word())
            }
        };
        (result, format!("{}: {outcome}", id.logical_id))
    }

    fn describe_run(&self, id: &StackSetId, failure: Option<Failure>) -> (CheckResult, String) {
        let instances = self.assessment.stacks().filter(|stack| {
            stack.instance.as_ref().is_some_and(|instance| instance.stack_set == *id)
        });
        let mut result = CheckResult::of(instances, failure.as_ref());
        let statuses =
            self.assessment.instance_statuses().filter(|(instance, _)| instance.stack_set == *id);
        let counts = statuses.counts_by(|(_, status)| status);
        let count = |status| counts.get(&status).copied().unwrap_or(0);
        let [drifted, unknown] = [StackDriftStatus::Drifted, StackDriftStatus::Unknown].map(count);
        let mut outcome = failure.map_or_else(
            || format!("the run ended with {drifted} drifted and {unknown} unknown."),
            |failure| failure.message,
        );
        let live_reads =
            ScanStep { kind: ScanStepKind::Report, about: About::StackSet(id.name().into()) };
        if let Some(ScanStepState::Failed(failure)) = self.assessment.steps.get(&live_reads) {
            result = result.min(CheckResult::Unknown);
            outcome += &format!(" {failure}");
        }
        (result, format!("{}: {outcome}", id.name()))
    }
}

pub(super) fn tone_of(result: CheckResult) -> Tone {
    if result == CheckResult::Clean { Tone::Good } else { Tone::Warning }
}

/// The job that this event ends, and why it failed if it did.
fn ended_job(event: &Event) -> Option<(CheckJob, Option<Failure>)> {
    Some(match event {
        Event::Detected(id, detection) => (CheckJob::Stack(id.clone()), detection.failure.clone()),
        Event::Rechecked { stack, logical_id, result, .. } => {
            let id = ResourceId { stack: stack.clone(), logical_id: logical_id.clone() };
            (CheckJob::Resource(id), result.as_ref().err().cloned())
        }
        Event::Running(id, run) if run.is_over() => {
            (CheckJob::StackSet(id.clone()), run.failure().cloned())
        }
        _ => return None,
    })
}

/// `None` where CloudFormation's statuses say it all.
fn describe_live_read(resource: &Resource, transition: Option<&Transition>) -> Option<String> {
    let live = resource.live().filter(|_| !resource.status().is_drift())?;
    let (status, at) = (live.status.as_str(), live.checked_at?.strftime("%H:%M:%S UTC"));
    let detail = live.detail.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
    let agrees = transition.filter(|_| live.status == resource.status());
    let source = if agrees.is_some() { "AWS and a live read" } else { "a live read" };
    let has_other_gap = resource.gap.is_some() && live.status == ResourceStatus::InSync;
    (!has_other_gap && agrees.is_none_or(|it| it.from == it.to))
        .then(|| format!("{status} by {source} at {at}.{detail}"))
}

fn note(resource: &Resource) -> String {
    match (&resource.gap, resource.status().is_drift(), resource.needs_attention()) {
        (Some(gap), ..) => format!(" {}", gap.detail),
        (None, true, false) => " What still differs is equivalent or accepted.".to_owned(),
        (None, false, true) => " It differs in a way that AWS does not report.".to_owned(),
        _ => String::new(),
    }
}
