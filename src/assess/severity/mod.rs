//! Gives a change its severity and its headline.
//!
//! A change inside a [`policy`] or a [`firewall`] rule is rated by what the whole statement or rule
//! now allows. Any other change is rated by the [`rules`], which match the words in the name of the
//! [`setting`] and the way its value changed. An object or a list is as severe as the worst change
//! inside it.

mod firewall;
mod label;
mod policy;
mod rules;
mod setting;
mod wording;

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::verdict::action;
use super::verdict::equivalence::is_policy;
use crate::catalog::rule_table::{PropertySite, RuleTable};
use crate::diff::evidence::{Evidence, Examiner, Sides};
use crate::diff::{ValueAt, descend, embedded, pair};
use crate::model::{Finding, PropertyPath, Segment, Severity};
use firewall::TrafficDirection;
use rules::RuleMatch;
use setting::Setting;
use wording::Wording;

static DELETIONS: LazyLock<RuleTable<DeletionRule>> =
    LazyLock::new(|| RuleTable::load(include_str!("../../../assets/rules/deleted.toml")));

/// A longer list is not searched for moved elements, because that is repeated for each difference.
const MAX_SHIFTED_LIST: usize = 100;

#[derive(Clone)]
pub(in crate::assess) struct Impact {
    pub severity: Severity,
    pub headline: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeletionRule {
    severity: Severity,
}

pub(in crate::assess) fn of_deletion(resource_type: &str, declared: Option<&Value>) -> Impact {
    let site = PropertySite::root(resource_type);
    let rule = DELETIONS.at(&site).first().copied();
    let sides = Sides { expected: declared, actual: None };
    let of_traffic =
        TrafficDirection::at(&site).and_then(|direction| firewall::compare(direction, sides));
    Impact {
        severity: rule.map_or(Severity::High, |rule| rule.severity),
        headline: of_traffic.map_or_else(
            || format!("{} deleted", wording::type_noun(resource_type)),
            |impact| impact.headline,
        ),
    }
}

pub(in crate::assess) fn of_equivalence(
    resource_type: &str,
    evidence: &Evidence<'_>,
    secret: bool,
) -> Impact {
    let headline =
        Wording { resource_type, secret }.equivalence(&Setting::of(evidence), evidence.sides());
    Impact { severity: Severity::Low, headline }
}

/// What the finding's rule calls a change to several settings of one feature. `None` if the rule has
/// no such headline, or did not give the finding its severity.
pub(in crate::assess) fn of_whole_change(
    resource_type: &str,
    account: &str,
    finding: &Finding,
) -> Option<&'static str> {
    let evidence = Examiner::new(None).examine(finding.difference()?);
    let setting = Setting::of(&evidence);
    let matched = rules::first_match(resource_type, account, &setting, evidence.sides())?;
    let (_, parent) = setting.keys.split_last()?;
    matched.together(parent).filter(|_| matched.severity() == finding.severity)
}

/// A headline that gives the property and its values, and does not interpret them.
pub(in crate::assess) fn plain_headline(
    resource_type: &str,
    evidence: &Evidence<'_>,
    secret: bool,
) -> String {
    Wording { resource_type, secret }.change(&Setting::of(evidence), evidence.sides())
}

/// Rates the differences of one resource.
pub(in crate::assess) struct ResourceRater<'a> {
    /// For shifted lists. It quotes no value if the resource has a secret, since the headline may
    /// be about another element than the difference is.
    rater: Rater<'a>,
    shifted_lists: HashMap<PropertyPath, Option<Impact>>,
}

impl<'a> ResourceRater<'a> {
    /// `account` is the one that the stack is in.
    pub fn new(resource_type: &'a str, account: &'a str, has_secrets: bool) -> Self {
        let rater = Rater {
            resource_type,
            account,
            wording: Wording { resource_type, secret: has_secrets },
        };
        Self { rater, shifted_lists: HashMap::new() }
    }

