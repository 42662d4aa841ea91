//! Reads the results of a detection that has ended, and fills or reports what they lack.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::sleep;

use super::job::JobOutcome;
use super::prefetch::ResourcePrefetch;
use super::{failure_reason, retry_throttled, unrecorded};
use crate::aws::{AwsClient, DetectionResult, PriorityLevel};
use crate::engine::context::EngineContext;
use crate::engine::inspect::{self, Ticket};
use crate::engine::load::{self, ResourceList};
use crate::engine::scheduler::RegionScheduler;
use crate::model::{
    Cause, Detection, Event, Failure, Inventory, ObservedResource, ResourceStatus, StackId,
};
use crate::text;

/// The records can lag behind a detection's status. They are read again after each of these pauses.
const REREAD_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];

pub(super) struct ResultReader<'a> {
    pub context: &'a EngineContext,
    pub scheduler: &'a RegionScheduler,
    pub client: AwsClient,
    pub id: &'a StackId,
}

impl ResultReader<'_> {
    /// Emits `Loaded` even for a detection that failed, since the earlier results are still there.
    pub async fn finish(
        &self,
        outcome: JobOutcome<'_>,
        prefetch: ResourcePrefetch,
        ticket: Ticket,
    ) -> Detection {
        let Self { context, scheduler, id, .. } = *self;
        let JobOutcome { started_at, result, permit, priority } = outcome;
        let failure = result.as_ref().err().cloned();
        let drift = result.as_ref().ok().and_then(|(result, _)| result.drift);
        let mut detection = Detection {
            started_at,
            ended_at: context.now(),
            drift,
            failure,
            ..Detection::default()
        };
        let cause = detection.failure.as_ref().map(|failure| failure.cause);
        if matches!(cause, Some(Cause::Credentials | Cause::NoMemberAccess)) {
            return detection;
        }

        let mut inventory = self.read(prefetch, priority.level(), started_at).await;
        let mut throttled = false;
        if let (Ok((result, job_time)), Ok(inventory)) = (result, &mut inventory) {
            if let Some(reason) = &result.failure_reason {
                failure_reason::attribute(reason, &inventory.resources, &mut detection);
            }
            throttled = retry_throttled::any_throttled(&inventory.resources, &detection);
            permit.finish(throttled);
            context.emit(scheduler.learned(id, job_time));
            self.complete(&result, inventory, &mut detection).await;
        } else {
            // The inspection may wait for the detections that are queued behind this one.
            drop(permit);
        }

        // A failure or a deleted resource may mean that the whole stack has changed or gone, and a
        // re-check changes the drift status that AWS gives the stack.
        let is_suspect = |it: &ObservedResource| {
            it.status() == ResourceStatus::Deleted
                || it.failed_check.as_ref().is_some_and(|it| it.failure.cause != Cause::Unsupported)
        };
        let resources = inventory.as_ref().map_or(&[][..], |it| &it.resources);
        let may_have_changed = throttled
            || detection.failure.is_some()
            || !detection.misses.is_empty()
            || resources.iter().all(|it| it.removed)
            || resources.iter().any(is_suspect)
            || context.listing(id).is_some_and(|listing| listing.state.is_deploying());
        if may_have_changed && self.has_gone().await {
            context.emit(Event::Loaded(id.clone(), Ok(load::no_resources(context))));
            return Detection { ended_at: context.now(), ..Detection::default() };
        }
        if let Ok(read) = &inventory {
            load::find_unlisted_nested(context, read, &priority).await;
            // Single checks may have added records since the first were read.
            let masks =
                inspect::hidden::before_records(context, &self.client, id, &read.resources).await;
            inventory = masks.and(inventory);
        }
        let loaded = Event::Loaded(id.clone(), inventory);
        inspect::emit_and_inspect(context, loaded, ticket, &priority).await;
        detection
    }

    async fn read(
        &self,
        prefetch: ResourcePrefetch,
        level: PriorityLevel,
        started_at: Option<Timestamp>,
    ) -> Result<Inventory, Failure> {
        let (mut list, records) = tokio::join!(
            prefetch.finish(level),
            load::records(self.context, &self.client, self.id)
        );
        let records = records?;
        if started_at.is_some()
            && list.as_ref().is_ok_and(|it| is_outdated(it, &records, started_at))
        {
            list = self.client.inventory(self.id).await;
        }
        match list {
            Ok(list) => Ok(load::join(list, records)),
            Err(failure) => Err(load::emit_records_only(self.context, self.id, records, failure)),
        }
    }

    /// Reads lagging records again, and checks singly the resources that were throttled or have no
    /// record.
    async fn complete(
        &self,
        result: &DetectionResult,
        inventory: &mut Inventory,
        detection: &mut Detection,
    ) {
        let Self { scheduler, ref client, id, .. } = *self;
        for pause in REREAD_PAUSES {
            if discrepancy(result, inventory, detection).is_none() {
                break;
            }
            sleep(pause).await;
            if let Ok((list, records)) = tokio::try_join!(client.inventory(id), client.records(id))
            {
                *inventory = load::join(list, records);
            }
        }
        let still_differs = discrepancy(result, inventory, detection).is_some();
        retry_throttled::recheck_throttled(client, id, &mut inventory.resources, detection).await;
        if detection.failure.is_none() {
            unrecorded::recheck(scheduler, client, id, &mut inventory.resources, detection).await;
        }
        // The single checks may have found the drift that was missing.
        if still_differs {
            detection.failure = discrepancy(result, inventory, detection);
        }
    }

    /// Describes the stack again, and returns whether it no longer has live resources.
    async fn has_gone(&self) -> bool {
        match self.context.refresh_stack(&self.client, self.id).await {
            Ok(stack) if stack.state.is_deploying() => {
                self.scheduler.set_deploying(true);
                false
            }
            Ok(stack) => stack.state.has_no_resources(),
            Err(failure) if failure.cause == Cause::NotFound => {
                self.context.mark_deleted([self.id.clone()]);
                true
            }
            Err(_) => false,
        }
    }
}

