//! A drift record: how CloudFormation compared one resource with its template.

use jiff::Timestamp;

use super::{Documents, PropertyPath};

/// A `StackResourceDrift`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResourceDrift {
    /// It is the reply to a `DetectStackResourceDrift`, and not a stored result.
    pub is_recheck: bool,
    pub status: ResourceStatus,
    /// When AWS compared the resource, by AWS's clock.
    pub checked_at: Option<Timestamp>,
    /// When the call that returned it was sent, by our clock.
    pub read_at: Timestamp,
    /// A StackSet's record of an instance has none.
    pub documents: Documents,
    pub differences: Vec<Difference>,
    /// `DriftStatusReason`.
    pub reason: Option<String>,
}

impl ResourceDrift {
    /// AWS said IN_SYNC of two empty documents, so it checked only that the resource exists.
    pub fn compared_nothing(&self) -> bool {
        self.status == ResourceStatus::InSync && self.documents.are_empty()
    }

    /// The latest time at which it is known to have been true. A re-check was true when it was
    /// sent, whatever time AWS gave it.
    pub fn valid_at(&self) -> Option<Timestamp> {
        self.checked_at.max(self.is_recheck.then_some(self.read_at))
    }

    /// A re-check replaces all that was read before it was sent. Otherwise AWS's times decide.
    pub fn is_newer_than(&self, other: &Self) -> bool {
        let replaces =
            |a: &Self, b: &Self| a.is_recheck && (a.read_at, true) > (b.read_at, b.is_recheck);
        let age = |record: &Self| {
            let checked_at = record.checked_at.or(record.valid_at());
            let has_documents = !record.documents.is_absent();
            (checked_at, record.is_recheck, has_documents, record.read_at)
        };
        replaces(self, other) || !replaces(other, self) && age(self) > age(other)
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

/// The drift status that AWS gives a whole stack, instance or StackSet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DriftStatus {
    Drifted,
    Unknown,
    #[default]
    NotChecked,
    InSync,
}

impl DriftStatus {
    /// A word newer than this program reads as UNKNOWN.
    pub fn parse(word: &str) -> Self {
        match word {
            "DRIFTED" => Self::Drifted,
            "IN_SYNC" => Self::InSync,
            "NOT_CHECKED" => Self::NotChecked,
            _ => Self::Unknown,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Drifted => "DRIFTED",
            Self::Unknown => "UNKNOWN",
            Self::NotChecked => "NOT_CHECKED",
            Self::InSync => "IN_SYNC",
        }
    }
}
