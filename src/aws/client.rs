//! A client for one account and region. It checks that an action is allowed, renews expired
//! credentials and explains errors.

use std::sync::Arc;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_credential_types::provider::ProvideCredentials;
use aws_sdk_cloudformation::error::SdkError;
use futures_util::{FutureExt, TryFutureExt};
use jiff::Timestamp;
use tokio::time::Instant;

use super::action::Service;
use super::error::{CallError, ServiceError, empty_reply, find_cause};
use super::pacer::Pacer;
use super::runtime::{CallInfo, Dispatch};
use super::session::in_region;
use super::{ApiAction, AwsRuntime, Locked, Login, PriorityLevel, SdkClients, WorkPriority};
use crate::model::{Cause, Failure, Scope};

/// How often one call may have the credentials fetched again.
const RENEWALS: u32 = 2;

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
    /// The account is reached through a member role or a mapped profile.
    is_member: bool,
}

impl AwsClient {
    pub(super) fn new(login: Arc<Login>, scope: Scope, config: SdkConfig, is_member: bool) -> Self {
        let clients = SdkClients::new(config.clone(), login.runtime.policy.read_only);
        let route = Arc::new(ClientScope { login, scope, config, clients, is_member });
        Self { route, priority: WorkPriority::new(PriorityLevel::Interactive) }
    }

    /// The same credentials in another region.
    pub fn in_region(&self, region: &str) -> Self {
        let ClientScope { login, scope, config, is_member, .. } = &*self.route;
        let scope = Scope::new(scope.account.clone(), region);
        Self::new(login.clone(), scope, in_region(config, region), *is_member).with(&self.priority)
    }

    /// The same client, for work of this priority.
    pub fn with(&self, priority: &WorkPriority) -> Self {
        Self { route: self.route.clone(), priority: priority.clone() }
    }

    pub fn scope(&self) -> &Scope {
        &self.route.scope
    }

    /// Who makes its calls.
    pub fn role(&self) -> Arc<str> {
        self.login().role_in(self.scope(), self.route.is_member)
    }

    pub fn is_read_only(&self) -> bool {
        self.runtime().policy.read_only
    }

    pub fn now(&self) -> Timestamp {
        self.runtime().now()
    }

    /// The pacer of CloudFormation calls in this scope.
    pub fn pacer(&self) -> Arc<Pacer> {
        self.runtime().pacer(self.scope(), Service::CloudFormation)
    }

    /// The time between two calls to CloudTrail in this scope.
    pub fn trail_interval(&self) -> Duration {
        self.runtime().pacer(self.scope(), Service::CloudTrail).interval()
    }

    /// Whether CloudFormation has stopped answering in this region, so that bulk calls fail at
    /// once.
    pub fn is_endpoint_down(&self) -> bool {
        self.runtime().outage(self.scope(), Service::CloudFormation).is_down()
    }

    /// Sends the request that `call` builds, with retries. `subject` names its stack in the log.
    pub async fn send<T: Send, E, F>(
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

    /// Like [`Self::send`], and also returns when the successful attempt was sent.
    pub(super) async fn send_timed<T: Send, E, F>(
        &self,
        action: ApiAction,
        subject: Option<&str>,
        call: impl Fn(&SdkClients) -> F + Sync,
    ) -> Result<(T, Timestamp), Failure>
    where
        E: ServiceError,
        F: Future<Output = Result<T, SdkError<E>>> + Send,
    {
        // The reply bypasses `dispatch`, which is then compiled once and not for each call.
        let reply = Locked::new(None);
        let keep = |result: Result<T, SdkError<E>>| {
            *reply.lock() = Some(result?);
            Ok(())
        };
        let attempt = || call(&self.route.clients).map(keep).boxed();
        let sent_at = self.dispatch(action, subject, &attempt).boxed().await?;
        let reply = reply.lock().take();
        Ok((reply.ok_or_else(|| empty_reply(action))?, sent_at))
    }

    async fn dispatch(
        &self,
        action: ApiAction,
        subject: Option<&str>,
        attempt: &Dispatch<'_, ()>,
    ) -> Result<Timestamp, Failure> {
        action.permit(self.is_read_only())?;
        let info = CallInfo { action, scope: self.scope(), subject, priority: &self.priority };
        let mut renewals = 0;
        loop {
            let sent = Instant::now();
            let reply = match self.sign_in_to_member().boxed().await {
                Ok(()) => self.runtime().send(info, attempt).await,
                Err(error) => Err(error),
            };
            match reply {
                Ok(((), sent_at)) => return Ok(sent_at),
                Err(error) if error.needs_renewal() && renewals < RENEWALS => {
                    renewals += 1;
                    self.login().renew(self.scope(), sent).boxed().await?;
                }
                Err(error) => return Err(self.explain(action, &error)),
            }
        }
    }

    pub fn runtime(&self) -> &AwsRuntime {
        &self.route.login.runtime
    }

    pub(super) fn login(&self) -> &Arc<Login> {
        &self.route.login
    }

    /// The AWS CLI profile that reaches this scope directly.
    pub(super) fn profile(&self) -> Option<Arc<str>> {
        self.login().cli_profile().filter(|_| !self.route.is_member)
    }

    /// Tests the credentials with a single call that needs no permission.
    pub(super) async fn probe(&self) -> Result<(), CallError> {
        let sts = self.route.clients.sts();
        let dispatch = || sts.get_caller_identity().send().map_err(CallError::from).boxed();
        let (action, priority) = (ApiAction::GetCallerIdentity, &self.priority);
        let info = CallInfo { action, scope: self.scope(), subject: None, priority };
        self.runtime().attempt(info, &dispatch).await.map(drop)
    }

    pub(super) fn explain(&self, action: ApiAction, error: &CallError) -> Failure {
        let mut failure = error.explain(action, self.scope());
        if failure.cause == Cause::Credentials && matches!(error, CallError::Refused { .. }) {
            failure.message = format!("{} {}", failure.message, self.login().renewal_hint());
        }
        failure
    }

    /// In a large organization `AssumeRole` waits long for its turn. That wait must not count
    /// against the time limit of the call that needs the credentials.
    async fn sign_in_to_member(&self) -> Result<(), CallError> {
        let ClientScope { config, is_member, .. } = &*self.route;
        let Some(provider) = config.credentials_provider().filter(|_| *is_member) else {
            return Ok(());
        };
        let error = provider.provide_credentials().await.err();
        error.and_then(|it| find_cause(&it)).map_or(Ok(()), |it| Err(CallError::NotSent(it)))
    }
}
