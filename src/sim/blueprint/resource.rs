//! The blueprint of a resource: what its template declares and what has happened to it since.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ManualChange, TrailEvent};
use crate::sim::clock::SimulatedTime;

/// A change to a live resource, made outside CloudFormation. Paths are JSON pointers.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PropertyEdit {
    Set(String, Value),
    Remove(String),
    Delete,
}

/// The two ways in which AWS reports a resource that it could not read, each with the reason.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReadFailure {
    Unknown(String),
    /// Only the detection's failure names it, and it keeps its old record.
    KeepsRecord(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StackMembership {
    #[default]
    Settled,
    AddedSinceCheck,
    /// No longer in the stack, but AWS still returns its record.
    RemovedSinceCheck,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ResourceBlueprint {
    pub(in crate::sim) id: String,
    #[serde(rename = "type")]
    pub(in crate::sim) kind: String,
    pub(in crate::sim) properties: Value,
    pub(in crate::sim) physical_id: Option<String>,
    pub(in crate::sim) changes: Vec<PropertyEdit>,
    pub(in crate::sim) manual: Vec<ManualChange>,
    /// Whether the changes came after the stack's last check.
    pub(in crate::sim) unnoticed: bool,
    pub(in crate::sim) unreadable: Option<ReadFailure>,
    pub(in crate::sim) unsupported: bool,
    pub(in crate::sim) reports_attachments: bool,
    /// Fields of a `StackResourceDrift` that replace the computed ones.
    pub(in crate::sim) verbatim: Option<Value>,
    pub(in crate::sim) membership: StackMembership,
    pub(in crate::sim) updated: Option<SimulatedTime>,
    pub(in crate::sim) imported: bool,
    pub(in crate::sim) predates_default_block: bool,
    /// The module's type and logical id.
    pub(in crate::sim) module: Option<(String, String)>,
    pub(in crate::sim) trail: Vec<TrailEvent>,
    pub(in crate::sim) phantom_replacement: Option<String>,
    pub(in crate::sim) omitted_with_values: bool,
}

impl ResourceBlueprint {
    /// `properties` may use `Ref` and the other functions.
    pub fn new(logical_id: &str, kind: &str, properties: Value) -> Self {
        Self { kind: kind.into(), properties, ..Self::declared(logical_id) }
    }

    /// The resource that the stack's template declares under this logical id.
    pub fn declared(logical_id: &str) -> Self {
        Self { id: logical_id.into(), ..Self::default() }
    }

    /// A queue with `DelaySeconds` 5 and `VisibilityTimeout` 30.
    pub fn queue(logical_id: &str) -> Self {
        Self::new(
            logical_id,
            "AWS::SQS::Queue",
            json!({ "DelaySeconds": 5, "VisibilityTimeout": 30 }),
        )
    }

    /// A queue whose `DelaySeconds` went from 5 to 50.
    pub fn drifted_queue(logical_id: &str) -> Self {
        Self::queue(logical_id).set("/DelaySeconds", 50)
    }

    pub fn custom(logical_id: &str) -> Self {
        Self::new(logical_id, "Custom::Seed", json!({}))
    }

    /// A resource that checks as exactly this `StackResourceDrift`, in the AWS CLI's JSON.
    pub fn from_record(record: &Value) -> Self {
        let text = |field: &str| record[field].as_str().unwrap_or_default();
        let properties = serde_json::from_str(text("ExpectedProperties")).unwrap_or(json!({}));
        Self::new(text("LogicalResourceId"), text("ResourceType"), properties)
            .physical_id(text("PhysicalResourceId"))
            .verbatim(record.clone())
    }

    pub fn physical_id(mut self, id: &str) -> Self {
        self.physical_id = Some(id.into());
        self
    }

    /// Sets a live property, named by a JSON pointer; a last step of `-` appends to a list.
    pub fn set(self, path: &str, value: impl Into<Value>) -> Self {
        self.changed(PropertyEdit::Set(path.into(), value.into()))
    }

    pub fn remove(self, path: &str) -> Self {
        self.changed(PropertyEdit::Remove(path.into()))
    }

    /// Replaces all the live properties.
    pub fn live(self, properties: Value) -> Self {
        self.set("", properties)
    }

    pub fn deleted(self) -> Self {
        self.changed(PropertyEdit::Delete)
    }

    /// Somebody made this change two hours ago, and CloudTrail has its event.
    pub fn manual(mut self, change: ManualChange) -> Self {
        self.manual.push(change);
        self
    }

    /// A check reports the rules and policies that other resources attach to it as added.
    pub fn reports_attachments(mut self) -> Self {
        self.reports_attachments = true;
        self
    }

    fn changed(mut self, change: PropertyEdit) -> Self {
        self.changes.push(change);
        self
    }

    /// Its changes came after the stack's last check, so only a new one finds them.
    pub fn since_last_check(mut self) -> Self {
        self.unnoticed = true;
        self
    }

    /// Checks as UNKNOWN, and fails its stack's detection.
    pub fn unreadable(mut self, reason: &str) -> Self {
        self.unreadable = Some(ReadFailure::Unknown(reason.into()));
        self
    }

    /// Fails its stack's detection in AWS's older way: named in the reason, with its old record.
    pub fn failing(mut self, reason: &str) -> Self {
        self.unreadable = Some(ReadFailure::KeepsRecord(reason.into()));
        self
    }

    /// Its type has no drift support.
    pub fn unsupported(mut self) -> Self {
        self.unsupported = true;
        self
    }

    /// Until it is fixed, these fields of `StackResourceDrift` replace the computed ones.
    pub fn verbatim(mut self, fields: Value) -> Self {
        self.verbatim = Some(fields);
        self
    }

    pub fn added_since_check(mut self) -> Self {
        self.membership = StackMembership::AddedSinceCheck;
        self
    }

    /// It is no longer in the stack, but AWS still returns its record.
    pub fn removed_since_check(mut self) -> Self {
        self.membership = StackMembership::RemovedSinceCheck;
        self
    }

    pub fn updated_ago(mut self, age: Duration) -> Self {
        self.updated = Some(SimulatedTime::ago(age));
        self
    }

    /// It existed before the stack took it in, so no event says when it was created.
    pub fn imported(mut self) -> Self {
        self.imported = true;
        self
    }

    /// A bucket from before April 2023, which has no public access block unless it declares one.
    /// Unless it is `imported`, give its stack a matching `created_ago`.
    pub fn predates_default_block(mut self) -> Self {
        self.predates_default_block = true;
        self
    }

    pub fn from_module(mut self, module_type: &str, logical_id: &str) -> Self {
        self.module = Some((module_type.into(), logical_id.into()));
        self
    }

    pub fn event(mut self, event: TrailEvent) -> Self {
        self.trail.push(event);
        self
    }

    /// `DescribeChangeSet` leaves it out when it is asked for property values.
    pub fn omitted_with_values(mut self) -> Self {
        self.omitted_with_values = true;
        self
    }

    /// A drift-aware change set plans to replace it because of this property, though nothing
    /// changed.
    pub fn phantom_replacement(mut self, property: &str) -> Self {
        self.phantom_replacement = Some(property.into());
        self
    }
}
