//! Accept rules: the drift that a team has decided to keep, and the file that lists it.

mod draft;
mod file;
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

use crate::model::{Finding, Resource, Stack};
use path::ElementLookup;
use rule::RuleTarget;

/// The rules of an accept file, in its order.
#[derive(Clone, Debug, Default)]
pub struct Rules(Vec<RuleInFile>);

#[derive(Clone, Debug)]
struct RuleInFile {
    rule: Rule,
    /// The lines of its header and its keys, counted from 1.
    lines: Vec<usize>,
}

impl Rules {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Rule> {
        self.0.iter().map(|in_file| &in_file.rule)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Marks what the rules accept in the stack. Returns whether that added an acceptance.
    pub fn accept(&self, stack: &mut Stack, today: Date) -> bool {
        let is_affected = |it: &Resource| !it.findings.is_empty() || it.is_unreadable();
        if !stack.resources.iter().any(is_affected) {
            return false;
        }
        let in_force: Vec<_> = self
            .iter()
            .filter(|rule| !rule.has_expired(today) && rule.covers_stack(stack))
            .collect();
        let mut has_added = false;
        for resource in stack.resources.iter_mut().filter(|it| is_affected(it)) {
            let lookup = ElementLookup::new(resource);
            let matching: Vec<_> = subjects(resource)
                .map(|subject| in_force.iter().find(|rule| rule.accepts(&lookup, subject)))
                .collect();
            let of_findings = resource.findings.iter_mut().map(|finding| &mut finding.accepted);
            let acceptances = [&mut resource.gap_accepted].into_iter().chain(of_findings);
            for (acceptance, rule) in acceptances.zip(matching).filter(|(it, _)| it.is_none()) {
                *acceptance = rule.map(|rule| rule.acceptance());
                has_added |= rule.is_some();
            }
        }
        has_added
    }

    /// Marks the stack as excused, if its result is incomplete and a rule allows that.
    pub fn excuse(&self, stack: &mut Stack, today: Date) {
        if stack.incomplete.is_some() && stack.excused.is_none() {
            let mut rules = self.iter().filter(|rule| rule.target == RuleTarget::UncheckedStack);
            let rule = rules.find(|rule| !rule.has_expired(today) && rule.covers_stack(stack));
            stack.excused = rule.map(|rule| rule.acceptance().into());
        }
    }
}

/// What a rule can accept of a resource: its being unreadable, then each finding.
fn subjects(resource: &Resource) -> impl Iterator<Item = Option<&Finding>> {
    [None].into_iter().chain(resource.findings.iter().map(Some))
}
