//! The blueprint of a stack: its template, its resources and its history.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{HookFailure, ResourceBlueprint};
use crate::sim::clock::SimulatedTime;
use crate::sim::template::StoredTemplate;
use crate::sim::{HOME_ACCOUNT, HOME_REGION};

/// How a DETECTION_FAILED names the resources it failed on.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReasonStyle {
    #[default]
    Json,
    Plain,
}

/// By default it is in the home account and region, a month old, and has never been checked.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StackBlueprint {
    /// For a nested stack, its logical id in the parent.
    pub(in crate::sim) name: String,
    pub(in crate::sim) account: String,
    pub(in crate::sim) region: String,
    pub(in crate::sim) status: Option<String>,
    pub(in crate::sim) status_reason: Option<String>,
    /// Without one, a JSON template is written from the resources.
    pub(in crate::sim) template: Option<StoredTemplate>,
    /// The template with its transforms and modules expanded, if it has any.
    pub(in crate::sim) processed: Option<StoredTemplate>,
    pub(in crate::sim) parameters: BTreeMap<String, String>,
    /// The value behind each `{{resolve:…}}`.
    pub(in crate::sim) dynamic_references: BTreeMap<String, String>,
    pub(in crate::sim) events_lack_properties: bool,
    pub(in crate::sim) tags: BTreeMap<String, String>,
    pub(in crate::sim) resources: Vec<ResourceBlueprint>,
    pub(in crate::sim) nested: Vec<StackBlueprint>,
    pub(in crate::sim) created: SimulatedTime,
    pub(in crate::sim) updated: Option<SimulatedTime>,
    pub(in crate::sim) checked: Option<SimulatedTime>,
    pub(in crate::sim) roll_up: Option<String>,
    pub(in crate::sim) reason_style: ReasonStyle,
    pub(in crate::sim) detection_failure: Option<String>,
    #[serde(skip)]
    pub(in crate::sim) detection_time: Option<Duration>,
    pub(in crate::sim) termination_protection: bool,
    pub(in crate::sim) policy: Option<Value>,
    pub(in crate::sim) hook_failures: Vec<HookFailure>,
    pub(in crate::sim) not_examined: bool,
}

impl Default for StackBlueprint {
    fn default() -> Self {
        Self {
            name: String::new(),
            account: HOME_ACCOUNT.into(),
            region: HOME_REGION.into(),
            status: None,
            status_reason: None,
            template: None,
            processed: None,
            parameters: BTreeMap::new(),
            dynamic_references: BTreeMap::new(),
            events_lack_properties: false,
            tags: BTreeMap::new(),
            resources: Vec::new(),
            nested: Vec::new(),
            created: SimulatedTime::days_ago(30),
            updated: None,
            checked: None,
            roll_up: None,
            reason_style: ReasonStyle::default(),
            detection_failure: None,
            detection_time: None,
            termination_protection: false,
            policy: None,
            hook_failures: Vec::new(),
            not_examined: false,
        }
    }
}

impl StackBlueprint {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn in_account(mut self, account: &str) -> Self {
        self.account = account.into();
        self
    }

    pub fn in_region(mut self, region: &str) -> Self {
        self.region = region.into();
        self
    }

    /// Any `StackStatus`, DELETE_COMPLETE included.
    pub fn status(mut self, status: &str) -> Self {
        self.status = Some(status.into());
        self
    }

    /// The stack has every resource of this YAML or JSON. To describe what happened to one of
    /// them, add it with `ResourceBlueprint::declared`.
    ///
    /// # Panics
    /// If it does not parse.
    pub fn template(mut self, body: &str) -> Self {
        self.template = Some(parse(body));
        self
    }

    /// What the template's transforms and modules expand to; the resources then come from this.
    pub fn processed_template(mut self, body: &str) -> Self {
        self.processed = Some(parse(body));
        self
    }

    pub fn parameter(mut self, key: &str, value: &str) -> Self {
        self.parameters.insert(key.into(), value.into());
        self
    }

    /// The services hold `value` where the template and the events have `reference`, which is
    /// the whole `{{resolve:…}}`.
    pub fn dynamic_reference(mut self, reference: &str, value: &str) -> Self {
        self.dynamic_references.insert(reference.into(), value.into());
        self
    }

    /// Its events have no `ResourceProperties`.
    pub fn events_lack_properties(mut self) -> Self {
        self.events_lack_properties = true;
        self
    }

    pub fn tag(mut self, key: &str, value: &str) -> Self {
        self.tags.insert(key.into(), value.into());
        self
    }

    pub fn resource(self, resource: ResourceBlueprint) -> Self {
        self.resources([resource])
    }

    pub fn resources(mut self, resources: impl IntoIterator<Item = ResourceBlueprint>) -> Self {
        self.resources.extend(resources);
        self
    }

    /// Adds `count` queues that are in sync, `Queue0` onwards.
    pub fn queues(self, count: usize) -> Self {
        self.resources((0..count).map(|number| ResourceBlueprint::queue(&format!("Queue{number}"))))
    }

    /// The child's name becomes its logical id; its stack is `parent-Child-SUFFIX`.
    pub fn nested(mut self, child: Self) -> Self {
        self.nested.push(child);
        self
    }

    /// It has the results of a detection that ran this long ago.
    pub fn checked_ago(mut self, age: Duration) -> Self {
        self.checked = Some(SimulatedTime::ago(age));
        self
    }

    /// It has the results of a detection that ran an hour ago.
    pub fn checked(self) -> Self {
        self.checked_ago(Duration::from_hours(1))
    }

    pub fn created_ago(mut self, age: Duration) -> Self {
        self.created = SimulatedTime::ago(age);
        self
    }

    pub fn updated_ago(mut self, age: Duration) -> Self {
        self.updated = Some(SimulatedTime::ago(age));
        self
    }

    /// Its `StackDriftStatus` is always this, whatever its resources' statuses are.
    pub fn roll_up(mut self, status: &str) -> Self {
        self.roll_up = Some(status.into());
        self
    }

    pub fn reason_style(mut self, style: ReasonStyle) -> Self {
        self.reason_style = style;
        self
    }

    /// Every detection ends as DETECTION_FAILED with exactly this reason, having checked nothing.
    pub fn detection_fails(mut self, reason: &str) -> Self {
        self.detection_failure = Some(reason.into());
        self
    }

    /// Overrides `Limits::job_time`.
    pub fn detection_takes(mut self, time: Duration) -> Self {
        self.detection_time = Some(time);
        self
    }

    pub fn policy(mut self, policy: Value) -> Self {
        self.policy = Some(policy);
        self
    }

    /// A day ago, this Hook rejected an update of the resource.
    pub fn hook_failure(mut self, hook: &str, logical_id: &str, reason: &str) -> Self {
        self.hook_failures.push(HookFailure {
            hook: hook.into(),
            resource: logical_id.into(),
            reason: reason.into(),
            at: SimulatedTime::days_ago(1),
        });
        self
    }

    /// Its parent's change set lists this nested stack, but gives it no change set of its own.
    pub fn not_examined(mut self) -> Self {
        self.not_examined = true;
        self
    }

    pub fn termination_protection(mut self) -> Self {
        self.termination_protection = true;
        self
    }
}

pub(super) fn parse(body: &str) -> StoredTemplate {
    StoredTemplate::try_from(body.to_owned())
        .unwrap_or_else(|error| panic!("bad template: {error}"))
}
