//! The list of stacks, each with its nested stacks beneath it, or of a StackSet's instances.

mod draw;
mod draw_grid;
pub mod grid;
mod order;

use std::collections::HashMap;

use itertools::Itertools;

use self::grid::Grid;
use self::order::StackOrder;
use crate::model::{
    Assessment, Instance, Resource, ResourceId, Stack, StackDriftStatus, StackSetId, Tally,
};
use crate::tui::app::list::{List, cycle};
use crate::tui::app::overview::StatusCounts;
use crate::tui::app::search::{self, EXACT_ONLY};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StackSort {
    #[default]
    Worst,
    Name,
    Oldest,
    Coverage,
}

impl StackSort {
    pub fn label(self) -> &'static str {
        match self {
            Self::Worst => "worst first",
            Self::Name => "by name",
            Self::Oldest => "oldest check first",
            Self::Coverage => "least covered first",
        }
    }

    pub fn next(self) -> Self {
        cycle(&[Self::Worst, Self::Name, Self::Oldest, Self::Coverage], self)
    }
}

/// A stack counted together with all that is nested in it.
#[derive(Clone, Copy, Debug)]
pub struct StackFamily {
    pub drift_status: StackDriftStatus,
    pub tally: Tally,
    /// Every member's inventory is known.
    pub inventoried: bool,
}

impl StackFamily {
    fn of(stack: &Stack) -> Self {
        let inventoried = stack.has_inventory() || stack.drift_status == StackDriftStatus::Skipped;
        Self { drift_status: stack.drift_status, tally: stack.tally, inventoried }
    }

    /// Drift of unknown severity sorts after the rest, until it has been read.
    fn sort_key(self) -> impl Ord {
        (self.drift_status, self.tally.worst.is_none(), self.tally.worst)
    }

    fn add_member(&mut self, member: Self) {
        self.drift_status = self.drift_status.min(member.drift_status);
        self.tally = self.tally + member.tally;
        self.inventoried &= member.inventoried;
    }
}

/// Rows are positions in the estate.
#[derive(Default)]
pub struct StacksScreen {
    pub set: Option<StackSetId>,
    pub list: List<usize>,
    pub status: Option<StackDriftStatus>,
    pub order: StackSort,
    pub status_counts: StatusCounts,
    pub grid: Option<Box<Grid>>,
    pub stack_order: StackOrder,
    /// The resources that the filter names by an id, an ARN or a URL.
    pub found: Vec<ResourceId>,
    families: HashMap<usize, StackFamily>,
    children: HashMap<usize, Vec<usize>>,
}

impl StacksScreen {
    pub fn new(set: Option<StackSetId>) -> Self {
        Self { set, ..Self::default() }
    }

