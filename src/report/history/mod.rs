//! The output of `cfndrift history`: episodes, in five formats.

mod html;

use std::cmp::Reverse;
use std::io::{self, Write};

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::write::text::Style;
use super::write::{csv, json, markdown};
use super::{Document, Format};
use crate::history::{Episode, EpisodeOutcome, HistorySummary, recurring};
use crate::model::Severity;
use crate::text::page::{Page, Tone};
use crate::text::{self, count};

const FORMAT: u64 = 1;
/// How many of the findings that keep coming back are named.
const RECURRING_SHOWN: usize = 5;

pub struct HistoryReport {
    /// Newest first.
    episodes: Vec<Episode>,
    from: Option<Timestamp>,
    now: Timestamp,
}

/// An episode in JSON and in CSV. `Text` is a plain string, or a cell that a spreadsheet will not
/// run.
#[derive(Serialize)]
struct EpisodeRow<Text> {
    id: Text,
    account: Text,
    region: Text,
    stack: Text,
    stack_set: Option<Text>,
    logical_id: Text,
    path: Option<Text>,
    severity: Severity,
    headline: Text,
    expected: Option<Text>,
    actual: Option<Text>,
    last_clean_at: Option<Timestamp>,
    first_seen_at: Timestamp,
    last_seen_at: Timestamp,
    ended_at: Option<Timestamp>,
    outcome: EpisodeOutcome,
    accepted: bool,
    recurrence: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<serde_json::Value>,
    construct_path: Option<Text>,
    ended_by: Option<&'static str>,
}

impl<Text> EpisodeRow<Text> {
    fn new(episode: &Episode, text: impl Fn(&str) -> Text) -> Self {
        let Episode { id, stack, finding, .. } = episode;
        Self {
            id: text(&id.to_string()),
            account: text(&stack.scope.account),
            region: text(&stack.scope.region),
            stack: text(&stack.name),
            stack_set: stack.stack_set.as_ref().map(|(name, _)| text(name)),
            logical_id: text(&id.resource.logical_id),
            path: finding.path.as_deref().map(&text),
            severity: finding.severity,
            headline: text(&finding.headline),
            expected: finding.expected.as_deref().map(&text),
            actual: finding.actual.as_deref().map(&text),
            last_clean_at: episode.last_clean_at,
            first_seen_at: episode.first_seen_at,
            last_seen_at: episode.last_seen_at,
            ended_at: episode.ended_at,
            outcome: episode.outcome,
            accepted: finding.accepted.is_some(),
            recurrence: episode.recurrence,
            values: None,
            ended_by: (episode.outcome == EpisodeOutcome::Deployed).then_some("deployment"),
            construct_path: stack
                .construct_paths
                .get(&id.resource.logical_id)
                .map(|path| text(path)),
        }
    }
}

impl HistoryReport {
    const COLUMNS: [&str; 7] =
        ["Outcome", "Severity", "First seen", "Lasted", "Occurrence", "Resource", "Finding"];

    /// With `from`, the episodes that ended before it are left out.
    pub fn new(mut episodes: Vec<Episode>, from: Option<Timestamp>, now: Timestamp) -> Self {
        episodes.retain(|episode| episode.ended_at.is_none_or(|at| Some(at) >= from));
        episodes.sort_by(|a, b| {
            (Reverse(a.first_seen_at), &a.id).cmp(&(Reverse(b.first_seen_at), &b.id))
        });
        Self { episodes, from, now }
    }

    /// Such as "payments › Orders: DelaySeconds changed (3 times)".
    fn recurring(&self) -> impl Iterator<Item = String> {
        recurring(self.episodes.iter()).take(RECURRING_SHOWN).map(|episode| {
            let times = count(episode.recurrence as usize + 1, "time");
            format!("{}: {} ({times})", episode.location(), episode.finding.headline)
        })
    }

