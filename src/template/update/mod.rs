//! Works out which resources a deployment would touch, as CloudFormation does: from the deployed
//! template and the new one, with no regard to drift.
//!
//! 1. `parameters` gives each side its values.
//! 2. `definition` compares each property through its `trace`, which also names what it refers to.
//! 3. `changes` follows those references until nothing more changes: a `replacement` gives a new
//!    id, and `sam` carries a change to the resources that it generates.
//! 4. `stack` does the same for each nested stack, whose outputs may start another round.
//!
//! Whatever cannot be worked out is [`Likelihood::Maybe`](crate::model::Likelihood), never `No`.

mod changes;
mod definition;
mod parameters;
mod replacement;
mod sam;
mod stack;
mod trace;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;

pub use self::parameters::{Argument, Arguments};
use super::{Node, Template};
use crate::catalog::values::{leaves, parsed, text};
use crate::model::{Stack, StackId, StackUpdate, TemplateLocation};

/// A stack, with the template that it was given before any transform.
pub struct DeployedStack {
    template: Template,
    parameters: HashMap<String, String>,
    /// By logical id.
    resources: BTreeMap<String, DeployedResource>,
}

struct DeployedResource {
    resource_type: String,
    physical_id: Option<String>,
    /// Its properties as its drift record has them, or null.
    recorded: Value,
}

impl DeployedResource {
    fn nested_stack_id(&self) -> Option<StackId> {
        definition::template_property(&self.resource_type)?;
        self.physical_id.as_deref().map(StackId::new)
    }
}

impl DeployedStack {
    pub fn new(stack: &Stack, template: Template, parameters: HashMap<String, String>) -> Self {
        let resources = stack.resources.iter().map(|resource| {
            let recorded =
                resource.record().and_then(|record| record.documents.expected.as_deref());
            let deployed = DeployedResource {
                resource_type: resource.resource_type.clone(),
                physical_id: resource.physical_id.clone(),
                recorded: recorded.map(|text| parsed(&text.into())).unwrap_or_default(),
            };
            (resource.logical_id.clone(), deployed)
        });
        let template = template.without_aliases().unwrap_or(template);
        Self { template, parameters, resources: resources.collect() }
    }
}

/// A local template, with those of its nested stacks that are local too.
pub struct NewTemplate {
    template: Template,
    file: Arc<str>,
    /// Where the file has each resource, and the section of them all.
    lines: (HashMap<String, usize>, usize),
    /// By logical id.
    pub nested: BTreeMap<String, Arc<Self>>,
}

/// What a template says of where a nested stack's template is.
pub struct NestedSource {
    pub logical_id: String,
    /// Relative to the template's folder.
    pub path: Option<String>,
    /// The template has the address of an upload, and `path` is only where that came from.
    pub is_uploaded: bool,
    /// The last part of its URL.
    pub object_name: Option<String>,
}

impl NewTemplate {
    pub fn new(file: &str, template: Template) -> Self {
        let breaks: Vec<_> = template.text.match_indices('\n').map(|(at, _)| at).collect();
        let line = |offset| breaks.partition_point(|&at| at < offset) + 1;
        let section = template.root.entry("Resources");
        let resources = section.into_iter().flat_map(|section| section.node.entries());
        let lines = (
            resources.map(|resource| (resource.key.clone(), line(resource.start))).collect(),
            section.map_or(1, |section| line(section.start)),
        );
        let template = template.without_aliases().unwrap_or(template);
        Self { template, file: file.into(), lines, nested: BTreeMap::new() }
    }

    pub fn template(&self) -> &Template {
        &self.template
    }

    pub fn file(&self) -> &str {
        &self.file
    }

    pub fn parameter_names(&self) -> impl Iterator<Item = &str> + Clone {
        let parameters = self.template.section("Parameters").into_iter().flat_map(Node::entries);
        parameters.map(|parameter| parameter.key.as_str())
    }

    pub fn nested_sources(&self) -> Vec<NestedSource> {
        let source = |(logical_id, resource_type): (&str, &str)| {
            let property = definition::template_property(resource_type)?;
            let resource = self.template.resource(logical_id)?.value();
            let url = &resource["Properties"][property];
            let path = url.as_str().filter(|text| !text.contains("://") && !text.contains("{{"));
            let names = leaves(url).into_iter().filter_map(|(_, part)| {
                part.rsplit('/').next().filter(|name| name.ends_with(".json")).map(str::to_owned)
            });
            Some(NestedSource {
                logical_id: logical_id.to_owned(),
                path: path
                    .map(str::to_owned)
                    .or(resource["Metadata"].get("aws:asset:path").map(text)),
                is_uploaded: path.is_none(),
                object_name: { names }.next(),
            })
        };
        self.template.resource_types().filter_map(source).collect()
    }

    /// For a generated resource it is that of its likely source, and for a removed one the section's.
    fn location_of(&self, logical_id: &str) -> TemplateLocation {
        let (resources, section) = &self.lines;
        let shortest = if self.template.transforms().is_empty() { logical_id.len() } else { 1 };
        let line = (shortest..=logical_id.len())
            .rev()
            .find_map(|end| resources.get(logical_id.get(..end)?));
        TemplateLocation { file: self.file.clone(), line: *line.unwrap_or(section) }
    }
}

/// The updates of `root` and of the stacks that are nested in it, as far as `deployed` has them.
pub fn compare(
    root: &StackId,
    new: &NewTemplate,
    arguments: &Arguments,
    deployed: &HashMap<StackId, DeployedStack>,
) -> HashMap<StackId, StackUpdate> {
    stack::compare(root, stack::Target::Local(new), arguments, deployed, 0).updates
}
