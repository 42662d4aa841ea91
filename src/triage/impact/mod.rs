//! Gives a change its severity and its headline.

mod firewall;
mod policy;
mod wording;

use std::sync::LazyLock;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::equivalence::is_policy;
use super::evidence::{Evidence, PAIR_VALUES, Sides, bare, pair_name};
use super::table::{PropertySite, RuleTable, ValuePattern};
use crate::diff::pair;
use crate::model::Severity;
use firewall::TrafficDirection;
use wording::Wording;

static CHANGES: LazyLock<RuleTable<ChangeRule>> =
    LazyLock::new(|| RuleTable::load(include_str!("../../../assets/rules/severity.toml")));
static DELETIONS: LazyLock<RuleTable<DeletionRule>> =
    LazyLock::new(|| RuleTable::load(include_str!("../../../assets/rules/deleted.toml")));

pub(super) struct Impact {
    pub severity: Severity,
    pub headline: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeletionRule {
    severity: Severity,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChangeRule {
    change: ChangeCondition,
    /// What the change means. The plain account of it follows in brackets.
    headline: Option<String>,
    severity: Severity,
}

/// The kind of change a rule is about. `assets/rules/severity.toml` describes each.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum ChangeCondition {
    Any,
    Off,
    On,
    Lowered,
    Becomes(ValuePattern),
    Firewall(TrafficDirection),
}

pub(super) fn of_deletion(resource_type: &str) -> Impact {
    let rule = DELETIONS.at(&PropertySite::root(resource_type)).first().copied();
    Impact {
        severity: rule.map_or(Severity::High, |rule| rule.severity),
        headline: format!("{} deleted", wording::type_noun(resource_type)),
    }
}

pub(super) fn of_equivalence(evidence: &Evidence<'_>, secret: bool) -> Impact {
    let headline = Wording { secret }.equivalence(&keys_of(evidence), evidence.sides());
    Impact { severity: Severity::Low, headline }
}

/// A headline that gives the property and its values, and does not interpret them.
pub(super) fn plain_headline(evidence: &Evidence<'_>, secret: bool) -> String {
    Wording { secret }.change(&keys_of(evidence), evidence.sides())
}

pub(super) fn of_change(resource_type: &str, evidence: &Evidence<'_>, secret: bool) -> Impact {
    let site = PropertySite { resource_type, keys: keys_of(evidence) };
    let wording = Wording { secret };
    rate_enclosing(&site, evidence, wording)
        .or_else(|| rate_by_rules(&site, evidence.sides(), wording))
        .unwrap_or_else(|| Impact {
            severity: Severity::Medium,
            headline: plain_headline(evidence, secret),
        })
}

/// The keys of the path. For the value of a name and value pair, the last key is the pair's name.
fn keys_of<'a>(evidence: &'a Evidence<'_>) -> Vec<&'a str> {
    let mut keys = evidence.keys().collect_vec();
    if let Some((last, name)) = keys.last_mut().zip(evidence.pair_name()) {
        *last = name;
    }
    keys
}

/// Rates a change inside a policy statement or a firewall rule by the whole statement or rule.
fn rate_enclosing(
    site: &PropertySite<'_>,
    evidence: &Evidence<'_>,
    wording: Wording,
) -> Option<Impact> {
    let mut outer = PropertySite::root(site.resource_type);
    for (depth, key) in site.keys.iter().enumerate() {
        if is_policy(&outer) {
            let whole = evidence.around(depth);
            return match evidence.enclosing(depth + 1) {
                Some((expected, actual)) => policy::compare(Sides::both(&expected, &actual), whole),
                None if site.keys.len() == depth + 1 => policy::compare(evidence.sides(), whole),
                None => Some(Impact {
                    severity: policy::rate_fragment(&site.keys, evidence.sides()),
                    headline: format!("policy {}", wording.change(&site.keys, evidence.sides())),
                }),
            };
        }
        if let Some((direction, severity)) = firewall_at(&outer) {
            let rules = evidence.around(depth);
            if rules.values().count() == 2 {
                return firewall::compare(direction, severity, rules);
            }
            let sides = evidence.sides();
            let alone =
                |side: Option<&Value>| side.iter().map(|it| (*key, (*it).clone())).collect();
            let (expected, actual) = (evidence.enclosing(depth))
                .unwrap_or_else(|| (alone(sides.expected), alone(sides.actual)));
            return firewall::compare(direction, severity, Sides::both(&expected, &actual));
        }
        outer.keys.push(key);
    }
    None
}

fn firewall_at(site: &PropertySite<'_>) -> Option<(TrafficDirection, Severity)> {
    CHANGES.at(site).into_iter().find_map(|rule| match rule.change {
        ChangeCondition::Firewall(direction) => Some((direction, rule.severity)),
        _ => None,
    })
}

/// Applies the first rule that matches, or else rates the worst nested change. `None` if no rule
/// matches.
fn rate_by_rules(site: &PropertySite<'_>, sides: Sides<'_>, wording: Wording) -> Option<Impact> {
    if is_policy(site) {
        return policy::compare(sides, Sides::ABSENT);
    }
    if let Some((direction, severity)) = firewall_at(site).filter(|_| !is_list(sides)) {
        return firewall::compare(direction, severity, sides);
    }
    if let Some(rule) = CHANGES.at(site).into_iter().find(|rule| rule.change.matches(sides)) {
        let plain = wording.change(&site.keys, sides);
        let headline = match &rule.headline {
            Some(meaning) => format!("{meaning} ({plain})"),
            None => plain,
        };
        return Some(Impact { severity: rule.severity, headline });
    }
    let parts = parts(site, sides).into_iter().filter(|(_, it)| it.expected != it.actual);
    let rated = parts.map(|(site, sides)| rate_by_rules(&site, sides, wording));
    rated.min_by_key(|it| it.as_ref().map_or(Severity::Medium, |it| it.severity))?
}

fn is_list(sides: Sides<'_>) -> bool {
    sides.values().any(Value::is_array)
}

fn parts<'a>(site: &PropertySite<'a>, sides: Sides<'a>) -> Vec<(PropertySite<'a>, Sides<'a>)> {
    if is_list(sides) {
        let [expected, actual] = [sides.expected, sides.actual].map(elements);
        let paired = pair(expected, actual).into_iter().map(|indexes| {
            let (left, right) = indexes.left_and_right();
            let expected = left.and_then(|at| expected.get(at));
            (site.clone(), Sides { expected, actual: right.and_then(|at| actual.get(at)) })
        });
        return paired.collect();
    }
    let name = sides.values().find_map(pair_name);
    let keys = sides.values().filter_map(Value::as_object).flat_map(|it| it.keys()).unique();
    keys.map(|key| {
        let name = name.filter(|_| PAIR_VALUES.contains(&key.as_str()));
        (site.child(name.unwrap_or(key)), sides.member(key))
    })
    .collect()
}

/// A list's elements. Anything else counts as a list of one.
fn elements(value: Option<&Value>) -> &[Value] {
    match value {
        Some(Value::Array(elements)) => elements,
        Some(value) => std::slice::from_ref(value),
        None => &[],
    }
}

impl ChangeCondition {
    fn matches(&self, Sides { expected, actual }: Sides<'_>) -> bool {
        let number = |side: Option<&Value>| bare(side?).parse::<f64>().ok();
        match self {
            Self::Any => true,
            Self::Off => is_on(expected) && !is_on(actual),
            Self::On => !is_on(expected) && is_on(actual),
            Self::Lowered => number(expected).zip(number(actual)).is_some_and(|(a, b)| b < a),
            Self::Becomes(pattern) => elements(actual).iter().any(|value| {
                pattern.regex().is_match(&bare(value)) && !elements(expected).contains(value)
            }),
            Self::Firewall(_) => false,
        }
    }
}

fn is_on(value: Option<&Value>) -> bool {
    const OFF: [&str; 11] =
        ["", "0", "inactive", "false", "disabled", "suspended", "none", "off", "null", "[]", "{}"];
    value.map(bare).is_some_and(|text| !OFF.iter().any(|word| word.eq_ignore_ascii_case(&text)))
}
