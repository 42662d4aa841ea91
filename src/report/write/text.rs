//! The report for a person at a terminal: worst first, and no longer than it has to be.

use itertools::Itertools;

use crate::model::{Change, Severity, Stack, StackDriftStatus, Verdict};
use crate::report::Report;
use crate::report::digest::{Group, Place};
use crate::report::words::{self, first};
use crate::text::{self, count, visible};

/// Past this many, things that need no attention are counted instead of listed.
const FEW: usize = 12;
/// The most places, scopes or types that are named for one entry.
const NAMED: usize = 5;
const LONGEST_LIST: usize = 100;
/// Where a finding's details begin, under its headline.
const DETAILS: usize = 14;

#[derive(Clone, Copy)]
pub struct Style {
    pub colour: bool,
    /// Without a width no line is broken, which suits `grep` and mail.
    pub columns: Option<usize>,
}

impl Style {
    pub const PLAIN: Self = Self { colour: false, columns: None };
}

/// The terminal's own palette, so that light themes work.
#[derive(Clone, Copy)]
enum Ink {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Magenta = 35,
    Cyan = 36,
}

pub fn render(report: &Report, style: Style) -> String {
    let mut page = Page { style, text: String::new() };
    let (open, set_aside): (Vec<_>, Vec<_>) =
        report.groups().into_iter().partition(|it| !it.is_set_aside());
    let name = report.namer();
    page.line(0, &[(Ink::Bold, "cfndrift  ")], (Ink::Dim, &report.context().join(" · ")));
    if !open.is_empty() {
        page.heading("Findings", "");
        for (at, group) in open.iter().enumerate() {
            page.text.push_str(if at > 0 { "\n" } else { "" });
            page.finding(group, &name);
        }
    }
    page.errors(report);
    page.set_aside(&set_aside, &name);
    if report.narrowed_to.is_none() {
        page.stacks(report, &name);
        page.coverage(report, &name);
    }
    for (title, items) in report.appendices() {
        page.heading(title, "");
        for item in first(LONGEST_LIST, items.into_iter()) {
            page.line(2, &[(Ink::Dim, "• ")], (Ink::Plain, &item));
        }
    }
    // Last, where a terminal's scrolling leaves it in view.
    let (ink, symbol) = match report.exit_code() {
        0 if report.has_no_result() => (Ink::Yellow, "· "),
        0 => (Ink::Green, "✓ "),
        1 => (Ink::Red, "✗ "),
        _ => (Ink::Yellow, "? "),
    };
    page.text.push('\n');
    page.line(0, &[(ink, symbol)], (Ink::Bold, &report.headline()));
    page.text
}

/// One finding as the report shows it.
pub(in crate::report) fn finding(group: &Group, name: &dyn Fn(&Stack) -> String) -> String {
    let mut page = Page { style: Style::PLAIN, text: String::new() };
    page.finding(group, name);
    page.text
}

struct Page {
    style: Style,
    text: String,
}

impl Page {
    fn finding(&mut self, group: &Group, name: &dyn Fn(&Stack) -> String) {
        let (resource, finding) = (group.sample.resource, group.sample.finding);
        let (ink, symbol) = match finding.severity {
            _ if !finding.needs_attention() => (Ink::Cyan, "!"),
            _ if finding.verdict == Verdict::Suspect => (Ink::Yellow, "?"),
            Severity::Critical | Severity::High => (Ink::Red, "✗"),
            Severity::Medium => (Ink::Yellow, "✗"),
            Severity::Low => (Ink::Plain, "✗"),
        };
        let badge = format!("{symbol} {:<10}", finding.severity.as_str());
        let change = group.change().map(|it| format!("[{}] ", it.as_str())).unwrap_or_default();
        let change_ink =
            if group.change() < Some(Change::Unchanged) { Ink::Magenta } else { Ink::Dim };
        self.line(2, &[(ink, &badge), (change_ink, &change)], (Ink::Bold, &finding.headline));

        let places = group.places.iter();
        let places = places.map(|it| format!("{} › {}", name(it.stack), it.resource.logical_id));
        for place in first(NAMED, places) {
            self.line(DETAILS, &[], (Ink::Plain, &place));
        }
        let status = resource.status();
        let physical_id = resource.physical_id.as_deref().filter(|_| group.places.len() == 1);
        let facts = [Some(status.as_str()), Some(&resource.resource_type), physical_id];
        self.line(DETAILS, &[], (Ink::Dim, &facts.into_iter().flatten().join(" · ")));
        if let Some(qualification) = words::qualification(finding) {
            self.line(DETAILS, &[], (Ink::Cyan, &qualification));
        }
        if let Some(difference) = finding.difference() {
            self.line(DETAILS, &[], (Ink::Dim, &difference.path));
        }
        let (expected, actual) = words::sides(finding);
        for (ink, sign, value) in [(Ink::Red, "- ", expected), (Ink::Green, "+ ", actual)] {
            if let Some(value) = value {
                self.line(
                    DETAILS,
                    &[(ink, sign)],
                    (ink, if value.is_empty() { "\"\"" } else { value }),
                );
            }
        }
    }

