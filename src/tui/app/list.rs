//! A filtered, scrolled list. The selection is stored by key, so it follows its row when rows move.

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::Range;

use tui_input::Input;

use super::order::{Order, Sorting};
use super::search::{Matches, SearchIndex};

/// A step through rows or lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    By(isize),
    To(usize),
}

impl Motion {
    /// Where it ends, from `at`, in `0..=last`.
    pub fn from(self, at: usize, last: usize) -> usize {
        match self {
            Self::By(step) => at.saturating_add_signed(step),
            Self::To(target) => target,
        }
        .min(last)
    }
}

/// The part of a list that does not depend on what its rows are.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub query: Input,
    pub sorting: Sorting,
    /// Positions among the rows shown.
    pub at: usize,
    pub top: usize,
    /// How many rows are shown, and how many there would be without any filter.
    pub shown: usize,
    pub total: usize,
    /// Until the user has touched the list, the cursor stays on whatever comes first.
    pub held: bool,
    /// No row contains the query's words, so those shown are fuzzy matches.
    pub fuzzy: bool,
}

impl Cursor {
    pub fn is_filtered(&self) -> bool {
        !self.query.value().is_empty()
    }

    pub fn go(&mut self, motion: Motion) {
        self.held = true;
        self.at = motion.from(self.at, self.shown.saturating_sub(1));
    }

    /// Scrolls as little as keeps the cursor within `height` rows.
    pub fn reveal(&mut self, height: usize) {
        let lowest = self.at.saturating_sub(height.saturating_sub(1));
        self.top = self.top.clamp(lowest, self.at).min(self.shown.saturating_sub(height));
    }

    pub fn window(&self, height: usize) -> Range<usize> {
        self.top.min(self.shown)..self.top.saturating_add(height).min(self.shown)
    }
}

/// What identifies a row.
pub trait RowKey: Clone + Eq + Hash {
    /// The position of the row's data in the assessment, if that is known.
    fn locality(&self) -> usize {
        0
    }
}

impl RowKey for usize {
    fn locality(&self) -> usize {
        *self
    }
}

/// Reads the rows in memory order. In sorted order, each would cost several cache misses.
fn texts_of<K: RowKey>(rows: &[K], write: impl Fn(&K, &mut String)) -> SearchIndex {
    let mut rows: Vec<_> = rows.iter().cloned().enumerate().collect();
    rows.sort_unstable_by_key(|(_, key)| key.locality());
    SearchIndex::new(rows, |key, out| write(&key, out))
}

#[derive(Clone, Debug)]
pub struct List<K> {
    pub cursor: Cursor,
    marks: HashSet<K>,
    /// The rows that pass the status filter, in order.
    candidates: Vec<K>,
    /// The searchable text of each candidate. Built only once there is a query.
    texts: Option<SearchIndex>,
    /// Positions in `candidates`.
    shown: Vec<usize>,
    /// A row has contained the query. When that row goes, no fuzzy match may take its place.
    has_matched: bool,
}

impl<K> Default for List<K> {
    fn default() -> Self {
        Self {
            cursor: Cursor::default(),
            marks: HashSet::new(),
            candidates: Vec::new(),
            texts: None,
            shown: Vec::new(),
            has_matched: false,
        }
    }
}

impl<K: RowKey> List<K> {
    pub fn sorted_by(order: Order) -> Self {
        let cursor = Cursor { sorting: Sorting::by(order), ..Cursor::default() };
        Self { cursor, ..Self::default() }
    }

    /// Replaces the rows. `total` counts also those that the status filter left out.
    pub fn fill(&mut self, rows: Vec<K>, total: usize, text: impl Fn(&K, &mut String)) {
        let selected = self.pinned().cloned();
        self.candidates = rows;
        self.cursor.total = total;
        self.texts = None;
        self.show(selected.as_ref(), text);
    }

    /// Applies a changed query to the same rows, and starts again from the best match.
    pub fn search(&mut self, text: impl Fn(&K, &mut String)) {
        let cleared = self.cursor.query.value().is_empty();
        let selected = self.pinned().filter(|_| cleared).cloned();
        (self.cursor.held, self.has_matched) = (selected.is_some(), false);
        self.show(selected.as_ref(), text);
    }

    fn show(&mut self, selected: Option<&K>, text: impl Fn(&K, &mut String)) {
        let query = self.cursor.query.value().trim();
        let Matches { rows, fuzzy } = match query {
            "" => Matches { rows: (0..self.candidates.len()).collect(), fuzzy: false },
            _ => self.texts.get_or_insert_with(|| texts_of(&self.candidates, text)).find(query),
        };
        self.has_matched |= !fuzzy && !rows.is_empty();
        (self.shown, self.cursor.fuzzy) =
            if fuzzy && self.has_matched { (Vec::new(), false) } else { (rows, fuzzy) };
        self.cursor.shown = self.shown.len();
        if !selected.is_some_and(|key| self.select(key)) {
            let at = if self.cursor.held { self.cursor.at } else { 0 };
            self.cursor.at = at.min(self.shown.len().saturating_sub(1));
        }
    }

    /// Moves the cursor to `key`, if it is shown.
    pub fn select(&mut self, key: &K) -> bool {
        let found = self.rows().position(|row| row == key);
        if let Some(at) = found {
            self.cursor.go(Motion::To(at));
        }
        found.is_some()
    }

    pub fn rows(&self) -> impl Iterator<Item = &K> {
        self.shown.iter().filter_map(|&at| self.candidates.get(at))
    }

    pub fn row(&self, at: usize) -> Option<&K> {
        self.candidates.get(*self.shown.get(at)?)
    }

    /// The rows in view, with their positions.
    pub fn window(&self, height: usize) -> impl Iterator<Item = (usize, &K)> {
        self.cursor.window(height).filter_map(|at| Some((at, self.row(at)?)))
    }

    pub fn selected(&self) -> Option<&K> {
        self.row(self.cursor.at)
    }

    /// The row that stays under the cursor even if the status filter would now hide it.
    pub fn pinned(&self) -> Option<&K> {
        self.selected().filter(|_| self.cursor.held)
    }

    pub fn is_marked(&self, key: &K) -> bool {
        self.marks.contains(key)
    }

    /// Of the rows shown: `all`, or those marked, or else the selected one.
    pub fn chosen(&self, all: bool) -> Vec<K> {
        if all || !self.marks.is_empty() {
            let marked: Vec<K> =
                self.rows().filter(|key| all || self.is_marked(key)).cloned().collect();
            if !marked.is_empty() {
                return marked;
            }
        }
        self.selected().cloned().into_iter().collect()
    }
}

/// What keys can do to any list.
pub trait Rows {
    fn cursor(&self) -> &Cursor;
    fn cursor_mut(&mut self) -> &mut Cursor;
    fn toggle_mark(&mut self);
    fn marked(&self) -> usize;
    fn clear_marks(&mut self);
}

impl<K: RowKey> Rows for List<K> {
    fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    fn cursor_mut(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn toggle_mark(&mut self) {
        if let Some(key) = self.selected().cloned()
            && !self.marks.remove(&key)
        {
            self.marks.insert(key);
        }
        self.cursor.go(Motion::By(1));
    }

    fn marked(&self) -> usize {
        self.marks.len()
    }

    fn clear_marks(&mut self) {
        self.marks.clear();
    }
}

/// The value after `current` in `all`. After the last comes the first.
pub fn cycle<T: Copy + PartialEq>(all: &[T], current: T) -> T {
    let after = all.iter().skip_while(|&&value| value != current).nth(1);
    after.or(all.first()).copied().unwrap_or(current)
}
