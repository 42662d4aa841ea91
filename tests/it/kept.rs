//! Findings, episodes and alerts that an ordinary mistake must not lose.

use std::time::Duration;

use cfndrift::internal::aws::clock;
use cfndrift::internal::in_process::Invocation;
use cfndrift::internal::sim::{
    Denial, Fault, Faults, HOME_REGION, Instance, ManualChange, Organization, Resource, Simulator,
    Stack, StackSet,
};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::history::{episodes, nightly, outcomes};
use crate::support::{Ran, Sandbox};

const TOPIC: &str = "arn:aws:sns:eu-west-1:111122223333:drift";
const BY_HAND: &str = "scan --since last.json --output last.json";

fn sandbox() -> Sandbox {
    let app = Stack::new("app")
        .resources([Resource::drifted_queue("Orders"), Resource::queue("Refunds")]);
    Sandbox::with_stacks([app, Stack::new("other").queues(1)])
}

/// Runs an alerting scan, and returns what it sent.
fn alert(sandbox: &Sandbox) -> String {
    let before = sandbox.aws.messages().len();
    sandbox.run(&format!("{BY_HAND} --notify-sns {TOPIC}"));
    sandbox.aws.messages().drain(before..).map(|message| message.body).collect()
}

#[test]
fn a_command_that_reads_nothing_keeps_the_findings_in_its_output() {
    for line in [
        "scan --stack ap",
        "scan --region us-east-1",
        "check ap Orders",
        "check app Order",
        "check app Refunds",
    ] {
        let sandbox = sandbox();
        for file in ["last.json", "last.md"] {
            sandbox.run(&format!("scan --output {file}")).exits(1);
            sandbox.aws.deny("DetectStackResourceDrift");
            sandbox.run(&format!("{line} --output {file}")).exits(2);
            assert!(
                sandbox.read(file).contains("DelaySeconds changed from 5 to 50"),
                "{line} {file}"
            );
        }
        sandbox.run("scan --since last.json --fail-on new").exits(0);
    }
}

#[test]
fn the_history_keeps_its_own_retention_and_all_that_was_imported() {
    let sandbox = sandbox();
    for (days, delay) in [(900, Some(50)), (899, None)] {
        sandbox.write(&format!("nightly/{days}.json"), nightly(days, delay));
    }
    assert_eq!(outcomes(&episodes(&sandbox, "--import nightly")), ["fixed 0"]);
    for flags in ["", "--history-days 3650", ""] {
        sandbox.run(&format!("scan --stack other {flags}")).exits(0);
        assert_eq!(outcomes(&episodes(&sandbox, "")), ["fixed 0"], "{flags}");
    }
}

#[test]
fn times_are_those_of_aws_when_this_machines_clock_is_wrong() {
    let group = Resource::new("Group", "AWS::EC2::SecurityGroup", json!({"VpcId": "vpc-1"}));
    for behind in [SignedDuration::from_mins(4), SignedDuration::from_hours(24 * 730)] {
        let sandbox = Sandbox::with_stacks([
            Stack::new("app").resources([group.clone(), Resource::drifted_queue("Orders")])
        ]);
        sandbox.aws.set_time(Timestamp::now() - behind);
        sandbox.run("scan").exits(1);
        sandbox.aws.fix("app", "Orders");
        let rule =
            json!({"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0"});
        sandbox.aws.manual("app", "Group", ManualChange::AuthorizeIngress(rule));
        sandbox.run("scan").exits(1);
        let all = episodes(&sandbox, "");
        assert_eq!(outcomes(&all), ["open 0", "fixed 0"]);
        let seen_at: Timestamp = all[0]["first_seen_at"].as_str().unwrap().parse().unwrap();
        assert!(seen_at < sandbox.aws.now() + SignedDuration::from_mins(1), "{seen_at}");
    }
}

#[test]
fn each_stand_in_for_aws_has_its_own_history() {
    let (sandbox, other) = (sandbox(), Sandbox::with_stacks([Stack::new("calm").queues(1)]));
    sandbox.run("scan").exits(1);
    let elsewhere = format!("--endpoint-url {}", other.url());
    sandbox.run(&format!("scan {elsewhere}")).exits(0);
    assert_eq!(outcomes(&episodes(&sandbox, "")), ["open 0"]);
    assert_eq!(episodes(&sandbox, &elsewhere).len(), 0);
    assert!(!sandbox.home().join(".local/state/cfndrift/history.db").exists());
}

