//! Security group rules, routes and the default VPC. Only the first filter of a call counts.

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::sim::ids::{self, AccountRegion};
use crate::sim::template::as_text;
use crate::sim::wire::{ApiError, ApiReply, ApiRequest, PageRequest};
use crate::sim::world::{ServiceView, World, links_to};

const GROUP: &str = "AWS::EC2::SecurityGroup";
const INGRESS: &str = "SecurityGroupIngress";
const EGRESS: &str = "SecurityGroupEgress";
const TABLE: &str = "AWS::EC2::RouteTable";
const ROUTES: &[(&str, &str)] = &[("AWS::EC2::Route", "RouteTableId")];

/// The parts of the default VPC: the type, the filter that finds it, the list in the reply, the
/// property that identifies it, and the start of its id.
const DEFAULT_NETWORK: [[&str; 5]; 6] = [
    ["AWS::EC2::VPC", "is-default", "vpcSet", "VpcId", "vpc"],
    ["AWS::EC2::Subnet", "default-for-az", "subnetSet", "SubnetId", "subnet"],
    [
        "AWS::EC2::InternetGateway",
        "attachment.vpc-id",
        "internetGatewaySet",
        "InternetGatewayId",
        "igw",
    ],
    ["AWS::EC2::NetworkAcl", "default", "networkAclSet", "NetworkAclId", "acl"],
    [GROUP, "group-name", "securityGroupInfo", "GroupId", "sg"],
    [TABLE, "association.main", "routeTableSet", "RouteTableId", "rtb"],
];

/// Each part's type, the property that identifies it, and its id.
pub fn default_network(scope: &AccountRegion) -> [(&'static str, &'static str, String); 6] {
    DEFAULT_NETWORK
        .map(|[kind, _, _, property, prefix]| (kind, property, default_id(scope, prefix)))
}

pub fn asks_for_default(request: &ApiRequest) -> bool {
    default_part(request).is_some()
}

pub fn describe_default(world: &World, request: &ApiRequest) -> ApiReply {
    let [_, _, list, property, prefix] = default_part(request).ok_or_else(ApiError::internal)?;
    let field = property[..1].to_lowercase() + &property[1..];
    listing(world, request, list, [json!({ field: default_id(&request.scope, prefix) })])
}

fn default_part(request: &ApiRequest) -> Option<[&'static str; 5]> {
    DEFAULT_NETWORK.into_iter().find(|[kind, name, ..]| {
        let action = kind.replace("AWS::EC2::", "Describe") + "s";
        let is_default = |value| *name != "group-name" || value == "default";
        filter(request, name).is_ok_and(is_default) && action.eq_ignore_ascii_case(&request.action)
    })
}

fn default_id(scope: &AccountRegion, prefix: &str) -> String {
    format!("{prefix}-{}", ids::hex((scope, prefix), 8))
}

/// With a filter, a group that does not exist is an empty list. With `GroupId.1` it is an error.
pub fn describe_security_groups(world: &World, request: &ApiRequest) -> ApiReply {
    let view = ServiceView::of_region(world, &request.scope);
    let required = request.params.get("GroupId.1");
    let ids = match (required, filter(request, "group-name")) {
        (Some(id), _) => vec![id],
        (None, Ok(name)) => (view.stack_resources())
            .filter(|(_, resource)| resource.identity.name == name)
            .filter_map(|(_, resource)| resource.identity.group_id())
            .collect(),
        (None, Err(_)) => vec![filter(request, "group-id")?],
    };
    let groups: Vec<_> = ids.into_iter().filter_map(|id| group(view, id, &request.scope)).collect();
    if let (Some(id), []) = (required, &groups[..]) {
        let message = format!("The security group '{id}' does not exist");
        return Err(ApiError::new(400, "InvalidGroup.NotFound", message));
    }
    listing(world, request, "securityGroupInfo", groups)
}

/// A group that declares no `VpcId` is in the default VPC.
fn group(view: ServiceView<'_>, id: &str, scope: &AccountRegion) -> Option<Value> {
    let deployed = view.deployed(GROUP, existing_group(view, id)?);
    let vpc = deployed.and_then(|group| group.expected.get("VpcId")).map(as_text);
    Some(json!({
        "groupId": id,
        "groupName": deployed.map(|group| &group.identity.name),
        "ownerId": scope.account,
        "vpcId": vpc.unwrap_or_else(|| default_id(scope, "vpc")),
    }))
}

pub fn describe_security_group_rules(world: &World, request: &ApiRequest) -> ApiReply {
    let (view, id) = (ServiceView::of_region(world, &request.scope), filter(request, "group-id")?);
    let Some(group) = existing_group(view, id) else {
        return listing(world, request, "securityGroupRuleSet", []);
    };
    let mut egress = view.shared_list(GROUP, group, EGRESS);
    // The rule that allows all egress stays until a template declares another.
    let declares_egress = view.is_declared(links_to(GROUP, EGRESS), id)
        || view.find(GROUP, group).and_then(|it| it.declared?[EGRESS].get(0)).is_some();
    if !declares_egress {
        egress.push(json!({ "IpProtocol": "-1", "CidrIp": "0.0.0.0/0" }));
    }
    let ingress = view.shared_list(GROUP, group, INGRESS);
    let rules = (egress.iter().map(|it| (it, true)).chain(ingress.iter().map(|it| (it, false))))
        .map(|(declared, is_egress)| rule(declared, is_egress, id, &request.scope.account));
    listing(world, request, "securityGroupRuleSet", rules)
}

