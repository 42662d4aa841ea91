//! Recognises known false alarms that the record cannot prove to be false.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use saphyr_parser::{Event, Parser};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::evidence::{Documents, Evidence, NO_ECHO, Sides, bare, pair_name};
use super::table::{PropertySite, RuleTable, ValuePattern};
use super::wildcard;
use crate::diff::embedded;
use crate::model::Severity;

static RULES: LazyLock<RuleTable<SuspicionRule>> =
    LazyLock::new(|| RuleTable::load(include_str!("../../assets/rules/suspect.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuspicionRule {
    sign: Symptom,
    reason: String,
    severity: Option<Severity>,
    #[serde(default)]
    even_in_sync: bool,
}

/// What gives a false alarm away. `assets/rules/suspect.toml` describes each.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Symptom {
    Missing,
    BlankMissing,
    Defaults(BTreeMap<String, String>),
    Extended(ValuePattern),
    Enriched,
    Unwrapped,
    Resolved,
    AddedName(ValuePattern),
    Values { expected: ValuePattern, actual: ValuePattern },
}

pub(super) struct Suspicion {
    pub reason: &'static str,
    /// `None` where the live value may be anything, and is weighed like a real change.
    pub severity: Option<Severity>,
    /// It is worth showing although AWS does not report it.
    pub even_in_sync: bool,
}

pub(super) fn suspect(
    resource_type: &str,
    documents: Option<&Documents>,
    evidence: &Evidence<'_>,
) -> Option<Suspicion> {
    let doubt =
        |reason| Some(Suspicion { reason, severity: Some(Severity::Medium), even_in_sync: true });
    let sides = evidence.sides();
    if sides.expected == sides.actual {
        return doubt("AWS reports a difference, yet gives the same value for both sides");
    }
    if documents.is_some_and(is_unread) && sides.actual.is_none() {
        return doubt("AWS read no property at all, so every one looks removed");
    }
    let site = PropertySite { resource_type, keys: evidence.keys().collect() };
    let rule = RULES.at(&site).into_iter().find(|rule| rule.sign.shows(evidence))?;
    let is_weighed = matches!(rule.sign, Symptom::Resolved);
    let severity = (!is_weighed).then(|| rule.severity.unwrap_or(Severity::Low));
    Some(Suspicion { reason: &rule.reason, severity, even_in_sync: rule.even_in_sync })
}

/// One property may well have been removed. That several all were is less likely than a bad read.
fn is_unread(documents: &Documents) -> bool {
    documents.actual.as_object().is_some_and(Map::is_empty)
        && documents.expected.as_object().is_some_and(|members| members.len() > 1)
}

impl Symptom {
    fn shows(&self, evidence: &Evidence<'_>) -> bool {
        let Sides { expected, actual } = evidence.sides();
        let fits = |pattern: &ValuePattern, value| pattern.regex().is_match(&bare(value));
        match (self, expected, actual) {
            (Self::Missing, Some(_), None) => !evidence.is_element,
            (Self::BlankMissing, Some(Value::Object(members)), None) => {
                members.values().all(|member| member == "")
            }
            (Self::Defaults(defaults), Some(value), None)
            | (Self::Defaults(defaults), None, Some(value)) => {
                let default = evidence.keys.last().and_then(|key| defaults.get(key));
                !evidence.is_element && default.is_some_and(|default| *default == bare(value))
            }
            (Self::Extended(suffix), Some(expected), Some(actual)) => {
                let (expected, actual) = (bare(expected), bare(actual));
                actual.strip_prefix(&*expected).is_some_and(|rest| suffix.regex().is_match(rest))
            }
            (Self::Enriched, Some(expected), Some(actual)) => {
                let [expected, actual] = [expected, actual].map(|side| embedded(&bare(side)));
                expected.zip(actual).is_some_and(|(part, whole)| holds(&whole, &part))
            }
            (Self::Unwrapped, Some(expected), Some(actual)) => {
                let [expected, actual] = [expected, actual].map(|side| scalars(&bare(side)));
                expected.zip(actual).is_some_and(|(all, rest)| all.get(1..) == Some(&rest))
            }
            (Self::Resolved, Some(Value::String(expected)), Some(actual)) => {
                could_resolve_to(expected, &bare(actual))
            }
            (Self::AddedName(pattern), None, Some(added)) => {
                let is_named = |name: &str| pattern.regex().is_match(name);
                match added {
                    Value::Array(pairs) => {
                        pairs.iter().all(|pair| pair_name(pair).is_some_and(is_named))
                    }
                    Value::Object(_) => pair_name(added).is_some_and(is_named),
                    _ => evidence.keys().last().is_some_and(is_named),
                }
            }
            (Self::Values { expected: before, actual: after }, Some(expected), Some(actual)) => {
                fits(before, expected) && fits(after, actual)
            }
            _ => false,
        }
    }
}

fn could_resolve_to(template: &str, live: &str) -> bool {
    let mut pieces = template.split("{{resolve:");
    let head = pieces.next().unwrap_or_default();
    let tails = pieces.map(|piece| piece.split_once("}}").map_or("", |(_, tail)| tail));
    // A star of the template's own must not match as one.
    let literal = |text: &str| text.replace('*', "\0");
    let pattern = [head].into_iter().chain(tails).map(literal).join("*");
    template == NO_ECHO || wildcard::matches(&pattern, &literal(live))
}

/// Whether all of `part` is in `whole`, in any order.
fn holds(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(key, part)| whole.get(key).is_some_and(|whole| holds(whole, part)))
        }
        (Value::Array(whole), Value::Array(part)) => {
            // Settings hold short lists; a long one is not worth a quadratic search.
            whole.len() <= 100
                && part.iter().all(|part| whole.iter().any(|whole| holds(whole, part)))
        }
        _ => whole == part,
    }
}

/// The keys and values of a YAML or JSON text, in order.
fn scalars(text: &str) -> Option<Vec<String>> {
    let mut scalars = Vec::new();
    for event in Parser::new_from_str(text) {
        if let (Event::Scalar(scalar, ..), _) = event.ok()? {
            scalars.push(scalar.into_owned());
        }
    }
    Some(scalars)
}
