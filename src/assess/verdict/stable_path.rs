//! Paths that identify a finding from one check to the next.
//!
//! An index changes when its list is reordered, so each is replaced by a name for the element:
//!
//! | The element | Its step |
//! |---|---|
//! | has a name that is unique in its list | `{"Key":"owner"}` |
//! | has none | its content, with keys and lists sorted, or a digest if that is long |
//! | is unknown, because the record has no documents | `*`, and `=` with the expected value at the end |
//!
//! The expected side gives the name wherever it has the element. Everything is read from the masked
//! record, so no secret reaches a path or a digest, and a saved report gives the same paths.

use std::collections::HashMap;
use std::ptr;
use std::sync::LazyLock;

use itertools::{EitherOrBoth, Itertools};
use regex::Regex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::diff::evidence::{Examiner, PAIR_VALUES, ParsedDocuments, bare};
use crate::diff::{self, Location, child, embedded};
use crate::mask;
use crate::model::{
    Comparison, Difference, DifferenceKind, Finding, PropertyPath, Resource, Segment,
};

/// Content longer than this is replaced by its digest.
const LONGEST_CONTENT: usize = 128;

/// One path for each finding, empty for a finding on the whole resource. Findings that would share
/// a path are numbered: `#2`, `#3`.
pub fn stable_paths(resource: &Resource, findings: &[Finding]) -> Vec<String> {
    let differences = findings.iter().filter_map(Finding::difference).cloned().collect_vec();
    if differences.is_empty() {
        return vec![String::new(); findings.len()];
    }
    let joined = Comparison {
        documents: resource.documents(),
        differences,
        hidden_values: resource.hidden_values().cloned().collect(),
        ..Comparison::default()
    };
    let joined = Resource { comparisons: vec![joined], findings: Vec::new(), ..resource.clone() };
    let record = mask::stored(&joined).comparisons.pop().unwrap_or_default();
    let documents = ParsedDocuments::of(&record.documents);
    let (mut examiner, mut names) = (Examiner::new(documents.as_ref()), ElementNames::default());
    let mut paths = (record.differences.iter())
        .map(|difference| {
            let evidence = examiner.examine(difference);
            match evidence.confirmed_by {
                Some(documents) => names.path(documents, &evidence.location),
                None => path_without_documents(difference),
            }
        })
        .collect_vec();
    number_repeats(&mut paths, &record.differences);

    let mut paths = paths.into_iter();
    findings
        .iter()
        .map(|it| it.difference().and_then(|_| paths.next()).unwrap_or_default())
        .collect()
}

/// Numbers by the values, because the order of AWS's differences changes with that of the lists.
fn number_repeats(paths: &mut [String], differences: &[Difference]) {
    let groups = paths.iter_mut().zip(differences).into_group_map_by(|(path, _)| path.to_string());
    for mut group in groups.into_values().filter(|group| group.len() > 1) {
        group.sort_by_cached_key(|(_, it)| {
            let values = [&it.expected, &it.actual].map(|text| content(&reported(text)));
            (it.kind == DifferenceKind::Add, values)
        });
        for (number, (path, _)) in (1..).zip(group).skip(1) {
            *path += &format!("#{number}");
        }
    }
}

/// Names each list's elements once, however many differences lie in it. Lists are told by address.
#[derive(Default)]
struct ElementNames {
    names: HashMap<*const Value, Vec<String>>,
    /// For a live list, the index in the expected list of each element that has a partner there.
    partners: HashMap<*const Value, HashMap<usize, usize>>,
}

impl ElementNames {
    fn path(&mut self, documents: &ParsedDocuments, location: &Location<'_>) -> String {
        let (mut here, mut expected, segments) = match (&location.expected, &location.actual) {
            (Some(at), _) => (&documents.expected, None, &at.path),
            (None, Some(at)) => (&documents.actual, Some(&documents.expected), &at.path),
            (None, None) => return String::new(),
        };
        let mut path = String::new();
        for (depth, segment) in (1..).zip(segments) {
            let step = match segment {
                Segment::Key(key) => {
                    expected = expected.and_then(|it| it.get(key));
                    without_mask_numbers(key)
                }
                &Segment::Index(index) => {
                    // A member added to an element does not change what the element is called.
                    let list = expected.filter(|_| depth < segments.len());
                    let partner = list.and_then(|it| Some((it, self.partner(it, here, index)?)));
                    expected = partner.and_then(|(list, index)| list.get(index));
                    let (list, index) = partner.unwrap_or((here, index));
                    self.name(list, index)
                }
            };
            path += &format!("/{step}");
            here = child(here, segment).unwrap_or(&Value::Null);
        }
        path
    }

