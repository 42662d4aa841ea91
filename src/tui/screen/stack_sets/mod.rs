//! The list of StackSets.

mod draw;

use itertools::Itertools;

use super::detail::DetailForm;
use super::stacks::StacksScreen;
use super::words::stack_set_notes;
use super::{Data, Destination, Focus, Hints, Need, Notes, Screen, ScreenLayout};
use crate::model::{Assessment, CallAs, ScanStepKind, StackDriftStatus, StackSet, StackSetId};
use crate::text::page::{Page, Tone};
use crate::tui::app::action::Action;
use crate::tui::app::list::{List, RowKey, Rows};
use crate::tui::app::order::Order;
use crate::tui::app::overview::StatusCounts;
use crate::tui::app::{App, CheckJob};
use crate::tui::draw::{Canvas, View};

#[derive(Default)]
pub struct StackSetsScreen {
    list: List<StackSetId>,
    status: Option<StackDriftStatus>,
    status_counts: StatusCounts,
}

impl RowKey for StackSetId {}

impl Screen for StackSetsScreen {
    fn rows(&self) -> Option<&dyn Rows> {
        Some(&self.list)
    }

    fn rows_mut(&mut self) -> Option<&mut dyn Rows> {
        Some(&mut self.list)
    }

    fn refresh(&mut self, Data { assessment, overview, .. }: Data) {
        let mut sets =
            assessment.stack_sets.values().sorted_by_key(|set| &set.summary.id).collect_vec();
        let sorting = self.list.cursor.sorting;
        match sorting.order {
            Order::Worst | Order::Severity => {
                sorting.sort(&mut sets, |set| overview.drift_status(set))
            }
            Order::Region => sorting.sort(&mut sets, |&set| &set.summary.scope.region),
            Order::Type => sorting.sort(&mut sets, |set| model(set)),
            Order::OldestCheck => sorting.sort(&mut sets, |set| overview.checked_at(set)),
            _ => sorting.keep(&mut sets),
        }
        self.status_counts = StatusCounts::default();
        sets.retain(|set| {
            let status = overview.drift_status(set);
            self.status_counts.add(status);
            self.status.is_none_or(|wanted| wanted == status)
                || self.list.pinned() == Some(&set.summary.id)
        });
        let rows = sets.into_iter().map(|set| set.summary.id.clone()).collect();
        self.list.fill(rows, self.status_counts.total(), |id, out| *out += &text(assessment, id));
    }

    fn search(&mut self, data: Data) {
        self.list.search(|id, out| *out += &text(data.assessment, id));
    }

    fn layout(&self) -> ScreenLayout {
        ScreenLayout::Notes
    }

    fn draw(&self, view: View, canvas: &mut Canvas) {
        view.stack_sets(canvas, self);
    }

    fn notes(&self, app: &App) -> Notes {
        app.notes_of(&[ScanStepKind::StackSets, ScanStepKind::Regions, ScanStepKind::Report])
    }

    fn needs(&self, _: Data) -> Vec<Need> {
        vec![Need::StackSets]
    }

    fn needs_in_view(&self, _: Data, height: usize) -> Vec<Need> {
        self.list.window(height).map(|(_, id)| Need::Instances(id.clone())).collect()
    }

    fn focus<'a>(&self, data: Data<'a>) -> Focus<'a> {
        let set = self.list.selected().and_then(|id| data.assessment.stack_sets.get(id));
        set.map_or(Focus::Nothing, Focus::StackSet)
    }

    fn about(&self, data: Data, _: DetailForm) -> Page {
        let mut page = Page::default();
        if let Focus::StackSet(set) = self.focus(data) {
            for (tone, note) in stack_set_notes(set) {
                page.text(tone, data.prose(&note));
            }
            let description = set.summary.description.as_deref().unwrap_or(set.summary.id.as_str());
            page.text(Tone::Dim, data.prose(description));
        }
        page
    }

    fn checks(&self, _: Data, all: bool) -> Vec<CheckJob> {
        self.list.chosen(all).into_iter().map(CheckJob::StackSet).collect()
    }

    fn stack_set(&self) -> Option<&StackSetId> {
        self.list.selected()
    }

    fn open(&self, _: Data) -> Option<Destination> {
        Destination::screen(StacksScreen::new(Some(self.list.selected()?.clone())))
    }

    #[rustfmt::skip]
    fn hints(&self) -> Hints {
        use Action::*;
        &[
            (Open, "instances"), (Check, "check"), (Details, "details"), (Status, "status"),
            (Filter, "filter"), (Back, "clear"), (Sort, "sort"), (Console, "console"),
        ]
    }

    fn orders(&self) -> &'static [Order] {
        &[Order::Worst, Order::Name]
    }

    fn offers(&self, action: Action) -> bool {
        action == Action::Status && self.status_counts.total() > 0
    }

    fn perform(&mut self, _: Action, _: Data) {
        self.status = self.status_counts.after(self.status);
    }
}

fn model(set: &StackSet) -> String {
    let model = set.summary.permission_model.as_deref().unwrap_or_default();
    let delegated = if set.summary.call_as == CallAs::DelegatedAdmin { " (org)" } else { "" };
    model.to_lowercase().replace('_', "-") + delegated
}

fn text(assessment: &Assessment, id: &StackSetId) -> String {
    let summary = assessment.stack_sets.get(id).map(|set| &set.summary);
    let model = summary.and_then(|summary| summary.permission_model.as_deref()).unwrap_or_default();
    [id.name(), summary.map_or("", |summary| &summary.scope.region), model].join(" ")
}
