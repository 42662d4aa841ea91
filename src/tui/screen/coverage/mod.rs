//! What was not checked, by reason and by resource type, and what is in no stack.

mod draw;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::{Either, Itertools};

use super::detail::DetailForm;
use super::resources::ResourcesScreen;
use super::words::resource_label;
use super::{Data, Destination, Focus, Hints, Need, Notes, Screen, ScreenLayout, Tab};
use crate::catalog::live::{self, LiveCoverage};
use crate::catalog::models;
use crate::model::unmanaged::UnmanagedListing;
use crate::model::{Assessment, Coverage, GapKind, Resource, ResourceId, Stack, StackId};
use crate::text;
use crate::text::page::{Page, Tone};
use crate::tui::app::action::Action;
use crate::tui::app::list::{List, RowKey, Rows};
use crate::tui::app::order::Order;
use crate::tui::app::overlay::PagerContent;
use crate::tui::app::{App, CheckJob, LISTING};
use crate::tui::draw::{Canvas, View};

const LEAVES_OUT: &str = "\"Checked\" covers only properties that the template sets. AWS never \
    compares Lambda code, passwords or KMS key ids, and can miss what is added to an empty list.";

/// A row of the Coverage tab. Each resource is in one reason (`None` is checked) and in one type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum CoverageGroup {
    Reason(Option<GapKind>),
    Type(String),
    /// The resources that belong to no stack: those of one type, or all of them.
    Unmanaged(Option<String>),
}

impl RowKey for CoverageGroup {}

impl CoverageGroup {
    fn label(&self) -> &str {
        match self {
            Self::Reason(None) => "checked",
            Self::Reason(Some(kind)) => kind.label(),
            Self::Type(name) | Self::Unmanaged(Some(name)) => name,
            Self::Unmanaged(None) => "all types",
        }
    }

    fn section(&self) -> &'static str {
        match self {
            Self::Reason(_) => "reason",
            Self::Type(_) => "type",
            Self::Unmanaged(_) => "no stack",
        }
    }

    fn holds(&self, resource: &Resource) -> bool {
        match self {
            Self::Reason(kind) => resource.gap.as_ref().map(|gap| gap.kind) == *kind,
            Self::Type(name) => resource.resource_type == *name,
            Self::Unmanaged(_) => false,
        }
    }
}

#[derive(Clone, Debug, Default)]
struct CoverageCounts {
    coverage: Coverage,
    gaps: BTreeMap<GapKind, usize>,
    /// How many of the gaps have an inferred reason.
    inferred: usize,
    /// How many of the gaps only a live read would close.
    readable_live: usize,
    /// One of them, in full.
    example: Option<ResourceId>,
}

impl CoverageCounts {
    fn add(&mut self, stack: &Stack, resource: &Resource) {
        self.coverage.total += 1;
        self.coverage.live += u32::from(resource.is_checked_live());
        let is_covered = models::can_check(&resource.resource_type);
        self.readable_live += usize::from(
            is_covered
                && resource.live().is_none()
                && resource.gap.as_ref().is_some_and(|gap| !gap.kind.can_retry()),
        );
        match &resource.gap {
            None => self.coverage.checked += 1,
            Some(gap) => {
                *self.gaps.entry(gap.kind).or_default() += 1;
                self.inferred += usize::from(gap.inferred);
                self.example.get_or_insert_with(|| ResourceId::of(stack, resource));
            }
        }
    }
}

#[derive(Default)]
pub struct CoverageScreen {
    list: List<CoverageGroup>,
    /// The stack that the user came from, and whether only it and its nested stacks are shown.
    stack: Option<StackId>,
    narrowed: bool,
    /// The tab to back out to, if the user was inside a stack.
    pub came_from: Option<Tab>,
    counts_by_group: IndexMap<CoverageGroup, CoverageCounts>,
    coverage: Coverage,
    /// Left out because their inventory is not known.
    unknown_stacks: usize,
    unknown_instances: usize,
}

impl CoverageScreen {
    /// From inside a stack, it shows only that one.
    pub fn new(stack: Option<StackId>, came_from: Option<Tab>) -> Self {
        Self { stack, narrowed: came_from.is_some(), came_from, ..Self::default() }
    }

    fn shown_stack(&self) -> Option<&StackId> {
        self.stack.as_ref().filter(|_| self.narrowed)
    }

    fn stacks<'a>(&'a self, assessment: &'a Assessment) -> impl Iterator<Item = &'a Stack> {
        let stacks = match self.shown_stack() {
            Some(head) => Either::Left(assessment.family(head)),
            None => Either::Right(assessment.stacks()),
        };
        stacks.filter(|stack| stack.exists())
    }

