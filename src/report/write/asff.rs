//! The report in the AWS Security Finding Format: a finding for each drifted resource and error.

use std::collections::HashSet;
use std::io::{self, Write};

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::assess::EarlierFinding;
use crate::model::{Change, Finding, Resource, Scope, Severity, Stack, StackId};
use crate::report::saved::SavedError;
use crate::report::{Report, deployment, words};
use crate::text;

// Security Hub's limits, in characters.
const TITLE: usize = 256;
const DESCRIPTION: usize = 1024;
const IDENTIFIER: usize = 512;
const DETAIL: usize = 1024;
/// `Details.Other` takes fifty entries, and a few of them say where the resource is.
const DIFFERENCES: usize = 40;

const DRIFT: &str = "Software and Configuration Checks/CloudFormation Drift";

/// The fields that differ between findings.
struct AsffFinding {
    /// Hashed into the id, so that the next import updates this finding and adds no other.
    identity: [String; 2],
    state: AsffState,
    title: String,
    description: String,
    scope: Scope,
    stack_id: Option<String>,
    details: Vec<(String, String)>,
    observed_at: Option<Timestamp>,
}

#[derive(Clone, Copy)]
enum AsffState {
    Drifted(Severity),
    Unknown,
    Resolved,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let resources = report
        .assessment
        .existing_stacks()
        .flat_map(|stack| stack.resources.iter().filter_map(|it| resource(stack, it)));
    let mut entries = resources.chain(report.drifted_without_detail().map(stack)).collect_vec();
    entries.extend(report.errors.iter().map(|it| error(report, it, AsffState::Unknown)));
    if let Some(since) = &report.since {
        let unverified: HashSet<_> = since.unverified.iter().map(resource_key).collect();
        let fixed = since.fixed.iter().filter(|it| !unverified.contains(&resource_key(it)));
        entries.extend(fixed.map(|earlier| {
            resolved(earlier, "Fixed: the resource no longer differs in this way.")
        }));
        entries.extend(
            since.removed.iter().map(|earlier| resolved(earlier, "The stack was deleted.")),
        );
        entries.extend(since.cleared.iter().map(|it| error(report, it, AsffState::Resolved)));
    }
    // A resource with one difference fixed and another left is still drifted.
    let entries = entries.into_iter().unique_by(|entry| entry.identity.clone());
    let coverage = report.coverage_summary();
    super::json::write_pretty(&entries.map(|it| finding(report, &coverage, it)).collect_vec(), out)
}

fn resource_key(earlier: &EarlierFinding) -> (&str, &str) {
    (&earlier.stack_id, &earlier.logical_id)
}

fn resource(stack: &Stack, resource: &Resource) -> Option<AsffFinding> {
    let findings = resource.findings.iter().sorted_by_key(|finding| finding.rank()).collect_vec();
    let worst = resource.worst_finding()?;
    let at_risk =
        findings.iter().filter(|finding| finding.is_at_risk()).map(|finding| finding.severity);
    let severity = at_risk.chain(worst.needs_attention().then_some(worst.severity)).min();
    let state = match severity {
        Some(severity) => AsffState::Drifted(severity),
        // It may have been imported before it was accepted, or came to be equivalent.
        None if findings.iter().any(|it| it.change > Some(Change::New)) => AsffState::Resolved,
        None => return None,
    };
    let mut details = vec![
        ("LogicalId".to_owned(), resource.logical_id.clone()),
        ("ResourceType".to_owned(), resource.resource_type.clone()),
        ("DriftStatus".to_owned(), resource.status().as_str().to_owned()),
        ("StackCoverage".to_owned(), words::coverage_cell(stack)),
    ];
    details.extend(resource.physical_id.clone().map(|id| ("PhysicalId".to_owned(), id)));
    details
        .extend(resource.path_in_cdk().map(|path| ("ConstructPath".to_owned(), path.to_owned())));
    let numbered = findings.iter().take(DIFFERENCES).zip(1..);
    details.extend(numbered.map(|(it, number)| (format!("Difference{number:02}"), difference(it))));
    Some(AsffFinding {
        identity: [stack.id.to_string(), resource.logical_id.clone()],
        state,
        title: format!("{} › {}: {}", stack.short_name(), resource.full_name(), worst.headline),
        description: findings.iter().map(|finding| difference(finding)).join("; "),
        scope: stack.scope.clone(),
        stack_id: stack.id.arn().map(str::to_owned),
        details,
        observed_at: resource.last_checked_at(),
    })
}

fn difference(finding: &Finding) -> String {
    let values = finding.difference().map(|it| {
        format!(
            " ({} {}: expected {}, actual {})",
            it.kind.as_str(),
            it.path,
            it.expected,
            it.actual
        )
    });
    let why = words::qualification(finding).map(|why| format!(" [{why}]"));
    let prediction = deployment::lines(finding).next().map(|line| format!(" [{line}]"));
    [Some(finding.headline.clone()), why, prediction, values].into_iter().flatten().join("")
}

