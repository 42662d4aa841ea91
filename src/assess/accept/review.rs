//! Compares rules with an assessment: what they match, and which are unused or expired.

use std::collections::HashSet;
use std::fmt;

use itertools::Itertools;
use jiff::civil::Date;

use super::index::RuleIndex;
use super::path::ElementLookup;
use super::rule::RuleScope;
use super::{Rule, RuleInFile, Rules, subjects};
use crate::assess::verdict::action::reported_parts;
use crate::mask;
use crate::model::{Assessment, Finding, Resource, Stack};
use crate::text::count;

const EXAMPLES: usize = 5;

/// What some rules would accept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RulePreview {
    /// An unreadable resource counts as one.
    pub findings: usize,
    pub resources: usize,
    pub stacks: usize,
    /// The first few, as "stack › resource: headline".
    pub examples: Vec<String>,
}

pub fn preview(rules: &[Rule], assessment: &Assessment) -> RulePreview {
    let mut preview = RulePreview::default();
    let rules = rules.iter().map(|rule| RuleInFile { rule: rule.clone(), lines: Vec::new() });
    let rules = Rules::new(rules.collect());
    for stack in assessment.stacks() {
        let resources_before = preview.resources;
        for resource in &stack.resources {
            let (lookup, findings_before) = (ElementLookup::new(resource), preview.findings);
            let accepted = |it: &Option<&Finding>| {
                rules.candidates(stack, resource, *it).any(|(_, rule)| rule.accepts(&lookup, *it))
            };
            for finding in subjects(resource).filter(accepted) {
                preview.findings += 1;
                if preview.examples.len() < EXAMPLES {
                    let what = finding.map_or("could not be read", |finding| &finding.headline);
                    preview
                        .examples
                        .push(format!("{} › {}: {what}", stack.name, resource.logical_id));
                }
            }
            preview.resources += usize::from(preview.findings > findings_before);
        }
        preview.stacks += usize::from(preview.resources > resources_before);
    }
    preview
}

impl fmt::Display for RulePreview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", count(self.findings, "finding"), count(self.stacks, "stack"))
    }
}

/// A problem with a rule, for whoever maintains the accept file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuleNotice {
    Expired {
        line: usize,
        rule: String,
        on: Date,
    },
    /// What it names was checked, and has no such drift.
    Unused {
        line: usize,
        rule: String,
    },
    /// It fits a masked value, but binds a value or never expires.
    UnfitForSecret {
        line: usize,
        rule: String,
    },
    /// They name nothing that was checked: a mistyped name, or just a scan of other stacks.
    OutOfScope {
        lines: Vec<usize>,
    },
}

impl fmt::Display for RuleNotice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expired { line, rule, on } => {
                write!(f, "line {line}: the rule for {rule} expired on {on}. Renew or remove it.")
            }
            Self::Unused { line, rule } => {
                write!(f, "line {line}: the rule for {rule} is unused: it matches nothing.")
            }
            Self::UnfitForSecret { line, rule } => write!(
                f,
                "line {line}: the rule for {rule} cannot accept a masked value. \
                 That needs a rule with `expires` and without `actual`."
            ),
            Self::OutOfScope { lines } => {
                let (noun, verb) =
                    if lines.len() == 1 { ("", "it names") } else { ("s", "they name") };
                let lines = lines.iter().join(", ");
                write!(f, "line{noun} {lines}: unused here, as {verb} nothing that was checked.")
            }
        }
    }
}

/// A rule gets the greatest of its values over all resources.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RuleUse {
    OutOfScope,
    Unused,
    Used,
    UnfitForSecret,
}

impl Rules {
    /// The rules that have expired or match nothing.
    pub fn notices(&self, assessment: &Assessment, today: Date) -> Vec<RuleNotice> {
        if self.is_empty() {
            return Vec::new();
        }
        let (mut notices, mut out_of_scope) = (Vec::new(), Vec::new());
        for (in_file, rule_use) in self.rules.iter().zip(self.uses(assessment)) {
            let line = in_file.lines.first().copied().unwrap_or(1);
            let rule = mask::text(&in_file.rule.summary()).into_owned();
            if let Some(on) = in_file.rule.expires.filter(|_| in_file.rule.has_expired(today)) {
                notices.push(RuleNotice::Expired { line, rule, on });
                continue;
            }
            match rule_use {
                RuleUse::OutOfScope => out_of_scope.push(line),
                RuleUse::Unused => notices.push(RuleNotice::Unused { line, rule }),
                RuleUse::UnfitForSecret => notices.push(RuleNotice::UnfitForSecret { line, rule }),
                RuleUse::Used => {}
            }
        }
        if !out_of_scope.is_empty() {
            notices.push(RuleNotice::OutOfScope { lines: out_of_scope });
        }
        notices
    }

    /// How each rule is used.
    fn uses(&self, assessment: &Assessment) -> Vec<RuleUse> {
        let mut uses = vec![RuleUse::OutOfScope; self.rules.len()];
        for (stack, resource) in resources(assessment) {
            let lookup = ElementLookup::new(resource);
            let parts =
                resource.findings.iter().flat_map(|it| reported_parts(resource, it)).collect_vec();
            for subject in subjects(resource).chain(parts.iter().map(Some)) {
                let is_secret = subject.is_some_and(|it| it.secret && it.accepted.is_none());
                for (at, rule) in self.candidates(stack, resource, subject) {
                    let is_unfit = is_secret && !rule.suits_secrets();
                    let rule_use = if is_unfit { RuleUse::UnfitForSecret } else { RuleUse::Used };
                    if uses[at] < rule_use && rule.fits(&lookup, subject) {
                        uses[at] = rule_use;
                    }
                }
            }
        }
        for stack in assessment.stacks() {
            let rule_use = if stack.incomplete.is_some() { RuleUse::Used } else { RuleUse::Unused };
            self.of_whole_stack(stack).for_each(|(at, _)| uses[at] = uses[at].max(rule_use));
        }
        let unmatched = self.iter().zip(&uses).filter(|(_, it)| **it == RuleUse::OutOfScope);
        let checked = checked_scopes(unmatched.map(|(rule, _)| rule), assessment);
        for (rule, rule_use) in self.iter().zip(&mut uses) {
            if checked.contains(&rule.scope) {
                *rule_use = RuleUse::Unused.max(*rule_use);
            }
        }
        uses
    }
}

/// The scopes of these rules in which a resource was checked.
fn checked_scopes<'r>(
    rules: impl Iterator<Item = &'r Rule>,
    assessment: &Assessment,
) -> HashSet<&'r RuleScope> {
    let rules = rules.unique_by(|&rule| &rule.scope).collect_vec();
    let index = RuleIndex::of_scopes(rules.iter().copied());
    let checked =
        resources(assessment).filter(|(_, it)| !it.comparisons.is_empty() && !it.is_unreadable());
    let mut is_checked = vec![false; rules.len()];
    for (stack, resource) in checked {
        for at in index.candidates(stack, resource, None) {
            let rule = rules[at];
            is_checked[at] =
                is_checked[at] || rule.covers_stack(stack) && rule.covers_resource(resource);
        }
    }
    rules.into_iter().zip(is_checked).filter(|it| it.1).map(|(rule, _)| &rule.scope).collect()
}

fn resources(assessment: &Assessment) -> impl Iterator<Item = (&Stack, &Resource)> {
    assessment.stacks().flat_map(|stack| stack.resources.iter().map(move |it| (stack, it)))
}
