//! Credentials in other accounts: by a role of the same name in each, or by a profile for each.

use std::sync::Arc;

use aws_config::SdkConfig;
use aws_credential_types::provider::ProvideCredentials;
use futures_util::FutureExt;

use super::cache::{Cache, CacheDuration, Fetched, provide};
use super::role::{self, RoleRequest};
use super::{AwsProfile, failure_in};
use crate::model::{Cause, Failure};

#[derive(Debug, Default)]
pub(super) struct MemberKeys {
    /// By the profile that assumes the role.
    assumed: Cache<(Option<Arc<str>>, RoleRequest)>,
    /// By access key, and the account that it was found to be in.
    verified: Cache<(String, String)>,
}

impl MemberKeys {
    pub fn assuming(self: &Arc<Self>, from: &AwsProfile, role: RoleRequest) -> SdkConfig {
        let (keys, name, via) = (self.clone(), from.name.clone(), Arc::new(from.config.clone()));
        let credentials = provide(move || {
            let (role, via) = (role.clone(), via.clone());
            keys.assumed.get((name.clone(), role.clone()), CacheDuration::UNTIL_DUE, async move {
                role.assume(&via, None, Cause::NoMemberAccess).await
            })
        });
        from.config.to_builder().credentials_provider(credentials).build()
    }

    /// `config` is that of the profile `name`, which the user has mapped to `account`.
    pub fn mapped(
        self: &Arc<Self>,
        from: &AwsProfile,
        name: &str,
        config: Result<SdkConfig, Failure>,
        account: &str,
    ) -> SdkConfig {
        let builder = config.as_ref().unwrap_or(&from.config).to_builder();
        let mapping = Arc::new(Mapping { profile: name.into(), account: account.into(), config });
        let keys = self.clone();
        builder
            .credentials_provider(provide(move || keys.clone().fetch(mapping.clone()).boxed()))
            .build()
    }

    pub fn forget(&self, profile: &AwsProfile) {
        self.assumed.refuse(|(from, _)| *from == profile.name);
        self.verified.refuse(|_| true);
    }

    /// A mistake in the map would pass off one account's stacks, or lack of them, as another's.
    async fn fetch(self: Arc<Self>, mapping: Arc<Mapping>) -> Fetched {
        let config = mapping.config.clone().map_err(|it| mapping.failure(&it.message))?;
        let provider = config.credentials_provider();
        let provider = provider.ok_or_else(|| mapping.failure("It has no credentials."))?;
        let keys = provider.provide_credentials().await.map_err(|error| {
            mapping.failure(&failure_in(&error).map_or_else(|| error.to_string(), |it| it.message))
        })?;
        let key = (keys.access_key_id().to_owned(), mapping.account.clone());
        let verify = async move {
            let caller = role::sts(&config).get_caller_identity().send().await;
            let caller =
                caller.map_err(|it| mapping.failure(&format!("{}.", role::reason(&it))))?;
            match caller.account().unwrap_or_default() {
                account if account == mapping.account => Ok(keys),
                other => Err(mapping.failure(&format!("It is in {other}; correct [accounts]."))),
            }
        };
        self.verified.get(key, CacheDuration::UNTIL_DUE, verify).await
    }
}

struct Mapping {
    profile: String,
    account: String,
    config: Result<SdkConfig, Failure>,
}

impl Mapping {
    /// Never `Cause::Credentials`, which would hold up the administrator's own calls.
    fn failure(&self, why: &str) -> Failure {
        let Self { profile, account, .. } = self;
        let message = format!("Profile {profile} does not reach account {account}. {why}");
        Failure::new(Cause::NoMemberAccess, message)
    }
}
