//! Compares what two templates say of one resource, as if nothing that it refers to changed.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::{Value, json};

use super::trace::{Dependency, Trace, Tracer};
use crate::catalog::values::{UNKNOWN_SHAPE, as_text, elements, holds_unknown, is_unknown};
use crate::catalog::{sam, updates};
use crate::model::Likelihood;
use crate::template::{Node, Resolver, Template, is_function};

/// The name of all the properties together, where a function gives them.
pub const ALL_PROPERTIES: &str = "Properties";
/// A nested stack's parameters are compared one by one, each under this and its name.
pub const PASSED_PARAMETER: &str = "Parameters/";

/// One of the two templates, with its inputs.
pub struct Side<'a> {
    pub tracer: Tracer<'a>,
    /// It has the physical ids too.
    pub resolver: Resolver<'a>,
}

/// A resource as one template declares it.
#[derive(Debug)]
pub struct Definition {
    pub resource_type: String,
    /// Not resolved. Those of a SAM resource include its `Globals`.
    pub properties: Value,
    /// SAM generates policies from these.
    connectors: Value,
    condition: Option<Value>,
}

/// Whether a value changes for a reason of its own, and what else would change it.
#[derive(Debug, Default)]
pub struct Change {
    pub own: Likelihood,
    pub dependencies: BTreeSet<Dependency>,
}

/// A resource of either template.
#[derive(Debug)]
pub struct Compared {
    pub old: Option<Definition>,
    pub new: Option<Definition>,
    /// Whether the deployed and the new template create it. `None` where that is not known.
    pub exists: [Option<bool>; 2],
    pub condition: Change,
    pub connectors: Change,
    pub properties: BTreeMap<String, Change>,
}

impl Definition {
    pub fn all(template: &Template) -> BTreeMap<String, Self> {
        let globals = template.section("Globals").map(Node::value).unwrap_or_default();
        let entries = template.section("Resources").into_iter().flat_map(Node::entries);
        let define = |resource: Value| {
            let resource_type = resource["Type"].as_str()?.to_owned();
            let own = Some(&resource["Properties"]).filter(|properties| !properties.is_null());
            let mut properties = own.cloned().unwrap_or_else(|| json!({}));
            if let Some(name) = sam::short_name(&resource_type) {
                properties = with_globals(&resource, properties, &globals[name]);
            }
            let (condition, connectors) =
                (resource.get("Condition").cloned(), resource["Connectors"].clone());
            Some(Self { resource_type, properties, connectors, condition })
        };
        entries.filter_map(|entry| Some((entry.key.clone(), define(entry.node.value())?))).collect()
    }

    /// The property that has a nested stack's template.
    pub fn template_property(&self) -> Option<&'static str> {
        template_property(&self.resource_type)
    }

    fn members(&self) -> BTreeMap<String, &Value> {
        let Some(members) = plain_members(&self.properties) else {
            return [(ALL_PROPERTIES.to_owned(), &self.properties)].into();
        };
        let mut members: BTreeMap<_, _> =
            members.map(|(name, value)| (name.clone(), value)).collect();
        if self.template_property().is_some()
            && let Some(passed) = plain_members(&self.properties["Parameters"])
        {
            members.remove("Parameters");
            members
                .extend(passed.map(|(name, value)| (format!("{PASSED_PARAMETER}{name}"), value)));
        }
        members
    }
}

/// A resource's properties over its `Globals`.
fn with_globals(resource: &Value, properties: Value, globals: &Value) -> Value {
    let ignored = elements(&resource["IgnoreGlobals"]);
    let mut inherited = globals.as_object().cloned().unwrap_or_default();
    inherited.retain(|name, _| !ignored.iter().any(|ignored| ignored == "*" || ignored == name));
    merged(&inherited.into(), &properties)
}

/// SAM merges maps and joins lists. Any other value replaces the global one.
fn merged(global: &Value, own: &Value) -> Value {
    if let (Value::Array(global), Value::Array(own)) = (global, own) {
        return global.iter().chain(own).cloned().collect();
    }
    let Some((inherited, members)) = plain_members(global).zip(plain_members(own)) else {
        return own.clone();
    };
    let inherited = inherited.map(|(name, value)| (name.clone(), value.clone()));
    inherited
        .chain(members.map(|(name, value)| (name.clone(), merged(&global[name], value))))
        .collect()
}

pub fn template_property(resource_type: &str) -> Option<&'static str> {
    match resource_type {
        "AWS::CloudFormation::Stack" => Some("TemplateURL"),
        "AWS::Serverless::Application" => Some("Location"),
        _ => None,
    }
}

/// `None` unless it is a map with no function among its keys.
fn plain_members(value: &Value) -> Option<serde_json::map::Iter<'_>> {
    let members = value.as_object()?;
    (!members.keys().any(|key| is_function(key))).then(|| members.iter())
}

