//! Queue, pacing, polling and re-checks, shared by the dashboard and the commands.
//!
//! A [`Request`] goes in and [`Event`]s come out. Each request runs as a task. The scheduler of its
//! account and region limits how many detections run at once, and `aws` limits the rate of calls.

mod changes;
mod concurrency;
mod connect;
mod context;
mod deployed;
mod detection;
mod event_loop;
mod find_resource;
mod inquiry;
mod inspect;
mod list_stacks;
mod load;
mod locate;
mod organization;
mod polling;
mod regions;
mod scheduler;
mod selection;
mod settings;
mod stack_set;
mod stack_set_registry;
mod sweep;
mod unmanaged;

use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use self::context::{EngineContext, TaskKey};
pub use self::deployed::{DeployedInputs, read_deployed};
pub use self::event_loop::run_until;
use self::inquiry::Inquiries;
pub use self::inquiry::open_change_sets;
pub use self::locate::{NameKinds, check, inspect, locate, locate_as, read_construct_paths};
pub use self::organization::read_organization;
pub use self::settings::{EarlierReadSource, EngineSettings, Regions, Selection};
pub use self::sweep::{SweepMode, sweep};
use crate::aws::session::Sessions;
pub use crate::aws::{Amount, RunPreferences};
use crate::aws::{AwsClient, PriorityLevel, WorkPriority};
use crate::catalog::reference::ResourceReference;
use crate::model::unmanaged::UnmanagedListing;
use crate::model::{ChangeQuery, Event, Failure, Priority, Request};

pub type Events = UnboundedReceiver<Event>;

/// Dropping it cancels all its tasks. Detections that have started continue in AWS.
#[derive(Debug)]
pub struct Engine {
    context: Arc<EngineContext>,
    inquiries: Arc<Inquiries>,
}

impl Engine {
    /// Must be called inside a tokio runtime. Nothing is sent until something is asked.
    pub fn start(sessions: Sessions, settings: EngineSettings) -> (Self, Events) {
        let (sender, events) = unbounded_channel();
        let context = Arc::new(EngineContext::new(&sessions, settings, sender));
        (Self { context, inquiries: Arc::default() }, events)
    }

    /// Never waits. Asking again for work that is under way only raises its priority.
    pub fn send(&self, request: Request) {
        let context = &self.context;
        match request {
            Request::ListStacks => {
                context.start(TaskKey::ListStacks, PriorityLevel::Interactive, |it, _| {
                    it.last_listing.send_replace(None);
                    async move {
                        list_stacks::selected(&it, &|_| {}).await;
                        None
                    }
                })
            }
            Request::Load(id, priority) => load::start(context, id, priority.into()),
            Request::Detect(id, priority) => {
                context.start(TaskKey::Detect(id.clone()), priority.into(), |it, priority| {
                    detection::queue(it, id, priority)
                });
            }
            Request::Recheck { stack, logical_id } => {
                let key = TaskKey::Recheck(stack.clone(), logical_id.clone());
                context.start(key, PriorityLevel::Interactive, |it, _| {
                    detection::recheck(it, stack, logical_id)
                });
            }
            Request::ReadLive { stack, logical_id } => {
                let key = TaskKey::ReadLive(stack.clone(), logical_id.clone());
                context.start(key, PriorityLevel::Normal, |context, priority| async move {
                    inspect::read_live(&context, stack, logical_id, &priority).await;
                    None
                });
            }
            Request::Locate { text, scope } => {
                let key = TaskKey::Locate(scope.clone(), text.clone());
                context.start(key, PriorityLevel::Interactive, |it, _| async move {
                    let reference = ResourceReference::new(&text);
                    let stacks = find_resource::ask(&it, &scope, &reference).await;
                    Event::Located { text, scope, stacks }
                });
            }
            Request::ListStackSets => {
                context.start(
                    TaskKey::ListStackSets,
                    PriorityLevel::Interactive,
                    |it, _| async move {
                        stack_set::list(&it).await;
                        None
                    },
                );
            }
            Request::LoadStackSet(id) => stack_set::open(context, id),
            Request::DetectStackSet(id) => stack_set::start_run(context, id, None),
            Request::StopStackSet(id) => context.stack_sets.stop(&id),
            Request::ListUnmanaged => {
                let list = |it: Arc<EngineContext>, priority| async move {
                    Event::Unmanaged(unmanaged::list(&it, priority).await)
                };
                context.start(TaskKey::ListUnmanaged, Priority::Background.into(), list);
            }
            Request::ReadChanges(query) => context.spawn(changes::start(context, query)),
            Request::Refresh => changes::refresh(context),
            Request::UseInventories(known) => context.changes.inventories.remember(known),
            Request::EmptyQueue => context.empty_queue(),
            Request::Ask(question) => self.inquiries.take(context, question),
        }
    }

    /// Like `ReadChanges`. It ends with the last check.
    pub async fn read_changes(&self, query: ChangeQuery) {
        changes::start(&self.context, query).await;
    }

    /// Whether any of AWS's endpoints has stopped answering.
    pub fn has_outage(&self) -> bool {
        self.context.runtime.has_outage()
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

    /// A client for the first profile's own account, in `region` or else in its first region.
    pub async fn home(&self, region: Option<&str>) -> Result<AwsClient, Failure> {
        connect::first(&self.context.profiles, region).await
    }

    /// A client for each account and region that can be reached.
    pub async fn regional_clients(&self) -> Vec<AwsClient> {
        unmanaged::clients(&self.context).await.0
    }

    pub async fn unmanaged(&self) -> Vec<UnmanagedListing> {
        unmanaged::list(&self.context, WorkPriority::new(PriorityLevel::Interactive)).await
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.context.end();
    }
}
