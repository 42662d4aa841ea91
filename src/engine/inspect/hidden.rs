//! Reads which properties a stack's template hides, since a drift record may not hide them.

use crate::aws::WorkPriority;
use crate::engine::context::EngineContext;
use crate::mask;
use crate::model::{Difference, Event, ObservedResource, ResourceStatus, StackId};
use crate::template::Template;

/// Call it before the records are sent, so that nothing is stored without its masks.
pub async fn before_records(
    context: &EngineContext,
    stack: &StackId,
    resources: &[ObservedResource],
    priority: &WorkPriority,
) {
    let records = || resources.iter().filter_map(|resource| resource.record.as_deref());
    let differences = records().flat_map(|record| &record.differences);
    let has_deleted = records().any(|record| record.status == ResourceStatus::Deleted);
    if has_deleted || may_quote_declared(differences, resources) {
        Box::pin(read(context, stack, priority)).await;
    }
}

pub(super) fn may_quote_declared<'a>(
    mut differences: impl Iterator<Item = &'a Difference>,
    resources: &[ObservedResource],
) -> bool {
    let declared = resources
        .iter()
        .filter_map(|resource| resource.record.as_ref()?.documents.expected.as_deref());
    declared.clone().next().is_some()
        && differences.any(|difference| mask::may_quote_declared(difference, declared.clone()))
}

/// Once for each deployment. If it fails, secrets are known only by their names and shapes.
pub(super) async fn read(context: &EngineContext, stack: &StackId, priority: &WorkPriority) {
    let deployed_at = context.listing(stack).and_then(|listing| listing.deployed_at);
    let templates_read = &context.inspections.templates_read;
    if templates_read.lock().get(stack) == Some(&deployed_at) {
        return;
    }
    let text =
        async { context.scheduler(stack).await?.client(priority).processed_template(stack).await };
    let Ok(text) = text.await else { return };
    let hidden = Template::parse(text).map(|template| template.hidden_properties());
    if let Some(hidden) = hidden.ok().filter(|hidden| !hidden.is_empty()) {
        context.emit(Event::HiddenProperties(stack.clone(), hidden));
    }
    templates_read.lock().insert(stack.clone(), deployed_at);
}
