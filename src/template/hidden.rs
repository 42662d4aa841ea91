//! Finds where a template uses a `NoEcho` parameter or a reference to a secret.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use super::node::is_function;
use super::secrets::is_no_echo;
use super::{Node, Template};
use crate::catalog::values::text;
use crate::mask;
use crate::model::HiddenProperties;

/// A parameter can be used many times, so a longer pattern is replaced by one mask.
const MAX_PASSED_BYTES: usize = 256;

/// False if the template need not be parsed to know that it hides nothing.
pub fn may_hide_values(template: &str) -> bool {
    template.contains("NoEcho") || mask::holds_hidden(template)
}

impl Template {
    /// `in_parent` are the hidden properties of the resource that this stack is in its parent, or
    /// null. What the parent hides in a parameter is hidden here too.
    pub fn hidden_properties(&self, in_parent: &Value) -> HiddenProperties {
        let entries = |section| self.section(section).into_iter().flat_map(Node::entries);
        let parameters = entries("Parameters").filter_map(|entry| {
            let passed = &in_parent["Parameters"][&entry.key];
            let is_passed = mask::holds_hidden(&passed.to_string());
            let pattern = passed.as_str().filter(|it| is_passed && it.len() <= MAX_PASSED_BYTES);
            let pattern = pattern.unwrap_or(mask::NO_ECHO);
            (is_passed || is_no_echo(&entry.node)).then_some((&*entry.key, pattern))
        });
        let masker = Masker { parameters: parameters.collect() };
        let hiding = entries("Resources").filter_map(|resource| {
            let properties = resource.node.get("Properties")?.value();
            masker.is_hidden(&properties).then(|| (resource.key.clone(), masker.mask(&properties)))
        });
        hiding.collect()
    }
}

struct Masker<'a> {
    /// The pattern of each hidden parameter, by name.
    parameters: HashMap<&'a str, &'a str>,
}

impl Masker<'_> {
    fn is_hidden(&self, value: &Value) -> bool {
        let text = value.to_string();
        let is_used = |name: &&str| {
            text.contains(&format!(r#""Ref":"{name}""#)) || text.contains(&variable(name))
        };
        mask::holds_hidden(&text) || self.parameters.keys().any(is_used)
    }

    /// Nothing is evaluated: `Fn::If` becomes a list of its branches, a function that hides
    /// something becomes a pattern, and any other function null.
    fn mask(&self, value: &Value) -> Value {
        let part = |part| self.mask(part);
        match value {
            Value::Array(elements) => elements.iter().map(part).collect(),
            Value::Object(members) => match members.iter().exactly_one() {
                Ok((name, Value::Array(arguments))) if name == "Fn::If" => {
                    arguments.iter().skip(1).map(part).collect()
                }
                Ok((name, _)) if is_function(name) => {
                    self.is_hidden(value).then(|| self.pattern(value)).into()
                }
                _ => members.iter().map(|(key, member)| (key.clone(), part(member))).collect(),
            },
            scalar => scalar.clone(),
        }
    }

    /// The text that a value gives, with a mask for each hidden part and `${…}` for each other
    /// part that is not literal.
    fn pattern(&self, value: &Value) -> String {
        let (sub, join) = (&value["Fn::Sub"], &value["Fn::Join"]);
        let pattern = if let Some(format) = sub.as_str().or(sub[0].as_str()) {
            let part = |name: &str| match sub[1].get(name) {
                Some(value) if self.is_hidden(value) => mask::NO_ECHO.to_owned(),
                Some(_) => variable(name),
                None => self.reference(name),
            };
            let mut pieces = format.split("${");
            let start = pieces.next().unwrap_or_default().to_owned();
            pieces.fold(start, |pattern, piece| {
                let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
                pattern + &part(name) + rest
            })
        } else if let Some((separator, parts)) = join[0].as_str().zip(join[1].as_array()) {
            parts.iter().map(|part| self.pattern(part)).join(separator)
        } else if value.is_object() {
            self.reference(value["Ref"].as_str().unwrap_or_default())
        } else {
            text(value)
        };
        match self.is_hidden(value) && !mask::holds_hidden(&pattern) {
            true => mask::NO_ECHO.to_owned(),
            false => pattern,
        }
    }

    fn reference(&self, name: &str) -> String {
        self.parameters.get(name).map_or_else(|| variable(name), |&pattern| pattern.to_owned())
    }
}

fn variable(name: &str) -> String {
    format!("${{{name}}}")
}
