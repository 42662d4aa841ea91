//! The time of day. It is AWS's once a reply has shown that this machine's differs, and it follows
//! tokio's clock so that tests can pause it.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::Locked;

thread_local! {
    static SET_TO: Cell<Option<(Timestamp, Instant)>> = const { Cell::new(None) };
    static THREAD_OFFSET: Cell<SignedDuration> = const { Cell::new(SignedDuration::ZERO) };
}

/// A reply's `Date` has whole seconds, so a smaller difference cannot be told from none.
const TOLERANCE: SignedDuration = SignedDuration::from_secs(2);

/// AWS's time minus the system's, in milliseconds.
static OFFSET: AtomicI64 = AtomicI64::new(0);

/// Only the program corrects the whole process's clock. Tests in one process have an AWS each.
static FOLLOWS_AWS: AtomicBool = AtomicBool::new(false);

pub fn now() -> Timestamp {
    let (time, offset) = match SET_TO.get() {
        Some((time, set_at)) => (
            time,
            SignedDuration::try_from(set_at.elapsed()).unwrap_or_default() + THREAD_OFFSET.get(),
        ),
        None => (Timestamp::now(), SignedDuration::from_millis(OFFSET.load(Relaxed))),
    };
    time.checked_add(offset).unwrap_or(time)
}

pub fn follow_aws() {
    FOLLOWS_AWS.store(true, Relaxed);
}

/// Takes the `Date` of a reply that has just arrived, to a request that was `sent`.
pub(super) fn correct(date: Timestamp, sent: Instant) {
    let offset = OFFSET.load(Relaxed);
    // The error lies between these.
    let (earliest, latest) =
        (date.duration_since(now()), date.duration_since(at(sent)) + SignedDuration::from_secs(1));
    if earliest < TOLERANCE && latest > -TOLERANCE {
        return;
    }
    let error = (earliest + latest) / 2;
    if SET_TO.get().is_some() {
        THREAD_OFFSET.set(THREAD_OFFSET.get() + error);
    } else if FOLLOWS_AWS.load(Relaxed) {
        OFFSET.store(offset.saturating_add(error.as_millis().try_into().unwrap_or(0)), Relaxed);
    }
}

/// The time of day at an earlier instant.
pub fn at(instant: Instant) -> Timestamp {
    now().checked_sub(instant.elapsed()).unwrap_or(Timestamp::MIN)
}

/// On this thread it is now `time`, and time passes only as tokio's does.
pub fn set(time: Timestamp) {
    SET_TO.set(Some((time, Instant::now())));
    THREAD_OFFSET.set(SignedDuration::ZERO);
}

/// Replies are merged by these times, so each is later than the one before.
#[derive(Debug)]
pub(super) struct MonotonicClock(Locked<Readings>);

#[derive(Debug)]
struct Readings {
    started: (Timestamp, Instant),
    last: Timestamp,
    is_confirmed: bool,
}

impl MonotonicClock {
    pub fn start() -> Self {
        Self(Locked::new(Readings {
            started: (now(), Instant::now()),
            last: Timestamp::MIN,
            is_confirmed: false,
        }))
    }

    /// For each reply. The first may have set the time back, and nothing has been read before it.
    pub fn confirm(&self) {
        let mut readings = self.0.lock();
        if !readings.is_confirmed {
            *readings = Readings {
                started: (now(), Instant::now()),
                last: readings.last.min(now()),
                is_confirmed: true,
            };
        }
    }

    pub fn now(&self) -> Timestamp {
        let mut readings = self.0.lock();
        let (wall, instant) = readings.started;
        // The monotonic clock stops while a laptop sleeps.
        let now = wall.checked_add(instant.elapsed()).unwrap_or(wall).max(now());
        readings.last =
            now.max(readings.last.checked_add(SignedDuration::from_nanos(1)).unwrap_or(now));
        readings.last
    }
}
