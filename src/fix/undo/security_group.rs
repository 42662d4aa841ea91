//! Security group rules.

use serde_json::{Map, Value, json};

use super::{ExpectedAndActual, NoUndoReason, UndoResult, UndoStep, UndoTarget};
use crate::fix::drifted_value::{DriftedValue, parse_reported, plain_text};
use crate::model::Resource;

/// A rule's other end: the template's key, then the list and the key that EC2 takes it in.
const PEERS: &[(&str, &str, &str)] = &[
    ("CidrIp", "IpRanges", "CidrIp"),
    ("CidrIpv6", "Ipv6Ranges", "CidrIpv6"),
    ("SourcePrefixListId", "PrefixListIds", "PrefixListId"),
    ("DestinationPrefixListId", "PrefixListIds", "PrefixListId"),
    ("SourceSecurityGroupId", "UserIdGroupPairs", "GroupId"),
    ("DestinationSecurityGroupId", "UserIdGroupPairs", "GroupId"),
    ("SourceSecurityGroupName", "UserIdGroupPairs", "GroupName"),
];

pub(super) fn undo(target: &UndoTarget, it: &DriftedValue) -> UndoResult {
    let direction = match it.key(0) {
        Some("SecurityGroupIngress") => "ingress",
        Some("SecurityGroupEgress") => "egress",
        _ => return Err(NoUndoReason::Unsupported),
    };
    let group = RuleCommands { target, direction, group: target.id()? };
    let rules = |rules: Vec<Value>| -> Result<Vec<_>, _> {
        rules.iter().map(|rule| SecurityGroupRule::read(&target.printable("", rule)?)).collect()
    };
    let ExpectedAndActual { expected, actual } = target.elements(it)?;
    match (&rules(expected)?[..], &rules(actual)?[..]) {
        ([old], [new]) if old.permission(false) == new.permission(false) => {
            let command = group.command("update-security-group-rule-descriptions", old, true)?;
            Ok(vec![UndoStep::from_line(
                format!("Restore the description of {}", group.name(old)),
                command,
            )])
        }
        // The old rule goes back first, so that traffic which both allow is never cut off.
        ([old], [new]) => {
            let label = format!("Restore {} in place of {}", group.name(old), new.peer);
            let (restore, revoke) = (group.restore(old)?.command, group.revoke(new)?.command);
            Ok(vec![UndoStep::from_line(label, format!("{restore} && {revoke}"))])
        }
        (old, new) => {
            let restored = old.iter().map(|rule| group.restore(rule));
            restored.chain(new.iter().map(|rule| group.revoke(rule))).collect()
        }
    }
}

/// For a deleted resource. Only a rule that is a resource of its own can be put back.
pub(super) fn restore_rule(target: &UndoTarget) -> UndoResult {
    let direction = match target.resource.resource_type.as_str() {
        "AWS::EC2::SecurityGroupIngress" => "ingress",
        "AWS::EC2::SecurityGroupEgress" => "egress",
        _ => return Err(NoUndoReason::Deleted),
    };
    let declared = target.resource.documents().expected.ok_or(NoUndoReason::Deleted)?;
    let declared = target.printable("", &parse_reported(&declared))?;
    let group = declared["GroupId"].as_str().or(declared["GroupName"].as_str());
    let group = group.ok_or(NoUndoReason::Incomplete)?;
    let is_deleted_group =
        |other: &Resource| other.is_deleted() && other.physical_id.as_deref() == Some(group);
    if target.is_missing(group) || target.stack.resources.iter().any(is_deleted_group) {
        return Err(NoUndoReason::TargetDeleted(format!("the group {group}")));
    }
    Ok(vec![
        RuleCommands { target, direction, group }.restore(&SecurityGroupRule::read(&declared)?)?,
    ])
}

struct RuleCommands<'a> {
    target: &'a UndoTarget<'a>,
    group: &'a str,
    direction: &'static str,
}

