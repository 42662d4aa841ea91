//! What the simulator knows of each resource type, from `assets/demo/resource-types.txt`.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use serde_json::Value;

use crate::sim::ids::{self, AccountRegion};

const TABLE: &str = include_str!("../../../assets/demo/resource-types.txt");

static TYPES: LazyLock<HashMap<&str, ResourceType>> = LazyLock::new(|| {
    (TABLE.lines().filter(|line| !line.starts_with('#')))
        .filter_map(|line| {
            let mut columns = line.split_whitespace();
            let (kind, name_property, physical_id, arn) = columns.next_tuple()?;
            let notes = columns.next().unwrap_or_default();
            Some((kind, ResourceType { name_property, physical_id, arn, notes }))
        })
        .collect()
});

#[derive(Clone, Copy, Debug)]
pub struct ResourceType {
    name_property: &'static str,
    physical_id: &'static str,
    arn: &'static str,
    notes: &'static str,
}

/// The names of one deployed resource.
#[derive(Clone, Debug)]
pub struct ResourceNames {
    pub name: String,
    pub physical_id: String,
    pub arn: String,
}

impl ResourceType {
    pub fn of(kind: &str) -> Self {
        let notes = if kind.starts_with("Custom::") { "unsupported" } else { "" };
        let unlisted = Self { name_property: "Name", physical_id: "{name}", arn: "-", notes };
        TYPES.get(kind).copied().unwrap_or(unlisted)
    }

    pub fn supports_drift(self) -> bool {
        !self.has_note("unsupported")
    }

    /// Whether changing the property replaces the resource.
    pub fn is_immutable(self, property: &str) -> bool {
        property == self.name_property || self.has_note(property)
    }

    fn has_note(self, note: &str) -> bool {
        self.notes.split(',').any(|listed| listed == note)
    }

    pub fn name_in(self, properties: &Value) -> &Value {
        &properties[self.name_property]
    }

    /// Whether its physical id is made from its properties.
    pub fn has_derived_id(self) -> bool {
        self.physical_id.split('{').skip(1).any(is_property)
    }

    /// `property` gives the value of the first property whose name starts so.
    pub fn identity(
        self,
        scope: &AccountRegion,
        name: String,
        physical_id: Option<&str>,
        property: impl Fn(&str) -> String,
    ) -> ResourceNames {
        let seed = (scope, &name);
        let fill = |pattern: &str, id: &str| {
            let mut pieces = pattern.split(['{', '}']);
            let mut text = pieces.next().unwrap_or_default().to_owned();
            for (field, literal) in pieces.tuples() {
                text += &match field {
                    "name" => name.clone(),
                    "lower" => name.to_lowercase(),
                    "id" => id.into(),
                    "region" => scope.region.clone(),
                    "account" => scope.account.clone(),
                    "partition" => scope.partition().into(),
                    "uuid" => ids::uuid(seed),
                    "suffix" => ids::suffix(seed),
                    "hex" => ids::hex(seed, 16),
                    "short" => ids::hex(seed, 10),
                    _ if is_property(field) => property(field),
                    service => scope.arn(service, ""),
                };
                text += literal;
            }
            text
        };
        let physical_id = physical_id.map_or_else(|| fill(self.physical_id, ""), str::to_owned);
        let arn = fill(if self.arn == "-" { "{id}" } else { self.arn }, &physical_id);
        ResourceNames { name, physical_id, arn }
    }
}

fn is_property(field: &str) -> bool {
    field.starts_with(char::is_uppercase)
}

impl ResourceNames {
    /// EC2's id for a security group. Without a `VpcId` it is not the physical id.
    pub fn group_id(&self) -> Option<&str> {
        Some(self.arn.split_once(":security-group/")?.1)
    }

    /// A likely value for `Fn::GetAtt`.
    pub fn attribute(&self, attribute: &str, scope: &AccountRegion) -> String {
        let ends = |endings: &[&str]| endings.iter().any(|ending| attribute.ends_with(ending));
        if let ("GroupId", Some(id)) = (attribute, self.group_id()) {
            id.to_owned()
        } else if ends(&["Arn"]) {
            self.arn.clone()
        } else if ends(&["DomainName", "DNSName", "Address"]) {
            format!("{}.{}.amazonaws.com", self.name.to_lowercase(), scope.region)
        } else if ends(&["Name"]) {
            self.name.clone()
        } else {
            self.physical_id.clone()
        }
    }
}
