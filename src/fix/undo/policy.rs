//! Policy resources, and the policy of a bucket, queue or topic that declares none.

use serde_json::{Value, json};

use super::iam::document;
use super::{NoUndoReason, UndoResult, UndoStep, UndoTarget};
use crate::catalog::values::elements;
use crate::fix::drifted_value::{DriftedValue, plain_text};
use crate::fix::shell::AwsCommand;

/// Each property that can name a policy's targets, and what they are.
const TARGETS: [(&str, &str); 11] = [
    ("Roles", "role"),
    ("RoleName", "role"),
    ("Users", "user"),
    ("UserName", "user"),
    ("Groups", "group"),
    ("GroupName", "group"),
    ("Bucket", "bucket"),
    ("Queues", "queue"),
    ("Queue", "queue"),
    ("Topics", "topic"),
    ("TopicArn", "topic"),
];

const DEFAULT_TOPIC_ACTIONS: [&str; 8] = [
    "SNS:GetTopicAttributes",
    "SNS:SetTopicAttributes",
    "SNS:AddPermission",
    "SNS:RemovePermission",
    "SNS:DeleteTopic",
    "SNS:Subscribe",
    "SNS:ListSubscriptionsByTopic",
    "SNS:Publish",
];

/// Puts the declared document back on each target of a policy resource, with the spared
/// differences.
pub(super) fn restore(target: &UndoTarget, drifted: &DriftedValue) -> UndoResult {
    let [expected, _] = target.drift.documents.as_ref().ok_or(NoUndoReason::Incomplete)?;
    let is_shared = targets(expected).count() > 1;
    // The live document joins the edits of all targets, so it cannot say which of them has this
    // one.
    if is_shared && target.spared().any(|spared| spared.key(0) == Some("PolicyDocument")) {
        return Err(NoUndoReason::RevertsMore);
    }
    let expected = target.printable("", &target.goal(&[], expected.clone()))?;
    let policy = document(&expected["PolicyDocument"])?;
    let (missing, present): (Vec<_>, Vec<_>) =
        targets(&expected).partition(|(_, name)| target.is_missing(name));
    // The other targets have the declared policy, if all that differs is the list of targets.
    let lost = drifted.expected.value.as_ref().map(plain_text);
    let is_lost = |(_, name): &&(_, String)| present.is_empty() || Some(name) == lost.as_ref();
    if let Some((kind, name)) = missing.iter().find(is_lost) {
        return Err(NoUndoReason::TargetDeleted(format!("the {kind} {name}")));
    }
    let mut steps = Vec::new();
    for (kind, name) in present {
        let cli = target.cli.in_region_of(&name);
        let command = match expected["PolicyName"].as_str() {
            Some(policy_name) => (target.cli.aws(&format!("iam put-{kind}-policy")))
                .word(&format!("{kind}-name"), &name)
                .word("policy-name", policy_name)
                .json("policy-document", &policy),
            None => put(&UndoTarget { cli: &cli, ..*target }, kind, &name, &policy),
        };
        let name = name.rsplit([':', '/']).next().unwrap_or(&name);
        steps.push(UndoStep::new(format!("Restore the policy on the {kind} {name}"), command)?);
    }
    Ok(steps)
}

/// The kind and the name of each target.
fn targets(policy: &Value) -> impl Iterator<Item = (&'static str, String)> {
    TARGETS.into_iter().flat_map(|(property, kind)| {
        elements(&policy[property]).iter().map(move |name| (kind, plain_text(name)))
    })
}

/// Removes the added statements, and keeps the spared ones.
pub(super) fn remove(target: &UndoTarget, kind: &str) -> UndoResult {
    let [_, actual] = target.drift.documents.as_ref().ok_or(NoUndoReason::Incomplete)?;
    let statements = actual["PolicyDocument"]["Statement"].as_array().into_iter().flatten();
    let is_removed =
        |it: &Value| target.wanted().any(|added| added.actual.value.as_ref() == Some(it));
    let mut kept: Vec<_> = statements.filter(|it| !is_removed(it)).cloned().collect();
    let id = target.id()?;
    if kind == "topic" {
        // A topic always has a policy.
        kept.push(json!({
            "Sid": "__default_statement_ID",
            "Effect": "Allow",
            "Principal": { "AWS": "*" },
            "Action": DEFAULT_TOPIC_ACTIONS,
            "Resource": id,
            "Condition": { "StringEquals": { "AWS:SourceOwner": target.cli.scope.account } },
        }));
    }
    let command = match (kind, kept.is_empty()) {
        ("bucket", true) => target.cli.aws("s3api delete-bucket-policy").word("bucket", id),
        (_, true) => set_queue_policy(target, id, ""),
        (_, false) => {
            let policy = json!({ "Version": "2012-10-17", "Statement": kept });
            put(target, kind, id, &target.printable("", &policy)?)
        }
    };
    Ok(vec![UndoStep::new(format!("Remove what was added to the {kind}'s policy"), command)?])
}

fn put<'a>(target: &UndoTarget<'a>, kind: &str, name: &str, policy: &Value) -> AwsCommand<'a> {
    match kind {
        "bucket" => {
            target.cli.aws("s3api put-bucket-policy").word("bucket", name).json("policy", policy)
        }
        "queue" => set_queue_policy(target, name, &policy.to_string()),
        _ => (target.cli.aws("sns set-topic-attributes"))
            .word("topic-arn", name)
            .word("attribute-name", "Policy")
            .json("attribute-value", policy),
    }
}

fn set_queue_policy<'a>(target: &UndoTarget<'a>, url: &str, policy: &str) -> AwsCommand<'a> {
    let command = target.cli.aws("sqs set-queue-attributes").word("queue-url", url);
    command.json("attributes", &json!({ "Policy": policy }))
}
