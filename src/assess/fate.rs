//! What became of an earlier finding. `--since`, the history and the open findings all ask here.
//!
//! A [`Sighting`] is a finding as one check showed it, and [`Sighting::is_same`] is the one rule
//! for "the same finding". [`CheckEvidence`] is what a later check proves, and [`LaterCheck::fate`]
//! is the one rule for "fixed": only a comparison that covers the finding's path can say that.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::models::ReportedChange;
use crate::catalog::live;
use crate::catalog::models::CODE_HASH;
use crate::catalog::values::is_unknown;
use crate::mask;
use crate::model::{
    Acceptance, Basis, Covers, Difference, DifferenceKind, Finding, FindingId, PropertyPath,
    Resource, ResourceId, ResourceStatus, Severity, Source, Stack, StackDriftStatus, Subject,
    ValueDigest, Verdict,
};

/// A finding as one check showed it. The history stores this, masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    /// The `key` of its `FindingId`. It is empty in a report from before ids were added.
    pub key: String,
    /// `None` for a finding about the whole resource.
    pub path: Option<PropertyPath>,
    pub kind: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub source: Source,
    #[serde(default, skip_serializing_if = "Basis::is_template")]
    pub basis: Basis,
    pub verdict: Verdict,
    pub severity: Severity,
    pub headline: String,
    pub counts_as_drift: bool,
    /// The reason of the rule that accepted it.
    pub accepted: Option<String>,
    /// Of a masked actual value. See [`ValueDigest::keyed`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Arc<str>>,
}

impl Sighting {
    /// One for each of the resource's findings, in their order.
    pub fn all_of(resource: &Resource) -> Vec<Self> {
        let masked = (!resource.findings.is_empty()).then(|| mask::stored(resource));
        masked.iter().flat_map(|resource| &resource.findings).map(Self::of).collect()
    }

    /// The finding must be masked.
    pub(super) fn of(finding: &Finding) -> Self {
        let difference = finding.difference();
        Self {
            key: finding.id.key.clone(),
            path: difference.map(|difference| difference.path.clone()),
            kind: finding.kind().to_owned(),
            expected: difference.map(|difference| canonical_value(&difference.expected)),
            actual: difference.map(|difference| canonical_value(&difference.actual)),
            source: finding.source,
            basis: finding.basis,
            verdict: finding.verdict,
            severity: finding.severity,
            headline: finding.headline.clone(),
            counts_as_drift: finding.counts_as_drift,
            accepted: finding.accepted.as_ref().map(|acceptance| acceptance.reason.clone()),
            digest: finding.digest.keyed.clone(),
        }
    }

    pub fn to_finding(&self, resource: ResourceId) -> Finding {
        let Self { key, path, kind, expected, actual, headline, accepted, .. } = self.clone();
        let subject = match (path, expected.zip(actual)) {
            (Some(path), Some((expected, actual))) => Subject::Difference(Difference {
                path,
                kind: DifferenceKind::parse(&kind),
                expected,
                actual,
            }),
            _ if kind == ResourceStatus::Deleted.as_str() => Subject::Deleted,
            _ => Subject::Unexplained,
        };
        Finding {
            id: FindingId { resource, key },
            secret: self.expected.iter().chain(&self.actual).any(|value| mask::is_masked(value)),
            digest: ValueDigest::stored(self.digest.clone()),
            source: self.source,
            basis: self.basis,
            counts_as_drift: self.counts_as_drift,
            accepted: accepted.map(|reason| Acceptance { reason, ..<_>::default() }),
            ..Finding::new(subject, self.verdict, self.severity, headline)
        }
    }

