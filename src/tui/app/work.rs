//! The checks that the user has asked for and that have not ended.

use std::collections::{HashMap, HashSet, VecDeque};

use jiff::Timestamp;

use crate::assess::{CheckResult, Watch};
use crate::model::{Assessment, ResourceId, Stack, StackId, StackSetId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CheckJob {
    Stack(StackId),
    Resource(ResourceId),
    StackSet(StackSetId),
}

impl CheckJob {
    pub fn for_stacks<'a>(stacks: impl Iterator<Item = &'a Stack>) -> Vec<Self> {
        stacks.filter(|stack| stack.exists()).map(|stack| Self::Stack(stack.id.clone())).collect()
    }

    pub fn for_resources(assessment: &Assessment, ids: &[ResourceId]) -> Vec<Self> {
        ids.iter().flat_map(|id| Self::for_resource(assessment, id)).collect()
    }

    /// One re-check; but a nested stack can only be checked by a detection of its own.
    pub fn for_resource(assessment: &Assessment, id: &ResourceId) -> Vec<Self> {
        match assessment.resource(id).and_then(|(_, resource)| assessment.nested_stack(resource)) {
            Some(nested) => Self::for_stacks(assessment.family(&nested.id)),
            None => vec![Self::Resource(id.clone())],
        }
    }
}

/// The checks started since the last time that none was running.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CheckBatch {
    pub total: usize,
    pub done: usize,
    pub drifted: usize,
    pub unknown: usize,
    /// The message of the first check that ended unknown.
    pub first_unknown: Option<String>,
    /// A search started it, and not a key.
    pub is_automatic: bool,
}

#[derive(Default)]
pub struct RunningChecks {
    /// With the time each was asked for.
    pending: HashMap<CheckJob, Timestamp>,
    /// The pending re-checks that wait for their turn, and those that were sent.
    queued_rechecks: VecDeque<ResourceId>,
    running_rechecks: HashSet<ResourceId>,
    /// The jobs that were asked for again after they had started, so that their result may be too
    /// old.
    repeats: HashSet<CheckJob>,
    pub batch: CheckBatch,
    pub watches: Vec<Watch>,
}

impl RunningChecks {
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty() && self.watches.is_empty()
    }

    pub fn since(&self, job: &CheckJob) -> Option<Timestamp> {
        self.pending.get(job).copied()
    }

    pub fn watch(&self, resource_id: &ResourceId) -> Option<&Watch> {
        self.watches.iter().find(|watch| watch.resource == *resource_id)
    }

    pub fn is_checking(&self, stack: &StackId) -> bool {
        self.pending.contains_key(&CheckJob::Stack(stack.clone()))
            || self
                .running_rechecks
                .iter()
                .chain(self.watches.iter().map(|watch| &watch.resource))
                .any(|id| id.stack == *stack)
    }

    pub fn rechecks(&self) -> usize {
        self.running_rechecks.len()
    }

    pub fn queued_rechecks(&self) -> usize {
        self.queued_rechecks.len()
    }

    /// Urgent ones go first, also if they were already in the queue.
    pub(super) fn queue_rechecks(&mut self, ids: Vec<ResourceId>, are_urgent: bool) {
        if !are_urgent {
            return self.queued_rechecks.extend(ids);
        }
        self.queued_rechecks.retain(|queued| !ids.contains(queued));
        for id in ids.into_iter().rev().filter(|id| !self.running_rechecks.contains(id)) {
            self.queued_rechecks.push_front(id);
        }
    }

    /// The re-checks to send now, so that at most `limit` run.
    pub(super) fn start_rechecks(&mut self, limit: usize) -> Vec<ResourceId> {
        let free =
            limit.saturating_sub(self.running_rechecks.len()).min(self.queued_rechecks.len());
        let started: Vec<_> = self.queued_rechecks.drain(..free).collect();
        self.running_rechecks.extend(started.iter().cloned());
        started
    }

    pub(super) fn drop_queued_rechecks(&mut self) {
        self.repeats.clear();
        for id in std::mem::take(&mut self.queued_rechecks) {
            self.end(&CheckJob::Resource(id), None, "");
        }
    }

    /// Makes the job run once more when it has ended, if it has started.
    pub(super) fn repeat(&mut self, job: CheckJob) {
        if !matches!(&job, CheckJob::Resource(id) if !self.running_rechecks.contains(id)) {
            self.repeats.insert(job);
        }
    }

    pub(super) fn take_repeat(&mut self, job: &CheckJob) -> bool {
        self.repeats.remove(job)
    }

    /// Returns false if the job is already under way.
    pub(super) fn begin(&mut self, job: CheckJob, now: Timestamp) -> bool {
        let new = !self.pending.contains_key(&job);
        if new {
            self.pending.insert(job, now);
            self.batch.total += 1;
            self.batch.is_automatic = false;
        }
        new
    }

    /// Returns the batch, if this was its last job. A job without a result never started.
    pub(super) fn end(
        &mut self,
        job: &CheckJob,
        result: Option<CheckResult>,
        outcome: &str,
    ) -> Option<CheckBatch> {
        self.pending.remove(job)?;
        // A watch may have checked it while it was still in the queue.
        if let CheckJob::Resource(id) = job
            && !self.running_rechecks.remove(id)
        {
            self.queued_rechecks.retain(|queued| queued != id);
        }
        match result {
            None => self.batch.total -= 1,
            Some(_) => self.batch.done += 1,
        }
        self.batch.drifted += usize::from(result == Some(CheckResult::Drifted));
        if result == Some(CheckResult::Unknown) {
            self.batch.unknown += 1;
            self.batch.first_unknown.get_or_insert_with(|| outcome.to_owned());
        }
        self.pending.is_empty().then(|| std::mem::take(&mut self.batch))
    }
}
