//! What a live read asks a service for, and what it gets.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex};
use serde_json::Value;

/// One list that a service keeps for one resource, such as a role's inline policies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LiveRead {
    /// `{PolicyName, PolicyDocument}`, with the document decoded and parsed.
    InlinePolicies(IamIdentity, String),
    /// Policy ARNs, as strings.
    ManagedPolicies(IamIdentity, String),
    /// By a managed policy's ARN. This only names a list that CloudFormation reports, and is never
    /// read.
    PolicyHolders(IamIdentity, String),
    /// By bucket name. The parsed document, or no item if the bucket has no policy.
    BucketPolicy(String),
    /// By bucket name. `{BlockPublicAcls, BlockPublicPolicy, IgnorePublicAcls,
    /// RestrictPublicBuckets}` as booleans, or no item.
    PublicAccessBlock(String),
    /// By queue URL. The parsed document, or no item.
    QueuePolicy(String),
    /// By topic ARN. The parsed document, which may be SNS's default.
    TopicPolicy(String),
    /// By topic ARN. `{Protocol, Endpoint, SubscriptionArn}`; the ARN as SNS gives it
    /// (`PendingConfirmation` too), and `Owner`.
    Subscriptions(String),
    /// By subscription ARN. One item: GetSubscriptionAttributes' map, with its values left as
    /// strings.
    SubscriptionAttributes(String),
    /// By function name or ARN, perhaps qualified. The policy's statements as Lambda gives them; no
    /// item on ResourceNotFoundException.
    FunctionPermissions(String),
    /// By function name. `{FunctionArn, FunctionUrl, AuthType}`.
    FunctionUrls(String),
    /// By group id, or by name in the default VPC; both directions. `{OfGroupId, IsEgress,
    /// IpProtocol}` and, where present, `FromPort, ToPort` (numbers), `CidrIp, CidrIpv6, GroupId`
    /// (the other group), `GroupOwnerId, PrefixListId, Description`.
    SecurityGroupRules(String),
    /// By route table id. Every route: `{Origin, State}` and, where present, `DestinationCidrBlock,
    /// DestinationIpv6CidrBlock, DestinationPrefixListId, GatewayId, NatGatewayId,
    /// TransitGatewayId, VpcPeeringConnectionId, NetworkInterfaceId, InstanceId,
    /// EgressOnlyInternetGatewayId, CarrierGatewayId, LocalGatewayId, CoreNetworkArn`.
    Routes(String),
    /// The record sets of exactly this name (lower case, trailing dot, `*` not `\052`), of every
    /// type. `zone` is an id, or a zone name if it ends in a dot (every zone of that name; two of
    /// them is a `Failure`). `{Name, Type}` and, where present, `TTL, ResourceRecords` (strings),
    /// `AliasTarget{DNSName, HostedZoneId, EvaluateTargetHealth}, SetIdentifier, Weight, Region,
    /// Failover, HealthCheckId, MultiValueAnswer, GeoLocation, GeoProximityLocation,
    /// CidrRoutingConfig`.
    RecordSets { zone: String, name: String },
    /// Cloud Control's list of one type, with `parent` as the property `link`. `{Identifier}`, and
    /// the model's properties if the child's stack is not the parent's.
    Children { child_type: &'static str, link: &'static str, parent: String },
    /// By function name. `{Identifier, EventSourceArn, State}`.
    EventSourceMappings(String),
    /// By REST API id. `{Identifier, ResourceId, Path, Methods}`, where `Methods` has the
    /// authorization type of each method.
    ApiResources(String),
    /// By secret ARN. `{Identifier, ResourcePolicy}`, or no item.
    SecretPolicy(String),
    /// By user name. `{Identifier, Status, CreateDate}`, with only the end of the key's id.
    AccessKeys(String),
    /// By bucket name. `{Identifier, Grantee, Permission}` for each grant to a public group.
    PublicGrants(String),
    /// By log group name. `{Identifier, FilterPattern}`.
    MetricFilters(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IamIdentity {
    Role,
    User,
    Group,
}

/// The part of an access key's id that tells it from its user's other key. A whole id is masked.
pub fn access_key_ending(id: &str) -> &str {
    id.get(id.len().saturating_sub(6)..).unwrap_or(id)
}

/// A DNS name in lower case, with a trailing dot, and with `*` where Route 53 writes `\052`.
pub fn domain(name: &str) -> String {
    static OCTAL_ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\([0-3][0-7]{2})").expect("the pattern is valid"));
    let name = OCTAL_ESCAPE.replace_all(name, |escape: &Captures<'_>| {
        u8::from_str_radix(&escape[1], 8).map(char::from).map(String::from).unwrap_or_default()
    });
    format!("{}.", name.trim_end_matches('.').to_lowercase())
}

/// `None` when the service says, with the error code documented for it, that the target itself does
/// not exist.
pub type LiveItems = Option<Vec<Value>>;

/// The answer to one read. Many resources can share it, such as all the rules of a group.
#[derive(Debug, Default)]
pub struct LiveReply {
    pub items: LiveItems,
    positions: OnceLock<HashMap<Vec<String>, usize>>,
}

impl LiveReply {
    /// There are none if the target does not exist.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator {
        self.items.as_deref().unwrap_or_default().iter()
    }

    /// The first item with this key. The keys are worked out once, so always pass the same
    /// `key_of`.
    pub fn find(&self, key: &[String], key_of: impl Fn(&Value) -> Vec<String>) -> Option<&Value> {
        let positions = self.positions.get_or_init(|| {
            self.iter().enumerate().rev().map(|(at, item)| (key_of(item), at)).collect()
        });
        self.items.as_ref()?.get(*positions.get(key)?)
    }
}

impl From<LiveItems> for LiveReply {
    fn from(items: LiveItems) -> Self {
        Self { items, positions: OnceLock::new() }
    }
}

impl PartialEq for LiveReply {
    fn eq(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

impl Eq for LiveReply {}
