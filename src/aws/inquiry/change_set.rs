//! Creates, reads and deletes a drift-aware change set. Nothing here can execute one.

use std::collections::HashMap;

use aws_sdk_cloudformation::operation::describe_change_set::DescribeChangeSetOutput;
use aws_sdk_cloudformation::operation::describe_change_set_hooks::DescribeChangeSetHooksOutput;
use aws_sdk_cloudformation::types as sdk;

use crate::aws::convert::{present, word};
use crate::aws::{ApiAction, AwsClient};
use crate::model::inquiry::{
    ChangeAction, ChangeSetName, HookInvocation, PropertyChange, ResourceChange, StackSettings,
};
use crate::model::{Failure, PropertyPath, StackId};

#[derive(Clone, Debug)]
pub struct ChangeSetRequest {
    /// The name is unique. It is also the client token, so a retry creates no second change set.
    pub id: ChangeSetName,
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

impl ChangeSetDescription {
    /// Adds what only the description without values has. Where the two disagree about a
    /// resource, the more dangerous action is kept.
    fn add_missing(&mut self, without_values: Self) {
        self.nested.extend(without_values.nested);
        for other in without_values.changes {
            let Some(change) = self.changes.iter_mut().find(|it| it.logical_id == other.logical_id)
            else {
                self.changes.push(other);
                continue;
            };
            if other.action < change.action {
                change.action = other.action;
                change.policy_action = other.policy_action;
            }
            change.nested = change.nested.take().or(other.nested);
            for property in other.properties {
                let is_listed = change.properties.iter().any(|it| {
                    it.path.overlaps(&property.path)
                        && (it.forces_replacement || !property.forces_replacement)
                });
                change.properties.extend((!is_listed).then_some(property));
            }
        }
    }
}

impl AwsClient {
    /// Returns its ARN.
    pub async fn create_change_set(&self, request: &ChangeSetRequest) -> Result<String, Failure> {
        // A parameter that is left out falls back to its default.
        let parameters = request.settings.parameters.iter().map(|key| {
            sdk::Parameter::builder().parameter_key(key).use_previous_value(true).build()
        });
        let capabilities = request.settings.capabilities.iter().map(|it| it.as_str().into());
        let reply = self.send(ApiAction::CreateChangeSet, Some(request.id.stack.as_str()), |aws| {
            (aws.cloudformation().create_change_set())
                .stack_name(request.id.stack.as_str())
                .change_set_name(&request.id.name)
                .client_token(&request.id.name)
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
        Ok(present(reply.await?.id).unwrap_or_else(|| request.id.name.clone()))
    }

    /// `stack` is the one that it is known to be for, in case AWS does not say.
    ///
    /// Asked for property values, AWS can leave out whole resources and the reason for a failure.
    /// So the status comes from a description without values, and the changes from both.
    pub async fn describe_change_set(
        &self,
        arn: &str,
        stack: &StackId,
    ) -> Result<ChangeSetStatus, Failure> {
        let pages = self.change_set_pages(arn, false).await?;
        let Some(first) = pages.first() else { return Ok(ChangeSetStatus::Creating) };
        Ok(match word(&first.status) {
            "CREATE_PENDING" | "CREATE_IN_PROGRESS" => ChangeSetStatus::Creating,
            "CREATE_COMPLETE" => {
                let mut merged = description(self.change_set_pages(arn, true).await?, stack);
                merged.add_missing(description(pages, stack));
                ChangeSetStatus::Ready(merged)
            }
            status => ChangeSetStatus::Failed(first.status_reason().unwrap_or(status).to_owned()),
        })
    }

    async fn change_set_pages(
        &self,
        arn: &str,
        with_values: bool,
    ) -> Result<Vec<DescribeChangeSetOutput>, Failure> {
        let mut pages = Vec::new();
        self.each_page(
            ApiAction::DescribeChangeSet,
            Some(arn),
            |aws, token| {
                let call = aws.cloudformation().describe_change_set().change_set_name(arn);
                call.include_property_values(with_values).set_next_token(token).send()
            },
            DescribeChangeSetOutput::next_token,
            |page, _| pages.push(page),
        )
        .await?;
        Ok(pages)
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
        let reply = self.send(ApiAction::DeleteChangeSet, Some(request.id.stack.as_str()), |aws| {
            let call = aws.cloudformation().delete_change_set();
            call.stack_name(request.id.stack.as_str()).change_set_name(&request.id.name).send()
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
        ("Modify", "False") => ChangeAction::Modify,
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
    let named = || format!("/{}", target.name().unwrap_or(word(&target.attribute))).into();
    PropertyChange {
        path: target.path().map_or_else(named, property_path),
        forces_replacement: !matches!(word(&target.requires_recreation), "Never" | ""),
        record_only: word(&target.attribute_change_type) == "SyncWithActual",
        before: target.before_value,
        after: target.after_value,
    }
}

fn property_path(path: &str) -> PropertyPath {
    path.strip_prefix("/Properties").filter(|rest| rest.starts_with('/')).unwrap_or(path).into()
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

    #[test]
    fn the_more_dangerous_of_two_descriptions_is_kept() {
        let describe = |replacement: Option<&str>| {
            let table = sdk::ResourceChange::builder().logical_resource_id("Table");
            let table = table.action("Modify".into()).set_replacement(replacement.map(Into::into));
            let change = sdk::Change::builder().resource_change(table.build()).build();
            let page = DescribeChangeSetOutput::builder().changes(change).build();
            description(vec![page], &StackId::new("root"))
        };
        for (with_values, without, action) in [
            (Some("False"), Some("True"), ChangeAction::Replace),
            (Some("True"), Some("False"), ChangeAction::Replace),
            (None, None, ChangeAction::MayReplace),
        ] {
            let mut merged = describe(with_values);
            merged.add_missing(describe(without));
            assert_eq!(merged.changes.iter().map(|it| it.action).collect::<Vec<_>>(), [action]);
        }
    }
}
