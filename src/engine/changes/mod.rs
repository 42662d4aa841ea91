//! Reads CloudTrail's writes, and checks the resources that they name.
//!
//! A [`ChangeSearch`] covers the time since its query's start, and a refresh extends it to now.
//! Each such read is a [`Round`]:
//!
//! 1. `trail` reads the pages of every scope, and starts a task for each write as it arrives.
//! 2. `trace` finds the write's resource: in the `inventories` that are known, and else through
//!    CloudFormation.
//! 3. `check` checks that resource, once however many of the round's writes name it.
//!
//! A write finds its resource in three steps:
//! 1. Its names, ids, ARNs and URLs are looked up in the history and in the stacks that have been
//!    read.
//! 2. CloudFormation is asked which stack has each id.
//! 3. If that finds nothing, the remaining stacks are read. With more than 50 of them, this is
//!    skipped for the services whose calls use CloudFormation's own ids.
//!
//! A call such as `DeleteRolePolicy` names a role, and edits a policy that may be a resource of any
//! stack. So the policies, rules and routes that are declared on it are checked too. So are the
//! resources of its stack whose type is in the call's name, as for `ReplaceNetworkAclEntry`. These
//! get a row only if they have something to show. For a few types, no call has the resource's id.
//! If only other stacks have one of that type, the write is not checked.

mod check;
mod inventories;
mod trace;
mod trail;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use self::inventories::Inventories;
use self::trail::TrailPosition;
use super::context::EngineContext;
use super::inspect::cache::{Moment, ReplyCache};
use super::list_stacks;
use crate::aws::{AwsClient, Locked, PriorityLevel, WorkPriority};
use crate::model::{
    ChangeEvent, ChangeQuery, Event, Failure, Partition, ResourceId, Scope, StackId,
};

const CHECKS_AT_ONCE: usize = 8;

#[derive(Debug)]
pub(super) struct ChangeFeed {
    pub inventories: Inventories,
    current: Locked<Option<Arc<ChangeSearch>>>,
    last_writes: Locked<HashMap<ResourceId, Timestamp>>,
    check_slots: Semaphore,
}

impl ChangeFeed {
    pub fn new(concurrency: Option<usize>) -> Self {
        Self {
            inventories: Inventories::default(),
            current: Locked::default(),
            last_writes: Locked::default(),
            check_slots: Semaphore::new(concurrency.unwrap_or(usize::MAX).min(CHECKS_AT_ONCE)),
        }
    }

    pub fn last_write_to(&self, resource: &ResourceId) -> Option<Timestamp> {
        self.last_writes.lock().get(resource).copied()
    }
}

#[derive(Debug)]
struct ChangeSearch {
    query: ChangeQuery,
    positions: Locked<HashMap<Scope, TrailPosition>>,
    /// For each scope, how long the calls to CloudFormation since the last read take.
    busy: Locked<HashMap<Scope, Duration>>,
}

/// One read of every scope, and the checks that follow from it.
struct Round {
    context: Arc<EngineContext>,
    search: Arc<ChangeSearch>,
    is_refresh: bool,
    /// Its writes were made before this, so no later reply is too old for any of them.
    started: Moment,
    until: Timestamp,
    tasks: TaskTracker,
    owners: ReplyCache<(Scope, String), Result<Option<StackId>, Failure>>,
    /// By stack, and by whether its results are read too.
    loads: ReplyCache<(StackId, bool), Result<(), Failure>>,
    checks: ReplyCache<ResourceId, ()>,
}

/// Replaces the last search at once. The future ends with the last of its checks.
pub(super) fn start(
    context: &Arc<EngineContext>,
    query: ChangeQuery,
) -> impl Future<Output = ()> + use<> {
    let search = ChangeSearch { query, positions: Locked::default(), busy: Locked::default() };
    let (search, mut current) = (Arc::new(search), context.changes.current.lock());
    context.emit(Event::Changes(ChangeEvent::Started(search.query.clone())));
    *current = Some(search.clone());
    Box::pin(Round::new(context, search, false).run())
}

pub(super) fn refresh(context: &Arc<EngineContext>) {
    let search = context.changes.current.lock().clone();
    if let Some(search) = search {
        context.spawn(Box::pin(Round::new(context, search, true).run()));
    }
}

