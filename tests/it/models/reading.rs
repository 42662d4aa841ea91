//! What a first read finds, and what a failed one means.

use cfndrift::internal::sim::{Fault, ManualChange, Resource, Stack};
use serde_json::json;

use super::{app, deliver_events_at_once, differences, function, of_type, scan};
use crate::support::Sandbox;

fn unchecked_alarm() -> Resource {
    of_type("Errors", "CloudWatch::Alarm", json!({ "Threshold": 5, "Period": 60 })).unsupported()
}

#[test]
fn an_undeclared_value_is_compared_with_its_default_until_it_is_fixed() {
    let sandbox = app([function().set("/ReservedConcurrentExecutions", 0).set("/Timeout", 900)]);
    let found = scan(&sandbox, "Worker", 1);
    assert_eq!(
        differences(&found),
        ["real default /ReservedConcurrentExecutions", "real default /Timeout"]
    );
    assert_eq!(
        (&found["status"], &found["live"]["status"]),
        (&json!("IN_SYNC"), &json!("MODIFIED"))
    );
    sandbox.run("scan --format html").exits(1).prints("Expected (default)");
    sandbox.run("scan --no-deep").exits(2).prints("not verified");

    sandbox.aws.fix(&sandbox.aws.stack_id("app"), "Worker");
    sandbox.run("check app Worker").exits(0);
    sandbox.run("history").prints("fixed");
}

#[test]
fn a_saved_report_keeps_the_basis_and_what_was_compared() {
    let sandbox = app([function().set("/Timeout", 900), unchecked_alarm()]);
    let saved = sandbox.run("scan --format json").exits(1);
    sandbox.write("last.json", &saved.stdout);
    assert_eq!(
        sandbox.run("open last.json --format json").exits(1).json()["stacks"],
        saved.json()["stacks"]
    );
}

