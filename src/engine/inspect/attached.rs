//! Finds the policies, rules and routes that any stack declares on a resource. A call that edits
//! one of them names only that resource.

use itertools::Itertools;

use super::cache::Moment;
use super::{Inspection, Inspector, Ticket};
use crate::assess::live::targets;
use crate::aws::{PriorityLevel, WorkPriority};
use crate::catalog::live;
use crate::engine::context::EngineContext;
use crate::model::{Declaration, Failure, OwnerSearch, ResourceId, Unverified};

/// Also returns why there may be more. No index from before `since` is used.
pub async fn attached_to(
    context: &EngineContext,
    holder: &Declaration,
    since: Moment,
) -> (Vec<ResourceId>, Option<Failure>) {
    let client = match context.client(&holder.stack).await {
        Ok(client) => client,
        Err(failure) => return (Vec::new(), Some(failure)),
    };
    let targets = targets(holder, None);
    let inspection =
        &Inspection::new(context, &holder.stack, &[], Ticket::new(context, &holder.stack));
    let priority = &WorkPriority::new(PriorityLevel::Normal);
    let inspector = Inspector { context, client: client.with(priority), priority, inspection };
    let (mut attached, mut search) = (Vec::new(), OwnerSearch::default());
    let lists = live::holding(&holder.resource_type).map(|reader| reader.attachments());
    for types in lists.filter(|types| !types.is_empty()).collect_vec() {
        for index in inspector.indexes(types, since, &mut search).await {
            let unresolved = index
                .settled
                .possibly_on(&[])
                .into_iter()
                .filter(|other| other.stack == holder.stack);
            attached.extend(
                index.settled.on(&targets).chain(index.deploying.on(&targets)).chain(unresolved),
            );
        }
    }
    let ids = attached.iter().filter(|declared| context.listing(&declared.stack).is_some()).map(
        |declared| ResourceId {
            stack: declared.stack.clone(),
            logical_id: declared.logical_id.clone(),
        },
    );
    let failure = match search.unfinished {
        Some(Unverified::Failed(failure)) => Some(failure),
        _ => None,
    };
    (ids.unique().collect(), failure)
}
