//! The way to one account and region: each call is permitted, paced, timed, retried and logged.

use std::sync::Arc;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_sdk_cloudformation::error::SdkError;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use jiff::Timestamp;
use tokio::time::{Instant, sleep, timeout};

use super::action::Service;
use super::error::{CallContext, CallError, CallFailure, ServiceError};
use super::login::in_region;
use super::{ApiAction, AwsRuntime, Login, PriorityLevel, SdkClients, WorkPriority};
use crate::model::{Call, Cause, Event, Failure, Scope};

/// How often a call is tried again after each kind of setback.
const FAULT_RETRIES: u32 = 6;
const THROTTLE_RETRIES: u32 = 10;
const RENEWALS: u32 = 2;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);

type Dispatch<'a, T> = dyn Fn(&SdkClients) -> BoxFuture<'a, Result<T, CallError>> + Sync + 'a;

#[derive(Clone, Debug)]
pub struct AwsClient {
    route: Arc<ClientScope>,
    priority: WorkPriority,
}

#[derive(Debug)]
struct ClientScope {
    login: Arc<Login>,
    scope: Scope,
    config: SdkConfig,
    clients: SdkClients,
    profile: Option<Arc<str>>,
}

impl AwsClient {
    pub(super) fn new(
        login: Arc<Login>,
        scope: Scope,
        config: SdkConfig,
        profile: Option<Arc<str>>,
    ) -> Self {
        let clients = SdkClients::new(config.clone(), login.runtime.policy.read_only);
        let route = Arc::new(ClientScope { login, scope, config, clients, profile });
        Self { route, priority: WorkPriority::new(PriorityLevel::Interactive) }
    }

    /// The same credentials in another region.
    pub fn in_region(&self, region: &str) -> Self {
        let ClientScope { login, scope, config, profile, .. } = &*self.route;
        let scope = Scope::new(scope.account.clone(), region);
        Self::new(login.clone(), scope, in_region(config, region), profile.clone())
            .with(&self.priority)
    }

    /// The same link, for work of this urgency.
    pub fn with(&self, priority: &WorkPriority) -> Self {
        Self { route: self.route.clone(), priority: priority.clone() }
    }

    pub fn scope(&self) -> &Scope {
        &self.route.scope
    }

    pub fn is_read_only(&self) -> bool {
        self.route.login.runtime.policy.read_only
    }

    pub fn now(&self) -> Timestamp {
        self.route.login.runtime.now()
    }

    /// Leaves room in this scope's allowance while a stack there is deploying.
    pub fn set_deploying(&self, deploying: bool) {
        self.route
            .login
            .runtime
            .pacer(self.scope(), Service::CloudFormation)
            .set_deploying(deploying);
    }

    /// Sends what `call` builds, as often as it takes. `subject` names its stack in the log.
    pub async fn send<T, E, F>(
        &self,
        action: ApiAction,
        subject: Option<&str>,
        call: impl Fn(&SdkClients) -> F + Sync,
    ) -> Result<T, Failure>
    where
        E: ServiceError,
        F: Future<Output = Result<T, SdkError<E>>> + Send,
    {
        Ok(self.send_timed(action, subject, call).await?.0)
    }

    /// Also says when the attempt that was answered was sent.
    pub(super) async fn send_timed<T, E, F>(
        &self,
        action: ApiAction,
        subject: Option<&str>,
        call: impl Fn(&SdkClients) -> F + Sync,
    ) -> Result<(T, Timestamp), Failure>
    where
        E: ServiceError,
        F: Future<Output = Result<T, SdkError<E>>> + Send,
    {
        action.permit(self.is_read_only())?;
        let dispatch = |clients: &SdkClients| call(clients).map_err(CallError::from).boxed();
        let (mut faults, mut throttles, mut renewals) = (0, 0, 0);
        loop {
            let sent = Instant::now();
            let CallFailure { failure, expired } =
                match self.attempt(action, subject, &dispatch).await {
                    Ok(answer) => return Ok(answer),
                    Err(rejection) => rejection,
                };
            match failure.cause {
                Cause::Credentials if expired && renewals < RENEWALS => {
                    renewals += 1;
                    self.route.login.renew(self.scope(), sent).boxed().await?;
                }
                Cause::Throttled if throttles < THROTTLE_RETRIES => back_off(&mut throttles).await,
                Cause::Transient if faults < FAULT_RETRIES => back_off(&mut faults).await,
                _ => return Err(failure),
            }
        }
    }

    pub fn runtime(&self) -> &AwsRuntime {
        &self.route.login.runtime
    }

    pub(super) fn login(&self) -> &Login {
        &self.route.login
    }

    /// The AWS CLI profile that reaches this scope directly.
    pub(super) fn profile(&self) -> Option<Arc<str>> {
        self.route.profile.clone()
    }

    /// Whether the credentials work, by a single call that needs no permission.
    pub(super) async fn probe(&self) -> Result<(), CallFailure> {
        let dispatch = |aws: &SdkClients| {
            aws.sts().get_caller_identity().send().map_err(CallError::from).boxed()
        };
        self.attempt(ApiAction::GetCallerIdentity, None, &dispatch).await.map(drop)
    }

    async fn attempt<T>(
        &self,
        action: ApiAction,
        subject: Option<&str>,
        dispatch: &Dispatch<'_, T>,
    ) -> Result<(T, Timestamp), CallFailure> {
        let ClientScope { login, scope, clients, .. } = &*self.route;
        let runtime = &login.runtime;
        let pacer = runtime.pacer(scope, action.service());
        let permit = pacer.permit(&self.priority).await;
        let _connection = match self.priority.level() {
            PriorityLevel::Interactive => None,
            _ => runtime.connections.acquire().await.ok(),
        };

        let (at, sent, time_limit) = (runtime.now(), Instant::now(), time_limit(action));
        let reply = timeout(time_limit, dispatch(clients)).await;
        let reply = reply.unwrap_or(Err(CallError::TimedOut(time_limit)));
        let error = reply.as_ref().err().map(|error| error.code().to_owned());
        let (name, took) = (action.name(), sent.elapsed());
        tracing::info!(%scope, subject, ?took, error, "{name}");
        let (name, subject) = (name.to_owned(), subject.map(str::to_owned));
        let call = Call { at, action: name, scope: scope.clone(), subject, took, error };
        runtime.emit(Event::Called(call));

        let reply = reply.map_err(|error| error.explain(&CallContext { action, scope, login }));
        match &reply {
            Ok(_) => pacer.answered(permit),
            Err(it) if it.failure.cause == Cause::Throttled => pacer.throttled(permit),
            Err(_) => {}
        }
        Ok((reply?, at))
    }
}

fn time_limit(action: ApiAction) -> Duration {
    match action {
        // It answers only once it has read the resource.
        ApiAction::DetectStackResourceDrift => Duration::from_secs(90),
        _ => Duration::from_secs(20),
    }
}

async fn back_off(retries: &mut u32) {
    let longest = (FIRST_BACKOFF * 2_u32.pow(*retries)).min(LONGEST_BACKOFF);
    *retries += 1;
    sleep(longest.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
}
