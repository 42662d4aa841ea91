//! `cfndrift undo`: the AWS CLI commands that would undo drift by hand, as a script to read.

use eyre::{Result, bail};
use itertools::Itertools;
use tokio::time::Instant;

use super::context::Context;
use super::progress::Progress;
use super::{Exit, Outcome, console, inquire, lookup, recording, today};
use crate::assess::{self, assess};
use crate::aws::clock;
use crate::engine::{self, Engine};
use crate::fix::{self, UndoScript};
use crate::mask;
use crate::model::{Assessment, Estate, Event, Problem, Resource, ScanStepState, Stack};
use crate::text;
use crate::text::page::Page;

#[derive(Clone, Debug, clap::Args)]
pub struct UndoArgs {
    /// The stack's name or ARN, or a resource's physical id or ARN; leave it out with --stack-set
    #[arg(value_name = "STACK_OR_ID")]
    stack: Option<String>,
    /// Only these resources
    #[arg(value_name = "LOGICAL_ID")]
    logical_ids: Vec<String>,
}

pub async fn run(args: UndoArgs, context: &Context) -> Outcome {
    let is_incomplete = match (args.stack, context.is_given("stack-set")) {
        (first, true) => {
            stack_sets(&first.into_iter().chain(args.logical_ids).collect_vec(), context).await?
        }
        (Some(stack), false) => one_stack(&stack, &args.logical_ids, context).await?,
        (None, false) => bail!("Name a stack, or a StackSet with --stack-set NAME."),
    };
    Ok(if is_incomplete { Exit::INCOMPLETE } else { Exit::OK })
}

/// Returns whether the results are incomplete, or a command is doubtful.
async fn one_stack(name: &str, logical_ids: &[String], context: &Context) -> Result<bool> {
    let (found, logical_ids) = lookup::resources(context, name, logical_ids).await?;
    let stack = found.stack()?;
    let targets = found.resources(&logical_ids)?.into_iter().map(|it| (stack, it)).collect_vec();
    let is_incomplete = found.warn_of_gaps(&logical_ids, context)?;
    let script = UndoScript::new(&found.assessment, &targets, context.flags.show_secrets);
    let script = script.with_age(found.age(&logical_ids, context)?);
    let has_doubt = print(script, is_incomplete)?;
    if let Some(set) = stack.stack_set_name() {
        console::note(format_args!(
            "This covers 1 instance of the StackSet {set}. For all of them, use --stack-set {set} \
             in the StackSet's own account and region."
        ));
    }
    Ok(is_incomplete || has_doubt)
}

/// Returns whether the results are incomplete, or a command is doubtful.
async fn stack_sets(logical_ids: &[String], context: &Context) -> Result<bool> {
    let assessment = check_instances(context).await?;
    let instances =
        assessment.existing_stacks().sorted_by_key(|it| (&it.scope, &it.name)).collect_vec();
    let is_named = |resource: &&Resource| {
        logical_ids.is_empty() || logical_ids.iter().any(|name| resource.is_named(name))
    };
    let targets: Vec<(&Stack, &Resource)> = (instances.iter())
        .flat_map(|&stack| stack.resources.iter().filter(is_named).map(move |it| (stack, it)))
        .collect();
    let is_incomplete = warn_of_problems(&assessment);
    let is_unknown = |id: &&String| !targets.iter().any(|(_, resource)| resource.is_named(id));
    if let Some(unknown) = logical_ids.iter().find(is_unknown) {
        bail!("No instance has a result for a resource {unknown}. Check the logical id.");
    }
    let age = inquire::age_of_results(
        instances.iter().filter_map(|stack| stack.result_at()).min(),
        context,
    );
    if let Some(age) = &age {
        let names =
            context.flags.stack_sets.iter().map(|it| format!("--stack-set {}", fix::quote(it)));
        let scan =
            inquire::cfndrift_command(context, &format!("scan {}", { names }.join(" ")), None);
        console::note(format_args!("{age} To check again: {scan}"));
    }
    let script = UndoScript::new(&assessment, &targets, context.flags.show_secrets).with_age(age);
    let has_doubt = print(script, is_incomplete)?;
    Ok(is_incomplete || has_doubt)
}

async fn check_instances(context: &Context) -> Result<Assessment> {
    let (mut estate, rules) = (Estate::default(), context.rules()?);
    let sessions = context.sessions().await?;
    sessions.sign_in().await;
    let (started, mode) = (Instant::now(), context.sweep_mode());
    let mut progress = Progress::start(mode, context, sessions.terminal_requests());
    let (engine, mut events) = Engine::start(sessions, context.settings());
    let show = |event: &Event| {
        // Errors are printed with the other problems.
        if !matches!(event, Event::Step(_, ScanStepState::Failed(_))) {
            progress.show(event);
        }
    };
    engine::sweep(&engine, &mut events, &mut estate, mode, show).await;
    recording::add_known(context, &mut estate, clock::at(started));
    let mut assessment = assess(&estate, &rules, today());
    recording::record(context, &mut assessment);
    context.mask_headlines(&mut assessment);
    Ok(assessment)
}

/// Returns whether there are any.
fn warn_of_problems(assessment: &Assessment) -> bool {
    let problems = assess::problems(assessment);
    let (of_instances, wider): (Vec<_>, Vec<_>) =
        problems.iter().partition(|it| it.about.stack_id().is_some());
    let describe = |it: &Problem| format!("{}: {}", it.about, mask::text(&it.reason.to_string()));
    wider.into_iter().for_each(|it| console::note(format_args!("error: {}", describe(it))));
    if let Some(first) = of_instances.first() {
        console::note(format_args!(
            "warning: the results for {} of {} are incomplete, so the script may miss drift. \
             The first is {}",
            text::number(of_instances.len()),
            text::count(assessment.existing_stacks().count(), "instance"),
            describe(first)
        ));
    }
    !problems.is_empty()
}

/// Returns whether a command is doubtful.
fn print(script: UndoScript, is_incomplete: bool) -> Result<bool> {
    let script = script.incomplete_if(is_incomplete);
    console::print(script.text())?;
    script.refusals().into_iter().for_each(console::note);
    script.doubts().into_iter().for_each(|doubts| console::note(format_args!("warning: {doubts}")));
    if script.has_commands() {
        let mut advice = Page::new("cfndrift has run none of these. Read them first.");
        script.explain_profiles(&mut advice);
        console::note(advice.to_text(usize::MAX).trim_end());
    } else if script.is_empty() && !is_incomplete {
        console::note("There is nothing to undo.");
    }
    Ok(script.doubts().is_some())
}
