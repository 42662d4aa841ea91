//! Stacks, StackSets, resources, coverage and the events that change them.
//!
//! Everything cfndrift knows is an [`Estate`], and an estate is the sum of the [`Event`]s it was
//! given. The dashboard, the commands and the report readers all build theirs the same way.

mod coverage;
mod estate;
mod event;
mod failure;
mod finding;
mod gap;
pub mod inquiry;
pub mod live;
mod merge;
mod metric;
mod path;
mod resource;
mod scope;
mod stack;
mod stack_set;
mod status;

pub use coverage::{Coverage, Tally};
pub use estate::{Estate, Judge, Transition};
pub use event::{
    Account, Call, Caller, Endpoint, Event, Priority, Request, ScanStep, ScanStepKind,
    ScanStepState,
};
pub use failure::{Cause, Failure};
pub use finding::{Acceptance, Change, Finding, Severity, Subject, Verdict};
pub use gap::{Gap, GapKind};
pub use inquiry::{Answer, Question};
pub use metric::{Datum, Dimensions};
pub use path::{PropertyPath, Segment};
pub use resource::{Difference, DifferenceKind, Resource, ResourceDrift, ResourceStatus};
pub use scope::{Scope, StackId, StackSetId};
pub use stack::{
    Activity, Detection, DriftStatus, Extent, Inventory, Load, Reading, Stack, StackState,
    StackSummary,
};
pub use stack_set::{
    CallAs, Instance, Operation, Run, RunCounts, RunState, StackSet, StackSetDetails,
    StackSetSummary,
};
pub use status::{Flag, StackDriftStatus};
