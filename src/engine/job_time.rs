//! Learns when to ask whether a detection is done: late enough that once is mostly enough.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::aws::Locked;

const FIRST_GUESS: Duration = Duration::from_millis(500);
const LONGEST_GUESS: Duration = Duration::from_secs(30);

/// After a poll, the next waits this share of the time so far, within these bounds.
const BACKOFF: f64 = 0.2;
const SHORTEST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(15);
const LONGEST_WATCHED_WAIT: Duration = Duration::from_secs(5);

/// Until a job has ended, each poll puts the others off by this share, so that one at a time
/// scouts ahead for all.
const SCOUTING_STEP: f64 = 0.15;
/// A scout that came too early leaves the next polls to others, whose jobs may be shorter.
const SCOUTING_BACKOFF: f64 = 0.5;
/// From then on a poll that comes too early moves the estimate later, by less as more have ended.
const FIRST_STEP: f64 = 0.12;
const LEAST_STEP: f64 = 0.04;
/// One that finds its job done moves it earlier by this share of a step, so that it settles where
/// four polls in five find their job done.
const EARLIER: f64 = 0.25;
/// A poll counts as on time up to this multiple of its due time.
const PUNCTUAL: f64 = 1.15;
/// The mean time of a job, as a share of a time by which most have ended.
const MEAN: f64 = 0.75;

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

/// The polls of one job.
#[derive(Debug)]
pub(super) struct PollSchedule<'a> {
    job_time: &'a JobTime,
    began: Instant,
    deadline: Duration,
    last_poll: Duration,
    watched: bool,
    /// The estimate that timed the poll under way, which its answer puts to the test.
    tested: Option<Duration>,
}

impl JobTime {
    /// `None` until a job has ended, and where jobs outlast the longest guess.
    pub fn mean(&self) -> Option<Duration> {
        let estimate = self.0.lock();
        (estimate.ended > 0 && estimate.usual < LONGEST_GUESS).then(|| estimate.usual.mul_f64(MEAN))
    }

    /// For a job that has just started. Its last poll is at the `deadline`.
    pub fn schedule(&self, deadline: Duration) -> PollSchedule<'_> {
        let began = Instant::now();
        PollSchedule {
            job_time: self,
            began,
            deadline,
            last_poll: Duration::ZERO,
            watched: false,
            tested: None,
        }
    }
}

impl PollSchedule<'_> {
    /// Waits for the next poll, which what other jobs teach meanwhile can put off. A job that the
    /// user has `watched` is polled eagerly instead.
    pub async fn wait(&mut self, watched: bool) {
        self.watched = watched;
        while let Some(left) = self.time_left() {
            sleep(left).await;
        }
    }

    pub fn answered(&mut self, ended: bool) {
        self.last_poll = self.began.elapsed();
        if self.watched {
            return;
        }
        let mut estimate = self.job_time.0.lock();
        let step = (FIRST_STEP / f64::from(estimate.ended).sqrt()).max(LEAST_STEP);
        let usual = match self.tested {
            _ if estimate.ended == 0 && ended => self.tested.unwrap_or(self.last_poll),
            // A poll that was held up would have found its job done whatever the estimate.
            Some(tested) if ended && self.last_poll > tested.mul_f64(PUNCTUAL) => estimate.usual,
            Some(_) if ended => estimate.usual.mul_f64(1.0 - step * EARLIER),
            Some(_) if estimate.ended > 0 => estimate.usual.mul_f64(1.0 + step),
            _ => estimate.usual,
        };
        estimate.usual = usual.clamp(SHORTEST_WAIT, LONGEST_GUESS);
        estimate.ended = estimate.ended.saturating_add(ended.into());
    }

    pub fn is_overdue(&self) -> bool {
        self.last_poll >= self.deadline
    }

    fn time_left(&mut self) -> Option<Duration> {
        let watched = self.watched;
        let longest = if watched { LONGEST_WATCHED_WAIT } else { LONGEST_WAIT };
        let again =
            |share| self.last_poll + self.last_poll.mul_f64(share).clamp(SHORTEST_WAIT, longest);
        let mut estimate = self.job_time.0.lock();
        let scouting = estimate.ended == 0 && !watched;
        let tested = Some(estimate.usual).filter(|&usual| !watched && usual >= again(BACKOFF));
        let earliest = again(if scouting { SCOUTING_BACKOFF } else { BACKOFF });
        let due = earliest.max(tested.unwrap_or_default()).min(self.deadline);
        let left = due.checked_sub(self.began.elapsed()).filter(|left| !left.is_zero());
        if left.is_none() && scouting && tested.is_some() {
            estimate.usual = estimate.usual.mul_f64(1.0 + SCOUTING_STEP).min(LONGEST_GUESS);
        }
        self.tested = tested;
        left
    }
}
