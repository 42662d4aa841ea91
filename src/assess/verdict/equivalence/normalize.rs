//! Rewrites a value into the one form that all equivalent values share.

use std::collections::BTreeMap;
use std::ptr;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{EquivalenceRule, JSON, POLICY, ResourceContext, enter, text};
use crate::catalog::rule_table::{PropertySite, ValuePattern};
use crate::diff::embedded;
use crate::diff::evidence::{PAIR_VALUES, Sides, bare, pair_name};

/// What a rule ignores. `assets/rules/equivalent.toml` describes each.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Normalization {
    Set,
    Unordered,
    Pairs,
    RankedBy(Vec<String>),
    Ordered,
    Singleton,
    Nothing,
    Blank,
    Scalar,
    Embedded,
    JsonText,
    Base64Twin,
    AllPorts,
    Case,
    KeyCase,
    Cidr,
    Decimal,
    CommaSet,
    Rate,
    Pem,
    Timestamp,
    Times1024(ValuePattern),
    Anyone,
    Aliases(BTreeMap<String, String>),
    Rewrite { from: ValuePattern, to: String },
}

impl Normalization {
    /// Whether the order of these elements has no meaning.
    pub fn can_sort(&self, elements: &[Value]) -> bool {
        match self {
            Self::Set | Self::Unordered => has_one_value_per_name(elements),
            Self::Pairs => elements.iter().all(is_pair) && has_one_value_per_name(elements),
            Self::RankedBy(keys) => keys.iter().any(|key| all_differ_in(key, elements)),
            _ => false,
        }
    }

    pub fn reads_siblings(&self) -> bool {
        matches!(self, Self::Base64Twin | Self::AllPorts)
    }
}

pub(super) struct Normalizer<'a> {
    context: ResourceContext<'a>,
    without: Option<&'static EquivalenceRule>,
    used: Vec<&'static EquivalenceRule>,
}

impl<'a> Normalizer<'a> {
    pub fn new(context: ResourceContext<'a>, without: Option<&'static EquivalenceRule>) -> Self {
        Self { context, without, used: Vec::new() }
    }

