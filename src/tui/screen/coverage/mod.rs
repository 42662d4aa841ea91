//! What was not checked, by reason and by resource type, and what is in no stack.

mod draw;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::{Either, Itertools};

use super::Tab;
use crate::catalog::models;
use crate::model::unmanaged::UnmanagedListing;
use crate::model::{Assessment, Coverage, GapKind, Resource, ResourceId, Stack, StackId};
use crate::tui::app::list::{List, RowKey};

/// A row of the Coverage tab. Each resource is in one reason (`None` is checked) and in one type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CoverageGroup {
    Reason(Option<GapKind>),
    Type(String),
    /// The resources that belong to no stack: those of one type, or all of them.
    Unmanaged(Option<String>),
}

impl RowKey for CoverageGroup {}

impl CoverageGroup {
    pub fn label(&self) -> &str {
        match self {
            Self::Reason(None) => "checked",
            Self::Reason(Some(kind)) => kind.label(),
            Self::Type(name) | Self::Unmanaged(Some(name)) => name,
            Self::Unmanaged(None) => "all types",
        }
    }

    pub fn section(&self) -> &'static str {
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
pub struct CoverageCounts {
    pub coverage: Coverage,
    pub gaps: BTreeMap<GapKind, usize>,
    /// How many of the gaps have an inferred reason.
    pub inferred: usize,
    /// How many of the gaps only a live read would close.
    pub readable_live: usize,
    /// One of them, in full.
    pub example: Option<ResourceId>,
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
    pub list: List<CoverageGroup>,
    /// The stack that the user came from, and whether only it and its nested stacks are shown.
    pub stack: Option<StackId>,
    pub narrowed: bool,
    /// The tab to back out to, if the user was inside a stack.
    pub came_from: Option<Tab>,
    pub counts_by_group: IndexMap<CoverageGroup, CoverageCounts>,
    pub coverage: Coverage,
    /// Left out because their inventory is not known.
    pub unknown_stacks: usize,
    pub unknown_instances: usize,
}

impl CoverageScreen {
    pub fn shown_stack(&self) -> Option<&StackId> {
        self.stack.as_ref().filter(|_| self.narrowed)
    }

    pub fn stacks<'a>(&'a self, assessment: &'a Assessment) -> impl Iterator<Item = &'a Stack> {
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

    /// `unmanaged` is empty until it has been read, and `None` in a saved report, which lacks it.
    pub fn refresh(&mut self, assessment: &Assessment, unmanaged: Option<&[UnmanagedListing]>) {
        let mut reasons: BTreeMap<Option<GapKind>, CoverageCounts> = BTreeMap::new();
        let mut types: BTreeMap<&str, CoverageCounts> = BTreeMap::new();
        for (stack, resource) in self.resources(assessment) {
            let reason = resource.gap.as_ref().map(|gap| gap.kind);
            reasons.entry(reason).or_default().add(stack, resource);
            types.entry(&resource.resource_type).or_default().add(stack, resource);
        }
        let types = (types.into_iter())
            .sorted_by_key(|(_, counts)| Reverse(counts.coverage.total - counts.coverage.checked))
            .map(|(name, counts)| (CoverageGroup::Type(name.to_owned()), counts));
        let coverage = reasons.values().map(|counts| counts.coverage).sum();
        let reasons =
            reasons.into_iter().map(|(kind, counts)| (CoverageGroup::Reason(kind), counts));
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

    pub fn search(&mut self) {
        self.list.search(text);
    }

    /// The resources in any of these groups.
    pub fn resource_ids(
        &self,
        assessment: &Assessment,
        groups: &[CoverageGroup],
    ) -> Vec<ResourceId> {
        (self.resources(assessment))
            .filter(|(_, resource)| groups.iter().any(|group| group.holds(resource)))
            .map(|(stack, resource)| ResourceId::of(stack, resource))
            .collect()
    }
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
