//! `cfndrift undo` prints commands and runs none. `commands.txt` holds one of every kind.

mod safety;

use std::time::Duration;

use cfndrift::internal::fix::{Inquiry, PageOptions};
use cfndrift::internal::report::Snapshot;
use cfndrift::internal::sim::{Instance, Organization, Resource, Stack, StackSet};
use serde_json::json;

use crate::support::{Ran, Sandbox};

/// The lines of a script that a shell would run, and that change something.
pub fn commands(ran: &Ran) -> Vec<&str> {
    ran.stdout.lines().filter(|line| line.starts_with(['a', '('])).collect()
}

fn shop() -> Stack {
    Stack::new("shop").checked().resources([
        Resource::drifted_queue("Orders"),
        Resource::queue("Gone").deleted(),
        Resource::queue("Calm"),
    ])
}

#[test]
fn commands_go_to_stdout_and_what_has_none_to_stderr() {
    let sandbox = Sandbox::with_stacks([shop()]);
    let url = sandbox.aws.physical_id("shop", "Orders");
    let command = format!(
        r#"aws sqs set-queue-attributes --queue-url {url} --attributes '{{"DelaySeconds":"5"}}'"#
    );
    let script = sandbox.run("undo shop").exits(0).warns("Gone: it was deleted").stdout;
    assert!(script.starts_with("# The script covers 1 of 2 findings.\n"), "{script}");
    assert!(
        script.ends_with(&format!(
            "# Orders: Set DelaySeconds back to 5\n{command} --region eu-west-1\n"
        )),
        "{script}"
    );
    assert_eq!(sandbox.run("undo shop Calm").exits(0).warns("nothing to undo").stdout, "");
}

#[test]
fn a_comment_holds_nothing_that_a_shell_would_run() {
    let tags = json!({ "Tags": [{ "Key": "a", "Value": "b" }] });
    let queue = Resource::new("Orders", "AWS::SQS::Queue", tags)
        .set("/Tags/-", json!({ "Key": "$(id)\n'", "Value": "b" }));
    let sandbox = Sandbox::with_stacks([Stack::new("shop").checked().resource(queue)]);
    sandbox
        .run("undo shop")
        .exits(0)
        .prints("# Orders: Remove the tag __id___\naws sqs untag-queue");
}

#[test]
fn a_command_names_the_profile_that_found_the_stack() {
    let sandbox = Sandbox::with_stacks([shop()]);
    sandbox.write(
        ".aws/credentials",
        "[prod]\naws_access_key_id=AKIADUMMY\naws_secret_access_key=dummy\n",
    );
    sandbox.run("undo shop --profile prod").exits(0).prints("--profile prod --region eu-west-1\n");
}

#[test]
fn a_command_for_a_stand_in_never_goes_to_the_real_aws() {
    let sandbox = Sandbox::with_stacks([shop()]);
    let endpoint = format!("--endpoint-url {}", sandbox.url());
    sandbox.run(&format!("undo shop {endpoint}")).exits(0).prints(&format!("{endpoint}\n"));
    sandbox.run("undo payments-prod --demo").exits(0).prints("--profile cfndrift-demo ");
}

#[test]
fn a_member_account_without_a_profile_gets_the_way_to_make_one() {
    let sandbox = Sandbox::with_stacks([shop().in_account("444455556666")]);
    let ran =
        sandbox.run(&format!("undo {} --member-role DriftReader", sandbox.aws.stack_id("shop")));
    ran.exits(0).prints("--profile 444455556666 ").warns("aws configure set role_arn");
}

const ACCOUNTS: [&str; 3] = ["444455556666", "555566667777", "666677778888"];

/// The queue has drifted in the first two accounts, and is deleted in the third.
fn baseline() -> Sandbox {
    let instance = |account, resource| Instance::new(account, "eu-west-1").resource(resource);
    let delayed = || Resource::declared("Queue0").set("/DelaySeconds", 50);
    let set = StackSet::new("baseline", Stack::new("baseline").queues(1)).checked().instances([
        instance(ACCOUNTS[0], delayed()),
        instance(ACCOUNTS[1], delayed()),
        instance(ACCOUNTS[2], Resource::declared("Queue0").deleted()),
    ]);
    Sandbox::new(Organization::new().stack_set(set))
}

