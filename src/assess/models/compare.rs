//! Compares one read of a model, and says which of its changes stand.
//!
//! A change that only the earlier read shows does not stand if a deployment has updated the
//! resource since and CloudTrail shows no person making it, or if one of the two reads may have
//! seen less than the other.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};

use super::changes::{Change, Changes, Expectation};
use super::earlier::{self, Baseline, DEPLOYED_CODE};
use super::moves;
use crate::assess::changes::read_call;
use crate::catalog::defaults::Defaults;
use crate::catalog::live;
use crate::catalog::models::{self, CODE_HASH};
use crate::catalog::values::is_empty;
use crate::model::{
    Basis, Channel, CodeOrigin, Documents, ModelObservation, ObservedResource, PathToHold,
    PropertyPath, Segment, WriteCall,
};
use crate::{diff, mask};

/// Lambda's and CloudFormation's times for one update are at most this far apart.
const CLOCK_ERROR: SignedDuration = SignedDuration::from_secs(1);
/// CloudTrail has usually delivered an event by then.
const DELIVERY_TIME: SignedDuration = SignedDuration::from_mins(15);

pub struct ModelComparison<'a> {
    pub(super) observation: &'a ModelObservation,
    pub(super) resource_type: &'a str,
    pub(super) live: Value,
    declared: Value,
    pub(super) baseline: Option<Baseline<'a>>,
    /// It stands in for CloudFormation's check.
    pub(super) compares_template: bool,
    pub(super) has_defaults: bool,
    pub(super) changes: Vec<Change>,
    /// Something differs, or did before a deployment.
    has_any_change: bool,
    /// When the earlier read was made, if only a deployment explains a change since.
    renewed_since: Option<Timestamp>,
    pub(super) not_compared: Vec<PropertyPath>,
    /// Why something was not compared.
    pub(super) detail: Option<String>,
    /// Of paths that this role may not see whole.
    pub(super) held: Vec<PathToHold>,
    pub(super) hidden_values: Vec<String>,
    pub(super) code: CodeOrigin,
}

impl<'a> ModelComparison<'a> {
    /// `None` if the read failed.
    pub fn new(observation: &'a ModelObservation, resource: &'a ObservedResource) -> Option<Self> {
        let resource_type = resource.resource_type.as_str();
        let live = earlier::settable(resource_type, &observation.reply.as_ref().ok()?.properties)?;
        let declared = diff::embedded(&observation.declared)?;
        let baseline = Baseline::of(observation);
        let earlier = baseline.and_then(|baseline| baseline.values([&live, &declared]));

        let is_compared_by_aws = models::is_compared_by_aws(resource);
        let compares_template = !is_compared_by_aws && live::checking(resource_type).is_none();
        let recorded = observation.is_declared_whole.then(|| live::recorded_properties(resource));
        let is_left_out = |key: &str| {
            is_compared_by_aws && recorded.as_ref().is_some_and(|it| it.get(key).is_none())
        };
        let defaults = Defaults::given(resource_type, &declared);
        let Changes { changes, unresolved, not_returned, hidden_values } = Expectation {
            resource_type,
            declared: declared.as_object()?,
            compares: &|key| compares_template || is_left_out(key),
            left_to_readers: &live::listed_properties(resource_type, &declared),
            earlier: earlier.as_ref(),
            defaults,
        }
        .changes(&live);

        let mut comparison = Self {
            observation,
            resource_type,
            live,
            has_defaults: defaults.is_some(),
            declared,
            baseline,
            compares_template,
            has_any_change: !changes.is_empty(),
            renewed_since: None,
            changes: Vec::new(),
            not_compared: Vec::new(),
            detail: None,
            held: Vec::new(),
            hidden_values,
            code: CodeOrigin::Deployed,
        };
        changes.into_iter().for_each(|change| comparison.consider(change));
        comparison.hold_what_another_role_found();
        comparison.check_code();
        if compares_template {
            let unresolved = unresolved.iter().filter(|_| baseline.is_none());
            comparison.skip_declared(
                unresolved,
                "The template's value is hidden or could not be resolved",
            );
            comparison.skip_declared(not_returned.iter(), "Cloud Control returns no value");
        }
        Some(comparison)
    }

    /// Whether anything may differ. Only then does it matter what a drift record leaves out, or
    /// whether a deployment has just started.
    pub fn may_differ(&self) -> bool {
        self.has_any_change || self.code_doubtful_since().is_some()
    }

