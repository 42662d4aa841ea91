//! A finding: one way in which a resource differs from its template.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    Author, Basis, Difference, Failure, MatchStrength, Prediction, ResourceId, Source, ValueDigest,
};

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
    pub source: Source,
    pub basis: Basis,
    /// For a change against an earlier read: when that read was made.
    pub changed_since: Option<Timestamp>,
    pub verdict: Verdict,
    /// Why the verdict is not `real`. Holds no secret.
    pub reason: Option<String>,
    /// The other resource that declares what looks added here.
    pub owner: Option<String>,
    /// Why a stack, a service or another account may own it, although none is known to.
    pub caution: Option<String>,
    /// The other resource that set this policy last, and whose policy a fix would replace.
    pub overwritten_by: Option<String>,
    /// Why it may not be true now. It is shown, but it is no result of this check.
    pub unverified: Option<Box<Unverified>>,
    pub severity: Severity,
    /// The change in a few words. Holds no secret.
    pub headline: String,
    /// The headline of the one change that this and other findings of its resource make up. No other
    /// change of the resource has the same. Holds no secret, and is never stored.
    pub part_of: Option<Arc<str>>,
    /// The values hold a secret, so they are masked wherever they are shown or stored.
    pub secret: bool,
    /// Of the actual value.
    pub digest: ValueDigest,
    /// It needs attention unless a rule accepts it.
    pub counts_as_drift: bool,
    pub accepted: Option<Acceptance>,
    /// A rule accepts, as an addition, the list element that has taken a declared one's place.
    pub is_in_accepted_element: bool,
    /// How it compares with an earlier report, if one was given.
    pub change: Option<Change>,
    /// `None` where no history is kept.
    pub history: Option<FindingHistory>,
    /// `None` also where CloudTrail has not been searched.
    pub author: Option<Arc<Author>>,
    /// Only from `predeploy`.
    pub deployment: Option<Box<Prediction>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unverified {
    /// It is open in the history or an earlier report, and its source has not looked again.
    NotCheckedAgain { source: Source, last_seen_at: Timestamp },
    /// It was found before the last deployment, and the stack may have declared it until then.
    OlderThanDeployment,
    /// The search for a stack that declares it is under way.
    Searching,
    /// A deployment or another stack may explain it, and the call that would tell has failed.
    Failed(Failure),
    /// The words of a saved report.
    Quoted(String),
}

impl fmt::Display for Unverified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotCheckedAgain { source, last_seen_at } => {
                let (finder, next_step) = match source {
                    Source::CloudFormation => ("CloudFormation", "Run a detection"),
                    Source::Live => ("A live read", "Check it with live reads"),
                    Source::CloudControl => {
                        ("A live read", "Check it again, with live reads and a history")
                    }
                };
                let at = last_seen_at.strftime("%Y-%m-%d %H:%M UTC");
                write!(f, "{finder} found it at {at}, and nothing has verified it since. ")?;
                write!(f, "{next_step}, or accept it.")
            }
            Self::OlderThanDeployment => f.write_str(
                "The stack was deployed after the check, and may have declared it until then. \
                 Check it again.",
            ),
            Self::Searching => {
                f.write_str("The search for a stack that declares it has not ended.")
            }
            Self::Failed(failure) => failure.fmt(f),
            Self::Quoted(words) => f.write_str(words),
        }
    }
}

/// A finding that the history or an earlier report holds open, as it was last seen.
/// Its values are masked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenFinding {
    pub finding: Finding,
    pub resource_type: String,
    pub physical_id: Option<String>,
    pub last_seen_at: Timestamp,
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

/// Such as "Tue 02:00", in UTC. An older time has its date.
pub fn short_time(at: Timestamp, now: Timestamp) -> impl fmt::Display {
    match now.duration_since(at).abs() {
        age if age < SignedDuration::from_hours(6 * 24) => at.strftime("%a %H:%M"),
        age if age < SignedDuration::from_hours(300 * 24) => at.strftime("%-d %b %H:%M"),
        _ => at.strftime("%-d %b %Y"),
    }
}

impl FindingHistory {
    /// Whether a call at this time, which CloudTrail gives in whole seconds, can have begun it.
    pub fn allows(self, at: Timestamp) -> bool {
        at <= self.first_seen_at && !self.was_clean_after(at)
    }

    fn was_clean_after(self, at: Timestamp) -> bool {
        self.last_clean_at.is_some_and(|clean| clean.as_second() > at.as_second())
    }

