//! A finding of an earlier report, and what can be said of it now.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{
    Change, Finding, PropertyPath, Resource, ResourceStatus, Severity, Stack, StackDriftStatus,
    Subject, Verdict,
};
use crate::report::words;

/// Its values are always masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Earlier {
    pub stack: String,
    pub stack_id: String,
    pub account: String,
    pub region: String,
    pub logical_id: String,
    #[serde(rename = "type")]
    pub resource_type: String,
    /// `None` for a finding about the whole resource.
    pub path: Option<String>,
    /// The kind of the difference; for the whole resource, DELETED or MODIFIED.
    pub kind: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub headline: String,
    pub verdict: Verdict,
    pub severity: Severity,
    pub accepted: bool,
    pub checked_at: Option<Timestamp>,
    /// How it is news, while no alert has announced it.
    pub pending: Option<Change>,
}

/// What became of an earlier finding that no present one matches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Fixed,
    /// Another finding on the resource says more.
    Superseded,
    Unverified,
}

/// Ways for a present finding to be an earlier one, surest first.
#[derive(Clone, Copy)]
pub(super) enum Likeness {
    Identical,
    /// The same values, at another index of the same list.
    Moved,
    SamePath,
}

impl Earlier {
    pub(super) fn new(stack: &Stack, resource: &Resource, finding: &Finding) -> Self {
        let difference = finding.difference();
        Self {
            stack: words::short_name(stack).to_owned(),
            stack_id: stack.id.to_string(),
            account: stack.scope.account.to_string(),
            region: stack.scope.region.to_string(),
            logical_id: resource.logical_id.clone(),
            resource_type: resource.resource_type.clone(),
            path: difference.map(|it| it.path.to_string()),
            kind: kind(finding).to_owned(),
            expected: difference.map(|it| it.expected.clone()),
            actual: difference.map(|it| it.actual.clone()),
            headline: finding.headline.clone(),
            verdict: finding.verdict,
            severity: finding.severity,
            accepted: finding.accepted.is_some(),
            checked_at: resource.checked_at(),
            pending: Some(finding.change.unwrap_or(Change::New))
                .filter(|&change| change != Change::Unchanged),
        }
    }

    pub(super) fn needed_attention(&self) -> bool {
        !self.accepted && matches!(self.verdict, Verdict::Real | Verdict::Suspect)
    }

    pub(super) fn is(&self, likeness: Likeness, finding: &Finding) -> bool {
        let Some((path, difference)) = self.path.as_deref().zip(finding.difference()) else {
            return self.kind == kind(finding);
        };
        let same_values = || {
            self.kind == kind(finding)
                && same_value(self.expected.as_deref(), &difference.expected)
                && same_value(self.actual.as_deref(), &difference.actual)
        };
        match likeness {
            Likeness::Identical => difference.path == path && same_values(),
            // Two secrets look alike once masked, so only its path tells one from another.
            Likeness::Moved if finding.secret => false,
            Likeness::Moved => {
                PropertyPath::from(path).keys().eq(difference.path.keys()) && same_values()
            }
            Likeness::SamePath => difference.path == path,
        }
    }

    /// How the finding that matches this one has changed.
    pub(super) fn change(&self, likeness: Likeness, finding: &Finding) -> Change {
        // An acceptance that has expired makes news of the same values.
        let reopened = finding.needs_attention() && !self.needed_attention();
        let changed = reopened || matches!(likeness, Likeness::SamePath);
        let change = if changed { Change::Changed } else { Change::Unchanged };
        self.pending.map_or(change, |pending| pending.min(change))
    }

    pub(super) fn fate(&self, stack: Option<&Stack>) -> Fate {
        let Some(stack) = stack.filter(|it| it.activity.is_none() && it.error().is_none()) else {
            return Fate::Unverified;
        };
        let fixed_if = |proven| if proven { Fate::Fixed } else { Fate::Unverified };
        if stack.drift_status == StackDriftStatus::Skipped {
            return Fate::Superseded;
        }
        let Some(resource) = stack.resource(&self.logical_id) else {
            // Without an inventory, only a StackSet's later word on the whole instance proves it.
            let is_cleared =
                stack.instance.is_some() && stack.drift_status == StackDriftStatus::InSync;
            let is_later = stack.checked_at() >= self.checked_at;
            return fixed_if(is_later && (stack.has_inventory() || is_cleared));
        };
        if resource.gap.is_some() || resource.checked_at() < self.checked_at {
            return Fate::Unverified;
        }
        let is_unexplained =
            resource.findings().iter().any(|it| it.subject == Subject::Unexplained);
        match resource.status() {
            ResourceStatus::Deleted => Fate::Superseded,
            ResourceStatus::Modified if self.path.is_none() => Fate::Superseded,
            ResourceStatus::Modified => fixed_if(!is_unexplained),
            status => fixed_if(status == ResourceStatus::InSync),
        }
    }
}

fn kind(finding: &Finding) -> &'static str {
    match &finding.subject {
        Subject::Difference(difference) => difference.kind.as_str(),
        Subject::Deleted => "DELETED",
        Subject::Unexplained => "MODIFIED",
    }
}

/// Neither AWS's order of keys nor the numbering of masks is stable.
fn same_value(earlier: Option<&str>, present: &str) -> bool {
    let canonical = |text: &str| {
        let text = text.split("<masked ").map(|part| match part.split_once('>') {
            Some((number, rest)) if number.parse::<u32>().is_ok() => rest,
            _ => part,
        });
        let text = text.collect::<Vec<_>>().join("<masked>");
        serde_json::from_str(&text).ok().filter(|it: &Value| !it.is_string()).unwrap_or(text.into())
    };
    earlier.is_some_and(|earlier| earlier == present || canonical(earlier) == canonical(present))
}
