//! The inline policies of roles, users and groups.

use serde_json::Value;

use super::policy::{self, DOCUMENT};
use super::{
    Excuse, IDENTITY_PROPERTIES, IDENTITY_TYPES, ItemsByRead, LiveList, LiveReader, identities,
};
use crate::catalog::values::{member, names, text, update};
use crate::model::live::LiveRead;
use crate::model::{Declaration, Scope, StackId};

pub struct InlinePolicies;

impl LiveReader for InlinePolicies {
    fn holders(&self) -> &'static [&'static str] {
        IDENTITY_TYPES
    }

    fn attachments(&self) -> &'static [&'static str] {
        &[
            "AWS::IAM::Policy",
            "AWS::IAM::RolePolicy",
            "AWS::IAM::UserPolicy",
            "AWS::IAM::GroupPolicy",
        ]
    }

    fn checks(&self) -> &'static [&'static str] {
        self.attachments()
    }

    fn needs(&self, resource_type: &str) -> &'static [&'static str] {
        if IDENTITY_TYPES.contains(&resource_type) { &["Policies"] } else { &["PolicyName"] }
    }

    fn lists(&self, resource: &Declaration) -> Vec<LiveList> {
        let list = |(kind, name)| LiveList {
            read: LiveRead::InlinePolicies(kind, name),
            path: "/Policies",
        };
        identities(resource).into_iter().map(list).collect()
    }

    fn key(&self, item: &Value) -> Vec<String> {
        // IAM ignores the case of a policy's name.
        vec![member(item, "PolicyName").unwrap_or_default().to_lowercase()]
    }

    fn may_be(&self, declared: &Value, live: &Value, _: &StackId) -> bool {
        policy::statements(&live[DOCUMENT])
            .iter()
            .all(|statement| policy::may_hold(&declared[DOCUMENT], statement))
    }

    fn excuse(&self, _: &LiveList, item: &Value, _: &Declaration, _: &Scope) -> Option<Excuse> {
        let only_denies =
            policy::statements(&item[DOCUMENT]).iter().all(|it| it["Effect"] == "Deny");
        (text(&item["PolicyName"]) == "AWSRevokeOlderSessions" && only_denies).then_some(
            Excuse::Service("the IAM console adds this policy to revoke a role's sessions"),
        )
    }

    fn current(&self, declared: &Value, live: &Value) -> Value {
        let mut current = declared.clone();
        update(&mut current, DOCUMENT, &policy::as_declared(&declared[DOCUMENT], &live[DOCUMENT]));
        current
    }

    fn actual(&self, attachment: &Declaration, items: ItemsByRead<'_>) -> Option<Value> {
        let key = self.key(&attachment.properties);
        let mut copies = Vec::new();
        for (kind, properties) in IDENTITY_PROPERTIES {
            for name in names(attachment, &properties) {
                let policies = items(&LiveRead::InlinePolicies(kind, name.clone()));
                let found = policies.find(&key, |policy| self.key(policy));
                copies.push((properties[0], name, found.map(|policy| &policy[DOCUMENT])));
            }
        }
        Some(policy::actual(&attachment.properties, &copies))
    }
}
