//! One stack's detection, from the queue to its results.

mod failure_reason;
mod job;
mod prefetch;
mod retry_throttled;

use std::collections::HashSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use tokio_util::sync::CancellationToken;

use self::job::{DetectionJob, JobOutcome};
use self::prefetch::ResourcePrefetch;
use super::context::EngineContext;
use super::load::{self, ResourceList};
use super::scheduler::RegionScheduler;
use crate::aws::{AwsClient, PriorityLevel, WorkPriority};
use crate::model::{
    Activity, Cause, Detection, Event, Failure, Inventory, ObservedResource, StackId, StackSummary,
};

/// A stack that was listed with nothing live this recently is not looked at again.
const JUST_LISTED: SignedDuration = SignedDuration::from_secs(10);

/// Says at once that it is queued, and yields the `Detected` or `Dequeued`.
pub(super) fn queue(
    context: Arc<EngineContext>,
    id: StackId,
    priority: WorkPriority,
) -> impl Future<Output = Event> {
    context.emit(Event::Detecting(id.clone(), Activity::Queued));
    let emptied = context.queue();
    async move {
        match detect(&context, &id, &priority, &emptied).await {
            Ok(Some(detection)) => Event::Detected(id, detection),
            Ok(None) => Event::Dequeued(id),
            Err(failure) => {
                let (ended_at, failure) = (context.now(), Some(failure));
                Event::Detected(id, Detection { ended_at, failure, ..Detection::default() })
            }
        }
    }
}

pub(super) async fn recheck(
    context: Arc<EngineContext>,
    stack: StackId,
    logical_id: String,
) -> Event {
    let result = async {
        let client = context.client(&stack).await?;
        if context.listing(&stack).is_some_and(|listing| listing.state.is_deploying()) {
            // The deployment may have ended. If that cannot be learnt, it counts as under way.
            let _ = context.refresh_stack(&client, &stack).await;
        }
        client.recheck(&stack, &logical_id).await
    };
    let result = result.await;
    Event::Rechecked { stack, logical_id, result: result.map(Box::new), at: context.now() }
}

/// `None` if the queue was emptied first.
async fn detect(
    context: &EngineContext,
    id: &StackId,
    priority: &WorkPriority,
    emptied: &CancellationToken,
) -> Result<Option<Detection>, Failure> {
    let scheduler = context.scheduler(id).await?;
    let listing = current_listing(context, &scheduler.client(priority), id).await?;
    if listing.state.has_nothing_live() {
        return Ok(Some(Detection { ended_at: context.now(), ..Detection::default() }));
    }
    let resource_list = ResourcePrefetch::read(scheduler.clone(), id.clone(), priority.level());
    let job =
        DetectionJob { context, scheduler: &scheduler, id, emptied, resource_list: &resource_list };
    let Some(outcome) = job.run(priority).await else { return Ok(None) };
    let results = ResultReader {
        context,
        scheduler: &scheduler,
        client: scheduler.client(&outcome.priority),
        id,
    };
    Ok(Some(Box::pin(results.gather(outcome, resource_list, &listing)).await))
}

async fn current_listing(
    context: &EngineContext,
    client: &AwsClient,
    id: &StackId,
) -> Result<StackSummary, Failure> {
    let Some(known) = context.listing(id) else { return context.refresh_stack(client, id).await };
    // A stack that awaited review may have been created since. Any other change, AWS's answer to
    // the start call will tell.
    if known.state.has_nothing_live() && context.now().duration_since(known.read_at) > JUST_LISTED {
        return Ok(context.refresh_stack(client, id).await.unwrap_or(known));
    }
    Ok(known)
}

struct ResultReader<'a> {
    context: &'a EngineContext,
    scheduler: &'a RegionScheduler,
    client: AwsClient,
    id: &'a StackId,
}

impl ResultReader<'_> {
    /// Sends the `Loaded`: a detection that failed still leaves results, if only the last ones.
    async fn gather(
        &self,
        outcome: JobOutcome,
        resource_list: ResourcePrefetch,
        before: &StackSummary,
    ) -> Detection {
        let Self { context, ref client, id, .. } = *self;
        let JobOutcome { started_at, ending, occupancy, priority } = outcome;
        let mut detection = Detection { started_at, ..Detection::default() };
        let mut failure_reason = None;
        match ending {
            Ok(ending) => (detection.drift, failure_reason) = (ending.drift, ending.failure_reason),
            Err(failure) => detection.failure = Some(failure),
        }
        detection.ended_at = context.now();
        let cause = detection.failure.as_ref().map(|failure| failure.cause);
        if matches!(cause, Some(Cause::Credentials | Cause::NoMemberAccess)) {
            return detection;
        }

        let mut inventory = self.read(resource_list, priority.level(), started_at).await;
        let resources = inventory.as_mut().map_or(&mut [][..], |it| &mut it.resources[..]);
        if let Some(failure_reason) = &failure_reason {
            failure_reason::attribute(failure_reason, resources, &mut detection);
        }
        let mut throttled = false;
        if cause.is_none() {
            throttled = retry_throttled::any_throttled(resources, &detection);
            self.scheduler.concurrency_limit.learn(occupancy, throttled);
            retry_throttled::recheck_throttled(client, id, resources, &mut detection).await;
        }

        // Healing moves AWS's roll-up, and a failure may mean that the stack has changed.
        let changed = matches!(cause, Some(Cause::WrongState | Cause::NotFound))
            || (failure_reason.is_some() && detection.failure.is_some());
        if (throttled || changed || before.state.is_deploying())
            && let Ok(now) = context.refresh_stack(client, id).await
        {
            if now.state.is_deploying() {
                self.scheduler.set_deploying(true);
            } else if now.state.has_nothing_live() && detection.failure.is_some() {
                let message = format!("It became {} before it could be checked.", now.state.0);
                detection.failure = Some(Failure::new(Cause::WrongState, message));
            }
        }
        context.emit(Event::Loaded(id.clone(), inventory));
        detection
    }

    async fn read(
        &self,
        resource_list: ResourcePrefetch,
        level: PriorityLevel,
        started_at: Option<Timestamp>,
    ) -> Result<Inventory, Failure> {
        let (mut resource_list, records) =
            tokio::join!(resource_list.finish(level), self.client.records(self.id));
        let records = records?;
        if started_at.is_some()
            && resource_list.as_ref().is_ok_and(|it| is_list_outdated(it, &records, started_at))
        {
            resource_list = self.client.inventory(self.id).await;
        }
        match resource_list {
            Ok(resource_list) => Ok(load::join(resource_list, records)),
            Err(failure) => Err(load::emit_records_only(self.context, self.id, records, failure)),
        }
    }
}

/// Whether a deployment may have come between reading the roster and the detection: that checked
/// a resource which the roster lacks, or passed over one which it has.
fn is_list_outdated(
    (resources, _): &ResourceList,
    records: &[ObservedResource],
    started_at: Option<Timestamp>,
) -> bool {
    let listed: HashSet<&str> = resources.iter().map(|it| it.logical_id.as_str()).collect();
    records.iter().any(|it| listed.contains(&*it.logical_id) != (it.checked_at() >= started_at))
}
