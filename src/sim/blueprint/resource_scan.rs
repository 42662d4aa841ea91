//! The blueprint of what a resource scan finds in one region of the home account.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use crate::sim::HOME_REGION;
use crate::sim::clock::SimulatedTime;

/// Besides these resources, a scan finds those of the stacks and the default VPC.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResourceScanBlueprint {
    pub(in crate::sim) region: String,
    /// When the earlier scans started, oldest first.
    #[serde(default)]
    pub(in crate::sim) scanned: Vec<SimulatedTime>,
    /// Each resource in no stack: its type and its primary identifier.
    #[serde(default)]
    pub(in crate::sim) outside_stacks: Vec<(String, BTreeMap<String, String>)>,
    /// Every new scan fails with this reason.
    #[serde(default)]
    pub(in crate::sim) failure: Option<String>,
}

impl Default for ResourceScanBlueprint {
    fn default() -> Self {
        Self { region: HOME_REGION.into(), scanned: vec![], outside_stacks: vec![], failure: None }
    }
}

impl ResourceScanBlueprint {
    pub fn scanned_ago(mut self, age: Duration) -> Self {
        self.scanned.push(SimulatedTime::ago(age));
        self
    }

    pub fn resource(mut self, kind: &str, property: &str, id: &str) -> Self {
        self.outside_stacks.push((kind.into(), [(property.into(), id.into())].into()));
        self
    }

    pub fn new_scans_fail(mut self, reason: &str) -> Self {
        self.failure = Some(reason.into());
        self
    }
}
