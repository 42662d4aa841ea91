//! Changes against an earlier read.

use std::time::Duration;

use cfndrift::internal::sim::{
    Deployment, ManualChange, Organization, Resource, Role, Stack, TrailEvent, Via,
};
use serde_json::{Value, json};

use super::{app, deliver_events_at_once, differences, function, of_type, scan};
use crate::history::store;
use crate::support::Sandbox;

const SIZE: &str = "/MaximumMessageSize";
const CHANGED: [&str; 1] = ["real earlier_read /MaximumMessageSize"];

/// It has been scanned once.
fn known(resource: Resource) -> Sandbox {
    let sandbox = app([resource]);
    sandbox.run("scan").exits(0);
    deliver_events_at_once(&sandbox);
    sandbox
}

fn deploy(sandbox: &Sandbox, resource: Resource) {
    sandbox.aws.deploy(Deployment::of("app").resource(resource).lasting(Duration::ZERO));
}

fn queue(delay: u32) -> Resource {
    of_type("Orders", "SQS::Queue", json!({ "DelaySeconds": delay }))
}

#[test]
fn a_change_is_a_finding_until_the_earlier_value_is_back() {
    let sandbox = app([queue(5)]);
    let first = scan(&sandbox, "Orders", 0);
    let since = &first["live"]["cloud_control"]["compared"]["unchanged_since"];
    sandbox.aws.set("app", "Orders", SIZE, 1024);
    for _ in 0..2 {
        let found = scan(&sandbox, "Orders", 1);
        assert_eq!(differences(&found), CHANGED);
        assert_eq!(found["differences"][0]["changed_since"], *since);
        assert!(found["headline"].as_str().unwrap().contains(", changed since "), "{found:#}");
    }
    sandbox.aws.set("app", "Orders", SIZE, 1_048_576);
    scan(&sandbox, "Orders", 0);
}

#[test]
fn a_reported_change_is_not_verified_without_an_earlier_read() {
    let sandbox = known(queue(5));
    sandbox.aws.set("app", "Orders", SIZE, 1024);
    sandbox.run("scan --output last.json").exits(1);
    for history in ["--no-history", "--history new.db"] {
        let run = sandbox.run(&format!("scan --since last.json --format json {history}"));
        let report = run.exits(2).prints("with live reads and a history").json();
        assert_eq!(
            (&report["fixed"], &report["since"]["unverified"][0]["path"]),
            (&json!([]), &json!(SIZE))
        );
    }
}

#[test]
fn a_new_history_takes_the_earlier_value_from_the_report() {
    let tags = |value| tags(&[("team", "shop"), ("tier", value)]);
    let cases = [
        (SIZE, json!(1_048_576), json!(1024)),
        ("/Tags", tags("gold"), tags("tin")),
        ("/Tags", tags("gold"), json!([tags("gold")[0]])),
        ("/Tags", json!([tags("gold")[0]]), tags("tin")),
    ];
    for ((path, usual, changed), accept) in itertools::iproduct!(cases, ["", "--accept rule.toml"])
    {
        let sandbox = reported(path, &usual, &changed);
        let found = differences(&scan(&sandbox, "Orders", 1));
        let rule = format!("resource = 'Orders'\npath = '{path}/**'\nreason = 'on purpose'");
        sandbox.write("rule.toml", format!("format = 1\n[[accept]]\n{rule}"));

        sandbox.run(&format!("{NEW_HISTORY} {accept}")).exits(if accept.is_empty() {
            2
        } else {
            0
        });
        for (value, expected) in [(&changed, &found[..]), (&usual, &[]), (&changed, &found)] {
            sandbox.aws.set("app", "Orders", path, value.clone());
            sandbox.run(NEW_HISTORY).exits(i32::from(!expected.is_empty()));
            let report: Value = serde_json::from_str(&sandbox.read("last.json")).unwrap();
            crate::report::assert_valid(&report);
            assert_eq!(differences(&report["stacks"][0]["resources"][0]), expected, "{path}");
            assert_eq!(report["fixed"] != json!([]), expected.is_empty(), "{path}");
        }
    }
}

const NEW_HISTORY: &str = "scan --history new.db --since last.json --output last.json";

fn tags(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect()
}

/// The first history has seen `usual` become `changed`, and `last.json` says so.
fn reported(path: &str, usual: &Value, changed: &Value) -> Sandbox {
    let sandbox = app([queue(5)]);
    sandbox.aws.set("app", "Orders", path, usual.clone());
    sandbox.run("scan").exits(0);
    sandbox.aws.set("app", "Orders", path, changed.clone());
    sandbox.run("scan --output last.json").exits(1);
    sandbox
}

