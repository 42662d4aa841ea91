//! Every call that cfndrift can send. A client refuses any other.

use crate::model::{Cause, Failure};

/// Each service has its own rate limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Service {
    Account,
    ApiGateway,
    CloudControl,
    CloudFormation,
    CloudTrail,
    CloudWatch,
    Ec2,
    Iam,
    Lambda,
    Logs,
    Organizations,
    Route53,
    S3,
    SecretsManager,
    Sns,
    Sqs,
    Sts,
}

impl Service {
    /// As in an IAM policy: `cloudformation`.
    pub fn prefix(self) -> String {
        match self {
            Self::CloudControl => Self::CloudFormation.prefix(),
            _ => format!("{self:?}").to_lowercase(),
        }
    }

    /// As in its host and in a signature.
    pub fn signing_name(self) -> String {
        match self {
            Self::CloudWatch => "monitoring".to_owned(),
            _ => self.prefix(),
        }
    }

    /// As in the name of the variable that sets its endpoint.
    pub fn sdk_id(self) -> String {
        match self {
            Self::ApiGateway => "API Gateway".to_owned(),
            Self::Logs => "CloudWatch Logs".to_owned(),
            Self::Route53 => "Route 53".to_owned(),
            Self::SecretsManager => "Secrets Manager".to_owned(),
            _ => format!("{self:?}").to_lowercase(),
        }
    }

    /// Whether all of an account's regions share one endpoint, and so one rate limit.
    pub fn is_global(self) -> bool {
        matches!(self, Self::Iam | Self::Route53)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ActionEffect {
    Reads,
    /// Starts, stops, creates or sends something. None of these changes a resource.
    Writes,
}

macro_rules! actions {
    ($($service:ident $effect:ident: $($action:ident),+;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum ApiAction {
            $($($action,)+)+
            /// Sent only to fetch credentials, never by an `AwsClient`.
            AssumeRole,
        }

        impl ApiAction {
            /// Every action that an `AwsClient` may send.
            pub const ALL: &[Self] = &[$($(Self::$action,)+)+];

            fn row(self) -> (&'static str, Service, ActionEffect) {
                match self {
                    $($(Self::$action => (stringify!($action), Service::$service, ActionEffect::$effect),)+)+
                    Self::AssumeRole => ("AssumeRole", Service::Sts, ActionEffect::Reads),
                }
            }
        }
    };
}

actions! {
    Sts Reads: GetCallerIdentity;
    Account Reads: ListRegions;
    Organizations Reads: ListAccounts, DescribeOrganizationalUnit;
    CloudFormation Reads:
        ListStacks, DescribeStacks, ListStackResources, DescribeStackResources,
        DescribeStackResourceDrifts, DescribeStackDriftDetectionStatus, GetTemplate, ListExports,
        GetStackPolicy, DescribeStackEvents,
        ListStackSets, DescribeStackSet, ListStackInstances, DescribeStackInstance,
        ListStackInstanceResourceDrifts,
        ListStackSetOperations, DescribeStackSetOperation, ListStackSetOperationResults,
        ListResourceScans, ListResourceScanResources,
        DescribeChangeSet, DescribeChangeSetHooks;
    CloudFormation Writes:
        DetectStackDrift, DetectStackResourceDrift, DetectStackSetDrift, StopStackSetOperation,
        CreateChangeSet, DeleteChangeSet, StartResourceScan;
    CloudControl Reads: GetResource, ListResources;
    CloudTrail Reads: LookupEvents;
    CloudWatch Writes: PutMetricData;
    Sns Writes: Publish;
    Iam Reads:
        ListRolePolicies, GetRolePolicy, ListAttachedRolePolicies,
        ListUserPolicies, GetUserPolicy, ListAttachedUserPolicies,
        ListGroupPolicies, GetGroupPolicy, ListAttachedGroupPolicies,
        ListAccessKeys;
    S3 Reads: GetBucketPolicy, GetPublicAccessBlock, GetBucketAcl;
    Sqs Reads: GetQueueAttributes;
    Sns Reads: GetTopicAttributes, ListSubscriptionsByTopic, GetSubscriptionAttributes;
    Lambda Reads: GetPolicy, ListFunctionUrlConfigs, GetFunctionConfiguration, ListEventSourceMappings;
    ApiGateway Reads: GetResources;
    Logs Reads: DescribeMetricFilters;
    SecretsManager Reads: DescribeSecret, GetResourcePolicy;
    Ec2 Reads:
        DescribeSecurityGroupRules, DescribeSecurityGroups, DescribeRouteTables,
        DescribeVpcs, DescribeSubnets, DescribeNetworkAcls, DescribeInternetGateways;
    Route53 Reads: ListHostedZonesByName, ListResourceRecordSets;
}

impl ApiAction {
    pub fn name(self) -> &'static str {
        self.row().0
    }

    /// As in an IAM policy: `cloudformation:ListStacks`.
    pub fn iam_name(self) -> String {
        let name = match self {
            Self::GetPublicAccessBlock => "GetBucketPublicAccessBlock",
            Self::GetResources => "GET",
            _ => self.name(),
        };
        format!("{}:{name}", self.service().prefix())
    }

    /// Whether `--read-only` forbids it.
    pub fn writes(self) -> bool {
        self.row().2 == ActionEffect::Writes
    }

    pub(super) fn service(self) -> Service {
        self.row().1
    }

    pub(super) fn named(name: &str) -> Result<Self, Failure> {
        Self::ALL.iter().copied().find(|action| action.name() == name).ok_or_else(|| {
            Failure::new(Cause::Other, format!("cfndrift never sends {name}. Please report this."))
        })
    }

    pub(super) fn permit(self, read_only: bool) -> Result<(), Failure> {
        if !(read_only && self.writes()) {
            return Ok(());
        }
        let message = format!("--read-only forbids {}. Leave it out to allow that.", self.name());
        Err(Failure::new(Cause::ReadOnly, message))
    }
}
