//! The Changes tab: the writes and deployments since a time.

mod draw;

use itertools::Itertools;
use jiff::Timestamp;

use super::detail::{DetailForm, DetailScreen};
use super::resources::ResourcesScreen;
use super::words::{about_stacks, place_within, stack_label};
use super::{Data, Destination, Focus, Hints, Notes, Screen, ScreenLayout};
use crate::assess::changes::{ChangeKind, ChangeResult, ChangeRow};
use crate::mask;
use crate::model::{Assessment, FindingId, Problem, Reason, ResourceId, StackId};
use crate::text;
use crate::text::page::{Page, Tone};
use crate::tui::app::action::Action;
use crate::tui::app::list::{List, RowKey, Rows, cycle};
use crate::tui::app::order::Order;
use crate::tui::app::overlay::PagerContent;
use crate::tui::app::overview::Overview;
use crate::tui::app::search::{self, EXACT_ONLY};
use crate::tui::app::{App, CheckJob, LISTING};
use crate::tui::draw::{Canvas, View};

/// A row stays the same when its resource is found, so the cursor stays on it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ChangeKey {
    /// The event's id, and the row's position among those of the event.
    Write(String, usize),
    Deployment(Option<StackId>, Timestamp),
}

impl RowKey for ChangeKey {}

impl ChangeKey {
    /// One for each row.
    pub fn of_rows(rows: &[ChangeRow]) -> impl Iterator<Item = Self> {
        let of_one_write = rows.chunk_by(|a, b| a.write.is_some() && a.write == b.write);
        of_one_write.flat_map(|rows| rows.iter().enumerate()).map(|(nth, row)| match &row.write {
            Some(write) => Self::Write(write.id.clone(), nth),
            None => Self::Deployment(row.stack.clone(), row.at),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ChangeFilter {
    NeedsAttention,
    Outside,
    Deployments,
}

impl ChangeFilter {
    fn label(self) -> &'static str {
        match self {
            Self::NeedsAttention => "what needs attention",
            Self::Outside => "outside CloudFormation",
            Self::Deployments => "deployments",
        }
    }

    fn keeps(self, row: &ChangeRow) -> bool {
        match self {
            Self::NeedsAttention => row.result == ChangeResult::NeedsAttention,
            Self::Outside => row.kind == ChangeKind::Outside,
            Self::Deployments => row.kind == ChangeKind::Deployment,
        }
    }
}

#[derive(Default)]
pub struct ChangesScreen {
    list: List<ChangeKey>,
    filter: Option<ChangeFilter>,
    /// Only what the principals with this name did, in any role.
    pub person: Option<String>,
}

impl ChangesScreen {
    pub fn new() -> Self {
        Self { list: List::sorted_by(Order::Newest), ..Self::default() }
    }

    fn selected<'a>(&self, overview: &'a Overview) -> Option<&'a ChangeRow> {
        overview.change(self.list.selected()?)
    }
}

impl Screen for ChangesScreen {
    fn rows(&self) -> Option<&dyn Rows> {
        Some(&self.list)
    }

    fn rows_mut(&mut self) -> Option<&mut dyn Rows> {
        Some(&mut self.list)
    }

    fn refresh(&mut self, Data { assessment, overview, .. }: Data) {
        let (all, sorting) = (&overview.changes.rows, self.list.cursor.sorting);
        let rows = ChangeKey::of_rows(all).zip(all).filter(|(_, row)| {
            (self.person.is_none() || self.person.as_ref() == person(row))
                && self.filter.is_none_or(|filter| filter.keeps(row))
        });
        let mut rows = rows.collect_vec();
        match sorting.order {
            Order::Who => sorting.sort(&mut rows, |&(_, row)| person(row)),
            Order::Call => {
                sorting.sort(&mut rows, |&(_, row)| Some(&row.write.as_ref()?.event_name))
            }
            Order::Location => {
                sorting.sort(&mut rows, |(_, row)| location(assessment, row, usize::MAX))
            }
            Order::Worst => sorting.sort(&mut rows, |(_, row)| {
                let worst = row.findings(assessment).first().map(|finding| finding.rank());
                (worst.is_none(), worst, !matches!(row.result, ChangeResult::NotChecked(_)))
            }),
            _ => sorting.keep(&mut rows),
        }
        let rows = rows.into_iter().map(|(key, _)| key).collect();
        self.list
            .fill(rows, all.len(), |key, out| write_text(overview.change(key), assessment, out));
    }

