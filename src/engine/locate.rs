//! Finds the one stack that a command names.

use std::sync::Arc;

use itertools::Itertools;

use super::context::EngineContext;
use super::inspect::{Inspection, Ticket, hidden};
use super::selection::unmatched;

use super::{Engine, Events, Selection, detection, find_resource, list_stacks, load, run_until};
use crate::aws::{PriorityLevel, WorkPriority};
use crate::catalog::reference::ResourceReference;
use crate::model::{Cause, Estate, Event, Failure, ResourceId, StackId, wildcard};

const CANDIDATES_SHOWN: usize = 6;

/// What the name that a command was given can stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKinds {
    Stack,
    /// A resource's physical id, ARN or console URL, if no stack has the name.
    StackOrResource,
}

/// Lists and loads the stack with this name or ARN into `estate`.
pub async fn locate(
    engine: &Engine,
    events: &mut Events,
    estate: &mut Estate,
    name: &str,
) -> Result<StackId, Failure> {
    Ok(locate_as(engine, events, estate, name, NameKinds::Stack).await?.0)
}

/// Like [`locate`]. If the name is that of resources in the stack, it returns their logical ids
/// too.
pub async fn locate_as(
    engine: &Engine,
    events: &mut Events,
    estate: &mut Estate,
    name: &str,
    kinds: NameKinds,
) -> Result<(StackId, Vec<String>), Failure> {
    let context = &engine.context;
    let work = async {
        let (id, logical_ids) = find(context, name, kinds).await?;
        let priority = WorkPriority::new(PriorityLevel::Interactive);
        let inventory = load::read_stack(context, &id, &priority).await?;
        load::find_unlisted_nested(context, &inventory, &priority).await;

        context.emit(Event::Loaded(id.clone(), Ok(inventory)));
        Ok((id, logical_ids))
    };
    run_until(Box::pin(work), events, estate, |_| None).await
}

/// Adds to a located stack the construct paths in its template.
pub async fn read_construct_paths(
    engine: &Engine,
    events: &mut Events,
    estate: &mut Estate,
    id: &StackId,
) -> Result<(), Failure> {
    let context = &engine.context;
    let work =
        async { hidden::read_construct_paths(context, &context.client(id).await?, id).await };
    run_until(Box::pin(work), events, estate, |_| None).await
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
    let mut inspection = Inspection::new(context, id, &stack.resources, Ticket::new(context, id));
    inspection.only = only.map(str::to_owned);

    let priority = WorkPriority::new(PriorityLevel::Interactive);
    run_until(Box::pin(inspection.run(context, &priority)), events, estate, |_| None).await;
}

/// Checks these resources of a located stack now, or all of them if none is named.
pub async fn check(
    engine: &Engine,
    events: &mut Events,
    estate: &mut Estate,
    id: &StackId,
    logical_ids: &[String],
) {
    let context = &engine.context;
    let work = async {
        if logical_ids.is_empty() {
            let priority = WorkPriority::new(PriorityLevel::Interactive);
            context.emit(detection::queue(context.clone(), id.clone(), priority).await);
        }
        for logical_id in logical_ids {
            context.emit(detection::recheck(context.clone(), id.clone(), logical_id.clone()).await);
        }
        // A deployment may have started meanwhile, and explain what was found.
        let refresh = async { context.refresh_stack(&context.client(id).await?, id).await };
        if let Err(failure) = refresh.await {
            context.emit(Event::Loaded(id.clone(), Err(failure)));
        }
    };
    run_until(Box::pin(work), events, estate, |_| None).await;
}

async fn find(
    context: &Arc<EngineContext>,
    name: &str,
    kinds: NameKinds,
) -> Result<(StackId, Vec<String>), Failure> {
    let reference = ResourceReference::new(name);
    if let Some(id) = reference.stack() {
        context.refresh_stack(&context.client(&id).await?, &id).await?;
        return Ok((id, Vec::new()));
    }
    let selection = Selection { stacks: vec![name.to_owned()], ..Selection::default() };
    let result = list_stacks::run(context, &selection, &|_| {}).await;
    let found: Vec<_> =
        result.chosen.iter().filter(|id| wildcard::matches_stack(name, id)).sorted().collect();
    match (found.as_slice(), &result.first_failure) {
        ([id], _) => Ok(((*id).clone(), Vec::new())),
        ([], _) if kinds == NameKinds::StackOrResource && result.scopes_listed > 0 => {
            in_one_stack(name, find_resource::search(context, &reference, &result).await?)
        }
        // It may be in the scope whose listing failed.
        ([], Some(failure)) => Err(failure.clone()),
        ([], None) => Err(unmatched(name, "stack", &result.names)),
        (several, _) => {
            let stacks = several.iter().map(|id| describe(id, "")).collect();
            Err(ambiguous(name, "stacks", stacks, "Give its ARN, or one --region and --profile."))
        }
    }
}

fn in_one_stack(name: &str, found: Vec<ResourceId>) -> Result<(StackId, Vec<String>), Failure> {
    if let Ok(stack) = found.iter().map(|id| id.stack.clone()).all_equal_value() {
        return Ok((stack, found.into_iter().map(|id| id.logical_id).collect()));
    }
    let resources = found.iter().map(|id| describe(&id.stack, &format!(" {}", id.logical_id)));
    Err(ambiguous(name, "resources", resources.collect(), "Give the stack and the logical id."))
}

fn describe(id: &StackId, logical_id: &str) -> String {
    let (scope, name) = id.parts().unwrap_or_default();
    format!("{name}{logical_id} in {scope}")
}

fn ambiguous(name: &str, noun: &str, found: Vec<String>, remedy: &str) -> Failure {
    let mut listed = found.iter().take(CANDIDATES_SHOWN).join(", ");
    if found.len() > CANDIDATES_SHOWN {
        listed += &format!(" and {} more", found.len() - CANDIDATES_SHOWN);
    }
    Failure::new(Cause::Other, format!("{name} matches {} {noun}: {listed}. {remedy}", found.len()))
}
