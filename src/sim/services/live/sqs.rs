//! Queue policies.

use serde_json::json;

use super::policy;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::{ServiceView, World};

const POLICIES: &[(&str, &str)] =
    &[("AWS::SQS::QueuePolicy", "Queues"), ("AWS::SQS::QueueInlinePolicy", "Queue")];

/// Knows the `Policy` attribute only. With no attribute to give, SQS leaves out the whole map.
pub fn get_attributes(world: &World, request: &ApiRequest) -> ApiReply {
    let url = request.params.require("QueueUrl")?;
    let view = ServiceView::of_region(world, &request.scope);
    if !view.exists("AWS::SQS::Queue", url, POLICIES) {
        let message = "The specified queue does not exist.";
        return Err(ApiError::new(400, "QueueDoesNotExist", message));
    }
    let names = request.params.list("AttributeNames", usize::MAX)?;
    let policy = policy::stored(&view.attached(POLICIES, url))
        .filter(|_| names.contains(&"Policy") || names.contains(&"All"));
    Ok(json!({ "Attributes": policy.map(|it| json!({ "Policy": it.to_string() })) }))
}
