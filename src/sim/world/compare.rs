//! Compares expected with live properties as CloudFormation does, and misses what it misses.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::sim::template::as_text;

/// The lists that are compared as sets. All others are compared by position.
const SETS: &[&str] = &[
    "Tags",
    "SecurityGroupIngress",
    "SecurityGroupEgress",
    "ManagedPolicyArns",
    "AttributeDefinitions",
];

/// Properties that no service gives back.
pub const WRITE_ONLY: &[&str] = &["Code", "MasterUserPassword", "KMSKeyId", "GenerateSecretString"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ReportedDifference {
    pub property_path: String,
    pub expected_value: String,
    pub actual_value: String,
    pub difference_type: String,
}

impl ReportedDifference {
    pub fn new(path: String, kind: &str, expected: Option<&Value>, actual: Option<&Value>) -> Self {
        let text = |side: Option<&Value>| as_text(side.unwrap_or(&Value::Null));
        Self {
            property_path: path,
            expected_value: text(expected),
            actual_value: text(actual),
            difference_type: kind.into(),
        }
    }

    /// The top-level property that it is in.
    pub fn property(&self) -> &str {
        self.property_path.split('/').nth(1).unwrap_or_default()
    }
}

pub struct PropertyComparison {
    pub expected: Value,
    pub actual: Value,
    pub differences: Vec<ReportedDifference>,
}

pub fn compare(declared: &Value, live: &Value) -> PropertyComparison {
    let (mut expected, mut actual) = (Map::new(), Map::new());
    for (name, value) in declared.as_object().into_iter().flatten() {
        if WRITE_ONLY.contains(&name.as_str()) {
            continue;
        }
        expected.insert(name.clone(), value.clone());
        let is_ignored =
            name == "SecurityGroupIngress" && value.as_array().is_some_and(Vec::is_empty);
        if let Some(live) = live.get(name) {
            actual.insert(name.clone(), if is_ignored { value } else { live }.clone());
        }
    }
    // AWS does not keep the template's key order.
    actual.sort_keys();
    let (expected, actual) = (Value::Object(expected), Value::Object(actual));
    let mut differences = Vec::new();
    walk("", Some(&expected), Some(&actual), &mut differences);
    PropertyComparison { expected, actual, differences }
}

fn walk(
    path: &str,
    expected: Option<&Value>,
    actual: Option<&Value>,
    found: &mut Vec<ReportedDifference>,
) {
    let kind = match (expected, actual) {
        _ if expected == actual => return,
        (Some(Value::Object(expected)), Some(Value::Object(actual))) => {
            let added = actual.keys().filter(|name| !expected.contains_key(*name));
            for name in expected.keys().chain(added) {
                walk(&format!("{path}/{name}"), expected.get(name), actual.get(name), found);
            }
            return;
        }
        (Some(Value::Array(expected)), Some(Value::Array(actual))) => {
            let is_set = path.rsplit('/').next().is_some_and(|name| SETS.contains(&name));
            if is_set {
                return walk_set(path, expected, actual, found);
            }
            for index in 0..expected.len().max(actual.len()) {
                walk(&format!("{path}/{index}"), expected.get(index), actual.get(index), found);
            }
            return;
        }
        (None, _) => "ADD",
        (_, None) => "REMOVE",
        _ => "NOT_EQUAL",
    };
    found.push(ReportedDifference::new(path.into(), kind, expected, actual));
}

/// A changed or removed element has the expected side's index, an added one the actual side's.
fn walk_set(path: &str, expected: &[Value], actual: &[Value], found: &mut Vec<ReportedDifference>) {
    let mut unmatched: Vec<_> = actual.iter().enumerate().collect();
    let mut take_match = |fits: &dyn Fn(&Value) -> bool| {
        let position = unmatched.iter().position(|(_, candidate)| fits(candidate))?;
        Some(unmatched.remove(position).1)
    };
    let changed: Vec<_> = (expected.iter().enumerate())
        .filter(|(_, element)| take_match(&|candidate| candidate == *element).is_none())
        .collect();
    for (index, element) in changed {
        let partner = take_match(&|candidate| is_edit_of(element, candidate));
        walk(&format!("{path}/{index}"), Some(element), partner, found);
    }
    for (index, element) in unmatched {
        walk(&format!("{path}/{index}"), None, Some(element), found);
    }
}

fn is_edit_of(expected: &Value, actual: &Value) -> bool {
    let Some(fields) = expected.as_object() else { return false };
    match fields.get("Key") {
        Some(key) => actual["Key"] == *key,
        None => {
            let kept =
                fields.iter().filter(|(name, value)| actual[name.as_str()] == **value).count();
            kept * 2 > fields.len()
        }
    }
}
