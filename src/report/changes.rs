//! The output of `cfndrift changes`, in five formats. It never has a call's parameters.

use std::io::{self, Write};

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use minijinja::{Value, context};
use serde::Serialize;
use serde_json::json;

use super::write::html;
use super::write::text::Style;
use super::write::{csv, json, markdown};
use super::{Document, Format, words};
use crate::assess::changes::{ChangeKind, ChangeResult, ChangeRow, Changes};
use crate::mask;
use crate::model::{Assessment, Finding, Folded, Reason, Severity};
use crate::text::page::{Page, Tone};
use crate::text::{self, count};

const FORMAT: u64 = 1;
const PAGE: &str = include_str!("../../assets/report/changes.html");
const NO_STACK: &str = "In no stack in scope";
const SILENCE: &str = "CloudTrail is some minutes late, and does not log everything. Only a scan \
    shows that a stack is in sync.";
const OTHERS_NAMED: usize = 8;
const FINDINGS_SHOWN: usize = 5;

pub struct ChangesReport<'a> {
    /// Its headlines are masked.
    assessment: &'a Assessment,
    changes: Changes,
    now: Timestamp,
    zone: &'a TimeZone,
}

/// A change in JSON and in CSV. `Text` is a plain string, or a cell that a spreadsheet will not
/// run.
#[derive(Default, Serialize)]
struct SavedChange<Text, Findings> {
    time: Timestamp,
    kind: &'static str,
    event_name: Option<Text>,
    principal: Option<Text>,
    account: Text,
    region: Text,
    stack: Option<Text>,
    logical_id: Option<Text>,
    findings: Findings,
    result: &'static str,
    detail: Option<Text>,
    service: Option<Text>,
    origin: Option<Text>,
    event_id: Option<Text>,
    construct_path: Option<Text>,
}

impl<Text, Findings> SavedChange<Text, Findings> {
    fn new(row: &ChangeRow, findings: Findings, text: impl Fn(&str) -> Text) -> Self {
        let (text, write) = (|raw: &str| text(&mask::text(raw)), row.write.as_deref());
        let (result, detail) = match &row.result {
            ChangeResult::Pending => ("not_checked", Some(Reason::WriteNotChecked.to_string())),
            ChangeResult::NeedsAttention => ("needs_attention", None),
            ChangeResult::NoAction => ("no_action", None),
            ChangeResult::NoDifference => ("no_difference", None),
            ChangeResult::NotChecked(reason) => ("not_checked", Some(reason.to_string())),
            ChangeResult::NoStack => ("no_stack", None),
            ChangeResult::StackSetting => ("stack_setting", None),
            ChangeResult::Deployed(state) => ("deployed", state.clone()),
        };
        Self {
            time: row.at,
            kind: if row.kind == ChangeKind::Outside { "outside" } else { "deployment" },
            event_name: write.map(|write| text(&write.event_name)),
            principal: write.map(|write| text(&write.principal.to_string())),
            account: text(&row.scope.account),
            region: text(&row.scope.region),
            stack: row.stack_name.as_deref().map(&text),
            logical_id: row.logical_id.as_deref().map(&text),
            findings,
            result,
            detail: detail.as_deref().map(&text),
            service: write.map(|write| text(&write.service)),
            origin: write.map(|write| text(&write.origin)),
            event_id: write.map(|write| text(&write.id)),
            construct_path: row.construct_path.as_ref().map(|path| text(path.as_str())),
        }
    }
}

/// What a row without a finding shows.
pub fn result_in_words(result: &ChangeResult) -> (Tone, String) {
    match result {
        ChangeResult::Pending => (Tone::Dim, "… not checked yet".to_owned()),
        ChangeResult::NeedsAttention => (Tone::Danger, "✗ needs attention".to_owned()),
        ChangeResult::NoAction => (Tone::Code, "≈ equivalent or accepted".to_owned()),
        ChangeResult::NoDifference => (Tone::Good, "✓ no difference found".to_owned()),
        ChangeResult::NotChecked(Reason::NotChecked { gap, .. }) if gap.kind.is_failure() => {
            (Tone::Warning, format!("? not checked: {}", gap.kind.label()))
        }
        ChangeResult::NotChecked(_) => (Tone::Warning, "? not checked".to_owned()),
        ChangeResult::NoStack => (Tone::Dim, "in no stack".to_owned()),
        ChangeResult::StackSetting => {
            (Tone::Plain, "a setting of the stack, not compared".to_owned())
        }
        ChangeResult::Deployed(None) => (Tone::Code, "↑ deployment".to_owned()),
        ChangeResult::Deployed(Some(state)) => (Tone::Code, format!("↑ deployment, {state}")),
    }
}

