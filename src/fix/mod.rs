//! Prepares the fix for a finding: who made the change, and how to undo or keep it.
//!
//! Nothing here calls AWS or changes anything; the user runs the commands. The dashboard and the
//! commands both get a page through an [`Inquiry`].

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
mod undo;
mod who;

pub use guardrails::not_compared;
pub use header::severity_tone;
pub use inquiry::{Inquiry, PageOptions};
pub use options::constructs;
pub use revert::{execute_command, revert_question};
pub use shell::{CliTarget, quote};
pub use undo::{NoUndoReason, Undo, UndoScript};
pub use who::{event_url, search as who_search, why_no_author};

use crate::model::{Assessment, Stack};
use crate::text::page::{Page, PageAction};

/// The inputs that every page shares.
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
