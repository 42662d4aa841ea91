//! An assessed resource: its comparisons, its findings, and why it is not checked if it is not.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::{
    Acceptance, Basis, Compared, ComparedModel, Comparison, ConstructPath, Covers, Documents,
    Finding, Gap, GapKind, ResourceStatus, Source, Stack, StackId, Subject, TemplateLocation,
    Verdict,
};

/// Names one resource of one stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceId {
    pub stack: StackId,
    pub logical_id: String,
}

impl ResourceId {
    pub fn of(stack: &Stack, resource: &Resource) -> Self {
        Self { stack: stack.id.clone(), logical_id: resource.logical_id.clone() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resource {
    pub logical_id: String,
    pub construct_path: Option<Arc<ConstructPath>>,
    pub physical_id: Option<String>,
    pub resource_type: String,
    /// When CloudFormation last created or updated it.
    pub updated_at: Option<Timestamp>,
    /// The types of the modules it came from, outermost first, joined by `/`.
    pub module: Option<String>,
    /// At most one for each source, CloudFormation's first.
    pub comparisons: Vec<Comparison>,
    pub findings: Vec<Finding>,
    /// Why it does not count as checked.
    pub gap: Option<Gap>,
    /// The rule that accepts its being unreadable.
    pub gap_accepted: Option<Acceptance>,
    /// Only from `predeploy`.
    pub template: Option<Box<TemplateLocation>>,
}

impl Resource {
    /// What its author calls it in its stack: its construct, or else its logical id.
    pub fn name(&self) -> &str {
        self.construct_path.as_ref().map_or(&self.logical_id, |path| path.within_stack())
    }

    /// The same with the whole path, for text that is read away from its stack.
    pub fn full_name(&self) -> &str {
        self.construct_path.as_ref().map_or(&self.logical_id, |path| path.construct())
    }

    /// Its `aws:cdk:path`.
    pub fn path_in_cdk(&self) -> Option<&str> {
        self.construct_path.as_deref().map(ConstructPath::as_str)
    }

    /// Whether the text is its logical id or its construct path.
    pub fn is_named(&self, text: &str) -> bool {
        self.logical_id == text
            || self.construct_path.as_ref().is_some_and(|path| path.is_spelled(text))
    }

    pub fn comparison(&self, source: Source) -> Option<&Comparison> {
        self.comparisons.iter().find(|comparison| comparison.source == source)
    }

    /// CloudFormation's comparison.
    pub fn record(&self) -> Option<&Comparison> {
        self.comparison(Source::CloudFormation)
    }

    /// The values of `NoEcho` parameters and references to secrets that it has in clear text.
    pub fn hidden_values(&self) -> impl Iterator<Item = &String> {
        self.comparisons.iter().flat_map(|comparison| &comparison.hidden_values)
    }

    /// The comparisons of its service's reads and of its model.
    pub fn live_reads(&self) -> impl Iterator<Item = &Comparison> + Clone {
        self.comparisons.iter().filter(|comparison| comparison.source.is_live_read())
    }

    /// The live read with the worst result, which stands for all of them.
    pub fn live(&self) -> Option<&Comparison> {
        self.live_reads().min_by_key(|read| {
            (read.status != ResourceStatus::Deleted, &read.status, read.is_complete())
        })
    }

    /// Its gap, unless that is only a model that Cloud Control has never returned. Some never are,
    /// so the other sources' result stands.
    pub fn blocking_gap(&self) -> Option<&Gap> {
        let is_never_read = |gap: &Gap| {
            gap.source == Source::CloudControl
                && !gap.kind.is_failure()
                && self.compared().is_none()
        };
        self.gap.as_ref().filter(|gap| !is_never_read(gap))
    }

    /// What its model was compared with, if it was.
    pub fn compared(&self) -> Option<&Compared> {
        self.comparison(Source::CloudControl)?.compared.as_deref()
    }

    pub fn model(&self) -> Option<&Arc<ComparedModel>> {
        self.comparison(Source::CloudControl)?.model.as_ref()
    }

    /// The JSON that Cloud Control returned for it. It is not masked.
    pub fn model_properties(&self) -> Option<Arc<str>> {
        Some(self.model()?.observation.reply.as_ref().ok()?.properties.clone())
    }

    /// What the expected side of its findings comes from, such as "template and default".
    pub fn bases(&self) -> String {
        let bases = self.findings.iter().map(|finding| finding.basis).sorted().dedup();
        match bases.map(Basis::label).collect_vec().split_last() {
            None => Basis::Template.label().to_owned(),
            Some((only, [])) => (*only).to_owned(),
            Some((last, others)) => format!("{} and {last}", others.join(", ")),
        }
    }

    /// One pair of documents that holds the findings of every source.
    pub fn documents(&self) -> Documents {
        let overlay = |documents: Documents, comparison: &Comparison| match comparison.source {
            Source::CloudControl => documents.extended_by(&comparison.documents),
            Source::CloudFormation | Source::Live => documents.overlaid_with(&comparison.documents),
        };
        self.comparisons.iter().fold(Documents::default(), overlay)
    }

    /// The status that AWS gave it.
    pub fn status(&self) -> ResourceStatus {
        self.record().map_or(ResourceStatus::NotChecked, |record| record.status.clone())
    }

    /// AWS's status, unless only a live read has one, or only a live read shows drift.
    pub fn drift_status(&self) -> ResourceStatus {
        match (self.status(), self.live()) {
            (status, _) if status.is_drift() => status,
            (_, Some(live)) if live.status.is_drift() => live.status.clone(),
            (_, Some(live)) if live.is_complete() && self.gap.is_none() => live.status.clone(),
            (status, _) => status,
        }
    }

    /// The status to show. It is IN_SYNC only if there is no gap and nothing needs attention.
    pub fn shown_status(&self) -> ResourceStatus {
        match self.drift_status() {
            status if status.is_drift() => status,
            _ if self.needs_attention() => ResourceStatus::Modified,
            _ if self.is_unreadable() => ResourceStatus::Unknown,
            ResourceStatus::InSync if self.gap.is_none() => ResourceStatus::InSync,
            _ => ResourceStatus::NotChecked,
        }
    }

    pub fn checked_at(&self) -> Option<Timestamp> {
        self.record()?.checked_at
    }

    /// When either source last checked it.
    pub fn last_checked_at(&self) -> Option<Timestamp> {
        self.comparisons.iter().filter_map(|comparison| comparison.checked_at).max()
    }

    /// The time of the oldest check that shows one of its findings, or else of the last check.
    pub fn found_at(&self) -> Option<Timestamp> {
        let has_finding = |comparison: &&Comparison| {
            self.findings.iter().any(|finding| finding.source == comparison.source)
        };
        let times = self
            .comparisons
            .iter()
            .filter(has_finding)
            .filter_map(|comparison| comparison.checked_at);
        times.min().or(self.last_checked_at())
    }

    /// The sources that have a result for it, in words.
    pub fn checked_by(&self) -> Option<&'static str> {
        let by_aws = self.status().is_drift() || self.status() == ResourceStatus::InSync;
        let by_live_read = self.live_reads().any(|live| live.status != ResourceStatus::Unknown);
        match (by_aws, by_live_read) {
            (true, true) => Some("AWS + live"),
            (true, false) => Some("AWS"),
            (false, true) => Some("live"),
            (false, false) => None,
        }
    }

    pub fn is_deleted(&self) -> bool {
        self.status() == ResourceStatus::Deleted
            || self.findings.iter().any(|finding| finding.subject == Subject::Deleted)
    }

    pub fn is_checked_live(&self) -> bool {
        self.live().is_some() && self.live_reads().all(Comparison::is_complete)
    }

    /// Whether it counts towards coverage. CloudFormation's check counts even if a live read
    /// failed.
    pub fn is_checked(&self) -> bool {
        let is_checked_by_aws = self.record().is_some_and(|record| {
            record.covers != Covers::Nothing && !record.documents.are_empty()
        });
        self.gap.as_ref().is_none_or(|gap| gap.source.is_live_read() && is_checked_by_aws)
    }

    /// The finding that stands for the resource. An accepted change says more about it than an
    /// equivalent difference does.
    pub fn worst_finding(&self) -> Option<&Finding> {
        self.findings.iter().min_by_key(|finding| {
            let is_equivalent = finding.verdict == Verdict::Equivalent;
            (!finding.needs_attention(), is_equivalent, finding.severity, finding.rank())
        })
    }

    pub fn needs_attention(&self) -> bool {
        self.findings.iter().any(Finding::needs_attention)
    }

    /// Whether a check of it was tried and failed.
    pub fn is_unreadable(&self) -> bool {
        self.gap.as_ref().is_some_and(|gap| gap.kind.is_failure())
    }

    /// A rule can accept that AWS cannot read it, but not that cfndrift's own call failed.
    pub fn can_accept_gap(&self) -> bool {
        self.gap.as_ref().is_some_and(|it| it.kind.is_failure() && it.kind != GapKind::CheckFailed)
    }

    pub fn is_remembered(&self) -> bool {
        self.gap.as_ref().is_some_and(|gap| gap.kind == GapKind::Remembered)
    }

    pub fn is_nested_stack(&self) -> bool {
        self.resource_type == "AWS::CloudFormation::Stack"
    }

    /// The id of the stack that an `AWS::CloudFormation::Stack` resource created.
    pub fn nested_stack_id(&self) -> Option<StackId> {
        self.physical_id.as_deref().filter(|_| self.is_nested_stack()).map(StackId::new)
    }
}
