//! The questions that `who`, `undo`, `codify` and the revert preview send to the engine, and its
//! answers.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;

use super::{Failure, Priority, PropertyPath, Scope, StackId};

/// Identifies the inquiry that a question or an answer belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InquiryId(u64);

impl InquiryId {
    pub fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    pub inquiry_id: InquiryId,
    pub stack: StackId,
    pub kind: QuestionKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QuestionKind {
    CloudTrail(CloudTrailSearch),
    Template,
    Settings,
    Policy,
    Events,
    /// Create a drift-aware change set on the stack's root, and describe it. `template` is the
    /// user's copy of the root's template.
    Preview {
        template: Option<String>,
    },
    /// Keep this inquiry's change set, and end the inquiry.
    Keep,
    /// Cancel this inquiry's work, and delete its change set unless it was kept.
    Close,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub inquiry_id: InquiryId,
    pub stack: StackId,
    pub body: AnswerBody,
}

impl Answer {
    /// A warning to show even if the inquiry has been closed.
    pub fn warning(&self) -> Option<String> {
        match &self.body {
            AnswerBody::ChangeSetDeleted(Err(failure)) => Some(failure.message.clone()),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AnswerBody {
    /// Sent again, with all that was found so far, until it is `finished`.
    CloudTrail {
        logical_id: String,
        results: CloudTrailResults,
    },
    Template(Result<String, Failure>),
    Settings(Result<StackSettings, Failure>),
    /// The stack policy, if there is one.
    Policy(Result<Option<String>, Failure>),
    /// The latest, newest first.
    Events(Result<Vec<StackEvent>, Failure>),
    /// Sent just before the change set is created.
    CreatingChangeSet(ChangeSetName),
    Preview(Result<Box<ChangeSet>, Failure>),
    ChangeSetDeleted(Result<(), Failure>),
}

/// How to look up the CloudTrail events of one resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CloudTrailSearch {
    pub logical_id: String,
    /// For a global service, this has the region in which CloudTrail logs its events.
    pub scope: Scope,
    /// The ways in which an event can name it, its physical id first. An event must contain all the
    /// parts of one: most have a single part, but a route is named by its table and its
    /// destination.
    pub identifiers: Vec<Vec<String>>,
    /// Such as `ec2.amazonaws.com`.
    pub event_sources: Vec<String>,
    /// The event names that most likely caused the drift. They are looked up when the source has
    /// too many events to read.
    pub event_names: Vec<String>,
    /// When the drift began, according to the history. This time is searched first.
    pub window: Option<RangeInclusive<Timestamp>>,
    pub priority: Priority,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CloudTrailResults {
    pub events: Vec<CloudTrailEvent>,
    pub finished: bool,
    /// A lookup had too many events to read, and stopped at this time.
    pub truncated_at: Option<Timestamp>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CloudTrailEvent {
    pub id: String,
    pub at: Timestamp,
    pub name: String,
    pub user_name: Option<String>,
    /// Such as `ec2.amazonaws.com`.
    pub source: String,
    /// The names under which CloudTrail has indexed it.
    pub resources: Vec<String>,
    /// The whole event as JSON text. It can hold secrets.
    pub record: String,
}

/// The fields that `DescribeStacks` returns and `ListStacks` does not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackSettings {
    pub termination_protection: Option<bool>,
    pub root: Option<StackId>,
    pub parameters: Vec<String>,
    pub capabilities: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackEvent {
    pub at: Timestamp,
    pub logical_id: String,
    pub status: String,
    pub reason: Option<String>,
    pub hook: Option<HookResult>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookResult {
    pub hook: HookInvocation,
    pub failed: bool,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HookInvocation {
    pub type_name: String,
    /// FAIL or WARN.
    pub failure_mode: String,
    /// The logical id of the resource that it checks. `None` if it checks the whole stack.
    pub target: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangeSetName {
    pub stack: StackId,
    pub name: String,
}

impl fmt::Display for ChangeSetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "change set {} on the stack {}", self.name, self.stack.name())
    }
}

/// A drift-aware change set and those of its nested stacks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangeSet {
    pub arn: String,
    /// The root stack first. Empty when AWS found nothing to change.
    pub stacks: Vec<StackChanges>,
    /// It was created from a user's template that is not the deployed one.
    pub template_differs: bool,
}

impl ChangeSet {
    /// Whether it changes a nested stack whose changes are not known.
    pub fn is_partial(&self) -> bool {
        self.stacks.iter().any(|stack| !stack.unread.is_empty())
    }
}

/// What a change set would do to one stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackChanges {
    pub stack: StackId,
    pub changes: Vec<ResourceChange>,
    pub hooks: Result<Vec<HookInvocation>, Failure>,
    /// The nested stacks that it updates and whose changes are not known, by logical id.
    pub unread: Vec<(String, Failure)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceChange {
    pub logical_id: String,
    pub resource_type: String,
    pub action: ChangeAction,
    /// `PolicyAction`: what becomes of the resource that is replaced or removed.
    pub policy_action: Option<String>,
    pub properties: Vec<PropertyChange>,
    /// Drifted paths that it leaves alone, each with AWS's reason.
    pub ignored: Vec<(PropertyPath, String)>,
    /// The change set of a nested stack.
    pub nested: Option<String>,
}

/// Ordered most dangerous first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeAction {
    Delete,
    Replace,
    MayReplace,
    /// AWS cannot tell in advance, or returned an action that this program does not know.
    Undetermined,
    Create,
    Modify,
    /// `SyncWithActual`: only CloudFormation's record changes.
    SyncWithActual,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PropertyChange {
    /// As in a drift record, without the `/Properties` that a change set puts first.
    pub path: PropertyPath,
    pub before: Option<String>,
    pub after: Option<String>,
    pub forces_replacement: bool,
    /// Only CloudFormation's record changes.
    pub record_only: bool,
}
