//! A bucket's policy, its public access block and its ACL.

use aws_smithy_runtime_api::box_error::BoxError;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{is_policy, unless_missing};
use crate::aws::signed::{self, SignedRequest};
use crate::aws::{ApiAction, AwsClient};
use crate::model::Failure;
use crate::model::live::LiveItems;

/// S3 leaves out a flag that was never set, which is then off.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "PascalCase")]
struct AccessBlockFlags {
    block_public_acls: bool,
    block_public_policy: bool,
    ignore_public_acls: bool,
    restrict_public_buckets: bool,
}

/// Since every flag is optional, only the root element tells this reply from a proxy's page.
#[derive(Deserialize)]
enum AccessBlockReply {
    PublicAccessBlockConfiguration(AccessBlockFlags),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Acl {
    access_control_list: Grants,
}

#[derive(Deserialize)]
struct Grants {
    #[serde(default, rename = "Grant")]
    grants: Vec<Grant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Grant {
    grantee: Grantee,
    permission: String,
}

#[derive(Deserialize)]
struct Grantee {
    #[serde(rename = "URI")]
    uri: Option<String>,
}

pub async fn public_grants(client: &AwsClient, bucket: &str) -> Result<LiveItems, Failure> {
    let parse = |body: &str| {
        let grants = signed::xml::<Acl>(body)?.access_control_list.grants.into_iter();
        let public = grants.filter_map(|Grant { grantee, permission }| {
            let uri = grantee.uri?;
            let (_, group) = uri.split_once("/groups/global/")?;
            Some(json!({ "Grantee": group, "Permission": permission }))
        });
        Ok(public.collect())
    };
    let reply = client.send(ApiAction::GetBucketAcl, Some(bucket), |aws| {
        let request = SignedRequest::get(aws, ApiAction::GetBucketAcl, "?acl".to_owned());
        unless_missing("NoSuchBucket", request.in_bucket(bucket).send(parse))
    });
    reply.await
}

pub async fn policy(client: &AwsClient, bucket: &str) -> Result<LiveItems, Failure> {
    let parse = |body: &str| {
        Some(signed::json(body)?).filter(is_policy).ok_or_else(|| "it is no policy".into())
    };
    let unset = "NoSuchBucketPolicy";
    setting(client, ApiAction::GetBucketPolicy, bucket, "?policy", unset, parse).await
}

pub async fn public_access_block(client: &AwsClient, bucket: &str) -> Result<LiveItems, Failure> {
    let parse = |body: &str| {
        let AccessBlockReply::PublicAccessBlockConfiguration(flags) = signed::xml(body)?;
        Ok(json!(flags))
    };
    let unset = "NoSuchPublicAccessBlockConfiguration";
    setting(client, ApiAction::GetPublicAccessBlock, bucket, "?publicAccessBlock", unset, parse)
        .await
}

/// One setting of a bucket. `unset` is the error code for a bucket that does not have it.
async fn setting(
    client: &AwsClient,
    action: ApiAction,
    bucket: &str,
    query: &str,
    unset: &str,
    parse: fn(&str) -> Result<Value, BoxError>,
) -> Result<LiveItems, Failure> {
    let reply = client.send(action, Some(bucket), |aws| {
        let request = SignedRequest::get(aws, action, query.to_owned()).in_bucket(bucket);
        unless_missing("NoSuchBucket", unless_missing(unset, request.send(parse)))
    });
    Ok(reply.await?.map(Vec::from_iter))
}