#[test]
fn a_new_history_finds_a_reported_element_by_its_name() {
    let (public, backup, spare) = (("public", "no"), ("backup", "yes"), ("spare", "1"));
    let usual = tags(&[public, backup]);
    let cases = [
        // Another tag with the changed value has moved to its index.
        (tags(&[("public", "yes"), backup]), tags(&[backup, ("public", "yes")])),
        (tags(&[("public", "yes"), backup]), tags(&[("public", "maybe"), backup])),
        (tags(&[backup]), tags(&[backup, ("public", "maybe")])),
        (tags(&[public, backup, spare]), tags(&[("spare", "2"), public, backup])),
    ];
    for (changed, later) in cases {
        let sandbox = reported("/Tags", &usual, &changed);
        sandbox.aws.set("app", "Orders", "/Tags", later.clone());
        sandbox.run(NEW_HISTORY).exits(2);
        sandbox.run(NEW_HISTORY).exits(1);
        let undo = sandbox.run("undo app --history new.db").stdout;
        assert!(!undo.contains("backup"), "{later}: {undo}");
        sandbox.aws.set("app", "Orders", "/Tags", usual.clone());
        sandbox.run(NEW_HISTORY).exits(0);
    }
}

#[test]
fn a_new_history_does_not_start_from_a_change_that_it_cannot_place() {
    let usual = tags(&[("team", "shop"), ("tier", "gold")]);
    let sandbox = reported("/Tags", &usual, &tags(&[("team", "shop"), ("tier", "tin")]));
    sandbox.aws.set("app", "Orders", "/Tags", tags(&[("team", "shop")]));
    sandbox.run(NEW_HISTORY).exits(2);
    sandbox.run(NEW_HISTORY).exits(2);
    sandbox.aws.set("app", "Orders", "/Tags", usual);
    sandbox.run(NEW_HISTORY).exits(2);
    sandbox.run(NEW_HISTORY).exits(0);
}

#[test]
fn undo_does_not_reverse_the_fix_of_a_value_that_the_report_masks() {
    let usual = tags(&[("password", "correct-horse")]);
    let sandbox = reported("/Tags", &usual, &tags(&[("password", "none")]));
    sandbox.run(NEW_HISTORY).exits(2);
    sandbox.aws.set("app", "Orders", "/Tags", usual);
    sandbox.run("undo app --history new.db --show-secrets").prints("covers 0 of 1 finding");
}

#[test]
fn a_history_that_began_after_the_change_does_not_call_it_fixed() {
    let sandbox = reported(SIZE, &json!(1_048_576), &json!(1024));
    sandbox.run("scan --history new.db").exits(0);
    sandbox.run("scan --output last.json").exits(1);
    sandbox.run(NEW_HISTORY).exits(2);
    sandbox.run(NEW_HISTORY).exits(1);
    sandbox.aws.set("app", "Orders", SIZE, 1_048_576);
    sandbox.run(NEW_HISTORY).exits(0);
}

#[test]
fn a_history_that_missed_the_change_lets_no_deployment_absorb_it() {
    let sandbox = app([queue(5)]);
    sandbox.run("scan --history new.db").exits(0);
    sandbox.run("scan").exits(0);
    sandbox.aws.set("app", "Orders", SIZE, 1024);
    sandbox.run("scan --output last.json").exits(1);
    deploy(&sandbox, queue(6));
    sandbox.aws.set("app", "Orders", SIZE, 1024);
    sandbox.run(NEW_HISTORY).exits(2);
    sandbox.run(NEW_HISTORY).exits(1);
}

#[test]
fn a_reported_change_ends_with_its_resource() {
    let sandbox = reported(SIZE, &json!(200_000), &json!(1024));
    sandbox.aws.deploy(Deployment::of("app").without("Orders").lasting(Duration::ZERO));
    deploy(&sandbox, of_type("Orders", "SQS::Queue", json!({"QueueName": "renamed"})));
    sandbox.run(NEW_HISTORY).exits(0);
    sandbox.run(NEW_HISTORY).exits(0);
}

#[test]
fn a_rule_for_the_reported_value_does_not_accept_another_live_one() {
    let sandbox = reported(SIZE, &json!(1_048_576), &json!(100_000));
    let rule = format!("resource = 'Orders'\npath = '{SIZE}'\nactual = '100000'");
    sandbox.write("rule.toml", format!("format = 1\n[[accept]]\n{rule}\nreason = 'on purpose'"));
    for (size, code) in [(100_000, 0), (1024, 2), (1_048_576, 0)] {
        sandbox.aws.set("app", "Orders", SIZE, size);
        sandbox.run("scan --no-history --since last.json --accept rule.toml").exits(code);
    }
}

