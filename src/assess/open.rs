//! An open finding stays open until the source that found it looks again.

use std::cell::LazyCell;
use std::collections::HashSet;

use itertools::Itertools;

use super::fate::{Fate, Seen, Sighting, fate_in};
use crate::mask;
use crate::model::{Finding, OpenFinding, Resource, Stack, Unverified};

/// Adds the open findings that the stack neither shows nor proves to be gone.
pub(super) fn add_unverified<'a>(
    stack: &mut Stack,
    open_findings: impl IntoIterator<Item = &'a OpenFinding>,
) {
    let mut unverified = Vec::new();
    for (logical_id, open) in
        &open_findings.into_iter().chunk_by(|open| &open.finding.id.resource.logical_id)
    {
        let resource = stack.resource(logical_id);
        let findings = resource.iter().flat_map(|resource| &resource.findings);
        let keys: HashSet<_> = findings.map(|finding| &finding.id.key).collect();
        let present = LazyCell::new(|| resource.map(Sighting::all_of).unwrap_or_default());
        for open in open.filter(|open| !keys.contains(&open.finding.id.key)) {
            let earlier = Sighting::of(&open.finding);
            let seen = Seen {
                at: Some(open.last_seen_at),
                changed_since: open.finding.changed_since,
                physical_id: open.physical_id.as_deref(),
            };
            if !present.iter().any(|later| earlier.is_same(later))
                && fate_in(stack, logical_id, &earlier, &seen, &present) == Fate::Unverified
            {
                unverified.push(open);
            }
        }
    }
    for OpenFinding { finding, resource_type, physical_id, last_seen_at } in unverified {
        let logical_id = &finding.id.resource.logical_id;
        let at = match stack
            .resources
            .binary_search_by(|resource| resource.logical_id.cmp(logical_id))
        {
            Ok(at) => at,
            // The list of resources is newer than the finding, although its records are not.
            Err(_) if stack.has_inventory() || !stack.exists() => continue,
            Err(at) => {
                let (logical_id, resource_type, physical_id) =
                    (logical_id.clone(), resource_type.clone(), physical_id.clone());
                stack.resources.insert(
                    at,
                    Resource { logical_id, resource_type, physical_id, ..Resource::default() },
                );
                at
            }
        };
        let why =
            Unverified::NotCheckedAgain { source: finding.source, last_seen_at: *last_seen_at };
        stack.resources[at]
            .findings
            .push(Finding { unverified: Some(Box::new(why)), ..finding.clone() });
    }
}

/// Adds those of the history and of an earlier report. If both have one, the later sighting counts.
pub(super) fn add_latest(stack: &mut Stack, recorded: &[OpenFinding], reported: &[OpenFinding]) {
    let is_latest = |own: &&OpenFinding| {
        let mut same = reported.iter().filter(|other| other.finding.id == own.finding.id);
        same.all(|other| other.last_seen_at <= own.last_seen_at)
    };
    add_unverified(stack, recorded.iter().filter(is_latest));
    add_unverified(stack, reported);
}

/// For a stack of which another file has other results. It keeps the findings of `replaced` that
/// the stack neither shows nor proves to be gone.
pub fn keep_open(stack: &mut Stack, replaced: &[Resource]) {
    let mut open = Vec::new();
    for resource in
        replaced.iter().filter(|resource| resource.needs_attention()).map(mask::resource)
    {
        for finding in resource.findings.iter().filter(|finding| finding.needs_attention()) {
            let checked_at = resource.comparison(finding.source).and_then(|found| found.checked_at);
            open.push(OpenFinding {
                finding: finding.clone(),
                resource_type: resource.resource_type.clone(),
                physical_id: resource.physical_id.clone(),
                last_seen_at: checked_at.or(resource.last_checked_at()).unwrap_or_default(),
            });
        }
    }
    add_and_conclude(stack, &open);
}

/// For a stack that has been concluded already.
pub(super) fn add_and_conclude(stack: &mut Stack, open: &[OpenFinding]) {
    let count = |stack: &Stack| {
        stack.resources.iter().map(|resource| resource.findings.len()).sum::<usize>()
    };
    let before = count(stack);
    add_unverified(stack, open);
    if count(stack) > before {
        super::conclude(stack);
    }
}
