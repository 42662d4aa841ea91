//! The words of a `predeploy` report, shared by its formats.

use itertools::Itertools;

use super::digest::FindingGroup;
use super::{Report, words};
use crate::model::{DeploymentEffect, Finding, FindingRef, Verdict};
use crate::text::{self, count};

/// One labelled line about a finding.
pub(super) struct DeploymentFact {
    pub label: &'static str,
    pub text: String,
    /// It is a value or a command, and must not be wrapped or changed.
    pub is_literal: bool,
}

/// What the deployment does to the finding. For one that is at risk, also who made the change and
/// how to keep it. Empty in the report of any other command.
pub(super) fn facts(finding: &Finding) -> Vec<DeploymentFact> {
    let Some(prediction) = &finding.deployment else { return Vec::new() };
    let is_at_risk = finding.is_at_risk();
    let (expected, _) = words::sides(finding);
    let new_value = prediction
        .value
        .as_deref()
        .filter(|&value| is_at_risk && value != expected.unwrap_or("null"));
    let author = finding.author.as_deref().map_or("not known".to_owned(), words::describe_author);
    let facts = [
        ("Deployment", Some(prediction.describe()), false),
        (
            "New value",
            new_value.map(|value| if value == "null" { "(none)" } else { value }.to_owned()),
            true,
        ),
        ("Who", is_at_risk.then_some(author), false),
        ("To keep it", prediction.codify.clone(), true),
    ];
    facts
        .into_iter()
        .filter_map(|(label, text, is_literal)| {
            Some(DeploymentFact { label, text: text?, is_literal })
        })
        .collect()
}

/// The same, for a format that has only lines.
pub(super) fn lines(finding: &Finding) -> impl Iterator<Item = String> {
    facts(finding).into_iter().map(|fact| format!("{}: {}", fact.label, fact.text))
}

impl Report {
    /// Each finding is a group of its own, since the same change can meet different fates.
    pub(super) fn groups_by_effect(&self) -> Vec<FindingGroup<'_>> {
        let order = |found: &FindingRef| {
            let effect = found.finding.deployment.as_ref().map(|prediction| prediction.effect);
            (!found.finding.is_at_risk(), effect, found.finding.severity, found.finding.verdict)
        };
        let findings = self.assessment.findings().sorted_by_key(order);
        findings.map(|found| FindingGroup { sample: found, members: vec![found] }).collect()
    }

    pub(super) fn findings_title(&self) -> &'static str {
        if self.assessment.is_predeploy { "At risk from the deployment" } else { "Findings" }
    }

    pub(super) fn set_aside_title(&self) -> &'static str {
        if self.assessment.is_predeploy { "Not at risk" } else { "Set aside" }
    }

    /// Such as "3 findings are at risk from the deployment: 2 overwritten, 1 may be overwritten".
    pub(super) fn deployment_headline(&self) -> Option<String> {
        let findings = self
            .assessment
            .findings()
            .map(|found| found.finding)
            .filter(|finding| finding.verdict != Verdict::Equivalent);
        let (at_risk, others): (Vec<_>, Vec<_>) =
            findings.partition(|finding| finding.is_at_risk());
        let (coverage, _) = self.assessment.coverage();
        let is_partial = !self.is_complete() || coverage.checked < coverage.total;
        let mut headline = match at_risk.len() {
            _ if !self.assessment.is_predeploy => return None,
            _ if self.assessment.existing_stacks().next().is_none() => {
                "No stack is deployed yet, so nothing was checked".to_owned()
            }
            0 if is_partial => "The deployment disturbs no drift in what was checked".to_owned(),
            0 => "The deployment disturbs no drift".to_owned(),
            many => format!(
                "The deployment puts {} at risk: {}",
                count(many, "finding"),
                by_effect(&at_risk)
            ),
        };
        if !others.is_empty() {
            headline += &format!(". Not at risk: {}", by_effect(&others));
        }
        if let unchecked @ 1.. = coverage.total - coverage.checked {
            headline += &format!(". Not checked: {}", count(unchecked as usize, "resource"));
        }
        Some(headline)
    }
}

/// Such as "2 kept, 1 adopted".
pub(super) fn by_effect(findings: &[&Finding]) -> String {
    let label = |finding: &&Finding| {
        let effect = finding
            .deployment
            .as_ref()
            .map_or(DeploymentEffect::MayBeOverwritten, |prediction| prediction.effect);
        match effect {
            _ if finding.verdict == Verdict::Equivalent => {
                (true, DeploymentEffect::Kept, "equivalent")
            }
            _ if !effect.is_harmless() && !finding.counts_as_drift => {
                (true, DeploymentEffect::Kept, "unreported")
            }
            _ if !effect.is_harmless() && !finding.is_at_risk() => {
                (true, DeploymentEffect::Kept, "allowed to be overwritten")
            }
            _ => (false, effect, effect.label()),
        }
    };
    let counts = findings.iter().counts_by(label).into_iter().sorted();
    counts.map(|((.., label), many)| format!("{} {label}", text::number(many))).join(", ")
}
