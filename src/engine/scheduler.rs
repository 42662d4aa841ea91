//! Schedules the detections of one account and region, by what has been learned about its limits.
//!
//! Detections start at their ceiling. A throttled one shows only when it ends; the limit then falls
//! to one less than were running when it started, by at most half, and rises by one for every 20
//! that are not throttled. A stack needs four calls, so at most one detection starts for every four
//! calls that the rate allows.
//!
//! Calls go in this order: what a key asked for, which may run two detections over the limit; the
//! search for changes; scans and the rows in view; the resource lists of queued stacks; the
//! dashboard's background reads.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::EngineSettings;
use super::concurrency::{ConcurrencyLimit, JobPermit};
use super::polling::UsualTime;
use crate::aws::{AwsClient, Locked, Pacer, PriorityLevel, WorkPriority};
use crate::model::{Event, Failure, ScopeLimits, StackId};

/// A stack needs at least four calls. If detections start faster than those can be sent, their
/// results wait in the queue, and so does the news that too many are running.
const CALLS_BETWEEN_STARTS: u32 = 4;
/// How many queued stacks may have their resources listed ahead of their detection.
const READ_AHEAD: usize = 80;
/// How often work in a scope asks whether anything there is deploying.
const DEPLOYMENTS_EVERY: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct RegionScheduler {
    pub pacer: Arc<Pacer>,
    pub usual_time: UsualTime,
    pub read_ahead: Semaphore,
    /// The stacks that listings of this scope have shown.
    pub listed: Locked<HashSet<StackId>>,
    /// Why the last listing ended early.
    pub listing_failure: Locked<Option<Failure>>,
    /// AWS's refusal of each resource type that it cannot check.
    pub unsupported_types: Locked<HashMap<String, Failure>>,
    concurrency: ConcurrencyLimit,
    client: AwsClient,
    deployments_seen_at: Locked<Option<Instant>>,
}

impl RegionScheduler {
    pub fn new(client: AwsClient, settings: &EngineSettings) -> Self {
        let limits = settings.remembered.limits.get(client.scope()).copied().unwrap_or_default();
        let pacer = client.pacer();
        if let Some(interval) = limits.call_interval {
            pacer.start_from(interval);
        }
        Self {
            pacer,
            usual_time: UsualTime::new(limits.usual_job_time),
            read_ahead: Semaphore::new(READ_AHEAD),
            listed: Locked::default(),
            listing_failure: Locked::default(),
            unsupported_types: Locked::default(),
            concurrency: ConcurrencyLimit::new(settings.concurrency, limits.detections_at_once),
            client,
            deployments_seen_at: Locked::default(),
        }
    }

    /// Waits until another detection may start.
    pub async fn permit(&self, priority: &WorkPriority) -> JobPermit<'_> {
        let spacing = || match self.client.is_endpoint_down() {
            true => Duration::ZERO,
            false => self.pacer.interval() * CALLS_BETWEEN_STARTS,
        };
        self.concurrency.acquire(priority, spacing).await
    }

    /// The event that tells what is known now that this stack's detection has ended.
    pub fn learned(&self, stack: &StackId, job_time: Duration) -> Event {
        let limits = ScopeLimits {
            call_interval: self.pacer.learned(),
            detections_at_once: self.concurrency.learned(),
            usual_job_time: self.usual_time.learned(),
        };
        Event::Learned { stack: stack.clone(), job_time, limits }
    }

    pub fn client(&self, priority: &WorkPriority) -> AwsClient {
        self.client.with(priority)
    }

    pub fn set_deploying(&self, deploying: bool) {
        *self.deployments_seen_at.lock() = Some(Instant::now());
        self.pacer.set_deploying(deploying);
        self.concurrency.set_deploying(deploying);
    }

    /// Notices deployments that have begun or ended since the scope was listed. Only bulk work
    /// asks, so a key press waits for nothing.
    pub async fn check_deployments(&self, priority: &WorkPriority) {
        if priority.level() != PriorityLevel::Interactive
            && self.claim_deployment_check()
            && let Ok(deploying) =
                self.client(&WorkPriority::new(PriorityLevel::Interactive)).is_any_deploying().await
        {
            self.set_deploying(deploying);
        }
    }

    fn claim_deployment_check(&self) -> bool {
        let mut seen_at = self.deployments_seen_at.lock();
        let due = seen_at.is_some_and(|at| at.elapsed() >= DEPLOYMENTS_EVERY);
        if due {
            *seen_at = Some(Instant::now());
        }
        due
    }
}
