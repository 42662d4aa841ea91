//! Changing tabs, opening a row and going back.

use super::App;
use crate::text::page::Tone;
use crate::tui::screen::changes::ChangesScreen;
use crate::tui::screen::coverage::CoverageScreen;
use crate::tui::screen::{Destination, ScreenLayout, Tab, TabScreens};

impl App {
    /// Each tab remembers its open screens. Asking for the tab that is showing returns to its first
    /// screen.
    pub(super) fn show_tab(&mut self, tab: Tab) {
        if tab == Tab::Coverage && self.tab != tab {
            self.aim_coverage();
        }
        if self.tab == tab {
            self.tab_screens_mut().close_above(0);
        }
        self.tab = tab;
        self.screen_changed();
    }

    /// Coverage opens on the stack that the user is inside, and otherwise on all.
    fn aim_coverage(&mut self) {
        let stack = self.focus().stack().map(|stack| stack.id.clone());
        let is_inside =
            self.tab_screens().depth() > 0 && self.screen().layout() != ScreenLayout::Notes;
        let screen = CoverageScreen::new(stack, is_inside.then_some(self.tab));
        self.tabs[Tab::Coverage as usize] = TabScreens::with_root(Box::new(screen));
    }

    /// The tab that Coverage was opened from, or whether Changes shows one person.
    fn narrowing(&self) -> (Option<Tab>, bool) {
        let screen = self.screen();
        (
            screen.downcast::<CoverageScreen>().and_then(|coverage| coverage.came_from),
            screen.downcast::<ChangesScreen>().is_some_and(|changes| changes.person.is_some()),
        )
    }

    pub(super) fn can_go_back(&self) -> bool {
        let rows = self.screen().rows();
        self.tab_screens().depth() > 0
            || self.narrowing() != (None, false)
            || rows.is_some_and(|rows| rows.marked() > 0 || rows.cursor().is_filtered())
    }

    pub(super) fn back(&mut self) {
        let narrowing = self.narrowing();
        match (self.screen_mut().rows_mut(), narrowing) {
            (Some(rows), _) if rows.cursor().is_filtered() => self.set_query(""),
            (Some(rows), _) if rows.marked() > 0 => rows.clear_marks(),
            (_, (Some(tab), _)) => self.show_tab(tab),
            (_, (_, true)) => self.show_person(),
            _ => self.back_to(self.tab_screens().depth().saturating_sub(1)),
        }
    }

    pub(super) fn back_to(&mut self, depth: usize) {
        self.tab_screens_mut().close_above(depth);
        self.screen_changed();
    }

    fn screen_changed(&mut self) {
        if !self.tab_screens().top().stale {
            self.banner = self.compose_banner();
        }
    }

    pub(super) fn open(&mut self) {
        match self.screen().open(self.data()) {
            Some(Destination::Screen(screen)) => self.tab_screens_mut().push(screen),
            Some(Destination::Page(page)) => self.show(page),
            None => self.notify(Tone::Plain, "This row has nothing to open."),
        }
    }
}
