//! A terminal dashboard and scanner for AWS CloudFormation drift.

pub mod app;
pub mod aws;
pub mod cli;
pub mod diff;
pub mod engine;
pub mod fix;
pub mod model;
pub mod report;
pub mod sheet;
pub mod sim;
pub mod terminal;
pub mod text;
pub mod triage;
pub mod ui;

/// What the tests and benchmarks reach into. Not an API: it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        app, aws, cli, diff, engine, fix, model, report, sheet, sim, terminal, text, triage, ui,
    };
}
