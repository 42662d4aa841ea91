//! The report for a spreadsheet: a row for each stack, finding, gap, error and fix.

use std::borrow::Cow;
use std::io::{self, Write};

use itertools::Itertools;
use serde::{Serialize, Serializer};

use crate::assess::EarlierFinding;
use crate::model::{Basis, Finding, Resource, Stack, StackId};
use crate::report::{Report, words};
use crate::text;

/// The fields are the columns, in order.
#[derive(Clone, Default, Serialize)]
struct CsvRow {
    record: &'static str,
    account: CsvCell,
    region: CsvCell,
    stack: CsvCell,
    stack_set: CsvCell,
    logical_id: CsvCell,
    physical_id: CsvCell,
    r#type: CsvCell,
    status: CsvCell,
    severity: Option<&'static str>,
    verdict: Option<&'static str>,
    accepted: Option<bool>,
    change: Option<&'static str>,
    summary: CsvCell,
    path: CsvCell,
    kind: CsvCell,
    expected: CsvCell,
    actual: CsvCell,
    detail: CsvCell,
    checked: Option<u32>,
    total: Option<u32>,
    checked_at: Option<jiff::Timestamp>,
    stack_id: CsvCell,
    /// Only with `owner-tag`, and then in every row.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<CsvCell>,
    /// Only if a resource has one, and then in every row.
    #[serde(skip_serializing_if = "Option::is_none")]
    construct_path: Option<CsvCell>,
    /// These only from `predeploy`, and then in every row.
    #[serde(skip_serializing_if = "Option::is_none")]
    deployment: Option<CsvCell>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deployment_value: Option<CsvCell>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deployment_reason: Option<CsvCell>,
}

/// Text that a spreadsheet will not run.
#[derive(Clone, Default)]
pub struct CsvCell(String);

impl Serialize for CsvCell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&escape_formula(&self.0))
    }
}

pub fn cell<'a>(text: impl Into<Option<&'a str>>) -> CsvCell {
    CsvCell(text.into().unwrap_or_default().to_owned())
}

fn escape_formula(text: &str) -> Cow<'_, str> {
    const SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    let starts_formula = |part: &str| part.trim_start_matches([' ', '"']).starts_with(SIGNS);
    let text = text::visible(text);
    if !text.split(';').any(starts_formula) {
        return text;
    }
    // Where the list separator is a semicolon, a spreadsheet starts a new cell after each.
    let parts =
        text.split(';').map(|it| if starts_formula(it) { format!("'{it}") } else { it.into() });
    parts.format(";").to_string().into()
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (coverage, unknown) = report.assessment.coverage();
    let summary = CsvRow {
        record: "report",
        status: cell(if report.is_complete() { "COMPLETE" } else { "INCOMPLETE" }),
        summary: CsvCell(report.headline()),
        detail: CsvCell(report.folded_notes().join(" ")),
        checked: (unknown == 0).then_some(coverage.checked),
        total: (unknown == 0).then_some(coverage.total),
        checked_at: Some(report.generated_at),
        ..CsvRow::default()
    };
    let errors = report.errors.iter().map(|error| CsvRow {
        record: "error",
        summary: cell(&*error.scope),
        detail: cell(&*error.message),
        stack_id: cell(error.stack_id.as_deref()),
        ..CsvRow::default()
    });
    let earlier = report.since.iter().flat_map(|since| {
        let fixed = since.fixed.iter().map(|it| earlier("fixed", it));
        fixed.chain(since.unverified.iter().map(|it| earlier("unverified", it)))
    });
    let stacks = report.assessment.stacks.values().flat_map(stack);
    let mut resources = report.assessment.stacks().flat_map(|stack| &stack.resources);
    let has_paths = resources.any(|resource| resource.construct_path.is_some());
    let rows = [summary].into_iter().chain(errors).chain(stacks).chain(earlier).map(|mut row| {
        let stack = report.assessment.stack(&StackId::new(row.stack_id.0.as_str()));
        row.owner = report.owner_tag.as_ref().map(|tag| cell(stack.map(|it| it.owner(tag))));
        row.construct_path = has_paths.then(|| row.construct_path.take().unwrap_or_default());
        for column in [&mut row.deployment, &mut row.deployment_value, &mut row.deployment_reason] {
            *column = report.assessment.is_predeploy.then(|| column.take().unwrap_or_default());
        }
        row
    });
    write_rows(rows, out)
}

