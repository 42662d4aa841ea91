//! The routes of a route table.

use serde_json::Value;

use super::{Excuse, ItemsByRead, LiveList, LiveReader};
use crate::catalog::values::{UNKNOWN, may_be, member, names, network, text, update};
use crate::model::live::LiveRead;
use crate::model::{Declaration, Scope, StackId};

const TABLE: &str = "AWS::EC2::RouteTable";
const LOCAL_ORIGIN: &str = "CreateRouteTable";
const DESTINATIONS: [&str; 3] =
    ["DestinationCidrBlock", "DestinationIpv6CidrBlock", "DestinationPrefixListId"];
const TARGETS: [&str; 11] = [
    "CarrierGatewayId",
    "CoreNetworkArn",
    "EgressOnlyInternetGatewayId",
    "GatewayId",
    "InstanceId",
    "LocalGatewayId",
    "NatGatewayId",
    "NetworkInterfaceId",
    "TransitGatewayId",
    "VpcEndpointId",
    "VpcPeeringConnectionId",
];

pub struct Routes;

impl LiveReader for Routes {
    fn holders(&self) -> &'static [&'static str] {
        &[TABLE]
    }

    fn attachments(&self) -> &'static [&'static str] {
        &["AWS::EC2::Route"]
    }

    fn covers_holder(&self) -> bool {
        true
    }

    fn checks(&self) -> &'static [&'static str] {
        self.attachments()
    }

    fn needs(&self, resource_type: &str) -> &'static [&'static str] {
        if resource_type == TABLE { &[] } else { &["RouteTableId"] }
    }

    fn lists(&self, resource: &Declaration) -> Vec<LiveList> {
        let tables = match resource.resource_type == TABLE {
            true => vec![resource.physical_id.clone()],
            false => names(resource, &["RouteTableId"]),
        };
        let list = |id| LiveList { read: LiveRead::Routes(id), path: "/Routes" };
        tables.into_iter().map(list).collect()
    }

    /// Local and propagated routes have another origin. A local route keeps its origin when it is
    /// sent somewhere else.
    fn items(&self, _: &LiveList, reply: &[Value]) -> Vec<Value> {
        let item = |route: &Value| {
            let keys = DESTINATIONS.iter().chain(&TARGETS);
            let keys = keys.chain((route["Origin"] == LOCAL_ORIGIN).then_some(&"Origin"));
            keys.filter_map(|key| Some((*key, route.get(key)?.clone()))).collect()
        };
        let is_set_by_someone = |route: &&Value| match route["Origin"].as_str() {
            Some("CreateRoute") => true,
            Some(LOCAL_ORIGIN) => route["GatewayId"] != "local",
            _ => false,
        };
        reply.iter().filter(is_set_by_someone).map(item).collect()
    }

    fn key(&self, route: &Value) -> Vec<String> {
        let destination = DESTINATIONS.iter().find_map(|key| member(route, key));
        vec![destination.map_or_else(|| UNKNOWN.to_owned(), network)]
    }

    fn may_be(&self, declared: &Value, live: &Value, _: &StackId) -> bool {
        let live_target =
            |key: &str| live.get(if key == "VpcEndpointId" { "GatewayId" } else { key });
        let is_same = |key: &&str| {
            declared
                .get(key)
                .zip(live_target(key))
                .is_some_and(|(declared, live)| may_be(declared, live))
        };
        !declared.is_object() || TARGETS.iter().any(is_same)
    }

    /// A gateway endpoint and VPC Lattice add their own routes to each of their tables.
    fn excuse(&self, _: &LiveList, route: &Value, _: &Declaration, _: &Scope) -> Option<Excuse> {
        let is_to_endpoint = text(&route["GatewayId"]).starts_with("vpce-");
        (is_to_endpoint && route.get("DestinationPrefixListId").is_some()
            || route["GatewayId"] == "VpcLattice")
            .then_some(Excuse::Expected)
    }

    fn actual(&self, attachment: &Declaration, items: ItemsByRead<'_>) -> Option<Value> {
        let declared = &attachment.properties;
        let key_of = |route: &Value| match route["Origin"] == "EnableVgwRoutePropagation" {
            true => Vec::new(),
            false => self.key(route),
        };
        let live = items(&self.reads(attachment).pop()?).find(&self.key(declared), key_of)?;
        // EC2 gives an endpoint as a gateway, and an instance together with its interface.
        let mut targets = TARGETS.iter().filter_map(|key| declared.get(key));
        let is_kept = targets.any(|target| TARGETS.iter().any(|key| live[key] == *target));
        let mut actual = declared.clone();
        if !is_kept {
            TARGETS.iter().for_each(|key| update(&mut actual, key, &live[key]));
        }
        if live["State"] == "blackhole" {
            update(&mut actual, "State", &live["State"]);
        }
        Some(actual)
    }
}
