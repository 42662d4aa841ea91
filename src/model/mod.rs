//! The data that every other module shares. It holds no logic that decides a result.
//!
//! - The engine takes a [`Request`] and sends [`Event`]s.
//! - An [`Estate`] collects the events. It holds observations only: what each source said, and when.
//! - An [`Assessment`] holds the conclusions: each [`Stack`] and [`Resource`] with a [`Comparison`]
//!   for each source, and the status, gaps and findings that follow from them. The `assess` module
//!   makes it, and screens, commands and reports read it.

mod assessment;
mod change_log;
mod comparison;
mod construct_path;
mod coverage;
mod declaration;
mod digest;
mod drift;
mod event;
mod failure;
mod finding;
mod gap;
pub mod inquiry;
pub mod live;
mod metric;
mod observed;
mod pacing;
mod partition;
mod path;
mod problem;
mod resource;
mod resource_model;
mod scope;
mod stack;
mod stack_set;
mod status;
pub mod unmanaged;
mod update;
pub mod wildcard;
mod write_call;

pub use assessment::{Assessment, FindingRef, FullListing, PreparedUndo, UndoCommand};
pub use change_log::{
    ChangeEvent, ChangeLog, ChangeQuery, Folded, KnownInventory, KnownResource, LoggedWrite,
    MOST_WRITES, TrailSearch, WriteTarget,
};
pub use comparison::{Comparison, Covers, Documents, Source};
pub use construct_path::{ConstructPath, ConstructPaths, has_cdk_hash};
pub use coverage::{Coverage, Tally};
pub use declaration::{
    Declaration, HiddenProperties, LiveObservation, LiveReplies, OwnerSearch, UnreadStacks,
};
pub use digest::{DigestKey, ValueDigest};
pub use drift::{Difference, DifferenceKind, DriftStatus, ResourceDrift, ResourceStatus};
pub use event::{
    Account, Call, Caller, Endpoint, Event, OrganizationalUnit, Priority, Request, ScanStep,
    ScanStepKind, ScanStepState,
};
pub use failure::{Cause, Failure};
pub use finding::{
    Acceptance, Change, Finding, FindingHistories, FindingHistory, FindingId, OpenFinding,
    Severity, Subject, Unverified, Verdict, short_time,
};
pub use gap::{Gap, GapKind};
pub use inquiry::{Answer, Question};
pub use metric::{Datum, Dimensions};
pub use observed::{
    Activity, Detection, Estate, Extent, FailedCheck, Inventory, Load, ObservedResource,
    ObservedStack, Reading, StackState, StackSummary, StackTags, Transition,
};
pub use pacing::{LearnedPacing, ScopeLimits};
pub use partition::Partition;
pub use path::{PropertyPath, Segment};
pub use problem::{About, Note, Problem, Reason};
pub use resource::{Resource, ResourceId};
pub use resource_model::{
    Basis, CodeOrigin, Compared, ComparedModel, Earlier, EarlierRead, EarlierReads, HeldPath,
    ModelObservation, PathToHold, ResourceModel, TrailLookup,
};
pub use scope::{Scope, StackId, StackSetId};
pub use stack::{Remembered, Stack};
pub use stack_set::{
    CallAs, Instance, Operation, Run, RunCounts, RunState, StackSet, StackSetDetails,
    StackSetSummary,
};
pub use status::{Flag, StackDriftStatus};
pub use update::{
    DeploymentEffect, Likelihood, Prediction, ResourceUpdate, StackUpdate, TemplateLocation,
    UnknownUpdate,
};
pub use write_call::{
    Author, Channel, MatchStrength, Principal, ResourceCalls, StackCalls, WriteCall,
};
