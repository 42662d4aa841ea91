//! Derives episodes from a timeline.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::timeline::{StackFacts, Timeline};
use super::track::{CheckState, Streak};
use crate::assess::{CheckEvidence, Fate, LaterCheck, Sighting};
use crate::model::{
    Finding, FindingHistories, FindingHistory, FindingId, OpenFinding, ResourceId, Source,
};

/// In an older history a live read has the time of our clock, and a record that of AWS's. AWS
/// refuses a call if they are further apart.
const MOST_CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

/// One finding, from the check that first showed it to the check that showed it gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Episode {
    pub id: FindingId,
    pub stack: Arc<StackFacts>,
    /// As the last check showed it.
    pub finding: Sighting,
    /// Each actual value that it had, with the first time that it was seen.
    pub values: Vec<(Timestamp, Option<String>)>,
    /// The last check before it at which the resource did not differ in this way.
    pub last_clean_at: Option<Timestamp>,
    pub first_seen_at: Timestamp,
    pub last_seen_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub outcome: EpisodeOutcome,
    /// How many episodes the same finding had before.
    pub recurrence: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EpisodeOutcome {
    Open,
    Fixed,
    /// It ended across a deployment of its resource, which overwrote or adopted it. The format has
    /// this as `fixed`, with `ended_by`.
    #[serde(rename = "fixed")]
    Deployed,
    /// It ended without a fix: the resource or its stack is gone, or another finding replaced it.
    Removed,
}

impl EpisodeOutcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Fixed => "fixed",
            Self::Deployed => "deployed",
            Self::Removed => "removed",
        }
    }

    /// The same in full.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Deployed => "overwritten or adopted by a deployment",
            other => other.as_str(),
        }
    }
}

impl Episode {
    fn add(&mut self, at: Timestamp, sighting: Sighting) {
        if self.finding.is_changed_in(&sighting) {
            self.values.push((at, sighting.actual.clone()));
        }
        self.finding = sighting;
    }

    /// From its first sighting to its end, or to `now` while it is open.
    pub fn duration(&self, now: Timestamp) -> SignedDuration {
        self.ended_at.unwrap_or(now).duration_since(self.first_seen_at)
    }

    pub fn history(&self) -> FindingHistory {
        let Self { first_seen_at, last_clean_at, recurrence, .. } = *self;
        FindingHistory { first_seen_at, last_clean_at, recurrence }
    }

    /// See [`Resource::name`](crate::model::Resource::name).
    pub fn resource_name(&self) -> String {
        let logical_id = &self.id.resource.logical_id;
        let path = self.stack.construct_path(logical_id);
        path.map_or_else(|| logical_id.clone(), |path| path.within_stack().to_owned())
    }

    /// Such as "payments › Orders".
    pub fn location(&self) -> String {
        format!("{} › {}", self.stack.short_name(), self.resource_name())
    }
}

/// The findings that count as drift and are still open. If our clock has been set back, a live read
/// may seem to lie after `now`. It then counts as made at `started_at`, before the present checks.
pub fn open_findings<'a>(
    episodes: impl IntoIterator<Item = &'a Episode>,
    started_at: Timestamp,
    now: Timestamp,
) -> Vec<OpenFinding> {
    let open = episodes
        .into_iter()
        .filter(|episode| episode.ended_at.is_none() && episode.finding.counts_as_drift);
    let describe = |episode: &Episode| {
        let (resource_type, physical_id) =
            episode.stack.resources.get(&episode.id.resource.logical_id)?.clone();
        let finding = Finding {
            history: Some(episode.history()),
            ..episode.finding.to_finding(episode.id.resource.clone())
        };
        let is_ahead = finding.source.is_live_read() && episode.last_seen_at > now;
        let last_seen_at = if is_ahead { started_at } else { episode.last_seen_at };
        Some(OpenFinding { finding, resource_type, physical_id, last_seen_at })
    };
    open.filter_map(describe).collect()
}

/// The history of each finding's newest episode. Each finding's episodes must be in order of time.
pub fn finding_histories<'a>(episodes: impl IntoIterator<Item = &'a Episode>) -> FindingHistories {
    episodes.into_iter().map(|episode| (episode.id.clone(), episode.history())).collect()
}

/// By finding, and then by time.
pub(super) fn of(timeline: &Timeline) -> Vec<Episode> {
    let stack = Arc::new(timeline.stack.clone());
    let mut episodes = Vec::new();
    for logical_id in stack.resources.keys() {
        let own = timeline.own_tracks(logical_id).flat_map(|track| track.streaks());
        if own.clone().all(|streak| streak.state.findings.is_empty()) {
            continue;
        }
        let is_absent = |streak: &&Streak| streak.state.present.binary_search(logical_id).is_err();
        let checks = (own.chain(timeline.absences().streaks().iter().filter(is_absent)))
            .flat_map(|it| [(it.first_at(), &it.state), (it.last_at(), &it.state)])
            .sorted_by_key(|&(at, _)| at)
            .collect_vec();
        let resource = ResourceId { stack: stack.id.clone(), logical_id: logical_id.clone() };
        episodes.extend(of_resource(timeline, &stack, &resource, &checks));
    }
    episodes
}

