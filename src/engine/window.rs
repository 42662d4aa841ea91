//! Finds how many detections one account and region can run before they throttle each other.

use crate::aws::{Admission, Gate, Rank, Urgency};

const FIRST_SIZE: f64 = 20.0;
const DEFAULT_CEILING: usize = 64;

/// What a clean detection adds until the first one is throttled. After that, a whole window of
/// clean ones adds `PROBING_GAIN`.
const SEARCHING_GAIN: f64 = 0.25;
const PROBING_GAIN: f64 = 0.5;
/// The share of a crowd that proved too large which is tried next.
const AFTER_OVERLOAD: f64 = 0.85;
const WHILE_DEPLOYING: f64 = 0.5;
/// How far a key press may overfill the window, so that it need not wait for a long job to end.
const KEY_ALLOWANCE: usize = 2;

#[derive(Debug)]
pub(super) struct Window(Gate<State>);

#[derive(Debug)]
struct State {
    size: f64,
    ceiling: usize,
    running: usize,
    deploying: bool,
    overloaded: bool,
}

/// A place for one detection, given up when dropped.
#[derive(Debug)]
pub(super) struct Slot<'a> {
    window: &'a Window,
    pub crowd: Crowd,
}

/// How full the window was when a detection began.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crowd {
    running: usize,
    limit: usize,
}

impl Window {
    pub fn new(ceiling: Option<usize>) -> Self {
        let ceiling = ceiling.unwrap_or(DEFAULT_CEILING).max(1);
        let size = FIRST_SIZE.min(ceiling as f64);
        Self(Gate::new(State { size, ceiling, running: 0, deploying: false, overloaded: false }))
    }

    pub async fn enter(&self, urgency: &Urgency) -> Slot<'_> {
        Slot { window: self, crowd: self.0.pass(urgency, State::admit).await }
    }

    /// Learns from whether a detection that ran in `crowd` had resources throttled.
    pub fn learn(&self, crowd: Crowd, throttled: bool) {
        self.0.update(|state| {
            if throttled {
                // One resource may be throttled for reasons of its own, so halve at the most.
                let safe = (crowd.running as f64 * AFTER_OVERLOAD).max(state.size / 2.0);
                state.size = state.size.min(safe).max(1.0);
                state.overloaded = true;
            } else if crowd.running * 2 > crowd.limit && !state.deploying {
                let gain =
                    if state.overloaded { PROBING_GAIN / state.size } else { SEARCHING_GAIN };
                state.size = (state.size + gain).min(state.ceiling as f64);
            }
        });
    }

    pub fn set_deploying(&self, deploying: bool) {
        self.0.update(|state| state.deploying = deploying);
    }
}

impl State {
    fn admit(&mut self, rank: Rank) -> Admission<Crowd> {
        let share = if self.deploying { WHILE_DEPLOYING } else { 1.0 };
        let limit = ((self.size * share) as usize).max(1);
        let allowance = if rank == Rank::Key { KEY_ALLOWANCE } else { 0 };
        if self.running >= (limit + allowance).min(self.ceiling) {
            return Admission::Later;
        }
        self.running += 1;
        Admission::Granted(Crowd { running: self.running, limit })
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.window.0.update(|state| state.running -= 1);
    }
}
