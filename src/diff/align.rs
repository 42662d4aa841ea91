//! Walks two documents together and writes their rows.

use std::collections::HashMap;
use std::ops::Range;
use std::ptr;

use foldhash::quality::FixedState;
use itertools::{EitherOrBoth, Itertools};
use serde_json::{Map, Value};

use super::document::parse;
use super::likeness::NAME_KEYS;
use super::notation::{compact, escaped, is_multiline, members, one_line, open};
use super::pairing::{Pairer, StepBudget};
use super::row::{DiffCell, DiffRow, Outline, RowKind};
use super::words::{edits, emphasise};
use crate::model::{Difference, DifferenceKind};
use crate::text::visible;

/// JSON in strings below this depth is not parsed, since each could nest as deep again.
const DEEPEST_OPENED: usize = 32;
/// In a list element with at most this many properties, all of them explain a change to one.
const CONTEXT_PROPERTIES: usize = 8;
/// Unchanged lines kept in view on each side of a changed one.
const CONTEXT_LINES: usize = 2;
const TEXT_QUOTES: &str = r#"""""#;

/// What the two sides hold in one place. At least one holds something.
type EachSide<T> = [Option<T>; 2];

/// Where a value stands in its parent.
#[derive(Clone, Copy)]
enum Position<'k> {
    Property(&'k str),
    Element,
}

#[derive(Default)]
pub(super) struct Aligner {
    rows: Vec<DiffRow>,
    /// The rows of the values that AWS's differences name, by address: equal values are many.
    spans: HashMap<*const Value, Option<Range<usize>>, FixedState>,
    pairer: Pairer,
    text_budget: StepBudget,
}

