//! A StackSet, its instances and its operations.

use std::sync::Arc;

use jiff::Timestamp;

use super::{DriftStatus, Failure, Load, Scope, StackSetId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackSet {
    pub summary: StackSetSummary,
    pub details: Option<StackSetDetails>,
    /// The listing of its instances.
    pub load: Load,
    /// Every page of its instances has been read at least once.
    pub listed: bool,
    /// The drift run that cfndrift started or joined last.
    pub run: Option<Run>,
}

impl StackSet {
    pub fn new(summary: StackSetSummary) -> Self {
        Self { summary, details: None, load: Load::Idle, listed: false, run: None }
    }
}

/// A row of `ListStackSets`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackSetSummary {
    pub id: StackSetId,
    /// Where the set itself lives.
    pub scope: Scope,
    pub call_as: CallAs,
    pub description: Option<String>,
    /// SELF_MANAGED or SERVICE_MANAGED.
    pub permission_model: Option<String>,
    pub drift: DriftStatus,
    pub checked_at: Option<Timestamp>,
    pub read_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallAs {
    Own,
    DelegatedAdmin,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackSetDetails {
    pub auto_deployment: Option<bool>,
    pub retains_stacks: Option<bool>,
    pub managed_execution: Option<bool>,
    /// The organizational units it targets.
    pub units: Vec<String>,
    /// Newest first.
    pub operations: Vec<Operation>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Operation {
    pub id: String,
    pub action: String,
    pub status: String,
    pub created_at: Option<Timestamp>,
    /// Its preferences in words, such as "regions in parallel, 100% at once, tolerates 100%".
    pub preferences: Option<String>,
}

impl Operation {
    /// Anything else is a deployment.
    pub fn is_drift_run(&self) -> bool {
        self.action == "DETECT_DRIFT"
    }

    pub fn is_under_way(&self) -> bool {
        matches!(&*self.status, "RUNNING" | "QUEUED")
    }

    pub fn is_deploying(&self) -> bool {
        !self.is_drift_run() && !self.has_ended() && self.status != "QUEUED"
    }

    pub fn has_ended(&self) -> bool {
        matches!(&*self.status, "SUCCEEDED" | "FAILED" | "STOPPED")
    }
}

/// A DETECT_DRIFT operation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub state: RunState,
    /// Someone else started it.
    pub joined: bool,
    pub since: Timestamp,
    pub counts: Option<RunCounts>,
}

impl Run {
    pub fn is_over(&self) -> bool {
        matches!(self.state, RunState::Succeeded | RunState::Failed(_))
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.state {
            RunState::Failed(failure) => Some(failure),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunState {
    Starting,
    /// A deployment holds the set. It is waited for, never joined or stopped.
    AwaitingDeployment,
    /// Managed execution holds the run behind other operations.
    Queued,
    Running,
    Stopping,
    /// Instances may still have failed: each says so itself.
    Succeeded,
    /// It was refused or stopped, timed out or failed.
    Failed(Failure),
}

/// `StackSetDriftDetectionDetails`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RunCounts {
    pub total: u32,
    pub drifted: u32,
    pub in_sync: u32,
    pub in_progress: u32,
    pub failed: u32,
}

impl RunCounts {
    pub fn done(self) -> u32 {
        self.drifted.saturating_add(self.in_sync).saturating_add(self.failed)
    }
}

/// A row of `ListStackInstances`. A set may have 100,000, so the words that repeat are shared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    pub stack_set: StackSetId,
    pub scope: Scope,
    pub unit: Option<Arc<str>>,
    /// Its `DetailedStatus`, else its `Status`; [`Instance::REMOVED`] once it has left the set.
    pub deployment: Arc<str>,
    pub deployment_reason: Option<String>,
    pub drift: DriftStatus,
    pub checked_at: Option<Timestamp>,
    /// Why the last drift run has no result for it.
    pub check_failure: Option<String>,
    pub read_at: Timestamp,
}

impl Instance {
    pub const REMOVED: &str = "REMOVED";

    /// Its deployment and its last check both succeeded.
    pub fn has_succeeded(&self) -> bool {
        self.failure_reason().is_none()
    }

    /// Why its drift status cannot be trusted: its deployment or its last check failed.
    pub fn failure_reason(&self) -> Option<String> {
        if matches!(&*self.deployment, "SUCCEEDED" | "CURRENT" | "" | Self::REMOVED) {
            return self.check_failure.clone();
        }
        Some(match &self.deployment_reason {
            Some(reason) => format!("The instance's deployment is {}: {reason}", self.deployment),
            None => format!("The instance's deployment is {}.", self.deployment),
        })
    }
}
