//! The way to one account and region: each call is permitted, paced, timed, retried and logged.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_sdk_cloudformation::error::{ProvideErrorMetadata, SdkError};
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use jiff::Timestamp;
use tokio::time::{Instant, sleep, timeout};

use super::action::Service;
use super::login::in_region;
use super::rejection::{Attempted, Mishap, Rejection};
use super::{Action, Clients, Login, Rank, Urgency};
use crate::model::{Call, Cause, Event, Failure, Scope};

/// How often a call is tried again after each kind of setback.
const FAULT_RETRIES: u32 = 6;
const THROTTLE_RETRIES: u32 = 10;
const RENEWALS: u32 = 2;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);

/// What the SDK's error types have in common.
pub trait Modelled: ProvideErrorMetadata + Error + Send + Sync + 'static {}

impl<E: ProvideErrorMetadata + Error + Send + Sync + 'static> Modelled for E {}

type Dispatch<'a, T> = dyn Fn(&Clients) -> BoxFuture<'a, Result<T, Mishap>> + Sync + 'a;

#[derive(Clone, Debug)]
pub struct AwsClient {
    route: Arc<Route>,
    urgency: Urgency,
}

#[derive(Debug)]
struct Route {
    login: Arc<Login>,
    scope: Scope,
    config: SdkConfig,
    clients: Clients,
    profile: Option<Arc<str>>,
}

impl AwsClient {
    pub(super) fn new(
        login: Arc<Login>,
        scope: Scope,
        config: SdkConfig,
        profile: Option<Arc<str>>,
    ) -> Self {
        let clients = Clients::new(config.clone(), login.hub.conduct.read_only);
        let route = Arc::new(Route { login, scope, config, clients, profile });
        Self { route, urgency: Urgency::new(Rank::Key) }
    }

    /// The same credentials in another region.
    pub fn in_region(&self, region: &str) -> Self {
        let Route { login, scope, config, profile, .. } = &*self.route;
        let scope = Scope::new(scope.account.clone(), region);
        Self::new(login.clone(), scope, in_region(config, region), profile.clone())
            .with(&self.urgency)
    }

    /// The same link, for work of this urgency.
    pub fn with(&self, urgency: &Urgency) -> Self {
        Self { route: self.route.clone(), urgency: urgency.clone() }
    }

    pub fn scope(&self) -> &Scope {
        &self.route.scope
    }

    pub fn is_read_only(&self) -> bool {
        self.route.login.hub.conduct.read_only
    }

    pub fn now(&self) -> Timestamp {
        self.route.login.hub.now()
    }

    /// Leaves room in this scope's allowance while a stack there is deploying.
    pub fn set_deploying(&self, deploying: bool) {
        self.route.login.hub.pacer(self.scope(), Service::CloudFormation).set_deploying(deploying);
    }

    /// Sends what `call` builds, as often as it takes. `subject` names its stack in the log.
    pub async fn send<T, E, F>(
        &self,
        action: Action,
        subject: Option<&str>,
        call: impl Fn(&Clients) -> F + Sync,
    ) -> Result<T, Failure>
    where
        E: Modelled,
        F: Future<Output = Result<T, SdkError<E>>> + Send,
    {
        Ok(self.send_timed(action, subject, call).await?.0)
    }

    /// Also says when the attempt that was answered was sent.
    pub(super) async fn send_timed<T, E, F>(
        &self,
        action: Action,
        subject: Option<&str>,
        call: impl Fn(&Clients) -> F + Sync,
    ) -> Result<(T, Timestamp), Failure>
    where
        E: Modelled,
        F: Future<Output = Result<T, SdkError<E>>> + Send,
    {
        action.permit(self.is_read_only())?;
        let dispatch = |clients: &Clients| call(clients).map_err(Mishap::from).boxed();
        let (mut faults, mut throttles, mut renewals) = (0, 0, 0);
        loop {
            let sent = Instant::now();
            let Rejection { failure, lapsed } = match self.attempt(action, subject, &dispatch).await
            {
                Ok(answer) => return Ok(answer),
                Err(rejection) => rejection,
            };
            match failure.cause {
                Cause::Credentials if lapsed && renewals < RENEWALS => {
                    renewals += 1;
                    self.route.login.renew(self.scope(), sent).boxed().await?;
                }
                Cause::Throttled if throttles < THROTTLE_RETRIES => back_off(&mut throttles).await,
                Cause::Transient if faults < FAULT_RETRIES => back_off(&mut faults).await,
                _ => return Err(failure),
            }
        }
    }

    pub(super) fn login(&self) -> &Login {
        &self.route.login
    }

    /// The AWS CLI profile that reaches this scope directly.
    pub(super) fn profile(&self) -> Option<Arc<str>> {
        self.route.profile.clone()
    }

    /// Whether the credentials work, by a single call that needs no permission.
    pub(super) async fn probe(&self) -> Result<(), Rejection> {
        let dispatch =
            |aws: &Clients| aws.sts().get_caller_identity().send().map_err(Mishap::from).boxed();
        self.attempt(Action::GetCallerIdentity, None, &dispatch).await.map(drop)
    }

    async fn attempt<T>(
        &self,
        action: Action,
        subject: Option<&str>,
        dispatch: &Dispatch<'_, T>,
    ) -> Result<(T, Timestamp), Rejection> {
        let Route { login, scope, clients, .. } = &*self.route;
        let hub = &login.hub;
        let pacer = hub.pacer(scope, action.service());
        let turn = pacer.turn(&self.urgency).await;
        let _connection = match self.urgency.rank() {
            Rank::Key => None,
            _ => hub.connections.acquire().await.ok(),
        };

        let (at, sent, patience) = (hub.now(), Instant::now(), patience(action));
        let reply = timeout(patience, dispatch(clients)).await;
        let reply = reply.unwrap_or(Err(Mishap::Silent(patience)));
        let error = reply.as_ref().err().map(|mishap| mishap.code().to_owned());
        let (name, took) = (action.name(), sent.elapsed());
        tracing::info!(%scope, subject, ?took, error, "{name}");
        let (name, subject) = (name.to_owned(), subject.map(str::to_owned));
        let call = Call { at, action: name, scope: scope.clone(), subject, took, error };
        hub.emit(Event::Called(call));

        let reply = reply.map_err(|mishap| mishap.explain(&Attempted { action, scope, login }));
        match &reply {
            Ok(_) => pacer.answered(turn),
            Err(it) if it.failure.cause == Cause::Throttled => pacer.throttled(turn),
            Err(_) => {}
        }
        Ok((reply?, at))
    }
}

fn patience(action: Action) -> Duration {
    match action {
        // It answers only once it has read the resource.
        Action::DetectStackResourceDrift => Duration::from_secs(90),
        _ => Duration::from_secs(20),
    }
}

async fn back_off(setbacks: &mut u32) {
    let longest = (FIRST_BACKOFF * 2_u32.pow(*setbacks)).min(LONGEST_BACKOFF);
    *setbacks += 1;
    sleep(longest.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
}
