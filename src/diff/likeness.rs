//! Three ways for list elements to be alike: by name, by content, and by what they are made of.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use itertools::{EitherOrBoth, Itertools};
use serde_json::{Map, Value};

/// Properties that name the element they are in, the most specific first.
#[rustfmt::skip]
pub const NAME_KEYS: &[&str] = &[
    "Key", "Sid", "Id", "Name", "key", "id", "name", "PolicyName", "AttributeName", "IndexName",
    "DeviceName", "HeaderName", "ParameterName", "ParameterKey", "OptionName", "RuleName",
    "PathPattern", "ContainerName",
];

/// A feature is rare if at most this many elements have it.
const RARE: usize = 16;

/// The identities that any of the elements has, the most specific first.
pub(super) fn identities_in<'a>(elements: impl Iterator<Item = &'a Value>) -> Vec<&'static str> {
    let keys = elements.filter_map(Value::as_object).flat_map(Map::keys);
    let ranks: BTreeSet<_> =
        keys.filter_map(|key| NAME_KEYS.iter().position(|identity| identity == key)).collect();
    ranks.into_iter().filter_map(|rank| NAME_KEYS.get(rank).copied()).collect()
}

pub(super) fn named_differently(expected: &Value, actual: &Value) -> bool {
    (NAME_KEYS.iter().find_map(|identity| expected.get(identity).zip(actual.get(identity))))
        .is_some_and(|(left, right)| left != right)
}

/// What an element is made of: its leaves with their keys or, for a scalar, its letter triples.
pub(super) struct ElementFeatures<'a> {
    pub index: usize,
    element: &'a Value,
    pub features: Vec<u64>,
}

impl<'a> ElementFeatures<'a> {
    pub(super) fn new((index, element): (usize, &'a Value)) -> Self {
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

    /// Those that share its rarest features. A feature that many have counts only if all are such.
    pub(super) fn candidates<'p>(
        &self,
        holders: &HashMap<u64, Vec<&'p Self>, FixedState>,
    ) -> Vec<&'p Self> {
        let mut groups = self.features.iter().filter_map(|it| holders.get(it)).collect_vec();
        groups.sort_by_key(|group| group.len());
        let rare = groups.partition_point(|group| group.len() <= RARE);
        let sharers = groups.into_iter().take(rare.clamp(1, RARE));
        let mut candidates =
            sharers.flat_map(|group| group.iter().take(RARE)).copied().collect_vec();
        candidates.sort_unstable_by_key(|candidate| candidate.index);
        candidates.dedup_by_key(|candidate| candidate.index);
        candidates
    }

    /// The share of features in common, in thousandths, if it is enough to pair them. Half is
    /// enough, except under two names: two tags with one value are still two tags.
    pub(super) fn likeness(&self, other: &Self) -> Option<usize> {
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
pub(super) fn fingerprint(value: &Value) -> u64 {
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
    FixedState::default().hash_one(value)
}
