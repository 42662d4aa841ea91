//! Collects the engine's events.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;

use super::{FailedCheck, Load, ObservedResource, ObservedStack};
use crate::model::{
    Caller, Cause, ChangeLog, Event, LearnedPacing, OpenFinding, OrganizationalUnit, ResourceDrift,
    ResourceId, ResourceStatus, ScanStep, ScanStepState, StackCalls, StackId, StackSet, StackSetId,
    StackSetSummary,
};

/// What re-checking a resource showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transition {
    /// Its status before the last re-check that changed it.
    pub from: ResourceStatus,
    pub to: ResourceStatus,
    pub at: Timestamp,
}

/// All that has been observed of the stacks in scope.
#[derive(Clone, Debug, Default)]
pub struct Estate {
    pub callers: BTreeSet<Caller>,
    pub steps: BTreeMap<ScanStep, ScanStepState>,
    pub stack_sets: IndexMap<StackSetId, StackSet>,
    pub transitions: BTreeMap<ResourceId, Transition>,
    /// The status of each resource when its running re-check started.
    pub before_recheck: HashMap<ResourceId, ResourceStatus>,
    pub account_names: HashMap<Arc<str>, Arc<str>>,
    /// By account.
    pub units: HashMap<Arc<str>, Arc<[OrganizationalUnit]>>,
    /// In order of arrival. None is ever removed.
    pub stacks: IndexMap<StackId, ObservedStack>,
    pub pacing: LearnedPacing,
    is_reading_history: bool,
    /// By stack. The stack need not have been listed.
    pub open_findings: HashMap<StackId, Vec<OpenFinding>>,
    /// The same, from the report given with `--since`.
    pub reported_findings: HashMap<StackId, Vec<OpenFinding>>,
    pub changes: Arc<ChangeLog>,
    pub calls: HashMap<StackId, StackCalls>,
}

