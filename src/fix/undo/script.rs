//! The undo commands of many resources as one shell script.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{NoUndoReason, Undo};
use crate::fix::shell::{self, CliTarget};
use crate::model::{Assessment, Resource, Stack};
use crate::page::{Page, Tone};
use crate::text;

#[derive(Clone, Debug)]
pub struct UndoScript {
    /// Only the resources that have a command or a reason for having none.
    resources: Vec<ScriptedResource>,
    has_several_stacks: bool,
}

#[derive(Clone, Debug)]
struct ScriptedResource {
    /// Its account, region and stack.
    location: String,
    logical_id: String,
    cli: CliTarget,
    undo: Undo,
}

impl UndoScript {
    /// Each command names the profile and the region of its own stack.
    pub fn new(assessment: &Assessment, targets: &[(&Stack, &Resource)], reveal: bool) -> Self {
        let drifted = targets.iter().filter(|(_, resource)| !resource.findings.is_empty());
        let resources = drifted.map(|&(stack, resource)| ScriptedResource {
            location: format!("{} {}", stack.scope, stack.name),
            logical_id: resource.logical_id.clone(),
            cli: CliTarget::to(stack, assessment),
            undo: Undo::new(assessment, stack, resource, reveal),
        });
        Self {
            resources: resources.filter(|it| it.undo != Undo::default()).collect(),
            has_several_stacks: !targets.iter().map(|(stack, _)| &stack.id).all_equal(),
        }
    }

    /// Whether no resource has any drift.
    pub fn is_empty(&self) -> bool {
        self.resources.is_empty()
    }

    /// The script for a POSIX shell. Empty if there is no command.
    pub fn text(&self) -> String {
        let mut script = String::new();
        for (location, resources) in &self.with_commands().chunk_by(|it| &it.location) {
            if self.has_several_stacks {
                script += &format!("\n{}", comment(location));
            }
            for ScriptedResource { logical_id, undo, .. } in resources {
                for step in &undo.steps {
                    script += &comment(&format!("{logical_id}: {}", step.label));
                    script
                        .extend(step.warnings.iter().map(|it| comment(&format!("WARNING: {it}"))));
                    script += &format!("{}\n", step.command);
                }
            }
        }
        if self.has_several_stacks && !script.is_empty() {
            script.insert_str(0, &comment(&self.coverage()));
        }
        script
    }

    /// How many of the drifted resources the script covers.
    pub fn coverage(&self) -> String {
        let (whole, partial): (Vec<_>, Vec<_>) =
            self.with_commands().partition(|it| it.undo.refusals.is_empty());
        let drifted = text::count(self.resources.len(), "drifted resource");
        let mut sentence = format!("The script covers {} of {drifted}", text::number(whole.len()));
        if !partial.is_empty() {
            sentence += &format!(", and part of {} more", text::number(partial.len()));
        }
        let accounts: HashSet<_> = self.with_commands().map(|it| &it.cli.scope.account).collect();
        if accounts.len() > 1 {
            sentence += &format!(", in {}", text::count(accounts.len(), "account"));
        }
        sentence + "."
    }

    /// One sentence for each finding without a command, however many stacks have it.
    pub fn refusals(&self) -> Vec<String> {
        let mut locations: IndexMap<_, Vec<&str>> = IndexMap::new();
        for resource in &self.resources {
            for refusal in &resource.undo.refusals {
                let key = (&resource.logical_id, refusal);
                locations.entry(key).or_default().push(&resource.location);
            }
        }
        let sentences = locations.into_iter().map(|((name, (headline, reason)), locations)| {
            let name = match locations[..] {
                _ if !self.has_several_stacks => name.clone(),
                [only] => format!("{name} in {only}"),
                _ => format!("{name} in {}", text::count(locations.len(), "stack")),
            };
            match reason {
                NoUndoReason::Deleted => format!("{name}: {reason}."),
                _ => format!("{name}: no command for \"{headline}\": {reason}."),
            }
        });
        sentences.collect()
    }

    /// Says how to create the profiles that the commands name, if any are missing.
    pub fn explain_profiles(&self, page: &mut Page) {
        shell::explain_profiles(page, self.with_commands().map(|it| &it.cli));
    }

    /// A preview: what the script covers and leaves out, then the script.
    pub fn page(&self) -> Page {
        let mut page = Page::new("Undo script");
        let is_whole = self.resources.iter().all(|it| it.undo.refusals.is_empty());
        page.text(if is_whole { Tone::Plain } else { Tone::Warning }, self.coverage());
        for refusal in self.refusals() {
            page.note(refusal);
        }
        self.explain_profiles(&mut page);
        let script = self.text();
        if !script.is_empty() {
            page.heading("cfndrift runs none of these commands. Read them first.").code(&script);
        }
        page
    }

    fn with_commands(&self) -> impl Iterator<Item = &ScriptedResource> {
        self.resources.iter().filter(|it| !it.undo.steps.is_empty())
    }
}

/// An interactive zsh does not treat `#` as a comment, so a pasted one must hold no shell syntax.
fn comment(text: &str) -> String {
    let text = text.replace(|it: char| !it.is_alphanumeric() && !" -_./:,=+@".contains(it), "_");
    format!("# {text}\n")
}
