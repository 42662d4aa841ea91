//! Compares an assessment with earlier findings. Only this module decides that a finding is fixed,
//! and only after its resource was checked again.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{
    Assessment, Change, Finding, FindingRef, FindingSource, PropertyPath, Resource, ResourceStatus,
    Severity, Stack, StackDriftStatus, StackId, Subject, Verdict,
};
use crate::triage::mask;

/// A finding as it was at an earlier time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlierFinding {
    /// Its `FindingId`. Reports from before ids were added have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub stack: String,
    pub stack_id: String,
    pub account: String,
    pub region: String,
    pub logical_id: String,
    #[serde(rename = "type")]
    pub resource_type: String,
    /// `None` for a finding about the whole resource.
    pub path: Option<PropertyPath>,
    /// See [`Finding::kind`].
    pub kind: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    #[serde(default)]
    pub source: FindingSource,
    pub headline: String,
    pub verdict: Verdict,
    pub severity: Severity,
    pub accepted: bool,
    /// Absent in older reports, where the verdict alone decided this.
    #[serde(default)]
    pub needs_attention: bool,
    pub checked_at: Option<Timestamp>,
    /// `new` or `changed`, for as long as no alert has announced it.
    pub pending: Option<Change>,
}

/// What became of an earlier finding that is no longer found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The resource was checked again, and no longer differs in this way.
    Fixed,
    /// The stack no longer has the resource.
    ResourceRemoved,
    /// The stack was deleted, or left its StackSet.
    StackRemoved,
    /// Another finding says more: the resource was deleted, or AWS now names the differences.
    Superseded,
    /// It was not checked again, so it may still be there.
    Unverified,
}

impl EarlierFinding {
    /// Mask the resource first, if the result is to be stored or shown.
    pub fn new(FindingRef { stack, resource, finding }: FindingRef) -> Self {
        let difference = finding.difference();
        Self {
            id: Some(finding.id.to_string()),
            stack: stack.short_name().to_owned(),
            stack_id: stack.id.to_string(),
            account: stack.scope.account.to_string(),
            region: stack.scope.region.to_string(),
            logical_id: resource.logical_id.clone(),
            resource_type: resource.resource_type.clone(),
            path: difference.map(|it| it.path.clone()),
            kind: finding.kind().to_owned(),
            expected: difference.map(|it| it.expected.clone()),
            actual: difference.map(|it| it.actual.clone()),
            source: finding.source,
            headline: finding.headline.clone(),
            verdict: finding.verdict,
            severity: finding.severity,
            accepted: finding.accepted.is_some(),
            needs_attention: finding.needs_attention(),
            checked_at: resource.checked_at_by(finding.source),
            pending: Some(finding.change.unwrap_or(Change::New))
                .filter(|&change| change != Change::Unchanged),
        }
    }

    pub fn needed_attention(&self) -> bool {
        self.needs_attention
            || !self.accepted && matches!(self.verdict, Verdict::Real | Verdict::Suspect)
    }

    fn has_values_of(&self, finding: &Finding) -> bool {
        let values = self.expected.as_ref().zip(self.actual.as_ref());
        values.zip(finding.difference()).is_none_or(|((expected, actual), now)| {
            is_same_value(expected, &now.expected) && is_same_value(actual, &now.actual)
        })
    }

    /// How the same finding has changed since.
    fn change(&self, finding: &Finding) -> Change {
        let has_same_values = self.has_values_of(finding);
        // When an acceptance expires, the same values need attention again.
        let is_reopened = finding.needs_attention() && !self.needed_attention();
        let change =
            if has_same_values && !is_reopened { Change::Unchanged } else { Change::Changed };
        self.pending.map_or(change, |pending| pending.min(change))
    }

    fn fate(&self, stack: Option<&Stack>) -> Fate {
        let Some(stack) = stack else { return Fate::Unverified };
        let checks = match stack.resource(&self.logical_id).filter(|_| stack.is_live()) {
            None if stack.is_live() => vec![(CheckEvidence::of_absence(stack), stack.checked_at)],
            None => vec![(CheckEvidence::of_absence(stack), self.checked_at)],
            Some(it) => {
                Vec::from([FindingSource::CloudFormation, FindingSource::Live].map(|source| {
                    (CheckEvidence::of_resource(stack, it, source), it.checked_at_by(source))
                }))
            }
        };
        let is_replaced = self.path.is_none()
            && stack
                .resource(&self.logical_id)
                .is_some_and(|it| it.findings.iter().any(|it| it.counts_as_drift));
        (checks.into_iter().filter(|&(_, checked_at)| checked_at >= self.checked_at))
            .map(|(evidence, _)| evidence.fate(self.source, self.verdict, is_replaced))
            .find(|&fate| fate != Fate::Unverified)
            .unwrap_or(Fate::Unverified)
    }
}

