//! Describes an estate to the simulator.

use std::time::Duration;

use cfndrift::internal::sim::{self, HOME_REGION};
use serde_json::{Map, Value, json};

use super::{DYNAMIC_REFERENCE, Estate, HIDDEN, MEMBER_ACCOUNT, Resource, STACK_SET};

const FIVE_YEARS: Duration = Duration::from_hours(5 * 365 * 24);

impl Estate {
    pub fn organization(&self) -> sim::Organization {
        let mut organization = sim::Organization::new();
        for (position, stack) in self.stacks.iter().enumerate() {
            let resources = self.resources.iter().filter(|resource| resource.stack == position);
            let mut template = self.template(position);
            let mut blueprint = sim::Stack::new(&stack.name)
                .template(&template.to_string())
                .resources(resources.map(Resource::blueprint))
                .dynamic_reference(DYNAMIC_REFERENCE, "arn:aws:iam::555566668888:root");
            if stack.was_checked {
                blueprint = blueprint.checked();
            }
            if stack.events_lack_properties {
                blueprint = blueprint.events_lack_properties();
            }
            if stack.is_old {
                blueprint = blueprint.created_ago(FIVE_YEARS);
            }
            if !stack.is_instance {
                organization = organization.stack(blueprint);
                continue;
            }
            let mut instance = sim::Instance::new(MEMBER_ACCOUNT, HOME_REGION);
            if stack.was_edited {
                for resource in template["Resources"].as_object_mut().unwrap().values_mut() {
                    resource["Properties"]["DelaySeconds"] = json!(900);
                }
                instance = instance.edited_directly(&template.to_string());
            }
            let set = sim::StackSet::new(STACK_SET, blueprint).instance(instance);
            organization = organization.stack_set(set);
        }
        organization
    }

    pub fn template(&self, stack: usize) -> Value {
        let (mut resources, mut outputs) = (Map::new(), Map::new());
        for resource in self.present().filter(|resource| resource.stack == stack) {
            let Resource { id, kind, properties, .. } = resource;
            resources.insert(id.clone(), json!({ "Type": kind, "Properties": properties }));
            if resource.attached_to.is_none() {
                let output = json!({ "Value": { "Ref": id }, "Export": { "Name": id } });
                outputs.insert(format!("{id}Ref"), output);
            }
        }
        let partner = "arn:aws:iam::555566667777:root";
        json!({
            "Parameters": {
                "Partner": { "Type": "String", "NoEcho": true, "Default": partner },
                "Agent": { "Type": "String", "NoEcho": true, "Default": HIDDEN },
            },
            "Resources": resources,
            "Outputs": outputs,
        })
    }
}

impl Resource {
    pub fn blueprint(&self) -> sim::Resource {
        let mut blueprint = sim::Resource::new(&self.id, self.kind, self.properties.clone());
        if !self.physical_id.is_empty() && !self.is_group_without_vpc() {
            blueprint = blueprint.physical_id(&self.physical_id);
        }
        if self.is_unchecked {
            blueprint = blueprint.unsupported();
        }
        if self.reports_attachments {
            blueprint = blueprint.reports_attachments();
        }
        if self.is_imported {
            blueprint = blueprint.imported();
        }
        if self.predates_default_block {
            blueprint = blueprint.predates_default_block();
        }
        blueprint
    }
}
