//! A deployed StackSet: its instances, their real stacks, and its past operations.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::deploy::{deploy, parameters, write_template};
use super::{AccountDirectory, DeployedStacks, StackKey, StoredOperation};
use crate::sim::access::matches;
use crate::sim::clock::SimulatedTime;
use crate::sim::ids::{self, AccountRegion};
use crate::sim::template::StoredTemplate;
use crate::sim::{
    HOME_ACCOUNT, InstanceBlueprint, ResourceBlueprint, StackBlueprint, StackSetBlueprint,
};

#[derive(Debug)]
pub struct DeployedInstance {
    pub scope: AccountRegion,
    pub stack: Option<StackKey>,
    pub detailed_status: String,
    pub reason: Option<String>,
    pub overrides: BTreeMap<String, String>,
    /// The StackSet's own record. A check in the member account does not update it.
    pub drift: Option<(String, SimulatedTime)>,
}

#[derive(Debug)]
pub struct DeployedStackSet {
    /// Without its instances, which are in `instances`.
    pub blueprint: StackSetBlueprint,
    pub id: String,
    pub template: StoredTemplate,
    pub parameters: Vec<(String, String)>,
    pub instances: Vec<DeployedInstance>,
    pub operations: Vec<StoredOperation>,
}

impl DeployedStackSet {
    pub fn deploy(
        mut blueprint: StackSetBlueprint,
        directory: &AccountDirectory,
        stacks: &mut DeployedStacks,
    ) -> Self {
        let stack = &mut blueprint.stack;
        let template =
            (stack.template).get_or_insert_with(|| write_template(&stack.resources)).clone();
        let mut by_scope = IndexMap::new();
        for instance in &blueprint.instances {
            for account in accounts_of(instance, directory) {
                by_scope.insert(AccountRegion::new(account, &instance.region), instance);
            }
        }
        let instances = (by_scope.into_iter())
            .map(|(scope, instance)| DeployedInstance {
                stack: instance
                    .has_stack
                    .then(|| deploy(stacks, member_stack(&blueprint, instance, &scope))),
                scope,
                detailed_status: instance.status.clone(),
                reason: instance.reason.clone(),
                drift: None,
                overrides: instance.overrides.clone(),
            })
            .collect();
        blueprint.instances.clear();
        let mut set = Self {
            id: format!(
                "{}:{}",
                blueprint.name,
                ids::uuid((&blueprint.name, &blueprint.stack.region))
            ),
            parameters: parameters(&template, &blueprint.stack),
            template,
            blueprint,
            instances,
            operations: Vec::new(),
        };
        set.add_past_operations(stacks);
        set
    }

    pub fn operation(&self, id: &str) -> Option<&StoredOperation> {
        self.operations.iter().find(|operation| operation.id == id)
    }

    /// An instance's `DetailedStatus`. During a deployment, every instance is RUNNING.
    pub fn status_of<'a>(&self, instance: &'a DeployedInstance) -> &'a str {
        if self.operations.iter().any(StoredOperation::is_deploying) {
            "RUNNING"
        } else {
            &instance.detailed_status
        }
    }

    /// The newest run that has begun.
    pub fn last_drift_run(&self) -> Option<&StoredOperation> {
        self.operations.iter().rfind(|operation| operation.detects_drift() && operation.has_begun())
    }
}

fn accounts_of<'a>(
    instance: &'a InstanceBlueprint,
    directory: &'a AccountDirectory,
) -> Vec<&'a str> {
    if instance.account.bytes().all(|byte| byte.is_ascii_digit()) {
        return vec![&instance.account];
    }
    let accounts: Vec<_> = (directory.accounts.values())
        .filter(|account| account.id != HOME_ACCOUNT && matches(&instance.account, &account.name))
        .map(|account| account.id.as_str())
        .collect();
    assert!(!accounts.is_empty(), "no account is named {}", instance.account);
    accounts
}

fn member_stack(
    set: &StackSetBlueprint,
    instance: &InstanceBlueprint,
    scope: &AccountRegion,
) -> StackBlueprint {
    let mut stack = set.stack.clone().in_account(&scope.account).in_region(&scope.region);
    stack.name = format!("StackSet-{}-{}", set.name, ids::uuid((&set.name, scope)));
    stack.detection_failure.clone_from(&instance.detection_failure);
    stack
        .parameters
        .extend(instance.overrides.clone().into_iter().chain(instance.own_parameters.clone()));
    if instance.template.is_some() || !instance.own_parameters.is_empty() {
        stack.updated = Some(SimulatedTime::days_ago(3));
    }
    if let Some(template) = &instance.template {
        stack.template = Some(template.clone());
        // The new template may have dropped some of the StackSet's resources.
        let declared = |resource: &ResourceBlueprint| {
            template.section("Resources").any(|(id, _)| *id == resource.id)
        };
        stack.resources.retain(declared);
    }
    stack.resources(instance.resources.iter().cloned())
}
