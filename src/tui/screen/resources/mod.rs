//! The resources of one stack, or those that share a finding or a gap.

mod draw;

use itertools::Itertools;

use super::detail::{DetailForm, DetailScreen};
use super::words::{about_stacks, other_names, stack_label, stack_notes, stack_path};
use super::{Data, Destination, Focus, Hints, Need, Notes, Screen, ScreenLayout};
use crate::mask;
use crate::model::{
    Assessment, Finding, FindingId, Resource, ResourceId, ResourceStatus, Severity, Stack,
    StackDriftStatus, StackId, Verdict, short_time,
};
use crate::text;
use crate::text::page::{Page, Tone};
use crate::tui::app::action::Action;
use crate::tui::app::list::{List, Rows};
use crate::tui::app::order::Order;
use crate::tui::app::search::EXACT_ONLY;
use crate::tui::app::{App, CheckJob};
use crate::tui::draw::{Canvas, View};

const STATUSES: [ResourceStatus; 5] = [
    ResourceStatus::Modified,
    ResourceStatus::Deleted,
    ResourceStatus::Unknown,
    ResourceStatus::NotChecked,
    ResourceStatus::InSync,
];

enum ResourceSet {
    Stack(StackId),
    /// Fixed when opened, so that a resource stays to show the result of its re-check.
    Listed {
        title: String,
        resource_ids: Vec<ResourceId>,
    },
}

/// Sorts first what needs attention, then what is not known, and last what is fine.
type Rank = ([bool; 3], ResourceStatus, Option<(bool, Verdict, Severity)>);

pub struct ResourcesScreen {
    resource_set: ResourceSet,
    list: List<ResourceId>,
    status: Option<ResourceStatus>,
    /// For each of [`STATUSES`].
    counts: [usize; STATUSES.len()],
    /// How many of the drifted ones need no attention.
    harmless: usize,
    /// Of the stack, the logical id and the type.
    longest: [usize; 3],
    /// The selected row, and its rank before it was checked.
    held: Option<(ResourceId, Rank)>,
    /// If it lists the resources that share a change: that change's findings, in order.
    shared: Vec<FindingId>,
}

impl ResourcesScreen {
    fn new(resource_set: ResourceSet) -> Self {
        Self {
            resource_set,
            list: List::default(),
            status: None,
            counts: [0; _],
            harmless: 0,
            longest: [0; _],
            held: None,
            shared: Vec::new(),
        }
    }

    /// With the cursor on one of its resources, if given.
    pub fn of_stack(data: Data, id: &StackId, selected: Option<&ResourceId>) -> Self {
        let mut screen = Self::new(ResourceSet::Stack(id.clone()));
        if let Some(selected) = selected {
            screen.refresh(data);
            screen.list.select(selected);
            screen.hold(data);
        }
        screen
    }

    pub fn listing(title: &str, resource_ids: Vec<ResourceId>) -> Self {
        let resource_ids = resource_ids.into_iter().unique().collect();
        Self::new(ResourceSet::Listed { title: title.to_owned(), resource_ids })
    }

    /// The resources that share one change. Its keys then mean that change, and not their worst.
    pub fn sharing(headline: &str, findings: Vec<FindingId>) -> Self {
        let resource_ids = findings.iter().map(|id| id.resource.clone()).collect();
        Self { shared: findings, ..Self::listing(headline, resource_ids) }
    }

    fn shared_by(&self, id: &ResourceId) -> &[FindingId] {
        let start = self.shared.partition_point(|finding| finding.resource < *id);
        let end = self.shared.partition_point(|finding| finding.resource <= *id);
        self.shared.get(start..end).unwrap_or_default()
    }

    /// The finding that stands for the resource in this list.
    fn finding_of<'a>(&self, id: &ResourceId, resource: &'a Resource) -> Option<&'a Finding> {
        let shared = self.shared_by(id);
        let mut findings = resource.findings.iter();
        findings.find(|finding| shared.contains(&finding.id)).or_else(|| resource.worst_finding())
    }

    fn stack<'a>(&self, assessment: &'a Assessment) -> Option<&'a Stack> {
        match &self.resource_set {
            ResourceSet::Stack(id) => assessment.stack(id),
            ResourceSet::Listed { .. } => None,
        }
    }

    fn sort(&self, assessment: &Assessment, all: &mut [(&Stack, &Resource)]) {
        let sorting = self.list.cursor.sorting;
        let held = self.held.as_ref().filter(|(id, _)| self.list.pinned() == Some(id));
        match sorting.order {
            Order::Name => sorting.sort(all, |&(_, resource)| resource.name()),
            Order::Type => sorting.sort(all, |&(_, resource)| &resource.resource_type),
            Order::Location => sorting.sort(all, |(stack, _)| stack_label(assessment, stack)),
            Order::OldestCheck => sorting.sort(all, |(_, resource)| resource.last_checked_at()),
            Order::Who => sorting.sort(all, |(_, resource)| resource.checked_by()),
            Order::Headline => sorting.sort(all, |&(_, resource)| {
                let headline = resource.worst_finding().map(Finding::row_headline);
                (headline.is_none(), headline)
            }),
            _ => sorting.sort(all, |&(stack, resource)| {
                let held = held.filter(|(id, _)| *id == ResourceId::of(stack, resource));
                let ranks = held.map(|(_, rank)| rank.clone()).into_iter();
                (ranks.fold(rank(assessment, resource), Ord::min), &stack.scope)
            }),
        }
    }
}

