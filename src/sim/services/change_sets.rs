//! Reading and deleting change sets. There is no way to execute one.

use serde_json::{Value, json};

use super::stacks::{capabilities, identification, parameters};
use super::{merged, page, stack_key};
use crate::sim::blueprint::HookBlueprint;
use crate::sim::template::as_text;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::{DeployedResource, PlannedChange, PlannedEdit, StoredChangeSet, World};

const NO_CHANGES: &str = "The submitted information didn't contain changes. \
    Submit different information to create a change set.";

/// With `IncludePropertyValues`, AWS can leave out resources, and the reason for a failure.
pub fn describe(world: &World, request: &ApiRequest) -> ApiReply {
    let change_set = named(world, request)?;
    let stack = &world.stacks[change_set.stack];
    let with_values = request.params.get("IncludePropertyValues") == Some("true");
    let listed = planned(world, change_set).iter().filter(|change| {
        !(with_values && stack.resources[change.resource].blueprint.omitted_with_values)
    });
    let changes = page(world, request)?.reply("Changes", listed, |change| {
        let resource = &stack.resources[change.resource];
        let declared = stack.processed().document()["Resources"][&resource.blueprint.id]
            .get("UpdateReplacePolicy");
        let policy = format!("ReplaceAnd{}", declared.map_or("Delete".into(), as_text));
        let mut fields = resource_change(change_set, change, resource, with_values);
        fields["PolicyAction"] = change.replaces().then_some(policy).into();
        json!({
            "Type": "Resource",
            "HookInvocationCount": hooks(world, change, resource).count(),
            "ResourceChange": fields,
        })
    });
    let (status, execution, reason) =
        match (is_ready(world, change_set), change_set.changes.is_empty()) {
            (false, _) => ("CREATE_IN_PROGRESS", "UNAVAILABLE", None),
            (true, true) => ("FAILED", "UNAVAILABLE", (!with_values).then_some(NO_CHANGES)),
            (true, false) if change_set.root_id.is_some() => {
                ("CREATE_COMPLETE", "UNAVAILABLE", None)
            }
            (true, false) => ("CREATE_COMPLETE", "AVAILABLE", None),
        };
    let drifted = change_set
        .changes
        .iter()
        .any(|it| it.drift_status.as_ref().is_some_and(|it| it != "IN_SYNC"));
    let state = json!({
        "Status": status,
        "ExecutionStatus": execution,
        "StatusReason": reason,
        "CreationTime": world.clock.iso(change_set.created),
        "Parameters": parameters(&stack.template, &stack.parameters),
        "Capabilities": capabilities(stack),
        "ParentChangeSetId": change_set.parent_id,
        "RootChangeSetId": change_set.root_id,
        "DeploymentMode": change_set.reverts_drift.then_some("REVERT_DRIFT"),
        "StackDriftStatus": change_set.reverts_drift.then_some(if drifted { "DRIFTED" } else { "IN_SYNC" }),
    });
    Ok(merged(merged(names(world, change_set), state), changes))
}

pub fn describe_hooks(world: &World, request: &ApiRequest) -> ApiReply {
    let change_set = named(world, request)?;
    let invocations = planned(world, change_set).iter().flat_map(|change| {
        let resource = &world.stacks[change_set.stack].resources[change.resource];
        hooks(world, change, resource).map(move |hook| (hook, change, resource))
    });
    let mut reply =
        page(world, request)?.reply("Hooks", invocations, |(hook, change, resource)| {
            json!({
                "InvocationPoint": "PRE_PROVISION",
                "FailureMode": hook.mode,
                "TypeName": hook.name,
                "TargetDetails": { "TargetType": "RESOURCE", "ResourceTargetDetails": {
                    "LogicalResourceId": resource.blueprint.id,
                    "ResourceType": resource.blueprint.kind,
                    "ResourceAction": change.action,
                }},
            })
        });
    reply["Status"] = if is_ready(world, change_set) { "PLANNED" } else { "PLANNING" }.into();
    Ok(merged(names(world, change_set), reply))
}

/// Deleting one that is already gone succeeds.
pub fn delete(world: &mut World, request: &ApiRequest) -> ApiReply {
    let Some(change_set) = find(world, request)? else { return Ok(json!({})) };
    if !is_ready(world, change_set) {
        let message = "Cannot delete ChangeSet in status CREATE_IN_PROGRESS";
        return Err(ApiError::new(400, "InvalidChangeSetStatus", message));
    }
    if change_set.root_id.is_some() {
        return Err(ApiError::validation(
            "Nested change sets must be deleted from the root change set",
        ));
    }
    let id = change_set.id.clone();
    world.change_sets.retain(|other| *other.root_id.as_ref().unwrap_or(&other.id) != id);
    Ok(json!({}))
}

