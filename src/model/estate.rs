//! Everything known about the stacks in scope: the sum of the events so far.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;

use super::{
    Caller, Cause, Event, Failure, Gap, GapKind, Instance, Load, Resource, ResourceStatus,
    ScanStep, ScanStepState, Stack, StackId, StackSet, StackSetId, StackSetSummary, StackSummary,
    Tally, gap,
};

/// Fills in a stack's findings and marks what is accepted. It runs after every change to the
/// stack, so it must leave alone the findings that a record already has.
pub type Judge = Arc<dyn Fn(&mut Stack) + Send + Sync>;

/// What re-checking a resource showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transition {
    /// Its status before the last re-check that changed it.
    pub from: ResourceStatus,
    pub to: ResourceStatus,
    pub at: Timestamp,
}

/// Stacks are never removed, so a position in [`Estate::stacks`] is good for the estate's life.
#[derive(Clone, Default)]
pub struct Estate {
    pub callers: BTreeSet<Caller>,
    pub steps: BTreeMap<ScanStep, ScanStepState>,
    pub stack_sets: IndexMap<StackSetId, StackSet>,
    /// By stack and logical id.
    pub transitions: BTreeMap<(StackId, String), Transition>,
    account_names: HashMap<Arc<str>, Arc<str>>,
    stacks: IndexMap<StackId, Stack>,
    judge: Option<Judge>,
}

impl Estate {
    pub fn new(judge: Judge) -> Self {
        Self { judge: Some(judge), ..Self::default() }
    }

    /// An empty estate with the same judge.
    pub fn emptied(&self) -> Self {
        Self { judge: self.judge.clone(), ..Self::default() }
    }

    /// Judges every stack again, as when the accept rules have changed.
    pub fn set_judge(&mut self, judge: Judge) {
        self.judge = Some(judge);
        for at in 0..self.stacks.len() {
            self.settle(at);
        }
    }

