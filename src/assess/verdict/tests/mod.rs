//! Tests of triage as a whole, and the records that they build.

mod cases;
mod false_alarms;
mod headlines;
mod inbox;
mod masking;
mod masking_fuzz;
mod properties;
mod severity;
mod stable_paths;
mod tables;
mod verdicts;
mod whole_changes;

use std::sync::Arc;

use serde_json::Value;

use super::classify;
use crate::assess::accept::Rules;
use crate::assess::{add_acceptances, assess};
use crate::diff::child;
use crate::diff::evidence::bare;
use crate::model::{
    Assessment, Comparison, Difference, DifferenceKind, Documents, DriftStatus, Estate, Finding,
    Instance, ObservedResource, PropertyPath, Resource, ResourceDrift, ResourceStatus, Scope,
    Segment, Source, Stack, StackId, StackSetId,
};

pub const TODAY: jiff::civil::Date = jiff::civil::date(2027, 1, 4);

pub fn scope() -> Scope {
    Scope::new("111122223333", "us-east-1")
}

pub fn difference(path: &str, expected: Option<&Value>, actual: Option<&Value>) -> Difference {
    let kind = match (expected, actual) {
        (None, _) => DifferenceKind::Add,
        (_, None) => DifferenceKind::Remove,
        _ => DifferenceKind::NotEqual,
    };
    let text = |side: Option<&Value>| side.map_or("null".into(), bare).into_owned();
    Difference { path: path.into(), kind, expected: text(expected), actual: text(actual) }
}

/// As AWS reports the lists that it does not know to be sets: position by position.
fn by_position(path: &[Segment], sides: [Option<&Value>; 2]) -> Vec<Difference> {
    let segments: Vec<_> = match sides {
        [expected, actual] if expected == actual => Vec::new(),
        [Some(Value::Object(expected)), Some(Value::Object(actual))] => {
            let added = actual.keys().filter(|key| !expected.contains_key(*key));
            expected.keys().chain(added).cloned().map(Segment::Key).collect()
        }
        [Some(Value::Array(expected)), Some(Value::Array(actual))] => {
            (0..expected.len().max(actual.len())).map(Segment::Index).collect()
        }
        [expected, actual] => return vec![difference(&PropertyPath::of(path), expected, actual)],
    };
    let below = |segment: Segment| {
        let sides = sides.map(|side| child(side?, &segment));
        by_position(&[path, &[segment]].concat(), sides)
    };
    segments.into_iter().flat_map(below).collect()
}

pub fn with_status(resource_type: &str, status: ResourceStatus) -> Resource {
    Resource {
        logical_id: "Thing".to_owned(),
        physical_id: Some("own".to_owned()),
        resource_type: resource_type.to_owned(),
        comparisons: vec![Comparison { status, ..Comparison::default() }],
        ..Resource::default()
    }
}

pub fn modified(resource_type: &str, expected: &Value, actual: &Value) -> Resource {
    edited(with_status(resource_type, ResourceStatus::Modified), |record| {
        record.documents = Documents::new(expected, actual);
        record.differences = by_position(&[], [Some(expected), Some(actual)]);
    })
}

pub fn edited(mut resource: Resource, edit: impl FnOnce(&mut Comparison)) -> Resource {
    edit(&mut resource.comparisons[0]);
    resource
}

/// As a StackSet's administrator sees it.
pub fn without_documents(resource: Resource) -> Resource {
    edited(resource, |record| record.documents = Documents::default())
}

/// As if AWS had noticed nothing.
pub fn in_sync(resource: Resource) -> Resource {
    edited(resource, |record| {
        record.status = ResourceStatus::InSync;
        record.differences.clear();
    })
}

pub fn findings(resource: &Resource) -> Vec<Finding> {
    classify(&scope(), resource, Source::CloudFormation)
}

pub fn worst(resource: &Resource) -> Finding {
    findings(resource).into_iter().min_by_key(Finding::rank).unwrap()
}

pub fn stack_id(name: &str, scope: &Scope) -> StackId {
    let Scope { account, region } = scope;
    StackId::new(format!("arn:aws:cloudformation:{region}:{account}:stack/{name}/0"))
}

/// Stacks of one resource each, in the same account and region.
pub fn estate(
    rules: Rules,
    stacks: impl IntoIterator<Item = (&'static str, Resource)>,
) -> Assessment {
    let mut assessment = Assessment::default();
    for (name, resource) in stacks {
        add_stack(&mut assessment, stack_id(name, &scope()), resource);
    }
    add_acceptances(&mut assessment, &rules, TODAY);
    assessment
}

/// Adds an instance of the StackSet "baseline".
pub fn add_instance(assessment: &mut Assessment, account: usize, region: &str, resource: Resource) {
    let scope = Scope::new(format!("{account:012}"), region);
    let id = stack_id(&format!("StackSet-baseline-{account}"), &scope);
    add_stack(assessment, id, resource).instance = Some(Arc::new(Instance {
        stack_set: StackSetId::new("baseline:0"),
        scope,
        unit: None,
        deployment: "SUCCEEDED".into(),
        deployment_reason: None,
        drift: DriftStatus::Drifted,
        checked_at: None,
        check_failure: None,
        read_at: jiff::Timestamp::UNIX_EPOCH,
    }));
}

fn add_stack(assessment: &mut Assessment, id: StackId, resource: Resource) -> &mut Stack {
    let mut estate = Estate::default();
    estate.stacks.entry(id.clone()).or_default().resources.push(resource.into());
    assessment.stacks.extend(assess(&estate, &Rules::default(), TODAY).stacks);
    &mut assessment.stacks[&id]
}

/// Tests describe a resource once, and then need what was observed of it.
impl From<Resource> for ObservedResource {
    fn from(resource: Resource) -> Self {
        let record = resource.record().cloned().map(
            |Comparison { status, checked_at, documents, differences, detail, .. }| {
                Arc::new(ResourceDrift {
                    status,
                    checked_at,
                    documents,
                    differences,
                    reason: detail,
                    ..ResourceDrift::default()
                })
            },
        );
        let Resource { logical_id, physical_id, resource_type, updated_at, module, .. } = resource;
        Self {
            logical_id,
            physical_id,
            resource_type,
            updated_at,
            module,
            record,
            ..Self::default()
        }
    }
}
