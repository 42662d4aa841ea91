//! Chooses the runs of rows that can be hidden without hiding a change.

use std::ops::Range;

use super::row::{DiffRow, RowKind};
use crate::text::count;

/// Whole values, side by side in one parent, that are equal in both documents.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fold {
    pub rows: Range<usize>,
    pub depth: usize,
    /// Such as `3 unchanged properties`.
    pub label: String,
}

impl Fold {
    /// Its label, where only the rows from `first` on are hidden.
    pub fn label_from(&self, first: usize) -> String {
        match first == self.rows.start {
            true => self.label.clone(),
            false => count(self.rows.end.saturating_sub(first), "more unchanged line"),
        }
    }
}

/// Folds everything but changes, `linked` rows, and what leads to or explains them. Where nothing
/// differs there is nothing to make room for, so nothing is folded.
pub(super) fn folds<'a>(
    rows: &[DiffRow],
    linked: impl Iterator<Item = &'a Range<usize>>,
) -> Vec<Fold> {
    let is_change = |row: &DiffRow| !matches!(row.kind, RowKind::Same | RowKind::Moved);
    let mut shown: Vec<bool> = rows.iter().map(is_change).collect();
    for range in linked {
        shown.get_mut(range.clone()).unwrap_or_default().fill(true);
    }
    let mut folds = Vec::new();
    if !shown.contains(&true) {
        return folds;
    }

    let mut start = 0;
    while let Some(first) = rows.get(start) {
        let (mut end, mut values) = (start, 0);
        while let Some(row) =
            rows.get(end).filter(|row| row.depth == first.depth && !row.outline.is_context)
        {
            let value = end..end + row.outline.length;
            if shown.get(value.clone()).is_none_or(|rows| rows.contains(&true)) {
                break;
            }
            (end, values) = (value.end, values + 1);
        }
        // A label in place of a single row would save nothing.
        if end - start > 1 {
            let hidden = rows.get(start..end).unwrap_or_default();
            let reordered = hidden.iter().any(|row| row.kind == RowKind::Moved);
            let mut label = count(values, &format!("unchanged {}", first.outline.noun));
            label.push_str(if reordered { ", reordered" } else { "" });
            folds.push(Fold { rows: start..end, depth: first.depth, label });
        }
        start = end.max(start + 1);
    }
    folds
}
