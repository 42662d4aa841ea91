//! Maps a failed detection's reason to the resources that it names.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::{Cause, Detection, Failure, ObservedResource, ResourceStatus};

/// The newer style of `DetectionStatusReason`. The older is the summary alone.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct StatusReason {
    summary: String,
    failures: Vec<ResourceFailure>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ResourceFailure {
    resource: String,
    failure_reason: String,
}

/// Adds the named resources to `detection.misses`. Sets `detection.failure` if the reason names no
/// resource, or one that is not in the stack.
pub(super) fn attribute(
    failure_reason: &str,
    resources: &[ObservedResource],
    detection: &mut Detection,
) {
    let StatusReason { summary, failures } =
        serde_json::from_str(failure_reason).unwrap_or_default();
    let summary = if summary.is_empty() { failure_reason } else { &summary };
    let mut named: BTreeMap<&str, &str> = named_in(summary).map(|id| (id, "")).collect();
    named.extend(failures.iter().map(|miss| (&*miss.resource, &*miss.failure_reason)));
    let names_any = !named.is_empty();

    for resource in resources {
        let record = resource.record.as_ref();
        let fresh = record.filter(|record| record.checked_at >= detection.started_at);
        let own_reason = fresh.and_then(|record| record.reason.as_deref());
        let reason = match named.remove(&*resource.logical_id) {
            Some("") => own_reason.unwrap_or(summary),
            Some(reason) => reason,
            // AWS may have shortened the list of names, so a resource with only an old record
            // failed too.
            None if names_any && fresh.is_none() && was_checkable(resource) => summary,
            None => continue,
        };
        detection.misses.insert(resource.logical_id.clone(), reason.to_owned());
    }
    if !names_any || !named.is_empty() {
        let why = match summary.trim().trim_end_matches('.') {
            "" => "AWS gave no reason",
            why => why,
        };
        let message = format!("The detection failed: {why}. Try again.");
        detection.failure = Some(Failure::new(Cause::Other, message));
    }
}

pub(super) fn was_checkable(resource: &ObservedResource) -> bool {
    !matches!(resource.status(), ResourceStatus::NotChecked | ResourceStatus::Unsupported)
}

/// The logical ids in "Failed to detect drift on resources [A,B]".
fn named_in(summary: &str) -> impl Iterator<Item = &str> {
    let lists = ["resource [", "resources ["].into_iter().flat_map(|it| summary.split(it).skip(1));
    let lists = lists.filter_map(|rest| rest.split(']').next());
    lists.flat_map(|list| list.split(',')).map(str::trim).filter(|id| !id.is_empty())
}
