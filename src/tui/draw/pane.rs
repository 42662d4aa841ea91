//! The pane about the selected row, beside its list or below it.

use ratatui::text::Line;

use super::{Canvas, View};
use crate::text;
use crate::tui::app::PanePlace;

impl View<'_> {
    /// Draws it under this title, or else under the selected resource's.
    pub(in crate::tui) fn pane(self, canvas: &mut Canvas<'_>, title: Option<Line<'static>>) {
        let Some(geometry) = self.geometry.of_pane() else { return };
        let (view, pane) = (Self { geometry, ..self }, &self.app.pane);
        let resource = pane.resource.as_ref().and_then(|page| view.resource_title(page));
        let title = title.or(resource).unwrap_or_default();
        let (left, top) = (geometry.frame_left, geometry.frame_top);
        let is_below = matches!(self.geometry.pane, PanePlace::Below { .. });
        let remark = match &pane.resource {
            Some(page) if is_below => {
                view.pane_legend(page, geometry.inner_width.saturating_sub(title.width() + 5))
            }
            None if pane.cut > 0 => view.dim(text::count(pane.cut, "more line")),
            _ => Line::default(),
        };
        if is_below {
            view.divider(canvas, top);
        } else {
            view.frame(canvas, Line::default());
        }
        let taken = if remark.width() > 0 { remark.width() + 2 } else { 0 };
        let room = geometry.inner_width.saturating_sub(taken);
        canvas.caption((left + 1, top), room, title);
        canvas.caption((left + 1 + room, top), taken, remark);
        view.page_lines(canvas, top + 1, &pane.about);
        if let Some(page) = &pane.resource {
            view.detail_content(canvas, page, top + 1 + pane.about.len());
        }
    }
}
