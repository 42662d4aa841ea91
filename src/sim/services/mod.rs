//! The AWS actions that the simulator answers. None of them changes a resource.

mod drift;
mod organizations;
mod stacks;
mod sts;

use serde_json::Value;

use super::wire::{ApiError, Page, Reply, Request};
use super::world::{DeployedStack, StackKey, World};

pub fn answer(world: &mut World, request: &Request) -> Reply {
    match request.iam_action().as_str() {
        "cloudformation:ListStacks" => stacks::list(world, request),
        "cloudformation:DescribeStacks" => stacks::describe(world, request),
        "cloudformation:ListStackResources" => stacks::list_resources(world, request),
        "cloudformation:DescribeStackResource" => stacks::describe_resource(world, request),
        "cloudformation:GetTemplate" => stacks::get_template(world, request),

        "cloudformation:DetectStackDrift" => drift::detect(world, request),
        "cloudformation:DescribeStackDriftDetectionStatus" => drift::status(world, request),
        "cloudformation:DescribeStackResourceDrifts" => drift::records(world, request),
        "cloudformation:DetectStackResourceDrift" => drift::detect_resource(world, request),

        "sts:GetCallerIdentity" => Ok(sts::caller_identity(world, request)),
        "sts:AssumeRole" => sts::assume_role(world, request),
        "organizations:DescribeOrganization" => organizations::describe(world, request),
        "organizations:ListAccounts" => organizations::list_accounts(world, request),
        "organizations:ListParents" => organizations::list_parents(world, request),
        "organizations:DescribeOrganizationalUnit" => organizations::describe_unit(world, request),
        "account:ListRegions" => organizations::list_regions(world, request),
        _ => Err(ApiError::invalid_action(request)),
    }
}

fn stack_key(world: &World, request: &Request) -> Result<StackKey, ApiError> {
    let name = request.params.require("StackName")?;
    (world.stacks.find(&request.scope, name))
        .ok_or_else(|| ApiError::validation(format!("Stack [{name}] does not exist")))
}

fn named_stack<'a>(world: &'a World, request: &Request) -> Result<&'a DeployedStack, ApiError> {
    Ok(&world.stacks[stack_key(world, request)?])
}

/// A page of one of CloudFormation's listings.
fn page(world: &World, request: &Request) -> Result<Page, ApiError> {
    Page::of(request, &world.limits, 100)
}

/// The fields of both objects.
fn merged(mut first: Value, second: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (first.as_object_mut(), second) {
        fields.extend(more);
    }
    first
}
