//! One stack's detection, from the queue to its results.

mod complaint;
mod heal;
mod job;
mod roster;

use std::collections::HashSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use tokio_util::sync::CancellationToken;

use self::job::{Job, Outcome};
use self::roster::EarlyRoster;
use super::context::Context;
use super::lane::Lane;
use super::load::{self, Roster};
use crate::aws::{AwsClient, Rank, Urgency};
use crate::model::{
    Activity, Cause, Detection, Event, Failure, Inventory, Resource, StackId, StackSummary,
};

/// A stack that was listed with nothing live this recently is not looked at again.
const JUST_LISTED: SignedDuration = SignedDuration::from_secs(10);

/// Says at once that it is queued, and yields the `Detected` or `Dequeued`.
pub(super) fn queue(
    context: Arc<Context>,
    id: StackId,
    urgency: Urgency,
) -> impl Future<Output = Event> {
    context.emit(Event::Detecting(id.clone(), Activity::Queued));
    let emptied = context.queue();
    async move {
        match detect(&context, &id, &urgency, &emptied).await {
            Ok(Some(detection)) => Event::Detected(id, detection),
            Ok(None) => Event::Dequeued(id),
            Err(failure) => {
                let (ended_at, failure) = (context.now(), Some(failure));
                Event::Detected(id, Detection { ended_at, failure, ..Detection::default() })
            }
        }
    }
}

pub(super) async fn recheck(context: Arc<Context>, stack: StackId, logical_id: String) -> Event {
    let result = async {
        let link = context.link(&stack).await?;
        if context.listing(&stack).is_some_and(|listing| listing.state.is_deploying()) {
            // The deployment may have ended. If that cannot be learnt, it counts as under way.
            let _ = context.look(&link, &stack).await;
        }
        link.recheck(&stack, &logical_id).await
    };
    let result = result.await;
    Event::Rechecked { stack, logical_id, result: result.map(Box::new) }
}

/// `None` if the queue was emptied first.
async fn detect(
    context: &Context,
    id: &StackId,
    urgency: &Urgency,
    emptied: &CancellationToken,
) -> Result<Option<Detection>, Failure> {
    let lane = context.lane(id).await?;
    let listing = current_listing(context, &lane.link(urgency), id).await?;
    if listing.state.has_nothing_live() {
        return Ok(Some(Detection { ended_at: context.now(), ..Detection::default() }));
    }
    let roster = EarlyRoster::read(lane.clone(), id.clone(), urgency.rank());
    let job = Job { context, lane: &lane, id, emptied, roster: &roster };
    let Some(outcome) = job.run(urgency).await else { return Ok(None) };
    let results = Results { context, lane: &lane, link: lane.link(&outcome.urgency), id };
    Ok(Some(Box::pin(results.gather(outcome, roster, &listing)).await))
}

async fn current_listing(
    context: &Context,
    link: &AwsClient,
    id: &StackId,
) -> Result<StackSummary, Failure> {
    let Some(known) = context.listing(id) else { return context.look(link, id).await };
    // A stack that awaited review may have been created since. Any other change, AWS's answer to
    // the start call will tell.
    if known.state.has_nothing_live() && context.now().duration_since(known.read_at) > JUST_LISTED {
        return Ok(context.look(link, id).await.unwrap_or(known));
    }
    Ok(known)
}

struct Results<'a> {
    context: &'a Context,
    lane: &'a Lane,
    link: AwsClient,
    id: &'a StackId,
}

impl Results<'_> {
    /// Sends the `Loaded`: a detection that failed still leaves results, if only the last ones.
    async fn gather(
        &self,
        outcome: Outcome,
        roster: EarlyRoster,
        before: &StackSummary,
    ) -> Detection {
        let Self { context, ref link, id, .. } = *self;
        let Outcome { started_at, ending, crowd, urgency } = outcome;
        let mut detection = Detection { started_at, ..Detection::default() };
        let mut complaint = None;
        match ending {
            Ok(ending) => (detection.drift, complaint) = (ending.drift, ending.complaint),
            Err(failure) => detection.failure = Some(failure),
        }
        detection.ended_at = context.now();
        let cause = detection.failure.as_ref().map(|failure| failure.cause);
        if matches!(cause, Some(Cause::Credentials | Cause::NoMemberAccess)) {
            return detection;
        }

        let mut inventory = self.read(roster, urgency.rank(), started_at).await;
        let resources = inventory.as_mut().map_or(&mut [][..], |it| &mut it.resources[..]);
        if let Some(complaint) = &complaint {
            complaint::attribute(complaint, resources, &mut detection);
        }
        let mut healed = false;
        if cause.is_none() {
            healed = heal::any_throttled(resources, &detection);
            self.lane.window.learn(crowd, healed);
            heal::recheck_throttled(link, id, resources, &mut detection).await;
        }

        // Healing moves AWS's roll-up, and a failure may mean that the stack has changed.
        let changed = matches!(cause, Some(Cause::WrongState | Cause::NotFound))
            || (complaint.is_some() && detection.failure.is_some());
        if (healed || changed || before.state.is_deploying())
            && let Ok(now) = context.look(link, id).await
        {
            if now.state.is_deploying() {
                self.lane.set_deploying(true);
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
        roster: EarlyRoster,
        rank: Rank,
        started_at: Option<Timestamp>,
    ) -> Result<Inventory, Failure> {
        let (mut roster, records) = tokio::join!(roster.finish(rank), self.link.records(self.id));
        let records = records?;
        if started_at.is_some() && roster.as_ref().is_ok_and(|it| misfits(it, &records, started_at))
        {
            roster = self.link.inventory(self.id).await;
        }
        match roster {
            Ok(roster) => Ok(load::join(roster, records)),
            Err(failure) => Err(load::salvage(self.context, self.id, records, failure)),
        }
    }
}

/// Whether a deployment may have come between reading the roster and the detection: that checked
/// a resource which the roster lacks, or passed over one which it has.
fn misfits((resources, _): &Roster, records: &[Resource], started_at: Option<Timestamp>) -> bool {
    let listed: HashSet<&str> = resources.iter().map(|it| it.logical_id.as_str()).collect();
    records.iter().any(|it| listed.contains(&*it.logical_id) != (it.checked_at() >= started_at))
}
