//! Creates, reads and deletes a drift-aware change set. Nothing here can execute one.

use std::collections::HashMap;

use aws_sdk_cloudformation::operation::describe_change_set::DescribeChangeSetOutput;
use aws_sdk_cloudformation::operation::describe_change_set_hooks::DescribeChangeSetHooksOutput;
use aws_sdk_cloudformation::types as sdk;

use crate::aws::convert::{present, word};
use crate::aws::{ApiAction, AwsClient};
use crate::model::inquiry::{
    ChangeAction, HookInvocation, PropertyChange, ResourceChange, StackSettings,
};
use crate::model::{Failure, StackId};

#[derive(Clone, Debug)]
pub struct ChangeSetRequest {
    /// Unique. It is also the client token, so a retry creates no second change set.
    pub name: String,
    pub stack: StackId,
    pub settings: StackSettings,
    /// Sent in place of `UsePreviousTemplate`.
    pub template: Option<String>,
    pub nested: bool,
}

#[derive(Clone, Debug)]
pub enum ChangeSetStatus {
    Creating,
    /// With AWS's reason, which may be only that nothing would change.
    Failed(String),
    Ready(ChangeSetDescription),
}

#[derive(Clone, Debug)]
pub struct ChangeSetDescription {
    pub stack: StackId,
    pub changes: Vec<ResourceChange>,
    /// The nested stacks that have change sets of their own, by logical id.
    pub nested: HashMap<String, StackId>,
}

impl AwsClient {
    /// Returns its ARN.
    pub async fn create_change_set(&self, request: &ChangeSetRequest) -> Result<String, Failure> {
        // A parameter that is left out falls back to its default.
        let parameters = request.settings.parameters.iter().map(|key| {
            sdk::Parameter::builder().parameter_key(key).use_previous_value(true).build()
        });
        let capabilities = request.settings.capabilities.iter().map(|it| it.as_str().into());
        let reply = self.send(ApiAction::CreateChangeSet, Some(request.stack.as_str()), |aws| {
            (aws.cloudformation().create_change_set())
                .stack_name(request.stack.as_str())
                .change_set_name(&request.name)
                .client_token(&request.name)
                .description("Reverts drift. Prepared by cfndrift, which never executes it.")
                .change_set_type(sdk::ChangeSetType::Update)
                .deployment_mode(sdk::DeploymentMode::RevertDrift)
                .include_nested_stacks(request.nested)
                .set_use_previous_template(request.template.is_none().then_some(true))
                .set_template_body(request.template.clone())
                .set_parameters(Some(parameters.clone().collect()))
                .set_capabilities(Some(capabilities.clone().collect()))
                .send()
        });
        Ok(present(reply.await?.id).unwrap_or_else(|| request.name.clone()))
    }

    /// `stack` is the one that it is known to be for, in case AWS does not say.
    pub async fn describe_change_set(
        &self,
        arn: &str,
        stack: &StackId,
    ) -> Result<ChangeSetStatus, Failure> {
        let mut pages = Vec::new();
        self.each_page(
            ApiAction::DescribeChangeSet,
            Some(arn),
            |aws, token| {
                let call = aws.cloudformation().describe_change_set().change_set_name(arn);
                call.include_property_values(true).set_next_token(token).send()
            },
            DescribeChangeSetOutput::next_token,
            |page, _| pages.push(page),
        )
        .await?;
        let Some(first) = pages.first() else { return Ok(ChangeSetStatus::Creating) };
        Ok(match word(&first.status) {
            "CREATE_PENDING" | "CREATE_IN_PROGRESS" => ChangeSetStatus::Creating,
            "CREATE_COMPLETE" => ChangeSetStatus::Ready(description(pages, stack)),
            status => ChangeSetStatus::Failed(first.status_reason().unwrap_or(status).to_owned()),
        })
    }

    pub async fn change_set_hooks(&self, arn: &str) -> Result<Vec<HookInvocation>, Failure> {
        let mut hooks = Vec::new();
        self.each_page(
            ApiAction::DescribeChangeSetHooks,
            Some(arn),
            |aws, token| {
                let call = aws.cloudformation().describe_change_set_hooks().change_set_name(arn);
                call.set_next_token(token).send()
            },
            DescribeChangeSetHooksOutput::next_token,
            |page, _| hooks.extend(page.hooks.into_iter().flatten().map(hook)),
        )
        .await?;
        Ok(hooks)
    }

