//! The pages that the dashboard writes itself.

use itertools::Itertools;

use crate::mask;
use crate::model::{CallAs, StackDriftStatus, StackSetDetails, StackSetId};
use crate::text;
use crate::text::page::{Page, Span, Tone};
use crate::tui::app::action::{Needs, SECTIONS};
use crate::tui::app::{App, search};

#[rustfmt::skip]
const STATUS_LEGEND: [(StackDriftStatus, Tone, &str); 7] = [
    (StackDriftStatus::Drifted, Tone::Danger, "Something needs attention; a number counts the findings"),
    (StackDriftStatus::Unknown, Tone::Warning, "AWS could not check it, or part of it"),
    (StackDriftStatus::NotChecked, Tone::Plain, "No full detection has run"),
    (StackDriftStatus::Outdated, Tone::Warning, "In sync when checked, but deployed or written to since"),
    (StackDriftStatus::NoAction, Tone::Code, "All that differs is equivalent or accepted"),
    (StackDriftStatus::InSync, Tone::Good, "Matches its template, as far as AWS compares"),
    (StackDriftStatus::Skipped, Tone::Dim, "It has no resources in its current state"),
];

const SYMBOL_LEGEND: [(&str, &str); 13] = [
    ("+", "Live, but not in the template"),
    ("-", "In the template, but not live"),
    ("~", "The live value differs from the template's"),
    ("↕", "The same element, at another position in its list"),
    ("⋯", "Equal lines, folded"),
    ("╱", "This side has no such line"),
    ("!", "A warning or an error"),
    ("≥", "At least this many: some stacks could not be read"),
    ("…", "There is more: still loading, or cut to fit"),
    ("▶ ▌", "The selected row or difference"),
    ("●", "A marked row"),
    ("name? ?", "In the WHO column: not certain; searched and not found"),
    ("◆ ◇", "A CloudTrail event that explains the change, or touches its property"),
];

impl App {
    /// With only the lines that contain every word of `query`.
    pub(super) fn help_page(&self, query: &str) -> Page {
        let mut page = Page::new("Help");
        let mut matches = 0;
        let mut add_row = |page: &mut Page, cells: [Span; 2], name: &str| {
            let text = format!("{} {} {name}", cells[0].1, cells[1].1);
            if search::holds(&search::fold(text), query) {
                page.row(cells);
                matches += 1;
            }
        };
        for section in &SECTIONS {
            page.section(section.title, |page| {
                for binding in section.bindings {
                    let refused = self.refusal(binding.action).is_some();
                    if refused && binding.needs == Needs::Demo {
                        continue;
                    }
                    let keys = self.setup.keymap.keys(binding.action).join(" ");
                    let (key_tone, tone) =
                        if refused { (Tone::Dim, Tone::Dim) } else { (Tone::Code, Tone::Plain) };
                    let help =
                        format!("{}{}", binding.help, if refused { " (off here)" } else { "" });
                    add_row(page, [(key_tone, format!("{keys:13}")), (tone, help)], binding.name);
                }
            });
        }
        page.section("Status of a stack or resource", |page| {
            for (status, tone, meaning) in STATUS_LEGEND {
                let status = format!("{} {}", status.symbol(), status.word());
                add_row(page, [(tone, status), (Tone::Plain, meaning.to_owned())], "");
            }
        });
        page.section("Other symbols", |page| {
            for (symbol, meaning) in SYMBOL_LEGEND {
                add_row(page, [(Tone::Code, symbol.into()), (Tone::Plain, meaning.into())], "");
            }
        });
        if matches == 0 {
            page.text(Tone::Dim, "No key or symbol matches.");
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
            None if self.is_connected() && !set.listed => drop(page.loading("Reading its details")),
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
        let named = |id: &str| {
            let mut units = self.assessment.stacks().flat_map(|stack| stack.units.iter());
            let unit = units.find(|unit| *unit.id == *id && unit.name != unit.id);
            unit.map_or_else(|| id.to_owned(), |unit| format!("{} ({id})", unit.name))
        };
        let units = details.units.iter().map(|id| named(id)).join(", ");
        let units = if units.is_empty() { "none".to_owned() } else { units };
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
