//! Who may invoke a function: the statements of its policy.

use serde_json::{Value, json};

use super::policy::STATEMENTS;
use super::{Excuse, LiveList, LiveReader, function_name};
use crate::live::values::{member, names};
use crate::model::live::LiveRead;
use crate::model::{Declaration, Scope};

pub struct FunctionPermissions;

impl LiveReader for FunctionPermissions {
    fn holders(&self) -> &'static [&'static str] {
        &["AWS::Lambda::Alias", "AWS::Lambda::Function"]
    }

    fn attachments(&self) -> &'static [&'static str] {
        &["AWS::Lambda::Permission"]
    }

    fn needs(&self, resource_type: &str) -> &'static [&'static str] {
        if self.holders().contains(&resource_type) { &[] } else { &["FunctionName"] }
    }

    fn lists(&self, resource: &Declaration) -> Vec<LiveList> {
        let functions = match self.holders().contains(&resource.resource_type.as_str()) {
            true => vec![resource.physical_id.clone()],
            false => names(resource, &["FunctionName"]),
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

    fn excuse(&self, _: &LiveList, item: &Value, _: &Declaration, _: &Scope) -> Option<Excuse> {
        let is_replication = item["Principal"]["Service"] == "replicator.lambda.amazonaws.com"
            && item["Action"] == "lambda:GetFunction";
        let reason = "Lambda@Edge adds this permission to copy the function to other regions";
        is_replication.then_some(Excuse::Service(reason))
    }
}