    fn errors(&mut self, report: &Report) {
        if report.is_complete() {
            return;
        }
        self.heading("Errors", "");
        for (message, scopes) in report.errors_by_message() {
            for scope in first(NAMED, scopes.into_iter().map(str::to_owned)) {
                self.line(2, &[(Ink::Yellow, "? ")], (Ink::Bold, &scope));
            }
            self.line(4, &[], (Ink::Plain, &message));
        }
    }

    fn set_aside(&mut self, groups: &[Group], name: &dyn Fn(&Stack) -> String) {
        let places = || groups.iter().flat_map(|group| &group.places);
        let accepted = places().filter(|place| place.finding.accepted.is_some()).count();
        let counts = [(places().count() - accepted, "equivalent"), (accepted, "accepted")];
        let counts = counts.iter().filter(|(many, _)| *many > 0);
        let summary =
            counts.map(|&(many, word)| format!("{} {word}", text::number(many))).join(", ");
        if groups.len() > FEW {
            let stacks = places().map(|place| words::short_name(place.stack).to_owned()).unique();
            let stacks = first(NAMED, stacks.collect_vec().into_iter()).join(", ");
            self.heading("Set aside", &format!("{summary}, in {stacks}; --format html lists them"));
        } else if !groups.is_empty() {
            self.heading("Set aside", &summary);
            for group in groups {
                let Place { stack, resource, finding } = group.sample;
                let place = match group.places.len() {
                    1 => format!("{} › {}", name(stack), resource.logical_id),
                    many => count(many, "place"),
                };
                let path = finding.difference().map_or(&finding.headline, |it| &it.path);
                let why = words::qualification(finding).unwrap_or_default();
                self.line(2, &[(Ink::Cyan, "≈ ")], (Ink::Plain, &format!("{place}  {path}")));
                self.line(4, &[], (Ink::Dim, &why));
            }
        }
    }

    fn stacks(&mut self, report: &Report, name: &dyn Fn(&Stack) -> String) {
        let (mut rows, mut in_sync) = report.notable_stacks();
        if report.stacks.len() <= FEW {
            rows.append(&mut in_sync);
        }
        let is_plain = |stack: &&Stack| stack.instance.is_none();
        let (stacks, instances): (Vec<_>, Vec<_>) = rows.into_iter().partition(is_plain);
        let plain = report.stacks.values().filter(is_plain).collect_vec();
        if !plain.is_empty() {
            self.heading("Stacks", &words::totals(&plain, "stack"));
            self.table(report, &stacks, LONGEST_LIST, name);
            in_sync.retain(is_plain);
            if let Some(oldest) = in_sync.iter().min_by_key(|stack| stack.result_at()) {
                let names = first(LONGEST_LIST, in_sync.iter().map(|it| it.name.to_string()));
                let names = format!("{} (oldest check {})", names.join(", "), report.age(oldest));
                self.line(2, &[(Ink::Green, "✓ IN_SYNC      ")], (Ink::Dim, &names));
            }
        }
        for (set, totals) in report.stack_set_totals() {
            self.heading(&format!("StackSet {set}"), &totals);
            let own = instances.iter().filter(|stack| words::short_name(stack) == set);
            let place =
                |it: &Stack| format!("{} · {}", report.account(&it.scope.account), it.scope.region);
            self.table(report, &own.copied().collect_vec(), FEW, &place);
        }
    }

