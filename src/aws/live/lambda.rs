//! A function's permissions, URLs, event sources and code.

use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use futures_util::TryFutureExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ItemPage, parse_policy, unless_missing, without_nulls};
use crate::aws::signed::{self, SignedRequest, encode};
use crate::aws::{ApiAction, AwsClient};
use crate::model::Failure;
use crate::model::live::LiveItems;

const MISSING: &str = "ResourceNotFoundException";

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct FunctionPolicy {
    policy: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct UrlList {
    function_url_configs: Vec<UrlConfig>,
    next_marker: Option<String>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct UrlConfig {
    function_arn: String,
    function_url: String,
    auth_type: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct MappingList {
    event_source_mappings: Vec<Mapping>,
    next_marker: Option<String>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Mapping {
    #[serde(rename(deserialize = "UUID"))]
    identifier: String,
    event_source_arn: Option<String>,
    state: Option<String>,
}

/// The reply also has the function's variables, which are left out here.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Code {
    pub code_sha256: String,
    pub last_modified: Timestamp,
}

pub async fn code(client: &AwsClient, function: &str) -> Result<Code, Failure> {
    let action = ApiAction::GetFunctionConfiguration;
    let reply = client.send(action, Some(function), |aws| {
        let path = format!("/2015-03-31/functions/{}/configuration", encode(function));
        SignedRequest::get(aws, action, path).send(signed::json)
    });
    reply.await
}

pub async fn event_sources(client: &AwsClient, function: &str) -> Result<LiveItems, Failure> {
    let action = ApiAction::ListEventSourceMappings;
    let page = |list: MappingList| ItemPage {
        items: list.event_source_mappings.iter().map(|it| without_nulls(json!(it))).collect(),
        next: list.next_marker,
    };
    let items = client.all_items(action, function, |aws, marker| {
        let after = marker.map(|it| format!("&Marker={}", encode(&it))).unwrap_or_default();
        let path =
            format!("/2015-03-31/event-source-mappings?FunctionName={}{after}", encode(function));
        unless_missing(
            MISSING,
            SignedRequest::get(aws, action, path).send(signed::json).map_ok(page),
        )
    });
    items.await
}

/// Lambda answers alike for a missing function and for one without a policy: both have no items.
pub async fn permissions(client: &AwsClient, function: &str) -> Result<LiveItems, Failure> {
    let reply = client.send(ApiAction::GetPolicy, Some(function), |aws| {
        let path = format!("/2015-03-31/functions/{}/policy", encode(function));
        let request = SignedRequest::get(aws, ApiAction::GetPolicy, path);
        unless_missing(MISSING, request.send(signed::json::<FunctionPolicy>))
    });
    let Some(reply) = reply.await? else { return Ok(Some(Vec::new())) };
    Ok(Some(match parse_policy(&reply.policy, function)?.get("Statement") {
        Some(Value::Array(statements)) => statements.clone(),
        only => only.into_iter().cloned().collect(),
    }))
}

pub async fn urls(client: &AwsClient, function: &str) -> Result<LiveItems, Failure> {
    let action = ApiAction::ListFunctionUrlConfigs;
    let page = |list: UrlList| ItemPage {
        items: list.function_url_configs.iter().map(|url| json!(url)).collect(),
        next: list.next_marker,
    };
    let items = client.all_items(action, function, |aws, marker| {
        let query = marker.map(|it| format!("?Marker={}", encode(&it))).unwrap_or_default();
        let path = format!("/2021-10-31/functions/{}/urls{query}", encode(function));
        let request = SignedRequest::get(aws, action, path);
        let reply = request.send(signed::json).map_ok(page).or_else(async |error| {
            match has_no_such_call(&error) {
                true => Ok(ItemPage { items: Vec::new(), next: None }),
                false => Err(error),
            }
        });
        unless_missing(MISSING, reply)
    });
    items.await
}

/// A region without function URLs answers with this denial, whatever the caller may do.
fn has_no_such_call(error: &impl ProvideErrorMetadata) -> bool {
    error.code() == Some("AccessDeniedException")
        && error.message().is_some_and(|message| {
            message.starts_with("Unable to determine service/operation name")
        })
}
