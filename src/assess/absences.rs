//! The one rule for "the stack is gone", for the stacks that an assessment does not have.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::model::{Assessment, Scope, Stack, StackId, wildcard};

pub struct Absences<'a> {
    assessment: &'a Assessment,
    /// When the stack that has each name was last deployed or checked.
    names: HashMap<(&'a Scope, &'a str), Timestamp>,
}

impl<'a> Absences<'a> {
    pub fn new(assessment: &'a Assessment) -> Self {
        let is_listed = |stack: &&Stack| !stack.is_unlisted();
        let names = assessment.existing_stacks().filter(is_listed).filter_map(|stack| {
            let seen_at = stack.summary.as_ref()?.deployed_at.max(stack.checked_at)?;
            Some(((&stack.scope, &*stack.name), seen_at))
        });
        Self { assessment, names: names.collect() }
    }

    /// It is gone if a listing that began after `last_seen_at` would have had it, or if a stack
    /// that was checked since has its name.
    pub fn is_gone(&self, id: &StackId, last_seen_at: Timestamp) -> bool {
        let Some((scope, name)) = id.parts().filter(|_| self.assessment.stack(id).is_none()) else {
            return false;
        };
        let Assessment { full_listing, named_listing, .. } = self.assessment;
        let of_names = named_listing
            .iter()
            .filter(|(_, names)| names.iter().any(|pattern| wildcard::matches_stack(pattern, id)));
        let mut listings = full_listing.iter().chain(of_names.map(|(listing, _)| listing));

        listings.any(|listing| listing.shows_gone(&scope, last_seen_at))
            || self.names.get(&(&scope, name)).is_some_and(|&seen_at| seen_at > last_seen_at)
    }
}
