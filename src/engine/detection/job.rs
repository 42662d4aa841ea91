//! Waits for a permit, starts a detection and polls it until it ends.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::prefetch::ResourcePrefetch;
use crate::aws::{DetectionId, DetectionPhase, DetectionResult, PriorityLevel, WorkPriority};
use crate::engine::concurrency::JobPermit;
use crate::engine::context::EngineContext;
use crate::engine::scheduler::RegionScheduler;
use crate::model::{Activity, Cause, Event, Failure, StackId};

/// The waits between tries while another detection is running on the stack.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(15);
/// How many polls in a row may give a status that this program does not know.
const UNKNOWN_STATUS_POLLS: u32 = 5;

pub(super) struct DetectionJob<'a, 'p> {
    pub context: &'a EngineContext,
    pub scheduler: &'a RegionScheduler,
    pub id: &'a StackId,
    pub emptied: &'a CancellationToken,
    pub prefetch: &'p ResourcePrefetch,
}

pub(super) struct JobOutcome<'a> {
    pub started_at: Option<Timestamp>,
    /// With the time from its start to the poll that saw it end.
    pub result: Result<(DetectionResult, Duration), Failure>,
    pub permit: JobPermit<'a>,
    /// For the calls that remain.
    pub priority: WorkPriority,
}

impl<'a> DetectionJob<'a, '_> {
    /// `None` if the queue was emptied before it started.
    pub async fn run(self, queued: &WorkPriority) -> Option<JobOutcome<'a>> {
        let Self { context, scheduler, id, emptied, .. } = self;
        let (mut blocked_at, mut wait) = (None, FIRST_WAIT);
        loop {
            let permit = emptied.run_until_cancelled(scheduler.permit(queued)).await;
            let permit = permit.filter(|_| !emptied.is_cancelled())?;
            // Otherwise every stack of a long queue would go before a row that has just scrolled
            // in.
            let priority = queued.requeued();
            scheduler.check_deployments(&priority).await;
            let mut started_at = None;
            // The scheduler has spaced the starts, so they must not queue behind other calls.
            let started = scheduler.client(&priority.first_in_level()).start_detection(id).await;
            let result = match started {
                Ok(detection) => self.follow(&detection, &priority, &mut started_at).await,
                // Someone else's detection, or our own whose reply was lost. Neither can be polled.
                Err(failure) if failure.cause == Cause::Busy => {
                    let since = *blocked_at.get_or_insert_with(|| {
                        self.announce(Activity::Waiting { since: context.now() });
                        Instant::now()
                    });
                    let left = context.settings.timeout.saturating_sub(since.elapsed());
                    if !left.is_zero() {
                        drop(permit);
                        emptied.run_until_cancelled(sleep(wait.min(left))).await?;
                        wait = wait.mul_f64(1.5).min(LONGEST_WAIT);
                        continue;
                    }
                    let reason = "Another detection was still running on the stack";
                    Err(context.settings.timed_out(reason))
                }
                Err(failure) => Err(failure),
            };
            return Some(JobOutcome { started_at, result, permit, priority });
        }
    }

    async fn follow(
        &self,
        detection: &DetectionId,
        priority: &WorkPriority,
        started_at: &mut Option<Timestamp>,
    ) -> Result<(DetectionResult, Duration), Failure> {
        self.announce(Activity::Detecting { since: self.context.now() });
        self.prefetch.detection_began();
        let client = self.scheduler.client(priority);
        let mut schedule = self.scheduler.usual_time.schedule(self.context.settings.timeout);
        let mut unknown_statuses = 0;
        loop {
            match priority.level() {
                PriorityLevel::Interactive => schedule.wait_interactive().await,
                _ => schedule.wait(|| self.scheduler.pacer.is_idle()).await,
            }
            let poll = client.poll(self.id, detection).await?;
            *started_at = poll.started_at.or(*started_at);
            schedule.answered(matches!(poll.phase, DetectionPhase::Ended(_)));
            match poll.phase {
                DetectionPhase::Ended(result) => return Ok((result, schedule.age())),
                DetectionPhase::Running => unknown_statuses = 0,
                DetectionPhase::Unrecognised(_) if unknown_statuses < UNKNOWN_STATUS_POLLS => {
                    unknown_statuses += 1
                }
                DetectionPhase::Unrecognised(word) => {
                    let message = format!(
                        "AWS says the detection is {word}, which this version of cfndrift does \
                         not know. Look for a newer one."
                    );
                    return Err(Failure::new(Cause::Other, message));
                }
            }
            if schedule.has_timed_out() {
                return Err(self.context.settings.timed_out("The detection was still running"));
            }
        }
    }

    fn announce(&self, activity: Activity) {
        self.context.emit(Event::Detecting(self.id.clone(), activity));
    }
}
