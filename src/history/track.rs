//! The results of repeated checks of one thing. Checks in a row with the same result share a
//! `Streak`, so a track grows with changes and not with checks.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::assess::{CheckEvidence, Sighting};
use crate::model::PropertyPath;

/// Each process sets its clock by AWS's replies, to within two seconds.
const CLOCK_ERROR: SignedDuration = SignedDuration::from_secs(4);

/// What one check showed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct CheckState {
    /// What it proves about the findings that it did not show.
    pub evidence: CheckEvidence,
    /// The paths that `evidence` does not apply to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_compared: Vec<PropertyPath>,
    /// Sorted by key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Sighting>,
    /// For a check of a whole stack: the sorted logical ids that `evidence` does not apply to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub present: Vec<String>,
}

impl CheckState {
    pub fn finding(&self, key: &str) -> Option<&Sighting> {
        self.findings.get(self.findings.binary_search_by(|it| it.key.as_str().cmp(key)).ok()?)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Streak {
    pub state: CheckState,
    /// The times of its checks in microseconds, ascending and never empty. A scan keeps only the
    /// first and the last. An import keeps all, because a later import may fall between two of
    /// them.
    #[serde(serialize_with = "to_steps", deserialize_with = "from_steps")]
    times: Vec<i64>,
    /// The last of `times` came from an import.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    imported: bool,
    /// When its newest report was made, in seconds. Of two reports on the same check, the newer
    /// wins.
    reported_at: i64,
}

impl Streak {
    pub fn first_at(&self) -> Timestamp {
        Timestamp::from_microsecond(self.first()).unwrap_or_default()
    }

    pub fn last_at(&self) -> Timestamp {
        Timestamp::from_microsecond(self.last()).unwrap_or_default()
    }

    fn first(&self) -> i64 {
        self.times.first().copied().unwrap_or_default()
    }

    fn last(&self) -> i64 {
        self.times.last().copied().unwrap_or_default()
    }

    fn with_times(&self, times: Vec<i64>) -> Self {
        Self { state: self.state.clone(), times, ..*self }
    }

    /// Adds a check of `other`, which has the same state.
    fn add(&mut self, time: i64, other: &Self) {
        self.reported_at = self.reported_at.max(other.reported_at);
        match self.times.binary_search(&time) {
            Ok(at) => self.imported |= other.imported && at + 1 == self.times.len(),
            Err(at) if at == self.times.len() => {
                if at > 1 && !self.imported {
                    self.times.pop();
                }
                self.times.push(time);
                self.imported = other.imported;
            }
            Err(at) if at == 0 || other.imported => self.times.insert(at, time),
            Err(_) => {}
        }
    }
}

/// In order of time. No two neighbours have the same state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Track(Vec<Streak>);

impl Track {
    /// Empty if the check has no time or shows nothing.
    pub fn of(state: CheckState, at: Option<Timestamp>, reported_at: Timestamp) -> Self {
        let at = at.filter(|_| state.evidence != CheckEvidence::None || !state.findings.is_empty());
        let (times, reported_at) =
            (at.map(|at| vec![at.as_microsecond()]), reported_at.as_second());
        Self(Vec::from_iter(times.map(|times| Streak {
            state,
            times,
            imported: false,
            reported_at,
        })))
    }

    pub fn streaks(&self) -> &[Streak] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn mark_imported(&mut self) {
        self.0.iter_mut().for_each(|streak| streak.imported = true);
    }

    /// Keeps only its last check.
    pub fn keep_latest(&mut self) {
        self.0.drain(..self.0.len().saturating_sub(1));
        for streak in &mut self.0 {
            streak.times.drain(..streak.times.len().saturating_sub(1));
            streak.imported = false;
        }
    }

    /// Whether `later` holds only a scan that repeats this track's last result.
    pub fn is_repeated_by(&self, later: &Self) -> bool {
        match (self.0.last(), &later.0[..]) {
            (_, []) => true,
            (Some(last), [only]) => {
                !only.imported && only.first() >= last.last() && only.state == last.state
            }
            _ => false,
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for streak in &other.0 {
            streak.times.iter().for_each(|&time| self.insert(time, streak));
        }
    }

    /// What it showed at the check that is nearest to `at`.
    pub fn state_near(&self, at: Timestamp) -> Option<&CheckState> {
        let time = at.as_microsecond();
        let distance = |streak: &&Streak| (streak.first() - time).max(time - streak.last()).max(0);
        let next = self.0.partition_point(|streak| streak.last() < time);
        self.0
            .iter()
            .skip(next.saturating_sub(1))
            .take(2)
            .min_by_key(distance)
            .map(|streak| &streak.state)
    }

    /// What it showed at the checks that are at most `margin` from `at`.
    pub fn states_around(
        &self,
        at: Timestamp,
        margin: SignedDuration,
    ) -> impl Iterator<Item = &CheckState> {
        let first = self.0.partition_point(|streak| at.duration_since(streak.last_at()) > margin);
        let around = self.0[first..]
            .iter()
            .take_while(move |streak| at.duration_until(streak.first_at()) <= margin);
        around.map(|streak| &streak.state)
    }

    /// After the clock was set back, stored checks lie after `now`, and would seem newer than the
    /// check in `later`. This moves them to just before it, in their order.
    pub fn set_back(&mut self, later: &Self, now: Timestamp) {
        let Some(first) = later.0.first().filter(|first| !first.imported) else { return };
        if !self.is_after(now) && !self.is_too_close_to(first) {
            return;
        }
        let mut latest = first.first();
        for time in self.0.iter_mut().rev().flat_map(|streak| streak.times.iter_mut().rev()) {
            latest = (latest - 1).min(*time);
            *time = latest;
        }
    }

    /// Whether the last check is so little newer than one with new findings that the clocks cannot
    /// order them. To take it for the newer would call those findings fixed.
    fn is_too_close_to(&self, other: &Streak) -> bool {
        let at = other.first_at();
        !other.state.findings.is_empty()
            && self.is_after(at)
            && !self.is_after(at.saturating_add(CLOCK_ERROR).unwrap_or(at))
            && self.state_near(at) != Some(&other.state)
    }

    fn is_after(&self, now: Timestamp) -> bool {
        self.0.last().is_some_and(|streak| streak.last() > now.as_microsecond())
    }

    /// Forgets the streaks that ended before `time`, except for the last of them if it is clean.
    pub fn forget_before(&mut self, time: Timestamp) {
        let ended = self.0.partition_point(|streak| streak.last() < time.as_microsecond());
        let is_clean = self.0[..ended].last().is_some_and(|it| it.state.findings.is_empty());
        self.0.drain(..ended - usize::from(is_clean));
    }

    /// Adds the check that `source` has at `time`.
    fn insert(&mut self, time: i64, source: &Streak) {
        let mut at = self.0.partition_point(|streak| streak.last() < time);
        if let Some(around) =
            self.0.get(at).filter(|it| it.first() <= time && it.state != source.state)
        {
            let is_better = (source.state.evidence != CheckEvidence::None, source.reported_at)
                >= (around.state.evidence != CheckEvidence::None, around.reported_at);
            if around.times.binary_search(&time).is_ok() && !is_better {
                return;
            }
            let (before, after): (Vec<_>, Vec<_>) =
                around.times.iter().filter(|&&it| it != time).partition(|&&it| it < time);
            let skipped = usize::from(!before.is_empty());
            let parts = [before, after].into_iter().filter(|times| !times.is_empty());
            let parts: Vec<_> = parts.map(|times| around.with_times(times)).collect();
            self.0.splice(at..=at, parts);
            at += skipped;
        }
        // `time` is now inside a streak of the same state, or between two streaks.
        let is_same = |at: &usize| self.0.get(*at).is_some_and(|it| it.state == source.state);
        match (at.checked_sub(1).filter(is_same), Some(at).filter(is_same)) {
            (Some(before), Some(after)) => {
                let after = self.0.remove(after);
                self.0[before].add(time, source);
                self.0[before].times.extend(&after.times);
                self.0[before].imported = after.imported;
                self.0[before].reported_at = self.0[before].reported_at.max(after.reported_at);
            }
            (Some(at), None) | (None, Some(at)) => self.0[at].add(time, source),
            (None, None) => self.0.insert(at, source.with_times(vec![time])),
        }
    }
}

/// Nightly checks are about equally far apart, so the steps between them compress well.
fn to_steps<S: Serializer>(times: &[i64], serializer: S) -> Result<S::Ok, S::Error> {
    let previous = [0].iter().chain(times);
    serializer.collect_seq(times.iter().zip(previous).map(|(time, previous)| time - previous))
}

fn from_steps<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<i64>, D::Error> {
    let sum = |time: &mut i64, step| {
        *time = time.saturating_add(step);
        Some(*time)
    };
    Ok(Vec::deserialize(deserializer)?.into_iter().scan(0, sum).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(day: i64, evidence: CheckEvidence) -> Track {
        let at = Timestamp::from_second(day * 86_400).unwrap();
        Track::of(CheckState { evidence, ..CheckState::default() }, Some(at), at)
    }

    #[test]
    fn imported_checks_merge_to_the_same_track_in_any_order() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let states = [CheckEvidence::Deleted, CheckEvidence::StackRemoved];
            let mut checks: Vec<_> =
                (1..12).map(|day| check(day, states[rng.usize(..2)])).collect();
            checks.iter_mut().for_each(Track::mark_imported);
            let merged = |checks: &[Track]| {
                let mut track = Track::default();
                checks.iter().for_each(|check| track.merge(check));
                track.0.into_iter().map(|it| (it.state, it.times)).collect::<Vec<_>>()
            };
            let in_order = merged(&checks);
            checks.extend_from_within(..4);
            rng.shuffle(&mut checks);
            assert_eq!(merged(&checks), in_order, "seed {seed}");
        }
    }

    #[test]
    fn a_clean_read_ends_a_finding_only_if_the_clocks_can_tell_that_it_is_newer() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let sighting = serde_json::json!({
            "key": ":DELETED", "kind": "DELETED", "source": "live", "verdict": "real",
            "severity": "high", "headline": "deleted", "counts_as_drift": true,
        });
        let clean = CheckState { evidence: CheckEvidence::ReadLive, ..CheckState::default() };
        let drifted = CheckState {
            findings: vec![serde_json::from_value(sighting).unwrap()],
            ..clean.clone()
        };
        for (clean_at, last) in [(101, &drifted), (110, &clean)] {
            let mut track = Track::of(clean.clone(), Some(at(clean_at)), at(clean_at));
            let later = Track::of(drifted.clone(), Some(at(100)), at(120));
            track.set_back(&later, at(120));
            track.merge(&later);
            assert_eq!(&track.streaks().last().unwrap().state, last);
        }
    }

    #[test]
    fn scans_with_the_same_result_keep_two_times() {
        let mut track = Track::default();
        (1..100).for_each(|day| track.merge(&check(day, CheckEvidence::Deleted)));
        let [streak] = track.streaks() else { panic!("{track:?}") };
        assert_eq!(streak.times, [1, 99].map(|day| day * 86_400_000_000));
    }
}
