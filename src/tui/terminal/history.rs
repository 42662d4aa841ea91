//! Reads and writes the history on a thread of its own, so that it never delays a key.

use std::collections::HashSet;
use std::sync::mpsc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use crate::aws::clock;
use crate::history::{History, HistoryError, StackFacts, Timeline};
use crate::model::{Caller, Stack, StackId};
use crate::tui::app::{HistoryReply, HistoryRequest};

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
            let mut has_said_unreadable = false;
            while let Ok(first) = received.recv() {
                let waiting = [first].into_iter().chain(received.try_iter());
                if let Err(error) = serve(&history, waiting.collect(), &is_in_scope, &sender) {
                    let _ = sender.send(HistoryReply::Failed(error.to_string()));
                }
                if let Some(failure) = history.unreadable().filter(|_| !has_said_unreadable) {
                    has_said_unreadable = sender.send(HistoryReply::Unreadable(failure)).is_ok();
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
pub fn serve(
    history: &History,
    requests: Vec<HistoryRequest>,
    is_in_scope: impl Fn(&Caller, &StackFacts) -> bool,
    replies: &UnboundedSender<HistoryReply>,
) -> Result<(), HistoryError> {
    let (mut checks, mut changed): (Vec<Timeline>, Vec<StackId>) = Default::default();
    let mut recalls = 0;
    for request in requests {
        match request {
            HistoryRequest::Record(timelines) => checks.extend(timelines),
            HistoryRequest::RecordModels(models) => history.record_models(models.into_iter())?,
            HistoryRequest::Find(text) => {
                let stacks = history.find_physical_id(&text)?.into_iter().map(|id| id.stack);
                let _ = replies.send(HistoryReply::Found(text, stacks.collect()));
            }
            HistoryRequest::Recall(caller) => {
                recalls += 1;
                if let Some(key) = history.digest_key()? {
                    let _ = replies.send(HistoryReply::DigestKey(key));
                }
                let latest = in_scope(history, |stack| is_in_scope(&caller, stack))?;
                let inventories = latest.iter().filter_map(Timeline::inventory).collect();
                let _ = replies.send(HistoryReply::Inventories(inventories));
                changed.extend(latest.iter().map(|timeline| timeline.stack.id.clone()));
                let stacks =
                    latest.iter().filter(|it| !it.is_stack_removed()).map(Timeline::remembered);
                let is_in_own_account = |stack: &Stack| stack.scope.account == caller.account;
                let stacks = stacks.filter(|stack| {
                    !stack.resources.is_empty()
                        || stack.instance.is_none()
                            && (stack.parent().is_none() || is_in_own_account(stack))
                });
                let _ = replies.send(HistoryReply::Remembered(stacks.collect()));
            }
        }
    }
    changed.extend(checks.iter().map(|timeline| timeline.stack.id.clone()));
    let now = clock::now();
    if !checks.is_empty() {
        history.record(checks, None, now)?;
    }
    changed.sort();
    changed.dedup();
    let episodes = changed.into_iter().map(|id| history.episodes(&id, now).map(|it| (id, it)));
    let mut episodes: Vec<_> = episodes.collect::<Result<_, _>>()?;
    episodes.retain(|(_, episodes)| !episodes.is_empty());
    let _ = replies.send(HistoryReply::Episodes(episodes));
    for _ in 0..recalls {
        let _ = replies.send(HistoryReply::Recalled);
    }
    Ok(())
}

/// An instance brings its nested stacks, although they are in another account.
fn in_scope(
    history: &History,
    is_in_scope: impl Fn(&StackFacts) -> bool,
) -> Result<Vec<Timeline>, HistoryError> {
    let candidates = history.latest(|stack| stack.parent.is_some() || is_in_scope(stack))?;
    let (mut chosen, mut others): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|timeline| is_in_scope(&timeline.stack));
    let instances = chosen.iter().filter(|timeline| timeline.stack.stack_set.is_some());
    let mut parents: HashSet<_> = instances.map(|timeline| timeline.stack.id.clone()).collect();
    while !parents.is_empty() {
        let is_child = |timeline: &mut Timeline| {
            timeline.stack.parent.as_ref().is_some_and(|id| parents.contains(id))
        };
        let children: Vec<_> = others.extract_if(.., is_child).collect();
        parents = children.iter().map(|timeline| timeline.stack.id.clone()).collect();
        chosen.extend(children);
    }
    Ok(chosen)
}
