//! The pane that follows the cursor: what the screen says about the selected row, and for a
//! resource a small form of its page.

use super::{App, PanePlace};
use crate::text::page::{PageLine, Tone};
use crate::tui::screen::ScreenLayout;
use crate::tui::screen::detail::{DetailForm, DetailScreen};

#[derive(Default)]
pub struct Pane {
    pub about: Vec<PageLine>,
    /// How many more lines `about` would have, given the room.
    pub cut: usize,
    pub resource: Option<DetailScreen>,
}

impl App {
    pub(super) fn update_pane(&mut self) {
        let geometry = self.geometry();
        let Some(frame) = geometry.of_pane() else { return self.pane = Pane::default() };
        let earlier = self.pane.resource.take();
        let (screen, data) = (self.screen(), self.data());
        let form = match geometry.pane {
            PanePlace::Beside { .. } => DetailForm::Beside,
            _ => DetailForm::Below,
        };
        let has_page = |(_, resource): &(_, &_)| {
            screen.layout() == ScreenLayout::Story
                && data.assessment.nested_stack(resource).is_none()
        };
        let focus = screen.focus(data);
        let id = focus.resource().filter(has_page).and(focus.resource_id());

        let mut about = screen.about(data, form).lines(frame.inner_width.saturating_sub(2));
        let room = match (&id, form) {
            (None, _) => frame.inner_height,
            (Some(_), DetailForm::Below) => frame.inner_height.saturating_sub(4) / 2,
            (Some(_), _) => frame.inner_height / 3,
        };
        let cut = about.len().saturating_sub(room);
        about.truncate(room);
        if let Some(last) = about.last_mut().filter(|_| cut > 0) {
            last.spans.push((Tone::Dim, " …".to_owned()));
        }
        let resource = id.map(|id| {
            let mut page = earlier
                .filter(|page| page.resource_id == id && page.form == form)
                .unwrap_or_else(|| DetailScreen::new(id, None, form));
            let has_rested = self
                .story
                .as_ref()
                .is_some_and(|story| story.has_rested_on(&page.resource_id, self.now));
            page.show_in_pane(data, screen.finding(data), has_rested);
            page
        });
        self.pane = Pane { about, cut, resource };
    }

    /// Call this once the story is in its page.
    pub(super) fn fit_pane(&mut self) {
        if let Some(frame) = self.geometry().of_pane()
            && let Some(mut page) = self.pane.resource.take()
        {
            page.fit_to(self.data(), frame.inner_width, frame.inner_height - self.pane.about.len());
            self.pane.resource = Some(page);
        }
    }
}
