//! The StackSets and instances that have been listed, so that a request needs only an id.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::Notify;

use crate::aws::{AwsClient, Locked, Login};
use crate::model::{
    Cause, Failure, Instance, Operation, Scope, StackId, StackSetId, StackSetSummary,
};

#[derive(Debug, Default)]
pub(super) struct StackSetRegistry {
    sets: Locked<HashMap<StackSetId, KnownStackSet>>,
    instances: Locked<HashMap<StackId, Arc<Instance>>>,
    /// The instances whose resources have been loaded. They are loaded again after a new run.
    opened: Locked<HashSet<StackId>>,
    /// Why each of these instances could not be read in its own account.
    unreached: Locked<HashMap<StackId, Failure>>,
}

/// A StackSet, and a client for its administrator's account.
#[derive(Clone, Debug)]
pub(super) struct KnownStackSet {
    pub summary: StackSetSummary,
    pub login: Arc<Login>,
    pub client: AwsClient,
    pub template: Option<Arc<str>>,
    pub parameters: Arc<HashMap<String, String>>,
    /// Its latest drift runs, newest first.
    pub runs: Arc<[Operation]>,
    /// Why a drift run has no result for the instance in a scope.
    pub unchecked: Arc<HashMap<Scope, String>>,
    /// Tells the task that follows its drift run to stop the run.
    pub stop: Arc<Notify>,
}

impl StackSetRegistry {
    pub fn admit(&self, summary: &StackSetSummary, login: &Arc<Login>, client: &AwsClient) {
        self.sets.lock().entry(summary.id.clone()).or_insert_with(|| KnownStackSet {
            summary: summary.clone(),
            login: login.clone(),
            client: client.clone(),
            template: None,
            parameters: Arc::default(),
            runs: Arc::default(),
            unchecked: Arc::default(),
            stop: Arc::default(),
        });
    }

    pub fn get(&self, id: &StackSetId) -> Result<KnownStackSet, Failure> {
        self.sets.lock().get(id).cloned().ok_or_else(|| {
            let message = format!("StackSet {} has not been listed. Reload.", id.name());
            Failure::new(Cause::NotFound, message)
        })
    }

    pub fn update(&self, id: &StackSetId, change: impl FnOnce(&mut KnownStackSet)) {
        self.sets.lock().get_mut(id).map(change).unwrap_or_default()
    }

    /// Puts the run that is being followed first among the set's.
    pub fn note_run(&self, id: &StackSetId, run: &Operation) {
        self.update(id, |set| {
            let earlier = set.runs.iter().filter(|it| it.id != run.id);
            set.runs = std::iter::once(run).chain(earlier).cloned().collect();
        });
    }

    pub fn run_under_way(&self, id: &StackSetId) -> Option<String> {
        self.get(id).ok()?.runs.iter().find(|run| run.is_under_way()).map(|run| run.id.clone())
    }

    pub fn stop(&self, id: &StackSetId) {
        self.update(id, |set| set.stop.notify_one());
    }

    pub fn place(&self, page: &[(StackId, Arc<Instance>)]) {
        self.instances.lock().extend(page.iter().cloned());
    }

    /// Removes and returns the set's instances that were not in the listing that `began` then.
    pub fn take_unlisted(&self, set: &StackSetId, began: Timestamp) -> Vec<(StackId, Scope)> {
        let mut instances = self.instances.lock();
        let gone = instances.extract_if(|_, it| it.stack_set == *set && it.read_at < began);
        gone.map(|(id, instance)| (id, instance.scope.clone())).collect()
    }

    pub fn each_instance(&self, set: &StackSetId, mut visit: impl FnMut(&Instance)) {
        self.instances.lock().values().filter(|it| it.stack_set == *set).for_each(|it| visit(it));
    }

    /// Sorted by id.
    pub fn instances(&self, set: &StackSetId, which: impl Fn(&Instance) -> bool) -> Vec<StackId> {
        let instances = self.instances.lock();
        let chosen = instances.iter().filter(|(_, it)| it.stack_set == *set && which(it));
        let mut ids: Vec<_> = chosen.map(|(id, _)| id.clone()).collect();
        ids.sort();
        ids
    }

    pub fn opened_instances(&self, set: &StackSetId) -> Vec<StackId> {
        let mut ids = self.instances(set, |_| true);
        ids.retain(|id| self.opened.lock().contains(id));
        ids
    }

    /// `None` for a stack that is no known instance.
    pub fn open_instance(&self, id: &StackId) -> Option<Arc<Instance>> {
        let instance = self.instances.lock().get(id)?.clone();
        self.opened.lock().insert(id.clone());
        Some(instance)
    }

    pub fn note_access(&self, id: &StackId, failure: Option<Failure>) {
        match failure {
            Some(failure) => self.unreached.lock().insert(id.clone(), failure),
            None => self.unreached.lock().remove(id),
        };
    }

    /// For the set's deployed instances, in the order of their ids.
    pub fn access_failures(&self, set: &StackSetId) -> Vec<Failure> {
        let (ids, unreached) =
            (self.instances(set, Instance::has_succeeded), self.unreached.lock());
        ids.iter()
            .filter(|id| id.arn().is_some())
            .filter_map(|id| unreached.get(id).cloned())
            .collect()
    }

    pub fn administrator_of(&self, id: &StackId) -> Option<Arc<Login>> {
        let set = self.instances.lock().get(id)?.stack_set.clone();
        Some(self.sets.lock().get(&set)?.login.clone())
    }
}
