//! What all links share: the log, the clock, the pace of each scope and the user's limits.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::UnboundedSender;

use super::Locked;
use super::action::Service;
use super::clock::MonotonicClock;
use super::pacer::Pacer;
use crate::model::{Event, Failure, ScanStep, ScanStepState, Scope};

/// Thousands of scopes at once must not run out of file descriptors; macOS allows 256.
const CALLS_AT_ONCE: usize = 96;

#[derive(Clone, Copy, Debug, Default)]
pub struct CallPolicy {
    pub read_only: bool,
    /// The most calls a second to one service in one scope.
    pub rate: Option<f64>,
    /// Calls wait for expired credentials to be renewed, instead of failing.
    pub await_renewal: bool,
}

#[derive(Debug)]
pub struct AwsRuntime {
    pub(super) policy: CallPolicy,
    pub(super) connections: Semaphore,
    events: UnboundedSender<Event>,
    clock: MonotonicClock,
    pacers: Locked<HashMap<(Scope, Service), Arc<Pacer>>>,
}

impl AwsRuntime {
    pub fn new(policy: CallPolicy, events: UnboundedSender<Event>) -> Self {
        Self {
            policy,
            connections: Semaphore::new(CALLS_AT_ONCE),
            events,
            clock: MonotonicClock::start(),
            pacers: Locked::default(),
        }
    }

    pub fn emit(&self, event: Event) {
        // Nobody may be listening any more, as when a command is on its way out.
        let _ = self.events.send(event);
    }

    pub fn report(&self, step: ScanStep, state: ScanStepState) {
        self.emit(Event::Step(step, state));
    }

    /// Reports `step` as done or failed, and returns `outcome` unchanged.
    pub fn report_outcome<T>(
        &self,
        step: ScanStep,
        outcome: Result<T, Failure>,
    ) -> Result<T, Failure> {
        let failed = |failure: &Failure| ScanStepState::Failed(failure.clone());
        self.report(step, outcome.as_ref().map_or_else(failed, |_| ScanStepState::Done));
        outcome
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub(super) fn pacer(&self, scope: &Scope, service: Service) -> Arc<Pacer> {
        let new = || Arc::new(Pacer::new(service, self.policy.rate));
        let scope = match service.is_global() {
            true => Scope::new(scope.account.clone(), scope.partition()),
            false => scope.clone(),
        };
        self.pacers.lock().entry((scope, service)).or_insert_with(new).clone()
    }
}
