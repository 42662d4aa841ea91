//! The Coverage tab.

use itertools::Itertools;
use ratatui::text::Line;

use crate::model::Failure;
use crate::model::unmanaged::ResourceScan;
use crate::text;
use crate::tui::app::action::Action;
use crate::tui::draw::frame::ListSettings;
use crate::tui::draw::table::Column;
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::coverage::{CoverageCounts, CoverageGroup, CoverageScreen};
use crate::tui::screen::stack_label;

impl View<'_> {
    pub(in crate::tui) fn coverage(self, canvas: &mut Canvas<'_>, screen: &CoverageScreen) {
        let assessment = &self.app.assessment;
        self.frame(canvas, self.coverage_title(screen));
        self.list_status(canvas, &screen.list, &ListSettings { status: None, order: "" });
        let bar = (self.geometry.inner_width / 8).min(20);
        let columns = [
            Column::fixed("BY", 8),
            Column::growing("", 28, 44).name(),
            Column::fixed("RESOURCES", bar + 10),
            Column::growing("", 12, usize::MAX),
        ];
        self.table(canvas, &screen.list, &columns, |at, group| {
            let counts = screen.counts_by_group.get(group)?;
            let above = at
                .checked_sub(1)
                .filter(|&it| it >= screen.list.cursor.top)
                .and_then(|it| screen.list.row(it));
            let continues = above.is_some_and(|it| it.section() == group.section());
            let section = if continues { "" } else { group.section() };
            let amount = match group {
                CoverageGroup::Type(_) => self.coverage_bar(counts.coverage, bar),
                CoverageGroup::Unmanaged(_) => {
                    let count = self.unmanaged_count(counts);
                    plain(format!("{count:>width$}", width = bar + 4)).into()
                }
                CoverageGroup::Reason(reason) => {
                    let style =
                        if reason.is_some() { self.theme.warning() } else { self.theme.accent() };
                    let (count, total) =
                        (counts.coverage.total as usize, screen.coverage.total as usize);
                    self.bar(count, total, bar, style)
                        .into_iter()
                        .chain([plain(format!(" {count:>3}"))])
                        .collect()
                }
            };
            let section = span(section, self.theme.strong()).into();
            Some([section, plain(group.label()).into(), amount, self.coverage_note(group, counts)])
        });
        self.empty_list(canvas, &screen.list, || {
            "No stack's resources have been listed, so coverage is unknown.".to_owned()
        });
        self.row_details(canvas, || {
            let group = screen.list.selected()?;
            if matches!(group, CoverageGroup::Unmanaged(_)) {
                return Some(self.unmanaged_details());
            }
            let counts = screen.counts_by_group.get(group)?;
            let Some((stack, resource)) =
                counts.example.as_ref().and_then(|it| assessment.resource(it))
            else {
                return Some(vec![
                    self.dim("AWS or a live read compared each of these with its template."),
                ]);
            };
            let example =
                format!("For example {} › {}", stack_label(assessment, stack), resource.logical_id);
            let mut lines = vec![self.dim(example)];
            lines.extend(self.wrapped(&resource.gap.as_ref()?.detail, self.theme.warning()));
            Some(lines)
        });
    }

    fn resource_scans(&self) -> impl Iterator<Item = &Result<ResourceScan, Failure>> {
        self.app.unmanaged.iter().flatten().map(|listing| &listing.scan)
    }

    /// A lower bound while any region has no scan to show.
    fn unmanaged_count(self, counts: &CoverageCounts) -> String {
        let count = text::number(counts.coverage.total as usize);
        match self.resource_scans().filter(|scan| scan.is_ok()).count() {
            0 => "?".to_owned(),
            read if read < self.resource_scans().count() => format!("{count}+"),
            _ => count,
        }
    }

    /// The age of the oldest scan, and how many regions have none.
    fn unmanaged_state(self) -> String {
        if self.app.unmanaged.is_none() {
            return "reading…".to_owned();
        }
        let oldest = self.resource_scans().flatten().filter_map(|scan| scan.started_at).min();
        let age = oldest.map(|at| self.app.now.duration_since(at).as_secs());
        let age = age.map(|seconds| format!("scanned {}", text::age(seconds)));
        let unknown = self.resource_scans().filter(|scan| scan.is_err()).count();
        let unknown =
            (unknown > 0).then(|| format!("unknown in {}", text::count(unknown, "region")));
        age.into_iter().chain(unknown).join(", ")
    }

    fn unmanaged_details(self) -> Vec<Line<'static>> {
        let state = self.unmanaged_state();
        let mut lines = vec![self.dim(format!("No template declares these ({state})."))];
        if let Some(failure) = self.resource_scans().find_map(|scan| scan.as_ref().err()) {
            lines.extend(self.wrapped(&failure.message, self.theme.warning()));
        }
        lines
    }

    fn coverage_title(self, screen: &CoverageScreen) -> Line<'static> {
        let (assessment, coverage) = (&self.app.assessment, screen.coverage);
        let of = screen.shown_stack().and_then(|id| assessment.stack(id));
        let of = of.map_or_else(|| "all stacks".to_owned(), |stack| stack_label(assessment, stack));
        let (checked, total) =
            (text::number(coverage.checked as usize), text::number(coverage.total as usize));
        let known = (coverage.total > 0)
            .then(|| plain(format!("{checked} of {total} checked, {}%", coverage.percent())));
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
            CoverageGroup::Unmanaged(None) => self.unmanaged_state(),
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
