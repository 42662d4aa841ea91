//! Notices that an endpoint has stopped answering, so that queued calls fail at once instead of
//! each waiting for its own timeouts.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

/// After this long without an answer, an endpoint counts as down for as long again.
pub(super) const GIVE_UP_AFTER: Duration = Duration::from_secs(60);

/// Watches one service in one region.
#[derive(Debug, Default)]
pub(super) struct OutageDetector(watch::Sender<Option<Silence>>);

/// A series of attempts, none of which was answered.
#[derive(Clone, Copy, Debug)]
struct Silence {
    first_sent: Instant,
    last_failed: Instant,
}

impl Silence {
    fn is_outage(self) -> bool {
        self.last_failed - self.first_sent >= GIVE_UP_AFTER
            && self.last_failed.elapsed() < GIVE_UP_AFTER
    }
}

impl OutageDetector {
    pub fn answered(&self) {
        self.0.send_if_modified(|silence| silence.take().is_some());
    }

    pub fn unanswered(&self, sent: Instant) {
        self.0.send_modify(|silence| {
            let ongoing = silence.filter(|it| sent < it.last_failed + GIVE_UP_AFTER);
            let first_sent = ongoing.map_or(sent, |it| it.first_sent);
            *silence = Some(Silence { first_sent, last_failed: Instant::now() });
        });
    }

    pub fn is_down(&self) -> bool {
        self.0.borrow().is_some_and(Silence::is_outage)
    }

    pub async fn until_down(&self) {
        let mut silence = self.0.subscribe();
        // It fails only without a sender, and `self` is one.
        let _ = silence.wait_for(|it| it.is_some_and(Silence::is_outage)).await;
    }
}
