//! Finds another resource whose deployment writes where a finding is, as a new bucket policy does
//! to one that was made by hand.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use crate::assess::live::{Addition, is_given_name, may_match};
use crate::catalog::live;
use crate::catalog::readers::LiveList;
use crate::catalog::values::{canonical_read, has_known_target, leaves};
use crate::diff::embedded;
use crate::model::{
    Declaration, Difference, DifferenceKind, Resource, ResourceUpdate, StackId, StackUpdate,
};

/// The CDK's custom resources that set one property of the resource that they are given.
const PROPERTY_SETTERS: [(&str, &str); 2] = [
    ("Custom::LogRetention", "RetentionInDays"),
    ("Custom::S3BucketNotifications", "NotificationConfiguration"),
];

/// The resources that a deployment touches, each as it was and as it will be.
pub struct Neighbours<'a>(Vec<(Declaration, &'a ResourceUpdate)>);

impl<'a> Neighbours<'a> {
    pub fn new(updates: &'a HashMap<StackId, StackUpdate>) -> Self {
        let mut touched = Vec::new();
        for (stack, resources) in updates.iter().sorted_by_key(|(stack, _)| *stack) {
            for (logical_id, update) in resources.iter().filter(|(_, update)| update.is_touched()) {
                let sides =
                    [(&update.before, !update.created.is_possible()), (&update.after, true)];
                for (properties, _) in
                    sides.into_iter().filter(|(side, is_real)| *is_real && side.is_object())
                {
                    let declaration = Declaration {
                        stack: stack.clone(),
                        logical_id: logical_id.clone(),
                        physical_id: live::UNKNOWN.to_owned(),
                        resource_type: update.resource_type.clone(),
                        properties: Value::clone(properties),
                    };
                    touched.push((declaration, update));
                }
            }
        }
        Self(touched)
    }

    /// The logical id of the first new resource of this type.
    pub fn creating(&self, resource_type: &str) -> Option<&str> {
        let mut created = self.0.iter().filter(|(_, update)| update.created.is_possible());
        let (other, _) = created.find(|(other, _)| other.resource_type == resource_type)?;
        Some(&other.logical_id)
    }

    /// The logical id of the first that may write to this part of the resource.
    pub fn writing(
        &self,
        stack: &StackId,
        resource: &Resource,
        difference: &Difference,
    ) -> Option<&str> {
        let expected = resource.documents().expected.as_deref().and_then(embedded);
        let own = Declaration {
            stack: stack.clone(),
            logical_id: resource.logical_id.clone(),
            physical_id: resource.physical_id.clone()?,
            resource_type: resource.resource_type.clone(),
            properties: expected.unwrap_or_default(),
        };
        let attached_by = live::checking(&own.resource_type);
        let lists = live::lists(&own)
            .filter(|list| attached_by.is_some() || list.contains(difference))
            .collect_vec();
        let keys = match attached_by {
            Some(reader) => reader.keys(&own),
            None => Vec::from_iter(list_item(&own, difference).map(|item| item.key())),
        };
        let writes = |(other, update): &&(Declaration, &ResourceUpdate)| {
            let refers_to_it = update.refers_to.contains(&own.physical_id);
            let Some(reader) = live::attaching(&other.resource_type) else {
                let property = difference.path.keys().next().unwrap_or_default();
                let sets_it = PROPERTY_SETTERS.contains(&(&other.resource_type, property));
                let names_it =
                    || leaves(&other.properties).iter().any(|(_, value)| *value == own.physical_id);
                return is_given_name(other, &own) || sets_it && (refers_to_it || names_it());
            };
            let is_own_list = |list: &LiveList| {
                lists.iter().any(|own| match has_known_target(&list.read) {
                    true => {
                        canonical_read(&own.read) == canonical_read(&list.read)
                            && own.path == list.path
                    }
                    false => refers_to_it && own.path == list.path,
                })
            };
            // A list without keys is written as a whole.
            let is_same_item =
                |key: &Vec<String>| key.is_empty() || keys.iter().any(|own| may_match(key, own));
            reader.lists(other).iter().any(is_own_list)
                && reader.keys(other).iter().any(is_same_item)
        };
        let others = self
            .0
            .iter()
            .filter(|(other, _)| (&other.stack, &other.logical_id) != (stack, &own.logical_id));
        { others }.find(writes).map(|(other, _)| other.logical_id.as_str())
    }
}

/// The item of one of the holder's lists that was added or removed by hand.
fn list_item(holder: &Declaration, difference: &Difference) -> Option<Addition> {
    let Difference { path, expected, actual, .. } = difference.clone();
    match difference.kind {
        DifferenceKind::Remove => Addition::of(
            holder,
            &Difference { path, kind: DifferenceKind::Add, expected: actual, actual: expected },
        ),
        _ => Addition::of(holder, difference),
    }
}
