//! A finding: one way in which a resource differs from its template.

use std::collections::HashMap;
use std::fmt;

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Difference, ResourceId};

/// Identifies a finding across checks. It stays the same when a list is reordered or the live
/// value changes again, and it holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FindingId {
    pub resource: ResourceId,
    /// A property path that names list elements by their content. For a finding about the whole
    /// resource, `:DELETED` or `:MODIFIED`.
    pub key: String,
}

impl FindingId {
    /// Reads the text form of an id that belongs to `resource`.
    pub fn parse(resource: ResourceId, text: &str) -> Option<Self> {
        let rest = text.strip_prefix(resource.stack.as_str())?.strip_prefix('#')?;
        Some(Self { key: rest.strip_prefix(&resource.logical_id)?.to_owned(), resource })
    }
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}{}", self.resource.stack, self.resource.logical_id, self.key)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub id: FindingId,
    pub subject: Subject,
    pub source: FindingSource,
    pub verdict: Verdict,
    /// Why the verdict is not `real`. Holds no secret.
    pub reason: Option<String>,
    /// The other resource that declares what looks added here.
    pub owner: Option<String>,
    /// Why such a resource may exist although none was found.
    pub caution: Option<String>,
    pub severity: Severity,
    /// The change in a few words. Holds no secret.
    pub headline: String,
    /// The values hold a secret, so they are masked wherever they are shown or stored.
    pub secret: bool,
    /// It needs attention unless a rule accepts it.
    pub counts_as_drift: bool,
    pub accepted: Option<Acceptance>,
    /// How it compares with an earlier report, if one was given.
    pub change: Option<Change>,
    /// `None` where no history is kept.
    pub history: Option<FindingHistory>,
}

/// When a finding began, and whether it has happened before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FindingHistory {
    pub last_clean_at: Option<Timestamp>,
    pub first_seen_at: Timestamp,
    /// 0 the first time.
    pub recurrence: u32,
}

pub type FindingHistories = HashMap<FindingId, FindingHistory>;

impl FindingHistory {
    /// Such as "began between Tue 02:00 and Wed 02:00 UTC · third time".
    pub fn describe(self, now: Timestamp) -> String {
        const ORDINALS: [&str; 9] =
            ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"];
        let time = |at: Timestamp| match now.duration_since(at).abs() {
            age if age < SignedDuration::from_hours(6 * 24) => at.strftime("%a %H:%M"),
            age if age < SignedDuration::from_hours(300 * 24) => at.strftime("%-d %b %H:%M"),
            _ => at.strftime("%-d %b %Y"),
        };
        let began = match self.last_clean_at {
            Some(clean) => {
                format!("began between {} and {}", time(clean), time(self.first_seen_at))
            }
            None => format!("first seen {}", time(self.first_seen_at)),
        };
        match ORDINALS.get(self.recurrence as usize) {
            Some(ordinal) => format!("{began} UTC · {ordinal} time"),
            None => format!("{began} UTC · came back {} times", self.recurrence),
        }
    }
}

impl Finding {
    pub fn needs_attention(&self) -> bool {
        self.counts_as_drift && self.accepted.is_none()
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

    /// The kind of its difference; for the whole resource, DELETED or MODIFIED.
    pub fn kind(&self) -> &'static str {
        match &self.subject {
            Subject::Difference(difference) => difference.kind.as_str(),
            Subject::Deleted => "DELETED",
            Subject::Unexplained => "MODIFIED",
        }
    }

    /// Sorts the finding that matters most first. An unreported difference that counts as drift
    /// sorts among the real ones.
    pub fn rank(&self) -> (bool, Verdict, Severity) {
        let is_as_real = self.counts_as_drift && self.verdict == Verdict::Unreported;
        let verdict = if is_as_real { Verdict::Real } else { self.verdict };
        (self.accepted.is_some(), verdict, self.severity)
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

/// Who found it. What both found is CloudFormation's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FindingSource {
    #[default]
    CloudFormation,
    Live,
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
    pub const ALL: [Self; 4] = [Self::Critical, Self::High, Self::Medium, Self::Low];

    pub fn parse(word: &str) -> Option<Self> {
        let all = [Self::Critical, Self::High, Self::Medium, Self::Low];
        all.into_iter().find(|severity| severity.as_str().eq_ignore_ascii_case(word))
    }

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
