//! Groups the findings of a resource that are one change, and gives each group a headline.
//!
//! It asks the severity rules about each finding's path and values. So it also works for findings
//! from a saved report or the history, which store no rule.

use std::sync::Arc;

use itertools::Itertools;

use super::severity;
use crate::model::{Finding, PropertyPath, Resource};

struct WholeChange {
    /// What the rule calls it.
    meaning: &'static str,
    /// The path of the object that holds its settings.
    parent: String,
    is_accepted: bool,
    /// Positions in the resource's findings.
    members: Vec<usize>,
}

/// Sets [`Finding::part_of`] on each of the resource's findings.
pub(super) fn mark(resource: &mut Resource, account: &str) {
    resource.findings.iter_mut().for_each(|finding| finding.part_of = None);
    if resource.findings.len() < 2 {
        return;
    }
    let changes = find(resource, account);
    let by_meaning = changes.iter().counts_by(|change| (change.meaning, change.is_accepted));
    let headlines = changes.iter().map(|change| {
        let shares_meaning = by_meaning.get(&(change.meaning, change.is_accepted)) > Some(&1);
        (change.headline(shares_meaning), change)
    });
    for (headline, changes) in headlines.into_group_map() {
        // Two changes under one headline would be taken for one.
        if let [change] = changes[..] {
            let headline = Arc::<str>::from(headline);
            for &at in &change.members {
                resource.findings[at].part_of = Some(headline.clone());
            }
        }
    }
}

fn find(resource: &Resource, account: &str) -> Vec<WholeChange> {
    let Resource { findings, resource_type, .. } = resource;
    let siblings = (findings.iter().enumerate())
        .filter_map(|(at, finding)| Some(((parent(finding)?, finding.rank()), at)))
        .into_group_map();
    let mut changes = Vec::new();
    for ((parent, (is_accepted, ..)), siblings) in siblings {
        if siblings.len() < 2 {
            continue;
        }
        let meanings = siblings.into_iter().filter_map(|at| {
            let finding = &findings[at];
            let meaning = severity::of_whole_change(resource_type, account, finding)?;
            // One row has room for one verdict and one explanation.
            let Finding { verdict, reason, caution, .. } = finding;
            Some(((meaning, verdict, reason, caution, finding.is_verified()), at))
        });
        for ((meaning, ..), members) in meanings.into_group_map() {
            if members.len() > 1 {
                let parent = parent.to_owned();
                changes.push(WholeChange { meaning, parent, is_accepted, members });
            }
        }
    }
    changes
}

/// `None` for a finding that always has a row of its own. AWS compares lists by position, so the
/// settings at one index may belong to two elements.
fn parent(finding: &Finding) -> Option<&str> {
    let path = &finding.difference().filter(|_| !finding.secret)?.path;
    let (parent, _) = path.rsplit_once('/')?;
    (!parent.is_empty() && !path.steps().any(PropertyPath::is_index)).then_some(parent)
}

impl WholeChange {
    fn headline(&self, names_parent: bool) -> String {
        let mut settings = format!("{} settings", self.members.len());
        if names_parent {
            settings += &format!(" of {}", self.parent.trim_start_matches('/').replace('/', "."));
        }
        if self.is_accepted {
            settings += ", accepted";
        }
        format!("{} ({settings})", self.meaning)
    }
}
