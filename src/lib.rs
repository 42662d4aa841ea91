//! A terminal dashboard and scanner for AWS CloudFormation drift.
//!
//! This library is the `cfndrift` program and offers no API. From the bottom up:
//!
//! - `model` is what is known about stacks, and `text` and `page` are how it is put into words.
//! - `diff`, `triage`, `template`, `fix` and `report` are pure: they compare, judge, parse
//!   templates, prepare fixes and write.
//! - `live` compares what the services say with what a stack deployed, and is pure too.
//! - `aws` makes the calls and `engine` decides when. `sim` answers them in the demo and the tests.
//! - `app` is the dashboard's state, `ui` draws it and `terminal` runs the two.
//! - `cli` has one file for each command.
//!
//! `docs/architecture.md` says which may use which, and why.

mod app;
mod assess;
mod aws;
mod cli;
mod diff;
mod engine;
mod fix;
mod history;
mod live;
mod model;
mod page;
mod reference;
mod report;
mod schema;
mod sim;
mod template;
mod terminal;
mod text;
mod triage;
mod ui;

#[doc(hidden)]
pub use cli::main;

/// What the tests and benchmarks reach into. It is no API, and may change in any release.
#[doc(hidden)]
pub mod internal {
    macro_rules! expose {
        ($($module:ident),*) => {
            $(pub mod $module {
                pub use crate::$module::*;
            })*
        };
    }

    expose!(
        app, assess, aws, diff, engine, fix, history, live, model, report, schema, sim, template,
        terminal, text, triage, ui
    );
}
