//! The dashboard's side of the history: it asks for what is remembered, and sends what it learns.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{App, Effect};
use crate::history::{Episode, Timeline, finding_histories};
use crate::model::{Caller, Event, Stack, StackId};
use crate::page::Tone;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HistoryRequest {
    /// Answer with `Remembered`, and then with `Episodes`.
    Recall(Caller),
    /// Answer with `Episodes`.
    Record(Vec<Timeline>),
    /// A physical id, an ARN or a console URL. Answer with `Found`.
    Find(String),
}

pub enum HistoryReply {
    Remembered(Vec<Stack>),
    /// All the episodes of each of these stacks.
    Episodes(Vec<(StackId, Vec<Episode>)>),
    /// The stacks that had the resource when they were last seen.
    Found(String, Vec<StackId>),
    Failed(String),
}

#[derive(Default)]
pub struct KnownHistory {
    pub episodes: HashMap<StackId, Vec<Arc<Episode>>>,
    pub is_loaded: bool,
    pub failure: Option<String>,
    /// Counts the changes to `episodes`, so that the History tab sorts them only when it must.
    pub revision: u64,
    /// The stacks that events have changed since the last recording.
    unrecorded: HashSet<StackId>,
}

impl App {
    /// Call this before the event is applied, and [`App::record_history`] after its batch.
    pub(super) fn note_for_history(&mut self, event: &Event) {
        match event {
            _ if !self.setup.has_history => {}
            Event::Connected(caller) if !self.assessment.callers.contains(caller) => {
                self.effects.push(Effect::History(HistoryRequest::Recall(caller.clone())));
            }
            _ => self.history.unrecorded.extend(event.stack_ids().into_iter().cloned()),
        }
    }

    pub(super) fn record_history(&mut self) {
        let KnownHistory { episodes, unrecorded, .. } = &mut self.history;
        let stacks = unrecorded.drain().filter_map(|id| self.assessment.stack(&id));
        // A StackSet may list 100,000 instances. One that was not read matters only to its episodes.
        let stacks = stacks.filter(|it| it.extent.is_some() || episodes.contains_key(&it.id));
        let stacks = stacks.filter(|stack| stack.activity.is_none());
        let timelines: Vec<_> =
            stacks.filter_map(|it| Timeline::of(&self.assessment, it, self.now)).collect();
        if !timelines.is_empty() {
            self.effects.push(Effect::History(HistoryRequest::Record(timelines)));
        }
    }

    pub(super) fn receive_history(&mut self, reply: HistoryReply) {
        match reply {
            HistoryReply::Remembered(stacks) => self.assessor.apply(Event::Remembered(stacks)),
            HistoryReply::Episodes(stacks) => {
                self.history.is_loaded = true;
                for (id, episodes) in stacks {
                    self.assessor.set_history(&id, finding_histories(&episodes));
                    self.history.episodes.insert(id, episodes.into_iter().map(Arc::new).collect());
                    self.history.revision += 1;
                }
            }
            HistoryReply::Found(text, stacks) => return self.add_candidates(&text, stacks),
            HistoryReply::Failed(message) => {
                self.notify(Tone::Warning, &message);
                self.history.failure = Some(message);
            }
        }
        self.assessor.refresh(&mut self.assessment);
        self.assessment_changed();
    }
}
