//! What has been read about one stack or StackSet instance.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use jiff::Timestamp;

use super::ObservedResource;
use crate::model::{
    ConstructPath, ConstructPaths, Declaration, DriftStatus, Failure, HiddenProperties, Instance,
    LiveObservation, ModelObservation, OwnerSearch, Stack, StackId,
};

/// The CDK's telemetry marker is listed as a resource, but nothing exists that could drift.
const CDK_METADATA: &str = "AWS::CDK::Metadata";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ObservedStack {
    /// What the stack's own account says. An instance seen only by its administrator has none.
    pub summary: Option<Arc<StackSummary>>,
    /// What its StackSet records.
    pub instance: Option<Arc<Instance>>,
    /// Its template differs from its StackSet's.
    pub diverged: bool,
    /// Sorted by logical id. `reading` says whether these are all of them.
    pub resources: Vec<ObservedResource>,
    pub reading: Option<Reading>,
    pub load: Load,
    pub activity: Option<Activity>,
    /// The last detection that cfndrift ran, or tried to run.
    pub detection: Option<Box<Detection>>,
    /// What the history has of it.
    pub remembered: Option<Box<Stack>>,
    /// By logical id.
    pub inspections: BTreeMap<String, ResourceInspection>,
    pub hidden_properties: HiddenProperties,
    pub construct_paths: Option<Arc<ConstructPaths>>,
}

/// What has been read about a resource besides its drift record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResourceInspection {
    pub declared: Option<Arc<Declaration>>,
    pub live: Option<Arc<LiveObservation>>,
    pub model: Option<Arc<ModelObservation>>,
    pub owners: Option<Box<OwnerSearch>>,
}

impl ObservedStack {
    pub fn resource(&self, logical_id: &str) -> Option<&ObservedResource> {
        self.resources.get(self.position(logical_id).ok()?)
    }

    /// The logical id for a logical id or a construct path. Any other text stays as it is.
    pub fn logical_id_of<'a>(&'a self, name: &'a str) -> &'a str {
        let paths = self.construct_paths.iter().flat_map(|paths| paths.iter());
        match self.resource(name) {
            Some(_) => name,
            None => {
                ConstructPath::find(name, paths.map(|(id, path)| (id, &**path))).unwrap_or(name)
            }
        }
    }

    pub fn declared(&self, logical_id: &str) -> Option<&Declaration> {
        self.inspections.get(logical_id)?.declared.as_deref()
    }

    pub(super) fn inspection_mut(&mut self, logical_id: &str) -> &mut ResourceInspection {
        self.inspections.entry(logical_id.to_owned()).or_default()
    }

    fn position(&self, logical_id: &str) -> Result<usize, usize> {
        self.resources.binary_search_by(|resource| resource.logical_id.as_str().cmp(logical_id))
    }

    pub fn has_no_resources(&self) -> bool {
        self.summary.as_ref().is_some_and(|summary| summary.state.has_no_resources())
    }

    /// When any part of it was last checked.
    pub fn checked_at(&self) -> Option<Timestamp> {
        let listed = self.summary.as_ref().and_then(|summary| summary.checked_at);
        let in_set = self.instance.as_ref().and_then(|instance| instance.checked_at);
        let detected = self.detection.as_ref().and_then(|detection| detection.started_at);
        let recorded = self.resources.iter().filter_map(ObservedResource::checked_at).max();
        listed.max(in_set).max(detected).max(recorded)
    }

    /// The newer summary counts, with the other's tags if it has none.
    pub(super) fn merge_summary(&mut self, mut summary: StackSummary) {
        if let Some(mut other) = self.summary.take().map(Arc::unwrap_or_clone) {
            if other.read_at > summary.read_at {
                mem::swap(&mut other, &mut summary);
            }
            summary.tags = summary.tags.or(other.tags);
        }
        self.summary = Some(Arc::new(summary));
    }

    /// The better reading decides which resources there are. Each keeps its newest record.
    pub(super) fn merge_inventory(&mut self, inventory: Inventory) {
        let Inventory { reading, mut resources } = inventory;
        resources.retain(|resource| resource.resource_type != CDK_METADATA);
        if Some(reading) >= self.reading {
            resources.sort_by(|a, b| a.logical_id.cmp(&b.logical_id));
            // A repeated page repeats resources.
            resources.dedup_by(|later, kept| {
                let same = later.logical_id == kept.logical_id;
                if same {
                    kept.merge(mem::take(later));
                }
                same
            });
            resources.shrink_to_fit();
            mem::swap(&mut self.resources, &mut resources);
            self.reading = Some(reading);
        }
        resources.into_iter().for_each(|resource| self.merge_resource(resource));
    }

    pub(super) fn merge_resource(&mut self, resource: ObservedResource) {
        match self.position(&resource.logical_id) {
            Ok(at) => self.resources[at].merge(resource),
            // It was seen after the reading that lacks it, so it was added and not removed.
            Err(at) if resource.read_at() > self.reading.map(|reading| reading.read_at) => {
                self.resources.insert(at, resource);
            }
            Err(_) => {}
        }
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
    /// `None` unless they were read. `ListStacks` does not give them.
    pub tags: Option<StackTags>,
    /// The AWS CLI profile that reaches it directly, for commands the user will run.
    pub profile: Option<Arc<str>>,
    /// When the call that brought this was sent.
    pub read_at: Timestamp,
}

impl StackSummary {
    /// Whether no deployment has started or ended since `earlier` was read.
    pub fn has_deployment_of(&self, earlier: &Self) -> bool {
        self.deployed_at == earlier.deployed_at
            && self.state == earlier.state
            && !self.state.is_deploying()
    }
}

pub type StackTags = Arc<BTreeMap<String, String>>;

/// A `StackStatus`, kept as AWS's word because AWS adds new ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackState(pub String);

impl StackState {
    pub fn is_deploying(&self) -> bool {
        self.0.ends_with("_IN_PROGRESS") && !self.has_no_resources()
    }

    /// A deployment or its rollback stopped half-way.
    pub fn has_failed(&self) -> bool {
        self.0.ends_with("_FAILED")
    }

    pub fn has_no_resources(&self) -> bool {
        matches!(&*self.0, "ROLLBACK_COMPLETE" | "REVIEW_IN_PROGRESS" | "DELETE_COMPLETE")
    }
}

/// A stack's resources, every page of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inventory {
    pub reading: Reading,
    pub resources: Vec<ObservedResource>,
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
    /// The one resource that `check` was asked about.
    OneResource,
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

impl Load {
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            Self::Idle | Self::Loading => None,
        }
    }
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
