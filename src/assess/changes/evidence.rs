//! Rates how well a CloudTrail event matches a finding.

use std::collections::HashSet;

use serde_json::Value;

use crate::catalog::values::{leaves, parse_reported};
use crate::catalog::{trail, types};
use crate::diff;
use crate::model::{
    Difference, DifferenceKind, Finding, MatchStrength, Resource, Subject, WriteCall,
};

/// The calls that change a property, where the call's name and parameters do not say so or the
/// service is too busy to search whole. A type is matched by its start, and an empty
/// property stands for the whole resource.
const CALLS: &[(&str, &str, &[&str])] = &[
    (
        "AWS::EC2::SecurityGroup",
        "SecurityGroupIngress",
        &[
            "AuthorizeSecurityGroupIngress",
            "RevokeSecurityGroupIngress",
            "ModifySecurityGroupRules",
        ],
    ),
    (
        "AWS::EC2::SecurityGroup",
        "SecurityGroupEgress",
        &["AuthorizeSecurityGroupEgress", "RevokeSecurityGroupEgress", "ModifySecurityGroupRules"],
    ),
    (
        "AWS::EC2::SecurityGroupIngress",
        "",
        &["RevokeSecurityGroupIngress", "ModifySecurityGroupRules"],
    ),
    (
        "AWS::EC2::SecurityGroupEgress",
        "",
        &["RevokeSecurityGroupEgress", "ModifySecurityGroupRules"],
    ),
    ("AWS::EC2::RouteTable", "Routes", &["CreateRoute"]),
    ("AWS::EC2::Instance", "InstanceType", &["ModifyInstanceAttribute"]),
    ("AWS::EC2::", "Tags", &["CreateTags", "DeleteTags"]),
    ("AWS::ECS::Service", "DesiredCount", &["UpdateService"]),
    (
        "AWS::IAM::ManagedPolicy",
        "PolicyDocument",
        &["CreatePolicyVersion", "SetDefaultPolicyVersion"],
    ),
    ("AWS::IAM::Role", "AssumeRolePolicyDocument", &["UpdateAssumeRolePolicy"]),
    ("AWS::IAM::Role", "ManagedPolicyArns", &["AttachRolePolicy", "DetachRolePolicy"]),
    ("AWS::IAM::Role", "Policies", &["PutRolePolicy", "DeleteRolePolicy"]),
    ("AWS::IAM::User", "ManagedPolicyArns", &["AttachUserPolicy", "DetachUserPolicy"]),
    ("AWS::IAM::User", "Policies", &["PutUserPolicy", "DeleteUserPolicy"]),
    ("AWS::IAM::Policy", "PolicyDocument", &["PutRolePolicy", "DeleteRolePolicy"]),
    ("AWS::Lambda::", "PolicyDocument", &["AddPermission20150331v2"]),
    ("AWS::Lambda::Function", "FunctionUrls", &["CreateFunctionUrlConfig"]),
    ("AWS::Lambda::Function", "Environment", &["UpdateFunctionConfiguration20150331v2"]),
    ("AWS::Lambda::Function", "CodeSha256", &["UpdateFunctionCode20150331v2"]),
    ("AWS::Logs::LogGroup", "RetentionInDays", &["PutRetentionPolicy", "DeleteRetentionPolicy"]),
    (
        "AWS::S3::Bucket",
        "PublicAccessBlockConfiguration",
        &["PutBucketPublicAccessBlock", "DeleteBucketPublicAccessBlock"],
    ),
    ("AWS::S3::Bucket", "PolicyDocument", &["PutBucketPolicy", "DeleteBucketPolicy"]),
    ("AWS::SNS::Topic", "PolicyDocument", &["SetTopicAttributes", "AddPermission"]),
    ("AWS::SNS::Topic", "Subscription", &["Subscribe"]),
    ("AWS::SQS::Queue", "PolicyDocument", &["SetQueueAttributes", "AddPermission"]),
    ("AWS::S3::Bucket", "VersioningConfiguration", &["PutBucketVersioning"]),
];

const ADDING: &[&str] = &["Add", "Attach", "Authorize", "Create", "Register", "Tag"];
const REMOVING: &[&str] =
    &["Delete", "Deregister", "Detach", "Remove", "Revoke", "Terminate", "Untag"];

/// A shorter value, such as `true` or `30`, can appear in a request by chance.
const MIN_DISTINCTIVE_LENGTH: usize = 8;

/// The calls worth looking up by name.
pub fn likely_calls(resource: &Resource) -> impl Iterator<Item = String> {
    resource.findings.iter().flat_map(|finding| match &finding.subject {
        Subject::Difference(difference) => {
            known_calls(resource, Some(difference)).map(str::to_owned).collect()
        }
        Subject::Deleted => {
            let known = known_calls(resource, None).map(str::to_owned);
            known.chain([format!("Delete{}", noun(resource))]).collect()
        }
        Subject::Unexplained => Vec::new(),
    })
}

