//! Starts each [`Deployment`] when its time or its call has come, and updates the stack.

use serde_json::{Value, json};

use super::deploy::{create, identify};
use super::{DeployedResource, DeployedStack, StackKey, World, items};
use crate::sim::access::matches;
use crate::sim::blueprint::{Deployment, DeploymentStart, ResourceBlueprint, StackMembership};
use crate::sim::clock::SimulatedTime;
use crate::sim::template::StoredTemplate;

#[derive(Debug)]
pub struct ScheduledDeployment {
    stack: StackKey,
    deployment: Deployment,
    /// `NEVER` while it waits for a call.
    due: SimulatedTime,
}

impl World {
    pub fn schedule(&mut self, stack: StackKey, deployment: Deployment) {
        let due = match deployment.start {
            DeploymentStart::After(delay) => self.now + delay,
            DeploymentStart::OnCall { .. } => SimulatedTime::NEVER,
        };
        self.scheduled.push(ScheduledDeployment { stack, deployment, due });
        self.start_due_deployments();
    }

    pub fn notice_call(&mut self, called: &str) {
        for scheduled in &mut self.scheduled {
            if let DeploymentStart::OnCall { action, skipped } = &mut scheduled.deployment.start
                && matches(action, called)
            {
                match skipped {
                    0 => scheduled.due = self.now,
                    _ => *skipped -= 1,
                }
            }
        }
        self.start_due_deployments();
    }

    pub fn start_scheduled_deployments(&mut self) {
        for scheduled in &mut self.scheduled {
            scheduled.due = self.now;
        }
        self.start_due_deployments();
    }

    pub(super) fn next_deployment_at(&self) -> Option<SimulatedTime> {
        self.scheduled.iter().map(|scheduled| scheduled.due).min()
    }

    pub(super) fn start_due_deployments(&mut self) {
        let now = self.now;
        let due: Vec<_> = self.scheduled.extract_if(.., |scheduled| scheduled.due <= now).collect();
        for ScheduledDeployment { stack, deployment, .. } in due {
            self.stacks.start_deployment(stack, now, now + deployment.duration);
            update(&mut self.stacks[stack], deployment, now);
            self.update_attachments();
        }
    }
}

fn update(stack: &mut DeployedStack, deployment: Deployment, now: SimulatedTime) {
    let mut document = stack.template.document().clone();
    for logical_id in &deployment.removed {
        let Some(resource) = stack.resource_mut(logical_id) else {
            panic!("the simulated stack {} has no resource {logical_id}", deployment.stack);
        };
        resource.blueprint.membership = StackMembership::RemovedSinceCheck;
        if let Some(resources) = document["Resources"].as_object_mut() {
            resources.shift_remove(logical_id);
        }
    }
    for declared in deployment.declared {
        document["Resources"][&declared.id] =
            json!({ "Type": declared.kind, "Properties": declared.properties });
        declare(stack, declared, now);
    }
    stack.template = StoredTemplate::from_document(document);
}

fn declare(stack: &mut DeployedStack, declared: ResourceBlueprint, now: SimulatedTime) {
    let logical_id = declared.id.clone();
    let exists = stack.resource(&logical_id).is_ok();
    let mut environment = stack.environment(stack.processed(), &stack.parameters);
    if !exists {
        let identity = identify(&environment, &declared);
        environment.resources.insert(logical_id.clone(), identity);
    }
    let created = create(&stack.blueprint, &environment, declared);
    match stack.resource_mut(&logical_id) {
        Some(resource) if exists => change_properties(resource, created.expected, now),
        _ => {
            stack.resources.retain(|resource| resource.blueprint.id != logical_id);
            stack.resources.push(DeployedResource {
                updated: now,
                written: now,
                record: None,
                ..created
            });
            stack.resources.sort_by(|a, b| a.blueprint.id.cmp(&b.blueprint.id));
        }
    }
}

/// CloudFormation writes only the properties that changed in the template, and leaves the items
/// that someone else added to a list. A tag replaces the one with its key.
fn change_properties(resource: &mut DeployedResource, expected: Value, now: SimulatedTime) {
    let before = std::mem::replace(&mut resource.expected, expected);
    if let Some(Value::Object(live)) = &mut resource.live {
        live.retain(|name, _| before.get(name).is_none() || resource.expected.get(name).is_some());
        for (name, value) in resource.expected.as_object().into_iter().flatten() {
            if before[name] == *value {
                continue;
            }
            let mut value = value.clone();
            if let (Value::Array(list), Some(Value::Array(present))) = (&mut value, live.get(name))
            {
                for item in present {
                    let replaces_it = |new: &Value| {
                        new == item || new.get("Key").is_some_and(|key| *key == item["Key"])
                    };
                    if !items(&before[name]).contains(item) && !list.iter().any(replaces_it) {
                        list.push(item.clone());
                    }
                }
            }
            live.insert(name.clone(), value);
        }
    }
    resource.earlier.push((resource.updated, before));
    (resource.updated, resource.written) = (now, now);
}
