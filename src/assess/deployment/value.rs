//! Finds a drifted value in a template's properties, whose lists may be in another order.

use serde_json::Value;

use crate::assess::verdict::equivalence::ResourceContext;
use crate::catalog::values::{
    are_alike, as_text, elements, holds_unknown, includes, is_unknown, leaves, parse_reported,
    parsed,
};
use crate::diff::evidence::{Evidence, ParsedDocuments, Sides, bare};
use crate::diff::{NAME_KEYS, child, pair};
use crate::model::{Difference, DifferenceKind, Segment};

/// What a template has where a finding is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Declared {
    Value(Value),
    Absent,
    /// It no longer has the list element that the finding is in.
    ElementGone,
    Unknown,
}

/// Where one finding is, and its values.
pub struct Place<'a> {
    context: ResourceContext<'a>,
    /// The path without its list indexes.
    keys: Vec<String>,
    is_element: bool,
    steps: Vec<Step>,
    /// The same in the live document, if the value is there.
    live_steps: Option<Vec<Step>>,
    pub expected: Option<Value>,
    live: Option<Value>,
}

enum Step {
    Key(String),
    /// An element of the expected document, as its list and its index. It may have been edited.
    Expected(Vec<Value>, usize),
    /// An element of the live document. Only one with its name or all its content is the same.
    Live(Value),
    /// An element of which nothing is known.
    Unknown,
}

impl<'a> Place<'a> {
    pub fn new(context: ResourceContext<'a>, difference: &Difference, evidence: &Evidence) -> Self {
        let side =
            |text: &str, absent_in| (difference.kind != absent_in).then(|| parse_reported(text));
        let expected = side(&difference.expected, DifferenceKind::Add);
        let live = side(&difference.actual, DifferenceKind::Remove);
        let [expected_steps, live_steps] = match evidence.confirmed_by {
            Some(ParsedDocuments { expected, actual }) => [
                evidence.location.expected.as_ref().map(|at| steps(expected, &at.path, false)),
                evidence.location.actual.as_ref().map(|at| steps(actual, &at.path, true)),
            ],
            None => [&expected, &live]
                .map(|value| Some(steps_without_document(difference, value.as_ref()?))),
        };
        let added_steps = || match (evidence.confirmed_by, &evidence.location.actual, &live) {
            (Some(documents), Some(at), _) => steps(&documents.actual, &at.path, true),
            (_, _, live) => {
                steps_without_document(difference, live.as_ref().unwrap_or(&Value::Null))
            }
        };
        Self {
            context,
            keys: evidence.keys.clone(),
            is_element: evidence.is_element,
            steps: expected_steps.unwrap_or_else(added_steps),
            live_steps,
            expected,
            live,
        }
    }

    pub fn is_added_element(&self) -> bool {
        self.expected.is_none() && self.steps.len() == 2
    }

    pub fn in_properties(&self, properties: &Value) -> Declared {
        follow(properties, &self.steps)
    }

    /// Whether these properties have the live value, where `before` did not.
    pub fn is_live_in(&self, properties: &Value, before: &Declared) -> bool {
        let Some((live, steps)) = self.live.as_ref().zip(self.live_steps.as_ref()) else {
            return self.in_properties(properties) == Declared::Absent
                && matches!(before, Declared::Value(_) | Declared::Unknown);
        };
        let Declared::Value(new) = follow(properties, steps) else { return false };
        !holds_unknown(&new)
            && self.mean_the_same(&self.keys, &new, live, self.is_element)
            && !self.has_other_order_in(properties)
    }

    /// Whether a list element was removed by hand, and the new template has something new in that
    /// property. It may stand for the element, as `s3:*` does for `s3:DeleteObject`.
    pub fn may_return_in(&self, before: &Value, after: &Value) -> bool {
        let Some(name) = self.keys.first().filter(|name| *name != "Tags") else { return false };
        let known = [&before[name], self.live_property()].map(parsed);
        let known: Vec<_> = known.iter().flat_map(leaves).collect();
        self.live.is_none()
            && self.is_element
            && leaves(&parsed(&after[name])).iter().any(|leaf| !known.contains(leaf))
    }

    /// Whether the top-level property has the live elements, in an order that means something else.
    fn has_other_order_in(&self, properties: &Value) -> bool {
        let Some(name) = self.keys.first() else { return false };
        let (new, live) = (&properties[name], self.live_property());
        is_same(new, live) && !self.mean_the_same(&self.keys[..1], new, live, false)
    }