    pub fn rate(&mut self, evidence: &Evidence<'_>, secret: bool) -> Impact {
        let rater = Rater { wording: Wording { secret, ..self.rater.wording }, ..self.rater };
        let by_rules = || match shifted_list(evidence) {
            Some((path, list, sides)) => (self.shifted_lists.entry(path))
                .or_insert_with(|| worst_or_unrated(self.rater.rate_parts(&list, sides)))
                .clone(),
            None => rater.rate(&Setting::of(evidence), evidence.sides()),
        };
        let unrated = || Impact {
            severity: Severity::Medium,
            headline: plain_headline(rater.resource_type, evidence, secret),
        };
        policy::opened_permission(evidence)
            .or_else(|| rater.rate_enclosing(evidence))
            .or_else(by_rules)
            .unwrap_or_else(unrated)
    }
}

struct Rater<'a> {
    resource_type: &'a str,
    account: &'a str,
    wording: Wording<'a>,
}

impl Rater<'_> {
    /// Rates a change inside a policy statement or a firewall rule by the whole statement or rule.
    fn rate_enclosing(&self, evidence: &Evidence<'_>) -> Option<Impact> {
        let (keys, sides) = (evidence.keys().collect_vec(), evidence.sides());
        let mut outer = PropertySite::root(self.resource_type);
        for (depth, key) in keys.iter().enumerate() {
            if is_policy(&outer) || policy::is_statement_path(&keys[depth..], sides) {
                return Some(self.rate_in_policy(evidence, depth));
            }
            if let Some(direction) = TrafficDirection::at(&outer) {
                let rules = evidence.around(depth);
                if rules.values().count() == 2 {
                    return firewall::compare(direction, rules);
                }
                let alone =
                    |side: Option<&Value>| side.iter().map(|it| (*key, (*it).clone())).collect();
                let (expected, actual) = (evidence.enclosing(depth))
                    .unwrap_or_else(|| (alone(sides.expected), alone(sides.actual)));
                return firewall::compare(direction, Sides::both(&expected, &actual));
            }
            outer.keys.push(key);
        }
        None
    }

    /// The policy is `depth` keys down the path.
    fn rate_in_policy(&self, evidence: &Evidence<'_>, depth: usize) -> Impact {
        let (keys, sides) = (evidence.keys().collect_vec(), evidence.sides());
        let in_plain_words = |severity| {
            let plain = self.wording.change(&Setting::of(evidence), sides);
            Impact { severity, headline: format!("policy {plain}") }
        };
        let whole = evidence.around(depth);
        let compared = match evidence.enclosing(depth + 1) {
            Some((expected, actual)) => {
                policy::compare(Sides::both(&expected, &actual), whole, self.account)
            }
            None if keys.len() == depth + 1 => policy::compare(sides, whole, self.account),
            None => return in_plain_words(policy::rate_fragment(&keys, sides)),
        };
        compared.unwrap_or_else(|| in_plain_words(Severity::Medium))
    }

    /// `None` if no rule matches the change or anything inside it.
    fn rate(&self, setting: &Setting<'_>, sides: Sides<'_>) -> Option<Impact> {
        let site = PropertySite { resource_type: self.resource_type, keys: setting.keys.clone() };
        let opened = [sides.expected, sides.actual].map(|side| embedded(side?.as_str()?));
        let inside = Sides {
            expected: opened[0].as_ref().or(sides.expected),
            actual: opened[1].as_ref().or(sides.actual),
        };
        if is_policy(&site) || inside.values().any(policy::is_document_or_statement) {
            return policy::compare(inside, Sides::ABSENT, self.account);
        }
        if let Some(direction) = TrafficDirection::at(&site).filter(|_| !is_list(sides)) {
            return firewall::compare(direction, sides);
        }
        if let Some(names) = setting.keys.last().and_then(|key| action::changed(key, sides)) {
            let [expected, actual] = names.map(|name| name.map(Value::from));
            let names = Sides { expected: expected.as_ref(), actual: actual.as_ref() };
            return self.rate(setting, names);
        }

        let matched = rules::first_match(self.resource_type, self.account, setting, sides);
        let own = matched.map(|matched| Impact {
            severity: matched.severity(),
            headline: self.wording.headline(matched.headline(), setting, sides),
        });
        if matched.is_some_and(RuleMatch::covers_contents) || rules::is_off_on_both(sides) {
            return own;
        }
        let nested = if opened.iter().any(Option::is_some) {
            self.rate_parts(&setting.opened(), inside)
        } else {
            self.rate_parts(setting, inside)
        };
        match own {
            Some(_) => {
                own.into_iter().chain(nested.into_iter().flatten()).min_by_key(|it| it.severity)
            }
            None => worst_or_unrated(nested),
        }
    }

    fn rate_parts(&self, setting: &Setting<'_>, sides: Sides<'_>) -> Vec<Option<Impact>> {
        let changed = parts(setting, sides).into_iter().filter(|(_, it)| it.expected != it.actual);
        changed.map(|(setting, sides)| self.rate(&setting, sides)).collect()
    }
}

