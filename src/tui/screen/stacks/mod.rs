//! The list of stacks, each with its nested stacks beneath it, or of a StackSet's instances.

mod draw;
mod draw_grid;
mod family;
mod grid;
mod order;

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use self::family::StackFamily;
use self::grid::Grid;
use self::order::StackOrder;
use super::detail::DetailForm;
use super::resources::ResourcesScreen;
use super::words::{about_stacks, stack_set_notes};
use super::{Data, Destination, Focus, Hints, Need, Notes, Screen, ScreenLayout};
use crate::model::{
    About, Assessment, Instance, Resource, ResourceId, Stack, StackDriftStatus, StackId, StackSetId,
};
use crate::text::page::{Page, Tone};
use crate::tui::app::action::Action;
use crate::tui::app::list::{List, Motion, Rows};
use crate::tui::app::order::Order;
use crate::tui::app::overview::StatusCounts;
use crate::tui::app::search::{self, EXACT_ONLY};
use crate::tui::app::{App, CheckJob, Geometry, LISTING};
use crate::tui::draw::{Canvas, View};

/// Rows are positions in the estate.
#[derive(Default)]
pub struct StacksScreen {
    pub set: Option<StackSetId>,
    pub list: List<usize>,
    status: Option<StackDriftStatus>,
    status_counts: StatusCounts,
    grid: Option<Box<Grid>>,
    stack_order: StackOrder,
    /// The selected row, and it and its ancestors as they were before it was checked.
    held: Option<(usize, HashMap<usize, StackFamily>)>,
    /// The resources that the filter names by an id, an ARN or a URL.
    pub found: Vec<ResourceId>,
    families: HashMap<usize, StackFamily>,
    children: HashMap<usize, Vec<usize>>,
}

impl StacksScreen {
    pub fn new(set: Option<StackSetId>) -> Self {
        Self { set, ..Self::default() }
    }

    fn selected<'a>(&self, assessment: &'a Assessment) -> Option<&'a Stack> {
        assessment.stack_at(*self.list.selected()?)
    }

    fn regrid(&mut self) {
        if let Some(grid) = &mut self.grid {
            grid.invalidate();
        }
    }

    /// Whether nested stacks are shown under their parents. A filter may hide the parent.
    fn is_tree(&self) -> bool {
        self.status.is_none() && self.list.cursor.query.value().is_empty()
    }

    /// The resource that made the stack match the query, where its name did not.
    fn hit<'a>(&self, stack: &'a Stack) -> Option<&'a Resource> {
        if let Some(id) = self.found.iter().find(|id| id.stack == stack.id) {
            return stack.resource(&id.logical_id);
        }
        let query = self.list.cursor.query.value().trim();
        if query.is_empty() || search::holds(&stack.name.to_lowercase(), query) {
            return None;
        }
        stack
            .resources
            .iter()
            .find(|resource| search::holds(&search::fold(ids(resource).join(" ")), query))
    }

    /// Whether every stack must be read: to sort by coverage, to filter by status, or because the
    /// query names no stack and so may be a resource's id.
    fn needs_all(&self, Data { assessment, is_searching, .. }: Data) -> bool {
        let query = self.list.cursor.query.value().trim();
        let mut shown = self.list.rows().take(100).filter_map(|&at| assessment.stack_at(at));
        let is_named =
            |stack| search::holds(&search::fold(names(assessment, stack).join(" ")), query);
        !is_searching
            && (self.list.cursor.sorting.order == Order::LeastCovered
                || self.status.is_some()
                || query.len() >= 3 && !query.contains('=') && !shown.any(is_named))
    }

    /// Sorts rows that are in name order, which then breaks ties.
    fn sort(&self, Data { assessment, setup, .. }: Data, rows: &mut [usize]) {
        let (sorting, stack) = (self.list.cursor.sorting, |at: &usize| assessment.stack_at(*at));
        let family = |at: &usize| self.family(assessment, *at);
        let held = self.held.as_ref().filter(|(at, _)| self.list.pinned() == Some(at));
        match sorting.order {
            Order::Worst | Order::Severity => sorting.sort(rows, |at| {
                let before = held.and_then(|(_, families)| families.get(at).copied());
                family(at).into_iter().chain(before).map(StackFamily::sort_key).min()
            }),
            Order::OldestCheck => sorting.sort(rows, |at| stack(at)?.result_at()),
            Order::LeastCovered => sorting.sort(rows, |at| {
                let known = family(at).filter(|family| family.inventoried);
                known.map_or(u64::MAX, |family| family.tally.coverage().percent())
            }),
            Order::Account if self.set.is_none() => {
                sorting.sort(rows, |at| Some(assessment.account_label(&stack(at)?.scope.account)))
            }
            Order::Region => sorting.sort(rows, |at| Some(&stack(at)?.scope.region)),
            Order::Location => sorting.sort(rows, |at| stack(at)?.unit_label()),
            Order::Owner => sorting.sort(rows, |at| stack(at)?.tag(setup.owner_tag.as_ref()?)),
            _ => sorting.keep(rows),
        }
    }
}

