//! Finds the items that a resource has in one of its lists, and does not declare.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::record::items;
use crate::catalog::live::{checking, holding};
use crate::catalog::readers::{LiveList, LiveReader};
use crate::catalog::values::{may_be, parsed};
use crate::diff::evidence::ParsedDocuments;
use crate::model::{Declaration, Difference, DifferenceKind, LiveReplies, ResourceDrift};

/// An item in one of a resource's lists that the resource itself does not declare.
#[derive(Clone)]
pub struct Addition {
    pub(super) reader: &'static dyn LiveReader,
    pub(super) list: LiveList,
    pub(super) item: Value,
}

impl Addition {
    /// The item that this difference adds to one of the holder's lists, if it does.
    pub fn of(holder: &Declaration, difference: &Difference) -> Option<Self> {
        Self::among(attachable_lists(holder), difference)
    }

    /// The same for a policy resource: a statement that was added to its document.
    pub(super) fn to_policy(policy: &Declaration, difference: &Difference) -> Option<Self> {
        let reader = checking(&policy.resource_type)?;
        Self::among(reader.lists(policy).into_iter().map(|list| (reader, list)), difference)
    }

    fn among(
        mut lists: impl Iterator<Item = (&'static dyn LiveReader, LiveList)>,
        difference: &Difference,
    ) -> Option<Self> {
        let (path, index) = difference.path.rsplit_once('/')?;
        if difference.kind != DifferenceKind::Add || index.parse::<usize>().is_err() {
            return None;
        }
        let (reader, list) = lists.find(|(_, list)| list.path == path)?;
        Some(Self { reader, list, item: parsed(&difference.actual.as_str().into()) })
    }

    /// The additions that a drift record shows.
    pub fn in_record(holder: &Declaration, record: &ResourceDrift) -> Vec<Self> {
        let Some(ParsedDocuments { expected, actual }) = ParsedDocuments::of(&record.documents)
        else {
            return record
                .differences
                .iter()
                .filter_map(|difference| Self::of(holder, difference))
                .collect();
        };
        let additions = attachable_lists(holder).flat_map(|(reader, list)| {
            let items = surplus(reader, &list, &actual, &expected).into_iter();
            items.map(move |(_, item)| Self { reader, list: list.clone(), item: item.clone() })
        });
        additions.collect()
    }

    /// The holder's own items that these replies show with other content. Each is searched for like
    /// an addition, since another resource may have written an item with the same key.
    pub fn possibly_overwritten(holder: &Declaration, replies: &LiveReplies) -> Vec<Self> {
        let mut edited = Vec::new();
        for (reader, list) in attachable_lists(holder) {
            let reply = replies.get(&list.read).and_then(|reply| reply.as_ref().ok());
            let live = reply.iter().flat_map(|reply| reply.iter());
            let by_key: HashMap<_, _> = live.map(|item| (reader.key(item), item)).collect();
            for declared in items(&holder.properties, &list) {
                let live = by_key.get(&reader.key(declared));
                if live.is_some_and(|live| !may_be(declared, &reader.current(declared, live))) {
                    edited.push(Self { reader, list: list.clone(), item: declared.clone() });
                }
            }
        }
        edited
    }

    /// The types of resource that could declare it.
    pub fn owner_types(&self) -> &'static [&'static str] {
        if self.reader.is_attachable(&self.item) { self.reader.attachments() } else { &[] }
    }

    /// Whether all that is known of the attachment's item fits, apart from its key and its target.
    pub(super) fn may_be_declared_by(&self, attachment: &Declaration) -> bool {
        self.reader.may_be(&self.reader.item(attachment), &self.item, &attachment.stack)
    }

    /// Why it may be wrong to remove it, although no stack declares it.
    pub(super) fn caution(
        &self,
        holder: &Declaration,
        replies: Option<&LiveReplies>,
    ) -> Option<String> {
        let reply = replies
            .and_then(|replies| replies.get(&self.list.read)?.as_ref().ok()?.items.as_deref());
        self.reader.caution(&self.item, reply.unwrap_or_default(), &holder.stack)
    }

    /// Whether these replies show it. `None` if they do not hold its list.
    pub(super) fn is_in(&self, replies: &LiveReplies) -> Option<bool> {
        let reply = replies.get(&self.list.read)?.as_ref().ok()?.items.as_deref()?;
        let key = self.key();
        Some(self.reader.items(&self.list, reply).iter().any(|item| self.reader.key(item) == key))
    }

    pub fn key(&self) -> Vec<String> {
        self.reader.key(&self.item)
    }
}

pub(super) fn attachable_lists(
    holder: &Declaration,
) -> impl Iterator<Item = (&'static dyn LiveReader, LiveList)> {
    let readers = holding(&holder.resource_type).filter(|reader| !reader.attachments().is_empty());
    readers.flat_map(|reader| reader.lists(holder).into_iter().map(move |list| (reader, list)))
}

/// The items of the list in one document that the other lacks, with their indexes.
pub(super) fn surplus<'v>(
    reader: &dyn LiveReader,
    list: &LiveList,
    document: &'v Value,
    other: &Value,
) -> Vec<(usize, &'v Value)> {
    let known: HashSet<_> = items(other, list).iter().map(|item| reader.key(item)).collect();
    items(document, list)
        .iter()
        .enumerate()
        .filter(|(_, item)| !known.contains(&reader.key(item)))
        .collect()
}
