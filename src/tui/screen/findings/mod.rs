//! The inbox of findings over every stack and instance.

mod draw;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;

use super::detail::{DetailForm, DetailScreen};
use super::resources::ResourcesScreen;
use super::words::{place_within, resource_label, stack_label};
use super::{Data, Destination, Focus, Hints, Need, Notes, Screen, ScreenLayout};
use crate::assess::inbox::{InboxKey, InboxRow};
use crate::assess::{EarlierFinding, EarlierFindings, Fate};
use crate::model::{
    Assessment, FindingId, ResourceId, ScanStepKind, Severity, Stack, StackDriftStatus, StackId,
};
use crate::text;
use crate::text::page::{Page, Tone};
use crate::tui::app::action::Action;
use crate::tui::app::list::{List, RowKey, Rows};
use crate::tui::app::order::Order;
use crate::tui::app::overview::Overview;
use crate::tui::app::search::{self, EXACT_ONLY};
use crate::tui::app::{App, LISTING};
use crate::tui::draw::{Canvas, View};

/// The pane names this many of the resources that share a finding.
const RESOURCES_NAMED: usize = 3;

/// The width of "999 resources so far".
const LONGEST_GROUP: usize = 20;

#[derive(Default)]
pub struct FindingsScreen {
    list: List<InboxKey>,
    severity: Option<Severity>,
    /// Equivalent and accepted findings are listed too.
    unfolded: bool,
    /// Since the earlier report.
    fixed: Vec<EarlierFinding>,
    /// The row last re-checked. It stays under the cursor even once its finding has gone.
    kept: Option<Box<InboxRow>>,
    /// That row's findings as they were before the re-check.
    before: EarlierFindings,
    totals: Totals,
}

/// Over all rows, so that drawing need not look at them.
#[derive(Default)]
struct Totals {
    /// That have an open finding.
    resources: usize,
    equivalent: usize,
    accepted: usize,
    longest_location: usize,
    has_authors: bool,
    has_ages: bool,
}

impl RowKey for InboxKey {}

impl FindingsScreen {
    pub fn new() -> Self {
        Self { list: List::sorted_by(Order::Severity), ..Self::default() }
    }

    fn all<'a>(&self, overview: &'a Overview) -> &'a [InboxRow] {
        if self.unfolded { &overview.inbox.rows } else { overview.inbox.open() }
    }

    fn row<'a>(&'a self, overview: &'a Overview, key: &InboxKey) -> Option<&'a InboxRow> {
        overview.finding(key).or(self.kept.as_deref().filter(|row| row.key == *key))
    }

    fn selected<'a>(&'a self, overview: &'a Overview) -> Option<&'a InboxRow> {
        self.row(overview, self.list.selected()?)
    }

    fn chosen_members(&self, overview: &Overview, all: bool) -> Vec<FindingId> {
        let keys = self.list.chosen(all);
        keys.iter()
            .filter_map(|key| self.row(overview, key))
            .flat_map(|row| row.members.clone())
            .collect()
    }

    /// Whether every finding of the row last re-checked is fixed.
    fn is_kept_fixed(&self, assessment: &Assessment) -> bool {
        let fixed = self.before.compare(assessment).filter(|(_, fate)| *fate == Fate::Fixed);
        Some(fixed.count()) == self.kept.as_ref().map(|row| row.members.len())
    }

    /// A row whose value is not known sorts last.
    fn sort(&self, data: Data, rows: &mut [&InboxRow]) {
        let sorting = self.list.cursor.sorting;
        match sorting.order {
            Order::Rarest => sorting.sort(rows, |row| resources(row).count()),
            Order::Newest => sorting.sort(rows, |row| Reverse(row.began_at)),
            Order::Oldest => sorting.sort(rows, |row| (row.began_at.is_none(), row.began_at)),
            Order::Headline => sorting.sort(rows, |row| row.finding.headline.to_lowercase()),
            Order::Location => {
                sorting.sort(rows, |row| location(data.assessment, row, usize::MAX).to_lowercase())
            }
            Order::Type => sorting.sort(rows, |&row| &row.resource_type),
            Order::Who => sorting.sort(rows, |&row| {
                (row.authors.is_empty(), row.authors.first().map(|author| &author.principal.name))
            }),
            Order::Owner => sorting.sort(rows, |row| {
                let tag = data.setup.owner_tag.as_ref();
                stacks(data.assessment, row)
                    .filter_map(|stack| stack.tag(tag?))
                    .min()
                    .map(str::to_owned)
            }),
            _ => sorting.keep(rows),
        }
    }

    fn count(&mut self, Data { assessment, overview, .. }: Data) {
        let (all, folded) = (self.all(overview), overview.inbox.folded());
        let accepted = folded.iter().filter(|row| row.finding.accepted.is_some()).count();
        let locations = all
            .iter()
            .map(|row| text::width(&location(assessment, row, usize::MAX)).max(LONGEST_GROUP));
        self.totals = Totals {
            resources: overview.inbox.open().iter().flat_map(resources).unique().count(),
            equivalent: folded.len() - accepted,
            accepted,
            longest_location: locations.max().unwrap_or(0),
            has_authors: all.iter().any(|row| !row.authors.is_empty()),
            has_ages: all.iter().any(|row| row.began_at.is_some()),
        };
    }
}

