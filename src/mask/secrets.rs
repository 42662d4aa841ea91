//! The secrets of one resource, and the walk through JSON that masks them.

use std::borrow::Cow;
use std::collections::HashSet;

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::Value;

use super::names::{self, NameKind, SECRET_RULES};
use super::{MASK, OPENING, SHORTEST_COPY, is_masked, resolved, shapes};
use crate::diff::evidence::{
    Evidence, Examiner, PAIR_NAMES, PAIR_VALUES, ParsedDocuments, bare, pair_name,
};
use crate::diff::{ValueAt, child, embedded};
use crate::model::{Comparison, Difference, DifferenceKind, PropertyPath, Resource, Segment};

/// A secret this long is masked wherever its resource repeats it. A shorter one may be a common
/// word, and masking that word elsewhere would reveal the secret.
const MIN_DISTINCTIVE_BYTES: usize = 10;

/// Limits the search for repeats, which reads each text once for each secret.
const MAX_DISTINCTIVE_SECRETS: usize = 256;

/// Strings may hold JSON that holds strings. Below this depth everything is masked.
const MAX_DEPTH: usize = 200;

#[derive(Default)]
pub struct Secrets {
    /// In order of appearance, which gives each its number.
    seen: IndexSet<String>,
    /// The secrets that are long enough to search for in every text.
    distinctive: Vec<String>,
    /// Live values whose expected side is a reference to a secret, or hidden.
    resolved: HashSet<String>,
    /// The highest number among the masks already in the resource. With `None`, masks get no
    /// number.
    highest_number: Option<usize>,
    /// The resource's top-level `Value` is a secret.
    has_secret_value: bool,
}

impl Secrets {
    pub(super) fn unnumbered() -> Self {
        Self::default()
    }

    pub fn of(resource: &Resource) -> Self {
        let has_secret_value = has_secret_value(resource);
        let highest_number = Some(highest_number(resource));
        let mut secrets = Self { highest_number, has_secret_value, ..Self::default() };
        let comparisons = resource.comparisons.iter();
        let documents =
            comparisons.clone().flat_map(|comparison| comparison.documents.iter()).dedup();

        secrets.resolved = comparisons.clone().flat_map(resolved).collect();
        documents.for_each(|document| drop(secrets.document(document)));
        for Comparison { documents, differences, .. } in comparisons {
            if !differences.is_empty() && ParsedDocuments::of(documents).is_none() {
                for difference in differences {
                    secrets.difference(difference, &Examiner::new(None).examine(difference));
                }
            }
        }
        let distinctive =
            secrets.seen.iter().filter(|secret| secret.len() >= MIN_DISTINCTIVE_BYTES);
        let resolved =
            secrets.resolved.iter().filter(|value| value.len() >= SHORTEST_COPY).sorted();
        let distinctive = resolved.chain(distinctive).unique();
        secrets.distinctive = distinctive.take(MAX_DISTINCTIVE_SECRETS).cloned().collect();
        secrets
    }

    /// These are masked too, wherever they stand.
    pub(super) fn and(mut self, others: &[String]) -> Self {
        self.distinctive.extend_from_slice(others);
        self
    }

    pub(super) fn may_mask(&self) -> bool {
        !self.seen.is_empty() || !self.distinctive.is_empty()
    }

    pub fn are_in(&mut self, difference: &Difference, evidence: &Evidence<'_>) -> bool {
        let masked = self.difference(difference, evidence);
        [&*masked.path, &masked.expected, &masked.actual].iter().any(|text| is_masked(text))
    }

    /// Whether `text` repeats one of the secrets.
    pub fn appear_in(&self, text: &str) -> bool {
        super::has_copy(text, &self.distinctive)
    }

    pub fn is_empty(&self) -> bool {
        self.seen.is_empty()
    }

    pub fn mask_text(&mut self, text: &str) -> String {
        self.text(text).into_owned()
    }

    pub(super) fn document(&mut self, document: &str) -> String {
        let Some(parsed) = embedded(document) else { return self.mask_text(document) };
        let mut masked = parsed.clone();
        if let Some(value) = masked.get_mut("Value").filter(|_| self.has_secret_value) {
            self.value(value, true, 0);
        }
        self.value(&mut masked, false, 0);
        if masked == parsed { document.to_owned() } else { masked.to_string() }
    }

