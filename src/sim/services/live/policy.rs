//! What S3, SQS and SNS do to a resource policy when they store it.

use serde_json::{Value, json};

use crate::sim::ids::AccountRegion;
use crate::sim::template::as_text;
use crate::sim::world::{ServiceResource, items};

/// A resource holds one policy, so the one that was written last counts.
pub fn stored(written: &[ServiceResource<'_>]) -> Option<Value> {
    let last = written.iter().max_by_key(|policy| policy.written)?;
    let mut policy = document(&last.properties["PolicyDocument"]);
    let statements = items(&policy["Statement"]).iter().map(|it| statement(it, last.scope));
    let statements = statements.collect();
    let fields = policy.as_object_mut()?;
    fields.insert("Statement".into(), statements);
    let version = fields.shift_remove("Version").unwrap_or(json!("2008-10-17"));
    fields.shift_insert(0, "Version".into(), version);
    Some(policy)
}

/// A template may give a policy as JSON inside a string.
pub fn document(given: &Value) -> Value {
    given.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| given.clone())
}

/// An account id as a principal stands for the account's root.
pub fn principal_arn(principal: &str, scope: &AccountRegion) -> String {
    match principal.len() == 12 && principal.bytes().all(|byte| byte.is_ascii_digit()) {
        true => format!("arn:{}:iam::{principal}:root", scope.partition()),
        false => principal.to_owned(),
    }
}

fn statement(written: &Value, scope: &AccountRegion) -> Value {
    let mut statement = written.clone();
    if let Some(accounts) = statement.pointer_mut("/Principal/AWS") {
        // AWS does not keep the order of principals.
        *accounts =
            items(accounts).iter().rev().map(|it| principal_arn(&as_text(it), scope)).collect();
    }
    simplify(&mut statement);
    statement
}

/// A list of one becomes its item, and booleans and numbers become strings.
fn simplify(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(simplify);
            if let [only] = items.as_mut_slice() {
                *value = only.take();
            }
        }
        Value::Object(fields) => fields.values_mut().for_each(simplify),
        scalar => *scalar = as_text(scalar).into(),
    }
}
