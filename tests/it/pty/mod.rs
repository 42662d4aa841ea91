//! The real program in a pseudo-terminal, used as a person would use it.
#![cfg(unix)]

mod history;
mod journeys;
mod lifecycle;
mod prompts;
mod secrets;
mod window;

pub use window::Window;