impl<'a> ChangesReport<'a> {
    pub fn new(assessment: &'a Assessment, now: Timestamp, zone: &'a TimeZone) -> Self {
        Self { changes: Changes::of(assessment), assessment, now, zone }
    }

    pub fn exit_code(&self) -> u8 {
        if self.changes.problems.is_empty() {
            (self.changes.needing_attention() > 0).into()
        } else {
            2
        }
    }

    /// Its first rows as they stand, while the search is under way.
    pub fn preview(&self, columns: usize, most: usize) -> String {
        let (mut page, rows) = (Page::default(), &self.changes.rows);
        let rows = &rows[..rows.len().min(most)];
        match self.table_width(rows) <= columns {
            true => self.add_table(&mut page, rows),
            false => self.add_list(&mut page, rows),
        }
        let lines = page.lines(usize::MAX).into_iter().take(most + 1);
        lines.map(|line| text::cut(&line.text(), columns).into_owned() + "\n").collect()
    }

    fn window(&self) -> String {
        let query = self.assessment.changes.query.as_ref();
        let from = query.map_or(self.now, |query| query.from);
        let by = query.and_then(|query| query.by.as_ref()).map(|name| format!(" by {name}"));
        format!("since {}{}", text::local_and_utc(from, self.zone), by.unwrap_or_default())
    }