/// How the records contradict a detection that did not fail as a whole, if they do.
fn discrepancy(
    result: &DetectionResult,
    inventory: &Inventory,
    detection: &Detection,
) -> Option<Failure> {
    // AWS does not give all its times to the same precision.
    let second = |time: Option<Timestamp>| time.map(Timestamp::as_second);
    let is_old = |it: &&ObservedResource| {
        !it.removed
            && failure_reason::was_checkable(it)
            && !detection.misses.contains_key(&it.logical_id)
            && second(it.checked_at()).is_some_and(|at| Some(at) < second(detection.started_at))
    };
    // The record of a removed resource counts, because AWS may count it.
    let drifted = inventory.resources.iter().filter(|it| it.status().is_drift()).count();
    let what = match inventory.resources.iter().find(is_old) {
        _ if detection.failure.is_some() => return None,
        Some(old) => format!("AWS's record of {} is older than the detection", old.logical_id),
        None if result.drifted_count > drifted => {
            let counted = text::count(result.drifted_count, "drifted resource");
            format!("AWS counts {counted}, but its records show {drifted}")
        }
        None => return None,
    };
    Some(Failure::new(Cause::Other, format!("{what}. Run the detection again.")))
}

/// Whether a deployment may have come between listing the resources and the detection: it checked
/// a resource that the list lacks, or did not check one that the list has.
fn is_outdated(
    (resources, _): &ResourceList,
    records: &[ObservedResource],
    started_at: Option<Timestamp>,
) -> bool {
    let listed: HashSet<&str> = resources.iter().map(|it| it.logical_id.as_str()).collect();
    records.iter().any(|it| listed.contains(&*it.logical_id) != (it.checked_at() >= started_at))
}
