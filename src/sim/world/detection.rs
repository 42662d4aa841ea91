//! Drift detections on stacks: jobs that take time, and can fail in part.

use std::collections::HashMap;
use std::time::Duration;

use itertools::Itertools;
use serde_json::json;

use super::{DeployedStack, StackKey, StoredDrift, World};
use crate::sim::blueprint::{ReadFailure, ReasonStyle};
use crate::sim::clock::SimulatedTime;
use crate::sim::ids;
use crate::sim::wire::ApiError;

/// One resource in this many is throttled in a job that started over the limit.
const THROTTLED_SHARE: usize = 5;

#[derive(Debug)]
pub struct StoredDetection {
    pub stack: StackKey,
    pub started: SimulatedTime,
    pub outcome: Option<DetectionOutcome>,
}

#[derive(Debug)]
pub struct DetectionOutcome {
    /// False if it gave up before it read any resource.
    pub read_resources: bool,
    pub roll_up: String,
    pub drifted: usize,
    /// Why it is DETECTION_FAILED.
    pub failure: Option<String>,
}

#[derive(Debug)]
struct RunningDetection {
    id: String,
    stack: StackKey,
    ends: SimulatedTime,
    request: DetectionRequest,
}

/// Which resources one detection checks.
#[derive(Debug, Default)]
pub struct DetectionRequest {
    pub started: SimulatedTime,
    /// Empty for every resource.
    pub only: Vec<String>,
    pub overloaded: bool,
}

#[derive(Debug, Default)]
pub struct StoredDetections {
    by_id: HashMap<String, StoredDetection>,
    running: Vec<RunningDetection>,
    started_on: HashMap<StackKey, usize>,
}

impl StoredDetections {
    pub fn get(&self, id: &str) -> Option<&StoredDetection> {
        self.by_id.get(id)
    }

    pub fn stacks_being_checked(&self) -> Vec<StackKey> {
        self.running.iter().map(|job| job.stack).collect()
    }
}

impl World {
    /// Returns the detection's id.
    pub fn start_detection(
        &mut self,
        key: StackKey,
        only: Vec<String>,
        time: Option<Duration>,
    ) -> Result<String, ApiError> {
        let (stack, detections) = (&self.stacks[key], &mut self.detections);
        stack.ensure_checkable()?;
        if detections.running.iter().any(|job| job.stack == key) {
            let message =
                format!("Drift detection is already in progress for stack [{}]", stack.name);
            return Err(ApiError::validation(message));
        }
        let serial = detections.started_on.entry(key).or_default();
        *serial += 1;
        let id = ids::uuid((&stack.id, *serial));
        let time =
            (time.or(stack.blueprint.detection_time)).unwrap_or_else(|| self.limits.time_for(&id));
        let in_same_region =
            detections.running.iter().filter(|job| self.stacks[job.stack].scope == stack.scope);
        let overloaded =
            self.limits.concurrent_jobs.is_some_and(|limit| in_same_region.count() >= limit);
        let request = DetectionRequest { started: self.now, only, overloaded };
        detections.running.push(RunningDetection {
            id: id.clone(),
            stack: key,
            ends: self.now + time,
            request,
        });
        detections
            .by_id
            .insert(id.clone(), StoredDetection { stack: key, started: self.now, outcome: None });
        Ok(id)
    }

    pub(super) fn finish_detections(&mut self) {
        let StoredDetections { by_id, running, .. } = &mut self.detections;
        for job in running.extract_if(.., |job| job.ends <= self.now) {
            let outcome = job.request.run(&mut self.stacks[job.stack], job.ends);
            by_id.entry(job.id).and_modify(|detection| detection.outcome = Some(outcome));
        }
    }
}

impl DetectionRequest {
    /// Checks the stack's resources as they are at the moment `ends`.
    pub fn run(&self, stack: &mut DeployedStack, ends: SimulatedTime) -> DetectionOutcome {
        let interrupted = stack.ensure_checkable().err().map(|error| error.message);
        if let Some(reason) = interrupted.or(stack.blueprint.detection_failure.clone()) {
            let roll_up = stack.blueprint.roll_up.clone().unwrap_or("UNKNOWN".into());
            return DetectionOutcome {
                read_resources: false,
                roll_up,
                drifted: 0,
                failure: Some(reason),
            };
        }
        let failures = self.check_resources(stack, ends);
        DetectionOutcome {
            read_resources: true,
            roll_up: stack.roll_up(self.started),
            drifted: stack.drifted_count(),
            failure: (!failures.is_empty())
                .then(|| explain(&failures, stack.blueprint.reason_style)),
        }
    }

    /// Returns the logical ids that it failed on, with the reasons.
    fn check_resources(
        &self,
        stack: &mut DeployedStack,
        at: SimulatedTime,
    ) -> Vec<(String, String)> {
        let mut chosen: Vec<_> = (stack.resources.iter_mut())
            .filter(|resource| resource.is_in_stack() && resource.supports_drift())
            .filter(|resource| self.only.is_empty() || self.only.contains(&resource.blueprint.id))
            .collect();
        let throttled = if self.overloaded { chosen.len().div_ceil(THROTTLED_SHARE) } else { 0 };
        if self.overloaded {
            ids::rng((&stack.id, at)).shuffle(&mut chosen);
        }
        let mut failures = Vec::new();
        for (position, resource) in chosen.into_iter().enumerate() {
            let record = if position < throttled {
                StoredDrift::unknown("Rate exceeded", at)
            } else {
                resource.inspect(at)
            };
            if record.status == "UNKNOWN" {
                failures.push((
                    resource.blueprint.id.clone(),
                    record.reason.clone().unwrap_or_default(),
                ));
            }
            let keeps_record =
                matches!(resource.blueprint.unreadable, Some(ReadFailure::KeepsRecord(_)));
            // A held job ends in the past, and must not undo a later single check.
            if !keeps_record && resource.record.as_ref().is_none_or(|last| last.at <= at) {
                resource.record = Some(record);
            }
        }
        failures
    }
}

fn explain(failures: &[(String, String)], style: ReasonStyle) -> String {
    let names = failures.iter().map(|(id, _)| id).join(",");
    let summary = format!("Failed to detect drift on resources [{names}]");
    match style {
        ReasonStyle::Plain => summary,
        ReasonStyle::Json => {
            let failures: Vec<_> = (failures.iter())
                .map(|(id, reason)| json!({ "Resource": id, "FailureReason": reason }))
                .collect();
            json!({ "Summary": summary, "Failures": failures }).to_string()
        }
    }
}
