//! Queue policies.

use serde_json::json;

use super::policy;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::{ServiceView, World};

const POLICIES: &[(&str, &str)] =
    &[("AWS::SQS::QueuePolicy", "Queues"), ("AWS::SQS::QueueInlinePolicy", "Queue")];

/// Knows only `Policy` and `QueueArn`. With no attribute to give, SQS leaves out the whole map.
pub fn get_attributes(world: &World, request: &ApiRequest) -> ApiReply {
    let url = request.params.require("QueueUrl")?;
    let view = ServiceView::of_region(world, &request.scope);
    if !view.exists("AWS::SQS::Queue", url, POLICIES) {
        let message = "The specified queue does not exist.";
        return Err(ApiError::new(400, "QueueDoesNotExist", message));
    }
    let names = request.params.list("AttributeNames", usize::MAX)?;
    let is_wanted = |name| names.contains(&name) || names.contains(&"All");
    let policy = policy::stored(&view.attached(POLICIES, url)).filter(|_| is_wanted("Policy"));
    let name = url.rsplit('/').next().unwrap_or_default();
    let arn = is_wanted("QueueArn").then(|| request.scope.arn("sqs", name));
    if policy.is_none() && arn.is_none() {
        return Ok(json!({}));
    }
    let policy = policy.map(|policy| policy.to_string());
    Ok(json!({ "Attributes": { "Policy": policy, "QueueArn": arn } }))
}