    /// Such as "began between Tue 02:00 and Wed 02:00 UTC · third time". `explained_at` is the time
    /// of the call that explains it.
    fn describe(
        self,
        explained_at: Option<Timestamp>,
        time: impl Fn(Timestamp) -> String,
    ) -> String {
        const ORDINALS: [&str; 9] =
            ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"];
        let first_seen = time(self.first_seen_at);
        let began = match (explained_at, self.last_clean_at) {
            (Some(at), Some(clean)) if self.was_clean_after(at) => {
                format!(
                    "CloudTrail says {}, but the history has it in sync at {}",
                    time(at),
                    time(clean)
                )
            }
            (Some(at), _) if !self.allows(at) => {
                format!("CloudTrail says {}, but the history has it since {first_seen}", time(at))
            }
            (Some(at), _) => format!("at {}", time(at)),
            (None, Some(clean)) => format!("began between {} and {first_seen}", time(clean)),
            (None, None) => format!("first seen {first_seen}"),
        };
        match ORDINALS.get(self.recurrence as usize) {
            Some(ordinal) => format!("{began} UTC · {ordinal} time"),
            None => format!("{began} UTC · came back {} times", self.recurrence),
        }
    }
}

impl Finding {
    /// A finding of CloudFormation's that has no id yet.
    pub fn new(subject: Subject, verdict: Verdict, severity: Severity, headline: String) -> Self {
        Self {
            id: FindingId::default(),
            subject,
            source: Source::CloudFormation,
            basis: Basis::Template,
            changed_since: None,
            verdict,
            reason: None,
            owner: None,
            caution: None,
            overwritten_by: None,
            unverified: None,
            severity,
            headline,
            part_of: None,
            secret: false,
            digest: ValueDigest::default(),
            counts_as_drift: verdict != Verdict::Equivalent,
            accepted: None,
            is_in_accepted_element: false,
            change: None,
            history: None,
            author: None,
            deployment: None,
        }
    }

    /// The headline of the whole change.
    pub fn row_headline(&self) -> &str {
        self.part_of.as_deref().unwrap_or(&self.headline)
    }

    /// The time of the change where CloudTrail knows it, and else when it was first seen.
    pub fn began_at(&self) -> Option<Timestamp> {
        let author =
            self.author.as_ref().filter(|author| author.strength > MatchStrength::Candidate);
        let is_possible =
            |at: &Timestamp| self.history.is_none_or(|history| !history.was_clean_after(*at));
        let changed_at = author.map(|author| author.time).filter(is_possible);
        changed_at.or(self.history.map(|history| history.first_seen_at))
    }

    /// When it began, in words. `None` if neither CloudTrail nor the history says.
    pub fn since(&self, now: Timestamp) -> Option<String> {
        self.since_with(|at| short_time(at, now).to_string())
    }

    /// The same with full dates, for text that is read later.
    pub fn since_with_dates(&self) -> Option<String> {
        self.since_with(|at| at.strftime("%Y-%m-%d %H:%M").to_string())
    }

    fn since_with(&self, time: impl Fn(Timestamp) -> String) -> Option<String> {
        let author =
            self.author.as_ref().filter(|author| author.strength == MatchStrength::Explains);
        let explained_at = author.map(|author| author.time);
        match self.history {
            Some(history) => Some(history.describe(explained_at, time)),
            None => explained_at.map(|at| format!("at {} UTC", time(at))),
        }
    }

    pub fn is_verified(&self) -> bool {
        self.unverified.is_none()
    }

    /// It comes from the history or an earlier report, and no comparison shows it.
    pub fn is_carried_over(&self) -> bool {
        matches!(self.unverified.as_deref(), Some(Unverified::NotCheckedAgain { .. }))
    }

    pub fn needs_attention(&self) -> bool {
        self.counts_as_drift && self.accepted.is_none()
    }

    /// A deployment may destroy it. An accepted finding is drift that someone chose to keep, so it
    /// is at risk too unless its rule allows that.
    pub fn is_at_risk(&self) -> bool {
        self.counts_as_drift
            && self.deployment.as_ref().is_some_and(|prediction| !prediction.effect.is_harmless())
            && !self.accepted.as_ref().is_some_and(|acceptance| acceptance.may_overwrite)
    }

    /// Whether it can make its command exit 1.
    pub fn can_fail(&self) -> bool {
        if self.deployment.is_some() { self.is_at_risk() } else { self.needs_attention() }
    }

    /// Equivalent or accepted, and so shown only on request.
    pub fn is_folded(&self) -> bool {
        self.accepted.is_some() || self.verdict == Verdict::Equivalent
    }

    /// Whether a report lists it only briefly.
    pub fn is_set_aside(&self) -> bool {
        if self.deployment.is_some() { !self.is_at_risk() } else { self.is_folded() }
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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Acceptance {
    pub reason: String,
    pub expires: Option<Date>,
    /// A deployment that overwrites it is no reason to stop.
    pub may_overwrite: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    New,
    Changed,
    /// Its value is masked, and the two reports have no digests under the same key.
    Unknown,
    Unchanged,
}

impl Change {
    pub fn is_news(self) -> bool {
        self <= Self::Changed
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Changed => "changed",
            Self::Unknown => "unknown",
            Self::Unchanged => "unchanged",
        }
    }
}
