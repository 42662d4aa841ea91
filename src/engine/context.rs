//! What the engine's tasks share: the ways into AWS, what has been listed, and the work under way.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use super::Settings;
use super::connect::{self, Home};
use super::lane::Lane;
use super::stack_set::Directory;
use crate::aws::session::Sessions;
use crate::aws::{AwsClient, Conduct, Hub, Locked, Login, Rank, Urgency};
use crate::model::{
    Cause, Event, Failure, ScanStep, ScanStepState, Scope, StackId, StackSetId, StackSummary,
};

/// Work that is not done twice at once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Job {
    ListStacks,
    Load(StackId),
    Detect(StackId),
    Recheck(StackId, String),
    ListStackSets,
    LoadStackSet(StackSetId),
    Run(StackSetId),
}

#[derive(Debug)]
pub(super) struct Context {
    pub settings: Settings,
    pub homes: Vec<Home>,
    pub stack_sets: Directory,
    hub: Arc<Hub>,
    lanes: Locked<HashMap<Scope, Arc<Lane>>>,
    listings: Locked<HashMap<StackId, StackSummary>>,
    jobs: Locked<HashMap<Job, Urgency>>,
    /// Cancelled, and replaced, when the queue is emptied.
    queue: Locked<CancellationToken>,
    runtime: Handle,
    ended: CancellationToken,
}

impl Context {
    pub fn new(sessions: &Sessions, settings: Settings, events: UnboundedSender<Event>) -> Self {
        let Settings { read_only, rate, await_renewal, .. } = settings;
        let hub = Arc::new(Hub::new(Conduct { read_only, rate, await_renewal }, events));
        let home = |profile| Home::new(Login::new(hub.clone(), sessions.clone(), profile));
        Self {
            settings,
            homes: sessions.profiles().into_iter().map(home).collect(),
            stack_sets: Directory::default(),
            hub,
            lanes: Locked::default(),
            listings: Locked::default(),
            jobs: Locked::default(),
            queue: Locked::default(),
            runtime: Handle::current(),
            ended: CancellationToken::new(),
        }
    }

    pub fn emit(&self, event: Event) {
        self.hub.emit(event);
    }

    pub fn report(&self, source: ScanStep, state: ScanStepState) {
        self.emit(Event::Step(source, state));
    }

    /// Reports how reading `source` went, and passes that on.
    pub fn conclude<T>(&self, source: ScanStep, outcome: Result<T, Failure>) -> Result<T, Failure> {
        let failed = |failure: &Failure| ScanStepState::Failed(failure.clone());
        self.report(source, outcome.as_ref().map_or_else(failed, |_| ScanStepState::Done));
        outcome
    }

    pub fn now(&self) -> Timestamp {
        self.hub.now()
    }

    /// Runs `work` until it ends or the engine does.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(self.ended.clone().run_until_cancelled_owned(work));
    }

    pub fn end(&self) {
        self.ended.cancel();
    }

    /// Starts `job` unless it is under way. Its work yields the event that says it is over.
    pub fn start<F>(
        self: &Arc<Self>,
        job: Job,
        rank: Rank,
        work: impl FnOnce(Arc<Self>, Urgency) -> F,
    ) where
        F: Future<Output: Into<Option<Event>>> + Send + 'static,
    {
        let urgency = match self.jobs.lock().entry(job.clone()) {
            Entry::Occupied(running) => return running.get().raise(rank),
            Entry::Vacant(free) => free.insert(Urgency::new(rank)).clone(),
        };
        let (context, work) = (self.clone(), Box::pin(work(self.clone(), urgency)));
        self.spawn(async move {
            let last = work.await.into();
            // Under one lock, so that a request made on seeing the event is never taken for a repeat.
            let mut jobs = context.jobs.lock();
            jobs.remove(&job);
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

    /// The lane of the link's scope. The first link to reach a scope serves it from then on.
    pub fn lane_over(&self, link: AwsClient) -> Arc<Lane> {
        let scope = link.scope().clone();
        let new = || Arc::new(Lane::new(link, self.settings.concurrency));
        self.lanes.lock().entry(scope).or_insert_with(new).clone()
    }

    /// The lane of the account and region that a stack lives in.
    pub async fn lane(&self, id: &StackId) -> Result<Arc<Lane>, Failure> {
        let (scope, _) = id.parts().ok_or_else(|| {
            let message = "This instance has no stack. Deploy the StackSet to it again.";
            Failure::new(Cause::NotFound, message)
        })?;
        if let Some(lane) = self.lanes.lock().get(&scope) {
            return Ok(lane.clone());
        }
        let administrator = self.stack_sets.administrator_of(id);
        Ok(self.lane_over(connect::reach(self, scope, administrator).await?))
    }

    /// A link to the stack's account and region, for work that the user is waiting for.
    pub async fn link(&self, id: &StackId) -> Result<AwsClient, Failure> {
        Ok(self.lane(id).await?.link(&Urgency::new(Rank::Key)))
    }

    pub fn listing(&self, id: &StackId) -> Option<StackSummary> {
        self.listings.lock().get(id).cloned()
    }

    pub fn publish(&self, page: Vec<(StackId, StackSummary)>) {
        if !page.is_empty() {
            self.listings.lock().extend(page.iter().cloned());
            self.emit(Event::Stacks(page));
        }
    }

    /// Reads the stack's state again, and says what it is now.
    pub async fn look(&self, link: &AwsClient, id: &StackId) -> Result<StackSummary, Failure> {
        let listing = link.describe_stack(id).await?;
        self.publish(vec![(id.clone(), listing.clone())]);
        Ok(listing)
    }
}
