//! The policy of a bucket, queue or topic. Its statements are the items of the list.

use serde_json::{Value, json};

use super::policy::{self, DOCUMENT, STATEMENTS};
use super::{Excuse, ItemsByRead, LiveList, LiveReader};
use crate::live::values::{are_alike, elements, names, text};
use crate::model::live::LiveRead;
use crate::model::{Declaration, Scope};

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
            false => names(resource, properties),
        };
        targets.into_iter().map(|it| LiveList { read: read(it), path: STATEMENTS }).collect()
    }

    fn items(&self, _: &LiveList, reply: &[Value]) -> Vec<Value> {
        reply.iter().flat_map(policy::statements).cloned().collect()
    }

    fn excuse(
        &self,
        _: &LiveList,
        item: &Value,
        holder: &Declaration,
        scope: &Scope,
    ) -> Option<Excuse> {
        if holder.resource_type == "AWS::SNS::Topic" && is_topic_default(item, &scope.account) {
            return Some(Excuse::AwsDefault);
        }
        let reason = "CloudWatch Logs adds this statement when logs are delivered to a bucket";
        is_log_delivery(item).then_some(Excuse::Service(reason))
    }

    fn actual(&self, attachment: &Declaration, items: ItemsByRead<'_>) -> Option<Value> {
        let (read, properties) = service(attachment);
        let copy = |name: String| {
            let document = items(&read(name.clone())).first();
            (properties[0], name, document)
        };
        let copies: Vec<_> = names(attachment, properties).into_iter().map(copy).collect();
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

/// The default admits only the topic's own account. Without that condition it admits everyone.
fn is_topic_default(statement: &Value, account: &str) -> bool {
    let is_limited = ["AWS:SourceOwner", "AWS:SourceAccount"].iter().any(|key| {
        are_alike(&statement["Condition"], &json!({ "StringEquals": { *key: account } }))
    });
    // The emulator ministack leaves the condition out. No AWS account has its account id.
    let is_emulated = account == "000000000000"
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
