//! Compares rules with an assessment: what they match, and which are unused or expired.

use std::fmt;

use itertools::Itertools;
use jiff::civil::Date;

use super::path::ElementLookup;
use super::rule::RuleTarget;
use super::{Rule, Rules, subjects};
use crate::model::{Assessment, Finding, Resource};
use crate::text::count;
use crate::triage::mask;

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
    for stack in assessment.stacks() {
        let rules = rules.iter().filter(|rule| rule.covers_stack(stack)).collect_vec();
        let resources_before = preview.resources;
        for resource in &stack.resources {
            let (lookup, findings_before) = (ElementLookup::new(resource), preview.findings);
            let accepted = |it: &_| rules.iter().any(|rule| rule.accepts(&lookup, *it));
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
        let (mut notices, mut out_of_scope) = (Vec::new(), Vec::new());
        for in_file in &self.0 {
            let line = in_file.lines.first().copied().unwrap_or(1);
            let rule = mask::text(&in_file.rule.summary()).into_owned();
            if let Some(on) = in_file.rule.expires.filter(|_| in_file.rule.has_expired(today)) {
                notices.push(RuleNotice::Expired { line, rule, on });
                continue;
            }
            match in_file.rule.use_in(assessment) {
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
}

impl Rule {
    fn use_in(&self, assessment: &Assessment) -> RuleUse {
        let stacks = assessment.stacks().filter(|stack| self.covers_stack(stack));
        if self.target == RuleTarget::UncheckedStack {
            let uses = stacks
                .map(|it| if it.incomplete.is_some() { RuleUse::Used } else { RuleUse::Unused });
            return uses.max().unwrap_or(RuleUse::OutOfScope);
        }
        let resources = stacks.flat_map(|it| &it.resources).filter(|it| self.covers_resource(it));
        resources.map(|resource| self.use_on(resource)).max().unwrap_or(RuleUse::OutOfScope)
    }

    fn use_on(&self, resource: &Resource) -> RuleUse {
        let lookup = ElementLookup::new(resource);
        let uses = subjects(resource).filter(|it| self.fits(&lookup, *it)).map(|finding| {
            let is_refused =
                |it: &Finding| it.secret && it.accepted.is_none() && !self.suits_secrets();
            if finding.is_some_and(is_refused) { RuleUse::UnfitForSecret } else { RuleUse::Used }
        });
        let was_checked = resource.record.is_some() && !resource.is_unreadable();
        uses.max().unwrap_or(if was_checked { RuleUse::Unused } else { RuleUse::OutOfScope })
    }
}
