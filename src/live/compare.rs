//! Compares what a live read found with what the stack deployed, in the terms of a drift record.

use itertools::Itertools;
use serde_json::{Map, Value};

use super::owners::{Addition, Explanation, Owners, may_match};
use super::readers::{LiveList, LiveReader};
use super::record::{added, difference, documents, removed, set};
use super::values::{copy_unknown, elements, holds_unknown, is_unknown};
use super::{checking, searching};
use crate::diff::{self, ValueAt, ValueChange};
use crate::model::live::LiveRead;
use crate::model::{
    Cause, Declaration, Difference, Failure, LiveObservation, LiveReplies, PropertyPath,
    ResourceDrift,
};

const UNKNOWN_TARGET: &str = "The name or id to read could not be resolved from its template.";
const UNKNOWN_VALUE: &str =
    "Some declared values are hidden or could not be resolved, so they were not compared.";

#[derive(Clone, Debug, Default)]
pub struct LiveComparison {
    /// CloudFormation's documents, with what only the live read found put in.
    pub expected: Value,
    pub actual: Value,
    /// Whether the live read put anything into the documents.
    pub has_documents: bool,
    /// Those that CloudFormation does not report. Some may be only another spelling.
    pub differences: Vec<Difference>,
    /// It also found something that CloudFormation reports.
    pub confirms_record: bool,
    /// The service no longer has the resource.
    pub is_absent: bool,
    /// Why a part could not be compared, although every read succeeded.
    pub unknown: Option<String>,
    /// The first read that failed.
    pub failure: Option<Failure>,
    /// A fact about the result that is no finding.
    pub note: Option<String>,
}

pub fn compare(observation: &LiveObservation, record: Option<&ResourceDrift>) -> LiveComparison {
    let resource = &*observation.declared;
    let empty = || [Map::new().into(), Map::new().into()];
    let [expected, actual] = record.and_then(documents).unwrap_or_else(empty);
    let result = LiveComparison { expected, actual, ..LiveComparison::default() };
    let replies = match &observation.replies {
        Ok(replies) => replies,
        Err(failure) => return LiveComparison { failure: Some(failure.clone()), ..result },
    };
    if !resource.properties.is_object() {
        return LiveComparison { unknown: Some(UNKNOWN_VALUE.to_owned()), ..result };
    }
    let owners = Owners::new(resource, observation.owners.declarations.iter().map(|it| &**it));
    let reported = record.map_or(&[][..], |record| &record.differences);
    let mut comparer = Comparer { resource, replies, owners, reported, result };
    if let Some(reader) = checking(&resource.resource_type) {
        comparer.whole_resource(reader);
    }
    for reader in searching(&resource.resource_type) {
        reader.lists(resource).iter().for_each(|list| comparer.list(reader, list));
    }
    comparer.result.has_documents |= !comparer.result.differences.is_empty();
    comparer.result
}

struct Comparer<'a> {
    resource: &'a Declaration,
    replies: &'a LiveReplies,
    owners: Owners<'a>,
    /// CloudFormation's differences.
    reported: &'a [Difference],
    result: LiveComparison,
}

