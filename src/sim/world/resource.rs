//! A deployed resource: its expected and live properties, and the record of its last check.

use serde::Deserialize;
use serde_json::Value;

use super::compare::{ReportedDifference, compare};
use super::manual::ManualResource;
use crate::sim::blueprint::{PropertyEdit, ReadFailure, ResourceBlueprint, StackMembership};
use crate::sim::clock::SimulatedTime;
use crate::sim::template::{ResourceNames, ResourceType};

#[derive(Clone, Debug, Default)]
pub struct StoredDrift {
    pub status: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub differences: Option<Vec<ReportedDifference>>,
    pub reason: Option<String>,
    pub at: SimulatedTime,
}

impl StoredDrift {
    pub fn unknown(reason: &str, at: SimulatedTime) -> Self {
        Self { status: "UNKNOWN".into(), reason: Some(reason.into()), at, ..Self::default() }
    }

    pub fn is_drifted(&self) -> bool {
        matches!(self.status.as_str(), "MODIFIED" | "DELETED")
    }

    pub fn without_documents(&self) -> Self {
        Self { expected: None, actual: None, ..self.clone() }
    }

    fn overwritten_by(self, fields: &Value) -> Self {
        let text = |name: &str| fields[name].as_str().map(str::to_owned);
        let status = text("StackResourceDriftStatus").unwrap_or(self.status.clone());
        let computed =
            if status == "DELETED" || status == "UNKNOWN" { Self::default() } else { self.clone() };
        Self {
            status,
            expected: text("ExpectedProperties").or(computed.expected),
            actual: text("ActualProperties").or(computed.actual),
            differences: Vec::deserialize(&fields["PropertyDifferences"])
                .ok()
                .or(computed.differences),
            reason: text("DriftStatusReason"),
            at: self.at,
        }
    }
}

#[derive(Debug)]
pub struct DeployedResource {
    pub blueprint: ResourceBlueprint,
    pub identity: ResourceNames,
    pub updated: SimulatedTime,
    pub expected: Value,
    /// When it was deployed before `updated`, and with which properties; oldest first.
    pub earlier: Vec<(SimulatedTime, Value)>,
    /// When a deployment or a person last wrote it. Of two policies for one target, the later
    /// counts.
    pub written: SimulatedTime,
    /// None once it has been deleted.
    pub live: Option<Value>,
    /// What reads still see after a change, and until when.
    pub stale: Option<(Option<Value>, SimulatedTime)>,
    /// What was created by hand and depends on it, such as a bucket's policy.
    pub manual: Vec<ManualResource>,
    /// What a check sees that other resources have added to each of its lists.
    pub attached: Vec<(&'static str, Vec<Value>)>,
    pub record: Option<StoredDrift>,
}

impl DeployedResource {
    pub fn is_in_stack(&self) -> bool {
        self.blueprint.membership != StackMembership::RemovedSinceCheck
    }

    /// The status with which it joined its stack.
    pub fn first_status(&self) -> &'static str {
        if self.blueprint.imported { "IMPORT_COMPLETE" } else { "CREATE_COMPLETE" }
    }

    pub fn supports_drift(&self) -> bool {
        !self.blueprint.unsupported && ResourceType::of(&self.blueprint.kind).supports_drift()
    }

    /// What a check at this moment finds.
    pub fn inspect(&self, at: SimulatedTime) -> StoredDrift {
        match &self.blueprint.unreadable {
            Some(ReadFailure::Unknown(reason) | ReadFailure::KeepsRecord(reason)) => {
                StoredDrift::unknown(reason, at)
            }
            None => self.read(at),
        }
    }

    /// What a check finds if it is allowed to read the resource.
    pub fn read(&self, at: SimulatedTime) -> StoredDrift {
        let record = match self.live_at(at).cloned() {
            None => StoredDrift { status: "DELETED".into(), at, ..StoredDrift::default() },
            Some(mut live) => {
                for (list, added) in &self.attached {
                    if let Some(Value::Array(items)) = live.get_mut(list) {
                        items.extend_from_slice(added);
                    }
                }
                let comparison = compare(&self.expected, &live);
                StoredDrift {
                    status: if comparison.differences.is_empty() { "IN_SYNC" } else { "MODIFIED" }
                        .into(),
                    expected: Some(comparison.expected.to_string()),
                    actual: Some(comparison.actual.to_string()),
                    differences: Some(comparison.differences),
                    reason: None,
                    at,
                }
            }
        };
        match &self.blueprint.verbatim {
            Some(fields) => record.overwritten_by(fields),
            None => record,
        }
    }

    /// The properties that a read at this moment sees.
    pub fn live_at(&self, at: SimulatedTime) -> Option<&Value> {
        match &self.stale {
            Some((old, until)) if at < *until => old.as_ref(),
            _ => self.live.as_ref(),
        }
    }

    pub fn lag_reads_until(&mut self, settled: SimulatedTime) {
        self.stale = Some((self.live.clone(), settled));
    }

    pub fn restore(&mut self) {
        self.live = Some(self.expected.clone());
        self.manual.clear();
        self.blueprint.verbatim = None;
        self.blueprint.unreadable = None;
    }

    /// # Panics
    /// If the path leads nowhere, which is a mistake in a test or in the demo.
    pub fn apply(&mut self, change: &PropertyEdit) {
        let applied = match (change, &mut self.live) {
            (PropertyEdit::Delete, live) => live.take().map(drop),
            (PropertyEdit::Set(path, value), Some(live)) => set(live, path, value.clone()),
            (PropertyEdit::Remove(path), Some(live)) => remove(live, path),
            (_, None) => None,
        };
        assert!(applied.is_some(), "cannot apply {change:?} to {}", self.blueprint.id);
    }
}

fn set(document: &mut Value, path: &str, value: Value) -> Option<()> {
    if let Some(present) = document.pointer_mut(path) {
        *present = value;
        return Some(());
    }
    match parent(document, path)? {
        (Value::Array(items), step) if step == "-" => items.push(value),
        (Value::Object(fields), step) => drop(fields.insert(step, value)),
        _ => return None,
    }
    Some(())
}

fn remove(document: &mut Value, path: &str) -> Option<()> {
    match parent(document, path)? {
        (Value::Array(items), step) => {
            let index = step.parse().ok().filter(|index| *index < items.len())?;
            items.remove(index);
            Some(())
        }
        (Value::Object(fields), step) => fields.shift_remove(&step).map(drop),
        _ => None,
    }
}

fn parent<'a>(document: &'a mut Value, path: &str) -> Option<(&'a mut Value, String)> {
    let (parent, step) = path.rsplit_once('/')?;
    Some((document.pointer_mut(parent)?, step.replace("~1", "/").replace("~0", "~")))
}
