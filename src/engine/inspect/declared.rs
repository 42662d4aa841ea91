//! Gets the properties that a stack deployed: from the drift records, else from the stack's events,
//! else from its template.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::Inspector;
use crate::aws::AwsClient;
use crate::live::{self, Resolver, TemplateInputs};
use crate::model::{Cause, Declaration, Failure, ObservedResource, StackId};
use crate::template::Template;

/// Resources by logical id, each with the time of its last deployment.
pub(super) type Deployment = (StackId, Vec<(String, Option<Timestamp>)>);

#[derive(Clone, Debug, Default)]
pub(super) struct Declarations {
    pub resources: Vec<Arc<Declaration>>,
    /// Why some of their properties are unknown.
    pub failure: Option<Failure>,
}

impl Inspector<'_> {
    /// One declaration for each resource, in no particular order.
    pub(super) async fn declarations(
        &self,
        client: &AwsClient,
        stack: &StackId,
        resources: Vec<&ObservedResource>,
    ) -> Declarations {
        let (mut recorded, mut rest) = (Vec::new(), Vec::new());
        for resource in resources {
            let properties = live::recorded_properties(resource);
            let is_empty = resource.record.as_ref().is_some_and(|it| it.compared_nothing());
            if !is_empty && live::has_needed_properties(&resource.resource_type, &properties) {
                recorded.push(Arc::new(live::declaration(stack, resource, properties)));
            } else {
                rest.push(resource);
            }
        }
        let mut declarations = Declarations::default();
        if !rest.is_empty() {
            let key = rest.iter().map(|it| (it.logical_id.clone(), it.updated_at)).collect();
            let is_dated = rest.iter().all(|resource| resource.updated_at.is_some());
            let is_current = |known: &Declarations| is_dated && known.failure.is_none();
            let read = Box::pin(self.read_declarations(client, stack, &rest));
            let cache = &self.context.inspections.declarations;
            declarations = cache.get((stack.clone(), key), self.since, is_current, read).await;
        }
        declarations.resources.extend(recorded);
        declarations
    }

    async fn read_declarations(
        &self,
        client: &AwsClient,
        stack: &StackId,
        resources: &[&ObservedResource],
    ) -> Declarations {
        let ids =
            resources.iter().filter_map(|it| Some((&*it.logical_id, it.physical_id.as_deref()?)));
        // If the events cannot be read, the template may do.
        let mut found = client.deployed_properties(stack, ids.collect()).await.unwrap_or_default();
        let missing =
            resources.iter().map(|it| &it.logical_id).filter(|it| !found.contains_key(*it));
        let missing: Vec<_> = missing.collect();
        let mut failure = None;
        if !missing.is_empty() {
            failure = self.resolve_template(client, stack, &missing, &mut found).await.err();
        }
        let declare = |resource: &&ObservedResource| {
            let properties = found.remove(&resource.logical_id).unwrap_or(live::UNKNOWN.into());
            Arc::new(live::declaration(stack, resource, properties))
        };
        Declarations { resources: resources.iter().map(declare).collect(), failure }
    }

    /// Adds to `found` what it can, even if the exports cannot be read.
    async fn resolve_template(
        &self,
        client: &AwsClient,
        stack: &StackId,
        logical_ids: &[&String],
        found: &mut HashMap<String, Value>,
    ) -> Result<(), Failure> {
        let (text, parameters, (resources, _)) = tokio::try_join!(
            client.processed_template(stack),
            client.parameter_values(stack),
            client.inventory(stack),
        )?;
        let exports = match text.contains("ImportValue") {
            true => {
                let cache = &self.context.inspections.exports;
                cache.get(client.scope().clone(), self.since, |_| false, client.exports()).await
            }
            false => Ok(HashMap::new()),
        };
        let template = Template::parse(text).map_err(|error| {
            Failure::new(Cause::Other, format!("The stack's template cannot be used: {error}."))
        })?;
        let physical_ids =
            resources.into_iter().filter_map(|it| Some((it.logical_id, it.physical_id?))).collect();
        let inputs = TemplateInputs {
            parameters,
            physical_ids,
            exports: exports.clone().unwrap_or_default(),
        };
        let resolver = Resolver::new(&template, stack, &inputs);
        found.extend(logical_ids.iter().map(|&id| (id.clone(), resolver.properties(id))));
        exports.map(drop)
    }
}
