//! The History tab: the episodes, and figures over those that the filters leave.

mod draw;

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::{Data, Destination, Focus, Hints, Need, Screen, ScreenLayout};
use crate::history::{Episode, EpisodeOutcome, HistorySummary, OpenOverTime, recurring};
use crate::model::{Assessment, FindingId, ResourceId, Severity, Stack};
use crate::text;
use crate::text::page::{Page, Tone};
use crate::tui::app::action::Action;
use crate::tui::app::list::{List, RowKey, Rows, cycle};
use crate::tui::app::order::{Order, Sorting};
use crate::tui::app::overlay::PagerContent;
use crate::tui::app::search::{self, EXACT_ONLY};
use crate::tui::draw::{Canvas, View};

/// From this width on, the figures stand beside the chart.
const SIDE_PANEL_FROM: usize = 110;
/// The columns left of the chart, for its scale.
const CHART_MARGIN: usize = 7;
const RECURRING_KEPT: usize = 8;

/// An episode as a row. It stays the same row when the episode is extended or ends.
#[derive(Clone, Debug)]
struct EpisodeKey(Arc<Episode>);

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

#[derive(Default)]
pub struct HistoryScreen {
    list: List<EpisodeKey>,
    outcome: Option<EpisodeOutcome>,
    summary: HistorySummary,
    /// For each of `Severity::ALL`.
    by_severity: [HistorySummary; 4],
    recurring: Vec<Arc<Episode>>,
    chart: OpenOverTime,
    longest_location: usize,
    /// What the rows were made from.
    made_from: Option<(u64, Option<EpisodeOutcome>, Sorting, usize)>,
    now: Timestamp,
}

impl Screen for HistoryScreen {
    fn rows(&self) -> Option<&dyn Rows> {
        Some(&self.list)
    }

    fn rows_mut(&mut self) -> Option<&mut dyn Rows> {
        Some(&mut self.list)
    }

    fn refresh(&mut self, Data { assessment, history, now, width, .. }: Data) {
        let bars = Self::chart_width(width.saturating_sub(2)).saturating_sub(CHART_MARGIN);
        let made_from = Some((history.revision, self.outcome, self.list.cursor.sorting, bars));
        if std::mem::replace(&mut self.made_from, made_from) == made_from {
            return;
        }
        self.now = now;
        let all = history.episodes.values().flatten();
        let of_each_stack = history.episodes.values().filter_map(|episodes| {
            episodes.iter().max_by_key(|episode| episode.resource_name().len())
        });
        let locations = of_each_stack.map(|episode| text::width(&location(assessment, episode)));
        self.longest_location = locations.max().unwrap_or(0);
        let is_wanted =
            |episode: &&Arc<Episode>| self.outcome.is_none_or(|wanted| wanted == episode.outcome);
        let mut rows = all.clone().filter(is_wanted).collect_vec();
        self.sort(&mut rows);
        self.list.fill(
            rows.into_iter().cloned().map(EpisodeKey).collect(),
            all.count(),
            write_text,
        );
        self.summarise();
    }

    fn search(&mut self, _: Data) {
        self.list.search(write_text);
        self.summarise();
    }

    fn layout(&self) -> ScreenLayout {
        if self.list.cursor.total > 0 { ScreenLayout::Chart } else { ScreenLayout::Whole }
    }

    fn draw(&self, view: View, canvas: &mut Canvas) {
        view.history(canvas, self);
    }

    /// The keys that act on a resource need its stack read.
    fn needs_in_view(&self, data: Data, _: usize) -> Vec<Need> {
        let id = self.finding(data);
        Vec::from_iter(
            id.and_then(|id| data.assessment.position(&id.resource.stack)).map(Need::Stack),
        )
    }

