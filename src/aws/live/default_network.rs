//! The parts of a region's network that AWS created. A resource scan gives only their ids.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use serde::Deserialize;

use super::ec2::describe;
use crate::aws::{ApiAction, AwsClient};
use crate::model::Failure;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct DefaultVpc {
    vpc_id: String,
    dhcp_options_id: Option<String>,
}

#[derive(Debug, Deserialize)]
struct NetworkPart {
    #[serde(
        rename = "subnetId",
        alias = "groupId",
        alias = "routeTableId",
        alias = "networkAclId",
        alias = "internetGatewayId"
    )]
    id: String,
}

impl AwsClient {
    /// The ids of the default VPC and its parts, and of the group, table and ACL that every VPC
    /// gets.
    pub(in crate::aws) async fn default_network(&self) -> Result<BTreeSet<String>, Failure> {
        let vpcs: Vec<DefaultVpc> =
            describe(self, ApiAction::DescribeVpcs, "is-default", "true").await?;
        let gateways = vpcs
            .iter()
            .map(|vpc| (ApiAction::DescribeInternetGateways, "attachment.vpc-id", &*vpc.vpc_id));
        let filters = gateways.chain([
            (ApiAction::DescribeSubnets, "default-for-az", "true"),
            (ApiAction::DescribeSecurityGroups, "group-name", "default"),
            (ApiAction::DescribeRouteTables, "association.main", "true"),
            (ApiAction::DescribeNetworkAcls, "default", "true"),
        ]);
        let mut calls = Vec::new();
        for (action, filter, value) in filters {
            calls.push(describe::<NetworkPart>(self, action, filter, value));
        }
        let parts = try_join_all(calls).await?.into_iter().flatten().map(|part| part.id);
        let vpcs =
            vpcs.into_iter().flat_map(|vpc| vpc.dhcp_options_id.into_iter().chain([vpc.vpc_id]));
        Ok(parts.chain(vpcs).collect())
    }
}
