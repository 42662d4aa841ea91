//! Queue attributes, and other settings that a call changes without touching the rest.
//!
//! All of a resource's settings go into one command. AWS validates some against each other, such
//! as a minimum and a maximum size, and refuses a second change while the first is under way.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{NoUndoReason, UndoResult, UndoStep, UndoTarget};
use crate::fix::drifted_value::{DriftedValue, plain_text};
use crate::fix::shell::AwsCommand;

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

/// Each with its flag, smallest first.
const GROUP_SIZES: [(&str, &str); 3] =
    [("MinSize", "min-size"), ("DesiredCapacity", "desired-capacity"), ("MaxSize", "max-size")];

pub(super) fn undo(target: &UndoTarget, it: &DriftedValue) -> UndoResult {
    restored_value(target, it)?;
    let restored = target.wanted().filter_map(|it| restored_value(target, it).ok()).collect();
    Ok(vec![RestoredSettings { target, restored }.step()?])
}

/// The property, and the template's value for it.
fn restored_value<'a>(
    target: &UndoTarget,
    it: &'a DriftedValue,
) -> Result<(&'a str, Value), NoUndoReason> {
    let supported: &[&str] = match target.resource.resource_type.as_str() {
        "AWS::AutoScaling::AutoScalingGroup" => &GROUP_SIZES.map(|(property, _)| property),
        "AWS::CloudTrail::Trail" => &["IsLogging"],
        "AWS::ECS::Service" => &["DesiredCount"],
        "AWS::KMS::Key" => &["EnableKeyRotation", "RotationPeriodInDays"],
        "AWS::Logs::LogGroup" => &["RetentionInDays"],
        "AWS::RDS::DBInstance" => &["DeletionProtection", "PubliclyAccessible"],
        "AWS::SQS::Queue" => QUEUE_ATTRIBUTES,
        _ => &[],
    };
    let property = it.key(0).filter(|it| supported.contains(it));
    Ok((property.ok_or(NoUndoReason::Unsupported)?, target.declared(it)?))
}

struct RestoredSettings<'a> {
    target: &'a UndoTarget<'a>,
    restored: IndexMap<&'a str, Value>,
}

