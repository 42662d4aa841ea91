//! The box around a screen, and what is written in its borders.

use itertools::Itertools;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear};

use super::{Canvas, View, plain, span};
use crate::text;
use crate::text::page::PageLine;
use crate::tui::app::Geometry;
use crate::tui::app::list::Rows;
use crate::tui::app::overlay::Overlay;

impl Canvas<'_> {
    pub(in crate::tui) fn frame(
        &mut self,
        at: (usize, usize),
        size: (usize, usize),
        border: Style,
    ) {
        self.render(at, size, Clear);
        self.render(
            at,
            size,
            Block::bordered().border_type(BorderType::Rounded).border_style(border),
        );
    }

    /// Writes into a border, with a space on either side.
    pub(in crate::tui) fn caption(&mut self, (x, y): (usize, usize), width: usize, line: Line<'_>) {
        let used = line.width().min(width.saturating_sub(2));
        if used > 0 {
            self.render((x, y), (used + 2, 1), Clear);
            self.line((x + 1, y), used, line);
        }
    }
}

impl View<'_> {
    pub(in crate::tui) fn frame(self, canvas: &mut Canvas<'_>, title: Line<'_>) {
        let geometry = self.geometry;
        let size = (geometry.inner_width + 2, geometry.inner_height + 2);
        canvas.frame((geometry.frame_left, geometry.frame_top), size, self.theme.dim());
        canvas.caption((geometry.frame_left + 1, geometry.frame_top), geometry.inner_width, title);
    }

    pub(in crate::tui) fn divider(self, canvas: &mut Canvas<'_>, y: usize) {
        let Geometry { frame_left, inner_width, .. } = self.geometry;
        let rule = format!("├{}┤", "─".repeat(inner_width));
        canvas.render((frame_left, y), (inner_width + 2, 1), Clear);
        canvas.line((frame_left, y), inner_width + 2, self.dim(rule));
    }

    /// Writes at the right end of the bottom border.
    pub(in crate::tui) fn corner(self, canvas: &mut Canvas<'_>, line: Line<'_>) -> usize {
        let geometry = self.geometry;
        let width = (line.width() + 2).min(geometry.inner_width);
        let x = geometry.frame_left + geometry.inner_width + 1 - width;
        canvas.caption((x, geometry.bottom()), width, line);
        width
    }

    /// Draws lines of a page inside the frame, from line `top` on.
    pub(in crate::tui) fn page_lines<'a>(
        self,
        canvas: &mut Canvas<'_>,
        top: usize,
        lines: impl IntoIterator<Item = &'a PageLine>,
    ) {
        let (x, width) =
            (self.geometry.frame_left + 2, self.geometry.inner_width.saturating_sub(2));
        for (y, line) in (top..self.geometry.bottom()).zip(lines) {
            canvas.line((x, y), width, self.page_line(line));
        }
    }

    /// The active filters with the count they hide and the marks; then `remark`, the order and the
    /// position.
    pub(in crate::tui) fn list_status(
        self,
        canvas: &mut Canvas<'_>,
        rows: &dyn Rows,
        status: Option<&str>,
        remark: Option<String>,
    ) {
        let (theme, cursor) = (self.theme, rows.cursor());
        let position = format!(
            "{}/{}",
            text::number((cursor.at + 1).min(cursor.shown)),
            text::number(cursor.shown)
        );
        let mut corner = remark.into_iter().chain([cursor.sorting.label(), position]);
        let corner = self.corner(canvas, self.dim(corner.join(" · ")));

        let room = self.geometry.inner_width.saturating_sub(corner);
        let typing = matches!(self.app.overlay, Some(Overlay::Filter));
        let mut parts: Vec<Vec<Span<'_>>> = Vec::new();
        if typing || cursor.is_filtered() {
            let query = self.input(&cursor.query, room / 2, typing);
            parts.push([span("/", theme.accent())].into_iter().chain(query).collect());
        }
        parts.extend(cursor.fuzzy.then(|| vec![span("fuzzy", theme.warning())]));
        parts.extend(status.map(|status| vec![span(format!("only {status}"), theme.accent())]));
        if !parts.is_empty() {
            let hidden = text::number(cursor.total.saturating_sub(cursor.shown));
            parts.push(vec![span(format!("{hidden} hidden"), theme.warning())]);
        }
        if rows.marked() > 0 {
            parts.push(vec![span(
                format!("{} marked", text::number(rows.marked())),
                theme.accent(),
            )]);
        }
        canvas.caption((1, self.geometry.bottom()), room, self.dotted(parts));
    }

    /// A text field's end of at most `width` columns, with a block cursor if it is being typed in.
    pub(in crate::tui) fn input(
        self,
        input: &tui_input::Input,
        width: usize,
        active: bool,
    ) -> Vec<Span<'static>> {
        let mut characters = input.value().chars();
        let before: String = characters.by_ref().take(input.cursor()).collect();
        let skipped = before.chars().count().saturating_sub(width.saturating_sub(2));
        let before: String = before.chars().skip(skipped).collect();
        let under = match characters.next() {
            next if active => span(next.unwrap_or(' ').to_string(), self.theme.badge(Style::new())),
            next => plain(next.map(String::from).unwrap_or_default()),
        };
        vec![plain(before), under, plain(characters.as_str())]
    }

    pub(in crate::tui) fn dotted<'a>(
        self,
        parts: impl IntoIterator<Item = Vec<Span<'a>>>,
    ) -> Line<'a> {
        let dot = vec![span(" · ", self.theme.dim())];
        itertools::intersperse(parts, dot).flatten().collect()
    }
}
