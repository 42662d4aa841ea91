//! What follows a stack's results: live reads, and the search for whoever declares an addition.
//!
//! Each stack is inspected as soon as its own results are in, beside the other stacks' detections.
//! A stack with nothing to read live and nothing added costs no call.

mod cache;
mod declared;
mod search;
mod triggers;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;

pub(super) use self::cache::Moment;
use self::cache::ReplyCache;
use self::declared::{Declarations, Deployment};
use self::search::{Attachments, StackList};
pub(super) use self::triggers::{after_recheck, emit_and_inspect, report_unreachable_instances};
use super::context::EngineContext;
use crate::aws::{AwsClient, Locked, WorkPriority};
use crate::live::{self, Addition, Owners};
use crate::model::live::{LiveItems, LiveRead};
use crate::model::{
    Declaration, Event, Extent, Failure, Inventory, LiveMode, LiveObservation, ObservedResource,
    OwnerSearch, Scope, StackId, StackSetId, is_custom_type,
};

#[derive(Debug, Default)]
pub(super) struct InspectionCaches {
    reads: ReplyCache<(Scope, LiveRead), Result<Arc<LiveItems>, Failure>>,
    declarations: ReplyCache<Deployment, Declarations>,
    exports: ReplyCache<Scope, Result<HashMap<String, String>, Failure>>,
    stack_lists: ReplyCache<Scope, StackList>,
    attachments: ReplyCache<StackId, Attachments>,
    /// The StackSets whose check was asked for.
    pub checked_sets: Locked<HashSet<StackSetId>>,
}

/// One stack's resources, waiting to be inspected.
pub(super) struct Inspection {
    stack: StackId,
    resources: Vec<ObservedResource>,
    since: Moment,
    /// Whether to make live reads.
    pub is_deep: bool,
    /// The logical id of the only resource to inspect.
    pub only: Option<String>,
}

impl Inspection {
    /// `None` unless the event brings a stack's whole list of resources.
    pub fn after(context: &EngineContext, event: &Event, since: Moment) -> Option<Self> {
        let Event::Loaded(stack, Ok(Inventory { reading, resources })) = event else { return None };
        (reading.extent == Extent::Inventory).then(|| {
            let attachments = Ok((search::attachments(resources), reading.read_at));
            context.inspections.attachments.insert(stack.clone(), since, attachments);
            Self::new(context, stack, resources, since)
        })
    }

    /// `since` is when the check was asked for: no older reply from a service is used.
    pub fn new(
        context: &EngineContext,
        stack: &StackId,
        resources: &[ObservedResource],
        since: Moment,
    ) -> Self {
        let is_relevant = |it: &&ObservedResource| {
            !it.removed
                && it.physical_id.is_some()
                && (may_need_inspection(it, true)
                    || live::is_attachment(&it.resource_type)
                    || is_custom_type(&it.resource_type))
        };
        Self {
            stack: stack.clone(),
            resources: resources.iter().filter(is_relevant).cloned().collect(),
            since,
            is_deep: context.settings.live.is_deep(),
            only: None,
        }
    }

    pub async fn run(self, context: &EngineContext, priority: &WorkPriority) {
        let Self { stack, resources, since, is_deep, only } = &self;
        let is_named = |it: &ObservedResource| only.as_ref().is_none_or(|id| *id == it.logical_id);
        let chosen =
            resources.iter().filter(|it| is_named(it) && may_need_inspection(it, *is_deep));
        let chosen = chosen.collect_vec();
        // What is declared cannot be told in the middle of a deployment.
        let is_deploying = context.listing(stack).is_some_and(|it| it.state.is_deploying());
        if chosen.is_empty() || is_deploying {
            return;
        }
        // The resources were read with this client, so there is one.
        let Ok(scheduler) = context.scheduler(stack).await else { return };
        let client = scheduler.client(priority);
        let inspector = Inspector { context, client, priority, stack, resources, since: *since };
        Box::pin(inspector.inspect(&chosen, *is_deep)).await;
    }
}

/// Whether inspecting this resource could add anything to its record.
fn may_need_inspection(resource: &ObservedResource, is_deep: bool) -> bool {
    is_deep && can_read(resource) || compared_nothing(resource) || may_have_additions(resource)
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

struct Inspector<'a> {
    context: &'a EngineContext,
    client: AwsClient,
    priority: &'a WorkPriority,
    stack: &'a StackId,
    resources: &'a [ObservedResource],
    since: Moment,
}

