//! The fields at the top of a page: the stack, the resource and its drift.

use itertools::Itertools;
use jiff::Timestamp;

use super::PageContext;
use crate::mask;
use crate::model::{Finding, Resource, ResourceStatus, Severity, Stack, StackDriftStatus, Verdict};
use crate::text;
use crate::text::page::{Page, Tone};

/// More findings than this would push the rest of the page off a small screen.
const MAX_FINDINGS: usize = 3;

pub fn time_and_age(at: Timestamp, now: Timestamp) -> String {
    let age = text::age(now.as_second().saturating_sub(at.as_second()));
    format!("{} ({age})", text::utc(at))
}

pub fn stack_field(page: &mut Page, context: &PageContext) {
    let PageContext { stack, assessment, .. } = context;
    let account = match assessment.account_name(&stack.scope.account) {
        Some(name) => format!("{name} ({})", stack.scope.account),
        None => stack.scope.account.to_string(),
    };
    page.field(
        "Stack",
        Tone::Plain,
        format!("{} · {account} · {}", stack.name, stack.scope.region),
    );
}

/// Says which resource the page is about, and how it has drifted.
pub fn resource_fields(page: &mut Page, context: &PageContext, resource: &Resource) {
    stack_field(page, context);
    let identity = [Some(&resource.resource_type), resource.physical_id.as_ref()];
    page.field(
        "Resource",
        Tone::Plain,
        masked(context, &identity.into_iter().flatten().join(" · ")),
    );
    if resource.construct_path.is_some() {
        page.field("Construct", Tone::Plain, resource.full_name());
    }

    let findings = resource.findings.iter().filter(|it| it.verdict != Verdict::Equivalent);
    let findings = findings.sorted_by_key(|finding| finding.rank()).collect_vec();
    for (position, finding) in findings.iter().take(MAX_FINDINGS).enumerate() {
        let (tone, verdict_label) = verdict_label(finding);
        let label = if position == 0 { "Drift" } else { "" };
        page.field(label, tone, format!("{} ({verdict_label})", finding.headline));
    }
    if let Some(more @ 1..) = findings.len().checked_sub(MAX_FINDINGS) {
        page.field("", Tone::Dim, format!("and {more} more"));
    }
    if findings.is_empty() {
        let (tone, drift) = match (resource.shown_status(), &resource.gap) {
            (ResourceStatus::InSync, _) => (Tone::Good, "none at the last check".to_owned()),
            (ResourceStatus::Modified, _) => {
                (Tone::Plain, "only equivalent differences".to_owned())
            }
            (_, Some(gap)) => {
                (Tone::Warning, format!("not known: {}", masked(context, &gap.detail)))
            }
            (status, None) => (Tone::Warning, format!("not known ({})", status.as_str())),
        };
        page.field("Drift", tone, drift);
    }
}

/// Says that the page covers only one of a StackSet's drifted instances.
pub fn stack_set_field(page: &mut Page, context: &PageContext) {
    let Some(set) = context.stack.instance.as_ref().map(|it| &it.stack_set) else { return };
    let is_drifted_instance = |stack: &&Stack| {
        stack.drift_status == StackDriftStatus::Drifted
            && stack.instance.as_ref().is_some_and(|it| it.stack_set == *set)
    };
    let drifted = context.assessment.stacks().filter(is_drifted_instance).count();
    if drifted > 1 && is_drifted_instance(&context.stack) {
        let instances = text::count(drifted, "drifted instance");
        let coverage = format!("{}: this page covers 1 of {instances}", set.name());
        page.field("StackSet", Tone::Warning, coverage);
    }
}

pub fn severity_tone(severity: Severity) -> Tone {
    match severity {
        Severity::Critical => Tone::Critical,
        Severity::High => Tone::Danger,
        Severity::Medium => Tone::Warning,
        Severity::Low => Tone::Plain,
    }
}

fn verdict_label(finding: &Finding) -> (Tone, &'static str) {
    match (finding.verdict, finding.severity) {
        _ if finding.accepted.is_some() => (Tone::Dim, "accepted"),
        (Verdict::Real, severity) => (severity_tone(severity), severity.as_str()),
        (verdict, _) => (Tone::Plain, verdict.as_str()),
    }
}

/// Masks free text from AWS, which may quote a secret.
pub fn masked(context: &PageContext, text: &str) -> String {
    if context.view.reveal { text.to_owned() } else { mask::text(text).into_owned() }
}
