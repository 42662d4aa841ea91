//! The inline and managed policies of roles, users and groups.

use std::collections::BTreeMap;

use itertools::Itertools;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::policy;
use crate::sim::template::as_text;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest, PageRequest};
use crate::sim::world::{ServiceView, World, links_to};

pub fn list_inline(world: &World, request: &ApiRequest) -> ApiReply {
    let names = inline_policies(world, request)?.into_keys();
    listing(world, request, "PolicyNames", names.map(Value::from))
}

pub fn get_inline(world: &World, request: &ApiRequest) -> ApiReply {
    let (noun, identity) = named_identity(request)?;
    let name = request.params.require("PolicyName")?;
    let mut document = inline_policies(world, request)?
        .remove(name)
        .ok_or_else(|| no_such_entity(&format!("{} policy", noun.to_lowercase()), name))?;
    document.sort_all_objects();
    let encoded = utf8_percent_encode(&document.to_string(), NON_ALPHANUMERIC).to_string();
    Ok(json!({ format!("{noun}Name"): identity, "PolicyName": name, "PolicyDocument": encoded }))
}

pub fn list_attached(world: &World, request: &ApiRequest) -> ApiReply {
    let arns = shared_list(world, request, "ManagedPolicyArns")?;
    let policies = (arns.iter().map(as_text).sorted().dedup())
        .map(|arn| json!({ "PolicyName": arn.rsplit('/').next(), "PolicyArn": arn }));
    listing(world, request, "AttachedPolicies", policies)
}

/// A policy that is put under a name in use replaces the earlier one.
fn inline_policies(
    world: &World,
    request: &ApiRequest,
) -> Result<BTreeMap<String, Value>, ApiError> {
    let policies = shared_list(world, request, "Policies")?;
    let named = |it: &Value| (as_text(&it["PolicyName"]), policy::document(&it["PolicyDocument"]));
    Ok(policies.iter().map(named).collect())
}

fn shared_list(world: &World, request: &ApiRequest, list: &str) -> Result<Vec<Value>, ApiError> {
    let (noun, name) = named_identity(request)?;
    let (view, kind) =
        (ServiceView::of_account(world, &request.scope), format!("AWS::IAM::{noun}"));
    let links = [links_to(&kind, "Policies"), links_to(&kind, "ManagedPolicyArns")].concat();
    if !view.exists(&kind, name, &links) {
        return Err(no_such_entity(&noun.to_lowercase(), name));
    }
    Ok(view.shared_list(&kind, name, list))
}

/// `Role`, `User` or `Group`, as the action says, and its name.
fn named_identity(request: &ApiRequest) -> Result<(&'static str, &str), ApiError> {
    let noun = ["User", "Group"].into_iter().find(|noun| request.action.contains(noun));
    let noun = noun.unwrap_or("Role");
    Ok((noun, request.params.require(&format!("{noun}Name"))?))
}

fn listing(
    world: &World,
    request: &ApiRequest,
    name: &str,
    rows: impl Iterator<Item = Value>,
) -> ApiReply {
    let (rows, marker) = PageRequest::after("Marker", request, &world.limits, 100)?.rows(rows);
    Ok(json!({ name: rows, "IsTruncated": marker.is_some(), "Marker": marker }))
}

pub fn no_such_entity(what: &str, name: &str) -> ApiError {
    ApiError::new(404, "NoSuchEntity", format!("The {what} with name {name} cannot be found."))
}
