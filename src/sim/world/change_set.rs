//! Change sets: what a deployment would do to each resource of a stack.

use serde_json::Value;

use super::compare::{ReportedDifference, WRITE_ONLY, compare};
use super::{DeployedResource, DeployedStack, StackKey};
use crate::sim::clock::SimulatedTime;
use crate::sim::template::{ResourceType, StoredTemplate};

/// Properties that AWS itself moves, and that reverting drift therefore leaves alone.
const MANAGED_BY_AWS: &[&str] = &["EngineVersion", "DesiredCapacity"];

#[derive(Debug)]
pub struct StoredChangeSet {
    pub id: String,
    pub name: String,
    pub client_token: Option<String>,
    pub stack: StackKey,
    pub root_id: Option<String>,
    pub parent_id: Option<String>,
    pub reverts_drift: bool,
    pub created: SimulatedTime,
    pub ready: SimulatedTime,
    pub changes: Vec<PlannedChange>,
}

#[derive(Debug)]
pub struct PlannedChange {
    /// Its position in the stack's resources.
    pub resource: usize,
    pub action: &'static str,
    pub drift_status: Option<String>,
    pub edits: Vec<PlannedEdit>,
    /// Paths that are left alone, with the reason.
    pub ignored: Vec<(String, &'static str)>,
    pub before: Option<Value>,
    pub after: Value,
    pub nested_change_set: Option<String>,
}

#[derive(Debug)]
pub struct PlannedEdit {
    /// Its expected side is the value after the deployment.
    pub difference: ReportedDifference,
    pub replaces: bool,
}

/// What is to be deployed.
pub struct ProposedUpdate<'a> {
    pub template: &'a StoredTemplate,
    pub parameters: &'a [(String, String)],
    pub reverts_drift: bool,
}

impl ProposedUpdate<'_> {
    pub fn plan(&self, stack: &DeployedStack) -> Vec<PlannedChange> {
        let environment = stack.environment(self.template, self.parameters);
        (stack.resources.iter().enumerate())
            .filter(|(_, resource)| resource.is_in_stack())
            .filter_map(|(position, resource)| {
                let declared =
                    self.template.document()["Resources"][&resource.blueprint.id].get("Properties");
                let target = declared
                    .map_or_else(|| resource.expected.clone(), |it| environment.resolve(it));
                self.plan_resource(position, resource, target)
            })
            .collect()
    }

    fn plan_resource(
        &self,
        position: usize,
        resource: &DeployedResource,
        after: Value,
    ) -> Option<PlannedChange> {
        let sees_drift = self.reverts_drift
            && resource.supports_drift()
            && resource.blueprint.unreadable.is_none();
        let before =
            if sees_drift { resource.live.clone() } else { Some(resource.expected.clone()) };
        let mut change = PlannedChange {
            drift_status: sees_drift.then(|| resource.read(SimulatedTime::NEVER).status),
            before,
            after,
            ..PlannedChange::new(position, "Add")
        };
        let Some(before) = &change.before else { return Some(change) };

        let kind = ResourceType::of(&resource.blueprint.kind);
        for difference in compare(&change.after, before).differences {
            let property = difference.property();
            let is_drift = change.after[property] == resource.expected[property];
            let extra_tag = property == "Tags" && difference.difference_type == "ADD";
            let replaces = kind.is_immutable(property);
            if is_drift && (replaces || extra_tag || MANAGED_BY_AWS.contains(&property)) {
                change.ignored.push((difference.property_path, "MANAGED_BY_AWS"));
            } else {
                change.edits.push(PlannedEdit { difference, replaces });
            }
        }
        if let Some(property) =
            resource.blueprint.phantom_replacement.as_ref().filter(|_| self.reverts_drift)
        {
            let value = Some(&change.after[property]);
            let difference =
                ReportedDifference::new(format!("/{property}"), "NOT_EQUAL", value, value);
            change.edits.push(PlannedEdit { difference, replaces: true });
        }
        if change.edits.is_empty() && change.ignored.is_empty() {
            return None;
        }
        let write_only =
            WRITE_ONLY.iter().filter(|name| sees_drift && change.after.get(name).is_some());
        change.ignored.extend(write_only.map(|name| (format!("/{name}"), "WRITE_ONLY_PROPERTY")));
        change.action = if change.edits.is_empty() { "SyncWithActual" } else { "Modify" };
        Some(change)
    }
}

impl PlannedChange {
    pub fn new(resource: usize, action: &'static str) -> Self {
        Self {
            resource,
            action,
            drift_status: None,
            edits: Vec::new(),
            ignored: Vec::new(),
            before: None,
            after: Value::Null,
            nested_change_set: None,
        }
    }

    pub fn replaces(&self) -> bool {
        self.edits.iter().any(|edit| edit.replaces)
    }
}