    /// One row for each episode, under [`Self::COLUMNS`].
    fn rows(&self) -> impl Iterator<Item = (&Episode, [String; 7])> {
        let has_many_scopes = !self.episodes.iter().map(|it| &it.stack.scope).all_equal();
        self.episodes.iter().map(move |episode| {
            let accepted = if episode.finding.accepted.is_some() { ", accepted" } else { "" };
            let scope =
                if has_many_scopes { format!(" ({})", episode.stack.scope) } else { String::new() };
            let cells = [
                format!("{}{accepted}", episode.outcome.as_str()),
                episode.finding.severity.as_str().to_owned(),
                episode.first_seen_at.strftime("%Y-%m-%d %H:%M").to_string(),
                text::duration(episode.duration(self.now).as_secs()),
                text::ordinal(episode.recurrence as usize + 1),
                format!("{}{scope}", episode.location()),
                episode.finding.headline.clone(),
            ];
            (episode, cells)
        })
    }

    fn page(&self) -> Page {
        let mut page = Page::new("");
        page.marked((Tone::Strong, "cfndrift history "), [(Tone::Dim, "times are in UTC")]).gap();
        if !self.episodes.is_empty() {
            page.row(Self::COLUMNS.map(|title| (Tone::Dim, title.to_uppercase())));
        }
        for (episode, cells) in self.rows() {
            let tone = match episode.outcome {
                EpisodeOutcome::Open if episode.finding.accepted.is_none() => Tone::Danger,
                EpisodeOutcome::Fixed => Tone::Good,
                _ => Tone::Dim,
            };
            page.row([tone].into_iter().chain(std::iter::repeat(Tone::Plain)).zip(cells));
        }
        page.section("Keeps coming back", |page| {
            self.recurring().for_each(|line| _ = page.note(line));
        });
        page.gap().text(Tone::Strong, self.headline());
        page
    }

    fn markdown(&self) -> String {
        let mut blocks = vec!["# Drift history".to_owned(), format!("**{}**", self.headline())];
        let recurring =
            self.recurring().map(|line| format!("- {}", markdown::prose(&line))).join("\n");
        if !recurring.is_empty() {
            blocks.push(format!("## Keeps coming back\n\n{recurring}"));
        }
        if !self.episodes.is_empty() {
            let rows = self.rows().map(|(_, cells)| cells.map(|cell| markdown::prose(&cell)));
            blocks.push(format!(
                "## Episodes\n\nTimes are in UTC.\n\n{}",
                markdown::table(Self::COLUMNS, rows)
            ));
        }
        blocks.join("\n\n") + "\n"
    }
}

impl Document for HistoryReport {
    fn headline(&self) -> String {
        let HistorySummary { open, fixed, ended_by_deployment, median_seconds_to_fix } =
            HistorySummary::of(&self.episodes);
        if self.episodes.is_empty() {
            return "No finding is recorded. There may still be drift: run a scan.".to_owned();
        }
        let removed = self.episodes.len() - open - fixed - ended_by_deployment;
        let counts = [
            (open, "open"),
            (fixed, "fixed"),
            (ended_by_deployment, EpisodeOutcome::Deployed.describe()),
            (removed, "removed"),
        ]
        .into_iter()
        .filter(|it| it.0 > 0);
        let counts = counts.map(|(many, word)| format!("{} {word}", text::number(many))).join(", ");
        let median =
            median_seconds_to_fix.map(|it| format!(" Median time to fix: {}.", text::duration(it)));
        format!(
            "{}: {counts}.{}",
            count(self.episodes.len(), "episode"),
            median.unwrap_or_default()
        )
    }

    fn write_as(&self, format: Format, style: Style, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Json => {
                let row = |episode: &Episode| {
                    let values = episode
                        .values
                        .iter()
                        .map(|(at, actual)| json!({"first_seen_at": at, "actual": actual}));
                    EpisodeRow {
                        values: Some(values.collect()),
                        ..EpisodeRow::new(episode, str::to_owned)
                    }
                };
                let episodes = self.episodes.iter().map(row).collect_vec();
                let summary = HistorySummary::of(&self.episodes);
                json::write_pretty(
                    &json!({"format": FORMAT, "episodes": episodes, "summary": summary}),
                    out,
                )
            }
            Format::Csv => csv::write_rows(
                self.episodes.iter().map(|it| EpisodeRow::new(it, |text| csv::cell(text))),
                out,
            ),
            Format::Markdown => out.write_all(self.markdown().as_bytes()),
            Format::Html => html::write(self, out),
            _ => out.write_all(style.apply(&self.page()).as_bytes()),
        }
    }
}
