//! What follows a stack's results: live reads, and the search for whoever declares an addition.
//!
//! A check takes a [`Ticket`] when it is asked for. Once its stack's results are in, an
//! [`Inspection`] runs beside the other stacks' detections:
//!
//! 1. `declared` gets the properties that the stack deployed.
//! 2. `reads` asks the services. If a reply differs, it asks for the stack again, since a
//!    deployment may have started.
//! 3. `search` looks up what is still unexplained in the account's index of declarations.
//!
//! Beside the last two, `models` reads each resource through Cloud Control.
//!
//! A stack with nothing to read live and nothing added costs no call.

mod attached;
pub(super) mod cache;
mod declared;
pub(super) mod hidden;
mod models;
mod reads;
mod search;
mod trail;
mod triggers;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;
use jiff::Timestamp;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

pub(super) use self::attached::attached_to;
use self::cache::{Moment, ReplyCache};
pub(super) use self::declared::parse as parse_template;
use self::declared::{Declarations, KnownDeclarations};
use self::reads::Deployed;
use self::search::{AttachmentTypes, Attachments, RegionIndex, Unexplained};
pub(super) use self::triggers::{after_recheck, emit_and_inspect, read_live};
use super::context::EngineContext;
use super::load;
use crate::assess::live::{Addition, DeclarationIndex};
use crate::aws::{AwsClient, Locked, WorkPriority};
use crate::catalog::{live, types};
use crate::model::live::{LiveRead, LiveReply};
use crate::model::{
    Cause, Declaration, Event, Extent, Failure, Inventory, LiveObservation, ObservedResource,
    Reason, ResourceId, Scope, StackId, StackSummary, TrailLookup,
};

/// A value, with the time of the deployment for which it holds.
type OfDeployment<T> = (Option<Timestamp>, T);

type TrailKey = (Scope, String, Option<Timestamp>);

#[derive(Debug, Default)]
pub(super) struct InspectionCaches {
    reads: ReplyCache<(Scope, LiveRead), Result<Arc<LiveReply>, Failure>>,
    creation_times: ReplyCache<(StackId, String), Result<Option<Timestamp>, Failure>>,
    declarations: Locked<HashMap<StackId, Arc<KnownDeclarations>>>,
    exports: ReplyCache<Scope, Result<HashMap<String, String>, Failure>>,

    /// By the value that is looked up, and the start of the window.
    trails: ReplyCache<TrailKey, Arc<TrailLookup>>,
    /// By account.
    regions: ReplyCache<Arc<str>, Result<Vec<Arc<str>>, Failure>>,
    attachments: ReplyCache<StackId, Attachments>,
    indexes: ReplyCache<(Scope, AttachmentTypes), Arc<RegionIndex>>,
    /// The checks of each scope that have yet to read their stack.
    under_way: Locked<HashMap<Scope, TaskTracker>>,
    /// The additions that a whole search has covered, so that a re-check need not put it in doubt
    /// again.
    searched: Locked<HashSet<(ResourceId, Vec<String>)>>,
    templates: Locked<HashMap<StackId, OfDeployment<hidden::TemplateFacts>>>,
}

/// What was known when a check was asked for.
pub(super) struct Ticket {
    /// No older reply from a service is used.
    since: Moment,
    asked_at: Timestamp,
    listing: Option<StackSummary>,
    /// While this is held, searches in its scope wait. Each stack is then read once, by its own
    /// check.
    under_way: Option<TaskTrackerToken>,
}

impl Ticket {
    pub fn new(context: &EngineContext, stack: &StackId) -> Self {
        Self {
            since: Moment::now(),
            asked_at: context.now(),
            listing: context.listing(stack),
            under_way: None,
        }
    }

    /// For one of many checks.
    pub fn in_batch(context: &EngineContext, stack: &StackId) -> Self {
        let under_way =
            stack.parts().map(|(scope, _)| context.inspections.checks_in(scope).token());
        Self { under_way, ..Self::new(context, stack) }
    }
}

impl InspectionCaches {
    fn checks_in(&self, scope: Scope) -> TaskTracker {
        let tracker = self.under_way.lock().entry(scope).or_default().clone();
        // A closed tracker still counts, and waiting for it ends whenever it is empty.
        tracker.close();
        tracker
    }
}

/// One stack's resources, waiting to be inspected.
pub(super) struct Inspection {
    stack: StackId,
    resources: Vec<ObservedResource>,
    ticket: Ticket,
    pub reads_live: bool,
    /// The logical id of the only resource to inspect.
    pub only: Option<String>,
}