impl Screen for ResourcesScreen {
    fn rows(&self) -> Option<&dyn Rows> {
        Some(&self.list)
    }

    fn rows_mut(&mut self) -> Option<&mut dyn Rows> {
        Some(&mut self.list)
    }

    fn refresh(&mut self, Data { assessment, .. }: Data) {
        let mut all: Vec<_> = match &self.resource_set {
            ResourceSet::Stack(id) => (assessment.stack(id).into_iter())
                .flat_map(|stack| stack.resources.iter().map(move |resource| (stack, resource)))
                .collect(),
            ResourceSet::Listed { resource_ids, .. } => {
                resource_ids.iter().filter_map(|id| assessment.resource(id)).collect()
            }
        };
        self.sort(assessment, &mut all);
        let stacks = all.iter().map(|(stack, _)| stack).unique_by(|stack| &stack.id);
        let resources = all.iter().map(|(_, resource)| resource);
        self.longest = [
            stacks.map(|stack| text::width(&stack_label(assessment, stack))).max(),
            resources.clone().map(|resource| resource.name().len()).max(),
            resources.clone().map(|resource| short_type(resource).len()).max(),
        ]
        .map(Option::unwrap_or_default);
        self.harmless = resources.clone().filter(|resource| is_harmless(resource)).count();
        let counts = resources.map(|resource| shown_status(assessment, resource)).counts();
        self.counts = STATUSES.map(|status| counts.get(&status).copied().unwrap_or(0));
        let rows = all.iter().filter_map(|&(stack, resource)| {
            let id = ResourceId::of(stack, resource);
            let status = self.status.as_ref();
            let passes = status.is_none_or(|status| *status == shown_status(assessment, resource));
            (passes || self.list.pinned() == Some(&id)).then_some(id)
        });
        self.list.fill(rows.collect(), all.len(), |id, out| {
            *out += &text(assessment, id, &self.resource_set)
        });
    }

    fn search(&mut self, data: Data) {
        self.list.search(|id, out| *out += &text(data.assessment, id, &self.resource_set));
    }

    fn layout(&self) -> ScreenLayout {
        ScreenLayout::Story
    }

    fn draw(&self, view: View, canvas: &mut Canvas) {
        view.resources(canvas, self);
    }

    fn path(&self, data: Data) -> Vec<String> {
        match (&self.resource_set, self.stack(data.assessment)) {
            (ResourceSet::Listed { title, .. }, _) => vec![title.clone()],
            (_, stack) => stack.map(|stack| stack_path(data.assessment, stack)).unwrap_or_default(),
        }
    }

    fn notes(&self, app: &App) -> Notes {
        self.stack(&app.assessment).map(stack_notes).unwrap_or_default()
    }

    fn needs(&self, data: Data) -> Vec<Need> {
        Vec::from_iter(self.stack(data.assessment).map(|stack| Need::Family(stack.id.clone())))
    }

