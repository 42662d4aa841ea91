//! Where an inspection joins a detection, a load or a re-check.

use super::{Inspection, Moment, can_read, compared_nothing, may_need_inspection};
use crate::aws::{PriorityLevel, WorkPriority};
use crate::engine::context::EngineContext;
use crate::engine::load;
use crate::live::{self, LiveCoverage};
use crate::model::{
    Cause, Event, Failure, LiveMode, ObservedResource, ResourceStatus, ScanStep, ScanStepKind,
    ScanStepState, StackId, StackSetId,
};
use crate::text;

/// Sends a `Loaded`, and then what inspecting its resources adds.
pub async fn emit_and_inspect(
    context: &EngineContext,
    loaded: Event,
    since: Moment,
    priority: &WorkPriority,
) {
    let inspection = Inspection::after(context, &loaded, since);
    context.emit(loaded);
    if let Some(inspection) = inspection {
        Box::pin(inspection.run(context, priority)).await;
    }
}

/// Inspects a resource that was just re-checked, and returns the result of both. If CloudFormation
/// refused and a live read answers instead, that is the resource without a record.
pub async fn after_recheck(
    context: &EngineContext,
    stack: &StackId,
    logical_id: &str,
    result: Result<ObservedResource, Failure>,
    since: Moment,
) -> Result<ObservedResource, Failure> {
    let is_unchecked = match &result {
        Ok(resource) => {
            matches!(resource.status(), ResourceStatus::NotChecked | ResourceStatus::Unsupported)
                || compared_nothing(resource)
        }
        Err(failure) => matches!(failure.cause, Cause::Unsupported | Cause::ReadOnly),
    };
    let mode = context.settings.live;
    let may_be_deep = mode.is_deep() || mode == LiveMode::WhenUnchecked && is_unchecked;
    let is_needed = match &result {
        Ok(resource) => may_need_inspection(resource, may_be_deep),
        Err(_) => is_unchecked && may_be_deep,
    };
    if !is_needed || context.listing(stack).is_some_and(|it| it.state.is_deploying()) {
        return result;
    }

    // The search for an addition's owner may read every stack, and the user must not wait for that.
    if let Some(resource) = result.as_ref().ok().filter(|it| it.status().is_drift()) {
        context.emit(Event::RecheckFoundDrift(stack.clone(), Box::new(resource.clone())));
    }
    // The siblings are needed too, and the stack may have been deployed since it was loaded.
    let priority = WorkPriority::new(PriorityLevel::Interactive);
    let mut inventory = match load::read_stack(context, stack, &priority).await {
        Ok(inventory) => inventory,
        Err(failure) if may_be_deep => return Err(failure),
        Err(_) => return result,
    };
    let Some(at) = inventory.resources.iter().position(|it| it.logical_id == logical_id) else {
        return result;
    };
    let stored = inventory.resources[at].record.take();
    context.emit(Event::Loaded(stack.clone(), Ok(inventory.clone())));
    let resource = &mut inventory.resources[at];
    resource.record = result.as_ref().map_or(stored, |checked| checked.record.clone());
    let is_covered = live::coverage(&resource.resource_type) >= LiveCoverage::AllButTags;
    let is_deep = may_be_deep && can_read(resource) && (mode.is_deep() || is_covered);
    let without_record = ObservedResource { record: None, ..resource.clone() };

    let inspection = Inspection::new(context, stack, &inventory.resources, since);
    let only = Some(logical_id.to_owned());
    Inspection { is_deep, only, ..inspection }.run(context, &priority).await;
    match result {
        Err(failure) if is_deep && (is_covered || failure.cause == Cause::ReadOnly) => {
            Ok(without_record)
        }
        result => result,
    }
}

/// A StackSet's own results need no access to its accounts, but live reads do.
pub async fn report_unreachable_instances(context: &EngineContext, set: &StackSetId) {
    let mut failures = Vec::new();
    for id in context.stack_sets.instances(set, |_| true).iter().filter(|id| id.arn().is_some()) {
        failures.extend(context.scheduler(id).await.err());
    }
    if let Some(Failure { cause, message }) = failures.first() {
        let instances = text::count(failures.len(), "instance");
        let failure =
            Failure::new(*cause, format!("No live read was made of {instances}. {message}"));
        let step =
            ScanStep { kind: ScanStepKind::Report, label: format!("StackSet {}", set.name()) };
        context.report(step, ScanStepState::Failed(failure));
    }
}
