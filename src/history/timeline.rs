//! All the checks of one stack.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::track::{CheckState, Track};
use crate::assess::{CheckEvidence, Sighting};
use crate::catalog::reference::ResourceReference;
use crate::mask;
use crate::model::{
    Assessment, Comparison, ConstructPath, DriftStatus, Finding, Instance, KnownInventory,
    KnownResource, Resource, ResourceId, ResourceStatus, Scope, Source, Stack, StackId, StackSetId,
    StackSummary, StackTags, Subject, Verdict,
};

/// A stack as it was last reported.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackFacts {
    pub id: StackId,
    pub name: String,
    pub scope: Scope,
    pub parent: Option<StackId>,
    /// For an instance: its StackSet's name, and where that StackSet is.
    pub stack_set: Option<(String, Scope)>,
    pub tags: Option<StackTags>,
    /// The account whose credentials the scan started from.
    pub seen_by: Option<Arc<str>>,
    pub checked_at: Option<Timestamp>,
    pub reported_at: Timestamp,
    /// The type and the physical id of each logical id.
    pub resources: BTreeMap<String, (String, Option<String>)>,
    /// By logical id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub construct_paths: BTreeMap<String, String>,
}

impl StackFacts {
    /// An instance goes by its StackSet's name.
    pub fn short_name(&self) -> &str {
        self.stack_set.as_ref().map_or(&self.name, |(name, _)| name)
    }

    /// Where a listing shows it. An instance is listed with its StackSet.
    pub fn listed_in(&self) -> &Scope {
        self.stack_set.as_ref().map_or(&self.scope, |(_, scope)| scope)
    }

    pub fn construct_path(&self, logical_id: &str) -> Option<Arc<ConstructPath>> {
        Some(ConstructPath::new(self.construct_paths.get(logical_id)?, logical_id))
    }

    /// The logical id for a logical id or a construct path. Any other text stays as it is.
    pub fn logical_id_of<'a>(&'a self, name: &'a str) -> &'a str {
        let paths =
            self.construct_paths.keys().filter_map(|id| Some((id, self.construct_path(id)?)));
        match self.resources.contains_key(name) {
            true => name,
            false => ConstructPath::find(name, paths).unwrap_or(name),
        }
    }

    /// `text` is a physical id, an ARN or a console URL.
    pub fn logical_ids_of<'a>(&'a self, text: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let reference = ResourceReference::new(text);
        let found = self.resources.iter().filter(move |(_, (resource_type, physical_id))| {
            reference.matches(&self.scope, resource_type, physical_id.as_deref())
        });
        found.map(|(logical_id, _)| logical_id.as_str())
    }

    /// The newer facts win, and the older fill in what the newer lack.
    fn merge(&mut self, mut other: Self) {
        if other.reported_at >= self.reported_at {
            std::mem::swap(self, &mut other);
        }
        self.parent = self.parent.take().or(other.parent);
        self.stack_set = self.stack_set.take().or(other.stack_set);
        self.tags = self.tags.take().or(other.tags);
        self.checked_at = self.checked_at.max(other.checked_at);
        for (logical_id, resource) in other.resources {
            self.resources.entry(logical_id).or_insert(resource);
        }
        for (logical_id, path) in other.construct_paths {
            self.construct_paths.entry(logical_id).or_insert(path);
        }
    }
}

/// Everything in it is masked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeline {
    pub stack: StackFacts,
    /// CloudFormation's checks, by logical id.
    detections: BTreeMap<String, Track>,
    /// Live reads, by logical id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    live_reads: BTreeMap<String, Track>,
    /// Reads of models, by logical id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    model_reads: BTreeMap<String, Track>,
    /// What checks of the whole stack prove about the resources that they do not list.
    absences: Track,
    /// By logical id, when CloudFormation had last updated a resource at each check. A check that
    /// only repeats the one before it adds none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    deployments: BTreeMap<String, BTreeSet<Timestamp>>,
}

impl Timeline {
    /// One check of the stack. `None` if it has no result to remember.
    pub fn of(assessment: &Assessment, stack: &Stack, reported_at: Timestamp) -> Option<Self> {
        let timeline = Self::of_listed(assessment, stack, reported_at);
        timeline.filter(|it| it.all_tracks().any(|track| !track.is_empty()))
    }

