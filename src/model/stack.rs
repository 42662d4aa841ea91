//! A stack, or a StackSet instance, and all that has been read about it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::{Coverage, Failure, Instance, Resource, Scope, StackDriftStatus, StackId, Tally};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stack {
    pub id: StackId,
    pub name: Arc<str>,
    pub scope: Scope,
    /// What the stack's own account says. An instance seen only by its administrator has none.
    pub summary: Option<Box<StackSummary>>,
    /// What its StackSet records.
    pub instance: Option<Box<Instance>>,
    /// Its template is no longer its StackSet's.
    pub diverged: bool,
    /// Sorted by logical id. Not the whole stack unless `reading` says so.
    pub resources: Vec<Resource>,
    pub reading: Option<Reading>,
    pub load: Load,
    pub activity: Option<Activity>,
    /// The last detection that cfndrift ran, or tried to.
    pub detection: Option<Box<Detection>>,
    /// Its own resources counted. The estate derives this.
    pub tally: Tally,
    /// Its own standing, without its nested stacks'. The estate derives this.
    pub drift_status: StackDriftStatus,
}

impl Stack {
    /// A stack of which nothing is known but what its id spells.
    pub fn new(id: StackId) -> Self {
        let (scope, name) = id.parts().unwrap_or_else(|| (Scope::default(), id.as_str()));
        Self {
            name: name.into(),
            scope,
            id,
            summary: None,
            instance: None,
            diverged: false,
            resources: Vec::new(),
            reading: None,
            load: Load::Idle,
            activity: None,
            detection: None,
            tally: Tally::default(),
            drift_status: StackDriftStatus::NotChecked,
        }
    }

    pub fn resource(&self, logical_id: &str) -> Option<&Resource> {
        self.resources.get(self.position(logical_id).ok()?)
    }

    pub(super) fn position(&self, logical_id: &str) -> Result<usize, usize> {
        self.resources.binary_search_by(|resource| resource.logical_id.as_str().cmp(logical_id))
    }

    pub fn parent(&self) -> Option<&StackId> {
        self.summary.as_ref()?.parent.as_ref()
    }

    pub fn state(&self) -> Option<&StackState> {
        self.summary.as_ref().map(|listing| &listing.state)
    }

    pub fn has_inventory(&self) -> bool {
        self.reading.is_some_and(|reading| reading.extent == Extent::Inventory)
    }

    /// `None` where the inventory is not known.
    pub fn coverage(&self) -> Option<Coverage> {
        self.has_inventory().then(|| self.tally.coverage())
    }

    /// AWS's roll-up and when it was read, from whichever source spoke last.
    /// A StackSet's record stands in only where the stack itself is out of reach.
    pub(super) fn roll_up(&self) -> Option<(DriftStatus, Timestamp)> {
        let listed = self.summary.as_ref().map(|listing| (listing.drift, listing.read_at));
        let detected = self.detection.as_ref().and_then(|it| Some((it.drift?, it.ended_at)));
        let own = listed.into_iter().chain(detected).max_by_key(|&(_, read_at)| read_at);
        own.or_else(|| self.instance.as_ref().map(|it| (it.drift, it.read_at)))
    }

    pub fn aws_status(&self) -> Option<DriftStatus> {
        self.roll_up().map(|(status, _)| status)
    }

    /// When any of it was last checked.
    pub fn checked_at(&self) -> Option<Timestamp> {
        let listed = self.summary.as_ref().and_then(|listing| listing.checked_at);
        let recorded = self.instance.as_ref().and_then(|instance| instance.checked_at);
        let detected = self.detection.as_ref().and_then(|detection| detection.started_at);
        listed.max(recorded).max(detected).max(self.tally.newest)
    }

    /// How old the result is: as old as its oldest record, since one re-check renews only one.
    pub fn result_at(&self) -> Option<Timestamp> {
        self.tally.oldest.or_else(|| self.checked_at())
    }
}

/// A row of `ListStacks` or `DescribeStacks`. A stack that has gone is listed as DELETE_COMPLETE.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackSummary {
    pub state: StackState,
    pub state_reason: Option<String>,
    pub parent: Option<StackId>,
    /// Its last update, or its creation.
    pub deployed_at: Option<Timestamp>,
    pub drift: DriftStatus,
    pub checked_at: Option<Timestamp>,
    /// The AWS CLI profile that reaches it directly, for commands the user will run.
    pub profile: Option<Arc<str>>,
    /// When the call that brought this was sent.
    pub read_at: Timestamp,
}

/// A `StackStatus`, kept as AWS's word because AWS adds new ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackState(pub String);

impl StackState {
    pub fn is_deploying(&self) -> bool {
        self.0.ends_with("_IN_PROGRESS") && !self.has_nothing_live()
    }

    pub fn has_nothing_live(&self) -> bool {
        matches!(&*self.0, "ROLLBACK_COMPLETE" | "REVIEW_IN_PROGRESS" | "DELETE_COMPLETE")
    }
}

/// AWS's roll-up of a stack, instance or StackSet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DriftStatus {
    Drifted,
    Unknown,
    #[default]
    NotChecked,
    InSync,
}

impl DriftStatus {
    /// A word newer than this program reads as UNKNOWN.
    pub fn parse(word: &str) -> Self {
        match word {
            "DRIFTED" => Self::Drifted,
            "IN_SYNC" => Self::InSync,
            "NOT_CHECKED" => Self::NotChecked,
            _ => Self::Unknown,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Drifted => "DRIFTED",
            Self::Unknown => "UNKNOWN",
            Self::NotChecked => "NOT_CHECKED",
            Self::InSync => "IN_SYNC",
        }
    }
}

/// A stack's resources, every page of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inventory {
    pub reading: Reading,
    pub resources: Vec<Resource>,
}

/// Ordered so that the better reading is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reading {
    pub extent: Extent,
    /// When the first of its calls was sent.
    pub read_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// Only resources that have a record, so coverage is unknown.
    RecordsOnly,
    Inventory,
}

/// Whether a read is under way, or how the last one failed. What was read before is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Load {
    #[default]
    Idle,
    Loading,
    Failed(Box<Failure>),
}

/// How far a detection has come. AWS gives no percentage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Queued,
    /// Someone else's detection holds the stack.
    Waiting {
        since: Timestamp,
    },
    Detecting {
        since: Timestamp,
    },
}

/// How a detection ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Detection {
    /// AWS's `Timestamp`; `None` if it never started.
    pub started_at: Option<Timestamp>,
    /// By our clock.
    pub ended_at: Timestamp,
    pub drift: Option<DriftStatus>,
    /// Why it could not read each resource that its failure names, by logical id.
    pub misses: BTreeMap<String, String>,
    /// A refusal, a timeout, or a failure that single resources do not wholly explain.
    pub failure: Option<Failure>,
}
