//! The Coverage tab.

use itertools::Itertools;
use ratatui::text::Line;

use super::frame::ListSettings;
use super::table::Column;
use super::{Canvas, View, plain, span};
use crate::app::action::Action;
use crate::app::screen::coverage::{CoverageCounts, CoverageGroup, CoverageScreen};
use crate::app::screen::stack_label;
use crate::text;

impl View<'_> {
    pub(super) fn coverage(self, canvas: &mut Canvas<'_>, screen: &CoverageScreen) {
        let assessment = &self.app.assessment;
        self.frame(canvas, self.coverage_title(screen));
        self.list_status(canvas, &screen.list, &ListSettings { status: None, order: "" });
        let bar = (self.geometry.inner_width / 8).min(20);
        let columns = [
            Column::fixed("BY", 6),
            Column::growing("", 28, 44).name(),
            Column::fixed("RESOURCES", bar + 10),
            Column::growing("", 12, usize::MAX),
        ];
        self.table(canvas, &screen.list, &columns, |at, group| {
            let counts = screen.counts_by_group.get(group)?;
            let kind = |group: &CoverageGroup| matches!(group, CoverageGroup::Type(_));
            let above = at
                .checked_sub(1)
                .filter(|&it| it >= screen.list.cursor.top)
                .and_then(|it| screen.list.row(it));
            let section = match above.map(kind) == Some(kind(group)) {
                true => "",
                false if kind(group) => "type",
                false => "reason",
            };
            let amount = match group {
                CoverageGroup::Type(_) => self.coverage_bar(counts.coverage, bar),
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
            "No inventory has been read, so coverage is unknown.".to_owned()
        });
        self.row_details(canvas, || {
            let counts = screen.counts_by_group.get(screen.list.selected()?)?;
            let Some((stack, resource)) =
                counts.example.as_ref().and_then(|it| assessment.resource(it))
            else {
                return Some(vec![self.dim("AWS compared each of these with its template.")]);
            };
            let example =
                format!("For example {} › {}", stack_label(assessment, stack), resource.logical_id);
            let mut lines = vec![self.dim(example)];
            lines.extend(self.wrapped(&resource.gap.as_ref()?.detail, self.theme.warning()));
            Some(lines)
        });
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
        let inferred = inferred.map(|it| span(it, self.theme.unknown()));
        let note = (!note.is_empty()).then(|| span(note, self.theme.dim()));
        self.dotted(note.into_iter().chain(inferred).map(|part| vec![part]))
    }
}
