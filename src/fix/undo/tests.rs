//! Each kind of drift gets its command, or its reason for having none.

use std::process::Command;

use serde_json::json;

use super::*;
use crate::fix::fixture::{cli_target, drifted, judged};
use crate::model::{Acceptance, Assessment, Stack, StackId};
use crate::text::page::Page;

const GROUP: (&str, &str) = ("AWS::EC2::SecurityGroup", "sg-0a1b2c3d4e5f67890");
const QUEUE: (&str, &str) =
    ("AWS::SQS::Queue", "https://sqs.eu-west-1.amazonaws.com/111122223333/orders");
const ROLE: (&str, &str) = ("AWS::IAM::Role", "api");
const POLICY: (&str, &str) = ("AWS::IAM::ManagedPolicy", "arn:aws:iam::111122223333:policy/reader");
const FUNCTION: (&str, &str) = ("AWS::Lambda::Function", "thumbs");
const BUCKET: (&str, &str) = ("AWS::S3::Bucket", "shop-assets");

fn resource((kind, id): (&str, &str), property: &str, expected: Value, actual: Value) -> Resource {
    let document = |value: Value| match value {
        Value::Null => json!({ "Name": "it" }),
        value => json!({ "Name": "it", property: value }),
    };
    drifted(kind, id, document(expected), document(actual))
}

fn undo(resource: &Resource) -> Undo {
    Undo::with_cli(&Stack::default(), resource, &cli_target(), false)
}

fn rule(port: u16, peer: &str, address: &str) -> Value {
    json!({ "IpProtocol": "tcp", "FromPort": port, "ToPort": port, peer: address })
}

fn variables(variables: Value) -> Value {
    json!({ "Variables": variables })
}

fn scaling_group(expected: [u8; 2], actual: [u8; 2]) -> Resource {
    let sizes = |[min, max]: [u8; 2]| json!({ "MinSize": min, "MaxSize": max });
    drifted("AWS::AutoScaling::AutoScalingGroup", "workers", sizes(expected), sizes(actual))
}

fn rotating_key(actual: Value) -> Resource {
    let expected = json!({ "EnableKeyRotation": true, "RotationPeriodInDays": 90 });
    drifted("AWS::KMS::Key", "0a1b2c3d-1111-4222-8333-444455556666", expected, actual)
}

