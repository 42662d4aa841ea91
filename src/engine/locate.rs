//! Finds the one stack that a command names.

use std::sync::Arc;

use itertools::Itertools;

use super::context::EngineContext;
use super::inspect::{Inspection, Moment};
use super::selection::{NamePattern, StackFilter};
use super::sweep::fold;
use super::{Engine, Events, list_stacks, load};
use crate::aws::{PriorityLevel, WorkPriority};
use crate::model::{Cause, Estate, Event, Failure, LiveMode, StackId};

const CANDIDATES_SHOWN: usize = 6;

/// Lists and loads the stack with this name or ARN into `estate`.
pub async fn locate(
    engine: &Engine,
    events: &mut Events,
    estate: &mut Estate,
    name: &str,
) -> Result<StackId, Failure> {
    let context = &engine.context;
    let work = async {
        let id = find(context, name).await?;
        let priority = WorkPriority::new(PriorityLevel::Interactive);
        let inventory = load::read_stack(context, &id, &priority).await?;
        load::find_unlisted_nested(context, &inventory, &priority).await;
        context.emit(Event::Loaded(id.clone(), Ok(inventory)));
        Ok(id)
    };
    fold(Box::pin(work), events, estate, |_, _| {}).await
}

/// Adds to a located stack the owners of its additions, and live reads if the settings ask for
/// them. `only` names the one resource that is wanted.
pub async fn inspect(
    engine: &Engine,
    events: &mut Events,
    estate: &mut Estate,
    id: &StackId,
    only: Option<&str>,
) {
    let context = &engine.context;
    let Some(stack) = estate.stacks.get(id) else { return };
    let mut inspection = Inspection::new(context, id, &stack.resources, Moment::now());
    inspection.only = only.map(str::to_owned);
    inspection.is_deep |= only.is_some() && context.settings.live == LiveMode::WhenUnchecked;
    let priority = WorkPriority::new(PriorityLevel::Interactive);
    fold(Box::pin(inspection.run(context, &priority)), events, estate, |_, _| {}).await;
}

async fn find(context: &Arc<EngineContext>, name: &str) -> Result<StackId, Failure> {
    let id = StackId::new(name);
    if id.parts().is_some() {
        context.refresh_stack(&context.client(&id).await?, &id).await?;
        return Ok(id);
    }
    let filter = StackFilter { names: vec![NamePattern::new(name)], tags: Vec::new() };
    let result = list_stacks::run(context, &filter, &|_| {}).await;
    let pattern = NamePattern::new(name);
    let found: Vec<_> = result.chosen.iter().filter(|id| pattern.names(id)).sorted().collect();
    match (found.as_slice(), result.first_failure) {
        ([id], _) => Ok((*id).clone()),
        // It may well be where the listing failed.
        ([], Some(failure)) => Err(failure),
        ([], None) => Err(pattern.unmatched("stack", &result.names)),
        (several, _) => Err(ambiguous(name, several)),
    }
}

fn ambiguous(name: &str, found: &[&StackId]) -> Failure {
    let places = found.iter().filter_map(|id| id.parts()).take(CANDIDATES_SHOWN);
    let mut places = places.map(|(scope, name)| format!("{name} in {scope}")).join(", ");
    if found.len() > CANDIDATES_SHOWN {
        places += &format!(" and {} more", found.len() - CANDIDATES_SHOWN);
    }
    let remedy = "Give its ARN, or one --region and --profile.";
    Failure::new(Cause::Other, format!("{name} matches {} stacks: {places}. {remedy}", found.len()))
}
