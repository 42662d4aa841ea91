//! Finds the expected and actual value of each finding, for `undo` and `codify`.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;
use serde_json::Value;

pub use crate::catalog::values::{leaves, parse_reported, text as plain_text};
use crate::diff::evidence::ParsedDocuments;
use crate::diff::{self, Location, Locator, ValueAt, ValueChange};
pub use crate::diff::{child, descend as lookup};
use crate::mask;
use crate::model::{Difference, DifferenceKind, Finding, Resource, Segment, Verdict};
use crate::template::lookup_mut;

/// One value that was changed, added or removed.
#[derive(Clone, Debug)]
pub struct DriftedValue<'a> {
    pub finding: &'a Finding,
    pub expected: PropertyValue,
    pub actual: PropertyValue,
}

#[derive(Clone, Debug)]
pub struct PropertyValue {
    /// If `value` is `None`, this is the path of its parent.
    pub path: Vec<Segment>,
    pub value: Option<Value>,
}

impl DriftedValue<'_> {
    /// The path on a side that has the value.
    pub fn path(&self) -> &[Segment] {
        if self.expected.value.is_some() { &self.expected.path } else { &self.actual.path }
    }

    /// The key at this depth of its path.
    pub fn key(&self, depth: usize) -> Option<&str> {
        match self.path().get(depth)? {
            Segment::Key(key) => Some(key),
            Segment::Index(_) => None,
        }
    }
}

/// All of a resource's drifted values, except the equivalent ones.
#[derive(Debug, Default)]
pub struct DriftedValues<'a> {
    /// Expected and actual. A StackSet reports differences without them.
    pub documents: Option<[Value; 2]>,
    pub values: Vec<DriftedValue<'a>>,
    /// Findings whose values the documents do not hold.
    pub unlocated: Vec<&'a Finding>,
}

/// Adds to the expected document what other resources declare on this one. Such an item is then no
/// change, and cannot be taken for the new value of an item that was removed.
fn with_items_of_other_resources(
    [mut expected, actual]: [Value; 2],
    resource: &Resource,
) -> [Value; 2] {
    let declared = resource.findings.iter().filter(|finding| finding.owner.is_some());
    for difference in declared.filter_map(Finding::difference) {
        if let (Some(members), Some(key)) =
            (expected.as_object_mut(), difference.path.keys().next())
            && let Value::Array(items) = members.entry(key).or_insert(Value::Array(Vec::new()))
        {
            items.push(parse_reported(&difference.actual));
        }
    }
    [expected, actual]
}

impl<'a> DriftedValues<'a> {
    pub fn of(resource: &'a Resource) -> Self {
        let documents = ParsedDocuments::of(&resource.documents())
            .map(|parsed| [parsed.expected, parsed.actual]);
        let documents = documents.map(|it| with_items_of_other_resources(it, resource));
        let mut drift = match &documents {
            Some([expected, actual]) => Self::keeping_apart(expected, actual, &resource.findings),
            None => {
                let stated = |it: &'a Finding| Some(stated(it, it.difference()?));
                let values = resource.findings.iter().filter_map(stated).collect();
                Self { values, ..Self::default() }
            }
        };
        drift.values.retain(|it| it.finding.verdict != Verdict::Equivalent);
        drift.unlocated.retain(|it| it.verdict != Verdict::Equivalent);
        Self { documents, ..drift }
    }

    /// Parses the strings of JSON that `is_structured` selects, and splits each into the values
    /// that changed inside it.
    pub fn open_strings(&mut self, is_structured: impl Fn(&Value, &DriftedValue) -> bool) {
        let Some(documents) = &mut self.documents else { return };
        let parse = |side: &PropertyValue| diff::embedded(side.value.as_ref()?.as_str()?);
        for whole in std::mem::take(&mut self.values) {
            let parsed = parse(&whole.expected).zip(parse(&whole.actual));
            let Some((expected, actual)) = parsed.filter(|_| is_structured(&documents[0], &whole))
            else {
                self.values.push(whole);
                continue;
            };
            for change in diff::changes(&expected, &actual) {
                if !matches!(change, ValueChange::Reordered { .. }) {
                    let mut part = drifted(whole.finding, change);
                    part.expected.path.splice(..0, whole.expected.path.clone());
                    part.actual.path.splice(..0, whole.actual.path.clone());
                    self.values.push(part);
                }
            }
            let sides = [(whole.expected, expected), (whole.actual, actual)];
            for (document, (side, parsed)) in documents.iter_mut().zip(sides) {
                if let Some(string) = lookup_mut(document, &side.path) {
                    *string = parsed;
                }
            }
        }
    }

