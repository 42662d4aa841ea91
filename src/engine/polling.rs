//! Decides when to ask whether a detection has ended.
//!
//! Each scope estimates the *usual time*, by which nine detections in ten have ended. A detection
//! is polled at that time, so one poll is mostly enough. It is also polled earlier if the call
//! would delay no other.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::aws::Locked;

/// The time between two polls of one detection is this share of its age or of the usual time.
const GAP: f64 = 0.1;
const SHORTEST_GAP: Duration = Duration::from_millis(250);
const LONGEST_GAP: Duration = Duration::from_secs(30);
const LONGEST_INTERACTIVE_GAP: Duration = Duration::from_secs(5);
/// Early polls begin at this share of the usual time, or after the longest gap if that is sooner.
const EARLIEST: f64 = 0.4;
/// Until a detection has ended, every poll raises the estimate by this factor. So the detections of
/// a scope share one series of polls, instead of each having its own.
const FIRST_GROWTH: f64 = 1.15;
/// After that, a detection that outlasts the estimate raises it by this share. One that does not
/// lowers it by a ninth of that.
const STEP: f64 = 0.05;

#[derive(Debug)]
pub(super) struct UsualTime(Locked<TimeEstimate>);

#[derive(Clone, Copy, Debug)]
struct TimeEstimate {
    usual: Duration,
    /// A detection has ended, in this run or an earlier one.
    is_measured: bool,
}

/// The polls of one detection. Times are counted from its start.
#[derive(Debug)]
pub(super) struct PollSchedule<'a> {
    shared: &'a UsualTime,
    began: Instant,
    timeout: Duration,
    /// The last poll, or the last early poll that was skipped.
    last: Duration,
    /// When the current poll was due, which may be long before its answer. `None` if it is
    /// interactive and so does not adjust the estimate.
    asked_at: Option<Duration>,
    /// It was still running at the usual time, and has already adjusted the estimate.
    is_slow: bool,
}

impl UsualTime {
    pub fn new(remembered: Option<Duration>) -> Self {
        let usual = remembered.unwrap_or_default().max(SHORTEST_GAP);
        Self(Locked::new(TimeEstimate { usual, is_measured: remembered.is_some() }))
    }

    pub fn learned(&self) -> Option<Duration> {
        let estimate = self.0.lock();
        estimate.is_measured.then_some(estimate.usual)
    }

    /// For a detection that has just started. Its last poll is at the `timeout`.
    pub fn schedule(&self, timeout: Duration) -> PollSchedule<'_> {
        let began = Instant::now();
        PollSchedule {
            shared: self,
            began,
            timeout,
            last: Duration::ZERO,
            asked_at: None,
            is_slow: false,
        }
    }
}

impl PollSchedule<'_> {
    /// Waits for the next poll of a detection that the user is waiting for.
    pub async fn wait_interactive(&mut self) {
        let gap = self.last.mul_f64(GAP * 2.0).clamp(SHORTEST_GAP, LONGEST_INTERACTIVE_GAP);
        sleep((self.last + gap).min(self.timeout).saturating_sub(self.age())).await;
        self.asked_at = None;
    }

    /// Waits for the next poll. The estimate may change meanwhile, so it is read after each sleep.
    pub async fn wait(&mut self, has_spare_calls: impl Fn() -> bool) {
        loop {
            let (estimate, age) = (*self.shared.0.lock(), self.age());
            let due = self.next_poll(estimate).min(self.timeout);
            self.asked_at = Some(age);
            if age < due {
                sleep((due - age).min(LONGEST_GAP)).await;
            } else if !estimate.is_measured {
                let usual = estimate.usual.mul_f64(FIRST_GROWTH);
                self.shared.0.lock().usual = usual.min(estimate.usual + LONGEST_GAP);
                return;
            } else if self.is_slow || age >= estimate.usual.min(self.timeout) || has_spare_calls() {
                return;
            } else {
                self.last = age;
            }
        }
    }

    /// Takes the answer to a poll.
    pub fn answered(&mut self, has_ended: bool) {
        let is_first = std::mem::replace(&mut self.last, self.began.elapsed()).is_zero();
        let Some(asked_at) = self.asked_at.filter(|_| !self.is_slow) else { return };
        let mut estimate = self.shared.0.lock();
        let is_early = asked_at < estimate.usual;
        let factor = match (estimate.is_measured, has_ended) {
            (false, true) => {
                *estimate = TimeEstimate { usual: asked_at, is_measured: true };
                return;
            }
            // It may have ended long before, so the estimate may be far too high.
            (true, true) if is_first && is_early => 1.0 - STEP,
            (true, true) => 1.0 - STEP / 9.0,
            (true, false) if !is_early => {
                self.is_slow = true;
                1.0 + STEP
            }
            (_, false) => return,
        };
        estimate.usual = estimate.usual.mul_f64(factor).max(SHORTEST_GAP);
    }

    pub fn age(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn has_timed_out(&self) -> bool {
        self.last >= self.timeout
    }

    fn next_poll(&self, TimeEstimate { usual, is_measured }: TimeEstimate) -> Duration {
        let after_gap =
            self.last + self.last.max(usual).mul_f64(GAP).clamp(SHORTEST_GAP, LONGEST_GAP);
        if !is_measured {
            after_gap.max(usual)
        } else if self.is_slow {
            after_gap
        } else {
            after_gap.max(usual.mul_f64(EARLIEST).min(LONGEST_GAP)).min(usual)
        }
    }
}
