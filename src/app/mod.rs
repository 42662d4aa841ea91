//! Dashboard state, messages, effects and keys.

pub mod action;
mod keymap;

pub use self::keymap::{Key, Keymap, KeymapError};
