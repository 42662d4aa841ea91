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
        let entries: Vec<_> = if view.unfolded {
            diff.rows().iter().enumerate().map(|(index, row)| FoldedRow::Row(index, row)).collect()
        } else {
            diff.folded().collect()
        };
        let mut folds = 0;
        for entry in entries {
            match entry {
                FoldedRow::Row(index, row) => layout.add(index, row),
                FoldedRow::Fold(fold) => {
                    let indent = layout.indent(fold.depth);
                    layout.lines.push(DiffLine::Fold { fold: folds, row: fold.rows.start, indent });
                    folds += 1;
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

    fn add(&mut self, index: usize, row: &DiffRow) {
        let [expected, actual] =
            [DiffSide::Expected, DiffSide::Actual].map(|side| self.pieces(row, side));
        let line = |(expected, actual)| DiffLine::Text { row: index, expected, actual };
        if !self.view.unified {
            let opposite = expected.zip_longest(actual);
            self.lines.extend(opposite.map(|pieces| line(pieces.left_and_right())));
            return;
        }
        if row.kind != RowKind::Same {
            self.lines.extend(expected.map(|piece| line((Some(piece), None))));
        }
        self.lines.extend(actual.map(|piece| line((None, Some(piece)))));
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
