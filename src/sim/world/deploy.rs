//! Turns a stack's blueprint into a deployed stack, with the results of its last check.

use std::mem::take;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::{DeployedResource, DeployedStack, DeployedStacks, StackKey};
use crate::sim::blueprint::{
    PropertyEdit, ReadFailure, ResourceBlueprint, StackBlueprint, StackMembership,
};
use crate::sim::clock::SimulatedTime;
use crate::sim::ids::{self, AccountRegion};
use crate::sim::template::{FunctionContext, ResourceNames, ResourceType, StoredTemplate, as_text};

const NESTED_STACK: &str = "AWS::CloudFormation::Stack";
const MANUAL_CHANGE_AGE: Duration = Duration::from_hours(2);

/// Deploys the stack and those nested in it.
pub fn deploy(stacks: &mut DeployedStacks, blueprint: StackBlueprint) -> StackKey {
    let name = blueprint.name.clone();
    deploy_as(stacks, blueprint, name, None)
}

fn deploy_as(
    stacks: &mut DeployedStacks,
    mut blueprint: StackBlueprint,
    name: String,
    parent: Option<StackKey>,
) -> StackKey {
    let scope = AccountRegion::new(&blueprint.account, &blueprint.region);
    let id = stack_id(stacks, &scope, &name);
    let children: Vec<_> = (take(&mut blueprint.nested).into_iter())
        .map(|child| (generated_name(&name, &id, &child.name), child))
        .collect();
    let mut described = take(&mut blueprint.resources);
    described.extend(children.iter().map(|(child_name, child)| {
        let url = format!("https://templates.s3.amazonaws.com/{}.json", child.name);
        ResourceBlueprint::new(&child.name, NESTED_STACK, json!({ "TemplateURL": url }))
            .physical_id(&stack_id(stacks, &scope, child_name))
    }));

    let template = blueprint.template.take().unwrap_or_else(|| write_template(&described));
    let settled = if blueprint.updated.is_some() { "UPDATE_COMPLETE" } else { "CREATE_COMPLETE" };
    let status = blueprint.status.take().unwrap_or(settled.into());
    let parent = parent.map(|key| &stacks[key]);
    let imports = match template.body().contains("ImportValue") {
        true => stacks.exports(&scope).map(|(_, export)| export.clone()).collect(),
        false => Vec::new(),
    };
    let mut stack = DeployedStack {
        id,
        name,
        scope,
        parent_id: parent.map(|parent| parent.id.clone()),
        root_id: parent.map(|parent| parent.root_id.as_ref().unwrap_or(&parent.id).clone()),
        parameters: parameters(&template, &blueprint),
        imports,
        exports: Vec::new(),
        template,
        updated: blueprint.updated,
        deleted: (status == "DELETE_COMPLETE")
            .then(|| blueprint.updated.unwrap_or(SimulatedTime::days_ago(1))),
        status,
        resources: Vec::new(),
        drift: None,
        blueprint,
    };
    stack.resources = create_resources(&stack, described);
    stack.exports = exports(&stack);
    if let Some(checked) = stack.blueprint.checked {
        stack.roll_up(checked);
    }

    let key = stacks.insert(stack);
    for (child_name, mut child) in children {
        inherit(&mut child, &stacks[key]);
        deploy_as(stacks, child, child_name, Some(key));
    }
    key
}

/// A stack that reuses the name of a deleted one gets a new id.
fn stack_id(stacks: &DeployedStacks, scope: &AccountRegion, name: &str) -> String {
    let id = |life: u32| {
        scope.arn("cloudformation", &format!("stack/{name}/{}", ids::uuid((scope, name, life))))
    };
    (0..u32::MAX).map(id).find(|id| stacks.by_id(id).is_none()).unwrap_or_default()
}

fn generated_name(stack_name: &str, stack_id: &str, logical_id: &str) -> String {
    format!("{stack_name}-{logical_id}-{}", ids::suffix((stack_id, logical_id)))
}

fn inherit(child: &mut StackBlueprint, parent: &DeployedStack) {
    child.account.clone_from(&parent.scope.account);
    child.region.clone_from(&parent.scope.region);
    child.created = parent.blueprint.created;
    child.tags.extend(parent.blueprint.tags.clone());
    if let Ok(resource) = parent.resource(&child.name) {
        let passed = resource.expected["Parameters"].as_object().into_iter().flatten();
        child.parameters.extend(passed.map(|(key, value)| (key.clone(), as_text(value))));
    }
}

pub fn write_template(resources: &[ResourceBlueprint]) -> StoredTemplate {
    let resources: Map<_, _> = (resources.iter())
        .filter(|resource| resource.membership != StackMembership::RemovedSinceCheck)
        .map(|it| (it.id.clone(), json!({ "Type": it.kind, "Properties": it.properties })))
        .collect();
    StoredTemplate::from_document(json!({ "Resources": resources }))
}

pub fn parameters(template: &StoredTemplate, blueprint: &StackBlueprint) -> Vec<(String, String)> {
    (template.section("Parameters"))
        .map(|(key, declaration)| {
            let given = blueprint.parameters.get(key).cloned();
            (key.clone(), given.or(declaration.get("Default").map(as_text)).unwrap_or_default())
        })
        .collect()
}

