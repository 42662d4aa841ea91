//! Adds what a live read found to a resource's record, and marks what another resource declares.

use std::sync::Arc;

use itertools::Itertools;

use crate::live::{self, Addition, Explanation, LiveComparison, LiveCoverage, Owners};
use crate::model::{
    Cause, Declaration, Difference, Finding, FindingSource, Gap, GapKind, LiveObservation,
    LiveResult, ObservedResource, ObservedStack, OwnerSearch, Resource, ResourceDrift,
    ResourceStatus, Severity, Source, Stack, Verdict,
};
use crate::triage;

/// What is known of one resource besides its drift record.
pub(super) struct LiveEvidence<'a> {
    stack: &'a ObservedStack,
    observed: &'a ObservedResource,
    read: Option<(&'a LiveObservation, LiveComparison)>,
    may_have_additions: bool,
}

impl<'a> LiveEvidence<'a> {
    pub fn new(stack: &'a ObservedStack, observed: &'a ObservedResource) -> Self {
        let (resource_type, record) = (&observed.resource_type, observed.record.as_deref());
        let inspection = stack.inspections.get(&observed.logical_id);
        let observation = inspection.and_then(|it| it.live.as_ref()).filter(|it| {
            it.deployed_at == observed.updated_at
                && observed.physical_id.as_ref() == Some(&it.declared.physical_id)
                && live::can_read(resource_type, record)
        });
        let may_have_additions =
            record.is_some_and(|it| live::may_have_additions(resource_type, it));
        let read = observation.map(|it| (&**it, live::compare(it, record)));
        Self { stack, observed, read, may_have_additions }
    }

    /// Whether the findings can differ from those of the drift record alone.
    pub fn affects_findings(&self) -> bool {
        self.may_have_additions || self.read.as_ref().is_some_and(|(_, it)| it.has_documents)
    }

    /// Sets the findings of both sources, and the one record that they are about.
    pub fn classify(&self, stack: &Stack, resource: &mut Resource) {
        let properties = live::recorded_properties(self.observed);
        let holder = live::declaration(&stack.id, self.observed, properties);
        let siblings = self.recorded_siblings(stack);
        let inspection = self.stack.inspections.get(&resource.logical_id);
        let searched = inspection.and_then(|it| it.owners.as_ref());
        let searched_live = self.read.as_ref().map(|(observation, _)| &observation.owners);
        let found = searched.into_iter().chain(searched_live).flat_map(|it| &it.declarations);
        let owners = Owners::new(&holder, siblings.iter().chain(found.map(|it| &**it)));

        let mut record = resource.record.as_deref().cloned().unwrap_or_default();
        let (aws_status, source) = (record.status.clone(), record.source);
        if let Some(differences) = owners.separate(&record) {
            record.differences = differences;
        }
        let live_differences = self.merge_into(&mut record);
        resource.record = Some(Arc::new(record.clone()));
        let mut findings = triage::classify(&stack.scope, resource);
        for finding in &mut findings {
            let is_live = finding.difference().is_some_and(|it| live_differences.contains(it))
                || !matches!(aws_status, ResourceStatus::InSync | ResourceStatus::Modified)
                || record.status == ResourceStatus::Deleted;
            if is_live {
                finding.source = FindingSource::Live;
            }
            if let Some(addition) = finding.difference().and_then(|it| Addition::of(&holder, it)) {
                explain(
                    finding,
                    &addition,
                    &owners,
                    if is_live { searched_live } else { searched },
                );
            }
        }
        // A service's own spelling of what was deployed is not worth showing.
        findings.retain(|it| it.source != FindingSource::Live || it.verdict != Verdict::Equivalent);
        record.differences.retain(|kept| findings.iter().any(|it| it.difference() == Some(kept)));
        resource.record = Some(Arc::new(ResourceDrift { status: aws_status, source, ..record }));
        resource.findings = findings;
    }

    /// The attachments of the same stack that have a drift record, and so need no search.
    fn recorded_siblings(&self, stack: &Stack) -> Vec<Declaration> {
        let siblings =
            self.stack.resources.iter().filter(|it| self.may_have_additions && !it.removed);
        (siblings.filter(|it| live::is_attachment(&it.resource_type)))
            .map(|it| live::declaration(&stack.id, it, live::recorded_properties(it)))
            .filter(|it| live::has_needed_properties(&it.resource_type, &it.properties))
            .collect()
    }

