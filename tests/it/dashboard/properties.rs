//! What must hold whatever the order of replies, the keys and the size of the window.

use cfndrift::internal::assess::accept::Rules;
use cfndrift::internal::assess::assess;
use cfndrift::internal::model::{DriftStatus, Estate, Event, Stack, StackSummary};
use cfndrift::internal::tui::app::action::bindings;
use cfndrift::internal::tui::app::{Mode, Msg, Setup, update};
use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use fastrand::Rng;
use itertools::Itertools;

use super::Driver;
use super::scene::*;

/// Everything, and later news of some of it.
fn replies() -> Vec<Event> {
    let later = StackSummary { read_at: ago(0), ..listing(DriftStatus::Drifted) };
    let news = [
        rechecked("payments", queue("Orders", 5)),
        rechecked("auth", queue("Logins", 7)),
        listed("auth", later),
        detected("search", DriftStatus::Unknown),
        instances(90..100),
    ];
    [stacks(), resources(), news.to_vec()].concat()
}

#[test]
fn no_order_of_replies_changes_the_final_state() {
    let outcome = |events: Vec<Event>| -> Vec<Stack> {
        let mut estate = Estate::default();
        events.into_iter().for_each(|event| estate.apply(event));
        assess(&estate, &Rules::default(), jiff::civil::Date::MIN)
            .stacks()
            .cloned()
            .sorted_by(|a, b| a.id.cmp(&b.id))
            .collect()
    };
    let expected = outcome(replies());
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let mut events = replies();
        // Some replies come twice.
        events.extend(replies().into_iter().filter(|_| rng.u8(..4) == 0));
        rng.shuffle(&mut events);
        assert_eq!(outcome(events), expected, "seed {seed}");
    }
}

#[test]
fn no_keys_at_any_window_size_panic() {
    let mut keys: Vec<&str> = bindings().flat_map(|binding| binding.keys).copied().collect();
    keys.extend(["enter"; 10].into_iter().chain(["esc", "esc", "backspace", "é", "界", "'", "^"]));
    let sizes = [0, 0, 1, 2, 3, 5, 8, 13, 24, 40, 80, 97, 160];
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let snapshot = Mode::Snapshot { files: "a.json".into(), taken_at: None };
        let mode = rng.choice([Mode::Aws, Mode::Demo, snapshot]).unwrap();
        let mut driver = Driver::new(Setup { mode, ..Setup::default() }, 80, 24);
        let mut events = [everything(), replies()].concat().into_iter();
        driver.receive(events.by_ref().take(rng.usize(..30)));
        for _ in 0..120 {
            let (column, row) = (rng.choice(sizes).unwrap(), rng.choice(sizes).unwrap() / 3);
            let kinds = [MouseEventKind::Down(MouseButton::Left), MouseEventKind::ScrollDown];
            let mouse = MouseEvent {
                kind: rng.choice(kinds).unwrap(),
                column,
                row,
                modifiers: KeyModifiers::NONE,
            };
            match rng.u8(..10) {
                0 => driver.resize(column, row),
                1 => driver.receive(events.next()),
                2 => update(&mut driver.app, Msg::Mouse(mouse)),
                _ => driver.press(rng.choice(&keys).unwrap()),
            };
            driver.draw();
        }
        // However it was treated, it still answers.
        driver.resize(80, 24);
        driver.press("esc esc ?");
        driver.shows("Check the selection");
    }
}
