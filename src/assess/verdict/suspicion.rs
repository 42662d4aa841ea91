//! Recognises known false alarms that the record cannot prove to be false.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::{iter, slice};

use itertools::Itertools;
use saphyr_parser::{Event, Parser};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::equivalence::{ResourceContext, enter};
use crate::catalog::rule_table::{PropertySite, RuleTable, ValuePattern};
use crate::catalog::schema;
use crate::catalog::values::elements;
use crate::diff::evidence::{Evidence, NO_ECHO, ParsedDocuments, Sides, bare, pair_name};
use crate::diff::{descend, embedded};
use crate::model::{Scope, Severity, wildcard};

static RULES: LazyLock<RuleTable<SuspicionRule>> =
    LazyLock::new(|| RuleTable::load(include_str!("../../../assets/rules/suspect.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuspicionRule {
    symptom: Symptom,
    reason: String,
    severity: Option<Severity>,
    #[serde(default)]
    rate_as_real: bool,
    #[serde(default)]
    even_in_sync: bool,
}

/// How a false alarm looks. `assets/rules/suspect.toml` describes each.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Symptom {
    Removable,
    Missing,
    Added,
    AddedDefault(Value),
    MissingValue(ValuePattern),
    BlankMissing,
    Defaults(BTreeMap<String, String>),
    SchemaDefault,
    Extended(ValuePattern),
    Shortened(ValuePattern),
    SameGroups(ValuePattern),
    Case,
    NameForArn,
    QuestionMarks,
    Enriched,
    Unwrapped,
    Resolved,
    AddedName(ValuePattern),
    Values { expected: ValuePattern, actual: ValuePattern },
}

#[derive(Clone, Copy)]
pub(super) struct Suspicion {
    pub reason: &'static str,
    /// `None` where the live value may be anything, so that it is rated like a real change.
    pub severity: Option<Severity>,
    /// It is worth showing although AWS does not report it.
    pub even_in_sync: bool,
}

pub(super) fn suspect(context: ResourceContext<'_>, evidence: &Evidence<'_>) -> Option<Suspicion> {
    let doubt =
        |reason| Some(Suspicion { reason, severity: Some(Severity::Medium), even_in_sync: true });
    let sides = evidence.sides();
    if sides.expected == sides.actual {
        return doubt("AWS reports a difference, yet gives the same value for both sides");
    }
    if context.documents.is_some_and(is_unread) && sides.actual.is_none() {
        return doubt("AWS read no property at all, so every one looks removed");
    }
    if is_name_read_as_id(evidence) {
        return doubt(
            "the template gives a name, and AWS read an id: only the service can tell whether they agree",
        );
    }
    let (key, parents) = evidence.keys.split_last()?;
    let root = PropertySite::root(&context.resource.resource_type);
    let parent = parents.iter().fold(root, |site, key| enter(&site, key));
    let property = ChangedProperty { parent, key, sides, is_element: evidence.is_element };
    let rule = property.rule(context.scope)?;
    let severity = (!rule.rate_as_real).then(|| rule.severity.unwrap_or(Severity::Low));
    Some(Suspicion { reason: &rule.reason, severity, even_in_sync: rule.even_in_sync })
}

/// Whether an element has `XId`, and perhaps `XOwnerId`, in place of the `XName` that was declared.
fn is_name_read_as_id(evidence: &Evidence<'_>) -> bool {
    let keys = evidence.keys().collect_vec();
    let stem = keys.last().and_then(|key| {
        ["Name", "OwnerId", "Id"].iter().find_map(|ending| key.strip_suffix(ending))
    });
    let stem = stem.filter(|it| !it.is_empty() && evidence.sides().values().count() == 1);
    let place = evidence.location.expected.as_ref().or(evidence.location.actual.as_ref());
    let (Some(stem), Some(documents), Some((_, element @ [_, ..]))) =
        (stem, evidence.confirmed_by, place.and_then(|it| it.path.split_last()))
    else {
        return false;
    };
    let has = |document| {
        let element = descend(document, element);
        ["Name", "Id"]
            .map(|ending| element.is_some_and(|it| it.get(format!("{stem}{ending}")).is_some()))
    };
    has(&documents.expected) == [true, false] && has(&documents.actual) == [false, true]
}

/// One property may well have been removed. That several all were is less likely than a bad read.
fn is_unread(documents: &ParsedDocuments) -> bool {
    documents.actual.as_object().is_some_and(Map::is_empty)
        && documents.expected.as_object().is_some_and(|members| members.len() > 1)
}

struct ChangedProperty<'a> {
    parent: PropertySite<'a>,
    key: &'a str,
    sides: Sides<'a>,
    is_element: bool,
}

