//! Gets the properties that a stack deployed: from the drift records, else from the stack's events,
//! else from its template.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::Mutex;

use super::{Inspector, compared_nothing};
use crate::aws::AwsClient;
use crate::catalog::live;
use crate::model::{Cause, Declaration, Failure, ObservedResource, StackId};
use crate::template::{Resolver, Template, TemplateInputs};

/// One stack's declarations by logical id, each with the time at which it was deployed.
pub(super) type KnownDeclarations = Mutex<HashMap<String, (Timestamp, Arc<Declaration>)>>;

#[derive(Debug, Default)]
pub(super) struct Declarations {
    by_logical_id: HashMap<String, Arc<Declaration>>,
    /// The failed call that left some of their properties unknown.
    pub failure: Option<Failure>,
}

impl Declarations {
    pub fn get(&self, resource: &ObservedResource) -> Option<Arc<Declaration>> {
        self.by_logical_id.get(&resource.logical_id).cloned()
    }

    /// Sorted by logical id.
    pub fn iter(&self) -> impl Iterator<Item = Arc<Declaration>> {
        self.by_logical_id.iter().sorted_by_key(|(id, _)| *id).map(|(_, declared)| declared.clone())
    }

    fn add(&mut self, declared: Arc<Declaration>) {
        self.by_logical_id.insert(declared.logical_id.clone(), declared);
    }
}

impl Inspector<'_> {
    pub(super) async fn declarations(
        &self,
        client: &AwsClient,
        stack: &StackId,
        resources: Vec<&ObservedResource>,
    ) -> Declarations {
        let (mut recorded, mut others) = (Vec::new(), Vec::new());
        for resource in resources {
            let properties = live::recorded_properties(resource);
            if !compared_nothing(resource)
                && live::has_needed_properties(&resource.resource_type, &properties)
            {
                recorded.push(Arc::new(live::declaration(stack, resource, properties)));
            } else {
                others.push(resource);
            }
        }
        let mut declarations = self.deployed(client, stack, others).await;
        recorded.into_iter().for_each(|declared| declarations.add(declared));
        declarations
    }

    /// The same with all their properties, which a drift record may not have.
    pub(super) async fn deployed(
        &self,
        client: &AwsClient,
        stack: &StackId,
        resources: Vec<&ObservedResource>,
    ) -> Declarations {
        if resources.is_empty() {
            return Declarations::default();
        }
        let known =
            self.context.inspections.declarations.lock().entry(stack.clone()).or_default().clone();
        // Held during the calls, so that two checks of one stack make them once.
        let mut known = known.lock().await;
        let (mut declarations, mut to_read) = (Declarations::default(), Vec::new());
        for resource in resources {
            let earlier =
                known.get(&resource.logical_id).filter(|(at, _)| Some(*at) == resource.updated_at);
            if let Some((_, declared)) = earlier {
                declarations.add(declared.clone());
            } else {
                to_read.push(resource);
            }
        }
        if to_read.is_empty() {
            return declarations;
        }
        let (mut found, failure) = Box::pin(self.read_properties(client, stack, &to_read)).await;
        for resource in to_read {
            let properties = found.remove(&resource.logical_id).unwrap_or(live::UNKNOWN.into());
            let declared = Arc::new(live::declaration(stack, resource, properties));
            if failure.is_some() && live::holds_unknown(&declared.properties) {
                declarations.failure.clone_from(&failure);
            } else if let Some(at) = resource.updated_at {
                known.insert(resource.logical_id.clone(), (at, declared.clone()));
            }
            declarations.add(declared);
        }
        declarations
    }

    /// False only if the stack's template shows that it has none.
    pub(super) async fn may_have_types(
        &self,
        client: &AwsClient,
        stack: &StackId,
        types: &[&str],
    ) -> bool {
        let template = client.processed_template(stack).await.ok();
        let template = template.and_then(|text| Template::parse(text).ok());
        template
            .is_none_or(|template| template.resource_types().any(|(_, name)| types.contains(&name)))
    }

    /// What the stack's template gives the resources of these types.
    pub(super) async fn declarations_in_template(
        &self,
        client: &AwsClient,
        stack: &StackId,
        types: &[&str],
    ) -> Result<Vec<Arc<Declaration>>, Failure> {
        let (template, inputs, exports) = self.read_template(client, stack).await?;
        let resolver = Resolver::new(&template, stack, &inputs);
        let wanted =
            template.resource_types().filter(|(_, resource_type)| types.contains(resource_type));
        let declare = |(logical_id, resource_type): (&str, &str)| {
            Arc::new(Declaration {
                stack: stack.clone(),
                logical_id: logical_id.to_owned(),
                physical_id: inputs
                    .physical_ids
                    .get(logical_id)
                    .map_or(live::UNKNOWN, String::as_str)
                    .to_owned(),
                resource_type: resource_type.to_owned(),
                properties: resolver.properties(logical_id),
            })
        };
        let declarations = wanted.map(declare).collect_vec();
        if declarations.iter().any(|declared| live::holds_unknown(&declared.properties)) {
            exports?;
        }
        Ok(declarations)
    }

    /// The properties by logical id, as far as they could be read, and the call that failed.
    async fn read_properties(
        &self,
        client: &AwsClient,
        stack: &StackId,
        resources: &[&ObservedResource],
    ) -> (HashMap<String, Value>, Option<Failure>) {
        let ids = resources
            .iter()
            .filter_map(|resource| Some((&*resource.logical_id, resource.physical_id.as_deref()?)));
        let (mut found, failure) = match client.deployed_properties(stack, ids.collect()).await {
            Ok(found) => (found, None),
            Err(failure) => (HashMap::new(), Some(failure)),
        };
        let missing = resources
            .iter()
            .map(|resource| &resource.logical_id)
            .filter(|id| !found.contains_key(*id))
            .collect_vec();
        if missing.is_empty() {
            return (found, failure);
        }
        match self.read_template(client, stack).await {
            Ok((template, inputs, exports)) => {
                let resolver = Resolver::new(&template, stack, &inputs);
                found.extend(missing.into_iter().map(|id| (id.clone(), resolver.properties(id))));
                (found, failure.or(exports.err()))
            }
            Err(failure) => (found, Some(failure)),
        }
    }

    /// Most of a template can be resolved without the exports, so their failure comes beside it.
    async fn read_template(
        &self,
        client: &AwsClient,
        stack: &StackId,
    ) -> Result<(Template, TemplateInputs, Result<(), Failure>), Failure> {
        let (text, parameters, (resources, _)) = tokio::try_join!(
            client.processed_template(stack),
            client.parameter_values(stack),
            client.inventory(stack),
        )?;
        let physical_ids = resources
            .into_iter()
            .filter_map(|resource| Some((resource.logical_id, resource.physical_id?)));
        let mut inputs = TemplateInputs {
            parameters,
            physical_ids: physical_ids.collect(),
            exports: HashMap::new(),
        };
        let mut exports = Ok(());
        if text.contains("ImportValue") {
            let (cache, since) = (&self.context.inspections.exports, self.inspection.ticket.since);
            let reply = cache.get(client.scope().clone(), since, |_| false, client.exports()).await;
            exports = reply.map(|values| inputs.exports = values);
        }
        Ok((parse(text)?, inputs, exports))
    }
}

pub fn parse(template: String) -> Result<Template, Failure> {
    Template::parse(template).map_err(|error| {
        Failure::new(Cause::Other, format!("The stack's template cannot be used: {error}."))
    })
}
