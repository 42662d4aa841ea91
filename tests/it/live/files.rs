//! What one file knows is not lost by opening another beside it.

use cfndrift::internal::sim::{ManualChange, Resource, Stack};
use serde_json::{Value, json};

use crate::support::Sandbox;

fn sandbox() -> Sandbox {
    let group = Resource::new("Group", "AWS::EC2::SecurityGroup", json!({"VpcId": "vpc-1"}));
    Sandbox::with_stacks([Stack::new("app").resources([group, Resource::queue("Jobs")])])
}

fn open_a_port(sandbox: &Sandbox) {
    let rule = json!({"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0"});
    sandbox.aws.manual("app", "Group", ManualChange::AuthorizeIngress(rule));
}

#[test]
fn a_later_file_without_live_reads_does_not_erase_a_live_finding() {
    let sandbox = sandbox();
    open_a_port(&sandbox);
    sandbox.run("scan --output live.json").exits(1);
    sandbox.run("scan --no-deep --no-history --output plain.json").exits(0);
    sandbox.write(
        "cli.json",
        json!({"StackResourceDrifts": sandbox.aws.stored_records()}).to_string(),
    );
    for later in ["plain.json", "cli.json"] {
        sandbox.run(&format!("open live.json {later} --format text")).exits(2).prints("tcp/22");
    }

    sandbox.run("open plain.json --since live.json --format text").exits(2).prints("tcp/22");
    let ran = sandbox.run("scan --no-deep --no-history --since live.json").exits(2);
    ran.prints("tcp/22").prints("Not checked this time: 1 earlier finding.");

    sandbox.aws.fix("app", "Group");
    sandbox.run("scan --output fixed.json").exits(0);
    sandbox.run("open live.json fixed.json --format text").exits(0);
}

#[test]
fn a_finding_that_was_not_checked_again_is_listed_once() {
    let sandbox = sandbox();
    open_a_port(&sandbox);
    sandbox.run("scan --output live.json").exits(1);
    for history in ["", "--no-history"] {
        let scan = |format| {
            let line = format!("scan --no-deep --since live.json --format {format} {history}");
            sandbox.run(&line).exits(2)
        };
        assert_eq!(scan("text").stdout.matches("ingress tcp/22").count(), 1);
        let sarif = scan("sarif").json();
        let results = sarif["runs"][0]["results"].as_array().unwrap();
        assert_eq!(
            results.iter().filter(|result| result.to_string().contains("tcp/22")).count(),
            1
        );
    }
}

#[test]
fn the_report_that_was_checked_last_counts_and_not_the_one_saved_last() {
    let sandbox = sandbox();
    let mut stale = sandbox.run("scan --format json").exits(0).json();
    sandbox.aws.set("app", "Jobs", "/DelaySeconds", 50);
    sandbox.run("scan --output fresh.json").exits(1);
    stale["generated_at"] = "2999-01-01T00:00:00Z".into();
    sandbox.write("stale.json", stale.to_string());
    sandbox.run("open fresh.json stale.json --format text").exits(1).prints("DelaySeconds");
}

#[test]
fn output_of_the_aws_cli_that_lacks_a_part_is_incomplete() {
    let sandbox = sandbox();
    sandbox.run("scan").exits(0);
    let (records, id) = (sandbox.aws.stored_records(), sandbox.aws.stack_id("app"));
    let whole = json!({"StackResourceDrifts": records});
    let status = |key: &str, value: &str| json!({"StackId": id, "StackDriftDetectionId": "1", "DetectionStatus": "DETECTION_COMPLETE", key: value});
    let open =
        |other: &Value| sandbox.run_with_input("open - --format text", format!("{whole}\n{other}"));
    open(&status("StackDriftStatus", "IN_SYNC")).exits(0);
    for other in [
        json!({"StackResourceDrifts": [records[0]], "NextToken": "more"}),
        json!({"StackResourceDrifts": [], "NextToken": "more"}),
        status("StackDriftStatus", "DRIFTED"),
        status("StackDriftStatus", "UNKNOWN"),
        status("Timestamp", "2999-01-01T00:00:00Z"),
    ] {
        open(&other).exits(2);
    }
}
