//! A queue's policy.

use aws_sdk_sqs::types::QueueAttributeName;

use super::{if_whole, parse_policy, unless_missing};
use crate::aws::{ApiAction, AwsClient};
use crate::model::live::LiveItems;
use crate::model::{Cause, Failure};

const MISSING: &str = "AWS.SimpleQueueService.NonExistentQueue";

/// The URL comes from a template, so it is only ever a parameter and never the host to call.
pub async fn policy(client: &AwsClient, url: &str) -> Result<LiveItems, Failure> {
    let host = url.strip_prefix("https://sqs.").and_then(|rest| rest.split_once(".amazonaws."));
    let client = client.in_target_region(host.map(|(region, _)| region));
    let reply = client.send(ApiAction::GetQueueAttributes, Some(url), |aws| {
        let call = aws.sqs().get_queue_attributes().queue_url(url);
        // Every queue has an ARN, which tells a queue without a policy from a reply without a body.
        let call = call
            .attribute_names(QueueAttributeName::Policy)
            .attribute_names(QueueAttributeName::QueueArn);
        unless_missing(
            MISSING,
            if_whole(call.send(), |reply| reply.attributes().is_some_and(|all| !all.is_empty())),
        )
    });
    let Some(reply) = reply.await? else {
        // For a queue of another account, SQS gives this code for a denial too.
        if url.rsplit('/').nth(1) == Some(&client.scope().account) {
            return Ok(None);
        }
        let message = format!("{url} is missing, or its account denies sqs:GetQueueAttributes.");
        return Err(Failure::new(Cause::Denied, message));
    };
    let policy = reply.attributes().and_then(|all| all.get(&QueueAttributeName::Policy));
    let policy = policy.filter(|text| !text.is_empty()).map(|text| parse_policy(text, url));
    Ok(Some(Vec::from_iter(policy.transpose()?)))
}
