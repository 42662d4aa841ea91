//! Finds out whose each profile's credentials are, and which of them reach an account.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;
use tokio::sync::OnceCell;

use super::context::Context;
use super::{Regions, regions};
use crate::aws::{AwsClient, Locked, Login};
use crate::model::{Caller, Cause, Event, Failure, ScanStepKind, ScanStepState, Scope};

/// A disabled or mistyped region must not make good credentials look bad.
const REGIONS_TRIED: usize = 3;

/// A profile, and the account it leads to.
#[derive(Debug)]
pub(super) struct Home {
    pub login: Arc<Login>,
    /// Set once the names of its organization's accounts have been asked for.
    pub names_asked: OnceCell<()>,
    connection: OnceCell<Connection>,
    /// The listings that were given up for want of a connection.
    forgone: Locked<BTreeMap<ScanStepKind, Failure>>,
}

#[derive(Debug)]
pub(super) struct Connection {
    pub caller: Caller,
    /// In a region where the credentials are known to work.
    pub link: AwsClient,
}

impl Connection {
    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        let Caller { account, regions, .. } = &self.caller;
        regions.iter().map(|region| Scope::new(account.clone(), region.clone()))
    }
}

impl Home {
    pub fn new(login: Arc<Login>) -> Self {
        Self {
            login,
            names_asked: OnceCell::new(),
            connection: OnceCell::new(),
            forgone: Locked::default(),
        }
    }

    pub fn connection(&self) -> Option<&Connection> {
        self.connection.get()
    }

    /// Empty where AWS must be asked, or none is set.
    pub fn stated_regions(&self, regions: &Regions) -> Vec<Arc<str>> {
        match regions {
            Regions::OfProfile => self.login.region().map(Arc::from).into_iter().collect(),
            Regions::Named(names) => names.iter().unique().map(|it| it.as_str().into()).collect(),
            Regions::All => Vec::new(),
        }
    }

    /// A failure is reported as a source, and is tried again by the next who asks.
    /// `fallback` serves where no region is set.
    async fn connect(
        &self,
        context: &Context,
        fallback: Option<&str>,
    ) -> Result<&Connection, Failure> {
        self.connection.get_or_try_init(|| Box::pin(self.establish(context, fallback))).await
    }

    /// Connects in order to list `topic`.
    pub async fn connect_for(
        &self,
        context: &Context,
        topic: ScanStepKind,
    ) -> Result<&Connection, Failure> {
        if self.forgone.lock().remove(&topic).is_some() {
            context.report(self.login.source(topic), ScanStepState::Done);
        }
        let establish = async {
            let outcome = self.establish(context, None).await;
            outcome.inspect_err(|failure| drop(self.forgone.lock().insert(topic, failure.clone())))
        };
        self.connection.get_or_try_init(|| Box::pin(establish)).await
    }

    async fn establish(
        &self,
        context: &Context,
        fallback: Option<&str>,
    ) -> Result<Connection, Failure> {
        let everywhere = context.settings.regions == Regions::All;
        let mut regions = self.stated_regions(&context.settings.regions);
        if regions.is_empty() {
            let own = self.login.region().or(fallback).or(everywhere.then_some(regions::FIRST));
            let Some(own) = own else {
                let message = "No region is set. Pass --region, or set AWS_REGION or the \
                               profile's region.";
                let failure = Failure::new(Cause::Other, message);
                return context.conclude(self.login.source(ScanStepKind::Regions), Err(failure));
            };
            regions.push(own.into());
        }

        let source = self.login.source(ScanStepKind::Credentials);
        context.report(source.clone(), ScanStepState::Loading);
        let (scope, arn) = context.conclude(source, self.identify(&regions).await)?;
        let (account, link) = (scope.account.clone(), self.login.link(scope));
        if everywhere {
            regions =
                regions::enabled(context, &link, self.login.source(ScanStepKind::Regions)).await?;
        }
        let (profile, endpoint) = (self.login.name().cloned(), self.login.endpoint());
        let caller = Caller { profile, account, arn, regions, endpoint };
        context.emit(Event::Connected(caller.clone()));
        // This success has cleared the error that stood for them, and they are still not listed.
        for (&topic, failure) in self.forgone.lock().iter() {
            context.report(self.login.source(topic), ScanStepState::Failed(failure.clone()));
        }
        Ok(Connection { caller, link })
    }

    async fn identify(&self, regions: &[Arc<str>]) -> Result<(Scope, String), Failure> {
        let candidates = regions.iter().map(|region| &**region).take(REGIONS_TRIED);
        let candidates: Vec<&str> = candidates.chain(self.login.region()).unique().collect();
        let mut first_failure = None;
        for region in candidates {
            match self.login.link(Scope::new("", region)).identify().await {
                Ok((account, arn)) => return Ok((Scope::new(account, region), arn)),
                Err(failure) => drop(first_failure.get_or_insert(failure)),
            }
        }
        Err(first_failure.unwrap_or_else(no_profile))
    }
}

pub(super) async fn first(context: &Context, region: Option<&str>) -> Result<AwsClient, Failure> {
    let home = context.homes.first().ok_or_else(no_profile)?;
    let link = &home.connect(context, region).await?.link;
    Ok(link.in_region(region.unwrap_or(&link.scope().region)))
}

/// By a profile of that very account if there is one, and else as a member: of `administrator`
/// for choice.
pub(super) async fn reach(
    context: &Context,
    scope: Scope,
    administrator: Option<Arc<Login>>,
) -> Result<AwsClient, Failure> {
    let homes = &context.homes;
    if homes.iter().all(|home| home.connection().is_none()) {
        let region = Some(&*scope.region);
        let outcomes = join_all(homes.iter().map(|home| home.connect(context, region))).await;
        outcomes.into_iter().reduce(Result::or).transpose()?;
    }
    let connected = || homes.iter().filter_map(|home| Some((home, home.connection()?)));
    if let Some((home, _)) = connected().find(|(_, it)| it.caller.account == scope.account) {
        return Ok(home.login.link(scope));
    }
    let mut logins = administrator.iter().chain(connected().map(|(home, _)| &home.login));
    logins.find_map(|it| it.member_link(scope.clone())).ok_or_else(|| out_of_reach(&scope.account))
}

pub(super) fn out_of_reach(account: &str) -> Failure {
    let message = format!(
        "This needs credentials in account {account}. Pass --member-role NAME, or map the \
         account to a profile in the configuration."
    );
    Failure::new(Cause::NoMemberAccess, message)
}

fn no_profile() -> Failure {
    Failure::new(Cause::Credentials, "There is no profile to use. Pass --profile.")
}
