//! StackSet operations: how they queue, spread over instances, fail and stop.

use std::collections::HashMap;
use std::time::Duration;

use indexmap::IndexMap;

use super::detection::Sweep;
use super::{DeployedInstance, DeployedSet, Preferences, Record, Stacks};
use crate::sim::Limits;
use crate::sim::clock::Moment;
use crate::sim::ids;
use crate::sim::wire::ApiError;

const DETECT_DRIFT: &str = "DETECT_DRIFT";
const PAST_OPERATION_TIME: Duration = Duration::from_secs(40);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Queued,
    Running,
    Stopping,
    /// SUCCEEDED, FAILED or STOPPED, and when.
    Ended(&'static str, Moment),
}

/// One instance's share of a drift run.
#[derive(Debug)]
pub struct Visit {
    pub instance: usize,
    pub starts: Moment,
    ends: Moment,
    pub result: Option<VisitResult>,
}

#[derive(Debug)]
pub enum VisitResult {
    Cancelled,
    Done {
        failure: Option<String>,
        drifted: bool,
        /// By position in the stack's resources, and without documents.
        records: Vec<(usize, Record)>,
    },
}

impl Visit {
    pub fn failure(&self) -> Option<&str> {
        match &self.result {
            Some(VisitResult::Done { failure, .. }) => failure.as_deref(),
            _ => None,
        }
    }

    pub fn status(&self, now: Moment) -> &'static str {
        match self.result {
            None if now < self.starts => "PENDING",
            None => "RUNNING",
            Some(VisitResult::Cancelled) => "CANCELLED",
            Some(_) if self.failure().is_some() => "FAILED",
            Some(_) => "SUCCEEDED",
        }
    }
}

#[derive(Debug)]
pub struct Operation {
    pub id: String,
    pub action: &'static str,
    pub phase: Phase,
    pub created: Moment,
    pub preferences: Preferences,
    /// In the order in which they end. Empty for a deployment.
    pub visits: Vec<Visit>,
    finished_visits: usize,
    /// How many more failures each region may have.
    tolerance: HashMap<String, usize>,
    over_tolerance: bool,
}

impl Operation {
    fn new(id: String, action: &'static str, created: Moment, preferences: Preferences) -> Self {
        Self {
            id,
            action,
            phase: Phase::Queued,
            created,
            preferences,
            visits: Vec::new(),
            finished_visits: 0,
            tolerance: HashMap::new(),
            over_tolerance: false,
        }
    }

    pub fn detects_drift(&self) -> bool {
        self.action == DETECT_DRIFT
    }

    pub fn is_deploying(&self) -> bool {
        !self.detects_drift() && self.phase == Phase::Running
    }

    pub fn has_begun(&self) -> bool {
        self.phase != Phase::Queued
    }

    pub fn ended(&self) -> Option<Moment> {
        match self.phase {
            Phase::Ended(_, at) => Some(at),
            _ => None,
        }
    }

    pub fn status(&self) -> &'static str {
        match self.phase {
            Phase::Queued => "QUEUED",
            Phase::Running => "RUNNING",
            Phase::Stopping => "STOPPING",
            Phase::Ended(status, _) => status,
        }
    }

    /// A deployment is aborted at once; a run finishes the instances that it has begun.
    pub fn stop(&mut self, now: Moment) -> Result<(), ApiError> {
        match self.phase {
            Phase::Running if self.detects_drift() => {
                self.cancel_from(now);
                self.phase = Phase::Stopping;
            }
            Phase::Queued | Phase::Running => self.phase = Phase::Ended("STOPPED", now),
            Phase::Stopping | Phase::Ended(..) => {
                let message =
                    format!("Operation {} is {} and cannot be stopped", self.id, self.status());
                return Err(ApiError::new(400, "InvalidOperationException", message));
            }
        }
        Ok(())
    }

    fn cancel_from(&mut self, moment: Moment) {
        for visit in
            self.visits.iter_mut().filter(|visit| visit.result.is_none() && visit.starts > moment)
        {
            visit.result = Some(VisitResult::Cancelled);
        }
    }

    fn begin(&mut self, at: Moment, instances: &[DeployedInstance], limits: &Limits) {
        self.phase = Phase::Running;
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
            let mut lanes = vec![region_starts; self.preferences.concurrency(members.len())];
            for instance in members {
                let Some(lane) = lanes.iter_mut().min() else { break };
                // The gap lets a failure cancel the visit that would follow it.
                let starts = *lane + Duration::from_millis(1);
                *lane = starts + limits.time_for(&instances[instance].scope);
                self.visits.push(Visit { instance, starts, ends: *lane, result: None });
            }
            if !self.preferences.regions_in_parallel() {
                region_starts = lanes.into_iter().max().unwrap_or(region_starts);
            }
        }
        self.visits.sort_by_key(|visit| visit.ends);
    }

    fn advance(&mut self, now: Moment, instances: &mut [DeployedInstance], stacks: &mut Stacks) {
        while let Some(visit) = self.visits.get_mut(self.finished_visits) {
            if visit.result.is_none() {
                if visit.ends > now {
                    return;
                }
                let instance = &mut instances[visit.instance];
                visit.result = Some(check(instance, stacks, visit));
                if visit.failure().is_some() {
                    let at = visit.ends;
                    self.spend_tolerance(&instance.scope.region, at);
                }
            }
            self.finished_visits += 1;
        }
        let status = match self.phase {
            Phase::Stopping => "STOPPED",
            _ if self.over_tolerance => "FAILED",
            _ => "SUCCEEDED",
        };
        let made =
            self.visits.iter().rfind(|visit| !matches!(visit.result, Some(VisitResult::Cancelled)));
        self.phase = Phase::Ended(status, made.map_or(now, |visit| visit.ends));
    }

    fn spend_tolerance(&mut self, region: &str, at: Moment) {
        match self.tolerance.get_mut(region) {
            Some(left) if *left > 0 => *left -= 1,
            _ => {
                self.over_tolerance = true;
                self.cancel_from(at);
            }
        }
    }
}

