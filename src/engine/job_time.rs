//! Learns when to ask whether a detection is done: late enough that once is mostly enough.

use std::time::Duration;

use crate::aws::Locked;

const FIRST_GUESS: Duration = Duration::from_millis(500);
const SHORTEST_WAIT: Duration = Duration::from_millis(250);
/// Beyond this, polls are so rare that saving one is worth less than a prompt answer.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// Each further wait is this share of the time so far.
const BACKOFF: f64 = 0.2;

/// A poll that comes too early moves the estimate this much later; less as jobs are seen to end.
const FIRST_STEP: f64 = 0.25;
const LEAST_STEP: f64 = 0.05;
/// One that finds the job done moves it earlier by this share of a step, so that it settles where
/// two polls in three find their job done.
const EARLIER: f64 = 0.5;

#[derive(Debug, Default)]
pub(super) struct JobTime(Locked<Estimate>);

#[derive(Debug)]
struct Estimate {
    usual: Duration,
    ended: u32,
}

impl Default for Estimate {
    fn default() -> Self {
        Self { usual: FIRST_GUESS, ended: 0 }
    }
}

/// When to poll, counted from the start of the job.
#[derive(Clone, Copy, Debug)]
pub(super) struct Due {
    pub after: Duration,
    /// The estimate chose this time, so the answer tests it.
    estimated: bool,
}

impl Due {
    /// With no regard to other jobs, as for one that the user is watching.
    pub fn following(last_poll: Duration) -> Self {
        let wait = last_poll.mul_f64(BACKOFF).clamp(SHORTEST_WAIT, LONGEST_WAIT);
        Self { after: last_poll + wait, estimated: false }
    }
}

impl JobTime {
    /// `last_poll` is zero before the first.
    pub fn next(&self, last_poll: Duration) -> Due {
        let (due, usual) = (Due::following(last_poll), self.0.lock().usual);
        if usual >= due.after { Due { after: usual, estimated: true } } else { due }
    }

    pub fn learn(&self, due: Due, ended: bool) {
        let mut estimate = self.0.lock();
        let step = (FIRST_STEP / f64::from(estimate.ended).max(1.0).sqrt()).max(LEAST_STEP);
        estimate.ended = estimate.ended.saturating_add(ended.into());
        if due.estimated {
            let usual = match ended {
                true => estimate.usual.min(due.after.mul_f64(1.0 - step * EARLIER)),
                false => estimate.usual.max(due.after.mul_f64(1.0 + step)),
            };
            estimate.usual = usual.clamp(SHORTEST_WAIT, LONGEST_WAIT);
        }
    }
}
