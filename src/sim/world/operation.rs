//! StackSet operations: how they queue, spread over instances, fail and stop.

use std::collections::HashMap;
use std::time::Duration;

use indexmap::IndexMap;

use super::detection::DetectionRequest;
use super::{
    DeployedInstance, DeployedStackSet, DeployedStacks, OperationPreferences, StoredDrift,
};
use crate::sim::Limits;
use crate::sim::clock::SimulatedTime;
use crate::sim::ids;
use crate::sim::wire::ApiError;

const DETECT_DRIFT: &str = "DETECT_DRIFT";
const PAST_OPERATION_TIME: Duration = Duration::from_secs(40);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperationPhase {
    Queued,
    Running,
    Stopping,
    /// SUCCEEDED, FAILED or STOPPED, and when.
    Ended(&'static str, SimulatedTime),
}

/// The check of one instance during a drift run.
#[derive(Debug)]
pub struct InstanceCheck {
    pub instance: usize,
    pub starts: SimulatedTime,
    ends: SimulatedTime,
    pub result: Option<InstanceCheckResult>,
}

#[derive(Debug)]
pub enum InstanceCheckResult {
    Cancelled,
    Done {
        failure: Option<String>,
        drifted: bool,
        /// By position in the stack's resources, and without documents.
        records: Vec<(usize, StoredDrift)>,
    },
}

impl InstanceCheck {
    pub fn failure(&self) -> Option<&str> {
        match &self.result {
            Some(InstanceCheckResult::Done { failure, .. }) => failure.as_deref(),
            _ => None,
        }
    }

    pub fn status(&self, now: SimulatedTime) -> &'static str {
        match self.result {
            None if now < self.starts => "PENDING",
            None => "RUNNING",
            Some(InstanceCheckResult::Cancelled) => "CANCELLED",
            Some(_) if self.failure().is_some() => "FAILED",
            Some(_) => "SUCCEEDED",
        }
    }
}

#[derive(Debug)]
pub struct StoredOperation {
    pub id: String,
    pub action: &'static str,
    pub phase: OperationPhase,
    pub created: SimulatedTime,
    pub preferences: OperationPreferences,
    /// In the order in which they end. Empty for a deployment.
    pub checks: Vec<InstanceCheck>,
    finished_checks: usize,
    /// How many more failures each region may have.
    tolerance: HashMap<String, usize>,
    over_tolerance: bool,
}

impl StoredOperation {
    fn new(
        id: String,
        action: &'static str,
        created: SimulatedTime,
        preferences: OperationPreferences,
    ) -> Self {
        Self {
            id,
            action,
            phase: OperationPhase::Queued,
            created,
            preferences,
            checks: Vec::new(),
            finished_checks: 0,
            tolerance: HashMap::new(),
            over_tolerance: false,
        }
    }

    pub fn detects_drift(&self) -> bool {
        self.action == DETECT_DRIFT
    }

    pub fn is_deploying(&self) -> bool {
        !self.detects_drift() && self.phase == OperationPhase::Running
    }

    pub fn has_begun(&self) -> bool {
        self.phase != OperationPhase::Queued
    }

    pub fn ended(&self) -> Option<SimulatedTime> {
        match self.phase {
            OperationPhase::Ended(_, at) => Some(at),
            _ => None,
        }
    }

