//! The inline and managed policies of a role, user or group, and a user's access keys.

use std::time::Duration;

use futures_util::TryFutureExt;
use futures_util::future::try_join_all;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{ItemPage, if_whole, parse_policy, unless_missing};
use crate::aws::signed::{SignedRequest, XmlList, xml};
use crate::aws::{ApiAction, AwsClient};
use crate::model::live::{IamIdentity, LiveItems, access_key_ending};
use crate::model::{Cause, Failure};

const VERSION: &str = "2010-05-08";
/// IAM has one code for a missing policy and a missing role, user or group.
const MISSING: &str = "NoSuchEntity";

/// A policy can be listed a moment before it can be read, and a moment after it was deleted.
const LISTINGS: usize = 4;
const PAUSE: Duration = Duration::from_secs(1);

/// The calls for one kind of identity, and the parameter that names it.
struct IdentityCalls {
    parameter: &'static str,
    list_inline: ApiAction,
    get_inline: ApiAction,
    list_managed: ApiAction,
}

fn calls(kind: IamIdentity) -> IdentityCalls {
    use ApiAction::*;
    let (parameter, list_inline, get_inline, list_managed) = match kind {
        IamIdentity::Role => {
            ("RoleName", ListRolePolicies, GetRolePolicy, ListAttachedRolePolicies)
        }
        IamIdentity::User => {
            ("UserName", ListUserPolicies, GetUserPolicy, ListAttachedUserPolicies)
        }
        IamIdentity::Group => {
            ("GroupName", ListGroupPolicies, GetGroupPolicy, ListAttachedGroupPolicies)
        }
    };
    IdentityCalls { parameter, list_inline, get_inline, list_managed }
}

#[derive(Debug, Deserialize)]
struct IamReply<T> {
    #[serde(
        rename = "ListRolePoliciesResult",
        alias = "ListUserPoliciesResult",
        alias = "ListGroupPoliciesResult",
        alias = "ListAttachedRolePoliciesResult",
        alias = "ListAttachedUserPoliciesResult",
        alias = "ListAttachedGroupPoliciesResult",
        alias = "GetRolePolicyResult",
        alias = "GetUserPolicyResult",
        alias = "GetGroupPolicyResult",
        alias = "ListAccessKeysResult"
    )]
    result: T,
}

#[derive(Debug, Deserialize)]
struct PolicyList<T> {
    #[serde(rename = "PolicyNames", alias = "AttachedPolicies")]
    policies: XmlList<T>,
    #[serde(rename = "IsTruncated", default)]
    is_truncated: bool,
    #[serde(rename = "Marker")]
    marker: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct KeyList {
    access_key_metadata: XmlList<AccessKey>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AccessKey {
    access_key_id: String,
    status: String,
    create_date: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AttachedPolicy {
    policy_arn: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct EncodedPolicy {
    /// Percent-encoded JSON, in which `+` is not a space.
    policy_document: String,
}

pub async fn managed_policies(
    client: &AwsClient,
    kind: IamIdentity,
    name: &str,
) -> Result<LiveItems, Failure> {
    let IdentityCalls { parameter, list_managed, .. } = calls(kind);
    let attached = list::<AttachedPolicy>(client, list_managed, parameter, name).await?;
    Ok(attached.map(|all| all.into_iter().map(|it| it.policy_arn.into()).collect()))
}

pub async fn inline_policies(
    client: &AwsClient,
    kind: IamIdentity,
    name: &str,
) -> Result<LiveItems, Failure> {
    let IdentityCalls { parameter, list_inline, .. } = calls(kind);
    for _ in 0..LISTINGS {
        let Some(names) = list::<String>(client, list_inline, parameter, name).await? else {
            return Ok(None);
        };
        let policies = names.iter().map(|policy| inline_policy(client, kind, name, policy));
        if let Some(policies) = try_join_all(policies).await?.into_iter().collect() {
            return Ok(Some(policies));
        }
        sleep(PAUSE).await;
    }
    let message =
        format!("IAM lists a policy of {name}, and then says that it does not exist. Try again.");
    Err(Failure::new(Cause::Transient, message))
}

/// `None` if IAM says that the policy does not exist.
async fn inline_policy(
    client: &AwsClient,
    kind: IamIdentity,
    name: &str,
    policy: &str,
) -> Result<Option<Value>, Failure> {
    let IdentityCalls { parameter, get_inline, .. } = calls(kind);
    let parameters = [(parameter, Some(name)), ("PolicyName", Some(policy))];
    let reply = client.send(get_inline, Some(name), |aws| {
        let request = SignedRequest::query(aws, get_inline, VERSION, &parameters);
        unless_missing(MISSING, request.send(xml::<IamReply<EncodedPolicy>>))
    });
    let Some(reply) = reply.await? else { return Ok(None) };
    let text = percent_decode_str(&reply.result.policy_document).decode_utf8_lossy();
    Ok(Some(json!({ "PolicyName": policy, "PolicyDocument": parse_policy(&text, name)? })))
}

async fn list<T: DeserializeOwned + std::fmt::Debug + Send + Sync + 'static>(
    client: &AwsClient,
    action: ApiAction,
    parameter: &str,
    name: &str,
) -> Result<Option<Vec<T>>, Failure> {
    let page = |reply: IamReply<PolicyList<T>>| ItemPage {
        items: reply.result.policies.items,
        next: reply.result.marker,
    };
    let items = client.all_items(action, name, |aws, marker| {
        let parameters = [(parameter, Some(name)), ("Marker", marker.as_deref())];
        let request = SignedRequest::query(aws, action, VERSION, &parameters);
        let is_whole = |reply: &IamReply<PolicyList<T>>| {
            !reply.result.is_truncated
                || reply.result.marker.as_ref().is_some_and(|marker| !marker.is_empty())
        };
        unless_missing(MISSING, if_whole(request.send(xml), is_whole).map_ok(page))
    });
    items.await
}

/// A user has at most two, so there is one page.
pub async fn access_keys(client: &AwsClient, user: &str) -> Result<LiveItems, Failure> {
    let action = ApiAction::ListAccessKeys;
    let reply = client.send(action, Some(user), |aws| {
        let request = SignedRequest::query(aws, action, VERSION, &[("UserName", Some(user))]);
        unless_missing(MISSING, request.send(xml::<IamReply<KeyList>>))
    });
    let item = |key: AccessKey| {
        let id = access_key_ending(&key.access_key_id);
        json!({ "Identifier": id, "Status": key.status, "CreateDate": key.create_date })
    };
    Ok(reply
        .await?
        .map(|reply| reply.result.access_key_metadata.items.into_iter().map(item).collect()))
}
