//! Decides why a resource does not count as checked. AWS seldom says, so most reasons are inferred.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::catalog::types::{self, EMULATOR_ACCOUNT, LONG_SUPPORTED};
use crate::model::{
    Cause, DriftStatus, Estate, Gap, GapKind, ObservedResource, ObservedStack, Resource,
    ResourceDrift, ResourceStatus, StackId,
};

/// What the gaps of one stack's resources depend on.
pub(super) struct GapFinder<'a> {
    estate: &'a Estate,
    stack: &'a ObservedStack,
    checkable_types: HashSet<&'a str>,
    /// When the last full detection started, as far as can be told.
    detected_at: Option<Timestamp>,
    was_fully_detected: bool,
}

impl<'a> GapFinder<'a> {
    pub fn new(estate: &'a Estate, stack: &'a ObservedStack, account: &str) -> Self {
        let recorded = || stack.resources.iter().filter(|it| it.record.is_some() && !it.removed);
        let compared = recorded().filter(|it| it.status() != ResourceStatus::Unsupported);
        let mut checkable_types: HashSet<_> = compared.map(|it| &*it.resource_type).collect();
        if account != EMULATOR_ACCOUNT && stack.resources.iter().any(|it| it.record.is_none()) {
            checkable_types.extend(LONG_SUPPORTED);
        }
        let own_detection = stack.detection.as_ref().filter(|it| it.started_at.is_some());
        let detected_at = (own_detection.and_then(|detection| detection.started_at))
            .or_else(|| recorded().filter_map(ObservedResource::checked_at).min())
            .or_else(|| stack.checked_at());
        // The stack's check time does not prove a full detection: a single re-check moves it too.
        let was_passed_over = |it: &ObservedResource| {
            it.record.is_none()
                && it.updated_at <= detected_at
                && checkable_types.contains(&*it.resource_type)
        };
        let was_fully_detected = match own_detection {
            Some(detection) => detection.failure.is_none(),
            None => {
                stack.summary.as_ref().is_none_or(|it| it.drift != DriftStatus::NotChecked)
                    && !stack.resources.iter().any(was_passed_over)
            }
        };
        Self { estate, stack, checkable_types, detected_at, was_fully_detected }
    }

    pub fn gap(&self, observed: &ObservedResource, resource: &Resource) -> Option<Gap> {
        if resource.is_nested_stack() && resource.status() == ResourceStatus::NotChecked {
            return self.of_nested_stack(resource.nested_stack_id());
        }
        if let Some(gap) = self.of_failed_check(observed).or_else(|| self.of_detection(observed)) {
            return Some(gap);
        }
        match &observed.record {
            Some(record) if record.status != ResourceStatus::NotChecked => {
                of_record(record, resource.updated_at).or_else(|| self.of_empty_record(observed))
            }
            Some(record) if record.is_recheck => {
                let detail =
                    "AWS answered NOT_CHECKED and gave no reason. Try a scan of the stack.";
                Some(Gap::stated(GapKind::CheckFailed, detail))
            }
            _ => Some(self.without_record(resource)),
        }
    }

    /// AWS keeps no record for this resource, so it counts as checked when its stack does.
    fn of_nested_stack(&self, id: Option<StackId>) -> Option<Gap> {
        let nested = id.map(|id| self.estate.stacks.get(&id).filter(|it| !it.has_no_resources()));
        match nested {
            Some(Some(nested)) if nested.checked_at().is_some() => None,
            Some(None) => {
                let detail = "Its nested stack was not found, so nothing in it was checked.";
                Some(Gap::stated(GapKind::Unreadable, detail))
            }
            _ => {
                let detail = "A detection does not check nested stacks.";
                Some(Gap::stated(GapKind::NestedNotChecked, detail))
            }
        }
    }

    /// A re-check that failed counts until a later check succeeds.
    fn of_failed_check(&self, resource: &ObservedResource) -> Option<Gap> {
        let check = resource.failed_check.as_ref()?;
        let kind = match check.failure.cause {
            _ if resource.record.as_ref().is_some_and(|it| it.valid_at() > Some(check.at)) => None,
            // Nothing was tried, and the StackSet's record still holds.
            Cause::NoMemberAccess if self.stack.instance.is_some() => None,
            Cause::Unsupported if resource.record.is_none() => Some(GapKind::Unsupported),
            _ => Some(GapKind::CheckFailed),
        };
        Some(Gap::stated(kind?, &check.failure.message))
    }

    /// The reason that the last detection gave for this resource, unless it has been read since.
    fn of_detection(&self, resource: &ObservedResource) -> Option<Gap> {
        let detection = self.stack.detection.as_ref()?;
        let reason = detection.misses.get(&resource.logical_id)?;
        let was_read_since = resource.record.as_ref().is_some_and(|record| {
            // AWS's times are compared only with its own, and ours with ours: the clocks may
            // differ.
            let has_own_reason =
                record.status == ResourceStatus::Unknown && record.reason.is_some();
            has_own_reason && record.checked_at >= detection.started_at
                || record.is_recheck && record.read_at >= detection.ended_at
        });
        (!was_read_since).then(|| Gap::from_reason(reason))
    }

    fn of_empty_record(&self, resource: &ObservedResource) -> Option<Gap> {
        let declared = self.stack.declared(&resource.logical_id)?.properties.as_object()?;
        let detail =
            "AWS says IN_SYNC, but compared none of the properties that its template sets.";
        (resource.record.as_ref()?.compared_nothing() && !declared.is_empty())
            .then(|| Gap::stated(GapKind::NothingCompared, detail))
    }

    fn without_record(&self, resource: &Resource) -> Gap {
        let resource_type = resource.resource_type.as_str();
        if types::is_custom(resource_type) {
            Gap::stated(GapKind::CustomResource, "AWS never checks custom resources.")
        } else if self.detected_at.is_none() {
            Gap::stated(GapKind::NeverRun, "No detection has run on this stack.")
        } else if resource.updated_at > self.detected_at {
            let detail = "It was added or updated after the last check.";
            Gap::inferred(GapKind::ChangedSinceCheck, detail)
        } else if !self.was_fully_detected {
            Gap::inferred(GapKind::NeverRun, "No full detection seems to have checked it.")
        } else if self.checkable_types.contains(resource_type) {
            let detail = "AWS can check this type, but the detection left no record of it.";
            Gap::inferred(GapKind::CheckFailed, detail)
        } else {
            Gap::inferred(GapKind::Unsupported, "A detection ran and left no record of it.")
        }
    }
}

fn of_record(record: &ResourceDrift, updated_at: Option<Timestamp>) -> Option<Gap> {
    match &record.status {
        ResourceStatus::Unknown => Some(Gap::from_reason(
            record.reason.as_deref().unwrap_or("AWS could not read it, and gave no reason."),
        )),
        ResourceStatus::Unsupported => {
            Some(Gap::stated(GapKind::Unsupported, "AWS has no drift detection for this type."))
        }
        ResourceStatus::Unrecognised(word) => Some(Gap::stated(
            GapKind::Unreadable,
            format!("AWS answered {word}, which this version of cfndrift does not know."),
        )),
        _ => (record.checked_at.is_some() && updated_at > record.valid_at()).then(|| {
            Gap::inferred(GapKind::ChangedSinceCheck, "A deployment updated it after its check.")
        }),
    }
}