    pub fn status(&self) -> &'static str {
        match self.phase {
            OperationPhase::Queued => "QUEUED",
            OperationPhase::Running => "RUNNING",
            OperationPhase::Stopping => "STOPPING",
            OperationPhase::Ended(status, _) => status,
        }
    }

    /// A deployment is aborted at once; a run finishes the instances that it has begun.
    pub fn stop(&mut self, now: SimulatedTime) -> Result<(), ApiError> {
        match self.phase {
            OperationPhase::Running if self.detects_drift() => {
                self.cancel_from(now);
                self.phase = OperationPhase::Stopping;
            }
            OperationPhase::Queued | OperationPhase::Running => {
                self.phase = OperationPhase::Ended("STOPPED", now)
            }
            OperationPhase::Stopping | OperationPhase::Ended(..) => {
                let message =
                    format!("Operation {} is {} and cannot be stopped", self.id, self.status());
                return Err(ApiError::new(400, "InvalidOperationException", message));
            }
        }
        Ok(())
    }

    fn cancel_from(&mut self, moment: SimulatedTime) {
        for instance_check in self.checks.iter_mut().filter(|instance_check| {
            instance_check.result.is_none() && instance_check.starts > moment
        }) {
            instance_check.result = Some(InstanceCheckResult::Cancelled);
        }
    }

    fn begin(&mut self, at: SimulatedTime, instances: &[DeployedInstance], limits: &Limits) {
        self.phase = OperationPhase::Running;
        if !self.detects_drift() {
            return;
        }
        let mut by_region: IndexMap<&str, Vec<usize>> = IndexMap::new();
        for (position, instance) in instances.iter().enumerate() {
            by_region.entry(&instance.scope.region).or_default().push(position);
        }
        let mut region_starts = at;
        for (region, members) in by_region {
            self.tolerance.insert(region.into(), self.preferences.tolerance(members.len()));
            let mut free_at = vec![region_starts; self.preferences.concurrency(members.len())];
            for instance in members {
                let Some(slot) = free_at.iter_mut().min() else { break };
                // The millisecond between two checks lets a failed one cancel the next.
                let starts = *slot + Duration::from_millis(1);
                *slot = starts + limits.time_for(&instances[instance].scope);
                self.checks.push(InstanceCheck { instance, starts, ends: *slot, result: None });
            }
            if !self.preferences.regions_in_parallel() {
                region_starts = free_at.into_iter().max().unwrap_or(region_starts);
            }
        }
        self.checks.sort_by_key(|instance_check| instance_check.ends);
    }

    fn advance(
        &mut self,
        now: SimulatedTime,
        instances: &mut [DeployedInstance],
        stacks: &mut DeployedStacks,
    ) {
        while let Some(instance_check) = self.checks.get_mut(self.finished_checks) {
            if instance_check.result.is_none() {
                if instance_check.ends > now {
                    return;
                }
                let instance = &mut instances[instance_check.instance];
                instance_check.result = Some(check(instance, stacks, instance_check));
                if instance_check.failure().is_some() {
                    let at = instance_check.ends;
                    self.count_failure(&instance.scope.region, at);
                }
            }
            self.finished_checks += 1;
        }
        let status = match self.phase {
            OperationPhase::Stopping => "STOPPED",
            _ if self.over_tolerance => "FAILED",
            _ => "SUCCEEDED",
        };
        let made = self.checks.iter().rfind(|instance_check| {
            !matches!(instance_check.result, Some(InstanceCheckResult::Cancelled))
        });
        self.phase =
            OperationPhase::Ended(status, made.map_or(now, |instance_check| instance_check.ends));
    }

    fn count_failure(&mut self, region: &str, at: SimulatedTime) {
        match self.tolerance.get_mut(region) {
            Some(left) if *left > 0 => *left -= 1,
            _ => {
                self.over_tolerance = true;
                self.cancel_from(at);
            }
        }
    }
}

fn check(
    instance: &mut DeployedInstance,
    stacks: &mut DeployedStacks,
    instance_check: &InstanceCheck,
) -> InstanceCheckResult {
    let Some(key) = instance.stack else { return collect(instance, stacks, None) };
    let detection =
        DetectionRequest { started: instance_check.starts, ..DetectionRequest::default() };
    let outcome = detection.run(&mut stacks[key], instance_check.ends);
    if outcome.read_resources {
        collect(instance, stacks, outcome.failure)
    } else {
        InstanceCheckResult::Done { failure: outcome.failure, drifted: false, records: Vec::new() }
    }
}

