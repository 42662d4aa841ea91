//! Joins replies by their own times, so that a slow page cannot undo a newer re-check.

use std::mem;

use super::{Inventory, Reading, Resource, ResourceDrift, Stack};

/// The CDK's telemetry marker appears in inventories, but nothing exists that could drift.
const NOT_A_RESOURCE: &str = "AWS::CDK::Metadata";

impl Stack {
    /// The better reading decides which resources there are; the newer record, what each is.
    pub(super) fn merge_inventory(&mut self, inventory: Inventory) {
        let Inventory { reading, mut resources } = inventory;
        resources.retain(|resource| resource.resource_type != NOT_A_RESOURCE);
        if Some(reading) >= self.reading {
            resources.sort_by(|a, b| a.logical_id.cmp(&b.logical_id));
            // A repeated page repeats resources; keep the newest record of each.
            resources.dedup_by(|later, kept| {
                let same = later.logical_id == kept.logical_id;
                if same {
                    kept.absorb(mem::take(later));
                }
                same
            });
            resources.shrink_to_fit();
            mem::swap(&mut self.resources, &mut resources);
            self.reading = Some(reading);
        }
        for resource in resources {
            self.merge_resource(resource);
        }
    }

    pub(super) fn merge_resource(&mut self, resource: Resource) {
        match self.position(&resource.logical_id) {
            Ok(at) => {
                if let Some(known) = self.resources.get_mut(at) {
                    known.absorb(resource);
                }
            }
            Err(at) if outlives(&resource, self.reading) => self.resources.insert(at, resource),
            Err(_) => {}
        }
    }
}

/// Whether a resource that the reading lacks was seen after it, and so was added, not removed.
fn outlives(resource: &Resource, reading: Option<Reading>) -> bool {
    let seen_at = resource.record.as_ref().map(|record| record.read_at);
    seen_at.is_some() && seen_at > reading.map(|reading| reading.read_at)
}

impl Resource {
    fn absorb(&mut self, other: Self) {
        let is_news =
            |record: &ResourceDrift| self.record.as_ref().is_none_or(|it| record.is_newer_than(it));
        if other.record.as_ref().is_some_and(is_news) {
            self.record = other.record;
            self.stated_gap = other.stated_gap;
        } else if self.record.is_none() && self.stated_gap.is_none() {
            self.stated_gap = other.stated_gap;
        }
    }
}
