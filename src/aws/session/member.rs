//! Credentials in other accounts: by a role of the same name in each, or by a profile for each.

use std::sync::Arc;

use aws_config::SdkConfig;
use aws_credential_types::provider::ProvideCredentials;
use futures_util::FutureExt;

use super::AwsProfile;
use super::cache::{Cache, CacheDuration, Fetched, provide};
use super::role::RoleRequest;
use super::sts::StsSender;
use crate::aws::error::find_cause;
use crate::aws::runtime::CallInfo;
use crate::aws::{ApiAction, PriorityLevel, WorkPriority};
use crate::model::{Cause, Failure, Scope};

#[derive(Debug, Default)]
pub(super) struct MemberKeys {
    sts: StsSender,
    /// By the profile that assumes the role.
    assumed: Cache<(Option<Arc<str>>, RoleRequest)>,
    /// By access key, and the account that it was found to be in.
    verified: Cache<(String, String)>,
}

impl MemberKeys {
    pub fn new(sts: StsSender) -> Self {
        Self { sts, ..Self::default() }
    }

    pub fn assuming(self: &Arc<Self>, from: &AwsProfile, role: RoleRequest) -> SdkConfig {
        let (keys, name, via) = (self.clone(), from.name.clone(), Arc::new(from.config.clone()));
        let credentials = provide(move || {
            let (role, via, sts) = (role.clone(), via.clone(), keys.sts.clone());
            keys.assumed.get((name.clone(), role.clone()), CacheDuration::UNTIL_DUE, async move {
                role.assume(&sts, &via, None).await
            })
        });
        from.config.to_builder().credentials_provider(credentials).build()
    }

    pub fn mapped(self: &Arc<Self>, from: &AwsProfile, mapping: Mapping) -> SdkConfig {
        let builder = mapping.config.as_ref().unwrap_or(&from.config).to_builder();
        let mapping = Arc::new(mapping);
        let keys = self.clone();
        builder
            .credentials_provider(provide(move || keys.clone().fetch(mapping.clone()).boxed()))
            .build()
    }

    pub fn forget(&self, profile: &AwsProfile) {
        self.assumed.refuse(|(from, _)| *from == profile.name);
        self.verified.refuse(|_| true);
    }

    /// Verifies the account too: a mistake in the map would show one account's stacks as another's.
    async fn fetch(self: Arc<Self>, mapping: Arc<Mapping>) -> Fetched {
        let config = mapping.config.clone().map_err(|it| mapping.unusable(&it.message))?;
        let provider = config.credentials_provider();
        let provider = provider.ok_or_else(|| mapping.unusable("It has no credentials."))?;
        let keys = provider.provide_credentials().await.map_err(|error| {
            find_cause(&error).unwrap_or_else(|| mapping.unusable(&error.to_string()))
        })?;
        let key = (keys.access_key_id().to_owned(), mapping.account.clone());
        let sts = self.sts.clone();
        let verify = async move { mapping.verify(&sts, &config).await.map(|()| keys) };
        self.verified.get(key, CacheDuration::UNTIL_DUE, verify).await
    }
}

/// A profile that the user has mapped to an account.
pub(super) struct Mapping {
    pub profile: String,
    pub account: String,
    pub config: Result<SdkConfig, Failure>,
    pub renewal_hint: String,
}

impl Mapping {
    async fn verify(&self, sts: &StsSender, config: &SdkConfig) -> Result<(), Failure> {
        let scope = Scope::new(&*self.account, config.region().map_or("", AsRef::as_ref));
        let (action, priority) =
            (ApiAction::GetCallerIdentity, &WorkPriority::new(PriorityLevel::Interactive));
        let info = CallInfo { action, scope: &scope, subject: Some(&self.profile), priority };
        match sts.send(config, info, |sts| sts.get_caller_identity().send()).await {
            Ok(caller) => match caller.account().unwrap_or_default() {
                account if account == self.account => Ok(()),
                other => Err(self.unusable(&format!("It is in {other}; correct [accounts]."))),
            },
            Err(error) if error.needs_renewal() => {
                let message = format!("{} {}", error.explain(action, &scope), self.renewal_hint);
                Err(Failure::new(Cause::Credentials, message))
            }
            Err(error) => Err(self.unusable(&error.explain(action, &scope).message)),
        }
    }

    fn unusable(&self, why: &str) -> Failure {
        let Self { profile, account, .. } = self;
        let message = format!("Profile {profile} does not reach account {account}. {why}");
        Failure::new(Cause::NoMemberAccess, message)
    }
}
