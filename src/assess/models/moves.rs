//! Tells what AWS or another resource moved from what was changed outside CloudFormation.

use std::collections::HashSet;
use std::sync::LazyLock;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::changes::Change;
use crate::catalog::models::{CODE_HASH, SECRET};
use crate::catalog::rule_table::{PropertySite, RuleTable, ValuePattern};
use crate::catalog::schema;
use crate::catalog::values::{elements, leaves, parsed, text};
use crate::model::{Basis, Channel, ObservedStack, Segment, Severity, WriteCall, wildcard};

static RULES: LazyLock<RuleTable<MoveRule>> =
    LazyLock::new(|| RuleTable::load(include_str!("../../../assets/rules/moves.toml")));

/// These make calls because a person asked them to.
const ACT_FOR_PEOPLE: [&str; 10] = [
    "cloudcontrolapi",
    "cloudcontrol",
    "ssm",
    "servicecatalog",
    "cloudshell",
    "chatbot",
    "q",
    "resource-groups",
    "tagging",
    "aws-mcp",
];
/// A value this long is taken to name its property.
const DISTINCTIVE_LENGTH: usize = 8;

/// `assets/rules/moves.toml` describes each field.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MoveRule {
    reason: String,
    #[serde(default)]
    by: Vec<String>,
    #[serde(default)]
    only_added: bool,
    #[serde(default)]
    only_raised: bool,
    only_if: Option<String>,
    unless: Option<ValuePattern>,
    statements: Option<ValuePattern>,
}

impl MoveRule {
    fn fits(&self, change: &Change) -> bool {
        let actual = change.actual.as_ref().unwrap_or(&Value::Null);
        let is_services = |pattern: &ValuePattern| {
            let policy = parsed(actual);
            let fits = |statement: &Value| {
                let principal = statement["Principal"].as_object();
                statement["Effect"] == "Allow"
                    && !text(&statement["Action"]).contains('*')
                    && principal.is_some_and(|kinds| kinds.keys().eq(["Service"]))
                    && elements(&statement["Principal"]["Service"])
                        .iter()
                        .all(|name| pattern.regex().is_match(&text(name)))
            };
            !policy["Statement"].is_null() && elements(&policy["Statement"]).iter().all(fits)
        };
        let version = |value: &Value| {
            text(value)
                .split(|it: char| !it.is_ascii_digit())
                .filter_map(|part| part.parse::<u64>().ok())
                .collect_vec()
        };
        (!self.only_added || change.expected.is_none())
            && (!self.only_raised || change.expected.as_ref().map(version) < Some(version(actual)))
            && self.unless.as_ref().is_none_or(|pattern| !pattern.regex().is_match(&text(actual)))
            && self.statements.as_ref().is_none_or(is_services)
            && (change.basis == Basis::EarlierRead
                || !self.by.is_empty()
                || self.statements.is_some())
    }
}

/// The rules for the changed property, and for those that it is inside.
fn rules<'a>(
    resource_type: &'a str,
    change: &'a Change,
) -> impl Iterator<Item = &'static MoveRule> + 'a {
    let sites = (1..=change.keys.len()).map(move |length| PropertySite {
        resource_type,
        keys: change.keys[..length].iter().map(String::as_str).collect(),
    });
    sites.flat_map(|site| RULES.at(&site)).filter(|rule| rule.fits(change))
}

/// Whether a person made the call, and not a program or a service.
pub(super) fn is_by_hand(channel: &Channel) -> bool {
    matches!(channel, Channel::Console | Channel::Cli)
}

/// Whether a person may have made the call, directly or through a service.
pub fn is_for_person(channel: &Channel) -> bool {
    match channel {
        Channel::CloudFormation => false,
        Channel::Service(name) => {
            name.split('.').next().is_some_and(|name| ACT_FOR_PEOPLE.contains(&name))
        }
        Channel::Console | Channel::Cli | Channel::Program(_) => true,
    }
}

