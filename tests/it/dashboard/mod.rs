//! The dashboard's behaviour and screens, driven by messages alone.

mod agreement;
mod browsing;
mod checking;
mod driver;
mod estate;
mod finding;
mod habits;
mod hand_over;
mod history;
mod layout;
mod properties;
mod scene;
mod screens;
mod unmanaged;

use cfndrift::internal::model::inquiry::QuestionKind;
use cfndrift::internal::model::{Question, Request};
use cfndrift::internal::tui::app::{Effect, Msg, Setup, update};
use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use itertools::Itertools;
use jiff::SignedDuration;

use self::driver::Driver;

impl Driver {
    /// A dashboard that has been told everything.
    fn settled(setup: Setup) -> Self {
        let mut driver = Self::new(setup, 160, 45);
        driver.receive(scene::everything());
        driver
    }

    fn screen(&mut self) -> String {
        self.draw();
        let buffer = self.terminal.backend().buffer();
        let rows = buffer.content.chunks(usize::from(buffer.area.width).max(1));
        rows.map(|row| row.iter().map(|cell| cell.symbol()).join("").trim_end().to_owned())
            .join("\n")
    }

    fn wait(&mut self, milliseconds: i64) -> Vec<Effect> {
        let later = self.app.now + SignedDuration::from_millis(milliseconds);
        update(&mut self.app, Msg::Tick(later))
    }

    /// Runs a line in the palette.
    fn run(&mut self, line: &str) -> Vec<Effect> {
        self.press(":");
        update(&mut self.app, Msg::Paste(line.to_owned()));
        self.press("enter")
    }

    /// The column and the line at which `text` first shows.
    #[track_caller]
    fn position_of(&mut self, text: &str) -> (u16, u16) {
        let screen = self.screen();
        let found = (0..).zip(screen.lines()).find_map(|(row, line)| {
            Some((line[..line.find(text)?].chars().count().try_into().unwrap(), row))
        });
        found.unwrap_or_else(|| panic!("{text:?} is not in\n{screen}"))
    }

    #[track_caller]
    fn click(&mut self, text: &str) -> Vec<Effect> {
        let (column, row) = self.position_of(text);
        let (kind, modifiers) = (MouseEventKind::Down(MouseButton::Left), KeyModifiers::NONE);
        update(&mut self.app, Msg::Mouse(MouseEvent { kind, column, row, modifiers }))
    }

    fn selected_row(&mut self) -> String {
        self.screen().lines().find(|line| line.contains('▶')).unwrap_or_default().to_owned()
    }

    #[track_caller]
    fn shows(&mut self, text: &str) {
        let screen = self.screen();
        assert!(screen.contains(text), "{text:?} is not in\n{screen}");
    }

    #[track_caller]
    fn shows_all(&mut self, texts: &[&str]) {
        texts.iter().for_each(|text| self.shows(text));
    }

    #[track_caller]
    fn hides_all(&mut self, texts: &[&str]) {
        texts.iter().for_each(|text| self.hides(text));
    }

    #[track_caller]
    fn hides(&mut self, text: &str) {
        let screen = self.screen();
        assert!(!screen.contains(text), "{text:?} is in\n{screen}");
    }
}

/// The requests among the effects that do more than read.
fn checks(effects: Vec<Effect>) -> Vec<Request> {
    let reads = |request: &Request| {
        use Request::*;
        matches!(
            request,
            ListStacks
                | Load(..)
                | Locate { .. }
                | ListStackSets
                | LoadStackSet(_)
                | ListUnmanaged
                | Ask(Question { kind: QuestionKind::CloudTrail(_), .. })
        )
    };
    requests(effects).into_iter().filter(|request| !reads(request)).collect()
}

fn requests(effects: Vec<Effect>) -> Vec<Request> {
    let request = |effect| match effect {
        Effect::Engine(request) => Some(request),
        _ => None,
    };
    effects.into_iter().filter_map(request).collect()
}
