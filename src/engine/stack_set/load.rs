//! Reads a StackSet's details and its instances.

use std::collections::HashMap;
use std::sync::Arc;

use crate::aws::{AwsClient, StackSetDescription, WorkPriority};
use crate::engine::context::EngineContext;
use crate::engine::organization;
use crate::engine::stack_set_registry::KnownStackSet;
use crate::model::{
    About, DriftStatus, Event, Failure, Instance, Operation, RunCounts, ScanStep, ScanStepKind,
    ScanStepState, Scope, StackSetId,
};

const OPERATIONS_KEPT: usize = 20;

/// Emits everything except `StackSetLoaded`. `followed` is the run that has just ended, if any.
pub(in crate::engine) async fn read(
    context: &EngineContext,
    id: &StackSetId,
    followed: Option<&Operation>,
    priority: &WorkPriority,
) -> Result<(), Failure> {
    context.emit(Event::StackSetLoading(id.clone()));
    let set = context.stack_sets.get(id)?;
    let client = set.client.with(priority);
    let instances = async {
        // First, so that no instance whose check failed is ever shown as in sync.
        let details = read_details(context, &set, &client, followed).await;
        let began = context.now();
        list_instances(context, id, &client, None).await?;
        let removed = context.stack_sets.take_unlisted(id, began);
        if !removed.is_empty() {
            let rows =
                removed.into_iter().map(|(stack, scope)| (stack, gone(context, id, scope).into()));
            context.emit(Event::Instances(rows.collect()));
        }
        details
    };
    tokio::join!(Box::pin(instances), Box::pin(name_accounts(context, &set))).0
}

async fn read_details(
    context: &EngineContext,
    set: &KnownStackSet,
    client: &AwsClient,
    followed: Option<&Operation>,
) -> Result<(), Failure> {
    let id = &set.summary.id;
    let (description, operations) =
        tokio::join!(client.describe_stack_set(&set.summary), client.operations(&set.summary));
    let listed = match &operations {
        Ok(operations) => &operations[..],
        Err(_) if followed.is_some() => &set.runs[..],
        Err(failure) => return Err(failure.clone()),
    };
    let runs = drift_runs(followed, listed);
    context.stack_sets.update(id, |known| known.runs = runs.clone());
    // A run that is under way has no results for some instances yet.
    if let Some(run) = runs.iter().find(|run| !run.is_under_way()) {
        let unchecked = Arc::new(unchecked_instances(context, set, client, run).await?);
        context.stack_sets.update(id, |known| known.unchecked = unchecked);
    }

    let mut operations = operations?;
    let StackSetDescription { summary, mut details, template, parameters } = description?;
    context.stack_sets.update(id, |known| {
        (known.template, known.parameters) = (template.map(Arc::from), parameters.into())
    });
    operations.truncate(OPERATIONS_KEPT);
    details.operations = operations;
    context.emit(Event::StackSets(vec![summary]));
    context.emit(Event::StackSetDetails(id.clone(), details));
    Ok(())
}

/// The followed run comes first: the listing may not have it yet, or give another run the same
/// time.
fn drift_runs(followed: Option<&Operation>, listed: &[Operation]) -> Arc<[Operation]> {
    let others = listed.iter().filter(|it| followed.is_none_or(|run| run.id != it.id));
    let runs = followed.into_iter().chain(others.filter(|it| it.is_drift_run()));
    runs.take(OPERATIONS_KEPT).cloned().collect()
}

/// Failing to read the run's results is only a note if its counts show that it checked every
/// instance.
async fn unchecked_instances(
    context: &EngineContext,
    set: &KnownStackSet,
    client: &AwsClient,
    run: &Operation,
) -> Result<HashMap<Scope, String>, Failure> {
    let failure = match client.unchecked_instances(&set.summary, &run.id).await {
        Ok(unchecked) => return Ok(unchecked),
        Err(failure) => failure,
    };
    let checked_all = |it: RunCounts| it.failed == 0 && it.total > 0 && it.done() >= it.total;
    let status = client.operation_status(&set.summary, &run.id).await;
    if !status.is_ok_and(|status| status.counts.is_some_and(checked_all)) {
        return Err(failure);
    }
    let about = About::StackSet(set.summary.id.name().into());
    let note =
        format!("Its drift run had no failures, but the details could not be read. {failure}");
    context.report(ScanStep { kind: ScanStepKind::StackSets, about }, ScanStepState::Noted(note));
    Ok(HashMap::new())
}

pub(super) async fn list_instances(
    context: &EngineContext,
    id: &StackSetId,
    client: &AwsClient,
    only: Option<DriftStatus>,
) -> Result<(), Failure> {
    let set = context.stack_sets.get(id)?;
    client
        .list_instances(&set.summary, only, |page| {
            let page = page.into_iter().map(|(id, instance)| {
                let check_failure = set.unchecked.get(&instance.scope).cloned();
                (id, Arc::new(Instance { check_failure, ..instance }))
            });
            let page: Vec<_> = page.collect();
            context.stack_sets.place(&page);
            context.emit(Event::Instances(page));
        })
        .await
}

fn gone(context: &EngineContext, set: &StackSetId, scope: Scope) -> Instance {
    Instance {
        stack_set: set.clone(),
        scope,
        unit: None,
        deployment: Instance::REMOVED.into(),
        deployment_reason: None,
        drift: DriftStatus::NotChecked,
        checked_at: None,
        check_failure: None,
        read_at: context.now(),
    }
}

/// Reads the account names once. Without them, accounts are shown by number.
async fn name_accounts(context: &EngineContext, set: &KnownStackSet) {
    let profile = context.profiles.iter().find(|profile| Arc::ptr_eq(&profile.login, &set.login));
    let Some(profile) = profile else { return };
    let ask = || async {
        match set.client.members().await {
            Ok(members) => organization::publish(context, &set.client, &members).await,
            Err(failure) => {
                let mut step = profile.login.step(ScanStepKind::Accounts);
                step.about = About::Named(format!("account names for {}", step.about));
                let note = format!("Accounts are shown by number. {failure}");
                context.report(step, ScanStepState::Noted(note));
            }
        }
    };
    profile.names_asked.get_or_init(ask).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_followed_run_comes_first_whatever_the_listing_says() {
        let run =
            |id: &str| Operation { id: id.into(), action: "DETECT_DRIFT".into(), ..<_>::default() };
        for listed in [vec![run("old")], vec![run("old"), run("own")]] {
            assert_eq!(*drift_runs(Some(&run("own")), &listed), [run("own"), run("old")]);
        }
    }
}
