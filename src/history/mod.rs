//! Remembers checks, so that a finding has a beginning, an end and a count of recurrences.
//!
//! Each stack has a [`Timeline`]: what its checks showed, by the time of the check. Two timelines
//! merge to the same result in any order and any number of times, and that is how both a scan and
//! an imported report are recorded. [`Episode`]s are derived from a timeline whenever they are
//! needed. A [`History`] keeps the timelines in a SQLite file.

mod deflated;
pub mod demo;
mod earlier_reads;
mod episode;
mod error;
mod listings;
mod pacing;
mod settings;
mod statistics;
mod store;
mod timeline;
mod track;

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use jiff::Timestamp;

pub use earlier_reads::ReadModels;
pub use episode::{Episode, EpisodeOutcome, finding_histories, open_findings};
use error::StoreError;
pub use statistics::{HistorySummary, OpenOverTime, recurring};
use store::Store;
pub use timeline::{StackFacts, Timeline};

use crate::model::{
    Cause, DigestKey, EarlierReads, Failure, FindingHistories, FullListing, LearnedPacing,
    ResourceId, StackId,
};

const DEFAULT_DAYS: u32 = 400;

pub enum HistoryLocation {
    File(PathBuf),
    /// In memory. It starts with the timelines that the function returns.
    Memory(Box<dyn FnOnce() -> Vec<Timeline> + Send>),
}

#[derive(Debug, thiserror::Error)]
#[error("Cannot use the history {file}: {cause}")]
pub struct HistoryError {
    file: String,
    cause: StoreError,
}

/// The store, opened at its first use. Clones share it.
///
/// The first failure is returned. After that the history is off: it is empty and records nothing.
#[derive(Clone)]
pub struct History {
    state: Arc<Mutex<HistoryState>>,
    /// The failure that turned off a history whose file exists.
    unreadable: Arc<OnceLock<Failure>>,
    file: String,
    days: Option<u32>,
}

#[derive(Default)]
enum HistoryState {
    Closed(HistoryLocation),
    Open(Store),
    #[default]
    Off,
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("History").field(&self.file).finish()
    }
}

impl History {
    /// An episode is kept for `days` after its end. The file remembers that for runs that give
    /// none.
    pub fn new(location: HistoryLocation, days: Option<u32>) -> Self {
        let file = match &location {
            HistoryLocation::File(path) => path.display().to_string(),
            HistoryLocation::Memory(_) => "of the demo".to_owned(),
        };
        let state = Arc::new(Mutex::new(HistoryState::Closed(location)));
        Self { state, unreadable: Arc::default(), file, days }
    }

    /// Adds the timelines in one transaction, and returns the history of each finding in them.
    pub fn record(
        &self,
        timelines: Vec<Timeline>,
        listing: Option<&FullListing>,
        now: Timestamp,
    ) -> Result<FindingHistories, HistoryError> {
        self.with_store(true, |store| store.record(timelines, listing, self.days, now))
    }

    /// `None` if the history is off.
    pub fn digest_key(&self) -> Result<Option<DigestKey>, HistoryError> {
        self.with_store(true, |store| store.digest_key().map(Some))
    }

    /// Adds the timelines of saved reports. A stack that a later listing lacks counts as deleted.
    pub fn import(
        &self,
        timelines: Vec<Timeline>,
        listings: &[FullListing],
        now: Timestamp,
    ) -> Result<(), HistoryError> {
        self.with_store(true, |store| store.import(timelines, listings, self.days, now))
    }

    /// The last check of each stack that `wanted` accepts.
    pub fn latest(
        &self,
        wanted: impl Fn(&StackFacts) -> bool,
    ) -> Result<Vec<Timeline>, HistoryError> {
        self.with_store(false, |store| store.latest(wanted))
    }

    /// The same, chosen by id. It reads only the stacks that are chosen.
    pub fn latest_of(
        &self,
        wanted: impl Fn(&StackId) -> bool,
    ) -> Result<Vec<Timeline>, HistoryError> {
        self.with_store(false, |store| store.latest_of(wanted))
    }

    /// The stack's episodes, by finding and then by time.
    pub fn episodes(&self, stack: &StackId, now: Timestamp) -> Result<Vec<Episode>, HistoryError> {
        self.with_store(false, |store| {
            let Some(timeline) = store.with_findings(stack)? else { return Ok(Vec::new()) };
            let (mut episodes, cutoff) = (episode::of(&timeline), store.cutoff(self.days, now)?);
            episodes.retain(|episode| episode.ended_at.is_none_or(|at| at >= cutoff));
            Ok(episodes)
        })
    }

