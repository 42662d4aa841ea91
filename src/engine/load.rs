//! Reads a stack's resources and joins them to their last results.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::context::{EngineContext, TaskKey};
use super::inspect::{self, Inspection, Ticket};
use super::stack_set;
use crate::aws::{AwsClient, PriorityLevel, WorkPriority};
use crate::model::{
    Event, Extent, Failure, Inventory, ObservedResource, Reading, ResourceStatus, StackId,
};

/// The resources that `ListStackResources` gave, and when it was asked.
pub(super) type ResourceList = (Vec<ObservedResource>, Timestamp);

/// Loading is no check, so it makes no live read.
pub(super) fn start(context: &Arc<EngineContext>, id: StackId, level: PriorityLevel) {
    context.start(TaskKey::Load(id.clone()), level, |context, priority| {
        and_search_owners(context, id, priority)
    });
}

/// The future returns the `Loaded` event. The search for the owners of additions goes on after it.
pub(super) fn and_search_owners(
    context: Arc<EngineContext>,
    id: StackId,
    priority: WorkPriority,
) -> impl Future<Output = Event> {
    let ticket = Ticket::new(&context, &id);
    let loaded = run(context.clone(), id, priority.clone());
    async move {
        let loaded = loaded.await;
        if let Some(mut inspection) = Inspection::after(&context, &loaded, ticket) {
            inspection.reads_live = false;
            inspection.announce(&context);
            let own = context.clone();
            context.spawn(async move { inspection.run(&own, &priority).await });
        }
        loaded
    }
}

/// Loads one of many stacks, and makes its live reads.
pub(super) fn and_inspect(context: Arc<EngineContext>, id: StackId) -> impl Future<Output = ()> {
    let (ticket, priority) =
        (Ticket::in_batch(&context, &id), WorkPriority::new(PriorityLevel::Normal));
    let loaded = Box::pin(run(context.clone(), id, priority.clone()));
    async move { inspect::emit_and_inspect(&context, loaded.await, ticket, &priority).await }
}

/// Emits `Loading` at once. The future returns the `Loaded` event.
pub(super) fn run(
    context: Arc<EngineContext>,
    id: StackId,
    priority: WorkPriority,
) -> impl Future<Output = Event> {
    context.emit(Event::Loading(id.clone()));
    async move {
        let inventory = match context.stack_sets.open_instance(&id) {
            Some(instance) => stack_set::read_instance(&context, &id, &instance, &priority).await,
            None => describe_and_read(&context, &id, &priority).await,
        };
        if let Ok(inventory) = &inventory {
            find_unlisted_nested(&context, inventory, &priority).await;
        }
        Event::Loaded(id, inventory)
    }
}

/// The history can know a nested stack in a member account, which no listing has.
async fn describe_and_read(
    context: &EngineContext,
    id: &StackId,
    priority: &WorkPriority,
) -> Result<Inventory, Failure> {
    if context.listing(id).is_none() {
        context.refresh_stack(&context.scheduler(id).await?.client(priority), id).await?;
    }
    read_stack(context, id, priority).await
}

pub(super) async fn read_stack(
    context: &EngineContext,
    id: &StackId,
    priority: &WorkPriority,
) -> Result<Inventory, Failure> {
    if context.listing(id).is_some_and(|listing| listing.state.has_no_resources()) {
        return Ok(no_resources(context));
    }
    let scheduler = context.scheduler(id).await?;
    scheduler.check_deployments(priority).await;
    let client = scheduler.client(priority);
    let (resource_list, records) =
        tokio::join!(client.inventory(id), records(context, &client, id));
    let records = records?;
    match resource_list {
        Ok(resource_list) => Ok(join(resource_list, records)),
        Err(failure) => Err(emit_records_only(context, id, records, failure)),
    }
}

/// The stack's stored drift records, once it is known what they must hide.
pub(super) async fn records(
    context: &EngineContext,
    client: &AwsClient,
    id: &StackId,
) -> Result<Vec<ObservedResource>, Failure> {
    let records = client.records(id).await?;
    inspect::hidden::before_records(context, client, id, &records).await?;
    Ok(records)
}

/// The inventory of a stack that has no live resources.
pub(super) fn no_resources(context: &EngineContext) -> Inventory {
    join((Vec::new(), context.now()), Vec::new())
}

/// Asks by ARN for each nested stack in `inventory` that no listing has shown.
pub(super) async fn find_unlisted_nested(
    context: &EngineContext,
    inventory: &Inventory,
    priority: &WorkPriority,
) {
    for id in inventory.resources.iter().filter_map(ObservedResource::nested_stack_id) {
        // One that cannot be found stays a gap in its parent.
        if context.listing(&id).is_none()
            && let Ok(scheduler) = context.scheduler(&id).await
            && context.refresh_stack(&scheduler.client(priority), &id).await.is_ok()
        {
            context.unlisted_nested.lock().push(id);
        }
    }
}

/// Emits the drift records of a stack whose resources could not be listed, and returns `failure`.
pub(super) fn emit_records_only(
    context: &EngineContext,
    id: &StackId,
    records: Vec<ObservedResource>,
    failure: Failure,
) -> Failure {
    context.emit(Event::Loaded(id.clone(), Ok(records_only(records, context.now()))));
    failure
}

pub(super) fn records_only(resources: Vec<ObservedResource>, read_at: Timestamp) -> Inventory {
    Inventory { reading: Reading { extent: Extent::RecordsOnly, read_at }, resources }
}

/// The list decides what is in the stack. A record that it has no resource for is marked as
/// removed.
pub(super) fn join(
    (mut resources, read_at): ResourceList,
    records: Vec<ObservedResource>,
) -> Inventory {
    let mut newest: HashMap<String, ObservedResource> = HashMap::new();
    for recorded in records {
        let known = newest.get(&recorded.logical_id);
        if known.is_none_or(|known| known.checked_at() <= recorded.checked_at()) {
            newest.insert(recorded.logical_id.clone(), recorded);
        }
    }
    for resource in &mut resources {
        resource.record = newest.remove(&resource.logical_id).and_then(|it| it.record);
    }
    let removed = newest.into_values().filter(|it| it.status() != ResourceStatus::InSync);
    resources.extend(removed.map(|resource| ObservedResource { removed: true, ..resource }));
    Inventory { reading: Reading { extent: Extent::Inventory, read_at }, resources }
}
