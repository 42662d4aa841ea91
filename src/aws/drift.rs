//! The four drift calls on stacks.

use aws_sdk_cloudformation::operation::describe_stack_resource_drifts::DescribeStackResourceDriftsOutput;
use aws_sdk_cloudformation::types::StackDriftDetectionStatus;
use jiff::Timestamp;

use super::convert::{present, recorded_resource, timestamp, word};
use super::error::empty_reply;
use super::{ApiAction, AwsClient};
use crate::model::{DriftStatus, Failure, ObservedResource, StackId};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct DetectionId(String);

/// What `DescribeStackDriftDetectionStatus` says.
#[derive(Clone, Debug)]
pub struct DetectionStatus {
    pub started_at: Option<Timestamp>,
    pub phase: DetectionPhase,
}

#[derive(Clone, Debug)]
pub enum DetectionPhase {
    Running,
    Ended(DetectionResult),
    /// A status newer than this program.
    Unrecognised(String),
}

#[derive(Clone, Debug)]
pub struct DetectionResult {
    pub drift: Option<DriftStatus>,
    /// `DriftedStackResourceCount`, or 0 if AWS gave none.
    pub drifted_count: usize,
    /// The reason for DETECTION_FAILED, empty if AWS gave none.
    pub failure_reason: Option<String>,
}

impl AwsClient {
    pub async fn start_detection(&self, id: &StackId) -> Result<DetectionId, Failure> {
        let action = ApiAction::DetectStackDrift;
        let reply = self.send(action, Some(id.name()), |aws| {
            aws.cloudformation().detect_stack_drift().stack_name(id.as_str()).send()
        });
        let detection = present(reply.await?.stack_drift_detection_id);
        detection.map(DetectionId).ok_or_else(|| empty_reply(action))
    }

    pub async fn poll(
        &self,
        id: &StackId,
        detection: &DetectionId,
    ) -> Result<DetectionStatus, Failure> {
        let reply = self
            .send(ApiAction::DescribeStackDriftDetectionStatus, Some(id.name()), |aws| {
                let call = aws.cloudformation().describe_stack_drift_detection_status();
                call.stack_drift_detection_id(&detection.0).send()
            })
            .await?;
        let drift = reply.stack_drift_status.map(|status| DriftStatus::parse(status.as_str()));
        let drifted_count =
            reply.drifted_stack_resource_count.and_then(|it| it.try_into().ok()).unwrap_or(0);
        let ended = |failure_reason| {
            DetectionPhase::Ended(DetectionResult { drift, drifted_count, failure_reason })
        };
        let phase = match &reply.detection_status {
            Some(StackDriftDetectionStatus::DetectionInProgress) => DetectionPhase::Running,
            Some(StackDriftDetectionStatus::DetectionComplete) => ended(None),
            Some(StackDriftDetectionStatus::DetectionFailed) => {
                ended(Some(reply.detection_status_reason.unwrap_or_default()))
            }
            other => DetectionPhase::Unrecognised(word(other).to_owned()),
        };
        Ok(DetectionStatus { started_at: reply.timestamp.and_then(timestamp), phase })
    }

    /// The resources that have a drift record. Some may have been removed from the stack since.
    pub async fn records(&self, id: &StackId) -> Result<Vec<ObservedResource>, Failure> {
        let mut resources = Vec::new();
        self.each_page(
            ApiAction::DescribeStackResourceDrifts,
            Some(id.name()),
            |aws, token| {
                let call = aws.cloudformation().describe_stack_resource_drifts();
                call.stack_name(id.as_str()).max_results(100).set_next_token(token).send()
            },
            DescribeStackResourceDriftsOutput::next_token,
            |page, read_at| {
                let drifts = page.stack_resource_drifts.into_iter().flatten();
                resources.extend(drifts.map(|drift| recorded_resource(drift, read_at)));
            },
        )
        .await?;
        Ok(resources)
    }

    pub async fn recheck(
        &self,
        id: &StackId,
        logical_id: &str,
    ) -> Result<ObservedResource, Failure> {
        let action = ApiAction::DetectStackResourceDrift;
        let (reply, read_at) = self
            .send_timed(action, Some(&format!("{} {logical_id}", id.name())), |aws| {
                let call = aws.cloudformation().detect_stack_resource_drift();
                call.stack_name(id.as_str()).logical_resource_id(logical_id).send()
            })
            .await?;
        let drift = reply.stack_resource_drift.ok_or_else(|| empty_reply(action))?;
        let mut resource = recorded_resource(drift, read_at);
        logical_id.clone_into(&mut resource.logical_id);
        if let Some(record) = &mut resource.record {
            Arc::make_mut(record).is_recheck = true;
        }
        Ok(resource)
    }
}