impl RuleCommands<'_> {
    fn restore(&self, rule: &SecurityGroupRule) -> Result<UndoStep, NoUndoReason> {
        let command = self.command("authorize-security-group", rule, rule.description.is_some())?;
        Ok(UndoStep::from_line(format!("Restore {}", self.name(rule)), command))
    }

    fn revoke(&self, rule: &SecurityGroupRule) -> Result<UndoStep, NoUndoReason> {
        let command = self.command("revoke-security-group", rule, false)?;
        Ok(UndoStep::from_line(format!("Revoke {}", self.name(rule)), command))
    }

    fn command(
        &self,
        verb: &str,
        rule: &SecurityGroupRule,
        described: bool,
    ) -> Result<String, NoUndoReason> {
        // A group made without a VpcId is known to CloudFormation by its name.
        let id = self.group;
        let command = self.target.cli.aws(&format!("ec2 {verb}-{}", self.direction));
        let command = match (id.starts_with("sg-"), self.direction) {
            (true, _) => command.word("group-id", id),
            (false, "ingress") => command.word("group-name", id),
            (false, _) => return Err(NoUndoReason::Incomplete),
        };
        let is_simple = !described
            && self.direction == "ingress"
            && rule.peer_key == "CidrIp"
            && matches!(rule.protocol.as_str(), "tcp" | "udp");
        let command = match rule.port_range().filter(|_| is_simple) {
            Some(ports) => command
                .word("protocol", &rule.protocol)
                .word("port", &ports)
                .word("cidr", &rule.peer),
            None => command.json("ip-permissions", &json!([rule.permission(described)])),
        };
        command.finish().ok_or(NoUndoReason::NotLiteral)
    }

    fn name(&self, rule: &SecurityGroupRule) -> String {
        let traffic = match (rule.protocol.as_str(), rule.port_range()) {
            ("-1", _) => "of all traffic".to_owned(),
            (protocol, Some(ports)) => format!("{protocol}/{ports}"),
            (protocol, None) => protocol.to_owned(),
        };
        let toward = if self.direction == "ingress" { "from" } else { "to" };
        format!("{} {traffic} {toward} {}", self.direction, rule.peer)
    }
}

struct SecurityGroupRule {
    protocol: String,
    ports: Option<(i64, i64)>,
    peer_list: &'static str,
    peer_key: &'static str,
    peer: String,
    owner: Option<String>,
    description: Option<String>,
}

impl SecurityGroupRule {
    fn read(rule: &Value) -> Result<Self, NoUndoReason> {
        let text = |key: &str| rule.get(key).map(plain_text).filter(|text| !text.is_empty());
        let port = |key| text(key)?.parse().ok();
        let peer = PEERS.iter().find_map(|&(key, list, member)| Some((list, member, text(key)?)));
        let (peer_list, peer_key, peer) = peer.ok_or(NoUndoReason::Incomplete)?;
        let protocol =
            match text("IpProtocol").ok_or(NoUndoReason::Incomplete)?.to_lowercase().as_str() {
                "6" => "tcp".to_owned(),
                "17" => "udp".to_owned(),
                other => other.to_owned(),
            };
        let ports = port("FromPort").zip(port("ToPort")).filter(|_| protocol != "-1");
        if ports.is_none() && matches!(protocol.as_str(), "tcp" | "udp") {
            return Err(NoUndoReason::Incomplete);
        }
        // AWS reports the account as a number, which loses its leading zeros.
        let owner = text("SourceSecurityGroupOwnerId").map(|account| format!("{account:0>12}"));
        let description = text("Description");
        Ok(Self { protocol, ports, peer_list, peer_key, peer, owner, description })
    }

    fn port_range(&self) -> Option<String> {
        match self.ports? {
            (..0, _) => None,
            (from, to) if from == to => Some(from.to_string()),
            (from, to) => Some(format!("{from}-{to}")),
        }
    }

    /// As an `IpPermission`.
    fn permission(&self, described: bool) -> Value {
        let description = self.description.as_ref().filter(|_| described);
        let owner = self.owner.as_ref().filter(|_| self.peer_list == "UserIdGroupPairs");
        let peer =
            [(self.peer_key, Some(&self.peer)), ("UserId", owner), ("Description", description)];
        let peer: Value =
            peer.into_iter().filter_map(|(key, it)| Some((key, it?.clone()))).collect();
        let mut permission = Map::from_iter([("IpProtocol".to_owned(), json!(self.protocol))]);
        if let Some((from, to)) = self.ports {
            permission
                .extend([("FromPort".to_owned(), json!(from)), ("ToPort".to_owned(), json!(to))]);
        }
        permission.insert(self.peer_list.to_owned(), json!([peer]));
        permission.into()
    }
}
