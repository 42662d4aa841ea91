//! Starting, watching and stopping checks.

use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;

use super::App;
use super::action::Action;
use super::focus::Focus;
use super::overlay::Intent;
use super::screen::coverage::{CoverageScreen, Slice};
use super::screen::{Place, Screen, family, nested_stack};
use super::work::{Job, Watch};
use crate::model::{
    Activity, Estate, Priority, Request, Stack, StackDriftStatus, StackId, StackSetId,
};
use crate::page::Tone;
use crate::text;

const WATCH_FOR: Duration = Duration::from_secs(600);

/// What `X` would stop.
pub enum Stoppable {
    Watches,
    Run(StackSetId),
    Queue,
}

impl App {
    /// `r`: the selection or the marked rows.
    pub(super) fn check_chosen(&mut self) {
        self.keep_finding();
        let jobs = self.jobs(false);
        if jobs.iter().any(|job| matches!(job, Job::StackSet(_))) {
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

    fn jobs(&self, all: bool) -> Vec<Job> {
        let estate = &self.estate;
        let jobs: Vec<Job> = match self.screen() {
            Screen::Stacks(screen) => match &screen.set {
                Some(set) if all => vec![Job::StackSet(set.clone())],
                _ => {
                    let rows = screen.with_descendants(estate, screen.list.chosen(all));
                    detections(rows.into_iter().filter_map(|at| estate.stack_at(at)))
                }
            },
            Screen::StackSets(screen) => {
                screen.list.chosen(all).into_iter().map(Job::StackSet).collect()
            }
            Screen::Findings(screen) => (screen.list.chosen(all).iter())
                .filter_map(|key| self.overview.finding(key))
                .flat_map(|row| row.places.iter().map(|place| Job::Resource(place.into())))
                .collect(),
            Screen::Coverage(screen) => retries(estate, screen, &screen.list.chosen(all)),
            Screen::Resources(screen) => {
                let cursor = &screen.list.cursor;
                let whole = all && cursor.shown == cursor.total || cursor.total == 0;
                match screen.stack().filter(|_| whole) {
                    Some(head) => detections(family(estate, head)),
                    None => screen
                        .list
                        .chosen(all)
                        .into_iter()
                        .flat_map(|it| rechecks(estate, it))
                        .collect(),
                }
            }
            Screen::Detail(screen) => rechecks(estate, screen.place.clone()),
        };
        jobs.into_iter().unique().collect()
    }

    fn confirm_checks(&mut self, jobs: Vec<Job>) {
        let count = |kind: fn(&Job) -> bool, noun| match jobs.iter().filter(|it| kind(it)).count() {
            0 => None,
            count => Some(text::count(count, noun)),
        };
        let what = match &jobs[..] {
            [Job::StackSet(id)] => format!("every instance of {}", id.name()),
            _ => [
                count(|job| matches!(job, Job::Stack(_)), "stack"),
                count(|job| matches!(job, Job::StackSet(_)), "StackSet"),
                count(|job| matches!(job, Job::Resource(_)), "resource"),
            ]
            .into_iter()
            .flatten()
            .join(" and "),
        };
        let caution = if jobs.iter().any(|job| matches!(job, Job::StackSet(_))) {
            "A drift run changes no resource, but it may hold up deployments to the StackSet \
             until it ends. A run already under way is joined; a deployment is waited for."
        } else {
            "Checks change no resource. They are paced to leave room for deployments, and go \
             on while you browse."
        };
        self.confirm(format!("Check {what}?"), caution, Intent::Check(jobs));
    }

    pub(super) fn start(&mut self, jobs: Vec<Job>) {
        if jobs.is_empty() {
            let text = match self.screen() {
                Screen::Coverage(_) => "Nothing here can be retried.",
                _ => "Nothing here is live, so there is nothing to check.",
            };
            return self.notify(Tone::Plain, text);
        }
        // A few jobs are a key press that someone is waiting on; many are a sweep.
        let priority = if jobs.len() <= 5 { Priority::Key } else { Priority::Normal };
        for job in jobs {
            let new = self.work.begin(job.clone(), self.now);
            match job {
                // Asking again moves a queued detection forward.
                Job::Stack(id) if new || self.is_queued(&id) => {
                    self.request(Request::Detect(id, priority))
                }
                Job::Resource(Place { stack, logical_id }) if new => {
                    self.request(Request::Recheck { stack, logical_id });
                }
                Job::StackSet(id) if new => self.request(Request::DetectStackSet(id)),
                _ => {}
            }
        }
        self.screen_mut().rows_mut().into_iter().for_each(|rows| rows.clear_marks());
    }

    fn is_queued(&self, id: &StackId) -> bool {
        self.estate.stack(id).is_some_and(|it| it.activity == Some(Activity::Queued))
    }

    fn keep_finding(&mut self) {
        if let Screen::Findings(screen) = &mut self.trails[self.tab as usize].top_mut().screen {
            screen.keep_selected(&self.overview);
        }
    }

    pub(super) fn watch_focus(&mut self) {
        self.keep_finding();
        if let Focus::Resource(stack, resource) = self.focus() {
            self.watch(Place::of(stack, resource));
        }
    }

    pub(super) fn watch(&mut self, place: Place) {
        let span = self.setup.watch_for.unwrap_or(WATCH_FOR);
        let text = format!(
            "Watching {} until nothing needs attention, for at most {}. {} stops.",
            place.logical_id,
            text::elapsed(span.as_secs().try_into().unwrap_or(i64::MAX)),
            self.setup.keymap.label(Action::Stop),
        );
        let until = self.now.checked_add(span).unwrap_or(Timestamp::MAX);
        self.work.watches.retain(|watch| watch.place != place);
        self.work.watches.push(Watch { place, since: self.now, until, next: Some(self.now) });
        self.keep_watch();
        self.notify(Tone::Plain, text + &self.demo_hint());
    }

    /// Sends the re-checks that are due.
    pub(super) fn keep_watch(&mut self) {
        let now = self.now;
        let due = (self.work.watches.iter_mut()).filter_map(|watch| {
            watch.next.take_if(|next| *next <= now).map(|_| watch.place.clone())
        });
        for Place { stack, logical_id } in due.collect_vec() {
            self.request(Request::Recheck { stack, logical_id });
        }
    }

    pub(super) fn stoppable(&self) -> Option<Stoppable> {
        let set = match self.screen() {
            Screen::Stacks(screen) => screen.set.as_ref(),
            Screen::StackSets(screen) => screen.list.selected(),
            _ => None,
        };
        let run = set.and_then(|id| self.estate.stack_sets.get(id)?.run.as_ref());
        if !self.work.watches.is_empty() {
            Some(Stoppable::Watches)
        } else if run.is_some_and(|run| !run.is_over()) {
            set.cloned().map(Stoppable::Run)
        } else {
            (self.overview.queued > 0).then_some(Stoppable::Queue)
        }
    }

    pub(super) fn stop(&mut self) {
        match self.stoppable() {
            Some(Stoppable::Watches) => {
                self.work.watches.clear();
                self.notify(Tone::Plain, "Stopped watching.");
            }
            Some(Stoppable::Run(id)) => self.confirm(
                format!("Stop the drift run on {}?", id.name()),
                "Instances that it has not reached will show as UNKNOWN. A deployment is never stopped.",
                Intent::StopRun(id),
            ),
            Some(Stoppable::Queue) => {
                self.request(Request::EmptyQueue);
                self.notify(Tone::Plain, "Emptied the queue. Detections that have begun run to their end.");
            }
            None => {}
        }
    }
}

fn detections<'a>(stacks: impl Iterator<Item = &'a Stack>) -> Vec<Job> {
    let live = stacks.filter(|stack| stack.drift_status != StackDriftStatus::Skipped);
    live.map(|stack| Job::Stack(stack.id.clone())).collect()
}

/// One re-check; but a nested stack can only be checked by a detection of its own.
fn rechecks(estate: &Estate, place: Place) -> Vec<Job> {
    match place.resolve(estate).and_then(|(_, resource)| nested_stack(estate, resource)) {
        Some(nested) => detections(family(estate, &nested.id)),
        None => vec![Job::Resource(place)],
    }
}

/// A resource that AWS failed to read gets a re-check; one it never reached, a detection.
fn retries(estate: &Estate, screen: &CoverageScreen, slices: &[Slice]) -> Vec<Job> {
    let retry = |place: Place| {
        let Some((stack, resource)) = place.resolve(estate) else { return Vec::new() };
        match resource.gap.as_ref().map(|gap| gap.kind).filter(|kind| kind.can_retry()) {
            None => Vec::new(),
            Some(kind) if kind.is_failure() || resource.is_nested_stack() => {
                rechecks(estate, place)
            }
            Some(_) => vec![Job::Stack(stack.id.clone())],
        }
    };
    screen.places(estate, slices).into_iter().flat_map(retry).collect()
}
