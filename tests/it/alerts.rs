//! Metrics and messages, from the real program through the real SDK to the simulator.

use cfndrift::internal::sim::{HOME_REGION, Resource, Stack};
use serde_json::Value;

use crate::support::Sandbox;

const TOPIC: &str = "arn:aws:sns:us-west-2:111122223333:drift";

fn sandbox() -> Sandbox {
    let app = Stack::new("app").checked().resource(Resource::drifted_queue("Orders"));
    Sandbox::with_stacks([
        app.resource(Resource::custom("Seed")),
        Stack::new("quiet").checked().queues(1),
    ])
}

fn scheduled() -> String {
    format!("scan --cached --since latest.json --output latest.json --notify-sns {TOPIC}")
}

fn latest(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("latest.json")).unwrap()
}

fn metrics(sandbox: &Sandbox) -> Vec<String> {
    let metrics = sandbox.aws.metrics().into_iter().map(|metric| {
        assert_eq!((&*metric.namespace, &*metric.region), ("cfndrift", HOME_REGION));
        let subject = metric.dimensions.get("StackName").map_or("total", String::as_str);
        format!("{} {subject} {}", metric.name, metric.value)
    });
    metrics.collect()
}

#[test]
fn the_metrics_arrive_with_their_zeros() {
    let sandbox = sandbox();
    sandbox.run("scan --cached --publish-metrics").exits(1);
    let expected = [
        "DriftedStackResourceCount total 1",
        "UncheckedResourceCount total 1",
        "FailedCheckCount total 0",
        "DriftedStackResourceCount app 1",
        "DriftedStackResourceCount quiet 0",
    ];
    assert_eq!(metrics(&sandbox), expected);
    sandbox.run("scan --cached --publish-metrics=totals").exits(1);
    assert_eq!(metrics(&sandbox)[expected.len()..], expected[..3]);
}

#[test]
fn the_message_arrives_once_in_the_topics_region() {
    let sandbox = sandbox();
    sandbox.run(&scheduled()).exits(1);
    sandbox.run(&scheduled()).exits(1);
    let [message] = &sandbox.aws.messages()[..] else { panic!("{:?}", sandbox.aws.messages()) };
    assert_eq!((&*message.topic_arn, &*message.region), (TOPIC, "us-west-2"));
    assert!(message.subject.as_ref().unwrap().starts_with("cfndrift: 1 new finding"));
    assert!(message.body.contains("/DelaySeconds") && message.body.contains("+ 50"), "{message:?}");
    assert_eq!(latest(&sandbox)["alert"]["delivered"], true);
}

#[test]
fn a_refused_message_exits_2_writes_the_report_and_is_sent_next_time() {
    let sandbox = sandbox();
    sandbox.aws.deny("Publish");
    sandbox.run(&format!("{} --publish-metrics", scheduled())).exits(2).warns("sns:Publish");
    assert_eq!(latest(&sandbox)["alert"]["delivered"], false);
    assert!(metrics(&sandbox).contains(&"FailedCheckCount total 1".to_owned()));
    sandbox.run("open latest.json --format text").exits(2).prints("not delivered");

    sandbox.aws.allow_everything();
    sandbox.run(&scheduled()).exits(1);
    assert!(sandbox.aws.messages()[0].body.contains("/DelaySeconds"));
}

#[test]
fn refused_metrics_exit_2_and_do_not_hold_up_the_message() {
    let sandbox = sandbox();
    sandbox.aws.deny("PutMetricData");
    sandbox.run(&format!("{} --publish-metrics", scheduled())).exits(2);
    assert_eq!(latest(&sandbox)["errors"][0]["scope"], "CloudWatch");
    assert_eq!(sandbox.aws.messages().len(), 1);
}

#[test]
fn a_scan_that_cannot_list_says_so_and_forgets_nothing() {
    let sandbox = sandbox();
    sandbox.run(&scheduled()).exits(1);
    sandbox.aws.deny("ListStacks");
    sandbox.aws.deny("DescribeStacks");
    sandbox.run(&scheduled()).exits(2);
    assert_eq!(latest(&sandbox)["fixed"], serde_json::json!([]));
    sandbox.aws.allow_everything();
    sandbox.run(&scheduled()).exits(1);
    let subjects: Vec<_> = sandbox.aws.messages().into_iter().filter_map(|it| it.subject).collect();
    assert_eq!(subjects[1..], ["cfndrift: 1 new error"]);
}

#[cfg(unix)]
#[test]
fn an_interrupted_scan_sends_nothing_and_owes_its_alert() {
    let sandbox = sandbox();
    sandbox.aws.hold_jobs();
    let scan =
        sandbox.spawn(&format!("scan --output latest.json --notify-sns {TOPIC} --publish-metrics"));
    sandbox.wait_for_calls("DetectStackDrift", 1);
    crate::support::signal(&scan, "TERM");
    crate::support::Ran::of(scan).exits(130);
    assert_eq!(latest(&sandbox)["alert"]["delivered"], false);
    assert!(sandbox.aws.messages().is_empty() && sandbox.aws.metrics().is_empty());
}

#[test]
fn a_topic_that_is_not_an_arn_is_refused_before_any_call() {
    let sandbox = sandbox();
    sandbox.run("scan --notify-sns drift").exits(2).warns("the topic's ARN");
    assert!(sandbox.aws.calls().is_empty());
}
