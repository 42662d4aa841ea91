//! A topic's policy and subscriptions.

use std::collections::BTreeMap;

use futures_util::TryFutureExt;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{ItemPage, if_whole, parse_policy, unless_missing, without_nulls};
use crate::aws::alerts::SNS_VERSION;
use crate::aws::signed::{SignedRequest, XmlList, xml};
use crate::aws::{ApiAction, AwsClient};
use crate::model::Failure;
use crate::model::live::LiveItems;

const MISSING: &str = "NotFound";

#[derive(Deserialize)]
struct Reply<T> {
    #[serde(
        rename = "GetTopicAttributesResult",
        alias = "GetSubscriptionAttributesResult",
        alias = "ListSubscriptionsByTopicResult"
    )]
    result: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AttributeList {
    attributes: XmlList<Attribute>,
}

#[derive(Deserialize)]
struct Attribute {
    key: String,
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SubscriptionList {
    subscriptions: XmlList<Subscription>,
    next_token: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Subscription {
    protocol: Option<String>,
    endpoint: Option<String>,
    subscription_arn: Option<String>,
    owner: Option<String>,
}

pub async fn policy(client: &AwsClient, topic: &str) -> Result<LiveItems, Failure> {
    let read = attributes(client, ApiAction::GetTopicAttributes, "TopicArn", topic);
    let Some(attributes) = read.await? else { return Ok(None) };
    let policy = attributes.get("Policy").map(|text| parse_policy(text, topic));
    Ok(Some(Vec::from_iter(policy.transpose()?)))
}

pub async fn subscriptions(client: &AwsClient, topic: &str) -> Result<LiveItems, Failure> {
    let page = |Reply { result }: Reply<SubscriptionList>| {
        let items = result.subscriptions.items.iter().map(|item| without_nulls(json!(item)));
        ItemPage { items: items.collect(), next: result.next_token }
    };
    let (client, action) = (in_region_of(client, topic), ApiAction::ListSubscriptionsByTopic);
    let items = client.all_items(action, topic, |aws, token| {
        let parameters = [("TopicArn", Some(topic)), ("NextToken", token.as_deref())];
        let request = SignedRequest::query(aws, action, SNS_VERSION, &parameters);
        unless_missing(MISSING, request.send(xml).map_ok(page))
    });
    items.await
}

pub async fn subscription_attributes(client: &AwsClient, arn: &str) -> Result<LiveItems, Failure> {
    let read = attributes(client, ApiAction::GetSubscriptionAttributes, "SubscriptionArn", arn);
    Ok(read.await?.map(|attributes| vec![json!(attributes)]))
}

/// Leaves out those with an empty value, which is how an attribute is unset.
async fn attributes(
    client: &AwsClient,
    action: ApiAction,
    parameter: &str,
    arn: &str,
) -> Result<Option<BTreeMap<String, String>>, Failure> {
    let client = in_region_of(client, arn);
    let reply = client.send(action, Some(arn), |aws| {
        let request = SignedRequest::query(aws, action, SNS_VERSION, &[(parameter, Some(arn))]);
        // Every topic and subscription has some.
        let is_whole = |reply: &Reply<AttributeList>| !reply.result.attributes.items.is_empty();
        unless_missing(MISSING, if_whole(request.send(xml), is_whole))
    });
    Ok(reply.await?.map(|reply| {
        let set = reply.result.attributes.items.into_iter().filter(|item| !item.value.is_empty());
        set.map(|Attribute { key, value }| (key, value)).collect()
    }))
}

fn in_region_of(client: &AwsClient, arn: &str) -> AwsClient {
    client.in_target_region(arn.split(':').nth(3))
}