#[test]
fn a_new_history_finds_other_changes_beside_a_reported_one() {
    let sandbox = known(queue(5));
    sandbox.aws.set("app", "Orders", SIZE, 1024);
    sandbox.run("scan --output last.json").exits(1);
    let chain = "scan --history new.db --since last.json";
    sandbox.run(chain).exits(2);
    sandbox.aws.set("app", "Orders", "/SqsManagedSseEnabled", false);
    sandbox.run(chain).exits(1).prints("SqsManagedSseEnabled").prints(SIZE);
}

#[test]
fn the_later_of_two_unverified_values_counts() {
    let sandbox = known(queue(5));
    let rule = "resource = 'Orders'\npath = '/MessageRetentionPeriod'\nactual = '60'";
    sandbox.write("rule.toml", format!("format = 1\n[[accept]]\n{rule}\nreason = 'on purpose'"));
    sandbox.aws.set("app", "Orders", "/MessageRetentionPeriod", 60);
    sandbox.run("scan --accept rule.toml").exits(0);
    sandbox.aws.set("app", "Orders", "/MessageRetentionPeriod", 900);
    sandbox.run("scan --accept rule.toml --no-history --output last.json").exits(1);
    sandbox.run("scan --accept rule.toml --no-deep --since last.json").exits(2).prints("900");
}

#[test]
fn todays_rules_decide_on_a_reported_change_that_cannot_be_checked() {
    let sandbox = known(queue(5));
    sandbox.aws.set("app", "Orders", SIZE, 1024);
    let rule = format!("resource = 'Orders'\npath = '{SIZE}'\nreason = 'on purpose'");
    sandbox.write("rule.toml", format!("format = 1\n[[accept]]\n{rule}\n"));
    sandbox.run("scan --accept rule.toml --output last.json").exits(0);
    for (accept, code) in [("--accept rule.toml", 0), ("", 2), ("", 2), ("--accept rule.toml", 0)] {
        let line = format!("scan --no-history --since last.json --output last.json {accept}");
        sandbox.run(&line).exits(code);
        let report: Value = serde_json::from_str(&sandbox.read("last.json")).unwrap();
        let list = if code == 0 { "accepted" } else { "unverified" };
        assert_eq!(report["since"][list][0]["path"], SIZE, "{:#}", report["since"]);
    }
}

#[test]
fn an_update_renews_only_what_has_no_open_finding() {
    let sandbox = known(queue(5));
    sandbox.aws.set("app", "Orders", SIZE, 1024);
    scan(&sandbox, "Orders", 1);
    sandbox.aws.set("app", "Orders", "/SqsManagedSseEnabled", true);
    deploy(&sandbox, queue(6));
    assert_eq!(differences(&scan(&sandbox, "Orders", 1)), CHANGED);

    deploy(&sandbox, of_type("Orders", "SQS::Queue", json!({ "MaximumMessageSize": 1024 })));
    scan(&sandbox, "Orders", 0);
}

#[test]
fn a_deployment_that_leaves_the_resource_alone_renews_nothing() {
    let sandbox = known(queue(5));
    sandbox.aws.set("app", "Orders", SIZE, 1024);
    deploy(&sandbox, Resource::queue("Refunds"));
    assert_eq!(differences(&scan(&sandbox, "Orders", 1)), CHANGED);
}

#[test]
fn new_code_stays_a_finding_until_a_deployment_replaces_it() {
    let sandbox = known(function());
    sandbox.aws.manual("app", "Worker", ManualChange::UploadCode);
    let worker = |handler, code| {
        of_type(
            "Worker",
            "Lambda::Function",
            json!({ "Handler": handler, "Code": { "ZipFile": code } }),
        )
    };
    scan(&sandbox, "Worker", 1);
    deploy(&sandbox, worker("other", "v1"));
    assert_eq!(differences(&scan(&sandbox, "Worker", 1)), ["real earlier_read /CodeSha256"]);
    deploy(&sandbox, worker("other", "v2"));
    scan(&sandbox, "Worker", 0);
}

