//! Lists the stacks of every profile, account and region. Each scope fails alone.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;
use tokio_util::task::AbortOnDropHandle;

use super::connect::{Connection, Home, out_of_reach};
use super::context::Context;
use super::lane::Lane;
use super::selection::{Filter, Pattern, Sieve};
use super::{Regions, regions};
use crate::aws::{AwsClient, Locked, Rank, StackPage, Urgency};
use crate::model::{
    Cause, Event, Failure, ScanStep, ScanStepKind, ScanStepState, Scope, StackId, StackState,
    StackSummary,
};

type HeadStart = AbortOnDropHandle<Result<StackPage, Failure>>;
type Found<'a> = &'a (dyn Fn(StackId) + Sync);

/// What a survey saw.
#[derive(Debug, Default)]
pub(super) struct Census {
    pub chosen: Vec<StackId>,
    /// Of all stacks, chosen or not.
    pub names: BTreeSet<String>,
    pub scopes_listed: usize,
    pub first_failure: Option<Failure>,
    scopes: HashSet<Scope>,
}

struct Survey<'a> {
    context: &'a Context,
    filter: &'a Filter<'a>,
    found: Found<'a>,
    census: Locked<Census>,
}

/// Lists what the settings select. `found` hears of each stack once its scope has been listed.
pub(super) async fn selected(context: &Context, found: Found<'_>) {
    let filter = Filter::new(&context.settings.selection);
    let census = run(context, &filter, found).await;
    // With nothing listed, the cause is already told, and no name can be called wrong.
    if census.scopes_listed == 0 {
        return;
    }
    let judge = |label: String, failure: Option<Failure>| {
        let state = failure.map_or(ScanStepState::Done, ScanStepState::Failed);
        context.report(ScanStep { kind: ScanStepKind::Selection, label }, state);
    };
    let tags = filter.tags.iter().map(|(key, value)| format!("{key}={}", value.text)).join(" and ");
    let untagged = |which: String| {
        let message = format!("No stack {which}is tagged {tags}. Check the tag and its case.");
        Failure::new(Cause::NotFound, message)
    };
    let unmatched = |name: &Pattern<'_>| match census.names.iter().any(|it| name.matches(it)) {
        true => untagged(format!("named {} ", name.text)),
        false => name.unmatched("stack", &census.names),
    };
    for name in &filter.names {
        let matched = census.chosen.iter().any(|id| name.names(id));
        judge(format!("--stack {}", name.text), (!matched).then(|| unmatched(name)));
    }
    if filter.names.is_empty() && !filter.tags.is_empty() {
        judge(format!("--tag {tags}"), census.chosen.is_empty().then(|| untagged(String::new())));
    }
}

pub(super) async fn run(context: &Context, filter: &Filter<'_>, found: Found<'_>) -> Census {
    let survey = Survey { context, filter, found, census: Locked::default() };
    join_all(context.homes.iter().map(|home| survey.profile(home))).await;
    std::mem::take(&mut *survey.census.lock())
}

