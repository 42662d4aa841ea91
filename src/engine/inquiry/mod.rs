//! Answers the questions of inquiries. Each question is a separate task, so one failure does not
//! affect the others.

mod preview;
pub(super) mod trail;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use futures_util::TryFutureExt;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::preview::open_change_sets;
use super::EngineContext;
use crate::aws::{AwsClient, Locked};
use crate::model::inquiry::{AnswerBody, InquiryId, QuestionKind};
use crate::model::{Answer, Event, Failure, Question, StackId};

/// One inquiry can search CloudTrail in hundreds of accounts.
const SEARCHES_AT_ONCE: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Inquiries {
    /// Searches and previews, which go on until they are done or closed.
    open: Locked<HashMap<InquiryId, Weak<OpenInquiry>>>,
    previews: TaskTracker,
    /// The change sets that could not be deleted.
    undeleted: Locked<Vec<Failure>>,
}

#[derive(Debug)]
struct OpenInquiry {
    closed: CancellationToken,
    kept: AtomicBool,
    search_slots: Semaphore,
}

/// Sends the answers to one question.
struct Responder {
    context: Arc<EngineContext>,
    inquiry_id: InquiryId,
    stack: StackId,
}

impl Responder {
    async fn client(&self) -> Result<AwsClient, Failure> {
        self.context.client(&self.stack).await
    }

    fn send(&self, reply: AnswerBody) {
        let answer = Answer { inquiry_id: self.inquiry_id, stack: self.stack.clone(), body: reply };
        self.context.emit(Event::Answered(answer));
    }

    /// Answers with what one call reads.
    fn read<T: 'static, F>(
        self,
        reply: fn(Result<T, Failure>) -> AnswerBody,
        read: impl FnOnce(AwsClient, StackId) -> F + Send + 'static,
    ) where
        F: Future<Output = Result<T, Failure>> + Send,
    {
        self.context.clone().spawn(async move {
            let stack = self.stack.clone();
            self.send(reply(self.client().and_then(|client| read(client, stack)).await));
        });
    }
}

impl Inquiries {
    pub fn take(self: &Arc<Self>, context: &Arc<EngineContext>, question: Question) {
        let Question { inquiry_id, stack, kind } = question;
        let (responder, inquiries) =
            (Responder { context: context.clone(), inquiry_id, stack }, self.clone());
        match kind {
            QuestionKind::CloudTrail(search) => {
                let inquiry = self.register(inquiry_id);
                context.spawn(async move {
                    let searching = async {
                        let _slot = inquiry.search_slots.acquire().await;
                        trail::search(&responder, &search).await;
                    };
                    inquiry.closed.run_until_cancelled(searching).await;
                });
            }
            QuestionKind::Preview { template } => {
                let inquiry = self.register(inquiry_id);
                context.spawn(self.previews.track_future(async move {
                    let undeleted = preview::run(&responder, &inquiry, template).await.err();
                    inquiries.undeleted.lock().extend(undeleted);
                }));
            }
            QuestionKind::Keep | QuestionKind::Close => {
                if let Some(inquiry) = self.open.lock().get(&inquiry_id).and_then(Weak::upgrade) {
                    inquiry.kept.fetch_or(kind == QuestionKind::Keep, Ordering::SeqCst);
                    inquiry.closed.cancel();
                }
            }
            QuestionKind::Template => {
                responder.read(AnswerBody::Template, async |it, id| it.template(&id).await)
            }
            QuestionKind::Settings => {
                responder.read(AnswerBody::Settings, async |it, id| it.settings(&id).await)
            }
            QuestionKind::Policy => {
                responder.read(AnswerBody::Policy, async |it, id| it.stack_policy(&id).await)
            }
            QuestionKind::Events => {
                responder.read(AnswerBody::Events, async |it, id| it.recent_events(&id).await)
            }
        }
    }

    /// Whether there is a change set that `finish` would have to wait for.
    pub fn has_previews(&self) -> bool {
        !self.previews.is_empty()
    }

    /// Deletes every change set that was not kept, and returns why any of them remain.
    pub async fn finish(&self) -> Vec<Failure> {
        self.open
            .lock()
            .values()
            .filter_map(Weak::upgrade)
            .for_each(|inquiry| inquiry.closed.cancel());
        self.previews.close();
        self.previews.wait().await;
        std::mem::take(&mut self.undeleted.lock())
    }

    fn register(&self, inquiry_id: InquiryId) -> Arc<OpenInquiry> {
        let mut open = self.open.lock();
        open.retain(|_, inquiry| inquiry.strong_count() > 0);
        let inquiry = open.get(&inquiry_id).and_then(Weak::upgrade).unwrap_or_else(|| {
            Arc::new(OpenInquiry {
                closed: CancellationToken::new(),
                kept: AtomicBool::new(false),
                search_slots: Semaphore::new(SEARCHES_AT_ONCE),
            })
        });
        open.insert(inquiry_id, Arc::downgrade(&inquiry));
        inquiry
    }
}
