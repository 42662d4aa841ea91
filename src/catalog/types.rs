//! Facts about resource types that AWS's schemas do not give.

/// The account of local emulators such as ministack. AWS gives it to no customer.
pub const EMULATOR_ACCOUNT: &str = "000000000000";

/// Common types that have had drift detection for years. AWS publishes no dependable list, so
/// this one is used in one direction only: such a type is never assumed to be unsupported.
pub const LONG_SUPPORTED: [&str; 37] = [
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

/// CDK's own custom resources that name a bucket or function but attach nothing to it.
const HARMLESS_CUSTOM_TYPES: [&str; 4] = [
    "Custom::CDKBucketDeployment",
    "Custom::LogRetention",
    "Custom::S3AutoDeleteObjects",
    "Custom::S3BucketNotifications",
];

pub fn is_custom(resource_type: &str) -> bool {
    resource_type.starts_with("Custom::") || resource_type == "AWS::CloudFormation::CustomResource"
}

/// Whether a detection never has a record of it, so that a re-check would be wasted.
pub fn is_never_checked(resource_type: &str) -> bool {
    is_custom(resource_type)
        || matches!(resource_type, "AWS::CloudFormation::Stack" | "AWS::CDK::Metadata")
}

/// Whether a stack in any region can declare it on the same target.
pub fn crosses_regions(resource_type: &str) -> bool {
    resource_type.starts_with("AWS::IAM::") || resource_type == "AWS::SNS::Subscription"
}

/// Whether it may add a rule or policy to a resource whose name it is given, without declaring it.
pub fn may_add_to_others(resource_type: &str) -> bool {
    is_custom(resource_type) && !HARMLESS_CUSTOM_TYPES.contains(&resource_type)
        || resource_type == "AWS::EMR::Cluster"
}

pub fn is_group_rule(resource_type: &str) -> bool {
    matches!(resource_type, "AWS::EC2::SecurityGroupIngress" | "AWS::EC2::SecurityGroupEgress")
}
