//! Matches a change against `assets/rules/severity.toml`, which describes every field.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::firewall::is_internet;
use super::setting::{SWITCH_KEYS, Setting, element_type, lowercase_words, phrases};
use crate::diff::evidence::{Sides, bare};
use crate::model::{PropertyPath, Severity, wildcard};

static RULES: LazyLock<SeverityRules> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../assets/rules/severity.toml"))
        .expect("the built-in table of severities is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SeverityRules {
    on_values: HashSet<String>,
    off_values: HashSet<String>,
    negations: Phrases,
    switch_words: HashSet<String>,
    option_words: HashSet<String>,
    rule: Vec<SeverityRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SeverityRule {
    change: Vec<ChangeCondition>,
    name: Option<Phrases>,
    within: Option<Phrases>,
    except: Option<Phrases>,
    paths: Option<Vec<String>>,
    types: Option<Vec<String>>,
    #[serde(default)]
    whole_resource: bool,
    headline: Option<String>,
    together: Option<String>,
    severity: Severity,
    #[serde(rename = "example")]
    _example: String,
    #[serde(rename = "near_miss")]
    _near_miss: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum ChangeCondition {
    Any,
    On,
    Off,
    Added,
    Removed,
    Replaced,
    Points,
    Switched,
    NotSwitched,
    Lowered,
    Raised,
    Becomes(Vec<String>),
    Loses(Vec<String>),
    Weaker(Vec<Vec<String>>),
    Wildcard,
    Internet,
    OtherAccount,
}

/// Phrases with only their letters, as [`phrases`] gives them.
#[derive(Deserialize)]
#[serde(from = "Vec<String>")]
struct Phrases(HashSet<String>);

impl From<Vec<String>> for Phrases {
    fn from(phrases: Vec<String>) -> Self {
        Self(phrases.iter().map(|phrase| lowercase_words(phrase).concat()).collect())
    }
}

impl Phrases {
    fn occur_in(&self, phrases: &HashSet<String>) -> bool {
        !self.0.is_disjoint(phrases)
    }
}

#[derive(Clone, Copy)]
pub(super) enum RuleMatch {
    Rule(&'static SeverityRule),
    /// The opposite of what a rule looks for, such as logging turned on.
    Improvement,
}

impl RuleMatch {
    pub fn severity(self) -> Severity {
        match self {
            Self::Rule(rule) => rule.severity,
            Self::Improvement => Severity::Medium,
        }
    }

    pub fn headline(self) -> Option<&'static str> {
        match self {
            Self::Rule(rule) => rule.headline.as_deref(),
            Self::Improvement => None,
        }
    }

    /// The headline for several such changes in the object at `parent`, if that object is the
    /// feature that the rule is about.
    pub fn together(self, parent: &[&str]) -> Option<&'static str> {
        let Self::Rule(rule) = self else { return None };
        let together = rule.together.as_deref()?;
        rule.within.as_ref()?.occur_in(&phrases(parent.iter().copied())).then_some(together)
    }

    /// A rule that finds a property harmless, such as tags, holds for everything inside it.
    pub fn covers_contents(self) -> bool {
        matches!(self, Self::Rule(rule) if rule.severity >= Severity::Medium)
    }
}

pub(super) fn first_match(
    resource_type: &str,
    account: &str,
    setting: &Setting<'_>,
    sides: Sides<'_>,
) -> Option<RuleMatch> {
    let is_whole_element = setting.is_element && sides.values().count() == 1;
    let kind = sides.values().filter(|_| is_whole_element).find_map(element_type);
    let name = phrases(setting.name().iter().copied());
    let within = phrases(setting.keys.iter().copied().chain(kind));
    let path = setting.keys.join("/");
    let ends = || path.match_indices('/').take(PropertyPath::MAX_STEPS);
    let paths = || ends().map(|(end, _)| &path[..end]).chain([path.as_str()]);
    let applies = |rule: &&SeverityRule| {
        rule.name.as_ref().is_none_or(|it| it.occur_in(&name))
            && rule.within.as_ref().is_none_or(|it| it.occur_in(&within))
            && rule.except.as_ref().is_none_or(|it| !it.occur_in(&within))
            && rule.types.as_ref().is_none_or(|it| matches_any(it, resource_type))
            && rule.paths.as_ref().is_none_or(|it| paths().any(|path| matches_any(it, path)))
            && (!rule.whole_resource || is_switch_of_resource(resource_type, setting))
    };
    let change = SettingChange {
        before: SettingValue::of(sides.expected),
        after: SettingValue::of(sides.actual),
        is_negated: RULES.negations.occur_in(&within),
        is_option: setting.name().iter().any(|key| is_option(key)),
        sides,
        account,
    };
    RULES.rule.iter().filter(applies).find_map(|rule| {
        let is_worse = rule.change.iter().find_map(|condition| change.is_worse(condition))?;
        Some(if is_worse { RuleMatch::Rule(rule) } else { RuleMatch::Improvement })
    })
}

/// Whether the path has only words of the resource's type and of a switch, as `HookStatus` has in
/// a `GuardHook`.
fn is_switch_of_resource(resource_type: &str, setting: &Setting<'_>) -> bool {
    let own = phrases([resource_type]);
    let mut words = setting.keys.iter().flat_map(|key| lowercase_words(key));
    words.all(|word| own.contains(&word) || RULES.switch_words.contains(&word))
}

fn is_option(key: &str) -> bool {
    lowercase_words(key).last().is_some_and(|word| RULES.option_words.contains(word))
}

/// Whether a feature was off and still is, so that its other settings have no effect.
pub(super) fn is_off_on_both(sides: Sides<'_>) -> bool {
    sides.values().all(is_switched_off)
}

fn is_switched_off(object: &Value) -> bool {
    let switch = SWITCH_KEYS.iter().find_map(|key| object.get(key));
    switch.is_some() && SettingValue::of(switch).state == SwitchState::Off
}

/// Such as `"SSEEnabled": false`.
fn is_disabled_flag((key, value): (&String, &Value)) -> bool {
    key.ends_with("Enabled") && *value == false
}

fn matches_any(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| wildcard::matches(pattern, text))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SwitchState {
    /// Absent, empty or a word for off.
    Off,
    /// A word for on.
    On,
    /// Any other value. It counts as on, because it configures something.
    Configured,
}

struct SettingValue {
    state: SwitchState,
    /// A scalar in lower case, without spaces, `_` and `-`.
    word: Option<String>,
    number: Option<f64>,
}

impl SettingValue {
    fn of(value: Option<&Value>) -> Self {
        let scalar = value.filter(|it| !it.is_object() && !it.is_array()).map(bare);
        let number = scalar.as_ref().and_then(|text| text.parse::<f64>().ok());
        let word = scalar.map(|text| match number {
            Some(number) => number.to_string(),
            None => text.to_ascii_lowercase().replace([' ', '_', '-'], ""),
        });
        let state = match (value, &word) {
            (None, _) => SwitchState::Off,
            (_, Some(word)) if RULES.off_values.contains(word) => SwitchState::Off,
            (_, Some(word)) if RULES.on_values.contains(word) => SwitchState::On,
            (Some(Value::Array(elements)), _) if elements.is_empty() => SwitchState::Off,
            (Some(Value::Object(members)), _) if members.iter().all(is_disabled_flag) => {
                SwitchState::Off
            }
            (Some(object), _) if is_switched_off(object) => SwitchState::Off,
            _ => SwitchState::Configured,
        };
        Self { state, word, number }
    }

    fn is_on(&self) -> bool {
        self.state != SwitchState::Off
    }

    /// Whether it names or describes something, as a switch or a number does not.
    fn is_content(&self) -> bool {
        self.state == SwitchState::Configured && self.number.is_none()
    }

    fn matches(&self, patterns: &[String]) -> bool {
        self.word.as_ref().is_some_and(|word| matches_any(patterns, word))
    }

    fn level(&self, scale: &[Vec<String>]) -> Option<usize> {
        scale.iter().position(|level| self.matches(level))
    }

    /// Zero is left to `off`. AWS writes "for ever" as -1.
    fn amount(&self) -> Option<f64> {
        let number = self.number.filter(|number| *number != 0.0)?;
        Some(if number < 0.0 { f64::INFINITY } else { number })
    }
}

struct SettingChange<'a> {
    before: SettingValue,
    after: SettingValue,
    is_negated: bool,
    /// The name says that the value is one of a fixed set.
    is_option: bool,
    sides: Sides<'a>,
    account: &'a str,
}

