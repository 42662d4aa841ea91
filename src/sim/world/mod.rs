//! The state of the simulated organization, and how it changes over time.

mod change_set;
mod compare;
mod deploy;
mod detection;
mod directory;
mod manual;
mod operation;
mod preferences;
mod resource;
mod service_view;
mod stack;
mod stack_set;
mod stacks;
mod update;

pub use change_set::{PlannedChange, PlannedEdit, ProposedUpdate, StoredChangeSet};
pub use compare::WRITE_ONLY;
pub use detection::StoredDetections;
pub use directory::AccountDirectory;
pub use manual::PUBLIC_GRANT;
pub use operation::{InstanceCheckResult, StoredOperation};
pub use preferences::OperationPreferences;
pub use resource::{DeployedResource, StoredDrift};
pub use service_view::{ServiceResource, ServiceView, items, links_to};
pub use stack::DeployedStack;
pub use stack_set::{DeployedInstance, DeployedStackSet};
pub use stacks::{DeployedStacks, StackKey};

use std::collections::HashMap;

use self::update::ScheduledDeployment;
use super::access::AccessControl;
use super::clock::{Clock, SimulatedTime};
use super::ids::AccountRegion;
use super::{
    AccountCall, Limits, Organization, PublishedMessage, PublishedMetric, ResourceScanBlueprint,
};

/// A resource scan that was started through the API.
pub struct StartedScan {
    pub scope: AccountRegion,
    pub started: SimulatedTime,
    pub token: Option<String>,
}

pub struct World {
    pub clock: Clock,
    pub now: SimulatedTime,
    pub limits: Limits,
    pub access: AccessControl,
    pub directory: AccountDirectory,
    pub stacks: DeployedStacks,
    pub detections: StoredDetections,
    pub stack_sets: Vec<DeployedStackSet>,
    pub change_sets: Vec<StoredChangeSet>,
    pub resource_scans: Vec<ResourceScanBlueprint>,
    pub started_scans: Vec<StartedScan>,
    pub account_calls: Vec<AccountCall>,
    pub metrics: Vec<PublishedMetric>,
    pub messages: Vec<PublishedMessage>,
    pub jobs_held: bool,
    /// Where Cloud Control last found each resource, by scope, type and identifier.
    pub model_places: HashMap<(AccountRegion, String, String), (StackKey, usize)>,
    scheduled: Vec<ScheduledDeployment>,
}

impl World {
    pub fn new(mut organization: Organization, limits: Limits, clock: Clock) -> Self {
        let mut stacks = DeployedStacks::default();
        for stack in std::mem::take(&mut organization.stacks) {
            deploy::deploy(&mut stacks, stack);
        }
        let blueprints = std::mem::take(&mut organization.stack_sets);
        let resource_scans = std::mem::take(&mut organization.resource_scans);
        let account_calls = std::mem::take(&mut organization.calls);
        let mut directory = AccountDirectory::new(organization);
        let stack_sets: Vec<_> = blueprints
            .into_iter()
            .map(|set| DeployedStackSet::deploy(set, &directory, &mut stacks))
            .collect();
        stack_sets
            .iter()
            .flat_map(|set| &set.instances)
            .for_each(|instance| directory.include(&instance.scope));
        stacks.iter().for_each(|stack| directory.include(&stack.scope));
        let mut world = Self {
            clock,
            now: SimulatedTime::default(),
            limits,
            access: AccessControl::default(),
            directory,
            stacks,
            detections: StoredDetections::default(),
            stack_sets,
            change_sets: Vec::new(),
            resource_scans,
            started_scans: Vec::new(),
            account_calls,
            metrics: Vec::new(),
            messages: Vec::new(),
            jobs_held: false,
            model_places: HashMap::new(),
            scheduled: Vec::new(),
        };
        for (key, position) in world.update_attachments() {
            world.stacks[key].repeat_last_check(position);
        }
        world
    }

    pub fn advance_to_now(&mut self) {
        // A thread outside a paused runtime reads an earlier clock than one inside it.
        let now = self.now.max(self.clock.now());
        while let Some(due) = self.next_deployment_at().filter(|due| *due <= now) {
            self.advance_to(due);
            self.start_due_deployments();
        }
        self.advance_to(now);
    }

    /// Finishes the detections, operations and deployments whose end time has passed.
    fn advance_to(&mut self, now: SimulatedTime) {
        self.now = now;
        if !self.jobs_held {
            self.finish_detections();
        }
        for set in &mut self.stack_sets {
            set.advance_to_now(self.now, self.jobs_held, &self.limits, &mut self.stacks);
        }
        self.stacks.finish_deployments(self.now);
    }
}
