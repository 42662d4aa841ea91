//! `cfndrift undo`: the AWS CLI commands that would undo drift by hand, as a script to read.

use super::context::Context;
use super::{Exit, Outcome, console, lookup};
use crate::fix::{CliTarget, Undo};
use crate::model::ResourceStatus;
use crate::page::Page;

#[derive(Debug, clap::Args)]
pub struct UndoArgs {
    /// The stack's name or ARN
    stack: String,
    /// Only these resources
    #[arg(value_name = "LOGICAL_ID")]
    logical_ids: Vec<String>,
}

pub async fn run(args: UndoArgs, context: &Context) -> Outcome {
    let found = lookup::stack(context, &args.stack).await?;
    let resources = found.resources(&args.logical_ids)?;
    let is_incomplete = found.warn_of_gaps(&args.logical_ids)?;
    let cli = CliTarget::to(found.stack()?, &found.assessment);
    let (mut commands, mut refusals) = (0, 0);
    for resource in resources {
        let name = &resource.logical_id;
        let undo = Undo::of(resource, &cli, context.flags.show_secrets);
        for step in &undo.steps {
            console::print(format!(
                "# {}\n{}\n",
                shell_comment(&format!("{name}: {}", step.label)),
                step.command
            ))?;
        }
        for (headline, refusal) in &undo.refusals {
            console::note(format_args!("{name}: no command for \"{headline}\": {refusal}."));
        }
        let is_deleted = resource.status() == ResourceStatus::Deleted;
        if is_deleted {
            console::note(format_args!("{name}: it was deleted, which no command undoes."));
        }
        commands += undo.steps.len();
        refusals += undo.refusals.len() + usize::from(is_deleted);
    }
    if commands > 0 {
        let mut advice = Page::new("cfndrift has run none of these. Read them first.");
        cli.explain(&mut advice);
        console::note(advice.to_text(usize::MAX).trim_end());
    } else if refusals == 0 && !is_incomplete {
        console::note("There is nothing to undo.");
    }
    Ok(if is_incomplete { Exit::INCOMPLETE } else { Exit::OK })
}

/// An interactive zsh does not take `#` for a comment, so a pasted one must hold no syntax.
fn shell_comment(comment: &str) -> String {
    comment.replace(|it: char| !it.is_alphanumeric() && !" -_./:,=+@".contains(it), "_")
}