fn every_kind() -> Vec<Resource> {
    let web = rule(443, "CidrIp", "10.0.0.0/8");
    let described = |text| {
        let mut rule = web.clone();
        rule["Description"] = json!(text);
        json!([rule])
    };
    let policy = |action| json!({ "Version": "2012-10-17", "Statement": [{ "Effect": "Allow", "Action": action, "Resource": "*" }] });
    let inline = |name, action| json!({ "PolicyName": name, "PolicyDocument": policy(action) });
    let trust = |service| json!({ "Version": "2012-10-17", "Statement": [{ "Effect": "Allow", "Action": "sts:AssumeRole", "Principal": { "Service": service } }] });
    let redrive = |count| json!({ "deadLetterTargetArn": "arn:aws:sqs:eu-west-1:111122223333:dead", "maxReceiveCount": count });
    let block = |on| json!({ "BlockPublicAcls": true, "BlockPublicPolicy": on, "IgnorePublicAcls": true, "RestrictPublicBuckets": on });
    let managed = |name| json!([format!("arn:aws:iam::aws:policy/{name}")]);
    let (ingress, egress) = ("SecurityGroupIngress", "SecurityGroupEgress");
    let (service, scaling) = (
        ("AWS::ECS::Service", "arn:aws:ecs:eu-west-1:111122223333:service/shop/api"),
        ("AWS::AutoScaling::AutoScalingGroup", "workers"),
    );
    let database = ("AWS::RDS::DBInstance", "products");
    let mut resources = vec![
        resource(GROUP, ingress, json!([web]), json!([web, rule(22, "CidrIp", "0.0.0.0/0")])),
        resource(GROUP, ingress, json!([web]), json!([rule(443, "CidrIp", "0.0.0.0/0")])),
        resource(GROUP, ingress, described("the office's"), described("anyone")),
        resource(
            GROUP,
            ingress,
            json!([web, rule(5432, "SourceSecurityGroupId", "sg-0123456789abcdef0")]),
            json!([web]),
        ),
        resource(
            GROUP,
            egress,
            json!([web]),
            json!([web, { "IpProtocol": "-1", "CidrIpv6": "::/0" }]),
        ),
        resource(
            GROUP,
            egress,
            json!([web, rule(443, "DestinationPrefixListId", "pl-6da54004")]),
            json!([web]),
        ),
        resource(
            ROLE,
            "ManagedPolicyArns",
            managed("ReadOnlyAccess"),
            managed("AdministratorAccess"),
        ),
        resource(
            ROLE,
            "Policies",
            json!([inline("read", "s3:GetObject")]),
            json!([inline("read", "s3:*"), inline("more", "*")]),
        ),
        resource(
            ROLE,
            "AssumeRolePolicyDocument",
            trust("lambda.amazonaws.com"),
            trust("ec2.amazonaws.com"),
        ),
        resource(POLICY, "PolicyDocument", policy("s3:GetObject"), policy("s3:*")),
        resource(POLICY, "Groups", json!(["readers"]), json!(["readers", "everyone"])),
        resource(QUEUE, "DelaySeconds", json!(5), json!(50)),
        resource(QUEUE, "MessageRetentionPeriod", json!(3600), json!(86400)),
        resource(QUEUE, "RedrivePolicy", redrive(3), redrive(8)),
        drifted(
            FUNCTION.0,
            FUNCTION.1,
            json!({ "MemorySize": 512, "Timeout": 60, "TracingConfig": { "Mode": "Active" } }),
            json!({ "MemorySize": 1024, "Timeout": 15, "TracingConfig": { "Mode": "PassThrough" } }),
        ),
        resource(
            FUNCTION,
            "Environment",
            variables(json!({ "LEVEL": "info" })),
            variables(json!({ "LEVEL": "debug", "TRACE": "1" })),
        ),
        resource(FUNCTION, "ReservedConcurrentExecutions", json!(10), json!(0)),
        resource(FUNCTION, "ReservedConcurrentExecutions", Value::Null, json!(0)),
        resource(
            BUCKET,
            "VersioningConfiguration",
            json!({ "Status": "Enabled" }),
            json!({ "Status": "Suspended" }),
        ),
        resource(BUCKET, "PublicAccessBlockConfiguration", block(true), block(false)),
        resource(
            BUCKET,
            "PublicAccessBlockConfiguration",
            json!({ "BlockPublicAcls": true }),
            json!({ "BlockPublicAcls": false }),
        ),
        resource(("AWS::Logs::LogGroup", "/shop/api"), "RetentionInDays", json!(90), json!(7)),
        resource(("AWS::CloudTrail::Trail", "audit"), "IsLogging", json!(true), json!(false)),
        resource(
            ("AWS::KMS::Key", "0a1b2c3d-1111-4222-8333-444455556666"),
            "EnableKeyRotation",
            json!(true),
            json!(false),
        ),
        resource(database, "DeletionProtection", json!(true), json!(false)),
        resource(database, "PubliclyAccessible", json!("false"), json!(true)),
        resource(service, "DesiredCount", json!(2), json!(6)),
        resource(scaling, "MaxSize", json!("4"), json!("40")),
        scaling_group([1, 4], [10, 40]),
        rotating_key(json!({ "EnableKeyRotation": false })),
        drifted(
            database.0,
            database.1,
            json!({ "DeletionProtection": true, "PubliclyAccessible": false }),
            json!({ "DeletionProtection": false, "PubliclyAccessible": true }),
        ),
        drifted(
            QUEUE.0,
            QUEUE.1,
            json!({ "DeduplicationScope": "messageGroup", "FifoThroughputLimit": "perMessageGroupId" }),
            json!({ "DeduplicationScope": "queue", "FifoThroughputLimit": "perQueue" }),
        ),
        drifted(
            FUNCTION.0,
            FUNCTION.1,
            json!({ "Timeout": 60, "Environment": variables(json!({ "LEVEL": "info" })) }),
            json!({ "Timeout": 15, "Environment": variables(json!({ "LEVEL": "debug" })) }),
        ),
    ];
    let tag = |key, value| json!({ "Key": key, "Value": value });
    let (user, table) = (("AWS::IAM::User", "ci-deploy"), ("AWS::DynamoDB::Table", "orders"));
    resources.extend([GROUP, QUEUE, ROLE, user, FUNCTION, BUCKET, table].map(|tagged| {
        resource(
            tagged,
            "Tags",
            json!([tag("team", "shop")]),
            json!([tag("team", "none"), tag("ticket", "42")]),
        )
    }));
    resources
}