    fn resources<'a>(
        &'a self,
        assessment: &'a Assessment,
    ) -> impl Iterator<Item = (&'a Stack, &'a Resource)> {
        let inventoried = self.stacks(assessment).filter(|stack| stack.has_inventory());
        inventoried.flat_map(|stack| stack.resources.iter().map(move |resource| (stack, resource)))
    }

    /// The resources in any of these groups.
    fn resource_ids(&self, assessment: &Assessment, groups: &[CoverageGroup]) -> Vec<ResourceId> {
        (self.resources(assessment))
            .filter(|(_, resource)| groups.iter().any(|group| group.holds(resource)))
            .map(|(stack, resource)| ResourceId::of(stack, resource))
            .collect()
    }
}

impl Screen for CoverageScreen {
    fn rows(&self) -> Option<&dyn Rows> {
        Some(&self.list)
    }

    fn rows_mut(&mut self) -> Option<&mut dyn Rows> {
        Some(&mut self.list)
    }

    fn refresh(&mut self, Data { assessment, unmanaged, setup, .. }: Data) {
        // A saved report lacks them.
        let unmanaged = setup.is_connected().then(|| unmanaged.unwrap_or_default());
        let mut reasons: BTreeMap<Option<GapKind>, CoverageCounts> = BTreeMap::new();
        let mut types: BTreeMap<&str, CoverageCounts> = BTreeMap::new();
        for (stack, resource) in self.resources(assessment) {
            let reason = resource.gap.as_ref().map(|gap| gap.kind);
            reasons.entry(reason).or_default().add(stack, resource);
            types.entry(&resource.resource_type).or_default().add(stack, resource);
        }
        let (mut types, sorting) = (Vec::from_iter(types), self.list.cursor.sorting);
        match sorting.order {
            Order::Name => sorting.keep(&mut types),
            _ => sorting.sort(&mut types, |(_, counts)| {
                Reverse(counts.coverage.total - counts.coverage.checked)
            }),
        }
        let types =
            types.into_iter().map(|(name, counts)| (CoverageGroup::Type(name.to_owned()), counts));
        let coverage = reasons.values().map(|counts| counts.coverage).sum();
        let reasons = reasons.into_iter().sorted_by_key(|(kind, _)| kind.is_none());
        let reasons = reasons.map(|(kind, counts)| (CoverageGroup::Reason(kind), counts));
        self.counts_by_group = reasons.chain(types).collect();
        if let Some(listings) = unmanaged.filter(|_| self.shown_stack().is_none())
            && !(listings.is_empty() && self.counts_by_group.is_empty())
        {
            self.counts_by_group.extend(unmanaged_groups(listings));
        }
        self.coverage = coverage;
        let unknown = self.stacks(assessment).filter(|stack| !stack.has_inventory());
        let are_instances = unknown.counts_by(|stack| stack.instance.is_some());
        [self.unknown_stacks, self.unknown_instances] =
            [false, true].map(|it| are_instances.get(&it).copied().unwrap_or(0));
        self.list.fill(
            self.counts_by_group.keys().cloned().collect(),
            self.counts_by_group.len(),
            text,
        );
    }

    fn search(&mut self, _: Data) {
        self.list.search(text);
    }

    fn layout(&self) -> ScreenLayout {
        ScreenLayout::Notes
    }

    fn draw(&self, view: View, canvas: &mut Canvas) {
        view.coverage(canvas, self);
    }

    fn notes(&self, app: &App) -> Notes {
        let mut notes = vec![(Tone::Dim, LEAVES_OUT.to_owned())];
        if self.shown_stack().is_none() {
            notes.extend(app.notes_of(&LISTING).into_iter().chain(app.partial()));
        }
        notes
    }

    fn needs(&self, _: Data) -> Vec<Need> {
        match self.shown_stack() {
            Some(head) => vec![Need::Family(head.clone())],
            None => vec![Need::Unmanaged, Need::AllStacks],
        }
    }