/// What a check proves about the findings that it does not show. The history stores this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckEvidence {
    /// It failed, is incomplete or was not made.
    #[default]
    None,
    /// CloudFormation compared the resource, and sent both documents.
    Compared,
    /// CloudFormation compared it, but its record lists only the differences that AWS reports.
    ComparedWithoutDocuments,
    /// A live read compared all that it can.
    ReadLive,
    Deleted,
    ResourceRemoved,
    StackRemoved,
}

impl CheckEvidence {
    pub fn of_resource(stack: &Stack, resource: &Resource, source: FindingSource) -> Self {
        let is_unexplained = resource.findings.iter().any(|it| it.subject == Subject::Unexplained);
        let has_documents = resource.record.as_ref().is_some_and(|record| record.actual.is_some());
        let compared_nothing = resource.record.as_ref().is_some_and(|it| it.compared_nothing());
        match (source, resource.status(), &resource.live) {
            _ if !has_result(stack) => Self::None,
            (FindingSource::Live, _, Some(live)) if live.status == ResourceStatus::Deleted => {
                Self::Deleted
            }
            (FindingSource::Live, _, Some(live)) if live.is_complete => Self::ReadLive,
            (FindingSource::Live, ..) => Self::None,
            _ if resource.gap.is_some() && (compared_nothing || !resource.has_live_gap()) => {
                Self::None
            }
            (_, ResourceStatus::Deleted, _) => Self::Deleted,
            (_, ResourceStatus::Modified | ResourceStatus::InSync, _) if !is_unexplained => {
                if has_documents {
                    Self::Compared
                } else {
                    Self::ComparedWithoutDocuments
                }
            }
            _ => Self::None,
        }
    }

    /// For the resources that the stack does not list.
    pub fn of_absence(stack: &Stack) -> Self {
        // A StackSet lists only drifted resources, so its IN_SYNC covers the whole instance.
        let is_clean_instance = stack.instance.is_some()
            && stack.coverage().is_none()
            && stack.drift_status == StackDriftStatus::InSync;
        match () {
            _ if !has_result(stack) => Self::None,
            _ if !stack.is_live() => Self::StackRemoved,
            _ if stack.has_inventory() => Self::ResourceRemoved,
            _ if is_clean_instance => Self::ComparedWithoutDocuments,
            _ => Self::None,
        }
    }

    /// What became of an earlier finding. Only the source that saw a finding can show it fixed.
    /// `is_replaced`: it was about the whole resource, which now has other findings.
    pub fn fate(self, source: FindingSource, verdict: Verdict, is_replaced: bool) -> Fate {
        let fate = match (self, source) {
            (Self::Deleted, _) => Fate::Superseded,
            (Self::ResourceRemoved, _) => Fate::ResourceRemoved,
            (Self::StackRemoved, _) => Fate::StackRemoved,
            (Self::Compared, FindingSource::CloudFormation)
            | (Self::ReadLive, FindingSource::Live) => Fate::Fixed,
            // An unreported difference shows only in the documents.
            (Self::ComparedWithoutDocuments, FindingSource::CloudFormation)
                if verdict != Verdict::Unreported =>
            {
                Fate::Fixed
            }
            _ => Fate::Unverified,
        };
        if fate == Fate::Fixed && is_replaced { Fate::Superseded } else { fate }
    }
}

fn has_result(stack: &Stack) -> bool {
    stack.activity.is_none() && stack.error.is_none() && stack.remembered.is_none()
}

/// Earlier findings by stack and logical id. A clone is cheap.
#[derive(Clone, Debug, Default)]
pub struct EarlierFindings(Arc<BTreeMap<StackId, BTreeMap<String, Vec<EarlierFinding>>>>);

