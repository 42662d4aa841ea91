//! What the engine's tasks share: the profiles, the schedulers, the listed stacks and the running
//! tasks.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::EngineSettings;
use super::changes::ChangeFeed;
use super::connect::{self, ProfileAccount};
use super::inspect::InspectionCaches;
use super::scheduler::RegionScheduler;
use super::stack_set_registry::StackSetRegistry;
use crate::aws::session::Sessions;
use crate::aws::{AwsClient, AwsRuntime, CallPolicy, Locked, Login, PriorityLevel, WorkPriority};
use crate::model::{
    Cause, Event, Failure, ScanStep, ScanStepState, Scope, StackId, StackSetId, StackState,
    StackSummary,
};

/// Identifies a task, so that the same one does not run twice at once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum TaskKey {
    ListStacks,
    Load(StackId),
    Detect(StackId),
    Recheck(StackId, String),
    ReadLive(StackId, String),
    Locate(Scope, String),
    ListStackSets,
    ListUnmanaged,
    LoadStackSet(StackSetId),
    Run(StackSetId),
}

#[derive(Debug)]
pub(super) struct EngineContext {
    pub settings: EngineSettings,
    pub profiles: Vec<ProfileAccount>,
    pub stack_sets: StackSetRegistry,
    pub runtime: Arc<AwsRuntime>,
    pub inspections: InspectionCaches,
    pub changes: ChangeFeed,
    /// The scopes of the last listing. `None` while one that was asked for is under way.
    pub last_listing: watch::Sender<Option<Arc<HashSet<Scope>>>>,
    schedulers: Locked<HashMap<Scope, Arc<RegionScheduler>>>,
    /// Nested stacks that no listing had, and that were found through their parent.
    pub unlisted_nested: Locked<Vec<StackId>>,
    listings: Locked<HashMap<StackId, StackSummary>>,
    tasks: Locked<HashMap<TaskKey, WorkPriority>>,
    /// Cancelled, and replaced, when the queue is emptied.
    queue: Locked<CancellationToken>,
    tokio: Handle,
    ended: CancellationToken,
}

impl EngineContext {
    pub fn new(
        sessions: &Sessions,
        settings: EngineSettings,
        events: UnboundedSender<Event>,
    ) -> Self {
        let EngineSettings { read_only, rate, await_renewal, .. } = settings;
        let runtime =
            Arc::new(AwsRuntime::new(CallPolicy { read_only, rate, await_renewal }, events));
        let connect = |profile| {
            ProfileAccount::new(
                Login::new(runtime.clone(), sessions.clone(), profile),
                settings.regions.clone(),
            )
        };
        Self {
            profiles: sessions.profiles().into_iter().map(connect).collect(),
            changes: ChangeFeed::new(settings.concurrency),
            last_listing: watch::Sender::default(),
            settings,
            stack_sets: StackSetRegistry::default(),
            runtime,
            inspections: InspectionCaches::default(),
            schedulers: Locked::default(),
            unlisted_nested: Locked::default(),
            listings: Locked::default(),
            tasks: Locked::default(),
            queue: Locked::default(),
            tokio: Handle::current(),
            ended: CancellationToken::new(),
        }
    }

    pub fn emit(&self, event: Event) {
        if self.settings.follows_changes {
            self.changes.inventories.observe(&event, |id| self.listing(id));
        }
        self.runtime.emit(event);
    }

    pub fn report(&self, step: ScanStep, state: ScanStepState) {
        self.runtime.report(step, state);
    }

    pub fn now(&self) -> Timestamp {
        self.runtime.now()
    }

