//! `CreateChangeSet`, with the checks that make a careless request fail.

use serde_json::json;

use super::stack_key;
use super::stacks::capabilities;
use crate::sim::ids;
use crate::sim::template::{StoredTemplate, as_text};
use crate::sim::wire::{ApiError, ApiReply, ApiRequest, Params};
use crate::sim::world::{
    DeployedStack, PlannedChange, ProposedUpdate, StackKey, StoredChangeSet, World,
};

const MAX_TEMPLATE_BODY: usize = 51_200;

pub fn create(world: &mut World, request: &ApiRequest) -> ApiReply {
    let key = stack_key(world, request)?;
    let (stack, params) = (&world.stacks[key], &request.params);
    let name = valid_name(params)?;
    if let Some(existing) = world.change_sets.iter().find(|it| it.stack == key && it.name == name) {
        return match params.get("ClientToken") {
            token @ Some(_) if token == existing.client_token.as_deref() => {
                Ok(json!({ "Id": existing.id, "StackId": stack.id }))
            }
            _ => Err(ApiError::new(
                400,
                "AlreadyExistsException",
                format!("ChangeSet {name} already exists"),
            )),
        };
    }
    if stack.ensure_checkable().is_err() || stack.status.ends_with("FAILED") {
        let message =
            format!("Stack:{} is in {} state and can not be updated.", stack.id, stack.status);
        return Err(ApiError::validation(message));
    }
    ensure_capabilities(stack, params)?;
    let template = template(stack, params)?;
    let parameters = parameters(stack, &template, params)?;

    let reverts_drift = params.get("DeploymentMode") == Some("REVERT_DRIFT");
    let proposal = ProposedUpdate { template: &template, parameters: &parameters, reverts_drift };
    let mut root = draft(world, key, name, &proposal);
    root.client_token = params.get("ClientToken").map(str::to_owned);
    let mut nested = Vec::new();
    if params.get("IncludeNestedStacks") == Some("true") {
        include_nested(world, &mut root, &mut nested);
    }
    let reply = json!({ "Id": root.id, "StackId": stack.id });
    world.change_sets.push(root);
    world.change_sets.append(&mut nested);
    Ok(reply)
}

fn draft(world: &World, key: StackKey, name: &str, proposal: &ProposedUpdate) -> StoredChangeSet {
    let stack = &world.stacks[key];
    let unique = ids::uuid((&stack.id, name, world.now));
    StoredChangeSet {
        id: stack.scope.arn("cloudformation", &format!("changeSet/{name}/{unique}")),
        name: name.into(),
        client_token: None,
        stack: key,
        root_id: None,
        parent_id: None,
        reverts_drift: proposal.reverts_drift,
        created: world.now,
        ready: world.now + world.limits.time_for(&stack.id),
        changes: proposal.plan(stack),
    }
}

/// Gives each nested stack that would change a change set of its own.
fn include_nested(world: &World, parent: &mut StoredChangeSet, found: &mut Vec<StoredChangeSet>) {
    for (position, resource) in world.stacks[parent.stack].resources.iter().enumerate() {
        let Some(key) = world.stacks.by_id(&resource.identity.physical_id) else { continue };
        let stack = &world.stacks[key];
        if stack.blueprint.not_examined {
            parent.changes.retain(|change| change.resource != position);
            parent.changes.push(PlannedChange::new(position, "Modify"));
            continue;
        }
        let proposal = ProposedUpdate {
            template: stack.processed(),
            parameters: &stack.parameters,
            reverts_drift: parent.reverts_drift,
        };
        let mut child = StoredChangeSet {
            root_id: Some(parent.root_id.as_ref().unwrap_or(&parent.id).clone()),
            parent_id: Some(parent.id.clone()),
            ready: parent.ready,
            ..draft(world, key, &format!("{}-{}", parent.name, resource.blueprint.id), &proposal)
        };
        include_nested(world, &mut child, found);
        if !child.changes.is_empty() {
            parent.changes.retain(|change| change.resource != position);
            let nested_change_set = Some(child.id.clone());
            parent.changes.push(PlannedChange {
                nested_change_set,
                ..PlannedChange::new(position, "Modify")
            });
            found.push(child);
        }
    }
}

fn valid_name(params: &Params) -> Result<&str, ApiError> {
    let name = params.require("ChangeSetName")?;
    let valid = name.len() <= 128
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
    let rule = "satisfy regular expression pattern: [a-zA-Z][-a-zA-Z0-9]*";
    valid.then_some(name).ok_or_else(|| ApiError::constraint("ChangeSetName", rule))
}

fn ensure_capabilities(stack: &DeployedStack, params: &Params) -> Result<(), ApiError> {
    let given = params.list("Capabilities", usize::MAX)?;
    let has = |needed: &str| given.contains(&needed) || given.contains(&"CAPABILITY_NAMED_IAM");
    // A change set does not need CAPABILITY_AUTO_EXPAND.
    match capabilities(stack).into_iter().find(|needed| needed.ends_with("_IAM") && !has(needed)) {
        Some(missing) => {
            let message = format!("Requires capabilities : [{missing}]");
            Err(ApiError::new(400, "InsufficientCapabilitiesException", message))
        }
        None => Ok(()),
    }
}

fn template(stack: &DeployedStack, params: &Params) -> Result<StoredTemplate, ApiError> {
    match (params.get("TemplateBody"), params.get("UsePreviousTemplate") == Some("true")) {
        (None, true) => Ok(stack.processed().clone()),
        (Some(body), false) if body.len() > MAX_TEMPLATE_BODY => {
            let rule = format!("have length less than or equal to {MAX_TEMPLATE_BODY}");
            Err(ApiError::constraint("TemplateBody", &rule))
        }
        (Some(body), false) if body == stack.template.body() => Ok(stack.processed().clone()),
        (Some(_), false) if stack.blueprint.processed.is_some() => {
            Err(ApiError::validation("The simulator expands no template but the stack's own."))
        }
        (Some(body), false) => StoredTemplate::try_from(body.to_owned())
            .map_err(|error| ApiError::validation(format!("Template format error: {error}"))),
        _ => Err(ApiError::validation(
            "Exactly one of TemplateBody or UsePreviousTemplate must be specified.",
        )),
    }
}

/// A parameter that is left out falls back to its default, not to its present value.
fn parameters(
    stack: &DeployedStack,
    template: &StoredTemplate,
    params: &Params,
) -> Result<Vec<(String, String)>, ApiError> {
    let given = params.structures("Parameters");
    (stack.parameters.iter())
        .map(|(key, previous)| {
            let value = match given.iter().find(|entry| entry.get("ParameterKey") == Some(key)) {
                Some(entry) if entry.get("UsePreviousValue") == Some("true") => {
                    Some(previous.clone())
                }
                Some(entry) => entry.get("ParameterValue").map(str::to_owned),
                None => template.document()["Parameters"][key].get("Default").map(as_text),
            };
            let missing = || ApiError::validation(format!("Parameters: [{key}] must have values"));
            Ok((key.clone(), value.ok_or_else(missing)?))
        })
        .collect()
}