    /// From when on CloudTrail may say who made a change.
    pub fn changed_since(&self) -> Option<Timestamp> {
        let changes = self
            .changes
            .iter()
            .filter(|it| it.basis == Basis::EarlierRead && it.keys != [CODE_HASH]);
        changes.map(|change| self.since(change)).chain(self.renewed_since).min()
    }

    /// Whether the history needs what the template declares as a function's code, which no drift
    /// record has.
    pub fn lacks_declared_code(&self) -> bool {
        self.resource_type == models::FUNCTION
            && self.observation.earlier.is_kept()
            && self.continued().is_none()
    }

    /// The time of a function's last deployment, if only CloudTrail can tell whether its code has
    /// been replaced since.
    pub fn code_doubtful_since(&self) -> Option<Timestamp> {
        let modified_at = self.observation.reply.as_ref().ok()?.modified_at?;
        let is_followed =
            self.continued().is_some_and(|baseline| !baseline.read.has_unchecked_code);
        let is_found = self.code != CodeOrigin::Uploaded
            && self.changes.iter().any(|change| change.keys == [CODE_HASH]);
        self.observation
            .deployed_at
            .filter(|&at| modified_at.duration_since(at) > CLOCK_ERROR && !is_followed && !is_found)
    }

    /// The baseline, unless the resource has been updated since.
    pub(super) fn continued(&self) -> Option<Baseline<'a>> {
        self.baseline.filter(|baseline| baseline.read.deployed_at == self.observation.deployed_at)
    }

    /// When the value was last seen as expected.
    pub(super) fn since(&self, change: &Change) -> Timestamp {
        let Some(baseline) = self.baseline else { return self.observation.read_at };
        baseline.held(&unit(&change.path)).map_or(baseline.read.read_at, |held| held.since)
    }

    /// For a value that a deployment can replace without showing it: what must stay the same for
    /// its change to outlast one.
    pub(super) fn opaque(&self, change: &Change) -> Option<String> {
        let is_code = change.keys == [CODE_HASH];
        let mut value = json!([change.actual, is_code.then(|| &self.declared["Code"])]);
        value.sort_all_objects();
        (is_code || change.is_unresolved).then(|| value.to_string())
    }

    fn consider(&mut self, mut change: Change) {
        let Some(baseline) = self.baseline.filter(|_| change.needs_earlier) else {
            return self.changes.push(change);
        };
        let keys = unit(&change.path);
        let held = baseline.held(&keys);
        let open = held.filter(|held| held.seen_by.is_some());
        let outlasts_update = match self.opaque(&change) {
            Some(opaque) => {
                open.is_some_and(|held| baseline.has_seen(held, &opaque))
                    || change.keys == [CODE_HASH] && baseline.declared_same_code(&self.declared)
            }
            None => {
                open.is_some()
                    || self.calls().any(|call| {
                        call.at.as_second() >= baseline.read.read_at.as_second()
                            && moves::is_by_hand(&call.channel)
                            && moves::sets(&call, &change)
                    })
            }
        };
        if self.continued().is_none() && !outlasts_update {
            self.renewed_since = Some(baseline.read.read_at);
            return;
        }
        let role = open.and_then(|held| held.seen_by.as_ref()).unwrap_or(&baseline.read.role);
        let is_visible = |side: &Option<Value>| side.as_ref().is_some_and(|it| !is_empty(it));
        let is_certain =
            is_visible(&change.actual) && (is_visible(&change.expected) || open.is_some());
        if *role != self.observation.role && !is_certain {
            return self.hold_for_role(keys, self.since(&change), open.map(|_| role.clone()));
        }
        if change.expected.as_ref().is_some_and(|expected| expected == DEPLOYED_CODE) {
            change.basis = Basis::Template;
        }
        change.expected.iter_mut().for_each(earlier::mask_digests);
        self.changes.push(change);
    }

    /// A value that this role does not see may still be there.
    fn hold_what_another_role_found(&mut self) {
        for held in self.baseline.iter().flat_map(|baseline| &baseline.read.held).collect_vec() {
            let is_visible =
                held.keys.iter().try_fold(&self.live, |value, key| value.get(key)).is_some();
            let is_of_another =
                held.seen_by.as_ref().is_some_and(|role| *role != self.observation.role);
            if is_of_another && !is_visible {
                self.hold_for_role(held.keys.clone(), held.since, held.seen_by.clone());
            }
        }
    }

    fn hold_for_role(&mut self, keys: Vec<String>, since: Timestamp, seen_by: Option<Arc<str>>) {
        if self.held.iter().all(|held| held.keys != keys) {
            let path = PropertyPath::from(format!("/{}", keys.join("/")));
            self.detail = Some(format!(
                "{path} was not compared, since another role made the earlier read and either may see less. Check it under that role."
            ));
            self.not_compared.push(path);
            self.held.push(PathToHold { keys, since, seen_by, opaque: Vec::new() });
        }
    }

    pub(super) fn skip_declared<'p>(
        &mut self,
        paths: impl Iterator<Item = &'p Vec<Segment>>,
        why: &str,
    ) {
        let paths = paths.map(|path| mask::path(&PropertyPath::of(path))).collect_vec();
        if !paths.is_empty() {
            self.detail = Some(format!(
                "{why} at {}, so that was not compared.",
                paths.iter().take(3).join(", ")
            ));
            self.not_compared.extend(paths.into_iter().map(PropertyPath::from));
        }
    }

    /// The calls that CloudTrail has for the resource, newest first.
    pub(super) fn calls(&self) -> impl Iterator<Item = WriteCall> {
        let events = self.observation.trail.iter().flat_map(|trail| &trail.events);
        events.filter_map(read_call).sorted_by_key(|call| Reverse(call.at))
    }

    fn check_code(&mut self) {
        let Some(deployed_at) = self.code_doubtful_since() else { return };
        let observation = self.observation;
        let upload = self.calls().find(|call| {
            call.name == "UpdateFunctionCode" && call.at.as_second() >= deployed_at.as_second()
        });
        let modified_at = observation.reply.as_ref().ok().and_then(|model| model.modified_at);
        let is_recent =
            modified_at.is_some_and(|at| observation.read_at.duration_since(at) < DELIVERY_TIME);
        let failure = observation.trail.as_ref().and_then(|trail| trail.failure.as_ref());
        let why = match (upload, failure) {
            (Some(upload), _) if upload.channel != Channel::CloudFormation => {
                self.code = CodeOrigin::Uploaded;
                return self.changes.push(Change {
                    basis: Basis::Template,
                    path: vec![Segment::Key(CODE_HASH.to_owned())],
                    keys: vec![CODE_HASH.to_owned()],
                    expected: Some(DEPLOYED_CODE.into()),
                    actual: self.live.get(CODE_HASH).cloned(),
                    needs_earlier: true,
                    is_unresolved: false,
                    is_as_before: false,
                });
            }
            (_, Some(failure)) => &failure.message,
            _ if is_recent => {
                "CloudTrail may not have the event yet. Check it again in a few minutes."
            }
            _ => return,
        };
        self.code = CodeOrigin::Unknown;
        self.not_compared.push(format!("/{CODE_HASH}").into());
        self.detail = Some(format!(
            "It was modified after its deployment, and its code may have been replaced. {why}"
        ));
    }

    /// They hold only the properties with these changes.
    pub(super) fn documents(&self, changes: &[Change]) -> Documents {
        if changes.is_empty() {
            return Documents::default();
        }
        let mut reverted = self.live.clone();
        // From the end, so that a removal moves nothing that is still to be changed.
        for change in changes.iter().sorted_by_key(|change| Reverse(&change.path)) {
            revert(&mut reverted, change);
        }
        let [expected, actual] = [&reverted, &self.live].map(|whole| {
            let mut part = Map::new().into();
            changes.iter().for_each(|change| earlier::copy(whole, &mut part, &unit(&change.path)));
            part
        });
        Documents::new(&expected, &actual)
    }
}

