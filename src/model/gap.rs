//! Why a resource does not count as checked. AWS seldom says, so most reasons are inferred.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{DriftStatus, Resource, ResourceStatus, Stack};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub kind: GapKind,
    pub detail: String,
    /// cfndrift worked the reason out; AWS did not give it.
    pub inferred: bool,
}

/// Ordered with those that most need a person first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GapKind {
    Denied,
    Throttled,
    Unreadable,
    NeverRun,
    ChangedSinceCheck,
    NestedNotChecked,
    Unsupported,
    CustomResource,
}

impl GapKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Denied => "denied",
            Self::Throttled => "throttled",
            Self::Unreadable => "could not be read",
            Self::NeverRun => "never run",
            Self::ChangedSinceCheck => "added or updated since the check",
            Self::NestedNotChecked => "nested stack not checked",
            Self::Unsupported => "type not supported",
            Self::CustomResource => "custom resource",
        }
    }

    /// AWS tried and failed, which makes an answer incomplete.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Denied | Self::Throttled | Self::Unreadable)
    }

    pub fn can_retry(self) -> bool {
        !matches!(self, Self::Unsupported | Self::CustomResource)
    }
}

impl Gap {
    pub fn stated(kind: GapKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into(), inferred: false }
    }

    fn inferred(kind: GapKind, detail: &str) -> Self {
        Self { kind, detail: detail.to_owned(), inferred: true }
    }

    /// Sorts AWS's free-text reason for not reading a resource.
    pub fn from_reason(reason: &str) -> Self {
        let lower = reason.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let kind = if says(&["rate exceeded", "throttl", "too many requests", "requestlimit"]) {
            GapKind::Throttled
        } else if says(&["denied", "not authorized", "unauthorized", "forbidden"]) {
            GapKind::Denied
        } else {
            GapKind::Unreadable
        };
        Self::stated(kind, reason)
    }
}

/// Common types that have had drift detection for years. AWS publishes no dependable list,
/// so these serve only one way: one of them without a record shows that no full detection ran.
const LONG_SUPPORTED: [&str; 37] = [
    "AWS::ApiGateway::RestApi",
    "AWS::ApiGateway::Stage",
    "AWS::AutoScaling::AutoScalingGroup",
    "AWS::CloudTrail::Trail",
    "AWS::CloudWatch::Alarm",
    "AWS::DynamoDB::Table",
    "AWS::EC2::EIP",
    "AWS::EC2::Instance",
    "AWS::EC2::InternetGateway",
    "AWS::EC2::NatGateway",
    "AWS::EC2::NetworkAcl",
    "AWS::EC2::RouteTable",
    "AWS::EC2::SecurityGroup",
    "AWS::EC2::Subnet",
    "AWS::EC2::Volume",
    "AWS::EC2::VPC",
    "AWS::ECS::Cluster",
    "AWS::ECS::Service",
    "AWS::ECS::TaskDefinition",
    "AWS::ElasticLoadBalancing::LoadBalancer",
    "AWS::ElasticLoadBalancingV2::Listener",
    "AWS::ElasticLoadBalancingV2::ListenerRule",
    "AWS::ElasticLoadBalancingV2::LoadBalancer",
    "AWS::Events::Rule",
    "AWS::IAM::Group",
    "AWS::IAM::InstanceProfile",
    "AWS::IAM::ManagedPolicy",
    "AWS::IAM::Role",
    "AWS::IAM::User",
    "AWS::Lambda::Function",
    "AWS::Logs::LogGroup",
    "AWS::RDS::DBCluster",
    "AWS::RDS::DBInstance",
    "AWS::Route53::HostedZone",
    "AWS::S3::Bucket",
    "AWS::SNS::Topic",
    "AWS::SQS::Queue",
];

