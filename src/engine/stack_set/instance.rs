//! Reads one instance: like any stack if its account can be reached, otherwise through its
//! StackSet.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use crate::aws::{AwsClient, WorkPriority};
use crate::engine::context::EngineContext;
use crate::engine::load;
use crate::engine::stack_set_registry::KnownStackSet;
use crate::model::{
    About, Cause, DriftStatus, Event, Failure, Instance, Inventory, ObservedResource, ScanStep,
    ScanStepKind, ScanStepState, StackId,
};

pub(in crate::engine) async fn read_instance(
    context: &EngineContext,
    id: &StackId,
    instance: &Instance,
    priority: &WorkPriority,
) -> Result<Inventory, Failure> {
    let set = context.stack_sets.get(&instance.stack_set)?;

    let scheduler = context.scheduler(id).await;
    context.stack_sets.note_access(id, scheduler.as_ref().err().cloned());
    if let Ok(scheduler) = scheduler {
        let client = scheduler.client(priority);
        match context.refresh_stack(&client, id).await {
            Ok(_) => {
                if instance.has_succeeded()
                    && let Err(failure) = compare(context, &client, id, &set, priority).await
                {
                    let message =
                        format!("Its template was not compared with the StackSet's. {failure}");
                    let inventory = load::read_stack(context, id, priority).await?;
                    context.emit(Event::Loaded(id.clone(), Ok(inventory)));
                    return Err(Failure::new(failure.cause, message));
                }
                return load::read_stack(context, id, priority).await;
            }
            Err(failure) if is_access_failure(&failure) => {
                let about = About::Account(instance.scope.account.clone());
                let note = format!("Its instances show differences only. {failure}");
                context.report(
                    ScanStep { kind: ScanStepKind::Accounts, about },
                    ScanStepState::Noted(note),
                );
                context.stack_sets.note_access(id, Some(failure));
            }
            // For a failed instance, the StackSet's reason is more useful than "stack not found".
            Err(_) if !instance.has_succeeded() => {}
            Err(failure) => return Err(failure),
        }
    }

    let read_at = context.now();
    let records = differences(&set, instance, priority).await?;
    match unexplained(instance.drift, &records) {
        Some(failure) => Err(load::emit_records_only(context, id, records, failure)),
        None => Ok(load::records_only(records, read_at)),
    }
}

fn unexplained(drift: DriftStatus, records: &[ObservedResource]) -> Option<Failure> {
    let message = "AWS calls the instance DRIFTED, but gave no drifted resource. Check the \
                   StackSet again, or read the stack with --member-role.";
    (drift == DriftStatus::Drifted && !records.iter().any(|it| it.status().is_drift()))
        .then(|| Failure::new(Cause::Other, message))
}

/// AWS requires the newest run's id. If that run is unfinished or was stopped, it may not have
/// reached this instance, and the records of an earlier run are read instead.
async fn differences(
    set: &KnownStackSet,
    instance: &Instance,
    priority: &WorkPriority,
) -> Result<Vec<ObservedResource>, Failure> {
    if instance.drift == DriftStatus::NotChecked {
        return Ok(Vec::new());
    }
    let newest = set.runs.first().ok_or_else(|| {
        let message = "The drift run that checked it could not be found. Run another.";
        Failure::new(Cause::NotFound, message)
    })?;
    let client = set.client.with(priority);
    let found = client.instance_records(&set.summary, &instance.scope, &newest.id).await;
    let source = set.runs.iter().find(|run| run.created_at <= instance.checked_at);
    match source.filter(|run| run.id != newest.id) {
        Some(earlier) if found.as_deref().unwrap_or_default().is_empty() => {
            client.instance_records(&set.summary, &instance.scope, &earlier.id).await.or(found)
        }
        _ => found,
    }
}

fn is_access_failure(failure: &Failure) -> bool {
    matches!(failure.cause, Cause::NoMemberAccess | Cause::Denied | Cause::Credentials)
}

/// AWS compares a stack with its own template, so one that was updated directly reads as in sync.
async fn compare(
    context: &EngineContext,
    client: &AwsClient,
    id: &StackId,
    set: &KnownStackSet,
    priority: &WorkPriority,
) -> Result<(), Failure> {
    if let Some(intended) = &set.template
        && let Some(deployed) = client.original_template(id).await?
    {
        let diverged = !same_template(intended, &deployed)
            || has_other_parameters(client, id, set, priority).await?;
        context.emit(Event::Compared { stack: id.clone(), diverged });
    }
    Ok(())
}

async fn has_other_parameters(
    client: &AwsClient,
    id: &StackId,
    set: &KnownStackSet,
    priority: &WorkPriority,
) -> Result<bool, Failure> {
    if set.parameters.is_empty() {
        return Ok(false);
    }
    let (deployed, was_updated) = client.given_parameters(id).await?;
    // AWS trims the elements of a list.
    let is_same =
        |one: &str, other: &str| one.split(',').map(str::trim).eq(other.split(',').map(str::trim));
    let differs = |overrides: &HashMap<String, String>| {
        deployed.iter().any(|(key, value)| {
            let intended = overrides.get(key).or(set.parameters.get(key));
            intended.is_some_and(|intended| !is_same(intended, value))
        })
    };
    // Only an update can have put the StackSet's own value in place of an override.
    if !was_updated && !differs(&HashMap::new()) {
        return Ok(false);
    }
    Ok(differs(&set.client.with(priority).parameter_overrides(&set.summary, client.scope()).await?))
}

fn same_template(one: &str, other: &str) -> bool {
    // `GetTemplate` gives question marks for whatever is not ASCII.
    let plain = |template: &str| {
        let text = template.trim().lines().map(str::trim_end).join("\n");
        let characters = text.chars().map(|it| if it.is_ascii() { it } else { '?' });
        characters.dedup_by(|a, b| (*a, *b) == ('?', '?')).collect::<String>()
    };
    let (one, other) = (plain(one), plain(other));
    let json = |text: &str| serde_json::from_str::<Value>(text).ok();
    one == other || json(&one).is_some_and(|one| Some(one) == json(&other))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{ResourceDrift, ResourceStatus};

    #[test]
    fn a_drifted_instance_needs_a_drifted_record() {
        let record = |status| Some(ResourceDrift { status, ..ResourceDrift::default() }.into());
        let only =
            |status| [ObservedResource { record: record(status), ..ObservedResource::default() }];
        assert!(unexplained(DriftStatus::Drifted, &[]).is_some());
        assert!(unexplained(DriftStatus::Drifted, &only(ResourceStatus::InSync)).is_some());
        assert_eq!(unexplained(DriftStatus::Drifted, &only(ResourceStatus::Deleted)), None);
        assert_eq!(unexplained(DriftStatus::InSync, &[]), None);
    }
}
