//! The resources of one stack, or those that share a finding or a gap.

mod draw;

use itertools::Itertools;

use super::stack_label;
use crate::model::{
    Assessment, Finding, Resource, ResourceId, ResourceStatus, StackDriftStatus, StackId, Verdict,
};
use crate::tui::app::list::{List, cycle};
use crate::tui::app::search::EXACT_ONLY;

pub const STATUSES: [ResourceStatus; 5] = [
    ResourceStatus::Modified,
    ResourceStatus::Deleted,
    ResourceStatus::Unknown,
    ResourceStatus::NotChecked,
    ResourceStatus::InSync,
];

pub enum ResourceSet {
    Stack(StackId),
    /// Fixed when opened, so that a resource stays to show the result of its re-check.
    Listed {
        title: String,
        resource_ids: Vec<ResourceId>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ResourceSort {
    #[default]
    Worst,
    Name,
    Type,
}

impl ResourceSort {
    pub fn label(self) -> &'static str {
        match self {
            Self::Worst => "worst first",
            Self::Name => "by name",
            Self::Type => "by type",
        }
    }

    pub fn next(self) -> Self {
        cycle(&[Self::Worst, Self::Name, Self::Type], self)
    }
}

pub struct ResourcesScreen {
    pub resource_set: ResourceSet,
    pub list: List<ResourceId>,
    pub status: Option<ResourceStatus>,
    pub order: ResourceSort,
    /// For each of [`STATUSES`].
    pub counts: [usize; STATUSES.len()],
    pub longest_id: usize,
}

impl ResourcesScreen {
    pub fn new(resource_set: ResourceSet) -> Self {
        Self {
            resource_set,
            list: List::default(),
            status: None,
            order: ResourceSort::Worst,
            counts: [0; _],
            longest_id: 0,
        }
    }

    pub fn stack(&self) -> Option<&StackId> {
        match &self.resource_set {
            ResourceSet::Stack(id) => Some(id),
            ResourceSet::Listed { .. } => None,
        }
    }

    pub fn refresh(&mut self, assessment: &Assessment) {
        let mut all: Vec<_> = match &self.resource_set {
            ResourceSet::Stack(id) => (assessment.stack(id).into_iter())
                .flat_map(|stack| stack.resources.iter().map(move |resource| (stack, resource)))
                .collect(),
            ResourceSet::Listed { resource_ids, .. } => {
                resource_ids.iter().filter_map(|it| assessment.resource(it)).collect()
            }
        };
        match self.order {
            ResourceSort::Worst => {
                all.sort_by_cached_key(|&(stack, it)| (sort_key(assessment, it), &stack.scope))
            }
            ResourceSort::Name => all.sort_by_key(|(_, resource)| &resource.logical_id),
            ResourceSort::Type => all.sort_by_key(|(_, resource)| &resource.resource_type),
        }
        self.longest_id = all.iter().map(|(_, it)| it.logical_id.len()).max().unwrap_or(0);
        let counts = all.iter().map(|(_, resource)| shown_status(assessment, resource)).counts();
        self.counts = STATUSES.map(|status| counts.get(&status).copied().unwrap_or(0));
        let rows = all.iter().filter_map(|&(stack, resource)| {
            let resource_id = ResourceId::of(stack, resource);
            let passes =
                self.status.as_ref().is_none_or(|it| *it == shown_status(assessment, resource));
            (passes || self.list.pinned() == Some(&resource_id)).then_some(resource_id)
        });
        self.list.fill(rows.collect(), all.len(), |resource_id, out| {
            *out += &text(assessment, resource_id, &self.resource_set)
        });
    }

    pub fn search(&mut self, assessment: &Assessment) {
        self.list
            .search(|resource_id, out| *out += &text(assessment, resource_id, &self.resource_set));
    }

    /// Filters by the next status that occurs, and after the last by none.
    pub fn cycle_status(&mut self) {
        let present = STATUSES.into_iter().zip(self.counts).filter(|&(_, count)| count > 0);
        self.status = present.map(|(it, _)| it).find(|it| Some(it) > self.status.as_ref());
    }
}

/// The status that a resource is counted under. AWS keeps no record of a nested stack's resource,
/// so that one follows the stack behind it.
pub fn shown_status(assessment: &Assessment, resource: &Resource) -> ResourceStatus {
    let nested = assessment.nested_stack(resource).filter(|_| resource.record().is_none());
    match nested.map(|stack| stack.drift_status) {
        Some(StackDriftStatus::Drifted) => ResourceStatus::Modified,
        Some(StackDriftStatus::Unknown) => ResourceStatus::Unknown,
        Some(StackDriftStatus::InSync | StackDriftStatus::NoAction) => ResourceStatus::InSync,
        _ => resource.shown_status(),
    }
}

/// Sorts first what needs attention, then what is not known, and last what is fine.
fn sort_key(assessment: &Assessment, resource: &Resource) -> impl Ord + use<> {
    let worst = resource.worst_finding();
    let unreported = worst.is_some_and(|it| it.verdict == Verdict::Unreported);
    (
        !resource.needs_attention(),
        !resource.is_unreadable(),
        !unreported,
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
        "{} {} {home}{EXACT_ONLY}{} {}",
        resource.logical_id,
        resource.resource_type,
        resource.physical_id.as_deref().unwrap_or_default(),
        resource.findings.iter().map(|finding| &finding.headline).join(" "),
    )
}