    /// In order of arrival.
    pub fn stacks(&self) -> impl ExactSizeIterator<Item = &Stack> + Clone {
        self.stacks.values()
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

    /// The stacks above this one, nearest first, as far as they are known.
    pub fn ancestors<'a>(&'a self, stack: &'a Stack) -> impl Iterator<Item = &'a Stack> {
        // Far beyond CloudFormation's nesting; it only keeps a cycle in a damaged report finite.
        const DEEPEST: usize = 64;
        let parent = |stack: &Stack| self.stack(stack.parent()?);
        std::iter::successors(parent(stack), move |stack| parent(stack)).take(DEEPEST)
    }

    pub fn account_name(&self, account: &str) -> Option<&str> {
        self.account_names.get(account).map(|name| &**name)
    }

    /// What a person calls the account: its name if that is known, and else its id.
    pub fn account_label<'a>(&'a self, account: &'a str) -> &'a str {
        self.account_name(account).unwrap_or(account)
    }

    pub fn named_accounts(&self) -> usize {
        self.account_names.len()
    }

    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Connected(caller) => drop(self.callers.insert(caller)),
            Event::Accounts(accounts) => {
                self.account_names.extend(accounts.into_iter().map(|it| (it.id, it.name)));
            }
            Event::Step(source, state) => drop(self.steps.insert(source, state)),
            Event::Stacks(page) => {
                page.into_iter().for_each(|(id, listing)| self.list(id, listing));
            }
            Event::Loading(id) => self.change(id, |stack| {
                // A failure stands until a read succeeds.
                if stack.load == Load::Idle {
                    stack.load = Load::Loading;
                }
            }),
            Event::Loaded(id, Ok(inventory)) => self.change(id, |stack| {
                stack.load = Load::Idle;
                stack.merge_inventory(inventory);
            }),
            Event::Loaded(id, Err(failure)) => {
                self.change(id, |stack| stack.load = Load::Failed(Box::new(failure)));
            }
            Event::Detecting(id, activity) => {
                self.change(id, |stack| stack.activity = Some(activity));
            }
            Event::Dequeued(id) => self.change(id, |stack| stack.activity = None),
            Event::Detected(id, detection) => self.change(id, |stack| {
                stack.activity = None;
                // Being unable to reach an instance casts no doubt on what its StackSet records.
                let cause = detection.failure.as_ref().map(|failure| failure.cause);
                if cause == Some(Cause::NoMemberAccess) && stack.instance.is_some() {
                    return;
                }
                if stack.detection.as_ref().is_none_or(|it| it.ended_at <= detection.ended_at) {
                    stack.detection = Some(Box::new(detection));
                }
            }),
            Event::Rechecked { stack, logical_id, result } => match result {
                Ok(resource) => self.recheck(stack, *resource),
                Err(failure) => self.refuse_recheck(stack, logical_id, failure),
            },
            Event::Compared { stack, diverged } => {
                self.change(stack, |stack| stack.diverged = diverged);
            }
            Event::StackSets(page) => page.into_iter().for_each(|it| self.list_stack_set(it)),
            Event::StackSetLoading(id) => self.change_set(&id, |set| set.load = Load::Loading),
            Event::StackSetDetails(id, details) => {
                self.change_set(&id, |set| set.details = Some(details));
            }
            Event::Instances(page) => {
                page.into_iter().for_each(|(id, instance)| self.list_instance(id, instance));
            }
            Event::StackSetLoaded(id, result) => self.change_set(&id, |set| {
                set.listed |= result.is_ok();
                set.load = result.map_or_else(|it| Load::Failed(Box::new(it)), |()| Load::Idle);
            }),
            Event::Running(id, run) => self.change_set(&id, |set| set.run = Some(run)),
            Event::Answered(_) | Event::Called(_) => {}
        }
    }

    /// Changes a stack, new if need be, and derives again what follows from it.
    pub fn change(&mut self, id: StackId, change: impl FnOnce(&mut Stack)) {
        let entry = self.stacks.entry(id);
        let at = entry.index();
        let stack = entry.or_insert_with_key(|id| Stack::new(id.clone()));
        change(stack);
        let parent = stack.parent().cloned();
        self.settle(at);
        if let Some(parent) = parent.and_then(|id| self.position(&id)) {
            self.settle(parent);
        }
    }

    fn list(&mut self, id: StackId, listing: StackSummary) {
        self.change(id, |stack| {
            if stack.summary.as_ref().is_none_or(|known| known.read_at <= listing.read_at) {
                stack.summary = Some(Box::new(listing));
            }
        });
    }

    fn list_instance(&mut self, id: StackId, instance: Instance) {
        self.change(id, |stack| {
            if stack.id.arn().is_none() {
                stack.name = instance.stack_set.name().into();
            }
            stack.scope = instance.scope.clone();
            if stack.instance.as_ref().is_none_or(|known| known.read_at <= instance.read_at) {
                stack.instance = Some(Box::new(instance));
            }
        });
    }

    fn list_stack_set(&mut self, summary: StackSetSummary) {
        match self.stack_sets.get_mut(&summary.id) {
            Some(known) if known.summary.read_at <= summary.read_at => known.summary = summary,
            Some(_) => {}
            None => {
                let set =
                    StackSet { summary, details: None, load: Load::Idle, listed: false, run: None };
                self.stack_sets.insert(set.summary.id.clone(), set);
            }
        }
    }

    fn change_set(&mut self, id: &StackSetId, change: impl FnOnce(&mut StackSet)) {
        if let Some(set) = self.stack_sets.get_mut(id) {
            change(set);
        }
    }

    fn recheck(&mut self, id: StackId, resource: Resource) {
        let known = self.stack(&id).and_then(|stack| stack.resource(&resource.logical_id));
        let before = known.map(Resource::status).unwrap_or_default();
        if let Some(record) = &resource.record {
            let key = (id.clone(), resource.logical_id.clone());
            let to = record.status.clone();
            let from = match self.transitions.remove(&key) {
                Some(earlier) if earlier.to == to && before == to => earlier.from,
                _ => before,
            };
            let at = record.checked_at.unwrap_or(record.read_at);
            self.transitions.insert(key, Transition { from, to, at });
        }
        self.change(id, |stack| stack.merge_resource(resource));
    }

    /// Only a refusal of the type teaches anything: after other failures the old record stands.
    fn refuse_recheck(&mut self, id: StackId, logical_id: String, failure: Failure) {
        if failure.cause == Cause::Unsupported {
            let stated_gap = Some(Gap::stated(GapKind::Unsupported, failure.message));
            let resource = Resource { logical_id, stated_gap, ..Resource::default() };
            self.change(id, |stack| stack.merge_resource(resource));
        }
    }

    fn settle(&mut self, at: usize) {
        let Some((_, stack)) = self.stacks.get_index_mut(at) else { return };
        // Gaps depend on the records' times, which must not in turn depend on the gaps before.
        stack.resources.iter_mut().for_each(|resource| resource.gap = None);
        stack.tally = stack.resources.iter().map(Tally::from).sum();
        let gaps = gap::infer(&self.stacks[at], |arn| {
            self.stack(&StackId::new(arn)).is_some_and(|nested| nested.checked_at().is_some())
        });
        let stack = &mut self.stacks[at];
        stack.resources.iter_mut().zip(gaps).for_each(|(resource, gap)| resource.gap = gap);
        if let Some(judge) = &self.judge {
            judge(stack);
        }
        stack.tally = stack.resources.iter().map(Tally::from).sum();
        stack.drift_status = stack.derive_standing();
    }
}
