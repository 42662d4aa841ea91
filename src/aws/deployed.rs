//! Reads what a stack deployed: the properties in its events, or its template and that template's
//! inputs.

use std::collections::HashMap;
use std::ops::ControlFlow;

use aws_sdk_cloudformation::operation::list_exports::ListExportsOutput;
use aws_sdk_cloudformation::types as sdk;
use jiff::Timestamp;
use serde_json::Value;

use super::convert::{present, timestamp, word};
use super::pages::PageCursor;
use super::{ApiAction, AwsClient};
use crate::model::{Cause, Declaration, Failure, StackId};

/// An untouched resource's event is as old as its stack. Past this, the template is quicker.
const MAX_EVENT_PAGES: usize = 10;
/// Nothing else says when a resource was created.
const MAX_PAGES_TO_CREATION: usize = 50;

impl AwsClient {
    /// The resolved properties in each resource's newest event, if that event completed a create
    /// or an update. `wanted` has physical ids by logical id.
    pub async fn deployed_properties(
        &self,
        id: &StackId,
        mut wanted: HashMap<&str, &str>,
    ) -> Result<HashMap<String, Value>, Failure> {
        let mut found = HashMap::new();
        self.walk_events(id, MAX_EVENT_PAGES, |event| {
            let logical_id = event.logical_resource_id().unwrap_or_default();
            let status = word(&event.resource_status);
            // After a replacement, the newest events are about deleting the old resource.
            if !status.starts_with("DELETE")
                && wanted.get(logical_id).copied() == event.physical_resource_id()
                && wanted.remove(logical_id).is_some()
            {
                let properties = (event.resource_properties())
                    .filter(|_| matches!(status, "CREATE_COMPLETE" | "UPDATE_COMPLETE"))
                    .and_then(|text| serde_json::from_str(text).ok())
                    .filter(Value::is_object);
                found.extend(properties.map(|properties| (logical_id.to_owned(), properties)));
            }
            if wanted.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
        .await?;
        Ok(found)
    }

    /// When the stack created the resource. `None` if it imported it, or if no event says. Any time
    /// before `cutoff` may stand for an earlier one.
    pub async fn creation_time(
        &self,
        resource: &Declaration,
        cutoff: Timestamp,
    ) -> Result<Option<Timestamp>, Failure> {
        let mut found = None;
        self.walk_events(&resource.stack, MAX_PAGES_TO_CREATION, |event| {
            let at = event.timestamp.and_then(timestamp);
            // A bucket's policy has the bucket's physical id.
            let is_own = event.physical_resource_id() == Some(&resource.physical_id)
                && event.resource_type() == Some(&resource.resource_type);
            match word(&event.resource_status) {
                _ if at.is_some_and(|at| at < cutoff) => found = at,
                "CREATE_COMPLETE" if is_own => found = at,
                "IMPORT_COMPLETE" if is_own => {}
                _ => return ControlFlow::Continue(()),
            }
            ControlFlow::Break(())
        })
        .await?;
        Ok(found)
    }

    /// Passes the stack's events to `visit`, newest first.
    async fn walk_events(
        &self,
        id: &StackId,
        most_pages: usize,
        mut visit: impl FnMut(&sdk::StackEvent) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        let mut cursor = PageCursor::new(ApiAction::DescribeStackEvents);
        for _ in 0..most_pages {
            let page = self.send(ApiAction::DescribeStackEvents, Some(id.name()), |aws| {
                let call = aws.cloudformation().describe_stack_events().stack_name(id.as_str());
                call.set_next_token(cursor.token()).send()
            });
            let page = page.await?;
            let is_new = cursor.advance(page.next_token())?;
            if is_new && page.stack_events().iter().try_for_each(&mut visit).is_break()
                || cursor.has_ended()
            {
                break;
            }
        }
        Ok(())
    }

    /// The template after its transforms.
    pub async fn processed_template(&self, id: &StackId) -> Result<String, Failure> {
        let reply = self.send(ApiAction::GetTemplate, Some(id.name()), |aws| {
            let call = aws.cloudformation().get_template().stack_name(id.as_str());
            call.template_stage(sdk::TemplateStage::Processed).send()
        });
        let missing = || Failure::new(Cause::NotFound, "AWS returned an empty template.");
        present(reply.await?.template_body).ok_or_else(missing)
    }

    /// The values that the stack's parameters had when it was deployed.
    pub async fn parameter_values(&self, id: &StackId) -> Result<HashMap<String, String>, Failure> {
        let value =
            |it: sdk::Parameter| it.parameter_key.zip(it.resolved_value.or(it.parameter_value));
        Ok(self
            .described_stack(id)
            .await?
            .parameters
            .into_iter()
            .flatten()
            .filter_map(value)
            .collect())
    }

    pub async fn exports(&self) -> Result<HashMap<String, String>, Failure> {
        let mut exports = HashMap::new();
        self.each_page(
            ApiAction::ListExports,
            None,
            |aws, token| aws.cloudformation().list_exports().set_next_token(token).send(),
            ListExportsOutput::next_token,
            |page, _| {
                let page = page.exports.into_iter().flatten();
                exports.extend(page.filter_map(|export| export.name.zip(export.value)));
            },
        )
        .await?;
        Ok(exports)
    }
}
