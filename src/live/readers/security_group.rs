//! The rules of a security group.

use serde_json::{Map, Value};

use super::{Excuse, ItemsByRead, LiveList, LiveReader};
use crate::live::values::{UNKNOWN, member, network, text, update};
use crate::model::live::LiveRead;
use crate::model::{Declaration, Scope};

const GROUP: &str = "AWS::EC2::SecurityGroup";
const INGRESS: &str = "/SecurityGroupIngress";
const EGRESS: &str = "/SecurityGroupEgress";

/// The other end of a rule: EC2's name for it, then a template's for ingress and for egress.
const PEERS: [[&str; 3]; 4] = [
    ["CidrIp", "CidrIp", "CidrIp"],
    ["CidrIpv6", "CidrIpv6", "CidrIpv6"],
    ["GroupId", "SourceSecurityGroupId", "DestinationSecurityGroupId"],
    ["PrefixListId", "SourcePrefixListId", "DestinationPrefixListId"],
];

pub struct SecurityGroupRules;

impl LiveReader for SecurityGroupRules {
    fn holders(&self) -> &'static [&'static str] {
        &[GROUP]
    }

    fn attachments(&self) -> &'static [&'static str] {
        &["AWS::EC2::SecurityGroupEgress", "AWS::EC2::SecurityGroupIngress"]
    }

    fn covers_holder(&self) -> bool {
        true
    }

    fn checks(&self) -> &'static [&'static str] {
        self.attachments()
    }

    fn needs(&self, resource_type: &str) -> &'static [&'static str] {
        match resource_type {
            GROUP => &["SecurityGroupIngress", "SecurityGroupEgress"],
            _ => &["IpProtocol"],
        }
    }

    fn lists(&self, resource: &Declaration) -> Vec<LiveList> {
        let named = || member(&resource.properties, "GroupId");
        let (group, paths): (_, &[_]) = match resource.resource_type.as_str() {
            GROUP => (Some(resource.physical_id.clone()), &[INGRESS, EGRESS]),
            "AWS::EC2::SecurityGroupIngress" => (named(), &[INGRESS]),
            _ => (named(), &[EGRESS]),
        };
        // A group that is known only by its name cannot be read.
        let group = group.filter(|id| id.starts_with("sg-")).unwrap_or_else(|| UNKNOWN.to_owned());
        let read = LiveRead::SecurityGroupRules(group);
        paths.iter().map(|path| LiveList { read: read.clone(), path }).collect()
    }

    fn items(&self, list: &LiveList, reply: &[Value]) -> Vec<Value> {
        let is_egress = list.path == EGRESS;
        let rules = reply.iter().filter(|rule| rule["IsEgress"] == is_egress);
        rules.map(|rule| as_in_template(rule, is_egress)).collect()
    }

    fn key(&self, rule: &Value) -> Vec<String> {
        let protocol = member(rule, "IpProtocol").unwrap_or_default().to_lowercase();
        let protocol = match protocol.as_str() {
            "1" => "icmp",
            "6" => "tcp",
            "17" => "udp",
            "58" => "icmpv6",
            "all" => "-1",
            other => other,
        };
        let has_ports = ["icmp", "icmpv6", "tcp", "udp", UNKNOWN].contains(&protocol);
        let port = |key| member(rule, key).filter(|_| has_ports).unwrap_or_else(|| "-1".to_owned());
        let peer = PEERS.iter().flat_map(|names| &names[1..]).find_map(|key| member(rule, key));
        // A rule that names the other group by its name is read back with that group's id.
        let peer = peer.map_or_else(|| UNKNOWN.to_owned(), network);
        vec![protocol.to_owned(), port("FromPort"), port("ToPort"), peer]
    }

    fn excuse(
        &self,
        list: &LiveList,
        rule: &Value,
        group: &Declaration,
        _: &Scope,
    ) -> Option<Excuse> {
        let key = self.key(rule);
        let declared = &group.properties["SecurityGroupEgress"];
        let is_default = list.path == EGRESS
            && declared.as_array().is_none_or(Vec::is_empty)
            && key[0] == "-1"
            && ["0.0.0.0/0", "::/0"].contains(&key[3].as_str());
        if is_default {
            return Some(Excuse::AwsDefault);
        }
        let description = text(&rule["Description"]);
        let reason = "a Kubernetes load balancer controller adds rules with this description";
        (description.starts_with("elbv2.k8s.aws/")
            || description.starts_with("kubernetes.io/rule/"))
        .then_some(Excuse::Service(reason))
    }

    fn actual(&self, attachment: &Declaration, items: ItemsByRead<'_>) -> Option<Value> {
        let list = self.lists(attachment).pop()?;
        let key = self.key(&attachment.properties);
        let rules = self.items(&list, items(&list.read));
        let live = rules.iter().find(|rule| self.key(rule) == key)?;
        let mut actual = attachment.properties.clone();
        if actual["Description"] != "" || !live["Description"].is_null() {
            update(&mut actual, "Description", &live["Description"]);
        }
        Some(actual)
    }
}

fn as_in_template(rule: &Value, is_egress: bool) -> Value {
    let ports: &[_] = if rule["IpProtocol"] == "-1" { &[] } else { &["FromPort", "ToPort"] };
    let same = ["IpProtocol"].iter().chain(ports).chain(&["Description"]).map(|key| (*key, *key));
    let peers = PEERS.iter().map(|names| (names[0], names[1 + usize::from(is_egress)]));
    let owner = (!is_egress && rule.get("GroupId").is_some())
        .then_some(("GroupOwnerId", "SourceSecurityGroupOwnerId"));
    let members = (same.chain(peers).chain(owner))
        .filter_map(|(ec2, template)| Some((template.to_owned(), rule.get(ec2)?.clone())));
    members.collect::<Map<_, _>>().into()
}