    /// The rows in stacks, and those in none.
    fn sections(&self) -> [(&'static str, &[ChangeRow]); 2] {
        let rows = &self.changes.rows;
        let (in_stacks, others) =
            rows.split_at(rows.partition_point(|row| row.result != ChangeResult::NoStack));
        [("", in_stacks), (NO_STACK, others)]
    }

    fn columns() -> [&'static str; 5] {
        ["Time", "Who", "Call", "Where", "Check"]
    }

    /// The first four columns, and the lines of the fifth.
    fn cells(&self, row: &ChangeRow) -> ([String; 4], Vec<(Tone, String)>) {
        let has_many_scopes =
            self.assessment.callers.iter().map(|caller| caller.regions.len()).sum::<usize>() > 1
                || self.assessment.callers.iter().all(|caller| caller.account != row.scope.account);
        let write = row.write.as_deref();
        let place = match (&row.stack_name, row.resource_name()) {
            (Some(stack), Some(resource)) => format!("{stack} › {resource}"),
            (Some(stack), None) => stack.clone(),
            (None, _) => write.map(|write| write.service.clone()).unwrap_or_default(),
        };
        let cells = [
            text::local_time(row.at, self.now, self.zone),
            write.map_or("not in CloudTrail".to_owned(), |write| write.principal.to_string()),
            write.map(|write| write.event_name.clone()).unwrap_or_default(),
            if has_many_scopes { format!("{place} ({})", row.scope) } else { place },
        ];
        let findings = row.findings(self.assessment);
        let line = |finding: &&Finding| {
            let tone =
                if finding.severity <= Severity::High { Tone::Danger } else { Tone::Warning };
            let doubt = if finding.is_verified() { "" } else { " (not verified)" };
            let (tone, cause) = if row.is_from_other_call(finding) {
                (Tone::Dim, ", from another call")
            } else {
                (tone, "")
            };
            (tone, format!("✗ {}{cause}: {}{doubt}", finding.severity.as_str(), finding.headline))
        };
        let mut lines = findings.iter().take(FINDINGS_SHOWN).map(line).collect_vec();
        match findings.len() - lines.len() {
            _ if lines.is_empty() => lines.push(result_in_words(&row.result)),
            0 => {}
            more => lines.push((Tone::Dim, format!("and {}", count(more, "more finding")))),
        }
        (cells.map(|cell| mask::text(&cell).into_owned()), lines)
    }

    fn errors(&self) -> impl Iterator<Item = (String, String)> {
        let problems = self.changes.problems.iter();
        problems.map(|problem| {
            let texts = [problem.about.to_string(), problem.reason.to_string()];
            texts.map(|text| mask::text(&text).into_owned()).into()
        })
    }

    fn notes(&self) -> Vec<String> {
        let Changes { routine, by_cloudformation, .. } = self.changes;
        let others = self.assessment.changes.folded.keys().filter_map(|folded| match folded {
            Folded::ByOther(name) => Some(mask::text(name).into_owned()),
            Folded::Routine | Folded::ByCloudFormation => None,
        });
        let others = words::first(OTHERS_NAMED, others.collect_vec().into_iter()).join(", ");
        let notes = [
            (routine > 0).then(|| {
                format!(
                    "Folded: {} of services, such as heartbeats, log streams and grants.",
                    count(routine, "routine write")
                )
            }),
            (by_cloudformation > 0).then(|| {
                format!("Folded: {} that CloudFormation made.", count(by_cloudformation, "call"))
            }),
            (!others.is_empty()).then(|| format!("Left out: the writes of {others}.")),
            Some(SILENCE.to_owned()),
        ];
        notes.into_iter().flatten().collect()
    }

    fn add_table(&self, page: &mut Page, rows: &[ChangeRow]) {
        if !rows.is_empty() {
            page.row(Self::columns().map(|title| (Tone::Dim, title.to_uppercase())));
        }
        for row in rows {
            let (mut cells, lines) = self.cells(row);
            for line in lines {
                let tones = [Tone::Dim, Tone::Plain, Tone::Plain, Tone::Strong];
                page.row(tones.into_iter().zip(std::mem::take(&mut cells)).chain([line]));
            }
        }
    }

    fn table_width(&self, rows: &[ChangeRow]) -> usize {
        let mut page = Page::default();
        self.add_table(&mut page, rows);
        page.lines(usize::MAX).iter().map(|line| text::width(&line.text())).max().unwrap_or(0)
    }

    /// For a terminal that a table would not fit in.
    fn add_list(&self, page: &mut Page, rows: &[ChangeRow]) {
        for row in rows {
            let ([time, who, call, place], lines) = self.cells(row);
            let indent = text::width(&time) + 2;
            page.marked(
                (Tone::Dim, &format!("{time} ")),
                [
                    (Tone::Strong, place),
                    (Tone::Plain, format!("  {call}")),
                    (Tone::Dim, format!("  {who}")),
                ],
            );
            for (tone, line) in lines.into_iter().filter(|_| row.result != ChangeResult::NoStack) {
                page.indented_by(indent, |page| _ = page.text(tone, line));
            }
        }
    }

    fn page(&self, columns: Option<usize>) -> Page {
        let mut page = Page::default();
        page.marked((Tone::Strong, "cfndrift changes "), [(Tone::Dim, self.window())]);
        let widest = self.table_width(&self.changes.rows);
        for (title, rows) in self.sections().into_iter().filter(|(_, rows)| !rows.is_empty()) {
            let page =
                if title.is_empty() { page.gap() } else { page.gap().text(Tone::Strong, title) };
            match columns.is_none_or(|columns| widest <= columns) {
                true => self.add_table(page, rows),
                false => self.add_list(page, rows),
            }
        }
        page.gap();
        self.errors().for_each(|(about, message)| _ = page.unknown(format!("{about}: {message}")));
        self.notes().into_iter().for_each(|note| _ = page.note(note));
        let mark = [(Tone::Plain, "·"), (Tone::Danger, "✗"), (Tone::Warning, "?")]
            [usize::from(self.exit_code())];
        page.gap().marked(mark, [(Tone::Strong, self.headline())]);
        page
    }

    fn markdown(&self) -> String {
        let list = |items: Vec<String>| {
            items.iter().map(|item| format!("- {}", markdown::prose(item))).join("\n")
        };
        let mut blocks = vec![
            format!("# Changes {}", markdown::prose(&self.window())),
            format!("**{}**", self.headline()),
        ];
        blocks.push(list(
            self.errors().map(|(about, message)| format!("{about}: {message}")).collect(),
        ));
        for (title, rows) in self.sections().into_iter().filter(|(_, rows)| !rows.is_empty()) {
            blocks.extend((!title.is_empty()).then(|| format!("## {title}")));
            let rows = rows.iter().map(|row| {
                let (cells, lines) = self.cells(row);
                let check = lines.into_iter().map(|(_, line)| line).join("; ");
                cells.into_iter().chain([check]).map(|cell| markdown::prose(&cell))
            });
            blocks.push(markdown::table(Self::columns(), rows));
        }
        blocks.push(list(self.notes()));
        blocks.iter().filter(|block| !block.is_empty()).join("\n\n") + "\n"
    }

    fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let row = |row| {
            let (cells, lines) = self.cells(row);
            let line =
                |(tone, text): (Tone, String)| context! { text, tone => format!("{tone:?}") };
            context! { cells, lines => lines.into_iter().map(line).collect::<Value>() }
        };
        let sections = self.sections().into_iter().filter(|(_, rows)| !rows.is_empty());
        let page = context! {
            window => self.window(),
            headline => self.headline(),
            exit_code => self.exit_code(),
            errors => self.errors().collect_vec(),
            columns => Self::columns(),
            sections => sections.map(|(title, rows)| context! { title, rows => rows.iter().map(row).collect::<Value>() }).collect::<Value>(),
            notes => self.notes(),
        };
        html::render(PAGE, page, out)
    }