    fn search(&mut self, data: Data) {
        self.list.search(|key, out| write_text(data.overview.change(key), data.assessment, out));
    }

    fn layout(&self) -> ScreenLayout {
        ScreenLayout::Story
    }

    fn draw(&self, view: View, canvas: &mut Canvas) {
        view.changes(canvas, self);
    }

    /// The rows say what could not be checked. This says what was not searched.
    fn notes(&self, app: &App) -> Notes {
        let mut notes = app.notes_of(&LISTING);
        let problems = app.overview.changes.problems.iter().filter(|_| app.is_connected());
        notes.extend(problems.filter_map(|Problem { about, reason }| match reason {
            Reason::SearchStopped { failure: None, reached: Some(at) } => {
                let reached = text::local_time(*at, app.now, &app.time_zone());
                Some((
                    Tone::Plain,
                    format!("Reading CloudTrail in {about}: back to {reached} so far."),
                ))
            }
            Reason::SearchStopped { failure: Some(_), .. }
            | Reason::NotRefreshed { .. }
            | Reason::TooManyWrites { .. } => Some((Tone::Warning, format!("{about}: {reason}"))),
            _ => None,
        }));
        notes
    }

    fn focus<'a>(&self, Data { assessment, overview, .. }: Data<'a>) -> Focus<'a> {
        let Some(row) = self.selected(overview) else { return Focus::Nothing };
        let focus = match row.resource_id() {
            Some(id) => Focus::of(assessment, &id),
            None => Focus::of_stack(row.stack.as_ref().and_then(|id| assessment.stack(id))),
        };
        if matches!(focus, Focus::Nothing) { Focus::Call(row) } else { focus }
    }

    fn finding(&self, data: Data) -> Option<FindingId> {
        Some(self.selected(data.overview)?.findings(data.assessment).first()?.id.clone())
    }

    fn person(&self, data: Data) -> Option<String> {
        self.person.as_ref().or_else(|| person(self.selected(data.overview)?)).cloned()
    }

    fn about(&self, data: Data, _: DetailForm) -> Page {
        let mut page = Page::default();
        let Some(row) = self.selected(data.overview) else { return page };
        match &row.result {
            ChangeResult::NotChecked(reason) => page.warning(data.prose(&reason.to_string())),
            ChangeResult::Pending => {
                page.loading("Checking. What follows is from before the call.")
            }
            _ => &mut page,
        };
        page.text(Tone::Plain, data.prose(&describe_call(row)));
        match self.focus(data) {
            Focus::Stack(stack) => page.gap().append(about_stacks(data, &[stack])),
            _ if row.result == ChangeResult::NoStack => page.text(Tone::Dim, NO_STACK),
            _ => &mut page,
        };
        page
    }

    fn chosen_resources(&self, data: Data, all: bool) -> Vec<ResourceId> {
        let keys = self.list.chosen(all);
        keys.iter().filter_map(|key| data.overview.change(key)?.resource_id()).collect()
    }

    /// A change to a whole stack needs a detection.
    fn checks(&self, Data { assessment, overview, .. }: Data, all: bool) -> Vec<CheckJob> {
        let keys = self.list.chosen(all);
        let jobs = |row: &ChangeRow| match (row.resource_id(), &row.stack) {
            (Some(id), _) => CheckJob::for_resource(assessment, &id),
            (None, Some(stack)) => CheckJob::for_stacks(assessment.family(stack)),
            (None, None) => Vec::new(),
        };
        keys.iter().filter_map(|key| overview.change(key)).flat_map(jobs).collect()
    }

    fn open(&self, data: Data) -> Option<Destination> {
        match self.focus(data) {
            Focus::Stack(stack) => {
                Destination::screen(ResourcesScreen::of_stack(data, &stack.id, None))
            }
            Focus::Call(row) => Some(Destination::Page(PagerContent::Fixed(call_page(row)))),
            focus => {
                let id = focus.resource_id()?;
                Destination::screen(DetailScreen::new(id, self.finding(data), DetailForm::Whole))
            }
        }
    }

    #[rustfmt::skip]
    fn hints(&self) -> Hints {
        use Action::*;
        &[
            (Open, "open"), (Person, "this person"), (Palette, "from 02:10"), (Check, "re-check"),
            (Fix, "fix"), (Filter, "filter"), (Back, "clear"), (Status, "kind"), (Who, "who"),
            (Reload, "read again"), (HandOver, "hand-over"), (Console, "console"),
        ]
    }

    fn orders(&self) -> &'static [Order] {
        &[Order::Newest, Order::Worst, Order::Who, Order::Location]
    }

    fn offers(&self, action: Action) -> bool {
        action == Action::Status
    }

    fn perform(&mut self, _: Action, _: Data) {
        use ChangeFilter::*;
        self.filter =
            cycle(&[None, Some(NeedsAttention), Some(Outside), Some(Deployments)], self.filter);
    }
}

