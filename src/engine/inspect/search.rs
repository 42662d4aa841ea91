//! Searches the account's other stacks for the resource that declares an addition.
//!
//! A search waits until the checks that are under way have read their stacks. It then lists the
//! stacks once, reads those that no check has read or that were deployed since, and builds a
//! [`RegionIndex`]. All the searches of a scan share that.

use std::sync::Arc;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::cache::Moment;
use super::{Inspector, Siblings, may_have_additions};
use crate::assess::live::{Addition, DeclarationIndex, LiveComparison, Owners, lacks_id, targets};
use crate::aws::{AwsClient, PriorityLevel, StackRow, WorkPriority};
use crate::catalog::{live, types};
use crate::engine::Regions;
use crate::engine::context::EngineContext;
use crate::model::{
    Cause, Declaration, Event, Failure, LiveObservation, LiveReplies, ObservedResource,
    OwnerSearch, ResourceId, StackId, StackSummary, UnreadStacks, Unverified,
};

const STACKS_AT_ONCE: usize = 32;
/// A deployment that started this long ago may have ended since a read, whatever our clock says.
const RECENT: SignedDuration = SignedDuration::from_mins(15);

/// The types that declare items of one kind of list.
pub(super) type AttachmentTypes = &'static [&'static str];

/// A stack's resources that declare something on another resource.
#[derive(Clone, Debug)]
pub(super) struct Attachments {
    /// The stack as it was listed before they were read.
    listing: StackSummary,
    resources: Result<Arc<[ObservedResource]>, Failure>,
}

impl Attachments {
    pub fn new(listing: &StackSummary, resources: Result<&[ObservedResource], Failure>) -> Self {
        let is_wanted = |resource: &&ObservedResource| {
            !resource.removed && live::is_attachment(&resource.resource_type)
        };
        let resources = resources.map(|all| all.iter().filter(is_wanted).cloned().collect());
        Self { listing: listing.clone(), resources }
    }
}

/// What the stacks of one account and region declare with one set of types.
#[derive(Debug, Default)]
pub(super) struct RegionIndex {
    pub settled: DeclarationIndex,
    pub deploying: DeclarationIndex,
    /// A stack is being deployed, or has just been.
    has_recent_deployment: bool,
    /// When the newest of the deployments that are under way started, and its stack.
    newest_under_way: Option<(Timestamp, StackId)>,
    /// The first call that failed, in words that name its stack.
    failure: Option<Failure>,
}

/// One stack's resources of the types that a search is for.
#[derive(Default)]
struct StackAttachments {
    deployed: Vec<Arc<Declaration>>,
    /// What a deployment that is under way, or that failed, may have made.
    in_template: Vec<Arc<Declaration>>,
    /// The failed call that leaves them in doubt.
    failure: Option<Failure>,
}

/// What one source found on a resource, with all that the resource's own stack explains taken out.
pub(super) struct Unexplained {
    holder: Arc<Declaration>,
    additions: Vec<Addition>,
    /// Set for a policy that another stack may have set after this one did.
    rival_types: Option<AttachmentTypes>,
    search: OwnerSearch,
    replies: Option<LiveReplies>,
    /// `None` if CloudFormation found it.
    observation: Option<LiveObservation>,
}

impl Unexplained {
    pub fn in_record(
        holder: Declaration,
        mut additions: Vec<Addition>,
        replies: Option<LiveReplies>,
        siblings: &Siblings,
    ) -> Self {
        let declarations = siblings.index.possibly_on(&targets(&holder, replies.as_ref()));
        let is_unknown =
            declarations.iter().any(|sibling| live::holds_unknown(&sibling.properties));
        let unfinished =
            siblings.declared.failure.clone().filter(|_| is_unknown).map(Unverified::Failed);
        let search = OwnerSearch { declarations, unfinished, ..OwnerSearch::default() };
        let owners = Owners::new(&holder, [&search], replies.as_ref());
        additions.retain(|addition| !owners.is_declared(addition));
        Self {
            holder: Arc::new(holder),
            additions,
            rival_types: None,
            search,
            replies,
            observation: None,
        }
    }