    /// Returns the differences that it added. The record gets the status to classify it by.
    fn merge_into(&self, record: &mut ResourceDrift) -> &[Difference] {
        let Some((_, comparison)) = self.read.as_ref().filter(|(_, it)| it.has_documents) else {
            return &[];
        };
        let LiveComparison { expected, actual, differences, is_absent, .. } = comparison;
        let is_deleted = *is_absent && differences.is_empty();
        record.expected = Some(expected.to_string());
        record.actual = (!is_deleted).then(|| actual.to_string());
        if record.differences.is_empty() {
            record.source = Source::Live;
        }
        record.differences.extend(differences.iter().cloned());
        record.status = match record.status {
            _ if is_deleted => ResourceStatus::Deleted,
            ResourceStatus::Modified => ResourceStatus::Modified,
            _ => ResourceStatus::InSync,
        };
        differences
    }

    /// Sets the live result, and changes the gap that CloudFormation's results leave.
    pub fn conclude(&self, resource: &mut Resource) {
        let Some((observation, comparison)) = &self.read else { return };
        let LiveComparison { failure, unknown, note, is_absent, .. } = comparison;
        let problem = failure.as_ref().map(|it| &it.message).or(unknown.as_ref());
        let status = match problem {
            _ if *is_absent => ResourceStatus::Deleted,
            _ if comparison.confirms_record
                || resource.findings.iter().any(|it| it.source == FindingSource::Live) =>
            {
                ResourceStatus::Modified
            }
            Some(_) => ResourceStatus::Unknown,
            None => ResourceStatus::InSync,
        };
        let detail = problem.or(note.as_ref()).cloned();
        let is_complete = problem.is_none();
        resource.live =
            Some(LiveResult { status, checked_at: observation.read_at, detail, is_complete });

        resource.gap.take_if(|gap| match live::coverage(&resource.resource_type) {
            LiveCoverage::Whole => true,
            LiveCoverage::AllButTags => {
                matches!(
                    gap.kind,
                    GapKind::NeverRun | GapKind::NothingCompared | GapKind::Unsupported
                )
            }
            LiveCoverage::Additions | LiveCoverage::Nothing => false,
        });
        let kind = match failure.as_ref().filter(|_| observation.required).map(|it| it.cause) {
            Some(Cause::Denied) => GapKind::Denied,
            Some(Cause::Throttled) => GapKind::Throttled,
            Some(_) => GapKind::Unreadable,
            None => GapKind::LiveReadIncomplete,
        };
        if let Some(problem) = problem
            && resource.gap.as_ref().is_none_or(|gap| kind.is_failure() && !gap.kind.is_failure())
        {
            resource.gap = Some(Gap::stated(kind, problem));
        }
    }
}

fn explain(
    finding: &mut Finding,
    addition: &Addition,
    owners: &Owners,
    search: Option<&OwnerSearch>,
) {
    let (verdict, reason) = match owners.explain(addition) {
        _ if finding.verdict == Verdict::Equivalent => return,
        Some(Explanation::DeclaredBy(owner)) => {
            (finding.owner, finding.severity) = (Some(owner.to_string()), Severity::Low);
            (Verdict::Equivalent, format!("declared by {owner}"))
        }
        Some(Explanation::PossiblyDeclaredBy(other)) => {
            (Verdict::Suspect, format!("{other} may declare it; its properties are not all known"))
        }
        Some(Explanation::CustomResource(other)) => {
            (Verdict::Suspect, format!("the custom resource {other} may have added it"))
        }
        Some(Explanation::Service(reason)) => (Verdict::Suspect, reason.to_owned()),
        Some(Explanation::AwsDefault) | None => {
            finding.caution = caution(search).filter(|_| !addition.owner_types().is_empty());
            return;
        }
    };
    finding.counts_as_drift &= verdict != Verdict::Equivalent;
    (finding.verdict, finding.reason) = (verdict, Some(reason));
}

/// Says which stacks were not searched for the owner of an addition.
fn caution(search: Option<&OwnerSearch>) -> Option<String> {
    let unread = match search {
        None | Some(OwnerSearch { listing_failed: true, .. }) => {
            "The other stacks of this account were".to_owned()
        }
        Some(OwnerSearch { unread_stacks: 1, .. }) => "1 stack of this account was".to_owned(),
        Some(OwnerSearch { unread_stacks: count @ 2.., .. }) => {
            format!("{count} stacks of this account were")
        }
        Some(OwnerSearch { only_regions, .. }) => {
            format!("Stacks outside {} were", only_regions.as_ref()?.iter().sorted().join(", "))
        }
    };
    Some(format!("{unread} not read. Make sure that no stack declares this."))
}
