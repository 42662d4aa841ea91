//! Property values that may be unknown, and may be spelled in several ways.

use ipnet::IpNet;
use itertools::Itertools;
use serde_json::Value;

use crate::diff;
use crate::model::Declaration;
use crate::model::live::LiveRead;

/// Stands for a value that could not be resolved. CloudFormation writes a `NoEcho` value so too.
pub const UNKNOWN: &str = "****";

pub fn is_unknown(text: &str) -> bool {
    text.contains(UNKNOWN) || text.contains("{{resolve:")
}

pub fn holds_unknown(value: &Value) -> bool {
    match value {
        Value::String(text) => is_unknown(text),
        Value::Array(elements) => elements.iter().any(holds_unknown),
        Value::Object(members) => members.values().any(holds_unknown),
        _ => false,
    }
}

pub fn has_known_target(read: &LiveRead) -> bool {
    !names_in(read).into_iter().any(is_unknown)
}

pub fn names_in(read: &LiveRead) -> Vec<&str> {
    match read {
        LiveRead::InlinePolicies(_, target)
        | LiveRead::ManagedPolicies(_, target)
        | LiveRead::BucketPolicy(target)
        | LiveRead::PublicAccessBlock(target)
        | LiveRead::QueuePolicy(target)
        | LiveRead::TopicPolicy(target)
        | LiveRead::Subscriptions(target)
        | LiveRead::SubscriptionAttributes(target)
        | LiveRead::FunctionPermissions(target)
        | LiveRead::FunctionUrls(target)
        | LiveRead::SecurityGroupRules(target)
        | LiveRead::Routes(target) => vec![target],
        LiveRead::RecordSets { zone, name } => vec![zone, name],
    }
}

/// A string as it is, and anything else as JSON.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A member of an object as text. Every member of an unknown object is unknown.
pub fn member(object: &Value, key: &str) -> Option<String> {
    match object {
        Value::Object(members) => members.get(key).filter(|it| !it.is_null()).map(text),
        _ => Some(UNKNOWN.to_owned()),
    }
}

/// A list's elements. Any other value counts as a list of one.
pub fn elements(value: &Value) -> &[Value] {
    match value {
        Value::Array(elements) => elements,
        Value::Null => &[],
        _ => std::slice::from_ref(value),
    }
}

/// The names that one or more properties give, each alone or in a list.
pub fn names(resource: &Declaration, keys: &[&str]) -> Vec<String> {
    match &resource.properties {
        Value::Object(members) => {
            keys.iter().filter_map(|key| members.get(*key)).flat_map(elements).map(text).collect()
        }
        _ => vec![UNKNOWN.to_owned()],
    }
}

/// A CIDR block as EC2 stores it. Any other text stays as it is.
pub fn network(text: String) -> String {
    text.parse::<IpNet>().map_or(text, |network| network.trunc().to_string())
}

/// JSON in a string, parsed. Any other value stays as it is.
pub fn parsed(value: &Value) -> Value {
    value.as_str().and_then(diff::embedded).unwrap_or_else(|| value.clone())
}

/// Whether two values differ only in order, in quotes around scalars, or by lists of one.
pub fn are_alike(a: &Value, b: &Value) -> bool {
    canonical(a) == canonical(b)
}

fn canonical(value: &Value) -> Value {
    match value {
        Value::Array(elements) => match elements.as_slice() {
            [only] => canonical(only),
            _ => elements.iter().map(canonical).sorted_by_cached_key(Value::to_string).collect(),
        },
        Value::Object(members) => (members.iter().sorted_by_key(|(key, _)| *key))
            .map(|(key, member)| (key.clone(), canonical(member)))
            .collect(),
        scalar => text(scalar).into(),
    }
}

/// Sets a property to its live value, unless the declared one is alike. Null removes it.
pub fn update(properties: &mut Value, key: &str, live: &Value) {
    let Some(members) = properties.as_object_mut() else { return };
    if live.is_null() {
        members.shift_remove(key);
    } else if !members.get(key).is_some_and(|declared| are_alike(&parsed(declared), live)) {
        members.insert(key.to_owned(), live.clone());
    }
}

/// Makes `actual` unknown wherever `expected` is. No difference can then be found there, and the
/// live value of a `NoEcho` parameter is not shown.
pub fn copy_unknown(expected: &Value, actual: &mut Value) {
    if !holds_unknown(expected) {
        return;
    }
    let is_wholly_unknown = |value: &Value| value.as_str().is_some_and(is_unknown);
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => {
            for (key, member) in expected {
                if is_wholly_unknown(member) {
                    actual.insert(key.clone(), member.clone());
                } else if let Some(live) = actual.get_mut(key) {
                    copy_unknown(member, live);
                }
            }
        }
        // An unknown element may stand for any of the live ones that the others do not match.
        (Value::Array(expected), Value::Array(actual))
            if expected.iter().any(is_wholly_unknown) =>
        {
            let is_kept =
                |it: &&Value| holds_unknown(it) || actual.iter().any(|live| are_alike(it, live));
            *actual = expected.iter().filter(is_kept).cloned().collect();
        }
        (Value::Array(expected), Value::Array(actual)) => {
            for (ours, theirs) in
                diff::pair(expected, actual).into_iter().filter_map(|it| it.both())
            {
                copy_unknown(&expected[ours], &mut actual[theirs]);
            }
        }
        (_, actual) => *actual = expected.clone(),
    }
}
