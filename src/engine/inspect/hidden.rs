//! Reads which properties a stack hides, since a drift record may have them in clear text. The same
//! read of its template gives its construct paths.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::aws::AwsClient;
use crate::engine::context::EngineContext;
use crate::mask;
use crate::model::{
    Cause, ConstructPaths, DifferenceKind, Event, Failure, HiddenProperties, ObservedResource,
    StackId, has_cdk_hash,
};
use crate::template;

#[derive(Clone, Debug, Default)]
pub(super) struct TemplateFacts {
    hidden: Arc<HiddenProperties>,
    construct_paths: Arc<ConstructPaths>,
}

/// No record may be sent before this has succeeded, or it would be stored without its masks.
pub async fn before_records(
    context: &EngineContext,
    client: &AwsClient,
    stack: &StackId,
    resources: &[ObservedResource],
) -> Result<(), Failure> {
    let mut records = resources.iter().filter_map(|resource| resource.record.as_deref());
    let may_hold_secret = records.any(|record| {
        record.documents.expected.as_deref().is_some_and(mask::may_hold_secret)
            || record.differences.iter().any(|found| found.kind != DifferenceKind::Add)
    });
    if may_hold_secret {
        Box::pin(read(context, client, stack, resources)).await?;
    } else if resources.iter().any(|resource| has_cdk_hash(&resource.logical_id)) {
        // Without their paths, resources go by their logical ids.
        let _ = Box::pin(read_construct_paths(context, client, stack)).await;
    }
    Ok(())
}

pub async fn read_construct_paths(
    context: &EngineContext,
    client: &AwsClient,
    stack: &StackId,
) -> Result<(), Failure> {
    in_templates(context, client, &with_parents(context, client, stack).await?).await.map(drop)
}

/// The events and the parameters of a nested stack show what its parent hides.
pub(super) async fn before_live_reads(
    context: &EngineContext,
    client: &AwsClient,
    stack: &StackId,
) -> Result<(), Failure> {
    let is_nested = context.listing(stack).is_some_and(|listing| listing.parent.is_some());
    if is_nested {
        Box::pin(read(context, client, stack, &[])).await?;
    }
    Ok(())
}

/// A model has every value in clear text, and the history keeps it.
pub(super) async fn before_models(
    context: &EngineContext,
    client: &AwsClient,
    stack: &StackId,
    resources: &[ObservedResource],
) -> Result<Arc<HiddenProperties>, Failure> {
    Box::pin(read(context, client, stack, resources)).await
}

async fn read(
    context: &EngineContext,
    client: &AwsClient,
    stack: &StackId,
    resources: &[ObservedResource],
) -> Result<Arc<HiddenProperties>, Failure> {
    let stacks = with_parents(context, client, stack).await?;
    let hidden = match in_templates(context, client, &stacks).await {
        Ok(hidden) => hidden,
        Err(failure) if is_permanent(&failure) && !has_no_echo(client, &stacks).await? => {
            in_events(client, stack, resources).await?
        }
        Err(Failure { cause, message }) => {
            let need = "The stack's template is needed to mask its secrets.";
            return Err(Failure::new(cause, format!("{need} {message}")));
        }
    };
    if !hidden.is_empty() {
        context.emit(Event::HiddenProperties(stack.clone(), hidden.clone()));
    }
    Ok(hidden)
}

/// The stack and those that it is nested in, the root first.
async fn with_parents(
    context: &EngineContext,
    client: &AwsClient,
    stack: &StackId,
) -> Result<Vec<StackId>, Failure> {
    let (mut stacks, mut next) = (Vec::new(), Some(stack.clone()));
    while let Some(stack) = next.filter(|stack| !stacks.contains(stack)) {
        next = match context.listing(&stack) {
            Some(listing) => listing.parent,
            None => client.describe_stack(&stack).await?.parent,
        };
        stacks.insert(0, stack);
    }
    Ok(stacks)
}

