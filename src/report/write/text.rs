//! The report for a person at a terminal: worst first, and no longer than it has to be.

use itertools::Itertools;

use crate::diff::{ChangedPart, changed_parts};
use crate::model::FindingRef;
use crate::model::{Change, Severity, Stack, StackDriftStatus, Verdict};
use crate::report::Report;
use crate::report::deployment::{self, DeploymentFact};
use crate::report::digest::FindingGroup;
use crate::report::words::{self, first};
use crate::text::page::{Page, Tone};
use crate::text::{self, count};

/// Past this many, things that need no attention are counted instead of listed.
const FEW: usize = 12;
/// The most resources, scopes or types that are named for one entry.
const NAMED: usize = 5;
const LONGEST_LIST: usize = 100;
/// The most changed parts of one long value that are printed.
const MOST_PARTS: usize = 10;
/// Where a finding's details begin, under its headline.
const DETAILS: usize = 12;

#[derive(Clone, Copy)]
pub struct Style {
    pub colour: bool,
    /// Without a width no line is broken, which suits `grep` and mail.
    pub columns: Option<usize>,
}

impl Style {
    pub const PLAIN: Self = Self { colour: false, columns: None };

    pub fn apply(self, page: &Page) -> String {
        let lines = page.lines(self.columns.unwrap_or(usize::MAX));
        lines.iter().map(|it| if self.colour { it.coloured() } else { it.text() } + "\n").collect()
    }
}

pub fn render(report: &Report, style: Style) -> String {
    let mut page = Page::default();
    let (open, set_aside): (Vec<_>, Vec<_>) =
        report.groups().into_iter().partition(|it| !it.is_set_aside());
    let name = report.namer();
    page.marked((Tone::Strong, "cfndrift "), [(Tone::Dim, report.context().join(" · "))]);
    if !open.is_empty() {
        section(&mut page, report.findings_title(), "", |page| {
            let place = report.place_namer();
            open.iter().for_each(|group| add_finding(page, group, &place));
        });
    }
    add_errors(&mut page, report);
    add_set_aside(&mut page, report, &set_aside, &name);
    if report.narrowed_to().is_none() {
        add_stacks(&mut page, report, &name);
        add_coverage(&mut page, report, &name);
    }
    for (title, items) in report.appendices() {
        section(&mut page, title, "", |page| {
            for item in first(LONGEST_LIST, items.into_iter()) {
                page.marked((Tone::Dim, "•"), [(Tone::Plain, item)]);
            }
        });
    }
    // Last, where a terminal's scrolling leaves it in view.
    let (tone, symbol) = match report.exit_code() {
        0 if report.has_no_result() || report.has_exceptions() => (Tone::Warning, "·"),
        0 => (Tone::Good, "✓"),
        1 => (Tone::Danger, "✗"),
        _ => (Tone::Warning, "?"),
    };
    style.apply(page.gap().marked((tone, symbol), [(Tone::Strong, report.headline())]))
}

fn add_finding(page: &mut Page, group: &FindingGroup, name: &dyn Fn(&FindingRef) -> String) {
    let (resource, finding) = (group.sample.resource, group.sample.finding);
    let (tone, symbol) = match finding.severity {
        _ if !finding.can_fail() => (Tone::Code, "!"),
        _ if finding.verdict == Verdict::Suspect => (Tone::Warning, "?"),
        Severity::Critical | Severity::High => (Tone::Danger, "✗"),
        Severity::Medium => (Tone::Warning, "✗"),
        Severity::Low => (Tone::Plain, "✗"),
    };
    let badge = format!("{symbol} {:<9}", finding.severity.as_str());
    let change = group.change().map(|it| format!("[{}] ", it.as_str())).unwrap_or_default();
    let change_tone = if group.change() < Some(Change::Unchanged) { Tone::Code } else { Tone::Dim };
    page.marked((tone, &badge), [(change_tone, &change), (Tone::Strong, &finding.headline)]);

    page.indented_by(DETAILS, |page| {
        for place in first(NAMED, group.members.iter().map(name)) {
            page.text(Tone::Plain, place);
        }
        let status = words::status(resource);
        let logical_id = resource.construct_path.as_ref().map(|_| &*resource.logical_id);
        let own = [logical_id, resource.physical_id.as_deref()]
            .map(|id| id.filter(|_| group.members.len() == 1));
        let facts = [Some(status.as_str()), Some(&resource.resource_type)].into_iter().chain(own);
        page.text(Tone::Dim, facts.flatten().join(" · "));
        if let Some(qualification) = words::qualification(finding) {
            page.text(Tone::Code, qualification);
        }
        if let Some(difference) = finding.difference() {
            page.text(Tone::Dim, &*difference.path);
        }
    });
    match words::sides(finding) {
        (Some(expected), Some(actual)) => add_parts(page, &changed_parts(expected, actual)),
        (expected, actual) => add_values(page, [expected, actual]),
    }
    page.indented_by(DETAILS, |page| {
        for DeploymentFact { label, text, is_literal } in deployment::facts(finding) {
            page.field(label, if is_literal { Tone::Code } else { Tone::Plain }, text);
        }
    });
    page.gap();
}

