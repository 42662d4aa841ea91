//! The mouse. Each frame says what is where, so a click acts on what the user saw.

use std::ops::Range;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};

use super::action::Action;
use super::list::Motion;
use super::order::Order;
use super::overlay::Overlay;
use super::{App, KeyChord};
use crate::tui::screen::Tab;

const WHEEL_LINES: isize = 3;

/// What a click on a part of the screen does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Click {
    Tab(Tab),
    /// Selects the row at this position, or opens it if it is selected.
    Row(usize),
    Sort(Order),
    /// Goes back until this many screens are open above the tab's first.
    Breadcrumb(usize),
    Action(Action),
    /// Presses a key of a dialog or a page.
    Key(KeyChord),
}

#[derive(Clone, Debug)]
pub struct ClickArea {
    pub line: usize,
    pub columns: Range<usize>,
    pub click: Click,
}

impl App {
    pub(super) fn point(&mut self, mouse: MouseEvent) {
        let scroll = match mouse.kind {
            MouseEventKind::ScrollDown => Motion::By(WHEEL_LINES),
            MouseEventKind::ScrollUp => Motion::By(-WHEEL_LINES),
            MouseEventKind::Down(MouseButton::Left) => {
                return self.click(mouse.column.into(), mouse.row.into());
            }
            _ => return,
        };
        match &mut self.overlay {
            Some(Overlay::Pager(pager)) => pager.scroll_by(scroll),
            None | Some(Overlay::Filter) => self.screen_mut().go(scroll),
            Some(_) => {}
        }
    }

    fn click(&mut self, column: usize, line: usize) {
        let is_hit = |area: &&ClickArea| area.line == line && area.columns.contains(&column);
        let click = self.click_areas.iter().rfind(is_hit).map(|area| area.click);
        if self.overlay.is_some() {
            if let Some(Click::Key(key)) = click {
                self.press(key.into());
            }
            return;
        }
        self.notice = None;
        self.keep_screen();
        match click {
            None | Some(Click::Key(_)) => {}
            Some(Click::Tab(tab)) => self.show_tab(tab),
            Some(Click::Row(row)) => {
                let cursor = self.screen().rows().map(|rows| rows.cursor());
                if cursor.is_some_and(|cursor| cursor.held && cursor.at == row) {
                    self.perform(Action::Open);
                } else {
                    self.screen_mut().select(row);
                }
            }
            Some(Click::Sort(order)) => self.sort(|sorting| sorting.clicked(order)),
            Some(Click::Breadcrumb(depth)) => self.back_to(depth),
            Some(Click::Action(action)) => self.perform(action),
        }
    }
}
