//! Copying to the clipboard, which is always masked, and opening the console.

use itertools::Itertools;

use super::overlay::PendingAction;
use super::{App, Effect};
use crate::catalog::console;
use crate::fix::{Undo, event_url};
use crate::mask;
use crate::model::{
    Assessment, Finding, FindingId, PreparedUndo, Resource, ResourceId, Stack, UndoCommand,
};
use crate::text;
use crate::text::page::Tone;
use crate::tui::screen::Focus;
use crate::tui::screen::changes::describe_call;
use crate::tui::screen::words::stack_label;

impl App {
    pub(super) fn copy_focus(&mut self) {
        let assessment = &self.assessment;
        let screen = self.screen();
        let (what, copied) = match (screen.chosen_findings(self.data()), self.focus()) {
            (_, Focus::Resource(stack, resource)) if screen.rows().is_none() => {
                ("the differences", account_of(assessment, stack, resource, None))
            }
            (Some(ids), Focus::Resource(..)) => {
                let of_one_resource = ids.chunk_by(|a, b| a.resource == b.resource);
                let mut accounts = of_one_resource.filter_map(|ids| {
                    let (stack, resource) = assessment.resource(&ids.first()?.resource)?;
                    Some(account_of(assessment, stack, resource, Some(ids)))
                });
                ("the finding", accounts.join("\n"))
            }
            (_, Focus::Resource(_, resource)) => match mask::physical_id(resource) {
                Some(id) => ("the physical id", text::visible(&id).into_owned()),
                None => ("the logical id", text::visible(&resource.logical_id).into_owned()),
            },
            (_, Focus::Stack(stack)) => {
                ("the stack's id", text::visible(stack.id.as_str()).into_owned())
            }
            (_, Focus::StackSet(set)) => {
                ("the StackSet's id", text::visible(set.summary.id.as_str()).into_owned())
            }
            (_, Focus::Call(row)) => {
                ("the call", text::visible(&mask::text(&describe_call(row))).into_owned())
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
        let listed = self.screen().filtered_stacks(self.data());
        let Some(listed) = listed.filter(|listed| !listed.is_empty()) else {
            return self.effects.push(Effect::SaveReport(None));
        };
        let question =
            format!("Save only the {} in this list?", text::count(listed.len(), "stack"));
        let caution =
            "The report holds all their findings, and says that other stacks were left out.";
        self.confirm(question, caution, PendingAction::SaveListed(listed));
    }

    /// A resource's own page where its type has a known one, and else its stack's.
    pub(super) fn open_console(&mut self) {
        let of_stack = |stack: &Stack| ("the stack", stack.id.console_url(&stack.scope));
        let (what, url) = match self.focus() {
            Focus::Resource(stack, resource) => match console_url(stack, resource) {
                Some(url) => ("the resource", Some(url)),
                None => of_stack(stack),
            },
            Focus::Stack(stack) => of_stack(stack),
            Focus::StackSet(set) => {
                ("the StackSet", Some(set.summary.id.console_url(&set.summary.scope)))
            }
            Focus::Call(row) => {
                ("the event", row.write.as_ref().map(|write| event_url(&write.scope, &write.id)))
            }
            Focus::Nothing => return,
        };
        let Some(url) = url else {
            return self.notify(Tone::Plain, "This row has no page in the console.");
        };
        let part = self.part_of_group().map(|part| format!(" ({part})")).unwrap_or_default();
        self.notify(Tone::Plain, format!("Opening {what}{part} in the console."));
        self.effects.push(Effect::Open(url));
    }
}

/// `None` also for a resource that is gone, or whose id holds a secret.
fn console_url(stack: &Stack, resource: &Resource) -> Option<String> {
    let id = mask::physical_id(resource).filter(|id| !mask::is_masked(id))?;
    console::resource_url(&stack.scope, &resource.resource_type, &id)
        .filter(|_| !resource.is_deleted())
}

/// The resource and its findings, or some of them, in a few lines for a chat or a ticket.
fn account_of(
    assessment: &Assessment,
    stack: &Stack,
    resource: &Resource,
    only: Option<&[FindingId]>,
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
    let findings =
        resource.findings.iter().filter(|it| only.is_none_or(|only| only.contains(&it.id)));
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
