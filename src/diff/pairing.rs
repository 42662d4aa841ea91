//! Decides which elements of two lists are the same thing.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;

use foldhash::quality::FixedState;
use itertools::{EitherOrBoth, Itertools};
use serde_json::Value;

use super::likeness::{ElementFeatures, fingerprint, identities_in, named_differently};

/// What is left of the work that one comparison of two documents may spend on look-alikes. It is
/// counted in steps, not time, so that the same input always gives the same rows.
#[derive(Debug)]
pub(super) struct StepBudget(usize);

impl Default for StepBudget {
    fn default() -> Self {
        Self(4_000_000)
    }
}

impl StepBudget {
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.0 = self.0.saturating_sub(steps);
        self.0 > 0
    }
}

/// Pairs the indexes of two lists: by equal content, by identity, then by similarity. Each index
/// appears once, in the expected side's order, with additions near their neighbours.
pub fn pair(expected: &[Value], actual: &[Value]) -> Vec<EitherOrBoth<usize>> {
    let pairing = Pairing::new(expected, actual, &mut StepBudget::default());
    pairing.slots().into_iter().map(|slot| slot.indexes).collect()
}

/// Pairs the lists of two documents under one budget.
#[derive(Debug, Default)]
pub(super) struct Pairer {
    /// By the addresses of the lists' first elements.
    kept: HashMap<[*const Value; 2], Rc<Pairing>>,
    budget: StepBudget,
}

impl Pairer {
    pub(super) fn pair(&mut self, expected: &[Value], actual: &[Value]) -> Rc<Pairing> {
        let kept = self.kept.get(&addresses(expected, actual)).cloned();
        kept.unwrap_or_else(|| Rc::new(Pairing::new(expected, actual, &mut self.budget)))
    }

    /// Remembers the pairing too, so the lists must stay in place for as long as this is used.
    pub(super) fn pair_and_keep(&mut self, expected: &[Value], actual: &[Value]) -> Rc<Pairing> {
        let pairing = self.pair(expected, actual);
        self.kept.insert(addresses(expected, actual), Rc::clone(&pairing));
        pairing
    }
}

fn addresses(expected: &[Value], actual: &[Value]) -> [*const Value; 2] {
    [expected, actual].map(|list| list.first().map_or(ptr::null(), ptr::from_ref))
}

/// A pair of elements, or one that has no partner.
#[derive(Debug)]
pub(super) struct PairedIndexes {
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
    fn new(expected: &[Value], actual: &[Value], budget: &mut StepBudget) -> Self {
        if expected == actual {
            let in_place = (0..expected.len()).map(Some).collect_vec();
            return Self { in_actual: in_place.clone(), in_expected: in_place };
        }
        let mut pairing =
            Self { in_actual: vec![None; expected.len()], in_expected: vec![None; actual.len()] };
        pairing.by_content(expected, actual);
        if pairing.in_actual.contains(&None) && pairing.in_expected.contains(&None) {
            for identity in
                identities_in(unpaired(expected, &pairing.in_actual).map(|(_, element)| element))
            {
                pairing.by_identity(expected, actual, identity);
            }
            pairing.by_similarity(expected, actual, budget);
            pairing.by_elimination(expected, actual);
        }
        pairing
    }

    pub(super) fn in_actual(&self, expected: usize) -> Option<usize> {
        *self.in_actual.get(expected)?
    }

    pub(super) fn in_expected(&self, actual: usize) -> Option<usize> {
        *self.in_expected.get(actual)?
    }

    pub(super) fn slots(&self) -> Vec<PairedIndexes> {
        let unmoved = |indexes| PairedIndexes { indexes, moved: false };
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
            slots.push(PairedIndexes { indexes: EitherOrBoth::Both(expected, actual), moved });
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
        // The common ends go first, so that a repeated element pairs with the copy in its own
        // place.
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
    fn by_similarity(&mut self, expected: &[Value], actual: &[Value], budget: &mut StepBudget) {
        let [expected, actual] =
            [(expected, &self.in_actual), (actual, &self.in_expected)].map(|(list, partners)| {
                unpaired(list, partners).map(ElementFeatures::new).collect_vec()
            });
        let mut holders = HashMap::<u64, Vec<&ElementFeatures<'_>>, FixedState>::default();
        for profile in &actual {
            for feature in &profile.features {
                holders.entry(*feature).or_default().push(profile);
            }
        }

        let mut scored = Vec::new();
        for left in &expected {
            for right in left.candidates(&holders) {
                if budget.spend(left.features.len() + right.features.len())
                    && let Some(score) = left.likeness(right)
                {
                    let distance = left.index.abs_diff(right.index);
                    scored.push((Reverse(score), distance, left.index, right.index));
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
