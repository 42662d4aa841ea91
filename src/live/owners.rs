//! Who declares what. A rule or policy that looks added to one resource is often declared by
//! another, which may be in another stack.

use std::mem;

use itertools::Itertools;
use serde_json::Value;

use super::readers::{Excuse, LiveList, LiveReader};
use super::record::{added, documents, removed};
use super::values::{are_alike, elements, has_known_target, is_unknown, parsed};
use super::{attaching, readers_of, searching};
use crate::model::{
    Declaration, Difference, DifferenceKind, ResourceDrift, ResourceStatus, is_custom_type,
};

/// CDK's own custom resources that name a bucket or function but attach nothing to it.
const HARMLESS_CUSTOM_TYPES: [&str; 4] = [
    "Custom::CDKBucketDeployment",
    "Custom::LogRetention",
    "Custom::S3AutoDeleteObjects",
    "Custom::S3BucketNotifications",
];

/// An item in one of a resource's lists that the resource itself does not declare.
pub struct Addition {
    pub(super) reader: &'static dyn LiveReader,
    pub(super) list: LiveList,
    pub(super) item: Value,
}

impl Addition {
    /// The item that this difference adds to one of the holder's lists, if it does.
    pub fn of(holder: &Declaration, difference: &Difference) -> Option<Self> {
        let (path, index) = difference.path.rsplit_once('/')?;
        if difference.kind != DifferenceKind::Add || index.parse::<usize>().is_err() {
            return None;
        }
        let (reader, list) = lists(holder).find(|(_, list)| list.path == path)?;
        Some(Self { reader, list, item: parsed(&difference.actual.as_str().into()) })
    }

    /// The additions that a drift record shows.
    pub fn in_record(holder: &Declaration, record: &ResourceDrift) -> Vec<Self> {
        let Some([expected, actual]) = documents(record) else {
            return record.differences.iter().filter_map(|it| Self::of(holder, it)).collect();
        };
        let additions = lists(holder).flat_map(|(reader, list)| {
            let items = surplus(reader, &list, &actual, &expected).into_iter();
            items.map(move |(_, item)| Self { reader, list: list.clone(), item: item.clone() })
        });
        additions.collect()
    }

    /// The types of resource that could declare it.
    pub fn owner_types(&self) -> &'static [&'static str] {
        if self.reader.is_attachable(&self.item) { self.reader.attachments() } else { &[] }
    }
}

/// Why an addition may be no change by hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Explanation<'a> {
    DeclaredBy(&'a Declaration),
    /// This resource may declare it, but its properties are not all known.
    PossiblyDeclaredBy(&'a Declaration),
    AwsDefault,
    Service(&'static str),
    /// This custom resource is given the holder's name.
    CustomResource(&'a Declaration),
}

/// What other resources declare on one resource.
pub struct Owners<'a> {
    resource: &'a Declaration,
    claims: Vec<Claim<'a>>,
    custom_resource: Option<&'a Declaration>,
}

struct Claim<'a> {
    by: &'a Declaration,
    list: LiveList,
    key: Vec<String>,
}

impl<'a> Owners<'a> {
    pub fn new(
        resource: &'a Declaration,
        others: impl IntoIterator<Item = &'a Declaration>,
    ) -> Self {
        let mut owners = Self { resource, claims: Vec::new(), custom_resource: None };
        for other in others.into_iter().filter(|other| may_concern(other, resource)) {
            match attaching(&other.resource_type) {
                Some(reader) => {
                    let key = reader.key(&reader.item(other));
                    let claim = |list| Claim { by: other, list, key: key.clone() };
                    owners.claims.extend(reader.lists(other).into_iter().map(claim));
                }
                None => owners.custom_resource = Some(other),
            }
        }
        owners
    }

    pub fn explain(&self, addition: &Addition) -> Option<Explanation<'a>> {
        let Addition { reader, list, item } = addition;
        let key = reader.key(item);
        let claims = || self.claims.iter().filter(|claim| may_be_same(&claim.list, list));
        if let Some(claim) = claims().find(|claim| claim.list == *list && claim.key == key) {
            return Some(Explanation::DeclaredBy(claim.by));
        }
        let (scope, _) = self.resource.stack.parts().unwrap_or_default();
        let excuse = reader.excuse(list, item, self.resource, &scope).map(|excuse| match excuse {
            Excuse::AwsDefault => Explanation::AwsDefault,
            Excuse::Service(reason) => Explanation::Service(reason),
        });
        let possible = claims().find(|claim| may_match(&claim.key, &key));
        (excuse.or(possible.map(|claim| Explanation::PossiblyDeclaredBy(claim.by))))
            .or(self.custom_resource.map(Explanation::CustomResource))
    }

    pub fn is_declared(&self, addition: &Addition) -> bool {
        matches!(self.explain(addition), Some(Explanation::DeclaredBy(_)))
    }

    /// Of two resources that set the same policy, the last one deployed wins. This finds the other
    /// one, if the live document is what it declares.
    pub(super) fn overwritten_by(&self, live_document: &Value) -> Option<&'a Declaration> {
        let reader = attaching(&self.resource.resource_type)?;
        let (lists, key) = (reader.lists(self.resource), reader.key(&reader.item(self.resource)));
        let mut rivals = self.claims.iter().filter(|it| it.key == key && lists.contains(&it.list));
        let statements = |document: &Value| parsed(document)["Statement"].clone();
        let live = Some(statements(live_document)).filter(|it| !it.is_null())?;
        let is_live =
            |it: &&Claim| are_alike(&statements(&it.by.properties["PolicyDocument"]), &live);
        rivals.find(is_live).map(|claim| claim.by)
    }

    /// The record's differences, with one of its own for each item that another resource declares.
    /// AWS may report such an item as part of a whole list, or as a change to its neighbour.
    pub fn separate(&self, record: &ResourceDrift) -> Option<Vec<Difference>> {
        let [expected, actual] =
            documents(record).filter(|_| record.status == ResourceStatus::Modified)?;
        let mut differences = record.differences.clone();
        for (reader, list) in lists(self.resource) {
            let additions = surplus(reader, &list, &actual, &expected);
            let is_declared = |(_, item): &(usize, &Value)| {
                self.is_declared(&Addition { reader, list: list.clone(), item: (*item).clone() })
            };
            if additions.iter().any(is_declared) {
                let missing = surplus(reader, &list, &expected, &actual);
                differences.retain(|difference| !list.contains(difference));
                differences.extend(missing.into_iter().map(|(at, it)| removed(&list, at, it)));
                differences.extend(additions.into_iter().map(|(at, it)| added(&list, at, it)));
            }
        }
        Some(differences).filter(|differences| *differences != record.differences)
    }
}

