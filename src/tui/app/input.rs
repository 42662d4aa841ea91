//! Turns keys and pasted text into actions, or passes them to the overlay.

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind};
use tui_input::{Input, InputRequest};

use super::action::Action;
use super::list::Motion;
use super::overlay::Overlay;
use super::text_field::edit;
use super::{App, KeyChord};

impl App {
    pub(super) fn press(&mut self, event: KeyEvent) {
        if event.kind == KeyEventKind::Release {
            return;
        }
        self.notice = None;
        self.keep_screen();
        let key = KeyChord::from(event);
        let action = self.setup.keymap.action(key);
        // The marks may be in another tab.
        if !action.is_some_and(Action::shows_tab) {
            self.clear_news();
        }
        if key == KeyChord::INTERRUPT {
            return self.quit();
        }
        if action == Some(Action::Suspend) && !event.modifiers.is_empty() {
            return self.perform(Action::Suspend);
        }
        match self.overlay.take() {
            None => action.into_iter().for_each(|action| self.perform(action)),
            Some(Overlay::Filter) => self.press_in_filter(event),
            Some(Overlay::Palette(palette)) => self.press_in_palette(palette, event),
            Some(Overlay::Accept(form)) => self.press_in_accept(form, event),
            Some(Overlay::Confirm(confirm)) => self.press_in_confirm(confirm, event),
            Some(Overlay::Pager(pager)) => self.press_in_pager(pager, event),
        }
    }

    /// After a key press or a click, a search must not switch screens by itself.
    pub(super) fn keep_screen(&mut self) {
        self.search.iter_mut().for_each(|search| search.opens_result = false);
    }

    fn press_in_filter(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Enter => return self.confirm_search(),
            KeyCode::Esc => return self.set_query(""),
            KeyCode::Up => self.screen_mut().go(Motion::By(-1)),
            KeyCode::Down => self.screen_mut().go(Motion::By(1)),
            _ => {
                let rows = self.screen_mut().rows_mut();
                if rows.is_some_and(|rows| edit(&mut rows.cursor_mut().query, key)) {
                    self.search();
                }
            }
        }
        self.overlay = Some(Overlay::Filter);
    }

    pub(super) fn set_query(&mut self, query: &str) {
        if let Some(rows) = self.screen_mut().rows_mut() {
            rows.cursor_mut().query = Input::new(query.to_owned());
            self.search();
        }
    }

    fn search(&mut self) {
        self.search_for_filter();
        let (screen, data) = self.screen_and_data();
        screen.search(data);
        self.load_for_screen();
        self.banner = self.compose_banner();
    }

    /// Pasted text goes only into a field. Read as keys, it could start a hundred detections.
    pub(super) fn paste(&mut self, text: &str) {
        let input = match &mut self.overlay {
            Some(Overlay::Palette(palette)) => Some(&mut palette.input),
            Some(Overlay::Accept(form)) => form.input_mut(),
            Some(Overlay::Filter) => {
                let rows = self.tabs[self.tab as usize].top_mut().screen.rows_mut();
                rows.map(|rows| &mut rows.cursor_mut().query)
            }
            _ => None,
        };
        let Some(input) = input else { return };
        for character in text.trim().chars().take(2048) {
            let character = if character.is_control() { ' ' } else { character };
            input.handle(InputRequest::InsertChar(character));
        }
        match &mut self.overlay {
            Some(Overlay::Filter) => self.search(),
            overlay => overlay.iter_mut().for_each(Overlay::invalidate),
        }
    }
}
