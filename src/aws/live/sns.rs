//! A topic's policy and subscriptions.

use std::collections::BTreeMap;

use aws_sdk_sns::operation::list_subscriptions_by_topic::ListSubscriptionsByTopicOutput;
use futures_util::TryFutureExt;
use serde_json::json;

use super::{ItemPage, if_whole, parse_policy, unless_missing, without_nulls};
use crate::aws::{ApiAction, AwsClient};
use crate::model::Failure;
use crate::model::live::LiveItems;

const MISSING: &str = "NotFound";

pub async fn policy(client: &AwsClient, topic: &str) -> Result<LiveItems, Failure> {
    let client = in_region_of(client, topic);
    let reply = client.send(ApiAction::GetTopicAttributes, Some(topic), |aws| {
        let call = aws.sns().get_topic_attributes().topic_arn(topic).send();
        unless_missing(MISSING, if_whole(call, |reply| reply.attributes.is_some()))
    });
    let Some(reply) = reply.await? else { return Ok(None) };
    let policy = reply.attributes().and_then(|all| all.get("Policy"));
    let policy = policy.filter(|text| !text.is_empty()).map(|text| parse_policy(text, topic));
    Ok(Some(Vec::from_iter(policy.transpose()?)))
}

pub async fn subscriptions(client: &AwsClient, topic: &str) -> Result<LiveItems, Failure> {
    let page = |reply: ListSubscriptionsByTopicOutput| {
        let items = reply.subscriptions().iter().map(|it| {
            without_nulls(json!({
                "Protocol": it.protocol,
                "Endpoint": it.endpoint,
                "SubscriptionArn": it.subscription_arn,
            "Owner": it.owner,
            }))
        });
        ItemPage { items: items.collect(), next: reply.next_token }
    };
    let client = in_region_of(client, topic);
    let items = client.all_items(ApiAction::ListSubscriptionsByTopic, topic, |aws, token| {
        let call = aws.sns().list_subscriptions_by_topic().topic_arn(topic).set_next_token(token);
        unless_missing(
            MISSING,
            if_whole(call.send(), |reply| reply.subscriptions.is_some()).map_ok(page),
        )
    });
    items.await
}

pub async fn subscription_attributes(client: &AwsClient, arn: &str) -> Result<LiveItems, Failure> {
    let client = in_region_of(client, arn);
    let reply = client.send(ApiAction::GetSubscriptionAttributes, Some(arn), |aws| {
        let call = aws.sns().get_subscription_attributes().subscription_arn(arn);
        unless_missing(MISSING, if_whole(call.send(), |reply| reply.attributes.is_some()))
    });
    let attributes = reply.await?.map(|reply| reply.attributes.unwrap_or_default());
    Ok(attributes.map(|mut all| {
        // An empty value is how an attribute is unset.
        all.retain(|_, value| !value.is_empty());
        vec![json!(BTreeMap::from_iter(all))]
    }))
}

fn in_region_of(client: &AwsClient, arn: &str) -> AwsClient {
    client.in_target_region(arn.split(':').nth(3))
}