impl<'a> Comparer<'a> {
    /// `None` if there is no reply, after noting why.
    fn reply(&mut self, read: &LiveRead) -> Option<Option<&'a [Value]>> {
        match self.replies.get(read) {
            Some(Ok(items)) => return Some(items.as_deref()),
            Some(Err(failure)) => self.fail(failure.clone()),
            None => self.result.unknown = Some(UNKNOWN_TARGET.to_owned()),
        }
        None
    }

    fn fail(&mut self, failure: Failure) {
        self.result.failure.get_or_insert(failure);
    }

    fn whole_resource(&mut self, reader: &dyn LiveReader) {
        let (reads, expected) = (reader.reads(self.resource), &self.resource.properties);
        let replies: Option<Vec<_>> = reads.iter().map(|read| self.reply(read)).collect();
        let Some(replies) = replies else { return };
        let declared = self.resource.properties.clone();
        let is_findable = !reader.key(&declared).iter().any(|part| is_unknown(part));
        if reads.is_empty() || !is_findable {
            self.result.unknown = Some(UNKNOWN_TARGET.to_owned());
            return;
        }
        let items = |read: &LiveRead| {
            let at = reads.iter().position(|it| it == read);
            at.and_then(|at| replies[at]).unwrap_or_default()
        };
        (self.result.expected, self.result.has_documents) = (declared, true);
        let Some(mut actual) = reader.actual(self.resource, &items) else {
            self.result.is_absent = true;
            return;
        };
        let is_policy = expected.get("PolicyDocument").is_some();
        self.result.is_absent = is_policy && actual.get("PolicyDocument").is_none();
        if actual["PolicyDocument"] != expected["PolicyDocument"]
            && let Some(other) = self.owners.overwritten_by(&actual["PolicyDocument"])
        {
            self.result.note =
                Some(format!("{other} sets the same policy, and was deployed last."));
            actual["PolicyDocument"] = expected["PolicyDocument"].clone();
        }
        self.result.actual = self.diff("", expected, actual);
    }

    fn list(&mut self, reader: &'static dyn LiveReader, list: &LiveList) {
        let Some(reply) = self.reply(&list.read) else { return };
        let Some(reply) = reply else {
            let message =
                "Its service says that it does not exist. Run a detection to confirm that.";
            return self.fail(Failure::new(Cause::NotFound, message));
        };
        let LiveComparison { expected, actual, .. } = &self.result;
        let is_in_record = [expected, actual].iter().any(|it| it.pointer(list.path).is_some());
        if let Some([expected, actual]) = reader.setting(self.resource, reply) {
            if !is_in_record && !self.reported.iter().any(|it| list.contains(it)) {
                self.setting(list.path, expected, actual);
            }
            return;
        }
        let declared = self.resource.properties.pointer(list.path).map_or(&[][..], elements);
        let live = reader.items(list, reply);
        let additions = self.additions(reader, list, declared, &live);
        let known = self.result.differences.len();
        let mut actual = match is_in_record {
            true => self.result.actual.pointer(list.path).map_or(&[][..], elements).to_vec(),
            false => self.declared_items(reader, list, declared, &live),
        };
        let is_reported = self.reported.iter().any(|difference| list.contains(difference));
        let recorded =
            if is_in_record { actual.iter().map(|it| reader.key(it)).collect() } else { vec![] };
        for item in additions {
            let at = match recorded.iter().position(|key| *key == reader.key(&item)) {
                Some(_) if is_reported => {
                    self.result.confirms_record = true;
                    continue;
                }
                Some(at) => at,
                None => {
                    actual.push(item);
                    actual.len() - 1
                }
            };
            self.result.differences.push(added(list, at, &actual[at]));
        }
        if self.result.differences.len() > known {
            if self.result.expected.pointer(list.path).is_none() {
                let expected = if is_in_record { &[] } else { declared };
                set(&mut self.result.expected, list.path, expected.into());
            }
            set(&mut self.result.actual, list.path, actual.into());
        }
    }

    /// The live items that no resource declares and that are not AWS's defaults.
    fn additions(
        &mut self,
        reader: &'static dyn LiveReader,
        list: &LiveList,
        declared: &[Value],
        live: &[Value],
    ) -> Vec<Value> {
        let keys = declared.iter().map(|item| reader.key(item)).collect_vec();
        let mut additions = Vec::new();
        for item in live.iter().filter(|item| !keys.contains(&reader.key(item))) {
            let addition = Addition { reader, list: list.clone(), item: item.clone() };
            match self.owners.explain(&addition) {
                Some(Explanation::DeclaredBy(_) | Explanation::AwsDefault) => {}
                _ if keys.iter().any(|key| may_match(key, &reader.key(item))) => {
                    self.result.unknown = Some(UNKNOWN_VALUE.to_owned());
                }
                Some(Explanation::PossiblyDeclaredBy(other)) => {
                    self.result.unknown = Some(format!(
                        "It has an item in {} that {other} may declare. The properties of that \
                         resource are not all known.",
                        list.path
                    ));
                }
                _ => additions.push(addition.item),
            }
        }
        additions
    }

    /// The holder's own items as they are now, for a list that CloudFormation did not compare.
    fn declared_items(
        &mut self,
        reader: &dyn LiveReader,
        list: &LiveList,
        declared: &[Value],
        live: &[Value],
    ) -> Vec<Value> {
        let mut items = Vec::new();
        for (at, item) in declared.iter().enumerate() {
            let key = reader.key(item);
            if let Some(found) = live.iter().find(|live| reader.key(live) == key) {
                let path = format!("{}/{at}", list.path);
                items.push(self.diff(&path, item, reader.current(item, found)));
            } else if key.iter().any(|part| is_unknown(part)) {
                self.result.unknown = Some(UNKNOWN_VALUE.to_owned());
                items.push(item.clone());
            } else {
                self.result.differences.push(removed(list, at, item));
            }
        }
        items
    }

    fn setting(&mut self, path: &str, expected: Value, actual: Value) {
        let known = self.result.differences.len();
        let member = |value: Value| {
            let members = [(path.trim_start_matches('/'), value)];
            members.into_iter().filter(|(_, value)| !value.is_null()).collect::<Value>()
        };
        let actual = self.diff("", &member(expected.clone()), member(actual));
        if self.result.differences.len() > known {
            set(&mut self.result.expected, path, expected);
            if let Some(actual) = actual.pointer(path) {
                set(&mut self.result.actual, path, actual.clone());
            }
        }
    }

    /// Notes the differences between two values at this path, and returns the actual one to show.
    fn diff(&mut self, path: &str, expected: &Value, mut actual: Value) -> Value {
        if holds_unknown(expected) {
            self.result.unknown = Some(UNKNOWN_VALUE.to_owned());
            copy_unknown(expected, &mut actual);
        }
        let at = |place: &ValueAt| format!("{path}{}", PropertyPath::of(&place.path));
        let differences = diff::changes(expected, &actual).into_iter().filter_map(|change| {
            Some(match change {
                ValueChange::Replaced { expected, actual } => {
                    difference(&at(&expected), Some(expected.value), Some(actual.value))
                }
                ValueChange::Removed { expected, .. } => {
                    difference(&at(&expected), Some(expected.value), None)
                }
                ValueChange::Added { actual, .. } => {
                    difference(&at(&actual), None, Some(actual.value))
                }
                // Order has no meaning in any list that a reader compares.
                ValueChange::Reordered { .. } => return None,
            })
        });
        self.result.differences.extend(differences);
        actual
    }
}
