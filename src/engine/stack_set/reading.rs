//! Reads a StackSet's details and its instances.

use std::sync::Arc;

use super::directory::Known;
use crate::aws::{Description, Link, Urgency};
use crate::engine::context::Context;
use crate::model::{DriftStatus, Event, Failure, Instance, Scope, SourceState, StackSetId, Topic};

const OPERATIONS_KEPT: usize = 20;

/// Sends all but the `StackSetLoaded`.
pub(in crate::engine) async fn read(
    context: &Context,
    id: &StackSetId,
    urgency: &Urgency,
) -> Result<(), Failure> {
    context.emit(Event::StackSetLoading(id.clone()));
    let set = context.stack_sets.get(id)?;
    let link = set.link.with(urgency);
    let instances = async {
        // First, so that no instance whose check failed is ever shown as in sync.
        let details = read_details(context, &set, &link).await;
        let began = context.now();
        list_instances(context, id, &link, None).await?;
        let removed = context.stack_sets.take_unlisted(id, began);
        if !removed.is_empty() {
            let rows = removed.into_iter().map(|(stack, scope)| (stack, gone(context, id, scope)));
            context.emit(Event::Instances(rows.collect()));
        }
        details
    };
    tokio::join!(Box::pin(instances), Box::pin(name_accounts(context, &set))).0
}

async fn read_details(context: &Context, set: &Known, link: &Link) -> Result<(), Failure> {
    let id = &set.summary.id;
    let (description, operations) =
        tokio::join!(link.describe_stack_set(&set.summary), link.operations(&set.summary));
    let mut operations = operations?;
    let runs = operations.iter().filter(|operation| operation.is_drift_run());
    let runs: Arc<[_]> = runs.take(OPERATIONS_KEPT).cloned().collect();
    context.stack_sets.update(id, |known| known.runs = runs.clone());
    // A run that is under way has not yet spoken for every instance.
    if let Some(run) = runs.iter().find(|run| !run.is_under_way()) {
        let unchecked = Arc::new(link.unchecked_instances(&set.summary, &run.id).await?);
        context.stack_sets.update(id, |known| known.unchecked = unchecked);
    }

    let Description { summary, mut details, template } = description?;
    context.stack_sets.update(id, |known| known.template = template.map(Arc::from));
    operations.truncate(OPERATIONS_KEPT);
    details.operations = operations;
    context.emit(Event::StackSets(vec![summary]));
    context.emit(Event::StackSetDetails(id.clone(), details));
    Ok(())
}

pub(super) async fn list_instances(
    context: &Context,
    id: &StackSetId,
    link: &Link,
    only: Option<DriftStatus>,
) -> Result<(), Failure> {
    let set = context.stack_sets.get(id)?;
    link.list_instances(&set.summary, only, |mut page| {
        for (_, instance) in &mut page {
            instance.check_failure = set.unchecked.get(&instance.scope).cloned();
        }
        context.stack_sets.place(&page);
        context.emit(Event::Instances(page));
    })
    .await
}

fn gone(context: &Context, set: &StackSetId, scope: Scope) -> Instance {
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

/// Names are a convenience: without them the accounts show by number.
async fn name_accounts(context: &Context, set: &Known) {
    let home = context.homes.iter().find(|home| Arc::ptr_eq(&home.login, &set.login));
    let Some(home) = home else { return };
    let ask = || async {
        match set.link.members().await {
            Ok(members) => {
                context.emit(Event::Accounts(members.into_iter().map(|it| it.account).collect()));
            }
            Err(failure) => {
                let mut source = home.login.source(Topic::Accounts);
                source.label = format!("account names for {}", source.label);
                let note = format!("Accounts are shown by number. {failure}");
                context.report(source, SourceState::Noted(note));
            }
        }
    };
    home.names_asked.get_or_init(ask).await;
}
