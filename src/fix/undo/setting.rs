//! Queue attributes, and other settings that one call sets without touching the rest.

use serde_json::{Value, json};

use super::{NoUndoReason, UndoResult, UndoStep, UndoTarget};
use crate::fix::drifted_value::{DriftedValue, plain_text};

const QUEUE_ATTRIBUTES: &[&str] = &[
    "ContentBasedDeduplication",
    "DeduplicationScope",
    "DelaySeconds",
    "FifoThroughputLimit",
    "KmsDataKeyReusePeriodSeconds",
    "KmsMasterKeyId",
    "MaximumMessageSize",
    "MessageRetentionPeriod",
    "ReceiveMessageWaitTimeSeconds",
    "RedriveAllowPolicy",
    "RedrivePolicy",
    "SqsManagedSseEnabled",
    "VisibilityTimeout",
];

pub(super) fn undo(target: &UndoTarget, it: &DriftedValue) -> UndoResult {
    let (id, property) = (target.id()?, it.key(0).unwrap_or_default());
    let aws = |operation| target.cli.aws(operation);
    let declared = || target.declared(it).map(|value| plain_text(&value));
    let group = || aws("autoscaling update-auto-scaling-group").word("auto-scaling-group-name", id);
    let database = || aws("rds modify-db-instance").word("db-instance-identifier", id);
    let switch = |on, off| match declared()?.to_lowercase().as_str() {
        "true" => Ok(on),
        "false" => Ok(off),
        _ => Err(NoUndoReason::Incomplete),
    };
    let command = match (target.resource.resource_type.as_str(), property) {
        ("AWS::SQS::Queue", _) if QUEUE_ATTRIBUTES.contains(&property) => {
            let attributes = json!({ property: declared()? });
            aws("sqs set-queue-attributes").word("queue-url", id).json("attributes", &attributes)
        }
        ("AWS::Logs::LogGroup", "RetentionInDays") => aws("logs put-retention-policy")
            .word("log-group-name", id)
            .word("retention-in-days", &declared()?),
        ("AWS::ECS::Service", "DesiredCount") => aws("ecs update-service")
            .word("cluster", cluster_of(id).ok_or(NoUndoReason::Incomplete)?)
            .word("service", id)
            .word("desired-count", &declared()?),
        ("AWS::AutoScaling::AutoScalingGroup", "MinSize") => group().word("min-size", &declared()?),
        ("AWS::AutoScaling::AutoScalingGroup", "MaxSize") => group().word("max-size", &declared()?),
        ("AWS::AutoScaling::AutoScalingGroup", "DesiredCapacity") => {
            group().word("desired-capacity", &declared()?)
        }
        ("AWS::CloudTrail::Trail", "IsLogging") => {
            aws(switch("cloudtrail start-logging", "cloudtrail stop-logging")?).word("name", id)
        }
        ("AWS::KMS::Key", "EnableKeyRotation") => {
            aws(switch("kms enable-key-rotation", "kms disable-key-rotation")?).word("key-id", id)
        }
        ("AWS::RDS::DBInstance", "DeletionProtection") => {
            database().syntax(switch("--deletion-protection", "--no-deletion-protection")?)
        }
        ("AWS::RDS::DBInstance", "PubliclyAccessible") => {
            database().syntax(switch("--publicly-accessible", "--no-publicly-accessible")?)
        }
        _ => return Err(NoUndoReason::Unsupported),
    };
    Ok(vec![UndoStep::new(label(property, &target.declared(it)?, it), command)?])
}

fn label(property: &str, declared: &Value, it: &DriftedValue) -> String {
    let number = |value: &Value| plain_text(value).parse::<u64>().ok();
    let live = it.actual.value.as_ref().and_then(number);
    match declared {
        Value::Object(_) => format!("Restore {property}"),
        _ if property.contains("Retention")
            && live.is_none_or(|it| number(declared) < Some(it)) =>
        {
            format!("Set {property} back to {}, which DELETES anything older", plain_text(declared))
        }
        _ => format!("Set {property} back to {}", plain_text(declared)),
    }
}

/// Only the long form of a service's ARN names its cluster: `…:service/CLUSTER/NAME`.
fn cluster_of(service: &str) -> Option<&str> {
    Some(service.split_once(":service/")?.1.split_once('/')?.0)
}
