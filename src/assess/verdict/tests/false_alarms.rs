//! Verdicts that rest on AWS's schemas or on more than one value, each beside a near miss.

use serde_json::{Value, json};

use super::{findings, in_sync, modified, worst};
use crate::model::Verdict::{self, Equivalent, Real, Suspect};

#[track_caller]
fn check(verdict: Verdict, resource_type: &str, expected: Value, actual: Value) {
    let [expected, actual] = [expected, actual].map(|mut document| {
        document["Beside"] = "x".into();
        document
    });
    let finding = worst(&modified(&format!("AWS::{resource_type}"), &expected, &actual));
    assert_eq!(finding.verdict, verdict, "{finding:?}");
}

#[test]
fn a_value_that_cannot_be_read_or_removed_is_suspect_only_when_it_is_missing() {
    for (resource_type, key) in [
        ("Athena::WorkGroup", "RecursiveDeleteOption"),
        ("ElasticLoadBalancingV2::ListenerRule", "ListenerArn"),
        ("SQS::Queue", "QueueName"),
        ("Lambda::Function", "Role"),
    ] {
        check(Suspect, resource_type, json!({key: "a"}), json!({}));
        check(Real, resource_type, json!({key: "a"}), json!({key: "b"}));
    }
}

#[test]
fn a_protection_that_can_be_removed_stays_real() {
    for (resource_type, expected) in [
        ("IAM::Role", json!({"PermissionsBoundary": "arn:aws:iam::111122223333:policy/a"})),
        ("IAM::User", json!({"LoginProfile": {"Password": "a"}})),
        ("Lambda::Function", json!({"ReservedConcurrentExecutions": 0})),
        ("Lambda::Permission", json!({"SourceArn": "arn:aws:s3:::a"})),
        ("Logs::LogGroup", json!({"RetentionInDays": 30})),
        ("RDS::DBInstance", json!({"DeletionProtection": true})),
        ("S3::BucketPolicy", json!({"PolicyDocument": {"Statement": [{"Effect": "Deny"}]}})),
    ] {
        check(Real, resource_type, expected, json!({}));
    }
    let condition = |it| json!({"PolicyDocument": {"Statement": [{"Condition": {"Bool": it}}]}});
    check(
        Real,
        "IAM::Policy",
        condition(json!({"a": false, "b": true})),
        condition(json!({"b": true})),
    );
    let variables = |it| json!({"Environment": {"Variables": it}});
    let both = json!({"A": "a", "DbPassword": "false"});
    check(Real, "Lambda::Function", variables(both), variables(json!({"A": "a"})));
}

#[test]
fn a_missing_object_is_suspect_only_if_all_its_members_are() {
    let encryption = |algorithm| {
        let rule = json!({"ServerSideEncryptionByDefault": {"SSEAlgorithm": algorithm}});
        json!({"BucketEncryption": {"ServerSideEncryptionConfiguration": [rule]}})
    };
    check(Suspect, "S3::Bucket", encryption("AES256"), json!({}));
    check(Real, "S3::Bucket", encryption("aws:kms"), json!({}));
}

#[test]
fn a_default_from_the_schema_is_suspect_against_no_value() {
    let hops = |it| json!({"MetadataOptions": it});
    check(Suspect, "EC2::Instance", hops(json!({})), hops(json!({"HttpPutResponseHopLimit": 1})));
    check(Real, "EC2::Instance", hops(json!({})), hops(json!({"HttpPutResponseHopLimit": 5})));
}

#[test]
fn order_counts_where_it_has_meaning_whatever_the_schema_says() {
    let container = |key: &str, list| json!({"ContainerDefinitions": [{key: list}]});
    for (verdict, key) in [(Equivalent, "Links"), (Real, "DnsServers"), (Real, "Command")] {
        let [expected, actual] = [["a", "b"], ["b", "a"]].map(|it| container(key, it));
        check(verdict, "ECS::TaskDefinition", expected, actual);
    }
}

#[test]
fn a_policy_is_recognised_under_any_key_and_in_a_string() {
    let policy = |actions| json!({"Statement": [{"Effect": "Allow", "Action": actions}]});
    let expected = json!({"SharingPolicy": policy(["a:B", "a:C"])});
    for (verdict, actions) in [(Equivalent, ["a:c", "a:B"]), (Real, ["a:B", "a:*"])] {
        for actual in [policy(actions), policy(actions).to_string().into()] {
            check(verdict, "Any::Thing", expected.clone(), json!({"SharingPolicy": actual}));
        }
    }
}

#[test]
fn an_empty_map_is_absent_and_an_empty_action_is_not() {
    let container = |it| json!({"ContainerDefinitions": [it]});
    let labelled = container(json!({"Name": "a", "DockerLabels": {}}));
    check(Equivalent, "ECS::TaskDefinition", labelled, container(json!({"Name": "a"})));
    check(
        Real,
        "WAFv2::WebACL",
        json!({"DefaultAction": {"Block": {}}}),
        json!({"DefaultAction": {}}),
    );
}

#[test]
fn settings_that_the_service_adds_do_not_hide_a_declared_one_that_changed() {
    let attributes = |pairs: &[(&str, &str)]| {
        let pairs: Vec<_> =
            pairs.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect();
        json!({"LoadBalancerAttributes": pairs})
    };
    for (verdict, live) in [(Suspect, "true"), (Real, "false")] {
        let expected = attributes(&[("deletion_protection.enabled", "true")]);
        let actual = attributes(&[("idle_timeout", "60"), ("deletion_protection.enabled", live)]);
        check(verdict, "ElasticLoadBalancingV2::LoadBalancer", expected, actual);
    }
}

#[test]
fn a_false_alarm_that_aws_does_not_raise_is_no_finding() {
    let expected = json!({"QueueName": "a", "DelaySeconds": 5});
    let resource = modified("AWS::SQS::Queue", &expected, &json!({"DelaySeconds": 5}));
    assert_eq!(findings(&in_sync(resource)), []);
}