    /// The rules that changed anything, in the table's order.
    pub fn into_used(mut self) -> Vec<&'static EquivalenceRule> {
        self.used.sort_by_key(|rule| ptr::from_ref(*rule));
        self.used
    }

    pub fn agree(&mut self, site: &PropertySite<'_>, sides: Sides<'_>, are_elements: bool) -> bool {
        let [expected, actual] = [sides.expected, sides.actual].map(|side| {
            // An empty element still takes a place in its list.
            if are_elements { Some(self.element(site, side?)) } else { self.property(site, side?) }
        });
        expected == actual
    }

    pub fn element(&mut self, site: &PropertySite<'_>, value: &Value) -> Value {
        let rules = self.rules(site);
        self.value(site, &rules, value)
    }

    /// `None` if it means the same as no property at all.
    fn property(&mut self, site: &PropertySite<'_>, value: &Value) -> Option<Value> {
        let rules = self.rules(site);
        let mut value = self.value(site, &rules, value);
        for rule in rules {
            match (&rule.normalize, &mut value) {
                (order, Value::Array(elements)) if order.can_sort(elements) => {
                    elements.sort_by_cached_key(Value::to_string);
                    if matches!(order, Normalization::Set) {
                        elements.dedup();
                    }
                }
                (Normalization::Singleton, Value::Array(elements)) if matches!(elements.as_slice(), [only] if !only.is_array()) =>
                {
                    value = elements.pop()?;
                    self.note(rule);
                    // A list of one blank is not blank.
                    break;
                }
                (Normalization::Anyone, value) if *value == json!({"AWS": "*"}) => {
                    *value = "*".into()
                }
                (Normalization::Nothing, value) if is_nothing(value) => return self.drop_by(rule),
                (Normalization::Blank, value) if is_blank(value) => return self.drop_by(rule),
                _ => continue,
            }
            self.note(rule);
        }
        Some(value)
    }

    fn value(
        &mut self,
        site: &PropertySite<'_>,
        rules: &[&'static EquivalenceRule],
        value: &Value,
    ) -> Value {
        match value {
            Value::Null => Value::Null,
            Value::Array(elements) => {
                elements.iter().map(|element| self.value(site, rules, element)).collect()
            }
            Value::Object(members) => self.object(site, rules, members),
            Value::String(text) => match embedded(text) {
                Some(inner)
                    if inner.is_object()
                        && self.applies(rules, |it| matches!(it, Normalization::Embedded)) =>
                {
                    self.value(site, rules, &inner)
                }
                Some(inner) if self.applies(rules, |it| matches!(it, Normalization::JsonText)) => {
                    self.json_text(&inner)
                }
                _ => self.text(rules, text.clone()),
            },
            _ if self.applies(rules, |it| matches!(it, Normalization::Scalar)) => {
                self.text(rules, bare(value).into_owned())
            }
            Value::Number(number) => {
                let plain = text::decimal(number.as_str()).and_then(|it| it.parse().ok());
                plain.unwrap_or_else(|| value.clone())
            }
            Value::Bool(_) => value.clone(),
        }
    }

    /// A list stays text, so that the rules for the property's own lists do not apply to it.
    fn json_text(&mut self, parsed: &Value) -> Value {
        let language = if parsed.get("Statement").is_some() { POLICY } else { JSON };
        let normalized = self.element(&PropertySite::root(language), parsed);
        if normalized.is_array() { normalized.to_string().into() } else { normalized }
    }

    fn object(
        &mut self,
        site: &PropertySite<'_>,
        rules: &[&'static EquivalenceRule],
        members: &Map<String, Value>,
    ) -> Value {
        // Folding two keys into one would lose a value.
        let folds = self.applies(rules, |it| matches!(it, Normalization::KeyCase))
            && members.keys().map(|key| key.to_ascii_lowercase()).all_unique();
        let normalized = members.iter().filter_map(|(key, member)| {
            let member = self.property(&enter(site, key), member)?;
            Some((if folds { key.to_ascii_lowercase() } else { key.clone() }, member))
        });
        let mut members: Map<_, _> = normalized.collect();
        if self.applies(rules, |it| matches!(it, Normalization::Base64Twin)) {
            decode_base64_members(&mut members);
        }
        if members.get("IpProtocol").is_some_and(|protocol| protocol == "-1")
            && self.applies(rules, |it| matches!(it, Normalization::AllPorts))
        {
            members.retain(|key, _| !key.ends_with("Port"));
        }
        members.sort_keys();
        members.into()
    }

    fn text(&mut self, rules: &[&'static EquivalenceRule], mut text: String) -> Value {
        for rule in rules {
            if let Some(normalized) =
                self.normalize_text(&rule.normalize, &text).filter(|it| *it != text)
            {
                text = normalized;
                self.note(rule);
            }
        }
        Value::String(text)
    }

    fn normalize_text(&self, normalization: &Normalization, text: &str) -> Option<String> {
        match normalization {
            Normalization::Case => Some(text.to_ascii_lowercase()),
            Normalization::Cidr => text::network(text),
            Normalization::Decimal => text::decimal(text),
            Normalization::CommaSet => Some(text.split(',').map(str::trim).sorted().join(",")),
            Normalization::Rate => text::rate_in_minutes(text),
            Normalization::Pem => text::pem_without_layout(text),
            Normalization::Timestamp => Some(text.parse::<jiff::Timestamp>().ok()?.to_string()),
            Normalization::Times1024(unit) => {
                text::times_1024(unit.regex().captures(text)?.get(1)?.as_str())
            }
            Normalization::Aliases(aliases) => aliases.get(text).cloned(),
            Normalization::Rewrite { from, to } => {
                let found = from.regex().captures(text)?;
                let is_own = ValuePattern::PLACEHOLDERS.iter().all(|name| {
                    found.name(name).is_none_or(|it| Some(it.as_str()) == self.context.fact(name))
                });
                let mut rewritten = String::new();
                found.expand(to, &mut rewritten);
                is_own.then_some(rewritten)
            }
            _ => None,
        }
    }

    fn rules(&self, site: &PropertySite<'_>) -> Vec<&'static EquivalenceRule> {
        let mut rules = self.context.rules(site);
        rules.retain(|rule| !self.without.is_some_and(|without| ptr::eq(without, *rule)));
        rules
    }

    fn applies(
        &mut self,
        rules: &[&'static EquivalenceRule],
        is: impl Fn(&Normalization) -> bool,
    ) -> bool {
        rules.iter().find(|rule| is(&rule.normalize)).map(|rule| self.note(rule)).is_some()
    }

    fn drop_by(&mut self, rule: &'static EquivalenceRule) -> Option<Value> {
        self.note(rule);
        None
    }

    fn note(&mut self, rule: &'static EquivalenceRule) {
        if !self.used.iter().any(|used| ptr::eq(*used, rule)) {
            self.used.push(rule);
        }
    }
}

/// Where one name has two values the last may win, and then the order matters even in a set.
fn has_one_value_per_name(elements: &[Value]) -> bool {
    let named = elements.iter().filter_map(|it| Some(((it.get("Namespace"), pair_name(it)?), it)));
    named.into_group_map().values().all(|namesakes| namesakes.iter().all_equal())
}

fn is_pair(element: &Value) -> bool {
    pair_name(element).is_some() && PAIR_VALUES.iter().any(|key| element.get(key).is_some())
}

fn all_differ_in(key: &str, elements: &[Value]) -> bool {
    let ranks: Option<Vec<_>> = elements.iter().map(|it| it.get(key).map(bare)).collect();
    ranks.is_some_and(|ranks| ranks.iter().all_unique())
}

/// Replaces `XBase64` by `X`, unless `X` says something else.
fn decode_base64_members(members: &mut Map<String, Value>) {
    let decode = |(key, value): (&String, &Value)| {
        let text = String::from_utf8(BASE64_STANDARD.decode(value.as_str()?).ok()?).ok()?;
        Some((key.strip_suffix("Base64")?.to_owned(), Value::from(text)))
    };
    for (key, text) in members.iter().filter_map(decode).collect_vec() {
        if *members.entry(&key).or_insert(text.clone()) == text {
            members.remove(&format!("{key}Base64"));
        }
    }
}

fn is_nothing(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

fn is_blank(value: &Value) -> bool {
    value == "" || value.as_object().is_some_and(Map::is_empty)
}
