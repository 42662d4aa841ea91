//! Every status, gap and finding. Screens, commands and reports read this and decide nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    About, Caller, ChangeLog, Coverage, Finding, FindingId, Instance, Problem, Reason, Resource,
    ResourceId, ScanStep, ScanStepState, Scope, Stack, StackDriftStatus, StackId, StackSet,
    StackSetId, Transition,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assessment {
    pub callers: BTreeSet<Caller>,
    pub steps: BTreeMap<ScanStep, ScanStepState>,
    pub stack_sets: IndexMap<StackSetId, StackSet>,
    pub transitions: BTreeMap<ResourceId, Transition>,
    pub account_names: HashMap<Arc<str>, Arc<str>>,
    /// In order of arrival. None is ever removed, so a position stays valid.
    pub stacks: IndexMap<StackId, Stack>,
    /// Set by a scan that was not narrowed to some stacks.
    pub full_listing: Option<FullListing>,
    /// Set by a scan that was narrowed by name alone, with the names. It is not saved.
    pub named_listing: Option<(FullListing, Vec<String>)>,
    /// Those of a command or of a saved report, which concern none of its steps and stacks.
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
    pub changes: Arc<ChangeLog>,
    /// Only in a report that the dashboard saved.
    pub undo: BTreeMap<ResourceId, PreparedUndo>,
    /// Each finding says what a deployment would do to it, and only that decides the exit code.
    pub is_predeploy: bool,
}

/// The commands that undo a resource's drift, as one check showed it. They hold no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PreparedUndo {
    pub checked_at: Option<Timestamp>,
    pub commands: Vec<UndoCommand>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UndoCommand {
    pub label: String,
    pub command: String,
    pub warnings: Vec<String>,
}

/// The accounts and regions of which an assessment holds every stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FullListing {
    pub started_at: Timestamp,
    pub scopes: BTreeSet<Scope>,
}

impl FullListing {
    /// Whether a stack that it lacks is gone. A stack's id is never used again, so that is so
    /// unless the stack was seen after the listing began.
    pub fn shows_gone(&self, scope: &Scope, last_seen_at: Timestamp) -> bool {
        self.scopes.contains(scope) && last_seen_at < self.started_at
    }
}

/// A finding, with the resource and the stack that it is in.
#[derive(Clone, Copy, Debug)]
pub struct FindingRef<'a> {
    pub stack: &'a Stack,
    pub resource: &'a Resource,
    pub finding: &'a Finding,
}

impl Assessment {
    pub fn stacks(&self) -> impl ExactSizeIterator<Item = &Stack> + Clone {
        self.stacks.values()
    }

    pub fn existing_stacks(&self) -> impl Iterator<Item = &Stack> + Clone {
        self.stacks().filter(|stack| stack.exists())
    }

    /// Whether nothing could be read of any stack.
    pub fn has_no_result(&self) -> bool {
        self.existing_stacks().all(|stack| stack.error.is_some() && stack.extent.is_none())
    }

    /// The stacks that could not be checked, and that an accept rule excuses.
    pub fn excused_stacks(&self) -> impl Iterator<Item = &Stack> {
        self.stacks().filter(|stack| stack.excused.is_some() && stack.incomplete.is_some())
    }

    /// Positions change, so this is only for an assessment that no screen shows yet.
    pub fn retain_stacks(&mut self, keep: impl Fn(&StackId) -> bool) {
        self.full_listing.take_if(|_| !self.stacks.keys().all(&keep));
        self.stacks.retain(|id, _| keep(id));
        self.transitions.retain(|id, _| keep(&id.stack));
        let instances = self.stacks.values().filter_map(|stack| stack.instance.as_ref());
        let sets: BTreeSet<_> = instances.map(|instance| &instance.stack_set).collect();
        self.stack_sets.retain(|id, _| sets.contains(id));
    }

    /// The coverage of the stacks whose inventory is known, and the number of the others.
    pub fn coverage(&self) -> (Coverage, usize) {
        let unknown = self.existing_stacks().filter(|stack| stack.coverage().is_none()).count();
        (self.existing_stacks().filter_map(Stack::coverage).sum(), unknown)
    }

