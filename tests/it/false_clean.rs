//! Ways in which an answer could look clean, or fixed, without the evidence for it.

use std::time::Duration;

use cfndrift::internal::sim::{
    HOME_REGION, Instance, MEMBER_ROLE, Organization, Resource, Stack, StackSet,
};
use serde_json::{Value, json};

use crate::support::{Sandbox, resource, stack};

const MINUTE: Duration = Duration::from_secs(60);

fn record(logical_id: &str, status: &str) -> Value {
    json!({"LogicalResourceId": logical_id, "ResourceType": "AWS::DynamoDB::Table", "StackResourceDriftStatus": status})
}

#[test]
fn checks_of_other_resources_fix_nothing() {
    let resources = [Resource::drifted_queue("Orders"), Resource::queue("A"), Resource::queue("B")];
    let sandbox = Sandbox::with_stacks([Stack::new("app").resources(resources)]);
    sandbox.run("scan --output scan.json").exits(1);
    sandbox.run("check app A --output c1.json").exits(0);
    sandbox.run("check app B --output c2.json").exits(0);
    let open =
        |format| sandbox.run(&format!("open c1.json c2.json --since scan.json --format {format}"));
    let report = open("json").exits(2).json();
    assert_eq!(report["fixed"], json!([]));
    assert_eq!(report["since"]["unverified"][0]["logical_id"], "Orders");
    let app = stack(&report, "app");
    assert_eq!((&app["status"], &app["coverage"]), (&json!("DRIFTED"), &Value::Null));
    assert!(!open("asff").stdout.contains("ARCHIVED"));
    sandbox.run("open c1.json c2.json scan.json --format json").exits(1);
}

#[test]
fn check_on_a_nested_stack_checks_all_that_is_in_it() {
    let inner = Stack::new("Inner").resource(Resource::drifted_queue("Orders"));
    let sandbox = Sandbox::with_stacks([
        Stack::new("app").nested(Stack::new("Child").queues(1).nested(inner))
    ]);
    for name in ["app".to_owned(), sandbox.aws.stack_id("app")] {
        sandbox.run(&format!("check {name} Child")).exits(1).prints("DelaySeconds");
    }
}

#[test]
fn a_stack_named_by_its_arn_has_its_nested_stacks_found() {
    let sandbox =
        Sandbox::with_stacks([Stack::new("app").queues(1).nested(Stack::new("Child").queues(1))]);
    sandbox.run("scan").exits(0);
    sandbox.run(&format!("undo {}", sandbox.aws.stack_id("app"))).exits(0);
}

#[test]
fn a_nested_stack_that_cannot_be_found_is_incomplete() {
    let arn = format!("arn:aws:cloudformation:{HOME_REGION}:111122223333:stack/gone/1");
    let child = Resource::new("Child", "AWS::CloudFormation::Stack", json!({})).physical_id(&arn);
    let sandbox = Sandbox::with_stacks([Stack::new("app").queues(1).resource(child.unsupported())]);
    let report = sandbox.run("scan --format json").exits(2).json();
    assert_eq!(stack(&report, "app")["status"], "UNKNOWN");
}

#[test]
fn cached_results_from_before_a_deployment_are_incomplete_and_stay_so_when_reopened() {
    let updated = Resource::drifted_queue("Orders").updated_ago(MINUTE);
    let sandbox = Sandbox::with_stacks([
        Stack::new("part").queues(1).resource(Resource::queue("New").updated_ago(MINUTE)).checked(),
        Stack::new("whole").queues(1).checked().updated_ago(MINUTE),
        Stack::new("drifted").resource(updated).checked(),
    ]);
    for name in ["part", "whole"] {
        let report = sandbox.run(&format!("scan --cached --stack {name} --format json")).exits(2);
        assert_eq!(stack(&report.json(), name)["status"], "NOT_CHECKED");
        sandbox.run_with_input("open - --format text", &report.stdout).exits(2).prints("OUTDATED");
    }
    let saved = sandbox.run("scan --cached --stack drifted --format json").exits(2).stdout;
    let reopened = sandbox.run_with_input("open - --format json", saved).exits(2).json();
    let orders = resource(stack(&reopened, "drifted"), "Orders");
    assert_eq!(orders["gap"]["kind"], "changed_since_check");
    assert!(orders["updated_at"].is_string());
    sandbox.run("scan --stack part --stack whole").exits(0);
}

