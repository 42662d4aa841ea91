//! Patches for Cloud Control.

use cfndrift::internal::sim::{ManualChange, Resource};
use serde_json::{Value, json};

use super::{app, function, of_type};

/// The patch of each command that the script runs, and the reason for each that it does not.
fn patches(resource: Resource) -> (Vec<Value>, String) {
    let ran = app([resource]).run("undo app");
    let commands = ran
        .stdout
        .lines()
        .filter(|line| line.starts_with("(result=$(aws cloudcontrol update-resource"));
    let patch = |line: &str| {
        assert!(line.contains("&& aws cloudcontrol wait resource-request-success"), "{line}");
        let input: Value = serde_json::from_str(line.split('\'').nth(1).unwrap()).unwrap();
        serde_json::from_str(input["PatchDocument"].as_str().unwrap()).unwrap()
    };
    let reasons = ran.stdout.lines().filter(|line| line.starts_with("# NOT RUN"));
    (commands.map(patch).collect(), reasons.chain(ran.stderr.lines()).collect())
}

#[test]
fn a_patch_tests_the_live_values_before_it_writes() {
    let alarm = of_type("Errors", "CloudWatch::Alarm", json!({ "Threshold": 5 })).unsupported();
    let expected = json!([
        { "op": "test", "path": "/Threshold", "value": 99 },
        { "op": "test", "path": "/ActionsEnabled", "value": false },
        { "op": "replace", "path": "/Threshold", "value": 5 },
        { "op": "replace", "path": "/ActionsEnabled", "value": true },
    ]);
    assert_eq!(patches(alarm.set("/Threshold", 99).set("/ActionsEnabled", false)).0, [expected]);
}

#[test]
fn a_command_that_would_terminate_nodes_is_commented_out() {
    let group = |size| {
        of_type("Nodes", "EKS::Nodegroup", json!({ "ScalingConfig": { "MaxSize": 4 } }))
            .set("/ScalingConfig/MaxSize", size)
    };
    let (run, reasons) = patches(group(20));
    assert!(run.is_empty() && reasons.contains("terminate"), "{reasons}");
    assert_eq!(patches(group(3)).0.len(), 1);
    for (resource_type, declared, path, live) in [
        ("CodeBuild::Fleet", json!({ "BaseCapacity": 2 }), "/BaseCapacity", json!(20)),
        ("MWAA::Environment", json!({ "MaxWorkers": 2 }), "/MaxWorkers", json!(20)),
        (
            "OpenSearchService::Domain",
            json!({ "ClusterConfig": { "WarmCount": 2 } }),
            "/ClusterConfig/WarmCount",
            json!(10),
        ),
        (
            "CodeBuild::Fleet",
            json!({ "ScalingConfiguration": { "ScalingType": "TARGET_TRACKING_SCALING" } }),
            "/ScalingConfiguration/MaxCapacity",
            json!(20),
        ),
    ] {
        let (run, reasons) = patches(of_type("Nodes", resource_type, declared).set(path, live));
        assert!(run.is_empty() && reasons.contains("terminate"), "{path}: {run:?} {reasons}");
    }
}

#[test]
fn a_quote_in_a_value_stays_inside_the_request() {
    let text = "it's $(here)";
    let rule = of_type("Nightly", "Events::Rule", json!({ "Description": "old" }))
        .set("/Description", text);
    assert_eq!(patches(rule).0[0][0]["value"], text);
}

#[test]
fn a_write_only_property_is_kept_or_sent_again_or_the_command_is_commented_out() {
    let (kept, _) = patches(function().set("/RecursiveLoop", "Allow"));
    assert!(!kept[0].to_string().contains("Code"), "{kept:?}");

    let volumes = json!([{ "Name": "scratch" }]);
    let service = of_type("Web", "ECS::Service", json!({ "VolumeConfigurations": volumes }));
    let (sent, _) = patches(service.set("/EnableExecuteCommand", true));
    assert_eq!(
        sent[0][2],
        json!({ "op": "add", "path": "/VolumeConfigurations", "value": volumes })
    );

    let api =
        of_type("Api", "ApiGateway::RestApi", json!({ "Name": "a", "Body": { "paths": {} } }));
    let (run, reasons) = patches(api.set("/Name", "b"));
    assert!(run.is_empty() && reasons.contains("Body"), "{reasons}");
}

