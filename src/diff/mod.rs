//! Two JSON documents in, aligned rows out.
//!
//! [`pair`] decides which list elements belong together. [`changes`] (data) and [`Diff`] (rows
//! to show) both use it. [`Locator`] finds AWS's own differences in the documents. [`Layout`] wraps
//! the rows for a width.

mod align;
mod changes;
mod document;
pub mod evidence;
mod fold;
mod layout;
mod likeness;
mod locate;
mod notation;
mod pairing;
mod parts;
mod path;
mod row;
mod words;

use std::ops::Range;

use serde_json::Value;

pub use changes::{ValueChange, changes};
pub use document::embedded;
pub use fold::Fold;
pub use layout::{DiffLine, Layout, LayoutOptions, Piece};
pub use likeness::NAME_KEYS;
pub use locate::{Location, Locator};
pub use pairing::pair;
pub use parts::{ChangedLine, ChangedPart, changed_lines, changed_parts};
pub use path::{ValueAt, child, descend};
pub use row::{DiffCell, DiffRow, DiffSide, RowKind};

use crate::model::Difference;
use align::Aligner;

/// Expected against actual, row by row.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Diff {
    rows: Vec<DiffRow>,
    folds: Vec<Fold>,
    links: Vec<Vec<Range<usize>>>,
    note: Option<&'static str>,
}

/// One step through a diff whose equal runs are folded.
#[derive(Debug, Clone, Copy)]
pub enum FoldedRow<'a> {
    /// A row, with its index in [`Diff::rows`].
    Row(usize, &'a DiffRow),
    Fold(&'a Fold),
}

impl Diff {
    /// Compares the documents of a drift record. A difference that they do not hold, as when AWS
    /// sent no documents, gets rows of its own at the end.
    pub fn new(expected: Option<&str>, actual: Option<&str>, differences: &[Difference]) -> Self {
        let texts = [expected, actual].map(|text| text.filter(|text| !text.is_empty()));
        let values = texts.map(|text| text.and_then(document::parse));
        let is_json =
            (texts.iter().zip(&values)).all(|(text, value)| text.is_some() == value.is_some());
        let [expected, actual] = values.each_ref().map(|value| value.as_ref().filter(|_| is_json));

        let mut locator =
            Locator::new(expected.unwrap_or(&Value::Null), actual.unwrap_or(&Value::Null));
        let locations: Vec<_> =
            differences.iter().map(|difference| locator.locate(difference)).collect();

        let mut aligner = Aligner::new(locator.pairer, locations.iter().flat_map(Location::values));
        if is_json {
            aligner.documents(expected, actual);
        } else {
            aligner.lines(0, texts[0], texts[1]);
        }
        let has_documents = texts.iter().any(Option::is_some);
        let links: Vec<_> = (differences.iter().zip(&locations))
            .map(|(difference, location)| {
                let mut spans: Vec<_> =
                    location.values().filter_map(|value| aligner.span_of(value)).collect();
                if spans.is_empty() {
                    spans.push(aligner.unplaced(difference, has_documents));
                }
                differing_rows(aligner.rows(), spans)
            })
            .collect();

        let rows = aligner.into_rows();
        Self {
            folds: fold::folds(&rows, links.iter().flatten()),
            rows,
            links,
            note: (!is_json).then_some("not readable as JSON: compared as text"),
        }
    }

    pub fn rows(&self) -> &[DiffRow] {
        &self.rows
    }

    /// The runs of rows that can be hidden, in order and never overlapping.
    pub fn folds(&self) -> &[Fold] {
        &self.folds
    }

    /// The rows, with each fold standing in for those it hides.
    pub fn folded(&self) -> impl Iterator<Item = FoldedRow<'_>> {
        let mut folds = self.folds.iter().peekable();
        let mut next = 0;
        std::iter::from_fn(move || {
            if let Some(fold) = folds.next_if(|fold| fold.rows.start == next) {
                next = fold.rows.end;
                return Some(FoldedRow::Fold(fold));
            }
            let entry = FoldedRow::Row(next, self.rows.get(next)?);
            next += 1;
            Some(entry)
        })
    }

    /// The rows that show the difference with this index, in order. They are never folded.
    pub fn rows_of(&self, difference: usize) -> &[Range<usize>] {
        self.links.get(difference).map_or(&[], Vec::as_slice)
    }

    /// [`Self::rows_of`] for every difference in turn.
    pub fn links(&self) -> impl Iterator<Item = &[Range<usize>]> {
        self.links.iter().map(Vec::as_slice)
    }

    /// Says so when the documents were compared as text.
    pub fn note(&self) -> Option<&str> {
        self.note
    }
}

/// Narrows the rows of a value to those that differ, or to its first if none does: AWS names a
/// whole policy when one word of it changed.
fn differing_rows(rows: &[DiffRow], spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let differs = |index: &usize| rows.get(*index).is_some_and(|row| row.kind != RowKind::Same);
    let mut indexes: Vec<_> = spans.iter().cloned().flatten().filter(differs).collect();
    if indexes.is_empty() {
        indexes.extend(spans.iter().map(|span| span.start));
    }
    indexes.sort_unstable();
    indexes.dedup();
    indexes
        .chunk_by(|before, after| before + 1 == *after)
        .filter_map(|run| Some(*run.first()?..run.last()? + 1))
        .collect()
}
