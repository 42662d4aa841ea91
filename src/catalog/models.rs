//! Which types have a model worth reading, and by which identifier Cloud Control knows each.

use itertools::Itertools;
use serde_json::Value;

use super::live;
use super::schema::{self, SchemaFlag, TypeFlag};
use super::values::{self, is_unknown};
use crate::model::{ObservedResource, ResourceDrift, ResourceStatus, Scope, wildcard};

pub const FUNCTION: &str = "AWS::Lambda::Function";
/// Its model is put together from Secrets Manager's metadata, which never has the value.
pub const SECRET: &str = "AWS::SecretsManager::Secret";
/// Lambda's hash of a function's code. It is added to the model, which says nothing of the code.
pub const CODE_HASH: &str = "CodeSha256";

/// Types whose model is, or may hold, a credential.
const CREDENTIALS: [&str; 14] = [
    "*::ApiKey",
    "*::APIKey",
    "*::UsagePlanKey",
    "*::StreamKey",
    "*::AccessKey",
    "*::HostKey",
    "*::SecurityKey",
    "*Credential",
    "*CredentialProvider",
    "*CredentialLocker",
    "*Token",
    "AWS::Lightsail::KeyPair",
    "AWS::MediaPackage::Channel",
    "AWS::AppConfig::HostedConfigurationVersion",
];

/// Types of which another check sees all that a model would show.
const CHECKED_ELSEWHERE: [&str; 2] = ["AWS::CloudFormation::Stack", "AWS::Route53::RecordSet"];

/// Services in which a change by hand most often opens access or stops work.
const RISKIEST: [&str; 12] = [
    "IAM",
    "KMS",
    "S3",
    "Lambda",
    "SecretsManager",
    "ECR",
    "Events",
    "SQS",
    "DynamoDB",
    "RDS",
    "CloudTrail",
    "CloudWatch",
];

/// Whether the type has a model that is safe to read.
pub fn is_readable(resource_type: &str) -> bool {
    resource_type == SECRET
        || schema::has(resource_type, TypeFlag::Readable)
            && !schema::has(resource_type, TypeFlag::ReadsSecrets)
            && !CHECKED_ELSEWHERE.contains(&resource_type)
            && !live::is_policy_type(resource_type)
            && !CREDENTIALS.iter().any(|pattern| wildcard::matches(pattern, resource_type))
}

/// Whether a live read of any kind can check all of this type, if CloudFormation does not.
pub fn can_check(resource_type: &str) -> bool {
    live::checking(resource_type).is_some() || is_readable(resource_type)
}

/// Whether reading the model can add anything to this record.
pub fn is_worth_reading(resource_type: &str, record: Option<&ResourceDrift>) -> bool {
    let has_result = record.is_some_and(|record| {
        matches!(record.status, ResourceStatus::InSync | ResourceStatus::Modified)
    });
    // Of a type that cannot change, a read tells only whether the resource still exists.
    is_readable(resource_type)
        && record.is_none_or(|record| record.status != ResourceStatus::Deleted)
        && !(has_result && schema::has(resource_type, TypeFlag::Fixed))
}

/// Whether CloudFormation has compared the resource's properties since it was deployed.
pub fn is_compared_by_aws(resource: &ObservedResource) -> bool {
    resource.record.as_ref().is_some_and(|record| {
        matches!(record.status, ResourceStatus::InSync | ResourceStatus::Modified)
            && !record.compared_nothing()
            && record.valid_at().is_none_or(|at| resource.updated_at <= Some(at))
    })
}

pub fn is_among_riskiest(resource_type: &str) -> bool {
    super::trail::namespace(resource_type).is_some_and(|service| RISKIEST.contains(&service))
}

/// Whether only AWS sets the property, and a change to it is no sign of an edit.
pub fn is_read_only(resource_type: &str, keys: &[&str]) -> bool {
    let shows_edit = resource_type == "AWS::EC2::LaunchTemplate"
        && matches!(keys, ["LatestVersionNumber" | "DefaultVersionNumber"]);
    !shows_edit && schema::property(resource_type, keys).is(SchemaFlag::ReadOnly)
}

