//! Fetches and caches the credentials of profiles.

use std::sync::Arc;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_config::credential_process::CredentialProcessProvider;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{self, ProvideCredentials, SharedCredentialsProvider};
use futures_util::future::BoxFuture;
use itertools::Itertools;

use super::cache::{Cache, CacheDuration, Fetched, provide};
use super::chain::{Chain, ProfileChoice, Root};
use super::connection::HttpClients;
use super::files;
use super::role::RoleRequest;
use super::sts::StsSender;
use super::terminal::TerminalAccess;
use crate::aws::error::{causes, root_cause};
use crate::model::{Cause, Failure};

/// Long enough for a person to finish a sign-in that a `credential_process` opened.
const DEADLINE: Duration = Duration::from_secs(300);

#[derive(Debug, Default)]
pub(super) struct CredentialStore {
    pub terminal: TerminalAccess,
    pub sts: StsSender,
    pub clients: HttpClients,
    /// Cached briefly, so that a change to the profile files takes effect.
    profiles: Cache<ProfileChoice>,
    chains: Cache<Chain>,
}

impl CredentialStore {
    pub fn profile(
        self: &Arc<Self>,
        choice: &ProfileChoice,
        via: &SdkConfig,
    ) -> SharedCredentialsProvider {
        let (store, choice, via) = (self.clone(), choice.clone(), Arc::new(via.clone()));
        provide(move || {
            let (fetcher, selected, via) = (store.clone(), choice.clone(), via.clone());
            store.profiles.get(choice.clone(), CacheDuration::BRIEFLY, async move {
                let chain = Chain::resolve(&selected, &files::read().await?)?;
                fetcher.chain(chain, via).await
            })
        })
    }

    pub fn forget(&self, chain: &Chain) {
        // The files may have other keys by now, so match by role where there is one.
        self.chains.refuse(|held| match held.roles.last() {
            Some(role) => chain.roles.contains(role),
            None => held.root == chain.root,
        });
    }

    fn chain(self: Arc<Self>, chain: Chain, via: Arc<SdkConfig>) -> BoxFuture<'static, Fetched> {
        let interactive = match chain.roles.last() {
            Some(role) => role.mfa_serial.is_some(),
            None => chain.is_interactive(),
        };
        let keep = if interactive { CacheDuration::INTERACTIVE } else { CacheDuration::UNTIL_DUE };
        self.clone().chains.get(chain.clone(), keep, async move {
            let Some((before, role)) = chain.split_last() else {
                return self.root(&chain.root, &via).await.map_err(|it| explain(&it, &chain));
            };
            let source = self.clone().chain(before, via.clone()).await?;
            let source = SharedCredentialsProvider::new(source);
            self.assume(role, &via.to_builder().credentials_provider(source).build()).await
        })
    }

    async fn assume(&self, role: &RoleRequest, with: &SdkConfig) -> Fetched {
        let Some(serial) = &role.mfa_serial else {
            return role.assume(&self.sts, with, None).await;
        };
        let remedy = "Type it at the prompt, or send it on standard input.";
        let mut failure =
            Failure::new(Cause::Credentials, format!("{} needs an MFA code. {remedy}", role.arn));
        for preface in ["", "AWS refused that. ", "AWS refused that. "] {
            let prompt = format!("{preface}MFA code for {}: ", crate::text::visible(serial));
            let Some(code) = self.terminal.ask(prompt).await else { break };
            match role.assume(&self.sts, with, Some(code)).await {
                Err(refusal) if refusal.cause == Cause::Credentials => failure = refusal,
                outcome => return outcome,
            }
        }
        Err(failure)
    }

    /// Builds a new provider each time, so that it reads its files again.
    async fn root(&self, root: &Root, via: &SdkConfig) -> provider::Result {
        let mut config = ProviderConfig::default()
            .with_region(via.region().cloned())
            .with_use_fips(via.use_fips())
            .with_use_dual_stack(via.use_dual_stack());
        // The metadata addresses are never behind the proxy or the CA bundle.
        let local = config.clone();
        let container = || EcsCredentialsProvider::builder().configure(&local).build();
        let instance = || ImdsCredentialsProvider::builder().configure(&local).build();
        if let Some(http) = via.http_client() {
            config = config.with_http_client(http);
        }
        match root {
            Root::Environment => load(EnvironmentVariableCredentialsProvider::new()).await,
            Root::Keys { id, secret, token, .. } => {
                let token = token.as_ref().map(|token| token.0.clone());
                Ok(Credentials::new(&id.0, &secret.0, token, None, "ProfileFile"))
            }
            Root::Process { command, .. } => {
                self.terminal.borrow(load(CredentialProcessProvider::new(command.0.clone()))).await
            }
            Root::Sso { profile } | Root::Login { profile } | Root::WebIdentity { profile } => {
                let provider = ProfileFileCredentialsProvider::builder().configure(&config);
                load(provider.profile_name(profile).build()).await
            }
            Root::Container => load(container()).await,
            Root::Instance => load(instance()).await,
            Root::EnvironmentToken => {
                load(WebIdentityTokenCredentialsProvider::builder().configure(&config).build())
                    .await
            }
            Root::Machine => {
                let chain = CredentialsProviderChain::first_try("EcsContainer", container())
                    .or_else("Ec2InstanceMetadata", instance());
                load(chain).await
            }
        }
    }
}

async fn load(provider: impl ProvideCredentials) -> provider::Result {
    let loaded = tokio::time::timeout(DEADLINE, provider.provide_credentials()).await;
    loaded.unwrap_or_else(|_| Err(CredentialsError::provider_timed_out(DEADLINE)))
}

fn explain(error: &CredentialsError, chain: &Chain) -> Failure {
    let causes_text = causes(error).join(": ").to_lowercase();
    let expired = ["expired", "failed to read", "unauthorized", "invalidgrant", "no such file"];
    let expired = expired.iter().any(|sign| causes_text.contains(sign));
    let why = &*root_cause(error);
    let what = match &chain.root {
        Root::Sso { profile } if expired => {
            format!("The SSO session of profile {profile} has expired or was never started")
        }
        Root::Login { profile } if expired => {
            format!("The login of profile {profile} has expired or was never made")
        }
        Root::Process { profile, .. } => {
            let why = why.split_once("Stderr: ").map_or(why, |(_, stderr)| stderr);
            format!("The credential_process of profile {profile} failed: {why}")
        }
        Root::Environment => {
            "The environment must hold both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".to_owned()
        }
        Root::Machine if matches!(error, CredentialsError::CredentialsNotLoaded(_)) => {
            "No AWS credentials were found".to_owned()
        }
        _ => format!("The AWS credentials could not be loaded: {why}"),
    };
    Failure::new(Cause::Credentials, format!("{what}. {}", chain.renewal_hint()))
}
