//! Reads what stacks were deployed with, for a comparison with a new template.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};

use super::context::EngineContext;
use super::inspect::parse_template;
use super::{Engine, Events, run_until};
use crate::model::{Cause, Estate, Failure, StackId};
use crate::template::Template;

const STACKS_AT_ONCE: usize = 16;

/// A stack's template before any transform, and the values of its parameters.
pub type DeployedInputs = (Template, HashMap<String, String>);

/// For each stack of the estate that has resources.
pub async fn read_deployed(
    engine: &Engine,
    events: &mut Events,
    estate: &mut Estate,
) -> Vec<(StackId, Result<DeployedInputs, Failure>)> {
    let stacks = estate.stacks.iter().filter(|(_, stack)| !stack.has_no_resources());
    let ids: Vec<_> = stacks.map(|(id, _)| id.clone()).collect();
    let reads = stream::iter(ids).map(|id| async move {
        let inputs = Box::pin(read(&engine.context, &id)).await;
        (id, inputs)
    });
    run_until(reads.buffered(STACKS_AT_ONCE).collect(), events, estate, |_| None).await
}

async fn read(context: &EngineContext, id: &StackId) -> Result<DeployedInputs, Failure> {
    let (client, checked) = (context.client(id).await?, context.listing(id));
    let (text, parameters) = tokio::try_join!(client.template(id), client.parameter_values(id))?;
    let present = context.refresh_stack(&client, id).await?;
    if checked.is_some_and(|checked| !present.has_deployment_of(&checked)) {
        let message =
            "The stack was being deployed during its check. Run this again when that has ended.";
        return Err(Failure::new(Cause::WrongState, message));
    }
    Ok((parse_template(text)?, parameters))
}