/// `None` if it takes a property that is not known.
pub fn identifier(resource: &ObservedResource, declared: &Value, scope: &Scope) -> Option<String> {
    let (resource_type, id) = (resource.resource_type.as_str(), resource.physical_id.as_deref()?);
    let known = |key: &str| declared.get(key).map(values::text).filter(|text| !is_unknown(text));
    let parts = schema::identifier(resource_type);
    match resource_type {
        "AWS::Events::Rule" if !id.starts_with("arn:") => {
            let (partition, Scope { account, region }) = (scope.partition(), scope);
            let path = id.rsplit_once('/').map_or(id, |(_, rest)| rest);
            let path = path.trim_start_matches("default|").replace('|', "/");
            Some(format!("arn:{partition}:events:{region}:{account}:rule/{path}"))
        }
        "AWS::Batch::JobDefinition" => Some(id.rsplit('/').next()?.split(':').next()?.to_owned()),
        "AWS::ApplicationAutoScaling::ScalingPolicy" => {
            let of_target = || Some(known("ScalingTargetId")?.split('|').nth(1)?.to_owned());
            Some(format!("{id}|{}", known("ScalableDimension").or_else(of_target)?))
        }
        "AWS::ECS::Service" if declared.get("Cluster").is_none() && declared.is_object() => {
            Some(format!("{id}|default"))
        }
        _ if parts.len() == 1 || parts.len() == id.split('|').count() => Some(id.to_owned()),
        _ => {
            let given = parts.iter().map(|part| known(part)).collect_vec();
            let is_complete = given.iter().filter(|part| part.is_none()).count() <= 1
                && parts.iter().all(|part| declared.get(part).is_none() || known(part).is_some());
            is_complete.then(|| given.iter().map(|part| part.as_deref().unwrap_or(id)).join("|"))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_identifier_is_made_from_the_physical_id_and_the_declared_parts() {
        let policy = json!({ "ScalingTargetId": "table/t|dynamodb:table:Read|dynamodb" });
        let rule = |path| format!("arn:aws:events:eu-west-1:111122223333:rule/{path}");
        for (name, id, declared, expected) in [
            ("SQS::Queue", "url", json!({}), Some("url")),
            ("ApiGateway::Stage", "prod", json!({ "RestApiId": "a1" }), Some("a1|prod")),
            ("ApiGateway::Stage", "prod", json!({ "RestApiId": "****" }), None),
            ("ApiGateway::Stage", "prod", json!({}), None),
            ("ApiGateway::Method", "a1|r1|GET", json!({}), Some("a1|r1|GET")),
            ("ECS::Service", "arn:s", json!({ "Cluster": "main" }), Some("arn:s|main")),
            ("ECS::Service", "arn:s", json!({}), Some("arn:s|default")),
            ("Events::Rule", "nightly", json!({}), Some(&rule("nightly"))),
            ("Events::Rule", "orders|nightly", json!({}), Some(&rule("orders/nightly"))),
            ("Batch::JobDefinition", "arn:aws:batch:r:1:job-definition/j:4", json!({}), Some("j")),
            (
                "ApplicationAutoScaling::ScalingPolicy",
                "arn:p",
                policy,
                Some("arn:p|dynamodb:table:Read"),
            ),
        ] {
            let resource = ObservedResource {
                resource_type: format!("AWS::{name}"),
                physical_id: Some(id.to_owned()),
                ..ObservedResource::default()
            };
            let found = identifier(&resource, &declared, &Scope::new("111122223333", "eu-west-1"));
            assert_eq!(found.as_deref(), expected, "{name}");
        }
    }

    #[test]
    fn no_credential_is_read() {
        for name in [
            "ApiGateway::ApiKey",
            "AppSync::ApiKey",
            "IVS::StreamKey",
            "MSK::BatchScramSecret",
            "SecretsManager::SecretTargetAttachment",
        ] {
            assert!(!is_readable(&format!("AWS::{name}")), "{name}");
        }
        assert!(is_readable("AWS::KMS::Key") && !is_readable("Custom::Thing"));
    }
}