fn stack(stack: &Stack) -> AsffFinding {
    AsffFinding {
        identity: [stack.id.to_string(), String::new()],
        state: AsffState::Drifted(Severity::Medium),
        title: format!("{} has drifted", stack.short_name()),
        description: "AWS calls the stack DRIFTED, and gave no details.".to_owned(),
        scope: stack.scope.clone(),
        stack_id: stack.id.arn().map(str::to_owned),
        details: Vec::new(),
        observed_at: stack.checked_at,
    }
}

fn error(report: &Report, error: &SavedError, state: AsffState) -> AsffFinding {
    let id = error.stack_id.as_deref().map(StackId::new);
    let stack = id.as_ref().and_then(|id| report.assessment.stacks.get(id));
    AsffFinding {
        identity: ["error".to_owned(), error.scope.clone()],
        state,
        title: format!("Drift check incomplete: {}", error.scope),
        description: error.message.clone(),
        scope: stack.map(|stack| stack.scope.clone()).or_else(|| home(report)).unwrap_or_default(),
        stack_id: id.as_ref().and_then(StackId::arn).map(str::to_owned),
        details: Vec::new(),
        observed_at: None,
    }
}

fn resolved(earlier: &EarlierFinding, description: &str) -> AsffFinding {
    AsffFinding {
        identity: [earlier.stack_id.clone(), earlier.logical_id.clone()],
        state: AsffState::Resolved,
        title: format!("{} › {}: {}", earlier.stack, earlier.resource_name(), earlier.headline),
        description: description.to_owned(),
        scope: Scope::new(&*earlier.account, &*earlier.region),
        stack_id: Some(earlier.stack_id.clone()),
        details: vec![("LogicalId".to_owned(), earlier.logical_id.clone())],
        observed_at: earlier.checked_at,
    }
}

/// Security Hub takes findings only in the importer's own account and region.
fn home(report: &Report) -> Option<Scope> {
    let caller = report.assessment.callers.first();
    let own =
        caller.and_then(|it| Some(Scope::new(it.account.clone(), it.regions.first()?.clone())));
    own.or_else(|| {
        report
            .assessment
            .stacks
            .values()
            .map(|it| it.scope.clone())
            .find(|it| !it.account.is_empty())
    })
}

fn finding(report: &Report, coverage: &str, entry: AsffFinding) -> Value {
    // Placeholders that pass validation, for a report that names no account at all.
    let home = home(report).unwrap_or_else(|| Scope::new("000000000000", "us-east-1"));
    let (partition, Scope { account, region }) = (home.partition(), &home);
    let scope = if entry.scope.account.is_empty() { &home } else { &entry.scope };
    let (label, compliance, record_state) = match entry.state {
        AsffState::Drifted(severity) => (severity.as_str().to_uppercase(), "FAILED", "ACTIVE"),
        AsffState::Unknown => ("INFORMATIONAL".to_owned(), "NOT_AVAILABLE", "ACTIVE"),
        AsffState::Resolved => ("INFORMATIONAL".to_owned(), "PASSED", "ARCHIVED"),
    };
    let stack = entry.stack_id.as_deref().and_then(|id| report.assessment.stack(&StackId::new(id)));
    let owner = stack.and_then(|it| report.owner(it)).map(|it| ("Owner".to_owned(), it.to_owned()));
    let (resource_type, resource_id) = match entry.stack_id {
        Some(id) => ("AwsCloudFormationStack", id),
        None => ("AwsAccount", format!("AWS::::Account:{}", scope.account)),
    };
    let details = [("Account".to_owned(), scope.account.to_string())]
        .into_iter()
        .chain(owner)
        .chain(entry.details);
    let details: Map<_, _> =
        details.map(|(key, value)| (key, fit(&value, DETAIL).into())).collect();
    let hash = Sha256::digest(entry.identity.join("\n"));
    let time = |at: Timestamp| format!("{at:.3}");
    json!({
        "SchemaVersion": "2018-10-08",
        "Id": format!("cfndrift/{:02x}", hash.iter().format("")),
        "ProductArn": format!("arn:{partition}:securityhub:{region}:{account}:product/{account}/default"),
        "ProductName": "cfndrift",
        "GeneratorId": "cfndrift",
        "AwsAccountId": account,
        "Types": [DRIFT],
        "CreatedAt": time(entry.observed_at.unwrap_or(report.generated_at).min(report.generated_at)),
        "UpdatedAt": time(report.generated_at),
        "Severity": {"Label": label},
        "Title": fit(&entry.title, TITLE),
        "Description": fit(&entry.description, DESCRIPTION),
        "ProductFields": {"cfndrift/Coverage": coverage},
        "Resources": [{
            "Type": resource_type,
            "Id": fit(&resource_id, IDENTIFIER),
            "Partition": scope.partition(),
            "Region": scope.region,
            "Details": {"Other": details},
        }],
        "Compliance": {"Status": compliance},
        "RecordState": record_state,
    })
}

/// Counts bytes, which is safe however Security Hub counts. It refuses a blank value too.
fn fit(text: &str, limit: usize) -> String {
    match text::visible(text) {
        text if text.trim().is_empty() => "-".to_owned(),
        text => words::clip(&text, limit).into_owned(),
    }
}
