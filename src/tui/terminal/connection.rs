//! The dashboard's link to an engine: it sends requests and receives batches of events.

use futures_util::future::OptionFuture;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

use super::HistoryWorker;
use crate::aws::session::{Sessions, TerminalRequest};
use crate::engine::{Engine, EngineSettings, Events};
use crate::model::{Event, Failure, Request};
use crate::tui::app::HistoryReply;

/// The most events that are applied before the keyboard is read again.
const BATCH: usize = 4_096;

pub struct Connection {
    engine: Engine,
    events: Events,
    pub history: Option<HistoryWorker>,
    terminal_requests: UnboundedReceiver<TerminalRequest>,
}

pub enum EngineUpdate {
    Events(Vec<Event>),
    History(Vec<HistoryReply>),
    TerminalRequest(TerminalRequest),
}

impl Connection {
    /// Makes no call until it gets a request.
    pub fn new(sessions: Sessions, settings: EngineSettings) -> Self {
        let terminal_requests = sessions.terminal_requests();
        let (engine, events) =
            Engine::start(sessions, EngineSettings { await_renewal: true, ..settings });
        Self { engine, events, history: None, terminal_requests }
    }

    pub fn send(&self, request: Request) {
        self.engine.send(request);
    }

    pub(super) fn has_change_sets(&self) -> bool {
        self.engine.has_change_sets()
    }

    /// Deletes the change sets that were not kept, and says why any remain.
    pub(super) async fn close(self) -> Vec<Failure> {
        drop(self.terminal_requests);
        let recorded = OptionFuture::from(self.history.map(HistoryWorker::finish));
        tokio::join!(self.engine.finish(), recorded).0
    }

    /// All that is waiting at `earliest`, or else the next thing to arrive. Safe to cancel.
    pub async fn next_update(&mut self, earliest: Instant) -> Option<EngineUpdate> {
        sleep_until(earliest).await;
        let (mut events, mut replies) = (Vec::new(), Vec::new());
        let history = self.history.as_mut();
        tokio::select! {
            Some(request) = self.terminal_requests.recv() => Some(EngineUpdate::TerminalRequest(request)),
            1.. = self.events.recv_many(&mut events, BATCH) => Some(EngineUpdate::Events(events)),
            Some(1..) = OptionFuture::from(history.map(|it| it.replies.recv_many(&mut replies, BATCH))) => Some(EngineUpdate::History(replies)),
            else => None,
        }
    }
}
