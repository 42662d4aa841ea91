//! The History tab: a chart and figures above the list of episodes.

use ratatui::text::{Line, Span};

use crate::history::{Episode, EpisodeOutcome};
use crate::model::Severity;
use crate::text;
use crate::tui::app::order::Order;
use crate::tui::draw::table::{Column, Table};
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::history::{CHART_MARGIN, EpisodeKey, HistoryScreen, location};

/// A cell filled from the bottom, in eighths.
const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
/// Without colour, the shade of a full cell tells the severity.
const SHADES: [&str; 4] = ["█", "▓", "▒", "░"];
/// Critical and high are both red, and bold does not show in a bar.
const COLOURED_SHADES: [&str; 4] = ["█", "▒", "█", "█"];

impl View<'_> {
    pub(super) fn history(self, canvas: &mut Canvas<'_>, screen: &HistoryScreen) {
        let summary = screen.summary;
        let median = summary
            .median_seconds_to_fix
            .map(|it| format!("median time to fix {}", text::duration(it)));
        let counts = [
            format!("{} open", text::number(summary.open)),
            format!("{} fixed", text::number(summary.fixed)),
        ];
        let deployed = Some(summary.ended_by_deployment)
            .filter(|&many| many > 0)
            .map(|many| format!("{} {}", text::number(many), EpisodeOutcome::Deployed.describe()));
        let counts = self
            .dotted(counts.into_iter().chain(deployed).chain(median).map(|part| vec![plain(part)]));
        let title = match self.app.history.is_loaded {
            true => self.title("Episodes", screen.list.cursor.shown, counts),
            false => span(" Episodes ", self.theme.strong()).into(),
        };
        self.frame(canvas, title);
        self.list_status(canvas, &screen.list, screen.outcome.map(EpisodeOutcome::as_str), None);
        if self.geometry.chart_height > 0 {
            self.history_summary(canvas, screen);
        }
        let columns = [
            Column::fixed("OUTCOME", 8).sorts(Order::Outcome),
            Column::fixed("SEVERITY", 8).sorts(Order::Severity),
            Column::headline("FINDING").sorts(Order::Headline),
            Column::text("WHERE", screen.longest_location, 16, 28).sorts(Order::Location),
            Column::fixed("FIRST SEEN", 10).optional(0).sorts(Order::Newest),
            Column::number("LASTED", 6).sorts(Order::Longest),
            Column::number("OCCURRENCE", 10).optional(1).sorts(Order::MostRepeated),
        ];
        let table = Table::new(columns, self.geometry.inner_width);
        self.table(canvas, &screen.list, &table, |_, EpisodeKey(episode)| {
            let severity = episode.finding.severity;
            Some([
                self.episode_outcome(episode).into(),
                span(severity.as_str(), self.severity_style(severity)).into(),
                plain(&episode.finding.headline).into(),
                plain(location(&self.app.assessment, episode)).into(),
                self.dim(episode.first_seen_at.strftime("%Y-%m-%d").to_string()),
                plain(text::duration(episode.duration(self.app.now).as_secs())).into(),
                self.dim(text::ordinal(episode.recurrence as usize + 1)),
            ])
        });
        let history = &self.app.history;
        self.empty_list(canvas, &screen.list, || match &history.failure {
            Some(failure) => failure.clone(),
            None if !self.app.is_connected() => {
                "Opened files have no history. `cfndrift history --import` adds reports to it."
                    .to_owned()
            }
            None if !self.app.setup.has_history => {
                "The history is off. Run without --no-history to keep one.".to_owned()
            }
            None if !history.is_loaded => "The history has not been read yet.".to_owned(),
            None => "No finding has been recorded for these stacks yet.".to_owned(),
        });
    }

    fn episode_outcome(self, episode: &Episode) -> Span<'static> {
        match episode.outcome {
            EpisodeOutcome::Open if episode.finding.accepted.is_some() => {
                span("accepted", self.theme.accent())
            }
            EpisodeOutcome::Open => span("open", self.theme.danger()),
            EpisodeOutcome::Fixed => span("fixed", self.theme.good()),
            EpisodeOutcome::Deployed => span("deployed", self.theme.warning()),
            EpisodeOutcome::Removed => span("removed", self.theme.dim()),
        }
    }

    /// The lines between the top of the frame and the list, the last of which is a divider.
    fn history_summary(self, canvas: &mut Canvas<'_>, screen: &HistoryScreen) {
        let (top, width) = (self.geometry.frame_top + 1, self.geometry.inner_width);
        let (height, chart_width) =
            (self.geometry.chart_height - 1, HistoryScreen::chart_width(width));
        let has_side_panel = chart_width + 1 < width;
        let figures = self.history_figures(screen, has_side_panel);
        let chart_height =
            if has_side_panel { height } else { height.saturating_sub(figures.len()) };
        for (y, line) in (top..).zip(self.chart(screen, chart_height)) {
            canvas.line((1, y), chart_width, line);
        }
        let (x, y) = if has_side_panel { (chart_width + 5, top) } else { (2, top + chart_height) };
        for (y, line) in (y..top + height).zip(figures) {
            canvas.line((x, y), width.saturating_sub(x), line);
        }
        self.divider(canvas, top + height);
    }

    /// A legend, bars with the worst severity at the bottom, and the dates.
    fn chart(self, screen: &HistoryScreen, height: usize) -> Vec<Line<'static>> {
        let (chart, rows) = (&screen.chart, height.saturating_sub(2));
        let style = |at: usize| self.severity_style(Severity::ALL[at]);
        let shades = if self.theme.is_coloured() { COLOURED_SHADES } else { SHADES };
        let shade = |at: usize| shades[at];
        let legend = Severity::ALL.iter().enumerate().flat_map(|(at, severity)| {
            [
                span(format!("  {} ", shade(at)), style(at)),
                span(severity.as_str(), self.theme.dim()),
            ]
        });
        let mut lines =
            vec![[span(" Open findings", self.theme.strong())].into_iter().chain(legend).collect()];
        let peak = chart.peak().max(1);
        for row in (0..rows).rev() {
            let scale = if row + 1 == rows {
                format!("{:>5} ┤", text::number(chart.peak()))
            } else {
                format!("{:>5} │", "")
            };
            let cells = chart.counts.iter().map(|counts| {
                // The top of each severity's part of the bar, in eighths of a cell.
                let tops = counts.iter().scan(0, |sum, count| {
                    *sum += count;
                    Some((*sum * rows * 8).div_ceil(peak))
                });
                let filled = tops.clone().last().unwrap_or(0).saturating_sub(row * 8).min(8);
                // A cell has one colour. The lowest takes the worst, so that it is never hidden.
                let middle = if row == 0 { 0 } else { row * 8 + filled / 2 };
                let severity = tops.clone().position(|top| top > middle).unwrap_or(0);
                match (filled, shade(severity)) {
                    (8, shade) => span(shade, style(severity)),
                    (_, "█") => span(EIGHTHS[filled], style(severity)),
                    // A part of a cell cannot be shaded, so it is dimmed.
                    _ => span(EIGHTHS[filled], self.theme.dim().patch(style(severity))),
                }
            });
            lines.push([span(scale, self.theme.dim())].into_iter().chain(cells).collect());
        }
        let [from, to] = [chart.from, chart.to].map(|at| at.strftime(" %-d %b %Y ").to_string());
        let axis = "─".repeat(chart.counts.len().saturating_sub(from.len() + to.len()));
        lines.push(self.dim(format!("{:>width$}{from}{axis}{to}", "0 └", width = CHART_MARGIN)));
        lines.truncate(height);
        lines
    }

    /// The time to fix and what keeps coming back: two lists in a side panel, or else a line each.
    fn history_figures(self, screen: &HistoryScreen, as_lists: bool) -> Vec<Line<'static>> {
        let heading = |text: &str| span(text, self.theme.strong());
        let medians =
            Severity::ALL.into_iter().zip(screen.by_severity).filter_map(|(severity, summary)| {
                let median = text::duration(summary.median_seconds_to_fix?);
                Some(vec![
                    span(severity.as_str(), self.severity_style(severity)),
                    plain(format!(" {median}")),
                ])
            });
        let or_none = |line: Line<'static>| if line.width() > 0 { line } else { self.dim("none") };
        let medians = or_none(self.dotted(medians));
        let mut recurring = screen.recurring.iter().map(|episode| {
            Line::from(vec![
                span(format!("{}× ", episode.recurrence + 1), self.theme.warning()),
                plain(&episode.finding.headline),
                span(format!("  {}", episode.location()), self.theme.dim()),
            ])
        });
        let first = or_none(recurring.next().unwrap_or_default());
        if as_lists {
            let lines = [
                heading("Median time to fix").into(),
                medians,
                Line::default(),
                heading("Keeps coming back").into(),
                first,
            ];
            return lines.into_iter().chain(recurring).collect();
        }
        let labelled =
            |label, line: Line<'static>| [heading(label)].into_iter().chain(line.spans).collect();
        vec![labelled("Time to fix  ", medians), labelled("Comes back   ", first)]
    }
}
