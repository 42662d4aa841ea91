//! The time of day, on a clock that follows tokio's so that tests can pause it.

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::Locked;

/// Replies are merged by these times, so each is later than the one before.
#[derive(Debug)]
pub(super) struct MonotonicClock {
    started: (Timestamp, Instant),
    last: Locked<Timestamp>,
}

impl MonotonicClock {
    pub fn start() -> Self {
        Self { started: (Timestamp::now(), Instant::now()), last: Locked::default() }
    }

    pub fn now(&self) -> Timestamp {
        let (wall, instant) = self.started;
        // The monotonic clock stops while a laptop sleeps.
        let now = wall.checked_add(instant.elapsed()).unwrap_or(wall).max(Timestamp::now());
        let mut last = self.last.lock();
        *last = now.max(last.checked_add(SignedDuration::from_nanos(1)).unwrap_or(now));
        *last
    }
}
