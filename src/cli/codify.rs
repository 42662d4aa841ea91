//! `cfndrift codify`: a unified diff that makes the template match what is live.

use std::io::{self, IsTerminal};
use std::path::{Component, Path, PathBuf};

use eyre::{Result, WrapErr, bail, eyre};
use itertools::Itertools;

use super::context::Context;
use super::lookup::{self, LoadedStack};
use super::{Exit, Outcome, console, input_files, inquire};
use crate::fix;
use crate::fix::codify::{self, CodifyOptions, PatchTarget, TemplatePatch};
use crate::model::Question;
use crate::model::inquiry::{AnswerBody, InquiryId, QuestionKind};
use crate::template::Template;
use crate::text;
use crate::text::page::Page;

#[derive(Clone, Debug, clap::Args)]
pub struct CodifyArgs {
    /// The stack's name or ARN, or a resource's physical id or ARN
    #[arg(value_name = "STACK_OR_ID")]
    stack: String,
    /// Only these resources
    #[arg(value_name = "LOGICAL_ID")]
    logical_ids: Vec<String>,
    /// Make the patch against this copy of the template, which is only read (at most 16 MB)
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    template: Option<PathBuf>,
    /// Also write the differences that look like false alarms
    #[arg(long)]
    include_suspect: bool,
    /// Leave out critical changes, such as a port opened to the internet, also of resources that
    /// are named
    #[arg(long)]
    skip_critical: bool,
}

pub async fn run(args: CodifyArgs, context: &Context) -> Outcome {
    let (local, preamble) = args.template.as_deref().map(read).transpose()?.unzip();
    local.iter().try_for_each(require_valid_json)?;
    let (mut found, logical_ids) =
        lookup::resources(context, &args.stack, &args.logical_ids).await?;
    let template = match local {
        Some(template) => template,
        None => fetch(&mut found).await?,
    };
    require_valid_json(&template)?;
    let (stack, resources) = (found.stack()?, found.resources(&logical_ids)?);
    if let Some(path) = &args.template
        && !stack.resources.is_empty()
        && template.transforms().is_empty()
        && stack.resources.iter().all(|it| template.resource(&it.logical_id).is_none())
    {
        bail!(
            "{} has none of the resources of {}. Is it the template of another stack?",
            path.display(),
            stack.name
        );
    }
    let is_incomplete = found.warn_of_gaps(&logical_ids, context)?;
    let options = CodifyOptions {
        reveal: context.flags.show_secrets,
        suspect: args.include_suspect,
        skip_critical: args.skip_critical || logical_ids.is_empty(),
    };
    let codified = TemplatePatch::new(&template, stack, resources, options);

    if codified.outcomes.is_empty() {
        console::note(if is_incomplete {
            "These results hold no drift to codify."
        } else {
            "There is no drift to codify."
        });
    } else if template.is_from_cdk() && args.template.is_none() {
        let mut page = Page::new(format!("The drifted values of {}: deployed → live", stack.name));
        fix::constructs(&mut page, &template, &codified.outcomes);
        inquire::print(&page)?;
    } else {
        let file = input_files::relative(
            args.template.as_deref().unwrap_or(template.file_name().as_ref()),
        );
        let (name, preamble) = (&file.to_string_lossy(), &preamble.unwrap_or_default());
        let patch = codified.patch(PatchTarget { name, preamble });
        print_patch(&patch)?;
        report(&template, &codified);
        if args.template.is_none() && patch.contains('?') {
            console::note(
                "warning: AWS returns ? for each non-ASCII character of a template. If yours has \
                 any, make the patch against your own copy with --template.",
            );
        }
        if !patch.is_empty() {
            let apply = apply_commands(&file, &patch);
            console::note(format_args!("Save it as keep.patch, and apply it with: {apply}"));
        }
        if let Some(set) = stack.stack_set_name() {
            console::note(format_args!(
                "warning: this template belongs to the StackSet {set}. A patch changes all \
                 instances."
            ));
        }
    }
    Ok(if is_incomplete { Exit::INCOMPLETE } else { Exit::OK })
}

fn require_valid_json(template: &Template) -> Result<()> {
    let refusal = |mistake| {
        eyre!("The template has {mistake}. Correct that, and give the file with --template.")
    };
    template.json_mistake().map_or(Ok(()), |mistake| Err(refusal(mistake)))
}

/// The template, and what the file holds before its text.
fn read(path: &Path) -> Result<(Template, String)> {
    let (name, bytes) = (path.display(), input_files::read(path)?);
    let text = text::decode(&bytes).wrap_err_with(|| format!("Cannot read {name}"))?;
    // A patch is matched byte for byte, so the file must hold the very text that is edited.
    let Some(Ok(preamble)) = bytes.strip_suffix(text.as_bytes()).map(str::from_utf8) else {
        bail!("{name} is not UTF-8 text, so no patch would apply. Save it as UTF-8.");
    };
    Ok((input_files::parse_template(path, text.into_owned())?, preamble.to_owned()))
}

async fn fetch(found: &mut LoadedStack) -> Result<Template> {
    found.ask([Question {
        inquiry_id: InquiryId::next(),
        stack: found.stack.clone(),
        kind: QuestionKind::Template,
    }]);
    loop {
        if let AnswerBody::Template(body) = found.next_answer().await.body {
            let body =
                body.map_err(|failure| eyre!("{failure} Or give a copy with --template."))?;
            return Template::parse(body)
                .map_err(|error| eyre!("The stack's template cannot be read: {error}."));
        }
    }
}

fn apply_commands(file: &Path, patch: &str) -> String {
    if !file.components().all(|it| matches!(it, Component::Normal(_))) {
        return format!("patch {} keep.patch", fix::quote(&file.to_string_lossy()));
    }
    let has_context = patch.lines().any(|line| line.starts_with(' '));
    let option = if has_context { "" } else { " --unidiff-zero" };
    format!("git apply -p0{option} keep.patch\nWithout git: patch -p0 < keep.patch")
}

/// Exact for `patch`, and escaped for a terminal, which would obey what the template holds.
fn print_patch(patch: &str) -> Result<()> {
    if !io::stdout().is_terminal() {
        return console::print(patch);
    }
    let shown = |line: &str| line.split('\t').map(text::visible).join("\t") + "\n";
    console::print(patch.lines().map(shown).join(""))
}

fn report(template: &Template, codified: &TemplatePatch) {
    codified.outcomes.iter().filter_map(|outcome| outcome.skip_message()).for_each(console::note);
    if template.is_from_cdk() {
        let mut page = Page::new("warning: the next `cdk synth` will overwrite this patch.");
        fix::constructs(&mut page, template, &codified.outcomes);
        console::note(page.to_text(usize::MAX));
    } else {
        for warning in codify::patch_warnings(&codified.outcomes) {
            console::note(format_args!("warning: {warning} To leave it out, add --skip-critical."));
        }
    }
    let written = codified.outcomes.iter().filter(|outcome| outcome.result.is_ok()).count();
    let drifted = text::count(codified.outcomes.len(), "drifted value");
    console::note(format_args!("The patch covers {written} of {drifted}."));
}