    pub fn in_read(mut observation: LiveObservation, comparison: &LiveComparison) -> Self {
        let holder = observation.declared.clone();
        let differences = &comparison.differences;
        let is_edited =
            !differences.is_empty() && !comparison.is_absent && comparison.overwritten_by.is_none();
        let policy_reader = live::attaching(&holder.resource_type)
            .filter(|_| live::is_policy_type(&holder.resource_type));
        Self {
            additions: differences
                .iter()
                .filter_map(|difference| Addition::of(&holder, difference))
                .chain(
                    observation
                        .replies
                        .iter()
                        .flat_map(|replies| Addition::possibly_overwritten(&holder, replies)),
                )
                .collect(),
            rival_types: policy_reader.filter(|_| is_edited).map(|reader| reader.attachments()),
            holder,
            search: std::mem::take(&mut observation.owners),
            replies: observation.replies.clone().ok(),
            observation: Some(observation),
        }
    }

    /// A live read vouches for what the resource's record shows, so it waits for that search too.
    pub fn beside(mut self, of_records: &[Self]) -> Self {
        let own =
            of_records.iter().find(|record| record.holder.logical_id == self.holder.logical_id);
        self.additions.extend(own.iter().flat_map(|record| record.additions.iter().cloned()));
        self
    }

    fn types(&self) -> Vec<AttachmentTypes> {
        let of_additions = self.additions.iter().map(Addition::owner_types);
        of_additions.chain(self.rival_types).filter(|types| !types.is_empty()).unique().collect()
    }

    fn keys(&self) -> impl Iterator<Item = (ResourceId, Vec<String>)> {
        let keys =
            self.additions.iter().map(Addition::key).chain(self.rival_types.map(|_| Vec::new()));
        keys.map(|key| (resource_id(&self.holder), key))
    }

    fn look_up(&self, indexes: &[Arc<RegionIndex>], search: &mut OwnerSearch) {
        let targets = targets(&self.holder, self.replies.as_ref());
        let lacks_id = lacks_id(&self.holder, self.replies.as_ref());
        for index in indexes {
            let alike = self.additions.iter().filter_map(|addition| match lacks_id {
                true => index.settled.any_like(addition),
                false => index.settled.untargeted_like(addition),
            });
            search.declarations.extend(index.settled.on(&targets).chain(alike));
            search.deploying.extend(index.deploying.possibly_on(&targets));
        }
    }

    fn event(&self, search: OwnerSearch) -> Event {
        let Declaration { stack, logical_id, .. } = &*self.holder;
        match self.observation.clone() {
            Some(observation) => Event::ReadLive(
                stack.clone(),
                Arc::new(LiveObservation { owners: search, ..observation }),
            ),
            None => Event::OwnersSearched {
                stack: stack.clone(),
                logical_id: logical_id.clone(),
                search,
            },
        }
    }
}

fn resource_id(holder: &Declaration) -> ResourceId {
    ResourceId { stack: holder.stack.clone(), logical_id: holder.logical_id.clone() }
}

/// The resource as its record declares it, and the additions in that record, if there are any.
pub(super) fn recorded_additions(
    stack: &StackId,
    resource: &ObservedResource,
) -> Option<(Declaration, Vec<Addition>)> {
    let record = resource.record.as_ref().filter(|_| may_have_additions(resource))?;
    let holder = live::declaration(stack, resource, live::recorded_properties(resource));
    let additions = Addition::in_record(&holder, record);
    (!additions.is_empty()).then_some((holder, additions))
}

/// Says that a search is under way, unless an earlier one has covered the record's additions.
pub(super) fn announce(context: &EngineContext, stack: &StackId, resource: &ObservedResource) {
    let Some((holder, additions)) = recorded_additions(stack, resource) else { return };
    let is_searched = |addition: &Addition| {
        context.inspections.searched.lock().contains(&(resource_id(&holder), addition.key()))
    };
    if !additions.iter().all(is_searched) {
        context.emit(unfinished(&holder, Unverified::Searching));
    }
}

pub(super) fn give_up(
    context: &EngineContext,
    stack: &StackId,
    resource: &ObservedResource,
    failure: &Failure,
) {
    if let Some((holder, _)) = recorded_additions(stack, resource) {
        context.emit(unfinished(&holder, Unverified::Failed(failure.clone())));
    }
}

fn unfinished(holder: &Declaration, why: Unverified) -> Event {
    let ResourceId { stack, logical_id } = resource_id(holder);
    Event::OwnersSearched {
        stack,
        logical_id,
        search: OwnerSearch { unfinished: Some(why), ..OwnerSearch::default() },
    }
}

