//! `--fail-on`, `--allow-missing`, excused stacks, and the formats that CI systems read.

use cfndrift::internal::sim::{HOME_REGION, Instance, Organization, Resource, Stack, StackSet};
use serde_json::{Value, json};

use crate::support::{Sandbox, resource, stack};

const SCAN: &str = "scan --format json";

/// A changed tag is of low severity, and a deleted queue is of high severity or worse.
fn sandbox() -> Sandbox {
    let tags = json!({"Tags": [{"Key": "note", "Value": "a"}]});
    let tagged =
        Resource::new("Tagged", "AWS::SQS::Queue", tags).set("/Tags/0/Value", "[x](y)<&\u{202e}");
    Sandbox::with_stacks([Stack::new("app")
        .resource(tagged)
        .queues(2)
        .resource(Resource::custom("Seed"))])
}

fn last_line(text: &str) -> &str {
    text.lines().last().unwrap()
}

#[test]
fn a_finding_below_the_severity_is_reported_and_does_not_count() {
    let sandbox = sandbox();
    sandbox.run("scan").exits(1);
    sandbox.run("scan --fail-on low").exits(1);
    let ran = sandbox.run("scan --fail-on high").exits(0).prints("/Tags/0/Value");
    assert!(last_line(&ran.stdout).contains("1 finding did not count: 1 below high"), "{ran:?}");
    sandbox.run("check app Tagged --fail-on high").exits(0);
    sandbox.aws.delete_resource("app", "Queue0");
    sandbox.run("scan --fail-on HIGH").exits(1).prints("1 below high");
}

#[test]
fn new_counts_new_and_changed_findings_and_combines_with_a_severity() {
    let sandbox = sandbox();
    sandbox.run("scan --output old.json").exits(1);
    sandbox.run("scan --since old.json --fail-on new").exits(0).prints("1 not new");
    sandbox.aws.set("app", "Tagged", "/Tags/0/Value", "again");
    sandbox.run("scan --since old.json --fail-on new").exits(1);
    sandbox.run("scan --since old.json --fail-on high,new").exits(0);
    sandbox.aws.delete_resource("app", "Queue0");
    sandbox.run("scan --since old.json --fail-on high,new").exits(1);
}

#[test]
fn an_incomplete_scan_exits_2_whatever_counts() {
    let sandbox = sandbox();
    sandbox.aws.set_unreadable("app", "Queue0", Some("Access denied"));
    sandbox.run("scan --fail-on critical").exits(2);
}

#[test]
fn a_saved_report_reopens_with_its_gate_unless_another_is_given() {
    let sandbox = sandbox();
    sandbox.run("scan --fail-on high --output gate.json").exits(0);
    sandbox.run("open gate.json --format text").exits(0).prints("did not count");
    sandbox.run("open gate.json --format text --fail-on low").exits(1);
    sandbox.run("open gate.json --format text --fail-on new").exits(2).warns("--since");
}

#[test]
fn a_gate_that_cannot_work_is_refused_before_any_call() {
    let sandbox = sandbox();
    sandbox.run("scan --fail-on new").exits(2).warns("--since");
    sandbox.run("check app Tagged --fail-on new").exits(2).warns("--since");
    sandbox.run("scan --fail-on hgih").exits(2).warns("high,new");
    sandbox.run("scan --fail-on high,low").exits(2).warns("one severity");
    assert!(sandbox.aws.calls().is_empty());
}

#[test]
fn a_missing_stack_can_be_a_note_but_a_failed_listing_cannot() {
    let sandbox = sandbox();
    sandbox.run("scan --stack later").exits(2);
    let report = sandbox.run(&format!("{SCAN} --stack later --allow-missing")).exits(0).json();
    assert!(report["notes"].to_string().contains("No stack matches later"), "{report:#}");
    sandbox
        .run("scan --stack later --stack app --allow-missing")
        .exits(1)
        .warns("note: --stack later");
    sandbox.aws.deny("ListStacks");
    sandbox.run("scan --stack later --allow-missing").exits(2);
}

fn excuse(names: &str, expires: &str) -> String {
    format!("format = 1\n[[accept]]\n{names}\nstatus = 'NOT_CHECKED'\nreason = 'closed'\n{expires}")
}

