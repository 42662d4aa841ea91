//! What a live read can check of each type, and what it reads for a resource.

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::readers::{LiveList, LiveReader, readers};
use super::values;
pub use super::values::{UNKNOWN, holds_unknown};

use crate::diff;
use crate::model::live::LiveRead;
use crate::model::{
    Declaration, LiveReplies, ObservedResource, Resource, ResourceDrift, ResourceStatus, StackId,
};

/// The readers of the lists that this type has.
pub fn holding(resource_type: &str) -> impl Iterator<Item = &'static dyn LiveReader> {
    readers().filter(move |reader| reader.holders().contains(&resource_type))
}

/// Those of them that look for additions with a live read.
pub fn searching(resource_type: &str) -> impl Iterator<Item = &'static dyn LiveReader> {
    holding(resource_type).filter(|reader| reader.is_read_live())
}

/// The reader that compares this type in place of CloudFormation.
pub fn checking(resource_type: &str) -> Option<&'static dyn LiveReader> {
    readers().find(|reader| reader.checks().contains(&resource_type))
}

/// The reader of the list that this type adds an item to.
pub fn attaching(resource_type: &str) -> Option<&'static dyn LiveReader> {
    readers().find(|reader| reader.attachments().contains(&resource_type))
}

pub fn readers_of(resource_type: &str) -> impl Iterator<Item = &'static dyn LiveReader> {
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

/// The lists that a holder has, or that an attachment adds to or checks.
pub fn lists(resource: &Declaration) -> impl Iterator<Item = LiveList> {
    let readers = holding(&resource.resource_type).chain(checking(&resource.resource_type));
    readers.flat_map(|reader| reader.lists(resource))
}

/// The top-level properties that hold a list which other resources can add to. A reader compares
/// these, since it takes a search to tell who declares an item.
pub fn listed_properties(resource_type: &str, declared: &Value) -> Vec<&'static str> {
    let mut readers = holding(resource_type).filter(|it| !it.attachments().is_empty()).peekable();
    if readers.peek().is_none() {
        return Vec::new();
    }
    let observed = ObservedResource { resource_type: resource_type.to_owned(), ..<_>::default() };
    let holder = declaration(&StackId::default(), &observed, declared.clone());
    let properties = |reader: &'static dyn LiveReader| {
        let keys = reader.lists(&holder).into_iter().filter_map(|list| list.path.split('/').nth(1));
        // CloudFormation reports a list that no reader reads only if the template has it.
        keys.filter(move |key| reader.is_read_live() || declared.get(key).is_some())
    };
    readers.flat_map(properties).collect()
}

/// Whether what other resources declare can change what a live read of this type finds.
pub fn is_concerned_by_others(resource_type: &str) -> bool {
    searching(resource_type).next().is_some() || is_policy_type(resource_type)
}

/// Whether each source compares all that the other does, so that either can close a finding.
pub fn is_checked_alike(resource_type: &str) -> bool {
    coverage(resource_type) == LiveCoverage::Whole
}

/// If the resource lacks a setting that AWS gives only to newer resources: since when it does.
pub fn missing_default_since(resource: &Declaration, replies: &LiveReplies) -> Option<Timestamp> {
    searching(&resource.resource_type).find_map(|reader| {
        let reply = replies.get(&reader.lists(resource).first()?.read)?.as_ref().ok()?;
        reader.setting(resource, reply.items.as_ref()?)?.default_since
    })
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
    let documents = Some(policy)
        .filter(|policy| is_policy_type(&policy.resource_type))
        .map(Resource::documents);
    let Some(properties) = documents.and_then(|documents| diff::embedded(&documents.expected?))
    else {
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
    let expected = record.and_then(|record| diff::embedded(record.documents.expected.as_ref()?));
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
    (record.documents.expected != record.documents.actual || !record.differences.is_empty())
        && record.status != ResourceStatus::Deleted
        && holding(resource_type).next().is_some()
}