    /// Like [`Self::of`], but also for a stack without a result. That records that it still
    /// existed.
    pub fn of_listed(
        assessment: &Assessment,
        stack: &Stack,
        reported_at: Timestamp,
    ) -> Option<Self> {
        if stack.remembered.is_some() || stack.id.arn().is_none() {
            return None;
        }
        let mut timeline = Self { stack: facts(assessment, stack, reported_at), ..Self::default() };
        let present = stack.resources.iter().filter(|_| stack.exists());
        for resource in present.clone() {
            if let Some(at) = resource.updated_at {
                timeline.deployments.insert(resource.logical_id.clone(), [at].into());
            }
            let sightings = Sighting::all_of(resource);
            for comparison in &resource.comparisons {
                let source = comparison.source;
                let is_kept = |finding: &Finding| {
                    finding.source == source
                        && finding.is_verified()
                        && finding.verdict != Verdict::Equivalent
                };
                let findings = sightings
                    .iter()
                    .zip(&resource.findings)
                    .filter(|(_, finding)| is_kept(finding));
                let state = CheckState {
                    evidence: CheckEvidence::of_resource(resource, source),
                    not_compared: comparison.not_compared().to_vec(),
                    findings: findings
                        .map(|(sighting, _)| sighting.clone())
                        .sorted_by(|a, b| a.key.cmp(&b.key))
                        .collect(),
                    present: Vec::new(),
                };
                let track = Track::of(state, comparison.checked_at, reported_at);
                if !track.is_empty() {
                    timeline.tracks_mut(source).insert(resource.logical_id.clone(), track);
                }
            }
        }
        // A resource that only the history knows is not among those that the check listed.
        let present =
            present.filter(|resource| stack.has_inventory() || !resource.comparisons.is_empty());
        let present = present.map(|resource| resource.logical_id.clone()).collect();
        let evidence = CheckEvidence::of_absence(stack);
        let at = if stack.exists() { stack.checked_at } else { Some(reported_at) };
        timeline.absences =
            Track::of(CheckState { evidence, present, ..<_>::default() }, at, reported_at);
        Some(timeline)
    }

    /// A complete listing at this time did not have the stack.
    pub fn of_deletion(stack: StackFacts, at: Timestamp) -> Self {
        let state = CheckState { evidence: CheckEvidence::StackRemoved, ..CheckState::default() };
        Self { stack, absences: Track::of(state, Some(at), at), ..Self::default() }
    }

    /// Makes every check keep its time, so that reports can be imported in any order.
    pub fn imported(mut self) -> Self {
        self.all_tracks_mut().for_each(Track::mark_imported);
        self
    }

    /// The same result, as if it had been checked and reported at this time.
    pub(super) fn moved_to(mut self, at: Timestamp) -> Self {
        (self.stack.checked_at, self.stack.reported_at) = (Some(at), at);
        self.deployments.clear();
        for track in self.all_tracks_mut() {
            let state = track.streaks().last().map(|streak| streak.state.clone());
            *track = Track::of(state.unwrap_or_default(), Some(at), at);
        }
        self
    }

    pub fn merge(&mut self, other: Self) {
        self.stack.merge(other.stack);
        self.absences.merge(&other.absences);
        for (logical_id, times) in other.deployments {
            self.deployments.entry(logical_id).or_default().extend(times);
        }
        let pairs = [
            (&mut self.detections, other.detections),
            (&mut self.live_reads, other.live_reads),
            (&mut self.model_reads, other.model_reads),
        ];
        for (tracks, others) in pairs {
            for (logical_id, track) in others {
                tracks.entry(logical_id).or_default().merge(&track);
            }
        }
    }

    /// Makes the stored live reads older than those of `later`, if our clock has been set back
    /// since.
    pub(super) fn set_back(&mut self, later: &Self) {
        let sources = [
            (&mut self.live_reads, &later.live_reads),
            (&mut self.model_reads, &later.model_reads),
        ];
        for (tracks, later_reads) in sources {
            for (logical_id, track) in tracks {
                later_reads
                    .get(logical_id)
                    .inspect(|read| track.set_back(read, later.stack.reported_at));
            }
        }
    }

