//! Where an inspection joins a detection, a load or a re-check.

use super::{Inspection, Ticket, can_read, may_need_inspection, models, search};
use crate::aws::{PriorityLevel, WorkPriority};
use crate::catalog::live::{self, LiveCoverage};
use crate::engine::context::EngineContext;
use crate::engine::load;
use crate::model::{Cause, Event, Failure, ObservedResource, ResourceId, StackId};

/// Sends a `Loaded`, and then what inspecting its resources adds.
pub async fn emit_and_inspect(
    context: &EngineContext,
    loaded: Event,
    ticket: Ticket,
    priority: &WorkPriority,
) {
    let inspection = Inspection::after(context, &loaded, ticket);
    emit_before(context, loaded, inspection, priority).await;
}

/// Loads a stack and makes the live read of one of its resources.
pub async fn read_live(
    context: &EngineContext,
    stack: StackId,
    logical_id: String,
    priority: &WorkPriority,
) {
    let ticket = Ticket::new(context, &stack);
    let loaded = Event::Loaded(stack.clone(), load::read_stack(context, &stack, priority).await);
    let inspection = Inspection::after(context, &loaded, ticket)
        .map(|whole| Inspection { only: Some(logical_id), ..whole });
    emit_before(context, loaded, inspection, priority).await;
}

async fn emit_before(
    context: &EngineContext,
    loaded: Event,
    inspection: Option<Inspection>,
    priority: &WorkPriority,
) {
    let Some(inspection) = inspection else { return context.emit(loaded) };
    inspection.announce(context);
    context.emit(loaded);
    Box::pin(inspection.run(context, priority)).await;
}

/// Inspects a resource that was just re-checked, and returns the result of both. If CloudFormation
/// refused and a live read answers instead, that is the resource without a record.
pub async fn after_recheck(
    context: &EngineContext,
    stack: &StackId,
    logical_id: &str,
    result: Result<ObservedResource, Failure>,
    ticket: Ticket,
) -> Result<ObservedResource, Failure> {
    let priority = WorkPriority::new(PriorityLevel::Interactive);

    let reads_live = context.settings.live_reads;
    let is_needed = match &result {
        Ok(resource) => may_need_inspection(resource, reads_live),
        Err(failure) => reads_live && matches!(failure.cause, Cause::Unsupported | Cause::ReadOnly),
    };
    if !is_needed {
        return result;
    }
    if let Ok(resource) = &result {
        search::announce(context, stack, resource);
        // The search for an addition's owner may read every stack, and the user must not wait for
        // that.
        if resource.status().is_drift() {
            context.emit(Event::RecheckFoundDrift(stack.clone(), Box::new(resource.clone())));
        }
    }
    // The siblings are needed too, and the stack may have been deployed since it was loaded.

    let mut inventory = match load::read_stack(context, stack, &priority).await {
        Ok(inventory) => inventory,
        Err(failure) => {
            result.iter().for_each(|resource| search::give_up(context, stack, resource, &failure));
            return if reads_live { Err(failure) } else { result };
        }
    };
    let Some(at) =
        inventory.resources.iter().position(|resource| resource.logical_id == logical_id)
    else {
        let message = format!("The stack no longer lists {logical_id}. Check the stack again.");
        context.emit(Event::Loaded(stack.clone(), Ok(inventory)));
        return Err(Failure::new(Cause::NotFound, message));
    };
    let stored = inventory.resources[at].record.take();
    context.emit(Event::Loaded(stack.clone(), Ok(inventory.clone())));

    let resource = &mut inventory.resources[at];
    resource.record = result.as_ref().map_or(stored, |checked| checked.record.clone());
    let id = ResourceId { stack: stack.clone(), logical_id: logical_id.to_owned() };
    let written_at = context.changes.last_write_to(&id).filter(|_| result.is_err());
    if let Some(unrecorded) = written_at.and_then(|at| resource.without_record_before(at)) {
        *resource = unrecorded;
    }
    let is_read = reads_live && (can_read(resource) || models::can_read(resource));
    let is_covered = live::coverage(&resource.resource_type) >= LiveCoverage::AllButTags
        || models::can_read(resource);
    let without_record = ObservedResource { record: None, ..resource.clone() };
    let inspection = Inspection::new(context, stack, &inventory.resources, ticket);
    Inspection { only: Some(logical_id.to_owned()), ..inspection }.run(context, &priority).await;
    match result {
        Err(failure) if is_read && (is_covered || failure.cause == Cause::ReadOnly) => {
            Ok(without_record)
        }
        result => result,
    }
}
