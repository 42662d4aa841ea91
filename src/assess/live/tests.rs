//! Each reader, from a declaration and a service's reply to differences.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{DeclarationIndex, LiveComparison, targets};
use crate::catalog::live;
use crate::model::live::LiveRead;
use crate::model::{Declaration, LiveObservation, StackId};

const TOPIC: &str = "arn:aws:sns:eu-west-1:111122223333:alerts";

fn stack(name: &str) -> StackId {
    StackId::new(format!("arn:aws:cloudformation:eu-west-1:111122223333:stack/{name}/1"))
}

fn declared(resource_type: &str, physical_id: &str, properties: Value) -> Arc<Declaration> {
    Arc::new(Declaration {
        stack: stack("app"),
        logical_id: resource_type.replace("::", ""),
        physical_id: physical_id.to_owned(),
        resource_type: format!("AWS::{resource_type}"),
        properties,
    })
}

fn compare(
    resource: &Arc<Declaration>,
    others: &[Arc<Declaration>],
    reply: impl Fn(&LiveRead) -> Value,
) -> LiveComparison {
    let replies = live::reads(resource).into_iter().map(|read| {
        let items = reply(&read).as_array().cloned().unwrap_or_default();
        (read, Ok(Arc::new(Some(items).into())))
    });
    let mut observation =
        LiveObservation::new(resource.clone(), Timestamp::UNIX_EPOCH, Ok(replies.collect()));
    observation.owners.declarations = others.to_vec();
    observation.created_at = Ok(Some(Timestamp::UNIX_EPOCH));
    super::compare(&observation, None, &[])
}

fn actual(comparison: &LiveComparison) -> Value {
    comparison.documents.actual.as_ref().unwrap().parse().unwrap()
}

fn shown(comparison: &LiveComparison) -> String {
    format!("{:?}", LiveComparison { hidden_values: Vec::new(), ..comparison.clone() })
}

/// The differences, then `absent` and `unknown` where they apply.
fn summary(comparison: &LiveComparison) -> String {
    let differences =
        comparison.differences.iter().map(|it| format!("{} {}", it.kind.as_str(), it.path));
    let absent = comparison.is_absent.then(|| "absent".to_owned());
    differences
        .chain(absent)
        .chain(comparison.unknown.as_ref().map(|_| "unknown".to_owned()))
        .join(", ")
}

/// For a resource whose every read gives the same reply.
fn check(resource: &Arc<Declaration>, reply: Value) -> String {
    summary(&compare(resource, &[], |_| reply.clone()))
}

fn policy(action: &str, resource: &str) -> Value {
    json!({"Statement": [{"Effect": "Allow", "Action": action, "Resource": resource}]})
}

