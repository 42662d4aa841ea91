//! Finds where a template uses a `NoEcho` parameter or a reference to a secret.

use itertools::Itertools;
use serde_json::Value;

use super::node::is_function;
use super::secrets::is_no_echo;
use super::{Node, Template};
use crate::catalog::values::text;
use crate::mask;
use crate::model::HiddenProperties;

/// False if the template need not be parsed to know that it hides nothing.
pub fn may_hide_values(template: &str) -> bool {
    template.contains("NoEcho") || mask::holds_hidden(template)
}

/// The names of the parameters in which a stack passes a hidden value to any of its nested stacks.
pub fn hidden_parameters(of_parent: &HiddenProperties) -> Vec<&str> {
    let passed = of_parent.values().filter_map(|it| it["Parameters"].as_object()).flatten();
    let hidden = passed.filter(|(_, value)| mask::holds_hidden(&value.to_string()));
    hidden.map(|(name, _)| name.as_str()).collect()
}

impl Template {
    /// `inherited` are the parameters that count as `NoEcho` without being so declared.
    pub fn hidden_properties(&self, inherited: &[&str]) -> HiddenProperties {
        let entries = |section| self.section(section).into_iter().flat_map(Node::entries);
        let parameters = entries("Parameters")
            .filter(|entry| is_no_echo(&entry.node) || inherited.contains(&&*entry.key));
        let masker = Masker { parameters: parameters.map(|entry| &*entry.key).collect() };
        let hiding = entries("Resources").filter_map(|resource| {
            let properties = resource.node.get("Properties")?.value();
            masker.is_hidden(&properties).then(|| (resource.key.clone(), masker.mask(&properties)))
        });
        hiding.collect()
    }
}

struct Masker<'a> {
    parameters: Vec<&'a str>,
}

impl Masker<'_> {
    fn is_hidden(&self, value: &Value) -> bool {
        let text = value.to_string();
        let is_used = |name: &&str| {
            text.contains(&format!(r#""Ref":"{name}""#)) || text.contains(&variable(name))
        };
        mask::holds_hidden(&text) || self.parameters.iter().any(is_used)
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
                None if self.parameters.contains(&name) => mask::NO_ECHO.to_owned(),
                _ => variable(name),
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
            variable("")
        } else {
            text(value)
        };
        match self.is_hidden(value) && !mask::holds_hidden(&pattern) {
            true => mask::NO_ECHO.to_owned(),
            false => pattern,
        }
    }
}

fn variable(name: &str) -> String {
    format!("${{{name}}}")
}
