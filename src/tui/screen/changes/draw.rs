//! The list of changes, and what is known about the selected one.

use itertools::Itertools;
use ratatui::style::Style;
use ratatui::text::Line;

use super::{ChangeFilter, ChangesScreen};
use crate::assess::changes::{ChangeKind, ChangeResult, ChangeRow};
use crate::report::result_in_words;
use crate::text;
use crate::tui::draw::cells::{joined, padded};
use crate::tui::draw::frame::ListSettings;
use crate::tui::draw::table::Column;
use crate::tui::draw::{Canvas, View, span};
use crate::tui::screen::stack_label;

/// From this width on, a row has its call too.
const CALL_FROM: usize = 100;

impl View<'_> {
    pub(in crate::tui) fn changes(self, canvas: &mut Canvas<'_>, screen: &ChangesScreen) {
        let app = self.app;
        let (changes, log) = (&app.overview.changes, &app.assessment.changes);
        self.frame(canvas, self.changes_title());
        let person = screen.person.iter().map(String::as_str);
        let status = person.chain(screen.filter.map(ChangeFilter::label)).join(", ");
        let folded = changes.routine + changes.by_cloudformation;
        let folded =
            (folded > 0).then(|| format!("{} folded · ", text::count(folded, "routine call")));
        let order = format!("{}newest first", folded.unwrap_or_default());
        let settings =
            ListSettings { status: Some(&*status).filter(|text| !text.is_empty()), order: &order };
        self.list_status(canvas, &screen.list, &settings);

        let in_view =
            screen.list.window(self.geometry.rows).filter_map(|(_, key)| app.overview.change(key));
        let in_view = in_view.map(|row| self.change_cells(row)).collect_vec();
        let widest = |column: usize| {
            in_view.iter().map(|cells| text::width(&cells[column])).fold(8, usize::max)
        };
        let columns = [
            Column::fixed("TIME", widest(0)),
            Column::growing("WHO", 8, widest(1).min(24)),
            Column::growing("CALL", widest(2).min(16), widest(2)).from(CALL_FROM),
            Column::growing("WHERE", widest(3).min(24), widest(3).min(48)).name(),
            Column::growing("CHECK", 28, usize::MAX),
        ];
        self.table(canvas, &screen.list, &columns, |_, key| {
            let row = app.overview.change(key)?;
            let style =
                if row.result == ChangeResult::NoStack { self.theme.dim() } else { Style::new() };
            let [time, who, call, place] =
                self.change_cells(row).map(|cell| self.prose(&cell, style).into());
            let is_new =
                row.write.as_ref().is_some_and(|write| app.news.writes.contains(&write.id));
            Some([time, who, call, place, joined([self.new_mark(is_new), self.change_result(row)])])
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
            _ => format!("{} Reading CloudTrail…", self.spinner()),
        });
        self.row_details(canvas, || Some(self.about_change(screen.selected(&app.overview)?)));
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
    fn change_cells(self, row: &ChangeRow) -> [String; 4] {
        let (who, call) = row
            .write
            .as_ref()
            .map(|write| (write.principal.name.clone(), write.event_name.clone()))
            .unwrap_or_default();
        [
            text::local_time(row.at, self.app.now, &self.app.time_zone()),
            who,
            call,
            self.place_of(row),
        ]
    }

    fn place_of(self, row: &ChangeRow) -> String {
        let assessment = &self.app.assessment;
        let stack = row.stack.as_ref().and_then(|id| assessment.stack(id));
        let stack = stack.map(|stack| stack_label(assessment, stack)).or(row.stack_name.clone());
        match (stack, &row.logical_id) {
            (Some(stack), Some(logical_id)) => format!("{stack} › {logical_id}"),
            (Some(stack), None) => stack,
            (None, _) => row.write.as_ref().map(|write| write.service.clone()).unwrap_or_default(),
        }
    }

    fn change_result(self, row: &ChangeRow) -> Line<'static> {
        let findings = row.findings(&self.app.assessment);
        match findings.split_first() {
            Some((first, _)) if row.is_from_other_call(first) => self.dim(format!(
                "{:9}from another call: {}",
                first.severity.as_str(),
                first.headline
            )),
            Some((first, others)) => {
                let doubt = if first.is_verified() { "" } else { "[unverified] " };
                let more =
                    if others.is_empty() { String::new() } else { format!("  +{}", others.len()) };
                joined([
                    padded(self.severity(first), 9).into(),
                    self.dim(doubt),
                    self.headline(first),
                    self.dim(more),
                ])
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

    fn about_change(self, row: &ChangeRow) -> Vec<Line<'static>> {
        let at = row.at.strftime("%Y-%m-%d %H:%M:%S UTC");
        let call = match &row.write {
            Some(write) => format!(
                "{} called {} at {at}, {} · {}",
                write.principal, write.event_name, write.origin, row.scope
            ),
            None => format!(
                "Deployed at {at}, by its status. CloudTrail does not show who did it · {}",
                row.scope
            ),
        };
        let mut lines = vec![self.prose(&call, Style::new()).into()];
        let resource = row.resource_id().and_then(|id| self.app.assessment.resource(&id));
        match (&row.result, resource) {
            (ChangeResult::NotChecked(reason), _) => {
                lines.extend(self.wrapped(&reason.to_string(), self.theme.warning()))
            }
            (ChangeResult::NoStack, _) => {
                lines.push(self.dim("No stack in scope has what it names, so nothing was checked."))
            }
            (ChangeResult::Pending, _) | (_, None) => {}
            (_, Some((_, resource))) => lines.extend(self.about_resource(resource)),
        }
        lines.truncate(self.geometry.details_height);
        lines
    }
}
