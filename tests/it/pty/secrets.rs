//! Reads every screen and the clipboard of a dashboard whose stack holds planted secrets.

use super::window::{CTRL_S, ENTER, ESC, Window};
use crate::secrets::{LOGICAL_IDS, assert_no_secret, files, planted};

/// Presses a key that copies something, and returns that with the screen.
fn copy(window: &mut Window, key: &str) -> String {
    let before = window.clipboard();
    window.press(key).until("a new clipboard", |window| window.clipboard() != before);
    format!("{}\n{}", window.clipboard(), window.text())
}

#[test]
fn no_screen_and_nothing_copied_holds_a_planted_secret() {
    let sandbox = planted();
    let mut seen = Vec::new();
    for id in LOGICAL_IDS {
        let mut see = |place: &str, text| seen.push((format!("{place} of {id}"), text));
        let mut window = Window::open(&sandbox, "");
        window.opens("shop").shows("Worker").press(&format!("/{id}{ENTER}"));
        see("the row", copy(window.shows_line(&["▶", id]), "y"));
        see("the diff", copy(window.press(ENTER), "y"));
        see("the story", copy(window.shows("Undo").stops_showing("Searching"), "Y"));
        for (key, title) in [("w", "Who changed"), ("x", "Ways to fix"), ("i", "Details")] {
            see(title, window.press(key).shows(title).stops_showing("Searching").text());
            window.press(ESC).stops_showing(title);
        }
    }
    let mut window = Window::open(&sandbox, "");
    window.shows("shop").press("3").shows("DB_PASSWORD");
    seen.push(("Findings".to_owned(), copy(&mut window, "y")));
    window.press("5").shows("Episodes").shows("Worker");
    seen.push(("History".to_owned(), window.text()));
    window.press(CTRL_S).shows("Saved").press("q").exits(0);
    assert_no_secret(seen.into_iter().chain(files(&sandbox)));
}
