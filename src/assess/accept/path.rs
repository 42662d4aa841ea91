//! The `path` of a rule, which names list elements in ways that survive their moving.

use std::cell::OnceCell;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde_json::{Map, Value};

use crate::diff::evidence::{Examiner, PAIR_NAMES, PAIR_VALUES, ParsedDocuments, bare};
use crate::diff::{descend, embedded};
use crate::mask;
use crate::model::{Difference, DifferenceKind, PropertyPath, Resource, Segment, wildcard};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct PathPattern(Vec<PatternStep>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum PatternStep {
    /// A key or an index, in which `*` stands for anything.
    Plain(String),
    /// `"*"`: a key to be taken as it is.
    Quoted(String),
    /// `{"Key":"owner"}`: the one element of its list that has these members.
    Element(Map<String, Value>),
    /// `**`
    AnyDepth,
}

/// A resource, with its documents parsed only if a rule needs them.
pub(super) struct ElementLookup<'a> {
    pub resource: &'a Resource,
    documents: OnceCell<Option<ParsedDocuments>>,
}

/// An element on the way to a difference.
struct ListElement {
    value: Value,
    /// The whole list. Without documents, only the element.
    list: Vec<Value>,
}

impl<'a> ElementLookup<'a> {
    pub fn new(resource: &'a Resource) -> Self {
        Self { resource, documents: OnceCell::new() }
    }

    /// The element at the index that is this step of the path, if it can be known.
    fn element(&self, difference: &Difference, path_step: usize) -> Option<ListElement> {
        let documents =
            self.documents.get_or_init(|| ParsedDocuments::of(&self.resource.documents()));
        let evidence = Examiner::new(documents.as_ref()).examine(difference);
        let Some(documents) = evidence.confirmed_by else {
            let is_whole = path_step + 1 == difference.path.steps().count()
                && difference.kind != DifferenceKind::NotEqual;
            let value = evidence.sides().values().next().filter(|_| is_whole)?;
            return Some(ListElement { value: value.clone(), list: vec![value.clone()] });
        };
        let (document, found) = match &evidence.location.expected {
            Some(found) => (&documents.expected, found),
            None => (&documents.actual, evidence.location.actual.as_ref()?),
        };
        let behind = difference
            .path
            .steps()
            .skip(path_step + 1)
            .filter(|it| PropertyPath::is_index(it))
            .count();
        let indexes = found.path.iter().positions(|it| matches!(it, Segment::Index(_)));
        let at = indexes.rev().nth(behind)?;
        let list = descend(document, found.path.get(..at)?)?.as_array()?.clone();
        Some(ListElement { value: descend(document, found.path.get(..=at)?)?.clone(), list })
    }
}

impl ListElement {
    fn is_identified_by(&self, members: &Map<String, Value>) -> bool {
        let has_all = |element: &&Value| {
            members.iter().all(|(key, value)| element.get(key).map(bare) == Some(bare(value)))
        };
        has_all(&&self.value) && self.list.iter().filter(has_all).all(|it| *it == self.value)
    }

    /// The fewest members that distinguish it from the others: its name, or else all its short
    /// scalars. The member that has drifted is no use for that, and a secret may not be written.
    fn selector(&self, path: &str, drifted: Option<&str>) -> Option<Map<String, Value>> {
        let masked = mask::value(path, &self.value);
        let usable = masked.as_object()?.iter().filter(|(key, value)| {
            let is_short = !value.is_object() && !value.is_array() && bare(value).len() <= 128;
            is_short
                && Some(key.as_str()) != drifted
                && !PAIR_VALUES.contains(&key.as_str())
                && !mask::is_masked(key)
                && !mask::is_masked(&bare(value))
        });
        let all: Map<_, _> =
            usable.sorted_by_key(|(key, _)| *key).map(|(k, v)| (k.clone(), v.clone())).collect();
        let names = PAIR_NAMES.into_iter().chain(["Sid", "Id", "PolicyName", "IndexName"]);
        let by_name = names.filter_map(|key| Some((key.to_owned(), all.get(key)?.clone())));
        let mut candidates = by_name.map(|member| Map::from_iter([member])).chain([all.clone()]);
        candidates.find(|members| !members.is_empty() && self.is_identified_by(members))
    }
}