impl Estate {
    /// Whether the history may hold findings that have not been read from it.
    pub fn lacks_history(&self) -> bool {
        self.is_reading_history || self.steps.contains_key(&ScanStep::history())
    }

    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Connected(caller) => drop(self.callers.insert(caller)),
            Event::Accounts(accounts) => {
                self.account_names.extend(accounts.into_iter().map(|it| (it.id, it.name)));
            }
            Event::Units(accounts) => self.units.extend(accounts),
            Event::Step(step, state) => drop(self.steps.insert(step, state)),
            Event::Stacks(page) => {
                page.into_iter().for_each(|(id, it)| self.stack_mut(id).merge_summary(it));
            }
            Event::Loading(id) => {
                let stack = self.stack_mut(id);
                // A failure stays until a read succeeds.
                if stack.load == Load::Idle {
                    stack.load = Load::Loading;
                }
            }
            Event::Loaded(id, Ok(inventory)) => {
                let stack = self.stack_mut(id);
                stack.load = Load::Idle;
                stack.merge_inventory(inventory);
            }
            Event::Loaded(id, Err(failure)) => {
                self.stack_mut(id).load = Load::Failed(Box::new(failure));
            }
            Event::Detecting(id, activity) => self.stack_mut(id).activity = Some(activity),
            Event::Dequeued(id) => self.stack_mut(id).activity = None,
            Event::Detected(id, detection) => {
                let stack = self.stack_mut(id);
                stack.activity = None;
                // Without member access nothing was tried, and the StackSet's record still holds.
                let cause = detection.failure.as_ref().map(|failure| failure.cause);
                let was_tried = cause != Some(Cause::NoMemberAccess) || stack.instance.is_none();
                if was_tried
                    && stack.detection.as_ref().is_none_or(|it| it.ended_at <= detection.ended_at)
                {
                    stack.detection = Some(Box::new(detection));
                }
            }
            Event::Rechecking(id) => {
                let status = self.status(&id);
                self.before_recheck.insert(id, status);
            }
            Event::RecheckFoundDrift(stack, resource) => self.apply_recheck(stack, *resource),
            Event::Rechecked { stack, logical_id, result, at } => match result {
                Ok(resource) => self.apply_recheck(stack, *resource),
                Err(failure) => {
                    let failed_check = Some(Box::new(FailedCheck { failure, at }));
                    let resource = ObservedResource { logical_id, failed_check, ..<_>::default() };
                    self.stack_mut(stack).merge_resource(resource);
                }
            },
            Event::Declared(id, resources) => {
                let stack = self.stack_mut(id);
                for resource in resources {
                    let inspection = stack.inspection_mut(&resource.logical_id);
                    inspection.declared = Some(resource);
                }
            }
            Event::HiddenProperties(id, hidden) => {
                self.stack_mut(id).hidden_properties.extend(Arc::unwrap_or_clone(hidden))
            }
            Event::ConstructPaths(id, paths) => self.stack_mut(id).construct_paths = Some(paths),
            Event::OwnersSearched { stack, logical_id, search } => {
                self.stack_mut(stack).inspection_mut(&logical_id).owners = Some(Box::new(search));
            }
            Event::ReadLive(id, read) => {
                let known = &mut self.stack_mut(id).inspection_mut(&read.declared.logical_id).live;
                if known.as_ref().is_none_or(|known| known.read_at <= read.read_at) {
                    *known = Some(read);
                }
            }
            Event::ReadModels(id, reads) => {
                let stack = self.stack_mut(id);
                for read in reads {
                    let known = &mut stack.inspection_mut(&read.logical_id).model;
                    if known.as_ref().is_none_or(|known| known.read_at <= read.read_at) {
                        *known = Some(read);
                    }
                }
            }
            Event::Compared { stack, diverged } => self.stack_mut(stack).diverged = diverged,
            Event::StackSets(page) => page.into_iter().for_each(|it| self.list_stack_set(it)),
            Event::StackSetLoading(id) => self.change_set(&id, |set| set.load = Load::Loading),
            Event::StackSetDetails(id, details) => {
                self.change_set(&id, |set| set.details = Some(details));
            }
            Event::Instances(page) => {
                for (id, instance) in page {
                    let known = &mut self.stack_mut(id).instance;
                    if known.as_ref().is_none_or(|known| known.read_at <= instance.read_at) {
                        *known = Some(instance);
                    }
                }
            }
            Event::StackSetLoaded(id, result) => self.change_set(&id, |set| {
                set.listed |= result.is_ok();
                set.load = result.map_or_else(|it| Load::Failed(Box::new(it)), |()| Load::Idle);
            }),
            Event::Running(id, run) => self.change_set(&id, |set| set.run = Some(run)),
            Event::Learned { stack, job_time, limits } => {
                self.pacing.limits.extend(stack.parts().map(|(scope, _)| (scope, limits)));
                self.pacing.job_times.insert(stack, job_time);
            }
            Event::Remembered(stacks) => {
                for stack in stacks {
                    let id = stack.id.clone();
                    self.stack_mut(id).remembered = Some(Box::new(stack));
                }
            }
            Event::Changes(change) => Arc::make_mut(&mut self.changes).apply(change),
            Event::Named { resource: ResourceId { stack, logical_id }, call, acts_on_it } => {
                self.calls
                    .entry(stack)
                    .or_default()
                    .entry(logical_id)
                    .or_default()
                    .add(call, acts_on_it);
            }
            Event::ReadingHistory(is_reading) => self.is_reading_history = is_reading,
            Event::HistoryUnreadable(failure) => {
                self.steps.insert(ScanStep::history(), ScanStepState::Failed(failure));
            }
            Event::OpenFindings(id, findings) => drop(self.open_findings.insert(id, findings)),
            Event::Unmanaged(_) | Event::Located { .. } | Event::Answered(_) | Event::Called(_) => {
            }
        }
    }

    pub fn record(&self, stack: &StackId, logical_id: &str) -> Option<&ResourceDrift> {
        self.stacks.get(stack)?.resource(logical_id)?.record.as_deref()
    }

    pub fn open_findings_of(&self, id: &StackId) -> &[OpenFinding] {
        self.open_findings.get(id).map_or(&[], Vec::as_slice)
    }

    fn status(&self, id: &ResourceId) -> ResourceStatus {
        let record = self.record(&id.stack, &id.logical_id);
        record.map_or(ResourceStatus::NotChecked, |record| record.status.clone())
    }

    fn stack_mut(&mut self, id: StackId) -> &mut ObservedStack {
        self.stacks.entry(id).or_default()
    }

    fn list_stack_set(&mut self, summary: StackSetSummary) {
        match self.stack_sets.get_mut(&summary.id) {
            Some(known) if known.summary.read_at <= summary.read_at => known.summary = summary,
            Some(_) => {}
            None => drop(self.stack_sets.insert(summary.id.clone(), StackSet::new(summary))),
        }
    }

    fn change_set(&mut self, id: &StackSetId, change: impl FnOnce(&mut StackSet)) {
        if let Some(set) = self.stack_sets.get_mut(id) {
            change(set);
        }
    }

    fn apply_recheck(&mut self, id: StackId, resource: ObservedResource) {
        let key = ResourceId { stack: id.clone(), logical_id: resource.logical_id.clone() };
        let before = self.before_recheck.remove(&key).unwrap_or_else(|| self.status(&key));
        if let Some(record) = &resource.record {
            let to = record.status.clone();
            let from = match self.transitions.remove(&key) {
                Some(earlier) if earlier.to == to && before == to => earlier.from,
                _ => before,
            };
            let at = record.checked_at.unwrap_or(record.read_at);
            self.transitions.insert(key, Transition { from, to, at });
        }
        self.stack_mut(id).merge_resource(resource);
    }
}