fn add_parts(page: &mut Page, parts: &[ChangedPart]) {
    let note = |page: &mut Page, text: String| {
        page.indented_by(DETAILS, |page| _ = page.text(Tone::Dim, text));
    };
    // Where some must be left out, what was added or removed says more than an edit.
    let is_edit =
        |part: &&ChangedPart| parts.len() > MOST_PARTS && part.sides.iter().all(Option::is_some);
    for ChangedPart { place, sides } in parts.iter().sorted_by_key(is_edit).take(MOST_PARTS) {
        match (sides, place.as_str()) {
            ([None, None], "") => note(page, "in another order".to_owned()),
            ([None, None], _) => note(page, format!("at {place}: in another order")),
            (_, "") => {}
            _ => note(page, format!("at {place}")),
        }
        add_values(page, sides.each_ref().map(Option::as_deref));
    }
    if let rest @ 1.. = parts.len().saturating_sub(MOST_PARTS) {
        let rest = count(rest, "more changed part");
        note(page, format!("and {rest}; --format json has both values"));
    }
}

fn add_values(page: &mut Page, [expected, actual]: [Option<&str>; 2]) {
    // Verbatim text has an indent of its own.
    page.indented_by(DETAILS - 2, |page| {
        for (tone, sign, value) in [(Tone::Code, "-", expected), (Tone::Warning, "+", actual)] {
            if let Some(value) = value {
                page.verbatim(
                    tone,
                    format!("{sign} {}", if value.is_empty() { "\"\"" } else { value }),
                );
            }
        }
    });
}

fn add_errors(page: &mut Page, report: &Report) {
    if report.is_complete() {
        return;
    }
    section(page, "Errors", "", |page| {
        for (message, scopes) in report.errors_by_message() {
            for scope in first(NAMED, scopes.into_iter().map(str::to_owned)) {
                page.marked((Tone::Warning, "?"), [(Tone::Strong, scope)]);
            }
            page.indented(|page| _ = page.text(Tone::Plain, message));
        }
    });
}

fn add_set_aside(
    page: &mut Page,
    report: &Report,
    groups: &[FindingGroup],
    name: &dyn Fn(&Stack) -> String,
) {
    let members = || groups.iter().flat_map(|group| &group.members);
    let accepted = members().filter(|member| member.finding.accepted.is_some()).count();
    let counts = [(members().count() - accepted, "equivalent"), (accepted, "accepted")];
    let counts = counts.iter().filter(|(many, _)| *many > 0);
    let summary = counts.map(|&(many, word)| format!("{} {word}", text::number(many))).join(", ");
    let summary = match report.assessment.is_predeploy {
        true => deployment::by_effect(&members().map(|member| member.finding).collect_vec()),
        false => summary,
    };
    if groups.len() > FEW {
        let stacks = members().map(|member| member.stack.short_name().to_owned()).unique();
        let stacks = first(NAMED, stacks.collect_vec().into_iter()).join(", ");
        section(
            page,
            report.set_aside_title(),
            &format!("{summary}, in {stacks}; --format html lists them"),
            |_| {},
        );
    } else if !groups.is_empty() {
        section(page, report.set_aside_title(), &summary, |page| {
            for group in groups {
                let FindingRef { stack, resource, finding } = group.sample;
                let member = match group.members.len() {
                    1 => format!("{} › {}", name(stack), resource.full_name()),
                    many => count(many, "resource"),
                };
                let path = finding.difference().map_or(&*finding.headline, |it| &it.path);
                let symbol = if finding.needs_attention() { "·" } else { "≈" };
                page.marked((Tone::Code, symbol), [(Tone::Plain, format!("{member}  {path}"))]);
                page.indented(|page| _ = page.text(Tone::Dim, words::why_set_aside(finding)));
            }
        });
    }
}

