//! Finds where a template uses a `NoEcho` parameter or a reference to a secret.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

use super::node::is_function;
use super::secrets::is_no_echo;
use super::{Node, Template};
use crate::mask;

impl Template {
    /// By logical id, the properties of each resource that uses one, with a mask in its place.
    /// Nothing is evaluated: `Fn::If` becomes a list of its branches, and any other function null.
    pub fn hidden_properties(&self) -> BTreeMap<String, Value> {
        let entries = |section| self.section(section).into_iter().flat_map(Node::entries);
        let parameters = entries("Parameters").filter(|entry| is_no_echo(&entry.node));
        let uses = parameters
            .flat_map(|entry| [format!(r#""Ref":"{}""#, entry.key), format!("${{{}}}", entry.key)])
            .collect_vec();
        let is_hidden = |value: &Value| {
            let text = value.to_string();
            mask::holds_hidden(&text) || uses.iter().any(|used| text.contains(used))
        };
        let hiding = entries("Resources").filter_map(|resource| {
            let properties = Some(resource.node.get("Properties")?.value()).filter(is_hidden)?;
            Some((resource.key.clone(), with_masks(&properties, &is_hidden)))
        });
        hiding.collect()
    }
}

fn with_masks(value: &Value, is_hidden: &dyn Fn(&Value) -> bool) -> Value {
    let part = |part| with_masks(part, is_hidden);
    match value {
        Value::Array(elements) => elements.iter().map(part).collect(),
        Value::Object(members) => match members.iter().exactly_one() {
            Ok((name, Value::Array(arguments))) if name == "Fn::If" => {
                arguments.iter().skip(1).map(part).collect()
            }
            Ok((name, _)) if is_function(name) => is_hidden(value).then_some(mask::NO_ECHO).into(),
            _ => members.iter().map(|(key, member)| (key.clone(), part(member))).collect(),
        },
        scalar => scalar.clone(),
    }
}