/// The worst of the impacts. A change that no rule matches is `None`, and counts as medium.
fn worst_or_unrated(impacts: Vec<Option<Impact>>) -> Option<Impact> {
    let severity =
        |impact: &Option<Impact>| impact.as_ref().map_or(Severity::Medium, |it| it.severity);
    impacts.into_iter().min_by_key(severity)?
}

/// AWS compares many lists by position. When an element is inserted or removed, every later element
/// then seems to have changed. This finds such a list, so that it can be rated as a whole.
fn shifted_list<'a>(evidence: &'a Evidence<'_>) -> Option<(PropertyPath, Setting<'a>, Sides<'a>)> {
    let (documents, location) = (evidence.confirmed_by?, &evidence.location);
    let path = &location.expected.as_ref().or(location.actual.as_ref())?.path;
    let depth = path.iter().position(|segment| matches!(segment, Segment::Index(_)))?;
    let list = |document| descend(document, &path[..depth]);
    let sides = Sides::both(list(&documents.expected)?, list(&documents.actual)?);
    let (expected, actual) = (elements(sides.expected), elements(sides.actual));
    if expected.len().max(actual.len()) > MAX_SHIFTED_LIST {
        return None;
    }
    let has_moved = |place: &Option<ValueAt<'_>>, own: &[Value], other: &[Value]| match place
        .as_ref()
        .and_then(|place| place.path.get(depth))
    {
        Some(&Segment::Index(index)) => own.get(index).is_some_and(|it| other.contains(it)),
        _ => false,
    };
    let is_shifted = has_moved(&location.expected, expected, actual)
        || has_moved(&location.actual, actual, expected);
    let path = &path[..depth];
    is_shifted
        .then(|| (PropertyPath::of(path), Setting::in_document(&documents.expected, path), sides))
}

fn is_list(sides: Sides<'_>) -> bool {
    sides.values().any(Value::is_array)
}

/// The paired elements of two lists, or the members of two objects.
fn parts<'a>(setting: &Setting<'a>, sides: Sides<'a>) -> Vec<(Setting<'a>, Sides<'a>)> {
    if is_list(sides) {
        let [expected, actual] = [sides.expected, sides.actual].map(elements);
        let paired = pair(expected, actual).into_iter().map(|indexes| {
            let (left, right) = indexes.left_and_right();
            let expected = left.and_then(|at| expected.get(at));
            (setting.element(), Sides { expected, actual: right.and_then(|at| actual.get(at)) })
        });
        return paired.collect();
    }
    let keys = sides.values().filter_map(Value::as_object).flat_map(|it| it.keys()).unique();
    keys.map(|key| (setting.member(key, sides), sides.member(key))).collect()
}

/// A list's elements. Anything else counts as a list of one.
fn elements(value: Option<&Value>) -> &[Value] {
    match value {
        Some(Value::Array(elements)) => elements,
        Some(value) => std::slice::from_ref(value),
        None => &[],
    }
}
