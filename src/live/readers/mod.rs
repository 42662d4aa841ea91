//! One reader for each kind of list that AWS keeps on a resource. `docs/live-reads.md` shows how to
//! add one.
//!
//! A *holder* has the list: a role has inline policies. An *attachment* is a resource of its own
//! that declares an item of a holder's list: an `AWS::IAM::Policy` declares one such policy.

mod function_permission;
mod function_url;
mod inline_policy;
mod managed_policy;
mod policy;
mod public_access;
mod record_set;
mod resource_policy;
mod route;
mod security_group;
mod subscription;

use serde_json::Value;

use crate::model::live::{IamIdentity, LiveRead};
use crate::model::{Declaration, Difference, Scope};

pub static READERS: [&dyn LiveReader; 10] = [
    &function_permission::FunctionPermissions,
    &function_url::FunctionUrls,
    &inline_policy::InlinePolicies,
    &managed_policy::ManagedPolicies,
    &public_access::PublicAccessBlock,
    &record_set::RecordSets,
    &resource_policy::ResourcePolicies,
    &route::Routes,
    &security_group::SecurityGroupRules,
    &subscription::Subscriptions,
];

/// One list on one holder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveList {
    pub read: LiveRead,
    /// Where its items are shown among the holder's properties.
    pub path: &'static str,
}

impl LiveList {
    pub fn contains(&self, difference: &Difference) -> bool {
        let rest = difference.path.strip_prefix(self.path);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

/// Why an item that no resource declares may be there.
pub enum Excuse {
    /// AWS adds it to every such resource, so it is no finding.
    AwsDefault,
    /// A service is known to add it, so it is `suspect`.
    Service(&'static str),
}

/// Gives the items of a read. There are none if its target does not exist.
pub type ItemsByRead<'a> = &'a dyn Fn(&LiveRead) -> &'a [Value];

pub trait LiveReader: Sync {
    /// The types that have the list.
    fn holders(&self) -> &'static [&'static str] {
        &[]
    }

    /// The types that declare an item of it.
    fn attachments(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether the list is all of its holder that can change, apart from tags.
    fn covers_holder(&self) -> bool {
        false
    }

    /// The types that [`Self::actual`] can check.
    fn checks(&self) -> &'static [&'static str] {
        &[]
    }

    /// The properties that a drift record of this type must hold, to serve as its declaration.
    fn needs(&self, _resource_type: &str) -> &'static [&'static str] {
        &[]
    }

    /// The lists that a holder has, or that an attachment adds to.
    fn lists(&self, resource: &Declaration) -> Vec<LiveList>;

    /// The reads that checking a resource takes.
    fn reads(&self, resource: &Declaration) -> Vec<LiveRead> {
        self.lists(resource).into_iter().map(|list| list.read).collect()
    }

    /// The list's items in a reply, as a template would declare them.
    fn items(&self, _list: &LiveList, reply: &[Value]) -> Vec<Value> {
        reply.to_vec()
    }

    /// The item that an attachment declares.
    fn item(&self, attachment: &Declaration) -> Value {
        attachment.properties.clone()
    }

    /// What tells an item from the others of its list, however it is spelled.
    fn key(&self, _item: &Value) -> Vec<String> {
        Vec::new()
    }

    /// Whether an attachment could declare this item at all.
    fn is_attachable(&self, _item: &Value) -> bool {
        true
    }

    fn excuse(
        &self,
        _list: &LiveList,
        _item: &Value,
        _holder: &Declaration,
        _scope: &Scope,
    ) -> Option<Excuse> {
        None
    }

    /// A declared item as it is now, given the live item with the same key.
    fn current(&self, declared: &Value, _live: &Value) -> Value {
        declared.clone()
    }

    /// For a holder's setting that is no list: its expected and actual value.
    fn setting(&self, _holder: &Declaration, _reply: &[Value]) -> Option<[Value; 2]> {
        None
    }

    /// An attachment's properties as they are now, or `None` if it no longer exists.
    fn actual(&self, _attachment: &Declaration, _items: ItemsByRead<'_>) -> Option<Value> {
        None
    }
}

/// The kind of identity that a role, user or group is.
fn identity(resource_type: &str) -> Option<IamIdentity> {
    match resource_type {
        "AWS::IAM::Role" => Some(IamIdentity::Role),
        "AWS::IAM::User" => Some(IamIdentity::User),
        "AWS::IAM::Group" => Some(IamIdentity::Group),
        _ => None,
    }
}

const IDENTITY_TYPES: &[&str] = &["AWS::IAM::Role", "AWS::IAM::User", "AWS::IAM::Group"];

/// The two properties by which a policy resource can name each kind of identity.
const IDENTITY_PROPERTIES: [(IamIdentity, [&str; 2]); 3] = [
    (IamIdentity::Role, ["Roles", "RoleName"]),
    (IamIdentity::User, ["Users", "UserName"]),
    (IamIdentity::Group, ["Groups", "GroupName"]),
];

/// The identity that a resource is, or the identities that a policy resource names.
fn identities(resource: &Declaration) -> Vec<(IamIdentity, String)> {
    if let Some(kind) = identity(&resource.resource_type) {
        return vec![(kind, resource.physical_id.clone())];
    }
    let named = IDENTITY_PROPERTIES.iter().flat_map(|(kind, keys)| {
        super::values::names(resource, keys).into_iter().map(|name| (*kind, name))
    });
    named.collect()
}

/// A function's name, and its alias or version if any, from a name or an ARN.
fn function_name(name_or_arn: &str) -> &str {
    name_or_arn.split_once(":function:").map_or(name_or_arn, |(_, name)| name)
}
