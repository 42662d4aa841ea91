//! A terminal dashboard and scanner for AWS CloudFormation drift.
//!
//! This library is the `cfndrift` program and offers no API. From the bottom up:
//!
//! - `model` is what is known about stacks, and `text` is how it is put into words.
//! - `catalog` is what is particular to each resource type, and `mask` hides secrets.
//! - `assess` turns observations into findings and statuses. No other module decides one.
//! - `diff`, `template`, `fix` and `report` compare, parse templates, prepare fixes and write.
//! - `history` remembers checks.
//! - `aws` makes the calls and `engine` decides when. `sim` answers them in the demo and the tests.
//! - `tui` is the dashboard.
//! - `cli` has one file for each command.
//!
//! `docs/architecture.md` says which may use which, and why.

mod assess;
mod aws;
mod catalog;
mod cli;
mod diff;
mod engine;
mod fix;
mod history;
mod mask;
mod model;
mod report;
mod sim;
mod template;
mod text;
mod tui;

#[doc(hidden)]
pub use cli::main;

/// What the tests and benchmarks reach into. It is no API, and may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::cli::in_process;

    macro_rules! expose {
        ($($module:ident),*) => {
            $(pub mod $module {
                pub use crate::$module::*;
            })*
        };
    }

    expose!(
        assess, aws, catalog, diff, engine, fix, history, mask, model, report, sim, template, text,
        tui
    );
}
