//! The message that goes to SNS: the news, most severe first.

use itertools::Itertools;

use crate::assess::EarlierFinding;
use crate::model::Change;
use crate::model::FindingRef;
use crate::report::digest::FindingGroup;
use crate::report::words::{self, clip};
use crate::report::{Comparison, Report, write};
use crate::text::{count, number, visible};

/// SNS takes a subject of under 100 ASCII characters, and a message of 256 KiB.
const SUBJECT_BYTES: usize = 99;
const BODY_BYTES: usize = 256 * 1024;
/// Kept for the headings and the counts of what was left out.
const RESERVE_BYTES: usize = 4 * 1024;
/// So that one huge policy cannot crowd out the findings after it.
const LINE_BYTES: usize = 2 * 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub subject: String,
    pub body: String,
}

impl Message {
    /// `None` if nothing is worth waking anyone for. Fixes alone are not, but they go along; a
    /// finding that came and went without ever being announced is.
    pub fn new(report: &Report) -> Option<Self> {
        let first_run = Comparison::default();
        let since = report.since.as_ref().unwrap_or(&first_run);
        let name = report.namer();
        let item = |text: String| format!("  - {}\n", visible(&text));

        let news = report.groups().into_iter().filter_map(news).collect_vec();
        let findings = news.iter().map(|group| write::text::finding(group, &name) + "\n");
        let stacks = (report.drifted_without_detail())
            .filter(|stack| !since.announced_stacks.contains(&stack.id))
            .map(|stack| item(name(stack)))
            .collect_vec();
        let describe = |earlier: &EarlierFinding| item(words::describe(earlier));
        let is_owed = |earlier: &&EarlierFinding| earlier.pending.is_some();
        let unverified = since.unverified.iter().filter(is_owed).map(describe).collect_vec();
        let (gone, fixed): (Vec<_>, Vec<_>) = since.fixed.iter().partition(is_owed);
        let errors = (report.errors.iter())
            .filter(|error| !since.announced_errors.contains(&error.scope))
            .map(|error| item(format!("{}: {}", error.scope, error.message)))
            .collect_vec();

        let found = news.iter().map(|it| it.members.len()).sum::<usize>()
            + stacks.len()
            + unverified.len()
            + gone.len();
        if found == 0 && errors.is_empty() {
            return None;
        }
        let subject = subject(report, found, errors.len(), news.first());
        let mut body = format!(
            "{}\n{}\nCoverage: {}.\n",
            report.headline(),
            clip(&visible(&report.context().join(" · ")), LINE_BYTES),
            report.coverage_summary()
        );
        let title = if report.since.is_some() { "New and changed findings" } else { "Findings" };
        append(&mut body, title, findings.collect());
        append(&mut body, "Drifted, with no details from AWS", stacks);
        append(&mut body, "Never announced, and not checked this time", unverified);
        append(
            &mut body,
            "Never announced, and fixed since",
            gone.into_iter().map(describe).collect(),
        );
        append(&mut body, "Errors", errors);
        append(&mut body, "Fixed", fixed.into_iter().map(describe).collect());
        append(&mut body, "Notes", report.folded_notes().map(item).collect());
        Some(Self { subject, body })
    }
}

fn news(mut group: FindingGroup) -> Option<FindingGroup> {
    group.members.retain(|member| {
        member.finding.needs_attention() && member.finding.change != Some(Change::Unchanged)
    });
    group.sample = *group.members.first()?;
    Some(group)
}

fn subject(
    report: &Report,
    findings: usize,
    errors: usize,
    worst: Option<&FindingGroup>,
) -> String {
    let new = if report.since.is_some() { "new " } else { "" };
    let counts = [(findings, "finding"), (errors, "error")].into_iter().filter(|it| it.0 > 0);
    let counts = counts.map(|(many, noun)| count(many, &format!("{new}{noun}"))).join(", ");
    let worst = worst.map(|group| {
        let FindingRef { stack, finding, .. } = group.sample;
        let (severity, stack) = (finding.severity.as_str(), stack.short_name());
        format!("; {severity} in {stack}: {}", finding.headline)
    });
    let subject = format!("cfndrift: {counts}{}", worst.unwrap_or_default()).replace('→', "->");
    clip(&subject.replace(|c| !matches!(c, ' '..='~'), "?"), SUBJECT_BYTES).into_owned()
}

/// Adds as many of `entries` as fit, and says how many did not.
fn append(body: &mut String, title: &str, entries: Vec<String>) {
    if entries.is_empty() {
        return;
    }
    body.truncate(body.trim_end().len());
    body.push_str(&format!("\n\n{title}\n\n"));
    for (written, entry) in entries.iter().enumerate() {
        let entry = entry.split('\n').map(|line| clip(line, LINE_BYTES)).join("\n");
        if body.len() + entry.len() > BODY_BYTES - RESERVE_BYTES {
            let left = number(entries.len() - written);
            body.push_str(&format!("  {left} more did not fit in this message. See the report.\n"));
            return;
        }
        body.push_str(&entry);
    }
}