fn check(instance: &mut DeployedInstance, stacks: &mut Stacks, visit: &Visit) -> VisitResult {
    let Some(key) = instance.stack else { return collect(instance, stacks, None) };
    let sweep = Sweep { started: visit.starts, ..Sweep::default() };
    let outcome = sweep.run(&mut stacks[key], visit.ends);
    if outcome.looked {
        collect(instance, stacks, outcome.failure)
    } else {
        VisitResult::Done { failure: outcome.failure, drifted: false, records: Vec::new() }
    }
}

/// Copies the results in the member account to the StackSet's own records.
fn collect(
    instance: &mut DeployedInstance,
    stacks: &Stacks,
    failure: Option<String>,
) -> VisitResult {
    let Some(stack) = instance.stack.map(|key| &stacks[key]) else {
        let failure = Some("The stack instance has no stack to detect drift on".into());
        return VisitResult::Done { failure, drifted: false, records: Vec::new() };
    };
    instance.drift.clone_from(&stack.drift);
    let records = (stack.resources.iter().enumerate())
        .filter_map(|(position, resource)| {
            Some((position, resource.record.as_ref()?.without_documents()))
        })
        .collect();
    VisitResult::Done { failure, drifted: stack.drifted_count() > 0, records }
}

impl DeployedSet {
    /// Each of these returns the operation's id.
    pub fn start_drift_run(
        &mut self,
        id: Option<&str>,
        preferences: Preferences,
        now: Moment,
    ) -> Result<String, ApiError> {
        let id = id.map_or_else(|| self.next_operation_id(), str::to_owned);
        self.enqueue(Operation::new(id, DETECT_DRIFT, now, preferences))
    }

    pub fn start_deployment(&mut self, now: Moment) -> Result<String, ApiError> {
        self.enqueue(Operation::new(
            self.next_operation_id(),
            "UPDATE",
            now,
            Preferences::default(),
        ))
    }

    pub fn finish_deployment(&mut self, now: Moment) {
        for operation in self.operations.iter_mut().filter(|operation| operation.is_deploying()) {
            operation.phase = Phase::Ended("SUCCEEDED", now);
        }
    }

    fn next_operation_id(&self) -> String {
        ids::uuid((&self.id, self.operations.len()))
    }

    fn enqueue(&mut self, operation: Operation) -> Result<String, ApiError> {
        let id = operation.id.clone();
        // The id doubles as an idempotency token.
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
    pub(super) fn catch_up(
        &mut self,
        now: Moment,
        held: bool,
        limits: &Limits,
        stacks: &mut Stacks,
    ) {
        let mut free_since = Moment::default();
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

    /// The operations that must have run for the StackSet to be as its blueprint says.
    pub(super) fn recall_operations(&mut self, stacks: &Stacks) {
        let stack = &self.blueprint.stack;
        let past = [
            ("CREATE", Some(stack.created)),
            (DETECT_DRIFT, stack.checked),
            ("UPDATE", stack.updated),
        ];
        for (action, at) in past {
            let Some(at) = at else { continue };
            let mut operation =
                Operation::new(self.next_operation_id(), action, at, Preferences::all_at_once());
            operation.phase =
                Phase::Ended("SUCCEEDED", (at + PAST_OPERATION_TIME).min(Moment::default()));
            if operation.detects_drift() {
                operation.visits = (self.instances.iter_mut().enumerate())
                    .map(|(instance, deployed)| Visit {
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