    fn partner(&mut self, expected: &Value, actual: &Value, index: usize) -> Option<usize> {
        let partners = self.partners.entry(ptr::from_ref(actual)).or_insert_with(|| {
            let pairs = diff::pair(elements(expected), elements(actual)).into_iter();
            pairs
                .filter_map(EitherOrBoth::both)
                .map(|(expected, actual)| (actual, expected))
                .collect()
        });
        partners.get(&index).copied()
    }

    fn name(&mut self, list: &Value, index: usize) -> String {
        let names = self.names.entry(ptr::from_ref(list)).or_insert_with(|| {
            let names = elements(list).iter().map(own_name).collect_vec();
            let uses = names.iter().flatten().counts();
            let unique = |name: &Option<String>| name.clone().filter(|it| uses.get(it) == Some(&1));
            let named = names.iter().zip(elements(list));
            named
                .map(|(name, it)| unique(name).unwrap_or_else(|| identifying_content(it)))
                .collect()
        });
        names.get(index).cloned().unwrap_or_default()
    }
}

fn elements(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Only an element that is itself the difference's value can be named.
fn path_without_documents(difference: &Difference) -> String {
    let is_added = difference.kind == DifferenceKind::Add;
    let value = reported(if is_added { &difference.actual } else { &difference.expected });
    let (mut path, mut has_unknown_element) = (String::new(), false);
    let mut steps = difference.path.steps().peekable();
    while let Some(step) = steps.next() {
        let step = if !PropertyPath::is_index(step) {
            without_mask_numbers(step)
        } else if steps.peek().is_none() {
            element_name(&value)
        } else {
            has_unknown_element = true;
            "*".to_owned()
        };
        path += &format!("/{step}");
    }
    if has_unknown_element && !is_added && !difference.path.ends_in_index() {
        path += &format!("={}", content(&value));
    }
    path
}

fn reported(text: &str) -> Value {
    embedded(text).unwrap_or_else(|| text.into())
}

/// An element's step, unless another element of its list has the same name.
pub fn element_name(element: &Value) -> String {
    own_name(element).unwrap_or_else(|| identifying_content(element))
}

pub fn own_name(element: &Value) -> Option<String> {
    diff::NAME_KEYS.iter().find_map(|&key| {
        let name = element.get(key).filter(|it| it.is_string() || it.is_number())?;
        (!mask::is_masked(&bare(name))).then(|| content(&Value::from_iter([(key, name.clone())])))
    })
}

/// The content without the members that can be edited while the element stays the same thing.
fn identifying_content(element: &Value) -> String {
    let identifies = |key: &str| key != "Description" && !PAIR_VALUES.contains(&key);
    let members = element.as_object().into_iter().flatten().filter(|(key, _)| identifies(key));
    let members = members.map(|(key, value)| (key.as_str(), value.clone())).collect_vec();
    if members.is_empty() { content(element) } else { content(&Value::from_iter(members)) }
}

fn content(value: &Value) -> String {
    let text = sorted_text(value);
    if text.len() <= LONGEST_CONTENT {
        return text;
    }
    format!("sha256:{:02x}", Sha256::digest(text).iter().take(8).format(""))
}

/// JSON with sorted keys and lists, and every scalar quoted, since a difference gives no types.
fn sorted_text(value: &Value) -> String {
    let quoted = |text: &str| Value::from(without_mask_numbers(text)).to_string();
    match value {
        Value::Object(members) => {
            let members =
                members.iter().map(|(key, it)| format!("{}:{}", quoted(key), sorted_text(it)));
            format!("{{{}}}", members.sorted().join(","))
        }
        Value::Array(elements) => {
            format!("[{}]", elements.iter().map(sorted_text).sorted().join(","))
        }
        scalar => quoted(&bare(scalar)),
    }
}

/// A mask's number depends on how many other secrets come before it.
fn without_mask_numbers(text: &str) -> String {
    static NUMBERED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("<masked [0-9]+>").expect("the pattern is valid"));
    if mask::is_masked(text) { NUMBERED.replace_all(text, "<masked>").into() } else { text.into() }
}
