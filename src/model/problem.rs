//! Why a result is incomplete. A problem is data until it is shown; only `Display` has the words.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Coverage, DriftStatus, Failure, Gap, GapKind, ScanStepKind, Scope, Source, StackId, Unverified,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub about: About,
    pub reason: Reason,
}

/// What a problem, or a step of a scan, concerns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum About {
    /// `None` for the default credentials.
    Profile(Option<Arc<str>>),
    Account(Arc<str>),
    Scope(Scope),
    /// By name.
    StackSet(Arc<str>),
    Stack {
        id: StackId,
        label: String,
    },
    /// A `--stack` or `--stack-set` that the user gave, as it was typed.
    SelectedName(String),
    Coverage,
    Scan,
    /// Anything else that has a name: a file, a route, a tag, or the scope in a saved report.
    Named(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Failed(Failure),
    /// The words of AWS, or of a saved report.
    Quoted(String),
    Deploying,
    OlderThanDeployment,
    TemplateDiverged,
    /// Only reports of `check` were opened.
    OnlySomeResources,
    DetectionUnfinished,
    NeverChecked,
    PartlyChecked,
    UnknownToAws,
    /// AWS gives the stack this status, and no resource explains it.
    UnexplainedStatus(DriftStatus),
    ResourcesNotRead,
    HistoryNotRead,
    /// The check of this resource failed, and that of `more` others.
    Unreadable {
        logical_id: String,
        more: usize,
        gap: Gap,
    },
    /// The one resource that was asked about has a gap.
    NotChecked {
        logical_id: String,
        gap: Gap,
    },
    /// A finding of this resource is not verified, nor are `more` others.
    NotVerified {
        logical_id: String,
        more: usize,
        why: Unverified,
    },
    StepUnfinished(ScanStepKind),
    RunUnfinished,
    /// With the status of the run.
    LastRunEnded(String),
    InstancesNotListed,
    /// A search of CloudTrail failed, or has not ended.
    SearchStopped {
        reached: Option<Timestamp>,
        failure: Option<Failure>,
    },
    NotRefreshed {
        since: Timestamp,
        failure: Failure,
    },
    TooManyWrites {
        kept: usize,
        until: Timestamp,
    },
    WriteNotChecked,
    NoStacks,
    NoResult,
    CoverageUnknown {
        stacks: usize,
        minimum: String,
    },
    CoverageTooLow {
        coverage: Coverage,
        minimum: String,
    },
    Interrupted,
    InterruptedWhileAlerting,
}

/// Something worth saying about a stack that does not make its result incomplete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The logical ids of the resources that it is about.
    pub resources: Vec<String>,
    pub text: String,
}

impl About {
    pub fn stack_id(&self) -> Option<&StackId> {
        match self {
            Self::Stack { id, .. } => Some(id),
            _ => None,
        }
    }
}

impl fmt::Display for About {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Profile(name) => f.write_str(name.as_deref().unwrap_or("default")),
            Self::Account(id) => f.write_str(id),
            Self::Scope(scope) => scope.fmt(f),
            Self::StackSet(name) => write!(f, "StackSet {name}"),
            Self::Stack { label, .. } | Self::SelectedName(label) | Self::Named(label) => {
                f.write_str(label)
            }
            Self::Coverage => f.write_str("coverage"),
            Self::Scan => f.write_str("scan"),
        }
    }
}

