//! Describing stacks, their resources and their templates.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{merged, named_stack, page};
use crate::sim::clock::Clock;
use crate::sim::template::{StoredTemplate, as_text};
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::{DeployedResource, DeployedStack, World};

pub fn list(world: &World, request: &ApiRequest) -> ApiReply {
    let statuses = request.params.list("StackStatusFilter", usize::MAX)?;
    let stacks = (world.stacks.in_scope(&request.scope))
        .filter(|stack| statuses.is_empty() || statuses.contains(&stack.status.as_str()));
    Ok(page(world, request)?.reply("StackSummaries", stacks, |stack| {
        let description = &stack.template.document()["Description"];
        merged(summary(stack, &world.clock), json!({ "TemplateDescription": description }))
    }))
}

pub fn describe(world: &World, request: &ApiRequest) -> ApiReply {
    let render = |stack| description(stack, &world.clock);
    let Some(name) = request.params.get("StackName") else {
        let living = world.stacks.in_scope(&request.scope).filter(|stack| stack.deleted.is_none());
        return Ok(page(world, request)?.reply("Stacks", living, render));
    };
    let key = (world.stacks.find(&request.scope, name))
        .ok_or_else(|| ApiError::validation(format!("Stack with id {name} does not exist")))?;
    Ok(json!({ "Stacks": [render(&world.stacks[key])] }))
}

pub fn list_resources(world: &World, request: &ApiRequest) -> ApiReply {
    let stack = named_stack(world, request)?;
    Ok(page(world, request)?.reply("StackResourceSummaries", stack.inventory(), |resource| {
        resource_summary(stack, resource, &world.clock)
    }))
}

pub fn describe_resource(world: &World, request: &ApiRequest) -> ApiReply {
    let stack = named_stack(world, request)?;
    let resource = stack.resource(request.params.require("LogicalResourceId")?)?;
    let metadata =
        stack.processed().document()["Resources"][&resource.blueprint.id].get("Metadata");
    let detail = json!({
        "StackName": stack.name,
        "StackId": stack.id,
        "Metadata": metadata.map_or("{}".into(), Value::to_string),
    });
    Ok(
        json!({ "StackResourceDetail": merged(resource_summary(stack, resource, &world.clock), detail) }),
    )
}

/// At most 100 resources of a stack, which is named or else found by one resource's physical id.
pub fn describe_resources(world: &World, request: &ApiRequest) -> ApiReply {
    let stack = match request.params.get("PhysicalResourceId") {
        None => named_stack(world, request)?,
        Some(_) if request.params.get("StackName").is_some() => {
            let message = "You cannot specify both StackName and PhysicalResourceId";
            return Err(ApiError::validation(message.to_owned()));
        }
        // A deleted stack is found too.
        Some(id) => (world.stacks.in_scope(&request.scope))
            .filter(|stack| stack.inventory().any(|it| it.identity.physical_id == id))
            .min_by_key(|stack| stack.deleted.is_some())
            .ok_or_else(|| ApiError::validation(format!("Stack for {id} does not exist")))?,
    };
    let logical_id = request.params.get("LogicalResourceId");
    let resources =
        stack.inventory().filter(|it| logical_id.is_none_or(|id| it.blueprint.id == id));
    let describe = |resource: &DeployedResource| {
        let fields = json!({
            "StackName": stack.name,
            "StackId": stack.id,
            "Timestamp": world.clock.iso(resource.updated),
            "ResourceStatus": stack.status_of(resource),
        });
        merged(identification(resource), fields)
    };
    Ok(json!({ "StackResources": resources.take(100).map(describe).collect::<Value>() }))
}

pub fn get_template(world: &World, request: &ApiRequest) -> ApiReply {
    let stack = named_stack(world, request)?;
    // AWS's default stage is Processed.
    let template = match request.params.get("TemplateStage") {
        Some("Original") => &stack.template,
        _ => stack.processed(),
    };
    // AWS returns a question mark for every character outside ASCII.
    let body = template.body().replace(|it: char| !it.is_ascii(), "?");
    Ok(json!({ "TemplateBody": body, "StagesAvailable": ["Original", "Processed"] }))
}

