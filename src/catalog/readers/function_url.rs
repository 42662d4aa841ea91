//! The URLs of a function and of its aliases.

use serde_json::{Value, json};

use super::{LiveList, LiveReader, function_name};
use crate::catalog::values::{is_unknown, member, names, text};
use crate::model::Declaration;
use crate::model::live::LiveRead;

const FUNCTION: &str = "AWS::Lambda::Function";
const TARGET: &str = "TargetFunctionArn";

pub struct FunctionUrls;

impl LiveReader for FunctionUrls {
    fn holders(&self) -> &'static [&'static str] {
        &[FUNCTION]
    }

    fn attachments(&self) -> &'static [&'static str] {
        &["AWS::Lambda::Url"]
    }

    fn needs(&self, resource_type: &str) -> &'static [&'static str] {
        if resource_type == FUNCTION { &[] } else { &[TARGET] }
    }

    fn lists(&self, resource: &Declaration) -> Vec<LiveList> {
        let functions = match resource.resource_type == FUNCTION {
            true => vec![resource.physical_id.clone()],
            false => names(resource, &[TARGET]),
        };
        let read = |it: &String| LiveRead::FunctionUrls(split(it).0.to_owned());
        functions.iter().map(|it| LiveList { read: read(it), path: "/FunctionUrls" }).collect()
    }

    /// The URL itself is left out: with no authentication, knowing it is enough to call it.
    fn items(&self, _: &LiveList, reply: &[Value]) -> Vec<Value> {
        let item = |url: &Value| match split(&text(&url["FunctionArn"])).1 {
            Some(alias) => json!({ "AuthType": url["AuthType"], "Qualifier": alias }),
            None => json!({ "AuthType": url["AuthType"] }),
        };
        reply.iter().map(item).collect()
    }

    fn item(&self, url: &Declaration) -> Value {
        let target = member(&url.properties, TARGET).unwrap_or_default();
        let in_target = if is_unknown(&target) { Some(&*target) } else { split(&target).1 };
        json!({ "Qualifier": member(&url.properties, "Qualifier").as_deref().or(in_target) })
    }

    fn key(&self, item: &Value) -> Vec<String> {
        vec![member(item, "Qualifier").unwrap_or_default()]
    }
}

/// A function's name and its alias.
fn split(name_or_arn: &str) -> (&str, Option<&str>) {
    let name = function_name(name_or_arn);
    match name.split_once(':').filter(|_| !is_unknown(name)) {
        Some((name, alias)) => (name, Some(alias)),
        None => (name, None),
    }
}
