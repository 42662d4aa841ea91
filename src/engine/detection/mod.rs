//! One stack's detection, from the queue to its results.

mod failure_reason;
mod job;
mod prefetch;
mod results;
mod retry_throttled;
mod unrecorded;

use std::sync::Arc;

use jiff::SignedDuration;
use tokio_util::sync::CancellationToken;

use self::job::DetectionJob;
use self::prefetch::ResourcePrefetch;
use self::results::ResultReader;
use super::context::EngineContext;
use super::inspect::{self, Ticket};
use super::load;
use crate::aws::{AwsClient, WorkPriority};
use crate::model::{Activity, Detection, Event, Failure, ResourceId, StackId, StackSummary};

/// A stack that was listed with nothing live this recently is not described again.
const JUST_LISTED: SignedDuration = SignedDuration::from_secs(10);

/// Emits `Queued` at once. The future returns the `Detected` or `Dequeued` event.
pub(super) fn queue(
    context: Arc<EngineContext>,
    id: StackId,
    priority: WorkPriority,
) -> impl Future<Output = Event> {
    context.emit(Event::Detecting(id.clone(), Activity::Queued));
    let (emptied, ticket) = (context.queue(), Ticket::in_batch(&context, &id));
    async move {
        match detect(&context, &id, &priority, &emptied, ticket).await {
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
    context.emit(Event::Rechecking(ResourceId {
        stack: stack.clone(),
        logical_id: logical_id.clone(),
    }));
    let ticket = Ticket::new(&context, &stack);
    let result = async {
        let client = context.client(&stack).await?;
        if context.listing(&stack).is_some_and(|listing| listing.state.is_deploying()) {
            // The deployment may have ended. If this call fails, it counts as under way.
            let _ = context.refresh_stack(&client, &stack).await;
        }
        let checked = client.recheck(&stack, &logical_id).await?;
        let resources = std::slice::from_ref(&checked);
        inspect::hidden::before_records(&context, &client, &stack, resources).await?;
        Ok(checked)
    };
    let result = result.await;
    let result =
        Box::pin(inspect::after_recheck(&context, &stack, &logical_id, result, ticket)).await;
    Event::Rechecked { stack, logical_id, result: result.map(Box::new), at: context.now() }
}

/// `None` if the queue was emptied first.
async fn detect(
    context: &EngineContext,
    id: &StackId,
    priority: &WorkPriority,
    emptied: &CancellationToken,
    ticket: Ticket,
) -> Result<Option<Detection>, Failure> {
    let scheduler = context.scheduler(id).await?;
    let listing = current_listing(context, &scheduler.client(priority), id).await?;
    if listing.state.has_no_resources() {
        return Ok(Some(Detection { ended_at: context.now(), ..Detection::default() }));
    }
    if context.settings.read_only && context.settings.live_reads {
        let loaded = Event::Loaded(id.clone(), Ok(load::read_stack(context, id, priority).await?));
        inspect::emit_and_inspect(context, loaded, ticket, priority).await;
        return Ok(Some(Detection { ended_at: context.now(), ..Detection::default() }));
    }
    let prefetch = ResourcePrefetch::read(scheduler.clone(), id.clone(), priority.level());
    let job = DetectionJob { context, scheduler: &scheduler, id, emptied, prefetch: &prefetch };
    let Some(outcome) = job.run(priority).await else { return Ok(None) };
    let client = scheduler.client(&outcome.priority);
    let reader = ResultReader { context, scheduler: &scheduler, client, id };
    Ok(Some(Box::pin(reader.finish(outcome, prefetch, ticket)).await))
}

async fn current_listing(
    context: &EngineContext,
    client: &AwsClient,
    id: &StackId,
) -> Result<StackSummary, Failure> {
    let Some(known) = context.listing(id) else { return context.refresh_stack(client, id).await };
    // A stack that awaited review may have been created since. Any other change shows in the
    // reply to `DetectStackDrift`.
    if known.state.has_no_resources() && context.now().duration_since(known.read_at) > JUST_LISTED {
        return Ok(context.refresh_stack(client, id).await.unwrap_or(known));
    }
    Ok(known)
}
