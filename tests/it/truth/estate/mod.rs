//! What the stacks declare.
//!
//! A *holder*, such as a role, has several [`Aspect`]s, such as its inline policies. One aspect of
//! one holder is a [`Part`]. An *attachment* is a resource that adds to a part, from any stack.

mod blueprint;
mod draw;

use std::fmt;

use serde_json::{Value, json};

pub use self::draw::{identity_policy, one_in, pick, rule};
use super::model::{Difference, Sight};

pub const STACK_SET: &str = "baseline";
pub const MEMBER_ACCOUNT: &str = "444455556666";
/// The start of each value of a function's variable.
pub const PLANTED: &str = "Zq7x-value-";

/// A `NoEcho` value in a policy's condition.
pub const HIDDEN: &str = "Hx9k-agent-4f2a";

const DYNAMIC_REFERENCE: &str = "{{resolve:ssm:/partner}}";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    Existence,
    /// A plain property that a detection compares.
    Setting,
    /// The template of a StackSet's instance.
    Template,
    InlinePolicies,
    ManagedPolicies,
    Policy,
    PublicAccess,
    Subscriptions,
    Ingress,
    Egress,
    Routes,
    Permissions,
    Urls,
    Records,
    /// These are in a resource's model, and no template declares them.
    Concurrency,
    MessageRetention,
    MessageSize,
    Code,
    EventSources,
}

impl Aspect {
    /// The first step of a finding's path, which is also the holder's property if it has one.
    pub fn property(self) -> Option<&'static str> {
        Some(match self {
            Self::InlinePolicies => "Policies",
            Self::ManagedPolicies => "ManagedPolicyArns",
            Self::Policy | Self::Permissions => "PolicyDocument",
            Self::PublicAccess => "PublicAccessBlockConfiguration",
            Self::Subscriptions => "Subscription",
            Self::Ingress => "SecurityGroupIngress",
            Self::Egress => "SecurityGroupEgress",
            Self::Routes => "Routes",
            Self::Urls => "FunctionUrls",
            Self::Concurrency => "ReservedConcurrentExecutions",
            Self::MessageRetention => "MessageRetentionPeriod",
            Self::MessageSize => "MaximumMessageSize",
            Self::Code => "CodeSha256",
            Self::EventSources => "EventSourceMappings",
            Self::Existence | Self::Setting | Self::Template | Self::Records => return None,
        })
    }

    /// Whether only an earlier read tells its right value. To put it back is then a change too.
    pub fn needs_memory(self) -> bool {
        matches!(self, Self::MessageSize | Self::Code)
    }

    pub fn takes_attachments(self) -> bool {
        use Aspect::*;
        !matches!(self, Existence | Setting | Template | PublicAccess | Egress | Urls)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// A logical id.
    pub holder: String,
    pub aspect: Aspect,
}

#[derive(Debug)]
pub struct HolderType {
    kind: &'static str,
    pub aspects: &'static [Aspect],
    /// The calls that a live read of it makes.
    pub reads: &'static [&'static str],
}

/// For a stack that would be empty, which CloudFormation does not allow.
const FILLER: HolderType = HolderType { kind: "AWS::Logs::LogGroup", aspects: &[], reads: &[] };

const HOLDER_TYPES: &[HolderType] = {
    use Aspect::*;
    &[
        HolderType { kind: "AWS::SQS::Queue", aspects: &[Policy], reads: &["GetQueueAttributes"] },
        HolderType {
            kind: "AWS::IAM::Role",
            aspects: &[InlinePolicies, ManagedPolicies],
            reads: &["ListRolePolicies", "GetRolePolicy", "ListAttachedRolePolicies"],
        },
        HolderType {
            kind: "AWS::S3::Bucket",
            aspects: &[Policy, PublicAccess],
            reads: &["GetBucketPolicy", "GetPublicAccessBlock"],
        },
        HolderType {
            kind: "AWS::SNS::Topic",
            aspects: &[Policy, Subscriptions],
            reads: &["GetTopicAttributes", "ListSubscriptionsByTopic", "GetSubscriptionAttributes"],
        },
        HolderType {
            kind: "AWS::EC2::SecurityGroup",
            aspects: &[Ingress, Egress],
            reads: &["DescribeSecurityGroupRules", "DescribeSecurityGroups"],
        },
        HolderType {
            kind: "AWS::EC2::RouteTable",
            aspects: &[Routes],
            reads: &["DescribeRouteTables"],
        },
        HolderType {
            kind: "AWS::Lambda::Function",
            aspects: &[Permissions, Urls],
            reads: &["GetPolicy", "ListFunctionUrlConfigs"],
        },
        HolderType {
            kind: "AWS::Route53::HostedZone",
            aspects: &[Records],
            reads: &["ListResourceRecordSets"],
        },
    ]
};

#[derive(Clone, Debug, Default)]
pub struct Stack {
    /// For an instance, the start of its name.
    pub name: String,
    pub is_instance: bool,
    pub was_checked: bool,
    pub events_lack_properties: bool,
    /// It is older than S3's default block on public access.
    pub is_old: bool,
    /// An instance whose template was edited in its own account.
    pub was_edited: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Resource {
    /// Unique in the estate.
    pub id: String,
    pub stack: usize,
    pub kind: &'static str,
    pub properties: Value,
    /// For a holder, what `Ref` gives.
    pub physical_id: String,
    /// `None` for a holder.
    pub attached_to: Option<Part>,
    /// A detection leaves it out.
    pub is_unchecked: bool,
    /// A detection reports what other resources attach to it.
    pub reports_attachments: bool,
    pub is_imported: bool,
    pub predates_default_block: bool,
    /// A deployment took it out of its stack.
    pub is_removed: bool,
}

impl Resource {
    pub fn holder_type(&self) -> &'static HolderType {
        HOLDER_TYPES.iter().find(|holder| holder.kind == self.kind).unwrap_or(&FILLER)
    }

