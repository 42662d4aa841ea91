//! Who cfndrift is to AWS: profiles, their credentials, and the way into member accounts.
//!
//! The SDK's own loader knows no `mfa_serial` or CA bundle, lets keys in the environment beat a
//! named profile, and never reads the profile files twice. So the chain of profiles is walked
//! here, and the SDK's providers fetch the credentials at its root.

mod cache;
mod chain;
mod connection;
mod files;
mod keyring;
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

use self::chain::{Chain, Selection};
use self::keyring::Keyring;
use self::member::MemberKeys;
use self::role::Role;
pub use self::terminal::TerminalLoan;
use crate::model::{Endpoint, Failure, Scope};

#[derive(Clone, Debug, Default)]
pub struct Options {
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
pub struct Profile {
    /// `None` unless the user named it.
    pub name: Option<Arc<str>>,
    pub config: SdkConfig,
}

#[derive(Clone, Debug)]
pub struct Sessions {
    profiles: Arc<[Profile]>,
    options: Arc<Options>,
    /// `None` where AWS is simulated in this process.
    files: Option<Arc<ProfileSet>>,
    keyring: Arc<Keyring>,
    members: Arc<MemberKeys>,
}

impl Sessions {
    /// Reads the AWS configuration. Nothing is sent and no credentials are fetched yet.
    pub async fn load(options: Options) -> Result<Self, Failure> {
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
            profiles: Arc::new([Profile { name: None, config }]),
            options: Arc::new(Options { members, ..Options::default() }),
            files: None,
            keyring: Arc::default(),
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
        let options = Options {
            profiles: profiles.to_vec(),
            region: region.map(str::to_owned),
            ..Options::clone(&self.options)
        };
        Self::load_with(options, self.keyring.clone()).await
    }

    pub fn profiles(&self) -> Vec<Profile> {
        self.profiles.to_vec()
    }

    /// Every profile in the AWS configuration, sorted.
    pub fn known_profiles(&self) -> Vec<String> {
        self.files.iter().flat_map(|files| files.profiles()).map(str::to_owned).sorted().collect()
    }

    /// The way into another account, if the user has named one.
    pub fn member(&self, from: &Profile, account: &str, region: &str) -> Option<SdkConfig> {
        let members = &self.options.members;
        let scope = Scope::new(account, region);
        let config = match self.files.as_ref().zip(members.profiles.get(account)) {
            Some((files, name)) => {
                let (region, endpoint_url) =
                    (Some(region.into()), self.options.endpoint_url.clone());
                let options = Options { region, endpoint_url, ..Options::default() };
                let selection = Selection::Named(name.as_str().into());
                let config = connect(&selection, files, &options, &self.keyring);
                self.members.mapped(from, name, config, account)
            }
            None => self.members.assuming(from, Role::in_member(&scope, members.role.as_ref()?)),
        };
        Some(config.into_builder().region(Region::new(region.to_owned())).build())
    }

    /// A sentence that says how to renew the profile's credentials.
    pub fn renewal_hint(&self, profile: &Profile) -> String {
        match self.chain(profile) {
            Some(Ok(chain)) => chain.renewal_hint(),
            Some(Err(failure)) => failure.message,
            None => "Start cfndrift again.".to_owned(),
        }
    }

    /// Drops the credentials held for a profile and its members, because AWS has refused them.
    pub fn forget(&self, profile: &Profile) {
        self.members.forget(profile);
        if let Some(Ok(chain)) = self.chain(profile) {
            self.keyring.forget(&chain);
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
    pub fn terminal_loans(&self) -> mpsc::UnboundedReceiver<TerminalLoan> {
        self.keyring.terminal.loans()
    }

    async fn load_with(options: Options, keyring: Arc<Keyring>) -> Result<Self, Failure> {
        let files = files::read().await?;
        let names: Vec<Option<Arc<str>>> = match options.profiles.as_slice() {
            [] => vec![None],
            names => names.iter().unique().map(|name| Some(name.as_str().into())).collect(),
        };
        let profiles = names.into_iter().map(|name| {
            let config = connect(&Selection::of(name.as_ref()), &files, &options, &keyring)?;
            Ok(Profile { name, config })
        });
        let profiles = profiles.collect::<Result<_, Failure>>()?;
        let (options, files) = (Arc::new(options), Some(Arc::new(files)));
        Ok(Self { profiles, options, files, keyring, members: Arc::default() })
    }

    fn chain(&self, profile: &Profile) -> Option<Result<Chain, Failure>> {
        Some(Chain::resolve(&Selection::of(profile.name.as_ref()), self.files.as_ref()?))
    }
}

fn connect(
    selection: &Selection,
    files: &ProfileSet,
    options: &Options,
    keyring: &Arc<Keyring>,
) -> Result<SdkConfig, Failure> {
    let unsigned = connection::configure(selection.find(files)?, files, options, &keyring.clients)?;
    let credentials = keyring.profile(selection, &unsigned);
    Ok(unsigned.into_builder().credentials_provider(credentials).build())
}

/// Why a call had no credentials, if that is what went wrong.
pub fn failure_in(error: &(dyn Error + 'static)) -> Option<Failure> {
    causes(error).find_map(|cause| cause.downcast_ref::<Failure>()).cloned()
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}
