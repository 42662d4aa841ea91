//! Decides which elements of two lists are the same thing.

use std::cmp::{Ordering, Reverse};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use itertools::{EitherOrBoth, Itertools};
use serde_json::Value;

/// Properties that name the element they are in, the most telling first.
#[rustfmt::skip]
pub(super) const IDENTITIES: &[&str] = &[
    "Key", "Sid", "Id", "Name", "key", "id", "name", "PolicyName", "AttributeName", "IndexName",
    "DeviceName", "HeaderName", "ParameterName", "ParameterKey", "OptionName", "RuleName",
    "PathPattern", "ContainerName",
];

/// How many look-alikes an element is scored against.
const CANDIDATES: usize = 16;

/// What is left of the work that one comparison of two documents may spend on look-alikes. It is
/// counted in steps, not time, so that the same input always gives the same rows.
#[derive(Debug)]
pub(super) struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(4_000_000)
    }
}

impl Budget {
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.0 = self.0.saturating_sub(steps);
        self.0 > 0
    }
}

/// Pairs the indexes of two lists: by equal content, by identity, then by similarity. Each index
/// appears once, in the expected side's order, with additions near their neighbours.
pub fn pair(expected: &[Value], actual: &[Value]) -> Vec<EitherOrBoth<usize>> {
    let pairing = Pairing::new(expected, actual, &mut Budget::default());
    pairing.slots().into_iter().map(|slot| slot.indexes).collect()
}

/// A pair of elements, or one that has no partner.
#[derive(Debug)]
pub(super) struct Slot {
    pub indexes: EitherOrBoth<usize>,
    /// Its rank among the paired elements is not the same on both sides.
    pub moved: bool,
}

/// For each element of either list, the index of its partner in the other.
#[derive(Debug)]
pub(super) struct Pairing {
    in_actual: Vec<Option<usize>>,
    in_expected: Vec<Option<usize>>,
}

impl Pairing {
    pub(super) fn new(expected: &[Value], actual: &[Value], budget: &mut Budget) -> Self {
        let mut pairing =
            Self { in_actual: vec![None; expected.len()], in_expected: vec![None; actual.len()] };
        pairing.by_content(expected, actual);
        for identity in IDENTITIES {
            pairing.by_identity(expected, actual, identity);
        }
        pairing.by_similarity(expected, actual, budget);
        pairing.by_elimination(expected, actual);
        pairing
    }

    pub(super) fn in_actual(&self, expected: usize) -> Option<usize> {
        *self.in_actual.get(expected)?
    }

    pub(super) fn in_expected(&self, actual: usize) -> Option<usize> {
        *self.in_expected.get(actual)?
    }

    pub(super) fn slots(&self) -> Vec<Slot> {
        let unmoved = |indexes| Slot { indexes, moved: false };
        let actual = self.in_expected.iter();
        let mut paired = actual.clone().positions(Option::is_some);
        let mut added = actual.positions(Option::is_none).peekable();
        let mut slots = Vec::with_capacity(self.in_actual.len());
        for (expected, partner) in self.in_actual.iter().enumerate() {
            let Some(actual) = *partner else {
                slots.push(unmoved(EitherOrBoth::Left(expected)));
                continue;
            };
            let moved = paired.next() != Some(actual);
            while let Some(earlier) = added.next_if(|&index| !moved && index < actual) {
                slots.push(unmoved(EitherOrBoth::Right(earlier)));
            }
            slots.push(Slot { indexes: EitherOrBoth::Both(expected, actual), moved });
        }
        slots.extend(added.map(|index| unmoved(EitherOrBoth::Right(index))));
        slots
    }

    /// Pairs two elements, unless either has a partner already.
    fn link(&mut self, expected: usize, actual: usize) {
        let partners = (self.in_actual.get_mut(expected), self.in_expected.get_mut(actual));
        if let (Some(in_actual @ None), Some(in_expected @ None)) = partners {
            (*in_actual, *in_expected) = (Some(actual), Some(expected));
        }
    }

    fn by_content(&mut self, expected: &[Value], actual: &[Value]) {
        let [expected, actual] =
            [expected, actual].map(|list| list.iter().map(fingerprint).enumerate().collect_vec());
        // The common ends go first, so that a repeated element pairs with the copy in its own place.
        let alike = |(left, right): &(&(usize, u64), &(usize, u64))| left.1 == right.1;
        let start = expected.iter().zip(&actual).take_while(alike);
        let end = expected.iter().rev().zip(actual.iter().rev()).take_while(alike);
        for (left, right) in start.chain(end) {
            self.link(left.0, right.0);
        }

        let [expected, actual] = [(expected, &self.in_actual), (actual, &self.in_expected)].map(
            |(mut prints, partners)| {
                prints.retain(|(index, _)| partners.get(*index) == Some(&None));
                prints.sort_unstable_by_key(|&(index, print)| (print, index));
                prints
            },
        );
        let joined = expected.into_iter().merge_join_by(actual, |left, right| left.1.cmp(&right.1));
        for (left, right) in joined.filter_map(EitherOrBoth::both) {
            self.link(left.0, right.0);
        }
    }

