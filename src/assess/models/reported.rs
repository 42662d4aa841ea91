//! A change that another history found, and that an earlier report has.
//!
//! A history that missed the change takes its value for the usual one. It would call the fix a
//! change, and the change a fix. So it proves nothing about that finding, until the change has been
//! taken back in its earlier read.

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;

use super::compare::unit;
use crate::assess::verdict::{element_name, own_name};
use crate::catalog::models::CODE_HASH;
use crate::catalog::values::{are_alike, elements, parsed};
use crate::model::{
    Basis, ComparedModel, Difference, DifferenceKind, Finding, Resource, Segment, Unverified,
};
use crate::{diff, mask};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReportedChange {
    /// That of its finding's id, which names each list element on the way.
    key: String,
    difference: Difference,
    /// When the live value was last the expected one.
    pub(super) since: Timestamp,
    pub(super) needs_attention: bool,
}

/// The value that a model had in the place of a change.
struct Replaced(Option<Value>);

impl ReportedChange {
    /// Those that the resource's history has missed.
    pub fn all_missed(resource: &Resource) -> Vec<Self> {
        let changes = resource.findings.iter().filter_map(Self::carried_over);
        changes.filter(|change| change.was_missed(resource)).collect()
    }

    pub fn carried_over(finding: &Finding) -> Option<Self> {
        match finding.unverified.as_deref()? {
            Unverified::NotCheckedAgain { last_seen_at, .. } => Self::of(finding, *last_seen_at),
            _ => None,
        }
    }

    pub fn of(finding: &Finding, last_seen_at: Timestamp) -> Option<Self> {
        Some(Self {
            difference: finding
                .difference()
                .filter(|_| finding.basis == Basis::EarlierRead)?
                .clone(),
            key: finding.id.key.clone(),
            since: finding.changed_since.unwrap_or(last_seen_at),
            needs_attention: finding.needs_attention(),
        })
    }

    pub(super) fn keys(&self) -> Vec<String> {
        unit(&self.difference.path.segments())
    }

    /// Whether the history began too late to see it, or took it for a deployment's doing.
    pub fn was_missed(&self, resource: &Resource) -> bool {
        let followed_since = resource.compared().and_then(|compared| compared.earlier_reads_since);
        followed_since.is_none_or(|followed_since| followed_since > self.since)
            || resource.model().is_some_and(|model| self.is_absorbed(resource, model))
    }

    /// Whether the value is still live, although no template has declared it since.
    fn is_absorbed(&self, resource: &Resource, model: &ComparedModel) -> bool {
        let (observation, keys) = (&model.observation, self.keys());
        let mut held = observation.earlier.read().into_iter().flat_map(|read| &read.held);
        observation.is_declared_whole
            && keys != [CODE_HASH]
            && held.all(|held| held.keys != keys)
            && self.value_in(&observation.declared).is_none_or(|declared| declared.0.is_none())
            && self.live_value(resource).is_some_and(|live| live.is(&self.difference.actual))
    }

    /// Whether the resource's model is known to have neither of the two values.
    pub fn is_changed_again(&self, resource: &Resource) -> bool {
        let Difference { expected, actual, .. } = &self.difference;
        self.live_value(resource).is_some_and(|live| !live.is(expected) && !live.is(actual))
    }

    fn live_value(&self, resource: &Resource) -> Option<Replaced> {
        self.value_in(&resource.model_properties()?)
    }

    fn value_in(&self, document: &str) -> Option<Replaced> {
        self.restore(&mut diff::embedded(document)?, &self.difference.path.segments())
    }

    /// Returns false if its place in the model is not known. A masked value stays masked, and so
    /// differs from every live one.
    pub(super) fn take_back(&self, model: &mut Value) -> bool {
        let path = &self.difference.path;
        !mask::is_masked(path) && self.restore(model, &path.segments()).is_some()
    }

    /// The elements of a list may have moved, so they are found by name and never by index.
    fn restore(&self, parent: &mut Value, path: &[Segment]) -> Option<Replaced> {
        match path {
            [] => None,
            [Segment::Key(key)] => {
                let members = parent.as_object_mut()?;
                Some(Replaced(match self.expected(members.get(key)) {
                    Some(expected) => members.insert(key.clone(), expected),
                    None => members.shift_remove(key),
                }))
            }
            [Segment::Key(key), rest @ ..] => match parent.get_mut(key) {
                Some(member) => self.restore(member, rest),
                None => (self.difference.kind == DifferenceKind::Add).then_some(Replaced(None)),
            },
            [Segment::Index(_)] if parent.is_object() => None,
            [Segment::Index(_)] => {
                let mut list = elements(parent).to_vec();
                let replaced = self.restore_element(&mut list)?;
                *parent = list.into();
                Some(replaced)
            }
            [Segment::Index(_), rest @ ..] => {
                let candidates = parent.as_array_mut()?.iter_mut().filter_map(|element| {
                    let mut restored = element.clone();
                    let replaced = self.restore(&mut restored, rest)?;
                    let is_named = self.key.contains(&format!("/{}/", element_name(&restored)));
                    is_named.then_some((element, restored, replaced))
                });
                let (element, restored, replaced) = candidates.exactly_one().ok()?;
                *element = restored;
                Some(replaced)
            }
        }
    }

    fn restore_element(&self, list: &mut Vec<Value>) -> Option<Replaced> {
        let Difference { expected, actual, .. } = &self.difference;
        let name = [expected, actual].into_iter().find_map(|side| own_name(&diff::embedded(side)?));
        if name.is_none() && mask::is_masked(actual) {
            return None;
        }
        let with_value = |text| list.iter().position(|element| has_value(element, text));
        let with_name = || {
            let name = name.filter(|name| self.key.ends_with(name))?;
            list.iter().position(|element| own_name(element).as_ref() == Some(&name))
        };
        let at = with_value(actual).or_else(|| with_value(expected)).or_else(with_name);
        let restored = self.expected(list.get(at.unwrap_or_default()));
        let replaced = Replaced(at.map(|at| list.remove(at)));
        list.extend(restored.filter(|restored| !list.contains(restored)));
        Some(replaced)
    }

    /// A difference gives no types, so `like` says whether the value was a string.
    fn expected(&self, like: Option<&Value>) -> Option<Value> {
        let Difference { kind, expected, .. } = &self.difference;
        let typed =
            serde_json::from_str(expected).ok().filter(|_| !like.is_some_and(Value::is_string));
        (*kind != DifferenceKind::Add).then(|| typed.unwrap_or_else(|| expected.as_str().into()))
    }
}

impl Replaced {
    fn is(&self, side: &str) -> bool {
        self.0.as_ref().map_or(side == "null", |value| has_value(value, side))
    }
}

fn has_value(value: &Value, side: &str) -> bool {
    are_alike(&parsed(value), &parsed(&side.into()))
}
