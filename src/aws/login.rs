//! One profile's credentials: the links they open, and their expiry and renewal.

use std::sync::Arc;
use std::time::Duration;

use aws_config::{Region, SdkConfig};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::session::{AwsProfile, Sessions};
use super::{AwsClient, AwsRuntime};
use crate::model::{Endpoint, Event, Failure, ScanStep, ScanStepKind, ScanStepState, Scope};

/// Credentials that were fetched just now are not fetched again before this has passed.
const REREAD_AFTER: Duration = Duration::from_millis(1100);
const PROBE_EVERY: Duration = Duration::from_secs(2);
/// Calls that meet expired credentials this soon after a failed renewal do not try another.
const RETRY_RENEWAL_AFTER: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct Login {
    pub runtime: Arc<AwsRuntime>,
    sessions: Sessions,
    profile: AwsProfile,
    /// When the last renewal ended, and how. It is held during one, which holds up all who wait.
    renewal: Mutex<Option<(Instant, Result<(), Failure>)>>,
}

impl Login {
    pub fn new(runtime: Arc<AwsRuntime>, sessions: Sessions, profile: AwsProfile) -> Arc<Self> {
        Arc::new(Self { runtime, sessions, profile, renewal: Mutex::default() })
    }

    pub fn name(&self) -> Option<&Arc<str>> {
        self.profile.name.as_ref()
    }

    pub fn endpoint(&self) -> Endpoint {
        self.sessions.endpoint()
    }

    pub fn region(&self) -> Option<&str> {
        self.profile.config.region().map(AsRef::as_ref)
    }

    /// What went wrong with `kind` for this profile is filed under this.
    pub fn step(&self, kind: ScanStepKind) -> ScanStep {
        ScanStep { kind, label: self.name().map_or("default", |name| name).to_owned() }
    }

    /// Into the profile's own account.
    pub fn client(self: &Arc<Self>, scope: Scope) -> AwsClient {
        let config = in_region(&self.profile.config, &scope.region);
        AwsClient::new(self.clone(), scope, config, self.name().cloned())
    }

    /// Into another account, if the user has named a way.
    pub fn member_client(self: &Arc<Self>, scope: Scope) -> Option<AwsClient> {
        let config = self.sessions.member(&self.profile, &scope.account, &scope.region)?;
        Some(AwsClient::new(self.clone(), scope, config, None))
    }

    pub(super) fn renewal_hint(&self) -> String {
        self.sessions.renewal_hint(&self.profile)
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
        let announce =
            |state| self.runtime.emit(Event::Step(self.step(ScanStepKind::Credentials), state));
        let client = self.client(Scope::new("", self.region().unwrap_or(&scope.region)));
        let outcome = loop {
            self.forget();
            sleep(REREAD_AFTER).await;
            let failure = match client.probe().await {
                Err(rejection) if rejection.expired || announced => rejection.failure,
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

pub(super) fn in_region(config: &SdkConfig, region: &str) -> SdkConfig {
    config.to_builder().region(Region::new(region.to_owned())).build()
}
