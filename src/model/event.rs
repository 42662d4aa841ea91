//! What is asked of the engine, and what it answers. Every reply says what it answers.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::unmanaged::UnmanagedListing;
use super::{
    About, Activity, Answer, ChangeEvent, ChangeQuery, ConstructPaths, Declaration, Detection,
    Failure, HiddenProperties, Instance, Inventory, KnownInventory, LiveObservation,
    ModelObservation, ObservedResource, OpenFinding, OwnerSearch, Question, ResourceId, Run, Scope,
    ScopeLimits, Stack, StackId, StackSetDetails, StackSetId, StackSetSummary, StackSummary,
    WriteCall,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// List the selected stacks of every scope, or list them again.
    ListStacks,
    /// Read a stack's or an instance's resources and last results. Ends in `Loaded`.
    Load(StackId, Priority),
    /// Detect drift on one stack, not its nested stacks, then load it. Ends in `Detected`.
    Detect(StackId, Priority),
    /// One `DetectStackResourceDrift`. Ends in `Rechecked`.
    Recheck {
        stack: StackId,
        logical_id: String,
    },
    /// The live read of one resource, without a detection. It loads the stack first.
    ReadLive {
        stack: StackId,
        logical_id: String,
    },
    /// Ask which stack has the resource with this id, ARN or console URL. Ends in `Located`.
    Locate {
        text: String,
        scope: Scope,
    },
    ListStackSets,
    /// Read a set's details and instances, and join its drift run if one is under way.
    LoadStackSet(StackSetId),
    /// Start or join a drift run. Ends in a `Running` whose run is over.
    DetectStackSet(StackSetId),
    /// Stop the set's drift run, or the wait for a deployment. Never stops a deployment.
    StopStackSet(StackSetId),
    /// Drop the detections that have not started. Each ends in `Dequeued`.
    EmptyQueue,
    /// Read the newest resource scan of every scope. Ends in `Unmanaged`.
    ListUnmanaged,
    /// Read CloudTrail's writes, and check the resources that they name. Send `ListStacks` first.
    ReadChanges(ChangeQuery),
    /// Read the stacks' statuses again, and the writes that are new since the last read.
    Refresh,
    /// Look for what a write names in these first.
    UseInventories(Vec<KnownInventory>),
    Ask(Question),
}

/// Ordered most urgent first. Asking again more urgently moves work up the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// The user pressed a key and is waiting.
    Key,
    /// Rows in view, and a sweep.
    Normal,
    /// Totals and searches that need every stack.
    Background,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Connected(Caller),
    Accounts(Vec<Account>),
    /// For each account, the units that it is in, from the outermost to its own.
    Units(Vec<(Arc<str>, Arc<[OrganizationalUnit]>)>),
    Step(ScanStep, ScanStepState),
    /// A page of stacks, or a fresh look at one.
    Stacks(Vec<(StackId, StackSummary)>),
    Loading(StackId),
    Loaded(StackId, Result<Inventory, Failure>),
    Detecting(StackId, Activity),
    Dequeued(StackId),
    /// Follows the `Loaded` that holds its results, so that old results never look new.
    Detected(StackId, Detection),
    /// A re-check starts. Until it ends, any load of its stack may bring its result.
    Rechecking(ResourceId),
    /// AWS's answer to a re-check that is not over yet. `Rechecked` follows.
    RecheckFoundDrift(StackId, Box<ObservedResource>),
    Rechecked {
        stack: StackId,
        logical_id: String,
        result: Result<Box<ObservedResource>, Failure>,
        /// When it ended.
        at: Timestamp,
    },
    /// What the stack deployed, for resources of which AWS compared no property.
    Declared(StackId, Vec<Arc<Declaration>>),
    /// Precedes the results that may quote a hidden value.
    HiddenProperties(StackId, Arc<HiddenProperties>),
    ConstructPaths(StackId, Arc<ConstructPaths>),
    /// Follows a record in which something looks added.
    OwnersSearched {
        stack: StackId,
        logical_id: String,
        search: OwnerSearch,
    },
    /// Comes before the `Detected` or `Rechecked` of the check that it is part of.
    ReadLive(StackId, Arc<LiveObservation>),
    /// Likewise.
    ReadModels(StackId, Vec<Arc<ModelObservation>>),
    /// The stacks that may have the resource. Each has been sent in `Stacks` before.
    Located {
        text: String,
        scope: Scope,
        stacks: Result<Vec<StackId>, Failure>,
    },
    /// Whether an instance's template differs from its set's.
    Compared {
        stack: StackId,
        diverged: bool,
    },
    StackSets(Vec<StackSetSummary>),
    StackSetLoading(StackSetId),
    StackSetDetails(StackSetId, StackSetDetails),
    /// A page of instances.
    Instances(Vec<(StackId, Arc<Instance>)>),
    /// The last page of instances has been sent, or the listing failed.
    StackSetLoaded(StackSetId, Result<(), Failure>),
    Running(StackSetId, Run),
    Unmanaged(Vec<UnmanagedListing>),
    Changes(ChangeEvent),
    /// A call in CloudTrail names the resource.
    Named {
        resource: ResourceId,
        call: Arc<WriteCall>,
        /// Otherwise it may only mention it.
        acts_on_it: bool,
    },
    Answered(Answer),
    Called(Call),
    /// Stacks as the history has them.
    Remembered(Vec<Stack>),
    /// Whether the history is being read. Meanwhile it is not known which findings are open.
    ReadingHistory(bool),
    /// The history exists and cannot be read, so its open findings and earlier reads are missing.
    HistoryUnreadable(Failure),
    /// All the findings of the stack that the history holds open.
    OpenFindings(StackId, Vec<OpenFinding>),
    /// How long a stack's detection took, and what is known by now of its scope's limits.
    Learned {
        stack: StackId,
        job_time: Duration,
        limits: ScopeLimits,
    },
}