impl SettingChange<'_> {
    /// `Some(true)` if the condition holds, and `Some(false)` if its opposite does.
    fn is_worse(&self, condition: &ChangeCondition) -> Option<bool> {
        let Self { before, after, .. } = self;
        let holds = match condition {
            ChangeCondition::On => return self.is_turned_on(),
            ChangeCondition::Off => return self.is_turned_on().map(|is_on| !is_on),
            ChangeCondition::Raised => return is_greater(after.amount()?, before.amount()?),
            ChangeCondition::Lowered => return is_greater(before.amount()?, after.amount()?),
            ChangeCondition::Weaker(scale) => {
                return is_greater(after.level(scale)?, before.level(scale)?);
            }
            ChangeCondition::Internet => {
                return is_greater(is_all_networks(after), is_all_networks(before));
            }
            ChangeCondition::Any => true,
            ChangeCondition::Added => !before.is_on() && after.is_content(),
            ChangeCondition::Removed => before.is_content() && !after.is_on(),
            ChangeCondition::Replaced => {
                [before, after].iter().all(|it| it.is_content() && it.word.is_some())
            }
            ChangeCondition::Points => self.points_to_something_new(),
            ChangeCondition::Loses(patterns) => {
                before.matches(patterns) && !after.matches(patterns)
            }
            ChangeCondition::Switched => self.is_switched(),
            ChangeCondition::NotSwitched => !self.is_switched(),
            ChangeCondition::Becomes(patterns) => {
                after.matches(patterns) && before.word != after.word
            }
            ChangeCondition::Wildcard => after.word.as_deref() == Some("*"),
            ChangeCondition::OtherAccount => self.names_other_account(),
        };
        holds.then_some(true)
    }

    fn is_turned_on(&self) -> Option<bool> {
        let is_on = self.after.is_on();
        (self.before.is_on() != is_on).then_some(is_on != self.is_negated)
    }

    fn points_to_something_new(&self) -> bool {
        let is_constant = |text: &str| text.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
        self.after.is_content()
            && (self.after.word.is_some() || !self.before.is_on())
            && !self.is_option
            && !self.sides.actual.and_then(Value::as_str).is_some_and(is_constant)
    }

    fn is_switched(&self) -> bool {
        let values = [&self.before, &self.after];
        values.iter().all(|it| it.word.is_some() && it.state != SwitchState::Configured)
    }

    fn names_other_account(&self) -> bool {
        let Some(actual) = self.sides.actual.and_then(Value::as_str) else { return false };
        let expected = self.sides.expected.map(bare).unwrap_or_default();
        let known: Vec<_> = account_ids(self.account).chain(account_ids(&expected)).collect();
        !known.is_empty() && account_ids(actual).any(|account| !known.contains(&account))
    }
}

/// `None` if they are equal.
fn is_greater<T: PartialOrd>(left: T, right: T) -> Option<bool> {
    (left != right).then(|| left > right)
}

fn is_all_networks(value: &SettingValue) -> bool {
    value.word.as_ref().and_then(|word| word.parse().ok()).is_some_and(is_internet)
}

/// Account ids that stand alone, or in an ARN or a URL.
fn account_ids(text: &str) -> impl Iterator<Item = &str> {
    let is_id = |part: &&str| part.len() == 12 && part.bytes().all(|byte| byte.is_ascii_digit());
    text.split([':', '/', '.']).filter(is_id)
}
