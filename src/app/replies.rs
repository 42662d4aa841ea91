//! Takes in the engine's events, and tells the user how what they asked for ended.

use itertools::Itertools;
use jiff::SignedDuration;

use super::App;
use super::action::Action;
use super::screen::{Place, stack_label};
use super::work::{Batch, Ending, Job};
use crate::model::{
    Cause, Event, Failure, Resource, RunState, StackDriftStatus, StackId, StackSetId, Transition,
};
use crate::page::Tone;
use crate::text;

const CALLS_KEPT: usize = 500;
const WATCH_INTERVAL: SignedDuration = SignedDuration::from_secs(3);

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
        let mut changed = false;
        for event in events {
            changed |= !matches!(event, Event::Called(_) | Event::Answered(_));
            self.receive_one(event);
        }
        if changed {
            self.estate_changed();
        }
    }

    fn receive_one(&mut self, event: Event) {
        match event {
            Event::Called(call) => {
                self.calls.truncate(CALLS_KEPT - 1);
                self.calls.push_front(call);
                self.calls_changed();
            }
            Event::Answered(answer) => self.receive_answer(answer),
            // Lacking access says nothing about the instance, so its standing must not change.
            Event::Detected(id, detection) if is_without_access(detection.failure.as_ref()) => {
                self.receive_one(Event::Dequeued(id));
                detection.failure.into_iter().for_each(|it| self.notify(Tone::Warning, it.message));
            }
            Event::Detected(ref id, _) => {
                let id = id.clone();
                self.estate.apply(event);
                self.detected(id);
            }
            Event::Dequeued(ref id) => {
                self.work.end(&Job::Stack(id.clone()), Ending::Dropped, "");
                self.estate.apply(event);
            }
            Event::Rechecked { ref stack, ref logical_id, ref result } => {
                let place = Place { stack: stack.clone(), logical_id: logical_id.clone() };
                let failure = result.as_ref().err().cloned();
                self.estate.apply(event);
                self.rechecked(place, failure);
            }
            Event::Running(ref id, ref run) if run.is_over() => {
                let (id, state) = (id.clone(), run.state.clone());
                self.estate.apply(event);
                self.run_ended(id, state);
            }
            event => self.estate.apply(event),
        }
    }

    fn detected(&mut self, id: StackId) {
        let Some(stack) = self.estate.stack(&id) else { return };
        self.requested.satisfied(stack);
        let (ending, tone, outcome) = match (stack.drift_status, stack.doubt()) {
            (StackDriftStatus::Drifted, _) => {
                let drifted = text::count(stack.tally.attention as usize, "resource");
                (Ending::Drifted, Tone::Warning, format!("DRIFTED, {drifted} to look at."))
            }
            (_, Some(doubt)) => (Ending::Unknown, Tone::Warning, doubt),
            (drift_status, None) => {
                let (checked, total) = (stack.tally.checked, stack.tally.total);
                (
                    Ending::Fine,
                    Tone::Good,
                    format!("{}, {checked} of {total} checked.", drift_status.word()),
                )
            }
        };
        let text = format!("{}: {outcome}", stack_label(&self.estate, stack));
        self.end(&Job::Stack(id), ending, tone, text);
    }

    fn rechecked(&mut self, place: Place, failure: Option<Failure>) {
        let resource = place.resolve(&self.estate).map(|(_, resource)| resource);
        let ending = match resource.filter(|_| failure.is_none()) {
            Some(it) if it.needs_attention() => Ending::Drifted,
            Some(it) if it.gap.is_none() || it.gap_accepted.is_some() => Ending::Fine,
            _ => Ending::Unknown,
        };
        let transition =
            self.estate.transitions.get(&(place.stack.clone(), place.logical_id.clone()));
        let outcome = match (&failure, transition) {
            (Some(failure), _) => failure.message.clone(),
            (None, transition) => {
                let transition = transition.map(describe_transition).unwrap_or_default();
                format!("{transition}.{}", resource.map(remark).unwrap_or_default())
            }
        };
        let mut text = format!("{}: {outcome}", place.logical_id);
        let tone = if ending == Ending::Fine { Tone::Good } else { Tone::Warning };

        let hopeless = failure.is_some_and(|it| !can_pass(it.cause));
        if let Some(at) = self.work.watches.iter().position(|watch| watch.place == place) {
            let watch = &mut self.work.watches[at];
            watch.next = self.now.checked_add(WATCH_INTERVAL).ok();
            let expired = watch.until <= self.now;
            if ending == Ending::Fine || hopeless || expired {
                self.work.watches.remove(at);
                let ended =
                    if ending == Ending::Fine || hopeless { "" } else { "The watch ran out. " };
                self.notify(tone, format!("{ended}{text}"));
            }
        } else if ending == Ending::Drifted {
            let watch = self.setup.keymap.label(Action::Watch);
            text += &format!(" A fix can take a moment to show; {watch} watches for it.");
        }
        self.end(&Job::Resource(place), ending, tone, text);
    }

    fn run_ended(&mut self, id: StackSetId, state: RunState) {
        let instances = self.estate.stacks().filter(|stack| {
            stack.instance.as_ref().is_some_and(|instance| instance.stack_set == id)
        });
        let count = move |drift_status| {
            instances.clone().filter(|stack| stack.drift_status == drift_status).count()
        };
        let [drifted, unknown] = [StackDriftStatus::Drifted, StackDriftStatus::Unknown].map(count);
        let (ending, outcome) = match state {
            RunState::Failed(failure) => (Ending::Unknown, failure.message),
            _ => (
                match (drifted, unknown) {
                    (0, 0) => Ending::Fine,
                    (0, _) => Ending::Unknown,
                    _ => Ending::Drifted,
                },
                format!("the run ended with {drifted} drifted and {unknown} unknown."),
            ),
        };
        let tone = if ending == Ending::Fine { Tone::Good } else { Tone::Warning };
        let text = format!("{}: {outcome}", id.name());
        self.end(&Job::StackSet(id), ending, tone, text);
    }

    /// A lone job reports itself; a batch reports once, when all of it has ended.
    fn end(&mut self, job: &Job, ending: Ending, tone: Tone, text: String) {
        match self.work.end(job, ending, &text) {
            None => {}
            Some(Batch { total: 1, .. }) => self.notify(tone, text),
            Some(Batch { total, drifted, unknown, doubt, .. }) => {
                let fine = total - drifted - unknown;
                let tone = if fine == total { Tone::Good } else { Tone::Warning };
                let checks = text::count(total, "check");
                let counts = [(drifted, "drifted"), (unknown, "unknown"), (fine, "fine")];
                let counts = counts
                    .iter()
                    .filter(|it| it.0 > 0)
                    .map(|(count, word)| format!("{count} {word}"))
                    .join(", ");
                self.notify(
                    tone,
                    format!("{checks} ended: {counts}. {}", doubt.unwrap_or_default()),
                );
            }
        }
    }
}

fn remark(resource: &Resource) -> String {
    match &resource.gap {
        Some(gap) => format!(" {}", gap.detail),
        None if resource.status().is_drift() && !resource.needs_attention() => {
            " What still differs is equivalent or accepted.".to_owned()
        }
        None => String::new(),
    }
}

fn is_without_access(failure: Option<&Failure>) -> bool {
    failure.is_some_and(|failure| failure.cause == Cause::NoMemberAccess)
}

/// Whether trying again can help.
fn can_pass(cause: Cause) -> bool {
    use Cause::*;
    matches!(cause, Throttled | Busy | WrongState | TimedOut | Transient | Credentials)
}