fn add_stacks(page: &mut Page, report: &Report, name: &dyn Fn(&Stack) -> String) {
    let (mut rows, mut in_sync) = report.notable_stacks();
    if report.assessment.stacks.len() <= FEW {
        rows.append(&mut in_sync);
    }
    let is_plain = |stack: &&Stack| stack.instance.is_none();
    let (stacks, instances): (Vec<_>, Vec<_>) = rows.into_iter().partition(is_plain);
    let plain = report.assessment.stacks.values().filter(is_plain).collect_vec();
    if !plain.is_empty() {
        section(page, "Stacks", &words::totals(&plain, "stack"), |page| {
            add_table(page, report, &stacks, LONGEST_LIST, name);
            in_sync.retain(is_plain);
            if let Some(oldest) = in_sync.iter().min_by_key(|stack| stack.result_at()) {
                let names = first(LONGEST_LIST, in_sync.iter().map(|it| it.name.to_string()));
                let names = format!("{} (oldest check {})", names.join(", "), report.age(oldest));
                page.marked((Tone::Good, "✓ IN_SYNC     "), [(Tone::Dim, names)]);
            }
        });
    }
    for (set, totals) in report.stack_set_totals() {
        let own = instances.iter().filter(|stack| stack.short_name() == set);
        let scope =
            |it: &Stack| format!("{} · {}", report.account(&it.scope.account), it.scope.region);
        section(page, &format!("StackSet {set}"), &totals, |page| {
            add_table(page, report, &own.copied().collect_vec(), FEW, &scope);
        });
    }
}

/// Shows at most `limit` stacks of each status, so that many of one cannot hide another.
fn add_table(
    page: &mut Page,
    report: &Report,
    stacks: &[&Stack],
    limit: usize,
    name: &dyn Fn(&Stack) -> String,
) {
    let (mut shown, mut rest) = (Vec::new(), Vec::new());
    for alike in stacks.chunk_by(|a, b| a.drift_status == b.drift_status) {
        shown.extend(alike.iter().take(limit).copied());
        rest.extend(alike.iter().skip(limit).copied());
    }
    for stack in shown {
        let tone = match stack.drift_status {
            StackDriftStatus::Drifted => Tone::Danger,
            StackDriftStatus::Unknown
            | StackDriftStatus::NotChecked
            | StackDriftStatus::Outdated => Tone::Warning,
            StackDriftStatus::NoAction | StackDriftStatus::InSync => Tone::Good,
            StackDriftStatus::Skipped => Tone::Dim,
        };
        let first_cells = [
            (tone, format!("{} {:<11}", stack.drift_status.symbol(), stack.drift_status.word())),
            (Tone::Plain, name(stack)),
        ];
        let owner = report.owner_cell(stack).map(|owner| (Tone::Code, owner.to_owned()));
        let last_cells = [
            (Tone::Dim, format!("{:>7}  {:<8}", words::coverage_cell(stack), report.age(stack))),
            (Tone::Plain, words::remarks(stack)),
        ];
        page.row(first_cells.into_iter().chain(owner).chain(last_cells));
    }
    if !rest.is_empty() {
        page.text(Tone::Dim, format!("and {}", words::totals(&rest, "other")));
    }
}

fn add_coverage(page: &mut Page, report: &Report, name: &dyn Fn(&Stack) -> String) {
    if report.assessment.stacks.is_empty() {
        return;
    }
    section(page, "Coverage", &report.coverage_summary(), |page| {
        for unchecked in report.unchecked() {
            let resources = &unchecked.resources;
            let which = if resources.len() > NAMED {
                first(NAMED, unchecked.types().into_iter())
            } else {
                let named = resources.iter().map(|(stack, it)| {
                    format!("{} › {} ({})", name(stack), it.full_name(), it.resource_type)
                });
                named.collect()
            };
            let label = format!("{} {}", text::number(resources.len()), unchecked.label());
            page.marked((Tone::Dim, "·"), [(Tone::Plain, label)]);
            page.indented(|page| _ = page.text(Tone::Dim, which.join(", ")));
        }
    });
}

/// A heading, and what `fill` adds indented under it.
fn section(page: &mut Page, title: &str, summary: &str, fill: impl FnOnce(&mut Page)) {
    page.gap().spans([(Tone::Strong, title), (Tone::Plain, "  "), (Tone::Plain, summary)]);
    page.indented(fill);
}
