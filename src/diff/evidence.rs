//! One difference, with its values typed and tied to the documents where that can be done.

use std::borrow::Cow;

use serde_json::Value;

use super::{Location, Locator, ValueAt, descend, embedded};
use crate::model::{Difference, DifferenceKind, Documents, Segment};

/// The keys of `{"Name": …, "Value": …}` and its relatives.
pub const PAIR_NAMES: [&str; 8] =
    ["Key", "Name", "key", "name", "ParameterKey", "ParameterName", "HeaderName", "OptionName"];
pub const PAIR_VALUES: [&str; 4] = ["Value", "value", "ParameterValue", "HeaderValue"];

/// What CloudFormation shows in place of a `NoEcho` parameter.
pub const NO_ECHO: &str = "****";

/// What such a pair is called.
pub fn pair_name(pair: &Value) -> Option<&str> {
    PAIR_NAMES.iter().find_map(|key| pair.get(key)?.as_str())
}

/// A value as AWS writes it in a difference: a scalar bare, anything else as compact JSON.
pub fn bare(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

pub struct ParsedDocuments {
    pub expected: Value,
    pub actual: Value,
}

impl ParsedDocuments {
    pub fn of(documents: &Documents) -> Option<Self> {
        let parse = |text: Option<&str>| embedded(text?);
        Some(Self {
            expected: parse(documents.expected.as_deref())?,
            actual: parse(documents.actual.as_deref())?,
        })
    }
}

pub struct Evidence<'a> {
    /// The path without its list indexes.
    pub keys: Vec<String>,
    /// The path ends at an element of a list.
    pub is_element: bool,
    pub expected: Option<Cow<'a, Value>>,
    pub actual: Option<Cow<'a, Value>>,
    /// The best guess at where it is.
    pub location: Location<'a>,
    /// The documents, if they hold just these values at that location.
    pub confirmed_by: Option<&'a ParsedDocuments>,
}

/// Ties the differences of one record to its documents.
pub struct Examiner<'a>(Option<(&'a ParsedDocuments, Locator<'a>)>);

impl<'a> Examiner<'a> {
    pub fn new(documents: Option<&'a ParsedDocuments>) -> Self {
        Self(documents.map(|it| (it, Locator::new(&it.expected, &it.actual))))
    }

    pub fn examine(&mut self, difference: &Difference) -> Evidence<'a> {
        let Some((documents, locator)) = &mut self.0 else {
            return Evidence::reported(difference, Location::default());
        };
        let location = locator.locate(difference);
        let agrees = |place: &Option<ValueAt<'_>>, text: &str| match place {
            Some(place) => {
                bare(place.value) == text || embedded(text).as_ref() == Some(place.value)
            }
            None => text == "null",
        };
        if (location.expected.is_some() || location.actual.is_some())
            && agrees(&location.expected, &difference.expected)
            && agrees(&location.actual, &difference.actual)
        {
            Evidence::found(documents, location)
        } else {
            Evidence::reported(difference, location)
        }
    }
}

impl<'a> Evidence<'a> {
    pub fn found(documents: &'a ParsedDocuments, location: Location<'a>) -> Self {
        let place = location.expected.as_ref().or(location.actual.as_ref());
        let path = place.map_or(&[][..], |place| &place.path);
        let value = |place: &Option<ValueAt<'a>>| place.as_ref().map(|it| Cow::Borrowed(it.value));
        Self {
            keys: path.iter().filter(|it| is_key(it)).map(Segment::to_string).collect(),
            is_element: matches!(path.last(), Some(Segment::Index(_))),
            expected: value(&location.expected),
            actual: value(&location.actual),
            confirmed_by: Some(documents),
            location,
        }
    }

