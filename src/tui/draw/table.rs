//! A table that drops its least important columns on a narrow screen.

use ratatui::layout::Alignment;
use ratatui::text::Line;

use super::{Canvas, View, span};
use crate::mask;
use crate::text;
use crate::tui::app::list::{List, RowKey};

const GAP: usize = 2;
/// For the cursor and the mark.
const GUTTER: usize = 3;

#[derive(Clone, Copy)]
pub struct Column {
    title: &'static str,
    least: usize,
    most: usize,
    alignment: Alignment,
    /// It is shown only in a frame at least this wide.
    from: usize,
    is_name: bool,
}

impl Column {
    pub const fn fixed(title: &'static str, width: usize) -> Self {
        Self {
            title,
            least: width,
            most: width,
            alignment: Alignment::Left,
            from: 0,
            is_name: false,
        }
    }

    pub const fn growing(title: &'static str, least: usize, most: usize) -> Self {
        Self { most, ..Self::fixed(title, least) }
    }

    pub const fn number(title: &'static str, width: usize) -> Self {
        Self { alignment: Alignment::Right, ..Self::fixed(title, width) }
    }

    pub const fn from(self, from: usize) -> Self {
        Self { from, ..self }
    }

    pub const fn only_if(self, wanted: bool) -> Self {
        if wanted { self } else { self.from(usize::MAX) }
    }

    /// The column that is highlighted in the selected row.
    pub const fn name(self) -> Self {
        Self { is_name: true, ..self }
    }
}

/// The width of each column; zero for those left out. Spare room is shared evenly.
fn widths<const N: usize>(columns: &[Column; N], frame: usize) -> [usize; N] {
    let mut widths = columns.map(|column| if frame >= column.from { column.least } else { 0 });
    let used: usize = widths.iter().filter(|&&width| width > 0).map(|width| width + GAP).sum();
    let mut spare = (frame + GAP).saturating_sub(used + GUTTER + 1);
    loop {
        let growing =
            widths.iter_mut().zip(columns).filter(|(width, it)| (1..it.most).contains(*width));
        let grown = growing.take(spare).map(|(width, _)| *width += 1).count();
        if grown == 0 {
            return widths;
        }
        spare -= grown;
    }
}

impl View<'_> {
    pub(in crate::tui) fn table<K: RowKey, const N: usize>(
        self,
        canvas: &mut Canvas<'_>,
        list: &List<K>,
        columns: &[Column; N],
        cells: impl Fn(usize, &K) -> Option<[Line<'static>; N]>,
    ) {
        let (theme, geometry) = (self.theme, self.geometry);
        let widths = widths(columns, geometry.inner_width);
        let row = |canvas: &mut Canvas<'_>, y: usize, cells: [Line<'static>; N], selected: bool| {
            let mut x = 1 + GUTTER;
            for ((mut cell, column), width) in cells.into_iter().zip(columns).zip(widths) {
                if width == 0 {
                    continue;
                }
                if selected && column.is_name {
                    cell.spans.iter_mut().for_each(|it| it.style = theme.badge(theme.accent()));
                }
                let room = width.min((geometry.inner_width + 1).saturating_sub(x));
                canvas.line((x, y), room, cell.alignment(column.alignment));
                x += width + GAP;
            }
        };
        if geometry.inner_height > 0 {
            row(
                canvas,
                geometry.first_row() - 1,
                columns.map(|it| span(it.title, theme.dim()).into()),
                false,
            );
        }
        for (y, (at, key)) in (geometry.first_row()..).zip(list.window(geometry.rows)) {
            let selected = at == list.cursor.at;
            let gutter =
                [if selected { '▶' } else { ' ' }, if list.is_marked(key) { '●' } else { ' ' }];
            canvas.line((1, y), GUTTER, span(String::from_iter(gutter), theme.accent()).into());
            cells(at, key).into_iter().for_each(|cells| row(canvas, y, cells, selected));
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
        let lines = text::wrap(&why, width).into_iter().take(self.geometry.rows.saturating_sub(1));
        for (y, line) in (self.geometry.first_row() + 1..).zip(lines) {
            canvas.line((1 + GUTTER, y), width, super::plain(line).into());
        }
    }
}
