//! Evaluates a template's intrinsic functions. Whatever cannot be evaluated becomes unknown.

use std::cell::Cell;
use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{Node, NodeKind, Template, is_function};
use crate::catalog::attributes::{attribute, type_named_by};
use crate::catalog::values::{UNKNOWN, UNKNOWN_SHAPE, holds_unknown, is_unknown, text};
use crate::model::{Scope, StackId};

/// Conditions and attributes can refer to each other in a circle.
const MAX_DEPTH: usize = 128;
/// Nested `Fn::Sub` calls can double a value at each level. This limits the work for one template,
/// counted in bytes produced.
const MAX_WORK: usize = 32 << 20;
const WORK_PER_VALUE: usize = 32;

/// The values that a deployed stack gave its template.
#[derive(Clone, Debug, Default)]
pub struct TemplateInputs {
    pub parameters: HashMap<String, String>,
    /// By logical id.
    pub physical_ids: HashMap<String, String>,
    pub exports: HashMap<String, String>,
}

pub struct Resolver<'a> {
    template: &'a Template,
    stack: &'a StackId,
    scope: Scope,
    inputs: &'a TemplateInputs,
    work_left: Cell<usize>,
    depth: Cell<usize>,
}

impl<'a> Resolver<'a> {
    pub fn new(template: &'a Template, stack: &'a StackId, inputs: &'a TemplateInputs) -> Self {
        let scope = stack.parts().map(|(scope, _)| scope).unwrap_or_default();
        Self { template, stack, scope, inputs, work_left: MAX_WORK.into(), depth: 0.into() }
    }

    /// A resource's properties, resolved.
    pub fn properties(&self, logical_id: &str) -> Value {
        match self.template.resource(logical_id).filter(|it| matches!(it.kind, NodeKind::Map(_))) {
            Some(resource) => match resource.get("Properties") {
                Some(properties) => {
                    let mut resolved = self.node(properties).unwrap_or_else(|| UNKNOWN.into());
                    for (name, value) in resolved.as_object_mut().into_iter().flatten() {
                        if holds_unknown(value)
                            && let Some(id) = self.physical_id_for(name, properties)
                        {
                            *value = id.as_str().into();
                        }
                    }
                    resolved
                }
                None => Map::new().into(),
            },
            None => UNKNOWN.into(),
        }
    }

    /// Any value of the template, resolved.
    pub(super) fn resolve(&self, value: &Value) -> Value {
        self.value(value).unwrap_or_else(|| unknown_for(value).into())
    }

    /// Counts work that is done on this value elsewhere. `None` once the limit is reached.
    pub(super) fn spend_on(&self, value: &Value) -> Option<()> {
        self.spend(WORK_PER_VALUE + value.as_str().map_or(0, str::len))
    }

    /// The physical id of the resource whose attribute a property is, if that can stand for it.
    fn physical_id_for(&self, name: &str, properties: &Node) -> Option<&String> {
        let wanted_type = type_named_by(name)?;
        let function = properties.get(name)?.value();
        let target = function.get("Fn::GetAtt")?;
        let logical_id = target.get(0).unwrap_or(target).as_str()?.split('.').next()?;
        let resource_type = self.template.resource(logical_id)?.get("Type")?.as_str()?;
        self.inputs.physical_ids.get(logical_id).filter(|_| resource_type == wanted_type)
    }

    /// `None` if it is unknown, as in all that follows. `AWS::NoValue` is null.
    fn node(&self, node: &Node) -> Option<Value> {
        // The parser does not expand YAML aliases.
        let is_alias = |node: &Node| matches!(node.kind, NodeKind::Alias(_));
        self.spend(node.span.len())?;
        if node.descendants().any(is_alias) { None } else { self.value(&node.value()) }
    }

    fn spend(&self, work: usize) -> Option<()> {
        let left = self.work_left.get().checked_sub(work);
        self.work_left.set(left.unwrap_or(0));
        left.map(drop)
    }