fn find<'a>(
    world: &'a World,
    request: &ApiRequest,
) -> Result<Option<&'a StoredChangeSet>, ApiError> {
    let name = request.params.require("ChangeSetName")?;
    let mut own =
        world.change_sets.iter().filter(|it| world.stacks[it.stack].scope == request.scope);
    if name.starts_with("arn:") {
        return Ok(own.find(|change_set| change_set.id == name));
    }
    let key = stack_key(world, request)?;
    Ok(own.find(|change_set| change_set.stack == key && change_set.name == name))
}

fn named<'a>(world: &'a World, request: &ApiRequest) -> Result<&'a StoredChangeSet, ApiError> {
    let name = request.params.require("ChangeSetName")?;
    find(world, request)?.ok_or_else(|| {
        ApiError::new(404, "ChangeSetNotFound", format!("ChangeSet [{name}] does not exist"))
    })
}

fn is_ready(world: &World, change_set: &StoredChangeSet) -> bool {
    change_set.ready <= world.now && !world.jobs_held
}

fn planned<'a>(world: &World, change_set: &'a StoredChangeSet) -> &'a [PlannedChange] {
    if is_ready(world, change_set) { &change_set.changes } else { &[] }
}

fn hooks<'a>(
    world: &'a World,
    change: &PlannedChange,
    resource: &'a DeployedResource,
) -> impl Iterator<Item = &'a HookBlueprint> + use<'a> {
    let provisions = change.action != "SyncWithActual";
    world
        .directory
        .hooks
        .iter()
        .filter(move |hook| provisions && hook.types.contains(&resource.blueprint.kind))
}

fn names(world: &World, change_set: &StoredChangeSet) -> Value {
    let stack = &world.stacks[change_set.stack];
    json!({
        "ChangeSetId": change_set.id,
        "ChangeSetName": change_set.name,
        "StackId": stack.id,
        "StackName": stack.name,
    })
}

fn resource_change(
    change_set: &StoredChangeSet,
    change: &PlannedChange,
    resource: &DeployedResource,
    with_values: bool,
) -> Value {
    let context = |properties: &Value| {
        (with_values && !properties.is_null())
            .then(|| json!({ "Properties": properties }).to_string())
    };
    let details =
        change.edits.iter().map(|edit| detail(edit, change_set.reverts_drift, with_values));
    let ignored = (change.ignored.iter())
        .map(|(path, reason)| json!({ "Path": format!("/Properties{path}"), "Reason": reason }));
    let replacement = if change.replaces() { "True" } else { "False" };
    let fields = json!({
        "Action": change.action,
        "Replacement": (change.action == "Modify").then_some(replacement),
        "Scope": (!change.edits.is_empty()).then_some(["Properties"]),
        "ResourceDriftStatus": change.drift_status,
        "ResourceDriftIgnoredAttributes": ignored.collect::<Value>(),
        "Details": details.collect::<Value>(),
        "ChangeSetId": change.nested_change_set,
        "BeforeContext": change.before.as_ref().map(context),
        "AfterContext": context(&change.after),
    });
    merged(identification(resource), fields)
}

fn detail(
    PlannedEdit { difference, replaces }: &PlannedEdit,
    reverts_drift: bool,
    with_values: bool,
) -> Value {
    // What drift added, the deployment removes.
    let (kind, before, after) = match difference.difference_type.as_str() {
        "ADD" => ("Remove", Some(&difference.actual_value), None),
        "REMOVE" => ("Add", None, Some(&difference.expected_value)),
        _ => ("Modify", Some(&difference.actual_value), Some(&difference.expected_value)),
    };
    let mut target = json!({
        "Attribute": "Properties",
        "Name": difference.property(),
        "RequiresRecreation": if *replaces { "Always" } else { "Never" },
    });
    if with_values {
        let values = json!({
            "Path": format!("/Properties{}", difference.property_path),
            "AttributeChangeType": kind,
            "BeforeValue": before,
            "AfterValue": after,
            "BeforeValueFrom": reverts_drift.then_some("ACTUAL_STATE"),
            "AfterValueFrom": reverts_drift.then_some("TEMPLATE"),
            "Drift": (reverts_drift && before != after).then(|| json!({ "PreviousValue": after, "ActualValue": before })),
        });
        target = merged(target, values);
    }
    json!({ "Target": target, "Evaluation": "Static", "ChangeSource": "DirectModification" })
}
