//! Who declares what. A rule or policy that looks added to one resource is often declared by
//! another, which may be in another stack.
//!
//! A [`DeclarationIndex`](super::DeclarationIndex) finds the resources that concern one holder.
//! [`Owners`] turns them into claims on its lists, and explains each [`Addition`] by those.

use std::collections::{HashMap, HashSet};
use std::mem;

use itertools::Itertools;
use serde_json::Value;

use super::addition::{Addition, attachable_lists, surplus};
use super::hidden::HiddenValues;
use super::record::{added, items, removed};
use crate::catalog::live::{self, attaching};
use crate::catalog::readers::{Excuse, LiveList, policy};
use crate::catalog::types;
use crate::catalog::values::{
    are_alike, canonical_read, has_known_target, is_unknown, may_be, parsed,
};
use crate::diff::evidence::ParsedDocuments;
use crate::model::live::LiveRead;
use crate::model::{
    Declaration, Difference, LiveReplies, OwnerSearch, ResourceDrift, ResourceStatus,
};

/// Why an addition may be no change by hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Explanation<'a> {
    DeclaredBy(&'a Declaration),
    /// This resource may declare it, but its properties are not all known.
    PossiblyDeclaredBy(&'a Declaration),
    /// This resource may declare it, before or after a deployment that is under way.
    BeingDeployed(&'a Declaration),
    Expected,
    Service(&'static str),
    /// This resource is given the holder's name, and may add to it without declaring that.
    GivenName(&'a Declaration),
}

/// One item that another resource declares.
pub(super) struct Claim<'a> {
    pub by: &'a Declaration,
    pub key: Vec<String>,
    list: LiveList,
}

/// What other resources declare on one resource.
pub struct Owners<'a> {
    resource: &'a Declaration,
    /// The claims whose target and key are known.
    exact: HashMap<(LiveList, Vec<String>), Vec<&'a Declaration>>,
    possible: Vec<Claim<'a>>,
    deploying: Vec<Claim<'a>>,
    /// The types of those that are aimed at this resource.
    attachment_types: HashSet<&'a str>,
    given_name: Option<&'a Declaration>,
    /// By key, what is declared on any target, if the id that names this resource is not known.
    elsewhere: HashMap<Vec<String>, &'a Declaration>,
}

/// The reads that show what other resources add to this one, under any of its names.
pub fn targets(resource: &Declaration, replies: Option<&LiveReplies>) -> Vec<LiveRead> {
    let own = live::lists(resource).map(|list| list.read);
    own.chain(aliases(resource, replies).map(|(alias, _)| alias)).collect()
}

/// Whether attachments name the holder by an id that these replies do not give.
pub fn lacks_id(holder: &Declaration, replies: Option<&LiveReplies>) -> bool {
    attachable_lists(holder).any(|(reader, _)| reader.needs_alias(holder))
        && aliases(holder, replies).next().is_none()
}

/// Each other name of one of the holder's reads, with that read.
fn aliases(
    holder: &Declaration,
    replies: Option<&LiveReplies>,
) -> impl Iterator<Item = (LiveRead, LiveRead)> {
    attachable_lists(holder).flat_map(move |(reader, list)| {
        let reply =
            replies.and_then(|replies| replies.get(&list.read)?.as_ref().ok()?.items.as_deref());
        let aliases = reader.aliases(holder, reply.unwrap_or_default());
        aliases.into_iter().map(move |alias| (alias, list.read.clone()))
    })
}

impl<'a> Owners<'a> {
    /// `replies` are those of the resource's own live read, which may give it another name.
    pub fn new(
        resource: &'a Declaration,
        searches: impl IntoIterator<Item = &'a OwnerSearch> + Clone,
        replies: Option<&LiveReplies>,
    ) -> Self {
        let own_lists = live::lists(resource).collect_vec();
        let names = own_lists
            .iter()
            .map(|own| (own.read.clone(), own.read.clone()))
            .chain(aliases(resource, replies));
        let aliases: HashMap<_, _> = names
            .filter(|(name, _)| has_known_target(name))
            .map(|(name, own)| (canonical_read(&name), own))
            .collect();
        let lacks_id = lacks_id(resource, replies);
        let claims = |by: &'a Declaration| {
            let Some(reader) = attaching(&by.resource_type) else { return Vec::new() };
            let lists = reader.lists(by).into_iter().map(|list| LiveList {
                read: aliases.get(&canonical_read(&list.read)).cloned().unwrap_or(list.read),
                path: list.path,
            });
            let lists = lists.filter(|list| own_lists.iter().any(|own| may_be_same(list, own)));
            lists
                .cartesian_product(reader.keys(by))
                .map(|(list, key)| Claim { by, key, list })
                .collect()
        };

        let mut owners = Self {
            resource,
            exact: HashMap::new(),
            possible: Vec::new(),
            deploying: searches
                .clone()
                .into_iter()
                .flat_map(|search| &search.deploying)
                .flat_map(|by| claims(by))
                .collect(),
            attachment_types: HashSet::new(),
            given_name: None,
            elsewhere: HashMap::new(),
        };
        let others = searches.into_iter().flat_map(|search| &search.declarations);
        let others = others.unique_by(|other| (&other.stack, &other.logical_id));
        for other in others.filter(|other| {
            (&other.stack, &other.logical_id) != (&resource.stack, &resource.logical_id)
        }) {
            if is_given_name(other, resource) {
                owners.given_name = Some(other);
            }
            if lacks_id && let Some(reader) = attaching(&other.resource_type) {
                owners.elsewhere.extend(reader.keys(other).into_iter().map(|key| (key, &**other)));
            }
            claims(other).into_iter().for_each(|claim| owners.add(claim));
        }
        owners
    }

    fn add(&mut self, claim: Claim<'a>) {
        let is_targeted = has_known_target(&claim.list.read);
        if is_targeted {
            self.attachment_types.insert(&claim.by.resource_type);
        }
        if is_targeted && !claim.key.iter().any(|part| is_unknown(part)) {
            self.exact.entry((claim.list, claim.key)).or_default().push(claim.by);
        } else {
            self.possible.push(claim);
        }
    }

    pub fn explain(&self, addition: &Addition) -> Option<Explanation<'a>> {
        let Addition { reader, list, item } = addition;
        let key = addition.key();
        if let Some(&[owner, ..]) = self.exact.get(&(list.clone(), key.clone())).map(Vec::as_slice)
        {
            return Some(Explanation::DeclaredBy(owner));
        }
        let (scope, _) = self.resource.stack.parts().unwrap_or_default();
        let is_removed =
            || self.attachment_types.iter().any(|other| reader.removes_default(other, item));
        let claimant = |claims: &[Claim<'a>]| {
            claims
                .iter()
                .find(|claim| may_be_same(&claim.list, list) && may_match(&claim.key, &key))
                .map(|claim| claim.by)
        };
        match reader.excuse(list, item, self.resource, &scope) {
            Some(Excuse::Expected) if !is_removed() => Some(Explanation::Expected),
            Some(Excuse::Service(reason)) => Some(Explanation::Service(reason)),
            _ => (claimant(&self.deploying).map(Explanation::BeingDeployed))
                .or_else(|| claimant(&self.possible).map(Explanation::PossiblyDeclaredBy))
                .or_else(|| self.elsewhere.get(&key).copied().map(Explanation::PossiblyDeclaredBy))
                .or(self.given_name.map(Explanation::GivenName)),
        }
    }

    pub(super) fn holder(&self) -> &'a Declaration {
        self.resource
    }

    pub fn is_declared(&self, addition: &Addition) -> bool {
        matches!(self.explain(addition), Some(Explanation::DeclaredBy(_)))
    }

    /// Another resource that declares the holder's own item in which this difference lies.
    pub(super) fn rival_at(&self, difference: &Difference) -> Option<&'a Declaration> {
        let (reader, list) =
            attachable_lists(self.resource).find(|(_, list)| list.contains(difference))?;
        let (index, _) =
            difference.path.strip_prefix(list.path)?.strip_prefix('/')?.split_once('/')?;
        let key =
            reader.key(items(&self.resource.properties, &list).get(index.parse::<usize>().ok()?)?);
        self.exact.get(&(list, key))?.first().copied()
    }

    /// The claims that are likely to be on this list, and whose item is not wholly known.
    pub(super) fn inexact_claims(&self, list: &LiveList) -> impl Iterator<Item = &Claim<'a>> {
        self.possible.iter().filter(move |claim| {
            claim.list == *list
                || claim.by.stack == self.resource.stack && may_be_same(&claim.list, list)
        })
    }

    /// Of two resources that set the same policy, the last one deployed wins. This finds the other
    /// one, if the live document is what it declares.
    pub(super) fn overwritten_by(&self, live_document: &Value) -> Option<&'a Declaration> {
        let statements = |document: &Value| parsed(document)["Statement"].clone();
        let live = Some(statements(live_document)).filter(|statements| !statements.is_null())?;
        self.rivals().find(|rival| {
            let declared = statements(&rival.properties["PolicyDocument"]);
            are_alike(&declared, &super::unknown::fit(&declared, &live).actual)
        })
    }

    /// Another resource that sets the same policy, if a statement that only it declares is live.
    pub(super) fn partly_overwritten_by(&self, live_document: &Value) -> Option<&'a Declaration> {
        let (live_document, own) =
            (parsed(live_document), &self.resource.properties["PolicyDocument"]);
        self.rivals().find(|rival| {
            let theirs = parsed(&rival.properties["PolicyDocument"]);
            policy::statements(&live_document).iter().any(|live| {
                !policy::may_hold(own, live)
                    && policy::statements(&theirs).iter().any(|declared| may_be(declared, live))
            })
        })
    }

    /// The other resources that declare the same item as this one.
    fn rivals(&self) -> impl Iterator<Item = &'a Declaration> {
        self.own_claims().filter_map(|claim| self.exact.get(&claim)).flatten().copied()
    }

    /// What this resource, as `own` gives it, and those that add to it keep hidden.
    pub(super) fn hidden_values(&self, own: &Value) -> HiddenValues {
        let claims = self.possible.iter().chain(&self.deploying).map(|claim| claim.by);
        let others = self.exact.values().flatten().copied().chain(claims);
        HiddenValues::of(others.map(|other| &other.properties).chain([own]))
    }

    /// A resource that sets the same policy, in a stack that is being deployed.
    pub(super) fn rival_being_deployed(&self) -> Option<&'a Declaration> {
        let is_rival = |claim: &&Claim| {
            self.own_claims().any(|(list, key)| list == claim.list && may_match(&claim.key, &key))
        };
        self.deploying.iter().find(is_rival).map(|claim| claim.by)
    }

    fn own_claims(&self) -> impl Iterator<Item = (LiveList, Vec<String>)> {
        attaching(&self.resource.resource_type).into_iter().flat_map(|reader| {
            reader.lists(self.resource).into_iter().cartesian_product(reader.keys(self.resource))
        })
    }

    /// The record's differences, with one of its own for each item that another resource declares.
    /// AWS may report such an item as part of a whole list, or as a change to its neighbour.
    pub(super) fn separate(&self, record: &ResourceDrift) -> Vec<Difference> {
        let mut differences = record.differences.clone();
        let documents = ParsedDocuments::of(&record.documents);
        let Some(ParsedDocuments { expected, actual }) =
            documents.filter(|_| record.status == ResourceStatus::Modified)
        else {
            return differences;
        };
        for (reader, list) in attachable_lists(self.resource) {
            let additions = surplus(reader, &list, &actual, &expected);
            let is_explained = |(_, item): &(usize, &Value)| {
                let addition = Addition { reader, list: list.clone(), item: (*item).clone() };
                matches!(
                    self.explain(&addition),
                    Some(Explanation::DeclaredBy(_) | Explanation::BeingDeployed(_))
                )
            };
            if additions.iter().any(is_explained) {
                let missing = surplus(reader, &list, &expected, &actual);

                differences.retain(|difference| !list.contains(difference));
                differences.extend(missing.iter().map(|&(at, item)| removed(&list, at, item)));
                differences.extend(additions.into_iter().map(|(at, item)| added(&list, at, item)));
            }
        }
        differences
    }
}

/// Whether a declared key, parts of which may be unknown, can be this live one.
pub fn may_match(declared: &[String], live: &[String]) -> bool {
    declared.iter().zip(live).all(|(declared, live)| declared == live || is_unknown(declared))
}

fn may_be_same(declared: &LiveList, live: &LiveList) -> bool {
    declared == live
        || !has_known_target(&declared.read)
            && declared.path == live.path
            && mem::discriminant(&declared.read) == mem::discriminant(&live.read)
}

/// Whether a resource of the holder's stack has the holder's name among its properties.
pub fn is_given_name(other: &Declaration, holder: &Declaration) -> bool {
    let name = holder.physical_id.rsplit([':', '/']).next().unwrap_or_default();
    let mut properties = other.properties.as_object().into_iter().flatten();
    types::may_add_to_others(&other.resource_type)
        && other.stack == holder.stack
        && !name.is_empty()
        && properties.any(|(key, value)| {
            key != "ServiceToken" && value.to_string().split(['"', '\\', ':', '/']).contains(&name)
        })
}
