//! Derives episodes from a timeline.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::timeline::{StackFacts, Timeline};
use super::track::{CheckState, Sighting, Streak};
use crate::assess::Fate;
use crate::model::{FindingHistories, FindingHistory, FindingId, ResourceId};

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
    /// It ended without a fix: the resource or its stack is gone, or another finding replaced it.
    Removed,
}

impl EpisodeOutcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Fixed => "fixed",
            Self::Removed => "removed",
        }
    }
}

impl Episode {
    /// From its first sighting to its end, or to `now` while it is open.
    pub fn duration(&self, now: Timestamp) -> SignedDuration {
        self.ended_at.unwrap_or(now).duration_since(self.first_seen_at)
    }

    pub fn history(&self) -> FindingHistory {
        let Self { first_seen_at, last_clean_at, recurrence, .. } = *self;
        FindingHistory { first_seen_at, last_clean_at, recurrence }
    }

    /// Such as "payments › Orders".
    pub fn location(&self) -> String {
        format!("{} › {}", self.stack.short_name(), self.id.resource.logical_id)
    }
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
        let sightings = own.clone().flat_map(|streak| &streak.state.findings);
        let keys: BTreeSet<_> = sightings.map(|sighting| &sighting.key).collect();
        if keys.is_empty() {
            continue;
        }
        let is_absent = |streak: &&Streak| streak.state.present.binary_search(logical_id).is_err();
        let checks = (own.chain(timeline.absences().streaks().iter().filter(is_absent)))
            .flat_map(|it| [(it.first_at(), &it.state), (it.last_at(), &it.state)])
            .sorted_by_key(|&(at, _)| at)
            .collect_vec();
        for key in keys {
            let resource = ResourceId { stack: stack.id.clone(), logical_id: logical_id.clone() };
            episodes.extend(of_finding(&stack, &FindingId { resource, key: key.clone() }, &checks));
        }
    }
    episodes
}

fn of_finding(
    stack: &Arc<StackFacts>,
    id: &FindingId,
    checks: &[(Timestamp, &CheckState)],
) -> Vec<Episode> {
    let mut episodes: Vec<Episode> = Vec::new();
    for (position, &(at, state)) in checks.iter().enumerate() {
        let recurrence = episodes.len().try_into().unwrap_or(u32::MAX);
        match (state.finding(&id.key), episodes.last_mut().filter(|it| it.ended_at.is_none())) {
            (Some(sighting), Some(open)) => {
                if sighting.actual != open.finding.actual {
                    open.values.push((at, sighting.actual.clone()));
                }
                open.finding.clone_from(sighting);
                open.last_seen_at = at;
            }
            (Some(sighting), None) => {
                let mut before = checks.iter().take(position).rev();
                let clean = before.find(|(_, it)| fate(sighting, it) != Some(Fate::Unverified));
                episodes.push(Episode {
                    id: id.clone(),
                    stack: stack.clone(),
                    finding: sighting.clone(),
                    values: vec![(at, sighting.actual.clone())],
                    last_clean_at: clean
                        .filter(|it| fate(sighting, it.1) == Some(Fate::Fixed))
                        .map(|it| it.0),
                    first_seen_at: at,
                    last_seen_at: at,
                    ended_at: None,
                    outcome: EpisodeOutcome::Open,
                    recurrence,
                });
            }
            (None, Some(open)) => {
                open.outcome = match fate(&open.finding, state) {
                    None | Some(Fate::Unverified) => continue,
                    Some(Fate::Fixed) => EpisodeOutcome::Fixed,
                    Some(_) => EpisodeOutcome::Removed,
                };
                open.ended_at = Some(at);
            }
            (None, None) => {}
        }
    }
    episodes
}

/// `None` if the check shows the finding. It may do so under another id, since a StackSet's record
/// has no documents to name list elements from.
fn fate(finding: &Sighting, state: &CheckState) -> Option<Fate> {
    let is_same = |other: &Sighting| {
        (&other.path, &other.expected, &other.actual, &other.kind)
            == (&finding.path, &finding.expected, &finding.actual, &finding.kind)
    };
    let is_shown = state.finding(&finding.key).is_some() || state.findings.iter().any(is_same);
    let is_replaced = finding.path.is_none() && state.findings.iter().any(|it| it.counts_as_drift);
    (!is_shown).then(|| state.evidence.fate(finding.source, finding.verdict, is_replaced))
}
