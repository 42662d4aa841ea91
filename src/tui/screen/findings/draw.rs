//! The inbox of findings.

use itertools::Itertools;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::assess::inbox::InboxRow;
use crate::model::{FindingId, MatchStrength, Severity, Verdict};
use crate::text;
use crate::tui::app::action::Action;
use crate::tui::draw::cells::joined;
use crate::tui::draw::frame::ListSettings;
use crate::tui::draw::table::Column;
use crate::tui::draw::{Canvas, View, plain, span};
use crate::tui::screen::findings::FindingsScreen;
use crate::tui::screen::stack_label;

const VERDICT_FROM: usize = 96;
const WHO_FROM: usize = 96;
/// Between these two widths, WHO takes the place of OWNER.
const OWNER_FROM: usize = 116;

impl View<'_> {
    pub(in crate::tui) fn findings(self, canvas: &mut Canvas<'_>, screen: &FindingsScreen) {
        let overview = &self.app.overview;
        let name = if overview.may_find_more() { "Findings so far:" } else { "Findings" };
        self.frame(canvas, self.title(name, overview.findings, self.folded_counts(screen)));
        let order = screen.order.label();
        self.list_status(
            canvas,
            &screen.list,
            &ListSettings { status: screen.severity.map(Severity::as_str), order },
        );
        let has_authors = overview.inbox.rows.iter().any(|row| !row.authors.is_empty());
        let has_who =
            (self.app.is_connected() || has_authors) && self.geometry.inner_width >= WHO_FROM;
        let columns = [
            Column::fixed(
                "SEVERITY",
                if screen.unfolded || self.app.overview.folded.unreported > 0 { 12 } else { 10 },
            ),
            Column::growing(
                "FINDING",
                if self.app.setup.owner_tag.is_some()
                    || (WHO_FROM..OWNER_FROM).contains(&self.geometry.inner_width)
                {
                    22
                } else {
                    30
                },
                usize::MAX,
            )
            .name(),
            Column::growing("WHERE", 20, 40),
            Column::growing("WHO", 10, 15).only_if(has_who),
            self.owner_column(if has_who { OWNER_FROM } else { 0 }),
            Column::number("AGE", 4).only_if(
                self.app.setup.has_history
                    || has_authors
                    || overview.inbox.rows.first().is_some_and(|row| row.began_at.is_some()),
            ),
            Column::growing("TYPE", 20, 20).from(150),
            Column::fixed("VERDICT", 10).from(VERDICT_FROM),
        ];
        self.table(canvas, &screen.list, &columns, |_, key| {
            let row = screen.row(overview, key)?;
            let finding = &row.finding;
            if overview.finding(key).is_none() {
                return Some(self.unlisted_row(screen, row));
            }
            let has_verdict_column = self.geometry.inner_width >= VERDICT_FROM;
            let severity_or_verdict = if has_verdict_column {
                self.severity(finding)
            } else {
                self.severity_or_verdict(finding)
            };
            let is_marked = has_verdict_column
                || finding.verdict != Verdict::Real
                || row.remembered_from.is_some();
            let unverified_mark =
                if finding.is_verified() || is_marked { "" } else { "[unverified] " };
            let busy = row.members.first().is_some_and(|id| self.is_rechecking(&id.resource));
            let sign = if busy {
                span(self.spinner().to_string(), self.theme.accent())
            } else {
                self.sign(finding)
            };
            Some([
                Line::from(vec![sign, plain(" "), severity_or_verdict]),
                joined([
                    self.new_mark(row.members.iter().any(|id| self.app.news.new.contains(id))),
                    self.remembered_mark(row),
                    self.dim(unverified_mark),
                    self.headline(finding),
                ]),
                self.location_of(row),
                self.authors_of(row),
                self.owners(
                    row.members
                        .iter()
                        .filter_map(|id| self.app.assessment.stack(&id.resource.stack)),
                ),
                self.dim(
                    row.began_at
                        .map(|at| text::duration(self.app.seconds_since(at)))
                        .unwrap_or_default(),
                ),
                self.dim(row.resource_type.trim_start_matches("AWS::")),
                self.verdict(finding).into(),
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
        self.row_details(canvas, || {
            Some(self.about_row(overview.finding(screen.list.selected()?)?))
        });
    }

    /// A re-checked row that is no longer listed: it was fixed, accepted or has changed.
    fn unlisted_row(self, screen: &FindingsScreen, row: &InboxRow) -> [Line<'static>; 8] {
        let assessment = &self.app.assessment;
        let word = match row.members.iter().find_map(|id| assessment.finding(id)) {
            Some(now) if now.finding.is_folded() => self.verdict(now.finding),
            Some(_) => plain("changed"),
            None if screen.is_kept_fixed(assessment) => span("✓ fixed", self.theme.good()),
            None => plain("unverified"),
        };
        [
            word.into(),
            self.dim(&row.finding.headline),
            self.location_of(row),
            Line::default(),
            Line::default(),
            Line::default(),
            Line::default(),
            Line::default(),
        ]
    }

    /// A question mark stands for what is not certain.
    fn authors_of(self, row: &InboxRow) -> Line<'static> {
        let searches = &self.app.authors;
        match (&row.authors[..], row.members.first().map(|id| &id.resource)) {
            ([only], _) if only.strength == MatchStrength::Explains && row.are_authors_known => {
                self.prose(&only.principal.name, Style::new()).into()
            }
            ([only], _) => {
                self.prose(&format!("{}?", only.principal.name), self.theme.dim()).into()
            }
            ([], Some(id)) if searches.is_searching(id) => self.dim("…"),
            ([], Some(id)) if searches.has_searched(id) => self.dim("?"),
            ([], _) => Line::default(),
            (several, _) => self.dim(text::count(several.len(), "principal")),
        }
    }

    fn remembered_mark(self, row: &InboxRow) -> Line<'static> {
        // On a narrow screen the long form would hide the finding.
        let mark = |at| match (self.app.seconds_since(at), self.geometry.inner_width) {
            (age, ..120) => format!("[{} old] ", text::duration(age)),
            (age, _) => format!("[remembered {}] ", text::age(age)),
        };
        self.dim(row.remembered_from.map(mark).unwrap_or_default())
    }

    fn location_of(self, row: &InboxRow) -> Line<'static> {
        match &row.members[..] {
            [only] => plain(self.resource_label(only).unwrap_or_default()).into(),
            _ if self.app.overview.may_find_more() => {
                span(format!("{} so far", row.label), self.theme.strong()).into()
            }
            _ => span(&row.label, self.theme.strong()).into(),
        }
    }

    fn resource_label(self, FindingId { resource: id, .. }: &FindingId) -> Option<String> {
        let assessment = &self.app.assessment;
        Some(format!(
            "{} › {}",
            stack_label(assessment, assessment.stack(&id.stack)?),
            id.logical_id
        ))
    }

    fn folded_counts(self, screen: &FindingsScreen) -> Line<'static> {
        let counts = self.app.overview.folded;
        let parts = [(counts.equivalent, "equivalent"), (counts.accepted, "accepted")];
        let folded = parts
            .iter()
            .filter(|it| it.0 > 0)
            .map(|(count, word)| format!("{} {word}", text::number(*count)))
            .join(" and ");
        let key = self.app.setup.keymap.label(Action::Unfold);
        let state = if screen.unfolded { "shown" } else { "folded" };
        let unreported = (counts.unreported > 0)
            .then(|| span(format!("{} unreported", counts.unreported), self.theme.unknown()));
        let folded = (!folded.is_empty())
            .then(|| span(format!("{folded} {state} ({key})"), self.theme.accent()));
        let fixed = (!screen.fixed.is_empty())
            .then(|| span(format!("{} fixed", screen.fixed.len()), self.theme.good()));
        self.dotted(fixed.into_iter().chain(unreported).chain(folded).map(|part| vec![part]))
    }

    fn about_row(self, row: &InboxRow) -> Vec<Line<'static>> {
        let (theme, finding) = (self.theme, &row.finding);
        let field = |label: &str, value: &str| {
            Line::from(vec![span(format!("{label:11}"), theme.dim()), plain(value)])
        };
        let resource_ids = row.members.iter().take(20).filter_map(|id| self.resource_label(id));
        let mut lines = vec![field("in", &{ resource_ids }.join(", "))];
        lines.extend(finding.accepted.iter().map(|it| field("accepted", &it.reason)));
        lines.extend(finding.reason.iter().map(|reason| field(finding.verdict.as_str(), reason)));
        if let Some(difference) = finding.difference() {
            lines.push(field("path", &difference.path));
            lines.push(field(
                "expected",
                &text::cut(&difference.expected, self.geometry.inner_width),
            ));
            lines.push(field("actual", &text::cut(&difference.actual, self.geometry.inner_width)));
        }
        lines.truncate(self.geometry.details_height);
        lines
    }
}