    fn focus<'a>(&self, data: Data<'a>) -> Focus<'a> {
        match self.list.selected() {
            Some(id) => Focus::of(data.assessment, id),
            None => Focus::of_stack(self.stack(data.assessment)),
        }
    }

    fn finding(&self, data: Data) -> Option<FindingId> {
        let id = self.list.selected()?;
        Some(self.finding_of(id, data.assessment.resource(id)?.1)?.id.clone())
    }

    fn chosen_findings(&self, _: Data) -> Option<Vec<FindingId>> {
        let chosen = self.list.chosen(false);
        let findings = chosen.iter().flat_map(|id| self.shared_by(id));
        (!self.shared.is_empty()).then(|| findings.cloned().collect())
    }

    fn about(&self, data: Data, form: DetailForm) -> Page {
        let mut page = Page::default();
        let Some((_, resource)) = self.focus(data).resource() else { return page };
        if let Some(nested) = data.assessment.nested_stack(resource) {
            return about_stacks(data, &[nested]);
        } else if form == DetailForm::Below && resource.needs_attention() {
            return page;
        }
        let physical_id = mask::physical_id(resource);
        let live = resource.live().map(|live| {
            let result = match live.status {
                ResourceStatus::InSync if resource.status().is_drift() => "found nothing more",
                _ => live.status.as_str(),
            };
            format!("AWS says {}, a live read {result}", resource.status().as_str())
        });
        let parts = [physical_id.unwrap_or_else(|| "no physical id".to_owned())];
        page.text(Tone::Dim, parts.into_iter().chain(live).join(" · "));
        if let Some(at) = resource.compared().and_then(|compared| compared.unchanged_since) {
            let since = short_time(at, data.now);
            page.text(
                Tone::Dim,
                format!("What the template leaves out is unchanged since {since}."),
            );
        }
        page
    }

    fn chosen_resources(&self, _: Data, all: bool) -> Vec<ResourceId> {
        self.list.chosen(all)
    }

    /// All of a stack is one detection.
    fn checks(&self, data: Data, all: bool) -> Vec<CheckJob> {
        let cursor = &self.list.cursor;
        let is_whole = all && cursor.shown == cursor.total || cursor.total == 0;
        match self.stack(data.assessment).filter(|_| is_whole) {
            Some(head) => CheckJob::for_stacks(data.assessment.family(&head.id)),
            None => CheckJob::for_resources(data.assessment, &self.list.chosen(all)),
        }
    }

    fn open(&self, data: Data) -> Option<Destination> {
        let (stack, resource) = self.focus(data).resource()?;
        match nested_stack(data.assessment, resource) {
            Some(nested) => Destination::screen(Self::of_stack(data, &nested.id, None)),
            None => {
                let id = ResourceId::of(stack, resource);
                Destination::screen(DetailScreen::new(id, self.finding(data), DetailForm::Whole))
            }
        }
    }

    #[rustfmt::skip]
    fn hints(&self) -> Hints {
        use Action::*;
        &[
            (Open, "open"), (Check, "re-check"), (Status, "status"), (Fix, "fix"), (Who, "who"),
            (Back, "back"), (CheckAll, "check all"), (Watch, "watch"), (Filter, "filter"),
            (Accept, "accept"), (Unaccept, "undo"), (DemoFix, "demo fix"), (Console, "console"),
            (Details, "details"),
        ]
    }

    fn orders(&self) -> &'static [Order] {
        &[Order::Worst, Order::Name, Order::Type]
    }

    fn offers(&self, action: Action) -> bool {
        action == Action::Status && self.list.cursor.total > 0
    }

    /// Filters by the next status that occurs, and after the last by none.
    fn perform(&mut self, _: Action, _: Data) {
        let present = STATUSES.into_iter().zip(self.counts).filter(|&(_, count)| count > 0);
        self.status =
            present.map(|(status, _)| status).find(|status| Some(status) > self.status.as_ref());
    }

    fn hold(&mut self, data: Data) {
        let Some((stack, resource)) = self.focus(data).resource() else { return };
        let id = ResourceId::of(stack, resource);
        if self.held.as_ref().is_none_or(|(held, _)| *held != id) {
            self.held = Some((id, rank(data.assessment, resource)));
        }
    }
}

/// The stack that stands for the resource, since AWS keeps no record of a nested stack's resource.
fn nested_stack<'a>(assessment: &'a Assessment, resource: &Resource) -> Option<&'a Stack> {
    assessment.nested_stack(resource).filter(|_| resource.record().is_none())
}

/// The status that a resource is counted under.
fn shown_status(assessment: &Assessment, resource: &Resource) -> ResourceStatus {
    match nested_stack(assessment, resource).map(|stack| stack.drift_status) {
        Some(StackDriftStatus::Drifted) => ResourceStatus::Modified,
        Some(StackDriftStatus::Unknown) => ResourceStatus::Unknown,
        Some(StackDriftStatus::InSync | StackDriftStatus::NoAction) => ResourceStatus::InSync,
        _ => resource.shown_status(),
    }
}

/// All its drift is equivalent or accepted.
fn is_harmless(resource: &Resource) -> bool {
    resource.drift_status().is_drift() && !resource.needs_attention()
}

fn short_type(resource: &Resource) -> &str {
    resource.resource_type.trim_start_matches("AWS::")
}

fn rank(assessment: &Assessment, resource: &Resource) -> Rank {
    let worst = resource.worst_finding();
    let is_unreported = worst.is_some_and(|finding| finding.verdict == Verdict::Unreported);
    (
        [!resource.needs_attention(), !resource.is_unreadable(), !is_unreported],
        shown_status(assessment, resource).max(ResourceStatus::Deleted),
        worst.map(Finding::rank),
    )
}

fn text(assessment: &Assessment, resource_id: &ResourceId, resource_set: &ResourceSet) -> String {
    let Some((stack, resource)) = assessment.resource(resource_id) else { return String::new() };
    let home = match resource_set {
        ResourceSet::Stack(_) => String::new(),
        ResourceSet::Listed { .. } => format!("{} {}", stack_label(assessment, stack), stack.scope),
    };
    format!(
        "{} {} {home}{EXACT_ONLY}{} {} {}",
        resource.name(),
        resource.resource_type,
        other_names(resource),
        resource.physical_id.as_deref().unwrap_or_default(),
        resource.findings.iter().map(|finding| &finding.headline).join(" "),
    )
}