    /// Null if it is not known.
    fn live_property(&self) -> &Value {
        let live = self.context.documents.zip(self.keys.first());
        live.map_or(&Value::Null, |(documents, name)| &documents.actual[name])
    }

    fn mean_the_same(
        &self,
        keys: &[String],
        new: &Value,
        live: &Value,
        are_elements: bool,
    ) -> bool {
        let [new_text, live_text] = [new, live].map(as_text);
        new_text == live_text
            || bare(new) == bare(live)
            || [Sides::both(new, live), Sides::both(&new_text, &live_text)]
                .into_iter()
                .any(|sides| self.context.agree(keys, sides, are_elements))
    }
}

impl Declared {
    /// Whether the two are known to be different.
    pub fn differs_from(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => false,
            (Self::Value(a), Self::Value(b)) => {
                !holds_unknown(a) && !holds_unknown(b) && !is_same(a, b)
            }
            (Self::Value(value), _) | (_, Self::Value(value)) => !holds_unknown(value),
            (a, b) => a != b,
        }
    }

    pub fn is_known(&self) -> bool {
        match self {
            Self::Value(value) => !holds_unknown(value),
            Self::Absent | Self::ElementGone => true,
            Self::Unknown => false,
        }
    }

    /// As a difference writes a side.
    pub fn to_text(&self) -> Option<String> {
        match self {
            _ if !self.is_known() => None,
            Self::Value(value) => Some(bare(value).into_owned()),
            _ => Some(Value::Null.to_string()),
        }
    }
}

fn is_same(a: &Value, b: &Value) -> bool {
    are_alike(&parsed(a), &parsed(b))
}

fn steps(document: &Value, path: &[Segment], is_live: bool) -> Vec<Step> {
    let mut here = document;
    let step = |segment: &Segment| {
        let parent = here;
        here = child(parent, segment).unwrap_or(&Value::Null);
        match segment {
            Segment::Key(key) => Step::Key(key.clone()),
            Segment::Index(_) if is_live => Step::Live(here.clone()),
            Segment::Index(index) => Step::Expected(elements(parent).to_vec(), *index),
        }
    };
    path.iter().map(step).collect()
}

/// Only an element that is itself the difference's value is known.
fn steps_without_document(difference: &Difference, value: &Value) -> Vec<Step> {
    let segments = difference.path.segments();
    let step = |(at, segment): (usize, &Segment)| match segment {
        Segment::Key(key) => Step::Key(key.clone()),
        Segment::Index(_) if at + 1 == segments.len() => Step::Live(value.clone()),
        Segment::Index(_) => Step::Unknown,
    };
    segments.iter().enumerate().map(step).collect()
}

fn follow(properties: &Value, steps: &[Step]) -> Declared {
    let mut here = properties.clone();
    for (at, step) in steps.iter().enumerate() {
        let parent = parsed(&here);
        if parent.as_str().is_some_and(is_unknown) {
            return Declared::Unknown;
        }
        let list = elements(&parent);
        let found = match step {
            Step::Key(key) => parent.get(key),
            Step::Expected(expected, index) => {
                let mut partners = pair(expected, list).into_iter().filter_map(|slot| slot.both());
                let partner = partners.find(|(own, _)| own == index).map(|(_, new)| &list[new]);
                expected.get(*index).and_then(|element| same_element(list, element)).or(partner)
            }
            Step::Live(element) => same_element(list, element),
            Step::Unknown => return Declared::Unknown,
        };
        here = match (found, step) {
            (Some(value), _) => value.clone(),
            (None, Step::Key(_)) => return Declared::Absent,
            (None, _) if list.iter().any(may_be_any_element) => return Declared::Unknown,
            (None, _) if at + 1 == steps.len() => return Declared::Absent,
            (None, _) => return Declared::ElementGone,
        };
    }
    Declared::Value(here)
}

fn name_of(element: &Value) -> Option<(&str, &Value)> {
    NAME_KEYS.iter().find_map(|&key| Some((key, element.get(key)?)))
}

fn may_be_any_element(element: &Value) -> bool {
    holds_unknown(name_of(element).map_or(element, |(_, name)| name))
}

fn same_element<'a>(list: &'a [Value], element: &Value) -> Option<&'a Value> {
    let alike = list.iter().find(|other| are_alike(other, element));
    alike.or_else(|| match name_of(element) {
        Some(name) => list.iter().find(|other| name_of(other) == Some(name)),
        None => list.iter().find(|other| !holds_unknown(element) && includes(other, element)),
    })
}
