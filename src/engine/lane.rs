//! One account and region, and what has been learnt about how much it can take.

use std::collections::HashSet;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::job_time::JobTime;
use super::window::Window;
use crate::aws::{AwsClient, Locked, Rank, Urgency};
use crate::model::StackId;

/// How many queued stacks may have their inventory read ahead of their detection.
const READ_AHEAD: usize = 80;
/// How often work in a scope asks whether anything there is deploying.
const DEPLOYMENTS_EVERY: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct Lane {
    pub window: Window,
    pub job_time: JobTime,
    pub read_ahead: Semaphore,
    /// The stacks that listings of this scope have shown.
    pub listed: Locked<HashSet<StackId>>,
    link: AwsClient,
    deployments_seen_at: Locked<Option<Instant>>,
}

impl Lane {
    pub fn new(link: AwsClient, concurrency: Option<usize>) -> Self {
        Self {
            window: Window::new(concurrency),
            job_time: JobTime::default(),
            read_ahead: Semaphore::new(READ_AHEAD),
            listed: Locked::default(),
            link,
            deployments_seen_at: Locked::default(),
        }
    }

    pub fn link(&self, urgency: &Urgency) -> AwsClient {
        self.link.with(urgency)
    }

    pub fn set_deploying(&self, deploying: bool) {
        *self.deployments_seen_at.lock() = Some(Instant::now());
        self.link.set_deploying(deploying);
        self.window.set_deploying(deploying);
    }

    /// Notices deployments that have begun or ended since the scope was listed. Only bulk work
    /// asks, so an idle dashboard sends nothing and a key press waits for nothing.
    pub async fn mind_deployments(&self, urgency: &Urgency) {
        if urgency.rank() != Rank::Key
            && self.claim_look()
            && let Ok(deploying) = self.link(&Urgency::new(Rank::Key)).is_any_deploying().await
        {
            self.set_deploying(deploying);
        }
    }

    fn claim_look(&self) -> bool {
        let mut seen_at = self.deployments_seen_at.lock();
        let due = seen_at.is_some_and(|at| at.elapsed() >= DEPLOYMENTS_EVERY);
        if due {
            *seen_at = Some(Instant::now());
        }
        due
    }
}