/// The interop check runs this file through the AWS CLI.
#[test]
fn every_kind_of_command_is_on_file() {
    let mut script = String::new();
    for resource in every_kind() {
        let undo = undo(&resource);
        let is_suspect = |(_, it): &(_, NoUndoReason)| matches!(it, NoUndoReason::Suspect(_));
        assert!(
            undo.refusals.iter().all(is_suspect) && !undo.steps.is_empty(),
            "{undo:?} for {resource:?}"
        );
        for step in undo.steps {
            script.extend(
                [&step.label].into_iter().chain(&step.warnings).map(|it| format!("# {it}\n")),
            );
            script += &(step.command + "\n");
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/undo/commands.txt");

    if std::env::var_os("INSTA_UPDATE").is_some_and(|it| it == "always") {
        std::fs::write(path, &script).unwrap();
    }
    assert_eq!(script, std::fs::read_to_string(path).unwrap(), "INSTA_UPDATE=always renews it");
}

/// Runs a command with a stand-in for `aws` that answers reads with `live`, and returns the
/// arguments of what was written. `None` without `sh` or `jq`.
fn written_by(resource: &Resource, live: &Value) -> Option<Vec<String>> {
    let stand_in =
        r#"aws() { case $2 in get-*) printf %s "$LIVE";; *) printf '%s\0' "$@";; esac; }"#;
    let script = format!(
        "command -v jq >/dev/null || exit 99\n{stand_in}\n{}",
        undo(resource).steps[0].command
    );
    let output =
        Command::new("sh").args(["-c", &script]).env("LIVE", live.to_string()).output().ok()?;
    let arguments = String::from_utf8(output.stdout).unwrap();
    (output.status.code() != Some(99))
        .then(|| arguments.split_terminator('\0').map(str::to_owned).collect())
}

fn argument(arguments: &[String], flag: &str) -> Value {
    serde_json::from_str(&arguments[arguments.iter().position(|it| it == flag).unwrap() + 1])
        .unwrap()
}

const AWKWARD: &str = "it's \"$(echo x)\" `echo y` \\(.) ; *\n\u{1b}!";

#[test]
fn a_value_reaches_the_cli_exactly_as_it_is() {
    let tags = |value| json!([{ "Key": "--note", "Value": value }]);
    let queue = resource(QUEUE, "Tags", tags(AWKWARD), tags("x"));
    assert!(!undo(&queue).steps[0].command.contains(char::is_control));
    let Some(arguments) = written_by(&queue, &Value::Null) else { return };
    assert_eq!(argument(&arguments, "--tags"), json!({ "--note": AWKWARD }));
    assert!(arguments.ends_with(&["--profile", "prod", "--region", "eu-west-1"].map(String::from)));
}

#[test]
fn a_call_that_replaces_a_map_keeps_what_the_record_does_not_show() {
    let (expected, actual) =
        (json!({ "MODE": AWKWARD }), json!({ "MODE": "b", "API_TOKEN": "hunter2" }));
    let function = resource(FUNCTION, "Environment", variables(expected), variables(actual));
    assert!(!undo(&function).steps[0].command.contains("hunter2"));
    let live = variables(json!({ "MODE": "b", "API_TOKEN": "hunter2", "UNSEEN": "kept" }));
    let Some(arguments) = written_by(&function, &json!({ "RevisionId": "7", "Environment": live }))
    else {
        return;
    };
    let restored = variables(json!({ "MODE": AWKWARD, "UNSEEN": "kept" }));
    assert_eq!(
        argument(&arguments, "--cli-input-json"),
        json!({ "RevisionId": "7", "Environment": restored })
    );

    let undecrypted =
        json!({ "Environment": { "Error": { "ErrorCode": "AccessDeniedException" } } });
    assert_eq!(written_by(&function, &undecrypted), Some(Vec::new()));

    let tag = |key, value| json!({ "Key": key, "Value": value });
    let bucket = resource(BUCKET, "Tags", json!([tag("a", "old")]), json!([tag("a", "new")]));
    let arguments =
        written_by(&bucket, &json!({ "TagSet": [tag("a", "new"), tag("aws:x", "y")] })).unwrap();
    assert_eq!(
        argument(&arguments, "--tagging"),
        json!({ "TagSet": [tag("aws:x", "y"), tag("a", "old")] })
    );
}

#[test]
fn a_value_that_is_not_known_gets_no_command() {
    let variable = |name: &str, value| {
        resource(
            FUNCTION,
            "Environment",
            variables(json!({ name: value })),
            variables(json!({ name: "changed-by-hand" })),
        )
    };
    for (mut resource, refusal) in [
        (variable("DB_PASSWORD", "hunter2"), NoUndoReason::Secret),
        (variable("MODE", "****"), NoUndoReason::Masked),
        (variable("MODE", "{{resolve:ssm:mode}}"), NoUndoReason::Dynamic),
        (resource(QUEUE, "DelaySeconds", Value::Null, json!(9)), NoUndoReason::Undeclared),
        (
            resource(FUNCTION, "Description", json!("file:///etc/hosts"), json!("x")),
            NoUndoReason::NotLiteral,
        ),
        (
            resource(BUCKET, "ObjectLockEnabled", json!(true), json!(false)),
            NoUndoReason::Unsupported,
        ),
    ] {
        let findings = &mut resource.findings;
        findings[0].verdict = Verdict::Real;
        let Undo { steps, refusals, .. } = undo(&resource);
        assert_eq!((steps, &refusals[0].1), (Vec::new(), &refusal));
    }
}

#[test]
fn accepted_drift_is_left_out_of_the_command() {
    let sizes = |memory, timeout| json!({ "MemorySize": memory, "Timeout": timeout });
    let mut function = drifted(FUNCTION.0, FUNCTION.1, sizes(512, 60), sizes(1024, 15));
    let findings = &mut function.findings;
    findings[0].accepted = Some(Acceptance { reason: "tuned".to_owned(), ..<_>::default() });
    let Undo { steps, refusals, .. } = undo(&function);
    assert!(steps[0].command.contains("--timeout 60") && !steps[0].command.contains("memory"));
    assert_eq!(refusals[0].1, NoUndoReason::Accepted("tuned".to_owned()));
}

#[test]
fn sizes_that_aws_validates_together_are_restored_together_or_not_at_all() {
    let mut group = scaling_group([1, 4], [10, 40]);
    let [step] = &undo(&group).steps[..] else { panic!("{:?}", undo(&group)) };
    assert!(step.command.contains("--min-size 1 --max-size 4"), "{step:?}");
    assert!(step.doubt.as_ref().unwrap().contains("terminate"), "{step:?}");

    let findings = &mut group.findings;
    let minimum = findings.iter_mut().find(|it| it.difference().unwrap().path == "/MinSize");
    minimum.unwrap().accepted = Some(Acceptance { reason: "busy".to_owned(), ..<_>::default() });
    let Undo { steps, refusals, .. } = undo(&group);
    assert_eq!((steps, &refusals[0].1), (Vec::new(), &NoUndoReason::Conflict));
}

#[test]
fn turning_rotation_on_keeps_its_period() {
    for live in [
        json!({ "EnableKeyRotation": false }),
        json!({ "EnableKeyRotation": false, "RotationPeriodInDays": 90 }),
        json!({ "EnableKeyRotation": true, "RotationPeriodInDays": 365 }),
    ] {
        let [step] = &undo(&rotating_key(live)).steps[..] else { panic!("expected one step") };
        assert!(step.command.contains("--rotation-period-in-days 90"), "{step:?}");
    }
}

#[test]
fn a_record_older_than_the_deployment_gets_no_command() {
    let mut queue = resource(QUEUE, "DelaySeconds", json!(5), json!(50));
    queue.gap = Some(crate::model::Gap::stated(GapKind::ChangedSinceCheck, "Deployed since."));
    assert_eq!(undo(&queue).refusals[0].1, NoUndoReason::Outdated);
}

#[test]
fn without_documents_only_a_whole_value_gets_a_command() {
    let without_documents = |actual| {
        let mut group = resource(
            GROUP,
            "SecurityGroupIngress",
            json!([rule(443, "CidrIp", "10.0.0.0/8")]),
            actual,
        );
        group.comparisons[0].documents = Default::default();
        undo(&judged(group))
    };
    let added = without_documents(json!([
        rule(443, "CidrIp", "10.0.0.0/8"),
        rule(22, "CidrIp", "0.0.0.0/0")
    ]));
    assert_eq!(added.steps[0].label, "Revoke ingress tcp/22 from 0.0.0.0/0");
    assert_eq!(
        without_documents(json!([rule(443, "CidrIp", "0.0.0.0/0")])).refusals[0].1,
        NoUndoReason::Incomplete
    );
}

#[test]
fn a_command_never_falls_back_on_another_accounts_credentials() {
    let member =
        Stack::new(StackId::new("arn:aws:cloudformation:eu-west-1:444455556666:stack/s/1"));
    let cli = CliTarget::to(&member, &Assessment::default());
    let undo =
        Undo::with_cli(&member, &resource(QUEUE, "DelaySeconds", json!(5), json!(50)), &cli, false);
    assert!(undo.steps[0].command.ends_with("--profile 444455556666 --region eu-west-1"));
    let mut page = Page::new("");
    crate::fix::shell::explain_profiles(&mut page, [&cli]);
    assert!(page.to_text(200).contains("role_arn arn:aws:iam::444455556666:role/ROLE"));
}
