//! How fast the simulated AWS is, and how much it allows.

use std::hash::Hash;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::clock::SimulatedTime;
use super::ids;

/// The default is an AWS without limits that answers at once.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The round trip of every call.
    pub latency: Duration,
    /// CloudFormation calls for each account and region, with a burst of one second's worth.
    pub calls_per_second: Option<u32>,
    /// The same for each of IAM, S3, SQS, SNS, Lambda and EC2.
    pub live_calls_per_second: Option<u32>,
    /// The same for Cloud Control.
    pub cloud_control_calls_per_second: Option<u32>,
    /// A detection that takes its account and region past this many loses a fifth of its
    /// resources to `Rate exceeded`.
    pub concurrent_jobs: Option<usize>,
    /// How long a detection, one StackSet instance's share of a run, or a change set takes.
    pub job_time: RangeInclusive<Duration>,
    /// The most rows on a page, where the call itself allows more.
    pub page_size: usize,
    /// Puts an empty page before every page of rows.
    pub empty_pages: bool,
    /// How long checks go on seeing the old value of a resource that was changed.
    pub read_lag: Duration,
    /// How long CloudTrail takes to deliver an event.
    pub trail_delay: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            latency: Duration::ZERO,
            calls_per_second: None,
            live_calls_per_second: None,
            cloud_control_calls_per_second: None,
            concurrent_jobs: None,
            job_time: Duration::from_millis(50)..=Duration::from_millis(150),
            page_size: 100,
            empty_pages: false,
            read_lag: Duration::ZERO,
            trail_delay: Duration::from_mins(2),
        }
    }
}

impl Limits {
    pub(super) fn time_for(&self, job: impl Hash) -> Duration {
        let (shortest, longest) = (*self.job_time.start(), *self.job_time.end());
        shortest + longest.saturating_sub(shortest).mul_f64(ids::rng(job).f64())
    }
}

/// A token bucket that starts full.
#[derive(Debug, Default)]
pub(super) struct TokenBucket {
    spent: f64,
    at: SimulatedTime,
}

impl TokenBucket {
    pub fn take(&mut self, per_second: u32, now: SimulatedTime) -> bool {
        let rate = f64::from(per_second);
        self.spent = (self.spent - now.since(self.at).as_secs_f64() * rate).max(0.0);
        self.at = now;
        // The margin keeps rounding from throttling a caller who keeps exactly to the rate.
        let allowed = self.spent + 1.0 <= rate + 1e-6;
        if allowed {
            self.spent += 1.0;
        }
        allowed
    }
}