pub fn list_exports(world: &World, request: &ApiRequest) -> ApiReply {
    let exports = world.stacks.exports(&request.scope);
    Ok(page(world, request)?.reply("Exports", exports, |(stack_id, (name, value))| {
        json!({ "ExportingStackId": stack_id, "Name": name, "Value": value })
    }))
}

fn summary(stack: &DeployedStack, clock: &Clock) -> Value {
    let drift = stack.drift.as_ref();
    json!({
        "StackId": stack.id,
        "StackName": stack.name,
        "StackStatus": stack.status,
        "StackStatusReason": stack.blueprint.status_reason,
        "CreationTime": clock.iso(stack.blueprint.created),
        "LastUpdatedTime": stack.updated.map(|at| clock.iso(at)),
        "DeletionTime": stack.deleted.map(|at| clock.iso(at)),
        "ParentId": stack.parent_id,
        "RootId": stack.root_id,
        "DriftInformation": {
            "StackDriftStatus": drift.map_or("NOT_CHECKED", |(status, _)| status),
            "LastCheckTimestamp": drift.map(|(_, at)| clock.iso(*at)),
        },
    })
}

fn description(stack: &DeployedStack, clock: &Clock) -> Value {
    let details = json!({
        "Description": stack.template.document()["Description"],
        "Parameters": parameters(&stack.template, &stack.parameters),
        "Capabilities": capabilities(stack),
        "Tags": key_values(&stack.blueprint.tags),
        "DisableRollback": false,
        "EnableTerminationProtection": stack.blueprint.termination_protection,
    });
    merged(summary(stack, clock), details)
}

pub fn key_values(tags: &BTreeMap<String, String>) -> Value {
    tags.iter().map(|(key, value)| json!({ "Key": key, "Value": value })).collect()
}

pub fn parameters(template: &StoredTemplate, values: &[(String, String)]) -> Value {
    (values.iter())
        .map(|(key, value)| {
            let hidden = as_text(&template.document()["Parameters"][key]["NoEcho"]) == "true";
            json!({ "ParameterKey": key, "ParameterValue": if hidden { "****" } else { value } })
        })
        .collect()
}

/// The capabilities that deploying the stack takes.
pub fn capabilities(stack: &DeployedStack) -> Vec<&'static str> {
    let iam = || stack.inventory().filter(|it| it.blueprint.kind.starts_with("AWS::IAM::"));
    let names = ["RoleName", "UserName", "ManagedPolicyName"];
    let named =
        iam().any(|resource| names.iter().any(|name| resource.expected.get(name).is_some()));
    let transforms = stack.template.document().get("Transform").is_some();
    (iam()
        .next()
        .map(|_| if named { "CAPABILITY_NAMED_IAM" } else { "CAPABILITY_IAM" })
        .into_iter())
    .chain(transforms.then_some("CAPABILITY_AUTO_EXPAND"))
    .collect()
}

fn resource_summary(stack: &DeployedStack, resource: &DeployedResource, clock: &Clock) -> Value {
    let record = resource.record.as_ref();
    let state = json!({
        "ResourceStatus": stack.status_of(resource),
        "LastUpdatedTimestamp": clock.iso(resource.updated),
        "DriftInformation": {
            "StackResourceDriftStatus": record.map_or("NOT_CHECKED", |record| &record.status),
            "LastCheckTimestamp": record.map(|record| clock.iso(record.at)),
        },
    });
    merged(identification(resource), state)
}

/// The fields with which every reply names a resource.
pub fn identification(resource: &DeployedResource) -> Value {
    json!({
        "LogicalResourceId": resource.blueprint.id,
        "PhysicalResourceId": resource.identity.physical_id,
        "ResourceType": resource.blueprint.kind,
        "ModuleInfo": resource.blueprint.module.as_ref().map(|(kind, id)| {
            json!({ "TypeHierarchy": kind, "LogicalIdHierarchy": id })
        }),
    })
}
