//! `cfndrift open`.

use std::path::PathBuf;

use color_eyre::eyre::Result;

use super::context::Context;
use super::{Outcome, dashboard, today};
use crate::report::{self, Snapshot};
use crate::triage::Rules;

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
    let rules = rules(&snapshot, context)?;
    snapshot.estate.set_judge(rules.clone().into_saved_judge(today()));
    let notices = rules.notices(&snapshot.estate, today());
    let notes =
        notices.iter().map(|it| format!("{}: {it}", context.accept_path().display())).collect();
    let baseline = context.baseline()?;
    let options =
        report::Options { baseline: baseline.as_ref(), notes, ..context.report_options() };
    context.deliver(&snapshot.report(&options))
}

/// A report reopens with the findings it was saved with, whatever accept file happens to lie here.
pub fn rules(snapshot: &Snapshot, context: &Context) -> Result<Rules> {
    let keeps_its_own = snapshot.is_saved_report() && context.flags.accept.is_none();
    if keeps_its_own { Ok(Rules::default()) } else { context.rules() }
}
