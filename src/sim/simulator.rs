//! Creates a simulated AWS, sets its limits and faults, and lists the calls that it received.

use std::fmt;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use super::clock::Clock;
use super::faults::FaultInjector;
use super::gateway::Gateway;
use super::world::World;
use super::{
    Fault, Faults, Limits, Organization, PublishedMessage, PublishedMetric, ReceivedCall, Via, demo,
};

type DeferredStart = Box<dyn FnOnce() -> Mutex<Gateway> + Send>;

/// A simulated AWS. Clones share it.
#[derive(Clone)]
pub struct Simulator(Arc<LazyLock<Mutex<Gateway>, DeferredStart>>);

impl Simulator {
    pub fn new(organization: Organization) -> Self {
        let simulator = Self::deferred(|| organization, Limits::default());
        LazyLock::force(&simulator.0);
        simulator
    }

    /// The organization in `assets/demo`. It is read at the first call, so that a dashboard can
    /// draw its first frame meanwhile.
    pub fn demo() -> Self {
        Self::deferred(demo::organization, demo::limits())
    }

    fn deferred(blueprint: impl FnOnce() -> Organization + Send + 'static, limits: Limits) -> Self {
        let clock = Clock::start();
        let deploy: DeferredStart =
            Box::new(move || Mutex::new(Gateway::new(World::new(blueprint(), limits, clock))));
        Self(Arc::new(LazyLock::new(deploy)))
    }

    pub fn with_limits(self, limits: Limits) -> Self {
        self.set_limits(limits);
        self
    }

    pub fn set_limits(&self, limits: Limits) {
        self.world(|world| world.limits = limits);
    }

    pub fn with_faults(self, faults: Faults) -> Self {
        self.set_faults(faults);
        self
    }

    /// Also forgets the faults that were injected.
    pub fn set_faults(&self, faults: Faults) {
        self.gateway().injector = FaultInjector::new(faults);
    }

    /// The next `times` calls of `action` get `fault`.
    pub fn inject(&self, action: &str, fault: Fault, times: usize) {
        self.gateway().injector.script(action, fault, times);
    }

    /// Calls of `action` that name `target` get this result, for a reply that was seen elsewhere.
    pub fn answer(&self, action: &str, target: &str, result: serde_json::Value) {
        self.gateway().recorded_replies.push((action.into(), target.into(), result));
    }

    /// The stored drift records of every stack, as `DescribeStackResourceDrifts` gives them. The
    /// demo makes up its history from these, without a call.
    pub fn stored_records(&self) -> Vec<serde_json::Value> {
        self.world(|world| super::services::stored_records(world))
    }

    /// When someone first changed the resource outside CloudFormation. The demo's history agrees.
    pub fn first_changed_at(&self, stack_id: &str, logical_id: &str) -> Option<Timestamp> {
        self.world(|world| {
            let resource = world.stacks[world.stacks.by_id(stack_id)?].resource(logical_id).ok()?;
            let events = resource.blueprint.trail.iter().filter(|event| event.error.is_none());
            let by_stack = |via: &Via| matches!(via, Via::Service(name) if name.starts_with("cloudformation."));
            let times = events.filter(|event| !by_stack(&event.via)).map(|event| event.at);
            Some(world.clock.timestamp(times.min()?))
        })
    }

    pub fn parent_of(&self, stack_id: &str) -> Option<String> {
        self.world(|world| world.stacks[world.stacks.find_anywhere(stack_id)?].parent_id.clone())
    }

    /// The calls received, oldest first.
    pub fn calls(&self) -> Vec<ReceivedCall> {
        self.gateway().calls.iter().cloned().collect()
    }

    /// The same, and forgets them.
    pub fn take_calls(&self) -> Vec<ReceivedCall> {
        self.gateway().calls.drain(..).collect()
    }

    pub fn calls_to(&self, action: &str) -> Vec<ReceivedCall> {
        self.gateway().calls.iter().filter(|call| call.action == action).cloned().collect()
    }

    pub fn metrics(&self) -> Vec<PublishedMetric> {
        self.world(|world| world.metrics.clone())
    }

    pub fn messages(&self) -> Vec<PublishedMessage> {
        self.world(|world| world.messages.clone())
    }

    /// The ARNs of the change sets that exist, nested ones included.
    pub fn change_sets(&self) -> Vec<String> {
        self.world(|world| world.change_sets.iter().map(|it| it.id.clone()).collect())
    }

    /// Nothing runs in the background, so each access first advances the state to the present.
    pub(super) fn gateway(&self) -> MutexGuard<'_, Gateway> {
        let mut gateway = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        gateway.world.advance_to_now();
        gateway
    }

    pub(super) fn world<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        act(&mut self.gateway().world)
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Simulator")
    }
}
