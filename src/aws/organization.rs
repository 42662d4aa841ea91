//! Who the caller is, and which accounts and regions there are.

use std::sync::Arc;

use aws_sdk_account::operation::list_regions::ListRegionsOutput;
use aws_sdk_account::types::RegionOptStatus;
use aws_sdk_organizations::operation::list_accounts::ListAccountsOutput;
use aws_sdk_organizations::types::AccountState;

use super::convert::present;
use super::drift::empty_reply;
use super::{ApiAction, AwsClient};
use crate::model::{Account, Cause, Failure};

/// An account of the organization.
#[derive(Clone, Debug)]
pub struct OrganizationAccount {
    pub account: Account,
    pub active: bool,
    /// From the outermost unit to its own.
    pub unit_ids: Vec<Arc<str>>,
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
        let mut names = Vec::new();
        self.each_page(
            ApiAction::ListRegions,
            None,
            |aws, token| aws.account().list_regions().max_results(50).set_next_token(token).send(),
            ListRegionsOutput::next_token,
            |page, _| {
                use RegionOptStatus::{Disabled, Disabling, Enabling};
                let enabled = (page.regions.into_iter().flatten()).filter(|region| {
                    !matches!(region.region_opt_status, Some(Disabled | Disabling | Enabling))
                });
                names.extend(enabled.filter_map(|it| present(it.region_name)).map(Arc::from));
            },
        )
        .await?;
        if names.is_empty() { Err(empty_reply(ApiAction::ListRegions)) } else { Ok(names) }
    }

    pub async fn members(&self) -> Result<Vec<OrganizationAccount>, Failure> {
        let mut members = Vec::new();
        self.each_page(
            ApiAction::ListAccounts,
            None,
            |aws, token| aws.organizations().list_accounts().set_next_token(token).send(),
            ListAccountsOutput::next_token,
            |page, _| members.extend(page.accounts.into_iter().flatten().filter_map(member)),
        )
        .await?;
        Ok(members)
    }

    pub async fn unit_name(&self, id: &str) -> Result<Arc<str>, Failure> {
        let action = ApiAction::DescribeOrganizationalUnit;
        let reply = self.send(action, Some(id), |aws| {
            aws.organizations().describe_organizational_unit().organizational_unit_id(id).send()
        });
        let name = reply.await?.organizational_unit.and_then(|unit| present(unit.name));
        name.map(Arc::from).ok_or_else(|| empty_reply(action))
    }
}

fn member(row: aws_sdk_organizations::types::Account) -> Option<OrganizationAccount> {
    use AccountState::{Closed, PendingActivation, PendingClosure, Suspended};
    // An account in an unknown state counts as active, so that it is not silently skipped.
    let active =
        !matches!(row.state, Some(Closed | PendingActivation | PendingClosure | Suspended));
    let id: Arc<str> = present(row.id)?.into();
    let name = present(row.name).map_or_else(|| id.clone(), Arc::from);
    // Such as `o-a1b2/r-f6g7/ou-f6g7-c3d4/111122223333/`.
    let path = row.paths.iter().flatten().take(1).flat_map(|path| path.split('/'));
    let unit_ids = path.filter(|step| step.starts_with("ou-")).map(Arc::from).collect();
    Some(OrganizationAccount { account: Account { id, name }, active, unit_ids })
}