    /// Shows at most `limit` stacks of each standing, so that many of one cannot hide another.
    fn table(
        &mut self,
        report: &Report,
        stacks: &[&Stack],
        limit: usize,
        name: &dyn Fn(&Stack) -> String,
    ) {
        const WIDEST_NAME: usize = 48;
        let (mut shown, mut rest) = (Vec::new(), Vec::new());
        for alike in stacks.chunk_by(|a, b| a.drift_status == b.drift_status) {
            shown.extend(alike.iter().take(limit).copied());
            rest.extend(alike.iter().skip(limit).copied());
        }
        let widest = shown.iter().map(|stack| text::width(&name(stack))).max().unwrap_or(0);
        for stack in shown {
            let ink = match stack.drift_status {
                StackDriftStatus::Drifted => Ink::Red,
                StackDriftStatus::Unknown
                | StackDriftStatus::NotChecked
                | StackDriftStatus::Outdated => Ink::Yellow,
                StackDriftStatus::Settled | StackDriftStatus::InSync => Ink::Green,
                StackDriftStatus::Skipped => Ink::Dim,
            };
            let drift_status =
                format!("{} {:<13}", words::symbol(stack.drift_status), stack.drift_status.word());
            let name = name(stack);
            let gap = " ".repeat(widest.min(WIDEST_NAME).saturating_sub(text::width(&name)));
            let facts =
                format!("{gap}  {:>7}  {:<8}  ", words::coverage_cell(stack), report.age(stack));
            let lead = [(ink, &*drift_status), (Ink::Plain, &name), (Ink::Dim, &facts)];
            self.line(2, &lead, (Ink::Plain, &words::remarks(stack)));
        }
        if !rest.is_empty() {
            self.line(2, &[], (Ink::Dim, &format!("and {}", words::totals(&rest, "other"))));
        }
    }

    fn coverage(&mut self, report: &Report, name: &dyn Fn(&Stack) -> String) {
        if report.stacks.is_empty() {
            return;
        }
        self.heading("Coverage", &report.coverage_summary());
        for unchecked in report.unchecked() {
            let resources = &unchecked.resources;
            let which = if resources.len() > NAMED {
                first(NAMED, unchecked.types().into_iter())
            } else {
                let named = resources.iter().map(|(stack, it)| {
                    format!("{} › {} ({})", name(stack), it.logical_id, it.resource_type)
                });
                named.collect()
            };
            let label = format!("{} {}", text::number(resources.len()), unchecked.label());
            self.line(2, &[(Ink::Dim, "· ")], (Ink::Plain, &label));
            self.line(4, &[], (Ink::Dim, &which.join(", ")));
        }
    }

    fn heading(&mut self, title: &str, summary: &str) {
        self.text.push('\n');
        self.line(0, &[(Ink::Bold, title), (Ink::Plain, "  ")], (Ink::Plain, summary));
    }

    /// Writes `lead`, then `body`, which wraps under itself. All text reaches the page through here.
    fn line(&mut self, indent: usize, lead: &[(Ink, &str)], (ink, body): (Ink, &str)) {
        const NARROWEST: usize = 24;
        let mut column = indent;
        self.text.push_str(&" ".repeat(indent));
        for &(ink, part) in lead {
            let part = visible(part);
            column += text::width(&part);
            self.paint(ink, &part);
        }
        let body = visible(body);
        if body.is_empty() {
            self.text.truncate(self.text.trim_end_matches(' ').len());
        }
        let columns = self.style.columns.unwrap_or(usize::MAX);
        let room = columns.saturating_sub(column);
        if room < NARROWEST.min(text::width(&body)) {
            column = indent + 2;
            self.text.push_str(&format!("\n{:column$}", ""));
        }
        let room = columns.saturating_sub(column);
        for (at, range) in text::breaks(&body, room, room).into_iter().enumerate() {
            if at > 0 {
                self.text.push_str(&format!("\n{:column$}", ""));
            }
            self.paint(ink, body.get(range).unwrap_or_default());
        }
        self.text.push('\n');
    }

    fn paint(&mut self, ink: Ink, text: &str) {
        match ink as u8 {
            code @ 1.. if self.style.colour && !text.is_empty() => {
                self.text.push_str(&format!("\x1b[{code}m{text}\x1b[0m"));
            }
            _ => self.text.push_str(text),
        }
    }
}