#[test]
fn what_aws_fills_into_a_policy_is_no_difference() {
    let document =
        json!({"Statement": {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": "*"}});
    let resource =
        declared("S3::BucketPolicy", "p", json!({"Bucket": "b", "PolicyDocument": document}));
    let statement =
        json!({"Sid": "1", "Resource": "*", "Effect": "Allow", "Action": "s3:GetObject"});
    assert_eq!(check(&resource, json!([{"Version": "2008-10-17", "Statement": [statement]}])), "");
    assert_eq!(check(&resource, json!([])), "REMOVE /PolicyDocument, absent");
}

#[test]
fn a_policy_is_compared_on_each_of_its_roles() {
    let properties = json!({"PolicyName": "p", "Roles": ["a", "b", "c"], "PolicyDocument": policy("s3:Get", "*")});
    let comparison = compare(&declared("IAM::Policy", "p", properties), &[], |read| {
        let LiveRead::InlinePolicies(_, role) = read else { unreachable!() };
        match role.as_str() {
            "a" => json!([{"PolicyName": "p", "PolicyDocument": policy("s3:Put", "*")}]),
            "b" => json!([]),
            _ => json!([{"PolicyName": "p", "PolicyDocument": policy("iam:*", "*")}]),
        }
    });
    assert_eq!(actual(&comparison)["Roles"], json!(["a", "c"]));
    let statements = &actual(&comparison)["PolicyDocument"]["Statement"];
    assert_eq!([&statements[0]["Action"], &statements[1]["Action"]], ["s3:Put", "iam:*"]);
}

#[test]
fn an_unknown_value_is_neither_drift_nor_in_sync_and_is_not_shown() {
    let properties = json!({"Queues": ["q"], "PolicyDocument": policy("sqs:Send", "arn:****")});
    let resource = declared("SQS::QueuePolicy", "p", properties);
    let comparison = compare(&resource, &[], |_| json!([policy("sqs:Send", "arn:hidden")]));
    assert_eq!(summary(&comparison), "unknown");
    assert!(!actual(&comparison).to_string().contains("hidden"));
    assert_eq!(
        check(&resource, json!([policy("sqs:*", "*")])),
        "NOT_EQUAL /PolicyDocument/Statement/0/Action, NOT_EQUAL /PolicyDocument/Statement/0/Resource"
    );
    let untargeted = json!({"Queues": ["****"], "PolicyDocument": policy("sqs:Send", "*")});
    assert_eq!(check(&declared("SQS::QueuePolicy", "p", untargeted), json!([])), "unknown");
}

#[test]
fn a_policy_that_another_has_overwritten_has_lost_its_statements() {
    let properties = |action| json!({"Bucket": "b", "PolicyDocument": policy(action, "*")});
    let first = declared("S3::BucketPolicy", "p", properties("s3:Get"));
    let second = Declaration { stack: stack("other"), ..(*first).clone() };
    let second = [Arc::new(Declaration { properties: properties("s3:Put"), ..second })];
    let with = |action| summary(&compare(&first, &second, |_| json!([policy(action, "*")])));
    assert_eq!(with("s3:Put"), "REMOVE /PolicyDocument/Statement/0");
    assert_eq!(with("s3:*"), "NOT_EQUAL /PolicyDocument/Statement/0/Action");
}

#[test]
fn a_hidden_principal_stands_for_one_value_and_never_for_everyone() {
    let document =
        |principal: Value| json!({"Statement": [{"Effect": "Allow", "Principal": principal}]});
    let with = |declared_principal: Value, live: Value| {
        let properties = json!({"Bucket": "b", "PolicyDocument": document(declared_principal)});
        let comparison = compare(&declared("S3::BucketPolicy", "p", properties), &[], |_| {
            json!([document(live.clone())])
        });
        assert!(!shown(&comparison).contains("hidden-"), "{comparison:?}");
        summary(&comparison).replace("/PolicyDocument/Statement/0/Principal", "")
    };
    for hidden in ["****", "{{resolve:ssm:/partner}}"] {
        let (alone, pair) =
            (|| json!({"AWS": hidden}), || json!({"AWS": ["111122223333", hidden]}));
        let root = "arn:aws:iam::111122223333:root";
        assert_eq!(with(alone(), json!({"AWS": "hidden-1"})), "unknown");
        assert_eq!(with(alone(), json!({"AWS": "*"})), "NOT_EQUAL /AWS");
        assert_eq!(with(alone(), json!("*")), "NOT_EQUAL ");
        assert_eq!(with(alone(), json!({"AWS": ["*", "hidden-1"]})), "NOT_EQUAL /AWS, unknown");
        assert_eq!(
            with(pair(), json!({"AWS": ["hidden-1", "111122223333", "*"]})),
            "ADD /AWS/2, unknown"
        );
        assert_eq!(
            with(pair(), json!({"AWS": ["hidden-1", "hidden-2", "111122223333"]})),
            "ADD /AWS/2, unknown"
        );
        assert_eq!(with(pair(), json!({"AWS": "hidden-1"})), "REMOVE /AWS/0, unknown");
        assert_eq!(with(pair(), json!({"AWS": "111122223333"})), "REMOVE /AWS/1");
        // The verdict finds an account's id and its ARN equivalent.
        assert_eq!(with(pair(), json!({"AWS": ["hidden-1", root]})), "NOT_EQUAL /AWS/0, unknown");
    }
}

#[test]
fn a_rule_with_a_hidden_source_explains_one_rule_that_is_not_open() {
    let rule = |cidr: &str| json!({"IsEgress": false, "IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": cidr});
    let group =
        declared("EC2::SecurityGroup", "sg-1", json!({"SecurityGroupIngress": [rule("****")]}));
    let with = |cidrs: &[&str]| {
        let comparison = compare(&group, &[], |_| cidrs.iter().map(|cidr| rule(cidr)).collect());
        assert!(!format!("{comparison:?}").contains("192.0.2."), "{comparison:?}");
        summary(&comparison).replace("/SecurityGroupIngress", "")
    };
    assert_eq!(with(&["192.0.2.1/32"]), "unknown");
    assert_eq!(with(&["0.0.0.0/0", "192.0.2.1/32"]), "ADD /1, unknown");
    assert_eq!(with(&["192.0.2.1/32", "192.0.2.2/32"]), "ADD /1, unknown");
    assert_eq!(with(&["0.0.0.0/0"]), "REMOVE /0, ADD /0");
    assert_eq!(with(&[]), "REMOVE /0");
}

#[test]
fn an_unresolved_sibling_blocks_only_what_it_could_declare() {
    let role = declared("IAM::Role", "worker", json!({}));
    let sibling =
        [declared("IAM::Policy", "p", json!({"PolicyName": "default", "Roles": ["****"]}))];
    let with = |name: &str| {
        summary(&compare(&role, &sibling, |read| match read {
            LiveRead::InlinePolicies(..) => json!([{"PolicyName": name}]),
            _ => json!([]),
        }))
    };
    assert_eq!(with("default"), "unknown");
    assert_eq!(with("other"), "ADD /Policies/0");
}

#[test]
fn a_topics_default_policy_is_excused_only_with_its_condition() {
    let with = |condition: Value| {
        let statement = json!({
            "Sid": "__default_statement_ID", "Effect": "Allow", "Principal": {"AWS": "*"},
            "Action": ["SNS:Publish", "SNS:Subscribe", "SNS:Receive"], "Condition": condition,
        });
        summary(&compare(&declared("SNS::Topic", TOPIC, json!({})), &[], |read| match read {
            LiveRead::TopicPolicy(_) => json!([{"Statement": [statement]}]),
            _ => json!([]),
        }))
    };
    assert_eq!(with(json!({"StringEquals": {"AWS:SourceOwner": "111122223333"}})), "");
    assert_eq!(with(Value::Null), "ADD /PolicyDocument/Statement/0");
}

#[test]
fn a_bucket_that_declares_no_block_may_have_none_but_not_one_switched_off() {
    let with = |block: Value| {
        summary(&compare(&declared("S3::Bucket", "b", json!({})), &[], |read| match read {
            LiveRead::PublicAccessBlock(_) => block.clone(),
            _ => json!([]),
        }))
    };
    assert_eq!(with(json!([])), "");
    assert_eq!(
        with(json!([{
            "BlockPublicAcls": true, "BlockPublicPolicy": false,
            "IgnorePublicAcls": true, "RestrictPublicBuckets": true,
        }])),
        "NOT_EQUAL /PublicAccessBlockConfiguration/BlockPublicPolicy"
    );
}

#[test]
fn rules_are_matched_by_meaning_and_all_egress_is_a_default() {
    let rule =
        json!({"IpProtocol": "6", "FromPort": "443", "ToPort": "443", "CidrIp": "10.0.0.9/8"});
    let live = json!([
        {"IsEgress": false, "IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIp": "10.0.0.0/8"},
        {"IsEgress": true, "IpProtocol": "-1", "FromPort": -1, "ToPort": -1, "CidrIp": "0.0.0.0/0"},
    ]);
    let group = |properties| declared("EC2::SecurityGroup", "sg-1", properties);
    assert_eq!(check(&group(json!({"SecurityGroupIngress": [rule]})), live.clone()), "");
    assert_eq!(
        check(&group(json!({"SecurityGroupEgress": [rule]})), live),
        "ADD /SecurityGroupIngress/0, REMOVE /SecurityGroupEgress/0, ADD /SecurityGroupEgress/0"
    );
}

#[test]
fn all_egress_is_no_default_beside_an_egress_rule_of_another_stack() {
    let properties = json!({"GroupId": "sg-1", "IpProtocol": "-1", "CidrIp": "10.0.0.0/8"});
    let rule = declared("EC2::SecurityGroupEgress", "sgr-1", properties);
    let rule = Arc::new(Declaration { stack: stack("rules"), ..(*rule).clone() });
    let live = |cidr| json!({"IsEgress": true, "IpProtocol": "-1", "CidrIp": cidr});
    let group = declared("EC2::SecurityGroup", "sg-1", json!({}));
    let comparison = compare(&group, &[rule], |_| json!([live("10.0.0.0/8"), live("0.0.0.0/0")]));
    assert_eq!(summary(&comparison), "ADD /SecurityGroupEgress/0");
}

#[test]
fn a_group_that_is_given_by_name_is_never_another_accounts() {
    let rule = json!({"IpProtocol": "-1", "SourceSecurityGroupName": "bastion"});
    let group = declared("EC2::SecurityGroup", "sg-1", json!({"SecurityGroupIngress": [rule]}));
    let from = |account| {
        let live = json!({"IsEgress": false, "IpProtocol": "-1", "GroupId": "sg-2", "GroupOwnerId": account});
        check(&group, json!([live]))
    };
    assert_eq!(from("111122223333"), "unknown");
    assert_eq!(from("444455556666"), "REMOVE /SecurityGroupIngress/0, ADD /SecurityGroupIngress/0");
}

#[test]
fn a_route_is_found_by_its_destination() {
    let properties = json!({"RouteTableId": "rtb-1", "DestinationCidrBlock": "0.0.0.0/0", "VpcEndpointId": "vpce-1"});
    let route = declared("EC2::Route", "r", properties);
    let live = |gateway: &str, state: &str| json!([{"DestinationCidrBlock": "0.0.0.0/0", "GatewayId": gateway, "State": state}]);
    assert_eq!(check(&route, live("vpce-1", "active")), "");
    assert_eq!(check(&route, live("vpce-1", "blackhole")), "ADD /State");
    assert_eq!(check(&route, live("igw-1", "active")), "REMOVE /VpcEndpointId, ADD /GatewayId");
    assert_eq!(check(&route, json!([])), "absent");
}

#[test]
fn a_record_is_compared_without_case_order_or_the_last_dot() {
    let properties = json!({
        "HostedZoneId": "Z1", "Name": "Mail.example.com", "Type": "MX", "TTL": "60",
        "ResourceRecords": ["10 A.example.com", "20 b.example.com"],
    });
    let record = declared("Route53::RecordSet", "r", properties);
    let live = |ttl: u32, first: &str| json!([{"Type": "MX", "TTL": ttl, "ResourceRecords": [first, "10 a.example.com."]}]);
    assert_eq!(check(&record, live(60, "20 b.example.com.")), "");
    assert_eq!(check(&record, live(5, "20 b.example.com.")), "NOT_EQUAL /TTL");
    assert!(check(&record, live(60, "20 evil.example.")).contains("/ResourceRecords/"));
    assert_eq!(check(&record, json!([{"Type": "A"}])), "absent");
}

#[test]
fn a_subscriptions_unset_attributes_equal_their_defaults() {
    let properties = json!({"TopicArn": TOPIC, "Protocol": "sqs", "Endpoint": "q", "FilterPolicy": {"a": ["1"]}});
    let subscription = declared("SNS::Subscription", &format!("{TOPIC}:1"), properties);
    let live = |raw: &str| json!([{"FilterPolicy": "{\"a\": [1]}", "RawMessageDelivery": raw}]);
    assert_eq!(check(&subscription, live("false")), "");
    assert_eq!(check(&subscription, live("true")), "ADD /RawMessageDelivery");
}

#[test]
fn a_permission_on_an_alias_does_not_explain_one_on_the_function() {
    let function = declared("Lambda::Function", "api", json!({}));
    let with = |name: &str| {
        let permission = [declared("Lambda::Permission", "sid", json!({"FunctionName": name}))];
        summary(&compare(&function, &permission, |read| match read {
            LiveRead::FunctionPermissions(_) => json!([{"Sid": "sid"}]),
            _ => json!([]),
        }))
    };
    assert_eq!(with("arn:aws:lambda:eu-west-1:111122223333:function:api"), "");
    assert_eq!(with("api:live"), "ADD /PolicyDocument/Statement/0");
}

fn statement(effect: &str, principal: &str) -> Value {
    json!({"Effect": effect, "Principal": {"AWS": principal}, "Action": "sqs:Send", "Resource": "*"})
}

fn document(statements: &[&Value]) -> Value {
    json!({ "Statement": statements })
}

#[test]
fn a_statement_that_one_of_two_targets_has_lost_is_a_difference() {
    let (allow, deny) = (statement("Allow", "444455556666"), statement("Deny", "*"));
    let respelled = statement("Allow", "arn:aws:iam::444455556666:root");
    let properties = json!({"Queues": ["a", "b"], "PolicyDocument": document(&[&allow, &deny])});
    let resource = declared("SQS::QueuePolicy", "p", properties);
    for poorer in ["a", "b"] {
        let comparison =
            compare(&resource, &[], |read| match *read == LiveRead::QueuePolicy(poorer.into()) {
                true => json!([document(&[&respelled])]),
                false => json!([document(&[&respelled, &deny])]),
            });
        assert!(summary(&comparison).contains("REMOVE /PolicyDocument/Statement/1"), "{poorer}");
    }
}

#[test]
fn an_unknown_target_does_not_hide_a_change_on_a_known_one() {
    let properties = json!({"PolicyName": "p", "Roles": ["web", "{{resolve:ssm:role}}"], "PolicyDocument": policy("s3:Get", "*")});
    let resource = declared("IAM::Policy", "p", properties);
    let live = |action| json!([{"PolicyName": "p", "PolicyDocument": policy(action, "*")}]);
    assert_eq!(check(&resource, live("s3:Get")), "unknown");
    assert_eq!(
        check(&resource, live("*")),
        "NOT_EQUAL /PolicyDocument/Statement/0/Action, unknown"
    );
    assert_eq!(check(&resource, json!([])), "REMOVE /Roles/0, unknown");
}

#[test]
fn an_unknown_name_stands_only_for_an_item_that_fits_in_all_else() {
    let item = |name, action| json!({"PolicyName": name, "PolicyDocument": policy(action, "*")});
    let role = declared("IAM::Role", "web", json!({"Policies": [item("****", "s3:Get")]}));
    let with = |live: Value| {
        summary(&compare(&role, &[], |read| match read {
            LiveRead::InlinePolicies(..) => json!([live]),
            _ => json!([]),
        }))
    };
    assert_eq!(with(item("read", "s3:Get")), "unknown");
    assert!(with(item("backdoor", "*")).contains("ADD /Policies/"));
}

#[test]
fn a_rule_with_a_hidden_peer_is_gone_if_no_rule_can_be_it() {
    let properties = json!({"GroupId": "sg-1", "IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "****"});
    let rule = declared("EC2::SecurityGroupIngress", "sgr-1", properties);
    let live = |port| json!([{"IsEgress": false, "IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": "10.0.0.0/8"}]);
    assert_eq!(check(&rule, live(22)), "unknown");
    assert_eq!(check(&rule, live(443)), "absent");
}

#[test]
fn nothing_unknown_stands_for_a_public_principal_statement_or_policy() {
    let public = statement("Allow", "*");
    let mut hidden_principal = public.clone();
    hidden_principal["Principal"] = "****".into();
    let in_a_string = document(&[&statement("Allow", "{{resolve:ssm:partner}}")]).to_string();
    for policy in
        [document(&[&hidden_principal]), document(&[&"********".into()]), in_a_string.into()]
    {
        let resource =
            declared("SQS::QueuePolicy", "p", json!({"Queues": ["q"], "PolicyDocument": policy}));
        let comparison = compare(&resource, &[], |_| json!([document(&[&public])]));
        assert!(!comparison.differences.is_empty(), "{policy}");
    }
}

#[test]
fn a_hidden_value_stays_hidden_wherever_an_edit_moves_it() {
    let guarded = |operator: &str, action: &str, value: &str| json!({"Effect": "Allow", "Action": action, "Resource": "*", "Condition": {operator: {"sts:ExternalId": value}}});
    let policy_of = |id, statement: &Value| {
        let properties = json!({"Queues": ["q"], "PolicyDocument": document(&[statement])});
        Arc::new(Declaration {
            logical_id: String::from(id),
            ..(*declared("SQS::QueuePolicy", id, properties)).clone()
        })
    };
    let hiding = policy_of("Hiding", &guarded("StringEquals", "sqs:Send", "****"));
    let rival = policy_of("Rival", &statement("Deny", "*"));
    let (deployed, copied) = (
        guarded("StringEquals", "sqs:Send", "hunter2"),
        guarded("StringEquals", "sqs:Purge", "hunter2"),
    );
    for live in [
        document(&[&guarded("StringLike", "sqs:Send", "hunter2")]),
        document(&[&deployed, &copied]),
    ] {
        for resource in [&hiding, &rival] {
            let comparison = compare(resource, &[hiding.clone(), rival.clone()], |_| json!([live]));
            assert!(!comparison.differences.is_empty());
            assert!(!shown(&comparison).contains("hunter2"), "{comparison:?}");
        }
    }
}

#[test]
fn a_rival_is_named_although_its_policy_was_edited_too() {
    let (ours, theirs) = (statement("Allow", "111111111111"), statement("Allow", "222222222222"));
    let properties =
        |statement| json!({"Topics": [TOPIC], "PolicyDocument": document(&[statement])});
    let loser = declared("SNS::TopicPolicy", "a", properties(&ours));
    let winner = Declaration {
        stack: stack("later"),
        ..(*declared("SNS::TopicPolicy", "b", properties(&theirs))).clone()
    };
    let comparison = compare(&loser, &[Arc::new(winner)], |_| {
        json!([document(&[&theirs, &statement("Allow", "*")])])
    });
    assert!(comparison.overwritten_by.is_some_and(|other| other.contains("later")));
}

#[test]
fn a_target_is_recognised_under_any_of_its_names() {
    let granted = policy("s3:Get", "*");
    let inline = json!({"PolicyName": "p", "Roles": ["webrole"], "PolicyDocument": granted});
    let on_queue = json!({"Queues": ["https://queue.amazonaws.com/111122223333/jobs"], "PolicyDocument": granted});
    let on_bucket = json!({"Bucket": "{{resolve:ssm:bucket}}", "PolicyDocument": granted});
    let url = "https://sqs.eu-west-1.amazonaws.com/111122223333/jobs";
    for (holder, attachment) in [
        (declared("IAM::Role", "WebRole", json!({})), declared("IAM::Policy", "p", inline)),
        (declared("SQS::Queue", url, json!({})), declared("SQS::QueuePolicy", "p", on_queue)),
        (
            declared("S3::Bucket", "files", json!({})),
            declared("S3::BucketPolicy", "files", on_bucket),
        ),
    ] {
        let index: DeclarationIndex = [attachment].into_iter().collect();
        let others = index.on(&targets(&holder, None)).collect_vec();
        let comparison = compare(&holder, &others, |read| match read {
            LiveRead::InlinePolicies(..) => json!([{"PolicyName": "p", "PolicyDocument": granted}]),
            LiveRead::QueuePolicy(_) | LiveRead::BucketPolicy(_) => json!([granted]),
            _ => json!([]),
        });
        assert_eq!(summary(&comparison), "", "{holder}");
    }
}