    pub fn is_stack_removed(&self) -> bool {
        let last = self.absences.streaks().last();
        last.is_some_and(|streak| streak.state.evidence == CheckEvidence::StackRemoved)
    }

    /// `None` for a stack that has been deleted.
    pub fn inventory(&self) -> Option<KnownInventory> {
        let StackFacts { id, reported_at, resources, .. } = &self.stack;
        let resources =
            resources.iter().filter_map(|(logical_id, (resource_type, physical_id))| {
                let (logical_id, resource_type) = (logical_id.clone(), resource_type.clone());
                Some(KnownResource { logical_id, resource_type, physical_id: physical_id.clone()? })
            });
        let inventory = KnownInventory {
            stack: id.clone(),
            seen_at: *reported_at,
            resources: resources.collect(),
        };
        (!self.is_stack_removed()).then_some(inventory)
    }

    /// The stack as the dashboard shows it until AWS answers: only the resources with findings.
    pub fn remembered(&self) -> Stack {
        let facts = &self.stack;
        let summary = StackSummary {
            parent: facts.parent.clone(),
            tags: facts.tags.clone(),
            ..<_>::default()
        };
        let instance = facts.stack_set.as_ref().map(|(name, _)| Instance {
            stack_set: StackSetId::new(name.as_str()),
            scope: facts.scope.clone(),
            unit: None,
            deployment: "".into(),
            deployment_reason: None,
            drift: DriftStatus::NotChecked,
            checked_at: None,
            check_failure: None,
            read_at: Timestamp::MIN,
        });
        let logical_ids = facts.resources.keys();
        Stack {
            summary: instance.is_none().then(|| summary.into()),
            instance: instance.map(Into::into),
            checked_at: facts.checked_at,
            resources: logical_ids.filter_map(|it| self.remembered_resource(it)).collect(),
            ..Stack::new(facts.id.clone())
        }
    }

    fn remembered_resource(&self, logical_id: &str) -> Option<Resource> {
        let id = || ResourceId { stack: self.stack.id.clone(), logical_id: logical_id.to_owned() };
        let absence = self.absences.streaks().last();
        let absence = absence.filter(|it| !it.state.present.iter().any(|it| it == logical_id));
        let last_checks = self.own_tracks(logical_id).filter_map(|track| track.streaks().last());
        let last_checks =
            last_checks.filter(|it| absence.is_none_or(|gone| gone.last_at() < it.last_at()));
        let sightings = last_checks.clone().flat_map(|streak| &streak.state.findings);
        let findings = sightings
            .unique_by(|it| &it.key)
            .map(|sighting| sighting.to_finding(id()))
            .collect_vec();
        let status = match findings.first()?.subject {
            Subject::Deleted => ResourceStatus::Deleted,
            _ => ResourceStatus::Modified,
        };
        let checked_at = last_checks.map(|streak| streak.last_at()).max();
        let record = Comparison { status, checked_at, ..Comparison::default() };
        let (resource_type, physical_id) = self.stack.resources.get(logical_id)?.clone();
        Some(Resource {
            logical_id: logical_id.to_owned(),
            construct_path: self.stack.construct_path(logical_id),
            physical_id,
            resource_type,
            comparisons: vec![record],
            findings,
            ..Resource::default()
        })
    }

    /// Keeps only the last check of each resource.
    pub(super) fn keep_latest(&mut self) {
        self.all_tracks_mut().for_each(Track::keep_latest);
        self.deployments.clear();
    }

    /// Whether the resource was deployed after one check, and before another.
    pub(super) fn was_deployed_between(
        &self,
        logical_id: &str,
        from: Timestamp,
        to: Timestamp,
    ) -> bool {
        self.deployments.get(logical_id).into_iter().flatten().any(|&at| from < at && at <= to)
    }

