//! Widens a change inside an object that the template leaves out, to all of that object. Written
//! alone, the one value would be invalid, or would reset the others at the next deployment.

use serde_json::Value;

use crate::assess::models::settable;
use crate::catalog::values::{is_empty, leaves};
use crate::diff::evidence::pair_name;
use crate::fix::drifted_value::{DriftedValue, DriftedValues, PropertyValue, lookup};
use crate::model::{PropertyPath, Resource, Segment, Verdict};
use crate::{diff, mask};

pub(super) fn widen(drift: &mut DriftedValues, resource: &Resource) {
    let read = resource.model().map(|model| &model.observation);
    let documents = read.and_then(|read| {
        let live = settable(&resource.resource_type, &read.reply.as_ref().ok()?.properties)?;
        Some((diff::embedded(&read.declared)?, live))
    });
    let (mut undeclared, declared): (Vec<_>, Vec<_>) =
        drift.values.drain(..).partition(|it| !it.finding.basis.is_template());
    drift.values = declared;
    // Of the findings that share an object, the one that may keep it from being written comes first.
    undeclared.sort_by_key(|it| {
        (!it.finding.secret, it.finding.verdict != Verdict::Suspect, it.finding.severity)
    });
    let mut written = Vec::new();
    for value in undeclared {
        let widened =
            documents.as_ref().and_then(|(declared, live)| widened(&value, declared, live));
        match widened
            .filter(|it| it.actual.value.iter().all(|live| is_printable(resource, it, live)))
        {
            Some(widened) if written.contains(&widened.actual.path) => {}
            Some(widened) => {
                written.push(widened.actual.path.clone());
                drift.values.push(widened);
            }
            None if value.path().len() == 1 || value.finding.secret => drift.values.push(value),
            None => drift.unlocated.push(value.finding),
        }
    }
}

/// `None` if the model does not have it.
fn widened<'a>(
    value: &DriftedValue<'a>,
    declared: &Value,
    live: &Value,
) -> Option<DriftedValue<'a>> {
    let path = value.path();
    let in_list = path.iter().position(|step| matches!(step, Segment::Index(_)));
    let is_pair = |at: &usize| {
        path.len() == at + 2
            && lookup(live, &path[..=*at]).is_some_and(|it| {
                pair_name(it).is_some() && it.as_object().is_some_and(|it| it.len() == 2)
            })
    };
    let keys = &path[..in_list.unwrap_or(path.len())];
    let left_out = (1..=keys.len()).find(|&depth| lookup(declared, &keys[..depth]).is_none());
    let depth = match (in_list.filter(is_pair), left_out) {
        (Some(at), _) => at + 1,
        (None, Some(depth)) => depth,
        (None, None) => path.len(),
    };
    let whole = without_empty_members(
        lookup(live, &path[..depth])
            .filter(|_| depth < path.len() || value.actual.value.is_some())?,
    );
    Some(DriftedValue {
        finding: value.finding,
        expected: match depth == path.len() {
            true => value.expected.clone(),
            false => PropertyValue { path: path[..depth - 1].to_vec(), value: None },
        },
        actual: PropertyValue { path: path[..depth].to_vec(), value: Some(whole) },
    })
}

fn without_empty_members(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            let kept = members.iter().filter(|(_, member)| member.is_object() || !is_empty(member));
            kept.map(|(key, member)| (key, without_empty_members(member))).collect()
        }
        other => other.clone(),
    }
}

fn is_printable(resource: &Resource, value: &DriftedValue, live: &Value) -> bool {
    let is_hidden = |leaf: &String| resource.hidden_values().any(|hidden| leaf.contains(hidden));
    mask::value(&PropertyPath::of(value.path()), live) == *live
        && !leaves(live).iter().any(|(_, leaf)| is_hidden(leaf))
}
