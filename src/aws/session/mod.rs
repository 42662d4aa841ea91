//! Profiles, their credentials, and credentials for member accounts.
//!
//! The SDK's own loader does not support `mfa_serial` or a CA bundle, lets keys in the environment
//! override a named profile, and reads the profile files only once. So this module follows the
//! chain of profiles itself, and uses the SDK's providers for the first credentials in the chain.

mod cache;
mod chain;
mod connection;
mod credential_store;
mod files;
mod member;
mod role;
mod sts;
mod terminal;

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_config::profile::ProfileSet;
use aws_config::{Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_smithy_http_client::Connector;
use aws_smithy_runtime_api::client::http::HttpClient;
use futures_util::FutureExt;
use itertools::Itertools;
use tokio::sync::mpsc;

use self::chain::{Chain, ProfileChoice};
use self::credential_store::CredentialStore;
use self::member::{Mapping, MemberKeys};
use self::role::RoleRequest;
pub use self::terminal::TerminalRequest;
use super::AwsRuntime;
use super::http::with_checked_replies;
use crate::model::{Endpoint, Failure, Scope};

#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    /// If empty, credentials are found as the AWS CLI finds them.
    pub profiles: Vec<String>,
    /// Used when a profile has no region, or has one in another partition.
    pub region: Option<String>,
    pub endpoint_url: Option<String>,
    pub members: Members,
}

/// How to get credentials in other accounts.
#[derive(Clone, Debug, Default)]
pub struct Members {
    /// A role name, with its path if it has one.
    pub role: Option<String>,
    /// Profile names by account id. A profile takes precedence over the role.
    pub profiles: BTreeMap<String, String>,
}

/// One set of credentials, and how to reach AWS with them.
#[derive(Clone, Debug)]
pub struct AwsProfile {
    /// `None` unless the user named it.
    pub name: Option<Arc<str>>,
    /// The profile that gives the AWS CLI the same credentials, however it was chosen. `None` if
    /// they come from the environment or the machine.
    pub cli_name: Option<Arc<str>>,
    pub config: SdkConfig,
}

#[derive(Clone, Debug)]
pub struct Sessions {
    profiles: Arc<[AwsProfile]>,
    options: Arc<SessionOptions>,
    /// `None` where AWS is simulated in this process.
    files: Option<Arc<ProfileSet>>,
    store: Arc<CredentialStore>,
    members: Arc<MemberKeys>,
}

impl Sessions {
    /// Reads the AWS configuration. Nothing is sent and no credentials are fetched yet.
    pub async fn load(options: SessionOptions) -> Result<Self, Failure> {
        Self::load_with(options, Arc::default()).await
    }

    /// Sends everything to `http` with dummy keys, whatever the environment says.
    pub fn in_process(http: impl HttpClient + 'static, region: &str, members: Members) -> Self {
        let keys = Credentials::new("demo", "demo", None, None, "cfndrift");
        let config = connection::base()
            .http_client(with_checked_replies(http))
            .region(Region::new(region.to_owned()))
            .credentials_provider(SharedCredentialsProvider::new(keys))
            .build();
        let store = Arc::<CredentialStore>::default();
        Self {
            profiles: Arc::new([AwsProfile { name: None, cli_name: None, config }]),
            options: Arc::new(SessionOptions { members, ..SessionOptions::default() }),
            files: None,
            members: Arc::new(MemberKeys::new(store.sts.clone())),
            store,
        }
    }

    pub fn endpoint(&self) -> Endpoint {
        match (&self.files, &self.options.endpoint_url) {
            (None, _) => Endpoint::Demo,
            (_, Some(url)) => Endpoint::Url(url.as_str().into()),
            (_, None) => Endpoint::Configured,
        }
    }

    /// The same settings for other profiles. Credentials already fetched are not asked for again.
    pub async fn switch(&self, profiles: &[String], region: Option<&str>) -> Result<Self, Failure> {
        if self.files.is_none() {
            return Ok(self.clone());
        }
        let options = SessionOptions {
            profiles: profiles.to_vec(),
            region: region.map(str::to_owned),
            ..SessionOptions::clone(&self.options)
        };
        Self::load_with(options, self.store.clone()).await
    }

    pub fn profiles(&self) -> Vec<AwsProfile> {
        self.profiles.to_vec()
    }

    /// Every profile in the AWS configuration, sorted.
    pub fn known_profiles(&self) -> Vec<String> {
        self.files.iter().flat_map(|files| files.profiles()).map(str::to_owned).sorted().collect()
    }

    /// The profile that the user has mapped to the scope's account. It takes precedence over a
    /// role.
    pub fn mapped_profile(&self, from: &AwsProfile, scope: &Scope) -> Option<AwsProfile> {
        let name = self.options.members.profiles.get(&*scope.account)?;
        let options = SessionOptions {
            region: Some(scope.region.to_string()),
            endpoint_url: self.options.endpoint_url.clone(),
            ..SessionOptions::default()
        };
        let shared_name: Arc<str> = name.as_str().into();
        let choice = ProfileChoice::Named(shared_name.clone());
        let mapping = Mapping {
            profile: name.clone(),
            account: scope.account.to_string(),
            config: connect(&choice, self.files.as_ref()?, &options, &self.store),
            renewal_hint: self.renewal_hint(Some(&shared_name)),
        };
        let (name, config) = (Some(shared_name), self.members.mapped(from, mapping));
        Some(AwsProfile { cli_name: name.clone(), name, config })
    }

