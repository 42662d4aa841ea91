//! Identifies each profile's account, and picks the credentials that reach an account.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use itertools::Itertools;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Regions, regions};
use crate::aws::{AwsClient, Locked, Login};
use crate::model::{Caller, Cause, Event, Failure, ScanStepKind, ScanStepState, Scope};

/// A disabled or mistyped region must not make good credentials look bad.
const REGIONS_TRIED: usize = 3;

/// How long the first region may stay silent before the others are tried beside it.
const HEAD_START: Duration = Duration::from_secs(3);

/// A profile and, once connected, its account.
#[derive(Debug)]
pub(super) struct ProfileAccount {
    pub login: Arc<Login>,
    /// Set once the names of its organization's accounts have been asked for.
    pub names_asked: OnceCell<()>,
    regions: Regions,
    connection: OnceCell<ProfileConnection>,
    /// The listings that were skipped because connecting failed.
    skipped_listings: Locked<BTreeMap<ScanStepKind, Failure>>,
}

#[derive(Debug)]
pub(super) struct ProfileConnection {
    pub caller: Caller,
    /// In a region where the credentials are known to work.
    pub client: AwsClient,
}

impl ProfileConnection {
    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        let Caller { account, regions, .. } = &self.caller;
        regions.iter().map(|region| Scope::new(account.clone(), region.clone()))
    }
}

impl ProfileAccount {
    pub fn new(login: Arc<Login>, regions: Regions) -> Self {
        Self {
            login,
            regions,
            names_asked: OnceCell::new(),
            connection: OnceCell::new(),
            skipped_listings: Locked::default(),
        }
    }

    pub fn connection(&self) -> Option<&ProfileConnection> {
        self.connection.get()
    }

    /// The regions known without a call. Empty for `--region all`, or if none is set.
    pub fn stated_regions(&self) -> Vec<Arc<str>> {
        match &self.regions {
            Regions::OfProfile => self.login.region().map(Arc::from).into_iter().collect(),
            Regions::Named(names) => names.iter().unique().map(|it| it.as_str().into()).collect(),
            Regions::All => Vec::new(),
        }
    }

    /// A failure is reported as a scan step, and the next caller tries again. `fallback` is the
    /// region to use if none is set.
    pub async fn connect(&self, fallback: Option<&str>) -> Result<&ProfileConnection, Failure> {
        self.connection.get_or_try_init(|| Box::pin(self.establish(fallback))).await
    }

    /// Connects in order to list `kind`.
    pub async fn connect_for(&self, kind: ScanStepKind) -> Result<&ProfileConnection, Failure> {
        if self.skipped_listings.lock().remove(&kind).is_some() {
            self.login.runtime.report(self.login.step(kind), ScanStepState::Done);
        }
        let establish = async {
            let outcome = self.establish(None).await;
            outcome.inspect_err(|failure| {
                drop(self.skipped_listings.lock().insert(kind, failure.clone()))
            })
        };
        self.connection.get_or_try_init(|| Box::pin(establish)).await
    }

