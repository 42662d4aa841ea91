//! The four drift actions on stacks.

use serde_json::{Value, json};

use super::stacks::identification;
use super::{merged, named_stack, page, stack_key};
use crate::sim::clock::Clock;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::{DeployedResource, DeployedStack, StoredDrift, World};

pub fn detect(world: &mut World, request: &ApiRequest) -> ApiReply {
    let key = stack_key(world, request)?;
    let only = request.params.list("LogicalResourceIds", 200)?;
    for logical_id in &only {
        world.stacks[key].resource(logical_id)?;
    }
    let id = world.start_detection(key, only.into_iter().map(str::to_owned).collect(), None)?;
    Ok(json!({ "StackDriftDetectionId": id }))
}

pub fn status(world: &World, request: &ApiRequest) -> ApiReply {
    let id = request.params.require("StackDriftDetectionId")?;
    let detection = (world.detections.get(id))
        .filter(|detection| world.stacks[detection.stack].scope == request.scope)
        .ok_or_else(|| ApiError::validation(format!("Drift detection [{id}] does not exist")))?;
    let outcome = detection.outcome.as_ref();
    let status = match outcome {
        None => "DETECTION_IN_PROGRESS",
        Some(outcome) if outcome.failure.is_some() => "DETECTION_FAILED",
        Some(_) => "DETECTION_COMPLETE",
    };
    Ok(json!({
        "StackId": world.stacks[detection.stack].id,
        "StackDriftDetectionId": id,
        "Timestamp": world.clock.iso(detection.started),
        "DetectionStatus": status,
        "DetectionStatusReason": outcome.map(|outcome| &outcome.failure),
        "StackDriftStatus": outcome.map(|outcome| &outcome.roll_up),
        "DriftedStackResourceCount": outcome.map(|outcome| outcome.drifted),
    }))
}

/// Resources without a record are absent, even when NOT_CHECKED is asked for.
pub fn records(world: &World, request: &ApiRequest) -> ApiReply {
    let stack = named_stack(world, request)?;
    let statuses = request.params.list("StackResourceDriftStatusFilters", 4)?;
    let records = (stack.resources.iter())
        .filter_map(|resource| Some((resource, resource.record.as_ref()?)))
        .filter(|(_, record)| statuses.is_empty() || statuses.contains(&record.status.as_str()));
    Ok(page(world, request)?.reply("StackResourceDrifts", records, |(resource, record)| {
        full_record(stack, resource, record, &world.clock)
    }))
}

pub fn stored_records(world: &World) -> Vec<Value> {
    let records = world.stacks.iter().flat_map(|stack| {
        let record =
            |it: &DeployedResource| Some(full_record(stack, it, it.record.as_ref()?, &world.clock));
        stack.resources.iter().filter_map(record).collect::<Vec<_>>()
    });
    records.collect()
}

pub fn detect_resource(world: &mut World, request: &ApiRequest) -> ApiReply {
    let key = stack_key(world, request)?;
    let logical_id = request.params.require("LogicalResourceId")?;
    let stack = &mut world.stacks[key];
    stack.ensure_checkable()?;
    let resource = stack.resource(logical_id)?;
    if !resource.supports_drift() {
        let kind = &resource.blueprint.kind;
        return Err(ApiError::validation(format!(
            "Drift detection is not supported for ResourceType [{kind}]"
        )));
    }
    let record = resource.inspect(world.now);
    let reply =
        json!({ "StackResourceDrift": full_record(stack, resource, &record, &world.clock) });
    if let Some(resource) = stack.resource_mut(logical_id) {
        resource.record = Some(record);
    }
    stack.roll_up(world.now);
    Ok(reply)
}

fn full_record(
    stack: &DeployedStack,
    resource: &DeployedResource,
    record: &StoredDrift,
    clock: &Clock,
) -> Value {
    let finding = json!({
        "StackId": stack.id,
        "StackResourceDriftStatus": record.status,
        "DriftStatusReason": record.reason,
        "ExpectedProperties": record.expected,
        "ActualProperties": record.actual,
        "PropertyDifferences": record.differences,
        "Timestamp": clock.iso(record.at),
    });
    merged(identification(resource), finding)
}