impl Inspection {
    /// `None` unless the event brings a stack's whole list of resources.
    pub fn after(context: &EngineContext, event: &Event, ticket: Ticket) -> Option<Self> {
        let Event::Loaded(stack, Ok(Inventory { reading, resources })) = event else { return None };
        (reading.extent == Extent::Inventory).then(|| {
            if let Some(listing) = &ticket.listing {
                let attachments = Attachments::new(listing, Ok(resources));
                context.inspections.attachments.insert(stack.clone(), ticket.since, attachments);
            }
            Self::new(context, stack, resources, ticket)
        })
    }

    pub fn new(
        context: &EngineContext,
        stack: &StackId,
        resources: &[ObservedResource],
        mut ticket: Ticket,
    ) -> Self {
        ticket.listing = ticket.listing.or_else(|| context.listing(stack));
        Self {
            stack: stack.clone(),
            resources: relevant(resources),
            ticket,
            reads_live: context.settings.live_reads,
            only: None,
        }
    }

    /// Says which of the records' additions will be searched for. Sent before the records, it keeps
    /// them from looking certain meanwhile.
    pub fn announce(&self, context: &EngineContext) {
        for resource in self.chosen() {
            search::announce(context, &self.stack, resource);
        }
    }

    pub async fn run(mut self, context: &EngineContext, priority: &WorkPriority) {
        if self.chosen().next().is_none() {
            return;
        }
        let mut outcome = self.attempt(context, priority).await;
        // A deployment that has come and gone leaves other declarations to compare with.
        if let Err(Deployed::Finished) = outcome {
            self.ticket = Ticket {
                under_way: self.ticket.under_way.take(),
                ..Ticket::new(context, &self.stack)
            };
            outcome = match load::read_stack(context, &self.stack, priority).await {
                Ok(inventory) => {
                    self.resources = relevant(&inventory.resources);
                    self.announce(context);
                    context.emit(Event::Loaded(self.stack.clone(), Ok(inventory)));
                    self.attempt(context, priority).await
                }
                Err(failure) => Err(Deployed::Unknown(failure)),
            };
        }
        match outcome {
            Ok(()) => {}
            Err(Deployed::Unknown(failure)) => self.give_up(context, &failure),
            Err(_) => self
                .give_up(context, &Failure::new(Cause::WrongState, Reason::Deploying.to_string())),
        }
    }

    async fn attempt(
        &mut self,
        context: &EngineContext,
        priority: &WorkPriority,
    ) -> Result<(), Deployed> {
        // What is declared cannot be told in the middle of a deployment.
        if context.listing(&self.stack).is_some_and(|listing| listing.state.is_deploying()) {
            return Err(Deployed::UnderWay);
        }
        let scheduler = context.scheduler(&self.stack).await.map_err(Deployed::Unknown)?;
        let under_way = self.ticket.under_way.take();
        let inspector =
            Inspector { context, client: scheduler.client(priority), priority, inspection: self };
        Box::pin(inspector.inspect(under_way)).await
    }

    /// A read or a search that was not made must not look like one that found nothing.
    fn give_up(&self, context: &EngineContext, failure: &Failure) {
        let of_model = Failure::new(models::not_of_handler(failure.cause), &failure.message);
        let unread =
            self.models_to_read().map(|it| Arc::new(models::failed(context, it, of_model.clone())));
        let unread = unread.collect_vec();
        if !unread.is_empty() {
            context.emit(Event::ReadModels(self.stack.clone(), unread));
        }
        for resource in self.chosen() {
            search::give_up(context, &self.stack, resource, failure);
            if self.is_to_read(resource) {
                let declared = live::declaration(&self.stack, resource, live::UNKNOWN.into());
                let observation = LiveObservation {
                    deployed_at: resource.updated_at,
                    ..LiveObservation::new(Arc::new(declared), context.now(), Err(failure.clone()))
                };
                context.emit(Event::ReadLive(self.stack.clone(), Arc::new(observation)));
            }
        }
    }

    fn chosen(&self) -> impl Iterator<Item = &ObservedResource> + Clone {
        self.resources.iter().filter(|resource| self.is_chosen(resource))
    }

    fn is_chosen(&self, resource: &ObservedResource) -> bool {
        self.only.as_ref().is_none_or(|only| *only == resource.logical_id)
            && may_need_inspection(resource, self.reads_live)
    }

    fn models_to_read(&self) -> impl Iterator<Item = &ObservedResource> {
        self.chosen().filter(|resource| self.reads_live && models::can_read(resource))
    }

    fn is_to_read(&self, resource: &ObservedResource) -> bool {
        self.reads_live && can_read(resource)
    }
}

fn relevant(resources: &[ObservedResource]) -> Vec<ObservedResource> {
    let is_relevant = |resource: &&ObservedResource| {
        !resource.removed
            && resource.physical_id.is_some()
            && (may_need_inspection(resource, true)
                || live::is_attachment(&resource.resource_type)
                || types::may_add_to_others(&resource.resource_type))
    };
    resources.iter().filter(is_relevant).cloned().collect()
}