/// The gap of each of the stack's resources, in order.
pub(super) fn infer(stack: &Stack, is_checked_stack: impl Fn(&str) -> bool) -> Vec<Option<Gap>> {
    let swept = was_swept(stack);
    let gap_of = |resource: &Resource| {
        if resource.stated_gap.is_some() {
            return resource.stated_gap.clone();
        }
        if let Some(reason) = missed(stack, resource) {
            return Some(Gap::from_reason(reason));
        }
        match resource.status() {
            ResourceStatus::NotChecked if resource.is_nested_stack() => {
                let checked = resource.physical_id.as_deref().is_some_and(&is_checked_stack);
                let detail = "A detection does not descend into nested stacks.";
                (!checked).then(|| Gap::stated(GapKind::NestedNotChecked, detail))
            }
            ResourceStatus::NotChecked => Some(without_record(stack, resource, swept)),
            status => despite_record(resource, &status),
        }
    };
    stack.resources.iter().map(gap_of).collect()
}

/// The reason the last detection gave for this resource, unless it has been read since.
fn missed<'a>(stack: &'a Stack, resource: &Resource) -> Option<&'a str> {
    let detection = stack.detection.as_ref()?;
    let reason = detection.misses.get(&resource.logical_id)?;
    let answered = resource.record.as_ref().is_some_and(|record| {
        // AWS's times are compared only with its own, and ours with ours: the clocks may differ.
        let explains_itself = record.status == ResourceStatus::Unknown && record.reason.is_some();
        explains_itself && record.checked_at >= detection.started_at
            || record.rechecked && record.read_at >= detection.ended_at
    });
    (!answered).then_some(reason)
}

fn despite_record(resource: &Resource, status: &ResourceStatus) -> Option<Gap> {
    let record = resource.record.as_ref()?;
    match status {
        ResourceStatus::Unknown => Some(Gap::from_reason(
            record.reason.as_deref().unwrap_or("AWS could not read it, and gave no reason."),
        )),
        ResourceStatus::Unsupported => {
            Some(Gap::stated(GapKind::Unsupported, "AWS has no drift detection for this type."))
        }
        ResourceStatus::Unrecognised(word) => Some(Gap::stated(
            GapKind::Unreadable,
            format!("AWS answered {word}, which this version of cfndrift does not know."),
        )),
        _ => {
            (record.checked_at.is_some() && resource.updated_at > record.holds_from()).then(|| {
                Gap::inferred(
                    GapKind::ChangedSinceCheck,
                    "A deployment updated it after its check.",
                )
            })
        }
    }
}

fn without_record(stack: &Stack, resource: &Resource, swept: bool) -> Gap {
    if is_custom(resource) {
        Gap::stated(GapKind::CustomResource, "AWS never checks custom resources.")
    } else if stack.checked_at().is_none() {
        Gap::stated(GapKind::NeverRun, "No detection has run on this stack.")
    } else if is_newer_than_results(stack, resource) {
        Gap::inferred(GapKind::ChangedSinceCheck, "It was added or updated after the last check.")
    } else if swept {
        Gap::inferred(GapKind::Unsupported, "A detection ran and left no record of it.")
    } else {
        Gap::inferred(GapKind::NeverRun, "No full detection seems to have reached it.")
    }
}

/// Whether a full detection has finished. The stack's check time does not prove one, since a
/// single re-check moves it too.
fn was_swept(stack: &Stack) -> bool {
    if let Some(detection) = stack.detection.as_ref().filter(|it| it.started_at.is_some()) {
        return detection.failure.is_none();
    }
    if stack.summary.as_ref().is_some_and(|listing| listing.drift == DriftStatus::NotChecked) {
        return false;
    }
    let (recorded, bare): (Vec<_>, Vec<_>) =
        stack.resources.iter().partition(|resource| resource.record.is_some());
    let checkable: HashSet<&str> =
        recorded.iter().map(|it| it.resource_type.as_str()).chain(LONG_SUPPORTED).collect();
    !bare.iter().any(|resource| {
        checkable.contains(resource.resource_type.as_str())
            && !is_newer_than_results(stack, resource)
    })
}

fn is_newer_than_results(stack: &Stack, resource: &Resource) -> bool {
    let detected = stack.detection.as_ref().and_then(|detection| detection.started_at);
    resource.updated_at > detected.or_else(|| stack.result_at())
}

fn is_custom(resource: &Resource) -> bool {
    resource.resource_type.starts_with("Custom::")
        || resource.resource_type == "AWS::CloudFormation::CustomResource"
}
