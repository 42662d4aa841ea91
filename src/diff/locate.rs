//! Finds the values of one of AWS's differences in both documents.
//!
//! Its path is not enough: an index counts in one side's list only, and a `/` may be part of a
//! key. So every reading of the path is tried, the likeliest first, until the values agree.

use std::ops::ControlFlow;

use itertools::Itertools;
use serde_json::Value;

use super::document::embedded;
use super::pairing::Pairer;
use super::path::ValueAt;
use crate::model::DifferenceKind::{self, Add, NotEqual, Remove};
use crate::model::{Difference, Segment};

/// Steps that each difference may take, and steps shared by all for searching whole lists.
const OWN_STEPS: usize = 512;
const SHARED_STEPS: usize = 200_000;

/// Where a difference is. An addition has no expected place, a removal no actual one, and a path
/// that fits nothing has neither. A path into JSON held in a string ends at the two strings.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Location<'a> {
    pub expected: Option<ValueAt<'a>>,
    pub actual: Option<ValueAt<'a>>,
}

impl<'a> Location<'a> {
    pub(super) fn values(&self) -> impl Iterator<Item = &'a Value> {
        self.expected.iter().chain(&self.actual).map(|place| place.value)
    }

    pub fn child(&self, expected: Option<Segment>, actual: Option<Segment>) -> Self {
        Self {
            expected: (self.expected.as_ref().zip(expected))
                .and_then(|(place, step)| place.child(step)),
            actual: (self.actual.as_ref().zip(actual)).and_then(|(place, step)| place.child(step)),
        }
    }
}

/// Locates the differences of one record, pairing each of its lists only once.
#[derive(Debug)]
pub struct Locator<'a> {
    roots: Location<'a>,
    pub(super) pairer: Pairer,
    shared_steps: usize,
}

impl<'a> Locator<'a> {
    pub fn new(expected: &'a Value, actual: &'a Value) -> Self {
        Self {
            roots: Location {
                expected: Some(ValueAt::root(expected)),
                actual: Some(ValueAt::root(actual)),
            },
            pairer: Pairer::default(),
            shared_steps: SHARED_STEPS,
        }
    }

    pub fn locate(&mut self, difference: &Difference) -> Location<'a> {
        let path = difference.path.steps().collect_vec();
        let roots = self.roots.clone();
        let mut search = LocationSearch {
            kind: difference.kind,
            expected: Reported::new(&difference.expected),
            actual: Reported::new(&difference.actual),
            steps: OWN_STEPS + self.shared_steps,
            best: (0, Location::default()),
            locator: self,
        };
        let _ = search.walk(&roots, &path, IndexSource::AsWritten);
        let (steps, (_, location)) = (search.steps, search.best);
        self.shared_steps = self.shared_steps.min(steps);
        location
    }
}

/// A value as a difference gives it: a scalar bare, anything else as JSON.
struct Reported<'d> {
    text: &'d str,
    parsed: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Absent,
    /// Something is there but reads otherwise, as a masked value may.
    Present,
    Exact,
}

impl<'d> Reported<'d> {
    fn new(text: &'d str) -> Self {
        Self { text, parsed: serde_json::from_str(text).ok() }
    }

