//! What all clients share. Every call to AWS is paced, timed, logged and retried here.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::{Instant, sleep, timeout};

use super::action::Service;
use super::clock::MonotonicClock;
use super::error::CallError;
use super::outage::OutageDetector;
use super::pacer::Pacer;
use super::{ApiAction, Locked, PriorityLevel, WorkPriority};
use crate::model::{Call, Cause, Event, Failure, ScanStep, ScanStepState, Scope};

/// Thousands of scopes at once must not run out of file descriptors; macOS allows 256.
const CALLS_AT_ONCE: usize = 96;

const FAULT_RETRIES: u32 = 6;
const THROTTLE_RETRIES: u32 = 10;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);

/// What pacing and the log need to know about a call.
#[derive(Clone, Copy)]
pub(super) struct CallInfo<'a> {
    pub action: ApiAction,
    pub scope: &'a Scope,
    /// The stack, role or other thing that the call is about.
    pub subject: Option<&'a str>,
    pub priority: &'a WorkPriority,
}

type RegionalService = (Arc<str>, Service);

/// Makes one attempt at a call.
pub(super) type Dispatch<'a, T> = dyn Fn() -> BoxFuture<'a, Result<T, CallError>> + Sync + 'a;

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
    connections: Semaphore,
    events: UnboundedSender<Event>,
    clock: MonotonicClock,
    pacers: Locked<HashMap<(Scope, Service), Arc<Pacer>>>,
    outages: Locked<HashMap<RegionalService, Arc<OutageDetector>>>,
}

impl AwsRuntime {
    pub fn new(policy: CallPolicy, events: UnboundedSender<Event>) -> Self {
        Self {
            policy,
            connections: Semaphore::new(CALLS_AT_ONCE),
            events,
            clock: MonotonicClock::start(),
            pacers: Locked::default(),
            outages: Locked::default(),
        }
    }

    pub fn emit(&self, event: Event) {
        // The receiver may be gone, as when a command is exiting.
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

    /// Sends a call, and again after throttling or a transient failure. Returns the reply, and when
    /// the attempt that got it was sent.
    pub(super) async fn send<T>(
        &self,
        call: CallInfo<'_>,
        dispatch: &Dispatch<'_, T>,
    ) -> Result<(T, Timestamp), CallError> {
        let (mut faults, mut throttles) = (0, 0);
        loop {
            let error = match self.attempt(call, dispatch).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            // A call that fetches credentials has had its own retries.
            if matches!(error, CallError::NotSent(_))
                || self.outage(call.scope, call.action.service()).is_down()
            {
                return Err(error);
            }
            match error.explain(call.action, call.scope).cause {
                Cause::Throttled if throttles < THROTTLE_RETRIES => back_off(&mut throttles).await,
                Cause::Transient if faults < FAULT_RETRIES => back_off(&mut faults).await,
                _ => return Err(error),
            }
        }
    }

    /// Sends a call once. An interactive call needs no free connection and is sent even during an
    /// outage, which it ends if it is answered.
    pub(super) async fn attempt<T>(
        &self,
        call: CallInfo<'_>,
        dispatch: &Dispatch<'_, T>,
    ) -> Result<(T, Timestamp), CallError> {
        let CallInfo { action, scope, subject, priority } = call;
        let (pacer, outage) =
            (self.pacer(scope, action.service()), self.outage(call.scope, call.action.service()));
        let is_bulk = || priority.level() != PriorityLevel::Interactive;
        let admission = async {
            let permit = pacer.permit(priority).await;
            (permit, if is_bulk() { self.connections.acquire().await.ok() } else { None })
        };
        let (permit, _connection) = tokio::select! {
            biased;
            () = outage.until_down(), if is_bulk() => return Err(CallError::EndpointDown),
            admitted = admission => admitted,
        };

        let (at, sent, limit) = (self.now(), Instant::now(), time_limit(action));
        let reply = timeout(limit, dispatch()).await.unwrap_or(Err(CallError::TimedOut(limit)));
        let error = reply.as_ref().err().map(|error| error.code().to_owned());
        let (name, took) = (action.name(), sent.elapsed());
        tracing::info!(%scope, subject, ?took, error, "{name}");
        let (name, subject) = (name.to_owned(), subject.map(str::to_owned));
        let logged = Call { at, action: name, scope: scope.clone(), subject, took, error };
        self.emit(Event::Called(logged));

        match &reply {
            Err(CallError::NotSent(_) | CallError::InvalidRequest(_)) => {}
            // A proxy answers 502 to 504 when it cannot reach AWS.
            Err(
                CallError::TimedOut(_)
                | CallError::Unreachable(_)
                | CallError::NotAws { status: 502..=504 },
            ) => outage.unanswered(sent),
            _ => outage.answered(),
        }
        match reply.as_ref().map_err(|error| error.explain(action, scope).cause) {
            Ok(_) => {
                self.clock.confirm();
                pacer.answered(permit);
            }
            Err(Cause::Throttled) => pacer.throttled(permit),
            Err(_) => {}
        }
        // Only the first reply can have set the clock back. Otherwise `at` keeps its place in
        // order.
        let now = self.now();
        Ok((reply?, if at > now { now.checked_sub(took).unwrap_or(now) } else { at }))
    }

    /// Whether any endpoint has stopped answering.
    pub fn has_outage(&self) -> bool {
        self.outages.lock().values().any(|outage| outage.is_down())
    }

    pub(super) fn outage(&self, scope: &Scope, service: Service) -> Arc<OutageDetector> {
        let endpoint = (scope.region.clone(), service);
        self.outages.lock().entry(endpoint).or_default().clone()
    }
}

fn time_limit(action: ApiAction) -> Duration {
    match action {
        // AWS replies only after it has read the resource.
        ApiAction::DetectStackResourceDrift => Duration::from_secs(45),
        _ => Duration::from_secs(20),
    }
}

async fn back_off(retries: &mut u32) {
    let longest = (FIRST_BACKOFF * 2_u32.pow(*retries)).min(LONGEST_BACKOFF);
    *retries += 1;
    sleep(longest.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
}
