//! Compares what a live read found with what the stack deployed.
//!
//! The result has documents of its own, with only the properties that the read says something
//! about. It leaves out what CloudFormation's record already reports.

use itertools::Itertools;
use serde_json::{Map, Value};

use super::hidden::HiddenValues;
use super::items::{MatchedItems, match_items};
use super::owners::{Owners, may_match};
use super::record::{added, difference, items, removed, set};
use super::unknown::{Fitted, fit, is_guess};
use crate::catalog::live::{checking, is_policy_type, searching};
use crate::catalog::readers::{LiveList, LiveReader, Setting};
use crate::catalog::types::EMULATOR_ACCOUNT;
use crate::catalog::values::{
    are_alike, elements, has_known_target, holds_unknown, is_unknown, parsed,
};
use crate::diff::evidence::ParsedDocuments;
use crate::diff::{self, ValueAt, ValueChange};
use crate::model::live::{LiveRead, LiveReply};
use crate::model::{
    Cause, Declaration, Difference, Documents, Failure, LiveObservation, LiveReplies, PropertyPath,
    ResourceDrift, ResourceStatus,
};

const DOCUMENT: &str = "PolicyDocument";
const UNKNOWN_TARGET: &str = "The name or id to read could not be resolved from its template.";
const UNKNOWN_VALUE: &str =
    "Some declared values are hidden or could not be resolved, so they were not compared.";

#[derive(Clone, Debug, Default)]
pub struct LiveComparison {
    pub documents: Documents,
    /// Those that CloudFormation does not report. Some may be only another spelling.
    pub differences: Vec<Difference>,
    /// Those of the differences that an unknown value may explain.
    pub doubtful: Vec<Difference>,
    /// It also found something that CloudFormation reports.
    pub confirms_record: bool,
    /// The service no longer has the resource.
    pub is_absent: bool,
    /// The resource that set this policy after this one did.
    pub overwritten_by: Option<String>,
    /// Whether any part was compared.
    pub has_result: bool,
    pub not_compared: Vec<PropertyPath>,
    /// The live values in the place of hidden ones. They are in neither document.
    pub hidden_values: Vec<String>,
    /// Why a part could not be compared, although every read succeeded.
    pub unknown: Option<String>,
    /// The first call that failed.
    pub failure: Option<Failure>,
}

impl LiveComparison {
    /// Whether a deployment that has just started could explain the result.
    pub fn differs(&self) -> bool {
        let is_missing =
            self.failure.as_ref().is_some_and(|failure| failure.cause == Cause::NotFound);
        self.is_absent || is_missing || !self.differences.is_empty()
    }
}

/// `known_paths` are those of the resource's open findings: there, it is known to have had a value.
pub fn compare(
    observation: &LiveObservation,
    record: Option<&ResourceDrift>,
    known_paths: &[&PropertyPath],
) -> LiveComparison {
    let resource = &*observation.declared;
    let replies = match &observation.replies {
        Ok(replies) => replies,
        Err(failure) => {
            return LiveComparison { failure: Some(failure.clone()), ..LiveComparison::default() };
        }
    };
    let record = record
        .filter(|record| record.valid_at().is_none_or(|at| observation.deployed_at <= Some(at)));
    let owners = Owners::new(resource, [&observation.owners], Some(replies));
    let mut comparer = Comparer {
        observation,
        resource,
        replies,
        known_paths,
        hidden: owners.hidden_values(&resource.properties),
        owners,
        record,
        recorded: record.and_then(|record| ParsedDocuments::of(&record.documents)),
        expected: Map::new().into(),
        actual: Map::new().into(),
        result: LiveComparison::default(),
    };
    if resource.properties.is_object() {
        if let Some(reader) = checking(&resource.resource_type) {
            comparer.whole_resource(reader);
        }
        for reader in searching(&resource.resource_type) {
            reader.lists(resource).iter().for_each(|list| comparer.list(reader, list));
        }
    } else {
        comparer.result.unknown = Some(UNKNOWN_VALUE.to_owned());
    }
    comparer.finish()
}

