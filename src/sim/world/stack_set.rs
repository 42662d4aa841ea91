//! A deployed StackSet: its instances, their real stacks, and its past operations.

use indexmap::IndexMap;

use super::deploy::{deploy, parameters, write_template};
use super::{Directory, Operation, StackKey, Stacks};
use crate::sim::access::matches;
use crate::sim::clock::Moment;
use crate::sim::ids::{self, Scope};
use crate::sim::template::Template;
use crate::sim::{HOME_ACCOUNT, Instance, Resource, Stack, StackSet};

#[derive(Debug)]
pub struct DeployedInstance {
    pub scope: Scope,
    pub stack: Option<StackKey>,
    pub detailed_status: String,
    pub reason: Option<String>,
    /// The StackSet's own record, which checks in the member account do not move.
    pub drift: Option<(String, Moment)>,
}

#[derive(Debug)]
pub struct DeployedSet {
    /// Its instances have moved out, into their deployed forms.
    pub blueprint: StackSet,
    pub id: String,
    pub template: Template,
    pub parameters: Vec<(String, String)>,
    pub instances: Vec<DeployedInstance>,
    pub operations: Vec<Operation>,
}

impl DeployedSet {
    pub fn deploy(mut blueprint: StackSet, directory: &Directory, stacks: &mut Stacks) -> Self {
        let stack = &mut blueprint.stack;
        let template =
            (stack.template).get_or_insert_with(|| write_template(&stack.resources)).clone();
        let mut by_scope = IndexMap::new();
        for instance in &blueprint.instances {
            for account in accounts_of(instance, directory) {
                by_scope.insert(Scope::new(account, &instance.region), instance);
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
        set.recall_operations(stacks);
        set
    }

    pub fn operation(&self, id: &str) -> Option<&Operation> {
        self.operations.iter().find(|operation| operation.id == id)
    }

    /// An instance's `DetailedStatus`. A deployment under way is working on all of them.
    pub fn status_of<'a>(&self, instance: &'a DeployedInstance) -> &'a str {
        if self.operations.iter().any(Operation::is_deploying) {
            "RUNNING"
        } else {
            &instance.detailed_status
        }
    }

    /// The newest run that has begun.
    pub fn last_drift_run(&self) -> Option<&Operation> {
        self.operations.iter().rfind(|operation| operation.detects_drift() && operation.has_begun())
    }
}

fn accounts_of<'a>(instance: &'a Instance, directory: &'a Directory) -> Vec<&'a str> {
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

fn member_stack(set: &StackSet, instance: &Instance, scope: &Scope) -> Stack {
    let mut stack = set.stack.clone().in_account(&scope.account).in_region(&scope.region);
    stack.name = format!("StackSet-{}-{}", set.name, ids::uuid((&set.name, scope)));
    stack.detection_failure.clone_from(&instance.detection_failure);
    if let Some(template) = &instance.template {
        stack.template = Some(template.clone());
        stack.updated = Some(Moment::days_ago(3));
        // The new template may have dropped some of the StackSet's resources.
        let declared =
            |resource: &Resource| template.section("Resources").any(|(id, _)| *id == resource.id);
        stack.resources.retain(declared);
    }
    stack.resources(instance.resources.iter().cloned())
}
