//! Reads the models of a stack's resources, and what else it takes to judge a change in them.
//!
//! Most models match, and cost one call. One that may differ gets the properties that its stack
//! deployed, the calls that CloudTrail has, and a look at whether a deployment has started.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use itertools::Itertools;
use serde_json::Value;

use super::declared::Declarations;
use super::reads::Deployed;
use super::{Inspector, hidden};
use crate::assess::live::is_given_name;
use crate::assess::models::{ModelComparison, shows_deletion};
use crate::aws::AwsClient;
use crate::catalog::{live, models, types};
use crate::engine::context::EngineContext;
use crate::model::{
    Cause, Earlier, Event, Failure, ModelObservation, ObservedResource, Scope, StackId, TrailLookup,
};

/// For each stack. The pacer decides when each is sent, so thousands of stacks may be waiting.
const READS_AT_ONCE: usize = 8;

type Read<'a> = (&'a ObservedResource, ModelObservation);

pub(super) fn can_read(resource: &ObservedResource) -> bool {
    resource.physical_id.is_some()
        && models::is_worth_reading(&resource.resource_type, resource.record.as_deref())
}

/// Whether it cannot be read or compared with no more than its drift record has.
pub(super) fn needs_declaration(resource: &ObservedResource, scope: &Scope) -> bool {
    !models::is_compared_by_aws(resource)
        || resource.status().is_drift()
        || models::identifier(resource, &live::recorded_properties(resource), scope).is_none()
}

/// A read that was not made.
pub(super) fn failed(
    context: &EngineContext,
    resource: &ObservedResource,
    failure: Failure,
) -> ModelObservation {
    ModelObservation {
        logical_id: resource.logical_id.clone(),
        physical_id: resource.physical_id.clone().unwrap_or_default(),
        identifier: String::new(),
        deployed_at: resource.updated_at,
        read_at: context.now(),
        role: Arc::default(),
        reply: Err(failure),
        declared: Arc::default(),
        is_declared_whole: false,
        earlier: Earlier::NotKept,
        trail: None,
        given_name_to: None,
    }
}

impl Inspector<'_> {
    pub(super) async fn read_models(&self) -> Result<(), Deployed> {
        let (context, stack) = (self.context, &self.inspection.stack);
        let mut resources = self.inspection.models_to_read().collect_vec();
        if resources.is_empty() {
            return Ok(());
        }
        let all = &self.inspection.resources;
        let hidden = match hidden::before_models(context, &self.client, stack, all).await {
            Ok(hidden) => hidden,
            Err(failure) => {
                let failure = Failure::new(not_of_handler(failure.cause), failure.message);
                self.emit(
                    resources.iter().map(|resource| failed(context, resource, failure.clone())),
                );
                return Ok(());
            }
        };
        // Any model may hold a copy of a hidden value. It can be masked only once the value is
        // known, from the record or else the model of a resource that declares it.
        let reveals_value = |resource: &&ObservedResource| {
            hidden.contains_key(&resource.logical_id)
                && can_read(resource)
                && resource.record.as_ref().is_none_or(|record| record.documents.actual.is_none())
        };
        let first = all.iter().filter(reveals_value).collect_vec();
        resources.retain(|resource| !reveals_value(resource));
        let to_read = [&first[..], &resources].concat();
        let earlier = earlier_reads(context, stack, &to_read).await;
        let needing = to_read.iter().filter(|it| needs_declaration(it, self.client.scope()));
        let declared = self.deployed(&self.client, stack, needing.copied().collect()).await;

        let (riskiest, others): (Vec<_>, Vec<_>) =
            resources.into_iter().partition(|it| models::is_among_riskiest(&it.resource_type));
        self.read_batch(&self.client, first, &declared, &earlier).await?;
        self.read_batch(&self.client, riskiest, &declared, &earlier).await?;
        // These go after the riskiest types of every stack that is waiting.
        let client = self.client.with(&self.priority.requeued());
        self.read_batch(&client, others, &declared, &earlier).await
    }

    async fn read_batch(
        &self,
        client: &AwsClient,
        resources: Vec<&ObservedResource>,
        declared: &Declarations,
        earlier: &HashMap<String, Earlier>,
    ) -> Result<(), Deployed> {
        let reads = resources.into_iter().map(|resource| async move {
            let earlier = earlier.get(&resource.logical_id).cloned().unwrap_or_default();
            (
                resource,
                ModelObservation {
                    earlier,
                    ..Box::pin(self.read_model(client, resource, declared)).await
                },
            )
        });
        let reads: Vec<_> =
            stream::iter(reads.collect_vec()).buffered(READS_AT_ONCE).collect().await;
        let (mut differing, same): (Vec<_>, Vec<_>) =
            reads.into_iter().partition(|read| may_differ(read) || lacks_declared_code(read));
        self.emit(same.into_iter().map(|(_, observation)| observation));
        if differing.is_empty() {
            return Ok(());
        }
        self.complete_declarations(&mut differing).await;
        join_all(differing.iter_mut().map(|read| self.add_trail(read))).await;
        if differing.iter().any(may_differ)
            && let Some(failure) = self.rule_out_deployment().await?
        {
            let failure = Failure::new(not_of_handler(failure.cause), failure.message);
            differing
                .iter_mut()
                .for_each(|(_, observation)| observation.reply = Err(failure.clone()));
        }
        self.emit(differing.into_iter().map(|(_, observation)| observation));
        Ok(())
    }

    async fn read_model(
        &self,
        client: &AwsClient,
        resource: &ObservedResource,
        declared: &Declarations,
    ) -> ModelObservation {
        let unknown =
            "The id by which Cloud Control knows it could not be resolved from its template.";
        let mut observation =
            failed(self.context, resource, Failure::new(Cause::Unsupported, unknown));
        observation.role = client.role();
        let whole = declared.get(resource);
        let identifier = match &whole {
            Some(whole) => models::identifier(resource, &whole.properties, client.scope()),
            None => {
                models::identifier(resource, &live::recorded_properties(resource), client.scope())
            }
        };
        if let Some(identifier) = identifier {
            observation.reply = client.read_model(&resource.resource_type, &identifier).await;
            observation.identifier = identifier;
        }
        match whole {
            Some(whole) => declare(&mut observation, &whole.properties, declared.failure.as_ref()),
            // The record has the same text, and so shares its memory.
            None => {
                observation.declared = resource
                    .record
                    .as_ref()
                    .and_then(|it| it.documents.expected.clone())
                    .unwrap_or_else(|| "{}".into())
            }
        }
        observation
    }

    /// A drift record leaves out some of what the template sets, which must not look undeclared.
    async fn complete_declarations(&self, reads: &mut [Read<'_>]) {
        let (stack, all) = (&self.inspection.stack, &self.inspection.resources);
        let custom =
            all.iter().filter(|resource| types::may_add_to_others(&resource.resource_type));
        let partial =
            reads.iter().filter(|(_, it)| !it.is_declared_whole).map(|(resource, _)| *resource);
        let declared = self.deployed(&self.client, stack, partial.chain(custom).collect()).await;
        for (resource, observation) in reads {
            if let Some(whole) = declared.get(resource) {
                declare(observation, &whole.properties, declared.failure.as_ref());
            }
            let own = live::declaration(stack, resource, Value::Null);
            let given = declared.iter().find(|other| is_given_name(other, &own));
            observation.given_name_to = given.map(|other| other.to_string().into());
        }
    }

    async fn add_trail(&self, (resource, observation): &mut Read<'_>) {
        let Some(comparison) = ModelComparison::new(observation, resource) else { return };
        let (changed_since, deployed_at) =
            (comparison.changed_since(), comparison.code_doubtful_since());
        let mut trail = TrailLookup::default();
        if let Some(since) = changed_since {
            trail.events = self.calls_to(resource, since).await.events;
        }
        if let Some(since) = deployed_at {
            let uploads = self.code_uploads(resource, since).await;
            trail.events.extend(uploads.events);
            trail.failure = uploads.failure;
        }
        observation.trail = Some(Box::new(trail));
    }

    fn emit(&self, observations: impl Iterator<Item = ModelObservation>) {
        let observations = observations.map(Arc::new).collect_vec();
        if !observations.is_empty() {
            self.context.emit(Event::ReadModels(self.inspection.stack.clone(), observations));
        }
    }
}

