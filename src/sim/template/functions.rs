//! Evaluates `Ref`, `Fn::Sub` and the other intrinsic functions.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{ResourceNames, StoredTemplate, as_text};
use crate::sim::ids::AccountRegion;

/// What the functions of one stack can refer to.
pub struct FunctionContext<'a> {
    pub template: &'a StoredTemplate,
    pub scope: &'a AccountRegion,
    pub stack_name: &'a str,
    pub stack_id: &'a str,
    pub parameters: &'a [(String, String)],
    pub imports: &'a [(String, String)],
    pub resources: HashMap<String, ResourceNames>,
}

impl FunctionContext<'_> {
    /// A function that cannot be evaluated is left as it is written.
    pub fn resolve(&self, value: &Value) -> Value {
        match value {
            Value::Array(items) => {
                items.iter().map(|item| self.resolve(item)).filter(|item| !item.is_null()).collect()
            }
            Value::Object(fields) => (fields.iter().exactly_one().ok())
                .and_then(|(name, argument)| self.call(name, argument))
                .unwrap_or_else(|| {
                    (fields.iter())
                        .map(|(name, field)| (name.clone(), self.resolve(field)))
                        .filter(|(_, field)| !field.is_null())
                        .collect()
                }),
            scalar => scalar.clone(),
        }
    }

    pub fn holds(&self, condition: &str) -> bool {
        self.resolve(&self.template.document()["Conditions"][condition]) == true
    }

    fn call(&self, function: &str, argument: &Value) -> Option<Value> {
        match function {
            "Ref" => return self.reference(argument.as_str()?),
            "Condition" => return Some(self.holds(argument.as_str()?).into()),
            "Fn::If" => {
                let branch = if self.holds(argument[0].as_str()?) { 1 } else { 2 };
                return Some(self.resolve(&argument[branch]));
            }
            _ => {}
        }
        let function = function.strip_prefix("Fn::")?;
        let argument = self.resolve(argument);
        let (first, second) = (&argument[0], &argument[1]);
        Some(match function {
            "GetAtt" => match argument.as_array() {
                Some(steps) => self.attribute(&steps.iter().map(as_text).join("."))?,
                None => self.attribute(argument.as_str()?)?,
            },
            "Sub" => self.substitute(argument.as_str().or(first.as_str())?, second).into(),
            "Join" => second.as_array()?.iter().map(as_text).join(first.as_str()?).into(),
            "Split" => second.as_str()?.split(first.as_str()?).collect(),
            "Select" => second.get(as_text(first).parse::<usize>().ok()?)?.clone(),
            "GetAZs" => json!(["a", "b", "c"].map(|zone| format!("{}{zone}", self.scope.region))),
            "ImportValue" => {
                self.imports.iter().find(|(name, _)| argument == *name)?.1.clone().into()
            }
            "Base64" => BASE64_STANDARD.encode(argument.as_str()?).into(),
            "FindInMap" => (argument.as_array()?.iter())
                .try_fold(&self.template.document()["Mappings"], |map, key| map.get(as_text(key)))?
                .clone(),
            "Equals" => (as_text(first) == as_text(second)).into(),
            "Not" => (*first != true).into(),
            "And" => argument.as_array()?.iter().all(|term| *term == true).into(),
            "Or" => argument.as_array()?.iter().any(|term| *term == true).into(),
            _ => return None,
        })
    }

    fn reference(&self, name: &str) -> Option<Value> {
        Some(match name {
            "AWS::AccountId" => self.scope.account.as_str().into(),
            "AWS::Region" => self.scope.region.as_str().into(),
            "AWS::Partition" => self.scope.partition().into(),
            "AWS::StackName" => self.stack_name.into(),
            "AWS::StackId" => self.stack_id.into(),
            "AWS::URLSuffix" => "amazonaws.com".into(),
            "AWS::NoValue" => Value::Null,
            _ => match self.resources.get(name) {
                Some(resource) => resource.physical_id.as_str().into(),
                None => self.parameter(name)?,
            },
        })
    }

    fn parameter(&self, name: &str) -> Option<Value> {
        let (_, value) = self.parameters.iter().find(|(key, _)| key == name)?;
        let kind =
            self.template.document()["Parameters"][name]["Type"].as_str().unwrap_or_default();
        Some(match kind {
            "Number" => Value::Number(value.parse().ok()?),
            _ if kind == "CommaDelimitedList" || kind.starts_with("List<") => {
                value.split(',').map(str::trim).collect()
            }
            _ => value.as_str().into(),
        })
    }

    fn attribute(&self, path: &str) -> Option<Value> {
        let (resource, attribute) = path.split_once('.')?;
        Some(self.resources.get(resource)?.attribute(attribute, self.scope).into())
    }

    fn substitute(&self, text: &str, variables: &Value) -> String {
        let mut pieces = text.split("${");
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let known = piece.split_once('}').and_then(|(name, rest)| {
                let value = (variables.get(name).cloned())
                    .or_else(|| self.reference(name))
                    .or_else(|| self.attribute(name))?;
                Some(as_text(&value) + rest)
            });
            result += &known.unwrap_or_else(|| format!("${{{}", piece.trim_start_matches('!')));
        }
        result
    }
}