    fn focus<'a>(&self, data: Data<'a>) -> Focus<'a> {
        self.finding(data).map_or(Focus::Nothing, |id| Focus::of(data.assessment, &id.resource))
    }

    fn finding(&self, _: Data) -> Option<FindingId> {
        Some(self.list.selected()?.0.id.clone())
    }

    fn chosen_resources(&self, data: Data, all: bool) -> Vec<ResourceId> {
        let ids = self.list.chosen(all).into_iter().map(|row| row.0.id.resource.clone());
        ids.filter(|id| data.assessment.stack(&id.stack).is_some_and(Stack::exists)).collect()
    }

    fn chosen_findings(&self, _: Data) -> Option<Vec<FindingId>> {
        Some(self.list.chosen(false).into_iter().map(|row| row.0.id.clone()).collect())
    }

    fn open(&self, data: Data) -> Option<Destination> {
        let page = episode_page(&self.list.selected()?.0, data.now);
        Some(Destination::Page(PagerContent::Fixed(page)))
    }

    #[rustfmt::skip]
    fn hints(&self) -> Hints {
        use Action::*;
        &[
            (Open, "values"), (Filter, "filter"), (Back, "clear"), (Status, "outcome"), (Sort, "sort"),
            (Check, "re-check"), (Who, "who"), (Console, "console"), (HandOver, "hand-over"),
        ]
    }

    fn orders(&self) -> &'static [Order] {
        &[Order::Newest, Order::Longest, Order::MostRepeated]
    }

    fn offers(&self, action: Action) -> bool {
        action == Action::Status
    }

    fn perform(&mut self, _: Action, _: Data) {
        use EpisodeOutcome::*;
        self.outcome =
            cycle(&[None, Some(Open), Some(Fixed), Some(Deployed), Some(Removed)], self.outcome);
    }
}

impl HistoryScreen {
    pub fn new() -> Self {
        Self { list: List::sorted_by(Order::Newest), ..Self::default() }
    }

    /// The width of the chart with its margin, in a frame of this width.
    fn chart_width(frame: usize) -> usize {
        if frame >= SIDE_PANEL_FROM { frame * 11 / 20 } else { frame.saturating_sub(1) }
    }

    /// Among equals the newest is first.
    fn sort(&self, rows: &mut [&Arc<Episode>]) {
        rows.sort_by_cached_key(|&episode| {
            (Reverse(episode.first_seen_at), episode.finding.severity, &episode.id)
        });
        let sorting = self.list.cursor.sorting;
        match sorting.order {
            Order::Longest => sorting.sort(rows, |episode| Reverse(episode.duration(self.now))),
            Order::MostRepeated => sorting.sort(rows, |episode| Reverse(episode.recurrence)),
            Order::Outcome => sorting.sort(rows, |episode| episode.outcome),
            Order::Severity => sorting.sort(rows, |episode| episode.finding.severity),
            Order::Headline => sorting.sort(rows, |&episode| &episode.finding.headline),
            Order::Location => sorting.sort(rows, |episode| episode.location()),
            _ => sorting.keep(rows),
        }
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

fn location(assessment: &Assessment, episode: &Episode) -> String {
    let account = assessment.account_label(&episode.stack.scope.account);
    match episode.stack.stack_set {
        Some(_) => format!("{} in {account}", episode.location()),
        None => episode.location(),
    }
}

fn write_text(EpisodeKey(episode): &EpisodeKey, out: &mut String) {
    let Episode { id, stack, finding, .. } = &**episode;
    search::write_words(out, [&*finding.headline, stack.short_name(), &id.resource.logical_id]);
    search::write_words(
        out,
        stack.construct_paths.get(&id.resource.logical_id).map(String::as_str),
    );
    out.push(EXACT_ONLY);
    let physical_id = stack.resources.get(&id.resource.logical_id).and_then(|it| it.1.as_deref());
    let words =
        [finding.severity.as_str(), episode.outcome.as_str(), &id.key, &stack.scope.account];
    search::write_words(out, words.into_iter().chain([&*stack.scope.region]).chain(physical_id));
}

/// The episode's times, and the values that it went through.
fn episode_page(episode: &Episode, now: Timestamp) -> Page {
    let Episode { stack, finding, .. } = episode;
    let time = |at: Timestamp| at.strftime("%a %Y-%m-%d %H:%M UTC").to_string();
    let mut page = Page::new(episode.location());
    page.field(
        "Finding",
        Tone::Strong,
        format!("{} ({})", finding.headline, finding.severity.as_str()),
    );
    page.field("Stack", Tone::Plain, format!("{} in {}", stack.name, stack.scope));
    if let Some(path) = stack.construct_path(&episode.id.resource.logical_id) {
        page.field("Construct", Tone::Plain, path.construct());
    }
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
        (outcome @ EpisodeOutcome::Deployed, Some(at)) => {
            page.field("Ended", Tone::Warning, format!("{}, {}", time(at), outcome.describe()))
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
