//! Finds how many detections one account and region can run before they throttle each other.

use std::time::Duration;

use tokio::time::Instant;

use super::job_time::JobTime;
use crate::aws::{Admission, PriorityLevel, PriorityQueue, WorkPriority};

const FIRST_SIZE: f64 = 20.0;
const DEFAULT_CEILING: usize = 64;

/// What a clean detection adds to the size, before and after the first one that was throttled.
const SEARCHING_GAIN: f64 = 0.07;
const PROBING_GAIN: f64 = 0.025;
/// The share of a crowd that proved too large which is tried next.
const AFTER_OVERLOAD: f64 = 0.9;
const WHILE_DEPLOYING: f64 = 0.5;

/// A job keeps its slot until it is polled, some time after its end. So once job times are known,
/// it is the spacing of starts that keeps to the size, and there are this many slots to each place.
const SLOTS_A_PLACE: f64 = 1.5;
/// The share of the window that may start at once in spite of the spacing.
const AT_ONCE: f64 = 0.1;
/// How far a key press may overfill the window, so that it need not wait for a long job to end.
const KEY_ALLOWANCE: usize = 2;

#[derive(Debug)]
pub(super) struct ConcurrencyLimit(PriorityQueue<ConcurrencyState>);

#[derive(Debug)]
struct ConcurrencyState {
    /// How many jobs should be running in AWS.
    size: f64,
    /// The most slots, whatever has been learnt.
    ceiling: usize,
    slots: usize,
    next_start: Instant,
    deploying: bool,
    overloaded: bool,
}

/// Leave to run one detection, given up when dropped.
#[derive(Debug)]
pub(super) struct JobPermit<'a> {
    concurrency_limit: &'a ConcurrencyLimit,
    pub occupancy: Occupancy,
}

/// How full the window was when a detection began.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occupancy {
    running: f64,
    places: f64,
}

impl ConcurrencyLimit {
    pub fn new(ceiling: Option<usize>) -> Self {
        let ceiling = ceiling.unwrap_or(DEFAULT_CEILING).max(1);
        Self(PriorityQueue::new(ConcurrencyState {
            size: FIRST_SIZE.min(ceiling as f64),
            ceiling,
            slots: 0,
            next_start: Instant::now(),
            deploying: false,
            overloaded: false,
        }))
    }

    pub async fn enter(&self, priority: &WorkPriority, job_time: &JobTime) -> JobPermit<'_> {
        let occupancy =
            self.0.wait(priority, |state, level| state.admit(level, job_time.mean())).await;
        JobPermit { concurrency_limit: self, occupancy }
    }

    /// Learns from whether a detection that ran in `occupancy` had resources throttled.
    pub fn learn(&self, occupancy: Occupancy, throttled: bool) {
        self.0.update(|state| {
            if throttled {
                // One resource may be throttled for reasons of its own, so halve at the most.
                let safe = (occupancy.running * AFTER_OVERLOAD).max(state.size / 2.0);
                state.size = state.size.min(safe).max(1.0);
                state.overloaded = true;
            } else if occupancy.running * 2.0 > occupancy.places && !state.deploying {
                let gain = if state.overloaded { PROBING_GAIN } else { SEARCHING_GAIN };
                state.size = (state.size + gain).min(state.ceiling as f64);
            }
        });
    }

    pub fn set_deploying(&self, deploying: bool) {
        self.0.update(|state| state.deploying = deploying);
    }
}

impl ConcurrencyState {
    fn admit(&mut self, level: PriorityLevel, job_time: Option<Duration>) -> Admission<Occupancy> {
        let places = (self.size * if self.deploying { WHILE_DEPLOYING } else { 1.0 }).max(1.0);
        let slots = job_time.map_or(places, |_| places * SLOTS_A_PLACE) as usize;
        let allowance = if level == PriorityLevel::Interactive { KEY_ALLOWANCE } else { 0 };
        if self.slots >= (slots + allowance).min(self.ceiling) {
            return Admission::Later;
        }
        // Jobs that start in a wave all run at once, and then leave the window half empty.
        let (now, job_time) = (Instant::now(), job_time.unwrap_or_default());
        let due = self.next_start.checked_sub(job_time.mul_f64(AT_ONCE)).unwrap_or(now);
        if now < due && level != PriorityLevel::Interactive {
            return Admission::At(due);
        }
        self.next_start = self.next_start.max(now) + job_time.div_f64(places);
        self.slots += 1;
        Admission::Granted(Occupancy { running: places.min(self.slots as f64), places })
    }
}

impl Drop for JobPermit<'_> {
    fn drop(&mut self) {
        self.concurrency_limit.0.update(|state| state.slots -= 1);
    }
}
