//! A StackSet's operations: starting, following and stopping a drift run.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;

use aws_sdk_cloudformation::operation::list_stack_set_operation_results::ListStackSetOperationResultsOutput;
use aws_sdk_cloudformation::operation::list_stack_set_operations::ListStackSetOperationsOutput;
use aws_sdk_cloudformation::types as sdk;

use super::convert::{present, timestamp, word};
use super::error::empty_reply;
use super::{ApiAction, AwsClient};
use crate::model::{Failure, Operation, RunCounts, Scope, StackSetSummary};

/// How many instances a drift run checks at once, and how many may fail. A check changes nothing,
/// so the default is all at once and any number of failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunPreferences {
    pub parallel_regions: bool,
    pub max_concurrent: Amount,
    pub failure_tolerance: Amount,
}

/// A number or a percentage of the accounts in a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Count(u32),
    Percent(u8),
}

/// What `DescribeStackSetOperation` says.
#[derive(Clone, Debug)]
pub struct OperationStatus {
    pub operation: Operation,
    pub reason: Option<String>,
    pub counts: Option<RunCounts>,
}

impl Default for RunPreferences {
    fn default() -> Self {
        let all = Amount::Percent(100);
        Self { parallel_regions: true, max_concurrent: all, failure_tolerance: all }
    }
}

impl RunPreferences {
    fn to_sdk(self) -> sdk::StackSetOperationPreferences {
        use sdk::RegionConcurrencyType::{Parallel, Sequential};
        let (concurrent, tolerated) = (self.max_concurrent.split(), self.failure_tolerance.split());
        sdk::StackSetOperationPreferences::builder()
            .region_concurrency_type(if self.parallel_regions { Parallel } else { Sequential })
            .concurrency_mode(sdk::ConcurrencyMode::SoftFailureTolerance)
            .set_max_concurrent_count(concurrent.0)
            .set_max_concurrent_percentage(concurrent.1)
            .set_failure_tolerance_count(tolerated.0)
            .set_failure_tolerance_percentage(tolerated.1)
            .build()
    }

    /// Fills in AWS's defaults for missing fields.
    fn of(sent: &sdk::StackSetOperationPreferences) -> Self {
        let concurrent = Amount::join(sent.max_concurrent_count, sent.max_concurrent_percentage);
        let tolerated =
            Amount::join(sent.failure_tolerance_count, sent.failure_tolerance_percentage);
        Self {
            parallel_regions: word(&sent.region_concurrency_type) == "PARALLEL",
            max_concurrent: concurrent.unwrap_or(Amount::Count(1)),
            failure_tolerance: tolerated.unwrap_or(Amount::Count(0)),
        }
    }
}

impl fmt::Display for RunPreferences {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.parallel_regions { "parallel" } else { "sequence" };
        let (concurrent, tolerated) = (self.max_concurrent, self.failure_tolerance);
        write!(f, "regions in {order}, {concurrent} at once, tolerates {tolerated}")
    }
}

impl Amount {
    /// The count and the percentage. AWS accepts only one of the two.
    fn split(self) -> (Option<i32>, Option<i32>) {
        match self {
            Self::Count(count) => (Some(count.try_into().unwrap_or(i32::MAX)), None),
            Self::Percent(percent) => (None, Some(percent.into())),
        }
    }