impl ChangedProperty<'_> {
    fn rule(&self, scope: &Scope) -> Option<&'static SuspicionRule> {
        let rules = RULES.at(&self.parent.child(self.key));
        match rules.into_iter().find(|rule| self.shows(&rule.symptom, scope)) {
            Some(rule) if matches!(rule.symptom, Symptom::Removable) => None,
            Some(rule) => Some(rule),
            None => self.rule_for_all_members(scope),
        }
    }

    /// A missing object is suspect if each of its members would be. The first gives the reason.
    fn rule_for_all_members(&self, scope: &Scope) -> Option<&'static SuspicionRule> {
        let missing =
            self.sides.expected.filter(|_| self.sides.actual.is_none() && !self.is_element)?;
        let parent = enter(&self.parent, self.key);
        let mut first = None;
        for object in missing.as_array().map_or(slice::from_ref(missing), Vec::as_slice) {
            for (key, member) in object.as_object()? {
                let sides = Sides { expected: Some(member), actual: None };
                let member =
                    ChangedProperty { parent: parent.clone(), key, sides, is_element: false };
                first.get_or_insert(member.rule(scope)?);
            }
        }
        first
    }

    fn shows(&self, symptom: &Symptom, scope: &Scope) -> bool {
        let is_named = |pattern: &ValuePattern, name: &str| pattern.regex().is_match(name);
        match (symptom, self.sides.expected, self.sides.actual) {
            (Symptom::Resolved, Some(expected), _) if !expected.is_string() => false,
            (_, Some(expected), Some(actual)) => {
                // Equal text with another type is a real change inside JSON.
                let (expected, actual) = (bare(expected), bare(actual));
                expected != actual && symptom.explains(&expected, &actual, scope)
            }
            (Symptom::AddedName(pattern), None, Some(added)) => {
                let is_named_pair = |pair| pair_name(pair).is_some_and(|it| is_named(pattern, it));
                match added {
                    Value::Array(pairs) => pairs.iter().all(is_named_pair),
                    Value::Object(map) if !self.is_element => {
                        map.keys().all(|it| is_named(pattern, it))
                    }
                    Value::Object(_) => is_named_pair(added),
                    _ => is_named(pattern, self.key),
                }
            }
            (Symptom::AddedDefault(default), None, Some(added)) => {
                elements(added).iter().all(|element| holds(default, element))
            }
            _ if self.is_element => false,
            (Symptom::Missing | Symptom::Removable, Some(_), None) => true,
            (Symptom::Added, None, Some(_)) => true,
            (Symptom::MissingValue(pattern), Some(value), None) => {
                pattern.regex().is_match(&bare(value))
                    && self.schema_default().is_none_or(|default| default == bare(value))
            }
            (Symptom::BlankMissing, Some(Value::Object(members)), None) => {
                members.values().all(|member| member == "")
            }
            (Symptom::Defaults(defaults), ..) => {
                self.is(defaults.get(self.key).map(String::as_str))
            }
            (Symptom::SchemaDefault, ..) => self.is(self.schema_default()),
            _ => false,
        }
    }

    fn is(&self, default: Option<&str>) -> bool {
        self.sides.values().all(|value| default == Some(&bare(value)))
    }

    fn schema_default(&self) -> Option<&'static str> {
        schema::property(self.parent.resource_type, &self.parent.child(self.key).keys).default
    }
}

impl Symptom {
    /// Whether it explains one value against another.
    fn explains(&self, expected: &str, actual: &str, scope: &Scope) -> bool {
        let extends = |longer: &str, shorter: &str, suffix: &ValuePattern| {
            longer.strip_prefix(shorter).is_some_and(|rest| suffix.regex().is_match(rest))
        };
        match self {
            Self::Extended(suffix) => extends(actual, expected, suffix),
            Self::Shortened(suffix) => extends(expected, actual, suffix),
            Self::SameGroups(pattern) => {
                let [expected, actual] = [expected, actual].map(|text| {
                    let found = pattern.regex().captures(text)?;
                    Some(found.iter().skip(1).flatten().map(|it| it.as_str()).collect_vec())
                });
                expected.is_some() && expected == actual
            }
            Self::Case => expected.eq_ignore_ascii_case(actual),
            Self::NameForArn => {
                is_arn_of(actual, expected, scope) || is_arn_of(expected, actual, scope)
            }
            Self::QuestionMarks => is_garbled(expected, actual) || is_garbled(actual, expected),
            Self::Enriched => embedded(expected)
                .zip(embedded(actual))
                .is_some_and(|(part, whole)| holds(&whole, &part)),
            Self::Unwrapped => scalars(expected)
                .zip(scalars(actual))
                .is_some_and(|(all, rest)| all.get(1..) == Some(&rest)),
            Self::Resolved => could_resolve_to(expected, actual),
            Self::Values { expected: before, actual: after } => {
                before.regex().is_match(expected) && after.regex().is_match(actual)
            }
            _ => false,
        }
    }
}

/// Whether `arn` ends in `name`, and names no other account or region.
fn is_arn_of(arn: &str, name: &str, scope: &Scope) -> bool {
    let Some(("arn", _, _, region, account, resource)) = arn.splitn(6, ':').collect_tuple() else {
        return false;
    };
    let rest = resource.strip_suffix(name.trim_start_matches('/'));
    name.contains(char::is_alphabetic)
        && rest.is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '/']))
        && (region.is_empty() || region == &*scope.region)
        && (account.is_empty() || account == &*scope.account)
}

/// Whether `garbled` is `text` with `?` for each character, UTF-16 unit or byte outside ASCII.
fn is_garbled(garbled: &str, text: &str) -> bool {
    let widths: [fn(char) -> usize; 3] = [|_| 1, char::len_utf16, char::len_utf8];
    widths.into_iter().any(|width| {
        let replace = |it: char| iter::repeat_n(if it.is_ascii() { it } else { '?' }, width(it));
        text.chars().flat_map(replace).eq(garbled.chars())
    })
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
