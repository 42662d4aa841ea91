//! The undo commands of many resources as one shell script.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{NoUndoReason, Undo};
use crate::fix::shell::{self, CliTarget};
use crate::model::{Assessment, Resource, Stack};
use crate::text;
use crate::text::page::{Page, Tone};

const INCOMPLETE: &str = "The check was incomplete, so there may be more drift.";

#[derive(Clone, Debug)]
pub struct UndoScript {
    /// Only the resources that have a command or a reason for having none.
    resources: Vec<ScriptedResource>,
    has_several_stacks: bool,
    age: Option<String>,
    is_incomplete: bool,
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
            resources: resources.filter(|it| it.undo.findings > 0).collect(),
            has_several_stacks: !targets.iter().map(|(stack, _)| &stack.id).all_equal(),
            age: None,
            is_incomplete: false,
        }
    }

    /// Whether no resource has any drift.
    pub fn is_empty(&self) -> bool {
        self.resources.is_empty()
    }

    pub fn has_commands(&self) -> bool {
        self.with_commands().next().is_some()
    }

    /// The script for a POSIX shell. Empty if it has nothing to run and nothing to say.
    pub fn text(&self) -> String {
        if !self.has_commands() && !self.is_incomplete && self.remaining().is_none() {
            return String::new();
        }
        let mut script = comment(&self.coverage());
        script.extend(self.age.iter().map(|age| comment(age)));
        let tests = self
            .with_commands()
            .filter_map(|it| Some((&it.cli.scope.account, it.cli.account_test()?)));
        for (account, test) in tests.unique_by(|(account, _)| *account) {
            let stop = complain(&format!(
                "Nothing was run: these credentials are not those of account {account}."
            ));
            script += &format!("{test} || {{ {stop}; exit 1; }}\n");
        }
        script.extend(self.remaining().map(|note| complain(&note) + "\n"));
        // A script's exit code is that of its last command.
        let has_several = self.with_commands().flat_map(|it| &it.undo.steps).nth(1).is_some();
        script.extend(has_several.then_some("failed=0\n"));
        for (location, resources) in &self.with_commands().chunk_by(|it| &it.location) {
            if self.has_several_stacks {
                script += &format!("\n{}", comment(location));
            }
            for ScriptedResource { logical_id, undo, .. } in resources {
                for step in &undo.steps {
                    script += &comment(&format!("{logical_id}: {}", step.label));
                    script
                        .extend(step.warnings.iter().map(|it| comment(&format!("WARNING: {it}"))));
                    if let Some(doubt) = &step.doubt {
                        script += &comment(&format!("NOT RUN: {doubt}"));
                        script += "# ";
                    }
                    script += &format!("{}\n", step.command);
                    // On a line of its own, so that the command can be copied.
                    let is_counted = has_several && step.doubt.is_none();
                    script.extend(is_counted.then_some("[ $? = 0 ] || failed=1\n"));
                }
            }
        }

        let unsure = self.doubts().into_iter().chain(self.is_incomplete.then(|| INCOMPLETE.into()));
        let unsure = unsure.collect_vec();
        script.extend(unsure.iter().map(|note| complain(note) + "\n"));
        if has_several {
            let stop = complain("A command failed, so some drift remains. Its error is above.");
            script += &format!("[ \"$failed\" = 0 ] || {{ {stop}; exit 1; }}\n");
        }
        script.extend((!unsure.is_empty() || !self.has_commands()).then_some("exit 1\n"));
        script
    }

    /// For results that may lack some drift. The script then says so, and exits 1.
    pub fn incomplete_if(self, is_incomplete: bool) -> Self {
        Self { is_incomplete, ..self }
    }

    /// Says how much drift has no command, if any has none.
    fn remaining(&self) -> Option<String> {
        let count = self.resources.iter().map(|resource| resource.undo.remaining).sum();
        (count > 0).then(|| {
            format!("Some drift will remain: no command undoes {}.", text::count(count, "finding"))
        })
    }

    /// Says how old the results are, in a script that was made without a new check.
    pub fn with_age(self, age: Option<String>) -> Self {
        Self { age, ..self }
    }

    /// Says how many commands are commented out, if any is.
    pub fn doubts(&self) -> Option<String> {
        let steps = self.resources.iter().flat_map(|resource| &resource.undo.steps);
        let commands = match steps.filter(|step| step.doubt.is_some()).count() {
            0 => return None,
            1 => "1 command is".to_owned(),
            many => format!("{} commands are", text::number(many)),
        };
        Some(format!("{commands} commented out as doubtful. The script gives the reason."))
    }

    /// How many of the findings the script covers.
    pub fn coverage(&self) -> String {
        let undos = self.resources.iter().map(|resource| &resource.undo);
        let covered = text::number(undos.clone().map(|undo| undo.covered).sum::<usize>());
        let findings = text::count(undos.map(|undo| undo.findings).sum(), "finding");
        let accounts: HashSet<_> = self.with_commands().map(|it| &it.cli.scope.account).collect();
        match accounts.len() {
            0 | 1 => format!("The script covers {covered} of {findings}."),
            many => format!(
                "The script covers {covered} of {findings}, in {}.",
                text::count(many, "account")
            ),
        }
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
                NoUndoReason::Unverified(_) => {
                    format!("{name}: no command for \"{headline}\": {reason}")
                }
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
        let is_whole = self.resources.iter().all(|it| it.undo.covered == it.undo.findings);
        page.text(if is_whole { Tone::Plain } else { Tone::Warning }, self.coverage());
        for refusal in self.doubts().into_iter().chain(self.refusals()) {
            page.note(refusal);
        }
        self.explain_profiles(&mut page);
        if self.has_commands() {
            page.heading("cfndrift runs none of these commands. Read them first.")
                .code(&self.text());
        }
        page
    }

    fn with_commands(&self) -> impl Iterator<Item = &ScriptedResource> {
        self.resources.iter().filter(|it| !it.undo.steps.is_empty())
    }
}

fn complain(text: &str) -> String {
    format!("echo {} >&2", shell::quote(text))
}

/// An interactive zsh does not treat `#` as a comment, so a pasted one must hold no shell syntax.
fn comment(text: &str) -> String {
    let text = text.replace(|it: char| !it.is_alphanumeric() && !" -_./:,=+@".contains(it), "_");
    format!("# {text}\n")
}
