//! The keys that work here, for the footer.

use super::App;
use super::action::Action::{self, *};
use super::overlay::Overlay;
use crate::tui::screen::Screen;

type Hints = &'static [(Action, &'static str)];

impl App {
    /// Keys and what they do, most useful first. The last must be shown however narrow the screen.
    pub fn hints(&self) -> Vec<(String, &'static str)> {
        if let Some(overlay) = &self.overlay {
            return overlay.hints().iter().map(|&(key, does)| (key.to_owned(), does)).collect();
        }
        let here = self.screen_hints().iter();
        let all = [(Stop, "stop")].iter().chain(here).chain(&[(Quit, "quit"), (Help, "help")]);
        (all.filter(|(action, _)| self.offers(*action)))
            .map(|&(action, does)| (self.setup.keymap.label(action), does))
            .collect()
    }

    #[rustfmt::skip]
    fn screen_hints(&self) -> Hints {
        match self.screen() {
            Screen::Stacks(screen) if screen.set.is_some() => &[
                (Open, "resources"), (Grid, "grid"), (CheckAll, "check set"), (Check, "check"),
                (Filter, "filter"), (Status, "status"), (Back, "back"), (Sort, "sort"),
                (Details, "details"), (Console, "console"),
            ],
            Screen::Stacks(_) => &[
                (Open, "resources"), (Check, "check"), (CheckAll, "check all"), (Status, "status"),
                (Filter, "filter"), (Back, "clear"), (Sort, "sort"), (Mark, "mark"),
                (Details, "details"), (Console, "console"), (Palette, "palette"),
            ],
            Screen::StackSets(_) => &[
                (Open, "instances"), (Check, "check"), (Details, "details"), (Status, "status"),
                (Filter, "filter"), (Back, "clear"), (Sort, "sort"), (Console, "console"),
            ],
            Screen::Findings(_) => &[
                (Open, "open"), (Check, "re-check"), (Accept, "accept"), (Unaccept, "undo"),
                (Unfold, "unfold"), (Fix, "fix"), (Who, "who"), (Filter, "filter"), (Back, "clear"), (Person, "this person"),
                (Status, "severity"), (Mark, "mark"), (Sort, "sort"), (Copy, "copy"),
            ],
            Screen::History(_) => &[
                (Open, "values"), (Filter, "filter"), (Back, "clear"), (Status, "outcome"), (Sort, "sort"),
            ],
            Screen::Changes(_) => &[
                (Open, "open"), (Person, "this person"), (Palette, "from 02:10"), (Check, "re-check"), (Fix, "fix"),
                (Filter, "filter"), (Back, "clear"), (Status, "kind"), (Who, "who"), (Reload, "read again"),
            ],
            Screen::Coverage(_) => &[
                (Open, "resources"), (Check, "retry"), (CheckAll, "retry all"),
                (Status, "one stack or all"), (Filter, "filter"), (Back, "back"),
            ],
            Screen::Resources(_) => &[
                (Open, "diff"), (Check, "re-check"), (Status, "status"), (Fix, "fix"), (Who, "who"),
                (Back, "back"), (CheckAll, "check all"), (Watch, "watch"), (Filter, "filter"),
                (Accept, "accept"), (Unaccept, "undo"), (DemoFix, "demo fix"), (Details, "details"),
            ],
            Screen::Detail(_) => &[
                (Check, "re-check"), (DemoFix, "demo fix"), (Who, "who"), (Fix, "fix"),
                (CopyStory, "copy story"), (Watch, "watch"), (Accept, "accept"),
                (Unaccept, "undo"), (Next, "next"),
                (Back, "back"), (Unfold, "unfold"), (Unified, "unified"), (Reveal, "reveal"),
                (Copy, "copy"), (Details, "details"),
            ],
        }
    }
}

impl Overlay {
    fn hints(&self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Filter => &[("enter", "keep"), ("↑↓", "move"), ("esc", "clear")],
            Self::Palette(_) => &[("enter", "run"), ("tab", "complete"), ("esc", "cancel")],
            Self::Accept(_) => &[("enter", "accept"), ("tab", "next field"), ("esc", "cancel")],
            Self::Confirm(_) => &[("y", "yes"), ("n", "no")],
            Self::Pager(pager) if pager.choice.is_some() => {
                &[("enter", "choose"), ("↑↓", "move"), ("pgdn", "scroll"), ("esc", "close")]
            }
            Self::Pager(_) => &[("↑↓", "scroll"), ("esc", "close")],
        }
    }
}
