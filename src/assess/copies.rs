//! Masks the value behind a `NoEcho` parameter or a reference to a secret, where someone has copied
//! it to another place in the stack.

use std::collections::HashSet;

use itertools::Itertools;

use crate::mask;
use crate::model::{Finding, Resource, Stack, Unverified};

/// `read_live` are the values that live reads found in the place of hidden ones. Returns the
/// positions of the resources that it changed.
pub(super) fn mask(stack: &mut Stack, mut read_live: Vec<String>) -> Vec<usize> {
    let mut changed = Vec::new();
    let may_have_secret = |resource: &Resource| {
        !resource.findings.is_empty() || resource.hidden_values().next().is_some()
    };
    if !stack.resources.iter().any(may_have_secret) {
        return changed;
    }
    read_live.extend(
        stack
            .resources
            .iter()
            .flat_map(|resource| &resource.findings)
            .flat_map(unattributed_conditions),
    );
    let own = |resource: &Resource| resource.comparisons.iter().flat_map(mask::resolved).collect();
    let recorded: Vec<HashSet<_>> = stack.resources.iter().map(own).collect();
    read_live.extend(recorded.iter().flatten().cloned());
    let secrets = read_live
        .into_iter()
        .filter(|value| value.len() >= mask::SHORTEST_COPY && !mask::is_readable(value));
    // What could not be resolved is most often the name of another resource.
    let is_id = |value: &String| {
        stack.resources.iter().any(|resource| resource.physical_id.as_ref() == Some(value))
    };
    let secrets = secrets.unique().filter(|value| !is_id(value)).collect_vec();
    // A live read cannot tell a secret from a value that was not resolved.
    let is_certain = |secret: &&String| recorded.iter().any(|own| own.contains(*secret));
    let certain = secrets.iter().filter(is_certain).cloned().collect_vec();
    for (at, (resource, own)) in stack.resources.iter_mut().zip(&recorded).enumerate() {
        // A resource's own are masked when it is shown, and can be revealed.
        let others = if resource.findings.is_empty() { &certain } else { &secrets };
        let others = others.iter().filter(|secret| !own.contains(*secret)).cloned().collect_vec();
        if !others.is_empty()
            && let Some(masked) = mask::without_copies(resource, &others)
        {
            *resource = masked;
            changed.push(at);
        }
    }
    changed
}

/// A stack that could not be read may declare the statement, and hide a value of its condition.
fn unattributed_conditions(finding: &Finding) -> Vec<String> {
    let difference = finding
        .difference()
        .filter(|_| matches!(finding.unverified.as_deref(), Some(Unverified::Failed(_))));
    difference.map(mask::condition_values).unwrap_or_default()
}