    fn focus<'a>(&self, data: Data<'a>) -> Focus<'a> {
        Focus::of_stack(self.shown_stack().and_then(|id| data.assessment.stack(id)))
    }

    fn about(&self, data @ Data { assessment, .. }: Data, _: DetailForm) -> Page {
        let mut page = Page::default();
        let Some(group) = self.list.selected() else { return page };
        let example = self.counts_by_group.get(group).and_then(|counts| counts.example.as_ref());
        if let CoverageGroup::Unmanaged(_) = group {
            page.text(
                Tone::Dim,
                format!("No template declares these ({}).", unmanaged_state(data)),
            );
            let mut scans = data.unmanaged.into_iter().flatten();
            if let Some(failure) = scans.find_map(|listing| listing.scan.as_ref().err()) {
                page.text(Tone::Warning, data.prose(&failure.message));
            }
        } else if let Some((stack, resource)) = example.and_then(|id| assessment.resource(id)) {
            let label = resource_label(assessment, stack, &resource.logical_id);
            page.text(Tone::Dim, format!("For example {label}"));
            if let Some(gap) = &resource.gap {
                page.text(Tone::Warning, data.prose(&gap.detail));
            }
        } else {
            page.text(Tone::Dim, "AWS or a live read compared each of these with its template.");
        }
        page
    }

    /// A resource that AWS failed to read gets a re-check; one it never reached, a detection.
    fn checks(&self, Data { assessment, setup, .. }: Data, all: bool) -> Vec<CheckJob> {
        let is_read_live = |resource: &Resource| {
            setup.live_reads && live::coverage(&resource.resource_type) == LiveCoverage::Whole
        };
        let retry = |id: ResourceId| {
            let Some((stack, resource)) = assessment.resource(&id) else { return Vec::new() };
            match resource.gap.as_ref().map(|gap| gap.kind).filter(|kind| kind.can_retry()) {
                None if resource.gap.is_some() && is_read_live(resource) => {
                    vec![CheckJob::Resource(id)]
                }
                None => Vec::new(),
                Some(kind) if kind.is_failure() || resource.is_nested_stack() => {
                    CheckJob::for_resource(assessment, &id)
                }
                Some(_) => vec![CheckJob::Stack(stack.id.clone())],
            }
        };
        self.resource_ids(assessment, &self.list.chosen(all)).into_iter().flat_map(retry).collect()
    }

    fn open(&self, data: Data) -> Option<Destination> {
        match self.list.selected()? {
            CoverageGroup::Unmanaged(only) => {
                Some(Destination::Page(PagerContent::Unmanaged(only.clone())))
            }
            group => {
                let ids = self.resource_ids(data.assessment, std::slice::from_ref(group));
                Destination::screen(ResourcesScreen::listing(group.label(), ids))
            }
        }
    }

    #[rustfmt::skip]
    fn hints(&self) -> Hints {
        use Action::*;
        &[
            (Open, "resources"), (Check, "retry"), (CheckAll, "retry all"),
            (Status, "one stack or all"), (Filter, "filter"), (Back, "back"), (Sort, "sort"),
        ]
    }

    fn orders(&self) -> &'static [Order] {
        &[Order::Worst, Order::Name]
    }

    fn offers(&self, action: Action) -> bool {
        action == Action::Status && self.stack.is_some()
    }

    fn perform(&mut self, _: Action, _: Data) {
        self.narrowed ^= true;
    }
}

/// The age of the oldest resource scan, and how many regions have none.
fn unmanaged_state(data: Data) -> String {
    let Some(listings) = data.unmanaged else { return "reading…".to_owned() };
    let oldest = listings.iter().filter_map(|listing| listing.scan.as_ref().ok()?.started_at).min();
    let age = oldest.map(|at| text::age(data.now.duration_since(at).as_secs()));
    let unknown = listings.iter().filter(|listing| listing.scan.is_err()).count();
    let unknown = (unknown > 0).then(|| format!("unknown in {}", text::count(unknown, "region")));
    age.map(|age| format!("scanned {age}")).into_iter().chain(unknown).join(", ")
}

/// The total, then each type with the largest first. What AWS created is left out.
fn unmanaged_groups(listings: &[UnmanagedListing]) -> Vec<(CoverageGroup, CoverageCounts)> {
    let resources = listings.iter().flat_map(|it| &it.scan).flat_map(|scan| &scan.unmanaged);
    let by_type = resources.filter(|it| !it.created_by_aws).counts_by(|it| &it.resource_type);
    let total = (None, by_type.values().sum());
    let types = by_type.into_iter().sorted_by_key(|&(name, count)| (Reverse(count), name));
    let group = |(name, count): (Option<&String>, usize)| {
        let mut counts = CoverageCounts::default();
        counts.coverage.total = count.try_into().unwrap_or(u32::MAX);
        (CoverageGroup::Unmanaged(name.cloned()), counts)
    };
    [total].into_iter().chain(types.map(|(name, count)| (Some(name), count))).map(group).collect()
}

fn text(group: &CoverageGroup, out: &mut String) {
    out.push_str(group.label());
}