    /// From the difference alone, which gives no types: `[]` may be a list or a string.
    fn reported(difference: &Difference, location: Location<'a>) -> Self {
        let Difference { path, kind, expected, actual } = difference;
        // AWS writes objects compactly. Where reading JSON as JSON would make two different texts
        // agree, and in the value of a pair, the safe reading is a string.
        let are_strings = path.steps().last().is_some_and(|key| PAIR_VALUES.contains(&key))
            || *kind == DifferenceKind::NotEqual
                && (expected.is_empty()
                    || actual.is_empty()
                    || embedded(expected) == embedded(actual));
        let value = |text: &str, missing_when| {
            let is_missing = *kind == missing_when && matches!(text, "null" | "")
                || *kind == DifferenceKind::NotEqual && text == "null";
            let parsed = embedded(text).filter(|value| !are_strings && bare(value) == text);
            (!is_missing).then(|| Cow::Owned(parsed.unwrap_or_else(|| text.into())))
        };
        Self {
            keys: path.keys().map(str::to_owned).collect(),
            is_element: path.ends_in_index(),
            expected: value(expected, DifferenceKind::Add),
            actual: value(actual, DifferenceKind::Remove),
            location,
            confirmed_by: None,
        }
    }

    pub fn sides(&self) -> Sides<'_> {
        Sides { expected: self.expected.as_deref(), actual: self.actual.as_deref() }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().map(String::as_str)
    }

    /// What each document has `depth` keys down the path. A side that lacks the difference is found
    /// only if no list lies on the way, since the other side's indexes do not count in it.
    pub fn around(&self, depth: usize) -> Sides<'a> {
        let Location { expected, actual } = &self.location;
        let side = |document: Option<&'a Value>, own: &Option<ValueAt<'_>>| {
            let place = own.as_ref().or(expected.as_ref()).or(actual.as_ref())?;
            let (outer, _) = split_at_key(&place.path, depth).unwrap_or((&place.path, &[]));
            descend(document?, outer).filter(|_| own.is_some() || outer.iter().all(is_key))
        };
        Sides {
            expected: side(self.confirmed_by.map(|it| &it.expected), expected),
            actual: side(self.confirmed_by.map(|it| &it.actual), actual),
        }
    }

    /// What lies `depth` keys down the path, such as the rule or statement that holds the
    /// difference: as expected and as it is, were this the only difference in it.
    pub fn enclosing(&self, depth: usize) -> Option<(Value, Value)> {
        let documents = self.confirmed_by?;
        let (document, place, other) = match &self.location.actual {
            Some(place) => (&documents.actual, place, self.expected.as_deref()),
            None => (&documents.expected, self.location.expected.as_ref()?, None),
        };
        let (outer, inner) = split_at_key(&place.path, depth)?;
        let own = descend(document, outer)?.clone();
        let mut changed = own.clone();
        substitute(&mut changed, inner, other.cloned())?;
        Some(if self.actual.is_some() { (changed, own) } else { (own, changed) })
    }
}

/// A value as expected and as it is. `None` is absent.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub expected: Option<&'a Value>,
    pub actual: Option<&'a Value>,
}

impl<'a> Sides<'a> {
    pub const ABSENT: Self = Self { expected: None, actual: None };

    pub fn both(expected: &'a Value, actual: &'a Value) -> Self {
        Self { expected: Some(expected), actual: Some(actual) }
    }

    pub fn member(self, key: &str) -> Self {
        let member = |side: Option<&'a Value>| side?.get(key);
        Self { expected: member(self.expected), actual: member(self.actual) }
    }

    pub fn values(self) -> impl Iterator<Item = &'a Value> + Clone {
        self.expected.into_iter().chain(self.actual)
    }
}

pub fn is_key(segment: &Segment) -> bool {
    matches!(segment, Segment::Key(_))
}

fn split_at_key(path: &[Segment], depth: usize) -> Option<(&[Segment], &[Segment])> {
    let (at, _) = path.iter().enumerate().filter(|(_, it)| is_key(it)).nth(depth)?;
    path.split_at_checked(at)
}

fn substitute(value: &mut Value, path: &[Segment], other: Option<Value>) -> Option<()> {
    let (last, parents) = path.split_last()?;
    let parent = parents.iter().try_fold(value, |value, segment| match segment {
        Segment::Key(key) => value.get_mut(key),
        Segment::Index(index) => value.get_mut(index),
    })?;
    match (parent, last, other) {
        (Value::Object(members), Segment::Key(key), Some(other)) => *members.get_mut(key)? = other,
        (Value::Object(members), Segment::Key(key), None) => drop(members.remove(key)),
        (Value::Array(elements), &Segment::Index(index), other) if index < elements.len() => {
            elements.splice(index..=index, other);
        }
        _ => return None,
    }
    Some(())
}
