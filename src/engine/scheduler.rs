//! One account and region, and what has been learnt about how much it can take.

use std::collections::HashSet;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::concurrency::ConcurrencyLimit;
use super::job_time::JobTime;
use crate::aws::{AwsClient, Locked, PriorityLevel, WorkPriority};
use crate::model::StackId;

/// How many queued stacks may have their inventory read ahead of their detection.
const READ_AHEAD: usize = 80;
/// How often work in a scope asks whether anything there is deploying.
const DEPLOYMENTS_EVERY: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct RegionScheduler {
    pub concurrency_limit: ConcurrencyLimit,
    pub job_time: JobTime,
    pub read_ahead: Semaphore,
    /// The stacks that listings of this scope have shown.
    pub listed: Locked<HashSet<StackId>>,
    client: AwsClient,
    deployments_seen_at: Locked<Option<Instant>>,
}

impl RegionScheduler {
    pub fn new(client: AwsClient, concurrency: Option<usize>) -> Self {
        Self {
            concurrency_limit: ConcurrencyLimit::new(concurrency),
            job_time: JobTime::default(),
            read_ahead: Semaphore::new(READ_AHEAD),
            listed: Locked::default(),
            client,
            deployments_seen_at: Locked::default(),
        }
    }

    pub fn client(&self, priority: &WorkPriority) -> AwsClient {
        self.client.with(priority)
    }

    pub fn set_deploying(&self, deploying: bool) {
        *self.deployments_seen_at.lock() = Some(Instant::now());
        self.client.set_deploying(deploying);
        self.concurrency_limit.set_deploying(deploying);
    }

    /// Notices deployments that have begun or ended since the scope was listed. Only bulk work
    /// asks, so an idle dashboard sends nothing and a key press waits for nothing.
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
