//! Bucket policies, ACLs and public access blocks.

use serde_json::{Value, json};

use super::policy;
use crate::sim::template::as_text;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest};
use crate::sim::world::{PUBLIC_GRANT, ServiceResource, ServiceView, World};

const BUCKET: &str = "AWS::S3::Bucket";
const POLICIES: &[(&str, &str)] = &[("AWS::S3::BucketPolicy", "Bucket")];
const BLOCK: &str = "PublicAccessBlockConfiguration";
const FLAGS: [&str; 4] =
    ["BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets"];

pub fn get_policy(world: &World, request: &ApiRequest) -> ApiReply {
    bucket(world, request)?;
    let view = ServiceView::of_account(world, &request.scope);
    let policy = policy::stored(&view.attached(POLICIES, request.params.require("Bucket")?));
    let missing = || ApiError::new(404, "NoSuchBucketPolicy", "The bucket policy does not exist");
    Ok(policy.ok_or_else(missing)?.to_string().into())
}

/// A bucket that declares no block has all four flags on, unless it is older than that default.
pub fn get_public_access_block(world: &World, request: &ApiRequest) -> ApiReply {
    let bucket = bucket(world, request)?;
    let declared = bucket.and_then(|it| it.declared?.get(BLOCK));
    let view = ServiceView::of_region(world, &request.scope);
    let is_old = |bucket: ServiceResource<'_>| {
        let deployed = view.deployed(BUCKET, bucket.id);
        deployed.is_some_and(|deployed| deployed.blueprint.predates_default_block)
    };
    let flags = match (bucket.and_then(|it| it.properties.get(BLOCK)), declared) {
        (None, None) if !bucket.is_some_and(is_old) => FLAGS.map(|flag| (flag, true)),
        (Some(set @ Value::Object(_)), _) => {
            FLAGS.map(|flag| (flag, as_text(&set[flag]) == "true"))
        }
        _ => {
            let message = "The public access block configuration was not found";
            return Err(ApiError::new(404, "NoSuchPublicAccessBlockConfiguration", message));
        }
    };
    Ok(json!({ BLOCK: Value::from_iter(flags) }))
}

pub fn get_acl(world: &World, request: &ApiRequest) -> ApiReply {
    bucket(world, request)?;
    let view = ServiceView::of_account(world, &request.scope);
    let everyone = json!({ "URI": "http://acs.amazonaws.com/groups/global/AllUsers" });
    let public = view.children(PUBLIC_GRANT, "Bucket", request.params.require("Bucket")?);
    let public = public.iter().map(|_| json!({ "Grantee": everyone, "Permission": "READ" }));
    let owner = json!({ "Grantee": { "ID": request.scope.account }, "Permission": "FULL_CONTROL" });
    let grants: Value = [owner].into_iter().chain(public).collect();
    Ok(json!({ "AccessControlPolicy": { "AccessControlList": { "Grant[]": grants } } }))
}

/// `None` for a bucket that exists outside any stack.
fn bucket<'a>(
    world: &'a World,
    request: &'a ApiRequest,
) -> Result<Option<ServiceResource<'a>>, ApiError> {
    let name = request.params.require("Bucket")?;
    let view = ServiceView::of_account(world, &request.scope);
    match view.find(BUCKET, name) {
        Some(bucket) if bucket.scope.region != request.scope.region => {
            let message = "The bucket must be addressed using the specified endpoint.";
            Err(ApiError::new(301, "PermanentRedirect", message))
        }
        Some(bucket) => Ok(Some(bucket)),
        None if view.in_every_account().find(BUCKET, name).is_some() => {
            Err(ApiError::new(403, "AccessDenied", "Access Denied"))
        }
        None if view.exists(BUCKET, name, POLICIES) => Ok(None),
        None => Err(ApiError::new(404, "NoSuchBucket", "The specified bucket does not exist")),
    }
}
