//! Queue, pacing, polling and re-checks, shared by the dashboard and the commands.
//!
//! A [`Request`] goes in and [`Event`]s come out. Each request is a task; what holds the tasks back
//! is the `lane` of their account and region, and the pace of its calls.

mod connect;
mod context;
mod detection;
mod inquiry;
mod job_time;
mod lane;
mod load;
mod locate;
mod regions;
mod selection;
mod settings;
mod stack_set;
mod survey;
mod sweep;
mod window;

use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use self::context::{Context, Job};
use self::inquiry::Inquiries;
pub use self::locate::locate;
pub use self::settings::{Regions, Selection, Settings};
pub use self::sweep::{Plan, sweep};
use crate::aws::session::Sessions;
pub use crate::aws::{Amount, RunPreferences};
use crate::aws::{AwsClient, Rank};
use crate::model::{Event, Failure, Request};

pub type Events = UnboundedReceiver<Event>;

/// Dropping it ends all its work. Detections that AWS has started run on there.
#[derive(Debug)]
pub struct Engine {
    context: Arc<Context>,
    inquiries: Arc<Inquiries>,
}

impl Engine {
    /// Must be called inside a tokio runtime. Nothing is sent until something is asked.
    pub fn start(sessions: Sessions, settings: Settings) -> (Self, Events) {
        let (sender, events) = unbounded_channel();
        let context = Arc::new(Context::new(&sessions, settings, sender));
        (Self { context, inquiries: Arc::default() }, events)
    }

    /// Never waits. Asking again for work that is under way only raises its priority.
    pub fn send(&self, request: Request) {
        let context = &self.context;
        match request {
            Request::ListStacks => context.start(Job::ListStacks, Rank::Key, |it, _| async move {
                survey::selected(&it, &|_| {}).await;
                None
            }),
            Request::Load(id, priority) => load::start(context, id, priority.into()),
            Request::Detect(id, priority) => {
                context.start(Job::Detect(id.clone()), priority.into(), |it, urgency| {
                    detection::queue(it, id, urgency)
                });
            }
            Request::Recheck { stack, logical_id } => {
                let job = Job::Recheck(stack.clone(), logical_id.clone());
                context.start(job, Rank::Key, |it, _| detection::recheck(it, stack, logical_id));
            }
            Request::ListStackSets => {
                context.start(Job::ListStackSets, Rank::Key, |it, _| async move {
                    stack_set::list(&it).await;
                    None
                });
            }
            Request::LoadStackSet(id) => stack_set::open(context, id),
            Request::DetectStackSet(id) => stack_set::start_run(context, id, None),
            Request::StopStackSet(id) => context.stack_sets.stop(&id),
            Request::EmptyQueue => context.empty_queue(),
            Request::Ask(question) => self.inquiries.take(context, question),
        }
    }

    /// Whether [`Self::finish`] would have a change set to wait for.
    pub fn has_change_sets(&self) -> bool {
        self.inquiries.has_previews()
    }

    /// Deletes every change set that was not kept, and says why any of them remain.
    /// Dropping the engine without this leaves them behind.
    pub async fn finish(&self) -> Vec<Failure> {
        self.inquiries.finish().await
    }

    /// A link to the first profile's own account, in `region` or else its first.
    pub async fn home(&self, region: Option<&str>) -> Result<AwsClient, Failure> {
        connect::first(&self.context, region).await
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.context.end();
    }
}
