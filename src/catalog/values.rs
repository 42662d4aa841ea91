//! Property values that may be unknown, and may be spelled in several ways.

use ipnet::IpNet;
use itertools::Itertools;
use serde_json::Value;

use crate::diff;
use crate::model::Declaration;
use crate::model::live::LiveRead;

/// Stands for a value that could not be resolved. CloudFormation writes a `NoEcho` value so too.
pub const UNKNOWN: &str = "****";

/// Stands for what could not be resolved and need not be one value: it may be a list, or absent.
pub const UNKNOWN_SHAPE: &str = "********";

/// Whether a value opens a resource to everyone, or allows everything. Such a value is no secret,
/// and is never taken to be the one that a template hides.
pub fn is_open(text: &str) -> bool {
    matches!(text, "*" | "0.0.0.0/0" | "::/0")
        || text.ends_with(":*") && text.matches(':').count() == 1
        || text.split_once(":iam::aws:policy/").is_some_and(|(_, name)| {
            matches!(name, "AdministratorAccess" | "PowerUserAccess" | "IAMFullAccess")
        })
}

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
        | LiveRead::PolicyHolders(_, target)
        | LiveRead::BucketPolicy(target)
        | LiveRead::PublicAccessBlock(target)
        | LiveRead::QueuePolicy(target)
        | LiveRead::TopicPolicy(target)
        | LiveRead::Subscriptions(target)
        | LiveRead::SubscriptionAttributes(target)
        | LiveRead::FunctionPermissions(target)
        | LiveRead::FunctionUrls(target)
        | LiveRead::SecurityGroupRules(target)
        | LiveRead::Routes(target)
        | LiveRead::Children { parent: target, .. }
        | LiveRead::EventSourceMappings(target)
        | LiveRead::ApiResources(target)
        | LiveRead::SecretPolicy(target)
        | LiveRead::AccessKeys(target)
        | LiveRead::PublicGrants(target)
        | LiveRead::MetricFilters(target) => vec![target],
        LiveRead::RecordSets { zone, name } => vec![zone, name],
    }
}

/// The read with its target in one spelling. IAM ignores the case of names, and a queue has
/// several URLs.
pub fn canonical_read(read: &LiveRead) -> LiveRead {
    match read {
        LiveRead::InlinePolicies(kind, name) => {
            LiveRead::InlinePolicies(*kind, name.to_lowercase())
        }
        LiveRead::ManagedPolicies(kind, name) => {
            LiveRead::ManagedPolicies(*kind, name.to_lowercase())
        }
        // IAM accepts a policy's ARN without its path.
        LiveRead::PolicyHolders(kind, arn) => {
            let (start, name) = (arn.split('/').next(), arn.rsplit('/').next());
            LiveRead::PolicyHolders(*kind, start.into_iter().chain(name).join("/").to_lowercase())
        }
        LiveRead::QueuePolicy(url) => LiveRead::QueuePolicy(url.rsplit('/').take(2).join("/")),
        // A template can name a secret by its name, which is its ARN without a random ending.
        LiveRead::SecretPolicy(id) => {
            let in_arn = id.split_once(":secret:").and_then(|(_, rest)| {
                rest.rsplit_once('-').filter(|(_, ending)| ending.len() == 6).or(Some((rest, "")))
            });
            LiveRead::SecretPolicy(in_arn.map_or(id.as_str(), |(name, _)| name).to_owned())
        }
        other => other.clone(),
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

/// Whether it is null, `""`, or a list or an object that holds nothing else.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(elements) => elements.iter().all(is_empty),
        Value::Object(members) => members.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Parses a value as AWS reports it: a scalar as plain text, anything else as JSON.
pub fn parse_reported(text: &str) -> Value {
    crate::diff::embedded(text).unwrap_or_else(|| text.into())
}

/// Every scalar in a value as text, with the nearest key above it.
pub fn leaves(value: &Value) -> Vec<(&str, String)> {
    let (mut found, mut pending) = (Vec::new(), vec![("", value)]);
    while let Some((key, value)) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items.iter().map(|item| (key, item))),
            Value::Object(map) => pending.extend(map.iter().map(|(key, it)| (key.as_str(), it))),
            scalar => found.push((key, text(scalar))),
        }
    }
    found
}

/// Whether a policy or a setting denies anything.
pub fn denies(value: &Value) -> bool {
    let denies = |(_, leaf): &(&str, String)| {
        matches!(leaf.as_str(), "Deny" | "denyAll") || leaf.contains("\"Deny\"")
    };
    leaves(value).iter().any(denies)
}

/// Whether `whole` has all that `part` has, in any order and whatever its quotes. An unknown value
/// fits any other.
pub fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (_, Value::String(text)) if is_unknown(text) => true,
        (Value::Object(whole), Value::Object(part)) => part.iter().all(|(key, part)| {
            whole.get(key).map_or_else(|| is_empty(part), |whole| includes(whole, part))
        }),
        (Value::Array(whole), Value::Array(part)) => {
            part.iter().all(|part| whole.iter().any(|whole| includes(whole, part)))
        }
        _ => are_alike(whole, part),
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

/// CloudFormation passes every scalar on as text, so `30` and `"30"` are the same to it.
pub fn as_text(value: &Value) -> Value {
    match value {
        Value::Null => Value::Null,
        Value::Array(elements) => elements.iter().map(as_text).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| (key.clone(), as_text(member))).collect()
        }
        scalar => text(scalar).into(),
    }
}

/// JSON in a string, parsed. Any other value stays as it is.
pub fn parsed(value: &Value) -> Value {
    value.as_str().and_then(diff::embedded).unwrap_or_else(|| value.clone())
}

/// Whether two values differ only in order, in quotes around scalars, or by lists of one.
pub fn are_alike(a: &Value, b: &Value) -> bool {
    canonical(a) == canonical(b)
}

/// Whether a live value can be the declared one, once that is resolved and in its service's
/// spelling.
pub fn may_be(declared: &Value, live: &Value) -> bool {
    match (declared, live) {
        (Value::String(text), _) if is_unknown(text) => true,
        (Value::Array(_), _) | (_, Value::Array(_)) => {
            let (declared, live) = (elements(declared), elements(live));
            live.iter().all(|live| declared.iter().any(|declared| may_be(declared, live)))
                && declared.iter().all(|declared| {
                    declared == UNKNOWN_SHAPE || live.iter().any(|live| may_be(declared, live))
                })
        }
        (Value::Object(declared), Value::Object(members)) => declared
            .keys()
            .chain(members.keys())
            .all(|key| may_be(declared.get(key).unwrap_or(&Value::Null), &live[key])),
        _ => are_alike(declared, live) || is_respelled(declared, live),
    }
}

/// Whether the live value is a known one in another case, or an account's id as its ARN.
pub fn is_respelled(declared: &Value, live: &Value) -> bool {
    declared.as_str().zip(live.as_str()).is_some_and(|(declared, live)| {
        live.eq_ignore_ascii_case(declared) || live.ends_with(&format!(":{declared}:root"))
    })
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
