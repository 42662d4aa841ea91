//! The dashboard's behaviour and screens, driven by messages alone.

mod agreement;
mod browsing;
mod checking;
mod driver;
mod estate;
mod finding;
mod history;
mod properties;
mod scene;
mod screens;
mod unmanaged;

use cfndrift::internal::model::Request;
use cfndrift::internal::tui::app::{Effect, Setup};
use itertools::Itertools;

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

    fn selected_row(&mut self) -> String {
        self.screen().lines().find(|line| line.contains('▶')).unwrap_or_default().to_owned()
    }

    #[track_caller]
    fn shows(&mut self, text: &str) {
        let screen = self.screen();
        assert!(screen.contains(text), "{text:?} is not in\n{screen}");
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
            ListStacks | Load(..) | Locate { .. } | ListStackSets | LoadStackSet(_) | ListUnmanaged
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
