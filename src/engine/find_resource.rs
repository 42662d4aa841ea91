//! Finds the stacks that have a resource, from its physical id, ARN or console URL.

use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use futures_util::{StreamExt, stream};
use itertools::Itertools;

use super::Selection;
use super::context::EngineContext;
use super::list_stacks::{self, ListingResult};
use crate::aws::{PriorityLevel, WorkPriority};
use crate::catalog::reference::ResourceReference;
use crate::model::{Cause, Failure, ResourceId, Scope, StackId};
use crate::text;

const STACKS_READ_AT_ONCE: usize = 32;
/// With more stacks than this, a name that is close to a stack's is taken for a typing mistake,
/// because reading all of them takes too long.
const MANY_STACKS: usize = 50;
const SCOPES_NAMED: usize = 4;

/// The stacks of `scope` that CloudFormation says have one of the reference's ids. It matches on
/// the id alone, so the caller must read them to know.
pub(super) async fn ask(
    context: &EngineContext,
    scope: &Scope,
    reference: &ResourceReference,
) -> Result<Vec<StackId>, Failure> {
    let scheduler = context.scheduler_in(scope.clone(), None).await?;
    let client = scheduler.client(&WorkPriority::new(PriorityLevel::Interactive));
    let stacks = try_join_all(reference.ids.iter().map(|id| client.stack_of_resource(id))).await?;
    let stacks = stacks.into_iter().flatten().unique().collect_vec();
    for id in stacks.iter().filter(|id| context.listing(id).is_none()) {
        context.refresh_stack(&client, id).await?;
    }
    Ok(stacks)
}

/// Asks in all the scopes of `listing` at once. It reads every stack if that finds nothing, or if
/// another resource can have the same id: CloudFormation names only one.
/// The result is never empty.
pub(super) async fn search(
    context: &Arc<EngineContext>,
    reference: &ResourceReference,
    listing: &ListingResult,
) -> Result<Vec<ResourceId>, Failure> {
    let scopes = listing.scopes.iter().filter(|scope| reference.can_be_in(scope));
    let answers = join_all(scopes.map(|scope| ask(context, scope, reference))).await;
    let named = answers.into_iter().flatten().flatten().collect();
    let (found, _) = read(context, named, reference).await;
    if !found.is_empty() && reference.names_one_resource() {
        return Ok(found);
    }
    let nearest = text::nearest(&reference.text, listing.names.iter().map(String::as_str));
    let nearest = nearest.filter(|_| !reference.looks_like_id());
    let advice = nearest.map_or_else(
        || "Check it, and --region and --profile.".to_owned(),
        |name| format!("Did you mean {name}?"),
    );
    let mut searched = "the stacks' names".to_owned();
    if !found.is_empty() || nearest.is_none() || listing.names.len() <= MANY_STACKS {
        let all = list_stacks::run(context, &Selection::default(), &|_| {}).await;
        searched = text::count(all.chosen.len(), "stack");
        let (found, failure) = read(context, all.chosen, reference).await;
        let is_certain = found.len() > 1 || !found.is_empty() && reference.names_one_resource();
        match failure.or(all.first_failure) {
            Some(failure) if !is_certain => return Err(incomplete(reference, failure)),
            _ if !found.is_empty() => return Ok(found),
            _ => {}
        }
    }
    if let Some(failure) = listing.first_failure.clone() {
        return Err(incomplete(reference, failure));
    }
    let scopes = match listing.scopes.len() {
        ..=SCOPES_NAMED => listing.scopes.iter().sorted().join(", "),
        many => format!("{many} combinations of account and region"),
    };
    let text = &reference.text;
    let message = format!(
        "No stack matches {text}, and no resource has that id. Searched {searched} in {scopes}. {advice}"
    );
    Err(Failure::new(Cause::NotFound, message))
}

fn incomplete(reference: &ResourceReference, failure: Failure) -> Failure {
    let message = format!(
        "The search for {} is incomplete: {failure} Or give the stack and the logical id.",
        reference.text
    );
    Failure::new(failure.cause, message)
}

/// The matching resources of these stacks, and the first failure to read one.
async fn read(
    context: &EngineContext,
    stacks: Vec<StackId>,
    reference: &ResourceReference,
) -> (Vec<ResourceId>, Option<Failure>) {
    let is_live = |id: &StackId| context.listing(id).is_none_or(|it| !it.state.has_no_resources());
    let read_one = |stack: StackId| async move {
        let client = context.client(&stack).await?;
        let (resources, _) = client.inventory(&stack).await?;
        let matching = resources.into_iter().filter(|it| {
            reference.matches(client.scope(), &it.resource_type, it.physical_id.as_deref())
        });
        let ids = matching.map(|it| ResourceId { stack: stack.clone(), logical_id: it.logical_id });
        Ok::<_, Failure>(ids.collect_vec())
    };
    let reads = stream::iter(stacks.into_iter().filter(is_live)).map(read_one);
    let results: Vec<_> = reads.buffer_unordered(STACKS_READ_AT_ONCE).collect().await;
    let (found, failures): (Vec<_>, Vec<_>) = results.into_iter().partition_result();
    (found.into_iter().flatten().sorted().collect(), failures.into_iter().next())
}
