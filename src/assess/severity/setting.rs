//! Names the setting that a change is about, using the keys above it and the names beside it.

use std::collections::HashSet;

use serde_json::Value;

use crate::diff::child;
use crate::diff::evidence::{Evidence, PAIR_VALUES, Sides, pair_name};
use crate::mask;
use crate::model::Segment;

/// Keys that turn the object that holds them on or off.
pub(super) const SWITCH_KEYS: [&str; 5] = ["Enabled", "Enable", "IsEnabled", "Status", "State"];

/// Other keys that mean nothing without the key above them.
#[rustfmt::skip]
const GENERIC_KEYS: [&str; 14] = [
    "AWS", "Service", "Mode", "Value", "Values", "Type", "Name", "Key", "Id", "Arn", "Level", "Count", "Days", "Years",
];

/// What identifies a list element that has no `Name` or `Key`, most telling first.
#[rustfmt::skip]
const IDENTIFYING_KEYS: [&str; 13] = [
    "PolicyName", "RuleName", "IndexName", "DeviceName", "Id", "PathPattern", "Endpoint", "FunctionUrl",
    "DestinationCidrBlock", "DestinationIpv6CidrBlock", "Region", "LogType", "Type",
];

/// The most words in a phrase of `severity.toml`, with room for acronyms that split badly.
const MAX_PHRASE_WORDS: usize = 4;

#[derive(Clone, Default)]
pub(super) struct Setting<'a> {
    /// The path without its list indexes. The name of a pair stands in place of its `Value`, and
    /// the name of a feature before its `Status`.
    pub keys: Vec<&'a str>,
    /// The path ends at an element of a list.
    pub is_element: bool,
    /// Its last key is the name of a pair.
    pub is_pair: bool,
    pub within: Option<NamedElement<'a>>,
    /// For a setting inside JSON that a string holds: how many of the keys lead to that string.
    pub string_depth: Option<usize>,
}

/// The nearest list element above a setting that has a name, such as a rule or a container.
#[derive(Clone, Copy)]
pub(super) struct NamedElement<'a> {
    pub name: &'a str,
    /// The key of its list, if the whole element was added or removed.
    pub added_or_removed_in: Option<&'a str>,
}

impl<'a> Setting<'a> {
    pub fn of(evidence: &'a Evidence<'_>) -> Self {
        let location = &evidence.location;
        match (evidence.confirmed_by, &location.expected, &location.actual) {
            (Some(documents), Some(at), _) => Self::in_document(&documents.expected, &at.path),
            (Some(documents), _, Some(at)) => Self::in_document(&documents.actual, &at.path),
            _ => Self {
                keys: evidence.keys().collect(),
                is_element: evidence.is_element,
                ..Self::default()
            },
        }
    }

    pub fn in_document(document: &'a Value, path: &'a [Segment]) -> Self {
        Self::default().below(document, path)
    }

    /// The setting at `path` in `value`, which is the value of this one.
    pub fn below(&self, value: &'a Value, path: &'a [Segment]) -> Self {
        let (mut setting, mut parent) = (self.clone(), Some(value));
        for segment in path {
            setting = match segment {
                Segment::Key(key) => {
                    setting.member(key, Sides { expected: parent, actual: parent })
                }
                Segment::Index(_) => setting.element(),
            };
            parent = parent.and_then(|parent| child(parent, segment));
        }
        setting
    }

    /// The top of the JSON that this setting's string holds.
    pub fn opened(&self) -> Self {
        Self { string_depth: self.string_depth.or(Some(self.keys.len())), ..self.clone() }
    }

    pub fn element(&self) -> Self {
        Self { is_element: true, ..self.clone() }
    }

    /// The setting under `key`, where `object` is the value of this one.
    pub fn member(&self, key: &'a str, object: Sides<'a>) -> Self {
        let mut member = Self { is_element: false, is_pair: false, ..self.clone() };
        let element = object.values().next().filter(|_| self.is_element);
        let feature = element.and_then(|it| pair_name(it).or_else(|| element_type(it)));
        match feature {
            Some(name) if PAIR_VALUES.contains(&key) => {
                member.keys.push(name);
                member.is_pair = true;
            }
            Some(name) if SWITCH_KEYS.contains(&key) => member.keys.extend([name, key]),
            _ => {
                member.keys.push(key);
                let name = element.and_then(element_name);
                let is_the_name = |name: &&str| object.member(key).values().any(|it| it == *name);
                if let Some(name) = name.filter(|name| !is_the_name(name)) {
                    let list = self.keys.last().filter(|_| object.values().count() == 1);
                    member.within = Some(NamedElement { name, added_or_removed_in: list.copied() });
                }
            }
        }
        member
    }

    /// The last key that is not generic, and those after it.
    pub fn name(&self) -> &[&'a str] {
        let is_generic = |key| SWITCH_KEYS.contains(key) || GENERIC_KEYS.contains(key);
        &self.keys[self.keys.iter().rposition(|key| !is_generic(key)).unwrap_or(0)..]
    }
}

pub(super) fn element_name(element: &Value) -> Option<&str> {
    pair_name(element)
        .or_else(|| IDENTIFYING_KEYS.iter().find_map(|key| element.get(key)?.as_str()))
}

/// Unlike a name, a type is one of AWS's words, so it says what the element is for.
pub(super) fn element_type(element: &Value) -> Option<&str> {
    let mut members = element.as_object()?.iter();
    let mut typed = || members.find(|(key, _)| key.ends_with("Type") || *key == "OptionName");
    element.get("Type").or_else(|| Some(typed()?.1))?.as_str()
}

pub(super) fn lowercase_words(key: &str) -> Vec<String> {
    mask::words(key).into_iter().map(str::to_ascii_lowercase).collect()
}

/// Every run of consecutive words in the keys, in lower case and without spaces. A plural is
/// there in the singular too.
pub(super) fn phrases<'a>(keys: impl IntoIterator<Item = &'a str>) -> HashSet<String> {
    let mut phrases = HashSet::new();
    for key in keys {
        let words = lowercase_words(key);
        for phrase in (1..=MAX_PHRASE_WORDS).flat_map(|length| words.windows(length)) {
            let phrase = phrase.concat();
            phrases.extend(phrase.strip_suffix('s').map(str::to_owned));
            phrases.insert(phrase);
        }
    }
    phrases
}
