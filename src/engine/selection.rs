//! Selects stacks by name and tag, and explains a name that matches nothing.

use std::collections::{BTreeSet, HashSet};

use super::Selection;
use crate::aws::StackRow;
use crate::model::{Cause, Failure, StackId, StackSummary, wildcard};
use crate::text;

/// The failure for a pattern that matched no `noun`, with the nearest of the `known` names.
pub(super) fn unmatched(pattern: &str, noun: &str, known: &BTreeSet<String>) -> Failure {
    if let Some(name) = known.iter().find(|name| wildcard::matches_loosely(pattern, name)) {
        return Failure::new(
            Cause::Other,
            format!(
                "No {noun} matches \"{pattern}\", which differs from {name} in case or spaces. Did you mean {name}?"
            ),
        );
    }
    let advice = match text::nearest(pattern.trim_matches('*'), known.iter().map(String::as_str)) {
        Some(name) => format!("Did you mean {name}?"),
        None => "Check the name, --region and --profile.".to_owned(),
    };
    Failure::new(Cause::NotFound, format!("No {noun} matches {pattern}. {advice}"))
}

fn selects(Selection { stacks, tags, .. }: &Selection, row: &StackRow) -> bool {
    (stacks.is_empty() || stacks.iter().any(|name| wildcard::matches_stack(name, &row.id)))
        && wildcard::matches_tags(tags, row.listing.tags.as_ref())
}

/// Applies a selection to the pages of one listing. A nested stack is selected with its parent,
/// even if they are on different pages.
#[derive(Debug)]
pub(super) struct PageFilter<'a> {
    selection: &'a Selection,
    chosen: HashSet<StackId>,
    /// Nested stacks whose parent may yet be chosen.
    waiting: Vec<StackRow>,
}

impl<'a> PageFilter<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        Self { selection, chosen: HashSet::new(), waiting: Vec::new() }
    }

    pub fn select(&mut self, page: Vec<StackRow>) -> Vec<(StackId, StackSummary)> {
        let (mut picked, others): (Vec<_>, Vec<_>) =
            page.into_iter().partition(|row| selects(self.selection, row));
        self.waiting.extend(others.into_iter().filter(|row| row.listing.parent.is_some()));
        let mut selected = Vec::new();
        loop {
            let fresh = picked.into_iter().filter(|row| self.chosen.insert(row.id.clone()));
            selected.extend(fresh.map(|row| (row.id, row.listing)));
            let has_chosen_parent = |row: &mut StackRow| {
                row.listing.parent.as_ref().is_some_and(|parent| self.chosen.contains(parent))
            };
            picked = self.waiting.extract_if(.., has_chosen_parent).collect();
            if picked.is_empty() {
                return selected;
            }
        }
    }
}