struct Comparer<'a> {
    observation: &'a LiveObservation,
    resource: &'a Declaration,
    replies: &'a LiveReplies,
    known_paths: &'a [&'a PropertyPath],
    owners: Owners<'a>,
    hidden: HiddenValues,
    /// CloudFormation's, unless it is older than the resource's last deployment.
    record: Option<&'a ResourceDrift>,
    recorded: Option<ParsedDocuments>,
    expected: Value,
    actual: Value,
    result: LiveComparison,
}

impl<'a> Comparer<'a> {
    fn finish(self) -> LiveComparison {
        let Self { observation, expected, actual, mut result, .. } = self;
        if expected.as_object().is_some_and(|members| !members.is_empty()) {
            result.documents = Documents::new(&expected, &actual);
            result.documents.actual.take_if(|_| result.is_absent && result.differences.is_empty());
        }
        result
            .doubtful
            .extend(result.differences.iter().filter(|difference| is_guess(difference)).cloned());
        // What is unknown might have been known, had the call succeeded.
        if result.unknown.is_some() || !result.doubtful.is_empty() {
            result.failure = result.failure.or_else(|| observation.declarations_failure.clone());
        }
        result
    }

    /// `None` if there is no reply, after noting why.
    fn reply(&mut self, read: &LiveRead) -> Option<&'a LiveReply> {
        match self.replies.get(read) {
            Some(Ok(reply)) => return Some(reply),
            Some(Err(failure))
                if matches!(read, LiveRead::Children { .. })
                    && failure.cause.is_limit_of_handler() =>
            {
                self.result.unknown = Some(format!("Its children could not be listed. {failure}"));
            }
            Some(Err(failure)) => self.fail(failure.clone()),
            None => self.result.unknown = Some(UNKNOWN_TARGET.to_owned()),
        }
        None
    }

    fn fail(&mut self, failure: Failure) {
        self.result.failure.get_or_insert(failure);
    }

    fn skip(&mut self, path: impl Into<PropertyPath>, reason: &str) {
        self.result.not_compared.push(path.into());
        self.result.unknown = Some(reason.to_owned());
    }

    fn whole_resource(&mut self, reader: &dyn LiveReader) {
        let (reads, unread): (Vec<_>, Vec<_>) =
            reader.reads(self.resource).into_iter().partition(has_known_target);
        let replies: Option<Vec<_>> = reads.iter().map(|read| self.reply(read)).collect();
        let Some(replies) = replies else { return };
        if reads.is_empty() || !unread.is_empty() {
            self.result.unknown = Some(UNKNOWN_TARGET.to_owned());
        }
        if reads.is_empty() {
            return;
        }
        let mut declared = self.resource.properties.clone();
        // Otherwise one hidden value would stand for the whole text.
        if let Some(document) =
            declared.get_mut(DOCUMENT).filter(|document| holds_unknown(document))
        {
            *document = parsed(document);
        }
        let declared = &declared;
        let nothing = LiveReply::default();
        let reply_to = |read: &LiveRead| {
            reads.iter().position(|other| other == read).map_or(&nothing, |at| replies[at])
        };
        let (key, lists) = (reader.key(declared), reader.lists(self.resource));
        let is_listed = |list: &LiveList| {
            let items =
                reader.items(list, reply_to(&list.read).items.as_deref().unwrap_or_default());
            items.iter().any(|item| may_match(&key, &reader.key(item)))
        };
        if key.iter().any(|part| is_unknown(part))
            && lists.iter().any(|list| reads.contains(&list.read))
            && (!unread.is_empty() || lists.iter().any(is_listed))
        {
            self.result.unknown = Some(UNKNOWN_TARGET.to_owned());
            return;
        }
        (self.expected, self.result.has_result) = (declared.clone(), true);
        let Some(mut actual) = reader.actual(self.resource, &reply_to) else {
            self.result.is_absent = true;
            return;
        };
        for path in reader.incomparable(self.resource, &reply_to) {
            self.skip(path, "Its service returns a principal in a form that cannot be compared with the declared one.");
        }
        if is_policy_type(&self.resource.resource_type) && actual[DOCUMENT] != declared[DOCUMENT] {
            self.result.is_absent = actual.get(DOCUMENT).is_none();
            if let Some(other) = self.owners.overwritten_by(&actual[DOCUMENT]) {
                self.result.overwritten_by = Some(other.to_string());
                actual[DOCUMENT] = surviving_part(&declared[DOCUMENT], &actual[DOCUMENT]);
            } else if let Some(other) = self.owners.partly_overwritten_by(&actual[DOCUMENT]) {
                self.result.overwritten_by = Some(other.to_string());
            }
        }
        self.actual = self.diff("", declared, &actual);
    }

    fn list(&mut self, reader: &'static dyn LiveReader, list: &LiveList) {
        let reply = self.reply(&list.read).map(|reply| reply.items.as_deref());
        let Some(Some(reply)) = reply else {
            if reply.is_some() {
                let message =
                    "Its service says that it does not exist. Run a detection to confirm that.";
                self.fail(Failure::new(Cause::NotFound, message));
            }
            return self.result.not_compared.push(list.path.into());
        };
        self.result.has_result = true;
        if let Some(setting) = reader.setting(self.resource, reply) {
            return self.setting(list, setting);
        }
        let declared = items(&self.resource.properties, list);
        let matched = match_items(reader, list, declared, reader.items(list, reply), &self.owners);
        match matched.assumed.first() {
            Some(Some(other)) => self.skip(
                format!("{}/0", list.path),
                &format!(
                    "It has an item in {} that {other} may declare. The properties of that \
                 resource are not all known.",
                    list.path
                ),
            ),
            Some(None) => self.skip(format!("{}/0", list.path), UNKNOWN_VALUE),
            None => {}
        }
        self.write_items(reader, list, declared, matched);
    }

    /// Starts from the list as CloudFormation has it, so that its findings keep their place in it.
    fn write_items(
        &mut self,
        reader: &dyn LiveReader,
        list: &LiveList,
        declared: &[Value],
        matched: MatchedItems<'_>,
    ) {
        let recorded = self.recorded.as_ref().filter(|documents| {
            documents.expected.pointer(list.path).or(documents.actual.pointer(list.path)).is_some()
        });
        let (mut expected, mut actual) = match recorded {
            Some(documents) => {
                (items(&documents.expected, list).to_vec(), items(&documents.actual, list).to_vec())
            }
            None => (declared.to_vec(), declared.to_vec()),
        };
        let is_reported = recorded.is_some()
            && self.record.is_some_and(|record| record.status == ResourceStatus::Modified);
        let position = |items: &[Value], item: &Value| {
            let key = reader.key(item);
            items.iter().position(|other| reader.key(other) == key)
        };
        let mut place_of = |item: &Value| {
            position(&expected, item).unwrap_or_else(|| {
                expected.push(item.clone());
                expected.len() - 1
            })
        };
        let known = self.result.differences.len();

        for (item, current) in matched.kept.iter().filter(|(item, current)| *item != current) {
            let at = position(&actual, item);
            if is_reported && at.is_none_or(|at| !are_alike(&actual[at], item)) {
                self.result.confirms_record = true;
                continue;
            }
            let current = self.diff(&format!("{}/{}", list.path, place_of(item)), item, current);
            match at {
                Some(at) => actual[at] = current,
                None => actual.push(current),
            }
        }
        for item in matched.removed {
            match position(&actual, item) {
                None if is_reported => {
                    self.result.confirms_record = true;
                    continue;
                }
                None => {}
                Some(at) => drop(actual.remove(at)),
            }
            let difference = removed(list, place_of(item), item);
            self.result.doubtful.extend(holds_unknown(item).then(|| difference.clone()));
            self.result.differences.push(difference);
        }
        let recorded_keys = actual.iter().map(|item| reader.key(item)).collect_vec();
        for mut item in matched.added {
            let (key, is_doubtful) = (reader.key(&item), matched.doubtful.contains(&item));
            self.hidden.mask(list.path.trim_start_matches('/'), &mut item);
            let at = match recorded_keys.iter().position(|recorded| *recorded == key) {
                Some(_) if is_reported => {
                    self.result.confirms_record = true;
                    continue;
                }
                Some(at) => {
                    actual[at] = item;
                    at
                }
                None => {
                    actual.push(item);
                    actual.len() - 1
                }
            };
            let difference = added(list, at, &actual[at]);
            self.result.doubtful.extend(is_doubtful.then(|| difference.clone()));
            self.result.differences.push(difference);
        }
        if self.result.differences.len() > known {
            set(&mut self.expected, list.path, expected.into());
            set(&mut self.actual, list.path, actual.into());
        }
    }

    fn setting(&mut self, list: &LiveList, Setting { expected, actual, default_since }: Setting) {
        let had_it = self.known_paths.iter().any(|path| path.overlaps(&list.path.into()));
        if let Some(since) = default_since.filter(|_| !had_it) {
            let is_emulated = self
                .resource
                .stack
                .parts()
                .is_some_and(|(scope, _)| &*scope.account == EMULATOR_ACCOUNT);
            match &self.observation.created_at {
                _ if is_emulated => {}
                Ok(Some(created_at)) if *created_at >= since => {
                    return self.compare_setting(list, expected, actual);
                }
                Ok(Some(_)) => {}
                Ok(None) => {
                    let name = list.path.trim_start_matches('/');
                    self.result.unknown = Some(format!(
                        "It has no {name}. Its age is not known, so it may never have had one. \
                         Declare one in the template."
                    ));
                }
                Err(failure) => self.fail(failure.clone()),
            }
            return self.result.not_compared.push(list.path.into());
        }
        self.compare_setting(list, expected, actual);
    }

    fn compare_setting(&mut self, list: &LiveList, expected: Value, actual: Value) {
        let known = self.result.differences.len();
        let in_document = |value: Value| {
            let members = [(list.path.trim_start_matches('/'), value)];
            members.into_iter().filter(|(_, value)| !value.is_null()).collect::<Value>()
        };
        let actual = self.diff("", &in_document(expected.clone()), &in_document(actual));
        let reported = self.record.map_or(&[][..], |record| &record.differences);
        let is_reported =
            |ours: &mut Difference| reported.iter().any(|theirs| theirs.path.overlaps(&ours.path));
        self.result.confirms_record |=
            self.result.differences.extract_if(known.., is_reported).count() > 0;
        if self.result.differences.len() > known {
            set(&mut self.expected, list.path, expected);
            if let Some(actual) = actual.pointer(list.path) {
                set(&mut self.actual, list.path, actual.clone());
            }
        }
    }

    /// Notes the differences between two values at this path, and returns the actual one to show.
    fn diff(&mut self, path: &str, expected: &Value, actual: &Value) -> Value {
        let Fitted { mut actual, not_compared, hidden_values } = fit(expected, actual);
        self.result.hidden_values.extend(hidden_values);
        self.hidden.mask("", &mut actual);
        for place in not_compared {
            self.skip(format!("{path}{}", PropertyPath::of(&place)), UNKNOWN_VALUE);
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

/// A declared policy with only the statements that another resource's policy has too.
fn surviving_part(declared: &Value, live: &Value) -> Value {
    let mut document = parsed(declared);
    let is_live = |statement: &&Value| {
        elements(&live["Statement"])
            .iter()
            .any(|live| are_alike(statement, &fit(statement, live).actual))
    };
    let statements = elements(&document["Statement"]);
    let kept = statements.iter().filter(is_live).cloned().collect_vec();
    if kept.len() == statements.len() {
        return declared.clone();
    }
    set(&mut document, "/Statement", kept.into());
    document
}
