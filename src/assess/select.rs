//! Selects stacks from an assessment, as `--stack` and `--tag` select them from AWS.

use crate::model::{Assessment, Stack, StackId, wildcard};

/// A stack must match every list that is not empty. Names, accounts and tag values take `*`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackSelector {
    pub names: Vec<String>,
    pub accounts: Vec<String>,
    /// A stack must have every key, with any of the values given for it.
    pub tags: Vec<(String, String)>,
}

/// Ordered so that the better match is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selected {
    No,
    /// A StackSet instance whose tags are not known, since its account was not reached.
    UnreadInstance,
    /// It depends on tags that could not be read.
    Unknown,
    Yes,
}

impl StackSelector {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A nested stack comes with its parent. `id` need not be in the assessment.
    pub fn selects(&self, assessment: &Assessment, id: &StackId) -> Selected {
        let Some(stack) = assessment.stack(id) else {
            return self.matches(&Stack::new(id.clone()));
        };
        let family = assessment.ancestors(stack).map(|ancestor| self.matches(ancestor));
        family.fold(self.matches(stack), Ord::max)
    }

    fn matches(&self, stack: &Stack) -> Selected {
        let is_name = |pattern: &String| {
            wildcard::matches_stack(pattern, &stack.id)
                || wildcard::matches(pattern, stack.short_name())
        };
        let is_account = |pattern: &String| wildcard::matches(pattern, &stack.scope.account);
        if !(self.names.is_empty() || self.names.iter().any(is_name))
            || !(self.accounts.is_empty() || self.accounts.iter().any(is_account))
        {
            Selected::No
        } else if wildcard::matches_tags(&self.tags, stack.tags()) {
            Selected::Yes
        } else if stack.tags().is_none() && stack.exists() {
            if stack.instance.is_some() { Selected::UnreadInstance } else { Selected::Unknown }
        } else {
            Selected::No
        }
    }
}
