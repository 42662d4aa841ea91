//! Resources as their own services see them: with no stacks, and with everything attached.

use serde_json::{Value, json};

use super::{DeployedResource, DeployedStack, StackKey, World};
use crate::sim::clock::SimulatedTime;
use crate::sim::ids::AccountRegion;

/// The lists of a resource that other resources can add to.
const SHARED_LISTS: [&str; 4] =
    ["Policies", "ManagedPolicyArns", "SecurityGroupIngress", "SecurityGroupEgress"];

/// A resource that exists now, whether a stack or a person created it.
#[derive(Clone, Copy, Debug)]
pub struct ServiceResource<'a> {
    pub kind: &'a str,
    pub id: &'a str,
    pub scope: &'a AccountRegion,
    pub properties: &'a Value,
    /// None if it was created by hand.
    pub declared: Option<&'a Value>,
    pub written: SimulatedTime,
}

/// The resources of one region, of one account, or of every account.
#[derive(Clone, Copy)]
pub struct ServiceView<'a> {
    world: &'a World,
    account: Option<&'a str>,
    region: Option<&'a str>,
}

impl<'a> ServiceView<'a> {
    pub fn of_region(world: &'a World, scope: &'a AccountRegion) -> Self {
        Self { region: Some(&scope.region), ..Self::of_account(world, scope) }
    }

    pub fn of_account(world: &'a World, scope: &'a AccountRegion) -> Self {
        Self { world, account: Some(&scope.account), region: None }
    }

    pub fn in_every_account(self) -> Self {
        Self { account: None, ..self }
    }

    /// Each resource of a stack that is deployed, including those deleted by hand.
    pub fn stack_resources(
        self,
    ) -> impl Iterator<Item = (&'a AccountRegion, &'a DeployedResource)> {
        let in_view = move |stack: &&DeployedStack| {
            self.account.is_none_or(|only| only == stack.scope.account)
                && self.region.is_none_or(|only| only == stack.scope.region)
                && !matches!(stack.status.as_str(), "DELETE_COMPLETE" | "ROLLBACK_COMPLETE")
        };
        (self.world.stacks.iter().filter(in_view))
            .flat_map(|stack| stack.inventory().map(move |resource| (&stack.scope, resource)))
    }

    /// `None` if it has been deleted.
    pub fn of_deployed(
        self,
        scope: &'a AccountRegion,
        resource: &'a DeployedResource,
    ) -> Option<ServiceResource<'a>> {
        Some(ServiceResource {
            kind: &resource.blueprint.kind,
            id: &resource.identity.physical_id,
            scope,
            properties: resource.live_at(self.world.now)?,
            declared: Some(&resource.expected),
            written: resource.written,
        })
    }

    /// Those of the stacks first, then those created by hand.
    pub fn all(self) -> impl Iterator<Item = ServiceResource<'a>> {
        let deployed = self
            .stack_resources()
            .filter_map(move |(scope, resource)| self.of_deployed(scope, resource));
        let manual = self.stack_resources().flat_map(|(scope, resource)| {
            resource.manual.iter().map(move |it| ServiceResource {
                kind: &it.kind,
                id: &it.physical_id,
                scope,
                properties: &it.properties,
                declared: None,
                written: it.written,
            })
        });
        deployed.chain(manual)
    }

    /// The resources of one type whose property `link` is this name, or an ARN that ends in it.
    pub fn children(self, kind: &str, link: &str, parent: &str) -> Vec<ServiceResource<'a>> {
        let names = |value: &Value| {
            value
                .as_str()
                .and_then(|it| it.strip_suffix(parent))
                .is_some_and(|start| start.is_empty() || start.ends_with([':', '/']))
        };
        self.all().filter(|it| it.kind == kind && names(&it.properties[link])).collect()
    }

    pub fn find(self, kind: &str, id: &str) -> Option<ServiceResource<'a>> {
        self.all().find(|it| it.kind == kind && it.id == id)
    }

    /// The resource of a stack, even if it was deleted by hand.
    pub fn deployed(self, kind: &str, id: &str) -> Option<&'a DeployedResource> {
        let mut resources = self.stack_resources().map(|(_, resource)| resource);
        resources.find(|found| found.blueprint.kind == kind && found.identity.physical_id == id)
    }

    /// The resources that name `target`. Each link is a type and the property that does so.
    pub fn attached(self, links: &[(&str, &str)], target: &str) -> Vec<ServiceResource<'a>> {
        self.all().filter(|it| is_linked(links, it.kind, it.properties, target)).collect()
    }

    /// Whether a template attaches something to `target`, even if that has since been deleted.
    pub fn is_declared(self, links: &[(&str, &str)], target: &str) -> bool {
        self.stack_resources()
            .any(|(_, it)| is_linked(links, &it.blueprint.kind, &it.expected, target))
    }

    /// A resource that no stack holds is taken to exist if a template attaches something to it.
    pub fn exists(self, kind: &str, id: &str, links: &[(&str, &str)]) -> bool {
        match self.deployed(kind, id) {
            Some(_) => self.find(kind, id).is_some(),
            None => self.is_declared(links, id),
        }
    }

    /// One of [`SHARED_LISTS`]: what other resources add to it, then the resource's own items.
    pub fn shared_list(self, kind: &str, id: &str, list: &str) -> Vec<Value> {
        let own = self.find(kind, id).map_or(&[][..], |it| items(&it.properties[list]));
        [&self.added_to(kind, id, list), own].concat()
    }

    fn added_to(self, kind: &str, id: &str, list: &str) -> Vec<Value> {
        let item = |resource: ServiceResource<'_>| {
            let properties = resource.properties;
            match list {
                "ManagedPolicyArns" => json!(resource.id),
                "Policies" => json!({
                    "PolicyDocument": properties["PolicyDocument"],
                    "PolicyName": properties["PolicyName"],
                }),
                _ => (properties.as_object().into_iter().flatten())
                    .filter(|(name, _)| *name != "GroupId" && *name != "GroupName")
                    .map(|(name, value)| (name.clone(), value.clone()))
                    .collect(),
            }
        };
        let mut attached = self.attached(links_to(kind, list), id);
        // A group whose physical id is its name is also named by EC2's id.
        if list.starts_with("SecurityGroup")
            && !id.starts_with("sg-")
            && let Some(group_id) = self.deployed(kind, id).and_then(|own| own.identity.group_id())
        {
            attached.extend(self.attached(links_to(kind, list), group_id));
        }
        attached.into_iter().map(item).collect()
    }
}

