//! What people and Hooks did: CloudTrail's events, and the Hooks that guard deployments.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::sim::clock::SimulatedTime;

/// How a call reached AWS.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    #[default]
    Console,
    Cli,
    /// A service on the caller's behalf, such as `cloudformation.amazonaws.com`.
    Service(String),
}

/// Under which `ResourceName` CloudTrail finds an event. Services differ.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IndexedBy {
    #[default]
    PhysicalId,
    Arn,
    Nothing,
}

/// One call on a resource, as CloudTrail recorded it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrailEvent {
    pub(in crate::sim) name: String,
    pub(in crate::sim) at: SimulatedTime,
    /// `Role/session`, or the name of an IAM user.
    pub(in crate::sim) by: String,
    pub(in crate::sim) via: Via,
    pub(in crate::sim) request: Value,
    pub(in crate::sim) error: Option<String>,
    pub(in crate::sim) indexed_by: IndexedBy,
}

impl TrailEvent {
    /// A console call by `Admin/oncall`. `request` may use `Ref` and the other functions.
    pub fn new(name: &str, age: Duration, request: Value) -> Self {
        Self { name: name.into(), at: SimulatedTime::ago(age), request, ..Self::default() }
            .by("Admin/oncall")
    }

    /// `Role/session`, or the name of an IAM user.
    pub fn by(mut self, principal: &str) -> Self {
        self.by = principal.into();
        self
    }

    pub fn via(mut self, via: Via) -> Self {
        self.via = via;
        self
    }

    pub fn failed(mut self, error_code: &str) -> Self {
        self.error = Some(error_code.into());
        self
    }

    pub fn indexed_by(mut self, index: IndexedBy) -> Self {
        self.indexed_by = index;
        self
    }
}

/// A call in the home account that is logged on no resource of a stack.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccountCall {
    pub(in crate::sim) region: Option<String>,
    pub(in crate::sim) service: String,
    pub(in crate::sim) event: TrailEvent,
    /// It has been repeated ever since.
    pub(in crate::sim) every_seconds: Option<u64>,
}

impl AccountCall {
    /// In the home region. `service` is the event source without its domain.
    pub fn new(service: &str, event: TrailEvent) -> Self {
        Self { region: None, service: service.into(), event, every_seconds: None }
    }

    pub fn in_region(mut self, region: &str) -> Self {
        self.region = Some(region.into());
        self
    }

    pub fn repeated_every(mut self, interval: Duration) -> Self {
        self.every_seconds = Some(interval.as_secs());
        self
    }
}

/// A Hook that runs before resources of some types are provisioned.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookBlueprint {
    pub(in crate::sim) name: String,
    /// FAIL or WARN.
    pub(in crate::sim) mode: String,
    pub(in crate::sim) types: Vec<String>,
}

/// A time when a Hook rejected one of a stack's resources.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookFailure {
    pub(in crate::sim) hook: String,
    pub(in crate::sim) resource: String,
    pub(in crate::sim) reason: String,
    pub(in crate::sim) at: SimulatedTime,
}
