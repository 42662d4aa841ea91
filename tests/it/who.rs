//! `cfndrift who` finds the call behind a change, or says why it cannot.

use std::time::Duration;

use cfndrift::internal::sim::{IndexedBy, Resource, Stack, TrailEvent, Via};
use serde_json::json;

use crate::support::Sandbox;

fn hours(count: u64) -> Duration {
    Duration::from_hours(count)
}

fn sandbox(resource: Resource) -> Sandbox {
    Sandbox::with_stacks([Stack::new("shop")
        .updated_ago(hours(48))
        .checked()
        .resource(resource.updated_ago(hours(48)))])
}

fn delaying(seconds: &str, age: u64) -> TrailEvent {
    let request =
        json!({ "queueUrl": { "Ref": "Orders" }, "attributes": { "DelaySeconds": seconds } });
    TrailEvent::new("SetQueueAttributes", hours(age), request)
}

#[test]
fn the_call_that_set_the_value_comes_first_and_reads_and_failures_not_at_all() {
    let by_stack = Via::Service("cloudformation.amazonaws.com".to_owned());
    let queue = Resource::drifted_queue("Orders")
        .event(delaying("9", 1).by("Admin/later"))
        .event(delaying("50", 2).by("Admin/refused").failed("AccessDenied"))
        .event(TrailEvent::new("GetQueueAttributes", hours(3), json!({})).by("Admin/reader"))
        .event(delaying("50", 4).by("Admin/oncall").via(Via::Cli).indexed_by(IndexedBy::Arn))
        .event(delaying("5", 47).by("ci-deploy").via(by_stack))
        .event(delaying("50", 100).by("Admin/earlier"));
    let page = sandbox(queue).run("who shop Orders").exits(0).prints("CLI at 203.0.113.").stdout;
    let order = [
        "Candidates since",
        "oncall (role Admin)",
        "later (",
        "before it",
        "earlier (",
        "CloudFormation's own",
        "ci-deploy",
    ];
    assert!(order.map(|text| page.find(text).unwrap()).is_sorted(), "{page}");
    assert!(!page.contains("refused") && !page.contains("reader"), "{page}");
}

#[test]
fn a_call_that_cloudtrail_did_not_index_is_found_by_its_parameters() {
    let other = json!({ "queueUrl": "https://sqs.eu-west-1.amazonaws.com/111122223333/other" });
    let queue = Resource::drifted_queue("Orders")
        .event(delaying("50", 4).indexed_by(IndexedBy::Nothing))
        .event(TrailEvent::new("PurgeQueue", hours(1), other).indexed_by(IndexedBy::Nothing));
    let sandbox = sandbox(queue);
    let page = sandbox.run("who shop Orders").exits(0).prints("oncall (role Admin) called").stdout;
    assert!(!page.contains("PurgeQueue"), "{page}");
    assert!(sandbox.aws.calls_to("LookupEvents").iter().all(|call| !call.throttled));
}

#[test]
fn a_global_services_events_are_read_in_us_east_1() {
    let deletion = TrailEvent::new("DeleteRole", hours(1), json!({ "roleName": { "Ref": "Api" } }));
    let sandbox =
        sandbox(Resource::new("Api", "AWS::IAM::Role", json!({})).deleted().event(deletion));
    sandbox.run("who shop Api").exits(0).prints("called DeleteRole").prints("region=us-east-1");
    assert!(sandbox.aws.calls_to("LookupEvents").iter().all(|call| call.region == "us-east-1"));
}

#[test]
fn a_member_accounts_events_are_read_in_that_account() {
    let queue = Resource::drifted_queue("Orders").event(delaying("50", 4));
    let sandbox = Sandbox::with_stacks([Stack::new("shop")
        .in_account("444455556666")
        .checked()
        .resource(queue)]);
    let line = format!("who {} Orders --member-role DriftReader", sandbox.aws.stack_id("shop"));
    sandbox.run(&line).exits(0).prints("oncall (role Admin) called");
}

#[test]
fn without_events_or_permission_it_says_why_and_links_to_the_console() {
    let (sandbox, link) =
        (sandbox(Resource::drifted_queue("Orders")), "/cloudtrailv2/home?region=eu-west-1");
    sandbox.run("who shop Orders").exits(0).prints("shows no change").prints(link);
    sandbox.aws.deny("LookupEvents");
    let ran = sandbox.run("who shop Orders").exits(2).prints(link);
    assert!(!ran.warns("cloudtrail:LookupEvents is denied").stdout.contains("shows no change"));
    sandbox.run("who shop Order").exits(2).warns("Did you mean Orders?");
}
