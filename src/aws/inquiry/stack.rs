//! Reads a stack's template, settings, policy and events.

use aws_sdk_cloudformation::types as sdk;

use crate::aws::convert::{present, timestamp, word};
use crate::aws::{ApiAction, AwsClient};
use crate::model::inquiry::{HookInvocation, HookResult, StackEvent, StackSettings};
use crate::model::{Cause, Failure, StackId};

impl AwsClient {
    pub async fn template(&self, id: &StackId) -> Result<String, Failure> {
        let missing = || Failure::new(Cause::NotFound, "AWS returned an empty template.");
        self.original_template(id).await?.ok_or_else(missing)
    }

    pub async fn settings(&self, id: &StackId) -> Result<StackSettings, Failure> {
        let reply = self.send(ApiAction::DescribeStacks, Some(id.as_str()), |aws| {
            aws.cloudformation().describe_stacks().stack_name(id.as_str()).send()
        });
        let stack = (reply.await?.stacks.into_iter().flatten().next())
            .ok_or_else(|| Failure::new(Cause::NotFound, format!("Stack {id} does not exist.")))?;
        Ok(StackSettings {
            termination_protection: stack.enable_termination_protection,
            parameters: stack
                .parameters()
                .iter()
                .filter_map(|it| it.parameter_key.clone())
                .collect(),
            capabilities: stack.capabilities().iter().map(|it| it.as_str().to_owned()).collect(),
            root: present(stack.root_id).map(StackId::new).filter(|root| root != id),
        })
    }

    pub async fn stack_policy(&self, id: &StackId) -> Result<Option<String>, Failure> {
        let reply = self.send(ApiAction::GetStackPolicy, Some(id.as_str()), |aws| {
            aws.cloudformation().get_stack_policy().stack_name(id.as_str()).send()
        });
        Ok(present(reply.await?.stack_policy_body))
    }

    /// Reads only the newest page, since AWS keeps every event that a stack ever had.
    pub async fn recent_events(&self, id: &StackId) -> Result<Vec<StackEvent>, Failure> {
        let reply = self.send(ApiAction::DescribeStackEvents, Some(id.as_str()), |aws| {
            aws.cloudformation().describe_stack_events().stack_name(id.as_str()).send()
        });
        Ok(reply.await?.stack_events.into_iter().flatten().map(stack_event).collect())
    }
}

fn stack_event(event: sdk::StackEvent) -> StackEvent {
    let hook = present(event.hook_type).map(|type_name| HookResult {
        hook: HookInvocation {
            type_name,
            failure_mode: word(&event.hook_failure_mode).to_owned(),
            target: None,
        },
        failed: word(&event.hook_status).ends_with("FAILED"),
        reason: present(event.hook_status_reason),
    });
    StackEvent {
        at: event.timestamp.and_then(timestamp).unwrap_or_default(),
        logical_id: event.logical_resource_id.unwrap_or_default(),
        status: word(&event.resource_status).to_owned(),
        reason: present(event.resource_status_reason),
        hook,
    }
}
