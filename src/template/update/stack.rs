//! Compares one stack, and through it those that are nested in it.

use std::collections::{BTreeMap, HashMap};
use std::mem::{Discriminant, discriminant};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::changes::StackChanges;
use super::definition::{PASSED_PARAMETER, Side, template_property};
use super::parameters::{Argument, Arguments, Parameters};
use super::trace::Tracer;
use super::{DeployedStack, NewTemplate};
use crate::catalog::sam;
use crate::catalog::values::{UNKNOWN, text};
use crate::model::{Likelihood, ResourceUpdate, StackId, StackUpdate, UnknownUpdate};
use crate::template::{Node, Resolver, Template, TemplateInputs};

/// Far beyond CloudFormation's nesting.
const DEEPEST: usize = 32;

/// What becomes of a stack's template.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Local(&'a NewTemplate),
    Unchanged,
    NotLocal,
    Removed,
}

#[derive(Default)]
pub struct Outcome {
    /// Of the stack and of those that are nested in it.
    pub updates: HashMap<StackId, StackUpdate>,
    /// Whether each output changes. One that is missing may.
    outputs: HashMap<String, Likelihood>,
}

pub fn compare(
    id: &StackId,
    target: Target,
    arguments: &Arguments,
    all: &HashMap<StackId, DeployedStack>,
    depth: usize,
) -> Outcome {
    let Some(deployed) = all.get(id).filter(|_| depth < DEEPEST) else { return Outcome::default() };
    let (local, new) = match target {
        Target::Local(local) => (Some(local), &local.template),
        _ => (None, &deployed.template),
    };
    let templates = [&deployed.template, new];
    let unknown = match target {
        Target::NotLocal => Some(UnknownUpdate::NestedTemplateNotLocal),
        _ => templates.into_iter().find_map(macro_in).map(UnknownUpdate::Macro),
    };
    if unknown.is_some() || matches!(target, Target::Removed) {
        return Outcome {
            updates: all_alike(id, unknown, local, all, depth),
            ..Outcome::default()
        };
    }

    let Parameters { before, after, changes } =
        Parameters::new(templates, &deployed.parameters, arguments);
    let has_same_inputs = before == after && !changes.values().any(|change| change.is_possible());
    let inputs = [before, after].map(|parameters| TemplateInputs { parameters, ..<_>::default() });
    let with_ids = inputs
        .clone()
        .map(|inputs| TemplateInputs { physical_ids: physical_ids(deployed), ..inputs });
    let sides = [0, 1].map(|side| Side {
        tracer: Tracer {
            template: templates[side],
            resolver: Resolver::new(templates[side], id, &inputs[side]),
        },
        resolver: Resolver::new(templates[side], id, &with_ids[side]),
    });
    let mut changes = StackChanges::new(&sides, deployed, changes, arguments.tags, has_same_inputs);
    let mut nested = BTreeMap::new();
    loop {
        while changes.follow_references() {}
        if !compare_nested(&mut changes, &mut nested, local, all, depth) {
            break;
        }
    }

    // The new id of a resource that is replaced is not known.
    let [_, mut remaining] = with_ids.clone();
    remaining.physical_ids.retain(|name, _| changes.keeps_id(name));
    let outputs = changes.outputs(&sides);
    let own = changes.finish(&Resolver::new(new, id, &remaining), local);
    let nested = nested.into_values().flat_map(|compared| compared.updates);
    Outcome { updates: nested.chain([(id.clone(), own)]).collect(), outputs }
}

/// A nested stack as it was last compared.
struct ComparedNested<'a> {
    target: Discriminant<Target<'a>>,
    arguments: Arguments,
    updates: HashMap<StackId, StackUpdate>,
}

/// Compares each nested stack that is now passed something else. Returns whether there was one.
fn compare_nested<'a>(
    changes: &mut StackChanges,
    known: &mut BTreeMap<String, ComparedNested<'a>>,
    local: Option<&'a NewTemplate>,
    all: &HashMap<StackId, DeployedStack>,
    depth: usize,
) -> bool {
    let mut has_compared = false;
    for (logical_id, resource) in &changes.deployed.resources {
        let Some((id, update)) = resource.nested_stack_id().zip(changes.update_of(logical_id))
        else {
            continue;
        };
        let target = target_of(
            update,
            local.and_then(|local| local.nested.get(logical_id)).map(|nested| &**nested),
        );
        let arguments = arguments_of(update, |name| changes.refers_to_change(logical_id, name));
        let is_known = |last: &ComparedNested<'a>| {
            last.target == discriminant(&target) && last.arguments == arguments
        };
        if !known.get(logical_id).is_some_and(is_known) {
            let Outcome { updates, outputs } = compare(&id, target, &arguments, all, depth + 1);
            changes.set_outputs(logical_id, outputs);
            known.insert(
                logical_id.clone(),
                ComparedNested { target: discriminant(&target), arguments, updates },
            );
            has_compared = true;
        }
    }
    has_compared
}