impl Screen for FindingsScreen {
    fn rows(&self) -> Option<&dyn Rows> {
        Some(&self.list)
    }

    fn rows_mut(&mut self) -> Option<&mut dyn Rows> {
        Some(&mut self.list)
    }

    fn refresh(&mut self, data @ Data { assessment, overview, setup, .. }: Data) {
        let fixed = setup.baseline.as_ref().map(|baseline| baseline.fixed(assessment));
        self.fixed = fixed.unwrap_or_else(|| setup.fixed.clone());
        self.count(data);
        let all = self.all(overview);
        let is_wanted =
            |row: &&InboxRow| self.severity.is_none_or(|wanted| wanted == row.finding.severity);
        let mut rows = all.iter().filter(is_wanted).collect_vec();
        self.sort(data, &mut rows);
        let mut rows = rows.into_iter().map(|row| row.key.clone()).collect_vec();
        self.kept.take_if(|row| self.list.pinned() != Some(&row.key));
        let gone = self.kept.as_deref().filter(|row| overview.finding(&row.key).is_none());
        if let Some(row) = gone {
            rows.insert(self.list.cursor.at.min(rows.len()), row.key.clone());
        }
        let total = all.len() + usize::from(gone.is_some());
        self.list.fill(rows, total, |key, out| {
            out.extend(overview.finding(key).or(gone).map(|row| text(row, assessment)))
        });
    }

    fn search(&mut self, Data { assessment, overview, .. }: Data) {
        self.list
            .search(|key, out| out.extend(overview.finding(key).map(|row| text(row, assessment))));
    }

    fn layout(&self) -> ScreenLayout {
        ScreenLayout::Story
    }

    fn draw(&self, view: View, canvas: &mut Canvas) {
        view.findings(canvas, self);
    }

    fn notes(&self, app: &App) -> Notes {
        use StackDriftStatus::{NotChecked, Outdated, Unknown};
        let mut notes = app.notes_of(&LISTING);
        notes.extend(app.notes_of(&[ScanStepKind::StackSets]));
        notes.extend(app.partial());
        let counts =
            [Unknown, NotChecked, Outdated].map(|status| app.overview.status_counts.of(status));
        if let without_result @ 1.. = counts.iter().sum() {
            let key = app.setup.keymap.label(Action::Coverage);
            let stacks = text::count(without_result, "stack");
            let text = format!(
                "This list may be incomplete: no current result for {stacks} (Coverage: {key})."
            );
            notes.push((Tone::Warning, text));
        }
        if let remembered @ 1.. = app.overview.remembered {
            let stacks = text::count(remembered, "stack");
            notes.push((
                Tone::Dim,
                format!("Showing earlier results for {stacks} until AWS answers."),
            ));
        }
        notes.extend(app.rule_notes());
        for fixed @ EarlierFinding { stack, headline, .. } in
            app.news.fixed.iter().chain(&self.fixed)
        {
            notes.push((
                Tone::Good,
                format!("fixed: {stack} › {}: {headline}", fixed.resource_name()),
            ));
        }
        notes
    }

    fn needs(&self, data: Data) -> Vec<Need> {
        Need::all_findings(data.assessment)
    }

    fn needs_in_view(&self, data: Data, height: usize) -> Vec<Need> {
        let rows = self.list.window(height).filter_map(|(_, key)| data.overview.finding(key));
        rows.filter_map(|row| row.members.first().cloned()).map(Need::Author).collect()
    }