    /// Masks what an earlier release stored in clear text.
    pub fn without_variables(&self, resource_type: &str) -> Cow<'_, Self> {
        let finding = self.to_finding(ResourceId::default());
        let Some((difference, headline)) =
            finding.difference().and_then(|found| mask::without_variables(resource_type, found))
        else {
            return Cow::Borrowed(self);
        };
        let [expected, actual] =
            [difference.expected, difference.actual].map(|side| Some(canonical_value(&side)));
        Cow::Owned(Self { expected, actual, headline, ..self.clone() })
    }

    /// Whether the actual value is known to be another in `later`.
    pub fn is_changed_in(&self, later: &Self) -> bool {
        let [ours, theirs] =
            [self, later].map(|sighting| ValueDigest::stored(sighting.digest.clone()));
        self.actual != later.actual || ours.is_same(&theirs) == Some(false)
    }

    /// Whether `later` is this finding again. Its id may differ, because an old report has no ids,
    /// and a StackSet's record has no documents to name list elements from.
    pub fn is_same(&self, later: &Self) -> bool {
        self.key == later.key
            || (&self.path, &self.kind) == (&later.path, &later.kind)
                && (self.key.is_empty() || self.has_values_of(later))
    }

    /// A declared number is text in the stack's events, and a number in its template or a record.
    pub fn has_values_of(&self, later: &Self) -> bool {
        let declared =
            |sighting: &Self| sighting.expected.as_ref().map(|text| text.replace('"', ""));
        self.actual == later.actual && declared(self) == declared(later)
    }

    /// Whether the value still differs, and `later` says so in another way.
    fn is_replaced_by(&self, later: &Self) -> bool {
        let is_inside = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
        };
        let (Some(path), Some(later_path)) = (&self.path, &later.path) else {
            return later.counts_as_drift;
        };
        // A list element is named by its content, so a second edit can give the same place another
        // key.
        let is_same_place = is_inside(path, later_path)
            || is_inside(later_path, path)
            || path == later_path
                && self.kind != DifferenceKind::Add.as_str()
                && self.expected == later.expected;
        later.verdict != Verdict::Equivalent
            && !self.key.is_empty()
            && (is_same_place
                || is_inside(&self.key, &later.key)
                || is_inside(&later.key, &self.key)
                || self.source != later.source
                    && self.kind == later.kind
                    && path.overlaps(later_path))
    }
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
    /// It has gone, but nothing shows that the value is back: another finding says more, or the
    /// declared value is hidden.
    Superseded,
    /// It was not checked again, so it may still be there.
    Unverified,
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
    /// A live read compared what it can, except at the paths that are stored beside this.
    ReadLive,
    /// Likewise for its model, of which there was no earlier read.
    ReadModel,
    /// Its model was compared with an earlier read too.
    ReadModelAgain,
    Deleted,
    ResourceRemoved,
    StackRemoved,
}

impl CheckEvidence {
    pub fn of_resource(resource: &Resource, source: Source) -> Self {
        let Some(comparison) = resource.comparison(source) else { return Self::None };
        // An earlier finding may be among those that are in doubt now.
        let is_in_doubt = resource
            .findings
            .iter()
            .any(|finding| !finding.is_verified() && !finding.is_carried_over());
        match (&comparison.covers, source) {
            _ if is_in_doubt || comparison.is_overtaken => Self::None,
            (Covers::Nothing, _) => Self::None,
            _ if comparison.status == ResourceStatus::Deleted => Self::Deleted,
            (Covers::NamedDifferences, _) => Self::ComparedWithoutDocuments,
            (Covers::Properties { .. }, Source::CloudFormation) => Self::Compared,
            (Covers::Properties { .. }, Source::Live) => Self::ReadLive,
            (Covers::Properties { .. }, Source::CloudControl) => {
                match resource.compared().and_then(|compared| compared.earlier_reads_since) {
                    Some(_) => Self::ReadModelAgain,
                    None => Self::ReadModel,
                }
            }
        }
    }

    /// For the resources that the stack does not list.
    pub fn of_absence(stack: &Stack) -> Self {
        // A StackSet lists only drifted resources, so its IN_SYNC covers the whole instance.
        let is_clean_instance = stack.coverage().is_none()
            && stack.instance.as_ref().is_some_and(|instance| {
                StackDriftStatus::from(instance.drift) == StackDriftStatus::InSync
            });
        match () {
            _ if stack.activity.is_some()
                || stack.error.is_some()
                || stack.remembered.is_some() =>
            {
                Self::None
            }
            _ if !stack.exists() => Self::StackRemoved,
            _ if stack.has_inventory() => Self::ResourceRemoved,
            _ if is_clean_instance => Self::ComparedWithoutDocuments,
            _ => Self::None,
        }
    }
}

/// One source's check of a resource, made after a finding of that resource was seen.
pub struct LaterCheck<'a> {
    pub resource_type: &'a str,
    pub evidence: CheckEvidence,
    pub not_compared: &'a [PropertyPath],
}

