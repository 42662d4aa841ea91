//! What a resource's type says about its service, its ARN and its data.

use itertools::Itertools;

use super::drifted_value::{parse_reported, plain_text};
pub use crate::catalog::trail::{event_sources, is_global, namespace, trail_scope};
pub use crate::catalog::types::is_group_rule;
use crate::catalog::{live, trail};
use crate::model::{Resource, Scope, Stack};

/// The service and the start of the last field, for types whose physical id completes their ARN.
const ARNS: &[(&str, &str, &str)] = &[
    ("AWS::CloudFront::Distribution", "cloudfront", "distribution/"),
    ("AWS::CloudWatch::Alarm", "cloudwatch", "alarm:"),
    ("AWS::DynamoDB::Table", "dynamodb", "table/"),
    ("AWS::ECR::Repository", "ecr", "repository/"),
    ("AWS::ECS::Cluster", "ecs", "cluster/"),
    ("AWS::EFS::FileSystem", "elasticfilesystem", "file-system/"),
    ("AWS::EKS::Cluster", "eks", "cluster/"),
    ("AWS::IAM::Role", "iam", "role/"),
    ("AWS::IAM::User", "iam", "user/"),
    ("AWS::KMS::Key", "kms", "key/"),
    ("AWS::Kinesis::Stream", "kinesis", "stream/"),
    ("AWS::Lambda::Function", "lambda", "function:"),
    ("AWS::Logs::LogGroup", "logs", "log-group:"),
    ("AWS::RDS::DBCluster", "rds", "cluster:"),
    ("AWS::RDS::DBInstance", "rds", "db:"),
    ("AWS::ResourceGroups::Group", "resource-groups", "group/"),
    ("AWS::S3::Bucket", "s3", ""),
    ("AWS::SQS::Queue", "sqs", ""),
    ("AWS::SSM::Parameter", "ssm", "parameter/"),
];

const STATEFUL_TYPES: &[&str] = &[
    "AWS::Backup::BackupVault",
    "AWS::Cognito::UserPool",
    "AWS::DocDB::DBCluster",
    "AWS::DynamoDB::GlobalTable",
    "AWS::DynamoDB::Table",
    "AWS::EC2::Volume",
    "AWS::ECR::Repository",
    "AWS::EFS::FileSystem",
    "AWS::ElastiCache::CacheCluster",
    "AWS::ElastiCache::ReplicationGroup",
    "AWS::Elasticsearch::Domain",
    "AWS::FSx::FileSystem",
    "AWS::KMS::Key",
    "AWS::Kinesis::Stream",
    "AWS::Logs::LogGroup",
    "AWS::MSK::Cluster",
    "AWS::MemoryDB::Cluster",
    "AWS::Neptune::DBCluster",
    "AWS::OpenSearchService::Domain",
    "AWS::RDS::DBCluster",
    "AWS::RDS::DBInstance",
    "AWS::Redshift::Cluster",
    "AWS::S3::Bucket",
    "AWS::SQS::Queue",
    "AWS::SecretsManager::Secret",
];

/// Whether replacing or deleting it loses data.
pub fn is_stateful(resource_type: &str) -> bool {
    STATEFUL_TYPES.contains(&resource_type)
}

pub fn arn(resource: &Resource, scope: &Scope) -> Option<String> {
    let id = resource.physical_id.as_deref()?;
    if id.starts_with("arn:") {
        return Some(id.to_owned());
    }
    let &(_, service, kind) = ARNS.iter().find(|it| it.0 == resource.resource_type)?;
    let (region, account, name) = match service {
        "s3" => ("", "", id),
        "iam" | "cloudfront" => ("", &*scope.account, id),
        "sqs" => (&*scope.region, &*scope.account, short_name(id)),
        "ssm" => (&*scope.region, &*scope.account, id.trim_start_matches('/')),
        _ => (&*scope.region, &*scope.account, id),
    };
    Some(format!("arn:{}:{service}:{region}:{account}:{kind}{name}", scope.partition()))
}

/// Every way in which a call may name the resource, each as the parts that the call must contain.
pub fn identifiers(stack: &Stack, resource: &Resource) -> Vec<Vec<String>> {
    let Some(id) = resource.physical_id.as_deref().filter(|id| !id.is_empty()) else {
        return Vec::new();
    };
    // Such a resource's physical id is a label that no call uses.
    let targets = live::targets(&stack.id, resource);
    if !targets.is_empty() {
        let names = targets.iter().flat_map(|target| [target, short_name(target)]);
        return names.unique().map(|name| vec![name.to_owned()]).collect();
    }
    let parts = trail::id_parts(id).map(str::to_owned).collect_vec();
    if !parts.is_empty() {
        return vec![parts];
    }
    let names =
        [id, short_name(id)].map(str::to_owned).into_iter().chain(arn(resource, &stack.scope));
    // CloudTrail has a record's name with its final dot.
    let dotted = (resource.resource_type == "AWS::Route53::RecordSet")
        .then(|| format!("{}.", id.trim_end_matches('.')));
    names
        .chain(dotted)
        .chain(groups_of_rule(stack, resource))
        .unique()
        .map(|name| vec![name])
        .collect()
}

/// The events of a security group rule name its group. The record of a deleted rule may not say
/// which that is, so then it is any group in the stack.
fn groups_of_rule(stack: &Stack, rule: &Resource) -> Vec<String> {
    if !is_group_rule(&rule.resource_type) {
        return Vec::new();
    }
    let expected = rule.documents().expected.as_deref().map(parse_reported);
    let named = expected.as_ref().and_then(|it| it.get("GroupId").or(it.get("GroupName")));
    let in_stack = || {
        let groups =
            stack.resources.iter().filter(|it| it.resource_type == "AWS::EC2::SecurityGroup");
        groups.filter_map(|it| it.physical_id.clone()).collect()
    };
    named.map_or_else(in_stack, |group| vec![plain_text(group)])
}

/// The end of an ARN or a URL; anything else as it is.
fn short_name(id: &str) -> &str {
    trail::short_name(id).unwrap_or(id)
}
