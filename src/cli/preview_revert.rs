//! `cfndrift preview-revert`: what a drift-aware change set would do. It is never executed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use eyre::{Result, bail};

use super::context::Context;
use super::lookup::{self, LoadedStack};
use super::signals::Interrupts;
use super::{Exit, Outcome, console, input_files, inquire};
use crate::engine;
use crate::fix::{self, CliTarget, Inquiry};
use crate::model::inquiry::{AnswerBody, ChangeSet, ChangeSetName};
use crate::model::{Event, Priority, Request};

#[derive(Clone, Debug, clap::Args)]
pub struct PreviewRevertArgs {
    /// The stack's name or ARN
    stack: String,
    /// Create the change set without asking
    #[arg(long, short)]
    yes: bool,
    /// Keep the change set, and print the command that executes it
    #[arg(long)]
    keep: bool,
    /// Send this copy of the root stack's template (at most 51,200 bytes)
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    template: Option<PathBuf>,
}

pub fn name_open_change_sets() {
    for change_set in engine::open_change_sets() {
        console::note(format_args!("The {change_set} may remain. Delete it when you can."));
    }
}

pub async fn run(args: PreviewRevertArgs, context: &Context) -> Outcome {
    if context.flags.read_only {
        bail!("--read-only forbids creating a change set. Leave it out to preview a revert.");
    }
    let template = args.template.as_deref().map(read_template).transpose()?;
    let mut found = lookup::stack(context, &args.stack, lookup::Inspect::Nothing).await?;
    let (mut inquiry, questions) = Inquiry::revert_with_template(found.stack()?, template);
    if questions.is_empty() {
        inquire::print(&inquiry.page(&found.assessment, inquire::view(context)))?;
        bail!("A StackSet instance has no change sets.");
    }
    let question = fix::revert_question(found.stack()?);
    if !args.yes && !console::confirm(&question, "preview-revert creates a change set").await? {
        console::note("No change set was created.");
        return Ok(Exit::INCOMPLETE);
    }

    let mut interrupts = Interrupts::listen()?;
    found.ask(questions);
    let outcome = tokio::select! {
        outcome = preview(&mut found, &mut inquiry, args.keep, context) => outcome,
        () = interrupts.next() => {
            console::note("Interrupted. Deleting the change set; interrupt again to leave it.");
            Ok(Exit::INTERRUPTED)
        }
    };
    let undeleted = tokio::select! {
        undeleted = found.engine.finish() => undeleted,
        () = interrupts.next() => {
            name_open_change_sets();
            return Ok(Exit::INTERRUPTED);
        }
    };
    undeleted.iter().for_each(|failure| console::note(format_args!("error: {failure}")));
    let has_changes = inquiry.change_set().is_some_and(|it| !it.stacks.is_empty());
    match outcome {
        Ok(Exit::OK) if !undeleted.is_empty() => Ok(Exit::INCOMPLETE),
        Ok(Exit::OK | Exit::INCOMPLETE) if undeleted.is_empty() && has_changes && !args.keep => {
            console::note(
                "The change set has been deleted. Use --keep to get one that you can execute.",
            );
            outcome
        }
        _ => outcome,
    }
}

fn read_template(path: &Path) -> Result<String> {
    Ok(input_files::parse_template(path, input_files::read_text(path)?)?.text().to_owned())
}

/// Names the change set before it exists, so that the user can delete it however the process ends.
fn announce(change_set: &ChangeSetName, cli: &CliTarget) {
    console::note(format_args!("Creating the drift-aware {change_set}. It changes no resource."));
    let delete = (cli.aws("cloudformation delete-change-set"))
        .word("stack-name", change_set.stack.name())
        .word("change-set-name", &change_set.name);
    if let Some(command) = delete.finish() {
        console::note(format_args!("If it is left behind, delete it with: {command}"));
    }
}

/// The change set covers the stack's whole family, whose accepted drift the preview must name.
async fn load_family(found: &mut LoadedStack, inquiry: &Inquiry) {
    let stacks = inquiry.change_set().into_iter().flat_map(|change_set| &change_set.stacks);
    let nested = (found.assessment.stacks())
        .filter(|stack| found.assessment.ancestors(stack).any(|above| above.id == found.stack));
    let family = stacks.map(|plan| &plan.stack).chain(nested.map(|stack| &stack.id));
    let mut unread: HashSet<_> = family.filter(|id| **id != found.stack).cloned().collect();
    unread.iter().for_each(|id| found.engine.send(Request::Load(id.clone(), Priority::Key)));
    while !unread.is_empty() {
        let loaded = found.wait_for(|event| match event {
            Event::Loaded(id, _) => Some(id.clone()),
            _ => None,
        });
        unread.remove(&loaded.await);
    }
    found.assess();
}

async fn preview(
    found: &mut LoadedStack,
    inquiry: &mut Inquiry,
    keep: bool,
    context: &Context,
) -> Outcome {
    let cli = CliTarget::to(found.stack()?, &found.assessment);
    while inquiry.is_waiting() {
        let answer = found.next_answer().await;
        if let AnswerBody::CreatingChangeSet(change_set) = &answer.body {
            announce(change_set, &cli);
        }
        found.ask(inquiry.answer(answer));
    }
    if let Some(failure) = inquiry.failure() {
        return Err(failure.clone().into());
    }
    load_family(found, inquiry).await;
    inquire::print(&inquiry.page(&found.assessment, inquire::view(context)))?;
    let execute = inquiry.change_set().and_then(|it| fix::execute_command(it, &cli));
    if let Some(command) = execute.filter(|_| keep) {
        console::print(format!("\nThe change set is kept. To execute it:\n  {command}\n"))?;
        found.ask(inquiry.keep());
    }
    let is_partial = inquiry.change_set().is_some_and(ChangeSet::is_partial);
    Ok(if is_partial { Exit::INCOMPLETE } else { Exit::OK })
}

#[cfg(test)]
mod tests {
    use std::process;

    use super::*;
    use crate::cli::Command;
    use crate::cli::arguments::Arguments;

    /// A panic hook is global, so the panic happens in a child process.
    #[test]
    fn a_panic_names_the_open_change_set_and_exits_2() {
        let home = tempfile::tempdir().unwrap();
        let mut child = process::Command::new(std::env::current_exe().unwrap());
        child.args(["--ignored", "--nocapture", "panic_during_a_preview"]);
        let output = child.env_clear().env("HOME", home.path()).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(stderr.contains("on the stack payments-prod may remain"), "{stderr}");
        assert_eq!(output.status.code(), Some(2));
    }

    #[tokio::test]
    #[ignore = "it ends its process, so the test above runs it"]
    async fn panic_during_a_preview() {
        crate::cli::exit_on_panic();
        let words = ["cfndrift", "preview-revert", "payments-prod", "--yes", "--demo"];
        let (arguments, command) = Arguments::parse(words.map(Into::into)).unwrap();
        let Some(Command::PreviewRevert(args)) = command else { return };
        let context = Context::new(arguments).unwrap();
        let created = async {
            while engine::open_change_sets().is_empty() {
                tokio::task::yield_now().await;
            }
        };
        let preview = std::pin::pin!(run(args, &context));
        tokio::select! {
            _ = preview => {}
            () = created => panic!("on purpose"),
        }
    }
}
