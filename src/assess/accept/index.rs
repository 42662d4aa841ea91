//! Finds the few rules that can match a finding, without trying every rule.
//!
//! A rule matches only if all its conditions hold, so it is enough to index it by one. That is the
//! condition which the fewest other rules share.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::rule::{Rule, RuleField, RuleTarget};
use crate::diff::embedded;
use crate::model::{Finding, Resource, Stack};

/// A field, and the prefixes of which its value must have one.
type RuleCondition<'a> = (RuleField, Vec<Cow<'a, str>>);

#[derive(Clone, Debug, Default)]
pub(super) struct RuleIndex {
    fields: HashMap<RuleField, PrefixIndex>,
    /// The rules that have no condition.
    unconditional: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
struct PrefixIndex {
    rules: HashMap<String, Vec<usize>>,
    lengths: BTreeSet<usize>,
}

impl RuleIndex {
    pub fn new<'a>(rules: impl Iterator<Item = &'a Rule>) -> Self {
        Self::of(rules.map(|rule| scope_conditions(rule).chain(target_conditions(rule)).collect()))
    }

    /// Ignores the rules' paths and values.
    pub fn of_scopes<'a>(rules: impl Iterator<Item = &'a Rule>) -> Self {
        Self::of(rules.map(|rule| scope_conditions(rule).collect()))
    }

    fn of<'a>(rules: impl Iterator<Item = Vec<RuleCondition<'a>>>) -> Self {
        let rules = rules.collect_vec();
        let keys =
            rules.iter().flatten().flat_map(|(field, all)| all.iter().map(|it| (*field, &**it)));
        let uses = keys.counts();
        // An empty prefix fits every value.
        let cost = |(field, prefixes): &&RuleCondition<'_>| {
            let sharing =
                prefixes.iter().filter_map(|it| uses.get(&(*field, &**it)).copied()).max();
            (prefixes.iter().any(|it| it.is_empty()), sharing)
        };
        let mut index = Self::default();
        for (at, conditions) in rules.iter().enumerate() {
            let Some((field, prefixes)) = conditions.iter().min_by_key(cost) else {
                index.unconditional.push(at);
                continue;
            };
            let by_prefix = index.fields.entry(*field).or_default();
            for prefix in prefixes {
                by_prefix.lengths.insert(prefix.len());
                by_prefix.rules.entry(prefix.to_string()).or_default().push(at);
            }
        }
        index
    }

    /// The positions of the rules that may match, in ascending order.
    pub fn candidates(
        &self,
        stack: &Stack,
        resource: &Resource,
        finding: Option<&Finding>,
    ) -> Vec<usize> {
        let mut found = self.unconditional.clone();
        for (field, index) in &self.fields {
            for value in values(*field, stack, resource, finding) {
                let prefixes =
                    index.lengths.range(..=value.len()).filter_map(|&end| value.get(..end));
                found.extend(prefixes.filter_map(|prefix| index.rules.get(prefix)).flatten());
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

fn scope_conditions(rule: &Rule) -> impl Iterator<Item = RuleCondition<'_>> {
    rule.scope.fields().map(|(field, names)| (field, names.iter().map(|it| prefix(it)).collect()))
}

fn target_conditions(rule: &Rule) -> Vec<RuleCondition<'_>> {
    let RuleTarget::Property { path, actual, .. } = &rule.target else { return Vec::new() };
    let keys = path.keys().map(|key| (RuleField::Path, vec![prefix(key)]));
    keys.chain(actual.iter().map(|value| (RuleField::Actual, vec![canonical(value)]))).collect()
}

fn values<'a>(
    field: RuleField,
    stack: &'a Stack,
    resource: &'a Resource,
    finding: Option<&'a Finding>,
) -> Vec<Cow<'a, str>> {
    let difference = finding.and_then(Finding::difference).into_iter();
    match field {
        RuleField::StackSet => stack.stack_set_name().into_iter().map(Cow::from).collect(),
        RuleField::Stack => vec![Cow::from(&*stack.name)],
        RuleField::Unit => stack.unit_names().map(Cow::from).collect(),
        RuleField::Account => vec![Cow::from(&*stack.scope.account)],
        RuleField::Region => vec![Cow::from(&*stack.scope.region)],
        RuleField::Type => vec![Cow::from(&resource.resource_type)],
        RuleField::Resource => {
            let paths = resource.construct_path.iter().flat_map(|path| path.spellings());
            paths.chain([&*resource.logical_id]).map(Cow::from).collect()
        }
        RuleField::Path => difference.flat_map(|it| it.path.steps()).map(Cow::from).collect(),
        RuleField::Actual => difference.map(|it| canonical(&it.actual)).collect(),
    }
}

/// The text before the first `*`.
fn prefix(pattern: &str) -> Cow<'_, str> {
    pattern.split('*').next().unwrap_or_default().into()
}

/// Rules compare JSON by its content.
fn canonical(value: &str) -> Cow<'_, str> {
    embedded(value).map_or(value.into(), |mut value| {
        value.sort_all_objects();
        value.to_string().into()
    })
}