impl From<Failure> for Reason {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sentence = match self {
            Self::Failed(failure) => &failure.message,
            Self::Quoted(words) => words,
            Self::Deploying => "A deployment is under way. Check again when it ends.",
            Self::OlderThanDeployment => {
                "It was deployed after it was checked, so its results are outdated. Run a detection."
            }
            Self::TemplateDiverged => {
                "Its stack was edited directly, so its template or parameters are no longer the \
                 StackSet's. AWS does not count that as drift. Deploy the StackSet to it again."
            }
            Self::OnlySomeResources => {
                "The files are reports of `check`, which leave out the stack's other resources. \
                 Open a report of `scan` with them."
            }
            Self::DetectionUnfinished => "Its detection has not finished.",
            Self::NeverChecked => "It has never been fully checked. Run a detection.",
            Self::PartlyChecked => "Only part of it has been checked. Run a detection.",
            Self::UnknownToAws => "AWS does not know whether it has drifted. Run a detection.",
            Self::UnexplainedStatus(status) => &format!(
                "AWS calls the stack {}, but no resource's result explains that. Run a detection.",
                status.as_str()
            ),
            Self::HistoryNotRead => "The history has not been read, and it may hold open findings.",
            Self::ResourcesNotRead => "Its resources have not been read yet.",
            Self::Unreadable { logical_id, more, gap } => {
                let (names, detail) = (and_more(logical_id, *more), &gap.detail);
                &match (gap.source, gap.kind) {
                    (Source::Live | Source::CloudControl, _) => {
                        format!("The live read of {names} failed: {detail}")
                    }
                    (_, GapKind::CheckFailed) => format!("{names} was not checked: {detail}"),
                    _ => format!("AWS could not read {names}: {detail}"),
                }
            }
            Self::NotChecked { logical_id, gap } => {
                &format!("{logical_id} was not checked: {}", gap.detail)
            }
            Self::NotVerified { logical_id, more: 0, why } => {
                &format!("A finding on {logical_id} is not verified: {why}")
            }
            Self::NotVerified { logical_id, more, why } => {
                &format!("A finding on {logical_id} and {more} more are not verified: {why}")
            }
            Self::StepUnfinished(kind) => match kind {
                ScanStepKind::Credentials => "The credentials had not been resolved yet.",
                ScanStepKind::Regions => "Not all regions had been listed yet.",
                ScanStepKind::Accounts => "Not all accounts had been listed yet.",
                ScanStepKind::Stacks => "Not all stacks had been listed yet.",
                ScanStepKind::StackSets => "Not all StackSets had been listed yet.",
                ScanStepKind::Stop
                | ScanStepKind::Selection
                | ScanStepKind::History
                | ScanStepKind::Report => "It had not been read yet.",
            },
            Self::RunUnfinished => "Its drift run had not finished.",
            Self::LastRunEnded(status) => {
                &format!("Its last drift run ended {status}. Run another.")
            }
            Self::InstancesNotListed => "Not all of its instances had been listed yet.",
            Self::NoStacks => {
                "No stack was found, so nothing was checked. Check --region and --profile, or add \
                 --allow-missing."
            }
            Self::SearchStopped { reached, failure } => {
                let extent = reached.map_or("CloudTrail was not searched.".to_owned(), |at| {
                    format!(
                        "CloudTrail was searched only back to {}.",
                        at.strftime("%Y-%m-%d %H:%M UTC")
                    )
                });
                &failure.as_ref().map_or(extent.clone(), |failure| format!("{extent} {failure}"))
            }
            Self::NotRefreshed { since, failure } => &format!(
                "CloudTrail has not been read since {}. {failure}",
                since.strftime("%Y-%m-%d %H:%M UTC")
            ),
            Self::TooManyWrites { kept, until } => &format!(
                "Only the newest {kept} writes are listed, back to {}. Give a later start.",
                until.strftime("%Y-%m-%d %H:%M UTC")
            ),
            Self::WriteNotChecked => "The check of what this call names has not ended.",
            Self::NoResult => "AWS gave no result for this resource.",
            Self::CoverageUnknown { stacks, minimum } => &format!(
                "Coverage is unknown for {stacks} {}, so the minimum of {minimum}% is not met. It \
                 is known only to a scan with credentials in the stack's own account.",
                if *stacks == 1 { "stack" } else { "stacks" }
            ),
            Self::CoverageTooLow { coverage, minimum } => &format!(
                "Coverage is {}% ({} of {} resources), under the minimum of {minimum}%.",
                coverage.percent(),
                coverage.checked,
                coverage.total
            ),
            Self::Interrupted => {
                "It was interrupted, so this report holds only what was learnt until then."
            }
            Self::InterruptedWhileAlerting => "It was interrupted while sending its alerts.",
        };
        f.write_str(sentence)
    }
}

fn and_more(first: &str, more: usize) -> String {
    if more == 0 { first.to_owned() } else { format!("{first} and {more} more") }
}