pub fn write_rows(
    rows: impl Iterator<Item = impl Serialize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    for row in rows {
        // The crate's own conversion would hide a closed pipe behind another kind of error.
        writer.serialize(row).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })?;
    }
    writer.flush()
}

fn stack(stack: &Stack) -> Vec<CsvRow> {
    let base = CsvRow {
        account: cell(&*stack.scope.account),
        region: cell(&*stack.scope.region),
        stack: cell(&*stack.name),
        stack_set: cell(stack.instance.as_ref().map(|instance| instance.stack_set.name())),
        stack_id: cell(stack.id.arn()),
        ..CsvRow::default()
    };
    let own = CsvRow {
        record: "stack",
        status: cell(stack.report_status()),
        summary: CsvCell(words::remarks(stack)),
        detail: cell(stack.error.as_ref().map(ToString::to_string).as_deref()),
        checked: stack.coverage().map(|coverage| coverage.checked),
        total: stack.coverage().map(|coverage| coverage.total),
        checked_at: stack.result_at(),
        ..base.clone()
    };
    [own].into_iter().chain(stack.resources.iter().flat_map(|it| resource(&base, it))).collect()
}

fn resource(stack: &CsvRow, resource: &Resource) -> Vec<CsvRow> {
    let base = CsvRow {
        logical_id: cell(&*resource.logical_id),
        construct_path: Some(cell(resource.path_in_cdk())),
        physical_id: cell(resource.physical_id.as_deref()),
        r#type: cell(&*resource.resource_type),
        status: cell(resource.status().as_str()),
        checked_at: resource.last_checked_at(),
        ..stack.clone()
    };
    let gap = resource.gap.as_ref().map(|gap| CsvRow {
        record: "gap",
        accepted: Some(resource.gap_accepted.is_some()),
        summary: cell(gap.kind.label()),
        detail: cell(&*gap.detail),
        ..base.clone()
    });
    resource.findings.iter().map(|it| finding(&base, it)).chain(gap).collect()
}

fn finding(resource: &CsvRow, finding: &Finding) -> CsvRow {
    let (expected, actual) = words::sides(finding);
    let source = finding.source.is_live_read().then_some(match finding.basis {
        Basis::Template => "found by a live read",
        Basis::Default => "found by a live read, against the default",
        Basis::EarlierRead => "found by a live read, against an earlier read",
    });
    let prediction = finding.deployment.as_ref();
    CsvRow {
        deployment: prediction.map(|prediction| cell(prediction.effect.as_str())),
        deployment_value: prediction.map(|prediction| cell(prediction.value.as_deref())),
        deployment_reason: prediction.map(|prediction| cell(&*prediction.reason)),
        record: "finding",
        severity: Some(finding.severity.as_str()),
        verdict: Some(finding.verdict.as_str()),
        accepted: Some(finding.accepted.is_some()),
        change: finding.change.map(|change| change.as_str()),
        summary: cell(&*finding.headline),
        path: cell(finding.difference().map(|it| &*it.path)),
        kind: cell(finding.difference().map(|it| it.kind.as_str())),
        expected: cell(expected),
        actual: cell(actual),
        detail: cell(words::qualification(finding).as_deref().or(source)),
        ..resource.clone()
    }
}

fn earlier(record: &'static str, earlier: &EarlierFinding) -> CsvRow {
    CsvRow {
        record,
        account: cell(&*earlier.account),
        region: cell(&*earlier.region),
        stack: cell(&*earlier.stack),
        logical_id: cell(&*earlier.logical_id),
        construct_path: Some(cell(earlier.construct_path.as_deref())),
        r#type: cell(&*earlier.resource_type),
        severity: Some(earlier.severity.as_str()),
        verdict: Some(earlier.verdict.as_str()),
        summary: cell(&*earlier.headline),
        path: cell(earlier.path.as_deref()),
        kind: cell(&*earlier.kind),
        expected: cell(earlier.expected.as_deref()),
        actual: cell(earlier.actual.as_deref()),
        checked_at: earlier.checked_at,
        stack_id: cell(&*earlier.stack_id),
        ..CsvRow::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_spreadsheet_would_run_starts_a_cell() {
        assert_eq!(escape_formula("=SUM(A1)"), "'=SUM(A1)");
        assert_eq!(escape_formula("  @x"), "'  @x");
        assert_eq!(escape_formula("\t=1"), r"\t=1");
        assert_eq!(escape_formula("a;=1;b"), "a;'=1;b");
        assert_eq!(escape_formula("eu-west-1;a=b"), "eu-west-1;a=b");
    }
}
