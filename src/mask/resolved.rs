//! Finds the live values behind a `NoEcho` parameter or a reference to a secret. AWS returns them
//! in clear text.

use std::collections::HashSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use super::names;
use crate::catalog::values::is_open;
use crate::diff::evidence::{NO_ECHO, PAIR_VALUES, bare, pair_name};
use crate::diff::{ValueChange, changes, embedded};
use crate::model::{Comparison, Difference, Documents};

const CONDITION: &str = "Condition";
/// A shorter value may be a common word, and masking that word elsewhere would reveal it.
pub const SHORTEST_COPY: usize = 8;
/// Nobody can keep a shorter value from being guessed.
const SHORTEST_SECRET: usize = 4;

/// In a declared text: a hidden part, as group 1, or another part that is not literal.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\*{4,}|\{\{resolve:(?:secretsmanager|ssm-secure):.*?\}{2,})|\$\{.*?\}|\{\{resolve:.*?\}{2,}")
        .expect("the pattern is valid")
});

pub fn resolved(comparison: &Comparison) -> HashSet<String> {
    let Documents { expected, actual } = &comparison.documents;
    let documents = expected.as_deref().zip(actual.as_deref()).into_iter();
    let values = comparison.differences.iter().map(|found| (&*found.expected, &*found.actual));
    let declared = &comparison.hidden_values;
    let is_hidden = |text: &str| holds_hidden(text) || declared.iter().any(|value| value == text);
    let mut resolved: HashSet<_> = declared.iter().cloned().collect();
    let pairs = documents.chain(values);
    for (expected, actual) in
        pairs.filter(|(expected, _)| !declared.is_empty() || holds_hidden(expected))
    {
        let [expected, actual] =
            [expected, actual].map(|text| embedded(text).unwrap_or(text.into()));
        for change in changes(&expected, &actual) {
            if let ValueChange::Replaced { expected, actual } = change
                && expected.value.as_str().is_some_and(is_hidden)
            {
                resolved.insert(bare(actual.value).into_owned());
            }
        }
        resolved.extend(moved(&expected, &actual));
    }
    resolved.retain(|value| !names::is_readable(value) && !is_open(value) && !holds_hidden(value));
    resolved
}

/// The values that a record's expected document has in clear text, and its template hides.
pub fn hidden_in(documents: &Documents, template: &Value) -> Vec<String> {
    let expected = documents.expected.as_deref().and_then(embedded);
    let mut values = expected.map(|expected| moved(template, &expected)).unwrap_or_default();
    values.retain(|value| !names::is_readable(value) && !is_open(value) && !holds_hidden(value));
    values
}

/// Whether any text in the document could be the value of a `NoEcho` parameter.
pub fn may_hold_secret(document: &str) -> bool {
    let is_candidate =
        |leaf: &Leaf| leaf.text.len() >= SHORTEST_SECRET && !names::is_readable(&leaf.text);
    embedded(document).is_none_or(|document| leaves(&document).iter().any(is_candidate))
}

/// The actual values that stand in a policy's condition.
pub fn condition_values(difference: &Difference) -> Vec<String> {
    let actual = embedded(&difference.actual).unwrap_or(difference.actual.as_str().into());
    let is_inside = difference.path.keys().any(|key| key == CONDITION);
    leaves(&actual)
        .into_iter()
        .filter(|leaf| is_inside || leaf.place == CONDITION)
        .map(|leaf| leaf.text)
        .filter(|text| !is_open(text))
        .collect()
}

pub fn holds_hidden(text: &str) -> bool {
    [NO_ECHO, "{{resolve:secretsmanager:", "{{resolve:ssm-secure:"]
        .iter()
        .any(|mark| text.contains(mark))
}

/// The parts of `live` that stand where `declared` has a hidden one between other text.
pub fn hidden_parts(declared: &str, live: &str) -> Vec<String> {
    if PLACEHOLDER.split(declared).all(str::is_empty) {
        return Vec::new();
    }
    let gaps = PLACEHOLDER.captures_iter(declared);
    let gaps = gaps.map(|found| if found.get(1).is_some() { "(.+?)" } else { ".*?" }.to_owned());
    let literals = PLACEHOLDER.split(declared).map(regex::escape);
    let pattern = Regex::new(&format!("(?s)^{}$", literals.interleave(gaps).join(""))).ok();
    let Some(found) = pattern.and_then(|pattern| pattern.captures(live)) else { return Vec::new() };
    let parts = found.iter().skip(1).flatten().map(|part| part.as_str().to_owned());
    parts.filter(|part| part.len() >= SHORTEST_SECRET).collect()
}

/// The undeclared live values that have the name of a hidden one, or like it are in a condition.
/// Each comes with its hidden parts.
fn moved(expected: &Value, actual: &Value) -> Vec<String> {
    let (hidden, known): (Vec<_>, Vec<_>) =
        leaves(expected).into_iter().partition(|leaf| holds_hidden(&leaf.text));
    let hidden = hidden.into_iter().map(|leaf| (leaf.place, leaf.text)).unique().into_group_map();
    let known: HashSet<_> = known.into_iter().map(|leaf| leaf.text).collect();
    let mut values = Vec::new();
    for Leaf { place, key, text } in leaves(actual) {
        // A declared pair has no name to go by if its name is a function.
        let declared = hidden.get(&place).or(hidden.get(&key));
        if let Some(declared) = declared.filter(|_| !known.contains(&text)) {
            values.extend(declared.iter().flat_map(|declared| hidden_parts(declared, &text)));
            values.push(text);
        }
    }
    values
}

struct Leaf {
    /// The key above it, or `Condition` for anything inside one. A pair's value goes by the pair's
    /// name.
    place: String,
    /// The key above it.
    key: String,
    text: String,
}

fn leaves(document: &Value) -> Vec<Leaf> {
    let (mut leaves, mut pending) = (Vec::new(), vec![("", "", document)]);
    while let Some((place, key, value)) = pending.pop() {
        match value {
            Value::Array(elements) => {
                pending.extend(elements.iter().map(|element| (place, key, element)))
            }
            Value::Object(members) => pending.extend(members.iter().map(|(key, member)| {
                let place = match pair_name(value) {
                    _ if place == CONDITION => place,
                    Some(name) if PAIR_VALUES.contains(&key.as_str()) => name,
                    _ => key,
                };
                (place, key.as_str(), member)
            })),
            scalar => leaves.push(Leaf {
                place: place.to_owned(),
                key: key.to_owned(),
                text: bare(scalar).into_owned(),
            }),
        }
    }
    leaves
}
