//! Drift that a team has decided to live with, and the file in which it says so.

mod draft;
mod file;
mod parse;
mod path;
mod review;
mod rule;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::civil::Date;

pub use draft::{Refusal, Terms};
pub use file::{AcceptError, AcceptFile};
pub use parse::Mistake;
pub use review::{Notice, Preview, preview};
pub use rule::Rule;

use super::classify;
use crate::model::{Acceptance, Finding, Judge, Resource, Stack};
use path::ElementLookup;

/// The rules of an accept file, in its order.
#[derive(Clone, Debug, Default)]
pub struct Rules(Vec<Written>);

#[derive(Clone, Debug)]
struct Written {
    rule: Rule,
    /// The lines of its header and its keys, counted from 1.
    lines: Vec<usize>,
}

impl Rules {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Rule> {
        self.0.iter().map(|written| &written.rule)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_judge(self, today: Date) -> Judge {
        Arc::new(move |stack| judge(&self, today, stack))
    }

    pub fn into_saved_judge(self, today: Date) -> Judge {
        Arc::new(move |stack| judge_saved(&self, today, stack))
    }

    fn in_force(&self, stack: &Stack, today: Date) -> Vec<&Rule> {
        self.iter().filter(|rule| !rule.has_expired(today) && rule.covers_stack(stack)).collect()
    }
}

/// Assesses the records that have no findings yet, and marks afresh what the rules accept.
pub fn judge(rules: &Rules, today: Date, stack: &mut Stack) {
    for resource in &mut stack.resources {
        acceptances(resource).for_each(|acceptance| *acceptance = None);
    }
    judge_saved(rules, today, stack);
}

/// As [`judge`], but what a reopened report says was accepted stays so.
pub fn judge_saved(rules: &Rules, today: Date, stack: &mut Stack) {
    let in_force = rules.in_force(stack, today);
    for resource in &mut stack.resources {
        if resource.record.as_ref().is_some_and(|record| record.findings.is_none()) {
            let findings = classify(&stack.scope, resource);
            resource.record.get_or_insert_default().findings = Some(findings);
        }
        if in_force.is_empty() {
            continue;
        }
        let lookup = ElementLookup::new(resource);
        let granted: Vec<_> = subjects(resource)
            .map(|subject| in_force.iter().find(|rule| rule.accepts(&lookup, subject)))
            .collect();
        for (acceptance, rule) in acceptances(resource).zip(granted) {
            if let Some(rule) = rule {
                acceptance.get_or_insert_with(|| rule.acceptance());
            }
        }
    }
}

/// What a rule can accept of a resource: its being unreadable, then each finding.
fn subjects(resource: &Resource) -> impl Iterator<Item = Option<&Finding>> {
    [None].into_iter().chain(resource.findings().iter().map(Some))
}

/// In the order of [`subjects`].
fn acceptances(resource: &mut Resource) -> impl Iterator<Item = &mut Option<Acceptance>> {
    let findings = resource.record.iter_mut().flat_map(|it| it.findings.iter_mut().flatten());
    [&mut resource.gap_accepted].into_iter().chain(findings.map(|finding| &mut finding.accepted))
}