/// The keys of a path, as far as its first list or a key that may be a secret. An earlier read is
/// renewed or held by these.
pub(super) fn unit(path: &[Segment]) -> Vec<String> {
    let keys = path.iter().map_while(|step| match step {
        Segment::Key(key) if mask::text(key) == *key => Some(key.clone()),
        _ => None,
    });
    keys.collect()
}

fn revert(document: &mut Value, change: &Change) -> Option<()> {
    let (last, parents) = change.path.split_last()?;
    let parent = parents.iter().try_fold(document, |value, step| match step {
        Segment::Key(key) => value.get_mut(key),
        Segment::Index(index) => value.get_mut(index),
    })?;
    match (parent, last, change.expected.clone()) {
        (Value::Object(members), Segment::Key(key), Some(value)) => {
            drop(members.insert(key.clone(), value))
        }
        (Value::Object(members), Segment::Key(key), None) => drop(members.shift_remove(key)),
        (Value::Array(elements), _, Some(value)) if change.actual.is_none() => elements.push(value),
        (Value::Array(elements), &Segment::Index(at), Some(value)) => {
            *elements.get_mut(at)? = value
        }
        (Value::Array(elements), &Segment::Index(at), None) if at < elements.len() => {
            drop(elements.remove(at))
        }
        _ => {}
    }
    Some(())
}