    fn by_identity(&mut self, expected: &[Value], actual: &[Value], identity: &str) {
        let [expected, actual] =
            [(expected, &self.in_actual), (actual, &self.in_expected)].map(|(list, partners)| {
                unpaired(list, partners)
                    .filter_map(|(index, element)| {
                        Some((fingerprint(element.get(identity)?), index))
                    })
                    .into_group_map()
            });
        for (name, holders) in &expected {
            if let ([left], Some([right])) =
                (holders.as_slice(), actual.get(name).map(Vec::as_slice))
            {
                self.link(*left, *right);
            }
        }
    }

    /// Scores each element only against those that share its rarest features, which keeps a long
    /// list linear, then takes the best pairs first.
    fn by_similarity(&mut self, expected: &[Value], actual: &[Value], budget: &mut Budget) {
        if !self.in_actual.contains(&None) || !self.in_expected.contains(&None) {
            return;
        }
        let [expected, actual] = [(expected, &self.in_actual), (actual, &self.in_expected)]
            .map(|(list, partners)| unpaired(list, partners).map(Profile::new).collect_vec());
        let holders: HashMap<u64, Vec<&Profile<'_>>> = (actual.iter())
            .flat_map(|profile| profile.features.iter().map(move |feature| (*feature, profile)))
            .into_group_map();

        let mut scored = Vec::new();
        for left in &expected {
            let sharers = (left.features.iter().filter_map(|feature| holders.get(feature)))
                .sorted_by_key(|holders| holders.len())
                .flatten()
                .take(CANDIDATES * 4);
            let candidates = sharers.unique_by(|right| right.index).take(CANDIDATES);
            for right in candidates
                .take_while(|right| budget.spend(left.features.len() + right.features.len()))
            {
                if let Some(score) = left.likeness(right) {
                    scored.push((
                        Reverse(score),
                        left.index.abs_diff(right.index),
                        left.index,
                        right.index,
                    ));
                }
            }
        }
        scored.sort_unstable();
        for (_, _, left, right) in scored {
            self.link(left, right);
        }
    }

    /// When one element is left on each side it was most likely edited, however much.
    fn by_elimination(&mut self, expected: &[Value], actual: &[Value]) {
        let left = unpaired(expected, &self.in_actual).exactly_one().ok();
        let right = unpaired(actual, &self.in_expected).exactly_one().ok();
        let Some(((left_index, left), (right_index, right))) = left.zip(right) else {
            return;
        };
        let related = match (left, right) {
            (Value::Object(ours), Value::Object(theirs)) => {
                ours.keys().any(|key| theirs.contains_key(key)) && !named_differently(left, right)
            }
            _ => left.is_object() == right.is_object() && left.is_array() == right.is_array(),
        };
        if related {
            self.link(left_index, right_index);
        }
    }
}

fn unpaired<'a>(
    list: &'a [Value],
    partners: &[Option<usize>],
) -> impl Iterator<Item = (usize, &'a Value)> {
    let elements = list.iter().enumerate().zip(partners);
    elements.filter_map(|(element, partner)| partner.is_none().then_some(element))
}

fn named_differently(expected: &Value, actual: &Value) -> bool {
    (IDENTITIES.iter().find_map(|identity| expected.get(identity).zip(actual.get(identity))))
        .is_some_and(|(left, right)| left != right)
}

/// What an element is made of: its leaves with their keys or, for a scalar, its letter triples.
struct Profile<'a> {
    index: usize,
    element: &'a Value,
    features: Vec<u64>,
}

impl<'a> Profile<'a> {
    fn new((index, element): (usize, &'a Value)) -> Self {
        let mut features = Vec::new();
        if element.is_object() || element.is_array() {
            leaves(element, 0, &mut features);
        } else {
            let text = element.as_str().map_or_else(|| element.to_string(), str::to_lowercase);
            let padded = [b' '].into_iter().chain(text.bytes().take(256)).chain([b' ']);
            let triples = padded.tuple_windows();
            features.extend(triples.map(|(a, b, c)| u64::from(u32::from_be_bytes([0, a, b, c]))));
        }
        features.sort_unstable();
        features.dedup();
        Self { index, element, features }
    }

    /// The share of features in common, in thousandths, if it is enough to pair them. Half is
    /// enough, except under two names: two tags with one value are still two tags.
    fn likeness(&self, other: &Self) -> Option<usize> {
        let shared = (self.features.iter())
            .merge_join_by(&other.features, |left, right| -> Ordering { left.cmp(right) })
            .filter(EitherOrBoth::is_both)
            .count();
        let score = (2000 * shared).checked_div(self.features.len() + other.features.len())?;
        (score > 500 || score == 500 && !named_differently(self.element, other.element))
            .then_some(score)
    }
}

fn leaves(value: &Value, path: u64, features: &mut Vec<u64>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                leaves(member, hash((path, key)), features);
            }
        }
        Value::Array(elements) => {
            for element in elements {
                leaves(element, path, features);
            }
        }
        Value::String(text) => features.push(hash((path, text))),
        scalar => features.push(hash((path, scalar.to_string()))),
    }
}

/// A hash of the content, whatever the order of keys and elements. It only proposes pairs, which
/// are then compared in full, so a collision cannot hide a change.
fn fingerprint(value: &Value) -> u64 {
    let sum = |total: u64, part| total.wrapping_add(part);
    match value {
        Value::Object(members) => {
            let parts = members.iter().map(|(key, member)| hash((key, fingerprint(member))));
            hash((b'{', parts.fold(0, sum)))
        }
        Value::Array(elements) => hash((b'[', elements.iter().map(fingerprint).fold(0, sum))),
        scalar => hash(scalar),
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
