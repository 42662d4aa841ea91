//! Lists the stacks of every profile, account and region. A failure in one does not stop the
//! others.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use tokio_util::task::AbortOnDropHandle;

use super::connect::{ProfileAccount, ProfileConnection, no_member_access};
use super::context::EngineContext;
use super::selection::{PageFilter, unmatched};
use super::{Regions, Selection, organization, regions};
use crate::aws::{AwsClient, Locked, PriorityLevel, StackPage, StackRow, WorkPriority};
use crate::model::{
    About, Cause, Event, Failure, ScanStep, ScanStepKind, ScanStepState, Scope, StackId,
    StackSummary, wildcard,
};

type FirstPage = AbortOnDropHandle<Result<StackPage, Failure>>;
type OnStack<'a> = &'a (dyn Fn(StackId) + Sync);

/// The result of listing every scope.
#[derive(Debug, Default)]
pub(super) struct ListingResult {
    pub chosen: Vec<StackId>,
    /// The names of all stacks, selected or not.
    pub names: BTreeSet<String>,
    pub scopes_listed: usize,
    pub first_failure: Option<Failure>,
    pub scopes: HashSet<Scope>,
    /// One for each scope whose chosen stacks were listed without their tags.
    without_tags: Vec<AwsClient>,
}

struct StackLister<'a> {
    context: &'a EngineContext,
    selection: &'a Selection,
    found: OnStack<'a>,
    result: Locked<ListingResult>,
    is_refresh: bool,
}

/// Lists the selected stacks, and calls `found` for each once its scope has been listed.
pub(super) async fn selected(context: &EngineContext, found: OnStack<'_>) {
    let selection = &context.settings.selection;
    let result = run(context, selection, found).await;
    context.last_listing.send_replace(Some(Arc::new(result.scopes.clone())));
    // If no listing succeeded, that is already reported, and the names may well be right.
    if result.scopes_listed == 0 {
        return;
    }
    let judge = |about: About, failure: Option<Failure>| {
        let state = failure.map_or(ScanStepState::Done, ScanStepState::Failed);
        context.report(ScanStep { kind: ScanStepKind::Selection, about }, state);
    };
    let tags = selection.tags.iter().map(|(key, value)| format!("{key}={value}")).join(" and ");
    let untagged = |which: String| {
        let message = format!("No stack {which}is tagged {tags}. Check the tag and its case.");
        Failure::new(Cause::NotFound, message)
    };
    let explain = |name: &str| match result.names.iter().any(|it| wildcard::matches(name, it)) {
        true => untagged(format!("named {name} ")),
        false => unmatched(name, "stack", &result.names),
    };
    for name in &selection.stacks {
        let matched = result.chosen.iter().any(|id| wildcard::matches_stack(name, id));
        judge(About::SelectedName(format!("--stack {name}")), (!matched).then(|| explain(name)));
    }
    if selection.stacks.is_empty() && !selection.tags.is_empty() {
        judge(
            About::Named(format!("--tag {tags}")),
            result.chosen.is_empty().then(|| untagged(String::new())),
        );
    }
    let chosen = result.chosen.iter().collect();
    join_all(result.without_tags.iter().map(|client| read_tags(context, client, &chosen))).await;
}

/// Lists the same scopes again, reports no progress, and sends only the stacks that have
/// changed. Returns the number of calls in each scope.
pub(super) async fn again(context: &EngineContext) -> Vec<(Scope, u32)> {
    let scopes = context.listed_scopes().await;
    if scopes.is_empty() {
        selected(context, &|_| {}).await;
    }
    let (selection, result) = (&context.settings.selection, Locked::default());
    let lister = &StackLister { context, selection, found: &|_| {}, result, is_refresh: true };
    let list = async |scope: &Scope| {
        let list = async {
            let scheduler = context.scheduler_in(scope.clone(), None).await?;
            let client =
                scheduler.client(&WorkPriority::new(PriorityLevel::Normal).first_in_level());
            lister.list(&client, None, &mut Vec::new()).await
        };
        let step = ScanStep { kind: ScanStepKind::Stacks, about: About::Scope(scope.clone()) };
        (scope.clone(), context.runtime.report_outcome(step, Box::pin(list).await).unwrap_or(1))
    };
    join_all(scopes.iter().map(list)).await
}

