//! Starting, watching and stopping checks.

use std::time::Duration;

use itertools::Itertools;

use super::App;
use super::action::Action;
use super::overlay::PendingAction;
use super::replies::tone_of;
use super::work::CheckJob;
use crate::assess::Watch;
use crate::model::{Activity, Priority, Request, ResourceId, StackId, StackSetId};
use crate::text;
use crate::text::page::Tone;

const WATCH_FOR: Duration = Duration::from_secs(600);

/// The user waits for this many checks, so they go ahead of a larger batch.
const FEW_CHECKS: usize = 5;
/// More re-checks than this wait in a queue, and start only after a confirmation.
const RECHECKS_AT_ONCE: usize = 8;

/// What `X` would stop.
pub enum StopTarget {
    Watches,
    Run(StackSetId),
    Queue,
}

impl App {
    /// `r`: the selection or the marked rows.
    pub(super) fn check_chosen(&mut self) {
        self.start_or_confirm(self.jobs(false));
    }

    pub(super) fn start_or_confirm(&mut self, jobs: Vec<CheckJob>) {
        let rechecks = jobs.iter().filter(|job| matches!(job, CheckJob::Resource(_))).count();
        if rechecks > RECHECKS_AT_ONCE
            || jobs.iter().any(|job| matches!(job, CheckJob::StackSet(_)))
        {
            self.confirm_checks(jobs);
        } else {
            self.start(jobs);
        }
    }

    /// `R`: everything that the filter leaves.
    pub(super) fn check_listed(&mut self) {
        match self.jobs(true) {
            jobs if jobs.is_empty() => self.start(jobs),
            jobs => self.confirm_checks(jobs),
        }
    }

    fn jobs(&self, all: bool) -> Vec<CheckJob> {
        self.screen().checks(self.data(), all).into_iter().unique().collect()
    }

    fn confirm_checks(&mut self, jobs: Vec<CheckJob>) {
        if self.setup.read_only && jobs.iter().any(|job| matches!(job, CheckJob::StackSet(_))) {
            let text = "Read-only: no StackSet run is started. Run without --read-only for that.";
            return self.notify(Tone::Warning, text);
        }
        let count =
            |kind: fn(&CheckJob) -> bool, noun| match jobs.iter().filter(|it| kind(it)).count() {
                0 => None,
                count => Some(text::count(count, noun)),
            };
        let what = match &jobs[..] {
            [CheckJob::StackSet(id)] => format!("every instance of {}", id.name()),
            _ => [
                count(|job| matches!(job, CheckJob::Stack(_)), "stack"),
                count(|job| matches!(job, CheckJob::StackSet(_)), "StackSet"),
                count(|job| matches!(job, CheckJob::Resource(_)), "resource"),
            ]
            .into_iter()
            .flatten()
            .join(" and "),
        };
        let caution = if jobs.iter().any(|job| matches!(job, CheckJob::StackSet(_))) {
            "A drift run changes no resource, but it may hold up deployments to the StackSet \
             until it ends. cfndrift follows a run that has already started, and waits for a \
             deployment to end."
        } else {
            "Checks change no resource. They run in the background, and limit their calls so that \
             deployments can go on."
        };
        self.confirm(format!("Check {what}?"), caution, PendingAction::Check(jobs));
    }

    pub(super) fn start(&mut self, jobs: Vec<CheckJob>) {
        if jobs.is_empty() {
            let text = "There is nothing here that a check would read.";
            return self.notify(Tone::Plain, text);
        }
        let is_urgent = jobs.len() <= FEW_CHECKS;
        let priority = if is_urgent { Priority::Key } else { Priority::Normal };
        let mut rechecks = Vec::new();
        for job in jobs {
            let new = self.work.begin(job.clone(), self.now);
            match job {
                // Asking again moves a queued detection forward.
                CheckJob::Stack(id) if new || self.is_queued(&id) => {
                    self.request(Request::Detect(id, priority))
                }
                CheckJob::Resource(id) if new || is_urgent => {
                    if !new {
                        self.work.repeat(CheckJob::Resource(id.clone()));
                    }
                    rechecks.push(id);
                }
                CheckJob::Stack(_) if is_urgent => self.work.repeat(job),
                CheckJob::StackSet(id) if new => self.request(Request::DetectStackSet(id)),
                _ => {}
            }
        }
        self.work.queue_rechecks(rechecks, is_urgent);
        self.start_queued_rechecks();
        self.screen_mut().rows_mut().into_iter().for_each(|rows| rows.clear_marks());
    }