fn exports(stack: &DeployedStack) -> Vec<(String, String)> {
    let environment = stack.environment(stack.processed(), &stack.parameters);
    let text = |value: &Value| as_text(&environment.resolve(value));
    (stack.processed().section("Outputs"))
        .filter(|(_, output)| output["Condition"].as_str().is_none_or(|it| environment.holds(it)))
        .filter_map(|(_, output)| {
            Some((text(output["Export"].get("Name")?), text(&output["Value"])))
        })
        .collect()
}

fn create_resources(
    stack: &DeployedStack,
    described: Vec<ResourceBlueprint>,
) -> Vec<DeployedResource> {
    let mut environment = stack.environment(stack.processed(), &stack.parameters);
    let blueprints = join_with_template(&environment, described);
    // An id that is made of other resources' ids is worked out after theirs.
    for resource in
        blueprints.iter().sorted_by_key(|it| ResourceType::of(&it.kind).has_derived_id())
    {
        let identity = identify(&environment, resource);
        environment.resources.insert(resource.id.clone(), identity);
    }
    let mut resources: Vec<_> = (blueprints.into_iter())
        .map(|resource| create(&stack.blueprint, &environment, resource))
        .collect();
    resources.sort_by(|a, b| a.blueprint.id.cmp(&b.blueprint.id));
    resources
}

/// The template's resources, each with what the blueprint says of it, then any it does not declare.
fn join_with_template(
    environment: &FunctionContext,
    mut described: Vec<ResourceBlueprint>,
) -> Vec<ResourceBlueprint> {
    let mut resources = Vec::new();
    for (id, declaration) in environment.template.section("Resources") {
        if declaration["Condition"].as_str().is_some_and(|condition| !environment.holds(condition))
        {
            continue;
        }
        let described_resource = described.extract_if(.., |resource| resource.id == *id).last();
        resources.push(ResourceBlueprint {
            kind: as_text(&declaration["Type"]),
            properties: declaration.get("Properties").cloned().unwrap_or(json!({})),
            ..described_resource.unwrap_or_else(|| ResourceBlueprint::declared(id))
        });
    }
    for resource in &described {
        assert!(
            !resource.kind.is_empty(),
            "{} declares no {}",
            environment.stack_name,
            resource.id
        );
    }
    resources.extend(described);
    resources
}

pub(super) fn identify(
    environment: &FunctionContext,
    resource: &ResourceBlueprint,
) -> ResourceNames {
    let kind = ResourceType::of(&resource.kind);
    let name = match environment.resolve(kind.name_in(&resource.properties)) {
        Value::String(name) => name,
        _ => generated_name(environment.stack_name, environment.stack_id, &resource.id),
    };
    let property = |prefix: &str| {
        let mut properties = resource.properties.as_object().into_iter().flatten();
        let found = properties.find(|(name, _)| name.starts_with(prefix));
        found.map(|(_, value)| as_text(&environment.resolve(value))).unwrap_or_default()
    };
    let mut names =
        kind.identity(environment.scope, name, resource.physical_id.as_deref(), property);
    let is_known_by_name = resource.kind == "AWS::EC2::SecurityGroup"
        && resource.physical_id.is_none()
        && environment.resolve(&resource.properties["VpcId"]).is_null();
    if is_known_by_name {
        names.physical_id.clone_from(&names.name);
    }
    names
}

fn fill_dynamic_references(value: &mut Value, stack: &StackBlueprint) {
    match value {
        Value::String(text) => {
            for (reference, secret) in &stack.dynamic_references {
                *text = text.replace(reference, secret);
            }
        }
        Value::Array(items) => {
            items.iter_mut().for_each(|item| fill_dynamic_references(item, stack));
        }
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| fill_dynamic_references(field, stack));
        }
        _ => {}
    }
}

pub(super) fn create(
    stack: &StackBlueprint,
    environment: &FunctionContext,
    mut blueprint: ResourceBlueprint,
) -> DeployedResource {
    let identity = environment.resources[&blueprint.id].clone();
    let manual = take(&mut blueprint.manual);
    let mut expected = environment.resolve(&take(&mut blueprint.properties));
    fill_dynamic_references(&mut expected, stack);
    let changes = take(&mut blueprint.changes);
    for event in &mut blueprint.trail {
        event.request = environment.resolve(&event.request);
    }
    let added = blueprint.membership == StackMembership::AddedSinceCheck;
    let added_at = added.then(|| stack.updated.unwrap_or_default());
    let updated = blueprint.updated.or(added_at).unwrap_or(stack.created);
    let creation = blueprint.updated.map(|_| (stack.created.min(updated), expected.clone()));
    let mut resource = DeployedResource {
        updated,
        written: updated,
        earlier: Vec::from_iter(creation),
        blueprint,
        identity,
        live: Some(expected.clone()),
        expected,
        stale: None,
        manual: Vec::new(),
        attached: Vec::new(),
        record: None,
    };
    let checked = stack.checked.filter(|_| !added && resource.supports_drift());
    let before_changes =
        checked.filter(|_| resource.blueprint.unnoticed).map(|at| resource.read(at));
    for change in &manual {
        resource.change_by_hand(change, SimulatedTime::ago(MANUAL_CHANGE_AGE), &|it| {
            environment.resolve(it)
        });
    }
    for change in changes {
        resource.apply(&match change {
            PropertyEdit::Set(path, value) => PropertyEdit::Set(path, environment.resolve(&value)),
            other => other,
        });
    }
    resource.record = before_changes.or_else(|| match resource.blueprint.unreadable {
        Some(ReadFailure::KeepsRecord(_)) => checked.map(|at| resource.read(at)),
        _ => checked.map(|at| resource.inspect(at)),
    });
    resource
}
