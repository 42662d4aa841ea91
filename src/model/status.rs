//! What can honestly be said of a stack, given all that is and is not known about it.

use super::{DriftStatus, Instance, Load, Stack};

/// Ordered worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StackDriftStatus {
    /// Something needs attention.
    Drifted,
    Unknown,
    NotChecked,
    /// In sync when checked, but deployed since; or an instance whose template is not its set's.
    Outdated,
    /// It differs, or could not be read, only in ways that are equivalent or accepted.
    Settled,
    InSync,
    /// Nothing is live.
    Skipped,
}

impl StackDriftStatus {
    /// The stack's `status` in a report.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Drifted => "DRIFTED",
            Self::Unknown => "UNKNOWN",
            Self::NotChecked => "NOT_CHECKED",
            Self::Outdated | Self::Settled | Self::InSync => "IN_SYNC",
            Self::Skipped => "SKIPPED",
        }
    }

    /// The word on screen, which tells apart what `status` calls IN_SYNC.
    pub fn word(self) -> &'static str {
        match self {
            Self::Outdated => "OUTDATED",
            Self::Settled => "SETTLED",
            other => other.as_str(),
        }
    }
}

impl From<DriftStatus> for StackDriftStatus {
    fn from(status: DriftStatus) -> Self {
        match status {
            DriftStatus::Drifted => Self::Drifted,
            DriftStatus::Unknown => Self::Unknown,
            DriftStatus::NotChecked => Self::NotChecked,
            DriftStatus::InSync => Self::InSync,
        }
    }
}

/// A reason to read a stack's result with care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Deploying,
    OlderThanDeployment,
    /// AWS's roll-up says this, and the stack's resources say otherwise.
    RollUpDisagrees(DriftStatus),
    TemplateDiverged,
    /// The StackSet still says this, and the stack has been checked since.
    SetRecordOlder(DriftStatus),
}

impl Flag {
    pub fn describe(self) -> String {
        match self {
            Self::Deploying => "deploying now".to_owned(),
            Self::OlderThanDeployment => "deployed since the check".to_owned(),
            Self::RollUpDisagrees(status) => {
                format!("AWS says {}, its resources disagree", status.as_str())
            }
            Self::TemplateDiverged => "edited directly: its template is not the set's".to_owned(),
            Self::SetRecordOlder(status) => {
                format!("the StackSet's record ({}) is older", status.as_str())
            }
        }
    }

    /// The same in sentences, where the stack's `error` does not already say it.
    pub fn explain(self) -> Option<String> {
        Some(match self {
            Self::Deploying
            | Self::RollUpDisagrees(DriftStatus::Drifted | DriftStatus::Unknown) => {
                return None;
            }
            Self::OlderThanDeployment => {
                "It was deployed after it was checked, so its results may no longer hold."
                    .to_owned()
            }
            Self::RollUpDisagrees(status) => format!(
                "AWS calls the stack {}, but its resources have drifted. Trust the resources.",
                status.as_str()
            ),
            Self::TemplateDiverged => "Its stack was edited directly, so its template is no \
                longer the StackSet's. AWS does not count that as drift."
                .to_owned(),
            Self::SetRecordOlder(status) => format!(
                "The StackSet's record is older and still says {}. Only a run of the set renews it.",
                status.as_str()
            ),
        })
    }
}

