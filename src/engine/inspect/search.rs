//! Searches the account's other stacks for the resource that declares an addition.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use super::Inspector;
use crate::aws::{AwsClient, PriorityLevel, StackRow, WorkPriority};
use crate::engine::Regions;
use crate::live;
use crate::model::{
    Declaration, Failure, ObservedResource, OwnerSearch, StackId, StackSummary, is_custom_type,
};

const STACKS_AT_ONCE: usize = 8;
/// Without live reads, a command reads at most this many stacks that it was not asked about.
const MAX_UNSELECTED_STACKS: usize = 100;

pub(super) type StackList = Result<Arc<[(StackId, StackSummary)]>, Failure>;

/// A stack's resources that declare something on another resource, and when they were listed.
pub(super) type Attachments = Result<(Arc<[ObservedResource]>, Timestamp), Failure>;

pub(super) fn attachments(resources: &[ObservedResource]) -> Arc<[ObservedResource]> {
    let is_wanted = |it: &&ObservedResource| !it.removed && live::is_attachment(&it.resource_type);
    resources.iter().filter(is_wanted).cloned().collect()
}

impl Inspector<'_> {
    /// Adds the stack's custom resources, and the resources of these types in all other stacks.
    pub(super) async fn search(
        &self,
        resource: &Declaration,
        types: &BTreeSet<&str>,
        search: &mut OwnerSearch,
    ) {
        let custom = self.resources.iter().filter(|it| is_custom_type(&it.resource_type));
        let custom = self.declarations(&self.client, self.stack, custom.collect()).await;
        search.declarations.extend(custom.resources);

        // IAM is global, so a stack of any region can declare a policy on a role.
        let is_global = types.iter().any(|it| it.starts_with("AWS::IAM::"));
        let level = match self.priority.level() {
            PriorityLevel::Interactive => PriorityLevel::Normal,
            _ => PriorityLevel::Background,
        };
        let own = self.client.scope();
        let mut clients = self.context.clients_in(&own.account, &WorkPriority::new(level));
        clients.retain(|client| !types.is_empty() && (is_global || client.scope() == own));
        if is_global && self.context.settings.regions != Regions::All {
            search.only_regions =
                Some(clients.iter().map(|it| it.scope().region.clone()).collect());
        }
        for client in &clients {
            self.search_region(client, types, search).await;
        }
        search.declarations.retain(|other| live::may_concern(other, resource));
    }

    async fn search_region(
        &self,
        client: &AwsClient,
        types: &BTreeSet<&str>,
        search: &mut OwnerSearch,
    ) {
        let cache = &self.context.inspections.stack_lists;
        let listed = cache.get(client.scope().clone(), self.since, |_| false, list(client)).await;
        let Ok(listed) = listed else { return search.listing_failed = true };
        let others =
            listed.iter().filter(|(id, it)| id != self.stack && !it.state.has_nothing_live());
        let (mut stacks, unselected): (Vec<_>, Vec<_>) =
            others.partition(|(id, _)| self.context.listing(id).is_some());
        if self.context.settings.live.is_deep() || unselected.len() <= MAX_UNSELECTED_STACKS {
            stacks.extend(unselected);
        } else {
            search.unread_stacks += unselected.len();
        }
        let reads: Vec<_> =
            stacks.into_iter().map(|(id, it)| self.search_stack(client, id, it, types)).collect();
        let mut reads = stream::iter(reads).buffered(STACKS_AT_ONCE);
        while let Some((declarations, is_complete)) = reads.next().await {
            search.declarations.extend(declarations);
            search.unread_stacks += usize::from(!is_complete);
        }
    }

    /// The stack's resources of these types, and whether it is certain what they declare.
    async fn search_stack(
        &self,
        client: &AwsClient,
        id: &StackId,
        summary: &StackSummary,
        types: &BTreeSet<&str>,
    ) -> (Vec<Arc<Declaration>>, bool) {
        let is_deploying = summary.state.is_deploying();
        let is_current = |known: &Attachments| {
            known.as_ref().is_ok_and(|(_, at)| !is_deploying && Some(*at) > summary.deployed_at)
        };
        let read = async { client.inventory(id).await.map(|(it, at)| (attachments(&it), at)) };
        let cache = &self.context.inspections.attachments;
        let Ok((resources, _)) = cache.get(id.clone(), self.since, is_current, read).await else {
            return (Vec::new(), false);
        };
        let wanted = resources.iter().filter(|it| types.contains(it.resource_type.as_str()));
        let declarations = self.declarations(client, id, wanted.collect()).await.resources;
        let is_complete =
            !is_deploying && !declarations.iter().any(|it| live::has_unknown_target(it));
        (declarations, is_complete)
    }
}

async fn list(client: &AwsClient) -> StackList {
    let mut stacks = Vec::new();
    let take = |rows: Vec<StackRow>| stacks.extend(rows.into_iter().map(|it| (it.id, it.listing)));
    client.list_stacks(false, None, take).await?;
    Ok(stacks.into())
}
