//! `cfndrift undo`: the AWS CLI commands that would undo drift by hand, as a script to read.

use color_eyre::eyre::{Result, bail};
use itertools::Itertools;

use super::context::Context;
use super::{Exit, Outcome, console, inquire, lookup, today};
use crate::assess::{self, Problem, assess};
use crate::engine::{self, Engine, SweepMode};
use crate::fix::{self, UndoScript};
use crate::model::{Assessment, Estate, Resource, Stack};
use crate::page::Page;
use crate::text;
use crate::triage::mask;

#[derive(Debug, clap::Args)]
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

/// Returns whether the last results are incomplete.
async fn one_stack(name: &str, logical_ids: &[String], context: &Context) -> Result<bool> {
    let (found, logical_ids) = lookup::resources(context, name, logical_ids).await?;
    let stack = found.stack()?;
    let targets = found.resources(&logical_ids)?.into_iter().map(|it| (stack, it)).collect_vec();
    let is_incomplete = found.warn_of_gaps(&logical_ids, context)?;
    print(
        &UndoScript::new(&found.assessment, &targets, context.flags.show_secrets),
        is_incomplete,
    )?;
    if let Some(set) = stack.stack_set_name() {
        console::note(format_args!(
            "This covers 1 instance of the StackSet {set}. For all of them, use --stack-set {set} \
             in the StackSet's own account and region."
        ));
    }
    Ok(is_incomplete)
}

/// Returns whether the last results are incomplete.
async fn stack_sets(logical_ids: &[String], context: &Context) -> Result<bool> {
    let assessment = read_last_results(context).await?;
    let instances =
        assessment.live_stacks().sorted_by_key(|it| (&it.scope, &it.name)).collect_vec();
    let is_named = |it: &&Resource| logical_ids.is_empty() || logical_ids.contains(&it.logical_id);
    let targets: Vec<(&Stack, &Resource)> = (instances.iter())
        .flat_map(|&stack| stack.resources.iter().filter(is_named).map(move |it| (stack, it)))
        .collect();
    let is_incomplete = warn_of_problems(&assessment);
    let is_unknown = |id: &&String| targets.iter().all(|(_, it)| it.logical_id != **id);
    if let Some(unknown) = logical_ids.iter().find(is_unknown) {
        bail!("No instance has a result for a resource {unknown}. Check the logical id.");
    }
    let script = UndoScript::new(&assessment, &targets, context.flags.show_secrets);
    if !script.is_empty() {
        console::note(script.coverage());
    }
    let names = context.flags.stack_sets.iter().map(|it| format!("--stack-set {}", fix::quote(it)));
    let scan = inquire::cfndrift_command(context, &format!("scan {}", { names }.join(" ")), None);
    console::note(format_args!("These are the last results. To check again: {scan}"));
    print(&script, is_incomplete)?;
    Ok(is_incomplete)
}

async fn read_last_results(context: &Context) -> Result<Assessment> {
    let (mut estate, rules) = (Estate::default(), context.rules()?);
    let sessions = context.sessions().await?;
    sessions.sign_in().await;
    let (engine, mut events) = Engine::start(sessions, context.settings());
    engine::sweep(&engine, &mut events, &mut estate, SweepMode::Cached, |_, _| {}).await;
    Ok(assess(&estate, &rules, today()))
}

/// Returns whether there are any.
fn warn_of_problems(assessment: &Assessment) -> bool {
    let problems = assess::problems(assessment);
    let (of_instances, wider): (Vec<_>, Vec<_>) =
        problems.iter().partition(|it| it.stack_id.is_some());
    let describe = |it: &Problem| format!("{}: {}", it.scope, mask::text(&it.message));
    wider.into_iter().for_each(|it| console::note(format_args!("error: {}", describe(it))));
    if let Some(first) = of_instances.first() {
        console::note(format_args!(
            "warning: the results for {} of {} are incomplete, so the script may miss drift. \
             The first is {}",
            text::number(of_instances.len()),
            text::count(assessment.live_stacks().count(), "instance"),
            describe(first)
        ));
    }
    !problems.is_empty()
}

fn print(script: &UndoScript, is_incomplete: bool) -> Result<()> {
    let text = script.text();
    console::print(&text)?;
    script.refusals().into_iter().for_each(console::note);
    if !text.is_empty() {
        let mut advice = Page::new("cfndrift has run none of these. Read them first.");
        script.explain_profiles(&mut advice);
        console::note(advice.to_text(usize::MAX).trim_end());
    } else if script.is_empty() && !is_incomplete {
        console::note("There is nothing to undo.");
    }
    Ok(())
}
