//! What a stack deployed, and what live reads and searches for owners observed.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::live::{LiveItems, LiveRead};
use super::{Failure, ResourceStatus, StackId};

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

pub fn is_custom_type(resource_type: &str) -> bool {
    resource_type.starts_with("Custom::") || resource_type == "AWS::CloudFormation::CustomResource"
}

/// The other resources that may declare something on one resource, such as a rule of its group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnerSearch {
    pub declarations: Vec<Arc<Declaration>>,
    /// How many stacks of the account could not be searched.
    pub unread_stacks: usize,
    /// The stacks of a region could not even be listed.
    pub listing_failed: bool,
    /// The regions that were searched, unless they were all that matter.
    pub only_regions: Option<Vec<Arc<str>>>,
}

/// What the services said about one resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveObservation {
    pub declared: Arc<Declaration>,
    /// The resource's `updated_at`. A later deployment makes this observation useless.
    pub deployed_at: Option<Timestamp>,
    pub read_at: Timestamp,
    /// An error if the declared properties, which say what to read, could not be read.
    pub replies: Result<LiveReplies, Failure>,
    pub owners: OwnerSearch,
    /// A failed read makes the answer incomplete.
    pub required: bool,
}

impl LiveObservation {
    pub fn has_failed(&self) -> bool {
        !self.replies.as_ref().is_ok_and(|replies| replies.values().all(Result::is_ok))
    }
}

pub type LiveReplies = BTreeMap<LiveRead, Result<Arc<LiveItems>, Failure>>;

/// What a live read of one resource showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveResult {
    /// IN_SYNC, MODIFIED, DELETED or UNKNOWN.
    pub status: ResourceStatus,
    pub checked_at: Timestamp,
    /// What could not be read or compared. Holds no property value.
    pub detail: Option<String>,
    /// Everything was read and compared.
    pub is_complete: bool,
}

/// When a check includes live reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LiveMode {
    #[default]
    Never,
    /// Only for one resource that the user names, and that CloudFormation does not check.
    WhenUnchecked,
    /// Always. A failed read is a gap in coverage.
    Optional,
    /// Always. A failed read makes the answer incomplete.
    Required,
}

impl LiveMode {
    pub fn is_deep(self) -> bool {
        matches!(self, Self::Optional | Self::Required)
    }
}
