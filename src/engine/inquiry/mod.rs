//! Answers the questions of inquiries, each part on its own so that it fails on its own.

mod preview;
mod trail;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::TryFutureExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::EngineContext;
use crate::aws::{AwsClient, Locked};
use crate::model::inquiry::{Ask, Reply, Ticket};
use crate::model::{Answer, Event, Failure, Question, StackId};

#[derive(Debug, Default)]
pub(super) struct Inquiries {
    /// Searches and previews, which go on until they are done or closed.
    open: Locked<HashMap<Ticket, Arc<Case>>>,
    previews: TaskTracker,
    /// The change sets that could not be deleted.
    leftovers: Locked<Vec<Failure>>,
}

#[derive(Debug, Default)]
struct Case {
    closed: CancellationToken,
    kept: AtomicBool,
}

/// Where the replies to one question go.
struct Asker {
    context: Arc<EngineContext>,
    ticket: Ticket,
    stack: StackId,
}

impl Asker {
    async fn client(&self) -> Result<AwsClient, Failure> {
        self.context.client(&self.stack).await
    }

    fn tell(&self, reply: Reply) {
        let answer = Answer { ticket: self.ticket, stack: self.stack.clone(), reply };
        self.context.emit(Event::Answered(answer));
    }

    /// Answers with what one call reads.
    fn read<T: 'static, F>(
        self,
        reply: fn(Result<T, Failure>) -> Reply,
        read: impl FnOnce(AwsClient, StackId) -> F + Send + 'static,
    ) where
        F: Future<Output = Result<T, Failure>> + Send,
    {
        self.context.clone().spawn(async move {
            let stack = self.stack.clone();
            self.tell(reply(self.client().and_then(|client| read(client, stack)).await));
        });
    }
}

impl Inquiries {
    pub fn take(self: &Arc<Self>, context: &Arc<EngineContext>, question: Question) {
        let Question { ticket, stack, ask } = question;
        let (asker, inquiries) = (Asker { context: context.clone(), ticket, stack }, self.clone());
        match ask {
            Ask::Trail(search) => {
                let case = self.open_case(ticket);
                context.spawn(async move {
                    case.closed.run_until_cancelled(trail::search(&asker, &search)).await;
                    inquiries.open.lock().remove(&ticket);
                });
            }
            Ask::Preview => {
                let case = self.open_case(ticket);
                context.spawn(self.previews.track_future(async move {
                    let leftover = preview::run(&asker, &case).await.err();
                    inquiries.leftovers.lock().extend(leftover);
                    inquiries.open.lock().remove(&ticket);
                }));
            }
            Ask::Keep | Ask::Close => {
                if let Some(case) = self.open.lock().get(&ticket) {
                    case.kept.fetch_or(ask == Ask::Keep, Ordering::SeqCst);
                    case.closed.cancel();
                }
            }
            Ask::Template => asker.read(Reply::Template, async |it, id| it.template(&id).await),
            Ask::Settings => asker.read(Reply::Settings, async |it, id| it.settings(&id).await),
            Ask::Policy => asker.read(Reply::Policy, async |it, id| it.stack_policy(&id).await),
            Ask::Events => asker.read(Reply::Events, async |it, id| it.recent_events(&id).await),
        }
    }

    /// Whether there is a change set that `finish` would have to wait for.
    pub fn has_previews(&self) -> bool {
        !self.previews.is_empty()
    }

    /// Deletes every change set that was not kept, and returns why any of them remain.
    pub async fn finish(&self) -> Vec<Failure> {
        self.open.lock().values().for_each(|case| case.closed.cancel());
        self.previews.close();
        self.previews.wait().await;
        std::mem::take(&mut self.leftovers.lock())
    }

    fn open_case(&self, ticket: Ticket) -> Arc<Case> {
        self.open.lock().entry(ticket).or_default().clone()
    }
}
