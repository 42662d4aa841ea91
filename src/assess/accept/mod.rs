//! Accept rules: the drift that a team has decided to keep, and the file that lists it.

mod draft;
mod file;
mod index;
mod parse;
mod path;
mod review;
mod rule;
#[cfg(test)]
mod tests;

use jiff::civil::Date;

pub use draft::{DraftError, RuleOptions};
pub use file::{AcceptError, AcceptFile};
pub use parse::RuleSyntaxError;
pub use review::{RuleNotice, RulePreview, preview};
pub use rule::Rule;

use super::verdict::action::reported_parts;
use crate::diff::descend;
use crate::diff::evidence::{Examiner, ParsedDocuments, bare, is_key};
use crate::model::{Difference, DifferenceKind, Finding, PropertyPath, Resource, Stack, Subject};
use index::RuleIndex;
use path::ElementLookup;
use rule::RuleTarget;

/// The rules of an accept file, in its order.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    rules: Vec<RuleInFile>,
    index: RuleIndex,
    names_added_values: bool,
}

#[derive(Clone, Debug)]
struct RuleInFile {
    rule: Rule,
    /// The lines of its header and its keys, counted from 1.
    lines: Vec<usize>,
}

impl Rules {
    fn new(rules: Vec<RuleInFile>) -> Self {
        let all = || rules.iter().map(|in_file| &in_file.rule);
        Self {
            index: RuleIndex::new(all()),
            names_added_values: all().any(Rule::names_added_value),
            rules,
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Rule> {
        self.rules.iter().map(|in_file| &in_file.rule)
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Whether a rule has `ou`, and so needs the organization to be read.
    pub fn name_units(&self) -> bool {
        self.iter().any(|rule| rule.scope.unit.is_some())
    }

    /// Marks what the rules accept in the stack. Returns whether that added an acceptance.
    pub fn accept(&self, stack: &mut Stack, today: Date) -> bool {
        let (mut matching, mut in_accepted) = (Vec::new(), Vec::new());
        for resource in &stack.resources {
            let lookup = ElementLookup::new(resource);
            let rule_for = |subject: Option<&Finding>| {
                let mut rules = self.candidates(stack, resource, subject).map(|(_, rule)| rule);
                rules.find(|rule| !rule.has_expired(today) && rule.accepts(&lookup, subject))
            };
            let rule_for_all_parts = |finding| {
                let parts = reported_parts(resource, finding);
                let rules: Option<Vec<_>> = parts.iter().map(|part| rule_for(Some(part))).collect();
                rules?.into_iter().rev().min_by_key(|rule| rule.may_overwrite)
            };
            let rule = |subject| rule_for(subject).or_else(|| rule_for_all_parts(subject?));
            matching.extend(subjects(resource).map(rule));
            let mut additions =
                self.names_added_values.then(|| as_additions(resource)).into_iter().flatten();
            in_accepted.extend(resource.findings.iter().map(|_| {
                let addition = additions.next().flatten();
                addition
                    .and_then(|added| rule_for(Some(&added)))
                    .is_some_and(Rule::names_added_value)
            }));
        }
        let findings = stack.resources.iter_mut().flat_map(|resource| &mut resource.findings);
        for (finding, is_in_accepted) in findings.zip(in_accepted) {
            finding.is_in_accepted_element = is_in_accepted;
        }
        let acceptances = stack.acceptances_mut();
        let mut has_added = false;
        for (acceptance, rule) in acceptances.zip(matching).filter(|(it, _)| it.is_none()) {
            *acceptance = rule.map(Rule::acceptance);
            has_added |= rule.is_some();
        }
        has_added
    }

    /// Marks the stack as excused, if its result is incomplete and a rule allows that.
    pub fn excuse(&self, stack: &mut Stack, today: Date) {
        if stack.incomplete.is_some() && stack.excused.is_none() {
            let rule = self.of_whole_stack(stack).find(|(_, rule)| !rule.has_expired(today));
            stack.excused = rule.map(|(_, rule)| rule.acceptance().into());
        }
    }

    /// The rules that allow this stack to be unchecked, with their positions, in order.
    fn of_whole_stack<'r>(
        &'r self,
        stack: &Stack,
    ) -> impl Iterator<Item = (usize, &'r Rule)> + use<'r> {
        let rules = self.covering(stack, self.index.candidates(stack, &Resource::default(), None));
        rules.filter(|(_, rule)| rule.target == RuleTarget::UncheckedStack)
    }

    /// The rules for this stack that may match the subject, with their positions, in order.
    fn candidates<'r>(
        &'r self,
        stack: &Stack,
        resource: &Resource,
        subject: Option<&Finding>,
    ) -> impl Iterator<Item = (usize, &'r Rule)> + use<'r> {
        let can_match = subject.is_some() || resource.can_accept_gap();
        let positions = can_match.then(|| self.index.candidates(stack, resource, subject));
        self.covering(stack, positions.unwrap_or_default())
    }

    fn covering<'r>(
        &'r self,
        stack: &Stack,
        mut positions: Vec<usize>,
    ) -> impl Iterator<Item = (usize, &'r Rule)> + use<'r> {
        positions.retain(|&at| self.rules[at].rule.covers_stack(stack));
        positions.into_iter().map(|at| (at, &self.rules[at].rule))
    }
}

/// For each finding that is a change within a list element, the addition of that whole element.
fn as_additions(resource: &Resource) -> Vec<Option<Finding>> {
    if resource.findings.is_empty() {
        return Vec::new();
    }
    let documents = ParsedDocuments::of(&resource.documents());
    let mut examiner = Examiner::new(documents.as_ref());
    let addition = |finding: &Finding| {
        let mut path = examiner.examine(finding.difference()?).location.actual?.path;
        path.truncate(path.iter().position(|step| !is_key(step))? + 1);
        let actual = bare(descend(&documents.as_ref()?.actual, &path)?).into_owned();
        let (path, expected) = (PropertyPath::of(&path), "null".to_owned());
        let added = Difference { path, kind: DifferenceKind::Add, expected, actual };
        Some(Finding { subject: Subject::Difference(added), ..finding.clone() })
    };
    resource.findings.iter().map(addition).collect()
}

/// What a rule can accept of a resource: its being unreadable, then each finding.
fn subjects(resource: &Resource) -> impl Iterator<Item = Option<&Finding>> {
    [None].into_iter().chain(resource.findings.iter().map(Some))
}
