//! The policy of a bucket, queue or topic. Its statements are the items of the list.

use itertools::Itertools;
use serde_json::{Value, json};

use super::policy::{self, DOCUMENT, STATEMENTS};
use super::{Excuse, ItemsByRead, LiveList, LiveReader};
use crate::catalog::types::EMULATOR_ACCOUNT;
use crate::catalog::values::{are_alike, elements, is_unknown, names, parsed, text};
use crate::model::live::LiveRead;
use crate::model::{Declaration, PropertyPath, Scope, StackId};

pub struct ResourcePolicies;

impl LiveReader for ResourcePolicies {
    fn holders(&self) -> &'static [&'static str] {
        &["AWS::S3::Bucket", "AWS::SNS::Topic", "AWS::SQS::Queue"]
    }

    fn attachments(&self) -> &'static [&'static str] {
        &[
            "AWS::S3::BucketPolicy",
            "AWS::SNS::TopicInlinePolicy",
            "AWS::SNS::TopicPolicy",
            "AWS::SQS::QueueInlinePolicy",
            "AWS::SQS::QueuePolicy",
        ]
    }

    fn checks(&self) -> &'static [&'static str] {
        self.attachments()
    }

    fn needs(&self, resource_type: &str) -> &'static [&'static str] {
        if self.holders().contains(&resource_type) { &[] } else { &[DOCUMENT] }
    }

    fn lists(&self, resource: &Declaration) -> Vec<LiveList> {
        let (read, properties) = service(resource);
        let targets = match self.holders().contains(&resource.resource_type.as_str()) {
            true => vec![resource.physical_id.clone()],
            false => targets(resource, properties),
        };
        targets.into_iter().map(|it| LiveList { read: read(it), path: STATEMENTS }).collect()
    }

    fn items(&self, _: &LiveList, reply: &[Value]) -> Vec<Value> {
        reply.iter().flat_map(policy::statements).cloned().collect()
    }

    fn may_be(&self, attachment: &Value, statement: &Value, _: &StackId) -> bool {
        policy::may_hold(&attachment[DOCUMENT], statement)
    }

    fn excuse(
        &self,
        _: &LiveList,
        item: &Value,
        holder: &Declaration,
        scope: &Scope,
    ) -> Option<Excuse> {
        if holder.resource_type == "AWS::SNS::Topic" && is_topic_default(item, &scope.account) {
            return Some(Excuse::Expected);
        }
        let reason = "CloudWatch Logs adds this statement when logs are delivered to a bucket";
        is_log_delivery(item).then_some(Excuse::Service(reason))
    }

    fn caution(&self, item: &Value, _: &[Value], _: &StackId) -> Option<String> {
        let is_for_notifications = item["Sid"] == "AWSCodeStarNotifications_publish"
            && item["Principal"]["Service"] == "codestar-notifications.amazonaws.com";
        is_for_notifications.then(|| "AWS adds this statement for a notification rule.".to_owned())
    }

    fn incomparable(&self, attachment: &Declaration, items: ItemsByRead<'_>) -> Vec<PropertyPath> {
        let declared = parsed(&attachment.properties[DOCUMENT]);
        let reads = self.reads(attachment);
        let mut copies = reads.iter().flat_map(|read| items(read).iter());
        if !copies.any(|live| policy::rewritten_identity(&declared, live).is_some()) {
            return Vec::new();
        }
        let statements = policy::statements(&declared).iter();
        let rewritten =
            statements.positions(|statement| statement.pointer(policy::CANONICAL_USER).is_some());
        rewritten.map(|at| format!("{STATEMENTS}/{at}{}", policy::CANONICAL_USER).into()).collect()
    }

    fn actual(&self, attachment: &Declaration, items: ItemsByRead<'_>) -> Option<Value> {
        let (read, properties) = service(attachment);
        let copy = |name: String| {
            let document = items(&read(name.clone())).iter().next();
            (properties[0], name, document)
        };
        let copies: Vec<_> = targets(attachment, properties).into_iter().map(copy).collect();
        Some(policy::actual(&attachment.properties, &copies))
    }
}

/// The read for the resource's service, and the properties by which a policy names its targets.
fn service(resource: &Declaration) -> (fn(String) -> LiveRead, &'static [&'static str]) {
    match resource.resource_type.split("::").nth(1) {
        Some("S3") => (LiveRead::BucketPolicy, &["Bucket"]),
        Some("SNS") => (LiveRead::TopicPolicy, &["Topics", "TopicArn"]),
        _ => (LiveRead::QueuePolicy, &["Queues", "Queue"]),
    }
}

/// A bucket's policy has the bucket's name as its physical id. An old one has a generated id, which
/// has capitals.
fn targets(policy: &Declaration, properties: &[&str]) -> Vec<String> {
    let (named, id) = (names(policy, properties), &policy.physical_id);
    let is_bucket =
        policy.resource_type == "AWS::S3::BucketPolicy" && !id.contains(char::is_uppercase);
    if is_bucket && named.iter().any(|name| is_unknown(name)) { vec![id.clone()] } else { named }
}

/// The default admits only the topic's own account. Without that condition it admits everyone.
fn is_topic_default(statement: &Value, account: &str) -> bool {
    let is_limited = ["AWS:SourceOwner", "AWS:SourceAccount"].iter().any(|key| {
        are_alike(&statement["Condition"], &json!({ "StringEquals": { *key: account } }))
    });
    // The emulator ministack leaves the condition out.
    let is_emulated = account == EMULATOR_ACCOUNT
        && statement["Action"] == json!(["SNS:Publish", "SNS:Subscribe", "SNS:Receive"]);
    statement["Sid"] == "__default_statement_ID"
        && statement["Effect"] == "Allow"
        && (is_limited || is_emulated)
}

fn is_log_delivery(statement: &Value) -> bool {
    let actions = elements(&statement["Action"]);
    let is_delivery = |it| ["s3:PutObject", "s3:GetBucketAcl"].contains(&text(it).as_str());
    are_alike(&statement["Principal"], &json!({ "Service": "delivery.logs.amazonaws.com" }))
        && !actions.is_empty()
        && actions.iter().all(is_delivery)
}
