//! Lists the StackSets of each profile's own account: its own, and those delegated to it.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures_util::future::join_all;
use indexmap::IndexSet;

use crate::aws::{AwsClient, Locked, PriorityLevel, WorkPriority};
use crate::engine::connect::ProfileAccount;
use crate::engine::context::EngineContext;
use crate::engine::selection::unmatched;
use crate::model::{
    About, CallAs, Cause, DriftStatus, Event, Failure, ScanStep, ScanStepKind, ScanStepState,
    Scope, StackSetId, StackSetSummary, wildcard,
};
use crate::text;

struct StackSetListing<'a> {
    context: &'a EngineContext,
    patterns: &'a [String],
    seen: Locked<Seen>,
}

#[derive(Default)]
struct Seen {
    scopes: HashSet<Scope>,
    any_listed: bool,
    names: BTreeSet<String>,
    chosen: IndexSet<StackSetId>,
}

/// Returns those that the settings select.
pub(in crate::engine) async fn list(context: &EngineContext) -> Vec<StackSetId> {
    let patterns = &context.settings.selection.stack_sets;
    let listing = StackSetListing { context, patterns, seen: Locked::default() };
    join_all(context.profiles.iter().map(|profile| listing.profile(profile))).await;

    let seen = std::mem::take(&mut *listing.seen.lock());
    for pattern in listing.patterns.iter().filter(|_| seen.any_listed) {
        let state = match seen.chosen.iter().any(|id| selects(pattern, id)) {
            true => ScanStepState::Done,
            false => ScanStepState::Failed(unmatched(pattern, "StackSet", &seen.names)),
        };
        let about = About::SelectedName(format!("--stack-set {pattern}"));
        context.report(ScanStep { kind: ScanStepKind::Selection, about }, state);
    }
    seen.chosen.into_iter().collect()
}

/// For a scan that selects none: notes how many there are, and how many AWS last called drifted.
pub(in crate::engine) async fn count_left_out(context: &EngineContext) {
    let (sets, unlisted) = (Locked::new(HashMap::new()), Locked::new(None));
    let take = |page: Vec<StackSetSummary>| {
        sets.lock().extend(page.into_iter().map(|set| (set.id, set.drift)))
    };
    let list_in = async |client: AwsClient| {
        let own = client.list_stack_sets(CallAs::Own, take).await;
        let delegated = client.list_stack_sets(CallAs::DelegatedAdmin, take).await;
        if let ScanStepState::Failed(failure) = conclusion(own, delegated) {
            *unlisted.lock() = Some(failure);
        }
    };
    let connections =
        context.profiles.iter().filter_map(|profile| Some((profile, profile.connection()?)));
    let clients = connections.flat_map(|(profile, connection)| {
        connection.scopes().map(|scope| profile.login.client(scope))
    });
    let priority = WorkPriority::new(PriorityLevel::Normal);
    let listings: Vec<_> = clients.map(|client| list_in(client.with(&priority))).collect();
    join_all(listings).await;

    let sets = sets.lock();
    let drifted = sets.values().filter(|&&drift| drift == DriftStatus::Drifted).count();
    let note = match unlisted.lock().take() {
        Some(failure) => format!("None was checked, and they could not be counted. {failure}"),
        None if sets.is_empty() => return,
        None => format!(
            "This scan left out {}, of which AWS last called {drifted} drifted. To check them, add --stack-set '*'.",
            text::count(sets.len(), "StackSet")
        ),
    };
    let step = ScanStep { kind: ScanStepKind::Report, about: About::Named("StackSets".to_owned()) };
    context.report(step, ScanStepState::Noted(note));
}

fn selects(pattern: &str, id: &StackSetId) -> bool {
    wildcard::matches(pattern, id.name()) || pattern == id.as_str()
}

impl StackSetListing<'_> {
    async fn profile(&self, profile: &ProfileAccount) {
        if let Ok(connection) = profile.connect_for(ScanStepKind::StackSets).await {
            join_all(connection.scopes().map(|scope| self.scope(profile, scope))).await;
        }
    }

    async fn scope(&self, profile: &ProfileAccount, scope: Scope) {
        if !self.seen.lock().scopes.insert(scope.clone()) {
            return;
        }
        let step = ScanStep { kind: ScanStepKind::StackSets, about: About::Scope(scope.clone()) };
        self.context.report(step.clone(), ScanStepState::Loading);
        let client = profile.login.client(scope);
        let take = |page| {
            let page = self.select(page);
            page.iter().for_each(|set| self.context.stack_sets.admit(set, &profile.login, &client));
            self.context.emit(Event::StackSets(page));
        };
        // Own sets first, because both listings return a management account's own sets.
        let own = client.list_stack_sets(CallAs::Own, take).await;
        let delegated = client.list_stack_sets(CallAs::DelegatedAdmin, take).await;
        let state = conclusion(own, delegated);
        self.seen.lock().any_listed |= !matches!(state, ScanStepState::Failed(_));
        self.context.report(step, state);
    }

    fn select(&self, mut page: Vec<StackSetSummary>) -> Vec<StackSetSummary> {
        let mut seen = self.seen.lock();
        page.retain(|StackSetSummary { id, .. }| {
            seen.names.insert(id.name().to_owned());
            (self.patterns.is_empty() || self.patterns.iter().any(|it| selects(it, id)))
                && seen.chosen.insert(id.clone())
        });
        page
    }
}

/// Most accounts may make only one of the two listings, so one refusal is a note. Any other failure
/// makes the answer incomplete.
fn conclusion(own: Result<(), Failure>, delegated: Result<(), Failure>) -> ScanStepState {
    let refused =
        |it: &Failure| matches!(it.cause, Cause::Denied | Cause::Unsupported | Cause::Other);
    let noted = |what: &str, why: Failure| ScanStepState::Noted(format!("{what}. {why}"));
    match (own, delegated) {
        (Ok(()), Ok(())) => ScanStepState::Done,
        (Err(own), _) if !refused(&own) => ScanStepState::Failed(own),
        (_, Err(delegated)) if !refused(&delegated) => ScanStepState::Failed(delegated),
        (Ok(()), Err(why)) => noted("Only this account's own StackSets are listed", why),
        (Err(why), Ok(())) => noted("Only the organization's StackSets are listed", why),
        (Err(why), Err(_)) if why.cause == Cause::Unsupported => {
            noted("No StackSets are listed", why)
        }
        (Err(own), Err(_)) => ScanStepState::Failed(own),
    }
}
