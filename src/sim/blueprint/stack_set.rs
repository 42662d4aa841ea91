//! The blueprint of a StackSet and its instances.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::stack::parse;
use super::{ResourceBlueprint, StackBlueprint};
use crate::sim::HOME_REGION;
use crate::sim::clock::SimulatedTime;
use crate::sim::template::StoredTemplate;

/// By default it is self-managed by the home account, and has never been checked.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StackSetBlueprint {
    pub(in crate::sim) name: String,
    /// What each instance deploys. Its region and history are the StackSet's own.
    pub(in crate::sim) stack: StackBlueprint,
    pub(in crate::sim) service_managed: bool,
    pub(in crate::sim) managed_execution: bool,
    pub(in crate::sim) instances: Vec<InstanceBlueprint>,
}

impl StackSetBlueprint {
    pub fn new(name: &str, stack: StackBlueprint) -> Self {
        Self { name: name.into(), stack, ..Self::default() }
    }

    pub fn in_region(mut self, region: &str) -> Self {
        self.stack = self.stack.in_region(region);
        self
    }

    /// It belongs to the organization: a delegated administrator needs `CallAs`.
    pub fn service_managed(mut self) -> Self {
        self.service_managed = true;
        self
    }

    /// An operation that meets another is QUEUED rather than refused.
    pub fn managed_execution(mut self) -> Self {
        self.managed_execution = true;
        self
    }

    /// It has the results of a run an hour ago.
    pub fn checked(mut self) -> Self {
        self.stack = self.stack.checked();
        self
    }

    pub fn checked_ago(mut self, age: Duration) -> Self {
        self.stack = self.stack.checked_ago(age);
        self
    }

    pub fn updated_ago(mut self, age: Duration) -> Self {
        self.stack.updated = Some(SimulatedTime::ago(age));
        self
    }

    /// Replaces an earlier instance in the same account and region.
    pub fn instance(self, instance: InstanceBlueprint) -> Self {
        self.instances([instance])
    }

    pub fn instances(mut self, instances: impl IntoIterator<Item = InstanceBlueprint>) -> Self {
        self.instances.extend(instances);
        self
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InstanceBlueprint {
    /// An id, or a name in which `*` may stand for many member accounts.
    pub(in crate::sim) account: String,
    pub(in crate::sim) region: String,
    /// Its `DetailedStatus`.
    pub(in crate::sim) status: String,
    pub(in crate::sim) reason: Option<String>,
    pub(in crate::sim) has_stack: bool,
    pub(in crate::sim) resources: Vec<ResourceBlueprint>,
    pub(in crate::sim) detection_failure: Option<String>,
    pub(in crate::sim) template: Option<StoredTemplate>,
    pub(in crate::sim) overrides: BTreeMap<String, String>,
    pub(in crate::sim) own_parameters: BTreeMap<String, String>,
}

impl Default for InstanceBlueprint {
    fn default() -> Self {
        Self {
            account: String::new(),
            region: HOME_REGION.into(),
            status: "SUCCEEDED".into(),
            reason: None,
            has_stack: true,
            resources: Vec::new(),
            detection_failure: None,
            template: None,
            overrides: BTreeMap::new(),
            own_parameters: BTreeMap::new(),
        }
    }
}

impl InstanceBlueprint {
    pub fn new(account: &str, region: &str) -> Self {
        Self { account: account.into(), region: region.into(), ..Self::default() }
    }

    /// What has happened, in this instance alone, to one of the StackSet's resources.
    pub fn resource(mut self, resource: ResourceBlueprint) -> Self {
        self.resources.push(resource);
        self
    }

    /// Any `DetailedStatus`, such as CANCELLED or SKIPPED_SUSPENDED_ACCOUNT. It keeps its stack.
    pub fn status(mut self, status: &str, reason: &str) -> Self {
        self.status = status.into();
        self.reason = Some(reason.into());
        self
    }

    /// Its creation failed, so it has no stack.
    pub fn failed(mut self, reason: &str) -> Self {
        self.has_stack = false;
        self.status("FAILED", reason)
    }

    /// Every new run fails here, and leaves the instance's last drift status as it is.
    pub fn detection_fails(mut self, reason: &str) -> Self {
        self.detection_failure = Some(reason.into());
        self
    }

    /// The StackSet gives it this value in place of its own.
    pub fn parameter_override(mut self, key: &str, value: &str) -> Self {
        self.overrides.insert(key.into(), value.into());
        self
    }

    /// Its stack was updated directly, with this value.
    pub fn own_parameter(mut self, key: &str, value: &str) -> Self {
        self.own_parameters.insert(key.into(), value.into());
        self
    }

    /// Its stack was updated to this template, which AWS does not count as drift.
    pub fn edited_directly(mut self, template: &str) -> Self {
        self.template = Some(parse(template));
        self
    }
}
