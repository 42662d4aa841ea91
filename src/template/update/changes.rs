//! Follows the changes in one stack through the references between its resources.
//!
//! It starts from no change. Each round can only make a change more likely, so the rounds end.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde_json::Value;

use super::definition::{ALL_PROPERTIES, Change, Compared, Definition, Side, template_property};
use super::sam::{self, Source};
use super::trace::{Dependency, takes_latest_parameter};
use super::{DeployedStack, NewTemplate, replacement};
use crate::catalog::updates;
use crate::model::Likelihood::{self, Maybe, No, Yes};
use crate::model::{ResourceUpdate, StackUpdate, UnknownUpdate};
use crate::template::{Node, Resolver};

pub struct StackChanges<'a> {
    pub deployed: &'a DeployedStack,
    resources: BTreeMap<String, Compared>,
    /// Whether each unknown parameter changes.
    parameters: HashMap<String, Likelihood>,
    tags: Likelihood,
    /// The `Globals` of SAM's implicit APIs.
    api_globals: [Change; 2],
    /// A module or a loop generates resources, so a logical id does not show their source.
    has_other_generators: bool,
    /// Nothing suggests that a generator gives something else, apart from the changes so far.
    generates_the_same: bool,
    /// Of the resources as the templates declare them.
    declared: StackUpdate,
    /// Of the resources that a transform makes. One may have a declared one's logical id.
    generated: StackUpdate,
    /// By logical id, whether each output of a nested stack changes.
    nested_outputs: HashMap<String, HashMap<String, Likelihood>>,
}

impl<'a> StackChanges<'a> {
    pub fn new(
        sides: &[Side; 2],
        deployed: &'a DeployedStack,
        parameters: HashMap<String, Likelihood>,
        tags: Likelihood,
        has_same_inputs: bool,
    ) -> Self {
        let [mut old, mut new] = sides.each_ref().map(|side| Definition::all(side.tracer.template));
        let (mut resources, mut declared) = (BTreeMap::new(), StackUpdate::new());
        for logical_id in old.keys().chain(new.keys()).unique().cloned().collect_vec() {
            let recorded = deployed
                .resources
                .get(&logical_id)
                .map_or(&Value::Null, |resource| &resource.recorded);
            let compared =
                Compared::new(sides, [old.remove(&logical_id), new.remove(&logical_id)], recorded);
            declared.insert(logical_id.clone(), first_update(sides, &compared, deployed));
            resources.insert(logical_id, compared);
        }
        let [globals, all_resources] = ["Globals", "Resources"].map(|name| sections(sides, name));
        let has_module =
            resources.values().any(|resource| resource.resource_type().ends_with("::MODULE"));
        let has_loop = all_resources
            .iter()
            .filter_map(Value::as_object)
            .flatten()
            .any(|(key, _)| key.starts_with("Fn::"));
        let has_same_sections = ["Conditions", "Mappings", "Transform"]
            .iter()
            .all(|name| sections(sides, name).iter().all_equal())
            && globals.iter().all_equal()
            && all_resources.iter().all_equal();
        Self {
            api_globals: ["Api", "HttpApi"].map(|name| {
                Change::of(sides, globals.each_ref().map(|all| &all[name]), &Value::Null)
            }),
            has_other_generators: has_module || has_loop,
            generates_the_same: has_same_inputs
                && has_same_sections
                && !tags.is_possible()
                && !has_module
                && !takes_latest_parameter(&sides[1].tracer.template.text),
            deployed,
            resources,
            parameters,
            tags,
            declared,
            generated: StackUpdate::new(),
            nested_outputs: HashMap::new(),
        }
    }

    /// One round. Returns whether it found more.
    pub fn follow_references(&mut self) -> bool {
        let before = self.state();
        for logical_id in self.resources.keys() {
            if let Some(update) =
                self.declared.get(logical_id).map(|last| self.next_update(logical_id, last))
            {
                self.declared.insert(logical_id.clone(), update);
            }
        }
        self.follow_transforms();
        self.state() != before
    }

    pub fn update_of(&self, logical_id: &str) -> Option<&ResourceUpdate> {
        self.generated.get(logical_id).or_else(|| self.declared.get(logical_id))
    }

    pub fn keeps_id(&self, logical_id: &str) -> bool {
        !self.effect_of(&(logical_id.to_owned(), None)).is_possible()
    }