#[test]
fn a_deployment_of_settings_alone_absorbs_no_upload() {
    let worker = |handler| {
        of_type(
            "Worker",
            "Lambda::Function",
            json!({ "Handler": handler, "Code": { "ZipFile": "v1" } }),
        )
    };
    let sandbox = known(function());
    for handler in ["second", "third"] {
        sandbox.aws.manual("app", "Worker", ManualChange::UploadCode);
        deploy(&sandbox, worker(handler));
        assert_eq!(differences(&scan(&sandbox, "Worker", 1)), ["real earlier_read /CodeSha256"]);
    }

    let sandbox = app([function().manual(ManualChange::UploadCode)]);
    sandbox.run("scan --no-history --output last.json").exits(1);
    deploy(&sandbox, worker("second"));
    assert_eq!(
        sandbox.run("scan --no-history --since last.json --format json").json()["fixed"],
        json!([])
    );
}

#[test]
fn neither_an_update_nor_a_known_move_explains_what_a_person_set() {
    let service =
        |grace| of_type("Web", "ECS::Service", json!({ "HealthCheckGracePeriodSeconds": grace }));
    for is_updated in [false, true] {
        let sandbox = known(service(1).set("/DesiredCount", 2));
        if is_updated {
            deploy(&sandbox, service(2));
        }
        sandbox.aws.set("app", "Web", "/DesiredCount", 40);
        let request =
            json!({ "service": sandbox.aws.physical_id("app", "Web"), "desiredCount": 40 });
        sandbox.aws.log_call(
            "app",
            "Web",
            TrailEvent::new("UpdateService", Duration::ZERO, request),
        );
        assert_eq!(differences(&scan(&sandbox, "Web", 1)), ["real earlier_read /DesiredCount"]);
    }
}

#[test]
fn a_fix_does_not_absorb_another_change_in_the_same_object() {
    let logging = json!({ "LoggingConfig": { "LogFormat": "Text" } });
    let worker =
        of_type("Worker", "Lambda::Function", logging).set("/LoggingConfig/LogFormat", "JSON");

    let sandbox = app([worker.set("/LoggingConfig/LogGroup", "own").unsupported()]);
    scan(&sandbox, "Worker", 1);
    sandbox.aws.set(
        "app",
        "Worker",
        "/LoggingConfig",
        json!({ "LogFormat": "Text", "LogGroup": "elsewhere" }),
    );
    assert_eq!(
        differences(&scan(&sandbox, "Worker", 1)),
        ["real earlier_read /LoggingConfig/LogGroup"]
    );
}

#[test]
fn the_fix_of_drift_that_the_first_read_had_is_no_change() {
    let tags = json!({ "Tags": [{ "Key": "team", "Value": "shop" }] });
    let queue = of_type("Orders", "SQS::Queue", tags)
        .set("/Tags/-", json!({ "Key": "by", "Value": "hand" }));
    let sandbox = app([queue]);
    assert_eq!(differences(&scan(&sandbox, "Orders", 1)), ["real template /Tags/1"]);
    sandbox.aws.fix(&sandbox.aws.stack_id("app"), "Orders");
    scan(&sandbox, "Orders", 0);
}

#[test]
fn what_aws_moves_is_folded_with_its_reason() {
    let service = of_type("Web", "ECS::Service", json!({ "Cluster": "main" }));
    let sandbox = known(
        service
            .set("/DesiredCount", 2)
            .set("/ServiceRegistries", json!([{ "Port": 1 }, { "Port": 2 }])),
    );
    sandbox.aws.set("app", "Web", "/DesiredCount", 7);
    sandbox.aws.set("app", "Web", "/NotInTheSchema", "AUTO");
    sandbox.aws.set("app", "Web", "/ServiceRegistries", json!([{ "Port": 2 }, { "Port": 1 }]));
    let found = scan(&sandbox, "Web", 0);
    let reasons: Vec<_> =
        found["differences"].as_array().unwrap().iter().map(|it| &it["reason"]).collect();
    assert_eq!(reasons, ["scaling moves this", "AWS has added this property to the type"]);

    sandbox.aws.set("app", "Web", "/DesiredCount", 0);
    sandbox.aws.set("app", "Web", "/NotInTheSchema", "OFF");
    assert_eq!(
        differences(&scan(&sandbox, "Web", 1)),
        ["real earlier_read /DesiredCount", "real earlier_read /NotInTheSchema"]
    );
}

