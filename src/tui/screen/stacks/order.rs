//! The stacks that a list is made of, kept in name order as they arrive.

use std::collections::HashSet;
use std::mem;

use itertools::Itertools;

use crate::model::{About, Assessment, ScanStepKind, Stack, StackSetId};
use crate::text;
use crate::tui::screen::words::own_name;

/// Comparing names is most of the cost of a long list, so each stack is placed only once.
#[derive(Default)]
pub struct StackOrder {
    /// Positions in the estate.
    pub by_name: Vec<usize>,
    /// The stacks span several accounts, or several regions, so those columns are shown.
    pub many_accounts: bool,
    pub many_regions: bool,
    /// As they are shown: a nested stack under its parent, and after its parent's name.
    pub longest_name: usize,
    pub longest_path: usize,
    pub longest_account: usize,
    pub longest_region: usize,
    is_member: Vec<bool>,
    named_accounts: usize,
}

impl StackOrder {
    pub fn has(&self, at: usize) -> bool {
        self.is_member.get(at) == Some(&true)
    }

    /// Adds the new instances of `set`, or without one the new stacks.
    pub fn update(&mut self, assessment: &Assessment, set: Option<&StackSetId>) {
        if self.named_accounts != assessment.account_names.len() {
            *self = Self { named_accounts: assessment.account_names.len(), ..Self::default() };
        }
        let listings = assessment.steps.keys().filter(|step| step.kind == ScanStepKind::Stacks);
        let listed: HashSet<_> = listings.map(|step| &step.about).collect();
        // Reading an instance in a member account gives it a summary, although that account's
        // stacks were never listed. Saved files do not say which scopes were.
        let is_listed = |stack: &Stack| {
            assessment.ancestors(stack).chain([stack]).all(|it| it.instance.is_none())
                || stack.summary.is_some()
                    && (listed.is_empty() || listed.contains(&About::Scope(stack.scope.clone())))
        };
        let belongs = |stack: &Stack| match set {
            Some(set) => stack.instance.as_ref().is_some_and(|it| it.stack_set == *set),
            None => is_listed(stack),
        };
        self.is_member.resize(assessment.stacks().len(), false);
        let stacks = assessment.stacks().zip(&mut self.is_member).enumerate();
        let arrivals: Vec<usize> = (stacks
            .filter(|(_, (stack, known))| !**known && belongs(stack)))
        .map(|(at, (_, known))| {
            *known = true;
            at
        })
        .collect();

        let scopes = self.by_name.first().into_iter().chain(&arrivals);
        let scopes = scopes.filter_map(|&at| Some(&assessment.stack_at(at)?.scope));
        self.many_accounts |= !scopes.clone().map(|scope| &scope.account).all_equal();
        self.many_regions |= !scopes.map(|scope| &scope.region).all_equal();

        for stack in arrivals.iter().filter_map(|&at| assessment.stack_at(at)) {
            let (name, before) = match assessment.ancestors(stack).next() {
                Some(parent) => {
                    let indent = 2 * assessment.ancestors(stack).count();
                    (indent + own_name(stack, parent).len(), parent.name.len() + 1)
                }
                None => (stack.name.len(), 0),
            };
            self.longest_path = self.longest_path.max(before + name);
            let account = text::width(assessment.account_label(&stack.scope.account));
            self.longest_name = self.longest_name.max(name);
            self.longest_account = self.longest_account.max(account);
            self.longest_region = self.longest_region.max(stack.scope.region.len());
        }

        // An instance's own name is a UUID.
        let name = |&at: &usize| {
            let Stack { name, scope, .. } = assessment.stack_at(at)?;
            Some((
                set.is_none().then_some(name),
                assessment.account_label(&scope.account),
                &scope.region,
            ))
        };
        let known = mem::take(&mut self.by_name);
        let mut rest = &known[..];
        for arrival in arrivals.into_iter().sorted_by_cached_key(name) {
            let (before, after) =
                rest.split_at(rest.partition_point(|it| name(it) <= name(&arrival)));
            self.by_name.extend(before.iter().chain([&arrival]));
            rest = after;
        }
        self.by_name.extend(rest);
    }
}
