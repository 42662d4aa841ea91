//! The values of `Fn::GetAtt` that follow from a resource's physical id.

use crate::model::Scope;

/// `property` gives a declared property of the same resource. `None` if there is no rule.
pub fn attribute(
    resource_type: &str,
    name: &str,
    id: &str,
    scope: &Scope,
    property: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let (partition, Scope { account, region }) = (scope.partition(), scope);
    let arn = |service: &str, resource: &str| {
        format!("arn:{partition}:{service}:{region}:{account}:{resource}")
    };
    let identity = |kind: &str| {
        let path = property("Path").unwrap_or_else(|| "/".to_owned());
        format!("arn:{partition}:iam::{account}:{kind}{path}{id}")
    };
    let last_part = id.rsplit([':', '/']).next()?;
    Some(match (resource_type.strip_prefix("AWS::")?, name) {
        (_, "Arn" | "TopicArn" | "PolicyArn") if id.starts_with("arn:") => id.to_owned(),
        ("DynamoDB::Table" | "DynamoDB::GlobalTable", "Arn") => {
            arn("dynamodb", &format!("table/{id}"))
        }
        ("EC2::InternetGateway", "InternetGatewayId")
        | ("EC2::NatGateway", "NatGatewayId")
        | ("EC2::RouteTable", "RouteTableId")
        | ("EC2::VPC", "VpcId")
        | ("KMS::Key", "KeyId")
        | ("Route53::HostedZone" | "SecretsManager::Secret", "Id")
        | ("SQS::Queue", "QueueUrl") => id.to_owned(),
        // A group that was created without a VpcId has its name as its physical id.
        ("EC2::SecurityGroup", "GroupId" | "Id") if id.starts_with("sg-") => id.to_owned(),
        ("EC2::Subnet" | "EC2::VPC", "CidrBlock") => property("CidrBlock")?,
        ("ECR::Repository", "Arn") => arn("ecr", &format!("repository/{id}")),
        ("ECS::Cluster", "Arn") => arn("ecs", &format!("cluster/{id}")),
        ("Events::EventBus", "Arn") => arn("events", &format!("event-bus/{id}")),
        ("Events::Rule", "Arn") if property("EventBusName").is_none() => {
            arn("events", &format!("rule/{id}"))
        }
        ("IAM::Group", "Arn") => identity("group"),
        ("IAM::Role", "Arn") => identity("role"),
        ("IAM::User", "Arn") => identity("user"),
        ("Kinesis::Stream", "Arn") => arn("kinesis", &format!("stream/{id}")),
        ("KMS::Key", "Arn") => arn("kms", &format!("key/{id}")),
        ("Lambda::Function", "Arn") => arn("lambda", &format!("function:{id}")),
        ("Logs::LogGroup", "Arn") => arn("logs", &format!("log-group:{id}:*")),
        ("S3::Bucket", "Arn") => format!("arn:{partition}:s3:::{id}"),
        ("SNS::Topic", "TopicName") | ("SQS::Queue", "QueueName") => last_part.to_owned(),
        ("SQS::Queue", "Arn") => arn("sqs", last_part),
        _ => return None,
    })
}

/// The type whose physical id can stand for this property, where `Fn::GetAtt` has no rule. A
/// security group without a `VpcId` has its name as its physical id, and its rules can be read by
/// that too.
pub fn type_named_by(property: &str) -> Option<&'static str> {
    (property == "GroupId").then_some("AWS::EC2::SecurityGroup")
}
