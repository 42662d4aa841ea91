//! Lets a test change the organization while cfndrift is running.
//!
//! A `stack` is an ARN, a name, or `parent/LogicalId` for a nested stack. Except in `fix`, one
//! that does not exist is a mistake in a test, and panics.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::blueprint::{PropertyEdit, ReadFailure};
use super::clock::SimulatedTime;
use super::ids::AccountRegion;
use super::wire::ApiError;
use super::world::{DeployedResource, DeployedStackSet, OperationPreferences, StackKey, World};
use super::{Denial, Deployment, ManualChange, Simulator, TrailEvent};

impl Simulator {
    /// Makes a live resource match its template. False if there is no such resource.
    pub fn fix(&self, stack_id: &str, logical_id: &str) -> bool {
        self.world(|world| {
            let key = world.stacks.find_anywhere(stack_id)?;
            let resource = world.stacks[key].resource_mut(logical_id)?;
            resource.lag_reads_until(world.now + world.limits.read_lag);
            resource.restore();
            resource.written = world.now;
            world.update_attachments();
            Some(())
        })
        .is_some()
    }

    pub fn stack_id(&self, stack: &str) -> String {
        self.on_stack(stack, |world, key| world.stacks[key].id.clone())
    }

    pub fn physical_id(&self, stack: &str, logical_id: &str) -> String {
        self.on_resource(stack, logical_id, |resource| resource.identity.physical_id.clone())
    }

    /// Sets a live property, named by a JSON pointer; a last step of `-` appends to a list.
    pub fn set(&self, stack: &str, logical_id: &str, path: &str, value: impl Into<Value>) {
        self.change(stack, logical_id, &PropertyEdit::Set(path.into(), value.into()));
    }

    pub fn remove(&self, stack: &str, logical_id: &str, path: &str) {
        self.change(stack, logical_id, &PropertyEdit::Remove(path.into()));
    }

    pub fn delete_resource(&self, stack: &str, logical_id: &str) {
        self.change(stack, logical_id, &PropertyEdit::Delete);
    }

    /// CloudTrail has the event two minutes later.
    pub fn manual(&self, stack: &str, logical_id: &str, change: ManualChange) {
        let now = self.world(|world| world.now);
        self.on_resource(stack, logical_id, |it| it.change_by_hand(&change, now, &Value::clone));
    }

    /// Logs a call on the resource as made now.
    pub fn log_call(&self, stack: &str, logical_id: &str, mut event: TrailEvent) {
        event.at = self.world(|world| world.now);
        self.on_resource(stack, logical_id, |resource| resource.blueprint.trail.push(event));
    }

    /// With a reason, checks of the resource come back UNKNOWN; with none, they work again.
    pub fn set_unreadable(&self, stack: &str, logical_id: &str, reason: Option<&str>) {
        self.on_resource(stack, logical_id, |resource| {
            resource.blueprint.unreadable =
                reason.map(|reason| ReadFailure::Unknown(reason.into()));
        });
    }

    /// The stack is UPDATE_IN_PROGRESS until `finish_deployment`.
    pub fn start_deployment(&self, stack: &str) {
        self.on_stack(stack, |world, key| {
            world.stacks.start_deployment(key, world.now, SimulatedTime::NEVER)
        });
    }

    pub fn finish_deployment(&self, stack: &str) {
        self.on_stack(stack, |world, key| world.stacks[key].finish_deployment(world.now));
    }

    /// Starts the deployment now, or at the time or call that it names.
    pub fn deploy(&self, deployment: Deployment) {
        let stack = deployment.stack.clone();
        self.on_stack(&stack, |world, key| world.schedule(key, deployment));
    }

    /// Starts the deployments that are still waiting for their time or call.
    pub fn start_scheduled_deployments(&self) {
        self.world(World::start_scheduled_deployments);
    }

    /// The time on AWS's clock.
    pub fn now(&self) -> Timestamp {
        self.world(|world| world.clock.timestamp(world.now))
    }

    /// Sets AWS's clock, which then differs from the caller's. Its past moves with it.
    pub fn set_time(&self, time: Timestamp) {
        self.world(|world| world.clock.set(world.now, time));
    }

    pub fn delete_stack(&self, stack: &str) {
        self.on_stack(stack, |world, key| world.stacks.delete(key, world.now));
    }