impl LaterCheck<'_> {
    /// `present` are the findings that the resource had by then, from any source. None of them is
    /// `earlier` itself.
    pub fn fate<'s>(
        &self,
        earlier: &Sighting,
        present: impl IntoIterator<Item = &'s Sighting>,
    ) -> Fate {
        let is_covered = match (self.evidence, earlier.source) {
            (CheckEvidence::Deleted, _) => return Fate::Superseded,
            (CheckEvidence::ResourceRemoved, _) => return Fate::ResourceRemoved,
            (CheckEvidence::StackRemoved, _) => return Fate::StackRemoved,
            (CheckEvidence::Compared, Source::CloudFormation)
            | (CheckEvidence::ReadLive, Source::Live)
            | (CheckEvidence::ReadModelAgain, Source::CloudControl) => true,
            (CheckEvidence::ReadModel, Source::CloudControl) => {
                // Without an earlier hash, an upload is found only until the next deployment.
                let is_code = earlier.path.as_ref().is_some_and(|path| path.keys().eq([CODE_HASH]));
                earlier.basis != Basis::EarlierRead && !is_code
            }
            (CheckEvidence::ReadModel | CheckEvidence::ReadModelAgain, _)
            | (_, Source::CloudControl) => false,
            // For these types a live read is made only where CloudFormation has no result.
            (CheckEvidence::Compared | CheckEvidence::ReadLive, _) => {
                live::is_checked_alike(self.resource_type)
            }
            // An unreported difference shows only in the documents.
            (CheckEvidence::ComparedWithoutDocuments, Source::CloudFormation) => {
                earlier.verdict != Verdict::Unreported
            }
            (CheckEvidence::ComparedWithoutDocuments | CheckEvidence::None, _) => false,
        };
        let hindrances =
            || self.not_compared.iter().filter_map(|skipped| fate_beside(earlier, skipped));
        if !is_covered {
            Fate::Unverified
        } else if present.into_iter().any(|later| earlier.is_replaced_by(later)) {
            Fate::Superseded
        } else if hindrances().any(|fate| fate == Fate::Unverified) {
            Fate::Unverified
        } else {
            hindrances().next().unwrap_or(Fate::Fixed)
        }
    }
}

/// The best that can be said of a finding, given that the value at `skipped` was not compared.
/// `None` if the two have nothing to do with each other.
fn fate_beside(earlier: &Sighting, skipped: &PropertyPath) -> Option<Fate> {
    let path = earlier.path.as_ref().filter(|path| path.overlaps(skipped))?;
    let depth = path.steps().count().cmp(&skipped.steps().count());
    // An addition's index is that of the live list, so it may be any element there.
    if earlier.kind == DifferenceKind::Add.as_str() {
        return match depth {
            std::cmp::Ordering::Greater => Some(Fate::Unverified),
            std::cmp::Ordering::Equal => Some(Fate::Superseded),
            std::cmp::Ordering::Less => None,
        };
    }
    let is_same_place = path.steps().zip(skipped.steps()).all(|(ours, theirs)| ours == theirs);
    // It was found although its declared value was unknown, so it would be found again.
    let would_be_found =
        depth.is_lt() || depth.is_eq() && earlier.expected.as_deref().is_some_and(is_unknown);
    is_same_place.then_some(if would_be_found { Fate::Superseded } else { Fate::Unverified })
}

/// What else is known of a [`Sighting`].
pub(super) struct Seen<'a> {
    pub at: Option<Timestamp>,
    /// See [`Finding::changed_since`].
    pub changed_since: Option<Timestamp>,
    pub physical_id: Option<&'a str>,
}

impl Seen<'_> {
    fn is_on_another_than(&self, resource: &Resource) -> bool {
        let ids = self.physical_id.zip(resource.physical_id.as_deref());
        ids.is_some_and(|(then, now)| {
            then != now && !mask::is_masked(then) && !mask::is_masked(now)
        })
    }
}

/// What became of a finding that `stack` does not show. `present` are its resource's findings.
pub(super) fn fate_in(
    stack: &Stack,
    logical_id: &str,
    earlier: &Sighting,
    seen: &Seen,
    present: &[Sighting],
) -> Fate {
    let Some(resource) = stack.resource(logical_id).filter(|_| stack.exists()) else {
        let check = LaterCheck {
            resource_type: "",
            evidence: CheckEvidence::of_absence(stack),
            not_compared: &[],
        };
        let is_later = !stack.exists() || stack.checked_at >= seen.at;
        return if is_later { check.fate(earlier, []) } else { Fate::Unverified };
    };
    let was_missed = || {
        let finding = Finding {
            changed_since: seen.changed_since,
            ..earlier.to_finding(ResourceId::default())
        };
        let followed_since = resource.compared().and_then(|compared| compared.earlier_reads_since);
        ReportedChange::of(&finding, seen.at.unwrap_or_default())
            .map_or(followed_since > seen.at, |change| change.was_missed(resource))
    };
    let later = resource.comparisons.iter().filter(|comparison| comparison.checked_at >= seen.at);
    let mut fates = later.clone().map(|comparison| {
        let evidence = match CheckEvidence::of_resource(resource, comparison.source) {
            CheckEvidence::ReadModelAgain if was_missed() => CheckEvidence::ReadModel,
            evidence => evidence,
        };
        let check = LaterCheck {
            resource_type: &resource.resource_type,
            evidence,
            not_compared: comparison.not_compared(),
        };
        check.fate(earlier, present)
    });
    // An earlier read says nothing about the resource that has replaced it.
    let is_replaced = earlier.basis == Basis::EarlierRead
        && later.count() > 0
        && seen.is_on_another_than(resource);
    let otherwise = if is_replaced { Fate::Superseded } else { Fate::Unverified };
    fates.find(|&fate| fate != Fate::Unverified).unwrap_or(otherwise)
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