/// What the last of the stacks hides. It sends that stack's construct paths. A template is read
/// once for each deployment.
async fn in_templates(
    context: &EngineContext,
    client: &AwsClient,
    stacks: &[StackId],
) -> Result<Arc<HiddenProperties>, Failure> {
    let (cache, mut facts) = (&context.inspections.templates, TemplateFacts::default());
    for (at, stack) in stacks.iter().enumerate() {
        let deployed_at = context.listing(stack).and_then(|listing| listing.deployed_at);
        if let Some((_, known)) = cache.lock().get(stack).filter(|(at, _)| *at == deployed_at) {
            facts = known.clone();
            continue;
        }
        let text = client.processed_template(stack).await?;
        let in_parent = match stacks[..at].last() {
            Some(parent) => in_parent(client, stack, parent, &facts.hidden).await?,
            None => Value::Null,
        };
        facts = TemplateFacts::of(text, &in_parent)?;
        cache.lock().insert(stack.clone(), (deployed_at, facts.clone()));
    }
    if let Some(stack) = stacks.last().filter(|_| !facts.construct_paths.is_empty()) {
        context.emit(Event::ConstructPaths(stack.clone(), facts.construct_paths));
    }
    Ok(facts.hidden)
}

impl TemplateFacts {
    fn of(text: String, in_parent: &Value) -> Result<Self, Failure> {
        let may_hide = !in_parent.is_null() || template::may_hide_values(&text);
        if !may_hide && !text.contains(template::CONSTRUCT_PATH) {
            return Ok(Self::default());
        }
        match super::declared::parse(text) {
            Ok(template) => Ok(Self {
                hidden: template.hidden_properties(in_parent).into(),
                construct_paths: template.construct_paths().into(),
            }),
            Err(failure) if may_hide => Err(failure),
            Err(_) => Ok(Self::default()),
        }
    }
}

/// The hidden properties of the parent's resource for this stack. Null if it has none.
async fn in_parent(
    client: &AwsClient,
    stack: &StackId,
    parent: &StackId,
    hidden: &HiddenProperties,
) -> Result<Value, Failure> {
    if hidden.values().all(|properties| properties["Parameters"].is_null()) {
        return Ok(Value::Null);
    }
    let (resources, _) = client.inventory(parent).await?;
    let own = resources.iter().find(|it| it.physical_id.as_deref() == Some(stack.as_str()));
    Ok(match own {
        Some(own) => hidden.get(&own.logical_id).cloned().unwrap_or_default(),
        // The parent no longer lists it, so any hidden parameter may have been this stack's.
        None => {
            let passed = hidden.values().filter_map(|it| it["Parameters"].as_object()).flatten();
            let passed = passed.filter(|(_, value)| mask::holds_hidden(&value.to_string()));
            json!({ "Parameters": Value::from_iter(passed.map(|(name, value)| (name, value.clone()))) })
        }
    })
}

/// Events keep a reference to a secret, but may not go back far enough.
async fn in_events(
    client: &AwsClient,
    stack: &StackId,
    resources: &[ObservedResource],
) -> Result<Arc<HiddenProperties>, Failure> {
    let recorded = resources.iter().filter(|resource| resource.record.is_some());
    let ids = recorded.filter_map(|it| Some((&*it.logical_id, it.physical_id.as_deref()?)));
    let deployed = match client.deployed_properties(stack, ids.collect()).await {
        Err(failure) if is_permanent(&failure) => return Ok(Arc::default()),
        deployed => deployed?.into_iter(),
    };
    Ok(Arc::new(deployed.filter(|(_, it)| mask::holds_hidden(&it.to_string())).collect()))
}

async fn has_no_echo(client: &AwsClient, stacks: &[StackId]) -> Result<bool, Failure> {
    let parameters =
        try_join_all(stacks.iter().map(|stack| client.parameter_values(stack))).await?;
    Ok(parameters.iter().flat_map(HashMap::values).any(|value| value == mask::NO_ECHO))
}

/// Whether asking again would get the same answer.
fn is_permanent(failure: &Failure) -> bool {
    matches!(failure.cause, Cause::Denied | Cause::NotFound)
}
