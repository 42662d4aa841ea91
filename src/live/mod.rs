//! Finds the drift that CloudFormation does not report, and who declares what. It makes no calls.
//!
//! The engine gets a resource's declared properties (`resolve` is its last resort), asks [`reads`]
//! what to read, and sends the replies on as an observation. The assessment then calls [`compare`],
//! which adds the differences to the resource's drift record, and asks [`Owners`] whether another
//! resource declares something that looks added. All that is particular to a type is in `readers`.

mod attributes;
mod compare;
mod owners;
mod readers;
mod record;
mod resolve;
#[cfg(test)]
mod tests;
mod values;

use itertools::Itertools;
use serde_json::{Map, Value};

pub use compare::{LiveComparison, compare};
pub use owners::{Addition, Explanation, Owners, has_unknown_target, may_concern};
use readers::{LiveReader, READERS};
pub use resolve::{Resolver, TemplateInputs};
pub use values::{UNKNOWN, holds_unknown};

use crate::diff;
use crate::model::live::LiveRead;
use crate::model::{
    Declaration, ObservedResource, Resource, ResourceDrift, ResourceStatus, StackId,
};

/// The readers that look for additions on this type.
fn searching(resource_type: &str) -> impl Iterator<Item = &'static dyn LiveReader> {
    READERS.into_iter().filter(move |reader| reader.holders().contains(&resource_type))
}

/// The reader that compares this type in place of CloudFormation.
fn checking(resource_type: &str) -> Option<&'static dyn LiveReader> {
    READERS.into_iter().find(|reader| reader.checks().contains(&resource_type))
}

/// The reader of the list that this type adds an item to.
fn attaching(resource_type: &str) -> Option<&'static dyn LiveReader> {
    READERS.into_iter().find(|reader| reader.attachments().contains(&resource_type))
}

fn readers_of(resource_type: &str) -> impl Iterator<Item = &'static dyn LiveReader> {
    searching(resource_type).chain(checking(resource_type))
}

/// How much of a resource a live read checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LiveCoverage {
    Nothing,
    /// It finds what was added, and leaves the other properties to CloudFormation.
    Additions,
    AllButTags,
    Whole,
}

pub fn coverage(resource_type: &str) -> LiveCoverage {
    let of_holder = |reader: &dyn LiveReader| match reader.covers_holder() {
        true => LiveCoverage::AllButTags,
        false => LiveCoverage::Additions,
    };
    let whole = checking(resource_type).map(|_| LiveCoverage::Whole);
    whole.or_else(|| searching(resource_type).map(of_holder).max()).unwrap_or(LiveCoverage::Nothing)
}

/// Whether a live read has anything to add to this record.
pub fn can_read(resource_type: &str, record: Option<&ResourceDrift>) -> bool {
    let is_compared = record.is_some_and(|it| {
        matches!(it.status, ResourceStatus::InSync | ResourceStatus::Modified)
            && !it.compared_nothing()
    });
    record.is_none_or(|record| record.status != ResourceStatus::Deleted)
        && (searching(resource_type).next().is_some()
            || checking(resource_type).is_some() && !is_compared)
}

/// Whether this type declares a rule, policy or the like on another resource.
pub fn is_attachment(resource_type: &str) -> bool {
    attaching(resource_type).is_some()
}

/// The types that can declare something that a live read of this type finds.
pub fn owner_types(resource_type: &str) -> impl Iterator<Item = &'static str> {
    readers_of(resource_type).flat_map(|reader| reader.attachments()).copied()
}

/// What to read for a resource. A target that is unknown is left out.
pub fn reads(resource: &Declaration) -> Vec<LiveRead> {
    let reads = readers_of(&resource.resource_type).flat_map(|reader| reader.reads(resource));
    reads.filter(values::has_known_target).unique().collect()
}

/// Whether this type puts a policy document on other resources.
pub fn is_policy_type(resource_type: &str) -> bool {
    checking(resource_type).is_some() && resource_type.ends_with("Policy")
}

/// The roles, buckets or the like that a policy resource is on, as far as its record says.
pub fn targets(stack: &StackId, policy: &Resource) -> Vec<String> {
    let record = policy.record.as_ref().filter(|_| is_policy_type(&policy.resource_type));
    let Some(properties) = record.and_then(|it| diff::embedded(it.expected.as_ref()?)) else {
        return Vec::new();
    };
    let observed =
        ObservedResource { resource_type: policy.resource_type.clone(), ..<_>::default() };
    let reads = reads(&declaration(stack, &observed, properties));
    reads.iter().flat_map(values::names_in).map(str::to_owned).collect()
}

/// The resource with these properties.
pub fn declaration(stack: &StackId, resource: &ObservedResource, properties: Value) -> Declaration {
    Declaration {
        stack: stack.clone(),
        logical_id: resource.logical_id.clone(),
        physical_id: resource.physical_id.clone().unwrap_or_else(|| UNKNOWN.to_owned()),
        resource_type: resource.resource_type.clone(),
        properties,
    }
}

/// The resource's properties as far as its drift record has them.
pub fn recorded_properties(resource: &ObservedResource) -> Value {
    let record = resource.record.as_ref();
    let record = record.filter(|it| it.valid_at().is_none_or(|at| resource.updated_at <= Some(at)));
    let expected = record.and_then(|record| diff::embedded(record.expected.as_ref()?));
    expected.filter(Value::is_object).unwrap_or_else(|| Map::new().into())
}

/// Whether these properties are all that the readers need. A drift record can leave some out.
pub fn has_needed_properties(resource_type: &str, properties: &Value) -> bool {
    let mut readers = readers_of(resource_type).chain(attaching(resource_type)).peekable();
    readers.peek().is_some()
        && readers.flat_map(|it| it.needs(resource_type)).all(|key| properties.get(key).is_some())
}

/// Whether the record may show an item that another resource declares. This parses nothing.
pub fn may_have_additions(resource_type: &str, record: &ResourceDrift) -> bool {
    (record.expected != record.actual || !record.differences.is_empty())
        && record.status != ResourceStatus::Deleted
        && searching(resource_type).next().is_some()
}
