//! A resource of a stack, and AWS's drift record of it.

use jiff::Timestamp;

use super::{Acceptance, Finding, Gap, PropertyPath};

/// A row of the stack's inventory, joined to its drift record if it has one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resource {
    pub logical_id: String,
    pub physical_id: Option<String>,
    pub resource_type: String,
    /// When CloudFormation last created or updated it.
    pub updated_at: Option<Timestamp>,
    /// The types of the modules it came from, outermost first, joined by `/`.
    pub module: Option<String>,
    pub record: Option<ResourceDrift>,
    /// A gap that AWS or a saved report stated outright. It beats any inference.
    pub stated_gap: Option<Gap>,
    /// Why it does not count as checked. The estate derives this.
    pub gap: Option<Gap>,
    /// The rule that accepts its being unreadable. The judge sets this.
    pub gap_accepted: Option<Acceptance>,
}

impl Resource {
    /// AWS's own word.
    pub fn status(&self) -> ResourceStatus {
        self.record.as_ref().map_or(ResourceStatus::NotChecked, |record| record.status.clone())
    }

    /// The status to show: an IN_SYNC record that has been overtaken no longer reads as in sync.
    pub fn shown_status(&self) -> ResourceStatus {
        match self.status() {
            status if status.is_drift() => status,
            _ if self.is_unreadable() => ResourceStatus::Unknown,
            ResourceStatus::InSync if self.gap.is_none() => ResourceStatus::InSync,
            _ => ResourceStatus::NotChecked,
        }
    }

    pub fn checked_at(&self) -> Option<Timestamp> {
        self.record.as_ref()?.checked_at
    }

    pub fn findings(&self) -> &[Finding] {
        self.record.as_ref().and_then(|record| record.findings.as_deref()).unwrap_or_default()
    }

    pub fn worst_finding(&self) -> Option<&Finding> {
        self.findings().iter().min_by_key(|finding| finding.rank())
    }

    /// Whether it has drifted in a way that is neither equivalent nor accepted.
    /// Drift that nothing has judged counts.
    pub fn needs_attention(&self) -> bool {
        match self.findings() {
            [] => self.status().is_drift(),
            findings => findings.iter().any(Finding::needs_attention),
        }
    }

    /// Whether AWS tried to read it and could not.
    pub fn is_unreadable(&self) -> bool {
        self.gap.as_ref().is_some_and(|gap| gap.kind.is_failure())
    }

    pub fn is_nested_stack(&self) -> bool {
        self.resource_type == "AWS::CloudFormation::Stack"
    }
}

/// A `StackResourceDrift`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResourceDrift {
    pub status: ResourceStatus,
    /// When AWS looked, by its clock.
    pub checked_at: Option<Timestamp>,
    /// When the call that brought it was sent, by ours. It settles ties of `checked_at`.
    pub read_at: Timestamp,
    /// It is the reply to a single re-check.
    pub rechecked: bool,
    /// The documents as AWS sent them: JSON text, but nothing promises that it parses.
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub differences: Vec<Difference>,
    /// `DriftStatusReason`.
    pub reason: Option<String>,
    /// `None` until judged. A record reopened from a report arrives with these, and keeps them.
    pub findings: Option<Vec<Finding>>,
}

impl ResourceDrift {
    /// When it was true. A re-check was so when it was sent, whatever time AWS gave it.
    pub(super) fn holds_from(&self) -> Option<Timestamp> {
        self.checked_at.max(self.rechecked.then_some(self.read_at))
    }

    /// A re-check overtakes all that was read before it was sent. Otherwise AWS's times decide.
    pub(super) fn is_newer_than(&self, other: &Self) -> bool {
        let overtakes =
            |a: &Self, b: &Self| a.rechecked && (a.read_at, true) > (b.read_at, b.rechecked);
        let age = |record: &Self| {
            let checked_at = record.checked_at.or(record.holds_from());
            let has_documents = record.expected.is_some() || record.actual.is_some();
            (checked_at, record.rechecked, has_documents, record.read_at)
        };
        overtakes(self, other) || !overtakes(other, self) && age(self) > age(other)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ResourceStatus {
    Modified,
    Deleted,
    Unknown,
    #[default]
    NotChecked,
    InSync,
    Unsupported,
    /// A word newer than this program. It never counts as checked.
    Unrecognised(String),
}

impl ResourceStatus {
    pub fn parse(word: &str) -> Self {
        match word {
            "MODIFIED" => Self::Modified,
            "DELETED" => Self::Deleted,
            "UNKNOWN" | "" => Self::Unknown,
            "NOT_CHECKED" => Self::NotChecked,
            "IN_SYNC" => Self::InSync,
            "UNSUPPORTED" => Self::Unsupported,
            other => Self::Unrecognised(other.to_owned()),
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Modified => "MODIFIED",
            Self::Deleted => "DELETED",
            Self::Unknown => "UNKNOWN",
            Self::NotChecked => "NOT_CHECKED",
            Self::InSync => "IN_SYNC",
            Self::Unsupported => "UNSUPPORTED",
            Self::Unrecognised(word) => word,
        }
    }

    pub fn is_drift(&self) -> bool {
        matches!(self, Self::Modified | Self::Deleted)
    }
}

/// A `PropertyDifference`. Scalars are bare, objects compact JSON, and a missing side is `null`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Difference {
    pub path: PropertyPath,
    pub kind: DifferenceKind,
    pub expected: String,
    pub actual: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DifferenceKind {
    Add,
    Remove,
    NotEqual,
}

impl DifferenceKind {
    /// A kind newer than this program reads as NOT_EQUAL, which claims the least.
    pub fn parse(word: &str) -> Self {
        match word {
            "ADD" => Self::Add,
            "REMOVE" => Self::Remove,
            _ => Self::NotEqual,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Add => "ADD",
            Self::Remove => "REMOVE",
            Self::NotEqual => "NOT_EQUAL",
        }
    }
}