impl Screen for StacksScreen {
    fn rows(&self) -> Option<&dyn Rows> {
        Some(&self.list)
    }

    fn rows_mut(&mut self) -> Option<&mut dyn Rows> {
        Some(&mut self.list)
    }

    fn refresh(&mut self, data @ Data { assessment, .. }: Data) {
        self.stack_order.update(assessment, self.set.as_ref());
        let mut rows = self.group(assessment);
        self.sort(data, &mut rows);
        if self.set.is_none() {
            rows = self.with_descendants(rows, |children| self.sort(data, children));
        }
        // A remembered stack that AWS no longer lists.
        rows.retain(|&at| {
            assessment.stack_at(at).is_some_and(|stack| stack.exists() || !stack.is_unlisted())
        });

        let pinned = self.list.pinned().copied();
        let mut status_counts = StatusCounts::default();
        rows.retain(|&at| {
            let family = self.family(assessment, at);
            let status = family.map_or(StackDriftStatus::Skipped, |family| family.drift_status);
            status_counts.add(status);
            self.status.is_none_or(|wanted| wanted == status) || pinned == Some(at)
        });
        self.status_counts = status_counts;
        let query = self.list.cursor.query.value().to_owned();
        let found = self.found.iter().filter_map(|id| assessment.position(&id.stack)).collect_vec();
        self.list.fill(rows, status_counts.total(), |&at, out| {
            write_text(assessment, at, self.set.is_some(), out);
            out.push_str(if found.contains(&at) { &query } else { "" });
        });
        self.regrid();
    }

    fn search(&mut self, data: Data) {
        self.list.search(|&at, out| write_text(data.assessment, at, self.set.is_some(), out));
        self.regrid();
    }

    fn layout(&self) -> ScreenLayout {
        ScreenLayout::Notes
    }

    fn fit(&mut self, data: Data, geometry: Geometry) {
        if let Some(grid) = &mut self.grid {
            grid.fit(data.assessment, &self.list, geometry.inner_width, geometry.rows);
            grid.cursor.reveal(geometry.rows);
        }
    }

    fn draw(&self, view: View, canvas: &mut Canvas) {
        view.stacks(canvas, self);
    }

    fn path(&self, _: Data) -> Vec<String> {
        Vec::from_iter(self.set.as_ref().map(|id| id.name().to_owned()))
    }

    fn notes(&self, app: &App) -> Notes {
        if let Some(id) = &self.set {
            let mut notes =
                app.notes_of_steps(|step| step.about == About::StackSet(id.name().into()));
            notes.extend(app.assessment.stack_sets.get(id).into_iter().flat_map(stack_set_notes));
            return notes;
        }
        let mut notes = app.notes_of(&LISTING);
        // An empty list shows the search's progress in its place.
        let progress = app.search_progress().filter(|_| self.list.cursor.shown > 0);
        notes.extend(progress.map(|text| (Tone::Plain, text)));
        notes.extend(app.partial().filter(|_| self.needs_all(app.data())));
        notes
    }

    fn needs(&self, data: Data) -> Vec<Need> {
        match &self.set {
            Some(id) => vec![Need::StackSets, Need::Instances(id.clone())],
            None => Vec::from_iter(self.needs_all(data).then_some(Need::AllStacks)),
        }
    }

    fn needs_in_view(&self, _: Data, height: usize) -> Vec<Need> {
        let rows = self.list.window(height).map(|(_, at)| at).chain(self.list.selected());
        self.with_descendants(rows.copied().collect(), |_| {})
            .into_iter()
            .map(Need::Stack)
            .collect()
    }

