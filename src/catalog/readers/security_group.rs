//! The rules of a security group.

use serde_json::{Map, Value};

use super::{Excuse, ItemsByRead, LiveList, LiveReader};
use crate::catalog::values::{UNKNOWN, is_unknown, member, network, text, update};
use crate::model::live::LiveRead;
use crate::model::{Declaration, Scope, StackId};

const GROUP: &str = "AWS::EC2::SecurityGroup";
const INGRESS: &str = "/SecurityGroupIngress";
const EGRESS: &str = "/SecurityGroupEgress";
const OWNER: &str = "SourceSecurityGroupOwnerId";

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
        let named = || {
            member(&resource.properties, "GroupId")
                .or_else(|| member(&resource.properties, "GroupName"))
        };
        let (group, paths): (_, &[_]) = match resource.resource_type.as_str() {
            GROUP => (Some(resource.physical_id.clone()), &[INGRESS, EGRESS]),
            "AWS::EC2::SecurityGroupIngress" => (named(), &[INGRESS]),
            _ => (named(), &[EGRESS]),
        };
        let read = LiveRead::SecurityGroupRules(group.unwrap_or_else(|| UNKNOWN.to_owned()));
        paths.iter().map(|path| LiveList { read: read.clone(), path }).collect()
    }

    /// A group without a `VpcId` has its name as its physical id, and a rule can give either.
    fn aliases(&self, group: &Declaration, reply: &[Value]) -> Vec<LiveRead> {
        let other = match self.needs_alias(group) {
            true => reply.first().and_then(|rule| member(rule, "OfGroupId")),
            false => member(&group.properties, "GroupName").filter(|name| !is_unknown(name)),
        };
        other.into_iter().map(LiveRead::SecurityGroupRules).collect()
    }

    fn needs_alias(&self, group: &Declaration) -> bool {
        !group.physical_id.starts_with("sg-")
    }

    /// A rule that gives no account for the other group means the stack's own.
    fn may_be(&self, declared: &Value, live: &Value, stack: &StackId) -> bool {
        let own = || Some(stack.parts()?.0.account.to_string());
        match member(declared, OWNER).or_else(own).zip(member(live, OWNER)) {
            Some((declared, live)) => declared == live || is_unknown(&declared),
            None => true,
        }
    }

    fn removes_default(&self, attachment_type: &str, rule: &Value) -> bool {
        attachment_type == "AWS::EC2::SecurityGroupEgress" && rule.get("CidrIp").is_some()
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
        let peer = PEERS.iter().find_map(|[kind, in_template @ ..]| {
            Some((*kind, network(in_template.iter().find_map(|key| member(rule, key))?)))
        });
        // A rule that names the other group by its name is read back with that group's id.
        let (kind, peer) = peer.unwrap_or_else(|| ("GroupId", UNKNOWN.to_owned()));
        let kind = if rule.is_object() { kind } else { UNKNOWN };
        vec![protocol.to_owned(), port("FromPort"), port("ToPort"), peer, kind.to_owned()]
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
            return Some(Excuse::Expected);
        }
        let description = text(&rule["Description"]);
        let reason = "a Kubernetes load balancer controller adds rules with this description";
        (description.starts_with("elbv2.k8s.aws/")
            || description.starts_with("kubernetes.io/rule/"))
        .then_some(Excuse::Service(reason))
    }

    /// EMR lets each of a cluster's groups reach the others with these three rules.
    fn caution(&self, rule: &Value, reply: &[Value], _: &StackId) -> Option<String> {
        let source = member(rule, "SourceSecurityGroupId")?;
        let of_emr = [["tcp", "0", "65535"], ["udp", "0", "65535"], ["icmp", "-1", "-1"]];
        let of_emr = of_emr.map(|traffic| [&traffic[..], &[source.as_str(), "GroupId"]].concat());
        let ingress = reply.iter().filter(|live| live["IsEgress"] == false);
        let keys: Vec<_> = ingress.map(|live| self.key(&as_in_template(live, false))).collect();
        let is_emr = of_emr.iter().any(|wanted| self.key(rule) == *wanted)
            && of_emr.iter().all(|wanted| keys.iter().any(|key| key == wanted));
        is_emr.then(|| {
            "EMR adds rules like this one to a cluster's groups, and needs them.".to_owned()
        })
    }

    fn actual(&self, attachment: &Declaration, items: ItemsByRead<'_>) -> Option<Value> {
        let list = self.lists(attachment).pop()?;
        let with_direction =
            |key: Vec<String>, is_egress: bool| [key, vec![is_egress.to_string()]].concat();
        let key_of = |rule: &Value| {
            let is_egress = rule["IsEgress"] == true;
            with_direction(self.key(&as_in_template(rule, is_egress)), is_egress)
        };
        let key = with_direction(self.key(&attachment.properties), list.path == EGRESS);
        let live = items(&list.read).find(&key, key_of)?;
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
    let owner = (!is_egress && rule.get("GroupId").is_some()).then_some(("GroupOwnerId", OWNER));
    let members = (same.chain(peers).chain(owner))
        .filter_map(|(ec2, template)| Some((template.to_owned(), rule.get(ec2)?.clone())));
    members.collect::<Map<_, _>>().into()
}