#[test]
fn cloudtrail_folds_a_change_only_if_a_service_alone_set_that_value() {
    let service = |name: &str| Via::Service(format!("{name}.amazonaws.com"));
    for (calls, exit_code) in [
        (vec![(service("autoscaling"), 4096)], 0),
        (vec![(service("autoscaling"), 2048)], 1),
        (vec![(Via::Console, 4096), (service("autoscaling"), 4096)], 1),
        (vec![(service("ssm"), 4096)], 1),
        (vec![(service("cloudformation"), 4096)], 1),
    ] {
        let sandbox = known(queue(5));
        sandbox.aws.set("app", "Orders", SIZE, 4096);
        for (via, size) in calls {
            let request = json!({ "queueUrl": sandbox.aws.physical_id("app", "Orders"), "attributes": { "MaximumMessageSize": size } });
            let event = TrailEvent::new("SetQueueAttributes", Duration::ZERO, request).via(via);
            sandbox.aws.log_call("app", "Orders", event);
        }
        scan(&sandbox, "Orders", exit_code);
    }
}

#[test]
fn another_role_is_not_compared_where_it_may_see_less() {
    let stack = Stack::new("app").resource(queue(5).set("/SqsManagedSseEnabled", true));
    let sandbox = Sandbox::new(Organization::new().stack(stack).role(Role::new("Other")));
    scan(&sandbox, "Orders", 0);
    let profiles = "[default]\naws_access_key_id=AKIADUMMY\naws_secret_access_key=dummy\n\
                    [profile other]\nsource_profile=default\nrole_arn=arn:aws:iam::111122223333:role/Other\n";
    sandbox.write(".aws/config", profiles);
    sandbox.aws.remove("app", "Orders", "/SqsManagedSseEnabled");
    sandbox
        .run("scan --profile other --format json")
        .exits(0)
        .prints("another role made the earlier read");
    sandbox.aws.set("app", "Orders", SIZE, 1024);
    sandbox.run("scan --profile other").exits(1).prints("MaximumMessageSize");
    assert_eq!(
        differences(&scan(&sandbox, "Orders", 1)),
        [CHANGED[0], "real earlier_read /SqsManagedSseEnabled"]
    );
}

#[test]
fn an_earlier_read_of_history_format_4_is_still_compared() {
    let sandbox = app([queue(5).set(SIZE, 1024)]);
    sandbox.write("old.db", include_bytes!("../../fixtures/history-format-4.db"));
    let scan = sandbox.run("scan --history old.db --history-days 36500").exits(1);
    assert!(!scan.prints("changed from 1048576 to 1024").stdout.contains("not verified"));
}

fn stored_reads(sandbox: &Sandbox) -> String {
    let history = rusqlite::Connection::open(store(sandbox)).unwrap();
    let row: Vec<u8> =
        history.query_row("SELECT reads FROM earlier_reads", [], |row| row.get(0)).unwrap();
    std::io::read_to_string(flate2::read::DeflateDecoder::new(&row[..])).unwrap()
}

#[test]
fn a_hidden_value_is_kept_as_a_digest_and_its_replacement_is_found() {
    let template = json!({
        "Parameters": { "Word": { "Type": "String", "NoEcho": true, "Default": "first-hidden-word" } },
        "Resources": { "Errors": { "Type": "AWS::CloudWatch::Alarm", "Properties": { "Namespace": { "Ref": "Word" } } } },
    });
    let alarm = Resource::declared("Errors")
        .unsupported()
        .set("/MetricName", "a-copy-of-first-hidden-word");
    let sandbox =
        Sandbox::with_stacks([Stack::new("app").template(&template.to_string()).resource(alarm)]);
    scan(&sandbox, "Errors", 0);
    sandbox.aws.set("app", "Errors", "/Namespace", "second-hidden-word");
    let found = scan(&sandbox, "Errors", 1);
    assert_eq!(differences(&found), ["real earlier_read /Namespace"]);
    let undo = sandbox.run("undo app");
    for text in [found.to_string(), stored_reads(&sandbox), undo.stdout, undo.stderr] {
        assert!(!text.contains("hidden-word"), "{text}");
    }
}

#[test]
fn no_variable_or_secret_is_stored_in_clear_text() {
    let variables = json!({ "Variables": { "PLAIN": "planted-1" } });
    let sandbox = app([
        function().set("/Environment", variables),
        of_type("Host", "EC2::Instance", json!({})).set("/UserData", "planted-2"),
        of_type("Flag", "SSM::Parameter", json!({ "Type": "String" })).set("/Value", "planted-3"),
        of_type("Login", "Cognito::UserPoolIdentityProvider", json!({}))
            .physical_id("pool|login")
            .set("/ProviderDetails", json!({ "client_secret": "planted-4" })),
    ]);
    sandbox.run("scan").exits(1);
    let stored: Value = serde_json::from_str(&stored_reads(&sandbox)).unwrap();
    assert_eq!(stored.as_object().unwrap().len(), 4);
    assert!(!stored.to_string().contains("planted"), "{stored:#}");
}
