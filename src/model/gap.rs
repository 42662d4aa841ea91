//! Why a resource does not count as checked. AWS seldom says, so most reasons are inferred.

use serde::{Deserialize, Serialize};

use super::Source;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// The source whose check is missing.
    pub source: Source,
    pub kind: GapKind,
    pub detail: String,
    /// cfndrift worked the reason out; AWS did not give it.
    pub inferred: bool,
}

/// Ordered with those that most need a person first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GapKind {
    Denied,
    Throttled,
    Unreadable,
    CheckFailed,
    Remembered,
    NeverRun,
    /// CloudTrail has a write to it that no check covers.
    WrittenSinceCheck,
    ChangedSinceCheck,
    NestedNotChecked,
    LiveReadIncomplete,
    NothingCompared,
    Unsupported,
    CustomResource,
}

impl GapKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Denied => "denied",
            Self::Throttled => "throttled",
            Self::Unreadable => "could not be read",
            Self::CheckFailed => "last check failed",
            Self::Remembered => "remembered",
            Self::NeverRun => "never run",
            Self::WrittenSinceCheck => "written to since the check",
            Self::ChangedSinceCheck => "added or updated since the check",
            Self::NestedNotChecked => "nested stack not checked",
            Self::LiveReadIncomplete => "live read incomplete",
            Self::NothingCompared => "no property compared",
            Self::Unsupported => "type not supported",
            Self::CustomResource => "custom resource",
        }
    }

    /// A check was tried and failed, which makes the result incomplete.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Denied | Self::Throttled | Self::Unreadable | Self::CheckFailed)
    }

    pub fn can_retry(self) -> bool {
        !matches!(self, Self::NothingCompared | Self::Unsupported | Self::CustomResource)
    }
}

impl Gap {
    pub fn stated(kind: GapKind, detail: impl Into<String>) -> Self {
        Self { source: Source::CloudFormation, kind, detail: detail.into(), inferred: false }
    }

    pub fn inferred(kind: GapKind, detail: &str) -> Self {
        Self { inferred: true, ..Self::stated(kind, detail) }
    }

    /// Whether the same check may get further a little later.
    pub fn may_pass(&self) -> bool {
        match self.source {
            Source::CloudFormation => self.kind.can_retry(),
            Source::Live | Source::CloudControl => {
                matches!(self.kind, GapKind::Throttled | GapKind::Unreadable)
            }
        }
    }

    /// Classifies AWS's free-text reason for not reading a resource.
    pub fn from_reason(reason: &str) -> Self {
        let lower = reason.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let kind = if says(&["rate exceeded", "throttl", "too many requests", "requestlimit"]) {
            GapKind::Throttled
        } else if says(&["denied", "not authorized", "unauthorized", "forbidden"]) {
            GapKind::Denied
        } else {
            GapKind::Unreadable
        };
        Self::stated(kind, reason)
    }
}