impl Aligner {
    pub(super) fn new<'a>(pairer: Pairer, watched: impl Iterator<Item = &'a Value>) -> Self {
        Self {
            pairer,
            spans: watched.map(|value| (ptr::from_ref(value), None)).collect(),
            ..Self::default()
        }
    }

    pub(super) fn span_of(&self, value: &Value) -> Option<Range<usize>> {
        self.spans.get(&ptr::from_ref(value))?.clone()
    }

    pub(super) fn rows(&self) -> &[DiffRow] {
        &self.rows
    }

    pub(super) fn into_rows(self) -> Vec<DiffRow> {
        self.rows
    }

    /// The outermost braces get no rows.
    pub(super) fn documents(&mut self, expected: Option<&Value>, actual: Option<&Value>) {
        match each([expected, actual], Value::as_object) {
            Some(objects) => self.properties(0, objects, false),
            None => self.value(0, Position::Element, [expected, actual]),
        }
    }

    /// Shows a difference from its own values, under its path.
    pub(super) fn unplaced(
        &mut self,
        difference: &Difference,
        has_documents: bool,
    ) -> Range<usize> {
        let read = |text: &str| {
            parse(text).filter(|value| !value.is_string()).unwrap_or_else(|| text.into())
        };
        let expected = (difference.kind != DifferenceKind::Add).then(|| read(&difference.expected));
        let actual = (difference.kind != DifferenceKind::Remove).then(|| read(&difference.actual));
        let start = self.rows.len();
        self.value(0, Position::Property(&difference.path), [expected.as_ref(), actual.as_ref()]);
        if has_documents {
            self.remark(start, [Some("not in the properties that AWS sent"); 2]);
        }
        start..self.rows.len()
    }

    fn value(&mut self, depth: usize, position: Position<'_>, values: EachSide<&Value>) {
        let start = self.rows.len();
        let opened = values.map(|value| value.filter(|_| depth < DEEPEST_OPENED).and_then(open));
        let [expected, actual] =
            [opened[0].as_ref().or(values[0]), opened[1].as_ref().or(values[1])];
        let unlike = matches!(values, [Some(left), Some(right)] if left != right);
        let is_element = matches!(position, Position::Element);

        if !unlike && let Some(text) = one_line(expected.or(actual), is_element) {
            self.row(depth, position, values.map(|value| value.map(|_| text.as_str())));
        } else if let Some(objects) = each([expected, actual], Value::as_object) {
            self.block(depth, position, objects, ["{", "}"], |this| {
                this.properties(depth + 1, objects, is_element)
            });
        } else if let Some(lists) = each([expected, actual], Value::as_array) {
            self.block(depth, position, lists, ["[", "]"], |this| this.elements(depth + 1, lists));
        } else if let Some(texts) = each(values, Value::as_str)
            .filter(|texts| texts.iter().flatten().any(|text| is_multiline(text)))
        {
            self.block(depth, position, texts, [TEXT_QUOTES; 2], |this| {
                this.lines(depth + 1, texts[0], texts[1])
            });
            return self.record(values, start);
        } else {
            return self.unlike_shapes(depth, position, values);
        }

        if opened.iter().any(Option::is_some) {
            let only_spelling = unlike && expected == actual;
            let both_opened = opened.iter().all(Option::is_some);
            if let Some(row) =
                self.rows.get_mut(start).filter(|_| only_spelling || unlike && !both_opened)
            {
                row.kind = RowKind::Changed;
            }
            let remark = if only_spelling && both_opened {
                "JSON in a string, written differently"
            } else {
                "JSON in a string"
            };
            self.remark(start, opened.each_ref().map(|value| value.as_ref().map(|_| remark)));
        }
        self.record(values, start);
    }

    /// Two scalars share a row, as do values of two types if they are short.
    fn unlike_shapes(&mut self, depth: usize, position: Position<'_>, values: EachSide<&Value>) {
        let start = self.rows.len();
        match values.map(|value| value.and_then(compact)) {
            [Some(expected), Some(actual)] => {
                self.row(depth, position, [Some(&expected), Some(&actual)]);
                self.record(values, start);
            }
            _ => {
                self.value(depth, position, [values[0], None]);
                self.value(depth, position, [None, values[1]]);
            }
        }
    }

    fn properties(
        &mut self,
        depth: usize,
        objects: EachSide<&Map<String, Value>>,
        in_element: bool,
    ) {
        let [expected, actual] = objects;
        let is_new = |key: &&String| !expected.is_some_and(|object| object.contains_key(*key));
        let added = actual.into_iter().flat_map(Map::keys).filter(is_new);
        let is_small = objects.iter().flatten().all(|object| object.len() <= CONTEXT_PROPERTIES);
        for key in expected.into_iter().flat_map(Map::keys).chain(added) {
            let start = self.rows.len();
            self.value(depth, Position::Property(key), objects.map(|object| object?.get(key)));
            if in_element && let Some(row) = self.rows.get_mut(start) {
                row.outline.is_context =
                    row.outline.length == 1 && (is_small || NAME_KEYS.contains(&key.as_str()));
            }
        }
    }

    fn elements(&mut self, depth: usize, lists: EachSide<&Vec<Value>>) {
        let [expected, actual] = lists.map(|list| list.map_or(&[][..], Vec::as_slice));
        for slot in self.pairer.pair(expected, actual).slots() {
            let (left, right) = slot.indexes.left_and_right();
            let values = [
                left.and_then(|index| expected.get(index)),
                right.and_then(|index| actual.get(index)),
            ];
            let start = self.rows.len();
            self.value(depth, Position::Element, values);
            if slot.moved {
                let remarks = [left, right].map(|index| Some(format!("index {}", index?)));
                self.remark(start, remarks.each_ref().map(Option::as_deref));
                if let Some(row) = self.rows.get_mut(start).filter(|row| row.kind == RowKind::Same)
                {
                    row.kind = RowKind::Moved;
                }
            }
        }
    }

    /// Compares two texts line by line. Backslashes are doubled to keep them apart from escapes.
    pub(super) fn lines(&mut self, depth: usize, expected: Option<&str>, actual: Option<&str>) {
        let [old, new] = [expected, actual]
            .map(|text| text.into_iter().flat_map(|text| text.split('\n')).collect_vec());
        let end = (old.len()..old.len(), new.len()..new.len());
        let cell = |line: &str| DiffCell::new(visible(&line.replace('\\', r"\\")).into_owned());
        let mut done = 0;
        for (removed, added) in edits(&old, &new, &mut self.text_budget).into_iter().chain([end]) {
            let is_change = !removed.is_empty() || !added.is_empty();
            for (index, line) in old.iter().enumerate().take(removed.start).skip(done) {
                let is_context = done > 0 && index < done + CONTEXT_LINES
                    || is_change && index + CONTEXT_LINES >= removed.start;
                self.push(
                    depth,
                    [Some(cell(line)), Some(cell(line))],
                    Outline { length: 1, noun: "line", is_context },
                );
            }
            done = removed.end;
            let [removed, added] =
                [old.get(removed), new.get(added)].map(Option::unwrap_or_default);
            for (left, right) in removed.iter().zip_longest(added).map(EitherOrBoth::left_and_right)
            {
                let cells = [left, right].map(|line| line.copied().map(cell));
                self.push(depth, cells, Outline { length: 1, noun: "line", is_context: false });
            }
        }
    }

    fn block<T>(
        &mut self,
        depth: usize,
        position: Position<'_>,
        sides: EachSide<T>,
        [open, close]: [&str; 2],
        inside: impl FnOnce(&mut Self),
    ) {
        let start = self.rows.len();
        let on_each_side = |text| sides.each_ref().map(|side| side.as_ref().map(|_| text));
        self.row(depth, position, on_each_side(open));
        inside(self);
        self.row(depth, Position::Element, on_each_side(close));
        if let Some(closing) = self.rows.last_mut() {
            closing.outline.is_context = true;
        }
        let length = self.rows.len() - start;
        if let Some(row) = self.rows.get_mut(start) {
            row.outline.length = length;
        }
    }

    fn row(&mut self, depth: usize, position: Position<'_>, texts: EachSide<&str>) {
        let (key, noun) = match position {
            Position::Property(key) => (Some(escaped(key)), "property"),
            Position::Element => (None, "item"),
        };
        let cell = |text: &str| match &key {
            Some(key) => DiffCell::new(["\"", key, "\": ", text].concat()),
            None => DiffCell::new(text.to_owned()),
        };
        let cells = texts.map(|text| text.map(cell));
        self.push(depth, cells, Outline { length: 1, noun, is_context: false });
    }

    fn push(
        &mut self,
        depth: usize,
        [mut expected, mut actual]: EachSide<DiffCell>,
        outline: Outline,
    ) {
        let kind = match (&mut expected, &mut actual) {
            (Some(left), Some(right)) if left.text == right.text => RowKind::Same,
            (Some(left), Some(right)) => {
                emphasise(left, right, &mut self.text_budget);
                RowKind::Changed
            }
            (Some(_), None) => RowKind::Removed,
            (None, _) => RowKind::Added,
        };
        self.rows.push(DiffRow { depth, kind, expected, actual, outline });
    }

    /// Adds a remark to each side's first cell from row `start` on.
    fn remark(&mut self, start: usize, [expected, actual]: EachSide<&str>) {
        let rows = self.rows.get_mut(start..).unwrap_or_default();
        if let Some((cell, remark)) =
            rows.iter_mut().find_map(|row| row.expected.as_mut()).zip(expected)
        {
            cell.remark(remark);
        }
        if let Some((cell, remark)) =
            rows.iter_mut().find_map(|row| row.actual.as_mut()).zip(actual)
        {
            cell.remark(remark);
        }
    }

    /// Notes the rows from `start` on as those of `values`, and of all that a single row holds.
    fn record(&mut self, values: EachSide<&Value>, start: usize) {
        if self.spans.is_empty() {
            return;
        }
        let rows = start..self.rows.len();
        for value in values.into_iter().flatten() {
            for part in members(value).filter(|_| rows.len() == 1).chain([value]) {
                if let Some(span) = self.spans.get_mut(&ptr::from_ref(part)) {
                    *span = Some(rows.clone());
                }
            }
        }
    }
}

/// Both sides as one type, provided that every side that is there has it.
fn each<'a, T: ?Sized>(
    [expected, actual]: EachSide<&'a Value>,
    as_type: impl Fn(&'a Value) -> Option<&'a T>,
) -> Option<EachSide<&'a T>> {
    let convert =
        |side: Option<&'a Value>| side.map_or(Some(None), |value| as_type(value).map(Some));
    Some([convert(expected)?, convert(actual)?])
}
