//! What still differs between two documents after both are normalized.

use std::collections::{HashMap, VecDeque};

use itertools::{EitherOrBoth, Itertools};
use serde_json::Value;

use super::normalize::{Normalization, Normalizer};
use super::{ResourceContext, enter, is_same_number};
use crate::assess::verdict::action;
use crate::catalog::rule_table::PropertySite;
use crate::diff::evidence::{ParsedDocuments, Sides};
use crate::diff::{Location, ValueAt, pair};
use crate::model::Segment;

pub struct Mismatch<'a> {
    pub location: Location<'a>,
    pub kind: MismatchKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MismatchKind {
    /// The meaning is not the same.
    Certain,
    /// Elements have moved in a list that is not known to be a set.
    Possible,
}

pub fn mismatches<'a>(
    context: ResourceContext<'a>,
    documents: &'a ParsedDocuments,
) -> Vec<Mismatch<'a>> {
    let root = |value| Some(ValueAt::root(value));
    let roots = Location { expected: root(&documents.expected), actual: root(&documents.actual) };
    let mut walk =
        MismatchFinder { context, normalizer: Normalizer::new(context, None), found: Vec::new() };
    walk.compare(&PropertySite::root(&context.resource.resource_type), roots, true);
    walk.found
}

struct MismatchFinder<'a> {
    context: ResourceContext<'a>,
    normalizer: Normalizer<'a>,
    found: Vec<Mismatch<'a>>,
}

impl<'a> MismatchFinder<'a> {
    fn compare(&mut self, site: &PropertySite<'a>, here: Location<'a>, are_elements: bool) {
        let value = |place: &Option<ValueAt<'a>>| place.as_ref().map(|place| place.value);
        let sides = Sides { expected: value(&here.expected), actual: value(&here.actual) };
        if sides.expected == sides.actual
            || is_same_number(sides)
            || self.normalizer.agree(site, sides, are_elements)
        {
            return;
        }
        match (sides.expected, sides.actual) {
            (Some(Value::Object(expected)), Some(Value::Object(actual)))
                if site.keys.last().is_none_or(|key| action::changed(key, sides).is_none()) =>
            {
                for key in expected.keys().chain(actual.keys()).unique() {
                    let segment = Some(Segment::Key(key.clone()));
                    let member = here.child(segment.clone(), segment);
                    self.compare(&enter(site, key), member, false);
                }
            }
            (Some(Value::Array(expected)), Some(Value::Array(actual))) => {
                let rules = self.context.rules(site);
                let mut orders = rules.iter().map(|it| &it.normalize).filter(|_| !are_elements);
                let order = orders.find(|it| it.can_sort(expected) && it.can_sort(actual));
                let is_set = matches!(order, Some(Normalization::Set));
                let pairs = self.pair(site, [expected, actual], is_set);
                let partners = pairs.iter().cloned().filter_map(EitherOrBoth::both).sorted();
                if order.is_none() && partners.clone().any(|(expected, actual)| expected != actual)
                {
                    let is_certain = !partners.map(|(_, actual)| actual).is_sorted()
                        && rules.iter().any(|it| matches!(it.normalize, Normalization::Ordered));
                    let kind =
                        if is_certain { MismatchKind::Certain } else { MismatchKind::Possible };
                    self.found.push(Mismatch { location: here.clone(), kind });
                }
                for indexes in pairs {
                    let (expected, actual) =
                        indexes.map_any(Segment::Index, Segment::Index).left_and_right();
                    let elements = here.child(expected, actual);
                    self.compare(site, elements, true);
                }
            }
            _ => self.found.push(Mismatch { location: here, kind: MismatchKind::Certain }),
        }
    }

    /// Pairs elements of the same meaning first, and then those that look alike. A set's repeated
    /// elements are left out.
    fn pair(
        &mut self,
        site: &PropertySite<'_>,
        lists: [&Vec<Value>; 2],
        is_set: bool,
    ) -> Vec<EitherOrBoth<usize>> {
        let [expected, actual] = lists.map(|list| {
            let normalized = list.iter().map(|it| self.normalizer.element(site, it)).enumerate();
            normalized
                .unique_by(|(at, it)| (it.to_string(), (!is_set).then_some(*at)))
                .collect_vec()
        });
        let mut waiting: HashMap<String, VecDeque<(usize, Value)>> = HashMap::new();
        for element in actual {
            waiting.entry(element.1.to_string()).or_default().push_back(element);
        }
        let (mut pairs, mut left_over) = (Vec::new(), Vec::new());
        for (at, element) in expected {
            match waiting.get_mut(&element.to_string()).and_then(VecDeque::pop_front) {
                Some((partner, _)) => pairs.push(EitherOrBoth::Both(at, partner)),
                None => left_over.push((at, element)),
            }
        }
        let (expected_at, expected): (Vec<_>, Vec<_>) = left_over.into_iter().unzip();
        let (actual_at, actual): (Vec<_>, Vec<_>) =
            waiting.into_values().flatten().sorted_by_key(|(at, _)| *at).unzip();
        let alike = pair(&expected, &actual).into_iter();
        pairs.extend(alike.map(|it| it.map_any(|at| expected_at[at], |at| actual_at[at])));
        pairs
    }
}
