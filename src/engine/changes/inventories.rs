//! The resources of each stack, as far as the history or an earlier call has shown them.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::assess::changes::{CallSubject, Mention};
use crate::aws::Locked;
use crate::model::{
    Event, Extent, KnownInventory, KnownResource, ObservedResource, Scope, StackId, StackSummary,
};

/// How well a stack's resources are known since its last deployment. Ordered least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Knowledge {
    Nothing,
    Remembered,
    Read,
    /// Its results have been sent too, so a check of one resource is all that is missing.
    Loaded,
}

#[derive(Debug, Default)]
pub(in crate::engine) struct Inventories(Locked<HashMap<Scope, HashMap<StackId, KnownStack>>>);

#[derive(Debug)]
struct KnownStack {
    resources: Vec<KnownResource>,
    origin: Origin,
}

#[derive(Debug)]
enum Origin {
    History {
        seen_at: Timestamp,
    },
    /// With the stack as it was listed at the time.
    Aws(Knowledge, Option<StackSummary>),
}

impl Inventories {
    /// What AWS has said stays.
    pub fn remember(&self, inventories: Vec<KnownInventory>) {
        let mut scopes = self.0.lock();
        for KnownInventory { stack, seen_at, resources } in inventories {
            let known = KnownStack { resources, origin: Origin::History { seen_at } };
            scopes.entry(scope_of(&stack)).or_default().entry(stack).or_insert(known);
        }
    }

    /// Keeps the inventory that the event brings, if it brings one.
    pub fn observe(&self, event: &Event, listing: impl FnOnce(&StackId) -> Option<StackSummary>) {
        if let Event::Loaded(stack, Ok(inventory)) = event
            && inventory.reading.extent == Extent::Inventory
        {
            self.note(stack, listing(stack), &inventory.resources, Knowledge::Loaded);
        }
    }

    pub(super) fn note(
        &self,
        stack: &StackId,
        listing: Option<StackSummary>,
        resources: &[ObservedResource],
        knowledge: Knowledge,
    ) {
        let resources =
            resources.iter().filter(|resource| !resource.removed).filter_map(|resource| {
                Some(KnownResource {
                    logical_id: resource.logical_id.clone(),
                    resource_type: resource.resource_type.clone(),
                    physical_id: resource.physical_id.clone()?,
                })
            });
        let known =
            KnownStack { resources: resources.collect(), origin: Origin::Aws(knowledge, listing) };
        self.0.lock().entry(scope_of(stack)).or_default().insert(stack.clone(), known);
    }

    pub(super) fn knowledge_of(
        &self,
        stack: &StackId,
        listing: Option<&StackSummary>,
    ) -> Knowledge {
        let Some(listing) = listing else { return Knowledge::Nothing };
        let scopes = self.0.lock();
        let known = scopes.get(&scope_of(stack)).and_then(|stacks| stacks.get(stack));
        match known.map(|known| &known.origin) {
            Some(Origin::Aws(knowledge, Some(then))) if listing.has_deployment_of(then) => {
                *knowledge
            }
            _ if listing.state.has_no_resources() => Knowledge::Read,
            Some(Origin::History { seen_at }) if listing.deployed_at < Some(*seen_at) => {
                Knowledge::Remembered
            }
            _ => Knowledge::Nothing,
        }
    }

    pub(super) fn first_with_type(&self, stacks: &[StackId], kind: &str) -> Option<StackId> {
        let scopes = self.0.lock();
        let has_type = |stack: &&StackId| {
            let known = scopes.get(&scope_of(stack)).and_then(|stacks| stacks.get(*stack));
            let mut resources = known.into_iter().flat_map(|known| &known.resources);
            resources.any(|resource| resource.resource_type == kind)
        };
        stacks.iter().filter(has_type).min().cloned()
    }

    pub(super) fn mentions(
        &self,
        subject: &CallSubject,
        scopes: &[Scope],
        is_listed: impl Fn(&StackId) -> bool,
    ) -> Vec<Mention> {
        let known = self.0.lock();
        let stacks = scopes.iter().filter_map(|scope| known.get(scope)).flatten();
        let stacks = stacks.filter(|(stack, _)| is_listed(stack));
        subject.mentions(
            stacks
                .flat_map(|(id, stack)| stack.resources.iter().map(move |resource| (id, resource))),
        )
    }
}

fn scope_of(stack: &StackId) -> Scope {
    stack.parts().unwrap_or_default().0
}