    /// AWS also deletes the change sets of its nested stacks.
    pub async fn delete_change_set(&self, request: &ChangeSetRequest) -> Result<(), Failure> {
        let reply = self.send(ApiAction::DeleteChangeSet, Some(request.stack.as_str()), |aws| {
            let call = aws.cloudformation().delete_change_set();
            call.stack_name(request.stack.as_str()).change_set_name(&request.name).send()
        });
        reply.await.map(drop)
    }
}

fn description(pages: Vec<DescribeChangeSetOutput>, known: &StackId) -> ChangeSetDescription {
    let stated = pages.iter().find_map(|page| present(page.stack_id.clone()));
    let changes = pages.into_iter().filter_map(|page| page.changes).flatten();
    let changes: Vec<_> = changes.filter_map(|change| change.resource_change).collect();
    let nested = changes.iter().filter(|it| it.change_set_id.is_some()).filter_map(|it| {
        let stack = StackId::new(present(it.physical_resource_id.clone())?);
        Some((it.logical_resource_id.clone()?, stack))
    });
    ChangeSetDescription {
        stack: stated.map_or_else(|| known.clone(), StackId::new),
        nested: nested.collect(),
        changes: changes.into_iter().map(resource_change).collect(),
    }
}

fn resource_change(change: sdk::ResourceChange) -> ResourceChange {
    let action = match (word(&change.action), word(&change.replacement)) {
        ("Remove", _) => ChangeAction::Delete,
        ("Add", _) => ChangeAction::Create,
        ("Modify", "True") => ChangeAction::Replace,
        ("Modify", "False" | "") => ChangeAction::Modify,
        ("Modify", _) => ChangeAction::MayReplace,
        ("SyncWithActual", _) => ChangeAction::SyncWithActual,
        _ => ChangeAction::Undetermined,
    };
    let targets = change.details.into_iter().flatten().filter_map(|detail| detail.target);
    let mut properties: Vec<_> = targets.map(property_change).collect();
    // AWS repeats a property for each thing that causes it to change.
    properties.dedup();
    let ignored = change.resource_drift_ignored_attributes.into_iter().flatten();
    ResourceChange {
        logical_id: change.logical_resource_id.unwrap_or_default(),
        resource_type: change.resource_type.unwrap_or_default(),
        action,
        policy_action: change.policy_action.map(|action| action.as_str().to_owned()),
        properties,
        ignored: ignored
            .map(|it| (property_path(it.path().unwrap_or_default()), word(&it.reason).to_owned()))
            .collect(),
        nested: present(change.change_set_id),
    }
}

fn property_change(target: sdk::ResourceTargetDefinition) -> PropertyChange {
    let named = || format!("/{}", target.name().unwrap_or(word(&target.attribute)));
    PropertyChange {
        path: target.path().map_or_else(named, property_path),
        forces_replacement: !matches!(word(&target.requires_recreation), "Never" | ""),
        record_only: word(&target.attribute_change_type) == "SyncWithActual",
        before: target.before_value,
        after: target.after_value,
    }
}

fn property_path(path: &str) -> String {
    path.strip_prefix("/Properties").filter(|rest| rest.starts_with('/')).unwrap_or(path).to_owned()
}

fn hook(hook: sdk::ChangeSetHook) -> HookInvocation {
    let target = hook.target_details.and_then(|it| it.resource_target_details?.logical_resource_id);
    HookInvocation {
        type_name: hook.type_name.unwrap_or_default(),
        failure_mode: word(&hook.failure_mode).to_owned(),
        target: present(target),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_names_no_stack_is_for_the_one_already_known() {
        let child = sdk::ResourceChange::builder().logical_resource_id("Child");
        let child = child.physical_resource_id("child").change_set_id("arn").build();
        let change = sdk::Change::builder().resource_change(child).build();
        let page = DescribeChangeSetOutput::builder().changes(change).build();
        let description = description(vec![page], &StackId::new("root"));
        assert_eq!(description.stack.as_str(), "root");
        assert_eq!(description.nested["Child"].as_str(), "child");
    }
}