    fn json(&self) -> serde_json::Value {
        let finding = |row: &ChangeRow, finding: &Finding| {
            json!({
                "id": finding.id.to_string(),
                "severity": finding.severity,
                "headline": finding.headline,
                "verified": finding.is_verified(),
                "from_other_call": row.is_from_other_call(finding),
            })
        };
        let changes = self.changes.rows.iter().map(|row| {
            let findings = row
                .findings(self.assessment)
                .into_iter()
                .map(|found| finding(row, found))
                .collect_vec();
            SavedChange::new(row, findings, str::to_owned)
        });
        let log = &self.assessment.changes;
        let errors =
            self.errors().map(|(scope, message)| json!({ "scope": scope, "message": message }));
        json!({
            "format": FORMAT,
            "complete": self.changes.problems.is_empty(),
            "from": log.query.as_ref().map(|query| query.from),
            "searched_from": log.searched_from(),
            "errors": errors.collect_vec(),
            "folded": { "routine": self.changes.routine, "cloudformation": self.changes.by_cloudformation },
            "changes": changes.collect_vec(),
        })
    }

    /// The errors come first, so that an incomplete list cannot pass for a whole one.
    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let cell = |text: &str| csv::cell(text);
        let errors = self.errors().map(|(about, message)| format!("{about}: {message}"));
        let incomplete = errors.map(|message| SavedChange {
            time: self.now,
            kind: "error",
            result: "not_checked",
            detail: Some(cell(&message)),
            ..SavedChange::default()
        });
        let changes = self.changes.rows.iter().map(|row| {
            let findings = row.findings(self.assessment).into_iter();
            let mut findings = findings
                .map(|finding| format!("{}: {}", finding.severity.as_str(), finding.headline));
            SavedChange::new(row, cell(&findings.join(" | ")), cell)
        });
        csv::write_rows(incomplete.chain(changes), out)
    }
}

impl Document for ChangesReport<'_> {
    fn headline(&self) -> String {
        let [outside, deployments] =
            [ChangeKind::Outside, ChangeKind::Deployment].map(|kind| self.changes.count(kind));
        let attention = match self.changes.needing_attention() {
            0 if outside > 0 && self.changes.problems.is_empty() => {
                " No check found anything that needs attention.".to_owned()
            }
            0 => String::new(),
            1 => " 1 resource needs attention.".to_owned(),
            many => format!(" {} need attention.", count(many, "resource")),
        };
        let extent = if self.changes.problems.is_empty() { "" } else { "Incomplete. So far: " };
        let (writes, deployments) = (count(outside, "write"), count(deployments, "deployment"));
        format!("{extent}{writes} outside CloudFormation, and {deployments}.{attention}")
    }

    fn write_as(&self, format: Format, style: Style, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Json => json::write_pretty(&self.json(), out),
            Format::Csv => self.write_csv(out),
            Format::Markdown => out.write_all(self.markdown().as_bytes()),
            Format::Html => self.write_html(out),
            _ => out.write_all(style.apply(&self.page(style.columns)).as_bytes()),
        }
    }
}
