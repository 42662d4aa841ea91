//! A stack's drift status, and the flags that qualify it.

use super::{DriftStatus, Reason};

/// Ordered worst first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StackDriftStatus {
    /// Something needs attention.
    Drifted,
    Unknown,
    #[default]
    NotChecked,
    /// In sync when checked, but deployed since; or an instance whose template is not its set's.
    Outdated,
    /// It differs, or could not be read, only in ways that are equivalent or accepted.
    NoAction,
    InSync,
    /// Nothing is live.
    Skipped,
}

impl StackDriftStatus {
    /// No symbol has another meaning anywhere else.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Drifted => "✗",
            Self::Unknown => "?",
            Self::NotChecked => "○",
            Self::Outdated => "↻",
            Self::NoAction => "≈",
            Self::InSync => "✓",
            Self::Skipped => "∅",
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Drifted => "DRIFTED",
            Self::Unknown => "UNKNOWN",
            Self::NotChecked => "NOT_CHECKED",
            Self::Outdated => "OUTDATED",
            Self::NoAction => "NO_ACTION",
            Self::InSync => "IN_SYNC",
            Self::Skipped => "SKIPPED",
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
    /// AWS gives the stack this status, and the stack's resources say otherwise.
    RollUpDisagrees(DriftStatus),
    TemplateDiverged,
    /// The StackSet still says this, and the stack has been checked since.
    SetRecordOlder(DriftStatus),
    /// Only reports of `check` were opened, and they leave out the other resources.
    PartlyChecked,
    /// What is shown comes from the history.
    Remembered,
    /// The history may hold an open finding of it, and has not been read.
    HistoryNotRead,
}

impl Flag {
    /// A few words for a row.
    pub fn describe(self) -> String {
        match self {
            Self::Deploying => "deploying now".to_owned(),
            Self::OlderThanDeployment => "deployed since the check".to_owned(),
            Self::RollUpDisagrees(status) => {
                format!("AWS says {}, its resources disagree", status.as_str())
            }
            Self::TemplateDiverged => "edited directly: not the StackSet's template".to_owned(),
            Self::SetRecordOlder(status) => {
                format!("the StackSet's record ({}) is older", status.as_str())
            }
            Self::Remembered => "remembered, not read yet".to_owned(),
            Self::HistoryNotRead => "history not read".to_owned(),
            Self::PartlyChecked => "only some resources were checked".to_owned(),
        }
    }

    /// The same in sentences, where the stack's `error` does not already say it.
    pub fn explain(self) -> Option<String> {
        Some(match self {
            Self::Deploying
            | Self::HistoryNotRead
            | Self::RollUpDisagrees(DriftStatus::Drifted | DriftStatus::Unknown) => {
                return None;
            }
            Self::OlderThanDeployment => Reason::OlderThanDeployment.to_string(),
            Self::RollUpDisagrees(status) => format!(
                "AWS calls the stack {}, but its resources have drifted. Use the resources' \
                 results.",
                status.as_str()
            ),
            Self::TemplateDiverged => Reason::TemplateDiverged.to_string(),
            Self::SetRecordOlder(status) => format!(
                "The StackSet's record is older and still says {}. Check the StackSet to renew it.",
                status.as_str()
            ),
            Self::Remembered => {
                "This is remembered from an earlier check. AWS has not answered yet.".to_owned()
            }
            Self::PartlyChecked => Reason::OnlySomeResources.to_string(),
        })
    }
}