    fn join(count: Option<i32>, percent: Option<i32>) -> Option<Self> {
        let percent = percent.and_then(|it| it.try_into().ok()).map(Self::Percent);
        percent.or_else(|| count?.try_into().ok().map(Self::Count))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

/// A listed and a described operation have the same fields in two different types.
macro_rules! operation {
    ($row:expr) => {
        Operation {
            id: word(&$row.operation_id).to_owned(),
            action: word(&$row.action).to_owned(),
            status: word(&$row.status).to_owned(),
            created_at: $row.creation_timestamp.and_then(timestamp),
            preferences: $row.operation_preferences().map(|it| RunPreferences::of(it).to_string()),
        }
    };
}

impl AwsClient {
    /// Sorted newest first. AWS promises no order.
    pub async fn operations(&self, set: &StackSetSummary) -> Result<Vec<Operation>, Failure> {
        let mut operations = Vec::new();
        self.each_page(
            ApiAction::ListStackSetOperations,
            Some(set.id.name()),
            |aws, token| {
                let call = aws.cloudformation().list_stack_set_operations().max_results(100);
                let call = call.stack_set_name(set.id.name()).call_as(set.call_as.into());
                call.set_next_token(token).send()
            },
            ListStackSetOperationsOutput::next_token,
            |page, _| operations.extend(page.summaries().iter().map(|row| operation!(row))),
        )
        .await?;
        operations.sort_by_key(|operation| Reverse(operation.created_at));
        Ok(operations)
    }

    pub async fn operation_status(
        &self,
        set: &StackSetSummary,
        operation: &str,
    ) -> Result<OperationStatus, Failure> {
        let (action, name) = (ApiAction::DescribeStackSetOperation, set.id.name());
        let reply = self.send(action, Some(name), |aws| {
            let call = aws.cloudformation().describe_stack_set_operation().stack_set_name(name);
            call.call_as(set.call_as.into()).operation_id(operation).send()
        });
        let described = reply.await?.stack_set_operation.ok_or_else(|| empty_reply(action))?;
        let count = |count: Option<i32>| count.and_then(|it| it.try_into().ok()).unwrap_or(0);
        let counts = described.stack_set_drift_detection_details().map(|details| RunCounts {
            total: count(details.total_stack_instances_count),
            drifted: count(details.drifted_stack_instances_count),
            in_sync: count(details.in_sync_stack_instances_count),
            in_progress: count(details.in_progress_stack_instances_count),
            failed: count(details.failed_stack_instances_count),
        });
        let operation = operation!(described);
        Ok(OperationStatus { operation, reason: present(described.status_reason), counts })
    }

    /// The caller names the operation, so that a retry cannot start a second one.
    pub async fn start_run(
        &self,
        set: &StackSetSummary,
        operation: &str,
        preferences: RunPreferences,
    ) -> Result<String, Failure> {
        let reply = self.send(ApiAction::DetectStackSetDrift, Some(set.id.name()), |aws| {
            let call = aws.cloudformation().detect_stack_set_drift().operation_id(operation);
            let call = call.stack_set_name(set.id.name()).call_as(set.call_as.into());
            call.operation_preferences(preferences.to_sdk()).send()
        });
        Ok(present(reply.await?.operation_id).unwrap_or_else(|| operation.to_owned()))
    }

    /// Pass only the id of a drift run: the same call would abort a deployment.
    pub async fn stop_run(&self, set: &StackSetSummary, operation: &str) -> Result<(), Failure> {
        let reply = self.send(ApiAction::StopStackSetOperation, Some(set.id.name()), |aws| {
            let call = aws.cloudformation().stop_stack_set_operation().operation_id(operation);
            call.stack_set_name(set.id.name()).call_as(set.call_as.into()).send()
        });
        reply.await.map(drop)
    }

    /// Why a drift run has no result for an instance, by the instance's scope.
    pub async fn unchecked_instances(
        &self,
        set: &StackSetSummary,
        operation: &str,
    ) -> Result<HashMap<Scope, String>, Failure> {
        let mut reasons = HashMap::new();
        for status in ["FAILED", "CANCELLED"] {
            let filter = sdk::OperationResultFilter::builder().values(status);
            let filter = filter.name(sdk::OperationResultFilterName::OperationResultStatus).build();
            self.each_page(
                ApiAction::ListStackSetOperationResults,
                Some(set.id.name()),
                |aws, token| {
                    let call = aws.cloudformation().list_stack_set_operation_results();
                    let call = call.stack_set_name(set.id.name()).call_as(set.call_as.into());
                    let call = call.operation_id(operation).filters(filter.clone());
                    call.max_results(100).set_next_token(token).send()
                },
                ListStackSetOperationResultsOutput::next_token,
                |page, _| reasons.extend(page.summaries().iter().filter_map(unchecked)),
            )
            .await?;
        }
        Ok(reasons)
    }
}

fn unchecked(result: &sdk::StackSetOperationResultSummary) -> Option<(Scope, String)> {
    let status = Some(word(&result.status)).filter(|&status| status != "SUCCEEDED")?;
    let reason = match result.status_reason().filter(|reason| !reason.is_empty()) {
        Some(reason) => format!("Its check ended {status}: {reason}"),
        None => format!("Its check ended {status}. Check the StackSet again."),
    };
    Some((Scope::new(word(&result.account), word(&result.region)), reason))
}
