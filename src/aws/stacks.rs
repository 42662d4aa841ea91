//! Lists stacks and reads what they hold.

use aws_sdk_cloudformation::operation::list_stack_resources::ListStackResourcesOutput;
use aws_sdk_cloudformation::operation::list_stacks::ListStacksOutput;
use aws_sdk_cloudformation::types as sdk;
use jiff::Timestamp;

use super::convert::{drift_status, listed_resource, present, timestamp, word};
use super::pages::PageCursor;
use super::{ApiAction, AwsClient};
use crate::model::{
    Cause, Failure, ObservedResource, StackId, StackState, StackSummary, StackTags,
};

#[derive(Clone, Debug)]
pub struct StackRow {
    pub id: StackId,
    pub listing: StackSummary,
}

#[derive(Debug)]
pub struct StackPage {
    rows: Vec<StackRow>,
    next: Option<String>,
}

/// `ListStacks` and `DescribeStacks` return the same fields in two different types.
macro_rules! row {
    ($client:expr, $stack:expr, $tags:expr, $read_at:expr) => {{
        let drift = $stack.drift_information.as_ref();
        let deployed_at = $stack.last_updated_time.or($stack.creation_time);
        let listing = StackSummary {
            state: StackState(word(&$stack.stack_status).to_owned()),
            state_reason: present($stack.stack_status_reason),
            parent: present($stack.parent_id).map(StackId::new),
            deployed_at: deployed_at.and_then(timestamp),
            drift: drift.map(|it| drift_status(&it.stack_drift_status)).unwrap_or_default(),
            checked_at: drift.and_then(|it| timestamp(it.last_check_timestamp?)),
            tags: $tags,
            profile: $client.profile(),
            read_at: $read_at,
        };
        let id = present($stack.stack_id).or($stack.stack_name).unwrap_or_default();
        StackRow { id: StackId::new(id), listing }
    }};
}

impl AwsClient {
    /// Passes each page of stacks that are not deleted to `take`. `first` is a page already read.
    pub async fn list_stacks(
        &self,
        with_tags: bool,
        mut first: Option<StackPage>,
        mut take: impl FnMut(Vec<StackRow>),
    ) -> Result<(), Failure> {
        let mut cursor = PageCursor::new(if with_tags {
            ApiAction::DescribeStacks
        } else {
            ApiAction::ListStacks
        });
        while !cursor.has_ended() {
            let page = match first.take() {
                Some(page) => page,
                None => self.stack_page(with_tags, cursor.token()).await?,
            };
            if cursor.advance(page.next.as_deref())? {
                take(page.rows);
            }
        }
        Ok(())
    }

    pub async fn stack_page(
        &self,
        with_tags: bool,
        token: Option<String>,
    ) -> Result<StackPage, Failure> {
        if with_tags {
            return self.describe_stacks(None, token).await;
        }
        // A status filter would leave out deleted stacks, but also any in a status that AWS adds
        // later.
        let (page, read_at) = self
            .send_timed(ApiAction::ListStacks, None, |aws| {
                aws.cloudformation().list_stacks().set_next_token(token.clone()).send()
            })
            .await?;
        let rows = (page.stack_summaries.into_iter().flatten())
            .filter(|stack| stack.stack_status != Some(sdk::StackStatus::DeleteComplete))
            .map(|stack| row!(self, stack, None, read_at));
        Ok(StackPage { rows: rows.collect(), next: page.next_token })
    }

    /// Describes one stack, even a deleted one.
    pub async fn describe_stack(&self, id: &StackId) -> Result<StackSummary, Failure> {
        let row = self.describe_stacks(Some(id), None).await?.rows.into_iter().next();
        let missing = || Failure::new(Cause::NotFound, format!("Stack {id} does not exist."));
        row.map(|row| row.listing).ok_or_else(missing)
    }