/// Copies the results in the member account to the StackSet's own records.
fn collect(
    instance: &mut DeployedInstance,
    stacks: &DeployedStacks,
    failure: Option<String>,
) -> InstanceCheckResult {
    let Some(stack) = instance.stack.map(|key| &stacks[key]) else {
        let failure = Some("The stack instance has no stack to detect drift on".into());
        return InstanceCheckResult::Done { failure, drifted: false, records: Vec::new() };
    };
    instance.drift.clone_from(&stack.drift);
    let records = (stack.resources.iter().enumerate())
        .filter_map(|(position, resource)| {
            Some((position, resource.record.as_ref()?.without_documents()))
        })
        .collect();
    InstanceCheckResult::Done { failure, drifted: stack.drifted_count() > 0, records }
}

impl DeployedStackSet {
    /// Each of these returns the operation's id.
    pub fn start_drift_run(
        &mut self,
        id: Option<&str>,
        preferences: OperationPreferences,
        now: SimulatedTime,
    ) -> Result<String, ApiError> {
        let id = id.map_or_else(|| self.next_operation_id(), str::to_owned);
        self.enqueue(StoredOperation::new(id, DETECT_DRIFT, now, preferences))
    }

    pub fn start_deployment(&mut self, now: SimulatedTime) -> Result<String, ApiError> {
        self.enqueue(StoredOperation::new(
            self.next_operation_id(),
            "UPDATE",
            now,
            OperationPreferences::default(),
        ))
    }

    pub fn finish_deployment(&mut self, now: SimulatedTime) {
        for operation in self.operations.iter_mut().filter(|operation| operation.is_deploying()) {
            operation.phase = OperationPhase::Ended("SUCCEEDED", now);
        }
    }

    fn next_operation_id(&self) -> String {
        ids::uuid((&self.id, self.operations.len()))
    }

    fn enqueue(&mut self, operation: StoredOperation) -> Result<String, ApiError> {
        let id = operation.id.clone();
        // The id is also the idempotency token.
        if self.operation(&id).is_some() {
            return Ok(id);
        }
        let active = self.operations.iter().find(|other| other.ended().is_none());
        if let Some(active) = active.filter(|_| !self.blueprint.managed_execution) {
            let message =
                format!("Another Operation on StackSet {} is in progress: {}", self.id, active.id);
            return Err(ApiError::new(409, "OperationInProgressException", message));
        }
        self.operations.push(operation);
        Ok(id)
    }

    /// Operations run one at a time, in the order in which they came.
    pub(super) fn advance_to_now(
        &mut self,
        now: SimulatedTime,
        held: bool,
        limits: &Limits,
        stacks: &mut DeployedStacks,
    ) {
        let mut free_since = SimulatedTime::default();
        for operation in &mut self.operations {
            if !operation.has_begun() {
                operation.begin(free_since.max(operation.created), &self.instances, limits);
            }
            if operation.ended().is_none() && operation.detects_drift() && !held {
                operation.advance(now, &mut self.instances, stacks);
            }
            let Some(ended) = operation.ended() else { return };
            free_since = free_since.max(ended);
        }
    }

    /// Adds the create, drift and update operations that the blueprint's times imply.
    pub(super) fn add_past_operations(&mut self, stacks: &DeployedStacks) {
        let stack = &self.blueprint.stack;
        let past = [
            ("CREATE", Some(stack.created)),
            (DETECT_DRIFT, stack.checked),
            ("UPDATE", stack.updated),
        ];
        for (action, at) in past {
            let Some(at) = at else { continue };
            let mut operation = StoredOperation::new(
                self.next_operation_id(),
                action,
                at,
                OperationPreferences::all_at_once(),
            );
            operation.phase = OperationPhase::Ended(
                "SUCCEEDED",
                (at + PAST_OPERATION_TIME).min(SimulatedTime::default()),
            );
            if operation.detects_drift() {
                operation.checks = (self.instances.iter_mut().enumerate())
                    .map(|(instance, deployed)| InstanceCheck {
                        instance,
                        starts: at,
                        ends: at,
                        result: Some(collect(deployed, stacks, None)),
                    })
                    .collect();
            }
            self.operations.push(operation);
        }
        self.operations.sort_by_key(|operation| operation.created);
    }
}
