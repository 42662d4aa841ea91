//! Writes a value in the one spelling that all its equivalents share.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ptr;

use ipnet::IpNet;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{EquivalenceRule, ResourceContext, enter};
use crate::diff::embedded;
use crate::triage::evidence::{Sides, bare, pair_name};
use crate::triage::table::{PropertySite, ValuePattern};

/// What a rule sets aside. `assets/rules/equivalent.toml` describes each.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Normalization {
    Set,
    Ordered,
    Singleton,
    Nothing,
    Blank,
    Scalar,
    Embedded,
    Case,
    KeyCase,
    Cidr,
    Decimal,
    Anyone,
    Aliases(BTreeMap<String, String>),
    Rewrite { from: ValuePattern, to: String },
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
            match (&rule.spelling, &mut value) {
                (Normalization::Set, Value::Array(elements)) if can_be_sorted(elements) => {
                    elements.sort_by_cached_key(Value::to_string);
                    elements.dedup();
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
            Value::String(text) => match embedded(text).filter(Value::is_object) {
                Some(inner) if self.applies(rules, |it| matches!(it, Normalization::Embedded)) => {
                    self.value(site, rules, &inner)
                }
                _ => self.text(rules, text.clone()),
            },
            _ if self.applies(rules, |it| matches!(it, Normalization::Scalar)) => {
                self.text(rules, bare(value).into_owned())
            }
            _ => value.clone(),
        }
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
        normalized.sorted_by(|a, b| a.0.cmp(&b.0)).collect()
    }

    fn text(&mut self, rules: &[&'static EquivalenceRule], mut text: String) -> Value {
        for rule in rules {
            if let Some(normalized) =
                self.normalize_text(&rule.spelling, &text).filter(|it| *it != text)
            {
                text = normalized;
                self.note(rule);
            }
        }
        Value::String(text)
    }

    fn normalize_text(&self, spelling: &Normalization, text: &str) -> Option<String> {
        match spelling {
            Normalization::Case => Some(text.to_ascii_lowercase()),
            Normalization::Cidr => Some(network(text)?.to_string()),
            Normalization::Decimal => decimal(text),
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
        rules.iter().find(|rule| is(&rule.spelling)).map(|rule| self.note(rule)).is_some()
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

/// Where one name is given two values the last may win, and then even a set's order matters.
pub(super) fn can_be_sorted(elements: &[Value]) -> bool {
    let named = elements.iter().filter_map(|element| Some((pair_name(element)?, element)));
    named.into_group_map().values().all(|namesakes| namesakes.iter().all_equal())
}

fn is_nothing(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

fn is_blank(value: &Value) -> bool {
    value == "" || value.as_object().is_some_and(Map::is_empty)
}

fn network(text: &str) -> Option<IpNet> {
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.ok().map(|network| network.trunc())
}

/// A plain decimal without the zeros that end its fraction. No float is involved, so none is lost.
pub(super) fn decimal(text: &str) -> Option<String> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = whole.strip_prefix('-').unwrap_or(whole);
    let is_plain = !digits.is_empty()
        && digits.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    is_plain.then(|| match fraction.trim_end_matches('0') {
        "" => whole.to_owned(),
        fraction => format!("{whole}.{fraction}"),
    })
}