    fn focus<'a>(&self, data: Data<'a>) -> Focus<'a> {
        self.finding(data).map_or(Focus::Nothing, |id| Focus::of(data.assessment, &id.resource))
    }

    fn finding(&self, data: Data) -> Option<FindingId> {
        self.selected(data.overview)?.members.first().cloned()
    }

    fn person(&self, data: Data) -> Option<String> {
        Some(self.selected(data.overview)?.authors.first()?.principal.name.clone())
    }

    fn about(&self, Data { assessment, overview, .. }: Data, form: DetailForm) -> Page {
        let mut page = Page::default();
        let Some(row) = self.selected(overview) else { return page };
        let mut labels = resources(row).take(RESOURCES_NAMED).filter_map(|id| {
            Some(resource_label(assessment, assessment.stack(&id.stack)?, &id.logical_id))
        });
        match resources(row).count() {
            1 if form == DetailForm::Below => &mut page,
            1 => page.text(Tone::Dim, labels.join("")),
            count => page.spans([
                (Tone::Warning, format!("1 of {}: ", text::count(count, "resource"))),
                (Tone::Dim, labels.join(", ") + if count > RESOURCES_NAMED { ", …" } else { "" }),
            ]),
        };
        page
    }

    fn chosen_resources(&self, data: Data, all: bool) -> Vec<ResourceId> {
        self.chosen_members(data.overview, all).into_iter().map(|id| id.resource).collect()
    }

    fn chosen_findings(&self, data: Data) -> Option<Vec<FindingId>> {
        Some(self.chosen_members(data.overview, false))
    }

    fn filtered_stacks(&self, data: Data) -> Option<BTreeSet<StackId>> {
        let query = self.list.cursor.query.value();
        (self.list.cursor.is_filtered() || self.severity.is_some()).then(|| {
            let rows = self.list.rows().filter_map(|key| data.overview.finding(key));
            let stacks = rows.flat_map(|row| stacks(data.assessment, row));
            // One row can hold the same change in the stacks of several teams.
            stacks
                .filter(|stack| search::has_tags(stack, query))
                .map(|stack| stack.id.clone())
                .collect()
        })
    }

    fn open(&self, data: Data) -> Option<Destination> {
        let row = self.selected(data.overview)?;
        match resources(row).cloned().exactly_one() {
            Ok(only) => {
                Destination::screen(DetailScreen::new(only, self.finding(data), DetailForm::Whole))
            }
            Err(_) => Destination::screen(ResourcesScreen::sharing(
                &row.finding.headline,
                row.members.clone(),
            )),
        }
    }

    #[rustfmt::skip]
    fn hints(&self) -> Hints {
        use Action::*;
        &[
            (Open, "open"), (Check, "re-check"), (Fix, "fix"), (Who, "who"), (Accept, "accept"),
            (Unaccept, "undo"), (Filter, "filter"), (Back, "clear"), (Unfold, "unfold"),
            (HandOver, "hand-over"), (Person, "this person"), (Status, "severity"), (Mark, "mark"),
            (Sort, "sort"), (Copy, "copy"), (Console, "console"),
        ]
    }

    fn orders(&self) -> &'static [Order] {
        &[Order::Severity, Order::Rarest, Order::Newest, Order::Oldest]
    }

    fn offers(&self, action: Action) -> bool {
        match action {
            Action::Status => self.list.cursor.total > 0 || self.severity.is_some(),
            Action::Unfold => self.totals.equivalent + self.totals.accepted > 0,
            _ => false,
        }
    }

    fn perform(&mut self, action: Action, data: Data) {
        if action == Action::Unfold {
            return self.unfolded ^= true;
        }
        // The next severity that occurs, and after the last none.
        let severities = self.all(data.overview).iter().map(|row| row.finding.severity);
        self.severity = severities.filter(|&severity| Some(severity) > self.severity).min();
    }

    fn hold(&mut self, Data { assessment, overview, .. }: Data) {
        let Some(row) = self.list.selected().and_then(|key| overview.finding(key)) else { return };
        let findings = row.members.iter().filter_map(|id| assessment.finding(id));
        self.before = findings.map(EarlierFinding::new).collect();
        self.kept = Some(Box::new(row.clone()));
    }
}

fn resources(row: &InboxRow) -> impl Iterator<Item = &ResourceId> {
    row.members.iter().map(|id| &id.resource).dedup()
}

fn stacks<'a>(assessment: &'a Assessment, row: &InboxRow) -> impl Iterator<Item = &'a Stack> {
    resources(row).map(|id| &id.stack).dedup().filter_map(|id| assessment.stack(id))
}

/// Its resource in about `width` columns, or how many it has.
pub fn location(assessment: &Assessment, row: &InboxRow, width: usize) -> String {
    let only = resources(row).exactly_one().ok();
    match only.and_then(|id| Some((assessment.stack(&id.stack)?, &id.logical_id))) {
        Some((stack, logical_id)) => {
            place_within(&stack_label(assessment, stack), stack.name_of(logical_id), width)
        }
        None => row.label.clone(),
    }
}

fn text(row: &InboxRow, assessment: &Assessment) -> String {
    let InboxRow { finding, label, resource_type, authors, .. } = row;
    let (severity, verdict) = (finding.severity.as_str(), finding.verdict.as_str());
    let change = finding.change.map_or("", |change| change.as_str());
    let path = finding.difference().map_or("", |difference| &difference.path);
    let names = |id: &ResourceId| {
        let path = assessment.resource(id).and_then(|(_, resource)| resource.path_in_cdk());
        format!("{} {} {}", id.stack, id.logical_id, path.unwrap_or_default())
    };
    let resource_ids = resources(row).map(names).join(" ");
    let mut text = format!(
        "{} {label} {resource_type}{EXACT_ONLY}{severity} {verdict} {change} {path} {resource_ids} {}",
        finding.headline,
        authors.iter().map(|author| &author.principal).join(" ")
    );
    stacks(assessment, row).for_each(|stack| search::write_tags(&mut text, stack));
    text
}