    /// Whether something that the property refers to may change.
    pub fn refers_to_change(&self, logical_id: &str, property: &str) -> bool {
        let change =
            self.resources.get(logical_id).and_then(|resource| resource.properties.get(property));
        change.is_some_and(|change| self.through_references(change).is_possible())
    }

    pub fn set_outputs(&mut self, nested_stack: &str, outputs: HashMap<String, Likelihood>) {
        self.nested_outputs.insert(nested_stack.to_owned(), outputs);
    }

    /// Whether each of the new template's outputs changes.
    pub fn outputs(&self, sides: &[Side; 2]) -> HashMap<String, Likelihood> {
        let outputs = sections(sides, "Outputs");
        let change_of = |name: &String| {
            let values = outputs.each_ref().map(|all| &all[name]["Value"]);
            (name.clone(), self.likelihood(&Change::of(sides, values, &Value::Null)))
        };
        outputs[1].as_object().into_iter().flat_map(|all| all.keys()).map(change_of).collect()
    }

    /// `resolver` knows only the physical ids that stay.
    pub fn finish(mut self, resolver: &Resolver, local: Option<&NewTemplate>) -> StackUpdate {
        self.declared.append(&mut self.generated);
        for (logical_id, update) in &mut self.declared {
            if let Some(new) =
                self.resources.get(logical_id).and_then(|resource| resource.new.as_ref())
            {
                update.after = resolver.resolve(&new.properties).into();
            }
            update.location = local.map(|local| local.location_of(logical_id));
        }
        self.declared
    }

    fn state(&self) -> Vec<[Likelihood; 5]> {
        let of_update = |update: &ResourceUpdate| {
            [
                update.created,
                update.removed,
                update.replaced,
                update.updated(),
                Likelihood::maybe_if(update.unknown.is_some()),
            ]
        };
        let properties = self
            .declared
            .values()
            .flat_map(|update| update.changed.values())
            .map(|&change| [change; 5]);
        self.declared
            .values()
            .chain(self.generated.values())
            .map(of_update)
            .chain(properties)
            .collect()
    }

    fn next_update(&self, logical_id: &str, last: &ResourceUpdate) -> ResourceUpdate {
        let (resource, mut update) = (&self.resources[logical_id], last.clone());
        let is_in_stack = self.deployed.resources.contains_key(logical_id);
        // Some of SAM's resources are deployed under another logical id.
        let existed = is_in_stack || resource.is_sam() && resource.exists[0] != Some(false);
        if existed && resource.new.is_none() && self.has_other_generators {
            // It may have moved into a loop or a module.
            let unknown = Some(UnknownUpdate::NotInTemplate);
            return ResourceUpdate { replaced: Maybe, unknown, ..update };
        }
        let turns = match resource.exists[1] {
            Some(exists) => (exists != existed).into(),
            None => Likelihood::maybe_if(self.likelihood(&resource.condition).is_possible()),
        };
        *(if existed { &mut update.removed } else { &mut update.created }) = turns;
        if !existed || turns == Yes {
            return update;
        }
        let changes = resource
            .properties
            .iter()
            .map(|(name, change)| (name.clone(), self.likelihood(change)));
        update.changed = changes.filter(|(_, change)| change.is_possible()).collect();
        if update.change_of(ALL_PROPERTIES).is_possible() {
            let unknown = UnknownUpdate::PropertiesFromFunction;
            (update.unknown, update.replaced) = (Some(unknown), update.replaced.max(Maybe));
        }
        if self.tags.is_possible() {
            update.changed.entry("Tags".to_owned()).or_insert(Maybe);
        }
        let replaced = if resource.old.is_none() {
            update.unknown = Some(UnknownUpdate::NotInTemplate);
            Maybe
        } else if resource.is_sam() {
            Likelihood::maybe_if(!is_in_stack && !update.changed.is_empty())
        } else if template_property(&update.resource_type).is_some() {
            No
        } else if resource.has_other_type() {
            Yes
        } else {
            replacement::of(&update, |property| self.refers_to_change(logical_id, property))
        };
        update.replaced = update.replaced.max(replaced);
        update
    }