const NO_STACK: &str = "No stack in scope has what it names, so nothing was checked.";

fn person(row: &ChangeRow) -> Option<&String> {
    Some(&row.write.as_ref()?.principal.name)
}

fn location(assessment: &Assessment, row: &ChangeRow, width: usize) -> String {
    let stack = row.stack.as_ref().and_then(|id| assessment.stack(id));
    let stack = stack.map(|stack| stack_label(assessment, stack)).or(row.stack_name.clone());
    match (stack, row.resource_name()) {
        (Some(stack), Some(resource)) => place_within(&stack, resource, width),
        (Some(stack), None) => stack,
        (None, _) => row.write.as_ref().map(|write| write.service.clone()).unwrap_or_default(),
    }
}

/// Who made it, when and how. It is not masked.
pub fn describe_call(row: &ChangeRow) -> String {
    let (at, scope) = (text::utc(row.at), &row.scope);
    match &row.write {
        Some(write) => format!(
            "{} called {} at {at}, {} · {scope}",
            write.principal, write.event_name, write.origin
        ),
        None => format!(
            "Deployed at {at}, by its status. CloudTrail does not show who did it · {scope}"
        ),
    }
}

/// For a call whose resource is in no known stack.
pub fn call_page(row: &ChangeRow) -> Page {
    let mut page = Page::new(row.write.as_ref().map_or("Deployment", |write| &write.event_name));
    page.text(Tone::Plain, mask::text(&describe_call(row))).gap();
    if let Some(write) = &row.write {
        page.field("Service", Tone::Plain, &write.service)
            .field("Event", Tone::Plain, &write.id)
            .gap();
    }
    match &row.result {
        ChangeResult::NoStack => page.note(NO_STACK),
        ChangeResult::NotChecked(reason) => page.warning(mask::text(&reason.to_string())),
        _ => page.note("Its stack is not known."),
    };
    page
}

fn write_text(row: Option<&ChangeRow>, assessment: &Assessment, out: &mut String) {
    let Some(row) = row else { return };
    if let Some(write) = &row.write {
        search::write_words(
            out,
            [&*write.principal.to_string(), &write.event_name, &write.service],
        );
    }
    search::write_words(out, row.stack_name.iter().chain(&row.logical_id).map(String::as_str));
    search::write_words(out, row.construct_path.as_ref().map(|path| path.as_str()));
    out.push(EXACT_ONLY);
    let kind = if row.kind == ChangeKind::Deployment { "deployment" } else { "outside" };
    search::write_words(out, [kind, &row.scope.account, &row.scope.region]);
    for finding in row.findings(assessment) {
        search::write_words(out, [finding.severity.as_str(), &finding.headline]);
    }
    if let Some(stack) = row.stack.as_ref().and_then(|id| assessment.stack(id)) {
        search::write_tags(out, stack);
    }
}