fn may_differ((resource, observation): &Read<'_>) -> bool {
    shows_deletion(observation)
        || ModelComparison::new(observation, resource).is_some_and(|it| it.may_differ())
}

fn lacks_declared_code((resource, observation): &Read<'_>) -> bool {
    resource.resource_type == models::FUNCTION
        && ModelComparison::new(observation, resource).is_some_and(|it| it.lacks_declared_code())
}

/// `failure` is the call that left some declared values unknown.
fn declare(observation: &mut ModelObservation, properties: &Value, failure: Option<&Failure>) {
    (observation.declared, observation.is_declared_whole) = (properties.to_string().into(), true);
    let needed = "What its stack deployed is needed to compare it";
    match failure.filter(|_| live::holds_unknown(properties)) {
        Some(Failure { cause, message }) => {
            observation.reply =
                Err(Failure::new(not_of_handler(*cause), format!("{needed}. {message}")));
        }
        None if !properties.is_object() && observation.reply.is_ok() => {
            observation.reply = Err(Failure::new(
                Cause::Unsupported,
                format!("{needed}, and could not be resolved."),
            ));
        }
        None => {}
    }
}

/// The failure of another call must not be taken for Cloud Control's word on the resource.
pub(super) fn not_of_handler(cause: Cause) -> Cause {
    if cause.is_limit_of_handler() { Cause::Other } else { cause }
}

async fn earlier_reads(
    context: &EngineContext,
    stack: &StackId,
    resources: &[&ObservedResource],
) -> HashMap<String, Earlier> {
    let Some(source) = context.settings.earlier_reads.clone() else { return HashMap::new() };
    let stack = stack.clone();
    let (mut reads, key) = match tokio::task::spawn_blocking(move || (source.0)(&stack)).await {
        Ok(Ok(Some(kept))) => kept,
        Ok(Err(failure)) => {
            context.emit(Event::HistoryUnreadable(failure));
            let ids = resources.iter().map(|resource| resource.logical_id.clone());
            return ids.map(|id| (id, Earlier::Unreadable)).collect();
        }
        Ok(Ok(None)) | Err(_) => return HashMap::new(),
    };
    let key = key.map(Arc::new);
    let earlier = resources.iter().map(|resource| {
        let read = reads.remove(&resource.logical_id).zip(key.clone());
        (
            resource.logical_id.clone(),
            read.map_or(Earlier::NeverRead, |(read, key)| Earlier::Read(read, key)),
        )
    });
    earlier.collect()
}
