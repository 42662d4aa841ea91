//! A resource's model: all its properties, as Cloud Control returns them.
//!
//! Models are kept as JSON text, since a parsed one takes ten times the memory.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::inquiry::CloudTrailEvent;
use super::{DigestKey, Failure};

/// What a value was compared with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    #[default]
    Template,
    /// The value that AWS gives a property which the template leaves out.
    Default,
    EarlierRead,
}

impl Basis {
    pub fn label(self) -> &'static str {
        match self {
            Self::Template => "template",
            Self::Default => "default",
            Self::EarlierRead => "earlier read",
        }
    }

    pub fn is_template(&self) -> bool {
        *self == Self::Template
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct ResourceModel {
    /// A JSON object. It can hold secrets.
    pub properties: Arc<str>,
    /// For a function: when its code or configuration last changed.
    pub modified_at: Option<Timestamp>,
}

/// One read of a resource's model, with all that is needed to compare it.
#[derive(Clone, PartialEq, Eq)]
pub struct ModelObservation {
    pub logical_id: String,
    pub physical_id: String,
    /// By which Cloud Control was asked for it.
    pub identifier: String,
    /// The resource's `updated_at`. A later deployment makes this observation useless.
    pub deployed_at: Option<Timestamp>,
    pub read_at: Timestamp,
    /// Who read it. Another role may see less.
    pub role: Arc<str>,
    pub reply: Result<ResourceModel, Failure>,
    /// The properties that its stack deployed, as JSON.
    pub declared: Arc<str>,
    /// False if `declared` comes from a drift record, which leaves some properties out.
    pub is_declared_whole: bool,
    pub earlier: Earlier,
    /// The calls that name it, if CloudTrail was asked.
    pub trail: Option<Box<TrailLookup>>,
    /// A custom resource that is given its name, and so may have changed it.
    pub given_name_to: Option<Box<str>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrailLookup {
    pub events: Vec<CloudTrailEvent>,
    /// Why there may be more.
    pub failure: Option<Failure>,
}

/// What the history has of a resource.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Earlier {
    /// There is no history.
    #[default]
    NotKept,
    /// There is one, and it cannot be read.
    Unreadable,
    NeverRead,
    Read(Arc<EarlierRead>, Arc<DigestKey>),
}

/// What later reads of a resource are compared with. The history stores this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlierRead {
    /// A digest of the physical id.
    pub resource: String,
    /// A digest of the identifier by which it was read.
    pub identifier: String,
    pub role: Arc<str>,
    pub deployed_at: Option<Timestamp>,
    /// When the logical id was first read, under any physical id.
    pub first_read_at: Timestamp,
    pub unchanged_since: Timestamp,
    pub read_at: Timestamp,
    /// The model as JSON, with a digest in the place of each declared or secret value.
    pub values: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<HeldPath>,
    /// The paths that had findings when their values were taken, as far as their first list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drifted: Vec<Vec<String>>,
    /// For a function: a digest of the `Code` that its template declared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared_code: Option<String>,
    /// CloudTrail could not yet tell whether a function's code is the deployed one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unchecked_code: bool,
}

/// A path whose value in an [`EarlierRead`] is older than the rest, because the live one differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldPath {
    /// As far as the first list.
    pub keys: Vec<String>,
    /// When the live value was last the same.
    pub since: Timestamp,
    /// The role that last saw the finding. `None` if the path was not compared.
    pub seen_by: Option<Arc<str>>,
    /// Digests of the live values that a deployment may replace without showing it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opaque: Vec<String>,
}

/// The earlier reads of one stack, by logical id.
pub type EarlierReads = BTreeMap<String, Arc<EarlierRead>>;

/// What a model was compared with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compared {
    /// The declared properties, in place of CloudFormation.
    pub template: bool,
    pub defaults: bool,
    /// Set if there was an earlier read: since when the history has followed the resource.
    pub earlier_reads_since: Option<Timestamp>,
    /// Set if its undeclared values have not changed: since when. Nothing is known before that.
    pub unchanged_since: Option<Timestamp>,
}

/// A model that was compared. `undo` patches it, and the history keeps it for the next read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ComparedModel {
    pub observation: Arc<ModelObservation>,
    /// The paths at which the earlier read must stay as it is.
    pub held: Vec<PathToHold>,
    /// See [`EarlierRead::drifted`].
    pub drifted: Vec<Vec<String>>,
    pub unchanged_since: Timestamp,
    pub code: CodeOrigin,
}

/// Where a function's code came from, as far as CloudTrail was asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CodeOrigin {
    /// Nothing suggests that it is not the deployed code.
    #[default]
    Deployed,
    Unknown,
    Uploaded,
}

/// A [`HeldPath`] before its digests are made.
#[derive(Clone, PartialEq, Eq)]
pub struct PathToHold {
    pub keys: Vec<String>,
    pub since: Timestamp,
    pub seen_by: Option<Arc<str>>,
    pub opaque: Vec<String>,
}

impl Earlier {
    pub fn is_kept(&self) -> bool {
        matches!(self, Self::NeverRead | Self::Read(..))
    }

    pub fn read(&self) -> Option<&EarlierRead> {
        match self {
            Self::Read(read, _) => Some(read),
            Self::NotKept | Self::Unreadable | Self::NeverRead => None,
        }
    }
}

impl fmt::Debug for ModelObservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ModelObservation");
        fields.field("logical_id", &self.logical_id).field("read_at", &self.read_at);
        fields.field("failure", &self.reply.as_ref().err()).finish_non_exhaustive()
    }
}

impl fmt::Debug for PathToHold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PathToHold").field("since", &self.since).finish_non_exhaustive()
    }
}