    pub fn undeclared_aspects(&self) -> &'static [Aspect] {
        match self.kind {
            "AWS::SQS::Queue" => &[Aspect::MessageRetention, Aspect::MessageSize],
            "AWS::Lambda::Function" => &[Aspect::Concurrency, Aspect::Code, Aspect::EventSources],
            _ => &[],
        }
    }

    pub fn declares(&self, aspect: Aspect) -> bool {
        aspect.property().is_some_and(|name| self.properties.get(name).is_some())
    }

    /// The path of a holder's plain property, and one of the values that it can have.
    pub fn setting(&self, number: u32) -> (&'static str, Value) {
        match self.kind {
            "AWS::SQS::Queue" => ("/DelaySeconds", json!(number)),
            "AWS::IAM::Role" => ("/MaxSessionDuration", json!(3600 + number)),
            "AWS::Lambda::Function" => {
                ("/Environment/Variables/DB", json!(format!("{PLANTED}{number}")))
            }
            "AWS::Route53::HostedZone" => ("/HostedZoneTags/0/Value", json!(format!("t{number}"))),
            _ => ("/Tags/0/Value", json!(format!("t{number}"))),
        }
    }

    fn is_group_without_vpc(&self) -> bool {
        self.kind == "AWS::EC2::SecurityGroup" && self.properties.get("VpcId").is_none()
    }
}

#[derive(Clone, Debug)]
pub struct Estate {
    pub stacks: Vec<Stack>,
    pub resources: Vec<Resource>,
    /// People also change what no template declares, and Cloud Control can fail.
    pub has_undeclared_changes: bool,
}

impl Estate {
    pub fn resource(&self, id: &str) -> &Resource {
        let found = self.resources.iter().find(|resource| resource.id == id);
        found.unwrap_or_else(|| panic!("the estate has no resource {id}"))
    }

    pub fn stack_of(&self, id: &str) -> &Stack {
        &self.stacks[self.resource(id).stack]
    }

    pub fn present(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| !resource.is_removed)
    }

    /// Without the fillers, to which nothing happens.
    pub fn holders(&self) -> impl Iterator<Item = &Resource> {
        self.present()
            .filter(|resource| resource.attached_to.is_none() && resource.kind != FILLER.kind)
    }

    pub fn attachments(&self, part: &Part) -> Vec<&Resource> {
        self.present().filter(|resource| resource.attached_to.as_ref() == Some(part)).collect()
    }

    pub fn has_instance(&self) -> bool {
        self.stacks.iter().any(|stack| stack.is_instance)
    }

    /// The part that a finding on this resource and path is about.
    pub fn part_at(&self, id: &str, path: &str) -> Part {
        let resource = self.resource(id);
        if let Some(part) = &resource.attached_to {
            return part.clone();
        }
        let aspect = match path.split(['/', '[']).nth(1) {
            None => Aspect::Existence,
            property => (resource
                .holder_type()
                .aspects
                .iter()
                .chain(resource.undeclared_aspects())
                .copied())
            .find(|aspect| aspect.property() == property)
            .unwrap_or(Aspect::Setting),
        };
        Part { holder: id.to_owned(), aspect }
    }

    /// The differences that the stacks were deployed with.
    pub fn first_differences(&self) -> Vec<Difference> {
        let mut differences = Vec::new();
        for holder in self.holders() {
            let part = |aspect| Part { holder: holder.id.clone(), aspect };
            let mut policies = self.attachments(&part(Aspect::Policy));
            policies.sort_by_key(|policy| (!self.stacks[policy.stack].is_old, policy.stack));
            if let [first, _last] = policies[..] {
                let what = "a policy that another resource overwrote";
                let part = part(Aspect::Policy);
                differences.push(Difference::new(what, &part, &first.id, Sight::LiveRead));
            }
            if self.stacks[holder.stack].was_edited {
                let (what, part) = ("an instance's edited template", part(Aspect::Template));
                differences.push(Difference::new(what, &part, &holder.id, Sight::Detection));
            }
        }
        differences
    }
}

/// The names of the facts that hold, as ` (a, b)`.
fn remarks(facts: &[(bool, &str)]) -> String {
    let held: Vec<_> = facts.iter().filter(|(holds, _)| *holds).map(|(_, name)| *name).collect();
    if held.is_empty() { String::new() } else { format!(" ({})", held.join(", ")) }
}

impl fmt::Display for Stack {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remarks = remarks(&[
            (self.was_checked, "checked an hour ago"),
            (self.events_lack_properties, "events lack properties"),
            (self.is_old, "five years old"),
            (self.was_edited, "template edited"),
        ]);
        write!(formatter, "{}{remarks}", self.name)
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.id, self.kind.trim_start_matches("AWS::"))?;
        let properties = self.properties.to_string();
        let mut facts = vec![
            (self.is_unchecked, "no detection"),
            (self.reports_attachments, "reports attachments"),
            (self.is_imported, "imported"),
            (self.predates_default_block, "no default block"),
            (self.is_group_without_vpc(), "no VpcId"),
        ];
        match &self.attached_to {
            Some(part) => {
                write!(formatter, " on {}", part.holder)?;
                let functions = ["Partner", "{{resolve", "RoleId", "Fn::GetAtt", "Fn::ImportValue"];
                facts.extend(functions.map(|name| (properties.contains(name), name)));
            }
            None => facts.extend(
                self.holder_type()
                    .aspects
                    .iter()
                    .map(|&aspect| (self.declares(aspect), aspect.property().unwrap_or_default())),
            ),
        }
        formatter.write_str(&remarks(&facts))
    }
}
