//! What differs between two documents, as data.

use itertools::EitherOrBoth;
use serde_json::Value;

use super::pairing::Pairer;
use super::path::ValueAt;
use crate::model::Segment;

/// One difference between the expected and the actual document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ValueChange<'a> {
    Replaced {
        expected: ValueAt<'a>,
        actual: ValueAt<'a>,
    },
    Removed {
        expected: ValueAt<'a>,
        actual_parent: Vec<Segment>,
    },
    Added {
        actual: ValueAt<'a>,
        expected_parent: Vec<Segment>,
    },
    /// Two lists whose paired elements are in another order.
    Reordered {
        expected: ValueAt<'a>,
        actual: ValueAt<'a>,
    },
}

/// Every change, in the expected document's order. Strings are leaves, even those holding JSON.
pub fn changes<'a>(expected: &'a Value, actual: &'a Value) -> Vec<ValueChange<'a>> {
    let mut walk = ChangeFinder::default();
    walk.compare(ValueAt::root(expected), ValueAt::root(actual));
    walk.changes
}

#[derive(Default)]
struct ChangeFinder<'a> {
    changes: Vec<ValueChange<'a>>,
    pairer: Pairer,
}

impl<'a> ChangeFinder<'a> {
    fn compare(&mut self, expected: ValueAt<'a>, actual: ValueAt<'a>) {
        if expected.value == actual.value {
            return;
        }
        match (expected.value, actual.value) {
            (Value::Object(ours), Value::Object(theirs)) => {
                let added = theirs.keys().filter(|key| !ours.contains_key(*key));
                for key in ours.keys().chain(added) {
                    let key = Segment::Key(key.clone());
                    self.descend(&expected, &actual, EitherOrBoth::Both(key.clone(), key));
                }
            }
            (Value::Array(ours), Value::Array(theirs)) => {
                let slots = self.pairer.pair(ours, theirs).slots();
                if slots.iter().any(|slot| slot.moved) {
                    self.changes.push(ValueChange::Reordered {
                        expected: expected.clone(),
                        actual: actual.clone(),
                    });
                }
                for slot in slots {
                    self.descend(
                        &expected,
                        &actual,
                        slot.indexes.map_any(Segment::Index, Segment::Index),
                    );
                }
            }
            _ => self.changes.push(ValueChange::Replaced { expected, actual }),
        }
    }

    fn descend(
        &mut self,
        expected: &ValueAt<'a>,
        actual: &ValueAt<'a>,
        steps: EitherOrBoth<Segment>,
    ) {
        let (left, right) = steps.left_and_right();
        match (
            left.and_then(|step| expected.child(step)),
            right.and_then(|step| actual.child(step)),
        ) {
            (Some(expected), Some(actual)) => self.compare(expected, actual),
            (Some(expected), None) => self
                .changes
                .push(ValueChange::Removed { expected, actual_parent: actual.path.clone() }),
            (None, Some(actual)) => self
                .changes
                .push(ValueChange::Added { actual, expected_parent: expected.path.clone() }),
            (None, None) => {}
        }
    }
}
