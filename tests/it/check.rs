//! `cfndrift check`.

use cfndrift::internal::sim::{Resource, Stack};

use crate::support::{Ran, Sandbox, resource, stack};

const RECHECK: &str = "DetectStackResourceDrift";

fn sandbox() -> Sandbox {
    Sandbox::with_stacks([Stack::new("payments").checked().resources([
        Resource::drifted_queue("Orders"),
        Resource::queue("Refunds"),
        Resource::queue("Key").unreadable("kms:DescribeKey was denied"),
        Resource::custom("Seed"),
    ])])
}

#[test]
fn one_call_answers_for_that_resource_alone() {
    let sandbox = sandbox();
    let report = sandbox.run("check payments Orders --format json").exits(1).json();
    let payments = stack(&report, "payments");
    assert_eq!(payments["resources"].as_array().unwrap().len(), 1);
    assert_eq!(resource(payments, "Orders")["differences"][0]["path"], "/DelaySeconds");
    assert_eq!(sandbox.aws.calls_to(RECHECK).len(), 1);
    assert!(sandbox.aws.calls_to("DetectStackDrift").is_empty());
    sandbox.run("check payments Refunds").exits(0);
}

#[test]
fn a_fix_shows_as_a_transition() {
    let sandbox = sandbox();
    sandbox.aws.fix("payments", "Orders");
    sandbox.run("check payments Orders").exits(0).prints("MODIFIED → IN_SYNC");
}

#[test]
fn a_resource_in_sync_passes_in_a_stack_that_was_never_checked() {
    let sandbox = Sandbox::with_stacks([Stack::new("new").queues(3)]);
    sandbox.run(&format!("check {} Queue1", sandbox.aws.stack_id("new"))).exits(0);
}

#[test]
fn a_type_that_aws_never_checks_exits_2() {
    let sandbox = sandbox();
    let ran = sandbox.run("check payments Seed --wait").exits(2).prints("Seed was not checked");
    assert!(!ran.stdout.contains('✓'), "{ran:?}");
    let report = sandbox.run("check payments Seed --format json").exits(2).json();
    assert_eq!(resource(stack(&report, "payments"), "Seed")["gap"]["kind"], "unsupported");
}

#[test]
fn a_stack_in_mid_deployment_is_an_error_that_keeps_the_roll_up() {
    let sandbox = sandbox();
    sandbox.aws.start_deployment("payments");
    let report = sandbox.run("check payments Refunds --format json").exits(2).json();
    assert_eq!(stack(&report, "payments")["aws_status"], "DRIFTED");
}

#[test]
fn what_could_not_be_checked_never_passes() {
    let sandbox = sandbox();
    sandbox.run("check payments Key").exits(2).prints("kms:DescribeKey");
    sandbox.aws.deny(RECHECK);
    sandbox.run("check payments Refunds --wait").exits(2).warns(RECHECK);
}

#[test]
fn wait_repeats_until_the_fix() {
    let sandbox = sandbox();
    let check = sandbox.spawn("check payments Orders --wait");
    sandbox.wait_for_calls(RECHECK, 2);
    sandbox.aws.fix("payments", "Orders");
    Ran::of(check).exits(0).warns("Orders is MODIFIED");
}

#[test]
fn wait_outlasts_a_deployment() {
    let sandbox = sandbox();
    sandbox.aws.start_deployment("payments");
    let check = sandbox.spawn("check payments Refunds --wait");
    sandbox.wait_for_calls(RECHECK, 1);
    sandbox.aws.finish_deployment("payments");
    Ran::of(check).exits(0);
}

#[test]
fn drift_that_outlasts_the_timeout_is_drift() {
    sandbox().run("check payments Orders --wait --timeout 0.2").exits(1).warns("Gave up");
}

#[test]
fn mistyped_names_get_the_nearest() {
    let sandbox = sandbox();
    sandbox.run("check paymnets Orders").exits(2).warns("payments");
    let ran = sandbox.run("check payments orders --format json").exits(2).warns("mean Orders?");
    assert_eq!(ran.json()["complete"], false);
    assert!(sandbox.aws.calls_to(RECHECK).is_empty());
}

#[test]
fn read_only_refuses_and_says_what_to_run_instead() {
    let sandbox = sandbox();
    sandbox.run("check payments Orders --read-only").exits(2).warns("scan --cached");
    assert!(sandbox.aws.calls_to(RECHECK).is_empty());
}

#[cfg(unix)]
#[test]
fn ctrl_c_during_a_wait_reports_the_last_answer() {
    let sandbox = sandbox();
    let check = sandbox.spawn("check payments Orders --wait");
    sandbox.wait_for_calls(RECHECK, 2);
    crate::support::signal(&check, "INT");
    Ran::of(check).exits(130).prints("DelaySeconds");
}
