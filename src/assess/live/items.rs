//! Matches the live items of one list with those that are declared.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use super::addition::Addition;
use super::owners::{Explanation, Owners, may_match};
use super::unknown::masked_like;
use crate::catalog::readers::{LiveList, LiveReader};
use crate::catalog::values::{UNKNOWN_SHAPE, is_open, is_unknown};
use crate::model::Declaration;

/// How a list differs from what its holder and other resources declare.
#[derive(Default)]
pub(super) struct MatchedItems<'a> {
    /// Each item that the holder declares and still has, and what it is now.
    pub kept: Vec<(&'a Value, Value)>,
    pub removed: Vec<&'a Value>,
    /// No resource declares them, and they are not AWS's defaults.
    pub added: Vec<Value>,
    /// Those of `added` that an unknown item may stand for.
    pub doubtful: Vec<Value>,
    /// For each item that was taken to be an unknown one: who declares that, if not the holder.
    pub assumed: Vec<Option<&'a Declaration>>,
}

/// A declared item whose key is not wholly known.
struct UnknownItem<'a> {
    key: Vec<String>,
    item: Value,
    declared_by: DeclaredBy<'a>,
    is_matched: bool,
}

#[derive(Clone, Copy)]
enum DeclaredBy<'a> {
    Holder(&'a Value),
    Other(&'a Declaration),
}

impl UnknownItem<'_> {
    /// An item that is unknown in one part stands for one live item, and never for an open one.
    fn can_be(&self, live_key: &[String], live: &Value) -> bool {
        let unknown_parts = || self.key.iter().zip(live_key).filter(|(part, _)| is_unknown(part));
        let stands_for_one = unknown_parts().next().is_some() && self.item != UNKNOWN_SHAPE;
        let opens_access = unknown_parts().any(|(_, live)| is_open(live))
            || self.item.is_string() && live.as_str().is_some_and(is_open);
        let is_taken = stands_for_one && self.is_matched;
        may_match(&self.key, live_key) && !is_taken && !opens_access
    }
}

pub(super) fn match_items<'a>(
    reader: &'static dyn LiveReader,
    list: &LiveList,
    declared: &'a [Value],
    live: Vec<Value>,
    owners: &Owners<'a>,
) -> MatchedItems<'a> {
    let mut matched = MatchedItems::default();
    let live_keys = live.iter().map(|item| reader.key(item)).collect_vec();
    let by_key: HashMap<_, _> = live_keys.iter().zip(&live).collect();
    let mut unknown = Vec::new();
    let mut unclaimed = by_key.clone();
    for item in declared {
        let key = reader.key(item);
        unclaimed.remove(&key);
        match by_key.get(&key) {
            Some(found) => matched.kept.push((item, reader.current(item, found))),
            None if key.iter().any(|part| is_unknown(part)) => {
                let declared_by = DeclaredBy::Holder(item);
                unknown.push(UnknownItem {
                    key,
                    item: item.clone(),
                    declared_by,
                    is_matched: false,
                });
            }
            None => matched.removed.push(item),
        }
    }
    unknown.extend(owners.inexact_claims(list).map(|claim| UnknownItem {
        key: claim.key.clone(),
        item: reader.item(claim.by),
        declared_by: DeclaredBy::Other(claim.by),
        is_matched: false,
    }));

    for (key, item) in live_keys.iter().zip(&live).filter(|(key, _)| unclaimed.contains_key(key)) {
        let addition = Addition { reader, list: list.clone(), item: item.clone() };
        if let Some(Explanation::DeclaredBy(_) | Explanation::Expected) = owners.explain(&addition)
        {
            continue;
        }
        if let Some(partner) = unknown.iter_mut().find(|declared| {
            declared.can_be(key, item)
                && reader.may_be(&declared.item, item, &owners.holder().stack)
        }) {
            partner.is_matched = true;
            matched.assumed.push(match partner.declared_by {
                DeclaredBy::Holder(_) => None,
                DeclaredBy::Other(other) => Some(other),
            });
        } else if let Some(similar) = unknown.iter().find(|declared| may_match(&declared.key, key))
        {
            let item = masked_like(&similar.item, item);
            matched.doubtful.push(item.clone());
            matched.added.push(item);
        } else {
            matched.added.push(addition.item);
        }
    }
    for UnknownItem { declared_by, .. } in unknown.iter().filter(|declared| !declared.is_matched) {
        match *declared_by {
            DeclaredBy::Holder(item) if item == UNKNOWN_SHAPE => matched.assumed.push(None),
            DeclaredBy::Holder(item) => matched.removed.push(item),
            DeclaredBy::Other(_) => {}
        }
    }
    matched
}
