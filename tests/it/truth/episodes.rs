//! The rule for the history: its episodes are those that happened.

use super::answers::{Episode, Report};
use super::model::Period;
use super::rules::{Breach, Judge, Rule};

impl Judge<'_> {
    /// The episode's finding was first seen within `found`. `all` are in the same reading.
    pub fn episode(&self, episode: &Episode, found: Period, all: &[Episode]) -> Option<Breach> {
        let finding = &episode.finding;
        let ever = self.truth.causes(finding, Period::until(jiff::Timestamp::MAX), self.estate);
        let kind = if !finding.is_real {
            return None;
        } else if self.truth.causes(finding, Period::until(found.end), self.estate).is_empty() {
            "an episode has no cause"
        } else if all.iter().filter(|other| other.finding.id == finding.id).count() > ever.len() {
            "one difference has several episodes"
        } else {
            return None;
        };
        Some(Breach::new(Rule::EpisodesHappened, kind, &finding.id))
    }
}

/// For the report of a scan that has just checked every stack except the instance.
pub fn agree_with(report: &Report, episodes: &[Episode]) -> Vec<Breach> {
    let open = || episodes.iter().filter(|episode| episode.is_open).map(|episode| &episode.finding);
    let unrecorded = report
        .findings
        .iter()
        .filter(|finding| finding.is_real && open().all(|open| open.id != finding.id));
    let unrecorded = unrecorded.map(|finding| {
        Breach::new(Rule::EpisodesHappened, "a finding has no open episode", &finding.id)
    });
    let is_clean = report.exit_code == 0 && report.gaps.is_empty();
    let stale = open().filter(|open| is_clean && !open.id.contains("StackSet-"));
    let stale = stale.map(|open| {
        Breach::new(Rule::EpisodesHappened, "an episode stays open after a clean scan", &open.id)
    });
    unrecorded.chain(stale).collect()
}
