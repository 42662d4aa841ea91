//! `cfndrift open`.

use std::path::PathBuf;

use super::context::Context;
use super::{Outcome, dashboard, today};
use crate::assess;
use crate::report::{self, Snapshot};

#[derive(Debug, clap::Args)]
pub struct OpenArgs {
    /// JSON reports, or drift records from the AWS CLI; `-` is standard input
    #[arg(value_name = "FILE", required = true, value_hint = clap::ValueHint::FilePath)]
    files: Vec<PathBuf>,
}

pub async fn run(args: OpenArgs, context: &Context) -> Outcome {
    let mut snapshot = Snapshot::load(&args.files)?;
    let flags = &context.flags;
    if flags.format.is_none() && flags.output.is_none() && dashboard::is_possible() {
        context.warn_of_idle(&["min-coverage"], "without --format");
        return dashboard::browse(snapshot, context).await;
    }
    context.warn_of_idle(&["find"], "on a printed report");
    let rules = context.rules_for(&snapshot)?;
    assess::add_acceptances(&mut snapshot.assessment, &rules, today());
    let notices = rules.notices(&snapshot.assessment, today());
    let notes =
        notices.iter().map(|it| format!("{}: {it}", context.accept_path().display())).collect();
    let baseline = context.baseline()?;
    let options =
        report::Options { baseline: baseline.as_ref(), notes, ..context.report_options() };
    context.deliver(&snapshot.report(&options))
}
