//! Writes the part of a headline that gives a property and its values.

use itertools::Itertools;
use serde_json::Value;

use crate::triage::evidence::{PAIR_VALUES, Sides, bare, pair_name};
use crate::triage::mask;

/// The longest value that a headline quotes. The diff has the rest.
const MAX_QUOTED_CHARS: usize = 48;

/// Keys that a headline shows together with their parent key.
const GENERIC_KEYS: [&str; 10] =
    ["AWS", "Service", "Enabled", "Status", "Mode", "Value", "Type", "Name", "Key", "Id"];

#[derive(Clone, Copy)]
pub(super) struct Wording {
    /// No value may be quoted.
    pub secret: bool,
}

impl Wording {
    pub fn change(self, keys: &[&str], sides: Sides<'_>) -> String {
        let label = label(keys);
        match (sides.expected, sides.actual) {
            (Some(expected), Some(actual)) => match (self.quote(expected), self.quote(actual)) {
                (Some(before), Some(after)) if before != after => {
                    format!("{label} changed from {before} to {after}")
                }
                _ if is_reordered(expected, actual) => format!("{label} was reordered"),
                _ if self.secret => format!("{label} changed (masked)"),
                _ => format!("{label} changed"),
            },
            (Some(Value::Array(_)), None) if label == "Tags" => "all tags were removed".to_owned(),
            (Some(removed), None) => format!("{} was removed", self.name(label, removed)),
            (None, Some(added)) => format!("{} was added", self.name(label, added)),
            (None, None) => format!("{label} changed"),
        }
    }

    /// The headline for two values that mean the same.
    pub fn equivalence(self, keys: &[&str], sides: Sides<'_>) -> String {
        let label = label(keys);
        match sides.values().filter_map(|value| self.quote(value)).collect_vec().as_slice() {
            [expected, actual] if expected != actual => {
                format!("{label} reads {actual} for {expected}")
            }
            _ => format!("no real change in {label}"),
        }
    }

    fn name(self, label: String, value: &Value) -> String {
        let name = pair_name(value).or_else(|| value.get("PolicyName")?.as_str());
        let Some(name) = name.and_then(shortened) else {
            return self.quote(value).map_or(label.clone(), |value| format!("{label} {value}"));
        };
        let label = if label == "Tags" { "tag" } else { &label };
        match PAIR_VALUES.iter().find_map(|key| self.quote(value.get(key)?)) {
            Some(value) => format!("{label} {name}={value}"),
            None => format!("{label} {name}"),
        }
    }

    fn quote(self, value: &Value) -> Option<String> {
        let is_quotable = !self.secret && !value.is_object() && !value.is_array();
        is_quotable.then(|| shortened(&bare(value)))?
    }
}

fn label(keys: &[&str]) -> String {
    match keys {
        [.., "Tags", key] if !GENERIC_KEYS.contains(key) => format!("tag {key}"),
        [.., "Variables" | "Environment", key]
            if *key != "Variables" && !GENERIC_KEYS.contains(key) =>
        {
            format!("variable {key}")
        }
        [.., parent, key] if GENERIC_KEYS.contains(key) => format!("{parent}.{key}"),
        [.., key] if !key.is_empty() => (*key).to_owned(),
        _ => "a property".to_owned(),
    }
}

fn is_reordered(expected: &Value, actual: &Value) -> bool {
    let sorted = |list: &Value| Some(list.as_array()?.iter().map(Value::to_string).counts());
    expected != actual && sorted(expected).is_some_and(|it| Some(it) == sorted(actual))
}

/// The masked text, if it is short enough for a headline. A long ARN is cut to its resource part.
pub(super) fn shortened(text: &str) -> Option<String> {
    let text = mask::text(text);
    let fits = |text: &&str| text.chars().count() <= MAX_QUOTED_CHARS && !text.contains('\n');
    match &*text {
        "" => Some("\"\"".to_owned()),
        text if fits(&text) => Some(text.to_owned()),
        text => text.strip_prefix("arn:")?.splitn(5, ':').nth(4).filter(fits).map(str::to_owned),
    }
}

/// The last part of a type in words: `DBInstance` is "DB instance".
pub(super) fn type_noun(resource_type: &str) -> String {
    let name = resource_type.rsplit("::").next().filter(|name| !name.is_empty());
    let words = mask::words(name.unwrap_or("resource")).into_iter().map(|word| {
        let is_acronym = word.len() > 1 && !word.chars().any(char::is_lowercase);
        if is_acronym { word.to_owned() } else { word.to_lowercase() }
    });
    words.collect_vec().join(" ")
}
