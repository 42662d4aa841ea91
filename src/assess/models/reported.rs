//! Takes back, in a history's first read, the changes that an earlier report has.
//!
//! Otherwise the history would take a changed value for the usual one. It would call the fix a
//! change, and the change a fix.

use std::cmp::Reverse;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;

use super::compare::{revert, unit};
use crate::catalog::values::{are_alike, elements, text};
use crate::diff::descend;
use crate::mask;
use crate::model::{Basis, Difference, DifferenceKind, Finding, Resource, Unverified};

/// A change against the earlier read of another history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReportedChange {
    difference: Difference,
    /// When the live value was last the expected one.
    pub(super) since: Timestamp,
}

impl ReportedChange {
    /// None if this history has read the resource before. The last in a list comes first, so that a
    /// removal moves nothing that is still to be taken back.
    pub fn all_of(resource: &Resource) -> Vec<Self> {
        let is_first_read =
            resource.model().is_some_and(|model| model.observation.earlier.read().is_none());
        let changes = resource.findings.iter().filter(|_| is_first_read).filter_map(Self::of);
        changes.sorted_by_key(|change| Reverse(change.difference.path.segments())).collect()
    }

    fn of(finding: &Finding) -> Option<Self> {
        let Unverified::NotCheckedAgain { last_seen_at, .. } = finding.unverified.as_deref()?
        else {
            return None;
        };
        let difference = finding.difference().filter(|_| finding.basis == Basis::EarlierRead)?;
        let since = finding.changed_since.unwrap_or(*last_seen_at);
        Some(Self { difference: difference.clone(), since })
    }

    pub(super) fn keys(&self) -> Vec<String> {
        unit(&self.difference.path.segments())
    }

    /// Returns false if the earlier value is masked, or its place in a list is no longer known.
    pub(super) fn take_back(&self, model: &mut Value) -> bool {
        let Difference { path, kind, expected, actual } = &self.difference;
        let segments = path.segments();
        let live = descend(model, &segments);
        let earlier = match serde_json::from_str(expected) {
            Ok(parsed) if !live.is_some_and(Value::is_string) => parsed,
            _ => Value::from(expected.as_str()),
        };
        let is_removal = *kind == DifferenceKind::Remove;
        let is_in_place = match segments.split_last() {
            _ if path.keys().count() == segments.len() => true,
            Some((_, list)) if is_removal && path.ends_in_index() => descend(model, list)
                .is_some_and(|list| !elements(list).iter().any(|own| are_alike(own, &earlier))),
            _ => text(live.unwrap_or(&Value::Null)) == *actual,
        };
        let earlier = (*kind != DifferenceKind::Add).then_some(earlier);
        is_in_place
            && !mask::is_masked(expected)
            && !mask::is_masked(path)
            && revert(model, &segments, earlier, is_removal).is_some()
    }
}
