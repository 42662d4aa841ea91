//! Topic policies and subscriptions.

use serde_json::{Value, json};

use super::policy;
use crate::sim::ids;
use crate::sim::services::merged;
use crate::sim::template::as_text;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest, PageRequest};
use crate::sim::world::{ServiceView, World, items};

const TOPIC: &str = "AWS::SNS::Topic";
const SUBSCRIPTION: &str = "AWS::SNS::Subscription";
const SUBSCRIPTIONS: &[(&str, &str)] = &[(SUBSCRIPTION, "TopicArn")];
const POLICIES: &[(&str, &str)] =
    &[("AWS::SNS::TopicPolicy", "Topics"), ("AWS::SNS::TopicInlinePolicy", "TopicArn")];
const DEFAULT_ACTIONS: &str = "GetTopicAttributes SetTopicAttributes AddPermission \
    RemovePermission DeleteTopic Subscribe ListSubscriptionsByTopic Publish";

pub fn get_topic_attributes(world: &World, request: &ApiRequest) -> ApiReply {
    let (view, topic) = named_topic(world, request)?;
    let owner = &request.scope.account;
    let mut policy = policy::stored(&view.attached(POLICIES, topic))
        .unwrap_or_else(|| default_policy(topic, owner));
    for (number, statement) in (1..).zip(policy["Statement"].as_array_mut().into_iter().flatten()) {
        if let Some(fields) = statement.as_object_mut() {
            fields.entry("Sid").or_insert_with(|| format!("{number}").into());
        }
    }
    Ok(attributes(&json!({ "TopicArn": topic, "Owner": owner, "Policy": policy })))
}

pub fn list_subscriptions(world: &World, request: &ApiRequest) -> ApiReply {
    let (view, topic) = named_topic(world, request)?;
    let page = PageRequest::of(request, &world.limits, 100)?;
    Ok(page.reply("Subscriptions", subscriptions(view, topic), |it| {
        json!({
            "SubscriptionArn": it["SubscriptionArn"],
            "Owner": it["Owner"],
            "Protocol": it["Protocol"],
            "Endpoint": it["Endpoint"],
            "TopicArn": topic,
        })
    }))
}

pub fn get_subscription_attributes(world: &World, request: &ApiRequest) -> ApiReply {
    let arn = request.params.require("SubscriptionArn")?;
    let (topic, _) = arn.rsplit_once(':').ok_or_else(|| {
        ApiError::new(400, "InvalidParameter", "Invalid parameter: SubscriptionArn")
    })?;
    let view = ServiceView::of_region(world, &request.scope);
    let found = (subscriptions(view, topic).into_iter().find(|it| it["SubscriptionArn"] == arn))
        .ok_or_else(|| ApiError::new(404, "NotFound", "Subscription does not exist"))?;
    let defaults = json!({
        "TopicArn": topic,
        "RawMessageDelivery": false,
        "PendingConfirmation": false,
        "ConfirmationWasAuthenticated": true,
        "FilterPolicyScope": found.get("FilterPolicy").map(|_| "MessageAttributes"),
    });
    Ok(attributes(&merged(defaults, found)))
}

fn named_topic<'a>(
    world: &'a World,
    request: &'a ApiRequest,
) -> Result<(ServiceView<'a>, &'a str), ApiError> {
    let topic = request.params.require("TopicArn")?;
    if topic.split(':').nth(3) != Some(&request.scope.region) {
        return Err(ApiError::new(400, "InvalidParameter", "Invalid parameter: TopicArn"));
    }
    if topic.split(':').nth(4) != Some(&request.scope.account) {
        return Err(world.access.refuse(request, "resource-based"));
    }
    let view = ServiceView::of_region(world, &request.scope);
    match view.exists(TOPIC, topic, &[POLICIES, SUBSCRIPTIONS].concat()) {
        true => Ok((view, topic)),
        false => Err(ApiError::new(404, "NotFound", "Topic does not exist")),
    }
}

/// The topic's own subscriptions, then those that any account's stacks declare.
fn subscriptions(view: ServiceView<'_>, topic: &str) -> Vec<Value> {
    let view = view.in_every_account();
    let own = view.find(TOPIC, topic).into_iter().flat_map(|resource| {
        items(&resource.properties["Subscription"]).iter().map(move |it| {
            let arn = format!("{topic}:{}", ids::uuid((topic, it.to_string())));
            merged(json!({ "SubscriptionArn": arn, "Owner": resource.scope.account }), it.clone())
        })
    });
    let separate = view.attached(SUBSCRIPTIONS, topic).into_iter().map(|it| {
        merged(
            json!({ "SubscriptionArn": it.id, "Owner": it.scope.account }),
            it.properties.clone(),
        )
    });
    own.chain(separate).collect()
}

fn default_policy(topic: &str, owner: &str) -> Value {
    let actions: Value = DEFAULT_ACTIONS.split(' ').map(|name| format!("SNS:{name}")).collect();
    json!({
        "Version": "2008-10-17",
        "Id": "__default_policy_ID",
        "Statement": [{
            "Sid": "__default_statement_ID",
            "Effect": "Allow",
            "Principal": { "AWS": "*" },
            "Action": actions,
            "Resource": topic,
            "Condition": { "StringEquals": { "AWS:SourceOwner": owner } },
        }],
    })
}

/// Every value is a string, so a policy is JSON inside one.
fn attributes(fields: &Value) -> Value {
    let entries: Value = (fields.as_object().into_iter().flatten())
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| json!({ "key": key, "value": as_text(value) }))
        .collect();
    json!({ "Attributes": { "entry[]": entries } })
}