pub fn describe_route_tables(world: &World, request: &ApiRequest) -> ApiReply {
    let view = ServiceView::of_region(world, &request.scope);
    let id = filter(request, "route-table-id")?;
    let vpc = view.find(TABLE, id).map(|table| as_text(&table.properties["VpcId"]));
    let range = vpc.as_ref().and_then(|vpc| view.find("AWS::EC2::VPC", vpc));
    let local = json!({
        "destinationCidrBlock": range.map_or("10.0.0.0/16".into(), |it| as_text(&it.properties["CidrBlock"])),
        "gatewayId": "local",
        "origin": "CreateRouteTable",
        "state": "active",
    });
    let created = view.attached(ROUTES, id).into_iter().map(|it| route(view, it.properties));
    // A gateway endpoint adds a route that no AWS::EC2::Route declares.
    let endpoints = view.attached(&[("AWS::EC2::VPCEndpoint", "RouteTableIds")], id);
    let endpoints = endpoints.into_iter().map(|it| {
        let list = format!("pl-{}", ids::hex(as_text(&it.properties["ServiceName"]), 8));
        route(view, &json!({ "DestinationPrefixListId": list, "VpcEndpointId": it.id }))
    });
    let routes: Value = [local].into_iter().chain(created).chain(endpoints).collect();
    let table = json!({ "routeTableId": id, "vpcId": vpc, "routeSet": { "item[]": routes } });
    listing(world, request, "routeTableSet", view.exists(TABLE, id, ROUTES).then_some(table))
}

/// The physical id of the group whose EC2 id this is.
fn existing_group<'a>(view: ServiceView<'a>, id: &'a str) -> Option<&'a str> {
    let mut identities = view.stack_resources().map(|(_, resource)| &resource.identity);
    let identity = identities.find(|identity| identity.group_id() == Some(id));
    let physical_id = identity.map_or(id, |identity| &identity.physical_id);
    let links = [links_to(GROUP, INGRESS), links_to(GROUP, EGRESS)].concat();
    (id.starts_with("sg-") && view.exists(GROUP, physical_id, &links)).then_some(physical_id)
}

/// Protocols come back by name, ranges without their host bits, and "all" with ports of -1.
fn rule(declared: &Value, is_egress: bool, group: &str, account: &str) -> Value {
    let protocol = as_text(&declared["IpProtocol"]).to_lowercase();
    let named = [("1", "icmp"), ("6", "tcp"), ("17", "udp"), ("58", "icmpv6"), ("all", "-1")];
    let protocol =
        named.iter().find(|(number, _)| *number == protocol).map_or(&*protocol, |it| it.1);
    let port = |name| declared.get(name).filter(|_| protocol != "-1").map_or("-1".into(), as_text);
    let range = |name| {
        let text = as_text(declared.get(name)?);
        Some(text.parse::<IpNet>().map_or(text, |range| range.trunc().to_string()))
    };
    let peer = |what: &str| {
        declared.get(format!("Source{what}")).or(declared.get(format!("Destination{what}")))
    };
    let owner = peer("SecurityGroupOwnerId").map_or(account.into(), as_text);
    json!({
        "securityGroupRuleId": format!("sgr-0{}", ids::hex((group, is_egress, declared.to_string()), 16)),
        "groupId": group,
        "groupOwnerId": account,
        "isEgress": is_egress,
        "ipProtocol": protocol,
        "fromPort": port("FromPort"),
        "toPort": port("ToPort"),
        "cidrIpv4": range("CidrIp"),
        "cidrIpv6": range("CidrIpv6"),
        "prefixListId": peer("PrefixListId"),
        "referencedGroupInfo": peer("SecurityGroupId").map(|id| json!({ "groupId": id, "userId": owner })),
        "description": declared["Description"],
    })
}

/// A route whose target has been deleted stays, as a blackhole.
fn route(view: ServiceView<'_>, declared: &Value) -> Value {
    let mut route = json!({ "origin": "CreateRoute", "state": "active" });
    for (name, value) in declared.as_object().into_iter().flatten() {
        let field = match name.as_str() {
            "RouteTableId" => continue,
            "VpcEndpointId" => "gatewayId".to_owned(),
            name => name[..1].to_lowercase() + &name[1..],
        };
        route[field] = value.clone();
        if view
            .stack_resources()
            .any(|(_, it)| *value == it.identity.physical_id && it.live.is_none())
        {
            route["state"] = "blackhole".into();
        }
    }
    route
}

fn filter<'a>(request: &'a ApiRequest, name: &str) -> Result<&'a str, ApiError> {
    let given = request.params.get("Filter.1.Name") == Some(name);
    request.params.get("Filter.1.Value.1").filter(|_| given).ok_or_else(|| {
        ApiError::new(
            400,
            "InvalidParameterValue",
            format!("The simulator needs the filter {name}"),
        )
    })
}

fn listing(
    world: &World,
    request: &ApiRequest,
    name: &str,
    rows: impl IntoIterator<Item = Value>,
) -> ApiReply {
    let (rows, token) = PageRequest::of(request, &world.limits, 1000)?.rows(rows);
    Ok(json!({ name: { "item[]": rows }, "nextToken": token }))
}
