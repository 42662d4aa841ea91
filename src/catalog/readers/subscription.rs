//! The subscriptions of a topic.

use serde_json::Value;

use super::{Excuse, ItemsByRead, LiveList, LiveReader};
use crate::catalog::values::{UNKNOWN, member, names, parsed, update};
use crate::model::live::LiveRead;
use crate::model::{Declaration, Scope, StackId};

const TOPIC: &str = "AWS::SNS::Topic";

/// The attributes that are compared, each with the value that means "not set".
const ATTRIBUTES: [(&str, &str); 7] = [
    ("DeliveryPolicy", "{}"),
    ("FilterPolicy", "{}"),
    ("FilterPolicyScope", "MessageAttributes"),
    ("RawMessageDelivery", "false"),
    ("RedrivePolicy", "{}"),
    ("ReplayPolicy", "{}"),
    ("SubscriptionRoleArn", ""),
];

pub struct Subscriptions;

impl LiveReader for Subscriptions {
    fn holders(&self) -> &'static [&'static str] {
        &[TOPIC]
    }

    fn attachments(&self) -> &'static [&'static str] {
        &["AWS::SNS::Subscription"]
    }

    fn checks(&self) -> &'static [&'static str] {
        self.attachments()
    }

    fn needs(&self, resource_type: &str) -> &'static [&'static str] {
        if resource_type == TOPIC { &["Subscription"] } else { &["TopicArn", "Endpoint"] }
    }

    fn lists(&self, resource: &Declaration) -> Vec<LiveList> {
        let topics = match resource.resource_type == TOPIC {
            true => vec![resource.physical_id.clone()],
            false => names(resource, &["TopicArn"]),
        };
        let list = |arn| LiveList { read: LiveRead::Subscriptions(arn), path: "/Subscription" };
        topics.into_iter().map(list).collect()
    }

    /// A subscription is read by its own ARN, since its topic may be another account's.
    fn reads(&self, resource: &Declaration) -> Vec<LiveRead> {
        let id = resource.physical_id.clone();
        vec![match resource.resource_type == TOPIC {
            true => LiveRead::Subscriptions(id),
            false if id.starts_with("arn:") => LiveRead::SubscriptionAttributes(id),
            false => LiveRead::SubscriptionAttributes(UNKNOWN.to_owned()),
        }]
    }

    /// SNS goes on listing a subscription for a while after it is deleted.
    fn items(&self, _: &LiveList, reply: &[Value]) -> Vec<Value> {
        let mut items = reply.to_vec();
        items.retain(|item| item["SubscriptionArn"] != "Deleted");
        items.iter_mut().for_each(|item| update(item, "Owner", &Value::Null));
        items
    }

    fn key(&self, item: &Value) -> Vec<String> {
        let endpoint = member(item, "Endpoint").unwrap_or_default();
        // SNS hides the password in a URL.
        let host = endpoint.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        let endpoint = match host.and_then(|host| host.rsplit_once('@')) {
            Some((credentials, _)) => endpoint.replacen(&format!("{credentials}@"), "", 1),
            None => endpoint,
        };
        vec![member(item, "Protocol").unwrap_or_default().to_lowercase(), endpoint]
    }

    fn excuse(&self, _: &LiveList, item: &Value, _: &Declaration, _: &Scope) -> Option<Excuse> {
        let reason = "AWS's chat integration subscribes to the topics of a channel";
        (item["Endpoint"] == "https://global.sns-api.chatbot.amazonaws.com")
            .then_some(Excuse::Service(reason))
    }

    fn caution(&self, item: &Value, reply: &[Value], stack: &StackId) -> Option<String> {
        let listed = reply.iter().find(|listed| self.key(listed) == self.key(item));
        let of_endpoint = || {
            let arn = item["Endpoint"].as_str()?.strip_prefix("arn:")?;
            arn.split(':').nth(3).map(str::to_owned)
        };
        let own = stack.parts()?.0.account;
        let mut accounts =
            listed.and_then(|listed| member(listed, "Owner")).into_iter().chain(of_endpoint());
        let other = accounts.find(|account| !account.is_empty() && *account != *own)?;
        Some(format!(
            "Account {other} owns this subscription or its endpoint, and may declare it in a stack of its own."
        ))
    }

    fn actual(&self, attachment: &Declaration, items: ItemsByRead<'_>) -> Option<Value> {
        let live = items(&self.reads(attachment).pop()?).iter().next()?;
        let mut actual = attachment.properties.clone();
        for (key, unset) in ATTRIBUTES {
            let is_set = |side: &Value| member(side, key).is_some_and(|it| it != unset);
            if is_set(&actual) || is_set(live) {
                update(&mut actual, key, &parsed(&live[key]));
            }
        }
        Some(actual)
    }
}