#[test]
fn a_stack_that_is_created_and_checked_during_a_longer_scan_stays_open() {
    let (sandbox, later) = (Sandbox::with_stacks([Stack::new("slow").queues(1)]), sandbox());
    sandbox.aws.hold_jobs();
    let long_scan = sandbox.spawn("scan --history shared.db");
    sandbox.wait_for_calls("DetectStackDrift", 1);
    sandbox
        .run(&format!("check app Orders --history shared.db --endpoint-url {}", later.url()))
        .exits(1);
    sandbox.aws.release_jobs();
    Ran::of(long_scan).exits(0);
    assert_eq!(outcomes(&episodes(&sandbox, "--history shared.db")), ["open 0"]);
}

#[test]
fn the_findings_of_a_deleted_or_recreated_stack_end_everywhere() {
    for (is_recreated, flags) in
        [(false, ""), (false, "--stack app --allow-missing"), (true, "--tag team=shop")]
    {
        let sandbox =
            Sandbox::with_stacks([Stack::new(if is_recreated { "app" } else { "other" })
                .tag("team", "shop")
                .queues(1)]);
        sandbox.write("old.json", nightly(3, Some(50)));
        sandbox.run("history --import old.json").exits(0);
        let report =
            sandbox.run(&format!("scan --since old.json --format json {flags}")).exits(0).json();
        crate::report::assert_valid(&report);
        assert_eq!([&report["since"]["unverified"], &report["fixed"]], [&json!([]); 2]);
        let sarif = sandbox.run(&format!("scan --since old.json --format sarif {flags}")).json();
        assert_eq!(sarif["runs"][0]["results"], json!([]));
        assert_eq!(outcomes(&episodes(&sandbox, "")), ["removed 0"], "{flags}");
    }
}

#[test]
fn an_old_report_that_is_imported_after_a_scan_does_not_reopen_a_deleted_stack() {
    let sandbox = Sandbox::with_stacks([Stack::new("other").queues(1)]);
    sandbox.run("scan").exits(0);
    sandbox.write("old.json", nightly(3, Some(50)));
    assert_eq!(outcomes(&episodes(&sandbox, "--import old.json")), ["removed 0"]);
}

