//! Who the caller is, and which accounts and regions there are.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::convert::present;
use super::error::empty_reply;
use super::signed::{self, SignedRequest};
use super::{ApiAction, AwsClient};
use crate::model::{Account, Cause, Failure};

const ORGANIZATIONS: &str = "AWSOrganizationsV20161128";

/// An account of the organization.
#[derive(Clone, Debug)]
pub struct OrganizationAccount {
    pub account: Account,
    pub active: bool,
    /// From the outermost unit to its own.
    pub unit_ids: Vec<Arc<str>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RegionList {
    regions: Vec<ListedRegion>,
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListedRegion {
    region_name: String,
    region_opt_status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AccountList {
    accounts: Vec<ListedAccount>,
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListedAccount {
    id: String,
    name: Option<String>,
    state: Option<String>,
    paths: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct UnitDescription {
    organizational_unit: Unit,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Unit {
    name: String,
}

impl AwsClient {
    /// The caller's account and ARN.
    pub async fn identify(&self) -> Result<(Arc<str>, String), Failure> {
        let action = ApiAction::GetCallerIdentity;
        let reply = self.send(action, None, |aws| aws.sts().get_caller_identity().send()).await;
        let reply = reply.inspect_err(|failure| {
            if failure.cause == Cause::Credentials {
                self.login().forget();
            }
        })?;
        let account = present(reply.account).ok_or_else(|| empty_reply(action))?;
        Ok((account.into(), reply.arn.unwrap_or_default()))
    }

    pub async fn enabled_regions(&self) -> Result<Vec<Arc<str>>, Failure> {
        let (action, mut names) = (ApiAction::ListRegions, Vec::new());
        let is_enabled = |region: &ListedRegion| {
            let status = region.region_opt_status.as_deref();
            !matches!(status, Some("DISABLED" | "DISABLING" | "ENABLING"))
        };
        self.each_page(
            action,
            None,
            |aws, token| {
                let request = json!({ "MaxResults": 50, "NextToken": token });
                SignedRequest::post(aws, action, "/listRegions", request)
                    .header("content-type", "application/json")
                    .send(signed::json)
            },
            |page: &RegionList| page.next_token.as_deref(),
            |page, _| {
                let enabled = page.regions.into_iter().filter(is_enabled);
                names.extend(enabled.map(|region| Arc::from(region.region_name)));
            },
        )
        .await?;
        if names.is_empty() { Err(empty_reply(action)) } else { Ok(names) }
    }

    pub async fn members(&self) -> Result<Vec<OrganizationAccount>, Failure> {
        let (action, mut members) = (ApiAction::ListAccounts, Vec::new());
        self.each_page(
            action,
            None,
            |aws, token| {
                SignedRequest::json(aws, action, ORGANIZATIONS, json!({ "NextToken": token }))
                    .send(signed::json)
            },
            |page: &AccountList| page.next_token.as_deref(),
            |page, _| members.extend(page.accounts.into_iter().map(member)),
        )
        .await?;
        // An organization has at least its management account.
        if members.is_empty() { Err(empty_reply(action)) } else { Ok(members) }
    }

    pub async fn unit_name(&self, id: &str) -> Result<Arc<str>, Failure> {
        let action = ApiAction::DescribeOrganizationalUnit;
        let reply = self.send(action, Some(id), |aws| {
            SignedRequest::json(aws, action, ORGANIZATIONS, json!({ "OrganizationalUnitId": id }))
                .send(signed::json::<UnitDescription>)
        });
        Ok(reply.await?.organizational_unit.name.into())
    }
}

fn member(row: ListedAccount) -> OrganizationAccount {
    // An account in an unknown state counts as active, so that it is not silently skipped.
    let active = !matches!(
        row.state.as_deref(),
        Some("CLOSED" | "PENDING_ACTIVATION" | "PENDING_CLOSURE" | "SUSPENDED")
    );
    let id: Arc<str> = row.id.into();
    let name = present(row.name).map_or_else(|| id.clone(), Arc::from);
    // Such as `o-a1b2/r-f6g7/ou-f6g7-c3d4/111122223333/`.
    let path = row.paths.iter().flatten().take(1).flat_map(|path| path.split('/'));
    let unit_ids = path.filter(|step| step.starts_with("ou-")).map(Arc::from).collect();
    OrganizationAccount { account: Account { id, name }, active, unit_ids }
}
