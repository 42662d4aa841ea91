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
        if let PanePlace::Below { .. } = self.geometry.pane {
            view.divider(canvas, top);
            canvas.caption((1, top), geometry.inner_width, title);
        } else {
            view.frame(canvas, title);
        }
        view.page_lines(canvas, top + 1, &pane.about);
        match &pane.resource {
            Some(page) => view.detail_content(canvas, page, top + 1 + pane.about.len()),
            None if pane.cut > 0 => {
                let more = view.dim(text::count(pane.cut, "more line"));
                let width = more.width() + 2;
                canvas.caption(
                    ((left + 1 + geometry.inner_width).saturating_sub(width), top),
                    width,
                    more,
                );
            }
            None => {}
        }
    }
}