impl Survey<'_> {
    async fn profile(&self, home: &Home) {
        let mut head_starts = self.head_starts(home);
        let connection = match home.connect_for(self.context, ScanStepKind::Stacks).await {
            Ok(connection) => connection,
            Err(failure) => return self.fail(failure),
        };
        let own = connection.scopes().map(|scope| {
            let head_start = head_starts.remove(&scope.region);
            self.scope(home.login.link(scope), head_start)
        });
        tokio::join!(join_all(own), self.organization(home, connection));
    }

    /// Asks for the first pages while the caller is still being identified, which brings the
    /// first rows a round trip sooner. They would escape a `--rate`, which is kept by account.
    fn head_starts(&self, home: &Home) -> HashMap<Arc<str>, HeadStart> {
        let settings = &self.context.settings;
        if home.connection().is_some() || settings.rate.is_some() {
            return HashMap::new();
        }
        let with_tags = self.needs_tags();
        let ask = |region: Arc<str>| {
            let link = home.login.link(Scope::new("", region.clone()));
            let page = tokio::spawn(async move { link.stack_page(with_tags, None).await });
            (region, AbortOnDropHandle::new(page))
        };
        home.stated_regions(&settings.regions).into_iter().map(ask).collect()
    }

    async fn organization(&self, home: &Home, connection: &Connection) {
        let context = self.context;
        if !context.settings.org {
            return;
        }
        let source = home.login.source(ScanStepKind::Accounts);
        context.report(source.clone(), ScanStepState::Loading);
        let members = match context.conclude(source, connection.link.members().await) {
            Ok(members) => members,
            Err(failure) => return self.fail(failure),
        };
        context.emit(Event::Accounts(members.iter().map(|it| it.account.clone()).collect()));
        let others = (members.iter())
            .filter(|member| member.active && member.account.id != connection.caller.account);
        join_all(others.map(|member| self.member(home, connection, &member.account.id))).await;
    }

    async fn member(&self, home: &Home, connection: &Connection, account: &Arc<str>) {
        let context = self.context;
        let source = |topic| ScanStep { kind: topic, label: account.to_string() };
        let entrance = Scope::new(account.clone(), connection.link.scope().region.clone());
        let Some(link) = home.login.member_link(entrance) else {
            let failure = out_of_reach(account);
            context.report(source(ScanStepKind::Stacks), ScanStepState::Failed(failure.clone()));
            return self.fail(failure);
        };
        // There may be thousands of these, so they share the connections as bulk work does.
        let link = link.with(&Urgency::new(Rank::Normal));
        let regions = match context.settings.regions {
            Regions::All => regions::enabled(context, &link, source(ScanStepKind::Regions)).await,
            _ => Ok(connection.caller.regions.clone()),
        };
        match regions {
            Ok(regions) => {
                join_all(regions.iter().map(|it| self.scope(link.in_region(it), None))).await;
            }
            Err(failure) => self.fail(failure),
        }
    }

    async fn scope(&self, link: AwsClient, head_start: Option<HeadStart>) {
        if !self.census.lock().scopes.insert(link.scope().clone()) {
            return;
        }
        let source = ScanStep { kind: ScanStepKind::Stacks, label: link.scope().to_string() };
        self.context.report(source.clone(), ScanStepState::Loading);
        let mut chosen = Vec::new();
        let outcome = Box::pin(self.list(&link, head_start, &mut chosen)).await;
        match self.context.conclude(source, outcome) {
            Ok(()) => self.census.lock().scopes_listed += 1,
            Err(failure) => self.fail(failure),
        }
        self.census.lock().chosen.extend(chosen.iter().cloned());
        chosen.into_iter().for_each(self.found);
    }

    async fn list(
        &self,
        link: &AwsClient,
        head_start: Option<HeadStart>,
        chosen: &mut Vec<StackId>,
    ) -> Result<(), Failure> {
        let lane = self.context.lane_over(link.clone());
        let first = match head_start {
            Some(page) => page.await.ok().transpose()?,
            None => None,
        };
        let mut missing = lane.listed.lock().clone();
        let (mut sieve, mut deploying) = (Sieve::new(self.filter), false);
        link.list_stacks(self.needs_tags(), first, |rows| {
            for row in &rows {
                missing.remove(&row.id);
                deploying |= row.listing.state.is_deploying();
            }
            self.census.lock().names.extend(rows.iter().map(|row| row.id.name().to_owned()));
            let page = sieve.sift(rows);
            chosen.extend(page.iter().map(|(id, _)| id.clone()));
            lane.listed.lock().extend(page.iter().map(|(id, _)| id.clone()));
            self.context.publish(page);
        })
        .await?;
        lane.set_deploying(deploying);
        self.bury(&lane, missing);
        Ok(())
    }

    /// Marks as deleted the stacks that an earlier listing had and this one lacks.
    fn bury(&self, lane: &Lane, gone: HashSet<StackId>) {
        lane.listed.lock().retain(|id| !gone.contains(id));
        let deleted = |id: StackId| {
            let state = StackState("DELETE_COMPLETE".to_owned());
            let last = self.context.listing(&id).unwrap_or_default();
            (id, StackSummary { state, state_reason: None, read_at: self.context.now(), ..last })
        };
        self.context.publish(gone.into_iter().map(deleted).collect());
    }

    fn needs_tags(&self) -> bool {
        !self.filter.tags.is_empty()
    }

    fn fail(&self, failure: Failure) {
        self.census.lock().first_failure.get_or_insert(failure);
    }
}
