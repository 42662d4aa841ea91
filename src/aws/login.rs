//! One profile's credentials: the clients that use them, and their renewal.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::session::{AwsProfile, Sessions, in_region};
use super::{ApiAction, AwsClient, AwsRuntime, Locked};
use crate::model::{About, Endpoint, Failure, ScanStep, ScanStepKind, ScanStepState, Scope};

/// Longer than the credential cache's minimum, so that the credentials are really fetched again.
const REREAD_AFTER: Duration = Duration::from_millis(1100);
const PROBE_EVERY: Duration = Duration::from_secs(2);
/// After a failed renewal, calls fail for this long without trying another.
const RETRY_RENEWAL_AFTER: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct Login {
    pub runtime: Arc<AwsRuntime>,
    sessions: Sessions,
    profile: AwsProfile,
    /// By account. Each mapped profile expires and is renewed by itself.
    mapped: Locked<HashMap<Arc<str>, Arc<Login>>>,
    /// The caller's ARN without the name of its session, once that is known.
    principal: OnceLock<Arc<str>>,
    /// When the last renewal ended, and how. Locked during a renewal, so other calls wait.
    renewal: Mutex<Option<(Instant, Result<(), Failure>)>>,
}

impl Login {
    pub fn new(runtime: Arc<AwsRuntime>, sessions: Sessions, profile: AwsProfile) -> Arc<Self> {
        sessions.use_runtime(&runtime);
        Arc::new(Self {
            runtime,
            sessions,
            profile,
            mapped: Locked::default(),
            principal: OnceLock::new(),
            renewal: Mutex::default(),
        })
    }

    pub fn name(&self) -> Option<&Arc<str>> {
        self.profile.name.as_ref()
    }

    pub fn set_caller(&self, arn: &str) {
        let role = arn.rsplit_once('/').filter(|_| arn.contains(":assumed-role/"));
        self.principal.get_or_init(|| role.map_or(arn, |(role, _)| role).into());
    }

    /// Names whoever makes the calls in this scope, alike in every run.
    pub(super) fn role_in(&self, scope: &Scope, is_member: bool) -> Arc<str> {
        let assumed = self.sessions.member_role_name().filter(|_| is_member);
        match (self.principal.get(), assumed) {
            (Some(_), Some(role)) => {
                let name = role.rsplit('/').next().unwrap_or_default();
                format!("arn:{}:sts::{}:assumed-role/{name}", scope.partition(), scope.account)
                    .into()
            }
            (Some(principal), None) => principal.clone(),
            (None, _) => format!("profile {}", self.name().map_or("default", |name| name)).into(),
        }
    }

    pub fn cli_profile(&self) -> Option<Arc<str>> {
        self.profile.cli_name.clone()
    }

    pub fn endpoint(&self) -> Endpoint {
        self.sessions.endpoint()
    }

    pub fn region(&self) -> Option<&str> {
        self.profile.config.region().map(AsRef::as_ref)
    }

    /// The step of this `kind`, labelled with the name of the profile.
    pub fn step(&self, kind: ScanStepKind) -> ScanStep {
        ScanStep { kind, about: About::Profile(self.name().cloned()) }
    }

    /// A client for the profile's own account.
    pub fn client(self: &Arc<Self>, scope: Scope) -> AwsClient {
        let config = in_region(&self.profile.config, &scope.region);
        AwsClient::new(self.clone(), scope, config, false)
    }

    /// A client for another account, if the user has mapped it to a profile or named a member role.
    pub fn member_client(self: &Arc<Self>, scope: Scope) -> Option<AwsClient> {
        let (login, config) = match self.sessions.mapped_profile(&self.profile, &scope) {
            Some(profile) => {
                let config = profile.config.clone();
                let new = || Self::new(self.runtime.clone(), self.sessions.clone(), profile);
                let mut mapped = self.mapped.lock();
                (mapped.entry(scope.account.clone()).or_insert_with(new).clone(), config)
            }
            None => (self.clone(), self.sessions.member_role(&self.profile, &scope)?),
        };
        let config = in_region(&config, &scope.region);
        Some(AwsClient::new(login, scope, config, true))
    }

    pub(super) fn renewal_hint(&self) -> String {
        self.sessions.renewal_hint(self.name())
    }

    pub(super) fn forget(&self) {
        self.sessions.forget(&self.profile);
    }

    /// Fetches the credentials again, since a call that was `sent` to `scope` found them expired.
    pub(super) async fn renew(
        self: &Arc<Self>,
        scope: &Scope,
        sent: Instant,
    ) -> Result<(), Failure> {
        let mut renewal = self.renewal.lock().await;
        let mut announced = match &*renewal {
            Some((at, Ok(()))) if *at > sent => return Ok(()),
            Some((at, Err(failure))) if at.elapsed() < RETRY_RENEWAL_AFTER => {
                return Err(failure.clone());
            }
            last => matches!(last, Some((_, Err(_)))),
        };
        let announce = |state| self.runtime.report(self.step(ScanStepKind::Credentials), state);
        let client = self.client(Scope::new("", self.region().unwrap_or(&scope.region)));
        let outcome = loop {
            self.forget();
            sleep(REREAD_AFTER).await;
            let failure = match client.probe().await {
                Err(error) if error.needs_renewal() || announced => {
                    client.explain(ApiAction::GetCallerIdentity, &error)
                }
                _ => break Ok(()),
            };
            if !std::mem::replace(&mut announced, true) {
                announce(ScanStepState::Failed(failure.clone()));
            }
            if !self.runtime.policy.await_renewal {
                break Err(failure);
            }
            sleep(PROBE_EVERY).await;
        };
        if announced && outcome.is_ok() {
            announce(ScanStepState::Done);
        }
        *renewal = Some((Instant::now(), outcome.clone()));
        outcome
    }
}
