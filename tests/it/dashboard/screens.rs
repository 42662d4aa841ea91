//! Every screen as it is drawn, on a wide terminal, a usual one and a small one.

use cfndrift::internal::tui::app::Setup;

use super::{Driver, scene};

const SCREENS: [(&str, &str); 16] = [
    ("stacks", "g"),
    ("filtered", "/ p a y enter"),
    ("resources", "enter"),
    ("diff", "enter enter"),
    ("deleted", "j enter enter"),
    ("unknown", "j j enter enter"),
    ("stack_sets", "2"),
    ("instances", "2 enter"),
    ("grid", "2 enter m"),
    ("confirm", "2 r"),
    ("findings", "3"),
    ("accept", "3 a o k"),
    ("coverage", "4"),
    ("palette", ": r e"),
    ("help", "? / c o p y"),
    ("hand_over", "H"),
];

#[test]
fn screens_look_as_they_did() {
    for (name, keys) in SCREENS {
        let drawn = [(160, 30), (120, 32), (80, 24)].map(|(width, height)| {
            let setup = Setup { accept_file: "cfndrift.accept.toml".into(), ..Setup::default() };
            let mut driver = Driver::new(setup, width, height);
            driver.receive(scene::everything());
            driver.press(keys);
            driver.wait(200);
            driver.screen()
        });
        insta::assert_snapshot!(name, drawn.join("\n\n"));
    }
}
