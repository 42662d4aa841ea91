//! The checks that the user has asked for and that have not ended.

use std::collections::HashMap;

use jiff::Timestamp;

use super::screen::Place;
use crate::model::{StackId, StackSetId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Job {
    Stack(StackId),
    Resource(Place),
    StackSet(StackSetId),
}

/// How a job ended, for the summary of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Fine,
    Drifted,
    Unknown,
    Dropped,
}

/// The jobs asked for since there last were none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Batch {
    pub total: usize,
    pub done: usize,
    pub drifted: usize,
    pub unknown: usize,
    /// What the first job that ended unknown had to say.
    pub doubt: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Watch {
    pub place: Place,
    pub since: Timestamp,
    pub until: Timestamp,
    /// `None` while a re-check is out.
    pub next: Option<Timestamp>,
}

#[derive(Default)]
pub struct Work {
    /// With the time each was asked for.
    pending: HashMap<Job, Timestamp>,
    pub batch: Batch,
    pub watches: Vec<Watch>,
}

impl Work {
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty() && self.watches.is_empty()
    }

    pub fn since(&self, job: &Job) -> Option<Timestamp> {
        self.pending.get(job).copied()
    }

    pub fn watch(&self, place: &Place) -> Option<&Watch> {
        self.watches.iter().find(|watch| watch.place == *place)
    }

    pub fn rechecks(&self) -> usize {
        self.pending.keys().filter(|job| matches!(job, Job::Resource(_))).count()
    }

    /// Returns false if the job is already under way.
    pub(super) fn begin(&mut self, job: Job, now: Timestamp) -> bool {
        let new = !self.pending.contains_key(&job);
        if new {
            self.pending.insert(job, now);
            self.batch.total += 1;
        }
        new
    }

    /// Returns the batch, if this was its last job.
    pub(super) fn end(&mut self, job: &Job, ending: Ending, outcome: &str) -> Option<Batch> {
        self.pending.remove(job)?;
        match ending {
            Ending::Dropped => self.batch.total -= 1,
            _ => self.batch.done += 1,
        }
        self.batch.drifted += usize::from(ending == Ending::Drifted);
        if ending == Ending::Unknown {
            self.batch.unknown += 1;
            self.batch.doubt.get_or_insert_with(|| outcome.to_owned());
        }
        self.pending.is_empty().then(|| std::mem::take(&mut self.batch))
    }
}