/// `DescribeStacks` is slower than `ListStacks` and needs its own permission, so it comes second.
/// If it fails, the tags stay unknown.
async fn read_tags(context: &EngineContext, client: &AwsClient, chosen: &HashSet<&StackId>) {
    let emit = |rows: Vec<StackRow>| {
        let rows = rows.into_iter().filter(|row| chosen.contains(&row.id));
        context.emit(Event::Stacks(rows.map(|row| (row.id, row.listing)).collect()));
    };
    let client = client.with(&WorkPriority::new(PriorityLevel::Normal));
    let _ = Box::pin(client.list_stacks(true, None, emit)).await;
}

pub(super) async fn run(
    context: &EngineContext,
    selection: &Selection,
    found: OnStack<'_>,
) -> ListingResult {
    let lister =
        StackLister { context, selection, found, result: Locked::default(), is_refresh: false };
    join_all(context.profiles.iter().map(|profile| lister.profile(profile))).await;
    std::mem::take(&mut *lister.result.lock())
}

impl StackLister<'_> {
    async fn profile(&self, profile: &ProfileAccount) {
        let mut first_pages = self.first_pages(profile);
        let connection = match profile.connect_for(ScanStepKind::Stacks).await {
            Ok(connection) => connection,
            Err(failure) => return self.fail(failure),
        };
        let own = connection.scopes().map(|scope| {
            let first_page = first_pages.remove(&scope.region);
            self.scope(profile.login.client(scope), first_page)
        });
        // An ARN can name a stack in a member account, such as a StackSet instance.
        let named =
            self.selection.stacks.iter().filter_map(|name| Some(StackId::new(&**name).parts()?.0));
        let members = (named.filter(|scope| scope.account != connection.caller.account))
            .filter_map(|scope| Some(self.scope(profile.login.member_client(scope)?, None)));
        tokio::join!(join_all(own), join_all(members), self.organization(profile, connection));
    }

    /// Requests the first pages while the caller is being identified, to show rows a round trip
    /// sooner. Not with `--rate`, which is counted by account, and the account is not known yet.
    fn first_pages(&self, profile: &ProfileAccount) -> HashMap<Arc<str>, FirstPage> {
        let settings = &self.context.settings;
        if profile.connection().is_some() || settings.rate.is_some() {
            return HashMap::new();
        }
        let with_tags = self.needs_tags();
        let ask = |region: Arc<str>| {
            let client = profile.login.client(Scope::new("", region.clone()));
            let page = tokio::spawn(async move { client.stack_page(with_tags, None).await });
            (region, AbortOnDropHandle::new(page))
        };
        profile.stated_regions().into_iter().map(ask).collect()
    }

    async fn organization(&self, profile: &ProfileAccount, connection: &ProfileConnection) {
        let context = self.context;
        if !context.settings.org {
            return;
        }
        let step = profile.login.step(ScanStepKind::Accounts);
        context.report(step.clone(), ScanStepState::Loading);
        let members = match context.runtime.report_outcome(step, connection.client.members().await)
        {
            Ok(members) => members,
            Err(failure) => return self.fail(failure),
        };
        let others = (members.iter())
            .filter(|member| member.active && member.account.id != connection.caller.account);
        tokio::join!(
            Box::pin(organization::publish(context, &connection.client, &members)),
            join_all(others.map(|member| self.member(profile, connection, &member.account.id)))
        );
    }

    async fn member(
        &self,
        profile: &ProfileAccount,
        connection: &ProfileConnection,
        account: &Arc<str>,
    ) {
        let context = self.context;
        let step = |kind| ScanStep { kind, about: About::Account(account.clone()) };
        let scope = Scope::new(account.clone(), connection.client.scope().region.clone());
        let Some(client) = profile.login.member_client(scope) else {
            let failure = no_member_access(account);
            context.report(step(ScanStepKind::Stacks), ScanStepState::Failed(failure.clone()));
            return self.fail(failure);
        };
        // There may be thousands of these, so they share the connections as bulk work does.
        let client = client.with(&WorkPriority::new(PriorityLevel::Normal));
        let regions = match context.settings.regions {
            Regions::All => regions::enabled(&client, step(ScanStepKind::Regions)).await,
            _ => Ok(connection.caller.regions.clone()),
        };
        match regions {
            Ok(regions) => {
                join_all(regions.iter().map(|it| self.scope(client.in_region(it), None))).await;
            }
            Err(failure) => self.fail(failure),
        }
    }

    async fn scope(&self, client: AwsClient, first_page: Option<FirstPage>) {
        if !self.result.lock().scopes.insert(client.scope().clone()) {
            return;
        }
        let step =
            ScanStep { kind: ScanStepKind::Stacks, about: About::Scope(client.scope().clone()) };
        self.context.report(step.clone(), ScanStepState::Loading);
        let mut chosen = Vec::new();
        let outcome = Box::pin(self.list(&client, first_page, &mut chosen)).await;
        match self.context.runtime.report_outcome(step, outcome) {
            Ok(_) => self.result.lock().scopes_listed += 1,
            Err(failure) => self.fail(failure),
        }
        if !self.needs_tags() && !chosen.is_empty() {
            self.result.lock().without_tags.push(client);
        }
        self.result.lock().chosen.extend(chosen.iter().cloned());
        // Longest first, so that the sweep does not end with one long detection running alone.
        let job_times = &self.context.settings.remembered.job_times;
        chosen.sort_by_key(|id| Reverse(job_times.get(id).copied().unwrap_or(Duration::MAX)));
        chosen.into_iter().for_each(self.found);
    }

    /// Returns the number of pages.
    async fn list(
        &self,
        client: &AwsClient,
        first_page: Option<FirstPage>,
        chosen: &mut Vec<StackId>,
    ) -> Result<u32, Failure> {
        let scheduler = self.context.scheduler_for(client.clone());
        let note_failure =
            |failure: &Failure| *scheduler.listing_failure.lock() = Some(failure.clone());
        let mut pages = 0;
        let first = match first_page {
            Some(page) => page.await.ok().transpose().inspect_err(note_failure)?,
            None => None,
        };
        let mut missing = scheduler.listed.lock().clone();
        let (mut page_filter, mut deploying) = (PageFilter::new(self.selection), false);
        client
            .list_stacks(self.needs_tags(), first, |rows| {
                pages += 1;
                for row in &rows {
                    missing.remove(&row.id);
                    deploying |= row.listing.state.is_deploying();
                }
                self.result.lock().names.extend(rows.iter().map(|row| row.id.name().to_owned()));
                let mut page = page_filter.select(rows);
                chosen.extend(page.iter().map(|(id, _)| id.clone()));
                scheduler.listed.lock().extend(page.iter().map(|(id, _)| id.clone()));
                page.retain(|(id, summary)| !self.is_refresh || self.is_news(id, summary));
                self.context.publish(page);
            })
            .await
            .inspect_err(note_failure)?;
        *scheduler.listing_failure.lock() = None;
        scheduler.set_deploying(deploying);
        scheduler.listed.lock().retain(|id| !missing.contains(id));
        self.context.mark_deleted(missing);
        Ok(pages)
    }

    fn is_news(&self, id: &StackId, summary: &StackSummary) -> bool {
        self.context.listing(id).is_none_or(|known| {
            let tags = summary.tags.clone().or(known.tags.clone());
            known != StackSummary { read_at: known.read_at, tags, ..summary.clone() }
        })
    }

    fn needs_tags(&self) -> bool {
        !self.selection.tags.is_empty()
    }

    fn fail(&self, failure: Failure) {
        self.result.lock().first_failure.get_or_insert(failure);
    }
}
