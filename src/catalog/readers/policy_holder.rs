//! The roles, users and groups of a managed policy. CloudFormation reports them all, also those
//! that name the policy in their own `ManagedPolicyArns`.

use serde_json::Value;

use super::{IDENTITY_PROPERTIES, IDENTITY_TYPES, LiveList, LiveReader, identity};
use crate::catalog::values::{names, text};
use crate::model::Declaration;
use crate::model::live::{IamIdentity, LiveRead};

pub struct PolicyHolders;

impl LiveReader for PolicyHolders {
    fn holders(&self) -> &'static [&'static str] {
        &["AWS::IAM::ManagedPolicy"]
    }

    fn attachments(&self) -> &'static [&'static str] {
        IDENTITY_TYPES
    }

    fn is_read_live(&self) -> bool {
        false
    }

    fn lists(&self, resource: &Declaration) -> Vec<LiveList> {
        match identity(&resource.resource_type) {
            Some(kind) => {
                let policies = names(resource, &["ManagedPolicyArns"]);
                policies.iter().map(|policy| list(kind, policy)).collect()
            }
            None => IDENTITY_PROPERTIES.map(|(kind, _)| list(kind, &resource.physical_id)).into(),
        }
    }

    fn item(&self, identity: &Declaration) -> Value {
        identity.physical_id.as_str().into()
    }

    fn key(&self, name: &Value) -> Vec<String> {
        vec![text(name).to_lowercase()]
    }
}

fn list(kind: IamIdentity, policy: &str) -> LiveList {
    let path = match kind {
        IamIdentity::Role => "/Roles",
        IamIdentity::User => "/Users",
        IamIdentity::Group => "/Groups",
    };
    LiveList { read: LiveRead::PolicyHolders(kind, policy.to_owned()), path }
}
