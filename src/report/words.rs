//! The words for one stack, finding or time, shared by every format that a person reads.

use std::borrow::Cow;

use itertools::Itertools;

use crate::assess::EarlierFinding;
use crate::model::{Author, DifferenceKind, Finding, Resource, Stack, StackDriftStatus, Verdict};
use crate::text::{self, count};

/// AWS's status, and what a live read found if that is something else.
pub(super) fn status(resource: &Resource) -> String {
    match (resource.status(), resource.drift_status()) {
        (by_aws, status) if by_aws == status => status.as_str().to_owned(),
        (by_aws, status) => {
            format!("{} by a live read (AWS says {})", status.as_str(), by_aws.as_str())
        }
    }
}

/// Such as `42 stacks: 3 drifted, 39 in sync`.
pub(super) fn totals(stacks: &[&Stack], noun: &str) -> String {
    let counts = stacks.iter().counts_by(|stack| stack.drift_status).into_iter().sorted();
    let mut parts = counts.map(|(drift_status, many)| {
        format!("{} {}", text::number(many), drift_status.word().to_lowercase().replace('_', " "))
    });
    let total = count(stacks.len(), noun);
    if stacks.is_empty() { total } else { format!("{total}: {}", parts.join(", ")) }
}

pub(super) fn coverage_cell(stack: &Stack) -> String {
    match stack.coverage() {
        _ if stack.drift_status == StackDriftStatus::Skipped => String::new(),
        Some(coverage) => format!("{}/{}", coverage.checked, coverage.total),
        None => "unknown".to_owned(),
    }
}

/// The counts and flags that are shown beside a stack's status.
pub(super) fn remarks(stack: &Stack) -> String {
    let tally = stack.tally;
    let counts = [
        (tally.modified, "modified"),
        (tally.deleted, "deleted"),
        (tally.drifted_live, "found by a live read"),
    ];
    let counts = counts.into_iter().chain([(tally.unreadable + tally.excused, "unreadable")]);
    let mut remarks = counts
        .filter(|&(many, _)| many > 0)
        .map(|(many, word)| format!("{many} {word}"))
        .collect_vec();
    match stack.drift_status {
        StackDriftStatus::Skipped => remarks.extend(stack.state().map(|state| state.0.clone())),
        StackDriftStatus::Drifted if tally.attention == 0 => {
            remarks.push("no details from AWS".to_owned())
        }
        _ => {}
    }
    remarks.extend(stack.flags.iter().copied().map(|flag| flag.describe()));
    remarks.join(", ")
}

/// Why a finding is not plain drift.
pub(super) fn qualification(finding: &Finding) -> Option<String> {
    if let Some(acceptance) = &finding.accepted {
        let until = acceptance.expires.map(|day| format!(" until {day}")).unwrap_or_default();
        return Some(format!("accepted{until}: {}", acceptance.reason));
    }
    if let Some(why) = &finding.unverified {
        return Some(format!("not verified: {why}"));
    }
    let verdict = finding.verdict.as_str();
    let explained = finding.reason.as_ref().map(|reason| format!("{verdict}: {reason}"));
    (finding.verdict != Verdict::Real).then(|| explained.unwrap_or_else(|| verdict.to_owned()))
}

pub(super) fn why_set_aside(finding: &Finding) -> String {
    let prediction = finding.deployment.iter().filter(|_| finding.verdict != Verdict::Equivalent);
    let prediction = prediction
        .map(|prediction| format!("{}: {}", prediction.effect.label(), prediction.reason));
    prediction.chain(qualification(finding)).join(" ")
}

/// The expected and the actual value, without the side that does not exist.
pub(super) fn sides(finding: &Finding) -> (Option<&str>, Option<&str>) {
    finding.difference().map_or((None, None), |it| {
        let is_absent = |value: &str, kind| it.kind == kind && matches!(value, "null" | "");
        let side = |value, kind| Some(value).filter(|value: &&str| !is_absent(value, kind));
        (side(it.expected.as_str(), DifferenceKind::Add), side(&it.actual, DifferenceKind::Remove))
    })
}

pub(super) fn describe(earlier: &EarlierFinding) -> String {
    let EarlierFinding { stack, account, region, headline, severity, .. } = earlier;
    let resource = earlier.resource_name();
    format!("{stack} › {resource} ({account}/{region}): {headline} [{}]", severity.as_str())
}

/// Who made the change, with an absolute time, for text that is read later.
pub fn describe_author(author: &Author) -> String {
    author.describe(format!("at {}", text::utc(author.time)))
}

/// The first `limit` items, and then a count of the rest.
pub(super) fn first(limit: usize, items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let (shown, rest) = match items.len().saturating_sub(limit) {
        0 | 1 => (items.len(), None),
        rest => (limit, Some(format!("and {} more", text::number(rest)))),
    };
    items.take(shown).chain(rest).collect()
}

/// Shortens `text` to `limit` bytes, ending in `...` when something was left out.
pub(super) fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    const MORE: &str = "...";
    if text.len() <= limit {
        return text.into();
    }
    let (kept, _) = text.split_at(text.floor_char_boundary(limit.saturating_sub(MORE.len())));
    format!("{kept}{MORE}").into()
}
