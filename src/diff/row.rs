//! One line of a diff, before it is wrapped or coloured.

use std::ops::Range;

/// Which document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DiffSide {
    Expected,
    Actual,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowKind {
    Same,
    Changed,
    Removed,
    Added,
    /// The start of a list element that the actual side has in another position.
    Moved,
}

/// One row of both sides. A side without a cell is blank.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DiffRow {
    pub depth: usize,
    pub kind: RowKind,
    pub expected: Option<DiffCell>,
    pub actual: Option<DiffCell>,
    pub(super) outline: Outline,
}

impl DiffRow {
    pub fn cell(&self, side: DiffSide) -> Option<&DiffCell> {
        match side {
            DiffSide::Expected => self.expected.as_ref(),
            DiffSide::Actual => self.actual.as_ref(),
        }
    }
}

/// What folding needs to know about the value that a row starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Outline {
    /// Its rows, with the closing one.
    pub length: usize,
    pub noun: &'static str,
    /// It stays in view while its parent does: a closing bracket, or a port beside a changed
    /// address.
    pub is_context: bool,
}

/// One side of a row. Commas between rows are left out, so they are never changes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DiffCell {
    /// Safe to show, and ending in the remark if there is one.
    pub text: String,
    pub(super) emphasis: Vec<Range<usize>>,
    pub(super) remark_start: usize,
}

impl DiffCell {
    pub(super) fn new(text: String) -> Self {
        Self { remark_start: text.len(), emphasis: Vec::new(), text }
    }

    pub(super) fn remark(&mut self, remark: &str) {
        let is_first = self.remark_start == self.text.len();
        self.text.push_str(if is_first { "  // " } else { ", " });
        self.text.push_str(remark);
    }

    /// The offset in `text` at which the document ends and a remark on it, if any, begins.
    pub fn remark_start(&self) -> usize {
        self.remark_start
    }

    /// The text in order, each run with whether it is a changed word.
    pub fn runs(&self) -> impl Iterator<Item = (&str, bool)> {
        self.runs_within(0..self.text.len())
    }

    /// The same for a part of the text, such as one wrapped line.
    pub fn runs_within(&self, part: Range<usize>) -> impl Iterator<Item = (&str, bool)> {
        let Range { mut start, end } = part;
        let first = self.emphasis.partition_point(|word| word.end <= start);
        let mut words = self.emphasis.iter().skip(first).peekable();
        std::iter::from_fn(move || {
            if start >= end {
                return None;
            }
            let (stop, emphasised) = match words.next_if(|word| word.start <= start) {
                Some(word) => (word.end, true),
                None => (words.peek().map_or(end, |word| word.start), false),
            };
            let run = self.text.get(start..stop.min(end))?;
            start = stop;
            Some((run, emphasised))
        })
    }
}
