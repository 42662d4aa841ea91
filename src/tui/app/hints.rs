//! The keys that work here, for the footer.

use super::action::Action;
use super::overlay::Overlay;
use super::{App, Click};

pub struct Hint {
    pub key: String,
    pub does: &'static str,
    pub click: Option<Click>,
}

impl App {
    /// Most useful first. The last must be shown however narrow the screen.
    pub fn hints(&self) -> Vec<Hint> {
        if let Some(overlay) = &self.overlay {
            let hint = |&(key, does): &(&str, _)| Hint {
                key: key.to_owned(),
                does,
                click: key.parse().ok().map(Click::Key),
            };
            return overlay.hints().iter().map(hint).collect();
        }
        let first = [(Action::Stop, "stop")].iter();
        let last = &[(Action::Quit, "quit"), (Action::Help, "help")];
        let all = first.chain(self.screen().hints()).chain(last);
        let hint = |&(action, does): &(Action, _)| Hint {
            key: self.setup.keymap.label(action),
            does,
            click: Some(Click::Action(action)),
        };
        all.filter(|(action, _)| self.offers(*action)).map(hint).collect()
    }
}

impl Overlay {
    fn hints(&self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Filter => &[("enter", "keep"), ("↑↓", "move"), ("esc", "clear")],
            Self::Palette(_) => &[("enter", "run"), ("tab", "complete"), ("esc", "cancel")],
            Self::Accept(_) => &[("enter", "accept"), ("tab", "next field"), ("esc", "cancel")],
            Self::Confirm(_) => &[("y", "yes"), ("n", "no")],
            Self::Pager(pager) if pager.is_typing => &[("enter", "keep"), ("esc", "clear")],
            Self::Pager(pager) if pager.is_help() => {
                &[("/", "search"), ("↑↓", "scroll"), ("esc", "close")]
            }
            Self::Pager(pager) if pager.choice.is_some() => {
                &[("enter", "choose"), ("↑↓", "move"), ("pgdn", "scroll"), ("esc", "close")]
            }
            Self::Pager(_) => &[("↑↓", "scroll"), ("esc", "close")],
        }
    }
}
