//! The resources that belong to no stack, from CloudFormation's resource scans.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use jiff::Timestamp;

use super::{Failure, Scope};

/// Types, and patterns for the identifiers of the resources that AWS creates in an account.
/// A pattern that ends in `*` matches by prefix.
const CREATED_BY_AWS: &[(&str, &[&str])] = &[
    ("AWS::AppConfig::DeploymentStrategy", &["AppConfig.*"]),
    ("AWS::Athena::DataCatalog", &["AwsDataCatalog"]),
    ("AWS::Athena::WorkGroup", &["primary"]),
    ("AWS::CodeDeploy::DeploymentConfig", &["CodeDeployDefault.*"]),
    ("AWS::ECS::CapacityProvider", &["FARGATE", "FARGATE_SPOT"]),
    ("AWS::ElastiCache::ParameterGroup", &["default.*"]),
    ("AWS::ElastiCache::User", &["default"]),
    ("AWS::Events::EventBus", &["default"]),
    (
        "AWS::IAM::ManagedPolicy",
        &["arn:aws:iam::aws:*", "arn:aws-cn:iam::aws:*", "arn:aws-us-gov:iam::aws:*"],
    ),
    ("AWS::IAM::Role", &["AWSServiceRoleFor*", "AWSReservedSSO_*", "stacksets-exec-*"]),
    ("AWS::IAM::ServiceLinkedRole", &["*"]),
    ("AWS::KMS::Alias", &["alias/aws/*"]),
    ("AWS::MemoryDB::ACL", &["open-access"]),
    ("AWS::MemoryDB::ParameterGroup", &["default.*"]),
    ("AWS::MemoryDB::User", &["default"]),
    ("AWS::RDS::DBClusterParameterGroup", &["default.*"]),
    ("AWS::RDS::DBParameterGroup", &["default.*"]),
    ("AWS::RDS::OptionGroup", &["default:*"]),
    ("AWS::Route53Resolver::ResolverRule", &["rslvr-autodefined-*"]),
    ("AWS::Route53Resolver::ResolverRuleAssociation", &["rslvr-autodefined-*"]),
    ("AWS::S3::StorageLens", &["default-account-dashboard"]),
    ("AWS::Scheduler::ScheduleGroup", &["default"]),
    ("AWS::XRay::Group", &["Default"]),
];

/// The parts of the default network. A rule or route in one of them may be anybody's.
const NETWORK_TYPES: &[&str] = &[
    "AWS::EC2::DHCPOptions",
    "AWS::EC2::InternetGateway",
    "AWS::EC2::NetworkAcl",
    "AWS::EC2::RouteTable",
    "AWS::EC2::SecurityGroup",
    "AWS::EC2::Subnet",
    "AWS::EC2::VPC",
    "AWS::EC2::VPCDHCPOptionsAssociation",
    "AWS::EC2::VPCGatewayAttachment",
];

/// What is known of one account and region.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnmanagedListing {
    /// `None` if the credentials or the list of accounts failed, before any scope was known.
    pub scope: Option<Scope>,
    /// The newest complete scan. Without one, the failure says why and what to do.
    pub scan: Result<ResourceScan, Failure>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceScan {
    pub started_at: Option<Timestamp>,
    pub in_stacks: usize,
    /// Sorted by type and identifier.
    pub unmanaged: Vec<UnmanagedResource>,
    /// Sentences on a later scan that is running or failed, and on what could not be folded away.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnmanagedResource {
    pub resource_type: String,
    /// The properties of its primary identifier.
    pub identifier: BTreeMap<String, String>,
    pub created_by_aws: bool,
}

impl UnmanagedResource {
    /// `default_network` holds the ids of the default VPC's parts, and of every VPC's defaults.
    pub fn new(
        resource_type: String,
        identifier: BTreeMap<String, String>,
        default_network: &BTreeSet<String>,
    ) -> Self {
        let patterns = CREATED_BY_AWS.iter().filter(|(name, _)| *name == resource_type);
        let patterns = patterns.flat_map(|(_, patterns)| *patterns);
        let is_network = NETWORK_TYPES.contains(&resource_type.as_str());
        let created_by_aws = identifier.values().any(|id| {
            let matches = |pattern: &&str| match pattern.strip_suffix('*') {
                Some(prefix) => id.starts_with(prefix),
                None => id == pattern,
            };
            patterns.clone().any(matches) || (is_network && default_network.contains(id))
        });
        Self { resource_type, identifier, created_by_aws }
    }

    /// The parts of its identifier, joined by `|`.
    pub fn name(&self) -> String {
        self.identifier.values().join("|")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_aws_creates_is_marked_so() {
        let network = BTreeSet::from(["vpc-1".to_owned(), "rtb-1".to_owned()]);
        for (resource_type, id, expected) in [
            ("AWS::IAM::Role", "AWSServiceRoleForSupport", true),
            ("AWS::IAM::Role", "MyAWSServiceRoleForSupport", false),
            ("AWS::IAM::User", "AWSServiceRoleForSupport", false),
            ("AWS::Events::EventBus", "default", true),
            ("AWS::Events::EventBus", "default-2", false),
            ("AWS::EC2::VPC", "vpc-1", true),
            ("AWS::EC2::VPC", "vpc-2", false),
            ("AWS::EC2::RouteTable", "rtb-1", true),
            ("AWS::EC2::Route", "rtb-1", false),
        ] {
            let identifier = BTreeMap::from([("Id".to_owned(), id.to_owned())]);
            let resource = UnmanagedResource::new(resource_type.into(), identifier, &network);
            assert_eq!(resource.created_by_aws, expected, "{resource_type} {id}");
        }
    }
}
