//! The list of changes, and what is known about the selected one.

use itertools::Itertools;
use ratatui::style::Style;
use ratatui::text::Line;

use super::{ChangeFilter, ChangesScreen, location};
use crate::assess::changes::{ChangeKind, ChangeResult, ChangeRow};
use crate::model::Finding;
use crate::report::result_in_words;
use crate::text;
use crate::tui::app::order::Order;
use crate::tui::draw::cells::joined;
use crate::tui::draw::table::{Column, Table};
use crate::tui::draw::{Canvas, View, plain, span};

impl View<'_> {
    pub(super) fn changes(self, canvas: &mut Canvas<'_>, screen: &ChangesScreen) {
        let app = self.app;
        let (changes, log) = (&app.overview.changes, &app.assessment.changes);
        self.frame(canvas, self.changes_title());
        let person = screen.person.iter().map(String::as_str);
        let status = person.chain(screen.filter.map(ChangeFilter::label)).join(", ");
        let folded = changes.routine + changes.by_cloudformation;
        let folded =
            (folded > 0).then(|| format!("{} folded", text::count(folded, "routine call")));
        self.list_status(
            canvas,
            &screen.list,
            Some(&*status).filter(|text| !text.is_empty()),
            folded,
        );

        let in_view =
            screen.list.window(self.geometry.rows).filter_map(|(_, key)| app.overview.change(key));
        let in_view = in_view.map(|row| self.change_cells(row, usize::MAX)).collect_vec();
        let widest = |column: usize| {
            in_view.iter().map(|cells| text::width(&cells[column])).fold(8, usize::max)
        };
        let columns = [
            Column::fixed("TIME", widest(0)).sorts(Order::Newest),
            Column::text("WHO", widest(1), 10, 12).optional(0).sorts(Order::Who),
            Column::text("WHERE", widest(3), 22, 26).sorts(Order::Location),
            Column::headline("CHECK").after(9).sorts(Order::Worst),
            Column::text("CALL", widest(2), 12, 12).optional(1).sorts(Order::Call),
        ];
        let table = Table::new(columns, self.geometry.inner_width);
        self.table(canvas, &screen.list, &table, |_, key| {
            let row = app.overview.change(key)?;
            let style =
                if row.result == ChangeResult::NoStack { self.theme.dim() } else { Style::new() };
            let cells = self.change_cells(row, table.width_of(2));
            let [time, who, call, place] = cells.map(|cell| self.prose(&cell, style).into());
            let is_new =
                row.write.as_ref().is_some_and(|write| app.news.writes.contains(&write.id));
            let mut result = joined([self.new_mark(is_new), self.change_result(row)]);
            // Without a column of its own, the call gets what room the result leaves.
            if let Some(write) = row.write.as_ref().filter(|_| !table.has(Order::Call)) {
                result.push_span(span(format!(" · {}", write.event_name), self.theme.dim()));
            }
            Some([time, who, place, result, call])
        });
        self.empty_list(canvas, &screen.list, || match &log.query {
            _ if !app.is_connected() => {
                "Saved results have no CloudTrail events. Run cfndrift without `open`.".to_owned()
            }
            Some(_) if log.is_read && changes.problems.is_empty() => {
                "CloudTrail shows no change. It is some minutes late and does not log everything, \
                 so this does not prove that there was none. `:from 6h` looks further back."
                    .to_owned()
            }
            Some(_) if log.is_read => {
                "No change was found, but the search is incomplete.".to_owned()
            }
            _ if app.assessment.callers.is_empty() && !app.overview.listing => {
                "CloudTrail cannot be read without credentials and a region.".to_owned()
            }
            _ => format!("{} Reading CloudTrail…", self.spinner()),
        });
        self.pane(canvas, None);
    }

    fn changes_title(self) -> Line<'static> {
        let (app, changes) = (self.app, &self.app.overview.changes);
        let Some(query) = &app.assessment.changes.query else {
            return span("Changes", self.theme.strong()).into();
        };
        let since = format!("Changes since {}", text::local_and_utc(query.from, &app.time_zone()));
        let parts = [
            (changes.needing_attention(), "to look at", self.theme.danger()),
            (changes.count(ChangeKind::Outside), "outside CloudFormation", Style::new()),
            (changes.count(ChangeKind::Deployment), "deployed", self.theme.accent()),
        ];
        let parts = parts.into_iter().filter(|(count, ..)| *count > 0);
        let counts = self.dotted(parts.map(|(count, words, style)| {
            vec![span(format!("{} {words}", text::number(count)), style)]
        }));
        let dash = self.dim(if counts.width() > 0 { " ─ " } else { "" });
        joined([span(since, self.theme.strong()).into(), dash, counts])
    }

    /// When, who, which call and where.
    fn change_cells(self, row: &ChangeRow, place_width: usize) -> [String; 4] {
        let (who, call) = row
            .write
            .as_ref()
            .map(|write| (write.principal.name.clone(), write.event_name.clone()))
            .unwrap_or_default();
        [
            text::local_time(row.at, self.app.now, &self.app.time_zone()),
            who,
            call,
            location(&self.app.assessment, row, place_width),
        ]
    }

    fn change_result(self, row: &ChangeRow) -> Line<'static> {
        let findings = row.findings(&self.app.assessment);
        let findings =
            findings.into_iter().unique_by(|finding| Finding::row_headline(finding)).collect_vec();
        match findings.split_first() {
            Some((first, _)) if row.is_from_other_call(first) => self.dim(format!(
                "{:9}from another call: {}",
                first.severity.as_str(),
                first.row_headline()
            )),
            Some((first, others)) => {
                let more =
                    if others.is_empty() { String::new() } else { format!("  +{}", others.len()) };
                let severity = self.severity(first);
                let gap = plain(" ".repeat(8_usize.saturating_sub(severity.width()) + 1));
                joined([vec![severity, gap].into(), self.headline(first), self.dim(more)])
            }
            None if row.result == ChangeResult::Pending => {
                span(format!("{} checking", self.spinner()), self.theme.accent()).into()
            }
            None => {
                let (tone, words) = result_in_words(&row.result);
                span(words, self.tone(tone)).into()
            }
        }
    }
}