/// The types that add to this list of this type, each with the property that names its target.
pub fn links_to(kind: &str, list: &str) -> &'static [(&'static str, &'static str)] {
    match (kind.rsplit("::").next().unwrap_or_default(), list) {
        ("Role", "Policies") => {
            &[("AWS::IAM::Policy", "Roles"), ("AWS::IAM::RolePolicy", "RoleName")]
        }
        ("User", "Policies") => {
            &[("AWS::IAM::Policy", "Users"), ("AWS::IAM::UserPolicy", "UserName")]
        }
        ("Group", "Policies") => {
            &[("AWS::IAM::Policy", "Groups"), ("AWS::IAM::GroupPolicy", "GroupName")]
        }
        ("Role", "ManagedPolicyArns") => &[("AWS::IAM::ManagedPolicy", "Roles")],
        ("User", "ManagedPolicyArns") => &[("AWS::IAM::ManagedPolicy", "Users")],
        ("Group", "ManagedPolicyArns") => &[("AWS::IAM::ManagedPolicy", "Groups")],
        ("SecurityGroup", "SecurityGroupIngress") => &[
            ("AWS::EC2::SecurityGroupIngress", "GroupId"),
            ("AWS::EC2::SecurityGroupIngress", "GroupName"),
        ],
        ("SecurityGroup", "SecurityGroupEgress") => &[("AWS::EC2::SecurityGroupEgress", "GroupId")],
        _ => &[],
    }
}

fn is_linked(links: &[(&str, &str)], kind: &str, properties: &Value, target: &str) -> bool {
    (links.iter().filter(|(linked, _)| *linked == kind))
        .any(|(_, property)| items(&properties[property]).iter().any(|it| it == target))
}

/// A list's items. A single value is a list of one, and null an empty list.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

impl World {
    /// Brings up to date what detections see attached to the resources that report attachments.
    /// Returns the stacks and positions of those resources.
    pub fn update_attachments(&mut self) -> Vec<(StackKey, usize)> {
        let mut found = Vec::new();
        for (key, stack) in self.stacks.with_keys() {
            let view = ServiceView::of_account(self, &stack.scope);
            let resources = stack.resources.iter().enumerate();
            for (position, it) in resources.filter(|(_, it)| it.blueprint.reports_attachments) {
                let added =
                    |list| view.added_to(&it.blueprint.kind, &it.identity.physical_id, list);
                found.push((key, position, SHARED_LISTS.map(|list| (list, added(list)))));
            }
        }
        let update = |(key, position, lists): (StackKey, usize, [_; 4])| {
            self.stacks[key].resources[position].attached = lists.to_vec();
            (key, position)
        };
        found.into_iter().map(update).collect()
    }
}
