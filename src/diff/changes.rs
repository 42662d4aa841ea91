//! What differs between two documents, as data.

use itertools::EitherOrBoth;
use serde_json::Value;

use super::pairing::Pairer;
use super::path::Place;
use crate::model::Segment;

/// One way in which the actual document departs from the expected one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change<'a> {
    Replaced {
        expected: Place<'a>,
        actual: Place<'a>,
    },
    Removed {
        expected: Place<'a>,
        actual_parent: Vec<Segment>,
    },
    Added {
        actual: Place<'a>,
        expected_parent: Vec<Segment>,
    },
    /// Two lists whose paired elements are in another order.
    Reordered {
        expected: Place<'a>,
        actual: Place<'a>,
    },
}

/// Every change, in the expected document's order. Strings are leaves, even those holding JSON.
pub fn changes<'a>(expected: &'a Value, actual: &'a Value) -> Vec<Change<'a>> {
    let mut walk = Walk::default();
    walk.compare(Place::root(expected), Place::root(actual));
    walk.changes
}

#[derive(Default)]
struct Walk<'a> {
    changes: Vec<Change<'a>>,
    pairer: Pairer,
}

impl<'a> Walk<'a> {
    fn compare(&mut self, expected: Place<'a>, actual: Place<'a>) {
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
                    self.changes.push(Change::Reordered {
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
            _ => self.changes.push(Change::Replaced { expected, actual }),
        }
    }

    fn descend(&mut self, expected: &Place<'a>, actual: &Place<'a>, steps: EitherOrBoth<Segment>) {
        let (left, right) = steps.left_and_right();
        match (
            left.and_then(|step| expected.child(step)),
            right.and_then(|step| actual.child(step)),
        ) {
            (Some(expected), Some(actual)) => self.compare(expected, actual),
            (Some(expected), None) => {
                self.changes.push(Change::Removed { expected, actual_parent: actual.path.clone() })
            }
            (None, Some(actual)) => {
                self.changes.push(Change::Added { actual, expected_parent: expected.path.clone() })
            }
            (None, None) => {}
        }
    }
}
