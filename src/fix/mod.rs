//! From a finding to its fix: who made the change, and how to revert or keep it.
//!
//! Nothing here calls AWS or changes anything. It prepares the fix, and the person runs it.
//! An [`Inquiry`] is the way in for the dashboard and the commands alike.

pub mod codify;
mod deleted;
mod deviation;
mod facts;
#[cfg(test)]
mod fixture;
mod guardrails;
mod inquiry;
mod prose;
mod revert;
mod service;
mod shell;
mod template;
mod undo;
mod ways;
mod who;

pub use inquiry::{Inquiry, View};
pub use revert::{execute_command, revert_question};
pub use shell::Access;
pub use template::Template;
pub use undo::Undo;
pub use ways::constructs;

use crate::model::{Assessment, Stack};

/// What every page is drawn from.
struct Context<'a> {
    assessment: &'a Assessment,
    stack: &'a Stack,
    view: View,
}