/// Whether inspecting this resource could add anything to its record.
fn may_need_inspection(resource: &ObservedResource, reads_live: bool) -> bool {
    reads_live && (can_read(resource) || models::can_read(resource))
        || compared_nothing(resource)
        || may_have_additions(resource)
}

fn can_read(resource: &ObservedResource) -> bool {
    live::can_read(&resource.resource_type, resource.record.as_deref())
}

fn compared_nothing(resource: &ObservedResource) -> bool {
    resource.record.as_ref().is_some_and(|record| record.compared_nothing())
}

fn may_have_additions(resource: &ObservedResource) -> bool {
    resource
        .record
        .as_ref()
        .is_some_and(|record| live::may_have_additions(&resource.resource_type, record))
}

/// One attempt at an inspection.
struct Inspector<'a> {
    context: &'a EngineContext,
    client: AwsClient,
    priority: &'a WorkPriority,
    inspection: &'a Inspection,
}

/// What the inspected stack itself declares.
struct Siblings {
    declared: Declarations,
    index: DeclarationIndex,
}

impl<'a> Inspector<'a> {
    async fn inspect(&self, under_way: Option<TaskTrackerToken>) -> Result<(), Deployed> {
        let Inspection { stack, .. } = self.inspection;
        hidden::before_live_reads(self.context, &self.client, stack)
            .await
            .map_err(Deployed::Unknown)?;
        let recorded = self
            .inspection
            .chosen()
            .filter_map(|resource| search::recorded_additions(stack, resource))
            .collect_vec();
        let siblings = self.siblings(recorded.iter().flat_map(|(_, additions)| additions)).await;
        let of_empty_records =
            self.inspection.chosen().filter(|resource| compared_nothing(resource));
        let of_empty_records =
            of_empty_records.filter_map(|resource| siblings.declared.get(resource)).collect_vec();
        if !of_empty_records.is_empty() {
            self.context.emit(Event::Declared(stack.clone(), of_empty_records));
        }

        let lists = Box::pin(self.inspect_lists(recorded, &siblings, under_way));
        let (lists, models) = tokio::join!(lists, Box::pin(self.read_models()));
        lists.and(models)
    }

    /// `recorded` are the additions that drift records show.
    async fn inspect_lists(
        &self,
        recorded: Vec<(Declaration, Vec<Addition>)>,
        siblings: &Siblings,
        under_way: Option<TaskTrackerToken>,
    ) -> Result<(), Deployed> {
        let to_read =
            self.inspection.chosen().filter(|resource| self.inspection.is_to_read(resource));
        let mut observations = join_all(to_read.map(|resource| self.read(resource, siblings)))
            .await
            .into_iter()
            .flatten()
            .collect_vec();
        self.confirm(&mut observations).await?;

        let of_records = recorded.into_iter().map(|(holder, additions)| {
            let read = observations
                .iter()
                .find(|(observation, _)| observation.declared.logical_id == holder.logical_id);
            let replies = read.and_then(|(observation, _)| observation.replies.clone().ok());
            Unexplained::in_record(holder, additions, replies, siblings)
        });
        let of_records = of_records.collect_vec();
        let of_reads = observations.into_iter().map(|(observation, comparison)| {
            Unexplained::in_read(observation, &comparison).beside(&of_records)
        });
        let of_reads = of_reads.collect_vec();
        let since = Moment::now();
        drop(under_way);
        let all = of_records.into_iter().chain(of_reads);
        join_all(all.map(|unexplained| self.find_owners(unexplained, since))).await;
        Ok(())
    }

    /// The declarations of the chosen resources, and of the siblings that may add to them.
    async fn siblings<'r>(&self, additions: impl Iterator<Item = &'r Addition>) -> Siblings {
        let inspection = self.inspection;
        let to_read = inspection.chosen().filter(|resource| inspection.is_to_read(resource));
        let sibling_types: BTreeSet<_> = (to_read
            .flat_map(|resource| live::owner_types(&resource.resource_type)))
        .chain(additions.flat_map(Addition::owner_types).copied())
        .collect();
        // These are asked for now, so that one walk through the stack's events serves both.
        let is_needed_for_model = |resource| {
            inspection.reads_live
                && models::can_read(resource)
                && models::needs_declaration(resource, self.client.scope())
        };
        let is_wanted = |resource: &&'a ObservedResource| {
            sibling_types.contains(resource.resource_type.as_str())
                || inspection.is_chosen(resource)
                    && (inspection.is_to_read(resource)
                        || compared_nothing(resource)
                        || is_needed_for_model(resource))
        };
        let wanted = inspection.resources.iter().filter(is_wanted).collect();
        let declared = self.declarations(&self.client, &inspection.stack, wanted).await;
        Siblings { index: declared.iter().collect(), declared }
    }
}
