//! The Coverage tab.

use itertools::Itertools;
use ratatui::style::Style;
use ratatui::text::Line;

use super::{CoverageCounts, CoverageGroup, CoverageScreen, unmanaged_state};
use crate::text;
use crate::tui::app::action::Action;
use crate::tui::app::order::Order;
use crate::tui::draw::table::{Column, Table};
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::words::stack_label;

impl View<'_> {
    pub(super) fn coverage(self, canvas: &mut Canvas<'_>, screen: &CoverageScreen) {
        self.frame(canvas, self.coverage_title(screen));
        self.list_status(canvas, &screen.list, None, None);
        let longest = screen.counts_by_group.keys().map(|group| group.label().len()).max();
        let columns = [
            Column::fixed("BY", 8),
            Column::text("NAME", longest.unwrap_or(0), 28, 44).sorts(Order::Name),
            Column::number("RESOURCES", 9).sorts(Order::Worst),
            Column::text("", usize::MAX, 12, 12),
        ];
        let table = Table::new(columns, self.geometry.inner_width);
        self.table(canvas, &screen.list, &table, |at, group| {
            let counts = screen.counts_by_group.get(group)?;
            let above = at
                .checked_sub(1)
                .filter(|&it| it >= screen.list.cursor.top)
                .and_then(|it| screen.list.row(it));
            let continues = above.is_some_and(|it| it.section() == group.section());
            let section = if continues { "" } else { group.section() };
            let amount = match group {
                CoverageGroup::Type(_) => self.fraction(counts.coverage),
                CoverageGroup::Unmanaged(_) => plain(self.unmanaged_count(counts)).into(),
                CoverageGroup::Reason(reason) => {
                    let style = if reason.is_some() { self.theme.warning() } else { Style::new() };
                    span(text::number(counts.coverage.total as usize), style).into()
                }
            };
            let section = span(section, self.theme.strong()).into();
            Some([section, plain(group.label()).into(), amount, self.coverage_note(group, counts)])
        });
        self.empty_list(canvas, &screen.list, || {
            "No stack's resources have been listed, so coverage is unknown.".to_owned()
        });
        self.pane(canvas, None);
    }

    /// A lower bound while any region has no scan to show.
    fn unmanaged_count(self, counts: &CoverageCounts) -> String {
        let listings = self.app.unmanaged.as_deref().unwrap_or_default();
        let count = text::number(counts.coverage.total as usize);
        match listings.iter().filter(|listing| listing.scan.is_ok()).count() {
            0 => "?".to_owned(),
            read if read < listings.len() => format!("{count}+"),
            _ => count,
        }
    }

    fn coverage_title(self, screen: &CoverageScreen) -> Line<'static> {
        let (assessment, coverage) = (&self.app.assessment, screen.coverage);
        let of = screen.shown_stack().and_then(|id| assessment.stack(id));
        let of = of.map_or_else(|| "all stacks".to_owned(), |stack| stack_label(assessment, stack));
        let (checked, total) =
            (text::number(coverage.checked as usize), text::number(coverage.total as usize));
        // A share of the stacks that happen to have been read says nothing about the rest.
        let is_reading = screen.shown_stack().is_none() && self.app.overview.is_reading();
        let share =
            if is_reading { " so far".to_owned() } else { format!(", {}%", coverage.percent()) };
        let known =
            (coverage.total > 0).then(|| plain(format!("{checked} of {total} checked{share}")));
        let unknown = [(screen.unknown_stacks, "stack"), (screen.unknown_instances, "instance")];
        let unknown = unknown
            .iter()
            .filter(|it| it.0 > 0)
            .map(|&(count, noun)| text::count(count, noun))
            .join(", ");
        let unknown = (!unknown.is_empty())
            .then(|| span(format!("unknown for {unknown}"), self.theme.warning()));
        let parts = [span(format!("Coverage of {of}"), self.theme.strong())]
            .into_iter()
            .chain(known)
            .chain(unknown);
        self.dotted(parts.map(|part| vec![part]))
    }

    fn coverage_note(self, group: &CoverageGroup, counts: &CoverageCounts) -> Line<'static> {
        let inferred = match counts.inferred {
            0 => None,
            count if count == counts.gaps.values().sum::<usize>() => Some("inferred".to_owned()),
            count => Some(format!("{count} inferred")),
        };
        let note = match group {
            CoverageGroup::Unmanaged(None) => unmanaged_state(self.app.data()),
            CoverageGroup::Unmanaged(Some(_)) => String::new(),
            CoverageGroup::Type(_) => counts
                .gaps
                .iter()
                .map(|(kind, count)| format!("{count} {}", kind.label()))
                .join(", "),
            CoverageGroup::Reason(Some(kind))
                if kind.can_retry() && self.app.offers(Action::Check) =>
            {
                format!("{} retries", self.app.setup.keymap.label(Action::Check))
            }
            CoverageGroup::Reason(_) => String::new(),
        };
        let live = match (counts.coverage.live, counts.readable_live) {
            (0, 0) => None,
            (read, 0) => Some(format!("{read} read live")),
            (_, readable) if self.app.setup.live_reads && self.app.offers(Action::Check) => Some(
                format!("{} reads {readable} live", self.app.setup.keymap.label(Action::Check)),
            ),
            (_, readable) => Some(format!("a live read can check {readable}")),
        };
        let live = live.map(|it| span(it, self.theme.accent()));
        let inferred = inferred.map(|it| span(it, self.theme.unknown()));
        let note = (!note.is_empty()).then(|| span(note, self.theme.dim()));
        self.dotted(note.into_iter().chain(inferred).chain(live).map(|part| vec![part]))
    }
}