/// What is known of the time in which a value changed.
pub(super) struct Circumstances<'a> {
    pub resource_type: &'a str,
    pub account: &'a str,
    pub model: &'a Value,
    pub stack: &'a ObservedStack,
    pub calls: &'a [WriteCall],
    pub since: Timestamp,
}

impl Circumstances<'_> {
    /// Why the change does not count, if it does not.
    pub fn explain(&self, change: &Change, severity: Severity) -> Option<String> {
        if change.is_unresolved || change.keys == [CODE_HASH] {
            return None;
        }
        let calls = self
            .calls
            .iter()
            .filter(|call| call.at.as_second() >= self.since.as_second() && sets(call, change));
        let channels = calls.map(|call| &call.channel).collect_vec();
        let is_by_person = channels.iter().any(|channel| is_for_person(channel));
        if channels.iter().any(|channel| is_by_hand(channel)) {
            return None;
        }
        let is_by_stack = |types| {
            !is_by_person
                && (channels.contains(&&Channel::CloudFormation)
                    || self.has_deployed(types, change))
        };
        let applies = |rule: &&'static MoveRule| {
            (rule.by.is_empty() || is_by_stack(&rule.by))
                && rule.only_if.as_ref().is_none_or(|switch| self.model[switch] == true)
                && (rule.statements.is_none() || !self.names_other_account(change))
        };
        if let Some(rule) = rules(self.resource_type, change).find(applies) {
            return Some(rule.reason.clone());
        }
        match channels.first() {
            _ if is_by_person || change.basis != Basis::EarlierRead => None,
            _ if self.is_new_to_type(change) => {
                Some("AWS has added this property to the type".to_owned())
            }
            Some(Channel::Service(name)) if severity >= Severity::Medium => {
                Some(format!("CloudTrail shows that {name} made this change by itself"))
            }
            _ => None,
        }
    }

    /// Whether the stack has deployed a resource of these types in that time.
    fn has_deployed(&self, types: &[String], change: &Change) -> bool {
        let is_later = |at: Option<Timestamp>| !change.needs_earlier || at >= Some(self.since);
        let mut setters = self.stack.resources.iter().filter(|resource| {
            types.iter().any(|pattern| wildcard::matches(pattern, &resource.resource_type))
        });
        setters.any(|setter| !setter.removed && is_later(setter.updated_at))
    }

    fn names_other_account(&self, change: &Change) -> bool {
        let is_other = |word: &str| word.len() == self.account.len() && word != self.account;
        change
            .actual
            .iter()
            .any(|value| text(value).split(|it: char| !it.is_ascii_digit()).any(is_other))
    }

    fn is_new_to_type(&self, change: &Change) -> bool {
        let keys = change.keys.iter().map(String::as_str).collect_vec();
        self.resource_type != SECRET
            && change.expected.is_none()
            && matches!(change.path.last(), Some(Segment::Key(_)))
            && keys.split_last().is_some_and(|(name, parent)| {
                schema::lacks_member(self.resource_type, parent, name)
            })
    }
}

/// Whether the call's request has the value that was set, or the one that was taken away.
pub(super) fn sets(call: &WriteCall, change: &Change) -> bool {
    let words = leaves(&call.request)
        .into_iter()
        .flat_map(|(key, leaf)| [key.to_lowercase(), leaf.to_lowercase()]);
    let words: HashSet<_> = words.collect();
    let values = change.actual.iter().chain(&change.expected).take(1).flat_map(leaves);
    let values =
        values.map(|(_, leaf)| leaf.to_lowercase()).filter(|leaf| !leaf.is_empty()).collect_vec();
    let is_named = change.keys.last().is_some_and(|key| words.contains(&key.to_lowercase()))
        || values.len() > 1
        || values.iter().any(|value| value.len() >= DISTINCTIVE_LENGTH);
    let deletes_it = change.actual.is_none()
        && call.name.starts_with("Delete")
        && change.keys.last().is_some_and(|key| call.name.ends_with(key));
    deletes_it || is_named && !values.is_empty() && values.iter().all(|value| words.contains(value))
}
