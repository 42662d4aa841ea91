//! Drifted resources for tests, judged as the product judges them.

use serde_json::Value;

use super::drifted_value::plain_text;
use super::{CliTarget, PageOptions};
use crate::assess;
use crate::assess::verdict;
use crate::diff::{self, ValueChange};
use crate::model::{
    Assessment, Comparison, Difference, DifferenceKind, Documents, Estate, Event, Extent,
    Inventory, PropertyPath, Reading, Resource, ResourceStatus, Source, Stack, StackId,
    StackSummary,
};

pub const STACK: &str = "arn:aws:cloudformation:eu-west-1:111122223333:stack/shop/1";

pub fn view() -> PageOptions {
    PageOptions { now: "2027-01-04T03:00:00Z".parse().unwrap(), ..PageOptions::default() }
}

/// A resource called `It`, with the differences that AWS would report.
pub fn drifted(resource_type: &str, physical_id: &str, expected: Value, actual: Value) -> Resource {
    let difference = |change| {
        let (kind, path, expected, actual) = match change {
            ValueChange::Replaced { expected, actual } => {
                (DifferenceKind::NotEqual, expected.path, expected.value, actual.value)
            }
            ValueChange::Removed { expected, .. } => {
                (DifferenceKind::Remove, expected.path, expected.value, &Value::Null)
            }
            ValueChange::Added { actual, .. } => {
                (DifferenceKind::Add, actual.path, &Value::Null, actual.value)
            }
            ValueChange::Reordered { .. } => return None,
        };
        Some(Difference {
            path: PropertyPath::of(&path),
            kind,
            expected: plain_text(expected),
            actual: plain_text(actual),
        })
    };
    let record = Comparison {
        status: ResourceStatus::Modified,
        checked_at: Some(view().now),
        differences: diff::changes(&expected, &actual).into_iter().filter_map(difference).collect(),
        documents: Documents::new(&expected, &actual),
        ..Comparison::default()
    };
    judged(Resource {
        logical_id: "It".to_owned(),
        physical_id: Some(physical_id.to_owned()),
        resource_type: resource_type.to_owned(),
        comparisons: vec![record],
        ..Resource::default()
    })
}

/// From a `StackResourceDrift`.
pub fn recorded(drift: &Value) -> Resource {
    let text = |value: &Value| value.as_str().map(Into::into);
    let difference = |it: &Value| Difference {
        path: plain_text(&it["PropertyPath"]).into(),
        kind: DifferenceKind::parse(&plain_text(&it["DifferenceType"])),
        expected: plain_text(&it["ExpectedValue"]),
        actual: plain_text(&it["ActualValue"]),
    };
    let mut resource =
        deleted(&plain_text(&drift["ResourceType"]), &plain_text(&drift["PhysicalResourceId"]));
    resource.comparisons = vec![Comparison {
        status: ResourceStatus::parse(&plain_text(&drift["StackResourceDriftStatus"])),
        documents: Documents {
            expected: text(&drift["ExpectedProperties"]),
            actual: text(&drift["ActualProperties"]),
        },
        differences: drift["PropertyDifferences"]
            .as_array()
            .into_iter()
            .flatten()
            .map(difference)
            .collect(),
        ..Comparison::default()
    }];
    judged_in(&plain_text(&drift["StackId"]), resource)
}

pub fn judged(resource: Resource) -> Resource {
    judged_in(STACK, resource)
}

fn judged_in(stack: &str, mut resource: Resource) -> Resource {
    resource.findings = verdict::classify(
        &Stack::new(StackId::new(stack)).scope,
        &resource,
        Source::CloudFormation,
    );
    assess::identify(&StackId::new(stack), &mut resource);
    resource
}

pub fn deleted(resource_type: &str, physical_id: &str) -> Resource {
    let mut resource = drifted(resource_type, physical_id, Value::Null, Value::Null);
    resource.comparisons =
        vec![Comparison { status: ResourceStatus::Deleted, ..Comparison::default() }];
    judged(resource)
}

/// One stack, which the profile `prod` reaches.
pub fn assessment(resources: impl IntoIterator<Item = Resource>) -> Assessment {
    let (mut estate, id) = (Estate::default(), StackId::new(STACK));
    let listing = StackSummary { profile: Some("prod".into()), ..StackSummary::default() };
    let reading = Reading { extent: Extent::Inventory, read_at: view().now };
    estate.apply(Event::Stacks(vec![(id.clone(), listing)]));
    estate.apply(Event::Loaded(
        id,
        Ok(Inventory { reading, resources: resources.into_iter().map(Into::into).collect() }),
    ));
    assess::assess(&estate, &assess::accept::Rules::default(), jiff::civil::Date::MIN)
}

pub fn stack(assessment: &Assessment) -> &Stack {
    assessment.stack(&StackId::new(STACK)).unwrap()
}

pub fn cli_target() -> CliTarget {
    let assessment = assessment([]);
    CliTarget::to(stack(&assessment), &assessment)
}
