//! From a finding to its fix: who made the change, and how to revert or keep it.
//!
//! Nothing here calls AWS or changes anything. It prepares the fix, and the person runs it.
//! An [`Inquiry`] is the way in for the dashboard and the commands alike.

pub mod codify;
mod deleted;
mod details;
mod drifted_value;
#[cfg(test)]
mod fixture;
mod guardrails;
mod header;
mod inquiry;
mod options;
mod revert;
mod service;
mod shell;
mod template;
mod undo;
mod who;

pub use inquiry::{Inquiry, PageOptions};
pub use options::constructs;
pub use revert::{execute_command, revert_question};
pub use shell::CliTarget;
pub use template::Template;
pub use undo::Undo;

use crate::model::{Assessment, Stack};
use crate::page::{Page, PageAction};

/// What every page is drawn from.
struct PageContext<'a> {
    assessment: &'a Assessment,
    stack: &'a Stack,
    view: PageOptions,
}

impl PageContext<'_> {
    /// Offers to check the resource repeatedly, where that is possible.
    fn offer_watch(&self, page: &mut Page) {
        // A stack without an inventory is an instance in an account that no credentials reach.
        if !self.view.offline && !self.view.read_only && self.stack.has_inventory() {
            page.choice("Watch until it is fixed", PageAction::Watch);
        }
    }
}
