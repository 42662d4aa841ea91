//! The dashboard.
//!
//! `terminal` turns keys and the engine's events into messages. `app` holds the state, and answers
//! each message with the effects that `terminal` is to run. `draw` paints a frame from that state.
//! Each screen has a folder in `screen`, with its state and its drawing.

pub mod app;
pub mod draw;
pub mod screen;
pub mod terminal;
