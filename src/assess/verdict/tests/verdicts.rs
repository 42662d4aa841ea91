//! Verdicts and headlines that depend on more than one value.

use serde_json::{Value, json};

use super::{difference, edited, findings, in_sync, modified, without_documents, worst};
use crate::model::Severity::{Critical, High, Low, Medium};
use crate::model::{Resource, Subject, Verdict};

const GROUP: &str = "AWS::EC2::SecurityGroup";
const FUNCTION: &str = "AWS::Lambda::Function";

fn verdicts(resource: &Resource) -> Vec<Verdict> {
    findings(resource).iter().map(|finding| finding.verdict).collect()
}

fn ingress(rules: &[(u16, &str)]) -> Value {
    let rule = |&(port, cidr): &(u16, &str)| json!({"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": cidr});
    json!({"SecurityGroupIngress": rules.iter().map(rule).collect::<Vec<_>>()})
}

fn policy(expected: Value, actual: Value) -> Resource {
    let document = |statements| json!({"PolicyDocument": {"Statement": statements}});
    modified("AWS::IAM::ManagedPolicy", &document(expected), &document(actual))
}

#[test]
fn what_is_equivalent_in_one_place_is_real_in_another() {
    let variables = |value| json!({"Environment": {"Variables": value}});
    for (resource_type, expected, actual) in [
        (FUNCTION, variables(json!({"MODE": "Fast"})), variables(json!({"MODE": "fast"}))),
        (FUNCTION, variables(json!({"A": "", "B": "b"})), variables(json!({"B": "b"}))),
        (FUNCTION, variables(json!({"Tags": "[]", "B": "b"})), variables(json!({"B": "b"}))),
        (FUNCTION, variables(json!({"V": "1.10"})), variables(json!({"V": "1.1"}))),
        (FUNCTION, variables(json!({"A": "null", "B": "b"})), variables(json!({"B": "b"}))),
        (
            FUNCTION,
            variables(json!({"A": r#"{"a":1,"b":2}"#})),
            variables(json!({"A": r#"{"b":2,"a":1}"#})),
        ),
        (
            FUNCTION,
            json!({"Tags": [{"Key": "a", "Value": r#"["x"]"#}]}),
            json!({"Tags": [{"Key": "a", "Value": "x"}]}),
        ),
        (FUNCTION, json!({"Description": "[]"}), json!({"Description": ""})),
        (FUNCTION, json!({"Layers": ["a", "b"]}), json!({"Layers": ["b", "a"]})),
        (FUNCTION, json!({"Layers": ["a"]}), json!({"Layers": ["a", ""]})),
        (
            "AWS::RDS::DBInstance",
            json!({"Engine": "postgres", "DBName": "a"}),
            json!({"Engine": "postgres", "DBName": "A"}),
        ),
        (
            "AWS::WAFv2::WebACL",
            json!({"DefaultAction": {"Block": {}}}),
            json!({"DefaultAction": {"Allow": {}}}),
        ),
        (
            "AWS::ECS::TaskDefinition",
            json!({"ContainerDefinitions": [{"Environment": [{"Name": "A", "Value": "1"}, {"Name": "A", "Value": "2"}]}]}),
            json!({"ContainerDefinitions": [{"Environment": [{"Name": "A", "Value": "2"}, {"Name": "A", "Value": "1"}]}]}),
        ),
    ] {
        let resource = modified(resource_type, &expected, &actual);
        for resource in [resource.clone(), without_documents(resource)] {
            assert!(verdicts(&resource).iter().all(|it| *it == Verdict::Real), "{actual}");
        }
    }
}

#[test]
fn a_real_change_stands_out_of_a_reordered_set() {
    let expected = ingress(&[(80, "10.0.0.0/8"), (443, "10.0.0.0/8"), (22, "10.0.0.0/8")]);
    let actual = ingress(&[(443, "10.0.0.0/8"), (80, "10.0.0.0/8"), (22, "0.0.0.0/0")]);
    let resource = modified(GROUP, &expected, &actual);
    assert_eq!(verdicts(&resource), [&[Verdict::Equivalent; 4][..], &[Verdict::Real]].concat());
    let headline = "ingress tcp/22 from 10.0.0.0/8 is now tcp/22 from 0.0.0.0/0";
    assert_eq!((worst(&resource).severity, &*worst(&resource).headline), (Critical, headline));
}

#[test]
fn values_that_changed_places_between_elements_are_no_reordering() {
    let expected = ingress(&[(22, "10.0.0.0/8"), (443, "0.0.0.0/0")]);
    let actual = ingress(&[(22, "0.0.0.0/0"), (443, "10.0.0.0/8")]);
    let resource = modified(GROUP, &expected, &actual);
    assert!(!verdicts(&resource).contains(&Verdict::Equivalent));
    assert_eq!((worst(&resource).verdict, worst(&resource).severity), (Verdict::Real, Critical));
}

#[test]
fn a_difference_that_the_documents_do_not_bear_out_is_real() {
    let document = json!({"SubnetIds": ["a", "b"]});
    for reported in [
        difference("/SubnetIds/0", Some(&json!("a")), Some(&json!("b"))),
        difference("/SubnetIds/1", None, Some(&json!("b"))),
        difference("/Other", Some(&json!("a")), Some(&json!("b"))),
    ] {
        let resource = modified("AWS::RDS::DBSubnetGroup", &document, &document);
        let resource = edited(resource, |record| record.differences = vec![reported]);
        assert_eq!(verdicts(&resource), [Verdict::Real]);
    }
}

#[test]
fn documents_that_do_not_parse_leave_the_differences_to_speak() {
    let resource = modified(GROUP, &ingress(&[]), &ingress(&[(22, "0.0.0.0/0")]));
    let resource = edited(resource, |record| record.documents.actual = Some("{\"Secur".into()));
    assert_eq!(worst(&resource).headline, "ingress tcp/22 from 0.0.0.0/0 was added");
}

#[test]
fn what_aws_overlooks_is_unreported_and_its_spellings_are_not() {
    let overlooked = in_sync(modified(GROUP, &ingress(&[]), &ingress(&[(22, "0.0.0.0/0")])));
    assert_eq!(verdicts(&overlooked), [Verdict::Unreported]);
    assert_eq!(worst(&overlooked).severity, Critical);
    assert!(worst(&overlooked).needs_attention());

    let layers = modified(FUNCTION, &json!({"Layers": ["a", "b"]}), &json!({"Layers": ["b", "a"]}));
    assert_eq!(worst(&in_sync(layers)).headline, "Layers was reordered");

    let expected = json!({"Timeout": "3", "Unknown": [1, 2], "Code": {"S3Key": "a"}, "Rate": 2.0});
    let actual = json!({"Timeout": 3, "Unknown": [2, 1], "MemorySize": 128, "Rate": 2});
    assert_eq!(findings(&in_sync(modified(FUNCTION, &expected, &actual))), []);
}

#[test]
fn modified_without_differences_is_suspect_unless_the_documents_say_how() {
    let resource = modified(FUNCTION, &json!({"Timeout": 5}), &json!({"Timeout": 9}));
    let resource = edited(resource, |record| record.differences.clear());
    assert_eq!(verdicts(&resource), [Verdict::Real]);
    let resource =
        edited(resource, |record| record.documents.actual.clone_from(&record.documents.expected));
    assert_eq!(verdicts(&resource), [Verdict::Suspect]);
    assert_eq!(worst(&resource).subject, Subject::Unexplained);
}

#[test]
fn what_aws_leaves_out_of_a_modified_record_is_judged_like_the_rest() {
    let expected = json!({"Timeout": "3", "Handler": "a", "Tags": [{"Key": "a", "Value": "b"}]});
    let resource = modified(FUNCTION, &expected, &json!({"Timeout": 3, "Handler": "b"}));
    let resource = edited(resource, |record| record.differences.truncate(1));
    assert_eq!(verdicts(&resource), [Verdict::Equivalent, Verdict::Real, Verdict::Suspect]);
}

#[test]
fn the_reason_is_the_rule_that_was_needed() {
    let allow = |principal| json!([{"Effect": "Allow", "Action": ["s3:Get*"], "Principal": {"AWS": principal}}]);
    let resource = policy(allow("444455556666"), allow("arn:aws:iam::444455556666:root"));
    assert!(worst(&resource).reason.unwrap().contains("root ARN"));

    let quoted = modified(FUNCTION, &json!({"Timeout": "5"}), &json!({"Timeout": 5}));
    assert!(worst(&without_documents(quoted)).reason.unwrap().contains("quotes"));
}

#[test]
fn policies_are_read_by_what_they_grant() {
    let read = json!({"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": "*"});
    let deny = json!({"Effect": "Deny", "Action": "s3:DeleteBucket", "Resource": "*"});
    let trust = json!({"Effect": "Allow", "Action": "sqs:SendMessage", "Principal": {"AWS": "111122223333"}});
    let with = |statement: &Value, key: &str, value: Value| {
        let mut statement = statement.clone();
        statement[key] = value;
        json!([statement])
    };
    let mfa = json!({"Bool": {"aws:MultiFactorAuthPresent": "true"}});
    for (expected, actual, severity, headline) in [
        (json!([read]), with(&read, "Action", json!(["s3:*"])), Critical, "now allows s3:* on *"),
        (
            with(&read, "Action", json!(["s3:*"])),
            json!([read]),
            Medium,
            "no longer allows s3:* on *",
        ),
        (with(&read, "Condition", mfa), json!([read]), High, "now allows s3:GetObject on *"),
        (json!([read, deny]), json!([read]), High, "no longer denies s3:DeleteBucket on *"),
        (
            json!([deny]),
            with(&deny, "Effect", json!("Allow")),
            High,
            "now allows s3:DeleteBucket on *",
        ),
        (
            json!([trust]),
            with(&trust, "Principal", json!("*")),
            Critical,
            "now allows anyone to call sqs:SendMessage",
        ),
        (
            json!([trust]),
            with(&trust, "Principal", json!({"AWS": ["111122223333", "999999999999"]})),
            Critical,
            "now allows 999999999999 to call sqs:SendMessage",
        ),
    ] {
        let resource = policy(expected, actual);
        let finding = worst(&resource);
        assert_eq!((finding.severity, finding.headline), (severity, format!("policy {headline}")));
        assert!(worst(&without_documents(resource)).severity <= High);
    }
}

#[test]
fn the_worst_inside_a_subtree_or_a_string_sets_the_severity() {
    let admin = json!({"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}});
    let attribute = |value| json!({"LoadBalancerAttributes": [{"Key": "deletion_protection.enabled", "Value": value}]});
    for (resource_type, expected, actual, severity, headline) in [
        (
            "AWS::IAM::Role",
            json!({}),
            json!({"Policies": [{"PolicyName": "x", "PolicyDocument": admin.to_string()}]}),
            Critical,
            "policy now allows * on *",
        ),
        (
            "AWS::S3::Bucket",
            json!({"VersioningConfiguration": {"Status": "Enabled"}}),
            json!({}),
            Critical,
            "versioning turned off (VersioningConfiguration was removed)",
        ),
        (
            "AWS::ElasticLoadBalancingV2::LoadBalancer",
            attribute("true"),
            attribute("false"),
            Critical,
            "deletion protection turned off (deletion_protection.enabled changed from true to false)",
        ),
        (
            "AWS::S3::Bucket",
            json!({"Tags": [{"Key": "Encrypted", "Value": "true"}]}),
            json!({"Tags": [{"Key": "Encrypted", "Value": "false"}]}),
            Low,
            "tag Encrypted changed from true to false",
        ),
    ] {
        let finding = worst(&modified(resource_type, &expected, &actual));
        assert_eq!((finding.severity, finding.headline.as_str()), (severity, headline));
    }
}

#[test]
fn a_shifted_list_is_described_by_what_really_changed() {
    let allow = |actions: &[&str]| json!([{"Effect": "Allow", "Action": actions, "Resource": "*"}]);
    let resource = policy(allow(&["a:A", "a:B", "iam:*"]), allow(&["a:A", "iam:*"]));
    assert_eq!(worst(&resource).headline, "policy no longer allows a:B on *");

    let resource =
        modified(GROUP, &ingress(&[(80, "10.0.0.0/8")]), &ingress(&[(22, "10.0.0.0/8")]));
    let headline = "ingress tcp/80 from 10.0.0.0/8 is now tcp/22 from 10.0.0.0/8";
    assert_eq!(worst(&resource).headline, headline);
}

#[test]
fn a_dynamic_reference_does_not_play_down_what_is_live() {
    let [expected, actual] =
        ["{{resolve:ssm:/office}}", "0.0.0.0/0"].map(|it| ingress(&[(22, it)]));
    let finding = worst(&modified(GROUP, &expected, &actual));
    assert_eq!((finding.verdict, finding.severity), (Verdict::Suspect, Critical));

    let allow = |action| json!({"Action": action, "Resource": "{{resolve:ssm:/arn}}"}).to_string();
    assert_eq!(worst(&policy(allow("s3:*").into(), allow("s3:x*").into())).verdict, Verdict::Real);
}

#[test]
fn tags_that_are_all_gone_are_shown_even_in_sync() {
    let tagged = json!({"Timeout": 5, "Tags": [{"Key": "a", "Value": "b"}]});
    let resource = in_sync(modified(FUNCTION, &tagged, &json!({"Timeout": 5})));
    assert_eq!(verdicts(&resource), [Verdict::Unreported]);
}