    fn value(&self, value: &Value) -> Option<Value> {
        let depth = Some(self.depth.get()).filter(|depth| *depth < MAX_DEPTH)?;
        self.spend(WORK_PER_VALUE)?;
        self.depth.set(depth + 1);
        let part = |part| self.resolve(part);
        let resolved = match value {
            Value::Array(elements) => {
                Some(elements.iter().map(part).filter(|it| !it.is_null()).collect())
            }
            Value::Object(members) => match members.iter().find(|(key, _)| is_function(key)) {
                Some((name, argument)) if members.len() == 1 => self.call(name, argument),
                Some(_) => None,
                None => {
                    let members = members.iter().map(|(key, it)| (key.clone(), part(it)));
                    Some(members.filter(|(_, it)| !it.is_null()).collect())
                }
            },
            scalar => Some(scalar.clone()),
        };
        self.depth.set(depth);
        resolved
    }

    /// A value with nothing unknown in it.
    pub(super) fn known(&self, value: &Value) -> Option<Value> {
        self.value(value).filter(|it| !holds_unknown(it))
    }

    fn string(&self, value: &Value) -> Option<String> {
        scalar(&self.known(value)?)
    }

    fn call(&self, function: &str, argument: &Value) -> Option<Value> {
        let arguments = argument.as_array().map_or(&[][..], Vec::as_slice);
        match (function, arguments) {
            ("Ref", _) => self.reference(&self.string(argument)?),
            ("Fn::GetAtt", [resource, name]) => {
                self.attribute(resource.as_str()?, &self.string(name)?)
            }
            ("Fn::GetAtt", _) => {
                let (resource, name) = argument.as_str()?.split_once('.')?;
                self.attribute(resource, name)
            }
            ("Fn::Sub", [pattern, variables]) => self.substitute(pattern.as_str()?, variables),
            ("Fn::Sub", _) => self.substitute(argument.as_str()?, &Value::Null),
            ("Fn::Join", [separator, list]) => {
                let separator = self.string(separator)?;
                let list = self.value(list)?;
                let part = |part: &Value| scalar(part).filter(|part| part != UNKNOWN_SHAPE);
                let parts: Vec<_> = list.as_array()?.iter().map(part).collect::<Option<_>>()?;
                self.spend(parts.iter().map(|part| part.len() + separator.len()).sum())?;
                Some(one_value(parts.join(&separator)))
            }
            ("Fn::Split", [separator, source]) => {
                let (separator, source) = (self.string(separator)?, self.string(source)?);
                self.spend(source.split(&separator).count() * WORK_PER_VALUE)?;
                (!separator.is_empty()).then(|| source.split(&separator).collect())
            }
            ("Fn::Select", [index, list]) => {
                self.value(list)?.get(self.string(index)?.parse::<usize>().ok()?).cloned()
            }
            ("Fn::FindInMap", [map, first, second, ..]) => {
                let map = self.template.section("Mappings")?.get(&self.string(map)?)?;
                self.node(map.get(&self.string(first)?)?.get(&self.string(second)?)?)
            }
            ("Fn::ImportValue", _) => self.input(self.inputs.exports.get(&self.string(argument)?)?),
            ("Fn::If", [name, yes, no]) => {
                self.value(if self.condition(name.as_str()?)? { yes } else { no })
            }
            ("Fn::Equals", [a, b]) => Some((self.string(a)? == self.string(b)?).into()),
            ("Fn::Not", [operand]) => Some((!self.truth(operand)?).into()),
            ("Fn::And" | "Fn::Or", [_, ..]) => {
                // One operand can decide it, even if the others are unknown.
                let decisive = function == "Fn::Or";
                let truths: Vec<_> = arguments.iter().map(|it| self.truth(it)).collect();
                match truths.contains(&Some(decisive)) {
                    true => Some(decisive.into()),
                    false => (!truths.contains(&None)).then(|| (!decisive).into()),
                }
            }
            _ => None,
        }
    }

    pub(super) fn condition(&self, name: &str) -> Option<bool> {
        let definition = self.node(self.template.section("Conditions")?.get(name)?)?;
        self.truth(&definition)
    }