    /// Renews `generated`, and adds what that shows to `declared`.
    fn follow_transforms(&mut self) {
        let sources = self
            .resources
            .iter()
            .filter(|(_, resource)| resource.is_sam() || resource.has_connectors());
        let sources = sources.map(|(logical_id, compared)| Source {
            logical_id,
            compared,
            update: &self.declared[logical_id],
            connectors: self.likelihood(&compared.connectors),
        });
        let sources = sources.collect_vec();
        let globals =
            Likelihood::of_any(self.api_globals.iter().map(|change| self.likelihood(change)));
        let is_the_same =
            self.generates_the_same && !self.declared.values().any(ResourceUpdate::is_touched);
        let (mut generated, mut edited) = (StackUpdate::new(), Vec::new());
        for (logical_id, resource) in &self.deployed.resources {
            let resource_type = &resource.resource_type;
            let for_events = sam::edited_for_events(logical_id, resource_type, &sources);
            let source = sources
                .iter()
                .find(|source| source.logical_id == logical_id && source.compared.is_sam());
            let mut update = match source {
                Some(source) => source.main_resource(resource_type),
                None if self.declared.contains_key(logical_id) => {
                    edited.extend(for_events.map(|why| (logical_id, why)));
                    continue;
                }
                None => sam::generated(logical_id, resource_type, &sources, globals)
                    .filter(|_| !self.has_other_generators)
                    .unwrap_or_else(|| match is_the_same {
                        true => ResourceUpdate {
                            resource_type: resource_type.clone(),
                            ..<_>::default()
                        },
                        false => {
                            ResourceUpdate::unknown(resource_type, UnknownUpdate::NotInTemplate)
                        }
                    }),
            };
            update.unknown = update.unknown.or(for_events);
            generated.insert(logical_id.clone(), update);
        }
        for (logical_id, why) in edited {
            self.declared.entry(logical_id.clone()).or_default().unknown = Some(why);
        }
        for (logical_id, made) in &generated {
            if let Some(source) = self.declared.get_mut(logical_id) {
                source.replaced = source.replaced.max(made.replaced);
            }
        }
        self.generated = generated;
    }

    fn likelihood(&self, change: &Change) -> Likelihood {
        change.own.max(self.through_references(change))
    }

    fn through_references(&self, change: &Change) -> Likelihood {
        Likelihood::of_any(change.dependencies.iter().map(|dependency| self.effect_of(dependency)))
    }

    /// Whether a `Ref` or an `Fn::GetAtt` gives another value after the deployment.
    fn effect_of(&self, (name, attribute): &Dependency) -> Likelihood {
        if let Some(&change) = self.parameters.get(name) {
            return change;
        }
        let Some(update) = self.update_of(name) else {
            // In the first round, nothing has been generated yet.
            let is_known = name.starts_with("AWS::") || self.deployed.resources.contains_key(name);
            return Likelihood::maybe_if(!is_known);
        };
        let in_place = match attribute.as_ref().and_then(|name| name.strip_prefix("Outputs.")) {
            Some(output)
                if self
                    .deployed
                    .resources
                    .get(name)
                    .is_some_and(|resource| resource.nested_stack_id().is_some()) =>
            {
                self.nested_outputs
                    .get(name)
                    .map_or(No, |outputs| *outputs.get(output).unwrap_or(&Maybe))
            }
            _ => Likelihood::maybe_if(
                update.updated().is_possible()
                    && !updates::survives_update(&update.resource_type, attribute.as_deref()),
            ),
        };
        Likelihood::of_any([update.created, update.removed, update.replaced, in_place])
    }
}

/// With its values, and no change yet.
fn first_update(
    sides: &[Side; 2],
    compared: &Compared,
    deployed: &DeployedStack,
) -> ResourceUpdate {
    let resolve = |side: &Side, definition: &Option<Definition>| {
        definition
            .as_ref()
            .map(|definition| side.resolver.resolve(&definition.properties))
            .unwrap_or_default()
            .into()
    };
    let dependencies = compared.properties.values().flat_map(|change| &change.dependencies);
    ResourceUpdate {
        resource_type: compared.resource_type().to_owned(),
        before: resolve(&sides[0], &compared.old),
        after: resolve(&sides[1], &compared.new),
        refers_to: dependencies
            .filter_map(|(name, _)| deployed.resources.get(name)?.physical_id.clone())
            .collect(),
        ..ResourceUpdate::default()
    }
}

/// A section of the deployed template, and of the new one.
fn sections(sides: &[Side; 2], name: &str) -> [Value; 2] {
    sides
        .each_ref()
        .map(|side| side.tracer.template.section(name).map(Node::value).unwrap_or_default())
}
