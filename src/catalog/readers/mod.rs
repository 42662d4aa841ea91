//! One reader for each kind of list that AWS keeps on a resource. `docs/contributing.md` shows how to
//! add one.
//!
//! A *holder* has the list: a role has inline policies. An *attachment* is a resource of its own
//! that declares an item of a holder's list: an `AWS::IAM::Policy` declares one such policy.

pub mod children;
mod function_permission;
mod function_url;
mod inline_policy;
mod managed_policy;
pub mod policy;
mod policy_holder;
mod public_access;
mod record_set;
mod resource_policy;
mod route;
mod security_group;
mod subscription;

use jiff::Timestamp;
use serde_json::Value;

use crate::model::live::{IamIdentity, LiveRead, LiveReply};
use crate::model::{Declaration, Difference, PropertyPath, Scope, StackId};

pub fn readers() -> impl Iterator<Item = &'static dyn LiveReader> {
    READERS.into_iter().chain(children::CHILDREN.iter().map(|row| row as &dyn LiveReader))
}

static READERS: [&dyn LiveReader; 11] = [
    &function_permission::FunctionPermissions,
    &function_url::FunctionUrls,
    &inline_policy::InlinePolicies,
    &managed_policy::ManagedPolicies,
    &policy_holder::PolicyHolders,
    &public_access::PublicAccessBlock,
    &record_set::RecordSets,
    &resource_policy::ResourcePolicies,
    &route::Routes,
    &security_group::SecurityGroupRules,
    &subscription::Subscriptions,
];

/// One list on one holder.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    /// It is no finding, as when AWS adds it to every such resource.
    Expected,
    /// A service is known to add it, so it is `suspect`.
    Service(&'static str),
}

/// A holder's setting that is no list.
pub struct Setting {
    pub expected: Value,
    /// Null if the holder does not have it.
    pub actual: Value,
    /// The template does not set it, and AWS gives it only to the resources created after this.
    pub default_since: Option<Timestamp>,
}

/// Gives the reply to a read.
pub type ItemsByRead<'a> = &'a dyn Fn(&LiveRead) -> &'a LiveReply;

pub trait LiveReader: Sync {
    /// The types that have the list.
    fn holders(&self) -> &'static [&'static str] {
        &[]
    }

    /// The types that declare an item of it.
    fn attachments(&self) -> &'static [&'static str] {
        &[]
    }

    /// False for a list that only CloudFormation reports. Its owners are still searched for.
    fn is_read_live(&self) -> bool {
        true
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

    /// The other names under which an attachment can add to a holder's list.
    fn aliases(&self, _holder: &Declaration, _reply: &[Value]) -> Vec<LiveRead> {
        Vec::new()
    }

    /// Whether attachments usually name the holder by an id that only a live read gives.
    fn needs_alias(&self, _holder: &Declaration) -> bool {
        false
    }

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

    /// The keys of all that an attachment declares.
    fn keys(&self, attachment: &Declaration) -> Vec<Vec<String>> {
        vec![self.key(&self.item(attachment))]
    }

    /// Whether a declared item, whose key or target is unknown, can be this live one in all else.
    fn may_be(&self, _declared: &Value, _live: &Value, _stack: &StackId) -> bool {
        true
    }

    /// Whether an attachment of this type removes an item that AWS adds by default.
    fn removes_default(&self, _attachment_type: &str, _item: &Value) -> bool {
        false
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

    /// Why it may be wrong to remove an added item. `reply` is empty if there was no live read.
    fn caution(&self, _item: &Value, _reply: &[Value], _stack: &StackId) -> Option<String> {
        None
    }

    /// A declared item as it is now, given the live item with the same key.
    fn current(&self, declared: &Value, _live: &Value) -> Value {
        declared.clone()
    }

    fn setting(&self, _holder: &Declaration, _reply: &[Value]) -> Option<Setting> {
        None
    }

    /// The declared values that the service returns in a form that cannot be matched with them.
    fn incomparable(
        &self,
        _attachment: &Declaration,
        _items: ItemsByRead<'_>,
    ) -> Vec<PropertyPath> {
        Vec::new()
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