#[test]
fn a_rule_excuses_a_stack_or_an_instance_until_its_date_and_no_other() {
    let closed = Instance::new("200000000001", HOME_REGION).status("INOPERABLE", "Account closed");
    let set = StackSet::new("base", Stack::new("base").queues(1)).instance(closed);
    let stuck = Stack::new("stuck").queues(1).status("DELETE_FAILED");
    let sandbox = Sandbox::new(
        Organization::new().stacks([stuck, Stack::new("app").queues(1)]).stack_set(set),
    );
    let (stacks, instances) = ("scan --output out.json", "scan --stack-set base");
    sandbox.run(stacks).exits(2);
    sandbox.run(instances).exits(2);

    sandbox.write("cfndrift.accept.toml", excuse("stack = 'stuck'", "expires = 2999-01-01"));
    let ran = sandbox.run(stacks).exits(0).warns("Excused from being checked: 1 stack");
    assert!(!ran.stderr.contains("unused"), "{ran:?}");
    let report = sandbox.run("open out.json --format json").exits(0).json();
    assert_ne!(stack(&report, "stuck")["status"], "IN_SYNC");
    assert_eq!(stack(&report, "stuck")["excused"]["expires"], "2999-01-01");
    sandbox.run(instances).exits(2);

    sandbox
        .write("cfndrift.accept.toml", excuse("account = '200000000001'", "expires = 2999-01-01"));
    sandbox.run(instances).exits(0).prints("closed");
    sandbox.write("cfndrift.accept.toml", excuse("stack = 'stuck'", "expires = 2001-01-01"));
    sandbox.run(stacks).exits(2).warns("expired");
}

#[test]
fn an_excuse_hides_no_drift_and_must_name_a_stack_and_a_date() {
    let sandbox = sandbox();
    sandbox.aws.set_unreadable("app", "Queue0", Some("Access denied"));
    sandbox.write("cfndrift.accept.toml", excuse("stack = 'app'", "expires = 2999-01-01"));
    sandbox.run("scan").exits(1);
    for (names, expires, cause) in [
        ("stack = 'app'", "", "`expires`"),
        ("", "expires = 2999-01-01", "`stack`, `stack_set` or `account`"),
        ("stack = 'app'\nresource = 'Queue0'", "expires = 2999-01-01", "whole stack"),
    ] {
        sandbox.write("cfndrift.accept.toml", excuse(names, expires));
        sandbox.run("scan").exits(2).warns(cause);
    }
}

#[test]
fn sarif_has_a_rule_a_location_and_the_findings_id_and_keeps_what_was_not_checked() {
    let sandbox = sandbox();
    sandbox.run("scan --output old.json").exits(1);
    let report: Value = serde_json::from_str(&sandbox.read("old.json")).unwrap();
    let id = &resource(stack(&report, "app"), "Tagged")["differences"][0]["id"];
    let sarif = sandbox.run("open old.json --format sarif").exits(1).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        (&result["ruleId"], &result["level"]),
        (&json!("resource-modified"), &json!("note"))
    );
    assert_eq!(&result["partialFingerprints"]["findingId/v1"], id);
    let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(uri, "cloudformation/111122223333/eu-west-1/app/Tagged");
    assert!(result["message"]["text"].as_str().unwrap().contains(r"\[x\](y)"), "{result:#}");

    sandbox.aws.deny("ListStacks");
    let run = &sandbox.run("scan --since old.json --format sarif").exits(2).json()["runs"][0];
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert_eq!(&run["results"][0]["partialFingerprints"]["findingId/v1"], id);
    assert_eq!(run["results"][1]["ruleId"], "check-incomplete");
}

#[test]
fn junit_fails_what_counts_and_skips_what_was_not_checked() {
    let sandbox = sandbox();
    let xml = sandbox.run("scan --format junit").exits(1).stdout;
    assert!(xml.contains(r#"tests="5" failures="1" errors="0" skipped="1""#), "{xml}");
    assert!(xml.contains(r"[x](y)&lt;&amp;\u202e"), "{xml}");
    sandbox
        .run("scan --format junit --fail-on high")
        .prints(r#"failures="0" errors="0" skipped="2""#);
    sandbox.run("scan --format junit --stack absent").exits(2).prints(r#"errors="1""#);
}