#[test]
fn records_without_a_stack_id_never_replace_one_another() {
    let sandbox = Sandbox::empty();
    let page = |status| json!({"StackResourceDrifts": [record("Table", status)]});
    for [first, second] in [["IN_SYNC", "DELETED"], ["DELETED", "IN_SYNC"]] {
        let input = format!("{} {}", page(first), page(second));
        let report = sandbox.run_with_input("open - --format json", input).exits(1).json();
        assert_eq!(report["stacks"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn an_empty_list_beside_a_clean_stack_is_incomplete() {
    let sandbox = Sandbox::empty();
    sandbox.write("clean.json", json!([record("Table", "IN_SYNC")]).to_string());
    sandbox.run("open clean.json --format text").exits(0);
    for empty in ["[]", r#"{"StackResourceDrifts": []}"#] {
        sandbox.write("empty.json", empty);
        sandbox.run("open clean.json empty.json --format text").exits(2).prints("empty.json");
    }
}

#[test]
fn a_resource_without_a_compared_property_says_so() {
    let mut empty = record("Table", "IN_SYNC");
    (empty["ExpectedProperties"], empty["ActualProperties"]) = ("{}".into(), "{}".into());
    let ran = Sandbox::empty().run_with_input("open - --format text", empty.to_string());
    ran.exits(0).prints("No property was compared for Table");
}

#[test]
fn the_record_of_a_removed_resource_is_only_a_note() {
    let removed = Resource::drifted_queue("Old").removed_since_check();
    let sandbox = Sandbox::with_stacks([Stack::new("app")
        .queues(1)
        .resource(removed)
        .checked()
        .roll_up("DRIFTED")]);
    for command in ["scan --cached", "scan"] {
        let report = sandbox.run(&format!("{command} --format json")).exits(0).json();
        assert_eq!(stack(&report, "app")["coverage"], json!({"checked": 1, "total": 1, "live": 1}));
        assert!(report["notes"][0].as_str().unwrap().contains("old record of Old"), "{report}");
    }
}

#[test]
fn a_stack_set_rule_applies_to_an_instance_named_by_its_arn() {
    let account = "444455556666";
    let instance = Instance::new(account, HOME_REGION).resource(Resource::drifted_queue("Queue1"));
    let set = StackSet::new("baseline", Stack::new("baseline").queues(1)).instance(instance);
    let sandbox = Sandbox::new(Organization::new().stack_set(set));
    let arn = sandbox.aws.instance_stack_id("baseline", account, HOME_REGION);
    let run =
        |command: &str| sandbox.run(&format!("{command} {arn} Queue1 --member-role {MEMBER_ROLE}"));
    run("check").exits(1);
    let rule =
        "format = 1\n[[accept]]\nstack_set = 'baseline'\npath = '/DelaySeconds'\nreason = 'ok'";
    sandbox.write("cfndrift.accept.toml", rule);
    run("check").exits(0);
    assert_eq!(run("undo").exits(0).stdout, "");
}

#[test]
fn a_rule_for_an_unreadable_resource_does_not_accept_a_failed_call() {
    let sandbox = Sandbox::with_stacks([Stack::new("app").queues(1).checked()]);
    let rule = "format = 1\n[[accept]]\nresource = 'Queue0'\nstatus = 'UNKNOWN'\nreason = 'ok'";
    sandbox.write("cfndrift.accept.toml", rule);
    sandbox.aws.deny("DetectStackResourceDrift");
    let report = sandbox.run("check app Queue0 --format json").exits(2).json();
    assert_eq!(resource(stack(&report, "app"), "Queue0")["gap"]["kind"], "check_failed");
}

#[test]
fn the_last_line_of_a_clean_report_counts_what_was_not_checked() {
    let custom = [Resource::custom("A"), Resource::custom("B")];
    let sandbox = Sandbox::with_stacks([Stack::new("app").queues(3).resources(custom)]);
    let report = sandbox.run("scan").exits(0).stdout;
    assert!(
        report.ends_with("No drift in the 3 resources checked; 2 were not checked.\n"),
        "{report}"
    );
}