    /// Runs `work` until it ends or the engine does.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tokio.spawn(self.ended.clone().run_until_cancelled_owned(work));
    }

    pub fn end(&self) {
        self.ended.cancel();
    }

    /// Starts the task, or raises its priority if it is running. `work` returns its final event.
    pub fn start<F>(
        self: &Arc<Self>,
        key: TaskKey,
        level: PriorityLevel,
        work: impl FnOnce(Arc<Self>, WorkPriority) -> F,
    ) where
        F: Future<Output: Into<Option<Event>>> + Send + 'static,
    {
        let priority = match self.tasks.lock().entry(key.clone()) {
            Entry::Occupied(running) => return running.get().raise(level),
            Entry::Vacant(free) => free.insert(WorkPriority::new(level)).clone(),
        };
        let (context, work) = (self.clone(), Box::pin(work(self.clone(), priority)));
        self.spawn(async move {
            let last = work.await.into();
            // Emit under the lock, so that a request made in response to the event starts a new
            // task.
            let mut tasks = context.tasks.lock();
            tasks.remove(&key);
            last.into_iter().for_each(|event| context.emit(event));
        });
    }

    /// Cancelled when the queue is next emptied.
    pub fn queue(&self) -> CancellationToken {
        self.queue.lock().clone()
    }

    pub fn empty_queue(&self) {
        std::mem::take(&mut *self.queue.lock()).cancel();
    }

    /// The scheduler of the client's scope. It keeps the first client that it is given.
    pub fn scheduler_for(&self, client: AwsClient) -> Arc<RegionScheduler> {
        let scope = client.scope().clone();
        let new = || Arc::new(RegionScheduler::new(client, &self.settings));
        self.schedulers.lock().entry(scope).or_insert_with(new).clone()
    }

    /// The scheduler of the stack's account and region.
    pub async fn scheduler(&self, id: &StackId) -> Result<Arc<RegionScheduler>, Failure> {
        let (scope, _) = id.parts().ok_or_else(|| {
            let message = "This instance has no stack. Deploy the StackSet to it again.";
            Failure::new(Cause::NotFound, message)
        })?;
        self.scheduler_in(scope, self.stack_sets.administrator_of(id)).await
    }

    /// A member account is reached from `administrator`, if that is given.
    pub async fn scheduler_in(
        &self,
        scope: Scope,
        administrator: Option<Arc<Login>>,
    ) -> Result<Arc<RegionScheduler>, Failure> {
        if let Some(scheduler) = self.schedulers.lock().get(&scope) {
            return Ok(scheduler.clone());
        }
        Ok(self.scheduler_for(connect::reach(&self.profiles, scope, administrator).await?))
    }

    /// A client for the stack's account and region, for work that the user is waiting for.
    pub async fn client(&self, id: &StackId) -> Result<AwsClient, Failure> {
        Ok(self.scheduler(id).await?.client(&WorkPriority::new(PriorityLevel::Interactive)))
    }

    /// A client for each region of the account that has been reached.
    pub fn clients_in(&self, account: &str, priority: &WorkPriority) -> Vec<AwsClient> {
        let schedulers = self.schedulers.lock();
        let in_account = schedulers.iter().filter(|(scope, _)| &*scope.account == account);
        in_account.map(|(_, scheduler)| scheduler.client(priority)).collect()
    }

    pub fn listing(&self, id: &StackId) -> Option<StackSummary> {
        self.listings.lock().get(id).cloned()
    }

    /// Waits until the selected stacks have been listed.
    pub async fn listed_scopes(&self) -> Arc<HashSet<Scope>> {
        let mut listings = self.last_listing.subscribe();
        let listing = listings.wait_for(Option::is_some).await.ok();
        listing.and_then(|listing| listing.clone()).unwrap_or_default()
    }

    pub fn publish(&self, page: Vec<(StackId, StackSummary)>) {
        if !page.is_empty() {
            self.listings.lock().extend(page.iter().cloned());
            self.emit(Event::Stacks(page));
        }
    }

    /// Publishes these stacks as DELETE_COMPLETE.
    pub fn mark_deleted(&self, gone: impl IntoIterator<Item = StackId>) {
        let deleted = |id: StackId| {
            let state = StackState("DELETE_COMPLETE".to_owned());
            let last = self.listing(&id).unwrap_or_default();
            (id, StackSummary { state, state_reason: None, read_at: self.now(), ..last })
        };
        self.publish(gone.into_iter().map(deleted).collect());
    }

    /// Describes the stack again, and publishes and returns its summary.
    pub async fn refresh_stack(
        &self,
        client: &AwsClient,
        id: &StackId,
    ) -> Result<StackSummary, Failure> {
        let listing = client.describe_stack(id).await?;
        self.publish(vec![(id.clone(), listing.clone())]);
        Ok(listing)
    }
}
