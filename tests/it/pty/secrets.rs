//! Reads every screen and the clipboard of a dashboard whose stack holds planted secrets.

use super::window::{CTRL_S, ENTER, ESC, Window};
use crate::secrets::{LOGICAL_IDS, assert_no_secret, files, planted};

#[test]
fn no_screen_and_nothing_copied_holds_a_planted_secret() {
    let sandbox = planted();
    let mut seen = Vec::new();
    let mut read = |window: &mut Window, place: &str| {
        seen.push((format!("the screen of {place}"), window.text()));
        seen.push((format!("the clipboard at {place}"), window.clipboard()));
    };
    for id in LOGICAL_IDS {
        let mut window = Window::open(&sandbox, "");
        window.opens("shop").shows("Worker").press(&format!("/{id}{ENTER}"));
        read(window.shows_line(&["▶", id]).press("y").shows("Copied the physical id"), id);
        read(window.press(ENTER).press("y").shows("Copied the differences"), id);
        for (key, title) in [("w", "Who changed"), ("x", "Ways to fix"), ("i", "Details")] {
            read(window.press(key).shows(title), title);
            window.press(ESC).stops_showing(title);
        }
    }
    let mut window = Window::open(&sandbox, "");
    window.shows("shop").press("3").shows("DB_PASSWORD");
    read(window.press("y").shows("Copied the finding"), "Findings");
    window.press(CTRL_S).shows("Saved").press("q").exits(0);
    assert_no_secret(seen.into_iter().chain(files(&sandbox)));
}
