//! Each reader, from a declaration and a service's reply to differences.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::stack;
use crate::live::{self, LiveComparison};
use crate::model::live::LiveRead;
use crate::model::{Declaration, LiveObservation, OwnerSearch};

const TOPIC: &str = "arn:aws:sns:eu-west-1:111122223333:alerts";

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
        (read, Ok(Arc::new(Some(items))))
    });
    let observation = LiveObservation {
        declared: resource.clone(),
        deployed_at: None,
        read_at: Timestamp::UNIX_EPOCH,
        replies: Ok(replies.collect()),
        owners: OwnerSearch { declarations: others.to_vec(), ..OwnerSearch::default() },
        required: true,
    };
    live::compare(&observation, None)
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
    assert_eq!(comparison.actual["Roles"], json!(["a", "c"]));
    let statements = &comparison.actual["PolicyDocument"]["Statement"];
    assert_eq!([&statements[0]["Action"], &statements[1]["Action"]], ["s3:Put", "iam:*"]);
}

#[test]
fn an_unknown_value_is_neither_drift_nor_in_sync_and_is_not_shown() {
    let properties = json!({"Queues": ["q"], "PolicyDocument": policy("sqs:Send", "arn:****")});
    let resource = declared("SQS::QueuePolicy", "p", properties);
    let comparison = compare(&resource, &[], |_| json!([policy("sqs:Send", "arn:hidden")]));
    assert_eq!(summary(&comparison), "unknown");
    assert!(!comparison.actual.to_string().contains("hidden"));
    assert_eq!(
        check(&resource, json!([policy("sqs:*", "*")])),
        "NOT_EQUAL /PolicyDocument/Statement/0/Action, unknown"
    );
    let untargeted = json!({"Queues": ["****"], "PolicyDocument": policy("sqs:Send", "*")});
    assert_eq!(check(&declared("SQS::QueuePolicy", "p", untargeted), json!([])), "unknown");
}

#[test]
fn of_two_policies_for_one_bucket_either_may_be_live() {
    let properties = |action| json!({"Bucket": "b", "PolicyDocument": policy(action, "*")});
    let first = declared("S3::BucketPolicy", "p", properties("s3:Get"));
    let second = Declaration { stack: stack("other"), ..(*first).clone() };
    let second = [Arc::new(Declaration { properties: properties("s3:Put"), ..second })];
    let with = |action| summary(&compare(&first, &second, |_| json!([policy(action, "*")])));
    assert_eq!(with("s3:Put"), "");
    assert_eq!(with("s3:*"), "NOT_EQUAL /PolicyDocument/Statement/0/Action");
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
