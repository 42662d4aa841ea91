//! The event loop, raw mode, signals and clipboard.
