//! Reads which properties a stack's template hides, since a drift record may have them in clear text.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::aws::AwsClient;
use crate::engine::context::EngineContext;
use crate::mask;
use crate::model::{DifferenceKind, Event, Failure, ObservedResource, StackId};

/// No record may be sent before this has succeeded, or it would be stored without its masks.
pub async fn before_records(
    context: &EngineContext,
    client: &AwsClient,
    stack: &StackId,
    resources: &[ObservedResource],
) -> Result<(), Failure> {
    let mut records = resources.iter().filter_map(|resource| resource.record.as_deref());
    let may_hold_secret = records.any(|record| {
        record.documents.expected.as_deref().is_some_and(mask::may_hold_secret)
            || record.differences.iter().any(|found| found.kind != DifferenceKind::Add)
    });
    if may_hold_secret { Box::pin(read(context, client, stack)).await } else { Ok(()) }
}

/// Once for each deployment. A stack that has no `NoEcho` parameter can do without its template.
pub(super) async fn read(
    context: &EngineContext,
    client: &AwsClient,
    stack: &StackId,
) -> Result<(), Failure> {
    let deployed_at = context.listing(stack).and_then(|listing| listing.deployed_at);
    let templates_read = &context.inspections.templates_read;
    if templates_read.lock().get(stack) == Some(&deployed_at) {
        return Ok(());
    }
    match hidden_properties(client, stack).await {
        Ok(hidden) if hidden.is_empty() => {}
        Ok(hidden) => context.emit(Event::HiddenProperties(stack.clone(), hidden)),
        Err(Failure { cause, message }) => {
            let parameters = client.parameter_values(stack).await?;
            if parameters.values().any(|value| value == mask::NO_ECHO) {
                let need = "The stack's template is needed to mask its NoEcho parameters.";
                return Err(Failure::new(cause, format!("{need} {message}")));
            }
        }
    }
    templates_read.lock().insert(stack.clone(), deployed_at);
    Ok(())
}

async fn hidden_properties(
    client: &AwsClient,
    stack: &StackId,
) -> Result<BTreeMap<String, Value>, Failure> {
    Ok(super::declared::parse(client.processed_template(stack).await?)?.hidden_properties())
}
