//! Copying to the clipboard, which is always masked, and opening the console.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::focus::Focus;
use super::overlay::PendingAction;
use super::{App, Effect, search};
use crate::fix::Undo;
use crate::mask;
use crate::model::{
    Assessment, Finding, FindingId, PreparedUndo, Resource, ResourceId, Stack, StackId, UndoCommand,
};
use crate::text;
use crate::text::page::Tone;
use crate::tui::screen::{Screen, stack_label};

impl App {
    pub(super) fn copy_focus(&mut self) {
        let assessment = &self.assessment;
        let (what, copied) = match (self.screen(), self.focus()) {
            (Screen::Findings(screen), _) => {
                let keys = screen.list.chosen(false);
                let resource_ids = keys
                    .iter()
                    .filter_map(|it| self.overview.finding(it))
                    .flat_map(|it| &it.members);
                let accounts = resource_ids.filter_map(|resource_id| {
                    let (stack, resource) = assessment.resource(&resource_id.resource)?;
                    Some(account_of(assessment, stack, resource, Some(resource_id)))
                });
                ("the finding", { accounts }.join("\n"))
            }
            (Screen::Detail(_), Focus::Resource(stack, resource)) => {
                ("the differences", account_of(assessment, stack, resource, None))
            }
            (_, Focus::Resource(_, resource)) => match &resource.physical_id {
                Some(id) => ("the physical id", text::visible(&mask::text(id)).into_owned()),
                None => ("the logical id", text::visible(&resource.logical_id).into_owned()),
            },
            (_, Focus::Stack(stack)) => {
                ("the stack's id", text::visible(stack.id.as_str()).into_owned())
            }
            (_, Focus::StackSet(set)) => {
                ("the StackSet's id", text::visible(set.summary.id.as_str()).into_owned())
            }
            (_, Focus::Nothing) => return,
        };
        self.copy(what, copied);
    }

    pub(super) fn copy(&mut self, what: &str, copied: String) {
        self.effects.push(Effect::Copy(copied));
        self.notify(Tone::Good, format!("Copied {what}.{}", self.demo_hint()));
    }

    /// The assessment, with the undo commands of each resource whose story or author is known.
    pub fn assessment_to_save(&self) -> Assessment {
        let mut saved = self.assessment.clone();
        let with_author = self.assessment.findings().filter(|found| found.finding.author.is_some());
        let ids = with_author.map(|found| &found.finding.id.resource).chain(&self.told).unique();
        for (stack, resource) in ids.filter_map(|id| self.assessment.resource(id)) {
            // A command that needs a masked value is left out.
            let undo = Undo::new(&self.assessment, stack, &mask::stored(resource), false);
            let rest = (undo.remaining > 0).then(|| {
                let findings = text::count(undo.remaining, "finding");
                format!(
                    "These commands do not undo {findings} of this resource. `cfndrift undo` says why."
                )
            });
            let commands = undo.steps.iter().map(|step| UndoCommand {
                label: step.label.clone(),
                command: undo.line(step),
                warnings: step.doubt.iter().chain(&step.warnings).chain(&rest).cloned().collect(),
            });
            let undo = PreparedUndo {
                checked_at: resource.last_checked_at(),
                commands: commands.collect(),
            };
            if !undo.commands.is_empty() {
                saved.undo.insert(ResourceId::of(stack, resource), undo);
            }
        }
        saved
    }

    /// Offers to leave out the stacks that a filter hides.
    pub(super) fn save_report(&mut self) {
        let Some(listed) = self.listed_stacks().filter(|listed| !listed.is_empty()) else {
            return self.effects.push(Effect::SaveReport(None));
        };
        let question =
            format!("Save only the {} in this list?", text::count(listed.len(), "stack"));
        let caution =
            "The report holds all their findings, and says that other stacks were left out.";
        self.confirm(question, caution, PendingAction::SaveListed(listed));
    }

    /// `None` unless the list is filtered.
    fn listed_stacks(&self) -> Option<BTreeSet<StackId>> {
        let assessment = &self.assessment;
        let stacks: Vec<&Stack> = match self.screen() {
            Screen::Stacks(screen) if !screen.is_tree() => {
                screen.list.rows().filter_map(|&at| assessment.stack_at(at)).collect()
            }
            Screen::Findings(screen)
                if screen.list.cursor.is_filtered() || screen.severity.is_some() =>
            {
                let rows = screen.list.rows().filter_map(|key| self.overview.finding(key));
                let stacks = rows
                    .flat_map(|row| &row.members)
                    .filter_map(|id| assessment.stack(&id.resource.stack));
                // One row can hold the same change in the stacks of several teams.
                stacks
                    .filter(|stack| search::has_tags(stack, screen.list.cursor.query.value()))
                    .collect()
            }
            _ => return None,
        };
        Some(stacks.into_iter().map(|stack| stack.id.clone()).collect())
    }

    pub(super) fn open_console(&mut self) {
        let url = match self.focus() {
            Focus::Stack(stack) | Focus::Resource(stack, _) => stack.id.console_url(&stack.scope),
            Focus::StackSet(set) => Some(set.summary.id.console_url(&set.summary.scope)),
            Focus::Nothing => None,
        };
        if let Some(part) = self.part_of_group().filter(|_| url.is_some()) {
            self.notify(Tone::Plain, format!("Opening the stack of {part} resources."));
        }
        match url {
            Some(url) => self.effects.push(Effect::Open(url)),
            None => self.notify(Tone::Plain, "This instance has no stack to open."),
        }
    }
}

/// The resource and its findings, or one of them, in a few lines for a chat or a ticket.
fn account_of(
    assessment: &Assessment,
    stack: &Stack,
    resource: &Resource,
    only: Option<&FindingId>,
) -> String {
    let resource = mask::stored(resource);
    let checked =
        resource.last_checked_at().map(|at| format!(", checked {at:.0}")).unwrap_or_default();
    let heading = format!(
        "{} › {} ({} {}) in {} is {}{checked}",
        stack_label(assessment, stack),
        resource.logical_id,
        resource.resource_type,
        resource.physical_id.as_deref().unwrap_or("with no physical id"),
        stack.scope,
        resource.drift_status().as_str(),
    );
    let findings = resource.findings.iter().filter(|it| only.is_none_or(|only| *only == it.id));
    let lines = std::iter::once(heading)
        .chain(resource.gap.iter().map(|gap| format!("- {}: {}", gap.kind.label(), gap.detail)))
        .chain(findings.flat_map(lines_of));
    lines.map(|line| format!("{}\n", text::visible(&line))).collect()
}

fn lines_of(finding: &Finding) -> Vec<String> {
    let (severity, verdict) = (finding.severity.as_str(), finding.verdict.as_str());
    let mut lines = vec![format!("- {severity}, {verdict}: {}", finding.headline)];
    if let Some(difference) = finding.difference() {
        lines.push(format!("  path:     {}", difference.path));
        lines.push(format!("  expected: {}", difference.expected));
        lines.push(format!("  actual:   {}", difference.actual));
    }
    lines
}