    /// Whether any stack of the scope is being deployed.
    pub async fn is_any_deploying(&self) -> Result<bool, Failure> {
        let deploying = |word: &str| StackState(word.to_owned()).is_deploying();
        let statuses = sdk::StackStatus::values().iter().filter(|word| deploying(word));
        let statuses: Vec<_> = statuses.map(|&word| sdk::StackStatus::from(word)).collect();
        let mut found = false;
        self.each_page(
            ApiAction::ListStacks,
            None,
            |aws, token| {
                let call = aws.cloudformation().list_stacks().set_next_token(token);
                call.set_stack_status_filter(Some(statuses.clone())).send()
            },
            ListStacksOutput::next_token,
            |page, _| {
                found |= page.stack_summaries().iter().any(|it| deploying(word(&it.stack_status)));
            },
        )
        .await?;
        Ok(found)
    }

    /// The stack's resources without their records, and when the first page was asked for.
    pub async fn inventory(
        &self,
        id: &StackId,
    ) -> Result<(Vec<ObservedResource>, Timestamp), Failure> {
        let (mut resources, mut began) = (Vec::new(), Timestamp::MAX);
        self.each_page(
            ApiAction::ListStackResources,
            Some(id.name()),
            |aws, token| {
                let call = aws.cloudformation().list_stack_resources();
                call.stack_name(id.as_str()).set_next_token(token).send()
            },
            ListStackResourcesOutput::next_token,
            |page, read_at| {
                began = began.min(read_at);
                let rows = (page.stack_resource_summaries.into_iter().flatten())
                    .filter(|row| row.resource_status != Some(sdk::ResourceStatus::DeleteComplete));
                resources.extend(rows.map(listed_resource));
            },
        )
        .await?;
        Ok((resources, began))
    }

    /// The stack that has a resource with this physical id. AWS names at most one.
    pub async fn stack_of_resource(&self, physical_id: &str) -> Result<Option<StackId>, Failure> {
        use sdk::ResourceStatus::{DeleteComplete, DeleteSkipped};
        let reply = self.send(ApiAction::DescribeStackResources, None, |aws| {
            aws.cloudformation().describe_stack_resources().physical_resource_id(physical_id).send()
        });
        let resources = match reply.await {
            Ok(reply) => reply.stack_resources.unwrap_or_default(),
            Err(failure) if failure.cause == Cause::NotFound => Vec::new(),
            Err(failure) => return Err(failure),
        };
        // The stack may have been deleted.
        let mut live = (resources.into_iter())
            .filter(|it| !matches!(it.resource_status, Some(DeleteComplete | DeleteSkipped)));
        Ok(live.find_map(|it| present(it.stack_id)).map(StackId::new))
    }

    /// The template as it was written, before any transform.
    pub async fn original_template(&self, id: &StackId) -> Result<Option<String>, Failure> {
        let reply = self.send(ApiAction::GetTemplate, Some(id.name()), |aws| {
            let call = aws.cloudformation().get_template().stack_name(id.as_str());
            call.template_stage(sdk::TemplateStage::Original).send()
        });
        Ok(present(reply.await?.template_body))
    }

    async fn describe_stacks(
        &self,
        only: Option<&StackId>,
        token: Option<String>,
    ) -> Result<StackPage, Failure> {
        let (page, read_at) = self
            .send_timed(ApiAction::DescribeStacks, only.map(StackId::name), |aws| {
                let call = aws.cloudformation().describe_stacks().set_next_token(token.clone());
                call.set_stack_name(only.map(StackId::to_string)).send()
            })
            .await?;
        let rows = page.stacks.into_iter().flatten().map(|stack| {
            let pair = |tag: sdk::Tag| (tag.key.unwrap_or_default(), tag.value.unwrap_or_default());
            let tags = StackTags::new(stack.tags.into_iter().flatten().map(pair).collect());
            row!(self, stack, Some(tags), read_at)
        });
        Ok(StackPage { rows: rows.collect(), next: page.next_token })
    }
}
