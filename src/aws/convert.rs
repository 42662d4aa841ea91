//! Converts the SDK's types to the model's.

use std::sync::Arc;

use aws_sdk_cloudformation::types as sdk;
use aws_smithy_types::DateTime;
use jiff::Timestamp;

use crate::model::{
    Difference, DifferenceKind, Documents, DriftStatus, ObservedResource, ResourceDrift,
    ResourceStatus,
};

/// The SDK fills in 1970 for a required time that is missing.
pub fn timestamp(time: DateTime) -> Option<Timestamp> {
    Timestamp::from_nanosecond(time.as_nanos()).ok().filter(|_| time.secs() > 0)
}

/// The SDK fills in an empty string for required text that is missing.
pub(super) fn present(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

/// AWS's own word, also where the SDK does not know it.
pub(super) fn word(value: &Option<impl AsRef<str>>) -> &str {
    value.as_ref().map_or("", AsRef::as_ref)
}

pub(super) fn drift_status(status: &Option<impl AsRef<str>>) -> DriftStatus {
    status.as_ref().map(|it| DriftStatus::parse(it.as_ref())).unwrap_or_default()
}

pub(super) fn listed_resource(row: sdk::StackResourceSummary) -> ObservedResource {
    ObservedResource {
        logical_id: row.logical_resource_id.unwrap_or_default(),
        physical_id: present(row.physical_resource_id),
        resource_type: row.resource_type.unwrap_or_default(),
        updated_at: row.last_updated_timestamp.and_then(timestamp),
        module: row.module_info.and_then(|module| present(module.type_hierarchy)),
        ..ObservedResource::default()
    }
}

pub(super) fn recorded_resource(
    drift: sdk::StackResourceDrift,
    read_at: Timestamp,
) -> ObservedResource {
    let expected: Option<Arc<str>> = present(drift.expected_properties).map(Into::into);
    // Most resources are in sync, and then one copy of the text serves for both.
    let actual = present(drift.actual_properties)
        .map(|text| expected.clone().filter(|it| **it == *text).unwrap_or_else(|| text.into()));
    let record = ResourceDrift {
        status: ResourceStatus::parse(word(&drift.stack_resource_drift_status)),
        checked_at: drift.timestamp.and_then(timestamp),
        read_at,
        documents: Documents { expected, actual },
        differences: drift.property_differences.into_iter().flatten().map(difference).collect(),
        reason: present(drift.drift_status_reason),
        ..ResourceDrift::default()
    };
    ObservedResource {
        logical_id: drift.logical_resource_id.unwrap_or_default(),
        physical_id: present(drift.physical_resource_id),
        resource_type: drift.resource_type.unwrap_or_default(),
        module: drift.module_info.and_then(|module| present(module.type_hierarchy)),
        record: Some(record.into()),
        ..ObservedResource::default()
    }
}

/// A drift record as a StackSet's administrator sees it: without expected and actual properties.
pub(super) fn instance_resource(
    row: sdk::StackInstanceResourceDriftsSummary,
    read_at: Timestamp,
) -> ObservedResource {
    let drift = sdk::StackResourceDrift::builder()
        .set_logical_resource_id(row.logical_resource_id)
        .set_physical_resource_id(row.physical_resource_id)
        .set_resource_type(row.resource_type)
        .set_stack_resource_drift_status(row.stack_resource_drift_status)
        .set_property_differences(row.property_differences)
        .set_timestamp(row.timestamp);
    recorded_resource(drift.build(), read_at)
}

fn difference(difference: sdk::PropertyDifference) -> Difference {
    Difference {
        kind: DifferenceKind::parse(word(&difference.difference_type)),
        path: difference.property_path.unwrap_or_default().into(),
        expected: difference.expected_value.unwrap_or_default(),
        actual: difference.actual_value.unwrap_or_default(),
    }
}