    /// An added element that must stay is not to be taken for the new value of a removed one.
    fn keeping_apart(expected: &Value, actual: &Value, findings: &'a [Finding]) -> Self {
        let list_of = |finding: &'a Finding, kind| {
            let found =
                finding.difference().filter(|it| it.kind == kind && it.path.ends_in_index())?;
            Some((found.path.rsplit_once('/')?.0, found))
        };
        let shortened: HashSet<_> =
            findings.iter().filter_map(|it| Some(list_of(it, DifferenceKind::Remove)?.0)).collect();
        let (mut expected, mut others, mut apart) = (expected.clone(), Vec::new(), Vec::new());
        for finding in findings {
            let may_stay = finding.accepted.is_some()
                || finding.caution.is_some()
                || finding.verdict == Verdict::Suspect;
            if may_stay
                && let Some((list, added)) = list_of(finding, DifferenceKind::Add)
                && shortened.contains(list)
                && let Some(Value::Array(items)) = expected.pointer_mut(list)
            {
                items.push(parse_reported(&added.actual));
                apart.push(stated(finding, added));
            } else {
                others.push(finding);
            }
        }
        let mut drift = Self::between(&expected, actual, others);
        drift.values.extend(apart);
        drift
    }

    fn between(expected: &Value, actual: &Value, findings: Vec<&'a Finding>) -> Self {
        let mut locator = Locator::new(expected, actual);
        let located: Vec<_> = (findings.into_iter())
            .filter_map(|finding| Some((finding, locator.locate(finding.difference()?))))
            .collect();
        let changes = diff::changes(expected, actual);
        let mut owners: Vec<_> = (changes.iter())
            .map(|change| {
                let claims = located.iter().filter_map(|(it, at)| Some((claim(at, change)?, *it)));
                claims.min_by_key(|(distance, it)| (*distance, it.verdict)).map(|(_, it)| it)
            })
            .collect();

        // AWS compares some lists by position, so it can name other elements than our diff does.
        let mut unlocated = Vec::new();
        for (finding, location) in &located {
            if changes.iter().any(|change| claim(location, change).is_some()) {
                continue;
            }
            let mut placed = false;
            for (change, owner) in changes.iter().zip(&mut owners) {
                if shares_list(location, change) {
                    placed = true;
                    if finding.verdict != Verdict::Equivalent {
                        owner.get_or_insert(finding);
                    }
                }
            }
            unlocated.extend((!placed).then_some(*finding));
        }
        let owned = changes.into_iter().zip(owners);
        let values = owned.filter_map(|(change, owner)| Some(drifted(owner?, change)));
        Self { documents: None, values: values.collect(), unlocated }
    }
}

/// How far from the change a finding is, if one of the two lies within the other.
fn claim(location: &Location, change: &ValueChange) -> Option<usize> {
    let distance = |found: &Option<ValueAt>, changed: &ValueAt| {
        let (found, changed) = (&found.as_ref()?.path, &changed.path);
        (found.starts_with(changed) || changed.starts_with(found))
            .then(|| changed.len().saturating_sub(found.len()))
    };
    match change {
        ValueChange::Replaced { expected, actual } => {
            distance(&location.expected, expected).or(distance(&location.actual, actual))
        }
        ValueChange::Removed { expected, .. } => distance(&location.expected, expected),
        ValueChange::Added { actual, .. } => distance(&location.actual, actual),
        ValueChange::Reordered { .. } => None,
    }
}

