//! A secret's metadata and its policy. Neither call returns the secret's value.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{parse_policy, unless_missing, without_nulls};
use crate::aws::signed::{self, SignedRequest};
use crate::aws::{ApiAction, AwsClient, SdkClients};
use crate::model::live::LiveItems;
use crate::model::{Cause, Failure};

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Metadata {
    name: String,
    description: Option<String>,
    kms_key_id: Option<String>,
    tags: Option<Value>,
    rotation_enabled: Option<bool>,
    #[serde(rename = "RotationLambdaARN")]
    rotation_lambda_arn: Option<String>,
    rotation_rules: Option<Value>,
    #[serde(default, rename(deserialize = "ReplicationStatus"))]
    replica_regions: Vec<Replica>,
    #[serde(skip_serializing)]
    deleted_date: Option<Value>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Replica {
    region: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    kms_key_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct PolicyReply {
    #[serde(rename = "ARN")]
    arn: String,
    resource_policy: Option<String>,
}

fn request(aws: &SdkClients, action: ApiAction, secret: &str) -> SignedRequest {
    SignedRequest::json(aws, action, "secretsmanager", json!({ "SecretId": secret }))
}

/// With the names that a template uses.
pub async fn metadata(client: &AwsClient, secret: &str) -> Result<Value, Failure> {
    let action = ApiAction::DescribeSecret;
    let reply = client.send(action, Some(secret), |aws| {
        request(aws, action, secret).send(signed::json::<Metadata>)
    });
    match reply.await? {
        Metadata { deleted_date: Some(_), .. } => {
            Err(Failure::new(Cause::NotFound, "The secret is scheduled for deletion."))
        }
        metadata => Ok(without_nulls(json!(metadata))),
    }
}

pub async fn policy(client: &AwsClient, secret: &str) -> Result<LiveItems, Failure> {
    let action = ApiAction::GetResourcePolicy;
    let reply = client.send(action, Some(secret), |aws| {
        unless_missing("ResourceNotFoundException", request(aws, action, secret).send(signed::json))
    });
    let Some(PolicyReply { arn, resource_policy }) = reply.await? else { return Ok(None) };
    let document = resource_policy.map(|text| parse_policy(&text, secret)).transpose()?;
    let item = |document| json!({ "Identifier": arn, "ResourcePolicy": document });
    Ok(Some(document.into_iter().map(item).collect()))
}
