//! `cfndrift scan`: the report and the exit code for each way in which an estate can stand.

use std::time::Duration;

use cfndrift::internal::sim::{Denial, Limits, ReasonStyle, Resource, Stack};
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, resource, stack};

const SCAN: &str = "scan --format json";

fn clean(name: &str) -> Stack {
    Stack::new(name).queues(2)
}

fn drifted(name: &str) -> Stack {
    clean(name).resource(Resource::drifted_queue("Orders"))
}

fn names(report: &Value) -> Vec<&str> {
    report["stacks"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

/// The run fails with this cause and remedy, in plain words, in the report and on stderr.
#[track_caller]
fn assert_fails_plainly(sandbox: &Sandbox, line: &str, words: [&str; 2]) {
    let ran = sandbox.run(line).exits(2).warns(words[0]);
    let report = ran.json();
    assert_eq!(report["complete"], false);
    let message = report["errors"][0]["message"].as_str().unwrap();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
    assert!(message.len() < 400 && !message.contains(['{', '\n']), "{message}");
}

#[test]
fn an_estate_in_sync_exits_0_though_a_custom_resource_goes_unchecked() {
    let sandbox = Sandbox::with_stacks([clean("web").resource(Resource::custom("Seed"))]);
    let report = sandbox.run(SCAN).exits(0).warns("1 of 1 stack checked").json();
    let web = stack(&report, "web");
    assert_eq!((&report["complete"], &web["status"]), (&json!(true), &json!("IN_SYNC")));
    assert_eq!(web["coverage"], json!({"checked": 2, "total": 3, "live": 2}));
    assert_eq!(resource(web, "Seed")["gap"]["kind"], "custom_resource");
}

#[test]
fn the_text_report_shows_the_difference_and_no_escape_codes_in_a_pipe() {
    let ran = Sandbox::with_stacks([drifted("web")]).run("scan").exits(1).prints("DelaySeconds");
    assert!(!ran.stdout.contains('\x1b') && !ran.stderr.contains(['\x1b', '\r']), "{ran:?}");
}

#[test]
fn a_deleted_resource_alone_is_drift() {
    let sandbox = Sandbox::with_stacks([clean("web").resource(Resource::queue("Gone").deleted())]);
    let report = sandbox.run(SCAN).exits(1).json();
    let gone = resource(stack(&report, "web"), "Gone");
    assert_eq!((&gone["status"], &gone["verdict"]), (&json!("DELETED"), &json!("real")));
}

#[test]
fn drift_is_found_on_a_later_page_and_after_an_empty_one() {
    for empty_pages in [false, true] {
        let last = clean("z").resource(Resource::drifted_queue("Zebra"));
        let sandbox = Sandbox::with_stacks([clean("a"), clean("b"), last]);
        sandbox.aws.set_limits(Limits { page_size: 2, empty_pages, ..Limits::default() });
        let report = sandbox.run(SCAN).exits(1).json();
        assert_eq!(names(&report), ["a", "b", "z"]);
        assert_eq!(resource(stack(&report, "z"), "Zebra")["differences"][0]["actual"], "50");
    }
}

#[test]
fn drift_in_a_nested_stack_is_found_through_its_parent() {
    let sandbox = Sandbox::with_stacks([clean("web").nested(drifted("Data")), clean("other")]);
    let report = sandbox.run("scan --format json --stack web").exits(1).json();
    let [parent, child] = names(&report)[..] else { panic!("{report:#}") };
    assert_eq!(stack(&report, child)["parent_id"], stack(&report, parent)["id"]);
    assert_eq!(stack(&report, child)["status"], "DRIFTED");
}

#[test]
fn a_failed_detection_is_incomplete_and_keeps_its_partial_results() {
    let key = Resource::queue("Key").unreadable("kms:DescribeKey was denied");
    let report = Sandbox::with_stacks([drifted("web").resource(key)]).run(SCAN).exits(2).json();
    let web = stack(&report, "web");
    assert_eq!(report["complete"], false);
    assert_eq!(resource(web, "Orders")["status"], "MODIFIED");
    assert_eq!(resource(web, "Key")["status"], "UNKNOWN");
    assert_eq!(web["coverage"], json!({"checked": 3, "total": 4, "live": 4}));
}

#[test]
fn a_failed_detection_that_says_in_sync_is_not_believed() {
    for style in [ReasonStyle::Json, ReasonStyle::Plain] {
        let web = clean("web").resource(Resource::queue("Key").failing("Internal Failure"));
        let sandbox = Sandbox::with_stacks([web.roll_up("IN_SYNC").reason_style(style)]);
        let report = sandbox.run(SCAN).exits(2).json();
        let web = stack(&report, "web");
        assert_eq!((&web["aws_status"], &web["status"]), (&json!("IN_SYNC"), &json!("UNKNOWN")));
    }
}

#[test]
fn a_modified_resource_beats_a_roll_up_that_says_in_sync() {
    let sandbox = Sandbox::with_stacks([drifted("web").roll_up("IN_SYNC")]);
    let report = sandbox.run(SCAN).exits(1).json();
    let web = stack(&report, "web");
    assert_eq!((&web["aws_status"], &web["status"]), (&json!("IN_SYNC"), &json!("DRIFTED")));
}

#[test]
fn someone_elses_detection_is_waited_for_and_then_one_is_run() {
    let sandbox = Sandbox::with_stacks([clean("web")]);
    sandbox.aws.hold_jobs();
    sandbox.aws.start_foreign_detection("web", Duration::ZERO);
    let scan = sandbox.spawn(SCAN);
    sandbox.wait_for_calls("DetectStackDrift", 1);
    sandbox.aws.set("web", "Queue0", "/DelaySeconds", 9);
    sandbox.aws.release_jobs();
    Ran::of(scan).exits(1).warns("someone else's detection");
    let starts = sandbox.aws.calls_to("DetectStackDrift");
    assert!(starts[0].outcome.is_err() && starts.last().unwrap().outcome.is_ok());
}

#[test]
fn a_stack_whose_rollback_failed_is_checked() {
    let sandbox = Sandbox::with_stacks([drifted("web").status("UPDATE_ROLLBACK_FAILED")]);
    assert_eq!(stack(&sandbox.run(SCAN).exits(1).json(), "web")["status"], "DRIFTED");
}

#[test]
fn a_deployment_in_flight_is_incomplete_and_spoils_no_other_stack() {
    let sandbox = Sandbox::with_stacks([clean("busy").checked(), drifted("web")]);
    sandbox.aws.start_deployment("busy");
    let report = sandbox.run(SCAN).exits(2).json();
    assert!(stack(&report, "busy")["error"].is_string());
    assert_ne!(stack(&report, "busy")["status"], "IN_SYNC");
    assert_eq!(stack(&report, "web")["status"], "DRIFTED");
}

#[test]
fn a_stack_with_nothing_live_is_skipped_and_no_error() {
    let sandbox = Sandbox::with_stacks([clean("dud").status("ROLLBACK_COMPLETE"), clean("web")]);
    assert_eq!(stack(&sandbox.run(SCAN).exits(0).json(), "dud")["status"], "SKIPPED");
}

#[test]
fn a_mistyped_name_is_incomplete_and_the_nearest_is_suggested() {
    let sandbox = Sandbox::with_stacks([clean("payments-prod"), clean("web")]);
    let line = "scan --format json --stack paymnets-prod --stack web";
    assert_fails_plainly(&sandbox, line, ["paymnets-prod", "payments-prod"]);
}

#[test]
fn stacks_are_selected_by_pattern_and_by_tag() {
    let stacks = [clean("pay-a").tag("team", "x"), clean("pay-b"), drifted("web").tag("team", "y")];
    let sandbox = Sandbox::with_stacks(stacks);
    let select = |flags| sandbox.run(&format!("{SCAN} {flags}")).exits(0).json();
    assert_eq!(names(&select("--stack 'pay-*'")), ["pay-a", "pay-b"]);
    assert_eq!(names(&select("--tag team=x")), ["pay-a"]);
    sandbox.run("scan --tag team=nobody").exits(2);
}

#[test]
fn a_denied_listing_names_the_permission() {
    let sandbox = Sandbox::with_stacks([clean("web")]);
    sandbox.aws.deny("ListStacks");
    sandbox.aws.deny("DescribeStacks");
    assert_fails_plainly(&sandbox, SCAN, ["cloudformation:", "Stacks"]);
}

#[test]
fn a_refused_detection_does_not_pass_off_old_results_as_new() {
    let sandbox = Sandbox::with_stacks([clean("web").checked()]);
    sandbox.aws.deny(Denial::of("DetectStackDrift"));
    let report = sandbox.run(SCAN).exits(2).json();
    assert_eq!(stack(&report, "web")["status"], "UNKNOWN");
}

#[test]
fn no_credentials_says_how_to_get_some() {
    let sandbox = Sandbox::empty().without_keys();
    assert_fails_plainly(&sandbox, SCAN, ["No AWS credentials", "aws configure"]);
}

#[test]
fn no_region_says_how_to_name_one() {
    assert_fails_plainly(&Sandbox::empty().without("AWS_REGION"), SCAN, ["region", "--region"]);
}

#[test]
fn an_expired_token_says_how_to_renew_it() {
    let sandbox = Sandbox::with_stacks([clean("web")]);
    sandbox.aws.expire_credentials();
    assert_fails_plainly(&sandbox, SCAN, ["expired", "new keys"]);
}

#[test]
fn a_detection_past_the_timeout_is_incomplete() {
    let sandbox = Sandbox::with_stacks([clean("web")]);
    sandbox.aws.hold_jobs();
    let report = sandbox.run("scan --format json --timeout 0.2").exits(2).json();
    assert!(stack(&report, "web")["error"].is_string());
}

#[test]
fn cached_and_read_only_start_nothing_and_never_checked_is_incomplete() {
    let sandbox = Sandbox::with_stacks([drifted("web").checked(), clean("new")]);
    sandbox.run("scan --cached --stack web").exits(1);
    sandbox.run("--read-only scan --stack web").exits(1).warns("last results");
    let report = sandbox.run("scan --cached --format json").exits(2).json();
    assert_eq!(stack(&report, "new")["status"], "NOT_CHECKED");
    assert!(sandbox.aws.calls().iter().all(|call| !call.action.starts_with("Detect")));
}

#[test]
fn coverage_under_the_minimum_is_incomplete() {
    let sandbox = Sandbox::with_stacks([clean("web").resource(Resource::custom("Seed"))]);
    sandbox.run("scan --min-coverage 66").exits(0);
    sandbox.run("scan --min-coverage 67%").exits(2);
}

#[test]
fn accepted_drift_passes_and_expired_and_unused_rules_are_pointed_out() {
    let sandbox = Sandbox::with_stacks([drifted("web")]);
    let rule = |resource: &str, more: &str| {
        let place = format!("stack = 'web'\nresource = '{resource}'\npath = '/DelaySeconds'");
        format!("format = 1\n[[accept]]\n{place}\nreason = 'tuned'\n{more}")
    };
    sandbox.write("cfndrift.accept.toml", rule("Orders", ""));
    sandbox.run("scan").exits(0);
    sandbox.write("old.toml", rule("Orders", "expires = 2020-01-01"));
    sandbox.run("scan --accept old.toml").exits(1).warns("old.toml").warns("expired");
    sandbox.write("idle.toml", rule("Nothing", ""));
    sandbox.run("scan --accept idle.toml").exits(1).warns("unused");
}

#[test]
fn a_bad_file_fails_before_any_call() {
    let sandbox = Sandbox::with_stacks([clean("web")]);
    sandbox.write("bad", "[[accept");
    for flags in ["--accept bad", "--accept absent", "--since bad", "--output absent/report"] {
        let file = flags.split(' ').next_back().unwrap();
        sandbox.run(&format!("scan {flags}")).exits(2).warns(file);
    }
    assert!(sandbox.aws.calls().is_empty());
}

#[test]
fn the_extension_of_the_output_chooses_the_format() {
    let sandbox = Sandbox::with_stacks([drifted("web")]);
    assert_eq!(sandbox.run("scan --output drift.json").exits(1).warns("drift.json").stdout, "");
    let report: Value = serde_json::from_str(&sandbox.read("drift.json")).unwrap();
    assert_eq!(names(&report), ["web"]);
}

#[test]
fn a_closed_pipe_changes_nothing() {
    let sandbox = Sandbox::with_stacks([drifted("web")]);
    let mut scan = sandbox.spawn("scan");
    drop((scan.stdout.take(), scan.stderr.take()));
    Ran::of(scan).exits(1);
}

#[cfg(unix)]
#[test]
fn an_interrupted_scan_writes_what_it_had_learnt() {
    for name in ["INT", "TERM"] {
        let slow = clean("slow").checked().detection_takes(Duration::from_hours(1));
        let sandbox = Sandbox::with_stacks([drifted("quick"), slow]);
        let scan = sandbox.spawn("scan --output partial.json --log-file log");
        crate::support::wait_until("the quick stack", || {
            sandbox.home().join("log").exists() && sandbox.read("log").contains("finished")
        });
        crate::support::signal(&scan, name);
        Ran::of(scan).exits(130);
        let report: Value = serde_json::from_str(&sandbox.read("partial.json")).unwrap();
        assert_eq!(report["complete"], false);
        assert_eq!(stack(&report, "quick")["status"], "DRIFTED");
        assert_eq!(stack(&report, "slow")["status"], "UNKNOWN");
    }
}
