//! The History tab: the episodes, and figures over those that the filters leave.

mod draw;

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use crate::history::{Episode, EpisodeOutcome, HistorySummary, OpenOverTime, recurring};
use crate::model::Severity;
use crate::text;
use crate::text::page::{Page, Tone};
use crate::tui::app::history::KnownHistory;
use crate::tui::app::list::{List, RowKey, cycle};
use crate::tui::app::search::{self, EXACT_ONLY};

/// From this width on, the figures stand beside the chart.
const SIDE_PANEL_FROM: usize = 110;
/// The columns left of the chart, for its scale.
pub const CHART_MARGIN: usize = 7;
const RECURRING_KEPT: usize = 8;

/// An episode as a row. It stays the same row when the episode is extended or ends.
#[derive(Clone, Debug)]
pub struct EpisodeKey(pub Arc<Episode>);

impl PartialEq for EpisodeKey {
    fn eq(&self, other: &Self) -> bool {
        self.0.first_seen_at == other.0.first_seen_at && self.0.id == other.0.id
    }
}

impl Eq for EpisodeKey {}

impl Hash for EpisodeKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.id.hash(state);
    }
}

impl RowKey for EpisodeKey {}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EpisodeOrder {
    #[default]
    Newest,
    Longest,
    MostRepeated,
}

impl EpisodeOrder {
    pub fn label(self) -> &'static str {
        match self {
            Self::Newest => "newest first",
            Self::Longest => "longest first",
            Self::MostRepeated => "most repeated first",
        }
    }

    pub fn next(self) -> Self {
        cycle(&[Self::Newest, Self::Longest, Self::MostRepeated], self)
    }
}

#[derive(Default)]
pub struct HistoryScreen {
    pub list: List<EpisodeKey>,
    pub outcome: Option<EpisodeOutcome>,
    pub order: EpisodeOrder,
    pub summary: HistorySummary,
    /// For each of `Severity::ALL`.
    pub by_severity: [HistorySummary; 4],
    pub recurring: Vec<Arc<Episode>>,
    pub chart: OpenOverTime,
    /// What the rows were made from.
    made_from: Option<(u64, Option<EpisodeOutcome>, EpisodeOrder, usize)>,
    now: Timestamp,
}

impl HistoryScreen {
    /// The width of the chart with its margin, in a frame of this width.
    pub fn chart_width(frame: usize) -> usize {
        if frame >= SIDE_PANEL_FROM { frame * 11 / 20 } else { frame.saturating_sub(1) }
    }

    pub fn refresh(&mut self, history: &KnownHistory, width: usize, now: Timestamp) {
        let bars = Self::chart_width(width).saturating_sub(CHART_MARGIN);
        let made_from = Some((history.revision, self.outcome, self.order, bars));
        if std::mem::replace(&mut self.made_from, made_from) == made_from {
            return;
        }
        let all = history.episodes.values().flatten();
        let wanted =
            all.clone().filter(|it| self.outcome.is_none_or(|outcome| outcome == it.outcome));
        let rows = wanted.sorted_by_cached_key(|&episode| {
            let first = match self.order {
                EpisodeOrder::Newest => 0,
                EpisodeOrder::Longest => episode.duration(now).as_secs(),
                EpisodeOrder::MostRepeated => episode.recurrence.into(),
            };
            (Reverse((first, episode.first_seen_at)), episode.finding.severity, &episode.id)
        });
        self.list.fill(rows.cloned().map(EpisodeKey).collect(), all.count(), write_text);
        self.now = now;
        self.summarise();
    }

    pub fn search(&mut self) {
        self.list.search(write_text);
        self.summarise();
    }

    pub fn cycle_outcome(&mut self) {
        use EpisodeOutcome::*;
        self.outcome = cycle(&[None, Some(Open), Some(Fixed), Some(Removed)], self.outcome);
    }

    fn summarise(&mut self) {
        let shown = self.list.rows().map(|row| &*row.0).collect_vec();
        let shown = shown.iter().copied();
        let bars = self.made_from.map_or(0, |(.., bars)| bars);
        self.summary = HistorySummary::of(shown.clone());
        self.by_severity = Severity::ALL.map(|severity| {
            HistorySummary::of(shown.clone().filter(|it| it.finding.severity == severity))
        });
        self.chart = OpenOverTime::of(shown.clone(), None, self.now, bars);
        self.recurring = recurring(shown).take(RECURRING_KEPT).cloned().map(Arc::new).collect();
    }
}

fn write_text(EpisodeKey(episode): &EpisodeKey, out: &mut String) {
    let Episode { id, stack, finding, .. } = &**episode;
    search::write_words(out, [&*finding.headline, stack.short_name(), &id.resource.logical_id]);
    out.push(EXACT_ONLY);
    let physical_id = stack.resources.get(&id.resource.logical_id).and_then(|it| it.1.as_deref());
    let words =
        [finding.severity.as_str(), episode.outcome.as_str(), &id.key, &stack.scope.account];
    search::write_words(out, words.into_iter().chain([&*stack.scope.region]).chain(physical_id));
}

/// The episode's times, and the values that it went through.
pub fn episode_page(episode: &Episode, now: Timestamp) -> Page {
    let Episode { stack, finding, .. } = episode;
    let time = |at: Timestamp| at.strftime("%a %Y-%m-%d %H:%M UTC").to_string();
    let mut page = Page::new(episode.location());
    page.field(
        "Finding",
        Tone::Strong,
        format!("{} ({})", finding.headline, finding.severity.as_str()),
    );
    page.field("Stack", Tone::Plain, format!("{} in {}", stack.name, stack.scope));
    page.field(
        "Last clean",
        Tone::Plain,
        episode.last_clean_at.map_or("no earlier check is recorded".into(), time),
    );
    page.field("First seen", Tone::Plain, time(episode.first_seen_at));
    page.field("Last seen", Tone::Plain, time(episode.last_seen_at));
    let lasted = text::duration(episode.duration(now).as_secs());
    match (episode.outcome, episode.ended_at) {
        (EpisodeOutcome::Fixed, Some(at)) => {
            page.field("Fixed", Tone::Good, format!("{}, after {lasted}", time(at)))
        }
        (_, Some(at)) => page.field(
            "Ended",
            Tone::Plain,
            format!(
                "{}, without a fix: the resource is gone, or another finding replaced this one",
                time(at)
            ),
        ),
        (_, None) => {
            page.field("Open", Tone::Warning, format!("for {lasted}, as far as is recorded"))
        }
    };
    page.field("Occurrence", Tone::Plain, text::ordinal(episode.recurrence as usize + 1));
    finding.accepted.iter().for_each(|reason| _ = page.field("Accepted", Tone::Plain, reason));
    if let Some((path, expected)) = finding.path.as_ref().zip(finding.expected.as_ref()) {
        page.heading(format!("Values of {path}")).field("Expected", Tone::Plain, expected);
        for (at, actual) in &episode.values {
            page.field(
                &format!("From {}", time(*at)),
                Tone::Warning,
                actual.as_deref().unwrap_or_default(),
            );
        }
    }
    page
}