    pub(super) fn difference(
        &mut self,
        difference: &Difference,
        evidence: &Evidence<'_>,
    ) -> Difference {
        let secret = match evidence.confirmed_by {
            Some(documents) => {
                is_secret_place(&documents.expected, evidence.location.expected.as_ref())
                    || is_secret_place(&documents.actual, evidence.location.actual.as_ref())
            }
            None => {
                is_secret_path(difference.path.steps())
                    || is_unnamed_pair_value(&difference.path)
                    || is_unnamed_match(&difference.path)
            }
        } || difference.path == "/Value" && self.has_secret_value;
        let may_repeat = evidence.confirmed_by.is_none()
            || evidence.keys().last().is_some_and(|key| PAIR_VALUES.contains(&key));
        // AWS descends into objects, so unequal JSON was a string.
        let are_strings = evidence.sides().values().any(Value::is_string)
            || evidence.confirmed_by.is_none() && difference.kind == DifferenceKind::NotEqual;
        let sides = [&difference.expected, &difference.actual];
        let [mut expected, mut actual] = sides.map(|text| match text.as_str() {
            "null" => text.clone(),
            _ if may_repeat && self.seen.contains(text) => self.mask(text),
            _ if are_strings => self.string(text, secret, 0).into_owned(),
            _ => self.json(text, secret, 0).unwrap_or_else(|| self.string(text, secret, 0)).into(),
        });
        if expected == actual && difference.expected != difference.actual {
            [expected, actual] = sides.map(|text| self.mask(text));
        }
        Difference { path: self.path(&difference.path), kind: difference.kind, expected, actual }
    }

    /// A key that is a URL spans several steps of the path.
    pub(super) fn path(&mut self, path: &PropertyPath) -> PropertyPath {
        let path = if path.contains("://") { self.mask_text(path).into() } else { path.clone() };
        path.map_steps(|key| self.text(key))
    }

    pub(super) fn value(&mut self, value: &mut Value, secret: bool, depth: usize) {
        match value {
            Value::Null | Value::Bool(_) => {}
            _ if depth > MAX_DEPTH => *value = self.mask(&bare(value)).into(),
            Value::Number(number) if secret || self.resolved.contains(number.as_str()) => {
                *value = self.mask(&bare(value)).into()
            }
            Value::Number(_) => {}
            Value::String(text) => {
                if let Cow::Owned(masked) = self.string(text, secret, depth) {
                    *text = masked;
                }
            }
            Value::Array(elements) => {
                let mut follows_flag = false;
                for element in elements {
                    let is_flag = is_secret_flag(element);
                    self.value(element, secret || follows_flag, depth + 1);
                    follows_flag = is_flag;
                }
            }
            Value::Object(_) => self.object(value, secret, depth),
        }
    }

    fn object(&mut self, object: &mut Value, secret: bool, depth: usize) {
        let keys = object.as_object().into_iter().flat_map(|members| members.keys());
        // Sorted, because AWS's order of keys varies and the numbers should not.
        let keys = keys.sorted().map(|key| {
            // A pair that was renamed still holds its secret, however short.
            let text = object.get(key).and_then(Value::as_str);
            let is_known = PAIR_VALUES.contains(&key.as_str())
                && text.is_some_and(|it| self.seen.contains(it));
            (key.clone(), is_known || is_secret_member(object, key, secret))
        });
        let keys = keys.collect_vec();
        let Some(members) = object.as_object_mut() else { return };
        for (key, secret) in keys {
            members.get_mut(&key).into_iter().for_each(|it| self.value(it, secret, depth + 1));
            if let Cow::Owned(masked) = self.text(&key) {
                let member = members.shift_remove(&key).unwrap_or_default();
                members.insert(masked, member);
            }
        }
    }

    fn string<'t>(&mut self, text: &'t str, secret: bool, depth: usize) -> Cow<'t, str> {
        if secret && !names::is_readable(text) || self.resolved.contains(text) {
            return self.mask(text).into();
        }
        self.json(text, false, depth).unwrap_or_else(|| self.text(text))
    }

    /// Masks JSON held in a string. `None` if it is not JSON. Text without a secret is not
    /// reformatted.
    fn json<'t>(&mut self, text: &'t str, secret: bool, depth: usize) -> Option<Cow<'t, str>> {
        let parsed = embedded(text)?;
        let mut masked = parsed.clone();
        self.value(&mut masked, secret, depth + 1);
        Some(if masked == parsed { text.into() } else { masked.to_string().into() })
    }

    pub(super) fn text<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        let mut places = shapes::find(text);
        places.extend(shapes::copies(text, &self.distinctive));
        if places.is_empty() {
            return text.into();
        }
        let (mut masked, mut done) = (String::new(), 0);
        for place in shapes::merge(places) {
            masked += text.get(done..place.start).unwrap_or_default();
            done = place.end;
            masked += &self.mask(text.get(place).unwrap_or_default());
        }
        (masked + text.get(done..).unwrap_or_default()).into()
    }

    fn mask(&mut self, secret: &str) -> String {
        match self.highest_number {
            _ if is_masked(secret) && names::is_readable(secret) => secret.to_owned(),
            Some(highest_number) => {
                let (before, _) = self.seen.insert_full(secret.to_owned());
                format!("{OPENING} {}>", highest_number + before + 1)
            }
            None => MASK.to_owned(),
        }
    }
}

