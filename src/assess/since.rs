//! Compares an assessment with the findings of an earlier report.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Absences;
use super::fate::{Fate, Seen, Sighting, canonical_value, fate_in};
use crate::mask;
use crate::model::{
    Assessment, Basis, Change, ConstructPath, Difference, DifferenceKind, Finding, FindingId,
    FindingRef, OpenFinding, PropertyPath, Resource, ResourceId, Severity, Source, Stack, StackId,
    ValueDigest, Verdict,
};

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub construct_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub physical_id: Option<String>,
    #[serde(rename = "type")]
    pub resource_type: String,
    /// `None` for a finding about the whole resource.
    pub path: Option<PropertyPath>,
    /// See [`Finding::kind`].
    pub kind: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    #[serde(default)]
    pub source: Source,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cloud_control: bool,
    #[serde(default, skip_serializing_if = "Basis::is_template")]
    pub basis: Basis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_since: Option<Timestamp>,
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
    #[serde(default, with = "keyed_digest", skip_serializing_if = "keyed_digest::is_absent")]
    pub digest: ValueDigest,
}

impl EarlierFinding {
    /// Mask the resource first, if the result is to be stored or shown.
    pub fn new(FindingRef { stack, resource, finding }: FindingRef) -> Self {
        let (source, cloud_control) = finding.source.to_saved();
        let difference = finding.difference();
        Self {
            id: Some(finding.id.to_string()),
            stack: stack.short_name().to_owned(),
            stack_id: stack.id.to_string(),
            account: stack.scope.account.to_string(),
            region: stack.scope.region.to_string(),
            logical_id: resource.logical_id.clone(),
            construct_path: resource.path_in_cdk().map(str::to_owned),
            physical_id: resource.physical_id.clone(),
            resource_type: resource.resource_type.clone(),
            path: difference.map(|it| it.path.clone()),
            kind: finding.kind().to_owned(),
            expected: difference.map(|it| it.expected.clone()),
            actual: difference.map(|it| it.actual.clone()),
            source,
            cloud_control,
            basis: finding.basis,
            changed_since: finding.changed_since,
            headline: finding.headline.clone(),
            verdict: finding.verdict,
            severity: finding.severity,
            accepted: finding.accepted.is_some(),
            needs_attention: finding.needs_attention(),
            checked_at: resource.comparison(finding.source).and_then(|found| found.checked_at),
            pending: Some(finding.change.unwrap_or(Change::New)).filter(|change| change.is_news()),
            digest: finding.digest.clone(),
        }
    }

    /// See [`Resource::full_name`](crate::model::Resource::full_name).
    pub fn resource_name(&self) -> &str {
        self.construct_path.as_deref().map_or(&self.logical_id, ConstructPath::without_resource)
    }

    /// Masks what an earlier release stored in clear text.
    pub fn without_variables(mut self) -> Self {
        let Some((path, (expected, actual))) =
            self.path.clone().zip(self.expected.clone().zip(self.actual.clone()))
        else {
            return self;
        };
        let difference =
            Difference { path, kind: DifferenceKind::parse(&self.kind), expected, actual };
        if let Some((masked, headline)) = mask::without_variables(&self.resource_type, &difference)
        {
            self.digest = super::value_digest(&difference.actual);
            (self.expected, self.actual, self.headline) =
                (Some(masked.expected), Some(masked.actual), headline);
        }
        self
    }

    pub fn needed_attention(&self) -> bool {
        self.needs_attention
            || !self.accepted && matches!(self.verdict, Verdict::Real | Verdict::Suspect)
    }

    /// Accept rules may have changed since, so an accepted finding counts too.
    pub fn counts_as_drift(&self) -> bool {
        self.needed_attention() || self.accepted && self.verdict != Verdict::Equivalent
    }