    /// The resources that had this physical id when they were last seen.
    pub fn find_physical_id(&self, text: &str) -> Result<Vec<ResourceId>, HistoryError> {
        let stacks = self.latest(|stack| stack.logical_ids_of(text).next().is_some())?;
        let ids = stacks.iter().filter(|it| !it.is_stack_removed()).flat_map(|timeline| {
            timeline.stack.logical_ids_of(text).map(|logical_id| ResourceId {
                stack: timeline.stack.id.clone(),
                logical_id: logical_id.to_owned(),
            })
        });
        Ok(ids.collect())
    }

    /// What the stack's models are compared with, and the key of its digests if there is any.
    /// `None` if the history is off and hides nothing.
    pub fn earlier_reads(
        &self,
        stack: &StackId,
    ) -> Result<Option<(EarlierReads, Option<DigestKey>)>, Failure> {
        let is_unused = match &*self.state.lock().unwrap_or_else(PoisonError::into_inner) {
            HistoryState::Closed(HistoryLocation::File(path)) => is_absent(path),
            HistoryState::Closed(HistoryLocation::Memory(_)) => true,
            HistoryState::Open(_) | HistoryState::Off => false,
        };
        if is_unused {
            return Ok(Some(Default::default()));
        }
        let read =
            |store: &mut Store| Ok(Some((store.earlier_reads(stack)?, Some(store.digest_key()?))));
        let reads = self.with_store(false, read).unwrap_or_default();
        self.unreadable().map_or(Ok(reads), Err)
    }

    /// Why a history that exists has been turned off. Without its open findings and earlier reads,
    /// a check cannot say that all is well.
    pub fn unreadable(&self) -> Option<Failure> {
        self.unreadable.get().cloned()
    }

    /// Keeps the models for the next check to be compared with.
    pub fn record_models(
        &self,
        checks: impl Iterator<Item = ReadModels>,
    ) -> Result<(), HistoryError> {
        let mut checks = checks.peekable();
        match checks.peek() {
            Some(_) => self.with_store(true, |store| store.record_models(checks)),
            None => Ok(()),
        }
    }

    /// What earlier scans learned about AWS's limits.
    pub fn pacing(&self, now: Timestamp) -> Result<LearnedPacing, HistoryError> {
        self.with_store(false, |store| store.pacing(now))
    }

    pub fn record_pacing(
        &self,
        learned: &LearnedPacing,
        now: Timestamp,
    ) -> Result<(), HistoryError> {
        self.with_store(true, |store| store.record_pacing(learned, now))
    }

    /// A file that does not exist is created only in order to write.
    fn with_store<T: Default>(
        &self,
        writes: bool,
        work: impl FnOnce(&mut Store) -> Result<T, StoreError>,
    ) -> Result<T, HistoryError> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if matches!(&*state, HistoryState::Closed(HistoryLocation::File(path))
            if !writes && is_absent(path))
        {
            return Ok(T::default());
        }
        let may_hold_findings = match &*state {
            HistoryState::Closed(HistoryLocation::File(path)) => !is_absent(path),
            _ => true,
        };
        let store = match std::mem::take(&mut *state) {
            HistoryState::Off => return Ok(T::default()),
            HistoryState::Open(store) => Ok(store),
            HistoryState::Closed(HistoryLocation::File(path)) => Store::open(&path),
            HistoryState::Closed(HistoryLocation::Memory(past)) => Store::in_memory(past()),
        };
        let result = store.and_then(|mut store| {
            let output = work(&mut store)?;
            *state = HistoryState::Open(store);
            Ok(output)
        });
        result.map_err(|cause| {
            let error = HistoryError { file: self.file.clone(), cause };
            if may_hold_findings {
                let message = format!("{error} To check without it, give --no-history.");
                self.unreadable.get_or_init(|| Failure::new(Cause::Other, message));
            }
            error
        })
    }
}

/// A folder that cannot be entered, or a link that leads nowhere, may hide a history.
fn is_absent(path: &Path) -> bool {
    let kind = path.symlink_metadata().err().map(|error| error.kind());
    matches!(kind, Some(ErrorKind::NotFound | ErrorKind::NotADirectory))
}