    async fn establish(&self, fallback: Option<&str>) -> Result<ProfileConnection, Failure> {
        let everywhere = self.regions == Regions::All;
        let mut regions = self.stated_regions();
        if regions.is_empty() {
            let own = self.login.region().or(fallback).or(everywhere.then_some(regions::FIRST));
            let Some(own) = own else {
                let message = "No region is set. Pass --region, or set AWS_REGION or the \
                               profile's region.";
                let failure = Failure::new(Cause::Other, message);
                return self
                    .login
                    .runtime
                    .report_outcome(self.login.step(ScanStepKind::Regions), Err(failure));
            };
            regions.push(own.into());
        }

        let step = self.login.step(ScanStepKind::Credentials);
        self.login.runtime.report(step.clone(), ScanStepState::Loading);
        let (scope, arn) =
            self.login.runtime.report_outcome(step, self.identify(&regions).await)?;
        self.login.set_caller(&arn);
        let (account, client) = (scope.account.clone(), self.login.client(scope));
        if everywhere {
            regions = regions::enabled(&client, self.login.step(ScanStepKind::Regions)).await?;
            // The first region is the one that ASFF findings belong to.
            regions.sort_by_key(|region| *region != client.scope().region);
        }
        let (profile, endpoint) = (self.login.cli_profile(), self.login.endpoint());
        let caller = Caller { profile, account, arn, regions, endpoint };
        self.login.runtime.emit(Event::Connected(caller.clone()));
        // Connecting cleared the credentials error, but these listings have still not been made.
        for (&kind, failure) in self.skipped_listings.lock().iter() {
            self.login
                .runtime
                .report(self.login.step(kind), ScanStepState::Failed(failure.clone()));
        }
        Ok(ProfileConnection { caller, client })
    }

    async fn identify(&self, regions: &[Arc<str>]) -> Result<(Scope, String), Failure> {
        let candidates = regions.iter().map(|region| &**region).take(REGIONS_TRIED);
        let candidates: Vec<Arc<str>> =
            candidates.chain(self.login.region()).unique().map(Arc::from).collect();
        let first_has_failed = &CancellationToken::new();
        let attempt = |(at, region): (usize, Arc<str>)| async move {
            if at > 0 {
                let _ = timeout(HEAD_START, first_has_failed.cancelled()).await;
            }
            let identity = self.login.client(Scope::new("", region.clone())).identify().await;
            if at == 0 && identity.is_err() {
                first_has_failed.cancel();
            }
            (at, identity.map(|(account, arn)| (Scope::new(account, region), arn)))
        };
        let mut attempts: FuturesUnordered<_> =
            candidates.into_iter().enumerate().map(attempt).collect();
        let mut failures = BTreeMap::new();
        while let Some((at, identity)) = attempts.next().await {
            match identity {
                Ok(identity) => return Ok(identity),
                Err(failure) => drop(failures.insert(at, failure)),
            }
        }
        Err(failures.into_values().next().unwrap_or_else(no_profile))
    }
}

pub(super) async fn first(
    profiles: &[ProfileAccount],
    region: Option<&str>,
) -> Result<AwsClient, Failure> {
    let profile = profiles.first().ok_or_else(no_profile)?;
    let client = &profile.connect(region).await?.client;
    Ok(client.in_region(region.unwrap_or(&client.scope().region)))
}

/// A client for `scope`. It uses a profile in that account if there is one. Otherwise it uses
/// member access, from `administrator` first.
pub(super) async fn reach(
    profiles: &[ProfileAccount],
    scope: Scope,
    administrator: Option<Arc<Login>>,
) -> Result<AwsClient, Failure> {
    if profiles.iter().all(|profile| profile.connection().is_none()) {
        let region = Some(&*scope.region);
        let outcomes = join_all(profiles.iter().map(|profile| profile.connect(region))).await;
        outcomes.into_iter().reduce(Result::or).transpose()?;
    }
    let connected = || profiles.iter().filter_map(|profile| Some((profile, profile.connection()?)));
    if let Some((profile, _)) = connected().find(|(_, it)| it.caller.account == scope.account) {
        return Ok(profile.login.client(scope));
    }
    let mut logins = administrator.iter().chain(connected().map(|(profile, _)| &profile.login));
    logins
        .find_map(|it| it.member_client(scope.clone()))
        .ok_or_else(|| no_member_access(&scope.account))
}

pub(super) fn no_member_access(account: &str) -> Failure {
    let message = format!(
        "This needs credentials in account {account}. Pass --member-role NAME, or map the \
         account to a profile in the configuration."
    );
    Failure::new(Cause::NoMemberAccess, message)
}

fn no_profile() -> Failure {
    Failure::new(Cause::Credentials, "There is no profile to use. Pass --profile.")
}
