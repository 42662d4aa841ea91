//! Finds what in a template depends on a resource.

use itertools::Itertools;
use serde_json::Value;

use super::{Node, Template};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// A logical id, or an output's name.
    pub from: String,
    /// The resource's type, or "output".
    pub kind: String,
    /// The properties and attributes that hold the reference.
    pub through: Vec<String>,
}

impl Template {
    pub fn references(&self, logical_id: &str) -> Vec<Reference> {
        let entries = |section| self.section(section).into_iter().flat_map(Node::entries);
        let holders = entries("Resources").chain(entries("Outputs"));
        holders
            .filter_map(|holder| {
                let properties = holder.node.get("Properties").into_iter().flat_map(Node::entries);
                let attributes = holder.node.entries().iter().filter(|it| it.key != "Properties");
                let through = (properties.chain(attributes))
                    .filter(|entry| {
                        entry.node.descendants().any(|node| match entry.key.as_str() {
                            "DependsOn" => node.as_str() == Some(logical_id),
                            _ => node.names().iter().any(|name| name == logical_id),
                        })
                    })
                    .map(|entry| entry.key.clone())
                    .collect_vec();
                let kind = match (holder.node.get("Type"), holder.node.get("Export")) {
                    (Some(resource_type), _) => resource_type.as_str().unwrap_or_default(),
                    (None, Some(_)) => "output, exported to other stacks",
                    (None, None) => "output",
                };
                let (from, kind) = (holder.key.clone(), kind.to_owned());
                (!through.is_empty()).then_some(Reference { from, kind, through })
            })
            .collect()
    }
}

impl Node {
    /// The parameters and resources that this node's own call names.
    pub fn names(&self) -> Vec<String> {
        let Some((function, argument)) = self.call() else { return Vec::new() };
        let first = argument.get(0).unwrap_or(&argument);
        let text = Value::as_str(first).unwrap_or_default();
        let name = |text: &str| text.split(['.', '}']).next().map(str::to_owned);
        match function {
            "Ref" | "Fn::GetAtt" => name(text).into_iter().collect(),
            "Fn::Sub" => text.split("${").skip(1).filter_map(name).collect(),
            _ => Vec::new(),
        }
    }
}
