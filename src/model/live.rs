//! What a live read asks a service for, and what it gets.

use serde_json::Value;

/// One list that a service keeps for one resource, such as a role's inline policies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LiveRead {
    /// `{PolicyName, PolicyDocument}`, with the document decoded and parsed.
    InlinePolicies(IamIdentity, String),
    /// Policy ARNs, as strings.
    ManagedPolicies(IamIdentity, String),
    /// By bucket name. The parsed document, or no item if the bucket has no policy.
    BucketPolicy(String),
    /// By bucket name. `{BlockPublicAcls, BlockPublicPolicy, IgnorePublicAcls, RestrictPublicBuckets}` as booleans, or no item.
    PublicAccessBlock(String),
    /// By queue URL. The parsed document, or no item.
    QueuePolicy(String),
    /// By topic ARN. The parsed document, which may be SNS's default.
    TopicPolicy(String),
    /// By topic ARN. `{Protocol, Endpoint, SubscriptionArn}`; the ARN as SNS gives it (`PendingConfirmation` too).
    Subscriptions(String),
    /// By subscription ARN. One item: GetSubscriptionAttributes' map, with its values left as strings.
    SubscriptionAttributes(String),
    /// By function name or ARN, perhaps qualified. The policy's statements as Lambda gives them; no item on ResourceNotFoundException.
    FunctionPermissions(String),
    /// By function name. `{FunctionArn, FunctionUrl, AuthType}`.
    FunctionUrls(String),
    /// By group id, both directions. `{IsEgress, IpProtocol}` and, where present, `FromPort, ToPort` (numbers), `CidrIp, CidrIpv6,
    /// GroupId` (the other group), `GroupOwnerId, PrefixListId, Description`.
    SecurityGroupRules(String),
    /// By route table id. Every route: `{Origin, State}` and, where present, `DestinationCidrBlock, DestinationIpv6CidrBlock,
    /// DestinationPrefixListId, GatewayId, NatGatewayId, TransitGatewayId, VpcPeeringConnectionId, NetworkInterfaceId, InstanceId,
    /// EgressOnlyInternetGatewayId, CarrierGatewayId, LocalGatewayId, CoreNetworkArn`.
    Routes(String),
    /// The record sets of exactly this name (lower case, trailing dot, `*` not `\052`), of every type. `zone` is an id, or a zone name
    /// if it ends in a dot (every zone of that name; two of them is a `Failure`). `{Name, Type}` and, where present, `TTL, ResourceRecords`
    /// (strings), `AliasTarget{DNSName, HostedZoneId, EvaluateTargetHealth}, SetIdentifier, Weight, Region, Failover, HealthCheckId, MultiValueAnswer`.
    RecordSets { zone: String, name: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IamIdentity {
    Role,
    User,
    Group,
}

/// `None` when the service says, with the error code documented for it, that the target itself does not exist.
pub type LiveItems = Option<Vec<Value>>;
