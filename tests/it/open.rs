//! `cfndrift open --format`, on what a scan saved and on what the AWS CLI printed.

use cfndrift::internal::sim::{Resource, Stack};
use serde_json::json;

use crate::report::assert_valid;
use crate::support::{Ran, Sandbox, resource, stack};

const DRIFTS: &str = include_str!("../fixtures/describe-stack-resource-drifts.json");
const ACCEPT: &str =
    "format = 1\n[[accept]]\nresource = 'Orders'\npath = '/DelaySeconds'\nreason = 'known'\n";

fn drifted() -> Sandbox {
    Sandbox::with_stacks([Stack::new("app").checked().resource(Resource::drifted_queue("Orders"))])
}

#[test]
fn the_demo_organization_reopens_as_it_was_scanned_with_no_call_to_aws() {
    let sandbox = Sandbox::empty().without_keys().without("AWS_REGION");
    let scan = "scan --demo --cached --region all --stack '*' --stack-set '*' --format json";
    let saved = sandbox.run(scan).exits(2);
    assert_valid(&saved.json());
    let reopened = sandbox.run_with_input("open - --format json", &saved.stdout).exits(2);
    let diff = similar::TextDiff::from_lines(&saved.stdout, &reopened.stdout);
    assert!(saved.stdout == reopened.stdout, "{}", diff.unified_diff());
    assert!(sandbox.aws.calls().is_empty());
}

#[test]
fn a_report_keeps_its_outcome_whatever_the_accept_file_says_now() {
    let sandbox = drifted();
    sandbox.run("scan --cached --output drifted.json").exits(1);
    sandbox.write("cfndrift.accept.toml", ACCEPT);
    sandbox.run("scan --cached --output accepted.json").exits(0);

    sandbox.run("open drifted.json --format text").exits(1);
    sandbox.run("open drifted.json --format text --accept cfndrift.accept.toml").exits(0);
    sandbox.write("expired.toml", format!("{ACCEPT}expires = 2020-01-01"));
    sandbox
        .run("open drifted.json --format text --accept expired.toml")
        .exits(1)
        .prints("expired on");
    sandbox.write("cfndrift.accept.toml", "not even TOML");
    sandbox.run("open accepted.json --format text").exits(0).prints("accepted: known");
}

#[test]
fn a_masked_change_is_still_a_change() {
    let properties = json!({"Environment": {"Variables": {"API_TOKEN": "first-token"}}});
    let function = Resource::new("Api", "AWS::Lambda::Function", properties)
        .set("/Environment/Variables/API_TOKEN", json!("second-token"));
    let sandbox = Sandbox::with_stacks([Stack::new("app").checked().resource(function)]);
    sandbox.run("scan --cached --output saved.json").exits(1);
    assert!(!sandbox.read("saved.json").contains("-token"));
    let report = sandbox.run("open saved.json --format json --show-secrets").exits(1).json();
    assert_eq!(resource(stack(&report, "app"), "Api")["verdict"], "real");
}

#[test]
fn files_from_the_aws_cli_are_joined_and_meet_the_accept_file() {
    let sandbox = Sandbox::empty();
    sandbox.write("one.json", DRIFTS);
    sandbox.write("cfndrift.accept.toml", ACCEPT);
    let other = DRIFTS.replace("stack/payments", "stack/billing");
    let report = sandbox.run_with_input("open one.json - --format json", other).exits(1).json();
    assert_eq!(resource(stack(&report, "billing"), "Orders")["accepted"], true);
    assert_eq!(resource(stack(&report, "payments"), "Ledger")["verdict"], "real");
    sandbox.run("open one.json --min-coverage 1").exits(2).prints("Coverage is unknown");
}

#[test]
fn two_saved_reports_can_be_compared() {
    let sandbox = drifted();
    sandbox.run("scan --cached --output before.json").exits(1);
    assert!(sandbox.aws.fix("app", "Orders"));
    sandbox.run("scan --output after.json").exits(0);
    sandbox.run("open after.json --since before.json --format text").exits(0).prints("Fixed");
}

#[test]
fn a_cut_or_missing_file_is_an_error_that_names_it() {
    let sandbox = Sandbox::empty();
    sandbox.write("cut.json", &DRIFTS[..200]);
    sandbox.run("open cut.json --format text").exits(2).warns("cut.json:5:");
    sandbox.run("open gone.json --format text").exits(2).warns("gone.json: cannot be read");
    sandbox.run("scan --since cut.json").exits(2).warns("cut short");
    assert!(sandbox.aws.calls().is_empty());
}

#[test]
fn a_closed_pipe_changes_nothing() {
    let sandbox = Sandbox::empty();
    sandbox.write("drifts.json", DRIFTS);
    for format in ["text", "json", "markdown", "html", "csv", "asff"] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = sandbox.command(["open", "drifts.json", "--format", format]);
        assert_eq!(Ran::of(command.stdout(closed).spawn().unwrap()).exits(1).stderr, "");
    }
}
