//! Table cells and labels that several screens share. Every colour comes with a symbol or a word.

use jiff::Timestamp;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{View, plain, span};
use crate::mask;
use crate::model::{
    Change, Coverage, DifferenceKind, Finding, ResourceStatus, Severity, StackDriftStatus, Subject,
    Verdict,
};
use crate::text;
use crate::text::page::{self, Tone};
use crate::tui::app::overview::StatusCounts;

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
            Tone::Code => theme.accent(),
        }
    }

    pub(in crate::tui) fn page_line(self, line: &page::PageLine) -> Line<'static> {
        line.spans.iter().map(|(tone, text)| span(text, self.tone(*tone))).collect()
    }

    pub(in crate::tui) fn dim(self, text: impl AsRef<str>) -> Line<'static> {
        span(text, self.theme.dim()).into()
    }

    /// Free text from AWS, which may quote a secret.
    pub(in crate::tui) fn prose(self, text: &str, style: Style) -> Span<'static> {
        span(if self.app.reveal { text.into() } else { mask::text(text) }, style)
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

    pub(in crate::tui) fn coverage_bar(self, coverage: Coverage, width: usize) -> Line<'static> {
        let Coverage { checked, total, .. } = coverage;
        let bar = self.bar(checked as usize, total as usize, width, self.theme.accent());
        let gap = if width > 0 { " " } else { "" };
        bar.into_iter().chain([plain(format!("{gap}{checked:>3}/{total}"))]).collect()
    }

    pub(in crate::tui) fn severity(self, finding: &Finding) -> Span<'static> {
        let style = if finding.needs_attention() {
            self.severity_style(finding.severity)
        } else {
            self.theme.dim()
        };
        span(finding.severity.as_str(), style)
    }

    pub(in crate::tui) fn severity_style(self, severity: Severity) -> Style {
        let theme = self.theme;
        match severity {
            Severity::Critical => theme.danger().patch(theme.strong()),
            Severity::High => theme.danger(),
            Severity::Medium => theme.warning(),
            Severity::Low => Style::new(),
        }
    }

    pub(in crate::tui) fn verdict(self, finding: &Finding) -> Span<'static> {
        match finding.verdict {
            _ if finding.accepted.is_some() => span("accepted", self.theme.accent()),
            _ if !finding.is_verified() => span("unverified", self.theme.unknown()),
            Verdict::Real => plain("real"),
            Verdict::Equivalent => span("equivalent", self.theme.accent()),
            verdict => span(verdict.as_str(), self.theme.unknown()),
        }
    }

    /// The severity of a real finding, or else its verdict.
    pub(in crate::tui) fn severity_or_verdict(self, finding: &Finding) -> Span<'static> {
        match (finding.verdict, &finding.accepted) {
            (Verdict::Real, None) => self.severity(finding),
            _ => self.verdict(finding),
        }
    }

    pub(in crate::tui) fn sign(self, finding: &Finding) -> Span<'static> {
        let sign = match &finding.subject {
            _ if finding.verdict == Verdict::Equivalent => "≈",
            Subject::Difference(difference) => match difference.kind {
                DifferenceKind::Add => "+",
                DifferenceKind::Remove => "-",
                DifferenceKind::NotEqual => "~",
            },
            Subject::Deleted => "-",
            Subject::Unexplained => "?",
        };
        span(sign, self.severity(finding).style)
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

    /// The headline, with `[new]`, `[changed]` or `[unchanged]` if there is an earlier report.
    pub(in crate::tui) fn headline(self, finding: &Finding) -> Line<'static> {
        let theme = self.theme;
        let change = finding.change.map(|change| {
            let style = if change == Change::Unchanged { theme.dim() } else { theme.unknown() };
            span(format!("[{}] ", change.as_str()), style)
        });
        let headline =
            span(&finding.headline, if finding.is_folded() { theme.dim() } else { Style::new() });
        change.into_iter().chain([headline]).collect()
    }
}

/// Joins lines end to end.
pub fn joined<const N: usize>(lines: [Line<'static>; N]) -> Line<'static> {
    lines.into_iter().flat_map(|line| line.spans).collect()
}

pub fn padded(span: Span<'_>, width: usize) -> Span<'static> {
    Span::styled(text::pad(&span.content, width), span.style)
}