    pub fn member_role_name(&self) -> Option<&str> {
        self.options.members.role.as_deref()
    }

    /// A configuration that assumes the member role in the scope's account, if a role is named.
    pub fn member_role(&self, from: &AwsProfile, scope: &Scope) -> Option<SdkConfig> {
        let role = RoleRequest::in_member(scope, self.options.members.role.as_ref()?);
        Some(self.members.assuming(from, role))
    }

    /// From now on, calls that fetch credentials are paced and logged by `runtime`.
    pub fn use_runtime(&self, runtime: &Arc<AwsRuntime>) {
        self.store.sts.use_runtime(runtime);
    }

    /// A sentence that says how to renew the profile's credentials.
    pub fn renewal_hint(&self, profile: Option<&Arc<str>>) -> String {
        match self.chain(profile) {
            Some(Ok(chain)) => chain.renewal_hint(),
            Some(Err(failure)) => failure.message,
            None => "Start cfndrift again.".to_owned(),
        }
    }

    /// Drops the credentials held for a profile and its members, because AWS has refused them.
    pub fn forget(&self, profile: &AwsProfile) {
        self.members.forget(profile);
        if let Some(Ok(chain)) = self.chain(profile.name.as_ref()) {
            self.store.forget(&chain);
        }
    }

    /// Fetches credentials that may prompt the user, before any call's time limit starts.
    pub async fn sign_in(&self) {
        for profile in self.profiles.iter() {
            let interactive =
                matches!(self.chain(profile.name.as_ref()), Some(Ok(it)) if it.is_interactive());
            if let Some(provider) = profile.config.credentials_provider().filter(|_| interactive) {
                // A failure is cached, and the first call reports it.
                let _ = provider.provide_credentials().await;
            }
        }
    }

    /// From now on, a prompt or a `credential_process` asks here before it uses the terminal.
    pub fn terminal_requests(&self) -> mpsc::UnboundedReceiver<TerminalRequest> {
        self.store.terminal.requests()
    }

    async fn load_with(
        options: SessionOptions,
        store: Arc<CredentialStore>,
    ) -> Result<Self, Failure> {
        let files = files::read().await?;
        let names: Vec<Option<Arc<str>>> = match options.profiles.as_slice() {
            [] => vec![None],
            names => names.iter().unique().map(|name| Some(name.as_str().into())).collect(),
        };
        let profiles = names.into_iter().map(|name| {
            let choice = ProfileChoice::of(name.as_ref());
            let config = connect(&choice, &files, &options, &store)?;
            Ok(AwsProfile { name, cli_name: choice.name_in_use(&files), config })
        });
        let profiles = profiles.collect::<Result<_, Failure>>()?;
        let (options, files) = (Arc::new(options), Some(Arc::new(files)));
        let members = Arc::new(MemberKeys::new(store.sts.clone()));
        Ok(Self { profiles, options, files, store, members })
    }

    fn chain(&self, profile: Option<&Arc<str>>) -> Option<Result<Chain, Failure>> {
        Some(Chain::resolve(&ProfileChoice::of(profile), self.files.as_ref()?))
    }
}

fn connect(
    choice: &ProfileChoice,
    files: &ProfileSet,
    options: &SessionOptions,
    store: &Arc<CredentialStore>,
) -> Result<SdkConfig, Failure> {
    let unsigned = connection::configure(choice.find(files)?, files, options, &store.clients)?;
    let credentials = store.profile(choice, &unsigned);
    Ok(unsigned.into_builder().credentials_provider(credentials).build())
}

/// Where the profile's CloudFormation calls go, if not to AWS's own address. It only reads files.
pub fn cloudformation_endpoint(profile: Option<&String>, given: Option<String>) -> Option<String> {
    given.or_else(|| {
        let files = files::read().now_or_never()?.unwrap_or_default();
        let choice = ProfileChoice::of(profile.map(|name| name.as_str().into()).as_ref());
        connection::configured_endpoint(
            choice.find(&files).ok().flatten(),
            &files,
            "CloudFormation",
        )
    })
}

/// Uses the first profile's CA bundle, if the AWS configuration could be read.
pub(super) fn webhook_connector(
    sessions: Option<&Sessions>,
    use_proxy: bool,
) -> Result<Connector, Failure> {
    let profile = sessions.and_then(|it| {
        ProfileChoice::of(it.profiles.first()?.name.as_ref()).find(it.files.as_ref()?).ok()?
    });
    connection::webhook_connector(profile, use_proxy)
}

pub(super) fn in_region(config: &SdkConfig, region: &str) -> SdkConfig {
    config.to_builder().region(Region::new(region.to_owned())).build()
}
