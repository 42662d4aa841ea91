//! A queue's policy.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::{if_whole, parse_policy, unless_missing};
use crate::aws::convert::present;
use crate::aws::signed::{self, SignedRequest};
use crate::aws::{ApiAction, AwsClient};
use crate::model::live::LiveItems;
use crate::model::{Cause, Failure};

const MISSING: &str = "AWS.SimpleQueueService.NonExistentQueue";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    attributes: BTreeMap<String, String>,
}

/// The URL comes from a template, so it is only ever a parameter and never the host to call.
pub async fn policy(client: &AwsClient, url: &str) -> Result<LiveItems, Failure> {
    let host = url.strip_prefix("https://sqs.").and_then(|rest| rest.split_once(".amazonaws."));
    let client = client.in_target_region(host.map(|(region, _)| region));
    let action = ApiAction::GetQueueAttributes;
    let reply = client.send(action, Some(url), |aws| {
        // Every queue has an ARN, which tells a queue without a policy from a reply without a body.
        let request = json!({ "QueueUrl": url, "AttributeNames": ["Policy", "QueueArn"] });
        let call = SignedRequest::json(aws, action, "AmazonSQS", request).send(signed::json);
        unless_missing(MISSING, if_whole(call, |reply: &Reply| !reply.attributes.is_empty()))
    });
    let Some(mut reply) = reply.await? else {
        // For a queue of another account, SQS gives this code for a denial too.
        if url.rsplit('/').nth(1) == Some(&client.scope().account) {
            return Ok(None);
        }
        let message = format!("{url} is missing, or its account denies sqs:GetQueueAttributes.");
        return Err(Failure::new(Cause::Denied, message));
    };
    let policy = present(reply.attributes.remove("Policy")).map(|text| parse_policy(&text, url));
    Ok(Some(Vec::from_iter(policy.transpose()?)))
}
