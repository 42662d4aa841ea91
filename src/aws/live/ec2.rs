//! A security group's rules and a route table's routes.
//!
//! Each call filters by id, so a missing group or table is an empty list and not an error. Some
//! emulators ignore those filters, so the replies are searched for the id as well.

use futures_util::TryFutureExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{ItemPage, without_nulls};
use crate::aws::signed::{SignedRequest, XmlList, xml};
use crate::aws::{ApiAction, AwsClient};
use crate::model::Failure;
use crate::model::live::LiveItems;

const VERSION: &str = "2016-11-15";

#[derive(Debug, Deserialize)]
struct Ec2Reply<T> {
    #[serde(
        rename = "securityGroupRuleSet",
        alias = "securityGroupInfo",
        alias = "routeTableSet",
        alias = "vpcSet",
        alias = "subnetSet",
        alias = "networkAclSet",
        alias = "internetGatewaySet"
    )]
    found: XmlList<T>,
    #[serde(rename = "nextToken")]
    next_token: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ec2Rule {
    is_egress: bool,
    ip_protocol: String,
    from_port: Option<i32>,
    to_port: Option<i32>,
    cidr_ipv4: Option<String>,
    cidr_ipv6: Option<String>,
    prefix_list_id: Option<String>,
    #[serde(default)]
    referenced_group_info: ReferencedGroup,
    description: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReferencedGroup {
    group_id: Option<String>,
    user_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ec2Group {
    group_id: String,
    group_name: Option<String>,
    vpc_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ec2Vpc {
    vpc_id: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ec2RouteTable {
    route_table_id: String,
    route_set: XmlList<Ec2Route>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all(deserialize = "camelCase", serialize = "PascalCase"))]
struct Ec2Route {
    origin: Option<String>,
    state: Option<String>,
    destination_cidr_block: Option<String>,
    destination_ipv6_cidr_block: Option<String>,
    destination_prefix_list_id: Option<String>,
    gateway_id: Option<String>,
    nat_gateway_id: Option<String>,
    transit_gateway_id: Option<String>,
    vpc_peering_connection_id: Option<String>,
    network_interface_id: Option<String>,
    instance_id: Option<String>,
    egress_only_internet_gateway_id: Option<String>,
    carrier_gateway_id: Option<String>,
    local_gateway_id: Option<String>,
    core_network_arn: Option<String>,
}

/// `group` is an id, or the name of a group in the default VPC.
pub async fn security_group_rules(client: &AwsClient, group: &str) -> Result<LiveItems, Failure> {
    let id = if group.starts_with("sg-") {
        Some(group.to_owned())
    } else {
        group_id(client, group).await?
    };
    let Some(group) = id.as_deref() else { return Ok(None) };
    let rules: Vec<Ec2Rule> =
        describe(client, ApiAction::DescribeSecurityGroupRules, "group-id", group).await?;
    if rules.is_empty() {
        // A group can exist and have no rules.
        let groups: Vec<Ec2Group> =
            describe(client, ApiAction::DescribeSecurityGroups, "group-id", group).await?;
        return Ok(groups.iter().any(|it| it.group_id == group).then(Vec::new));
    }
    let rules = rules.into_iter().map(|rule| {
        without_nulls(json!({
            "OfGroupId": group,
            "IsEgress": rule.is_egress,
            "IpProtocol": rule.ip_protocol,
            "FromPort": rule.from_port,
            "ToPort": rule.to_port,
            "CidrIp": rule.cidr_ipv4,
            "CidrIpv6": rule.cidr_ipv6,
            "GroupId": rule.referenced_group_info.group_id,
            "GroupOwnerId": rule.referenced_group_info.user_id,
            "PrefixListId": rule.prefix_list_id,
            "Description": rule.description,
        }))
    });
    Ok(Some(rules.collect()))
}

/// Each VPC can have a group of this name.
async fn group_id(client: &AwsClient, name: &str) -> Result<Option<String>, Failure> {
    let mut groups: Vec<Ec2Group> =
        describe(client, ApiAction::DescribeSecurityGroups, "group-name", name).await?;
    groups.retain(|group| group.group_name.as_deref().is_none_or(|own| own == name));
    if groups.len() > 1 {
        let default: Vec<Ec2Vpc> =
            describe(client, ApiAction::DescribeVpcs, "is-default", "true").await?;
        groups.retain(|group| default.iter().any(|vpc| Some(&vpc.vpc_id) == group.vpc_id.as_ref()));
    }
    Ok(groups.pop().map(|group| group.group_id))
}

pub async fn routes(client: &AwsClient, table: &str) -> Result<LiveItems, Failure> {
    let tables: Vec<Ec2RouteTable> =
        describe(client, ApiAction::DescribeRouteTables, "route-table-id", table).await?;
    let routes = tables.iter().find(|it| it.route_table_id == table).map(|it| &it.route_set.items);
    Ok(routes.map(|all| all.iter().map(|route| without_nulls(json!(route))).collect()))
}

pub async fn describe<T: DeserializeOwned + std::fmt::Debug + Send + Sync + 'static>(
    client: &AwsClient,
    action: ApiAction,
    filter: &str,
    id: &str,
) -> Result<Vec<T>, Failure> {
    let page = |it: Ec2Reply<T>| Some(ItemPage { items: it.found.items, next: it.next_token });
    let items = client.all_items(action, id, |aws, token| {
        let parameters = [
            ("Filter.1.Name", Some(filter)),
            ("Filter.1.Value.1", Some(id)),
            ("NextToken", token.as_deref()),
        ];
        SignedRequest::query(aws, action, VERSION, &parameters).send(xml).map_ok(page)
    });
    Ok(items.await?.unwrap_or_default())
}
