//! Figures over many episodes, for the History tab and `cfndrift history`.

use std::cmp::Reverse;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::{Episode, EpisodeOutcome};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct HistorySummary {
    pub open: usize,
    pub fixed: usize,
    /// These do not count as fixed.
    pub ended_by_deployment: usize,
    /// From the first sighting to the check that showed the fix. `None` if nothing was fixed.
    pub median_seconds_to_fix: Option<i64>,
}

impl HistorySummary {
    pub fn of<'a>(episodes: impl IntoIterator<Item = &'a Episode>) -> Self {
        let (mut open, mut ended_by_deployment, mut fixes) = (0, 0, Vec::new());
        for episode in episodes {
            match episode.outcome {
                EpisodeOutcome::Open => open += 1,
                EpisodeOutcome::Fixed => fixes.push(episode.duration(Timestamp::MAX).as_secs()),
                EpisodeOutcome::Deployed => ended_by_deployment += 1,
                EpisodeOutcome::Removed => {}
            }
        }
        fixes.sort_unstable();
        let middle = fixes.get(fixes.len().saturating_sub(1) / 2).zip(fixes.get(fixes.len() / 2));
        Self {
            open,
            fixed: fixes.len(),
            ended_by_deployment,
            median_seconds_to_fix: middle.map(|(a, b)| a.midpoint(*b)),
        }
    }
}

/// How many findings were open at the end of each of some equal periods. Accepted ones are left
/// out.
#[derive(Clone, Debug, Default)]
pub struct OpenOverTime {
    pub from: Timestamp,
    pub to: Timestamp,
    /// For each period, the count of each severity, worst first.
    pub counts: Vec<[usize; 4]>,
}

impl OpenOverTime {
    /// It starts at `from`, or else at the first sighting. It covers at least a day.
    pub fn of<'a>(
        episodes: impl Iterator<Item = &'a Episode> + Clone,
        from: Option<Timestamp>,
        now: Timestamp,
        periods: usize,
    ) -> Self {
        let to =
            episodes.clone().map(|it| it.ended_at.unwrap_or(it.last_seen_at)).fold(now, Ord::max);
        let day_before = to.checked_sub(SignedDuration::from_hours(24)).unwrap_or(to);
        let first = || episodes.clone().map(|episode| episode.first_seen_at).min();
        let from = from.or_else(first).map_or(day_before, |from| from.min(day_before));
        let period = |at: Timestamp| {
            let share = at.duration_since(from).div_duration_f64(to.duration_since(from));
            ((share * periods as f64) as usize).min(periods.saturating_sub(1))
        };
        let mut changes = vec![[0_isize; 4]; periods];
        for episode in episodes.filter(|episode| episode.finding.accepted.is_none()) {
            for (at, change) in [(Some(episode.first_seen_at), 1), (episode.ended_at, -1)] {
                if let Some(changes) = at.and_then(|at| changes.get_mut(period(at))) {
                    changes[episode.finding.severity as usize] += change;
                }
            }
        }
        let add = |open: &mut [usize; 4], changes: [isize; 4]| {
            *open = std::array::from_fn(|at| open[at].saturating_add_signed(changes[at]));
            Some(*open)
        };
        Self { from, to, counts: changes.into_iter().scan([0; 4], add).collect() }
    }

    pub fn peak(&self) -> usize {
        self.counts.iter().map(|counts| counts.iter().sum()).max().unwrap_or(0)
    }
}

/// The newest episode of each finding that came back. The one that came back most often is first.
pub fn recurring<'a>(
    episodes: impl Iterator<Item = &'a Episode>,
) -> impl Iterator<Item = &'a Episode> {
    (episodes.filter(|episode| episode.recurrence > 0))
        .sorted_by_key(|it| {
            (Reverse(it.recurrence), it.finding.severity, Reverse(it.first_seen_at), &it.id)
        })
        // The same finding in many instances of a StackSet is named once.
        .unique_by(|it| (it.stack.short_name(), &it.id.resource.logical_id, &it.id.key))
}
