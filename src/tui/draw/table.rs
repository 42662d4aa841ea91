//! A table that gives its width first to what matters, and drops the rest on a narrow screen.

use itertools::Itertools;
use ratatui::layout::Alignment;
use ratatui::style::Style;
use ratatui::text::Line;

use super::{Canvas, View, plain, span};
use crate::mask;
use crate::text;
use crate::tui::app::Click;
use crate::tui::app::list::{List, RowKey};
use crate::tui::app::order::Order;

const GAP: usize = 2;
/// For the cursor and the mark.
const GUTTER: usize = 2;
/// A headline of this many characters is whole before anything less important gets a column.
const HEADLINE: usize = 45;

#[derive(Clone, Copy)]
pub struct Column {
    title: &'static str,
    /// Its width on the narrowest screen, before optional columns get room, and at most.
    least: usize,
    wanted: usize,
    most: usize,
    alignment: Alignment,
    /// An optional column is shown if it fits, the lowest rank first.
    rank: Option<u8>,
    order: Option<Order>,
}

impl Column {
    pub const fn fixed(title: &'static str, width: usize) -> Self {
        let (alignment, rank, order) = (Alignment::Left, None, None);
        Self { title, least: width, wanted: width, most: width, alignment, rank, order }
    }

    pub const fn number(title: &'static str, width: usize) -> Self {
        Self { alignment: Alignment::Right, ..Self::fixed(title, width) }
    }

    /// Never wider than the `longest` text in it, or than its title.
    pub fn text(title: &'static str, longest: usize, least: usize, wanted: usize) -> Self {
        let most = longest.max(title.len() + 1);
        Self { wanted: wanted.min(most), most, ..Self::fixed(title, least.min(most)) }
    }

    pub fn headline(title: &'static str) -> Self {
        Self::text(title, usize::MAX, 24, HEADLINE)
    }

    /// For a column whose text comes after this many columns of something else.
    pub const fn after(self, lead: usize) -> Self {
        Self { least: self.least + lead, wanted: self.wanted + lead, ..self }
    }

    pub const fn optional(self, rank: u8) -> Self {
        Self { rank: Some(rank), ..self }
    }

    pub const fn only_if(self, is_wanted: bool) -> Self {
        if is_wanted { self } else { Self { least: 0, wanted: 0, most: 0, ..self } }
    }

    /// A click on its title sorts the rows in this order.
    pub const fn sorts(self, order: Order) -> Self {
        Self { order: Some(order), ..self }
    }
}

/// Columns with their widths in one frame.
pub struct Table<const N: usize> {
    columns: [Column; N],
    /// Zero for those left out.
    widths: [usize; N],
    /// Every column that is not optional has the width that it wants.
    pub has_wanted_widths: bool,
}

impl<const N: usize> Table<N> {
    pub fn new(columns: [Column; N], frame: usize) -> Self {
        let mut widths = columns.map(|column| if column.rank.is_none() { column.least } else { 0 });
        let used: usize = widths.iter().filter(|&&width| width > 0).map(|width| width + GAP).sum();
        // On a very narrow screen the widest column shrinks, so that none is pushed out.
        for _ in frame + GAP..used + GUTTER + 1 {
            if let Some(widest) = widths.iter_mut().filter(|width| **width > 1).max() {
                *widest -= 1;
            }
        }
        let mut spare = (frame + GAP).saturating_sub(used + GUTTER + 1);
        grow(&mut widths, columns.map(|column| column.wanted), &mut spare);
        let has_wanted_widths =
            columns.iter().zip(widths).all(|(column, width)| width == 0 || width == column.wanted);
        let optional = columns.iter().enumerate().filter(|(_, column)| column.rank.is_some());
        for (at, column) in optional.sorted_by_key(|(_, column)| column.rank) {
            if column.least > 0 && column.least + GAP <= spare {
                (widths[at], spare) = (column.least, spare - column.least - GAP);
            }
        }
        grow(&mut widths, columns.map(|column| column.most), &mut spare);
        Self { columns, widths, has_wanted_widths }
    }

    pub fn width_of(&self, column: usize) -> usize {
        self.widths.get(column).copied().unwrap_or(0)
    }

    pub fn has(&self, order: Order) -> bool {
        self.placed(0).any(|(_, column, ..)| column.order == Some(order))
    }

