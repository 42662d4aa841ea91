//! Reads and writes the history on a thread of its own, so that it never delays a key.

use std::sync::mpsc;

use jiff::Timestamp;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use crate::app::{HistoryReply, HistoryRequest};
use crate::history::{History, HistoryError, StackFacts, Timeline};
use crate::model::{Caller, StackId};

pub struct HistoryWorker {
    requests: mpsc::Sender<HistoryRequest>,
    pub(super) replies: UnboundedReceiver<HistoryReply>,
    thread: JoinHandle<()>,
}

impl HistoryWorker {
    /// `is_in_scope` says whether a caller's dashboard shows a stack.
    pub fn start(
        history: History,
        is_in_scope: impl Fn(&Caller, &StackFacts) -> bool + Send + 'static,
    ) -> Self {
        let ((requests, received), (sender, replies)) = (mpsc::channel(), unbounded_channel());
        let thread = tokio::task::spawn_blocking(move || {
            while let Ok(first) = received.recv() {
                let waiting = [first].into_iter().chain(received.try_iter());
                if let Err(error) = serve(&history, waiting.collect(), &is_in_scope, &sender) {
                    let _ = sender.send(HistoryReply::Failed(error.to_string()));
                }
            }
        });
        Self { requests, replies, thread }
    }

    pub(super) fn send(&self, request: HistoryRequest) {
        let _ = self.requests.send(request);
    }

    /// Returns once all that was sent has been written.
    pub(super) async fn finish(self) {
        drop(self.requests);
        let _ = self.thread.await;
    }
}

/// Records everything that was waiting in one transaction.
fn serve(
    history: &History,
    requests: Vec<HistoryRequest>,
    is_in_scope: impl Fn(&Caller, &StackFacts) -> bool,
    replies: &UnboundedSender<HistoryReply>,
) -> Result<(), HistoryError> {
    let (mut checks, mut changed): (Vec<Timeline>, Vec<StackId>) = Default::default();
    for request in requests {
        match request {
            HistoryRequest::Record(timelines) => checks.extend(timelines),
            HistoryRequest::Find(text) => {
                let stacks = history.find_physical_id(&text)?.into_iter().map(|id| id.stack);
                let _ = replies.send(HistoryReply::Found(text, stacks.collect()));
            }
            HistoryRequest::Recall(caller) => {
                let latest = history.latest(|stack| is_in_scope(&caller, stack))?;
                changed.extend(latest.iter().map(|timeline| timeline.stack.id.clone()));
                let stacks =
                    latest.iter().filter(|it| !it.is_stack_removed()).map(Timeline::remembered);
                let stacks = stacks.filter(|it| it.instance.is_none() || !it.resources.is_empty());
                let _ = replies.send(HistoryReply::Remembered(stacks.collect()));
            }
        }
    }
    changed.extend(checks.iter().map(|timeline| timeline.stack.id.clone()));
    let now = Timestamp::now();
    if !checks.is_empty() {
        history.record(checks, now)?;
    }
    changed.sort();
    changed.dedup();
    let episodes = changed.into_iter().map(|id| history.episodes(&id, now).map(|it| (id, it)));
    let mut episodes: Vec<_> = episodes.collect::<Result<_, _>>()?;
    episodes.retain(|(_, episodes)| !episodes.is_empty());
    let _ = replies.send(HistoryReply::Episodes(episodes));
    Ok(())
}