pub fn match_strength(
    call: &WriteCall,
    resource: &Resource,
    finding: &Finding,
) -> Option<MatchStrength> {
    let starts = |verbs: &[&str]| verbs.iter().any(|verb| call.name.starts_with(verb));
    let difference = match &finding.subject {
        Subject::Difference(difference) => difference,
        // The events of a rule's group include the removal of its other rules.
        Subject::Deleted if types::is_group_rule(&resource.resource_type) => {
            let is_revocation = call.name == format!("Revoke{}", noun(resource));
            return is_revocation.then(|| revocation_strength(call, resource));
        }
        Subject::Deleted => {
            let noun = noun(resource);
            let ends_it = call.name.trim_end_matches('s').ends_with(noun) && starts(REMOVING);
            return (ends_it || call.name == format!("Schedule{noun}Deletion"))
                .then_some(MatchStrength::Explains);
        }
        Subject::Unexplained => return None,
    };
    let (changed, is_contrary) = match difference.kind {
        DifferenceKind::Add => (&difference.actual, starts(REMOVING)),
        DifferenceKind::Remove => (&difference.expected, starts(ADDING)),
        DifferenceKind::NotEqual => (&difference.actual, false),
    };
    if is_contrary {
        return None;
    }
    let request = RequestWords::of(&call.request);
    let names_property = known_calls(resource, Some(difference))
        .any(|it| it.starts_with(&call.name))
        || difference.path.steps().any(|key| request.keys.contains(&key.to_lowercase()))
        || (difference.path.starts_with("/Tags") && call.name.to_lowercase().contains("tag"));

    let changed = parse_reported(changed);
    let mut values = leaves(&changed);
    if difference.kind == DifferenceKind::Remove {
        if !starts(REMOVING) {
            return names_property.then_some(MatchStrength::Touches);
        }
        // A call that removes something names it, but does not include its contents.
        values.retain(|(key, _)| matches!(*key, "" | "Key" | "PolicyName") || key.contains("Port"));
    }
    values.retain(|(key, _)| *key != "Description");
    let carries = values.iter().all(|(_, value)| request.values.contains(&value.to_lowercase()));
    let distinctive = values.iter().any(|(_, value)| value.len() >= MIN_DISTINCTIVE_LENGTH);
    if carries && (names_property || distinctive) {
        Some(MatchStrength::Explains)
    } else {
        names_property.then_some(MatchStrength::Touches)
    }
}

/// `Explains` if the request has the rule's id, or its ports and the other end.
fn revocation_strength(call: &WriteCall, rule: &Resource) -> MatchStrength {
    let request = RequestWords::of(&call.request);
    let has = |value: &str| request.values.contains(&value.to_lowercase());
    let expected = rule.documents().expected.as_deref().map(parse_reported);
    let mut traffic = expected.as_ref().map(leaves).unwrap_or_default();
    traffic.retain(|(key, _)| {
        !key.starts_with("Group") && !key.ends_with("OwnerId") && *key != "Description"
    });
    let has_traffic = !traffic.is_empty() && traffic.iter().all(|(_, value)| has(value));
    if has_traffic || rule.physical_id.as_deref().is_some_and(has) {
        MatchStrength::Explains
    } else {
        MatchStrength::Touches
    }
}

fn known_calls(
    resource: &Resource,
    difference: Option<&Difference>,
) -> impl Iterator<Item = &'static str> {
    let property = difference.and_then(|it| it.path.steps().next());
    let applies = move |(of_type, of_property, _): &&(&str, &str, _)| {
        resource.resource_type.starts_with(of_type)
            && (of_property.is_empty() || property == Some(of_property))
    };
    CALLS.iter().filter(applies).flat_map(|(_, _, calls)| calls.iter().copied())
}

fn noun(resource: &Resource) -> &str {
    trail::type_name(&resource.resource_type)
}

/// The words of a request, in lower case, since CloudTrail and templates capitalise differently.
#[derive(Default)]
struct RequestWords {
    keys: HashSet<String>,
    values: HashSet<String>,
}

impl RequestWords {
    fn of(parameters: &Value) -> Self {
        let mut request = Self::default();
        let mut pending = vec![parameters.clone()];
        while let Some(value) = pending.pop() {
            for (key, leaf) in leaves(&value) {
                pending.extend(diff::embedded(&leaf));
                request.keys.extend((!key.is_empty()).then(|| key.to_lowercase()));
                // Some services take tags as a map, which makes a tag's key one of the request's.
                request.values.extend([key.to_lowercase(), leaf.to_lowercase()]);
            }
        }
        request
    }
}
