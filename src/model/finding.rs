//! What triage makes of a record.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Difference;

/// One thing that differs, with its judgement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub subject: Subject,
    pub verdict: Verdict,
    /// Why the verdict is not `real`. Holds no secret.
    pub reason: Option<String>,
    pub severity: Severity,
    /// The change in a few words. Holds no secret.
    pub headline: String,
    /// The values hold a secret, so they are masked wherever they are shown or stored.
    pub secret: bool,
    pub accepted: Option<Acceptance>,
    /// How it compares with an earlier report, if one was given.
    pub change: Option<Change>,
}

impl Finding {
    pub fn needs_attention(&self) -> bool {
        self.accepted.is_none() && matches!(self.verdict, Verdict::Real | Verdict::Suspect)
    }

    /// Equivalent or accepted, and so shown only on request.
    pub fn is_folded(&self) -> bool {
        self.accepted.is_some() || self.verdict == Verdict::Equivalent
    }

    pub fn difference(&self) -> Option<&Difference> {
        match &self.subject {
            Subject::Difference(difference) => Some(difference),
            Subject::Deleted | Subject::Unexplained => None,
        }
    }

    /// Sorts the finding that matters most first.
    pub fn rank(&self) -> (bool, Verdict, Severity) {
        (self.accepted.is_some(), self.verdict, self.severity)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// One of AWS's differences, or one that triage found in the documents.
    Difference(Difference),
    Deleted,
    /// AWS says MODIFIED and names no difference.
    Unexplained,
}

/// Ordered worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Real,
    Suspect,
    Unreported,
    Equivalent,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Real => "real",
            Self::Suspect => "suspect",
            Self::Unreported => "unreported",
            Self::Equivalent => "equivalent",
        }
    }
}

/// Ordered worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Critical => "critical",
            Self::High => "high",
            Self::Medium => "medium",
            Self::Low => "low",
        }
    }
}

/// What the accept rule that matched says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Acceptance {
    pub reason: String,
    pub expires: Option<Date>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    New,
    Changed,
    Unchanged,
}

impl Change {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Changed => "changed",
            Self::Unchanged => "unchanged",
        }
    }
}
