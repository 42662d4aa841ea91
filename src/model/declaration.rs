//! What a stack deployed, and what live reads and searches for owners observed.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::live::{LiveRead, LiveReply};
use super::{Failure, StackId, Unverified};

/// A resource with the properties that its stack deployed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    pub stack: StackId,
    pub logical_id: String,
    pub physical_id: String,
    pub resource_type: String,
    /// Resolved. Any part, or the whole, may be a string that marks it as unknown.
    pub properties: Value,
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in stack {}", self.logical_id, self.stack.name())
    }
}

/// By logical id, the properties of each resource that uses a `NoEcho` parameter or a reference to
/// a secret. A mask or the reference stands in the place of each value.
pub type HiddenProperties = BTreeMap<String, Value>;

/// The other resources that may declare something on one resource, such as a rule of its group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnerSearch {
    pub declarations: Vec<Arc<Declaration>>,
    /// What the stacks that are being deployed declare, before and after.
    pub deploying: Vec<Arc<Declaration>>,
    /// Why there may be more: the search is under way, or part of it failed.
    pub unfinished: Option<Unverified>,
    /// Stacks in other regions that may declare it too, and were not read.
    pub unread: Option<UnreadStacks>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UnreadStacks {
    /// Only these regions were to be searched.
    Outside(Vec<Arc<str>>),
    Failed(Failure),
}

/// What the services said about one resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveObservation {
    pub declared: Arc<Declaration>,
    /// The resource's `updated_at`. A later deployment makes this observation useless.
    pub deployed_at: Option<Timestamp>,
    pub read_at: Timestamp,
    /// An error if nothing could be read, as during a deployment.
    pub replies: Result<LiveReplies, Failure>,
    /// The failed call that left some of the declared properties unknown.
    pub declarations_failure: Option<Failure>,
    /// When the resource was created. It is read only if that decides what to expect.
    pub created_at: Result<Option<Timestamp>, Failure>,
    pub owners: OwnerSearch,
    /// The replies differ from what was deployed, and the call that would show a deployment failed.
    pub unconfirmed: Option<Failure>,
}

impl LiveObservation {
    /// An observation for which nothing but the replies had to be read.
    pub fn new(
        declared: Arc<Declaration>,
        read_at: Timestamp,
        replies: Result<LiveReplies, Failure>,
    ) -> Self {
        Self {
            declared,
            deployed_at: None,
            read_at,
            replies,
            declarations_failure: None,
            created_at: Ok(None),
            owners: OwnerSearch::default(),
            unconfirmed: None,
        }
    }

    pub fn has_failed(&self) -> bool {
        !self.replies.as_ref().is_ok_and(|replies| replies.values().all(Result::is_ok))
    }
}

pub type LiveReplies = BTreeMap<LiveRead, Result<Arc<LiveReply>, Failure>>;