    /// The same finding in `later`, verified or not.
    pub fn find_in<'a>(&self, later: &'a Assessment) -> Option<&'a Finding> {
        let stack = later.stack(&StackId::new(self.stack_id.as_str()))?;
        let (resource, earlier) = (stack.resource(&self.logical_id)?, self.sighting());
        let at = (resource.findings.iter().position(|finding| finding.id.key == earlier.key))
            .or_else(|| Sighting::all_of(resource).iter().position(|own| earlier.is_same(own)))?;
        resource.findings.get(at)
    }

    /// A copy that is accepted if the rules of `later` accept it.
    pub fn under_rules_of(&self, later: &Assessment) -> Self {
        let carried_over = self.find_in(later).filter(|finding| finding.is_carried_over());
        let needs_attention =
            carried_over.map_or(self.needed_attention(), Finding::needs_attention);
        let reopened = (!self.needed_attention()).then_some(Change::Changed);
        Self {
            accepted: !needs_attention,
            needs_attention,
            pending: reopened.or(self.pending).filter(|_| needs_attention),
            ..self.clone()
        }
    }

    fn resource(&self) -> ResourceId {
        ResourceId {
            stack: StackId::new(self.stack_id.as_str()),
            logical_id: self.logical_id.clone(),
        }
    }

    fn seen(&self) -> Seen<'_> {
        let physical_id = self.physical_id.as_deref();
        Seen { at: self.checked_at, changed_since: self.changed_since, physical_id }
    }

    fn sighting(&self) -> Sighting {
        let id = self.id.as_ref().and_then(|id| FindingId::parse(self.resource(), id));
        Sighting {
            key: id.map(|id| id.key).unwrap_or_default(),
            path: self.path.clone(),
            kind: self.kind.clone(),
            expected: self.expected.as_deref().map(canonical_value),
            actual: self.actual.as_deref().map(canonical_value),
            source: Source::from_saved(self.source, self.cloud_control),
            basis: self.basis,
            verdict: self.verdict,
            severity: self.severity,
            headline: self.headline.clone(),
            counts_as_drift: self.counts_as_drift(),
            accepted: None,
            digest: None,
        }
    }

    /// How the same finding has changed since.
    fn change(&self, later: &Sighting, digest: &ValueDigest) -> Change {
        // When an acceptance expires, the same values need attention again.
        let is_reopened =
            later.counts_as_drift && later.accepted.is_none() && !self.needed_attention();
        let change = match self.digest.is_same(digest) {
            _ if is_reopened || !self.sighting().has_values_of(later) => Change::Changed,
            _ if !later.actual.as_deref().is_some_and(mask::is_masked) => Change::Unchanged,
            Some(true) => Change::Unchanged,
            Some(false) => Change::Changed,
            None => Change::Unknown,
        };
        self.pending.map_or(change, |pending| pending.min(change))
    }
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
            let mut changes = vec![Change::New; resource.findings.len()];
            if let Some(earlier) = earlier {
                let present = Sighting::all_of(resource);
                for (earlier, at) in earlier.iter().zip(partners(earlier, &present)) {
                    at.into_iter().for_each(|at| {
                        changes[at] = earlier.change(&present[at], &resource.findings[at].digest)
                    });
                }
            }
            for (finding, change) in resource.findings.iter_mut().zip(changes) {
                finding.change = Some(change);
            }
        }
    }

    /// Those that stay open until their source looks again, by stack.
    pub fn open(&self) -> HashMap<StackId, Vec<OpenFinding>> {
        let open = |earlier: &EarlierFinding| OpenFinding {
            finding: Finding {
                digest: earlier.digest.clone(),
                changed_since: earlier.changed_since,
                ..earlier.sighting().to_finding(earlier.resource())
            },
            resource_type: earlier.resource_type.clone(),
            physical_id: earlier.physical_id.clone(),
            last_seen_at: earlier.checked_at.unwrap_or_default(),
        };
        let stacks = self.0.iter().map(|(id, resources)| {
            let drift = resources.values().flatten().filter(|earlier| earlier.counts_as_drift());
            (id.clone(), drift.map(open).collect())
        });
        stacks.collect()
    }

    /// Adds to an assessment that was read from files those that it does not prove to be gone.
    pub fn keep_open_in(&self, assessment: &mut Assessment) {
        for (id, open) in self.open() {
            if let Some(stack) = assessment.stacks.get_mut(&id) {
                super::open::add_and_conclude(stack, &open);
            }
        }
    }

    pub fn keyed_digest(&self, id: &FindingId) -> Option<&str> {
        let findings = self.0.get(&id.resource.stack)?.get(&id.resource.logical_id)?;
        let id = Some(id.to_string());
        findings.iter().find(|earlier| earlier.id == id)?.digest.keyed.as_deref()
    }

    /// The earlier findings that `later` does not have, and what became of each.
    pub fn compare<'a>(
        &'a self,
        later: &'a Assessment,
    ) -> impl Iterator<Item = (&'a EarlierFinding, Fate)> {
        let absences = Absences::new(later);
        self.0.iter().flat_map(move |(id, resources)| {
            let stack = later.stack(id);
            let last_seen_at =
                resources.values().flatten().filter_map(|earlier| earlier.checked_at).max();
            let is_gone = absences.is_gone(id, last_seen_at.unwrap_or_default());
            resources.iter().flat_map(move |(logical_id, earlier)| {
                let resource = stack
                    .filter(|stack| stack.exists())
                    .and_then(|stack| stack.resource(logical_id));
                let present = resource.map(verified_sightings).unwrap_or_default();
                let gone =
                    earlier.iter().zip(partners(earlier, &present)).filter(|(_, at)| at.is_none());
                gone.map(move |(earlier, _)| {
                    let fate = stack.map(|stack| {
                        fate_in(stack, logical_id, &earlier.sighting(), &earlier.seen(), &present)
                    });
                    (
                        earlier,
                        fate.unwrap_or({
                            if is_gone { Fate::StackRemoved } else { Fate::Unverified }
                        }),
                    )
                })
            })
        })
    }
}

fn verified_sightings(resource: &Resource) -> Vec<Sighting> {
    let all = Sighting::all_of(resource).into_iter().zip(&resource.findings);
    all.filter(|(_, finding)| finding.is_verified()).map(|(sighting, _)| sighting).collect()
}

/// For each earlier finding, the position of the same one in `present`. Equal ids pair first.
fn partners(earlier: &[EarlierFinding], present: &[Sighting]) -> Vec<Option<usize>> {
    let earlier: Vec<_> = earlier.iter().map(EarlierFinding::sighting).collect();
    let mut by_key: HashMap<_, _> = present.iter().map(|sighting| &sighting.key).zip(0..).collect();
    let mut partners: Vec<Option<usize>> =
        earlier.iter().map(|sighting| by_key.remove(&sighting.key)).collect();
    let place = |sighting: &Sighting| (sighting.path.clone(), sighting.kind.clone());
    let mut by_place: HashMap<_, _> =
        by_key.into_values().sorted().map(|at| (place(&present[at]), at)).collect();
    for (sighting, partner) in
        earlier.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none())
    {
        if by_place.get(&place(sighting)).is_some_and(|&at| sighting.is_same(&present[at])) {
            *partner = by_place.remove(&place(sighting));
        }
    }
    partners
}

mod keyed_digest {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::model::ValueDigest;

    pub fn is_absent(digest: &ValueDigest) -> bool {
        digest.keyed.is_none()
    }

    pub fn serialize<S: Serializer>(
        digest: &ValueDigest,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        digest.keyed.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<ValueDigest, D::Error> {
        Option::deserialize(deserializer).map(ValueDigest::stored)
    }
}