    /// For the end of a drift run that the user started, since it checks no nested stack.
    pub(super) fn check_nested_stacks(&mut self, set: &StackSetId) {
        let run = self.assessment.stack_sets.get(set).and_then(|set| set.run.as_ref());
        if self.work.since(&CheckJob::StackSet(set.clone())).is_none()
            || run.is_none_or(|run| run.failure().is_some())
        {
            return;
        }
        let mut nested = self.assessment.nested_in_instances();
        nested.retain(|id, _| {
            self.assessment
                .stack(id)
                .and_then(|stack| stack.instance.as_ref())
                .is_some_and(|instance| instance.stack_set == *set)
        });
        if !nested.is_empty() {
            self.start(CheckJob::for_stacks(nested.into_values().flatten()));
        }
    }

    pub(super) fn start_queued_rechecks(&mut self) {
        let limit = self.setup.concurrency.unwrap_or(RECHECKS_AT_ONCE).min(RECHECKS_AT_ONCE);
        for ResourceId { stack, logical_id } in self.work.start_rechecks(limit) {
            self.request(Request::Recheck { stack, logical_id });
        }
    }

    fn is_queued(&self, id: &StackId) -> bool {
        self.assessment.stack(id).is_some_and(|it| it.activity == Some(Activity::Queued))
    }

    pub(super) fn watch_focus(&mut self) {
        if let Some(id) = self.focus().resource_id() {
            self.watch(id);
        }
    }

    pub(super) fn watch(&mut self, resource_id: ResourceId) {
        let span = self.setup.watch_for.unwrap_or(WATCH_FOR);
        let part = self.part_of_group().map(|it| format!(" ({it})")).unwrap_or_default();
        let text = format!(
            "Watching {}{part} until nothing needs attention, for at most {}. {} stops.",
            resource_id.logical_id,
            text::elapsed(span.as_secs().try_into().unwrap_or(i64::MAX)),
            self.setup.keymap.label(Action::Stop),
        );
        self.work.watches.retain(|watch| watch.resource != resource_id);
        self.work.watches.push(Watch::new(resource_id, self.now, span));
        self.advance_watches();
        self.notify(Tone::Plain, text + &self.demo_hint());
    }

    /// Sends the checks that are due, and reports the watches that have ended.
    pub(super) fn advance_watches(&mut self) {
        for mut watch in std::mem::take(&mut self.work.watches) {
            watch.advance(&self.assessment, self.now).into_iter().for_each(|it| self.request(it));
            if watch.has_ended() {
                let timed_out = if watch.has_timed_out() { "The watch timed out. " } else { "" };
                let (result, text) = self.describe_recheck(&watch.resource, watch.failure);
                self.notify(tone_of(result), format!("{timed_out}{text}"));
            } else {
                self.work.watches.push(watch);
            }
        }
    }

    pub(super) fn stop_target(&self) -> Option<StopTarget> {
        let set = self.screen().stack_set().filter(|_| !self.setup.read_only);
        let run = set.and_then(|id| self.assessment.stack_sets.get(id)?.run.as_ref());
        if !self.work.watches.is_empty() {
            Some(StopTarget::Watches)
        } else if run.is_some_and(|run| !run.is_over()) {
            set.cloned().map(StopTarget::Run)
        } else {
            (self.overview.queued + self.work.queued_rechecks() > 0).then_some(StopTarget::Queue)
        }
    }

    pub(super) fn stop(&mut self) {
        match self.stop_target() {
            Some(StopTarget::Watches) => {
                self.work.watches.clear();
                self.notify(Tone::Plain, "Stopped watching.");
            }
            Some(StopTarget::Run(id)) => self.confirm(
                format!("Stop the drift run on {}?", id.name()),
                "Instances that it has not reached will show as UNKNOWN. A deployment is never stopped.",
                PendingAction::StopRun(id),
            ),
            Some(StopTarget::Queue) => {
                self.work.drop_queued_rechecks();
                self.request(Request::EmptyQueue);
                self.notify(Tone::Plain, "Emptied the queue. Checks that have begun run to their end.");
            }
            None => {}
        }
    }
}
