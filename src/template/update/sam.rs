//! Carries a change of a SAM resource to the resources that the transform generates from it.
//!
//! A generated resource's logical id starts with that of its source. Those that have no one source,
//! such as the implicit API, follow all of them.

use serde_json::Value;

use super::definition::Compared;
use super::replacement;
use crate::catalog::sam::{self, SamType};
use crate::model::{Likelihood, ResourceUpdate, UnknownUpdate};

/// A resource that SAM generates others from, with the changes to its own properties.
pub struct Source<'a> {
    pub logical_id: &'a str,
    pub compared: &'a Compared,
    pub update: &'a ResourceUpdate,
    pub connectors: Likelihood,
}

impl Source<'_> {
    /// The update of the resource that has the same logical id, and this type.
    pub fn main_resource(&self, resource_type: &str) -> ResourceUpdate {
        let sam_type = SamType::creating(self.compared.resource_type(), resource_type);
        let mut update =
            ResourceUpdate { resource_type: resource_type.to_owned(), ..self.update.clone() };
        update.replaced = replacement::of(&update, |_| true);
        update.changed.clear();
        for (name, &change) in &self.update.changed {
            let is_for_others =
                sam::ONLY_FOR_ROLE.iter().chain(&sam::ONLY_FOR_OTHERS).any(|other| other == name);
            if sam_type.is_some_and(|sam_type| sam_type.passes_through(name)) {
                update.changed.insert(name.clone(), change);
            } else if self.is_function() && sam::CODE.contains(&name.as_str()) {
                update.changed.insert("Code".to_owned(), update.change_of("Code").max(change));
            } else if !(self.is_function() && is_for_others) {
                update.unknown = Some(self.doubt());
            }
        }
        let keeps_its_id = self.is_function() || resource_type.ends_with("Api");
        let may_be_replaced =
            update.unknown.is_some() && !keeps_its_id || self.compared.has_other_type();
        update.replaced = update.replaced.max(Likelihood::maybe_if(may_be_replaced));
        if self.compared.has_other_type() {
            update.unknown = Some(self.doubt());
        }
        update
    }

    /// Whether it may change a resource that is generated from it, or from no one source.
    fn changes_generated(&self, resource_type: &str) -> bool {
        let matters = |property: &String| match resource_type {
            _ if !self.compared.is_sam() => false,
            _ if !self.is_function() || sam::follows_function(resource_type) => true,
            "AWS::IAM::Role" => !sam::is_only_for_function(property),
            _ => !sam::is_only_for_function(property) && !sam::ONLY_FOR_ROLE.contains(&&**property),
        };
        let ResourceUpdate { created, removed, replaced, changed, .. } = self.update;
        let is_policy = resource_type.ends_with("Policy") || resource_type.ends_with("Permission");
        Likelihood::of_any([*created, *removed, *replaced]).is_possible()
            || is_policy && self.connectors.is_possible()
            || changed.keys().any(matters)
    }

    /// Whether SAM may write its events into this resource in another way.
    fn edits(&self, logical_id: &str, resource_type: &str) -> bool {
        let definitions = self.compared.old.iter().chain(&self.compared.new);
        let events =
            definitions.filter_map(|definition| definition.properties["Events"].as_object());
        let is_for_it = |event: &Value| {
            let kind = event["Type"].as_str().unwrap_or_default();
            sam::is_edited_for_event(resource_type, kind)
                && (kind.ends_with("Api")
                    || event.to_string().contains(&format!("\"{logical_id}\"")))
        };
        self.compared.is_sam()
            && events.flat_map(|events| events.values()).any(is_for_it)
            && self.changes_generated(resource_type)
    }

    fn is_function(&self) -> bool {
        sam::short_name(self.compared.resource_type()) == Some("Function")
    }

    fn doubt(&self) -> UnknownUpdate {
        UnknownUpdate::Generated(self.logical_id.to_owned())
    }
}

/// The update of a resource that the template does not declare. `None` if SAM is not known to
/// generate it.
pub fn generated(
    logical_id: &str,
    resource_type: &str,
    sources: &[Source],
    globals: Likelihood,
) -> Option<ResourceUpdate> {
    const SHARED: [&str; 4] =
        ["Serverless", "CodeDeployServiceRole", "ApiGatewayDomainName", "RecordSetGroup"];
    let own: Vec<_> =
        sources.iter().filter(|source| logical_id.starts_with(source.logical_id)).collect();
    let is_shared = SHARED.iter().any(|start| logical_id.starts_with(start));
    if own.is_empty() && !is_shared {
        return None;
    }
    let mut candidates = if is_shared { sources.iter().collect() } else { own.clone() };
    candidates.retain(|source| source.changes_generated(resource_type));
    let mut update = match candidates.first() {
        Some(source) => ResourceUpdate::unknown(resource_type, source.doubt()),
        None if is_shared && globals.is_possible() => {
            ResourceUpdate::unknown(resource_type, UnknownUpdate::Generated("Globals".to_owned()))
        }
        None => ResourceUpdate { resource_type: resource_type.to_owned(), ..<_>::default() },
    };
    if !is_shared {
        update.removed = own.iter().map(|source| source.update.removed).min().unwrap_or_default();
    }
    Some(update)
}

/// Why SAM may change a resource for the sake of another's events.
pub fn edited_for_events(
    logical_id: &str,
    resource_type: &str,
    sources: &[Source],
) -> Option<UnknownUpdate> {
    sources.iter().find(|source| source.edits(logical_id, resource_type)).map(Source::doubt)
}
