//! The dashboard's side of the history: it asks for what is remembered, and sends what it learns.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::{App, Effect};
use crate::history::{Episode, ReadModels, Timeline, finding_histories, open_findings};
use crate::model::{
    Caller, DigestKey, Event, Failure, KnownInventory, OpenFinding, Request, ResourceId, Stack,
    StackId,
};
use crate::text::page::Tone;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HistoryRequest {
    /// Answer with `DigestKey`, `Inventories` and `Remembered`, then `Episodes`, then `Recalled`.
    Recall(Caller),
    /// Answer with `Episodes`.
    Record(Vec<Timeline>),
    RecordModels(Vec<ReadModels>),
    /// A physical id, an ARN or a console URL. Answer with `Found`.
    Find(String),
}

pub enum HistoryReply {
    DigestKey(DigestKey),
    Remembered(Vec<Stack>),
    Inventories(Vec<KnownInventory>),
    /// All the episodes of each of these stacks.
    Episodes(Vec<(StackId, Vec<Episode>)>),
    /// All that a `Recall` asked for has been sent.
    Recalled,
    /// The stacks that had the resource when they were last seen.
    Found(String, Vec<StackId>),
    Failed(String),
    /// See `History::unreadable`.
    Unreadable(Failure),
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
    /// How many recalls have not been answered.
    recalls: usize,
    /// The stacks that had an open finding from a live read, and have not been looked at for it.
    to_read: BTreeSet<StackId>,
    /// The resources whose live read was asked for because of an open finding.
    read_again: HashSet<ResourceId>,
    /// When the last recall was sent.
    recalled_at: Timestamp,
}

impl App {
    /// Call this before the event is applied, and [`App::record_history`] after its batch.
    pub(super) fn note_for_history(&mut self, event: &Event) {
        match event {
            _ if !self.setup.has_history => {}
            Event::Connected(caller) if !self.assessment.callers.contains(caller) => {
                self.effects.push(Effect::History(HistoryRequest::Recall(caller.clone())));
                self.history.recalls += 1;
                self.history.recalled_at = self.now;
                self.assessor.apply(Event::ReadingHistory(true));
            }
            _ => self.history.unrecorded.extend(event.stack_ids().into_iter().cloned()),
        }
    }

    pub(super) fn record_history(&mut self) {
        let KnownHistory { episodes, unrecorded, .. } = &mut self.history;
        let stacks = unrecorded.drain().filter_map(|id| self.assessment.stack(&id));
        // A StackSet may list 100,000 instances. One that was not read matters only to its
        // episodes.
        let stacks = stacks.filter(|it| it.extent.is_some() || episodes.contains_key(&it.id));
        let stacks: Vec<_> = stacks.filter(|stack| stack.activity.is_none()).collect();
        let timelines: Vec<_> =
            stacks.iter().filter_map(|it| Timeline::of(&self.assessment, it, self.now)).collect();
        let models: Vec<_> = stacks.into_iter().filter_map(ReadModels::of).collect();
        if !timelines.is_empty() {
            self.effects.push(Effect::History(HistoryRequest::Record(timelines)));
        }
        if !models.is_empty() {
            self.effects.push(Effect::History(HistoryRequest::RecordModels(models)));
        }
    }

    pub(super) fn receive_history(&mut self, reply: HistoryReply) {
        match reply {
            HistoryReply::DigestKey(key) => self.assessor.set_digest_key(key),
            HistoryReply::Remembered(stacks) => self.assessor.apply(Event::Remembered(stacks)),
            HistoryReply::Episodes(stacks) => {
                self.history.is_loaded = true;
                for (id, episodes) in stacks {
                    self.assessor.set_history(&id, finding_histories(&episodes));
                    let open = open_findings(
                        &episodes,
                        self.history.recalled_at,
                        self.now.max(self.history.recalled_at),
                    );
                    if open.iter().any(|open| open.finding.source.is_live_read()) {
                        self.history.to_read.insert(id.clone());
                    }
                    if open != self.assessor.open_findings_of(&id) {
                        self.assessor.apply(Event::OpenFindings(id.clone(), open));
                    }
                    self.history.episodes.insert(id, episodes.into_iter().map(Arc::new).collect());
                    self.history.revision += 1;
                }
            }
            HistoryReply::Inventories(known) => {
                return self.request(Request::UseInventories(known));
            }
            HistoryReply::Recalled => {
                self.history.recalls = self.history.recalls.saturating_sub(1);
                self.assessor.apply(Event::ReadingHistory(self.history.recalls > 0));
            }
            HistoryReply::Found(text, stacks) => return self.add_candidates(&text, stacks),
            HistoryReply::Unreadable(failure) => {
                self.assessor.apply(Event::HistoryUnreadable(failure));
            }
            HistoryReply::Failed(message) => {
                self.notify(Tone::Warning, &message);
                self.history.failure = Some(message);
                self.history.recalls = 0;
                self.assessor.apply(Event::ReadingHistory(false));
            }
        }
        self.assessor.refresh(&mut self.assessment);
        self.assessment_changed();
        self.read_open_findings();
    }

    /// Asks for one live read of each listed resource that has an open finding from an earlier one.
    pub(super) fn read_open_findings(&mut self) {
        let Self { history, assessment, assessor, .. } = self;
        let is_listed =
            |id: &StackId| assessment.stack(id).is_some_and(|stack| !stack.is_unlisted());
        let mut requests = Vec::new();
        for stack in
            history.to_read.extract_if(.., is_listed).filter_map(|id| assessment.stack(&id))
        {
            let is_reachable =
                stack.exists() && (stack.instance.is_none() || self.setup.member_access);
            for OpenFinding { finding, .. } in assessor.open_findings_of(&stack.id) {
                let ResourceId { stack: id, logical_id } = finding.id.resource.clone();
                let is_read =
                    stack.resource(&logical_id).is_some_and(|resource| resource.live().is_some());
                if self.setup.live_reads
                    && is_reachable
                    && finding.source.is_live_read()
                    && !is_read
                    && history.read_again.insert(finding.id.resource.clone())
                {
                    requests.push(Request::ReadLive { stack: id, logical_id });
                }
            }
        }
        requests.into_iter().for_each(|request| self.request(request));
    }
}