/// Whether the change is to the order or the length of a list that the finding is, or is in.
fn shares_list(location: &Location, change: &ValueChange) -> bool {
    let list = match change {
        ValueChange::Reordered { expected, .. } => &expected.path[..],
        ValueChange::Added { expected_parent, .. } => expected_parent,
        ValueChange::Removed { expected, .. } => {
            expected.path.split_last().map_or(&[][..], |it| it.1)
        }
        ValueChange::Replaced { .. } => return false,
    };
    location.expected.iter().chain(&location.actual).any(|place| {
        place.path.strip_prefix(list).is_some_and(|it| !matches!(it, [Segment::Key(_), ..]))
    })
}

fn drifted<'a>(finding: &'a Finding, change: ValueChange) -> DriftedValue<'a> {
    let present =
        |place: ValueAt| PropertyValue { path: place.path, value: Some(place.value.clone()) };
    let absent = |path| PropertyValue { path, value: None };
    let (expected, actual) = match change {
        ValueChange::Replaced { expected, actual }
        | ValueChange::Reordered { expected, actual } => (present(expected), present(actual)),
        ValueChange::Removed { expected, actual_parent } => {
            (present(expected), absent(actual_parent))
        }
        ValueChange::Added { actual, expected_parent } => {
            (absent(expected_parent), present(actual))
        }
    };
    DriftedValue { finding, expected, actual }
}

/// Builds a drifted value from the difference alone, when there are no documents.
fn stated<'a>(finding: &'a Finding, difference: &Difference) -> DriftedValue<'a> {
    let side = |text: &str, is_absent: bool| {
        let mut path = difference.path.segments();
        path.pop_if(|_| is_absent);
        PropertyValue { path, value: (!is_absent).then(|| parse_reported(text)) }
    };
    DriftedValue {
        finding,
        expected: side(&difference.expected, difference.kind == DifferenceKind::Add),
        actual: side(&difference.actual, difference.kind == DifferenceKind::Remove),
    }
}

/// `declared` is the value at `path` of the expected document. This gives it the live values of
/// those of `kept` that lie inside it.
pub fn with_live_values<'a>(
    mut declared: Value,
    path: &[Segment],
    kept: impl Iterator<Item = &'a DriftedValue<'a>>,
) -> Value {
    let inside =
        kept.filter_map(|drifted| Some((drifted.expected.path.strip_prefix(path)?, drifted)));
    // From the end, so that a removal moves nothing that is still to be changed.
    for (place, drifted) in inside.sorted_by_key(|(place, _)| Reverse(*place)) {
        match (&drifted.expected.value, &drifted.actual.value) {
            (Some(_), Some(live)) => {
                lookup_mut(&mut declared, place)
                    .into_iter()
                    .for_each(|value| value.clone_from(live));
            }
            (None, Some(live)) => {
                match (lookup_mut(&mut declared, place), drifted.actual.path.last()) {
                    (Some(Value::Array(items)), _) => items.push(live.clone()),
                    (Some(Value::Object(members)), Some(Segment::Key(key))) => {
                        members.insert(key.clone(), live.clone());
                    }
                    _ => {}
                }
            }
            (_, None) => {
                let Some((last, parent)) = place.split_last() else { continue };
                match (lookup_mut(&mut declared, parent), last) {
                    (Some(Value::Array(items)), &Segment::Index(at)) if at < items.len() => {
                        drop(items.remove(at))
                    }
                    (Some(Value::Object(members)), Segment::Key(key)) => {
                        drop(members.shift_remove(key))
                    }
                    _ => {}
                }
            }
        }
    }
    declared
}

/// Whether a value holds our mask, or the `****` that AWS returns for a `NoEcho` parameter.
pub fn holds_mask(value: &Value) -> bool {
    leaves(value).iter().any(|(_, leaf)| mask::is_masked(leaf) || leaf.contains("****"))
}

pub fn holds_dynamic_reference(value: &Value) -> bool {
    leaves(value).iter().any(|(_, leaf)| leaf.contains("{{resolve:"))
}