impl Inspector<'_> {
    async fn inspect(&self, chosen: &[&ObservedResource], is_deep: bool) {
        let recorded = chosen.iter().filter(|it| may_have_additions(it)).filter_map(|resource| {
            let holder =
                live::declaration(self.stack, resource, live::recorded_properties(resource));
            let additions = Addition::in_record(&holder, resource.record.as_ref()?);
            (!additions.is_empty()).then_some((holder, additions))
        });
        let recorded = recorded.collect_vec();
        let to_read = chosen.iter().filter(|it| is_deep && can_read(it)).collect_vec();

        let sibling_types: BTreeSet<_> = (to_read.iter())
            .flat_map(|resource| live::owner_types(&resource.resource_type))
            .chain(recorded.iter().flat_map(|(_, it)| it).flat_map(Addition::owner_types).copied())
            .collect();
        let is_wanted = |it: &&ObservedResource| {
            let is_chosen = || chosen.iter().any(|chosen| chosen.logical_id == it.logical_id);
            sibling_types.contains(it.resource_type.as_str())
                || (is_deep && can_read(it) || compared_nothing(it)) && is_chosen()
        };
        let wanted = self.resources.iter().filter(is_wanted).collect();
        let declared = self.declarations(&self.client, self.stack, wanted).await;
        let is_for_empty_record = |declaration: &&Arc<Declaration>| {
            chosen.iter().any(|it| it.logical_id == declaration.logical_id && compared_nothing(it))
        };
        let of_empty = declared.resources.iter().filter(is_for_empty_record).cloned().collect_vec();
        if !of_empty.is_empty() {
            self.context.emit(Event::Declared(self.stack.clone(), of_empty));
        }
        tokio::join!(
            join_all(to_read.iter().map(|resource| self.read_live(resource, &declared))),
            join_all(recorded.iter().map(|(holder, it)| self.find_owners(holder, it, &declared))),
        );
    }

    /// For the additions that CloudFormation reports.
    async fn find_owners(
        &self,
        holder: &Declaration,
        additions: &[Addition],
        stack: &Declarations,
    ) {
        let mut search = siblings(holder, stack);
        if let Some(types) = types_to_search(holder, additions, &search) {
            self.search(holder, &types, &mut search).await;
        }
        let logical_id = holder.logical_id.clone();
        self.context.emit(Event::OwnersSearched { stack: self.stack.clone(), logical_id, search });
    }

    async fn read_live(&self, resource: &ObservedResource, stack: &Declarations) {
        let mut all = stack.resources.iter();
        let Some(declared) = all.find(|it| it.logical_id == resource.logical_id) else { return };
        let read_at = self.context.now();
        let owners = siblings(declared, stack);
        let is_unknown = (owners.declarations.iter().chain([declared]))
            .any(|it| live::holds_unknown(&it.properties));
        let replies = match &stack.failure {
            Some(failure) if is_unknown => Err(failure.clone()),
            _ => Ok(join_all(live::reads(declared).into_iter().map(|it| self.read(it))).await),
        };
        let mut observation = LiveObservation {
            declared: declared.clone(),
            deployed_at: resource.updated_at,
            read_at,
            replies: replies.map(|replies| replies.into_iter().collect()),
            owners,
            required: self.context.settings.live != LiveMode::Optional,
        };
        let differences = live::compare(&observation, resource.record.as_deref()).differences;
        let additions =
            differences.iter().filter_map(|it| Addition::of(declared, it)).collect_vec();
        // Another stack may have set the same policy after this one did.
        let may_be_overwritten = live::is_attachment(&declared.resource_type)
            && differences.iter().any(|it| it.path.starts_with("/PolicyDocument/"));
        let types = match may_be_overwritten {
            true => Some(live::owner_types(&declared.resource_type).collect()),
            false => types_to_search(declared, &additions, &observation.owners),
        };
        if let Some(types) = types {
            self.search(declared, &types, &mut observation.owners).await;
        }
        self.context.emit(Event::ReadLive(self.stack.clone(), Arc::new(observation)));
    }

    async fn read(&self, read: LiveRead) -> (LiveRead, Result<Arc<LiveItems>, Failure>) {
        let call = Box::pin(async { self.client.read_live(&read).await.map(Arc::new) });
        let key = (self.client.scope().clone(), read.clone());
        let reply = self.context.inspections.reads.get(key, self.since, |_| false, call).await;
        (read, reply)
    }
}

fn siblings(resource: &Declaration, stack: &Declarations) -> OwnerSearch {
    let concerned = stack.resources.iter().filter(|other| live::may_concern(other, resource));
    OwnerSearch { declarations: concerned.cloned().collect(), ..OwnerSearch::default() }
}

/// The types that could declare the additions that no sibling does. `None` if there are no such
/// additions.
fn types_to_search(
    holder: &Declaration,
    additions: &[Addition],
    siblings: &OwnerSearch,
) -> Option<BTreeSet<&'static str>> {
    let owners = Owners::new(holder, siblings.declarations.iter().map(|it| &**it));
    let unowned = additions.iter().filter(|it| !owners.is_declared(it)).collect_vec();
    (!unowned.is_empty()).then(|| unowned.iter().flat_map(|it| it.owner_types()).copied().collect())
}