impl Stack {
    pub fn flags(&self) -> Vec<Flag> {
        [
            self.is_deploying().then_some(Flag::Deploying),
            self.is_outdated().then_some(Flag::OlderThanDeployment),
            self.disagreeing_roll_up().map(Flag::RollUpDisagrees),
            self.diverged.then_some(Flag::TemplateDiverged),
            self.older_set_record().map(Flag::SetRecordOlder),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Why the stack as a whole could not be checked: its `error` in a report.
    pub fn error(&self) -> Option<String> {
        if let Some(failure) = self.detection.as_ref().and_then(|it| it.failure.as_ref()) {
            return Some(failure.message.clone());
        }
        if self.has_nothing_live() {
            return None;
        }
        if let Load::Failed(failure) = &self.load {
            return Some(failure.message.clone());
        }
        if self.is_deploying() {
            return Some("A deployment is under way. Check again when it ends.".to_owned());
        }
        self.instance.as_deref().and_then(Instance::doubt).or_else(|| {
            let status = self.disagreeing_roll_up().filter(|&it| it != DriftStatus::InSync)?;
            let advice = match self.detection {
                Some(_) => "It may be counting one that has since been removed.",
                None => "Run a detection.",
            };
            Some(format!(
                "AWS calls the stack {}, but none of its resources says why. {advice}",
                status.as_str()
            ))
        })
    }

    /// Why the answer for this stack is incomplete, if it is.
    pub fn doubt(&self) -> Option<String> {
        if let Some(error) = self.error() {
            return Some(error);
        }
        if self.has_nothing_live() {
            return None;
        }
        let mut unreadable =
            self.resources.iter().filter(|it| it.is_unreadable() && it.gap_accepted.is_none());
        if let Some(first) = unreadable.next() {
            let others = match unreadable.count() {
                0 => String::new(),
                more => format!(" and {more} more"),
            };
            let reason = first.gap.as_ref().map_or("", |gap| &gap.detail);
            return Some(format!("AWS could not read {}{others}: {reason}", first.logical_id));
        }
        let doubt = match self.drift_status {
            _ if self.activity.is_some() => "Its detection has not finished.",
            StackDriftStatus::NotChecked => "It has never been fully checked. Run a detection.",
            StackDriftStatus::Drifted if self.tally.never_run > 0 => {
                "Only part of it has been checked. Run a detection."
            }
            _ if self.tally.checked == 0 && self.tally.overtaken > 0 => {
                "All its results are older than its last deployment. Run a detection."
            }
            StackDriftStatus::Unknown => {
                "AWS does not know whether it has drifted. Run a detection."
            }
            _ => return None,
        };
        Some(doubt.to_owned())
    }

    pub(super) fn derive_standing(&self) -> StackDriftStatus {
        if self.has_nothing_live() {
            return StackDriftStatus::Skipped;
        }
        let from_records = self.standing_by_records().min(self.standing_by_set());
        if self.error().is_some() {
            // A stack that nobody ever checked stays so, whatever else stands in the way.
            let untouched = from_records == StackDriftStatus::NotChecked
                && self.detection.is_none()
                && self.is_deploying();
            return if untouched {
                from_records
            } else {
                from_records.min(StackDriftStatus::Unknown)
            };
        }
        if self.is_outdated() || self.diverged {
            from_records.min(StackDriftStatus::Outdated)
        } else {
            from_records
        }
    }

    fn standing_by_records(&self) -> StackDriftStatus {
        let tally = self.tally;
        let roll_up = self.aws_status().map(StackDriftStatus::from);
        if tally.attention > 0 {
            StackDriftStatus::Drifted
        } else if self.reading.is_none() {
            roll_up.unwrap_or(StackDriftStatus::NotChecked)
        } else if tally.unreadable > 0 {
            StackDriftStatus::Unknown
        } else if tally.never_run > 0 {
            StackDriftStatus::NotChecked
        } else if tally.drifted() + tally.excused > 0 {
            StackDriftStatus::Settled
        } else if self.has_inventory() && self.checked_at().is_some() {
            StackDriftStatus::InSync
        } else {
            let by_records = if tally.checked > 0 {
                StackDriftStatus::InSync
            } else {
                StackDriftStatus::NotChecked
            };
            roll_up.unwrap_or(by_records)
        }
    }

    /// Drift that the StackSet recorded stands until the stack's own records explain or overtake it.
    fn standing_by_set(&self) -> StackDriftStatus {
        let unexplained = self.instance.as_ref().is_some_and(|instance| {
            instance.drift == DriftStatus::Drifted
                && self.tally.drifted() == 0
                && self.older_set_record().is_none()
        });
        if unexplained { StackDriftStatus::Drifted } else { StackDriftStatus::InSync }
    }

    fn has_nothing_live(&self) -> bool {
        match (self.state(), &self.instance) {
            (_, Some(instance)) if instance.doubt().is_some() => false,
            (Some(state), _) => state.has_nothing_live(),
            (None, instance) => {
                instance.as_ref().is_some_and(|it| &*it.deployment == Instance::REMOVED)
            }
        }
    }

    fn is_deploying(&self) -> bool {
        self.state().is_some_and(|state| state.is_deploying())
    }

    fn is_outdated(&self) -> bool {
        let deployed_at = self.summary.as_ref().and_then(|listing| listing.deployed_at);
        self.tally.overtaken > 0 || self.result_at().is_some_and(|at| Some(at) < deployed_at)
    }

    fn disagreeing_roll_up(&self) -> Option<DriftStatus> {
        let (status, read_at) = self.roll_up().filter(|_| self.has_inventory())?;
        let agrees = match status {
            DriftStatus::Drifted => self.tally.drifted() > 0,
            DriftStatus::InSync => self.tally.drifted() == 0,
            DriftStatus::Unknown => {
                self.tally.unreadable + self.tally.excused + self.tally.drifted() > 0
            }
            DriftStatus::NotChecked => true,
        };
        // A re-check moves the roll-up, so one read before it says nothing any more.
        let mut records = self.resources.iter().filter_map(|resource| resource.record.as_ref());
        let superseded = records.any(|record| record.rechecked && record.read_at >= read_at);
        (!agrees && !superseded && self.activity.is_none()).then_some(status)
    }

    fn older_set_record(&self) -> Option<DriftStatus> {
        let instance = self.instance.as_ref().filter(|_| self.has_inventory())?;
        let differs = (instance.drift == DriftStatus::Drifted) != (self.tally.drifted() > 0);
        (differs && self.tally.newest > instance.checked_at).then_some(instance.drift)
    }
}
