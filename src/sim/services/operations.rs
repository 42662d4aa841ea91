//! Starting, watching and stopping StackSet operations, and reading what a drift run found.

use serde_json::{Value, json};

use super::stack_sets::{drift_details, instance_position, named_set, set_position, unit};
use super::stacks::identification;
use super::{merged, page};
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::{
    DeployedStackSet, InstanceCheckResult, OperationPreferences, StoredOperation, World,
};

pub fn detect(world: &mut World, request: &ApiRequest) -> ApiReply {
    let position = set_position(world, request)?;
    let preferences = OperationPreferences::read(&request.params)?;
    let id = request.params.get("OperationId");
    Ok(
        json!({ "OperationId": world.stack_sets[position].start_drift_run(id, preferences, world.now)? }),
    )
}

pub fn stop(world: &mut World, request: &ApiRequest) -> ApiReply {
    let position = set_position(world, request)?;
    let id = request.params.require("OperationId")?;
    let operation =
        world.stack_sets[position].operations.iter_mut().find(|operation| operation.id == id);
    operation.ok_or_else(|| not_found(id))?.stop(world.now)?;
    Ok(json!({}))
}

/// AWS promises no order. Oldest first shows up a caller that takes the first as the newest.
pub fn list(world: &World, request: &ApiRequest) -> ApiReply {
    let operations = &named_set(world, request)?.operations;
    Ok(page(world, request)?.reply("Summaries", operations, |operation| summary(world, operation)))
}

pub fn describe(world: &World, request: &ApiRequest) -> ApiReply {
    let (set, operation) = named_operation(world, request)?;
    let drift = operation.detects_drift().then(|| drift_details(world, set, Some(operation)));
    let details = json!({ "StackSetId": set.id, "StackSetDriftDetectionDetails": drift });
    Ok(json!({ "StackSetOperation": merged(summary(world, operation), details) }))
}

pub fn list_results(world: &World, request: &ApiRequest) -> ApiReply {
    let (set, operation) = named_operation(world, request)?;
    let filters = request.params.structures("Filters");
    if filters.len() > 1 {
        return Err(ApiError::constraint("Filters", "have length less than or equal to 1"));
    }
    let checks = (operation.checks.iter()).filter(|check| {
        filters.iter().all(|filter| filter.get("Values") == Some(check.status(world.now)))
    });
    Ok(page(world, request)?.reply("Summaries", checks, |check| {
        let instance = &set.instances[check.instance];
        json!({
            "Account": instance.scope.account,
            "Region": instance.scope.region,
            "Status": check.status(world.now),
            "StatusReason": check.failure(),
            "OrganizationalUnitId": unit(world, set, instance),
        })
    }))
}

/// Differences only: no documents, and nothing of the resources that were not checked.
pub fn list_resource_drifts(world: &World, request: &ApiRequest) -> ApiReply {
    let (set, operation) = named_operation(world, request)?;
    let position = instance_position(set, request)?;
    if !operation.detects_drift() {
        return Err(ApiError::validation(format!(
            "Operation {} is not a drift detection",
            operation.id
        )));
    }
    let statuses = request.params.list("StackInstanceResourceDriftStatuses", 4)?;
    let check = operation.checks.iter().find(|check| check.instance == position);
    let (Some(InstanceCheckResult::Done { records, .. }), Some(key)) =
        (check.and_then(|check| check.result.as_ref()), set.instances[position].stack)
    else {
        return Ok(json!({ "Summaries": [] }));
    };
    let stack = &world.stacks[key];
    let records = (records.iter())
        .filter(|(_, record)| statuses.is_empty() || statuses.contains(&record.status.as_str()));
    Ok(page(world, request)?.reply("Summaries", records, |(resource, record)| {
        let finding = json!({
            "StackId": stack.id,
            "StackResourceDriftStatus": record.status,
            "PropertyDifferences": record.differences,
            "Timestamp": world.clock.iso(record.at),
        });
        merged(identification(&stack.resources[*resource]), finding)
    }))
}

fn summary(world: &World, operation: &StoredOperation) -> Value {
    let failed = operation.checks.iter().filter(|check| check.failure().is_some()).count();
    json!({
        "OperationId": operation.id,
        "Action": operation.action,
        "Status": operation.status(),
        "CreationTimestamp": world.clock.iso(operation.created),
        "EndTimestamp": operation.ended().map(|at| world.clock.iso(at)),
        "OperationPreferences": operation.preferences,
        "StatusDetails": { "FailedStackInstancesCount": failed },
    })
}

fn named_operation<'a>(
    world: &'a World,
    request: &ApiRequest,
) -> Result<(&'a DeployedStackSet, &'a StoredOperation), ApiError> {
    let set = named_set(world, request)?;
    let id = request.params.require("OperationId")?;
    Ok((set, set.operation(id).ok_or_else(|| not_found(id))?))
}

fn not_found(id: &str) -> ApiError {
    ApiError::new(404, "OperationNotFoundException", format!("Operation {id} not found"))
}
