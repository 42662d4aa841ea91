//! Lists StackSets and their instances.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use aws_sdk_cloudformation::operation::list_stack_instance_resource_drifts::ListStackInstanceResourceDriftsOutput;
use aws_sdk_cloudformation::operation::list_stack_instances::ListStackInstancesOutput;
use aws_sdk_cloudformation::operation::list_stack_sets::ListStackSetsOutput;
use aws_sdk_cloudformation::types as sdk;
use jiff::Timestamp;

use super::convert::{drift_status, instance_resource, present, timestamp, word};
use super::error::empty_reply;
use super::{ApiAction, AwsClient};
use crate::model::{
    CallAs, DriftStatus, Failure, Instance, ObservedResource, Scope, StackId, StackSetDetails,
    StackSetId, StackSetSummary,
};

/// What `DescribeStackSet` says.
#[derive(Clone, Debug)]
pub struct StackSetDescription {
    pub summary: StackSetSummary,
    /// Without its operations.
    pub details: StackSetDetails,
    pub template: Option<String>,
    pub parameters: Parameters,
}

/// Values as they were given, by key. AWS hides those of `NoEcho` parameters.
pub type Parameters = HashMap<String, String>;

impl From<CallAs> for sdk::CallAs {
    fn from(call_as: CallAs) -> Self {
        match call_as {
            CallAs::Own => Self::SelfValue,
            CallAs::DelegatedAdmin => Self::DelegatedAdmin,
        }
    }
}

impl AwsClient {
    pub async fn list_stack_sets(
        &self,
        call_as: CallAs,
        mut take: impl FnMut(Vec<StackSetSummary>),
    ) -> Result<(), Failure> {
        let summary = |row: sdk::StackSetSummary, read_at| StackSetSummary {
            drift: drift_status(&row.drift_status),
            id: StackSetId::new(row.stack_set_id.or(row.stack_set_name).unwrap_or_default()),
            scope: self.scope().clone(),
            call_as,
            description: present(row.description),
            permission_model: row.permission_model.map(|model| model.as_str().to_owned()),
            checked_at: row.last_drift_check_timestamp.and_then(timestamp),
            read_at,
        };
        self.each_page(
            ApiAction::ListStackSets,
            None,
            |aws, token| {
                let call = aws.cloudformation().list_stack_sets().call_as(call_as.into());
                call.status(sdk::StackSetStatus::Active).set_next_token(token).send()
            },
            ListStackSetsOutput::next_token,
            |page, read_at| {
                take(page.summaries.into_iter().flatten().map(|it| summary(it, read_at)).collect());
            },
        )
        .await
    }

    pub async fn describe_stack_set(
        &self,
        set: &StackSetSummary,
    ) -> Result<StackSetDescription, Failure> {
        let (action, name) = (ApiAction::DescribeStackSet, set.id.name());
        let (reply, read_at) = self
            .send_timed(action, Some(name), |aws| {
                let call = aws.cloudformation().describe_stack_set();
                call.stack_set_name(name).call_as(set.call_as.into()).send()
            })
            .await?;
        let described = reply.stack_set.ok_or_else(|| empty_reply(action))?;
        let mut summary = StackSetSummary { read_at, ..set.clone() };
        if let Some(drift) = described.stack_set_drift_detection_details {
            summary.drift = drift_status(&drift.drift_status);
            summary.checked_at = drift.last_drift_check_timestamp.and_then(timestamp);
        }
        let automatic = described.auto_deployment.as_ref();
        let details = StackSetDetails {
            auto_deployment: automatic.and_then(|it| it.enabled),
            retains_stacks: automatic.and_then(|it| it.retain_stacks_on_account_removal),
            managed_execution: described.managed_execution.and_then(|it| it.active),
            units: described.organizational_unit_ids.unwrap_or_default(),
            operations: Vec::new(),
        };
        Ok(StackSetDescription {
            summary,
            details,
            template: present(described.template_body),
            parameters: parameters(described.parameters),
        })
    }

    /// Also says whether the stack has been updated since it was created.
    pub async fn given_parameters(&self, id: &StackId) -> Result<(Parameters, bool), Failure> {
        let stack = self.described_stack(id).await?;
        Ok((parameters(stack.parameters), stack.last_updated_time.is_some()))
    }

    pub(super) async fn described_stack(&self, id: &StackId) -> Result<sdk::Stack, Failure> {
        let action = ApiAction::DescribeStacks;
        let reply = self.send(action, Some(id.name()), |aws| {
            aws.cloudformation().describe_stacks().stack_name(id.as_str()).send()
        });
        reply.await?.stacks.into_iter().flatten().next().ok_or_else(|| empty_reply(action))
    }