    pub fn add_problem(&mut self, about: About, reason: impl Into<Reason>) {
        self.problems.push(Problem { about, reason: reason.into() });
    }

    pub fn stack(&self, id: &StackId) -> Option<&Stack> {
        self.stacks.get(id)
    }

    pub fn position(&self, id: &StackId) -> Option<usize> {
        self.stacks.get_index_of(id)
    }

    pub fn stack_at(&self, position: usize) -> Option<&Stack> {
        self.stacks.get_index(position).map(|(_, stack)| stack)
    }

    pub fn resource(&self, id: &ResourceId) -> Option<(&Stack, &Resource)> {
        let stack = self.stack(&id.stack)?;
        Some((stack, stack.resource(&id.logical_id)?))
    }

    pub fn finding(&self, id: &FindingId) -> Option<FindingRef<'_>> {
        let (stack, resource) = self.resource(&id.resource)?;
        let finding = resource.findings.iter().find(|finding| finding.id.key == id.key)?;
        Some(FindingRef { stack, resource, finding })
    }

    /// `None` also if it was prepared for another check than the resource's last.
    pub fn undo_of(&self, stack: &Stack, resource: &Resource) -> Option<&PreparedUndo> {
        let undo = self.undo.get(&ResourceId::of(stack, resource))?;
        (undo.checked_at == resource.last_checked_at()).then_some(undo)
    }

    /// The findings of all the stacks that exist.
    pub fn findings(&self) -> impl Iterator<Item = FindingRef<'_>> {
        self.existing_stacks().flat_map(|stack| {
            stack.resources.iter().flat_map(move |resource| {
                resource.findings.iter().map(move |finding| FindingRef { stack, resource, finding })
            })
        })
    }

    /// The stacks above this one, nearest first, as far as they are known.
    pub fn ancestors<'a>(&'a self, stack: &'a Stack) -> impl Iterator<Item = &'a Stack> {
        // Far beyond CloudFormation's nesting. It only ends a cycle in a damaged report.
        const DEEPEST: usize = 64;
        let parent = |stack: &Stack| self.stack(stack.parent()?);
        std::iter::successors(parent(stack), move |stack| parent(stack)).take(DEEPEST)
    }

    /// The stack and all that is nested in it.
    pub fn family<'a>(&'a self, head: &'a StackId) -> impl Iterator<Item = &'a Stack> {
        self.stacks().filter(move |stack| {
            stack.id == *head || self.ancestors(stack).any(|ancestor| ancestor.id == *head)
        })
    }

    /// The stacks that are nested in each StackSet instance, at any depth. A drift run checks none.
    pub fn nested_in_instances(&self) -> HashMap<&StackId, Vec<&Stack>> {
        let mut nested: HashMap<_, Vec<_>> = HashMap::new();
        for stack in self.existing_stacks() {
            if let Some(instance) = self.ancestors(stack).find(|above| above.instance.is_some()) {
                nested.entry(&instance.id).or_default().push(stack);
            }
        }
        nested
    }

    /// Each instance, with the worst status of it and all that is nested in it.
    pub fn instance_statuses(&self) -> impl Iterator<Item = (&Instance, StackDriftStatus)> {
        let nested = self.nested_in_instances();
        self.stacks().filter_map(move |stack| {
            let instance = stack.instance.as_deref()?;
            let statuses =
                nested.get(&stack.id).into_iter().flatten().map(|nested| nested.drift_status);
            Some((instance, statuses.fold(stack.drift_status, Ord::min)))
        })
    }

    /// The stack behind an `AWS::CloudFormation::Stack` resource, if it has been listed.
    pub fn nested_stack(&self, resource: &Resource) -> Option<&Stack> {
        self.stack(&resource.nested_stack_id()?)
    }

    pub fn account_name(&self, account: &str) -> Option<&str> {
        self.account_names.get(account).map(|name| &**name)
    }

    /// The account's name if that is known, and else its id.
    pub fn account_label<'a>(&'a self, account: &'a str) -> &'a str {
        self.account_name(account).unwrap_or(account)
    }
}
