//! Finds the rate of calls that one service allows in one account and region.

use std::time::Duration;

use tokio::time::Instant;

use super::action::Service;
use super::{Admission, PriorityLevel, PriorityQueue, WorkPriority};

/// In calls a second.
const FIRST_RATE: f64 = 20.0;
const DEFAULT_CEILING: f64 = 50.0;
const LOWEST_RATE: f64 = 1.0;
const CLOUDTRAIL_RATE: f64 = 2.0;
const ROUTE53_RATE: f64 = 5.0;

/// What each answered call adds to the rate, before and after the limit was first met.
const SEARCHING_GAIN: f64 = 0.25;
const PROBING_GAIN: f64 = 0.04;
const AFTER_THROTTLE: f64 = 0.8;

/// The share of the rate that is used while a stack is deploying, and that background reads get.
const WHILE_DEPLOYING: f64 = 0.5;
const IN_BACKGROUND: f64 = 0.25;
/// During a deployment, the rate does not rise for this long after a throttle.
const RESPITE: Duration = Duration::from_secs(60);

/// How far ahead of the pace calls may run, so that a few at once need not wait.
const BURST: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub(super) struct Pacer(PriorityQueue<Pace>);

#[derive(Debug)]
struct Pace {
    rate: f64,
    ceiling: f64,
    burst: Duration,
    deploying: bool,
    throttled_at: Option<Instant>,
    next: Instant,
    next_in_background: Instant,
}

/// Leave to send one call.
#[derive(Clone, Copy, Debug)]
pub(super) struct CallPermit {
    at: Instant,
    /// The pace held it back. Only such a call shows that a higher rate would be of use.
    waited: bool,
}

impl Pacer {
    pub fn new(service: Service, ceiling: Option<f64>) -> Self {
        let published = match service {
            Service::CloudTrail => Some(CLOUDTRAIL_RATE),
            Service::Route53 => Some(ROUTE53_RATE),
            _ => None,
        };
        let asked = ceiling.filter(|&rate| rate > 0.0).map(|rate| rate.clamp(0.001, 1e6));
        let strict = asked.into_iter().chain(published).reduce(f64::min);
        let ceiling = strict.unwrap_or(DEFAULT_CEILING);
        Self(PriorityQueue::new(Pace {
            rate: FIRST_RATE.min(ceiling),
            ceiling,
            burst: if strict.is_some() { Duration::ZERO } else { BURST },
            deploying: false,
            throttled_at: None,
            next: Instant::now(),
            next_in_background: Instant::now(),
        }))
    }

    pub async fn permit(&self, priority: &WorkPriority) -> CallPermit {
        let asked = Instant::now();
        self.0.wait(priority, |pace, level| pace.admit(level, asked)).await
    }

    pub fn answered(&self, permit: CallPermit) {
        self.0.update(|pace| {
            let gain = match pace.throttled_at {
                _ if !permit.waited => 0.0,
                None => SEARCHING_GAIN,
                Some(at) if pace.deploying && at.elapsed() < RESPITE => 0.0,
                Some(_) => PROBING_GAIN,
            };
            pace.rate = (pace.rate + gain).min(pace.ceiling);
        });
    }

    pub fn throttled(&self, permit: CallPermit) {
        self.0.update(|pace| {
            // Calls that were already on their way say nothing about the new rate.
            if pace.throttled_at.is_none_or(|at| at < permit.at) {
                let factor = if pace.deploying { WHILE_DEPLOYING } else { AFTER_THROTTLE };
                pace.rate = (pace.rate * factor).max(LOWEST_RATE).min(pace.ceiling);
                pace.throttled_at = Some(Instant::now());
            }
        });
    }

    pub fn set_deploying(&self, deploying: bool) {
        self.0.update(|pace| pace.deploying = deploying);
    }
}

impl Pace {
    fn admit(&mut self, level: PriorityLevel, asked: Instant) -> Admission<CallPermit> {
        let now = Instant::now();
        let in_background = level == PriorityLevel::Background;
        let mut due = self.next.checked_sub(self.burst).unwrap_or(self.next);
        if in_background {
            due = due.max(self.next_in_background);
        }
        if now < due {
            return Admission::At(due);
        }
        let share = if self.deploying { WHILE_DEPLOYING } else { 1.0 };
        let interval = Duration::from_secs_f64(1.0 / (self.rate * share));
        self.next = self.next.max(now) + interval;
        if in_background {
            let gentle = self.rate.min(FIRST_RATE) * share * IN_BACKGROUND;
            self.next_in_background = now + Duration::from_secs_f64(1.0 / gentle);
        }
        Admission::Granted(CallPermit { at: now, waited: asked < due && !in_background })
    }
}
