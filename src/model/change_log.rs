//! What CloudTrail logged since a time, and which resources each write concerns.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::{Failure, Principal, ResourceId, Scope, StackId};

/// Past this many writes, the oldest are forgotten.
pub const MOST_WRITES: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangeQuery {
    pub from: Timestamp,
    /// See [`Principal::is_named`].
    pub by: Option<String>,
}

/// A write without its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedWrite {
    pub id: String,
    pub at: Timestamp,
    /// Where CloudTrail logged it.
    pub scope: Scope,
    pub service: String,
    pub event_name: String,
    pub principal: Principal,
    pub origin: String,
    pub is_by_service: bool,
    pub target: WriteTarget,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WriteTarget {
    /// Its resource is being looked for.
    Searching,
    Resources {
        /// What the call acts on.
        named: Vec<ResourceId>,
        /// What it only mentions, and the policies and rules that are attached to `named`.
        related: Vec<ResourceId>,
        /// The checks that it caused have ended.
        is_checked: bool,
        /// Why `related` may be incomplete.
        failure: Option<Failure>,
    },
    /// A deployment of the stack or StackSet with this name.
    Deployment(Option<String>),
    /// The policy, termination protection or the like of the stack with this name.
    StackSetting(String),
    NoStack,
    /// The search for its resource failed.
    Unknown(Failure),
}

/// Why a write is counted and not listed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Folded {
    Routine,
    /// A call that CloudFormation made for a deployment.
    ByCloudFormation,
    /// It was made by this principal, whom the query does not name.
    ByOther(String),
}

/// How far the search of one account and region has come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrailSearch {
    /// Every event since this time has been read.
    pub reached: Option<Timestamp>,
    pub is_running: bool,
    /// Why it does not go back to the start of the query.
    pub failure: Option<Failure>,
    /// The time up to which events have been read.
    pub until: Option<Timestamp>,
    /// Why the last refresh did not move `until`.
    pub refresh_failure: Option<Failure>,
}

impl TrailSearch {
    pub fn last_failure(&self) -> Option<&Failure> {
        self.refresh_failure.as_ref().or(self.failure.as_ref())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeEvent {
    /// A new search takes the place of the last.
    Started(ChangeQuery),
    Searched(Scope, TrailSearch),
    /// A new write, or more about a known one.
    Write(Arc<LoggedWrite>),
    Folded(Folded, usize),
    /// A search or a refresh has read every scope. Its checks may still be under way.
    Read {
        /// How long its calls take at the full rate, in the busiest scope.
        busy_for: Duration,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangeLog {
    /// `None` until a search has started.
    pub query: Option<ChangeQuery>,
    pub searches: BTreeMap<Scope, TrailSearch>,
    /// By time and id.
    pub writes: BTreeMap<(Timestamp, String), Arc<LoggedWrite>>,
    pub folded: BTreeMap<Folded, usize>,
    /// Every scope is in `searches`, and its first read has ended.
    pub is_read: bool,
    /// The time of the newest write that was forgotten.
    pub forgotten_until: Option<Timestamp>,
}

impl ChangeLog {
    pub fn apply(&mut self, event: ChangeEvent) {
        match event {
            ChangeEvent::Started(query) => *self = Self { query: Some(query), ..Self::default() },
            ChangeEvent::Searched(scope, search) => drop(self.searches.insert(scope, search)),
            ChangeEvent::Write(write) => {
                self.writes.insert((write.at, write.id.clone()), write);
                if self.writes.len() > MOST_WRITES {
                    let oldest = self.writes.pop_first().map(|((at, _), _)| at);
                    self.forgotten_until = self.forgotten_until.max(oldest);
                }
            }
            ChangeEvent::Folded(kind, count) => *self.folded.entry(kind).or_default() += count,
            ChangeEvent::Read { .. } => self.is_read = true,
        }
    }

    /// The time since which every scope has been read. `None` if one has not been read at all.
    pub fn searched_from(&self) -> Option<Timestamp> {
        let reached: Option<Vec<_>> = self.searches.values().map(|search| search.reached).collect();
        Some(reached?.into_iter().max()?).max(self.forgotten_until)
    }
}

/// A stack's resources as they were last seen: where to look first for what a call names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownInventory {
    pub stack: StackId,
    pub seen_at: Timestamp,
    pub resources: Vec<KnownResource>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownResource {
    pub logical_id: String,
    pub resource_type: String,
    pub physical_id: String,
}