impl Event {
    /// The stacks that it is about.
    pub fn stack_ids(&self) -> Vec<&StackId> {
        match self {
            Self::Stacks(page) => page.iter().map(|(id, _)| id).collect(),
            Self::Remembered(stacks) => stacks.iter().map(|stack| &stack.id).collect(),
            Self::Instances(page) => page.iter().map(|(id, _)| id).collect(),
            Self::Loading(id)
            | Self::Loaded(id, _)
            | Self::Rechecking(ResourceId { stack: id, .. })
            | Self::Named { resource: ResourceId { stack: id, .. }, .. }
            | Self::Detecting(id, _)
            | Self::Dequeued(id)
            | Self::Detected(id, _)
            | Self::RecheckFoundDrift(id, _)
            | Self::Rechecked { stack: id, .. }
            | Self::Declared(id, _)
            | Self::HiddenProperties(id, _)
            | Self::ConstructPaths(id, _)
            | Self::OpenFindings(id, _)
            | Self::OwnersSearched { stack: id, .. }
            | Self::ReadLive(id, _)
            | Self::ReadModels(id, _)
            | Self::Compared { stack: id, .. } => vec![id],
            Self::Connected(_)
            | Self::Accounts(_)
            | Self::Units(_)
            | Self::Step(..)
            | Self::StackSets(_)
            | Self::StackSetLoading(_)
            | Self::StackSetDetails(..)
            | Self::StackSetLoaded(..)
            | Self::Running(..)
            | Self::Unmanaged(_)
            | Self::Located { .. }
            | Self::Changes(_)
            | Self::Answered(_)
            | Self::Called(_)
            | Self::ReadingHistory(_)
            | Self::HistoryUnreadable(_)
            | Self::Learned { .. } => Vec::new(),
        }
    }
}

/// Who one set of credentials turned out to be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Caller {
    pub profile: Option<Arc<str>>,
    pub account: Arc<str>,
    pub arn: String,
    pub regions: Vec<Arc<str>>,
    pub endpoint: Endpoint,
}

/// Where a caller's calls go, so that a command prepared for the user goes there too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Endpoint {
    /// Wherever its profile and the environment say.
    Configured,
    /// `--endpoint-url`.
    Url(Arc<str>),
    Demo,
    /// The caller is a saved report's, and ran in another environment.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    pub id: Arc<str>,
    pub name: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OrganizationalUnit {
    pub id: Arc<str>,
    /// Its id, if the name could not be read.
    pub name: Arc<str>,
}

/// One thing that is read on the way to the stacks, and can fail without spoiling the others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScanStep {
    pub kind: ScanStepKind,
    pub about: About,
}

impl ScanStep {
    pub fn history() -> Self {
        Self { kind: ScanStepKind::History, about: About::Named("history".to_owned()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScanStepKind {
    /// Failed while a profile's credentials are expired, and done again once they are renewed.
    Credentials,
    Regions,
    Accounts,
    Stacks,
    StackSets,
    /// The request to stop a StackSet's drift run.
    Stop,
    /// A name or tag that the user selected.
    Selection,
    History,
    /// Something that concerns the scan as a whole.
    Report,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScanStepState {
    Loading,
    Done,
    /// Done, with something worth saying that does not make the answer incomplete.
    Noted(String),
    Failed(Failure),
}

/// One attempt at an AWS call, for the log. Holds no parameter but the name of its subject.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub at: Timestamp,
    pub action: String,
    pub scope: Scope,
    pub subject: Option<String>,
    pub took: Duration,
    /// The error code, if it failed.
    pub error: Option<String>,
}