/// Whether `other` may declare, or may have added, something on `resource`.
pub fn may_concern(other: &Declaration, resource: &Declaration) -> bool {
    let is_sibling = other.stack == resource.stack;
    let Some(reader) = attaching(&other.resource_type) else {
        return is_sibling && is_given_name(other, resource);
    };
    let own = readers_of(&resource.resource_type).flat_map(|it| it.lists(resource)).collect_vec();
    // One unresolved name anywhere in the account must not put every addition in doubt.
    let is_shared =
        |list: &LiveList| own.iter().any(|it| it == list || is_sibling && may_be_same(list, it));
    !(is_sibling && other.logical_id == resource.logical_id)
        && reader.lists(other).iter().any(is_shared)
}

/// Whether it is unknown which resource this attachment is for.
pub fn has_unknown_target(attachment: &Declaration) -> bool {
    let lists = attaching(&attachment.resource_type).map(|reader| reader.lists(attachment));
    lists.iter().flatten().any(|list| !has_known_target(&list.read))
}

/// Whether a declared key, parts of which may be unknown, can be this live one.
pub(super) fn may_match(declared: &[String], live: &[String]) -> bool {
    declared.iter().zip(live).all(|(declared, live)| declared == live || is_unknown(declared))
}

fn may_be_same(declared: &LiveList, live: &LiveList) -> bool {
    declared == live
        || !has_known_target(&declared.read)
            && declared.path == live.path
            && mem::discriminant(&declared.read) == mem::discriminant(&live.read)
}

fn lists(holder: &Declaration) -> impl Iterator<Item = (&'static dyn LiveReader, LiveList)> {
    let readers = searching(&holder.resource_type).filter(|it| !it.attachments().is_empty());
    readers.flat_map(|reader| reader.lists(holder).into_iter().map(move |list| (reader, list)))
}

/// The items of the list in one document that the other lacks, with their indexes.
fn surplus<'v>(
    reader: &dyn LiveReader,
    list: &LiveList,
    document: &'v Value,
    other: &Value,
) -> Vec<(usize, &'v Value)> {
    let items = |document| Value::pointer(document, list.path).map_or(&[][..], elements);
    let known = other.pointer(list.path).map_or(&[][..], elements);
    let known = known.iter().map(|item| reader.key(item)).collect_vec();
    items(document).iter().enumerate().filter(|(_, it)| !known.contains(&reader.key(it))).collect()
}

/// Whether a custom resource has the holder's name among its properties.
fn is_given_name(custom: &Declaration, holder: &Declaration) -> bool {
    let name = holder.physical_id.rsplit([':', '/']).next().unwrap_or_default();
    let mut properties = custom.properties.as_object().into_iter().flatten();
    is_custom_type(&custom.resource_type)
        && !HARMLESS_CUSTOM_TYPES.contains(&custom.resource_type.as_str())
        && !name.is_empty()
        && properties.any(|(key, value)| {
            key != "ServiceToken" && value.to_string().split(['"', '\\', ':', '/']).contains(&name)
        })
}