#[test]
fn a_scan_by_hand_leaves_its_news_for_the_next_alert() {
    let sandbox = sandbox();
    assert!(alert(&sandbox).contains("Orders"));
    sandbox.aws.set("app", "Refunds", "/DelaySeconds", 60);
    sandbox.aws.fix("app", "Orders");
    sandbox.run(&format!("{BY_HAND} --fail-on new")).exits(1);
    sandbox.run(&format!("{BY_HAND} --fail-on new")).exits(0);
    crate::report::assert_valid(&sandbox.read("last.json").parse().unwrap());

    let message = alert(&sandbox);
    let (findings, fixed) = message.split_once("\nFixed\n").expect(&message);
    assert!(findings.contains("Refunds") && fixed.contains("Orders"), "{message}");
    assert!(!sandbox.read("last.json").contains(r#""change": "new""#));
    assert_eq!(alert(&sandbox), "");
}

#[test]
fn an_instance_with_unread_tags_goes_to_a_tag_route() {
    let instance =
        Instance::new("200000000001", HOME_REGION).resource(Resource::drifted_queue("Jobs"));
    let set = StackSet::new("baseline", Stack::new("baseline").resource(Resource::queue("Jobs")))
        .instance(instance);
    let sandbox = Sandbox::new(Organization::new().stack_set(set));
    sandbox.write(
        "routes.toml",
        format!("[[notify]]\nkind = 'sns'\ntopic = '{TOPIC}'\ntag = 'team = identity'"),
    );
    sandbox
        .run("scan --stack-set baseline --no-deep --notify --config routes.toml")
        .exits(1)
        .prints("tag team=identity");
    assert!(sandbox.aws.messages()[0].body.contains("Jobs"));
}

#[test]
fn a_stack_that_becomes_wholly_unreadable_sends_that_error_and_nothing_else() {
    let sandbox = sandbox();
    sandbox.aws.set_unreadable("app", "Refunds", Some("Access denied."));
    assert!(alert(&sandbox).contains("Refunds"));
    for action in ["DetectStackDrift", "DescribeStackResourceDrifts"] {
        sandbox.aws.deny(cfndrift::internal::sim::Denial::of(action).on("app"));
    }
    let message = alert(&sandbox);
    assert!(message.contains("is denied") && !message.contains("\nFindings\n"), "{message}");
    assert_eq!(alert(&sandbox), "");
    sandbox.aws.allow_everything();
    assert_eq!(alert(&sandbox), "");
}

#[test]
fn an_alert_from_the_demo_says_so() {
    Sandbox::empty()
        .run("scan --demo --cached --stack payments-prod --notify-slack --dry-run")
        .prints("cfndrift (demo, not real): ");
}

#[test]
fn a_narrowed_scan_carries_the_other_stacks_findings_and_says_nothing_of_them() {
    let sandbox = sandbox();
    sandbox.write(
        "cfndrift.accept.toml",
        "format = 1\n[[accept]]\nstack = 'app'\npath = '/Tags/*'\nreason = 'fine'",
    );
    sandbox.run(BY_HAND).exits(1);
    let ran = sandbox.run("scan --stack other --since last.json").exits(0);
    assert!(!["Orders", "unused"].iter().any(|word| format!("{ran:?}").contains(word)), "{ran:?}");
    sandbox.run(&format!("{BY_HAND} --stack other")).exits(0);
    sandbox.run(&format!("{BY_HAND} --fail-on new")).exits(0);
}

#[test]
fn sarif_is_discarded_only_if_nothing_was_checked() {
    let sandbox = sandbox();
    let is_successful = || -> Value {
        sandbox.run("scan --format sarif").exits(2).json()["runs"][0]["invocations"][0]["executionSuccessful"].clone()
    };
    sandbox.aws.set_unreadable("app", "Refunds", Some("Access denied."));
    assert_eq!(is_successful(), true);
    sandbox.aws.deny("ListStacks");
    assert_eq!(is_successful(), false);
}

/// The clock is simulated.
#[tokio::test(start_paused = true)]
async fn on_a_dead_network_the_waits_overlap() {
    let folder = tempfile::TempDir::new().unwrap();
    let [config, output] =
        ["config.toml", "report.json"].map(|name| folder.path().join(name).display().to_string());
    std::fs::write(&config, "").unwrap();
    let line = format!(
        "scan --no-history --region eu-west-1,us-east-1,us-west-2 --notify-sns {TOPIC} --publish-metrics"
    );
    let words: Vec<_> = line.split(' ').chain(["--config", &config, "--output", &output]).collect();
    let aws = Simulator::new(Organization::new()).with_faults(Faults::new(0, 1.0, &[Fault::Hang]));
    clock::set(aws.now());
    let scan = Invocation::parse(&words).unwrap();
    let (code, printed) =
        tokio::time::timeout(Duration::from_secs(90), scan.run(&aws)).await.unwrap();
    assert_eq!(code, 2, "{printed:?}");
}

#[test]
fn a_selection_with_one_wrong_name_keeps_the_findings_in_its_output() {
    let sandbox = sandbox();
    sandbox.run("scan --output whole.json").exits(1);
    for line in [
        "scan --stack ap --stack other",
        "scan --allow-missing --stack app,other",
        "open whole.json --stack ap",
        "open whole.json --tag team=none",
    ] {
        sandbox.write("last.json", sandbox.read("whole.json"));
        sandbox.run(&format!("{line} --output last.json")).exits(2);
        assert!(sandbox.read("last.json").contains("DelaySeconds changed"), "{line}");
    }
}

#[test]
fn a_scan_that_replaces_the_report_leaves_its_news_for_the_next_alert() {
    let sandbox = sandbox();
    assert!(alert(&sandbox).contains("Orders"));
    sandbox.aws.set("app", "Refunds", "/DelaySeconds", 60);
    sandbox.run("scan --output last.json").exits(1);
    let message = alert(&sandbox);
    assert!(message.contains("Refunds") && !message.contains("Orders"), "{message}");
    assert_eq!(alert(&sandbox), "");
}

#[test]
fn each_finding_that_cannot_be_verified_is_announced_once_as_such() {
    let role = Resource::new("Role", "AWS::IAM::Role", json!({}));
    let sandbox =
        Sandbox::with_stacks([Stack::new("app").resource(role), Stack::new("other").queues(1)]);
    for action in ["ListStackResources", "GetTemplate"] {
        sandbox.aws.deny(Denial::of(action).on("other"));
    }
    for (name, action) in [("first", "*"), ("second", "iam:*")] {
        let document =
            json!({"Statement": [{"Effect": "Allow", "Action": action, "Resource": "*"}]});
        sandbox.aws.manual("app", "Role", ManualChange::PutInlinePolicy(name.into(), document));
        let message = alert(&sandbox);
        assert!(message.contains(name) && message.contains("not verified"), "{message}");
        assert_eq!(message.contains("first"), name == "first", "{message}");
        assert_eq!(alert(&sandbox), "");
    }
}