impl RestoredSettings<'_> {
    fn step(&self) -> Result<UndoStep, NoUndoReason> {
        let (id, aws) = (self.target.id()?, |operation| self.target.cli.aws(operation));
        let text = |property| self.after(property).ok_or(NoUndoReason::Incomplete);
        let command = match self.target.resource.resource_type.as_str() {
            "AWS::AutoScaling::AutoScalingGroup" => return self.group_sizes(),
            "AWS::KMS::Key" => return self.key_rotation(),
            "AWS::CloudTrail::Trail" if self.is_on("IsLogging")? => {
                aws("cloudtrail start-logging").word("name", id)
            }
            "AWS::CloudTrail::Trail" => aws("cloudtrail stop-logging").word("name", id),
            "AWS::ECS::Service" => aws("ecs update-service")
                .word("cluster", cluster_of(id).ok_or(NoUndoReason::Incomplete)?)
                .word("service", id)
                .word("desired-count", &text("DesiredCount")?),
            "AWS::Logs::LogGroup" => aws("logs put-retention-policy")
                .word("log-group-name", id)
                .word("retention-in-days", &text("RetentionInDays")?),
            "AWS::RDS::DBInstance" => self.database()?,
            "AWS::SQS::Queue" => {
                let attributes =
                    self.restored.iter().map(|(&it, value)| (it, json!(plain_text(value))));
                aws("sqs set-queue-attributes")
                    .word("queue-url", id)
                    .json("attributes", &attributes.collect())
            }
            _ => return Err(NoUndoReason::Unsupported),
        };
        let shortens =
            self.restored.keys().any(|key| key.contains("Retention") && self.lowers(key));
        let doubt = shortens.then(|| "It deletes data, which cannot be put back.".to_owned());
        Ok(UndoStep { doubt, ..UndoStep::new(self.label(), command)? })
    }

    fn group_sizes(&self) -> Result<UndoStep, NoUndoReason> {
        // Auto Scaling moves the desired capacity into the new range by itself, unless it is given.
        let is_validated = |it: &&str| *it != "DesiredCapacity" || self.restored.contains_key(it);
        let validated = GROUP_SIZES.iter().map(|(property, _)| *property).filter(is_validated);
        if !validated.filter_map(|it| number(self.after(it))).is_sorted() {
            return Err(NoUndoReason::Conflict);
        }
        let mut command = (self.target.cli.aws("autoscaling update-auto-scaling-group"))
            .word("auto-scaling-group-name", self.target.id()?);
        for (property, flag) in GROUP_SIZES {
            if let Some(size) = self.restored.get(property) {
                command = command.word(flag, &plain_text(size));
            }
        }
        let mut step = UndoStep::new(self.label(), command)?;
        if self.lowers("DesiredCapacity") || self.lowers("MaxSize") {
            step.doubt =
                Some("Auto Scaling would terminate the instances above the new size.".to_owned());
        }
        Ok(step)
    }

    fn key_rotation(&self) -> Result<UndoStep, NoUndoReason> {
        let (id, aws) = (self.target.id()?, |operation| self.target.cli.aws(operation));
        match (self.is_on("EnableKeyRotation")?, self.restored.contains_key("EnableKeyRotation")) {
            (true, _) => {}
            (false, true) => {
                let disable = aws("kms disable-key-rotation").word("key-id", id);
                return UndoStep::new(self.label(), disable);
            }
            (false, false) => return Err(NoUndoReason::Conflict),
        }
        let enable = aws("kms enable-key-rotation").word("key-id", id);
        // A key whose rotation is off has no live period.
        let declared = || self.target.drift.documents.as_ref()?[0].get("RotationPeriodInDays");
        match self.after("RotationPeriodInDays").or_else(|| declared().map(plain_text)) {
            Some(days) => {
                UndoStep::new(self.label(), enable.word("rotation-period-in-days", &days))
            }
            None => Ok(UndoStep::new(self.label(), enable)?.warning(
                "This sets the rotation period to 365 days. If the template has \
                 RotationPeriodInDays, add --rotation-period-in-days with its value.",
            )),
        }
    }

    fn database(&self) -> Result<AwsCommand<'_>, NoUndoReason> {
        let command = self.target.cli.aws("rds modify-db-instance");
        let command = command.word("db-instance-identifier", self.target.id()?);
        self.restored.keys().try_fold(command, |command, &property| {
            Ok(command.syntax(match (property, self.is_on(property)?) {
                ("DeletionProtection", true) => "--deletion-protection",
                ("DeletionProtection", false) => "--no-deletion-protection",
                (_, true) => "--publicly-accessible",
                (_, false) => "--no-publicly-accessible",
            }))
        })
    }

    fn label(&self) -> String {
        let describe = |(&property, value): (&&str, &Value)| match value {
            Value::Object(_) => format!("Restore {property}"),
            _ if property.contains("Retention") && self.lowers(property) => {
                format!(
                    "Set {property} back to {}, which DELETES anything older",
                    plain_text(value)
                )
            }
            _ => format!("Set {property} back to {}", plain_text(value)),
        };
        self.restored.iter().map(describe).join(". ")
    }

    fn live(&self, property: &str) -> Option<String> {
        let drift = self.target.drift;
        let value = match &drift.documents {
            Some([_, actual]) => actual.get(property),
            None => {
                drift.values.iter().find(|it| it.key(0) == Some(property))?.actual.value.as_ref()
            }
        };
        value.map(plain_text)
    }

    /// The value that a property has once the command has run.
    fn after(&self, property: &str) -> Option<String> {
        self.restored.get(property).map(plain_text).or_else(|| self.live(property))
    }

    fn is_on(&self, property: &str) -> Result<bool, NoUndoReason> {
        self.after(property)
            .and_then(|it| it.to_lowercase().parse().ok())
            .ok_or(NoUndoReason::Incomplete)
    }

    /// A missing live value counts as unlimited.
    fn lowers(&self, property: &str) -> bool {
        self.restored.contains_key(property)
            && number(self.live(property))
                .is_none_or(|live| number(self.after(property)) < Some(live))
    }
}

fn number(text: Option<String>) -> Option<u64> {
    text?.parse().ok()
}

/// Only the long form of a service's ARN names its cluster: `…:service/CLUSTER/NAME`.
fn cluster_of(service: &str) -> Option<&str> {
    Some(service.split_once(":service/")?.1.split_once('/')?.0)
}
