//! Finds how many detections one account and region can run before they throttle each other.
//!
//! The only sign of too many comes when a detection ends, minutes later. So the limit starts at its
//! ceiling, and the number running grows with the rate of calls until that sign comes.

use std::time::Duration;

use tokio::time::Instant;

use crate::aws::{Admission, PriorityLevel, PriorityQueue, WorkPriority};

const DEFAULT_CEILING: usize = 100;
/// What each detection that was not throttled adds to the limit.
const GAIN: f64 = 0.05;
/// One detection can be throttled for reasons of its own, so it cuts the limit at most by this
/// factor.
const DEEPEST_CUT: f64 = 0.5;
/// An interactive detection may exceed the limit by this many, so that it need not wait for
/// minutes.
const INTERACTIVE_EXTRA: usize = 2;

#[derive(Debug)]
pub(super) struct ConcurrencyLimit(PriorityQueue<ConcurrencyState>);

#[derive(Debug)]
struct ConcurrencyState {
    limit: f64,
    ceiling: usize,
    running: usize,
    last_start: Option<Instant>,
    deploying: bool,
}

/// Permission to run one detection, until this is dropped.
#[derive(Debug)]
pub(super) struct JobPermit<'a> {
    owner: &'a ConcurrencyLimit,
    /// How many detections were running once this one had started.
    running: usize,
}

impl ConcurrencyLimit {
    pub fn new(ceiling: Option<usize>, remembered: Option<u32>) -> Self {
        let ceiling = ceiling.unwrap_or(DEFAULT_CEILING).max(1);
        let limit = remembered.map_or(f64::MAX, f64::from).min(ceiling as f64);
        let state =
            ConcurrencyState { limit, ceiling, running: 0, last_start: None, deploying: false };
        Self(PriorityQueue::new(state))
    }

    /// Waits until the limit allows another detection, and `spacing` has passed since the last.
    pub async fn acquire(
        &self,
        priority: &WorkPriority,
        spacing: impl Fn() -> Duration,
    ) -> JobPermit<'_> {
        let running = self.0.wait(priority, |state, level| state.admit(level, spacing())).await;
        JobPermit { owner: self, running }
    }

    /// `None` while nothing has shown that the ceiling is too high.
    pub fn learned(&self) -> Option<u32> {
        self.0.read(|state| (state.limit < state.ceiling as f64).then_some(state.limit as u32))
    }

    pub fn set_deploying(&self, deploying: bool) {
        self.0.update(|state| state.deploying = deploying);
    }
}

impl ConcurrencyState {
    fn admit(&mut self, level: PriorityLevel, spacing: Duration) -> Admission<usize> {
        let is_interactive = level == PriorityLevel::Interactive;
        let allowed = if self.deploying { self.limit / 2.0 } else { self.limit } as usize;
        let extra = if is_interactive { INTERACTIVE_EXTRA } else { 0 };
        if self.running >= (allowed.max(1) + extra).min(self.ceiling) {
            return Admission::Later;
        }
        match self.last_start.map(|at| at + spacing) {
            Some(due) if Instant::now() < due && !is_interactive => Admission::At(due),
            _ => {
                self.last_start = Some(Instant::now());
                self.running += 1;
                Admission::Granted(self.running)
            }
        }
    }
}

impl JobPermit<'_> {
    /// Adjusts the limit by whether AWS throttled any resource inside this detection.
    pub fn finish(self, throttled: bool) {
        let running = self.running as f64;
        self.owner.0.update(|state| {
            if throttled {
                state.limit = state.limit.min((running - 1.0).max(state.limit * DEEPEST_CUT));
            } else {
                state.limit += GAIN;
            }
            state.limit = state.limit.clamp(1.0, state.ceiling as f64);
        });
    }
}

impl Drop for JobPermit<'_> {
    fn drop(&mut self) {
        self.owner.0.update(|state| state.running -= 1);
    }
}