    /// Whether `later` is a scan that changes nothing but the time of the last check.
    pub(super) fn is_repeated_by(&self, later: &Self) -> bool {
        let repeats = |known: &BTreeMap<String, Track>, later: &BTreeMap<String, Track>| {
            later.iter().all(|(id, later)| known.get(id).is_some_and(|it| it.is_repeated_by(later)))
        };
        self.absences.is_repeated_by(&later.absences)
            && repeats(&self.detections, &later.detections)
            && repeats(&self.live_reads, &later.live_reads)
            && repeats(&self.model_reads, &later.model_reads)
    }

    /// By AWS's clock.
    pub(super) fn last_detected_at(&self) -> Option<Timestamp> {
        self.detections.values().filter_map(|track| Some(track.streaks().last()?.last_at())).max()
    }

    pub(super) fn has_findings(&self) -> bool {
        self.all_tracks().flat_map(Track::streaks).any(|streak| !streak.state.findings.is_empty())
    }

    pub(super) fn own_tracks(&self, logical_id: &str) -> impl Iterator<Item = &Track> + Clone {
        self.sources().map(|tracks| tracks.get(logical_id)).into_iter().flatten()
    }

    pub(super) fn absences(&self) -> &Track {
        &self.absences
    }

    /// Forgets the checks before `cutoff`. A resource in `needed` keeps those from its own time on.
    pub(super) fn forget(&mut self, cutoff: Timestamp, needed: &BTreeMap<&str, Timestamp>) {
        for (logical_id, track) in
            self.detections.iter_mut().chain(&mut self.live_reads).chain(&mut self.model_reads)
        {
            track.forget_before(
                needed.get(logical_id.as_str()).map_or(cutoff, |&at| at.min(cutoff)),
            );
        }
        self.deployments.retain(|logical_id, times| {
            let start = needed.get(logical_id.as_str()).map_or(cutoff, |&at| at.min(cutoff));
            times.retain(|&at| at >= start);
            !times.is_empty()
        });
        // The end of an old finding may be here, so it stays for as long as the finding does.
        let streaks =
            self.sources().into_iter().flat_map(BTreeMap::values).flat_map(Track::streaks);
        let findings = streaks.filter(|streak| !streak.state.findings.is_empty());
        self.absences.forget_before(findings.map(|it| it.first_at()).fold(cutoff, Ord::min));
    }

    fn tracks_mut(&mut self, source: Source) -> &mut BTreeMap<String, Track> {
        match source {
            Source::CloudFormation => &mut self.detections,
            Source::Live => &mut self.live_reads,
            Source::CloudControl => &mut self.model_reads,
        }
    }

    fn sources(&self) -> [&BTreeMap<String, Track>; 3] {
        [&self.detections, &self.live_reads, &self.model_reads]
    }

    fn all_tracks(&self) -> impl Iterator<Item = &Track> {
        self.sources().into_iter().flat_map(BTreeMap::values).chain([&self.absences])
    }

    fn all_tracks_mut(&mut self) -> impl Iterator<Item = &mut Track> {
        let sources = [&mut self.detections, &mut self.live_reads, &mut self.model_reads];
        sources.into_iter().flat_map(BTreeMap::values_mut).chain([&mut self.absences])
    }
}

fn facts(assessment: &Assessment, stack: &Stack, reported_at: Timestamp) -> StackFacts {
    let stack_set = stack.instance.as_ref().map(|instance| {
        let set = assessment.stack_sets.get(&instance.stack_set);
        let scope = set.map_or(&stack.scope, |set| &set.summary.scope);
        (instance.stack_set.name().to_owned(), scope.clone())
    });
    let resources = stack
        .resources
        .iter()
        .map(|it| (it.logical_id.clone(), (it.resource_type.clone(), mask::physical_id(it))));
    let with_path = |resource: &Resource| {
        Some((resource.logical_id.clone(), resource.path_in_cdk()?.to_owned()))
    };
    StackFacts {
        id: stack.id.clone(),
        name: stack.name.to_string(),
        scope: stack.scope.clone(),
        parent: stack.parent().cloned(),
        stack_set,
        tags: stack.tags().map(mask::tags),
        seen_by: assessment.callers.first().map(|caller| caller.account.clone()),
        checked_at: stack.result_at(),
        reported_at,
        resources: resources.collect(),
        construct_paths: stack.resources.iter().filter_map(with_path).collect(),
    }
}
