//! The report in SARIF 2.1.0, for GitHub's code scanning and similar tools.

use std::io::{self, Write};

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::assess::EarlierFinding;
use crate::model::{Change, FindingRef, Severity, Stack, StackId, TemplateLocation};
use crate::report::saved::SavedError;
use crate::report::{Report, deployment, words};
use crate::text;

const MODIFIED: &str = "resource-modified";
const DELETED: &str = "resource-deleted";
const STACK: &str = "stack-drifted";
const INCOMPLETE: &str = "check-incomplete";
const RULES: [(&str, &str); 4] = [
    (MODIFIED, "A resource differs from its template"),
    (DELETED, "A resource was deleted outside CloudFormation"),
    (STACK, "AWS calls a stack drifted and gives no details"),
    (INCOMPLETE, "Something could not be checked for drift"),
];
const VALUE_BYTES: usize = 1000;
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
const IN_FILE_NAME: &AsciiSet = &ENCODED.remove(b'.');

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let open = report
        .assessment
        .findings()
        .filter(|found| found.finding.needs_attention() || found.finding.is_at_risk());
    // A result that is missing from an upload is closed as fixed, so these must stay.
    let unverified = report.unlisted_findings();
    let results = (open.map(|it| finding(report, it)))
        .chain(unverified.map(not_checked_again))
        .chain(report.drifted_without_detail().map(stack))
        .chain(report.errors.iter().map(error));
    let rules = RULES.map(|(id, title)| {
        let help = "Run `cfndrift --find` with the resource's name to see who changed it and how to undo it.";
        let title = json!({"text": title});
        json!({"id": id, "shortDescription": title, "fullDescription": title, "help": {"text": help}})
    });
    let driver =
        json!({"name": "cfndrift", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules});
    // GitHub discards a run that was not successful. That is right only if it would close every
    // alert.
    let has_results = report.is_complete()
        || report.assessment.stacks().any(|stack| {
            !stack.resources.is_empty() && stack.error.is_none() || stack.tally.attention > 0
        });
    let run = json!({
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": has_results, "endTimeUtc": report.generated_at}],
        "results": results.collect_vec(),
        "properties": {"summary": report.headline(), "coverage": report.coverage_summary()},
    });
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    super::json::write_pretty(&json!({"$schema": schema, "version": "2.1.0", "runs": [run]}), out)
}

fn finding(report: &Report, found: FindingRef) -> Value {
    let FindingRef { stack, resource, finding } = found;
    let notes = deployment::lines(finding).chain(words::qualification(finding));
    let mut result = drift(&EarlierFinding::new(found), notes);
    if let Some(TemplateLocation { file, line }) = resource.template.as_deref() {
        let uri = file
            .split(std::path::is_separator)
            .map(|step| utf8_percent_encode(step, IN_FILE_NAME))
            .join("/");
        let place = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
        result["locations"][0]["physicalLocation"] = place;
    }
    if let Some(prediction) = &finding.deployment {
        result["properties"]["deployment"] = json!(prediction.effect);
        result["properties"]["deployment_value"] = json!(prediction.value);
        result["properties"]["deployment_reason"] = json!(prediction.reason);
        if !finding.is_at_risk() {
            result["level"] = json!("note");
        }
    }
    result["properties"]["owner"] = json!(report.owner(stack));
    if let Some(change) = finding.change {
        result["baselineState"] = json!(match change {
            Change::New => "new",
            // SARIF has no word for "not known", and every result must have a state.
            Change::Changed | Change::Unknown => "updated",
            Change::Unchanged => "unchanged",
        });
    }
    result
}

fn not_checked_again(earlier: &EarlierFinding) -> Value {
    drift(earlier, Some("found earlier, and not checked this time".to_owned()))
}

fn drift(finding: &EarlierFinding, notes: impl IntoIterator<Item = String>) -> Value {
    let EarlierFinding { stack, stack_id, logical_id, headline, path, severity, .. } = finding;
    let values = [
        ("path", path.as_deref()),
        ("expected", finding.expected.as_deref()),
        ("actual", finding.actual.as_deref()),
    ];
    let values = values.into_iter().filter_map(|(label, value)| {
        Some(format!("{label}: {}", words::clip(value?, VALUE_BYTES)))
    });
    let title = format!("{stack} › {}: {headline}", finding.resource_name());
    let message = [title].into_iter().chain(notes).chain(values);
    let level = match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    };
    let by_place = || format!("{stack_id}#{logical_id}{}", path.as_deref().unwrap_or_default());
    let id = finding.id.clone().unwrap_or_else(by_place);
    let rule = if finding.kind == "DELETED" { DELETED } else { MODIFIED };
    let place = [&*finding.account, &finding.region, stack, logical_id];
    let mut result = result(rule, level, &id, &place, message);
    result["properties"] = json!({"severity": severity, "verdict": finding.verdict});
    if let Some(path) = &finding.construct_path {
        result["properties"]["construct_path"] = json!(path);
    }
    result
}

fn stack(stack: &Stack) -> Value {
    let message = format!("{} has drifted, and AWS gave no details.", stack.short_name());
    let place = [&stack.scope.account, &stack.scope.region, stack.short_name()];
    result(STACK, "warning", stack.id.as_str(), &place, [message])
}

fn error(SavedError { scope, message, stack_id }: &SavedError) -> Value {
    let stack = stack_id.as_deref().map(|id| Stack::new(StackId::new(id)));
    let place = match &stack {
        Some(stack) => vec![&*stack.scope.account, &stack.scope.region, &stack.name],
        None => vec!["scan"],
    };
    let id = format!("error {}", stack_id.as_ref().unwrap_or(scope));
    result(INCOMPLETE, "error", &id, &place, [format!("{scope}: {message}")])
}

/// GitHub requires a file and a line. Without a local template, the path is made from its names.
fn result(
    rule: &str,
    level: &str,
    id: &str,
    place: &[&str],
    lines: impl IntoIterator<Item = String>,
) -> Value {
    let steps = place.iter().filter(|step| !step.is_empty());
    let uri =
        format!("cloudformation/{}", steps.map(|it| utf8_percent_encode(it, ENCODED)).join("/"));
    let region = json!({"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1});
    json!({
        "ruleId": rule,
        "level": level,
        "message": {"text": lines.into_iter().map(|line| literal(&line)).join("\n")},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        // GitHub matches results between uploads by the second key only.
        "partialFingerprints": {"findingId/v1": id, "primaryLocationLineHash": id},
    })
}

/// In a SARIF message, braces make a placeholder and square brackets make a link.
fn literal(text: &str) -> String {
    let escapes = [("\\", "\\\\"), ("{", "{{"), ("}", "}}"), ("[", "\\["), ("]", "\\]")];
    escapes.iter().fold(text::visible(text).into_owned(), |text, (from, to)| text.replace(from, to))
}