/// CloudFormation fetches a nested template at each update, so the same address gives the same
/// template only if it has a version, or a hash in its file name.
fn target_of<'a>(update: &ResourceUpdate, local: Option<&'a NewTemplate>) -> Target<'a> {
    static FIXED_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("[0-9a-f]{32}[^/]*$|SemanticVersion|versionId=").expect("the pattern is valid")
    });
    let property = template_property(&update.resource_type).unwrap_or_default();
    let is_unclear = update.removed.is_possible()
        || update.unknown.is_some()
        || update.change_of("Parameters").is_possible();
    let is_fixed = update.after.is_null() || FIXED_ADDRESS.is_match(&text(&update.after[property]));
    match local {
        _ if update.removed == Likelihood::Yes => Target::Removed,
        _ if is_unclear => Target::NotLocal,
        Some(local) => Target::Local(local),
        None if is_fixed && !update.change_of(property).is_possible() => Target::Unchanged,
        None => Target::NotLocal,
    }
}

fn arguments_of(update: &ResourceUpdate, refers_to_change: impl Fn(&str) -> bool) -> Arguments {
    let [before, after] = [&update.before, &update.after].map(|side| &side["Parameters"]);
    let names = [before, after].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let argument = |name: &String| {
        let property = format!("{PASSED_PARAMETER}{name}");
        let value = after.get(name).map(|value| {
            if refers_to_change(&property) { UNKNOWN.to_owned() } else { text(value) }
        });
        (name.clone(), Argument { value, change: update.change_of(&property) })
    };
    Arguments {
        parameters: names.map(argument).collect(),
        resets_others: update.after.is_object() && !after.is_string(),
        tags: update.change_of("Tags"),
    }
}

/// The same for every resource of a stack and of those nested in it: `unknown`, or else removed.
fn all_alike(
    id: &StackId,
    unknown: Option<UnknownUpdate>,
    local: Option<&NewTemplate>,
    all: &HashMap<StackId, DeployedStack>,
    depth: usize,
) -> HashMap<StackId, StackUpdate> {
    let (mut updates, mut own) = (HashMap::new(), StackUpdate::new());
    for (logical_id, resource) in
        all.get(id).filter(|_| depth < DEEPEST).into_iter().flat_map(|stack| &stack.resources)
    {
        let mut update = match unknown.clone() {
            Some(why) => ResourceUpdate::unknown(&resource.resource_type, why),
            None => ResourceUpdate { removed: Likelihood::Yes, ..ResourceUpdate::default() },
        };
        update.location = local.map(|local| local.location_of(logical_id));
        own.insert(logical_id.clone(), update);
        if let Some(nested) = resource.nested_stack_id() {
            updates.extend(all_alike(&nested, unknown.clone(), None, all, depth + 1));
        }
    }
    updates.insert(id.clone(), own);
    updates
}

/// A transform whose effect cannot be followed.
fn macro_in(template: &Template) -> Option<String> {
    const INCLUDE: &str = "Fn::Transform";
    let is_known = |name: &String| {
        name == sam::TRANSFORM
            || name == "AWS::LanguageExtensions"
            || name.starts_with("AWS::SecretsManager-")
    };
    let includes =
        |node: &Node| node.function.as_deref() == Some(INCLUDE) || node.get(INCLUDE).is_some();
    // Inside a resource's properties it can change only that resource.
    let resources = template.section("Resources").into_iter();
    let resources =
        resources.flat_map(|all| all.entries().iter().map(|entry| &entry.node).chain([all]));
    let inputs =
        ["Conditions", "Globals", "Mappings"].into_iter().filter_map(|name| template.section(name));
    let has_include =
        inputs.flat_map(Node::descendants).chain(resources).chain([&template.root]).any(includes);
    template
        .transforms()
        .into_iter()
        .find(|name| !is_known(name))
        .or(has_include.then(|| INCLUDE.to_owned()))
}

fn physical_ids(stack: &DeployedStack) -> HashMap<String, String> {
    stack
        .resources
        .iter()
        .filter_map(|(name, resource)| Some((name.clone(), resource.physical_id.clone()?)))
        .collect()
}
