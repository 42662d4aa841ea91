//! `cfndrift open`.

use std::path::PathBuf;

use super::context::Context;
use super::{Outcome, dashboard, signals, today};
use super::{console, overwrite};
use crate::assess::{self, Selected, StackSelector};
use crate::model::{Assessment, StackId};
use crate::report::{self, Snapshot};

#[derive(Clone, Debug, clap::Args)]
pub struct OpenArgs {
    /// JSON reports, or drift records from the AWS CLI; `-` is standard input
    #[arg(value_name = "FILE", required = true, value_hint = clap::ValueHint::FilePath)]
    files: Vec<PathBuf>,
}

pub async fn run(args: OpenArgs, context: &Context) -> Outcome {
    let mut snapshot = Snapshot::load(&args.files)?;
    let flags = &context.flags;
    let selector = StackSelector {
        names: flags.stacks.clone(),
        tags: flags.tags.clone(),
        accounts: Vec::new(),
    };
    snapshot.check_selection(&selector, flags.allow_missing);
    let whole = (!selector.is_empty()).then(|| snapshot.assessment.clone());
    if flags.format.is_none() && flags.output.is_none() && dashboard::is_possible() {
        context.warn_of_idle(&["min-coverage", "fail-on"], "without --format");
        if let Some(whole) = &whole {
            snapshot.assessment.retain_stacks(|id| is_selected(&selector, whole, id));
        }
        return dashboard::browse(snapshot, context).await;
    }
    signals::exit_on_interrupt()?;
    context.check_fail_on(snapshot.is_compared())?;
    context.warn_of_idle(&["find"], "on a printed report");
    let (rules, baseline) = (context.rules_for(&snapshot)?, context.baseline()?);
    if let Some(baseline) = &baseline {
        baseline.findings().keep_open_in(&mut snapshot.assessment);
    }
    assess::add_acceptances(&mut snapshot.assessment, &rules, today());
    let notices = rules.notices(&snapshot.assessment, today());
    let notes =
        notices.iter().map(|it| format!("{}: {it}", context.accept_path().display())).collect();
    let options = report::Options {
        baseline: baseline.as_ref(),
        notes,
        masking: context.masking(),
        ..context.report_options()
    };
    let mut report = snapshot.report(&options);
    if let Some(whole) = &whole {
        report.retain_stacks(|id| is_selected(&selector, whole, id));
    }
    let mut context = context.clone();
    let shown = report.assessment();
    if (shown.stacks.is_empty() && !selector.is_empty()
        || shown.has_no_result() && overwrite::replaced_report(&context).is_some())
        && let Some(note) = overwrite::print_instead(&mut context)
    {
        console::note(format_args!("warning: {note}"));
    }
    context.deliver(&report)
}

/// The earlier findings of a stack that is no longer listed stay, since they may be anyone's.
fn is_selected(selector: &StackSelector, whole: &Assessment, id: &StackId) -> bool {
    let needed = if whole.stack(id).is_some() { Selected::Yes } else { Selected::Unknown };
    selector.selects(whole, id) >= needed
}
