//! Draws the dashboard from `&App`. The time for a frame depends only on the rows in view.

pub(super) mod cells;
mod chrome;
pub(super) mod frame;
mod overlay;
mod row_details;
pub(super) mod table;
pub mod theme;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use self::theme::Theme;
use crate::text;
use crate::tui::app::{App, Geometry};
use crate::tui::screen::Screen;

pub fn draw(frame: &mut Frame<'_>, app: &App, theme: Theme) {
    let view = View { app, theme, geometry: app.geometry() };
    let mut canvas = Canvas { buffer: frame.buffer_mut() };
    view.header(&mut canvas);
    match app.screen() {
        Screen::Stacks(screen) if screen.set.is_some() => view.instances(&mut canvas, screen),
        Screen::Stacks(screen) => view.stacks(&mut canvas, screen),
        Screen::StackSets(screen) => view.stack_sets(&mut canvas, screen),
        Screen::Findings(screen) => view.findings(&mut canvas, screen),
        Screen::Coverage(screen) => view.coverage(&mut canvas, screen),
        Screen::Changes(screen) => view.changes(&mut canvas, screen),
        Screen::History(screen) => view.history(&mut canvas, screen),
        Screen::Resources(screen) => view.resources(&mut canvas, screen),
        Screen::Detail(screen) => view.detail(&mut canvas, screen),
    }
    view.overlay(&mut canvas);
    view.footer(&mut canvas);
}

/// What every part of a frame is drawn from.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub app: &'a App,
    pub theme: Theme,
    pub geometry: Geometry,
}

/// A buffer that clips, so that no window is too small to draw in.
pub(super) struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
}

impl Canvas<'_> {
    pub fn width(&self) -> usize {
        self.buffer.area.width.into()
    }

    pub fn height(&self) -> usize {
        self.buffer.area.height.into()
    }

    pub fn render(
        &mut self,
        (x, y): (usize, usize),
        (width, height): (usize, usize),
        widget: impl Widget,
    ) {
        let short = |value: usize| u16::try_from(value).unwrap_or(u16::MAX);
        let area = Rect::new(short(x), short(y), short(width), short(height));
        let area = area.intersection(self.buffer.area);
        if !area.is_empty() {
            widget.render(area, self.buffer);
        }
    }

    /// Draws a line within `width` columns, with an ellipsis if it is cut.
    pub fn line(&mut self, at: (usize, usize), width: usize, line: Line<'_>) {
        self.render(at, (width, 1), fit(line, width));
    }
}

/// The only way that text gets onto the screen, so nothing from AWS can act as a control code.
pub(super) fn span(content: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(text::visible(content.as_ref()).into_owned(), style)
}

pub(super) fn plain(content: impl AsRef<str>) -> Span<'static> {
    span(content, Style::new())
}

fn fit(mut line: Line<'_>, width: usize) -> Line<'_> {
    if line.width() <= width {
        return line;
    }
    let mut room = width;
    let overflowing = line.spans.iter().position(|span| {
        let overflows = span.width() >= room;
        room -= if overflows { 0 } else { span.width() };
        overflows
    });
    if let Some(at) = overflowing {
        line.spans.truncate(at + 1);
        if let Some(last) = line.spans.last_mut() {
            last.content = text::cut(&format!("{}…", last.content), room).into_owned().into();
        }
    }
    line
}
