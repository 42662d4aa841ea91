//! The managed policies attached to roles, users and groups.

use serde_json::Value;

use super::{Excuse, IDENTITY_TYPES, LiveList, LiveReader, identities};
use crate::catalog::values::text;
use crate::model::live::LiveRead;
use crate::model::{Declaration, Scope, StackId};

/// In the ARN of each version of the policy that AWS attaches to a user whose key has leaked.
const QUARANTINE_POLICY: &str = ":aws:policy/AWSCompromisedKeyQuarantine";

const QUICK_SETUP_POLICIES: [&str; 5] = [
    "AmazonElasticFileSystemsUtils",
    "AmazonSSMManagedInstanceCore",
    "AmazonSSMPatchAssociation",
    "AWSQuickSetupPatchPolicyBaselineAccess",
    "CloudWatchAgentServerPolicy",
];

pub struct ManagedPolicies;

impl LiveReader for ManagedPolicies {
    fn holders(&self) -> &'static [&'static str] {
        IDENTITY_TYPES
    }

    fn attachments(&self) -> &'static [&'static str] {
        &["AWS::IAM::ManagedPolicy"]
    }

    fn needs(&self, resource_type: &str) -> &'static [&'static str] {
        if IDENTITY_TYPES.contains(&resource_type) { &["ManagedPolicyArns"] } else { &["Roles"] }
    }

    fn lists(&self, resource: &Declaration) -> Vec<LiveList> {
        let list = |(kind, name)| LiveList {
            read: LiveRead::ManagedPolicies(kind, name),
            path: "/ManagedPolicyArns",
        };
        identities(resource).into_iter().map(list).collect()
    }

    fn item(&self, attachment: &Declaration) -> Value {
        attachment.physical_id.as_str().into()
    }

    /// The policy's account and name. IAM accepts an ARN without the policy's path.
    fn key(&self, item: &Value) -> Vec<String> {
        let arn = text(item);
        let account = arn.split(':').nth(4).unwrap_or(&arn);
        vec![account.to_owned(), arn.rsplit('/').next().unwrap_or(&arn).to_owned()]
    }

    fn caution(&self, item: &Value, _: &[Value], _: &StackId) -> Option<String> {
        let caution = "AWS attaches this policy when a key has leaked. Replace the key first.";
        text(item).contains(QUARANTINE_POLICY).then(|| caution.to_owned())
    }

    fn is_attachable(&self, item: &Value) -> bool {
        self.key(item)[0] != "aws"
    }

    fn excuse(
        &self,
        _: &LiveList,
        item: &Value,
        holder: &Declaration,
        _: &Scope,
    ) -> Option<Excuse> {
        let key = self.key(item);
        let is_from_quick_setup = holder.resource_type == "AWS::IAM::Role"
            && key[0] == "aws"
            && QUICK_SETUP_POLICIES.contains(&key[1].as_str());
        let reason = "Systems Manager Quick Setup attaches this policy to instance roles";
        is_from_quick_setup.then_some(Excuse::Service(reason))
    }
}
