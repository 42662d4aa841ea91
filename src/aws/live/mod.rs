//! Reads resources from their own services, for what CloudFormation does not compare.
//!
//! Each file reads one service and returns its items under the property names that a template
//! uses. A target counts as missing only on the error code that its service documents for that.
//! Any other error is a [`Failure`], and so is a reply that lacks a part.

mod api_gateway;
mod cloud_control;
mod default_network;
mod ec2;
mod iam;
mod lambda;
mod logs;
mod route53;
mod s3;
mod secrets_manager;
mod sns;
mod sqs;

use aws_sdk_cloudformation::error::{ProvideErrorMetadata, SdkError};
use serde_json::Value;

use super::error::ServiceError;
use super::http::BodyError;
use super::signed::without_nulls;
use super::{ApiAction, AwsClient, SdkClients};
use crate::model::live::{LiveItems, LiveRead};
use crate::model::{Cause, Failure, ResourceModel};

/// One page of a listing, and the token of the next.
#[derive(Debug)]
struct ItemPage<T> {
    items: Vec<T>,
    next: Option<String>,
}

impl AwsClient {
    /// A secret is read from its metadata, and a function's model gets the hash of its code.
    pub async fn read_model(
        &self,
        resource_type: &str,
        identifier: &str,
    ) -> Result<ResourceModel, Failure> {
        let (properties, modified_at) = match resource_type {
            "AWS::SecretsManager::Secret" => {
                (secrets_manager::metadata(self, identifier).await?, None)
            }
            "AWS::Lambda::Function" => {
                let mut model = cloud_control::model(self, resource_type, identifier).await?;
                let code = lambda::code(self, identifier).await?;
                model.insert("CodeSha256".to_owned(), code.code_sha256.into());
                (model.into(), Some(code.last_modified))
            }
            _ => (cloud_control::model(self, resource_type, identifier).await?.into(), None),
        };
        Ok(ResourceModel { properties: properties.to_string().into(), modified_at })
    }

    /// `is_known` says whether an id is that of a resource of the stack, which needs no details.
    pub async fn read_live(
        &self,
        read: &LiveRead,
        is_known: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<LiveItems, Failure> {
        match read {
            LiveRead::Children { child_type, link, parent } => {
                cloud_control::children(self, child_type, (link, parent), is_known).await
            }
            LiveRead::EventSourceMappings(function) => lambda::event_sources(self, function).await,
            LiveRead::ApiResources(api) => api_gateway::resources(self, api).await,
            LiveRead::SecretPolicy(secret) => secrets_manager::policy(self, secret).await,
            LiveRead::AccessKeys(user) => iam::access_keys(self, user).await,
            LiveRead::PublicGrants(bucket) => s3::public_grants(self, bucket).await,
            LiveRead::MetricFilters(group) => logs::metric_filters(self, group).await,
            LiveRead::InlinePolicies(kind, name) => iam::inline_policies(self, *kind, name).await,
            LiveRead::ManagedPolicies(kind, name) => iam::managed_policies(self, *kind, name).await,
            LiveRead::BucketPolicy(bucket) => s3::policy(self, bucket).await,
            LiveRead::PublicAccessBlock(bucket) => s3::public_access_block(self, bucket).await,
            LiveRead::QueuePolicy(url) => sqs::policy(self, url).await,
            LiveRead::TopicPolicy(topic) => sns::policy(self, topic).await,
            LiveRead::Subscriptions(topic) => sns::subscriptions(self, topic).await,
            LiveRead::PolicyHolders(..) => {
                Err(Failure::new(Cause::Unsupported, "Only CloudFormation reports this list."))
            }
            LiveRead::SubscriptionAttributes(arn) => sns::subscription_attributes(self, arn).await,
            LiveRead::FunctionPermissions(function) => lambda::permissions(self, function).await,
            LiveRead::FunctionUrls(function) => lambda::urls(self, function).await,
            LiveRead::SecurityGroupRules(group) => ec2::security_group_rules(self, group).await,
            LiveRead::Routes(table) => ec2::routes(self, table).await,
            LiveRead::RecordSets { zone, name } => route53::record_sets(self, zone, name).await,
        }
    }

    /// The items of every page, or `None` if any page says that the target is missing.
    async fn all_items<T: Send, E, F>(
        &self,
        action: ApiAction,
        target: &str,
        call: impl Fn(&SdkClients, Option<String>) -> F + Sync,
    ) -> Result<Option<Vec<T>>, Failure>
    where
        E: ServiceError,
        F: Future<Output = Result<Option<ItemPage<T>>, SdkError<E>>> + Send,
    {
        let mut all = Some(Vec::new());
        let add = |page: Option<ItemPage<T>>, _| match (&mut all, page) {
            (Some(all), Some(page)) => all.extend(page.items),
            _ => all = None,
        };
        self.each_page(action, Some(target), call, |page| page.as_ref()?.next.as_deref(), add)
            .await?;
        Ok(all)
    }

    /// The same credentials in `region`, where a target names a region of its own.
    fn in_target_region(&self, region: Option<&str>) -> Self {
        match region {
            Some(region) if !region.is_empty() && *region != *self.scope().region => {
                self.in_region(region)
            }
            _ => self.clone(),
        }
    }
}

/// Turns the error with this code into `None`.
async fn unless_missing<T, E: ServiceError>(
    code: &str,
    call: impl Future<Output = Result<T, SdkError<E>>>,
) -> Result<Option<T>, SdkError<E>> {
    match call.await {
        Err(error) if error.code() == Some(code) => Ok(None),
        reply => reply.map(Some),
    }
}

/// Turns a reply that is not `whole` into an error, so that the call is made again. The SDK takes
/// an empty or foreign body for a reply in which nothing is set.
async fn if_whole<T, E>(
    call: impl Future<Output = Result<T, SdkError<E>>>,
    is_whole: impl FnOnce(&T) -> bool,
) -> Result<T, SdkError<E>> {
    Some(call.await?).filter(is_whole).ok_or_else(|| BodyError::Incomplete.into_sdk_error())
}

fn parse_policy(text: &str, owner: &str) -> Result<Value, Failure> {
    let policy = serde_json::from_str(text).ok().filter(is_policy);
    policy.ok_or_else(|| {
        Failure::new(Cause::Other, format!("The policy of {owner} is not a policy document."))
    })
}

fn is_policy(document: &Value) -> bool {
    document.get("Statement").is_some()
}
