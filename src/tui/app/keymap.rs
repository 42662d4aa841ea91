//! Which key does what: the default keys with the user's overrides.

use std::fmt;
use std::str::FromStr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::action::{Action, bindings};

const NAMED: [(&str, KeyCode); 15] = [
    ("enter", KeyCode::Enter),
    ("esc", KeyCode::Esc),
    ("space", KeyCode::Char(' ')),
    ("tab", KeyCode::Tab),
    ("shift-tab", KeyCode::BackTab),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pgup", KeyCode::PageUp),
    ("pgdn", KeyCode::PageDown),
];

/// A key with its modifiers. Shift is part of the character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyChord {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl KeyChord {
    /// Quits from anywhere, whatever is being typed and however keys are bound.
    pub const INTERRUPT: Self = Self { code: KeyCode::Char('c'), modifiers: KeyModifiers::CONTROL };
}

impl From<KeyEvent> for KeyChord {
    fn from(event: KeyEvent) -> Self {
        Self { code: event.code, modifiers: event.modifiers - KeyModifiers::SHIFT }
    }
}

impl From<KeyChord> for KeyEvent {
    fn from(key: KeyChord) -> Self {
        Self::new(key.code, key.modifiers)
    }
}

impl FromStr for KeyChord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase();
        let (modifiers, name) = match (lower.strip_prefix("ctrl-"), lower.strip_prefix("alt-")) {
            (Some(name), _) => (KeyModifiers::CONTROL, name),
            (_, Some(name)) => (KeyModifiers::ALT, name),
            _ => (KeyModifiers::NONE, text),
        };
        let named = NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let function =
            || name.strip_prefix(['f', 'F'])?.parse().ok().filter(|n| (1..=12).contains(n));
        let code = (named.map(|&(_, code)| code))
            .or_else(|| name.parse().ok().map(KeyCode::Char))
            .or_else(|| function().map(KeyCode::F));
        code.map(|code| Self { code, modifiers }).ok_or_else(|| {
            format!(
                "{text:?} is not a key. Write one such as \"r\", \"ctrl-r\", \"enter\" or \"f5\"."
            )
        })
    }
}

impl fmt::Display for KeyChord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (modifier, prefix) in [(KeyModifiers::CONTROL, "ctrl-"), (KeyModifiers::ALT, "alt-")] {
            if self.modifiers.contains(modifier) {
                f.write_str(prefix)?;
            }
        }
        match NAMED.iter().find(|(_, code)| *code == self.code) {
            Some((name, _)) => f.write_str(name),
            None => self.code.fmt(f),
        }
    }
}

/// A mistake in the override of one action.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct KeymapError {
    /// The action's name as the user wrote it.
    pub name: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keymap(Vec<(KeyChord, Action)>);

impl Default for Keymap {
    fn default() -> Self {
        let pairs = bindings().flat_map(|binding| {
            binding.keys.iter().filter_map(|key| Some((key.parse().ok()?, binding.action)))
        });
        Self(pairs.collect())
    }
}