#[test]
fn a_stack_set_gets_one_script_with_a_profile_for_each_account() {
    let sandbox = baseline();
    for access in ["--no-deep", "--member-role DriftReader", "Queue0 --no-deep"] {
        let ran = sandbox.run(&format!("undo --stack-set baseline {access}")).exits(0);
        let ran = ran.prints("covers 2 of 3 findings, in 2 accounts");
        let ran = ran.warns("Queue0 in 666677778888/eu-west-1").warns("for account in 4444");
        let commands: Vec<_> = ran.stdout.lines().filter(|it| it.starts_with("aws ")).collect();
        assert_eq!(commands.len(), 2, "{ran:?}");
        for (command, account) in commands.iter().zip(ACCOUNTS) {
            assert!(command.contains(&format!("/{account}/")), "{command}");
            assert!(command.ends_with(&format!("--profile {account} --region eu-west-1")));
        }
    }
    assert_eq!(sandbox.aws.calls_to("DetectStackSetDrift").len(), 3);
}

#[test]
fn a_stack_set_that_cannot_be_read_is_not_taken_for_one_without_drift() {
    let sandbox = baseline();
    sandbox.run("undo --stack-set baselin").exits(2).warns("baseline");
    sandbox.run("undo --stack-set baseline Queue9").exits(2).warns("Queue9");
    sandbox.run("undo").exits(2).warns("--stack-set");
    sandbox.aws.deny("ListStackInstanceResourceDrifts");
    let ran = sandbox.run("undo --stack-set baseline").exits(2).warns("3 of 3 instances");
    assert!(!ran.stderr.contains("nothing to undo"), "{ran:?}");
}

#[test]
fn the_command_to_check_again_runs_as_printed() {
    let sandbox = baseline();
    let instance = sandbox.aws.instance_stack_id("baseline", ACCOUNTS[0], "eu-west-1");
    for line in [
        format!("undo {instance} --member-role DriftReader"),
        "undo --stack-set baseline --no-deep".to_owned(),
        "undo payments-prod --demo".to_owned(),
    ] {
        let stderr = sandbox.run(&format!("{line} --cached")).exits(0).stderr;
        let suggested = stderr.lines().find_map(|it| it.split_once("To check again: cfndrift "));
        sandbox.run(suggested.expect(&stderr).1).exits(1).prints("DelaySeconds");
    }
}

#[test]
fn a_command_for_a_stack_deployed_since_its_check_needs_a_new_check() {
    let sandbox = Sandbox::with_stacks([shop().updated_ago(Duration::from_mins(5))]);
    let ran = sandbox
        .run("undo shop Orders --cached")
        .exits(2)
        .prints("NOT RUN: The stack was deployed after");
    assert_eq!(commands(&ran), [""; 0]);
    assert_eq!(commands(&sandbox.run("undo shop Orders").exits(0)).len(), 1);
}

#[test]
fn a_reopened_report_offers_no_outdated_undo_unmarked() {
    let minute = Duration::from_mins(1);
    let redeployed = Resource::drifted_queue("Redeployed").updated_ago(minute);
    let sandbox = Sandbox::with_stacks([shop().resource(redeployed).updated_ago(minute)]);
    let report = sandbox.run("scan --cached --format json").exits(2).stdout;
    let assessment = Snapshot::parse("saved.json", report.as_bytes()).unwrap().assessment;
    let stack = assessment.stacks().next().unwrap();
    let page = |logical_id| {
        let (inquiry, _) = Inquiry::fix_options(stack, stack.resource(logical_id).unwrap());
        inquiry
            .page(&assessment, PageOptions { offline: true, ..PageOptions::default() })
            .to_text(200)
    };
    let (marked, refused) = (page("Orders"), page("Redeployed"));
    assert!(
        marked.contains("deployed after the check") && marked.contains("# aws sqs"),
        "{marked}"
    );
    assert!(
        refused.contains("deployed since the check") && !refused.contains("aws sqs"),
        "{refused}"
    );
}
