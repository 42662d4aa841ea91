//! The inbox of findings.

use itertools::Itertools;
use ratatui::style::Style;
use ratatui::text::Line;

use super::{FindingsScreen, location, resources, stacks};
use crate::assess::inbox::InboxRow;
use crate::model::{MatchStrength, Severity};
use crate::text;
use crate::tui::app::action::Action;
use crate::tui::app::order::Order;
use crate::tui::draw::cells::joined;
use crate::tui::draw::table::{Column, Table};
use crate::tui::draw::{Canvas, View, plain, span};

impl View<'_> {
    pub(super) fn findings(self, canvas: &mut Canvas<'_>, screen: &FindingsScreen) {
        let (app, totals) = (self.app, &screen.totals);
        let (assessment, overview) = (&app.assessment, &app.overview);
        let name = if overview.may_find_more() { "Findings so far:" } else { "Findings" };
        self.frame(canvas, self.title(name, overview.findings, self.finding_counts(screen)));
        self.list_status(canvas, &screen.list, screen.severity.map(Severity::as_str), None);
        let columns = [
            Column::fixed("SEVERITY", if screen.unfolded { 12 } else { 10 }).sorts(Order::Severity),
            Column::headline("FINDING").sorts(Order::Headline),
            Column::text("WHERE", totals.longest_location, 22, 26).sorts(Order::Location),
            Column::text("WHO", 16, 11, 11)
                .only_if(app.is_connected() || totals.has_authors)
                .optional(1)
                .sorts(Order::Who),
            self.owner_column().optional(2),
            Column::number("AGE", 3)
                .only_if(app.setup.has_history || totals.has_ages)
                .optional(0)
                .sorts(Order::Newest),
            Column::fixed("TYPE", 22).only_if(self.geometry.inner_width >= 150).sorts(Order::Type),
        ];
        let table = Table::new(columns, self.geometry.inner_width);
        self.table(canvas, &screen.list, &table, |_, key| {
            let row = screen.row(overview, key)?;
            let place = self.location_of(row, table.width_of(2));
            if overview.finding(key).is_none() {
                return Some(self.unlisted_row(screen, row, place));
            }
            let mut severity = self.signed_severity(&row.finding);
            if let Some(sign) = severity.spans.first_mut()
                && resources(row).next().is_some_and(|id| self.is_rechecking(id))
            {
                *sign = span(self.spinner().to_string(), self.theme.accent());
            }
            let is_new =
                !app.news.new.is_empty() && row.members.iter().any(|id| app.news.new.contains(id));
            let headline = match row.remembered_from {
                Some(at) => {
                    let age = text::duration(app.seconds_since(at));
                    joined([self.dim(format!("[{age} old] ")), self.bare_headline(&row.finding)])
                }
                None => self.headline(&row.finding),
            };
            let age = row.began_at.map(|at| text::duration(app.seconds_since(at)));
            Some([
                severity,
                joined([self.new_mark(is_new), headline]),
                place,
                self.authors_of(row),
                self.owners(stacks(assessment, row)),
                self.dim(age.unwrap_or_default()),
                self.dim(row.resource_type.trim_start_matches("AWS::")),
            ])
        });
        self.empty_list(canvas, &screen.list, || match overview.may_find_more() {
            true => "No finding so far, but not everything has been read.".to_owned(),
            false if overview.status_counts.total() == 0 => {
                "No stack was found in scope.".to_owned()
            }
            false => {
                "Nothing needs attention in what AWS has checked. Coverage shows what it has not."
                    .to_owned()
            }
        });
        self.pane(canvas, None);
    }

    /// A re-checked row that is no longer listed: it was fixed, accepted or has changed.
    fn unlisted_row(
        self,
        screen: &FindingsScreen,
        row: &InboxRow,
        place: Line<'static>,
    ) -> [Line<'static>; 7] {
        let assessment = &self.app.assessment;
        let mut cells: [Line<'static>; 7] = Default::default();
        cells[0] = Line::from(match row.members.iter().find_map(|id| assessment.finding(id)) {
            Some(now) if now.finding.is_folded() => self.severity(now.finding),
            Some(_) => plain("changed"),
            None if screen.is_kept_fixed(assessment) => span("✓ fixed", self.theme.good()),
            None => plain("unverified"),
        });
        (cells[1], cells[2]) = (self.dim(&row.finding.headline), place);
        cells
    }

    /// A question mark stands for what is not certain.
    fn authors_of(self, row: &InboxRow) -> Line<'static> {
        let searches = &self.app.authors;
        match (&row.authors[..], resources(row).next()) {
            ([only], _) if only.strength == MatchStrength::Explains && row.are_authors_known => {
                self.prose(&only.principal.name, Style::new()).into()
            }
            ([only], _) => {
                // The mark must not be cut off with a long name.
                let name = self.prose(&only.principal.name, self.theme.dim());
                self.dim(format!("{}?", text::cut(&name.content, 10)))
            }
            ([], Some(id)) if searches.is_searching(id) => self.dim("…"),
            ([], Some(id)) if searches.why_no_author(id).is_some() => self.dim("?"),
            ([], _) => Line::default(),
            (several, _) => self.dim(text::count(several.len(), "principal")),
        }
    }

    fn location_of(self, row: &InboxRow, width: usize) -> Line<'static> {
        match resources(row).nth(1) {
            None => plain(location(&self.app.assessment, row, width)).into(),
            Some(_) if self.app.overview.may_find_more() => {
                span(format!("{} so far", row.label), self.theme.strong()).into()
            }
            Some(_) => span(&row.label, self.theme.strong()).into(),
        }
    }

    /// Each number but the first counts rows.
    fn finding_counts(self, screen: &FindingsScreen) -> Line<'static> {
        let totals = &screen.totals;
        let resources = (totals.resources > self.app.overview.findings)
            .then(|| plain(format!("on {}", text::count(totals.resources, "resource"))));
        let fixed = (!screen.fixed.is_empty())
            .then(|| span(format!("{} fixed", screen.fixed.len()), self.theme.good()));
        let parts = [(totals.equivalent, "equivalent"), (totals.accepted, "accepted")];
        let parts = parts.iter().filter(|(count, _)| *count > 0);
        let folded =
            parts.map(|(count, word)| format!("{} {word}", text::number(*count))).join(" and ");
        let key = self.app.setup.keymap.label(Action::Unfold);
        let state = if screen.unfolded { "shown" } else { "folded" };
        let folded = (!folded.is_empty())
            .then(|| span(format!("{folded} {state} ({key})"), self.theme.accent()));
        self.dotted([resources, fixed, folded].into_iter().flatten().map(|part| vec![part]))
    }
}