    fn truth(&self, operand: &Value) -> Option<bool> {
        let depth = Some(self.depth.get()).filter(|depth| *depth < MAX_DEPTH)?;
        self.depth.set(depth + 1);
        let truth = match operand.get("Condition").and_then(Value::as_str) {
            Some(name) => self.condition(name),
            None => self.string(operand).and_then(|it| it.parse().ok()),
        };
        self.depth.set(depth);
        truth
    }

    fn input(&self, value: &str) -> Option<Value> {
        self.spend(value.len()).map(|()| value.into())
    }

    fn reference(&self, name: &str) -> Option<Value> {
        if let Some(value) = self.inputs.parameters.get(name) {
            let parameter = self.template.section("Parameters")?.get(name)?;
            let is_list = parameter.get("Type")?.as_str()?.contains("List");
            self.spend(value.len() * if is_list { WORK_PER_VALUE } else { 1 })?;
            return Some(match is_list {
                true if is_unknown(value) => UNKNOWN_SHAPE.into(),
                true => value.split(',').map(str::trim).collect(),
                false => value.as_str().into(),
            });
        }
        self.input(match name {
            "AWS::NoValue" => return Some(Value::Null),
            "AWS::AccountId" => &self.scope.account,
            "AWS::Region" => &self.scope.region,
            "AWS::Partition" => self.scope.partition(),
            "AWS::StackId" => self.stack.as_str(),
            "AWS::StackName" => self.stack.name(),
            "AWS::URLSuffix" => match self.scope.partition() {
                "aws" | "aws-us-gov" => "amazonaws.com",
                "aws-cn" => "amazonaws.com.cn",
                _ => return None,
            },
            _ => self.inputs.physical_ids.get(name)?,
        })
    }

    fn attribute(&self, logical_id: &str, name: &str) -> Option<Value> {
        let resource = self.template.resource(logical_id)?;
        let physical_id = self.inputs.physical_ids.get(logical_id)?;
        let property = |key: &str| {
            let node = resource.get("Properties")?.get(key)?;
            let value = self.node(node).unwrap_or_else(|| UNKNOWN.into());
            (!value.is_null()).then(|| text(&value))
        };
        let resource_type = resource.get("Type")?.as_str()?;
        self.input(&attribute(resource_type, name, physical_id, &self.scope, property)?)
    }

    fn substitute(&self, pattern: &str, variables: &Value) -> Option<Value> {
        let mut pieces = pattern.split("${");
        let mut result = pieces.next()?.to_owned();
        for piece in pieces {
            if let Some(literal) = piece.strip_prefix('!') {
                result.extend(["${", literal]);
                continue;
            }
            let (name, rest) = piece.split_once('}')?;
            let value = match (variables.get(name), name.split_once('.')) {
                (Some(value), _) => self.value(value),
                (None, Some((resource, attribute))) => self.attribute(resource, attribute),
                (None, None) => self.reference(name),
            };
            let value = scalar(&value.unwrap_or(UNKNOWN.into()))?;
            self.spend(value.len() + rest.len())?;
            result.extend([&value, rest]);
        }
        Some(one_value(result))
    }
}

/// Text that is put together from parts, which keeps the known ones.
fn one_value(text: String) -> Value {
    if text == UNKNOWN_SHAPE { UNKNOWN.into() } else { text.into() }
}

/// What stands for a function that could not be evaluated.
fn unknown_for(function: &Value) -> &'static str {
    const GIVE_ONE_VALUE: [&str; 7] =
        ["Ref", "Fn::Base64", "Fn::GetAtt", "Fn::ImportValue", "Fn::Join", "Fn::Select", "Fn::Sub"];
    if GIVE_ONE_VALUE.iter().any(|name| function.get(name).is_some()) {
        UNKNOWN
    } else {
        UNKNOWN_SHAPE
    }
}

fn scalar(value: &Value) -> Option<String> {
    matches!(value, Value::String(_) | Value::Number(_) | Value::Bool(_)).then(|| text(value))
}