    /// The values that the StackSet gives this instance in place of its own.
    pub async fn parameter_overrides(
        &self,
        set: &StackSetSummary,
        instance: &Scope,
    ) -> Result<Parameters, Failure> {
        let (action, subject) =
            (ApiAction::DescribeStackInstance, format!("{} {instance}", set.id.name()));
        let reply = self.send(action, Some(&subject), |aws| {
            aws.cloudformation()
                .describe_stack_instance()
                .stack_set_name(set.id.name())
                .call_as(set.call_as.into())
                .stack_instance_account(&*instance.account)
                .stack_instance_region(&*instance.region)
                .send()
        });
        Ok(parameters(
            reply.await?.stack_instance.ok_or_else(|| empty_reply(action))?.parameter_overrides,
        ))
    }

    /// Passes each page of instances to `take`: all instances, or `only` those with one drift
    /// status.
    pub async fn list_instances(
        &self,
        set: &StackSetSummary,
        only: Option<DriftStatus>,
        mut take: impl FnMut(Vec<(StackId, Instance)>),
    ) -> Result<(), Failure> {
        let filters = only.map(|status| {
            let filter = sdk::StackInstanceFilter::builder().values(status.as_str());
            vec![filter.name(sdk::StackInstanceFilterName::DriftStatus).build()]
        });
        let mut words = Interner::default();
        self.each_page(
            ApiAction::ListStackInstances,
            Some(set.id.name()),
            |aws, token| {
                let call = aws.cloudformation().list_stack_instances().max_results(100);
                let call = call.stack_set_name(set.id.name()).call_as(set.call_as.into());
                call.set_filters(filters.clone()).set_next_token(token).send()
            },
            ListStackInstancesOutput::next_token,
            |page, read_at| {
                let rows = page.summaries.into_iter().flatten();
                take(rows.map(|row| instance(&set.id, row, read_at, &mut words)).collect());
            },
        )
        .await
    }

    /// What a drift operation found in one instance: its records, without their documents.
    pub async fn instance_records(
        &self,
        set: &StackSetSummary,
        instance: &Scope,
        operation: &str,
    ) -> Result<Vec<ObservedResource>, Failure> {
        let mut resources = Vec::new();
        self.each_page(
            ApiAction::ListStackInstanceResourceDrifts,
            Some(&format!("{} {instance}", set.id.name())),
            |aws, token| {
                aws.cloudformation()
                    .list_stack_instance_resource_drifts()
                    .stack_set_name(set.id.name())
                    .call_as(set.call_as.into())
                    .stack_instance_account(&*instance.account)
                    .stack_instance_region(&*instance.region)
                    .operation_id(operation)
                    .set_next_token(token)
                    .send()
            },
            ListStackInstanceResourceDriftsOutput::next_token,
            |page, read_at| {
                let rows = page.summaries.into_iter().flatten();
                resources.extend(rows.map(|row| instance_resource(row, read_at)));
            },
        )
        .await?;
        Ok(resources)
    }
}

fn parameters(list: Option<Vec<sdk::Parameter>>) -> Parameters {
    list.into_iter()
        .flatten()
        .filter_map(|parameter| parameter.parameter_key.zip(parameter.parameter_value))
        .collect()
}

/// Stores once each account, region, unit and status, which repeat across 100,000 rows.
#[derive(Default)]
struct Interner(HashSet<Arc<str>>);

impl Interner {
    fn share(&mut self, text: &str) -> Arc<str> {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let shared: Arc<str> = text.into();
            self.0.insert(shared.clone());
            shared
        })
    }
}

fn instance(
    set: &StackSetId,
    row: sdk::StackInstanceSummary,
    read_at: Timestamp,
    words: &mut Interner,
) -> (StackId, Instance) {
    let scope = Scope::new(words.share(word(&row.account)), words.share(word(&row.region)));
    let id = present(row.stack_id)
        .map_or_else(|| StackId::of_stackless_instance(set, &scope), StackId::new);
    let detailed = row.stack_instance_status.and_then(|status| status.detailed_status);
    let deployment = deployment(word(&row.status), word(&detailed));
    let instance = Instance {
        stack_set: set.clone(),
        scope,
        unit: present(row.organizational_unit_id).map(|unit| words.share(&unit)),
        deployment: words.share(deployment),
        deployment_reason: present(row.status_reason),
        drift: drift_status(&row.drift_status),
        checked_at: row.last_drift_check_timestamp.and_then(timestamp),
        check_failure: None,
        read_at,
    };
    (id, instance)
}

/// The detailed status is about the last operation only, which may have succeeded on an INOPERABLE
/// instance.
fn deployment<'a>(status: &'a str, detailed: &'a str) -> &'a str {
    let is_ordinary = matches!(status, "CURRENT" | "OUTDATED" | "");
    if detailed.is_empty() || detailed == "SUCCEEDED" && !is_ordinary { status } else { detailed }
}

#[cfg(test)]
mod tests {
    use super::deployment;

    #[test]
    fn a_detail_of_success_does_not_hide_an_inoperable_instance() {
        assert_eq!(deployment("INOPERABLE", "SUCCEEDED"), "INOPERABLE");
        assert_eq!(deployment("CURRENT", "SUCCEEDED"), "SUCCEEDED");
        assert_eq!(deployment("OUTDATED", "FAILED"), "FAILED");
        assert_eq!(deployment("OUTDATED", ""), "OUTDATED");
    }
}
