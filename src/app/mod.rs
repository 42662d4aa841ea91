//! Dashboard state, messages, effects and keys.