    fn fit(&self, place: Option<&ValueAt<'_>>) -> Fit {
        match place.map(|place| place.value) {
            None => Fit::Absent,
            Some(value) if value == self.text || self.parsed.as_ref() == Some(value) => Fit::Exact,
            Some(_) => Fit::Present,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum IndexSource {
    AsWritten,
    /// An index was replaced by a guess, which only an exact value can justify.
    Guessed,
}

struct LocationSearch<'s, 'a> {
    locator: &'s mut Locator<'a>,
    kind: DifferenceKind,
    expected: Reported<'s>,
    actual: Reported<'s>,
    steps: usize,
    best: (u8, Location<'a>),
}

impl<'a> LocationSearch<'_, 'a> {
    /// Breaks once no better place can be found.
    fn walk(
        &mut self,
        here: &Location<'a>,
        path: &[&str],
        reading: IndexSource,
    ) -> ControlFlow<()> {
        self.step()?;
        if here.values().next().is_none() {
            return ControlFlow::Continue(());
        }
        let Some((first, rest)) = path.split_first() else {
            return self.consider(here, reading);
        };
        if here.values().any(Value::is_object) {
            self.walk_keys(here, path, reading)?;
        }
        if let Ok(index) = first.parse()
            && here.values().any(Value::is_array)
        {
            self.walk_elements(here, index, rest, reading)?;
        }
        let holds_json = |value: &Value| value.as_str().and_then(embedded).is_some();
        if self.best.0 == 0 && reading == IndexSource::AsWritten && here.values().all(holds_json) {
            self.best = (1, here.clone());
        }
        ControlFlow::Continue(())
    }

    fn walk_keys(
        &mut self,
        here: &Location<'a>,
        path: &[&str],
        reading: IndexSource,
    ) -> ControlFlow<()> {
        // No real key holds more slashes than this, and each try costs the length of the path.
        for taken in 1..=path.len().min(32) {
            let (parts, rest) = path.split_at(taken);
            let written = parts.join("/");
            let unescaped = written.replace("~1", "/").replace("~0", "~");
            for key in [written, unescaped].into_iter().dedup() {
                let key = Some(Segment::Key(key));
                self.walk(&here.child(key.clone(), key), rest, reading)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn walk_elements(
        &mut self,
        here: &Location<'a>,
        index: usize,
        rest: &[&str],
        reading: IndexSource,
    ) -> ControlFlow<()> {
        let [expected, actual] = [&here.expected, &here.actual].map(|place| {
            place.as_ref().and_then(|place| place.value.as_array()).map_or(&[][..], Vec::as_slice)
        });
        let pairing = self.locator.pairer.pair_and_keep(expected, actual);
        let from_expected = |index| (Some(index), pairing.in_actual(index));
        let from_actual = |index| (pairing.in_expected(index), Some(index));
        let child = |(left, right): (Option<usize>, Option<usize>)| {
            here.child(left.map(Segment::Index), right.map(Segment::Index))
        };

        let mut written = [from_expected(index), (Some(index), Some(index)), from_actual(index)];
        if self.kind == Add {
            // An addition exists only on the actual side, so its index most likely counts there.
            written.reverse();
        }
        for indexes in written.into_iter().dedup() {
            self.walk(&child(indexes), rest, reading)?;
        }
        for other in 0..if self.kind == Remove { expected.len() } else { actual.len() } {
            let indexes = match self.kind {
                Add => from_actual(other),
                Remove => from_expected(other),
                NotEqual => (Some(index), Some(other)),
            };
            self.walk(&child(indexes), rest, IndexSource::Guessed)?;
        }
        ControlFlow::Continue(())
    }

    fn consider(&mut self, here: &Location<'a>, reading: IndexSource) -> ControlFlow<()> {
        const PERFECT: u8 = 7;
        let expected = self.expected.fit(here.expected.as_ref());
        let actual = self.actual.fit(here.actual.as_ref());
        let (sought, opposite) =
            if self.kind == Remove { (expected, actual) } else { (actual, expected) };
        if reading == IndexSource::Guessed && sought != Fit::Exact {
            return ControlFlow::Continue(());
        }
        let score = if self.kind != NotEqual {
            match (sought, opposite) {
                (Fit::Exact, Fit::Absent) => PERFECT,
                (Fit::Exact, _) => 4,
                (Fit::Present, Fit::Absent) => 3,
                (Fit::Present, _) => 2,
                (Fit::Absent, _) => 0,
            }
        } else {
            1 + 2 * expected as u8 + actual as u8
        };
        if score > self.best.0 {
            let Location { expected, actual } = here.clone();
            let location = Location {
                expected: expected.filter(|_| self.kind != Add),
                actual: actual.filter(|_| self.kind != Remove),
            };
            self.best = (score, location);
        }
        if score == PERFECT { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn step(&mut self) -> ControlFlow<()> {
        self.steps = self.steps.saturating_sub(1);
        if self.steps == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
