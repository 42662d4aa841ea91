//! Who may invoke a function: the statements of its policy.

use serde_json::{Value, json};

use super::policy::{self, DOCUMENT, STATEMENTS};
use super::{Excuse, LiveList, LiveReader, function_name};
use crate::catalog::values::{member, names, parsed};
use crate::model::live::LiveRead;
use crate::model::{Declaration, Scope, StackId};

const WHOLE_POLICY: &str = "AWS::Lambda::ResourcePolicy";

pub struct FunctionPermissions;

impl LiveReader for FunctionPermissions {
    fn holders(&self) -> &'static [&'static str] {
        &["AWS::Lambda::Alias", "AWS::Lambda::Function"]
    }

    fn attachments(&self) -> &'static [&'static str] {
        &["AWS::Lambda::Permission", WHOLE_POLICY]
    }

    fn needs(&self, resource_type: &str) -> &'static [&'static str] {
        match resource_type {
            WHOLE_POLICY => &["ResourceArn", DOCUMENT],
            _ if self.holders().contains(&resource_type) => &[],
            _ => &["FunctionName"],
        }
    }

    fn lists(&self, resource: &Declaration) -> Vec<LiveList> {
        let functions = match self.holders().contains(&resource.resource_type.as_str()) {
            true => vec![resource.physical_id.clone()],
            false => names(resource, &["FunctionName", "ResourceArn"]),
        };
        let read = |it: &String| LiveRead::FunctionPermissions(function_name(it).to_owned());
        functions.iter().map(|it| LiveList { read: read(it), path: STATEMENTS }).collect()
    }

    /// A permission's physical id is the id of its statement.
    fn item(&self, permission: &Declaration) -> Value {
        json!({ "Sid": permission.physical_id.rsplit('|').next() })
    }

    fn key(&self, item: &Value) -> Vec<String> {
        vec![member(item, "Sid").unwrap_or_default()]
    }

    fn keys(&self, attachment: &Declaration) -> Vec<Vec<String>> {
        if attachment.resource_type != WHOLE_POLICY {
            return vec![self.key(&self.item(attachment))];
        }
        let document = parsed(&attachment.properties[DOCUMENT]);
        policy::statements(&document).iter().map(|statement| self.key(statement)).collect()
    }

    fn caution(&self, item: &Value, _: &[Value], _: &StackId) -> Option<String> {
        let is_rotation = item["Sid"] == "SecretsManagerAccess"
            && item["Principal"]["Service"] == "secretsmanager.amazonaws.com";
        is_rotation
            .then(|| "Secrets Manager may need this permission to rotate a secret.".to_owned())
    }

    fn excuse(&self, _: &LiveList, item: &Value, _: &Declaration, _: &Scope) -> Option<Excuse> {
        let is_replication = item["Principal"]["Service"] == "replicator.lambda.amazonaws.com"
            && item["Action"] == "lambda:GetFunction";
        let reason = "Lambda@Edge adds this permission to copy the function to other regions";
        is_replication.then_some(Excuse::Service(reason))
    }
}
