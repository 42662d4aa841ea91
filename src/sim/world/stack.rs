//! A deployed stack.

use super::DeployedResource;
use crate::sim::StackBlueprint;
use crate::sim::clock::SimulatedTime;
use crate::sim::ids::AccountRegion;
use crate::sim::template::{FunctionContext, StoredTemplate};
use crate::sim::wire::ApiError;

const CHECKABLE: &[&str] = &[
    "CREATE_COMPLETE",
    "UPDATE_COMPLETE",
    "UPDATE_ROLLBACK_COMPLETE",
    "UPDATE_ROLLBACK_FAILED",
    "IMPORT_COMPLETE",
    "IMPORT_ROLLBACK_COMPLETE",
];

#[derive(Debug)]
pub struct DeployedStack {
    /// Without its resources and nested stacks, which are deployed separately.
    pub blueprint: StackBlueprint,
    pub id: String,
    pub name: String,
    pub scope: AccountRegion,
    pub parent_id: Option<String>,
    pub root_id: Option<String>,
    pub template: StoredTemplate,
    pub parameters: Vec<(String, String)>,
    /// What the region's other stacks exported when this one was deployed.
    pub imports: Vec<(String, String)>,
    pub exports: Vec<(String, String)>,
    pub status: String,
    pub updated: Option<SimulatedTime>,
    pub deleted: Option<SimulatedTime>,
    pub resources: Vec<DeployedResource>,
    /// Its `StackDriftStatus` and `LastCheckTimestamp`.
    pub drift: Option<(String, SimulatedTime)>,
}

impl DeployedStack {
    /// The template with its transforms and modules expanded.
    pub fn processed(&self) -> &StoredTemplate {
        self.blueprint.processed.as_ref().unwrap_or(&self.template)
    }

    /// What functions evaluate to if the stack is deployed with this template and these parameters.
    pub fn environment<'a>(
        &'a self,
        template: &'a StoredTemplate,
        parameters: &'a [(String, String)],
    ) -> FunctionContext<'a> {
        let resources = (self.resources.iter())
            .map(|it| (it.blueprint.id.clone(), it.identity.clone()))
            .collect();
        FunctionContext {
            template,
            scope: &self.scope,
            stack_name: &self.name,
            stack_id: &self.id,
            parameters,
            imports: &self.imports,
            resources,
        }
    }

    pub fn status_of(&self, resource: &DeployedResource) -> &'static str {
        match self.status.as_str() {
            "DELETE_COMPLETE" | "ROLLBACK_COMPLETE" => "DELETE_COMPLETE",
            _ if resource.earlier.is_empty() => resource.first_status(),
            _ => "UPDATE_COMPLETE",
        }
    }

    pub fn inventory(&self) -> impl Iterator<Item = &DeployedResource> {
        self.resources.iter().filter(|resource| resource.is_in_stack())
    }

    pub fn resource(&self, logical_id: &str) -> Result<&DeployedResource, ApiError> {
        self.inventory().find(|resource| resource.blueprint.id == logical_id).ok_or_else(|| {
            ApiError::validation(format!(
                "Resource {logical_id} does not exist in stack {}",
                self.id
            ))
        })
    }

    pub fn resource_mut(&mut self, logical_id: &str) -> Option<&mut DeployedResource> {
        self.resources.iter_mut().find(|resource| resource.blueprint.id == logical_id)
    }

    pub fn ensure_checkable(&self) -> Result<(), ApiError> {
        if CHECKABLE.contains(&self.status.as_str()) {
            return Ok(());
        }
        Err(ApiError::validation(format!(
            "Drift detection cannot be performed on stack [{}] while it is in [{}] state",
            self.id, self.status
        )))
    }

    pub fn drifted_count(&self) -> usize {
        let records = self.inventory().filter_map(|resource| resource.record.as_ref());
        records.filter(|record| record.is_drifted()).count()
    }

    /// Sets the stack's drift status from its records, unless the blueprint fixes the status.
    pub fn roll_up(&mut self, at: SimulatedTime) -> String {
        let unknown = (self.inventory().filter_map(|resource| resource.record.as_ref()))
            .any(|record| record.status == "UNKNOWN");
        let status = match &self.blueprint.roll_up {
            Some(fixed) => fixed,
            None if self.drifted_count() > 0 => "DRIFTED",
            None if unknown => "UNKNOWN",
            None => "IN_SYNC",
        }
        .to_owned();
        let at = self.drift.as_ref().map_or(at, |(_, last)| at.max(*last));
        self.drift = Some((status.clone(), at));
        status
    }

    /// Rewrites the last record of the resource at `position` from its present state.
    pub fn repeat_last_check(&mut self, position: usize) {
        let resource = &mut self.resources[position];
        let checked = resource.record.as_ref().filter(|_| !resource.blueprint.unnoticed);
        if let Some(at) = checked.map(|record| record.at) {
            resource.record = Some(resource.inspect(at));
            self.roll_up(at);
        }
    }

    /// The last results stay as they were: an update does not check anything.
    pub fn finish_deployment(&mut self, at: SimulatedTime) {
        if self.deleted.is_none() {
            self.status = "UPDATE_COMPLETE".into();
            self.updated.get_or_insert(at);
        }
    }
}
