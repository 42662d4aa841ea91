//! Selects stacks by name and tag, and explains a name that matches nothing.

use std::collections::{BTreeSet, HashSet};

use globset::{Glob, GlobMatcher};
use itertools::Itertools;

use super::Selection;
use crate::aws::StackRow;
use crate::model::{Cause, Failure, StackId, StackSummary};
use crate::text;

/// A name in which `*` stands for anything.
#[derive(Debug)]
pub(super) struct NamePattern<'a> {
    pub text: &'a str,
    glob: Option<GlobMatcher>,
}

impl<'a> NamePattern<'a> {
    pub fn new(text: &'a str) -> Self {
        let source = text.split('*').map(globset::escape).join("*");
        let source: String = source.chars().dedup_by(|a, b| (*a, *b) == ('*', '*')).collect();
        let glob = text.contains('*').then(|| Glob::new(&source).ok()).flatten();
        Self { text, glob: glob.map(|glob| glob.compile_matcher()) }
    }

    pub fn matches(&self, name: &str) -> bool {
        self.text == name || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }

    /// Only a pattern that starts with `arn:` is matched against the ARN. Otherwise `*prod*` would
    /// match any part of it.
    pub fn names(&self, id: &StackId) -> bool {
        self.matches(if self.text.starts_with("arn:") { id.as_str() } else { id.name() })
    }

    /// The failure for a pattern that matched no `noun`, with the nearest of the `known` names.
    pub fn unmatched(&self, noun: &str, known: &BTreeSet<String>) -> Failure {
        let nearest = text::nearest(self.text.trim_matches('*'), known.iter().map(String::as_str));
        let advice = match nearest {
            Some(name) => format!("Did you mean {name}?"),
            None => "Check the name, --region and --profile.".to_owned(),
        };
        Failure::new(Cause::NotFound, format!("No {noun} matches {}. {advice}", self.text))
    }
}

#[derive(Debug)]
pub(super) struct StackFilter<'a> {
    pub names: Vec<NamePattern<'a>>,
    pub tags: Vec<(&'a str, NamePattern<'a>)>,
}

impl<'a> StackFilter<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        Self {
            names: selection.stacks.iter().map(|name| NamePattern::new(name)).collect(),
            tags: selection
                .tags
                .iter()
                .map(|(key, it)| (key.as_str(), NamePattern::new(it)))
                .collect(),
        }
    }

    fn admits(&self, row: &StackRow) -> bool {
        let allowed = |key: &str, value: &str| {
            self.tags.iter().any(|(wanted, pattern)| *wanted == key && pattern.matches(value))
        };
        let has = |key: &str| {
            row.listing.tags.iter().flat_map(|it| it.get(key)).any(|it| allowed(key, it))
        };
        (self.names.is_empty() || self.names.iter().any(|name| name.names(&row.id)))
            && self.tags.iter().all(|(key, _)| has(key))
    }
}

/// Applies a filter to the pages of one listing. A nested stack is selected with its parent, even
/// if they are on different pages.
#[derive(Debug)]
pub(super) struct PageFilter<'a> {
    filter: &'a StackFilter<'a>,
    chosen: HashSet<StackId>,
    /// Nested stacks whose parent may yet be chosen.
    waiting: Vec<StackRow>,
}

impl<'a> PageFilter<'a> {
    pub fn new(filter: &'a StackFilter<'a>) -> Self {
        Self { filter, chosen: HashSet::new(), waiting: Vec::new() }
    }

    pub fn select(&mut self, page: Vec<StackRow>) -> Vec<(StackId, StackSummary)> {
        let (mut picked, others): (Vec<_>, Vec<_>) =
            page.into_iter().partition(|row| self.filter.admits(row));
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
