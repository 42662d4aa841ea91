//! Counts of resources: how many drifted, and how many were looked at.

use std::iter::Sum;
use std::ops::Add;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{GapKind, Resource, ResourceStatus, Severity, Verdict};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub checked: u32,
    pub total: u32,
    /// How many got a complete live read, alone or beside CloudFormation's check.
    #[serde(default)]
    pub live: u32,
}

impl Coverage {
    /// Rounded down, so that 100 means all. Nothing to check is 100 too.
    pub fn percent(self) -> u64 {
        (u64::from(self.checked) * 100).checked_div(self.total.into()).unwrap_or(100)
    }
}

impl Sum for Coverage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            checked: sum.checked.saturating_add(part.checked),
            total: sum.total.saturating_add(part.total),
            live: sum.live.saturating_add(part.live),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub total: u32,
    pub checked: u32,
    /// Got a complete live read.
    pub live: u32,
    /// Only a live read shows that they drifted.
    pub drifted_live: u32,
    /// MODIFIED and DELETED by AWS's word.
    pub modified: u32,
    pub deleted: u32,
    /// Drifted, and neither equivalent nor accepted.
    pub attention: u32,
    /// Could not be read, and no rule accepts that.
    pub unreadable: u32,
    /// Could not be read, and a rule accepts that.
    pub excused: u32,
    pub never_run: u32,
    /// Of the findings that need attention.
    pub worst: Option<(Verdict, Severity)>,
    /// The range of the records' times.
    pub oldest: Option<Timestamp>,
    pub newest: Option<Timestamp>,
}

impl Tally {
    pub fn coverage(self) -> Coverage {
        Coverage { checked: self.checked, total: self.total, live: self.live }
    }

    pub fn drifted(self) -> u32 {
        self.modified + self.deleted
    }
}

impl From<&Resource> for Tally {
    fn from(resource: &Resource) -> Self {
        let status = resource.status();
        let gap = resource.gap.as_ref().map(|gap| gap.kind);
        let excused = resource.gap_accepted.is_some();
        Self {
            total: 1,
            checked: resource.is_checked().into(),
            live: resource.is_checked_live().into(),
            drifted_live: (!status.is_drift() && resource.drift_status().is_drift()).into(),
            modified: (status == ResourceStatus::Modified).into(),
            deleted: (status == ResourceStatus::Deleted).into(),
            attention: resource.needs_attention().into(),
            unreadable: (resource.is_unreadable() && !excused).into(),
            excused: (resource.is_unreadable() && excused).into(),
            never_run: (gap == Some(GapKind::NeverRun)).into(),
            worst: (resource.worst_finding().filter(|it| it.needs_attention()))
                .map(|it| (it.rank().1, it.severity)),
            oldest: resource.checked_at().filter(|_| resource.is_checked()),
            newest: resource.checked_at(),
        }
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            total: self.total + other.total,
            checked: self.checked + other.checked,
            live: self.live + other.live,
            drifted_live: self.drifted_live + other.drifted_live,
            modified: self.modified + other.modified,
            deleted: self.deleted + other.deleted,
            attention: self.attention + other.attention,
            unreadable: self.unreadable + other.unreadable,
            excused: self.excused + other.excused,
            never_run: self.never_run + other.never_run,
            worst: self.worst.into_iter().chain(other.worst).min(),
            oldest: self.oldest.into_iter().chain(other.oldest).min(),
            newest: self.newest.max(other.newest),
        }
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