    pub fn refresh(&mut self, assessment: &Assessment) {
        self.stack_order.update(assessment, self.set.as_ref());
        let mut rows = self.group(assessment);
        self.sort(assessment, &mut rows);
        if self.set.is_none() {
            rows = self.with_descendants(assessment, rows);
        }
        // A remembered stack that AWS no longer lists.
        rows.retain(|&at| {
            assessment.stack_at(at).is_some_and(|it| it.exists() || !it.is_unlisted())
        });

        let pinned = self.list.pinned().copied();
        let mut status_counts = StatusCounts::default();
        rows.retain(|&at| {
            let drift_status =
                self.family(assessment, at).map_or(StackDriftStatus::Skipped, |it| it.drift_status);
            status_counts.add(drift_status);
            self.status.is_none_or(|wanted| wanted == drift_status) || pinned == Some(at)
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

    pub fn search(&mut self, assessment: &Assessment) {
        self.list.search(|&at, out| write_text(assessment, at, self.set.is_some(), out));
        self.regrid();
    }

    fn regrid(&mut self) {
        if let Some(grid) = &mut self.grid {
            grid.invalidate();
        }
    }

    pub fn family(&self, assessment: &Assessment, at: usize) -> Option<StackFamily> {
        self.families.get(&at).copied().or_else(|| assessment.stack_at(at).map(StackFamily::of))
    }

    /// Whether nested stacks are shown under their parents. A filter may hide the parent.
    pub fn is_tree(&self) -> bool {
        self.status.is_none() && self.list.cursor.query.value().is_empty()
    }

    /// The resource that made the stack match the query, where its name did not.
    pub fn hit<'a>(&self, stack: &'a Stack) -> Option<&'a Resource> {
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
    pub fn needs_all(&self, assessment: &Assessment) -> bool {
        let query = self.list.cursor.query.value().trim();
        let mut shown = self.list.rows().take(100).filter_map(|&at| assessment.stack_at(at));
        let is_named =
            |stack| search::holds(&search::fold(names(assessment, stack).join(" ")), query);
        self.set.is_none()
            && (self.order == StackSort::Coverage
                || self.status.is_some()
                || query.len() >= 3 && !query.contains('=') && !shown.any(is_named))
    }

    /// These rows, each followed by all that is nested in it.
    pub fn with_descendants(&self, assessment: &Assessment, mut rows: Vec<usize>) -> Vec<usize> {
        if self.children.is_empty() {
            return rows;
        }
        let mut all = Vec::with_capacity(rows.len());
        rows.reverse();
        while let Some(at) = rows.pop() {
            all.push(at);
            let mut children = self.children.get(&at).cloned().unwrap_or_default();
            self.sort(assessment, &mut children);
            rows.extend(children.into_iter().rev());
        }
        all
    }

    /// Groups each nested stack under its parent, and returns the rest.
    fn group(&mut self, assessment: &Assessment) -> Vec<usize> {
        self.families.clear();
        self.children.clear();
        if self.set.is_some() {
            self.group_instances(assessment);
            return self.stack_order.by_name.clone();
        }
        let mut roots = Vec::with_capacity(self.stack_order.by_name.len());
        for (at, stack) in
            self.stack_order.by_name.iter().filter_map(|&at| Some((at, assessment.stack_at(at)?)))
        {
            let ancestors: Vec<_> = (assessment.ancestors(stack))
                .filter_map(|above| Some((assessment.position(&above.id)?, above)))
                .take_while(|&(above, _)| self.stack_order.has(above))
                .collect();
            // A damaged report can make a stack its own ancestor. It must still be listed.
            let circular = ancestors.iter().any(|&(above, _)| above == at);
            let Some(&(parent, _)) = ancestors.first().filter(|_| !circular) else {
                roots.push(at);
                continue;
            };
            self.children.entry(parent).or_default().push(at);
            for (above, ancestor) in ancestors.into_iter().unique_by(|&(above, _)| above) {
                let family =
                    self.families.entry(above).or_insert_with(|| StackFamily::of(ancestor));
                family.add_member(StackFamily::of(stack));
            }
        }
        roots
    }

    /// An instance's nested stacks have no rows, but count towards its own.
    fn group_instances(&mut self, assessment: &Assessment) {
        for (id, nested) in assessment.nested_in_instances() {
            let Some((at, _, instance)) = assessment.stacks.get_full(id) else { continue };
            let mut family = StackFamily::of(instance);
            nested.iter().for_each(|stack| family.add_member(StackFamily::of(stack)));
            self.families.insert(at, family);
            self.children.insert(
                at,
                nested.iter().filter_map(|stack| assessment.position(&stack.id)).collect(),
            );
        }
    }

    /// Sorts rows that are in name order, which then breaks ties.
    fn sort(&self, assessment: &Assessment, rows: &mut [usize]) {
        let family = |at: &usize| self.family(assessment, *at);
        match self.order {
            StackSort::Name => {}
            StackSort::Worst => rows.sort_by_cached_key(|at| family(at).map(StackFamily::sort_key)),
            StackSort::Oldest => {
                rows.sort_by_cached_key(|&at| assessment.stack_at(at)?.result_at())
            }
            StackSort::Coverage => rows.sort_by_cached_key(|at| {
                let known = family(at).filter(|it| it.inventoried);
                known.map_or(u64::MAX, |it| it.tally.coverage().percent())
            }),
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

fn ids(resource: &Resource) -> [&str; 2] {
    [&resource.logical_id, resource.physical_id.as_deref().unwrap_or_default()]
}