impl Keymap {
    /// Each override replaces all the keys of the action it names.
    pub fn with_overrides<'a>(
        overrides: impl IntoIterator<Item = (&'a str, &'a [String])>,
    ) -> Result<Self, KeymapError> {
        let mistake = |name: &str, message| KeymapError { name: name.to_owned(), message };
        let overrides: Vec<_> = (overrides.into_iter())
            .map(|(name, keys)| {
                Ok((name, action_named(name).map_err(|it| mistake(name, it))?, keys))
            })
            .collect::<Result<_, _>>()?;
        let mut keymap = Self::default();
        keymap.0.retain(|(_, bound)| overrides.iter().all(|(_, action, _)| action != bound));
        let taken: Vec<KeyChord> =
            overrides.iter().flat_map(|it| it.2).filter_map(|it| it.parse().ok()).collect();
        let optional =
            bindings().flat_map(|binding| binding.keys.iter().skip(binding.original_keys));
        let optional: Vec<KeyChord> = optional.filter_map(|key| key.parse().ok()).collect();
        keymap.0.retain(|(key, _)| !(optional.contains(key) && taken.contains(key)));
        for (name, action, keys) in overrides {
            for key in keys {
                keymap.add(key, action).map_err(|message| mistake(name, message))?;
            }
        }
        Ok(keymap)
    }

    fn add(&mut self, key: &str, action: Action) -> Result<(), String> {
        let key = key.parse()?;
        if key == KeyChord::INTERRUPT && action != Action::Quit {
            return Err(format!("{key} always quits. Choose another key."));
        }
        let holder =
            bindings().find(|it| it.action != action && self.action(key) == Some(it.action));
        if let Some(holder) = holder {
            let name = holder.name;
            return Err(format!("{key} already means {name}. Give {name} another key too."));
        }
        self.0.push((key, action));
        Ok(())
    }

    pub fn action(&self, key: KeyChord) -> Option<Action> {
        self.0.iter().find(|(bound, _)| *bound == key).map(|&(_, action)| action)
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = KeyChord> {
        self.0.iter().filter(move |(_, bound)| *bound == action).map(|&(key, _)| key)
    }

    /// The key to name in a hint. An action without one is still in the palette.
    pub fn label(&self, action: Action) -> String {
        self.keys(action).next().map_or_else(|| ":".to_owned(), |key| key.to_string())
    }
}

fn action_named(name: &str) -> Result<Action, String> {
    let binding = bindings().find(|binding| binding.name == name);
    binding.map(|binding| binding.action).ok_or_else(|| {
        match crate::text::nearest(name, bindings().map(|binding| binding.name)) {
            Some(nearest) => format!("There is no action {name:?}. The nearest is {nearest:?}."),
            None => format!("There is no action {name:?}. docs/keys.md lists the actions."),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keymap(overrides: &[(&str, &str)]) -> Result<Keymap, KeymapError> {
        let owned: Vec<_> = overrides.iter().map(|&(name, key)| (name, [key.to_owned()])).collect();
        Keymap::with_overrides(owned.iter().map(|(name, keys)| (*name, &keys[..])))
    }

    #[test]
    fn every_default_key_parses_prints_as_written_and_has_one_meaning() {
        for binding in bindings() {
            for text in binding.keys {
                let key: KeyChord = text.parse().unwrap();
                assert_eq!(key.to_string(), *text);
                assert_eq!(Keymap::default().action(key), Some(binding.action));
            }
        }
    }

    #[test]
    fn the_keys_that_delete_in_k9s_do_nothing() {
        for key in ["d", "ctrl-d"] {
            assert_eq!(Keymap::default().action(key.parse().unwrap()), None);
        }
    }

    #[test]
    fn two_actions_can_swap_keys() {
        let keymap = keymap(&[("check", "w"), ("who", "r")]).unwrap();
        assert_eq!(keymap.action("w".parse().unwrap()), Some(Action::Check));
        assert_eq!(keymap.label(Action::Who), "r");
    }

    #[test]
    fn a_binding_from_before_the_history_tab_keeps_its_key() {
        let keymap = keymap(&[("check", "5")]).unwrap();
        assert_eq!(keymap.action("5".parse().unwrap()), Some(Action::Check));
        assert_eq!(keymap.keys(Action::History).count(), 0);
    }

    #[test]
    fn a_binding_of_a_key_that_an_action_gained_later_still_holds() {
        let keymap = keymap(&[("filter", "ctrl-f"), ("quit", "backspace")]).unwrap();
        assert_eq!(keymap.action("ctrl-f".parse().unwrap()), Some(Action::Filter));
        assert_eq!(keymap.label(Action::PageDown), "pgdn");
        assert_eq!(keymap.keys(Action::Back).count(), 1);
    }

    #[test]
    fn a_mistake_names_its_remedy() {
        let message = |name, key| keymap(&[(name, key)]).unwrap_err().message;
        assert!(message("chekc", "c").contains("nearest is \"check\""));
        assert!(message("check", "w").contains("already means who"));
        assert!(message("check", "hyper-r").contains("is not a key"));
        assert!(message("check", "ctrl-c").contains("always quits"));
    }
}
