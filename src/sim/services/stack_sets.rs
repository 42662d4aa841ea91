//! Describing StackSets and their instances.

use itertools::Itertools;
use serde_json::{Value, json};

use super::organizations::unit_id;
use super::stacks::{key_values, parameters};
use super::{merged, page};
use crate::sim::ids::AccountRegion;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::{
    DeployedInstance, DeployedStackSet, InstanceCheckResult, StoredOperation, World,
};

pub fn list(world: &World, request: &ApiRequest) -> ApiReply {
    let wants_active = request.params.get("Status") != Some("DELETED");
    let sets = visible(world, request)?.map(|(_, set)| set).filter(|_| wants_active);
    Ok(page(world, request)?.reply("Summaries", sets, |set| {
        let details = drift_details(world, set, set.last_drift_run());
        let drift = json!({
            "DriftStatus": details["DriftStatus"],
            "LastDriftCheckTimestamp": details["LastDriftCheckTimestamp"],
        });
        merged(summary(set), drift)
    }))
}

pub fn describe(world: &World, request: &ApiRequest) -> ApiReply {
    let set = named_set(world, request)?;
    let management =
        world.directory.management_account.as_ref().filter(|_| set.blueprint.service_managed);
    let owner =
        AccountRegion::new(management.unwrap_or(&request.scope.account), &request.scope.region);
    let (administration_role, execution_role) = match management {
        Some(_) => {
            ("AWSServiceRoleForCloudFormationStackSetsOrgAdmin", "stacksets-exec-5f1e2d3c4b5a")
        }
        None => (
            "AWSCloudFormationStackSetAdministrationRole",
            "AWSCloudFormationStackSetExecutionRole",
        ),
    };
    let units = set.instances.iter().filter_map(|instance| unit(world, set, instance));
    let details = json!({
        "StackSetARN": owner.arn("cloudformation", &format!("stackset/{}", set.id)),
        "TemplateBody": set.template.body(),
        "Parameters": parameters(&set.template, &set.parameters),
        "Tags": key_values(&set.blueprint.stack.tags),
        "AdministrationRoleARN": owner.global_arn("iam", &format!("role/{administration_role}")),
        "ExecutionRoleName": execution_role,
        "OrganizationalUnitIds": units.unique().collect::<Value>(),
        "Regions": set.instances.iter().map(|instance| &instance.scope.region).unique().collect_vec(),
        "StackSetDriftDetectionDetails": drift_details(world, set, set.last_drift_run()),
    });
    Ok(json!({ "StackSet": merged(summary(set), details) }))
}

pub fn list_instances(world: &World, request: &ApiRequest) -> ApiReply {
    let set = named_set(world, request)?;
    let filters = request.params.structures("Filters");
    let allows = |name, value: &str| request.params.get(name).is_none_or(|only| only == value);
    let instances = set.instances.iter().filter(|instance| {
        allows("StackInstanceAccount", &instance.scope.account)
            && allows("StackInstanceRegion", &instance.scope.region)
            && filters.iter().all(|filter| {
                filter.get("Values")
                    == match filter.get("Name") {
                        Some("DRIFT_STATUS") => Some(drift_status(instance)),
                        Some("DETAILED_STATUS") => Some(set.status_of(instance)),
                        _ => last_operation_id(set),
                    }
            })
    });
    Ok(page(world, request)?
        .reply("Summaries", instances, |instance| instance_summary(world, set, instance)))
}

pub fn describe_instance(world: &World, request: &ApiRequest) -> ApiReply {
    let set = named_set(world, request)?;
    let instance = &set.instances[instance_position(set, request)?];
    let overrides = instance.overrides.clone().into_iter().collect_vec();
    let overrides = json!({ "ParameterOverrides": parameters(&set.template, &overrides) });
    Ok(json!({ "StackInstance": merged(instance_summary(world, set, instance), overrides) }))
}

/// The organization's StackSets show only to its administrators, and the caller's own only to SELF.
fn visible<'a>(
    world: &'a World,
    request: &'a ApiRequest,
) -> Result<impl Iterator<Item = (usize, &'a DeployedStackSet)>, ApiError> {
    let AccountRegion { account, region } = &request.scope;
    let as_delegate = request.params.get("CallAs") == Some("DELEGATED_ADMIN");
    if as_delegate && !world.directory.is_delegate(account) {
        return Err(ApiError::validation("Account used is not a delegated administrator"));
    }
    let manages = as_delegate || world.directory.management_account.as_ref() == Some(account);
    Ok(world.stack_sets.iter().enumerate().filter(move |(_, set)| {
        let owns = !as_delegate && set.blueprint.stack.account == *account;
        set.blueprint.stack.region == *region
            && if set.blueprint.service_managed { manages } else { owns }
    }))
}

