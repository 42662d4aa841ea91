//! A stack's policy, template summary and events.

use std::cmp::Reverse;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use super::stacks::{capabilities, identification};
use super::{merged, named_stack, page};
use crate::sim::clock::SimulatedTime;
use crate::sim::ids;
use crate::sim::template::as_text;
use crate::sim::wire::{ApiReply, ApiRequest};
use crate::sim::world::{DeployedStack, World};

const DEPLOYMENT_TIME: Duration = Duration::from_secs(90);

pub fn stack_policy(world: &World, request: &ApiRequest) -> ApiReply {
    let policy = &named_stack(world, request)?.blueprint.policy;
    Ok(json!({ "StackPolicyBody": policy.as_ref().map(|policy| format!("{policy:#}")) }))
}

pub fn template_summary(world: &World, request: &ApiRequest) -> ApiReply {
    let stack = named_stack(world, request)?;
    let document = stack.template.document();
    let parameters = stack.template.section("Parameters").map(|(key, declaration)| {
        json!({
            "ParameterKey": key,
            "ParameterType": declaration["Type"],
            "DefaultValue": declaration.get("Default").map(as_text),
            "Description": declaration["Description"],
            "NoEcho": as_text(&declaration["NoEcho"]) == "true",
        })
    });
    Ok(json!({
        "Description": document["Description"],
        "Version": "2010-09-09",
        "Parameters": parameters.collect::<Value>(),
        "Capabilities": capabilities(stack),
        "ResourceTypes": stack.inventory().map(|resource| &resource.blueprint.kind).unique().collect_vec(),
        "DeclaredTransforms": match &document["Transform"] {
            Value::String(only) => json!([only]),
            list => list.clone(),
        },
    }))
}

pub fn events(world: &World, request: &ApiRequest) -> ApiReply {
    let stack = named_stack(world, request)?;
    let mut events = deployment_events(stack, world.now);
    for failure in &stack.blueprint.hook_failures {
        let hook = world.directory.hooks.iter().find(|hook| hook.name == failure.hook);
        let fields = json!({
            "ResourceStatus": "UPDATE_IN_PROGRESS",
            "HookType": failure.hook,
            "HookStatus": "HOOK_COMPLETE_FAILED",
            "HookStatusReason": failure.reason,
            "HookInvocationPoint": "PRE_PROVISION",
            "HookFailureMode": hook.map_or("FAIL", |hook| &hook.mode),
        });
        events
            .push((failure.at, merged(identification(stack.resource(&failure.resource)?), fields)));
    }
    events.reverse();
    events.sort_by_key(|(at, _)| Reverse(*at));
    Ok(page(world, request)?.reply("StackEvents", events, |(at, event)| {
        let common = json!({
            "EventId": ids::uuid((at, event.to_string())),
            "StackId": stack.id,
            "StackName": stack.name,
            "Timestamp": world.clock.iso(at),
        });
        merged(common, event)
    }))
}

/// The stack's creation, and its last update.
fn deployment_events(stack: &DeployedStack, now: SimulatedTime) -> Vec<(SimulatedTime, Value)> {
    let own = |status: &str, reason: Option<&str>| {
        json!({
            "LogicalResourceId": stack.name,
            "PhysicalResourceId": stack.id,
            "ResourceType": "AWS::CloudFormation::Stack",
            "ResourceStatus": status,
            "ResourceStatusReason": reason,
        })
    };
    let created = stack.blueprint.created;
    let mut events = vec![(created, own("CREATE_IN_PROGRESS", Some("User Initiated")))];
    events.extend(resource_events(stack));
    if let Some(updated) = stack.updated {
        events.push((created + DEPLOYMENT_TIME, own("CREATE_COMPLETE", None)));
        events.push((updated, own("UPDATE_IN_PROGRESS", Some("User Initiated"))));
    }
    if !stack.status.ends_with("IN_PROGRESS") {
        let ended = (stack.updated.unwrap_or(created) + DEPLOYMENT_TIME).min(now);
        events.push((ended, own(&stack.status, stack.blueprint.status_reason.as_deref())));
    }
    events
}

/// One event for each time that a resource was deployed. An import applies no properties.
fn resource_events(stack: &DeployedStack) -> Vec<(SimulatedTime, Value)> {
    let hidden = hidden_values(stack);
    let mut events = Vec::new();
    for resource in stack.inventory() {
        let mut log = |at, status: &str, properties| {
            let is_logged = !stack.blueprint.events_lack_properties && status != "IMPORT_COMPLETE";
            let properties = is_logged.then(|| as_logged(properties, &hidden).to_string());
            let fields = json!({ "ResourceStatus": status, "ResourceProperties": properties });
            events.push((at, merged(identification(resource), fields)));
        };
        let mut status = resource.first_status();
        for (at, properties) in &resource.earlier {
            log(*at, status, properties);
            status = "UPDATE_COMPLETE";
        }
        log(resource.updated, stack.status_of(resource), &resource.expected);
    }
    events
}

/// Each value of a NoEcho parameter or a dynamic reference, with what events show in its place.
fn hidden_values(stack: &DeployedStack) -> Vec<(&str, &str)> {
    let declarations = &stack.template.document()["Parameters"];
    let parameters = (stack.parameters.iter())
        .filter(|(key, value)| as_text(&declarations[key]["NoEcho"]) == "true" && !value.is_empty())
        .map(|(_, value)| (value.as_str(), "****"));
    let references = (stack.blueprint.dynamic_references.iter())
        .map(|(reference, value)| (value.as_str(), reference.as_str()));
    parameters.chain(references).collect()
}

/// In an event every scalar is a string.
fn as_logged(value: &Value, hidden: &[(&str, &str)]) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| as_logged(item, hidden)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.clone(), as_logged(field, hidden))).collect()
        }
        scalar => (hidden.iter())
            .fold(as_text(scalar), |text, (secret, shown)| text.replace(secret, shown))
            .into(),
    }
}
