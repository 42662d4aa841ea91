//! Finds the rate of calls that one service allows in one account and region.
//!
//! The rate grows quickly until the first call is throttled. After that, each throttled call cuts
//! it, and it grows again: slowly at first, then faster the longer nothing is throttled.

use std::time::Duration;

use tokio::time::Instant;

use super::action::Service;
use super::{Admission, PriorityLevel, PriorityQueue, WorkPriority};

/// Rates are in calls a second.
const FIRST_RATE: f64 = 10.0;
const LOWEST_RATE: f64 = 0.5;
const DEFAULT_CEILING: f64 = 100.0;
const BACKGROUND_CEILING: f64 = 5.0;
const CLOUDTRAIL_RATE: f64 = 2.0;
const ROUTE53_RATE: f64 = 5.0;

/// Before the first throttle each answer adds this, which doubles the rate in 1.4 seconds.
const FIRST_GAIN: f64 = 0.5;
/// After a throttle, the nth answer raises the rate by the share (n / this)². That makes 10% after
/// 90 answers, and twice the rate after 170.
const PROBING_SCALE: f64 = 1500.0;
/// A throttle multiplies the rate by the share of recent calls that got through, in these bounds.
const CUT: (f64, f64) = (0.6, 0.9);
/// This many calls may be sent early, unless the ceiling is the user's or AWS's.
const BURST: u32 = 2;
/// No call is sent earlier than this, because AWS allows no burst at a low rate.
const MOST_EARLY: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub struct Pacer(PriorityQueue<PacerState>);

#[derive(Debug)]
struct PacerState {
    rate: f64,
    /// The rate that an earlier run found, until the first cut. That cut goes only a little below
    /// it.
    remembered: Option<f64>,
    ceiling: f64,
    burst: u32,
    deploying: bool,
    /// When the rate was last cut, and how many calls have been answered since.
    cut_at: Option<Instant>,
    answered: u32,
    next: Instant,
    next_in_background: Instant,
}

/// Permission to send one call.
#[derive(Clone, Copy, Debug)]
pub(super) struct CallPermit {
    at: Instant,
    /// The call waited for its turn, so a higher rate would have been used.
    waited: bool,
}

impl Pacer {
    pub(super) fn new(service: Service, ceiling: Option<f64>) -> Self {
        let published = match service {
            Service::CloudTrail => Some(CLOUDTRAIL_RATE),
            Service::Route53 => Some(ROUTE53_RATE),
            _ => None,
        };
        let asked = ceiling.filter(|&rate| rate > 0.0).map(|rate| rate.clamp(0.001, 1e6));
        let strict = asked.into_iter().chain(published).reduce(f64::min);
        let ceiling = strict.unwrap_or(DEFAULT_CEILING);
        Self(PriorityQueue::new(PacerState {
            rate: FIRST_RATE.min(ceiling),
            remembered: None,
            ceiling,
            burst: if strict.is_some() { 0 } else { BURST },
            deploying: false,
            cut_at: None,
            answered: 0,
            next: Instant::now(),
            next_in_background: Instant::now(),
        }))
    }

    /// Starts from the limit that an earlier run found. It may be out of date, so the rate still
    /// grows until a call is throttled.
    pub fn start_from(&self, interval: Duration) {
        self.0.update(|state| {
            state.set_rate(interval.as_secs_f64().recip());
            state.remembered = Some(state.rate);
        });
    }

    pub(super) async fn permit(&self, priority: &WorkPriority) -> CallPermit {
        let asked = Instant::now();
        self.0.wait(priority, |state, level| state.admit(level, asked)).await
    }

    pub(super) fn answered(&self, permit: CallPermit) {
        self.0.update(|state| {
            state.answered += u32::from(permit.waited);
            let gain = match state.cut_at {
                None => FIRST_GAIN,
                Some(_) if permit.waited => {
                    state.rate * (f64::from(state.answered) / PROBING_SCALE).powi(2)
                }
                Some(_) => 0.0,
            };
            state.set_rate(state.rate + gain);
        });
    }

    pub(super) fn throttled(&self, permit: CallPermit) {
        self.0.update(|state| {
            let answered = f64::from(state.answered);
            let factor = match state.cut_at {
                // It was sent before the last cut, so it says nothing about the new rate.
                Some(at) if at >= permit.at => return,
                Some(_) if !state.deploying => (answered / (answered + 1.0)).clamp(CUT.0, CUT.1),
                _ => CUT.0,
            };
            let lowest = state.remembered.take().map_or(0.0, |rate| rate * CUT.1);
            state.set_rate((state.rate * factor).max(lowest));
            (state.cut_at, state.answered) = (Some(Instant::now()), 0);
            // AWS has no allowance left, so the next call waits a whole interval.
            state.next = Instant::now() + state.interval() + state.early();
        });
    }

    pub fn set_deploying(&self, deploying: bool) {
        self.0.update(|state| state.deploying = deploying);
    }

    /// The time between two calls now.
    pub fn interval(&self) -> Duration {
        self.0.read(PacerState::interval)
    }

    /// Whether a call would be sent at once.
    pub fn is_idle(&self) -> bool {
        self.0.read(|state| state.next <= Instant::now())
    }

    /// The interval that AWS allows, once a call has been throttled or the ceiling is reached.
    pub fn learned(&self) -> Option<Duration> {
        self.0.read(|state| {
            let is_known = state.cut_at.is_some() || state.rate >= state.ceiling;
            is_known.then(|| Duration::from_secs_f64(state.rate.recip()))
        })
    }
}

impl PacerState {
    fn set_rate(&mut self, rate: f64) {
        self.rate = rate.max(LOWEST_RATE).min(self.ceiling);
    }

    /// During a deployment, only half the rate is used.
    fn interval(&self) -> Duration {
        Duration::from_secs_f64(if self.deploying { 2.0 } else { 1.0 } / self.rate)
    }

    /// How long before its turn a call may be sent.
    fn early(&self) -> Duration {
        (self.interval() * self.burst).min(MOST_EARLY)
    }

    fn admit(&mut self, level: PriorityLevel, asked: Instant) -> Admission<CallPermit> {
        let (now, interval) = (Instant::now(), self.interval());
        let in_background = level == PriorityLevel::Background;
        let mut due = self.next.checked_sub(self.early()).unwrap_or(self.next);
        if in_background {
            due = due.max(self.next_in_background);
        }
        if now < due {
            return Admission::At(due);
        }
        self.next = self.next.max(now) + interval;
        if in_background {
            let shortest = Duration::from_secs_f64(1.0 / BACKGROUND_CEILING);
            self.next_in_background = now + shortest.max(interval * 2);
        }
        Admission::Granted(CallPermit { at: now, waited: asked < due && !in_background })
    }
}
