//! Proves that two values mean the same, by normalizing both and comparing the results.

mod mismatch;
mod normalize;
mod text;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

pub(super) use mismatch::{Mismatch, MismatchKind, mismatches};
use normalize::{Normalization, Normalizer};

use crate::catalog::rule_table::{PropertySite, RuleTable};
use crate::diff::evidence::{Evidence, ParsedDocuments, Sides, bare};
use crate::model::{Resource, Scope, wildcard};

static RULES: LazyLock<RuleTable<EquivalenceRule>> =
    LazyLock::new(|| RuleTable::load(include_str!("../../../../assets/rules/equivalent.toml")));
static LANGUAGES: LazyLock<RuleTable<LanguageRule>> =
    LazyLock::new(|| RuleTable::load(include_str!("../../../../assets/rules/languages.toml")));

const POLICY: &str = "policy";
const JSON: &str = "json";
const VARIABLES: &str = "variables";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EquivalenceRule {
    normalize: Normalization,
    reason: String,
    /// Top-level properties that must fit these patterns in both documents.
    #[serde(default)]
    when: BTreeMap<String, String>,
}

/// Marks a property that holds a policy, JSON or plain text, where the rules of the type stop.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LanguageRule {
    language: String,
}

/// The site of a member. A member in another language is the root of that language.
pub(super) fn enter<'a>(parent: &PropertySite<'a>, key: &'a str) -> PropertySite<'a> {
    let holder = parent.keys.last().unwrap_or(&parent.resource_type);
    if key == "Statement" && parent.resource_type.contains("::") && holder.contains("Polic") {
        return PropertySite::root(POLICY).child(key);
    }
    let site = parent.child(key);
    LANGUAGES.at(&site).first().map_or(site, |rule| PropertySite::root(&rule.language))
}

pub(in crate::assess) fn is_policy(site: &PropertySite<'_>) -> bool {
    LANGUAGES.at(site).first().is_some_and(|rule| rule.language == POLICY)
}

/// Whether the user chooses the keys inside this property: it is a map, or JSON for a service.
pub(in crate::assess) fn is_free_form(site: &PropertySite<'_>) -> bool {
    LANGUAGES.at(site).first().is_some_and(|rule| [JSON, VARIABLES].contains(&&*rule.language))
}

/// What a proof may rest on besides the two values.
#[derive(Clone, Copy)]
pub(in crate::assess) struct ResourceContext<'a> {
    pub scope: &'a Scope,
    pub resource: &'a Resource,
    pub documents: Option<&'a ParsedDocuments>,
}

impl<'a> ResourceContext<'a> {
    fn site<'k>(self, keys: impl Iterator<Item = &'k str>) -> PropertySite<'k>
    where
        'a: 'k,
    {
        keys.fold(PropertySite::root(&self.resource.resource_type), |site, key| enter(&site, key))
    }

    fn rules(&self, site: &PropertySite<'_>) -> Vec<&'static EquivalenceRule> {
        let mut rules = RULES.at(site);
        rules.retain(|rule| rule.when.iter().all(|(key, pattern)| self.has(key, pattern)));
        rules
    }

    fn has(&self, key: &str, pattern: &str) -> bool {
        self.documents.is_some_and(|documents| {
            [&documents.expected, &documents.actual].iter().all(|document| {
                document.get(key).is_some_and(|value| wildcard::matches(pattern, &bare(value)))
            })
        })
    }

    fn fact(&self, placeholder: &str) -> Option<&str> {
        match placeholder {
            "partition" => Some(self.scope.partition()),
            "region" => Some(&self.scope.region),
            "account" => Some(&self.scope.account),
            _ => self.resource.physical_id.as_deref(),
        }
    }

    /// Why the two values of a difference mean the same, if they provably do.
    pub fn prove(self, evidence: &Evidence<'_>) -> Option<&'static str> {
        let site = self.site(evidence.keys());
        let sides = evidence.sides();
        if sides.expected == sides.actual {
            let untyped = sides.actual.filter(|_| evidence.confirmed_by.is_none())?;
            return self.explain_untyped(&site, untyped);
        }
        if is_same_number(sides) {
            return Some("the same number, written another way");
        }
        let mut normalizer = Normalizer::new(self, None);
        if !normalizer.agree(&site, sides, evidence.is_element) {
            return None;
        }
        // Many rules touch both sides alike. The reason is the one without which they would differ.
        let used = normalizer.into_used();
        let is_needed = |rule: &&'static EquivalenceRule| {
            !Normalizer::new(self, Some(rule)).agree(&site, sides, evidence.is_element)
        };
        let needed = used.iter().copied().find(is_needed);
        needed.or(used.first().copied()).map(|rule| rule.reason.as_str())
    }

    /// Whether two values of the property with these keys provably mean the same.
    pub fn agree(self, keys: &[String], sides: Sides<'_>, are_elements: bool) -> bool {
        let site = self.site(keys.iter().map(String::as_str));
        Normalizer::new(self, None).agree(&site, sides, are_elements)
    }

    /// The reason of a rule that compares a member with its siblings, if one explains the
    /// difference.
    pub fn explain_by_siblings(self, evidence: &Evidence<'_>) -> Option<&'static str> {
        let depth = evidence.keys.len().checked_sub(1)?;
        let site = self.site(evidence.keys().take(depth));
        let rule = self.rules(&site).into_iter().find(|it| it.normalize.reads_siblings())?;
        let (expected, actual) = evidence.enclosing(depth)?;
        let agree = |without| {
            Normalizer::new(self, without).agree(&site, Sides::both(&expected, &actual), true)
        };
        (agree(None) && !agree(Some(rule))).then_some(&rule.reason)
    }

    /// Without documents `80` and `"80"` read alike.
    fn explain_untyped(self, site: &PropertySite<'_>, value: &Value) -> Option<&'static str> {
        let is_literal = matches!(bare(value).parse(), Ok(Value::Bool(_) | Value::Number(_)));
        let scalar =
            self.rules(site).into_iter().find(|it| matches!(it.normalize, Normalization::Scalar));
        scalar.filter(|_| is_literal).map(|rule| rule.reason.as_str())
    }
}

fn is_same_number(sides: Sides<'_>) -> bool {
    let digits = |side: Option<&Value>| text::decimal(side?.as_number()?.as_str());
    digits(sides.expected).is_some_and(|expected| Some(expected) == digits(sides.actual))
}
