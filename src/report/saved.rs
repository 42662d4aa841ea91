//! Format 1 of the JSON report, as `assets/report.schema.json` describes it.
//!
//! Fields may be added, with defaults. Any other change needs a new format number.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Delivery;
use crate::assess::EarlierFinding;
use crate::model::{
    Acceptance, Author, Basis, Change, Compared, Coverage, DriftStatus, Flag, FullListing, GapKind,
    Prediction, PreparedUndo, PropertyPath, Severity, Source, StackTags, TemplateLocation, Verdict,
};

pub const FORMAT: u64 = 1;

/// `Stacks` lets the writer convert one stack at a time.
#[derive(Serialize, Deserialize)]
pub struct SavedReport<Stacks = Vec<SavedStack>> {
    pub format: u64,
    pub generated_at: Timestamp,
    pub complete: bool,
    #[serde(default)]
    pub interrupted: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub predeploy: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub narrowed_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fail_on: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner_tag: Option<String>,
    pub errors: Vec<SavedError>,
    #[serde(default)]
    pub notes: Vec<String>,
    pub alert: Option<Delivery>,
    #[serde(default)]
    pub callers: Vec<SavedCaller>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_listing: Option<FullListing>,
    #[serde(default)]
    pub stack_sets: Vec<SavedStackSet>,
    pub stacks: Stacks,
    #[serde(default)]
    pub rechecks: Vec<SavedRecheck>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<SavedSince>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<Vec<EarlierFinding>>,
}

/// The problems of one stack, scope or other thing, in words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedError {
    pub scope: String,
    pub message: String,
    /// The stack it concerns, if it concerns just one.
    pub stack_id: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SavedSince {
    pub generated_at: Option<Timestamp>,
    pub unverified: Vec<EarlierFinding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_selected: Vec<EarlierFinding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<EarlierFinding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<EarlierFinding>,
    pub cleared_errors: Vec<SavedError>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedCaller {
    pub account: String,
    pub arn: String,
    pub profile: Option<String>,
    pub regions: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedStackSet {
    pub name: String,
    pub id: String,
    pub account: String,
    pub region: String,
    pub delegated: bool,
    pub permission_model: Option<String>,
    pub aws_status: String,
    pub checked_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedStack {
    pub name: String,
    /// `None` for an instance that failed before it had a stack.
    pub id: Option<String>,
    pub account: String,
    pub account_name: Option<String>,
    pub region: String,
    pub parent_id: Option<String>,
    pub stack_set: Option<String>,
    pub tags: Option<StackTags>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    pub status: String,
    pub aws_status: Option<String>,
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excused: Option<SavedAcceptance>,
    pub coverage: Option<Coverage>,
    pub checked_at: Option<Timestamp>,
    pub state: Option<String>,
    pub state_reason: Option<String>,
    pub deployed_at: Option<Timestamp>,
    #[serde(default)]
    pub flags: Vec<String>,
    pub instance: Option<SavedInstance>,
    pub resources: Vec<SavedResource>,
}

/// Each flag by its name. Two of them hold a status, which is saved in another member.
pub fn flags(of_stack: DriftStatus, in_set: DriftStatus) -> [(&'static str, Flag); 6] {
    [
        ("deploying", Flag::Deploying),
        ("older_than_deployment", Flag::OlderThanDeployment),
        ("roll_up_disagrees", Flag::RollUpDisagrees(of_stack)),
        ("template_diverged", Flag::TemplateDiverged),
        ("stack_set_record_older", Flag::SetRecordOlder(in_set)),
        ("partly_checked", Flag::PartlyChecked),
    ]
}

#[derive(Serialize, Deserialize)]
pub struct SavedInstance {
    pub stack_set_id: String,
    pub organizational_unit: Option<String>,
    pub deployment: String,
    pub deployment_reason: Option<String>,
    pub aws_status: String,
    pub checked_at: Option<Timestamp>,
    pub check_failure: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedResource {
    /// The `FindingId` of a finding about the whole resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub logical_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub construct_path: Option<String>,
    pub physical_id: Option<String>,
    #[serde(rename = "type")]
    pub resource_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_reason: Option<String>,
    pub checked_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<Timestamp>,
    pub live: Option<SavedLiveResult>,
    pub gap: Option<SavedGap>,
    pub verdict: Option<Verdict>,
    pub reason: Option<String>,
    pub severity: Option<Severity>,
    pub headline: Option<String>,
    /// For a finding about the whole resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_verified: Option<String>,
    #[serde(default)]
    pub accepted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<SavedAcceptance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_seen_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_clean_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recurrence: Option<u32>,
    /// For a finding about the whole resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub who: Option<Arc<Author>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<PreparedUndo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<Box<TemplateLocation>>,
    /// For a finding about the whole resource.
    #[serde(flatten)]
    pub deployment: Option<Box<Prediction>>,
    /// A string holds a document that is not JSON, or is nested too deeply to be set out.
    pub expected: Option<Value>,
    pub actual: Option<Value>,
    /// Only with `--show-secrets`: the values above that only the template shows to be secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_values: Vec<String>,
    pub differences: Vec<SavedDifference>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedLiveResult {
    pub status: String,
    pub checked_at: Timestamp,
    pub detail: Option<String>,
    #[serde(default)]
    pub complete: bool,
    /// Set if the read compared the resource, but not at these paths.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_compared: Option<Vec<PropertyPath>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_targets: Vec<String>,
    /// Set if its model was read. The other members then stand for both kinds of read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud_control: Option<Box<Self>>,
    /// The reads of its own service, if its model was read too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<Box<Self>>,
    /// Only in `cloud_control`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared: Option<Compared>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedGap {
    pub source: Option<Source>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cloud_control: bool,
    pub kind: GapKind,
    /// With `changed_since_check`: by a write outside CloudFormation, and not by a deployment.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub written: bool,
    pub detail: String,
    #[serde(default)]
    pub inferred: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<SavedAcceptance>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedDifference {
    pub id: Option<String>,
    #[serde(default)]
    pub source: Source,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cloud_control: bool,
    #[serde(default)]
    pub basis: Basis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caution: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overwritten_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_verified: Option<String>,
    pub path: PropertyPath,
    pub kind: String,
    pub expected: String,
    pub actual: String,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub severity: Severity,
    pub headline: Option<String>,
    #[serde(default)]
    pub secret: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Arc<str>>,
    #[serde(default)]
    pub needs_attention: bool,
    pub first_seen_at: Option<Timestamp>,
    pub last_clean_at: Option<Timestamp>,
    pub recurrence: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub who: Option<Arc<Author>>,
    pub accepted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<SavedAcceptance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    #[serde(flatten)]
    pub deployment: Option<Box<Prediction>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SavedAcceptance {
    pub reason: String,
    pub expires: Option<Date>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_overwrite: bool,
}

impl From<&Acceptance> for SavedAcceptance {
    fn from(acceptance: &Acceptance) -> Self {
        Self {
            reason: acceptance.reason.clone(),
            expires: acceptance.expires,
            may_overwrite: acceptance.may_overwrite,
        }
    }
}

impl From<SavedAcceptance> for Acceptance {
    fn from(saved: SavedAcceptance) -> Self {
        Self { reason: saved.reason, expires: saved.expires, may_overwrite: saved.may_overwrite }
    }
}

#[derive(Serialize, Deserialize)]
pub struct SavedRecheck {
    pub stack_id: String,
    pub logical_id: String,
    pub from: String,
    pub to: String,
    pub at: Timestamp,
}
