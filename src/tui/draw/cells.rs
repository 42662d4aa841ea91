//! Table cells and labels that several screens share. Every colour comes with a symbol or a word.

use jiff::Timestamp;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{View, plain, span};
use crate::fix::severity_tone;
use crate::model::{Change, Coverage, Finding, ResourceStatus, Severity, StackDriftStatus};
use crate::text;
use crate::text::page::{self, Tone};
use crate::tui::app::overview::StatusCounts;
use crate::tui::screen::words;

/// A result this old is drawn as a warning.
const OLD_SECONDS: i64 = 7 * 24 * 3600;

impl View<'_> {
    pub(in crate::tui) fn tone(self, tone: Tone) -> Style {
        let theme = self.theme;
        match tone {
            Tone::Plain => Style::new(),
            Tone::Strong => theme.strong(),
            Tone::Dim => theme.dim(),
            Tone::Good => theme.good(),
            Tone::Warning => theme.warning(),
            Tone::Danger => theme.danger(),
            Tone::Critical => theme.danger().patch(theme.strong()),
            Tone::Code => theme.accent(),
        }
    }

    pub(in crate::tui) fn page_line(self, line: &page::PageLine) -> Line<'static> {
        line.spans.iter().map(|(tone, text)| span(text, self.tone(*tone))).collect()
    }

    pub(in crate::tui) fn dim(self, text: impl AsRef<str>) -> Line<'static> {
        span(text, self.theme.dim()).into()
    }

    pub(in crate::tui) fn prose(self, text: &str, style: Style) -> Span<'static> {
        span(self.app.data().prose(text), style)
    }

    pub(in crate::tui) fn mark_of(self, drift_status: StackDriftStatus) -> (&'static str, Style) {
        let theme = self.theme;
        let style = match drift_status {
            StackDriftStatus::Drifted => theme.danger(),
            StackDriftStatus::Unknown | StackDriftStatus::Outdated => theme.warning(),
            StackDriftStatus::NotChecked => Style::new(),
            StackDriftStatus::NoAction => theme.accent(),
            StackDriftStatus::InSync => theme.good(),
            StackDriftStatus::Skipped => theme.dim(),
        };
        (drift_status.symbol(), style)
    }

    pub(in crate::tui) fn drift_status(self, drift_status: StackDriftStatus) -> Span<'static> {
        let (mark, style) = self.mark_of(drift_status);
        span(format!("{mark} {}", drift_status.word()), style)
    }

    /// With `needs_no_action`, all its drift is equivalent or accepted.
    pub(in crate::tui) fn status(
        self,
        status: &ResourceStatus,
        needs_no_action: bool,
    ) -> Span<'static> {
        let (mark, style) = self.mark_of(match status {
            _ if needs_no_action => StackDriftStatus::NoAction,
            ResourceStatus::Modified | ResourceStatus::Deleted => StackDriftStatus::Drifted,
            ResourceStatus::InSync => StackDriftStatus::InSync,
            ResourceStatus::NotChecked | ResourceStatus::Unsupported => {
                StackDriftStatus::NotChecked
            }
            ResourceStatus::Unknown | ResourceStatus::Unrecognised(_) => StackDriftStatus::Unknown,
        });
        span(format!("{mark} {}", status.as_str()), style)
    }

    /// Such as "3 drifted · 1 unknown". If that does not fit, the last ones are counted together.
    pub(in crate::tui) fn status_counts(self, counts: StatusCounts, room: usize) -> Line<'static> {
        let all: Vec<_> = counts.present().collect();
        let line = |named: usize| {
            let (named, rest) = all.split_at(named);
            let named = named.iter().map(|&(status, count)| {
                let word = status.word().to_lowercase().replace('_', " ");
                span(format!("{} {word}", text::number(count)), self.mark_of(status).1)
            });
            let rest: usize = rest.iter().map(|&(_, count)| count).sum();
            let rest =
                (rest > 0).then(|| span(format!("{} other", text::number(rest)), self.theme.dim()));
            self.dotted(named.chain(rest).map(|part| vec![part]))
        };
        let fitting = (1..=all.len()).rev().map(line).find(|line| line.width() <= room);
        fitting.unwrap_or_else(|| line(all.len().min(1)))
    }

    /// A frame's title: its name and count, then `rest`.
    pub(in crate::tui) fn title(
        self,
        name: &str,
        count: usize,
        rest: Line<'static>,
    ) -> Line<'static> {
        let mut title =
            Line::from(span(format!("{name} {}", text::number(count)), self.theme.strong()));
        if rest.width() > 0 {
            title.push_span(span(" ─ ", self.theme.dim()));
        }
        joined([title, rest])
    }

    pub(in crate::tui) fn spinner(self) -> char {
        const FRAMES: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
        let frame = usize::try_from(self.app.now.subsec_millisecond() / 100).unwrap_or(0);
        FRAMES.get(frame).copied().unwrap_or(' ')
    }

    /// Something under way, with the time it has taken. AWS gives no percentage.
    pub(in crate::tui) fn under_way(self, verb: &str, since: Timestamp) -> Span<'static> {
        let elapsed = text::elapsed(self.app.seconds_since(since));
        span(format!("{} {verb} {elapsed}", self.spinner()), self.theme.accent())
    }

    pub(in crate::tui) fn age(self, at: Option<Timestamp>) -> Span<'static> {
        match at.map(|at| self.app.seconds_since(at)) {
            None => span("never", self.theme.warning()),
            Some(seconds) if seconds >= OLD_SECONDS => {
                span(text::age(seconds), self.theme.warning())
            }
            Some(seconds) => plain(text::age(seconds)),
        }
    }

    /// Full only if `done` is all, and empty only if it is none.
    pub(in crate::tui) fn bar(
        self,
        done: usize,
        total: usize,
        width: usize,
        style: Style,
    ) -> [Span<'static>; 2] {
        let filled = match (done * width).checked_div(total) {
            Some(filled) if done < total => {
                filled.max(usize::from(done > 0)).min(width.saturating_sub(1))
            }
            _ => width,
        };
        [span("━".repeat(filled), style), span("┄".repeat(width - filled), self.theme.dim())]
    }

    /// Checked of all. Only a gap stands out.
    pub(in crate::tui) fn fraction(
        self,
        Coverage { checked, total, .. }: Coverage,
    ) -> Line<'static> {
        let style = if checked < total { Style::new() } else { self.theme.dim() };
        span(format!("{checked}/{total}"), style).into()
    }

    /// A state, and the age of the check that it comes from.
    pub(in crate::tui) fn checked(
        self,
        state: Span<'static>,
        at: Option<Timestamp>,
    ) -> Line<'static> {
        self.dotted([vec![state], vec![span("checked ", self.theme.dim()), self.age(at)]])
    }

    pub(in crate::tui) fn severity_style(self, severity: Severity) -> Style {
        self.tone(severity_tone(severity))
    }

    /// Its severity, or why it needs no attention.
    pub(in crate::tui) fn severity(self, finding: &Finding) -> Span<'static> {
        let (tone, word) = words::severity(finding);
        span(word, self.tone(tone))
    }

    pub(in crate::tui) fn signed_severity(self, finding: &Finding) -> Line<'static> {
        let (tone, sign) = words::sign(finding);
        Line::from(vec![span(sign, self.tone(tone)), plain(" "), self.severity(finding)])
    }

    /// A drifted status with the severity of its worst finding for a word.
    pub(in crate::tui) fn drifted(self, worst: &Finding) -> Span<'static> {
        let symbol = StackDriftStatus::Drifted.symbol();
        span(format!("{symbol} {}", worst.severity.as_str()), self.severity_style(worst.severity))
    }

    /// For what has appeared since the last key press.
    pub(in crate::tui) fn new_mark(self, is_new: bool) -> Line<'static> {
        self.news_mark(is_new.then_some((" NEW ", self.theme.warning())))
    }

    pub(in crate::tui) fn news_mark(self, mark: Option<(&str, Style)>) -> Line<'static> {
        mark.into_iter()
            .flat_map(|(word, style)| [span(word, self.theme.badge(style)), plain(" ")])
            .collect()
    }

    /// The headline, after a word on why it is not plain drift.
    pub(in crate::tui) fn headline(self, finding: &Finding) -> Line<'static> {
        let doubt =
            words::doubt(finding).map(|doubt| span(format!("[{doubt}] "), self.theme.unknown()));
        joined([doubt.into_iter().collect(), self.bare_headline(finding)])
    }

    /// With `[new]`, `[changed]` or `[unchanged]` if there is an earlier report.
    pub(in crate::tui) fn bare_headline(self, finding: &Finding) -> Line<'static> {
        let theme = self.theme;
        let change = finding.change.map(|change| {
            let style = if change == Change::Unchanged { theme.dim() } else { theme.unknown() };
            span(format!("[{}] ", change.as_str()), style)
        });
        let style = if finding.is_folded() { theme.dim() } else { Style::new() };
        change.into_iter().chain([span(finding.row_headline(), style)]).collect()
    }
}

/// Joins lines end to end.
pub fn joined<const N: usize>(lines: [Line<'static>; N]) -> Line<'static> {
    lines.into_iter().flat_map(|line| line.spans).collect()
}
