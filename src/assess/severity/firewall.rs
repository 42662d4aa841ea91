//! Rates a change to a security group rule.

use ipnet::IpNet;
use serde_json::Value;

use super::Impact;
use super::wording::shortened;
use crate::catalog::rule_table::PropertySite;
use crate::diff::evidence::{Sides, bare};
use crate::model::Severity;

const PEERS: [&str; 7] = [
    "CidrIp",
    "CidrIpv6",
    "SourceSecurityGroupId",
    "SourceSecurityGroupName",
    "SourcePrefixListId",
    "DestinationSecurityGroupId",
    "DestinationPrefixListId",
];

#[derive(Clone, Copy)]
pub(super) enum TrafficDirection {
    Ingress,
    Egress,
}

impl TrafficDirection {
    /// The direction of the rules at this site, if it holds security group rules.
    pub fn at(site: &PropertySite<'_>) -> Option<Self> {
        match (site.resource_type, site.keys.as_slice()) {
            ("AWS::EC2::SecurityGroup", ["SecurityGroupIngress"])
            | ("AWS::EC2::SecurityGroupIngress", []) => Some(Self::Ingress),
            ("AWS::EC2::SecurityGroup", ["SecurityGroupEgress"])
            | ("AWS::EC2::SecurityGroupEgress", []) => Some(Self::Egress),
            _ => None,
        }
    }
}

/// The known parts of a rule. Without documents, only the changed property is known.
#[derive(PartialEq)]
struct FirewallRule {
    ports: Option<String>,
    peer: Option<String>,
}

/// `None` if the traffic is as it was.
pub(super) fn compare(direction: TrafficDirection, sides: Sides<'_>) -> Option<Impact> {
    let [before, after] =
        [sides.expected, sides.actual].map(|side| side.and_then(FirewallRule::of));
    let (noun, preposition, opened, exposed) = match direction {
        TrafficDirection::Ingress => ("ingress", "from", Severity::High, Severity::Critical),
        TrafficDirection::Egress => ("egress", "to", Severity::Medium, Severity::High),
    };
    let say = |traffic: &FirewallRule| match (&traffic.ports, &traffic.peer) {
        (Some(ports), Some(peer)) => format!("{ports} {preposition} {peer}"),
        (None, Some(peer)) => format!("{preposition} {peer}"),
        (ports, None) => ports.clone().unwrap_or_default(),
    };
    let headline = match (&before, &after) {
        _ if before == after => return None,
        (Some(before), Some(after)) => format!("{noun} {} is now {}", say(before), say(after)),
        (None, Some(added)) => format!("{noun} {} was added", say(added)),
        (removed, None) => format!("{noun} {} was removed", say(removed.as_ref()?)),
    };
    let severity = match after.filter(|it| it.peer.is_some() || !had_peer(before.as_ref())) {
        None => Severity::Medium,
        Some(after) if before.is_some_and(|before| before.covers(&after)) => Severity::Medium,
        Some(after) if after.network().is_some_and(is_internet) => exposed,
        Some(_) => opened,
    };
    Some(Impact { severity, headline })
}

fn had_peer(traffic: Option<&FirewallRule>) -> bool {
    traffic.is_some_and(|traffic| traffic.peer.is_some())
}

impl FirewallRule {
    fn of(rule: &Value) -> Option<Self> {
        let field = |key: &str| shortened(&bare(rule.get(key)?));
        let range = match (field("FromPort"), field("ToPort")) {
            (Some(from), Some(to)) if from != to => Some(format!("{from}-{to}")),
            (from, to) => from.or(to).filter(|port| port != "-1"),
        };
        let protocol = field("IpProtocol");
        let protocol = protocol.as_deref().map(|protocol| match protocol {
            "6" => "tcp",
            "17" => "udp",
            name => name,
        });
        let ports = match (protocol, range) {
            (Some("-1"), _) => Some("all traffic".to_owned()),
            (Some(protocol), Some(range)) => Some(format!("{protocol}/{range}")),
            (None, Some(range)) => Some(format!("port {range}")),
            (protocol, None) => protocol.map(str::to_owned),
        };
        let peer = PEERS.into_iter().find_map(field);
        (ports.is_some() || peer.is_some()).then_some(Self { ports, peer })
    }

    fn network(&self) -> Option<IpNet> {
        self.peer.as_ref()?.parse().ok()
    }

    fn covers(&self, other: &Self) -> bool {
        let networks = self.network().zip(other.network());
        self.ports == other.ports && networks.is_some_and(|(own, other)| own.contains(&other))
    }
}

/// Any very large public network counts, so that `0.0.0.0/1` is rated like `0.0.0.0/0`.
pub(super) fn is_internet(network: IpNet) -> bool {
    match network {
        IpNet::V4(network) => network.prefix_len() <= 8 && !network.network().is_private(),
        IpNet::V6(network) => network.prefix_len() <= 16 && !network.network().is_unique_local(),
    }
}