    fn focus<'a>(&self, Data { assessment, .. }: Data<'a>) -> Focus<'a> {
        let set = self.set.as_ref().and_then(|id| assessment.stack_sets.get(id));
        self.selected(assessment)
            .map(Focus::Stack)
            .or(set.map(Focus::StackSet))
            .unwrap_or(Focus::Nothing)
    }

    fn about(&self, data: Data, _: DetailForm) -> Page {
        let members = self.list.selected().map(|&at| self.members(data.assessment, at));
        about_stacks(data, &members.unwrap_or_default())
    }

    fn checks(&self, data: Data, all: bool) -> Vec<CheckJob> {
        match &self.set {
            Some(set) if all => vec![CheckJob::StackSet(set.clone())],
            _ => {
                let rows = self.with_descendants(self.list.chosen(all), |_| {});
                CheckJob::for_stacks(rows.into_iter().filter_map(|at| data.assessment.stack_at(at)))
            }
        }
    }

    fn stack_set(&self) -> Option<&StackSetId> {
        self.set.as_ref()
    }

    fn filtered_stacks(&self, data: Data) -> Option<BTreeSet<StackId>> {
        let stacks = self.list.rows().filter_map(|&at| data.assessment.stack_at(at));
        (!self.is_tree()).then(|| stacks.map(|stack| stack.id.clone()).collect())
    }

    fn open(&self, data: Data) -> Option<Destination> {
        let stack = self.selected(data.assessment)?;
        let hit = self.hit(stack).map(|resource| ResourceId::of(stack, resource));
        Destination::screen(ResourcesScreen::of_stack(data, &stack.id, hit.as_ref()))
    }

    #[rustfmt::skip]
    fn hints(&self) -> Hints {
        use Action::*;
        match self.set {
            Some(_) => &[
                (Open, "resources"), (Grid, "grid"), (CheckAll, "check set"), (Check, "check"),
                (Filter, "filter"), (Status, "status"), (Back, "back"), (Sort, "sort"),
                (Details, "details"), (Console, "console"),
            ],
            None => &[
                (Open, "resources"), (Check, "check"), (CheckAll, "check all"), (Filter, "filter"),
                (Back, "clear"), (Palette, "go to"), (Status, "status"), (Sort, "sort"),
                (Mark, "mark"), (Details, "details"), (Console, "console"), (HandOver, "hand-over"),
            ],
        }
    }

    fn orders(&self) -> &'static [Order] {
        &[Order::Worst, Order::Name, Order::OldestCheck, Order::LeastCovered]
    }

    fn offers(&self, action: Action) -> bool {
        match action {
            Action::Status => self.status_counts.total() > 0,
            Action::Grid => self.set.is_some(),
            Action::Left | Action::Right => self.grid.is_some(),
            _ => false,
        }
    }

    fn perform(&mut self, action: Action, _: Data) {
        match (action, &mut self.grid) {
            (Action::Status, _) => self.status = self.status_counts.after(self.status),
            (Action::Grid, grid) => *grid = grid.take().xor(Some(Box::default())),
            (_, Some(grid)) => {
                if let Some(row) = grid.go_sideways(action == Action::Right) {
                    self.list.cursor.go(Motion::To(row));
                }
            }
            (_, None) => {}
        }
    }

    fn go(&mut self, motion: Motion) {
        match &mut self.grid {
            None => self.list.cursor.go(motion),
            Some(grid) => {
                if let Some(row) = grid.go_vertically(motion) {
                    self.list.cursor.go(Motion::To(row));
                }
            }
        }
    }

    fn select(&mut self, row: usize) {
        self.list.cursor.go(Motion::To(row));
        if let Some(grid) = &mut self.grid {
            grid.find(row);
        }
    }

    fn hold(&mut self, Data { assessment, .. }: Data) {
        let Some((&at, stack)) = self.list.selected().zip(self.selected(assessment)) else {
            return;
        };
        if self.held.as_ref().is_none_or(|(held, _)| *held != at) {
            let above =
                assessment.ancestors(stack).filter_map(|above| assessment.position(&above.id));
            let families =
                above.chain([at]).filter_map(|at| Some((at, self.family(assessment, at)?)));
            self.held = Some((at, families.collect()));
        }
    }
}

fn write_text(assessment: &Assessment, at: usize, as_instance: bool, out: &mut String) {
    let Some(stack) = assessment.stack_at(at) else { return };
    match stack.instance.as_ref().filter(|_| as_instance) {
        Some(instance) => search::write_words(out, columns(assessment, stack, instance)),
        None => search::write_words(out, names(assessment, stack)),
    }
    out.push(EXACT_ONLY);
    search::write_words(out, stack.resources.iter().flat_map(ids));
    search::write_tags(out, stack);
}

fn names<'a>(assessment: &'a Assessment, stack: &'a Stack) -> [&'a str; 5] {
    let account = assessment.account_name(&stack.scope.account).unwrap_or_default();
    let state = stack.state().map_or("", |state| &state.0);
    [&stack.name, &stack.scope.region, &stack.scope.account, account, state]
}

fn columns<'a>(
    assessment: &'a Assessment,
    stack: &'a Stack,
    instance: &'a Instance,
) -> [&'a str; 7] {
    [
        assessment.account_name(&stack.scope.account).unwrap_or_default(),
        &stack.scope.account,
        &stack.scope.region,
        stack.unit_label().unwrap_or_default(),
        stack.drift_status.word(),
        &instance.deployment,
        instance.deployment_reason.as_deref().unwrap_or_default(),
    ]
}

fn ids(resource: &Resource) -> [&str; 3] {
    let physical_id = resource.physical_id.as_deref().unwrap_or_default();
    [&resource.logical_id, resource.path_in_cdk().unwrap_or_default(), physical_id]
}
