//! Wraps the rows of a diff into the lines of a screen, once, so that a frame only slices them.

use std::ops::Range;

use itertools::Itertools;

use super::row::{DiffRow, DiffSide, RowKind};
use super::{Diff, FoldedRow};
use crate::text::breaks;

const INDENT: usize = 2;

/// Everything that decides how a diff is wrapped into lines.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LayoutOptions {
    /// The columns for both sides together.
    pub width: usize,
    pub unified: bool,
    pub unfolded: bool,
    /// Folded rows are shown as far as all the lines fit into this many.
    pub room: usize,
}

/// The part of one cell that is on one line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Piece {
    /// A range of the cell's text.
    pub text: Range<usize>,
    pub indent: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DiffLine {
    /// The diff's note.
    Note,
    /// The fold with this index, and the first row that it hides.
    Fold { fold: usize, row: usize, indent: usize },
    /// A line of a row. In a unified view it has exactly one piece.
    Text { row: usize, expected: Option<Piece>, actual: Option<Piece> },
}

impl DiffLine {
    pub fn row(&self) -> usize {
        match self {
            Self::Note => 0,
            Self::Fold { row, .. } | Self::Text { row, .. } => *row,
        }
    }
}

/// The lines of one diff in one view.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Layout {
    view: LayoutOptions,
    lines: Vec<DiffLine>,
    /// The first line of each difference.
    differences: Vec<usize>,
}

impl Layout {
    /// The columns before a side's text: the selection mark, the sign and a space.
    pub const GUTTER: usize = 3;

    pub fn new(diff: &Diff, view: LayoutOptions) -> Self {
        let mut layout = Self { view, ..Self::default() };
        layout.lines.extend(diff.note().map(|_| DiffLine::Note));
        let shown = layout.rows_shown_of_folds(diff);
        let mut folds = diff.folds().iter().zip(shown).enumerate().peekable();
        let mut index = 0;
        while let Some(row) = diff.rows().get(index) {
            match folds.next_if(|(_, (fold, shown))| fold.rows.start + shown == index) {
                Some((_, (fold, _))) if fold.rows.end == index => {}
                Some((at, (fold, _))) => {
                    let indent = layout.indent(row.depth.max(fold.depth));
                    layout.lines.push(DiffLine::Fold { fold: at, row: index, indent });
                    index = fold.rows.end;
                }
                None => {
                    let lines = layout.lines_of(index, row);
                    layout.lines.extend(lines);
                    index += 1;
                }
            }
        }
        let first_line = |rows: &Vec<Range<usize>>| {
            let first = rows.first().map_or(0, |rows| rows.start);
            layout.lines.partition_point(|line| line.row() < first)
        };
        layout.differences = diff.links.iter().map(first_line).collect();
        layout
    }

    pub fn view(&self) -> LayoutOptions {
        self.view
    }

    pub fn lines(&self) -> &[DiffLine] {
        &self.lines
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn has_folds(&self) -> bool {
        self.lines.iter().any(|line| matches!(line, DiffLine::Fold { .. }))
    }

    /// The first line of the difference with this index.
    pub fn line_of(&self, difference: usize) -> Option<usize> {
        self.differences.get(difference).copied()
    }

    /// The column between the two sides, if there are two.
    pub fn divider(&self) -> Option<usize> {
        (!self.view.unified).then(|| self.side_width())
    }

    /// The columns of one side, with its gutter. Both are alike so that equal text wraps alike.
    pub fn side_width(&self) -> usize {
        if self.view.unified { self.view.width } else { self.view.width.saturating_sub(1) / 2 }
    }

    fn text_width(&self) -> usize {
        self.side_width().saturating_sub(Self::GUTTER + 1)
    }

    /// Indentation is capped, so that deeply nested text keeps enough columns.
    fn indent(&self, depth: usize) -> usize {
        (depth * INDENT).min(self.text_width() / 2)
    }

    /// For each fold, how many of its first rows there is room for. Short folds are opened first.
    fn rows_shown_of_folds(&self, diff: &Diff) -> Vec<usize> {
        let folds = diff.folds();
        let mut shown = folds
            .iter()
            .map(|fold| if self.view.unfolded { fold.rows.len() } else { 0 })
            .collect_vec();
        if self.view.unfolded || self.view.room == 0 {
            return shown;
        }
        let height = |row: &DiffRow| self.lines_of(0, row).len();
        let folded = diff.folded().take(self.view.room).map(|entry| match entry {
            FoldedRow::Row(_, row) => height(row),
            FoldedRow::Fold(_) => 1,
        });
        let mut spare = self.view.room.saturating_sub(self.lines.len() + folded.sum::<usize>());
        for (fold, shown) in folds.iter().zip(&mut shown).sorted_by_key(|(fold, _)| fold.rows.len())
        {
            for row in diff.rows().get(fold.rows.clone()).unwrap_or_default() {
                // The last row takes the place of the fold's label.
                let is_last = *shown + 1 == fold.rows.len();
                let Some(left) = (spare + usize::from(is_last)).checked_sub(height(row)) else {
                    break;
                };
                (spare, *shown) = (left, *shown + 1);
            }
        }
        shown
    }

    fn lines_of(&self, index: usize, row: &DiffRow) -> Vec<DiffLine> {
        let [expected, actual] =
            [DiffSide::Expected, DiffSide::Actual].map(|side| self.pieces(row, side));
        let line = |(expected, actual)| DiffLine::Text { row: index, expected, actual };
        if !self.view.unified {
            return expected
                .zip_longest(actual)
                .map(|pieces| line(pieces.left_and_right()))
                .collect();
        }
        let expected =
            expected.filter(|_| row.kind != RowKind::Same).map(|piece| (Some(piece), None));
        expected.chain(actual.map(|piece| (None, Some(piece)))).map(line).collect()
    }

    fn pieces<'a>(
        &self,
        row: &'a DiffRow,
        side: DiffSide,
    ) -> impl Iterator<Item = Piece> + use<'a> {
        let (width, first) = (self.text_width(), self.indent(row.depth));
        let hanging = (first + INDENT).min(width.saturating_sub(2)).max(first);
        (row.cell(side).into_iter())
            .flat_map(move |cell| breaks(&cell.text, width - first, width - hanging))
            .map(move |text| Piece { indent: if text.start == 0 { first } else { hanging }, text })
    }
}