impl Compared {
    /// `recorded` are its deployed properties as its drift record has them, or null.
    pub fn new(sides: &[Side; 2], [old, new]: [Option<Definition>; 2], recorded: &Value) -> Self {
        let definitions = [old.as_ref(), new.as_ref()];
        let [before, after] =
            definitions.map(|side| side.map(Definition::members).unwrap_or_default());
        let properties = before.keys().chain(after.keys()).unique().map(|name| {
            let values =
                [&before, &after].map(|side| side.get(name).copied().unwrap_or(&Value::Null));
            let mut change = Change::of(sides, values, &recorded[name]);
            if updates::is_packaged(name) && is_local(values[1]) {
                change.own = change.own.min(Likelihood::Maybe);
            }
            (name.clone(), change)
        });
        let properties = properties.collect();
        let conditions = [0, 1].map(|side| {
            sides[side]
                .tracer
                .trace_condition(definitions[side].and_then(|own| own.condition.as_ref()))
        });
        let exists = [0, 1].map(|side| match definitions[side] {
            Some(_) => conditions[side].expression.as_str()?.parse().ok(),
            None => Some(false),
        });
        Self {
            exists,
            condition: Change::of_traces(conditions, || Likelihood::Maybe),
            connectors: Change::of(
                sides,
                definitions.map(|side| side.map_or(&Value::Null, |own| &own.connectors)),
                &Value::Null,
            ),
            properties,
            old,
            new,
        }
    }

    /// The new type, if it has one.
    pub fn resource_type(&self) -> &str {
        self.new.as_ref().or(self.old.as_ref()).map_or("", |definition| &definition.resource_type)
    }

    /// Whether SAM makes other resources of it.
    pub fn is_sam(&self) -> bool {
        self.old.iter().chain(&self.new).any(|side| {
            sam::short_name(&side.resource_type).is_some() && side.template_property().is_none()
        })
    }

    pub fn has_connectors(&self) -> bool {
        self.old.iter().chain(&self.new).any(|side| !side.connectors.is_null())
    }

    pub fn has_other_type(&self) -> bool {
        self.old.as_ref().is_some_and(|old| old.resource_type != self.resource_type())
    }
}

impl Change {
    pub fn of(sides: &[Side; 2], values: [&Value; 2], recorded: &Value) -> Self {
        let by_value = || {
            let [before, after] =
                [0, 1].map(|side| as_text(&sides[side].resolver.resolve(values[side])));
            if !may_equal(&before, &after) {
                return Likelihood::Yes;
            }
            // A record leaves out write-only properties, so it cannot show that one is absent.
            let is_recorded =
                as_text(recorded) == after && !before.to_string().contains(UNKNOWN_SHAPE);
            let is_same = !holds_unknown(&after) && (before == after || is_recorded);
            Likelihood::maybe_if(!is_same)
        };
        Self::of_traces([0, 1].map(|side| sides[side].tracer.trace(values[side])), by_value)
    }

    fn of_traces([old, new]: [Trace; 2], if_different: impl FnOnce() -> Likelihood) -> Self {
        let own = if old.expression == new.expression { Likelihood::No } else { if_different() };
        Self { own: own.max(Likelihood::maybe_if(new.is_volatile)), dependencies: new.dependencies }
    }
}

/// A path, or nothing where the tool takes the template's own folder. What it holds is not known.
fn is_local(value: &Value) -> bool {
    value.is_null()
        || value.as_str().is_some_and(|text| !text.contains("://") && !text.contains(".dkr.ecr."))
}

/// Whether a deployed and a new value can be the same. Their scalars are text.
pub fn may_equal(before: &Value, after: &Value) -> bool {
    let has_any_length = |list: &[Value]| list.iter().any(|element| element == UNKNOWN_SHAPE);
    match (before, after) {
        (Value::Null, other) | (other, Value::Null) => other.is_null() || other == UNKNOWN_SHAPE,
        (Value::String(text), _) | (_, Value::String(text)) if is_unknown(text) => true,
        (Value::Array(before), Value::Array(after)) => {
            has_any_length(before)
                || has_any_length(after)
                || before.len() == after.len()
                    && before.iter().zip(after).all(|(a, b)| may_equal(a, b))
        }
        (Value::Object(old), Value::Object(new)) => {
            old.keys().chain(new.keys()).all(|key| may_equal(&before[key], &after[key]))
        }
        // `GetTemplate` returns a question mark for each character outside ASCII.
        (Value::String(before), Value::String(after)) => {
            before == after || *before == after.replace(|letter: char| !letter.is_ascii(), "?")
        }
        _ => before == after,
    }
}