impl Round {
    fn new(context: &Arc<EngineContext>, search: Arc<ChangeSearch>, is_refresh: bool) -> Self {
        Self {
            context: context.clone(),
            search,
            is_refresh,
            started: Moment::now(),
            until: Timestamp::MIN,
            tasks: TaskTracker::new(),
            owners: ReplyCache::default(),
            loads: ReplyCache::default(),
            checks: ReplyCache::default(),
        }
    }

    async fn run(mut self) {
        let context = self.context.clone();
        if self.is_refresh {
            for (scope, pages) in list_stacks::again(&context).await {
                self.count_calls(&scope, pages).await;
            }
        }
        let own = own_clients(&context).await;
        // Only now is the clock known to be AWS's.
        self.until = context.now();
        let (round, own) = (Arc::new(self), with_global_regions(own));
        // The profiles' own accounts need not wait for their stacks to be listed.
        let of_members = async {
            let mut members = with_global_regions(listed_clients(&context).await);
            members.retain(|scope, _| !own.contains_key(scope));
            round.read_all(&members).await
        };
        let (in_own, in_members) = tokio::join!(round.read_all(&own), of_members);
        let of_stacks = std::mem::take(&mut *round.search.busy.lock()).into_values();
        let busiest = of_stacks.fold(in_own.max(in_members), Duration::max);
        let busy_for = if round.is_refresh { busiest } else { Duration::ZERO };
        round.emit(ChangeEvent::Read { busy_for });
        round.tasks.close();
        round.tasks.wait().await;
    }

    /// Returns how long the calls of the busiest scope take.
    async fn read_all(self: &Arc<Self>, trails: &BTreeMap<Scope, Trail>) -> Duration {
        let reads = trails.values().map(|trail| Box::pin(self.read_trail(trail)));
        join_all(reads).await.into_iter().max().unwrap_or_default()
    }

    /// Returns false, and sends nothing, once another search has taken its place.
    fn emit(&self, event: ChangeEvent) -> bool {
        let current = self.context.changes.current.lock();
        let is_current = current.as_ref().is_some_and(|search| Arc::ptr_eq(search, &self.search));
        if is_current {
            self.context.emit(Event::Changes(event));
        }
        is_current
    }

    /// The first read is what the user asked for, so only a refresh counts its calls.
    async fn count_calls(&self, scope: &Scope, calls: u32) {
        if self.is_refresh
            && let Ok(scheduler) = self.context.scheduler_in(scope.clone(), None).await
        {
            let time = scheduler.pacer.interval() * calls;
            *self.search.busy.lock().entry(scope.clone()).or_default() += time;
        }
    }
}

/// Ahead of the rows in view, and behind a key.
fn priority() -> WorkPriority {
    WorkPriority::new(PriorityLevel::Normal).first_in_level()
}

/// The CloudTrail of one account and region.
struct Trail {
    client: AwsClient,
    /// The region is not in scope, and is read only for IAM and the other global services.
    is_only_global: bool,
}

async fn own_clients(context: &EngineContext) -> Vec<AwsClient> {
    let clients = context.profiles.iter().map(async |profile| {
        let scopes = profile.connect(None).await.into_iter().flat_map(|own| own.scopes());
        scopes.map(|scope| profile.login.client(scope)).collect::<Vec<_>>()
    });
    join_all(clients).await.concat()
}

async fn listed_clients(context: &EngineContext) -> Vec<AwsClient> {
    let mut clients = Vec::new();
    for scope in context.listed_scopes().await.iter() {
        let scheduler = context.scheduler_in(scope.clone(), None).await;
        clients.extend(scheduler.map(|scheduler| scheduler.client(&priority())));
    }
    clients
}

fn with_global_regions(clients: Vec<AwsClient>) -> BTreeMap<Scope, Trail> {
    let mut trails = BTreeMap::new();
    for client in clients {
        let Scope { account, region } = client.scope();
        let partition = Partition::of_region(region);
        for global in [partition.iam_region, partition.global_region] {
            let trail = || Trail { client: client.in_region(global), is_only_global: true };
            trails.entry(Scope::new(account.clone(), global)).or_insert_with(trail);
        }
        trails.insert(client.scope().clone(), Trail { client, is_only_global: false });
    }
    trails
}