/// Each check costs only its own findings and those that are open then.
fn of_resource(
    timeline: &Timeline,
    stack: &Arc<StackFacts>,
    resource: &ResourceId,
    checks: &[(Timestamp, &CheckState)],
) -> impl Iterator<Item = Episode> + use<> {
    let fate = |finding: &Sighting, &(at, state): &(Timestamp, &CheckState)| {
        fate(timeline, &resource.logical_id, finding, at, state)
    };
    let resource_type = stack.resources.get(&resource.logical_id).map_or("", |(name, _)| name);
    let mut by_key: BTreeMap<String, Vec<Episode>> = BTreeMap::new();
    // Each open episode's last sighting, as it is stored.
    let mut open: BTreeMap<&str, &Sighting> = BTreeMap::new();
    for (position, check @ &(at, state)) in checks.iter().enumerate() {
        open.retain(|&key, last| {
            let outcome = match state.finding(key).is_none().then(|| fate(last, check)).flatten() {
                None | Some(Fate::Unverified) => return true,
                Some(Fate::Fixed) => EpisodeOutcome::Fixed,
                Some(_) => EpisodeOutcome::Removed,
            };
            if let Some(episode) = by_key.get_mut(key).and_then(|episodes| episodes.last_mut()) {
                (episode.outcome, episode.ended_at) = (outcome, Some(at));
                if outcome == EpisodeOutcome::Fixed
                    && timeline.was_deployed_between(&resource.logical_id, episode.last_seen_at, at)
                {
                    episode.outcome = EpisodeOutcome::Deployed;
                }
            }
            false
        });
        for stored in &state.findings {
            let last = open.insert(&stored.key, stored);
            let episodes = by_key.entry(stored.key.clone()).or_default();
            if let Some((last, episode)) = last.zip(episodes.last_mut()) {
                episode.last_seen_at = at;
                if last != stored {
                    episode.add(at, stored.without_variables(resource_type).into_owned());
                }
                continue;
            }
            let mut before = checks[..position].iter().rev();
            let clean = before.find(|check| fate(stored, check) != Some(Fate::Unverified));
            let finding = stored.without_variables(resource_type).into_owned();
            episodes.push(Episode {
                id: FindingId { resource: resource.clone(), key: stored.key.clone() },
                stack: stack.clone(),
                values: vec![(at, finding.actual.clone())],
                finding,
                last_clean_at: clean
                    .filter(|check| fate(stored, check) == Some(Fate::Fixed))
                    .map(|&(at, _)| at),
                first_seen_at: at,
                last_seen_at: at,
                ended_at: None,
                outcome: EpisodeOutcome::Open,
                recurrence: episodes.len().try_into().unwrap_or(u32::MAX),
            });
        }
    }
    by_key.into_values().flatten()
}

/// `None` if the check shows the finding.
fn fate(
    timeline: &Timeline,
    logical_id: &str,
    finding: &Sighting,
    at: Timestamp,
    state: &CheckState,
) -> Option<Fate> {
    if state.findings.iter().any(|later| finding.is_same(later)) {
        return None;
    }
    let resource_type = timeline.stack.resources.get(logical_id).map_or("", |(name, _)| name);
    let check =
        LaterCheck { resource_type, evidence: state.evidence, not_compared: &state.not_compared };
    // A live read leaves out what CloudFormation reports, so the two are read together.
    let of_both_sources = timeline.own_tracks(logical_id).filter_map(|track| track.state_near(at));
    let present = of_both_sources.flat_map(|state| &state.findings).collect_vec();
    let at_about_the_same_time = || {
        let tracks = timeline.own_tracks(logical_id);
        tracks
            .flat_map(|track| track.states_around(at, MOST_CLOCK_SKEW))
            .flat_map(|state| &state.findings)
    };
    let is_reported = |other: &&Sighting| other.source != finding.source && finding.is_same(other);
    let is_read_again = matches!(
        (finding.source, state.evidence),
        (Source::Live, CheckEvidence::ReadLive)
            | (Source::CloudControl, CheckEvidence::ReadModel | CheckEvidence::ReadModelAgain)
    );
    if is_read_again
        && (present.iter().any(is_reported)
            || at_about_the_same_time().any(|other| is_reported(&other)))
    {
        return None;
    }
    Some(check.fate(finding, present.into_iter().filter(|other| other.key != finding.key)))
}
