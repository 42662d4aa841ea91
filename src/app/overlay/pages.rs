//! The pages that the dashboard writes itself.

use itertools::Itertools;

use crate::app::App;
use crate::app::action::{Needs, SECTIONS};
use crate::model::{CallAs, StackSetDetails, StackSetId};
use crate::page::{Page, Tone};
use crate::text;
use crate::triage::mask;

const LEGEND: [(Tone, &str, &str); 7] = [
    (Tone::Danger, "✗ DRIFTED", "Something needs attention"),
    (Tone::Warning, "? UNKNOWN", "AWS could not check it, or part of it"),
    (Tone::Plain, "· NOT_CHECKED", "No full detection has run"),
    (Tone::Warning, "~ OUTDATED", "In sync when checked, but deployed or edited directly since"),
    (Tone::Code, "≈ SETTLED", "All that differs is equivalent or accepted"),
    (Tone::Good, "✓ IN_SYNC", "Matches its template, as far as AWS compares"),
    (Tone::Dim, "- SKIPPED", "It has no resources in its current state"),
];

impl App {
    pub(super) fn help_page(&self) -> Page {
        let mut page = Page::new("Help");
        for section in &SECTIONS {
            page.heading(section.title);
            for binding in section.bindings {
                let refused = self.refusal(binding.action).is_some();
                if refused && binding.needs == Needs::Demo {
                    continue;
                }
                let keys = self.setup.keymap.keys(binding.action).join(" ");
                let (key_tone, tone) =
                    if refused { (Tone::Dim, Tone::Dim) } else { (Tone::Code, Tone::Plain) };
                let help = format!("{}{}", binding.help, if refused { " (off here)" } else { "" });
                page.row([(key_tone, format!("{keys:10}")), (tone, help)]);
            }
        }
        page.heading("Stack status");
        for (tone, word, meaning) in LEGEND {
            page.row([(tone, word), (Tone::Plain, meaning)]);
        }
        page
    }

    pub(super) fn calls_page(&self) -> Page {
        let mut page = Page::new("AWS calls, newest first");
        for (tone, note) in self.notes() {
            page.item(tone, "·", mask::text(&note));
        }
        page.gap();
        if self.calls.is_empty() {
            page.text(Tone::Dim, "No call has been made.");
        }
        let wide = self.size.0 >= 120;
        for call in &self.calls {
            let outcome = match &call.error {
                Some(code) => (Tone::Danger, format!("{code} ")),
                None => (Tone::Dim, format!("{:>4} ms ", call.took.as_millis())),
            };
            page.spans([
                (Tone::Dim, call.at.strftime("%H:%M:%S ").to_string()),
                (Tone::Strong, format!("{:34}", call.action)),
                outcome,
                (
                    Tone::Dim,
                    if wide { format!(" {:28}", call.scope.to_string()) } else { String::new() },
                ),
                (
                    Tone::Plain,
                    text::cut(
                        call.subject.as_deref().unwrap_or_default(),
                        if wide { 34 } else { 22 },
                    )
                    .into_owned(),
                ),
            ]);
        }
        page
    }

    pub(super) fn stack_set_page(&self, id: &StackSetId) -> Page {
        let mut page = Page::new(id.name());
        let Some(set) = self.assessment.stack_sets.get(id) else { return page };
        let summary = &set.summary;
        if let Some(description) = &summary.description {
            page.text(Tone::Plain, mask::text(description)).gap();
        }
        let role = match summary.call_as {
            CallAs::Own => "this account",
            CallAs::DelegatedAdmin => "the organization, as its delegated administrator",
        };
        page.field("Id", Tone::Plain, id.as_str())
            .field("Lives in", Tone::Plain, summary.scope.to_string())
            .field("Belongs to", Tone::Plain, role)
            .field(
                "Permission model",
                Tone::Plain,
                summary.permission_model.as_deref().unwrap_or("unknown"),
            )
            .field("AWS's drift status", Tone::Plain, summary.drift.as_str());
        match &set.details {
            Some(details) => self.add_details(&mut page, details),
            None if self.is_live() && !set.listed => drop(page.loading("Reading its details")),
            None => drop(page.gap().text(Tone::Warning, "Its details could not be read.")),
        }
        page
    }

    fn add_details(&self, page: &mut Page, details: &StackSetDetails) {
        let auto_deployment = match (details.auto_deployment, details.retains_stacks) {
            (Some(true), Some(true)) => "on; stacks stay when an account leaves",
            (Some(true), _) => "on; stacks are deleted when an account leaves",
            _ => "off",
        };
        let managed = details.managed_execution == Some(true);
        let units =
            if details.units.is_empty() { "none".to_owned() } else { details.units.join(", ") };
        page.field("Auto-deployment", Tone::Plain, auto_deployment)
            .field(
                "Managed execution",
                Tone::Plain,
                if managed { "on: operations queue" } else { "off" },
            )
            .field("Target OUs", Tone::Plain, units)
            .heading("Recent operations");
        for operation in &details.operations {
            let age = operation.created_at.map(|at| text::age(self.seconds_since(at)));
            let tone = match operation.status.as_str() {
                "SUCCEEDED" => Tone::Good,
                "FAILED" => Tone::Danger,
                _ => Tone::Warning,
            };
            page.row([
                (Tone::Dim, age.unwrap_or_default()),
                (Tone::Strong, operation.action.clone()),
                (tone, operation.status.clone()),
                (Tone::Plain, operation.preferences.clone().unwrap_or_default()),
            ]);
        }
    }
}