#[test]
fn a_declared_value_that_the_drift_record_leaves_out_is_not_undeclared() {
    let trail =
        of_type("Audit", "CloudTrail::Trail", json!({ "IsLogging": true, "S3KeyPrefix": "logs" }));
    let record = json!({ "ExpectedProperties": r#"{"IsLogging":true}"#, "ActualProperties": r#"{"IsLogging":true}"# });
    let sandbox = app([trail.verbatim(record)]);
    scan(&sandbox, "Audit", 0);
    sandbox.aws.set("app", "Audit", "/S3KeyPrefix", "elsewhere");
    assert_eq!(differences(&scan(&sandbox, "Audit", 1)), ["real template /S3KeyPrefix"]);
}

#[test]
fn a_type_that_aws_does_not_check_is_compared_with_what_was_deployed() {
    let sandbox = app([unchecked_alarm()]);
    let clean = scan(&sandbox, "Errors", 0);
    assert!(
        clean["gap"].is_null() && clean["live"]["cloud_control"]["compared"]["template"] == true,
        "{clean:#}"
    );
    sandbox.aws.set("app", "Errors", "/Threshold", 5000);
    sandbox.aws.remove("app", "Errors", "/Period");
    assert_eq!(
        differences(&scan(&sandbox, "Errors", 1)),
        ["real template /Period", "real template /Threshold"]
    );
    sandbox.run("check app Errors").exits(1).prints("Threshold");
}

#[test]
fn a_declared_value_that_no_read_has_returned_is_a_gap() {
    let found = scan(&app([unchecked_alarm().remove("/Period")]), "Errors", 0);
    assert!(found["gap"]["detail"].as_str().unwrap().contains("no value at /Period"), "{found:#}");
}

#[test]
fn not_found_proves_a_deletion_only_after_a_read() {
    let unseen = scan(&app([unchecked_alarm().deleted()]), "Errors", 0);
    assert!(unseen["gap"]["detail"].as_str().unwrap().contains("does not find it"), "{unseen:#}");

    let sandbox = app([unchecked_alarm()]);
    scan(&sandbox, "Errors", 0);
    sandbox.aws.delete_resource("app", "Errors");
    for _ in 0..2 {
        assert_eq!(scan(&sandbox, "Errors", 1)["live"]["status"], "DELETED");
    }
}

#[test]
fn a_denial_inside_the_handler_is_a_failure_only_after_a_read() {
    let sandbox = app([Resource::queue("Orders")]);
    sandbox.aws.deny("DescribeQueue");
    let gap = &scan(&sandbox, "Orders", 0)["gap"];
    assert!(gap["detail"].as_str().unwrap().contains("sqs:DescribeQueue is denied"), "{gap}");
    sandbox.run("check app Orders").exits(0).prints("leaves out could not be read");
    sandbox.run("undo app Orders").exits(0);
    sandbox.aws.allow_everything();
    scan(&sandbox, "Orders", 0);
    sandbox.aws.deny("DescribeQueue");
    assert_eq!(scan(&sandbox, "Orders", 2)["gap"]["kind"], "denied");
    sandbox.run("check app Orders").exits(2);
}

#[test]
fn a_failure_of_cloud_control_itself_exits_2() {
    let sandbox = app([Resource::queue("Orders")]);
    sandbox.aws.deny("GetResource");
    sandbox.run("scan").exits(2).prints("cloudformation:GetResource is denied");
    sandbox.aws.allow_everything();
    sandbox.aws.inject("GetResource", Fault::EmptyReply, 100);
    assert_eq!(scan(&sandbox, "Orders", 2)["gap"]["kind"], "unreadable");
}

#[test]
fn no_credential_is_read_and_a_secret_only_by_its_metadata() {
    let secret =
        of_type("Password", "SecretsManager::Secret", json!({})).set("/Description", "by hand");
    let sandbox = app([secret, of_type("Key", "ApiGateway::ApiKey", json!({ "Enabled": true }))]);
    assert_eq!(differences(&scan(&sandbox, "Password", 1)), ["real default /Description"]);
    assert!(sandbox.aws.calls_to("GetResource").is_empty());
}

#[test]
fn a_first_scan_finds_new_code_in_cloudtrail_and_asks_only_then() {
    let untouched = app([function()]);
    scan(&untouched, "Worker", 0);
    assert!(untouched.aws.calls_to("LookupEvents").is_empty());

    let sandbox = app([function().manual(ManualChange::UploadCode)]);
    sandbox.aws.deny("LookupEvents");
    scan(&sandbox, "Worker", 2);
    sandbox.aws.allow_everything();
    assert_eq!(differences(&scan(&sandbox, "Worker", 1)), ["real template /CodeSha256"]);
    sandbox.aws.deny("LookupEvents");
    assert_eq!(differences(&scan(&sandbox, "Worker", 1)), ["real template /CodeSha256"]);
}

#[test]
fn an_upload_that_cloudtrail_does_not_have_yet_is_not_taken_for_the_deployed_code() {
    let sandbox = app([function()]);
    sandbox.aws.manual("app", "Worker", ManualChange::UploadCode);
    assert_eq!(scan(&sandbox, "Worker", 0)["gap"]["kind"], "live_read_incomplete");
    deliver_events_at_once(&sandbox);
    assert_eq!(differences(&scan(&sandbox, "Worker", 1)), ["real template /CodeSha256"]);
}

#[test]
fn lambdas_own_policy_on_a_repository_is_folded_and_no_wider_one() {
    for (action, account, exit_code) in [
        ("ecr:BatchGetImage", "111122223333", 0),
        ("ecr:*", "111122223333", 1),
        ("ecr:BatchGetImage", "999988887777", 1),
    ] {
        let condition = json!({ "StringLike": { "aws:sourceArn": format!("arn:aws:lambda:eu-west-1:{account}:function:*") } });
        let statement = json!({ "Effect": "Allow", "Principal": { "Service": "lambda.amazonaws.com" }, "Action": action, "Condition": condition });
        let repository = of_type("Images", "ECR::Repository", json!({}));
        scan(
            &app([repository.set("/RepositoryPolicyText", json!({ "Statement": [statement] }))]),
            "Images",
            exit_code,
        );
    }
}

#[test]
fn codify_writes_all_of_an_undeclared_object_and_only_one_pair_of_a_list() {
    let template = "Resources:\n  Pool:\n    Type: AWS::Cognito::UserPool\n  Front:\n    Type: AWS::ElasticLoadBalancingV2::LoadBalancer\n";
    let policies =
        |length| json!({ "PasswordPolicy": { "MinimumLength": length, "RequireNumbers": true } });
    let attributes = json!([{ "Key": "other", "Value": "1" }, { "Key": "idle_timeout.timeout_seconds", "Value": "60" }]);
    let resources = [
        Resource::declared("Pool").set("/Policies", policies(8)),
        Resource::declared("Front").set("/LoadBalancerAttributes", attributes),
    ];
    let sandbox = Sandbox::with_stacks([Stack::new("app").template(template).resources(resources)]);
    scan(&sandbox, "Pool", 0);
    sandbox.aws.set("app", "Pool", "/Policies", policies(16));
    sandbox.aws.set("app", "Front", "/LoadBalancerAttributes/1/Value", "900");
    let patch = sandbox
        .run("codify app")
        .exits(0)
        .prints("MinimumLength: 16")
        .prints("RequireNumbers: true");
    let patch = patch.prints("Key: idle_timeout.timeout_seconds").prints("900");
    assert!(!patch.stdout.contains("other") && !patch.stderr.contains("Undoing"), "{patch:?}");
}

#[test]
fn codify_adds_the_undeclared_property() {
    let template = "Resources:\n  Worker:\n    Type: AWS::Lambda::Function\n    Properties:\n      Handler: main\n";
    let worker = Resource::declared("Worker")
        .set("/Timeout", 30)
        .set("/TracingConfig", json!({ "Mode": "Active" }));
    let sandbox = Sandbox::with_stacks([Stack::new("app").template(template).resource(worker)]);
    let patch = sandbox.run("codify app").exits(0);
    patch.prints("+      Timeout: 30").prints("+      TracingConfig:\n+        Mode: Active");
}
