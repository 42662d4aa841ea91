//! The checks that the user has asked for and that have not ended.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::assess::{CheckResult, Watch};
use crate::model::{ResourceId, StackId, StackSetId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CheckJob {
    Stack(StackId),
    Resource(ResourceId),
    StackSet(StackSetId),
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
}

#[derive(Default)]
pub struct RunningChecks {
    /// With the time each was asked for.
    pending: HashMap<CheckJob, Timestamp>,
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

    pub fn rechecks(&self) -> usize {
        self.pending.keys().filter(|job| matches!(job, CheckJob::Resource(_))).count()
    }

    /// Returns false if the job is already under way.
    pub(super) fn begin(&mut self, job: CheckJob, now: Timestamp) -> bool {
        let new = !self.pending.contains_key(&job);
        if new {
            self.pending.insert(job, now);
            self.batch.total += 1;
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