impl PathPattern {
    /// The narrowest path that still finds this difference once its lists are in another order.
    /// `knows_element`: the rule holds the value, so a last index needs no other description.
    pub fn of(difference: &Difference, knows_element: bool, lookup: &ElementLookup<'_>) -> Self {
        let path_steps = difference.path.steps().collect_vec();
        let step = |(at, &path_step): (usize, &&str)| {
            if !PropertyPath::is_index(path_step) {
                let is_special = path_step.is_empty() || path_step.contains(['*', '"', '{']);
                return (if is_special { PatternStep::Quoted } else { PatternStep::Plain })(
                    path_step.to_owned(),
                );
            }
            let next = path_steps.get(at + 1).copied();
            if next.is_none() && knows_element {
                return PatternStep::Plain("*".to_owned());
            }
            let path = path_steps.iter().take(at).join("/");
            let selector = lookup.element(difference, at).and_then(|it| it.selector(&path, next));
            selector.map_or_else(|| PatternStep::Plain(path_step.to_owned()), PatternStep::Element)
        };
        Self(path_steps.iter().enumerate().map(step).collect())
    }

    /// The keys and patterns of keys that every matching path has. Indexes are left out.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            PatternStep::Plain(key) | PatternStep::Quoted(key) if !PropertyPath::is_index(key) => {
                Some(key.as_str())
            }
            _ => None,
        })
    }

    pub fn matches(
        &self,
        difference: &Difference,
        knows_element: bool,
        lookup: &ElementLookup<'_>,
    ) -> bool {
        let path_steps = difference.path.steps().collect_vec();
        let fits = |step: &PatternStep, at: usize, path_step: &str, look_up: bool| match step {
            PatternStep::Plain(index)
                if PropertyPath::is_index(index) && PropertyPath::is_index(path_step) =>
            {
                index == path_step || knows_element && at + 1 == path_steps.len()
            }
            PatternStep::Plain(pattern) => wildcard::matches(pattern, path_step),
            PatternStep::Quoted(key) => key == path_step,
            PatternStep::Element(_) if !PropertyPath::is_index(path_step) => false,
            PatternStep::Element(members) => {
                !look_up
                    || lookup.element(difference, at).is_some_and(|it| it.is_identified_by(members))
            }
            PatternStep::AnyDepth => true,
        };
        // The documents are read only for a path that fits in every other way.
        [false, true].into_iter().all(|look_up| {
            let spans = |step: &PatternStep| *step == PatternStep::AnyDepth;
            wildcard::matches_path(&self.0, &path_steps, spans, |step, at, path_step| {
                fits(step, at, path_step, look_up)
            })
        })
    }
}

impl FromStr for PathPattern {
    type Err = &'static str;

    fn from_str(mut text: &str) -> Result<Self, Self::Err> {
        let mut steps = Vec::new();
        while !text.is_empty() || steps.is_empty() {
            let rest =
                text.strip_prefix('/').ok_or("needs a / before each step, as in \"/Tags/0\"")?;
            let (step, length) = PatternStep::read(rest)?;
            steps.push(step);
            text = rest.get(length..).unwrap_or_default();
        }
        Ok(Self(steps))
    }
}

impl PatternStep {
    /// The step that `text` starts with, and its length.
    fn read(text: &str) -> Result<(Self, usize), &'static str> {
        if text.starts_with(['{', '"']) {
            let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
            let value = values.next().and_then(Result::ok);
            let length = values.byte_offset();
            return match (value, text.get(..length).and_then(embedded)) {
                (Some(Value::String(key)), _) => Ok((Self::Quoted(key), length)),
                (_, Some(Value::Object(it))) if !it.is_empty() => Ok((Self::Element(it), length)),
                _ => Err("must name an element in JSON, as in '/Tags/{\"Key\":\"owner\"}/Value'"),
            };
        }
        match text.split('/').next().unwrap_or_default() {
            "" => Err("has an empty step; for all that is below a property, end with /**"),
            "**" => Ok((Self::AnyDepth, 2)),
            plain => Ok((Self::Plain(plain.to_owned()), plain.len())),
        }
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|step| match step {
            PatternStep::Plain(text) => write!(f, "/{text}"),
            PatternStep::Quoted(key) => write!(f, "/{}", Value::from(key.as_str())),
            PatternStep::Element(members) => write!(f, "/{}", Value::Object(members.clone())),
            PatternStep::AnyDepth => f.write_str("/**"),
        })
    }
}
