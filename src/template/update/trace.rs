//! Reduces a value to all that it depends on, so that two can be compared without being known.
//!
//! `!GetAtt Table.StreamArn` has no value here. But if both templates have it, and the deployment
//! leaves `Table` alone, it does not change.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::{Value, json};

use crate::catalog::values::{as_text, text};
use crate::template::{Node, Resolver, Template, is_function};

/// Conditions can refer to each other in a circle.
const MAX_DEPTH: usize = 200;
/// An import is among them, because an export cannot change while it is imported.
#[rustfmt::skip]
const REPEATABLE: [&str; 10] = [
    "Fn::Base64", "Fn::Cidr", "Fn::Equals", "Fn::GetAZs", "Fn::ImportValue", "Fn::Join",
    "Fn::Length", "Fn::Select", "Fn::Split", "Fn::ToJsonString",
];

/// The name of a parameter or a resource, and the attribute that is taken from it.
pub type Dependency = (String, Option<String>);

#[derive(Debug, Default)]
pub struct Trace {
    /// With all that is known evaluated, and every scalar as text. Null if there is no value.
    pub expression: Value,
    pub dependencies: BTreeSet<Dependency>,
    /// It can change although its expression and its dependencies stay the same.
    pub is_volatile: bool,
}

/// Its resolver has no physical ids, so that no reference to a resource goes unnoticed.
pub struct Tracer<'a> {
    pub template: &'a Template,
    pub resolver: Resolver<'a>,
}

impl Tracer<'_> {
    pub fn trace(&self, value: &Value) -> Trace {
        let mut trace = Trace::default();
        trace.expression = self.reduce(value, &mut trace, 0);
        trace
    }

    /// Its expression is `"true"` or `"false"` if that is known.
    pub fn trace_condition(&self, name: Option<&Value>) -> Trace {
        self.trace(&name.map_or(json!(true), |name| json!({ "Fn::If": [name, true, false] })))
    }

    fn reduce(&self, value: &Value, trace: &mut Trace, depth: usize) -> Value {
        if depth > MAX_DEPTH || self.resolver.spend_on(value).is_none() {
            trace.is_volatile = true;
            return json!({});
        }
        let mut part = |part| self.reduce(part, trace, depth + 1);
        match value {
            Value::Null => Value::Null,
            Value::Array(elements) => {
                elements.iter().map(part).filter(|part| !part.is_null()).collect()
            }
            Value::Object(members) => match members.iter().exactly_one() {
                Ok((name, argument)) if is_function(name) => match self.resolver.known(value) {
                    Some(known) => as_text(&known),
                    None => self.call(name, argument, trace, depth + 1),
                },
                _ => {
                    let reduced = members.iter().map(|(key, member)| (key.clone(), part(member)));
                    let reduced = reduced.filter(|(_, member)| !member.is_null()).collect();
                    trace.is_volatile |= members.keys().any(|key| is_function(key));
                    reduced
                }
            },
            scalar => {
                trace.is_volatile |= scalar.as_str().is_some_and(takes_latest_parameter);
                as_text(scalar)
            }
        }
    }

    fn call(&self, function: &str, argument: &Value, trace: &mut Trace, depth: usize) -> Value {
        let first = argument.get(0).unwrap_or(argument);
        let reduced = match (function, first.as_str()) {
            ("Ref" | "Fn::GetAtt", Some(name)) => {
                let attribute = argument.get(1).map(|name| self.reduce(name, trace, depth));
                let path =
                    [name.to_owned()].into_iter().chain(attribute.as_ref().map(text)).join(".");
                trace.dependencies.insert(match path.split_once('.') {
                    Some((name, attribute)) => (name.to_owned(), Some(attribute.to_owned())),
                    None => (path.clone(), None),
                });
                return json!({ "Ref": path });
            }
            ("Fn::If", Some(name)) => match self.resolver.condition(name) {
                Some(holds) => {
                    return self.reduce(&argument[if holds { 1 } else { 2 }], trace, depth);
                }
                None => {
                    let [yes, no] = [1, 2].map(|at| self.reduce(&argument[at], trace, depth));
                    json!([self.condition(name, trace, depth), yes, no])
                }
            },
            ("Fn::Sub", Some(pattern)) => {
                let names = pattern.split("${").skip(1).filter(|rest| !rest.starts_with('!'));
                let values = names.filter_map(|rest| rest.split_once('}')).map(|(name, _)| {
                    argument[1].get(name).cloned().unwrap_or_else(|| json!({ "Ref": name }))
                });
                self.reduce(&json!([pattern, values.collect::<Value>()]), trace, depth)
            }
            ("Fn::FindInMap", name) => {
                let all = self.template.section("Mappings");
                let map = name.map_or(all, |name| all?.get(name)).map(Node::value);
                self.reduce(&json!([argument, map]), trace, depth)
            }
            ("Fn::And" | "Fn::Or" | "Fn::Not", _) => {
                let operands = argument.as_array().into_iter().flatten();
                let reduce = |operand: &Value| match operand["Condition"].as_str() {
                    Some(name) => self.condition(name, trace, depth),
                    None => self.reduce(operand, trace, depth),
                };
                operands.map(reduce).collect()
            }
            _ => {
                trace.is_volatile |= !REPEATABLE.contains(&function);
                self.reduce(argument, trace, depth)
            }
        };
        json!({ function: reduced })
    }

    fn condition(&self, name: &str, trace: &mut Trace, depth: usize) -> Value {
        let definition = self.template.section("Conditions").and_then(|all| all.get(name));
        trace.is_volatile |= definition.is_none();
        self.reduce(&json!({ "Fn::And": [definition.map(Node::value)] }), trace, depth)
    }
}

/// Whether it refers to an SSM parameter without a version, which each deployment reads again.
pub fn takes_latest_parameter(text: &str) -> bool {
    const REFERENCE: &str = "{{resolve:ssm:";
    static WITH_VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[^{}]+:[0-9]+\}\}").expect("the pattern is valid"));
    // `Fn::Join` can put a reference together.
    let is_cut_short =
        text.rfind("{{resolve").is_some_and(|start| REFERENCE.starts_with(&text[start..]));
    is_cut_short || text.split(REFERENCE).skip(1).any(|rest| !WITH_VERSION.is_match(rest))
}