fn has_secret_value(resource: &Resource) -> bool {
    let actual = resource.record().and_then(|record| record.documents.actual.as_deref());
    SECRET_RULES.secret_valued_types.contains(&resource.resource_type)
        || resource.physical_id.as_deref().is_some_and(names::is_secret)
        || actual.is_some_and(|document| document.contains("\"SecureString\""))
}

/// The highest number among the masks in the resource.
pub(super) fn highest_number(resource: &Resource) -> usize {
    let documents = resource.comparisons.iter().flat_map(|comparison| comparison.documents.iter());
    let differences = resource.comparisons.iter().flat_map(|comparison| &comparison.differences);
    let values = differences.flat_map(|difference| [&*difference.expected, &*difference.actual]);
    documents.chain(values).flat_map(numbers).max().unwrap_or(0)
}

/// The numbers of the masks in a text.
fn numbers(text: &str) -> impl Iterator<Item = usize> {
    let number = |rest: &str| rest.split_once('>')?.0.trim().parse::<u32>().ok()?.try_into().ok();
    text.split(OPENING).skip(1).filter_map(number)
}

fn is_secret_member(object: &Value, key: &str, secret: bool) -> bool {
    let is_pair = || PAIR_VALUES.iter().any(|key| object.get(key).is_some());
    match pair_name(object) {
        Some(_) if PAIR_NAMES.contains(&key) && is_pair() => false,
        Some(name) if PAIR_VALUES.contains(&key) => secret || names::is_secret(name),
        _ => is_matched_secret(object, key) || NameKind::of(key).is_secret_within(secret),
    }
}

/// Whether `key` holds what a header, a cookie or a query argument with a secret name must equal.
fn is_matched_secret(object: &Value, key: &str) -> bool {
    let is_secret = |name: &Value| name.as_str().is_some_and(names::is_secret);
    let mut names = SECRET_RULES.naming_paths.iter().filter_map(|path| object.pointer(path));
    SECRET_RULES.matched_values.iter().any(|it| it == key)
        && names.any(|name| is_secret(name) || name.as_array().into_iter().flatten().any(is_secret))
}

/// As in `["--password", "…"]`.
fn is_secret_flag(element: &Value) -> bool {
    let is_flag = |text: &&str| text.starts_with('-') && !text.contains(['=', ' ']);
    element.as_str().filter(is_flag).is_some_and(names::is_secret)
}

fn is_secret_place(document: &Value, place: Option<&ValueAt<'_>>) -> bool {
    let mut path = place.into_iter().flat_map(|place| &place.path);
    let end = path.try_fold((document, false), |(parent, secret), segment| {
        let secret = match segment {
            Segment::Key(key) => is_secret_member(parent, key, secret),
            Segment::Index(at) => {
                secret
                    || at.checked_sub(1).and_then(|at| parent.get(at)).is_some_and(is_secret_flag)
            }
        };
        Some((child(parent, segment)?, secret))
    });
    end.is_some_and(|(_, secret)| secret)
}

pub(super) fn is_secret_path<'a>(keys: impl Iterator<Item = &'a str>) -> bool {
    keys.fold(false, |secret, key| NameKind::of(key).is_secret_within(secret))
}

/// Without documents the name of a pair is unknown, so its value is treated as a secret. Tags and
/// attributes are exempt: they rarely hold secrets, and they are the commonest drift.
fn is_unnamed_pair_value(path: &PropertyPath) -> bool {
    let keys = path.steps().collect_vec();
    matches!(keys.as_slice(), [.., list, index, key]
        if PropertyPath::is_index(index) && PAIR_VALUES.contains(key)
            && !list.ends_with("Tags") && !list.ends_with("Attributes"))
}

/// Without documents the header that a rule matches is unknown too.
fn is_unnamed_match(path: &PropertyPath) -> bool {
    matches!(path.keys().collect_vec().as_slice(), [.., parent, key]
        if SECRET_RULES.matched_values.iter().any(|it| it == key)
            && (!key.ends_with("Values") || *parent == "HttpHeaderConfig"))
}