impl FromIterator<EarlierFinding> for EarlierFindings {
    fn from_iter<I: IntoIterator<Item = EarlierFinding>>(findings: I) -> Self {
        let mut stacks: BTreeMap<_, BTreeMap<_, Vec<_>>> = BTreeMap::new();
        for finding in findings {
            let resources = stacks.entry(StackId::new(finding.stack_id.as_str())).or_default();
            resources.entry(finding.logical_id.clone()).or_default().push(finding);
        }
        Self(Arc::new(stacks))
    }
}

impl EarlierFindings {
    /// Marks each finding of the stack as new, changed or unchanged.
    pub fn mark(&self, stack: &mut Stack) {
        let resources = self.0.get(&stack.id);
        for resource in &mut stack.resources {
            let earlier = resources.and_then(|resources| resources.get(&resource.logical_id));
            let (changes, _) = pair(earlier.map_or(&[], Vec::as_slice), resource);
            for (finding, change) in resource.findings.iter_mut().zip(changes) {
                finding.change = Some(change);
            }
        }
    }

    /// The earlier findings that `later` does not have, and what became of each.
    pub fn compare<'a>(
        &'a self,
        later: &'a Assessment,
    ) -> impl Iterator<Item = (&'a EarlierFinding, Fate)> {
        self.0.iter().flat_map(|(id, resources)| {
            let stack = later.stack(id);
            let gone = resources.iter().flat_map(move |(logical_id, earlier)| {
                match stack.filter(|it| it.is_live()).and_then(|it| it.resource(logical_id)) {
                    Some(resource) => pair(earlier, resource).1,
                    None => earlier.iter().collect(),
                }
            });
            gone.map(move |earlier| (earlier, earlier.fate(stack)))
        })
    }
}

/// The change of each of the resource's findings, and the earlier findings that are left over.
///
/// Findings are paired by id. Those that remain are paired by their path and values, because an
/// old report has no ids, and a StackSet's record has no documents to name list elements from.
fn pair<'a>(
    earlier: &'a [EarlierFinding],
    resource: &Resource,
) -> (Vec<Change>, Vec<&'a EarlierFinding>) {
    let has_secret = !earlier.is_empty() && resource.findings.iter().any(|it| it.secret);
    let masked = has_secret.then(|| mask::resource(resource));
    let findings = &masked.as_ref().unwrap_or(resource).findings;
    let mut by_id: HashMap<_, _> = findings.iter().map(|it| it.id.to_string()).zip(0..).collect();
    let mut changes = vec![None; findings.len()];
    let mut left: Vec<_> = earlier.iter().collect();
    left.retain(|earlier| {
        let at: Option<usize> = earlier.id.as_ref().and_then(|id| by_id.remove(id));
        at.inspect(|&at| changes[at] = Some(earlier.change(&findings[at]))).is_none()
    });

    let unpaired = findings.iter().enumerate().filter(|&(at, _)| changes[at].is_none());
    let mut by_path: HashMap<_, _> = unpaired
        .map(|(at, it)| ((it.difference().map(|it| it.path.clone()), it.kind()), at))
        .collect();
    left.retain(|earlier| {
        let key = (earlier.path.clone(), earlier.kind.as_str());
        let Some(&at) = by_path.get(&key) else { return true };
        let is_same = earlier.id.is_none() || earlier.has_values_of(&findings[at]);
        if is_same {
            by_path.remove(&key);
            changes[at] = Some(earlier.change(&findings[at]));
        }
        !is_same
    });
    (changes.into_iter().map(|change| change.unwrap_or(Change::New)).collect(), left)
}

fn is_same_value(earlier: &str, later: &str) -> bool {
    earlier == later || canonical_value(earlier) == canonical_value(later)
}

/// The value with its keys sorted and without the numbers of its masks, since neither is stable.
pub fn canonical_value(text: &str) -> String {
    let parts = text.split("<masked ").map(|part| match part.split_once('>') {
        Some((number, rest)) if number.parse::<u32>().is_ok() => rest,
        _ => part,
    });
    let text = parts.collect::<Vec<_>>().join("<masked>");
    match serde_json::from_str(&text) {
        Ok(mut value @ (Value::Object(_) | Value::Array(_))) => {
            value.sort_all_objects();
            value.to_string()
        }
        _ => text,
    }
}