impl Inspector<'_> {
    /// Emits the observation with every resource that concerns it. No index from before `since` is
    /// used.
    pub(super) async fn find_owners(&self, mut unexplained: Unexplained, since: Moment) {
        let (caches, mut search) = (&self.context.inspections, unexplained.search.clone());
        let types = unexplained.types();
        // A search may read every stack, and the user must not wait for that to see the finding.
        if !types.is_empty() && unexplained.keys().any(|key| !caches.searched.lock().contains(&key))
        {
            let unfinished = Some(Unverified::Searching);
            self.context.emit(unexplained.event(OwnerSearch { unfinished, ..search.clone() }));
        }
        if !unexplained.additions.is_empty() {
            let Self { client, inspection, .. } = self;
            let others = inspection
                .resources
                .iter()
                .filter(|resource| types::may_add_to_others(&resource.resource_type));
            search.declarations.extend(
                self.declarations(client, &inspection.stack, others.collect()).await.iter(),
            );
        }
        let mut has_recent_deployment = false;
        for types in types {
            let indexes = self.indexes(types, since, &mut search).await;
            has_recent_deployment |= indexes.iter().any(|index| index.has_recent_deployment);
            unexplained.look_up(&indexes, &mut search);
            search.unfinished =
                search.unfinished.or_else(|| self.doubt_after_deployment(&unexplained, &indexes));
        }
        // The deployment may have removed the addition, and its owner, between the read and the
        // search.
        if let Some(observation) =
            unexplained.observation.as_mut().filter(|_| has_recent_deployment)
        {
            self.read_again(observation).await;
        }
        if search.unfinished.is_none() {
            caches.searched.lock().extend(unexplained.keys());
        }
        self.context.emit(unexplained.event(search));
    }

    /// Without a live read, nothing shows whether a deployment that has started since this check's
    /// detection has removed the addition and its owner.
    fn doubt_after_deployment(
        &self,
        found: &Unexplained,
        indexes: &[Arc<RegionIndex>],
    ) -> Option<Unverified> {
        if found.replies.is_some() {
            return None;
        }
        let mut resources = self.inspection.resources.iter();
        let holder = resources.find(|resource| resource.logical_id == found.holder.logical_id)?;
        let is_new = |at: &Timestamp| *at >= self.inspection.ticket.asked_at;
        let checked_at = holder.record.as_ref()?.checked_at.filter(is_new)?;
        let mut under_way = indexes.iter().filter_map(|index| index.newest_under_way.as_ref());
        let (_, stack) = under_way.find(|(started_at, _)| *started_at > checked_at)?;
        let message = format!(
            "A deployment of {} has started since the check, and may have removed it. Check it again.",
            stack.name()
        );
        Some(Unverified::Failed(Failure::new(Cause::WrongState, message)))
    }

    /// One for each region in which a stack can declare these types on a resource of this one. A
    /// failure in a region that is in scope leaves the search unfinished.
    pub(super) async fn indexes(
        &self,
        types: AttachmentTypes,
        since: Moment,
        search: &mut OwnerSearch,
    ) -> Vec<Arc<RegionIndex>> {
        let own = self.client.scope();
        let crosses_regions = types.iter().any(|name| types::crosses_regions(name));
        let mut clients =
            self.context.clients_in(&own.account, &WorkPriority::new(PriorityLevel::Normal));
        clients.retain(|client| crosses_regions || client.scope() == own);
        let in_scope = clients.len();
        if crosses_regions && self.context.settings.regions != Regions::All {
            let reached = clients.iter().map(|client| client.scope().region.clone()).collect_vec();
            match self.other_regions(reached).await {
                Ok(regions) => {
                    clients.extend(regions.iter().map(|name| self.client.in_region(name)))
                }
                Err(unread) => search.unread = Some(unread),
            }
        }
        let indexes = join_all(clients.iter().map(|client| self.index(client, types, since))).await;
        for (position, index) in indexes.iter().enumerate() {
            let Some(failure) = index.failure.clone() else { continue };
            if position < in_scope {
                search.unfinished.get_or_insert(Unverified::Failed(failure));
            } else {
                search.unread.get_or_insert(UnreadStacks::Failed(failure));
            }
        }
        indexes
    }

    /// The account's enabled regions, without those that have been `reached`.
    async fn other_regions(&self, reached: Vec<Arc<str>>) -> Result<Vec<Arc<str>>, UnreadStacks> {
        if !self.context.settings.searches_every_region {
            return Err(UnreadStacks::Outside(reached));
        }
        let (cache, account) = (&self.context.inspections.regions, &self.client.scope().account);
        let call = Box::pin(self.client.enabled_regions());
        let reply =
            cache.get(account.clone(), self.inspection.ticket.since, Result::is_ok, call).await;
        let mut regions = reply.map_err(|failure| {
            UnreadStacks::Failed(may_declare("A stack in another region", failure))
        })?;
        regions.retain(|region| !reached.contains(region));
        Ok(regions)
    }

    async fn index(
        &self,
        client: &AwsClient,
        types: AttachmentTypes,
        since: Moment,
    ) -> Arc<RegionIndex> {
        let (caches, scope) = (&self.context.inspections, client.scope());
        if self.priority.level() != PriorityLevel::Interactive {
            caches.checks_in(scope.clone()).wait().await;
        }
        let build = Box::pin(async { Arc::new(self.build_index(client, types).await) });
        caches.indexes.get((scope.clone(), types), since, |_| false, build).await
    }

    async fn build_index(&self, client: &AwsClient, types: AttachmentTypes) -> RegionIndex {
        let mut index = RegionIndex::default();
        let stacks = match list(client).await {
            Ok(stacks) => stacks,
            Err(failure) => {
                index.failure =
                    Some(may_declare(&format!("A stack in {}", client.scope()), failure));
                return index;
            }
        };

        let is_recent = |at| self.context.now().duration_since(at) < RECENT;
        index.has_recent_deployment = stacks.iter().any(|StackRow { listing, .. }| {
            listing.state.is_deploying() || listing.deployed_at.is_some_and(is_recent)
        });
        let under_way = stacks.iter().filter(|row| row.listing.state.is_deploying());
        index.newest_under_way = under_way
            .filter_map(|row| Some((row.listing.deployed_at?, row.id.clone())))
            .max_by_key(|(at, _)| *at);
        let existing = stacks.iter().filter(|row| !row.listing.state.has_no_resources());
        let reads = existing
            .map(|row| async move { (row, self.read_stack(client, row, types).await) })
            .collect_vec();
        let mut reads = stream::iter(reads).buffered(STACKS_AT_ONCE);
        while let Some((row, StackAttachments { deployed, in_template, failure })) =
            reads.next().await
        {
            match row.listing.state.is_deploying() {
                true => index.deploying.extend(deployed),
                false => index.settled.extend(deployed),
            }
            index.deploying.extend(in_template);
            let failure = failure
                .map(|failure| may_declare(&format!("The stack {}", row.id.name()), failure));
            index.failure = index.failure.take().or(failure);
        }
        index
    }

    async fn read_stack(
        &self,
        client: &AwsClient,
        row: &StackRow,
        types: AttachmentTypes,
    ) -> StackAttachments {
        let StackRow { id, listing } = row;
        let is_current = |known: &Attachments| {
            known.resources.is_ok() && listing.has_deployment_of(&known.listing)
        };
        let read = async {
            let inventory = client.inventory(id).await;
            Attachments::new(
                listing,
                inventory.as_ref().map(|(resources, _)| &resources[..]).map_err(Failure::clone),
            )
        };
        let attachments = self
            .context
            .inspections
            .attachments
            .get(id.clone(), Moment::now(), is_current, read)
            .await;
        let resources = match attachments.resources {
            Ok(resources) => resources,
            Err(failure) => {
                let may_have_them = self.may_have_types(client, id, types).await;
                return StackAttachments {
                    failure: may_have_them.then_some(failure),
                    ..<_>::default()
                };
            }
        };
        let wanted =
            resources.iter().filter(|resource| types.contains(&resource.resource_type.as_str()));
        let deployed = self.declarations(client, id, wanted.collect()).await;
        let mut found = StackAttachments {
            deployed: deployed.iter().collect(),
            in_template: Vec::new(),
            failure: deployed.failure.clone(),
        };
        if listing.state.is_deploying() || listing.state.has_failed() {
            match self.declarations_in_template(client, id, types).await {
                Ok(declarations) => found.in_template = declarations,
                Err(failure) => found.failure = Some(failure),
            }
        }
        if listing.state.has_failed() {
            // The state can last, so a value that the template leaves unknown must not outweigh a
            // known one.
            found.in_template.retain(|intended| {
                !live::holds_unknown(&intended.properties)
                    || found.deployed.iter().all(|known| known.logical_id != intended.logical_id)
            });
        }
        found
    }
}

fn may_declare(who: &str, Failure { cause, message }: Failure) -> Failure {
    Failure::new(cause, format!("{who} may declare it, and could not be read. {message}"))
}

async fn list(client: &AwsClient) -> Result<Vec<StackRow>, Failure> {
    let mut stacks = Vec::new();
    client.list_stacks(false, None, |rows| stacks.extend(rows)).await?;
    Ok(stacks)
}