    /// The position, column, left edge and width of each column that is shown.
    fn placed(&self, left: usize) -> impl Iterator<Item = (usize, Column, usize, usize)> {
        let shown = self.columns.into_iter().zip(self.widths).enumerate();
        shown.filter(|(_, (_, width))| *width > 0).scan(left, |x, (at, (column, width))| {
            Some((at, column, std::mem::replace(x, *x + width + GAP), width))
        })
    }
}

/// Shares `spare` evenly among the columns that are shown, each up to its limit.
fn grow<const N: usize>(widths: &mut [usize; N], limits: [usize; N], spare: &mut usize) {
    loop {
        let growing =
            widths.iter_mut().zip(limits).filter(|(width, limit)| (1..*limit).contains(*width));
        match growing.take(*spare).map(|(width, _)| *width += 1).count() {
            0 => return,
            grown => *spare -= grown,
        }
    }
}

impl View<'_> {
    pub(in crate::tui) fn table<K: RowKey, const N: usize>(
        self,
        canvas: &mut Canvas<'_>,
        list: &List<K>,
        table: &Table<N>,
        cells: impl Fn(usize, &K) -> Option<[Line<'static>; N]>,
    ) {
        let (theme, geometry) = (self.theme, self.geometry);
        let row = |canvas: &mut Canvas<'_>, y: usize, mut cells: [Line<'static>; N]| {
            for (at, column, x, width) in table.placed(1 + GUTTER) {
                let room = width.min((geometry.inner_width + 1).saturating_sub(x));
                canvas.line(
                    (x, y),
                    room,
                    std::mem::take(&mut cells[at]).alignment(column.alignment),
                );
            }
        };
        if geometry.inner_height > 0 {
            let (y, sorting) = (geometry.first_row() - 1, list.cursor.sorting);
            let title = |column: Column| match column.order == Some(sorting.order) {
                true => span(column.title, Style::new().underlined()).into(),
                false => self.dim(column.title),
            };
            row(canvas, y, table.columns.map(title));
            for (_, column, x, width) in table.placed(1 + GUTTER) {
                if let Some(order) = column.order {
                    canvas.on_click((x, y), width, Click::Sort(order));
                }
            }
        }
        for (y, (at, key)) in (geometry.first_row()..).zip(list.window(geometry.rows)) {
            let is_selected = at == list.cursor.at;
            let gutter =
                [if is_selected { '▶' } else { ' ' }, if list.is_marked(key) { '●' } else { ' ' }];
            canvas.line((1, y), GUTTER, span(String::from_iter(gutter), theme.accent()).into());
            if let Some(cells) = cells(at, key) {
                row(canvas, y, cells);
            }
            if is_selected {
                canvas.restyle((1, y), geometry.inner_width, theme.selected());
            }
            canvas.on_click((1, y), geometry.inner_width, Click::Row(at));
        }
    }

    /// Says why a list has no rows, if it has none. An empty list must not look like a clean
    /// result.
    pub(in crate::tui) fn empty_list<K>(
        self,
        canvas: &mut Canvas<'_>,
        list: &List<K>,
        why: impl FnOnce() -> String,
    ) {
        if list.cursor.shown > 0 {
            return;
        }
        let why = match self.app.search_progress() {
            Some(progress) => format!("{} {}", self.spinner(), mask::text(&progress)),
            None if list.cursor.total > 0 => "Nothing matches the filter.".to_owned(),
            None => why(),
        };
        let width = self.geometry.inner_width.saturating_sub(2 * GUTTER);
        let lines = why.lines().flat_map(|paragraph| text::wrap(paragraph, width));
        let lines = lines.take(self.geometry.rows.saturating_sub(1));
        for (y, line) in (self.geometry.first_row() + 1..).zip(lines) {
            canvas.line((1 + GUTTER, y), width, plain(line).into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_headline_is_whole_before_an_optional_column_gets_room() {
        let widths = |frame| {
            let type_column = Column::fixed("TYPE", 20).optional(1);
            let age = Column::fixed("AGE", 4).optional(0);
            Table::new(
                [Column::text("NAME", 20, 10, 30), Column::headline(""), type_column, age],
                frame,
            )
            .widths
        };
        assert_eq!(widths(35), [10, 20, 0, 0]);
        assert_eq!(widths(50), [16, 29, 0, 0]);
        assert_eq!(widths(75), [20, 50, 0, 0]);
        assert_eq!(widths(76), [20, 45, 0, 4]);
        assert_eq!(widths(110), [20, 57, 20, 4]);
    }
}
