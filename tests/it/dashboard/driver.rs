//! The dashboard without a terminal or an engine: keys and events in, effects and a screen out.

use cfndrift::internal::model::Event;
use cfndrift::internal::tui::app::{App, Effect, KeyChord, Msg, Setup, update};
use cfndrift::internal::tui::draw::{self, theme::Theme};
use jiff::Timestamp;
use ratatui::Terminal;
use ratatui::backend::TestBackend;

/// 03:14:07 on the night of every test.
pub const NOW: Timestamp = Timestamp::constant(1_799_032_447, 0);

pub struct Driver {
    pub app: App,
    pub terminal: Terminal<TestBackend>,
}

impl Driver {
    pub fn new(setup: Setup, width: u16, height: u16) -> Self {
        let terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        let mut driver = Self { app: App::new(setup, NOW), terminal };
        driver.resize(width, height);
        driver
    }

    pub fn resize(&mut self, width: u16, height: u16) -> Vec<Effect> {
        self.terminal.backend_mut().resize(width, height);
        update(&mut self.app, Msg::Resize { width, height })
    }

    pub fn receive(&mut self, events: impl IntoIterator<Item = Event>) -> Vec<Effect> {
        update(&mut self.app, Msg::Engine(events.into_iter().collect()))
    }

    /// Presses keys written as in the configuration, with spaces between them.
    pub fn press(&mut self, keys: &str) -> Vec<Effect> {
        let keys = keys.split(' ').map(|key| key.parse::<KeyChord>().unwrap());
        keys.flat_map(|key| update(&mut self.app, Msg::Key(key.into()))).collect()
    }

    pub fn draw(&mut self) {
        let mut areas = Vec::new();
        self.terminal.draw(|frame| areas = draw::draw(frame, &self.app, Theme::COLOUR)).unwrap();
        update(&mut self.app, Msg::Drawn(areas));
    }
}
