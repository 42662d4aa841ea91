//! What the engine covers, and the limits it keeps to.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::aws::RunPreferences;
use crate::model::{Cause, DigestKey, EarlierReads, Failure, LearnedPacing, StackId};
use crate::text;

#[derive(Clone, Debug)]
pub struct EngineSettings {
    pub regions: Regions,
    /// Cover every active account of the organization.
    pub org: bool,
    pub selection: Selection,
    /// The most calls a second, for each account and region.
    pub rate: Option<f64>,
    /// The most detections at once, for each account and region.
    pub concurrency: Option<usize>,
    /// How long a detection may run or wait for another, and a StackSet run may make no progress.
    pub timeout: Duration,
    pub read_only: bool,
    /// A check also reads each resource from its own service.
    pub live_reads: bool,
    /// Search for the owner of an IAM policy or a subscription also in regions that are not in
    /// scope.
    pub searches_every_region: bool,
    /// Hold work while credentials are expired or missing, instead of failing it.
    pub await_renewal: bool,
    /// Keep each stack's list of resources, to find what a call in CloudTrail names.
    pub follows_changes: bool,
    pub preferences: RunPreferences,
    /// What earlier runs learned about AWS's limits.
    pub remembered: Arc<LearnedPacing>,
    pub earlier_reads: Option<EarlierReadSource>,
}

/// A stack's earlier reads with the key of their digests, or `None` if no history is kept.
type ReadHistory =
    dyn Fn(&StackId) -> Result<Option<(EarlierReads, Option<DigestKey>)>, Failure> + Send + Sync;

/// Asks the history, and may block.
#[derive(Clone)]
pub struct EarlierReadSource(pub Arc<ReadHistory>);

impl fmt::Debug for EarlierReadSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("EarlierReadSource")
    }
}

impl EngineSettings {
    /// The failure for work that ran out of time. `what` describes its state at that moment.
    pub(super) fn timed_out(&self, what: &str) -> Failure {
        let seconds = self.timeout.as_secs().try_into().unwrap_or(usize::MAX);
        let what = format!("{what} after {}", text::count(seconds, "second"));
        Failure::new(Cause::TimedOut, format!("{what}. Try again, or raise --timeout."))
    }
}

impl Default for EngineSettings {
    fn default() -> Self {
        Self {
            regions: Regions::default(),
            org: false,
            selection: Selection::default(),
            rate: None,
            concurrency: None,
            timeout: Duration::from_mins(15),
            read_only: false,
            live_reads: false,
            searches_every_region: false,
            await_renewal: false,
            follows_changes: false,
            preferences: RunPreferences::default(),
            remembered: Arc::default(),
            earlier_reads: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Regions {
    #[default]
    OfProfile,
    Named(Vec<String>),
    /// Those that are enabled in each account.
    All,
}

/// Names and tag values may contain `*`. An empty list selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Names or ARNs, of which a stack must match one.
    pub stacks: Vec<String>,
    /// A stack must have every key, with one of the values given for it.
    pub tags: Vec<(String, String)>,
    pub stack_sets: Vec<String>,
}

impl Selection {
    pub fn narrows_stacks(&self) -> bool {
        !(self.stacks.is_empty() && self.tags.is_empty())
    }
}
