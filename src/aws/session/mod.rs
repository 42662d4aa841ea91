//! Who cfndrift is to AWS: profiles, their credentials, and the way into member accounts.
//!
//! The SDK's own loader knows no `mfa_serial` or CA bundle, lets keys in the environment beat a
//! named profile, and never reads the profile files twice. So the chain of profiles is walked
//! here, and the SDK's providers fetch the credentials at its root.

mod cache;
mod chain;
mod connection;
mod credential_store;
mod files;
mod member;
mod role;
mod terminal;

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use aws_config::profile::ProfileSet;
use aws_config::{Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_smithy_runtime_api::client::http::HttpClient;
use itertools::Itertools;
use tokio::sync::mpsc;

use self::chain::{Chain, ProfileChoice};
use self::credential_store::CredentialStore;
use self::member::MemberKeys;
use self::role::RoleRequest;
pub use self::terminal::TerminalRequest;
use crate::model::{Endpoint, Failure, Scope};

#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    /// Without any, credentials are found as the AWS CLI finds them.
    pub profiles: Vec<String>,
    /// Stands in where a profile has no region, or one in another partition.
    pub region: Option<String>,
    pub endpoint_url: Option<String>,
    pub members: Members,
}

/// The ways into other accounts that the user has named.
#[derive(Clone, Debug, Default)]
pub struct Members {
    /// A role name, with its path if it has one.
    pub role: Option<String>,
    /// By account id. It beats the role.
    pub profiles: BTreeMap<String, String>,
}

/// One set of credentials, and how to reach AWS with them.
#[derive(Clone, Debug)]
pub struct AwsProfile {
    /// `None` unless the user named it.
    pub name: Option<Arc<str>>,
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
            .http_client(http)
            .region(Region::new(region.to_owned()))
            .credentials_provider(SharedCredentialsProvider::new(keys))
            .build();
        Self {
            profiles: Arc::new([AwsProfile { name: None, config }]),
            options: Arc::new(SessionOptions { members, ..SessionOptions::default() }),
            files: None,
            store: Arc::default(),
            members: Arc::default(),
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

    /// The way into another account, if the user has named one.
    pub fn member(&self, from: &AwsProfile, account: &str, region: &str) -> Option<SdkConfig> {
        let members = &self.options.members;
        let scope = Scope::new(account, region);
        let config = match self.files.as_ref().zip(members.profiles.get(account)) {
            Some((files, name)) => {
                let (region, endpoint_url) =
                    (Some(region.into()), self.options.endpoint_url.clone());
                let options = SessionOptions { region, endpoint_url, ..SessionOptions::default() };
                let choice = ProfileChoice::Named(name.as_str().into());
                let config = connect(&choice, files, &options, &self.store);
                self.members.mapped(from, name, config, account)
            }
            None => {
                self.members.assuming(from, RoleRequest::in_member(&scope, members.role.as_ref()?))
            }
        };
        Some(config.into_builder().region(Region::new(region.to_owned())).build())
    }

    /// A sentence that says how to renew the profile's credentials.
    pub fn renewal_hint(&self, profile: &AwsProfile) -> String {
        match self.chain(profile) {
            Some(Ok(chain)) => chain.renewal_hint(),
            Some(Err(failure)) => failure.message,
            None => "Start cfndrift again.".to_owned(),
        }
    }

    /// Drops the credentials held for a profile and its members, because AWS has refused them.
    pub fn forget(&self, profile: &AwsProfile) {
        self.members.forget(profile);
        if let Some(Ok(chain)) = self.chain(profile) {
            self.store.forget(&chain);
        }
    }

    /// Fetches the credentials that may need the terminal, before any call's deadline runs.
    pub async fn sign_in(&self) {
        for profile in self.profiles.iter() {
            let interactive = matches!(self.chain(profile), Some(Ok(it)) if it.is_interactive());
            if let Some(provider) = profile.config.credentials_provider().filter(|_| interactive) {
                // A failure is remembered, and the first call reports it for its own scope.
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
            let config = connect(&ProfileChoice::of(name.as_ref()), &files, &options, &store)?;
            Ok(AwsProfile { name, config })
        });
        let profiles = profiles.collect::<Result<_, Failure>>()?;
        let (options, files) = (Arc::new(options), Some(Arc::new(files)));
        Ok(Self { profiles, options, files, store, members: Arc::default() })
    }

    fn chain(&self, profile: &AwsProfile) -> Option<Result<Chain, Failure>> {
        Some(Chain::resolve(&ProfileChoice::of(profile.name.as_ref()), self.files.as_ref()?))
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

/// Why a call had no credentials, if that is what went wrong.
pub fn failure_in(error: &(dyn Error + 'static)) -> Option<Failure> {
    causes(error).find_map(|cause| cause.downcast_ref::<Failure>()).cloned()
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}