    /// Someone else starts a detection, which runs for `time`.
    pub fn start_foreign_detection(&self, stack: &str, time: Duration) {
        self.on_stack(stack, |world, key| drop(world.start_detection(key, Vec::new(), Some(time))));
    }

    /// The ARN of an instance's stack, in its member account.
    pub fn instance_stack_id(&self, stack_set: &str, account: &str, region: &str) -> String {
        let scope = AccountRegion::new(account, region);
        let key = self.on_set(stack_set, |set, _| {
            let instance = set.instances.iter().find(|instance| instance.scope == scope);
            instance
                .and_then(|instance| instance.stack)
                .ok_or_else(|| ApiError::validation(format!("no stack in {scope:?}")))
        });
        self.world(|world| world.stacks[key].id.clone())
    }

    /// An UPDATE operation runs until `finish_set_deployment`. Returns its id.
    pub fn start_set_deployment(&self, stack_set: &str) -> String {
        self.on_set(stack_set, DeployedStackSet::start_deployment)
    }

    pub fn finish_set_deployment(&self, stack_set: &str) {
        self.on_set(stack_set, |set, now| {
            set.finish_deployment(now);
            Ok(())
        });
    }

    /// Someone else starts a drift run. Returns its id.
    pub fn start_foreign_set_detection(&self, stack_set: &str) -> String {
        self.on_set(stack_set, |set, now| {
            set.start_drift_run(None, OperationPreferences::all_at_once(), now)
        })
    }

    /// No detection, StackSet run or change set finishes until `release_jobs`, so that a test can
    /// look at work in progress without racing it.
    pub fn hold_jobs(&self) {
        self.world(|world| world.jobs_held = true);
    }

    pub fn release_jobs(&self) {
        self.world(|world| world.jobs_held = false);
    }

    pub fn deny(&self, denial: impl Into<Denial>) {
        self.world(|world| world.access.denials.push(denial.into()));
    }

    /// Lifts a denial that was given to `deny`.
    pub fn allow(&self, denial: impl Into<Denial>) {
        let lifted = denial.into();
        self.world(|world| world.access.denials.retain(|denial| *denial != lifted));
    }

    pub fn allow_everything(&self) {
        self.world(|world| world.access.denials.clear());
    }

    /// Every key is expired until `renew_credentials`.
    pub fn expire_credentials(&self) {
        self.world(|world| world.access.all_expired = true);
    }

    pub fn renew_credentials(&self) {
        self.world(|world| world.access.all_expired = false);
    }

    /// This key stays expired, even after `renew_credentials`.
    pub fn expire_key(&self, access_key: &str) {
        self.world(|world| world.access.expired_keys.push(access_key.into()));
    }

    /// AWS does not know this key.
    pub fn reject_key(&self, access_key: &str) {
        self.world(|world| world.access.invalid_keys.push(access_key.into()));
    }

    fn change(&self, stack: &str, logical_id: &str, change: &PropertyEdit) {
        let (now, settled) = self.world(|world| (world.now, world.now + world.limits.read_lag));
        self.on_resource(stack, logical_id, |resource| {
            resource.lag_reads_until(settled);
            resource.apply(change);
            resource.written = now;
        });
        self.world(World::update_attachments);
    }

    fn on_set<T>(
        &self,
        name: &str,
        act: impl FnOnce(&mut DeployedStackSet, SimulatedTime) -> Result<T, ApiError>,
    ) -> T {
        self.world(|world| {
            match world.stack_sets.iter_mut().find(|set| set.blueprint.name == name) {
                Some(set) => {
                    act(set, world.now).unwrap_or_else(|error| panic!("{name}: {}", error.message))
                }
                None => panic!("the simulator has no StackSet {name}"),
            }
        })
    }

    fn on_stack<T>(&self, stack: &str, act: impl FnOnce(&mut World, StackKey) -> T) -> T {
        self.world(|world| match world.stacks.find_anywhere(stack) {
            Some(key) => act(world, key),
            None => panic!("the simulator has no stack {stack}"),
        })
    }

    fn on_resource<T>(
        &self,
        stack: &str,
        id: &str,
        act: impl FnOnce(&mut DeployedResource) -> T,
    ) -> T {
        self.on_stack(stack, |world, key| match world.stacks[key].resource_mut(id) {
            Some(resource) => act(resource),
            None => panic!("the simulated stack {stack} has no resource {id}"),
        })
    }
}
