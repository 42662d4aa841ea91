//! Waits for a place, starts AWS's job and polls it to its end.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::roster::EarlyRoster;
use crate::aws::{DetectionId, Ending, Phase, Rank, Urgency};
use crate::engine::context::Context;
use crate::engine::lane::Lane;
use crate::engine::window::Crowd;
use crate::model::{Activity, Cause, Event, Failure, StackId};

/// The waits between tries while another detection holds the stack.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(15);
/// How many polls in a row may give a status that this program does not know.
const STRANGE_POLLS: u32 = 5;

pub(super) struct Job<'a> {
    pub context: &'a Context,
    pub lane: &'a Lane,
    pub id: &'a StackId,
    pub emptied: &'a CancellationToken,
    pub roster: &'a EarlyRoster,
}

pub(super) struct Outcome {
    pub started_at: Option<Timestamp>,
    pub ending: Result<Ending, Failure>,
    pub crowd: Crowd,
    /// For the calls that remain.
    pub urgency: Urgency,
}

impl Job<'_> {
    /// `None` if the queue was emptied before it started.
    pub async fn run(&self, queued: &Urgency) -> Option<Outcome> {
        let Self { context, lane, id, emptied, .. } = *self;
        let (mut blocked_at, mut wait) = (None, FIRST_WAIT);
        loop {
            let slot = emptied.run_until_cancelled(lane.window.enter(queued, &lane.job_time)).await;
            let slot = slot.filter(|_| !emptied.is_cancelled())?;
            // Else every stack of a long queue would come before a row that has just scrolled in.
            let urgency = queued.renewed();
            lane.mind_deployments(&urgency).await;
            let mut started_at = None;
            // Starts that queued behind other calls would lose the spacing that the window gave them.
            let ending = match lane.link(&urgency.foremost()).start_detection(id).await {
                Ok(detection) => self.follow(&detection, &urgency, &mut started_at).await,
                // It may be someone else's, or our own whose reply was lost. Neither can be polled.
                Err(failure) if failure.cause == Cause::Busy => {
                    let since = *blocked_at.get_or_insert_with(|| {
                        self.announce(Activity::Waiting { since: context.now() });
                        Instant::now()
                    });
                    let left = context.settings.timeout.saturating_sub(since.elapsed());
                    if !left.is_zero() {
                        drop(slot);
                        emptied.run_until_cancelled(sleep(wait.min(left))).await?;
                        wait = wait.mul_f64(1.5).min(LONGEST_WAIT);
                        continue;
                    }
                    Err(context.settings.overdue("Another detection still held the stack"))
                }
                Err(failure) => Err(failure),
            };
            return Some(Outcome { started_at, ending, crowd: slot.crowd, urgency });
        }
    }

    async fn follow(
        &self,
        detection: &DetectionId,
        urgency: &Urgency,
        started_at: &mut Option<Timestamp>,
    ) -> Result<Ending, Failure> {
        self.announce(Activity::Detecting { since: self.context.now() });
        self.roster.detection_began();
        let link = self.lane.link(urgency);
        let mut schedule = self.lane.job_time.schedule(self.context.settings.timeout);
        let mut strange = 0;
        loop {
            schedule.wait(urgency.rank() == Rank::Key).await;
            let poll = link.poll(self.id, detection).await?;
            *started_at = poll.started_at.or(*started_at);
            schedule.answered(matches!(poll.phase, Phase::Ended(_)));
            match poll.phase {
                Phase::Ended(ending) => return Ok(ending),
                Phase::Running => strange = 0,
                Phase::Unrecognised(_) if strange < STRANGE_POLLS => strange += 1,
                Phase::Unrecognised(word) => {
                    let message = format!(
                        "AWS says the detection is {word}, which this version of cfndrift does \
                         not know. Look for a newer one."
                    );
                    return Err(Failure::new(Cause::Other, message));
                }
            }
            if schedule.is_overdue() {
                return Err(self.context.settings.overdue("The detection was still running"));
            }
        }
    }

    fn announce(&self, activity: Activity) {
        self.context.emit(Event::Detecting(self.id.clone(), activity));
    }
}