#[test]
fn an_undo_that_may_do_harm_is_never_run() {
    let table = |properties| of_type("Orders", "DynamoDB::Table", properties);
    let indexes = json!({ "GlobalSecondaryIndexes": [{ "IndexName": "a" }] });
    let rules =
        json!({ "LifecycleConfiguration": { "Rules": [{ "Id": "a", "ExpirationInDays": 30 }] } });
    let deny = json!({ "Statement": [{ "Effect": "Deny", "Principal": "*", "Action": "*" }] });
    for (resource, reason) in [
        (
            of_type("Files", "S3::Bucket", rules)
                .set("/LifecycleConfiguration/Rules/0/Prefix", "tmp/"),
            "delete data",
        ),
        (
            of_type("Logs", "Logs::LogGroup", json!({ "RetentionInDays": 7 }))
                .remove("/RetentionInDays"),
            "deletes data",
        ),
        (
            of_type("Password", "SecretsManager::Secret", json!({})).manual(
                ManualChange::AddChild(
                    "AWS::SecretsManager::ResourcePolicy".into(),
                    "SecretId".into(),
                    json!({ "ResourcePolicy": deny }),
                ),
            ),
            "denies something",
        ),
        (
            of_type("Cluster", "EKS::Cluster", json!({ "ResourcesVpcConfig": {} }))
                .set("/ResourcesVpcConfig/PublicAccessCidrs", json!(["10.1.0.0/16"])),
            "weaken a protection",
        ),
        (table(json!({})).set("/DeletionProtectionEnabled", true), "weaken a protection"),
        (
            table(json!({})).set("/ResourcePolicy", json!({ "PolicyDocument": deny })),
            "weaken a protection",
        ),
        (
            table(indexes).set("/GlobalSecondaryIndexes/-", json!({ "IndexName": "b" })),
            "delete data",
        ),
        (
            of_type("Key", "KMS::Key", json!({})).set("/EnableKeyRotation", true),
            "weaken a protection",
        ),
        (
            Resource::queue("Jobs").set("/MessageRetentionPeriod", 1_209_600),
            "shortens how long data is kept",
        ),
        (
            of_type("Ci", "IAM::User", json!({}))
                .set("/LoginProfile", json!({ "PasswordResetRequired": false })),
            "password",
        ),
        (
            of_type("Ci", "IAM::User", json!({}))
                .set("/PermissionsBoundary", "arn:aws:iam::aws:policy/b"),
            "weaken a protection",
        ),
    ] {
        let ran = app([resource]).run("undo app").exits(2).prints(reason);
        let is_write = |line: &&str| {
            !line.starts_with('#') && line.contains("aws ") && !line.contains("aws sts")
        };
        assert_eq!(ran.stdout.lines().find(is_write), None);
    }
}

#[test]
fn a_setting_is_not_undone_against_its_other_part() {
    let sandbox = app([Resource::queue("Jobs").set("/SqsManagedSseEnabled", true)]);
    sandbox.run("scan").exits(0);
    sandbox.aws.set("app", "Jobs", "/SqsManagedSseEnabled", false);
    sandbox.aws.set("app", "Jobs", "/KmsMasterKeyId", "alias/own");
    let script = sandbox.run("undo app").exits(2).stdout;
    assert!(
        !script.lines().any(|line| line.starts_with("aws sqs") || line.starts_with('(')),
        "{script}"
    );
}

#[test]
fn a_create_only_property_or_a_variable_gets_no_patch() {
    let repository = of_type("Images", "ECR::Repository", json!({ "RepositoryName": "a" }));
    let parameter = of_type("Flag", "SSM::Parameter", json!({ "Value": "declared-value" }));
    for (resource, reason) in [
        (repository.set("/RepositoryName", "b"), "without replacing the resource"),
        (parameter.set("/Value", "planted-value"), "would hold a secret"),
    ] {
        let (run, reasons) = patches(resource);
        assert!(
            run.is_empty() && reasons.contains(reason) && !reasons.contains("planted"),
            "{reasons}"
        );
    }
}
