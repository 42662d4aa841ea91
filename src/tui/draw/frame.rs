//! The box around a screen, and what is written in its borders.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear};

use super::{Canvas, View, plain, span};
use crate::text;
use crate::tui::app::list::Rows;
use crate::tui::app::overlay::Overlay;

/// What narrows and orders a list, for its bottom border.
pub struct ListSettings<'a> {
    pub status: Option<&'a str>,
    pub order: &'a str,
}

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
        canvas.frame((0, geometry.frame_top), size, self.theme.dim());
        canvas.caption((1, geometry.frame_top), geometry.inner_width, title);
    }

    pub(in crate::tui) fn bottom(self) -> usize {
        self.geometry.frame_top + self.geometry.inner_height + 1
    }

    pub(in crate::tui) fn divider(self, canvas: &mut Canvas<'_>, y: usize) {
        let rule = format!("├{}┤", "─".repeat(self.geometry.inner_width));
        canvas.line((0, y), self.geometry.inner_width + 2, span(rule, self.theme.dim()).into());
    }

    /// Writes at the right end of the bottom border.
    pub(in crate::tui) fn corner(self, canvas: &mut Canvas<'_>, line: Line<'_>) -> usize {
        let width = (line.width() + 2).min(self.geometry.inner_width);
        canvas.caption((self.geometry.inner_width + 1 - width, self.bottom()), width, line);
        width
    }

    /// The active filters with the count they hide, the marks, the order and the position.
    pub(in crate::tui) fn list_status(
        self,
        canvas: &mut Canvas<'_>,
        rows: &dyn Rows,
        settings: &ListSettings<'_>,
    ) {
        let (theme, cursor) = (self.theme, rows.cursor());
        let position = format!(
            "{}/{}",
            text::number((cursor.at + 1).min(cursor.shown)),
            text::number(cursor.shown)
        );
        let order = Some(settings.order).filter(|it| !it.is_empty()).map(|it| format!("{it} · "));
        let corner =
            self.corner(canvas, span(order.unwrap_or_default() + &position, theme.dim()).into());

        let room = self.geometry.inner_width.saturating_sub(corner);
        let typing = matches!(self.app.overlay, Some(Overlay::Filter));
        let mut parts: Vec<Vec<Span<'_>>> = Vec::new();
        if typing || cursor.is_filtered() {
            let query = self.input(&cursor.query, room / 2, typing);
            parts.push([span("/", theme.accent())].into_iter().chain(query).collect());
        }
        parts.extend(cursor.fuzzy.then(|| vec![span("fuzzy", theme.warning())]));
        parts.extend(settings.status.map(|it| vec![span(format!("only {it}"), theme.accent())]));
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
        canvas.caption((1, self.bottom()), room, self.dotted(parts));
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
