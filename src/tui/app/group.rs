//! Acting on many resources at once: a finding that they share, or the marked rows.

use itertools::Itertools;

use super::App;
use super::overlay::PagerContent;
use crate::fix::{Inquiry, UndoScript};
use crate::model::{Resource, ResourceId, Stack};
use crate::text;
use crate::text::page::{Page, PageAction};
use crate::tui::screen::Tab;

impl App {
    /// The resources of the selected or marked rows.
    pub(super) fn chosen_resources(&self) -> Vec<ResourceId> {
        self.screen().chosen_resources(self.data(), false).into_iter().unique().collect()
    }

    /// Such as "1 of 59", for an action that covers one resource while the user has many in view.
    pub(super) fn part_of_group(&self) -> Option<String> {
        let opened = self.tab_screens().opened().next().filter(|_| self.tab == Tab::Findings);
        let group = opened.and_then(|screen| screen.rows()).map_or(0, |rows| rows.cursor().total);
        let total = self.chosen_resources().len().max(group);
        (total > 1).then(|| format!("1 of {}", text::number(total)))
    }

    pub(super) fn show_who_summary(&mut self, ids: &[ResourceId]) {
        self.show_inquiry(Inquiry::who_summary(&self.resolve(ids)));
    }

    /// The page is made once, so that what is saved is what was previewed.
    pub(super) fn show_undo_script(&mut self, ids: &[ResourceId]) {
        let script = UndoScript::new(&self.assessment, &self.resolve(ids), false);
        let mut page = Page::new(format!("Undo script for {}", text::count(ids.len(), "resource")));
        if script.has_commands() {
            let text = script.text();
            page.choice("Save the script to a new file", PageAction::SaveScript(text.clone()));
            page.choice("Copy the script", PageAction::Copy(text)).gap();
        }
        if let Some(chosen) = self.screen().chosen_findings(self.data()) {
            if self.overview.may_find_more() {
                page.warning("Not every stack has been read. More resources may have this change.");
            }
            let chosen = chosen.len();
            let all = self.resolve(ids).into_iter().flat_map(|(_, it)| &it.findings);
            if let others @ 1.. = all.filter(|it| !it.is_folded()).count().saturating_sub(chosen) {
                let others = text::count(others, "other finding");
                page.warning(format!(
                    "These resources have {others}. The script covers those too."
                ));
            }
        }
        page.append(script.page());
        self.show(PagerContent::Fixed(page));
    }

    fn resolve(&self, ids: &[ResourceId]) -> Vec<(&Stack, &Resource)> {
        ids.iter().filter_map(|id| self.assessment.resource(id)).collect()
    }
}