pub fn set_position(world: &World, request: &ApiRequest) -> Result<usize, ApiError> {
    let name = request.params.require("StackSetName")?;
    let found =
        visible(world, request)?.find(|(_, set)| set.blueprint.name == name || set.id == name);
    let missing =
        || ApiError::new(404, "StackSetNotFoundException", format!("StackSet {name} not found"));
    found.map(|(position, _)| position).ok_or_else(missing)
}

pub fn named_set<'a>(
    world: &'a World,
    request: &ApiRequest,
) -> Result<&'a DeployedStackSet, ApiError> {
    Ok(&world.stack_sets[set_position(world, request)?])
}

pub fn instance_position(set: &DeployedStackSet, request: &ApiRequest) -> Result<usize, ApiError> {
    let account = request.params.require("StackInstanceAccount")?;
    let scope = AccountRegion::new(account, request.params.require("StackInstanceRegion")?);
    set.instances.iter().position(|instance| instance.scope == scope).ok_or_else(|| {
        let message = format!("Stack instance with [{account}, {}] does not exist", scope.region);
        ApiError::new(404, "StackInstanceNotFoundException", message)
    })
}

pub fn unit(world: &World, set: &DeployedStackSet, instance: &DeployedInstance) -> Option<String> {
    let account = world.directory.accounts.get(&instance.scope.account)?;
    set.blueprint.service_managed.then(|| unit_id(&account.unit))
}

/// `StackSetDriftDetectionDetails`, as of `run`.
pub fn drift_details(
    world: &World,
    set: &DeployedStackSet,
    run: Option<&StoredOperation>,
) -> Value {
    let Some(run) = run else { return json!({ "DriftStatus": "NOT_CHECKED" }) };
    let (mut drifted, mut in_sync, mut failed, mut in_progress) = (0, 0, 0, 0);
    for check in &run.checks {
        match check.result {
            None if check.starts <= world.now => in_progress += 1,
            None | Some(InstanceCheckResult::Cancelled) => {}
            Some(InstanceCheckResult::Done { drifted: true, .. }) => drifted += 1,
            Some(InstanceCheckResult::Done { failure: Some(_), .. }) => failed += 1,
            Some(InstanceCheckResult::Done { .. }) => in_sync += 1,
        }
    }
    json!({
        "DriftStatus": match (drifted, in_sync) {
            (0, 0) => "NOT_CHECKED",
            (0, _) => "IN_SYNC",
            _ => "DRIFTED",
        },
        "DriftDetectionStatus": match run.status() {
            "SUCCEEDED" if failed > 0 => "PARTIAL_SUCCESS",
            "SUCCEEDED" => "COMPLETED",
            ended @ ("FAILED" | "STOPPED") => ended,
            _ => "IN_PROGRESS",
        },
        "LastDriftCheckTimestamp": world.clock.iso(run.ended().unwrap_or(run.created)),
        "TotalStackInstancesCount": set.instances.len(),
        "DriftedStackInstancesCount": drifted,
        "InSyncStackInstancesCount": in_sync,
        "InProgressStackInstancesCount": in_progress,
        "FailedStackInstancesCount": failed,
    })
}

fn summary(set: &DeployedStackSet) -> Value {
    let blueprint = &set.blueprint;
    let auto_deployment = json!({ "Enabled": true, "RetainStacksOnAccountRemoval": false });
    json!({
        "StackSetName": blueprint.name,
        "StackSetId": set.id,
        "Description": set.template.document()["Description"],
        "Status": "ACTIVE",
        "PermissionModel": if blueprint.service_managed { "SERVICE_MANAGED" } else { "SELF_MANAGED" },
        "AutoDeployment": blueprint.service_managed.then_some(auto_deployment),
        "ManagedExecution": { "Active": blueprint.managed_execution },
    })
}

fn instance_summary(world: &World, set: &DeployedStackSet, instance: &DeployedInstance) -> Value {
    json!({
        "StackSetId": set.id,
        "Account": instance.scope.account,
        "Region": instance.scope.region,
        "StackId": instance.stack.map(|key| &world.stacks[key].id),
        "Status": match set.status_of(instance) {
            "SUCCEEDED" => "CURRENT",
            "INOPERABLE" => "INOPERABLE",
            _ => "OUTDATED",
        },
        "StatusReason": instance.reason,
        "StackInstanceStatus": { "DetailedStatus": set.status_of(instance) },
        "OrganizationalUnitId": unit(world, set, instance).unwrap_or_default(),
        "DriftStatus": drift_status(instance),
        "LastDriftCheckTimestamp": instance.drift.as_ref().map(|(_, at)| world.clock.iso(*at)),
        "LastOperationId": last_operation_id(set),
    })
}

fn drift_status(instance: &DeployedInstance) -> &str {
    instance.drift.as_ref().map_or("NOT_CHECKED", |(status, _)| status)
}

fn last_operation_id(set: &DeployedStackSet) -> Option<&str> {
    Some(&set.operations.iter().rfind(|operation| operation.has_begun())?.id)
}
