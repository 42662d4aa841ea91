//! Draws the dashboard from `&App`. The time for a frame depends only on the rows in view.

pub(super) mod cells;
mod chrome;
pub(super) mod frame;
mod overlay;
mod pane;
pub(super) mod table;
pub mod theme;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Widget};

use self::theme::Theme;
use crate::text;
use crate::tui::app::{App, Click, ClickArea, Geometry};

/// Returns what can be clicked in the frame.
pub fn draw(frame: &mut Frame<'_>, app: &App, theme: Theme) -> Vec<ClickArea> {
    let view = View { app, theme, geometry: app.geometry() };
    let mut canvas = Canvas { buffer: frame.buffer_mut(), click_areas: Vec::new() };
    view.header(&mut canvas);
    app.screen().draw(view, &mut canvas);
    view.overlay(&mut canvas);
    view.footer(&mut canvas);
    canvas.click_areas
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
    buffer: &'a mut Buffer,
    click_areas: Vec<ClickArea>,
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

    /// Gives a part of a line one style, whatever it had.
    pub fn restyle(&mut self, at: (usize, usize), width: usize, style: Style) {
        self.render(at, (width, 1), Block::new().style(Style::reset().patch(style)));
    }

    pub fn on_click(&mut self, (x, line): (usize, usize), width: usize, click: Click) {
        self.click_areas.push(ClickArea { line, columns: x..x + width, click });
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
