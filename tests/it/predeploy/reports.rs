//! The output of `predeploy`, and the history after a deployment.

use std::time::Duration;

use cfndrift::internal::sim::{Deployment, Resource, TrailEvent};
use serde_json::json;

use super::{Case, SHOP, shop};
use crate::support::wait_until;

const NEW_DELAY: (&str, &str) = ("dev: {Delay: 1}", "dev: {Delay: 7}");

fn with_author() -> Case {
    let request = json!({"queueUrl": {"Ref": "Orders"}, "attributes": {"VisibilityTimeout": "90"}});
    let call =
        TrailEvent::new("SetQueueAttributes", Duration::from_hours(1), request).by("on-call");
    let orders = Resource::declared("Orders").set("/VisibilityTimeout", 90).event(call);
    Case::new(SHOP, [orders, Resource::declared("Handler").set("/MemorySize", 512)])
}

#[test]
fn the_report_leads_with_what_is_at_risk_who_made_it_and_a_command_that_keeps_it() {
    let case = with_author();
    let ran = case
        .run(&[NEW_DELAY], "")
        .exits(1)
        .prints("on-call")
        .prints("1 may be overwritten. Not at risk: 1 kept");
    let place = |text: &str| ran.stdout.find(text).unwrap_or_else(|| panic!("{text}: {ran:?}"));
    assert!(
        place("app › Orders") < place("Not at risk")
            && place("Not at risk") < place("app › Handler")
    );

    let command =
        ran.stdout[place("cfndrift codify") + "cfndrift ".len()..].lines().next().unwrap();
    case.sandbox.run(command).exits(0).prints("+      VisibilityTimeout: 90");
}

#[test]
fn a_saved_report_gives_the_same_in_every_format() {
    let case = with_author();
    case.run(&[NEW_DELAY], "--output report.json").exits(1);
    for format in ["text", "markdown", "html", "asff", "junit", "sarif"] {
        case.sandbox
            .run(&format!("open report.json --format {format}"))
            .exits(1)
            .prints("may be overwritten. The deployment updates");
    }
    case.sandbox
        .run("open report.json --format csv")
        .prints(",may_be_overwritten,30,")
        .prints(",kept,128,");
    let again = case.sandbox.run("open report.json --format json");
    assert_eq!(again.stdout, case.sandbox.read("report.json"));
    crate::report::assert_valid(&again.json());
}

#[test]
fn beside_a_scan_a_kept_finding_counts_again() {
    let shop = shop();
    shop.sandbox.run("scan --output scan.json").exits(1);
    shop.run(&[], "--output kept.json").exits(0);
    shop.sandbox.run("open kept.json --format text").exits(0);
    shop.sandbox.run("open scan.json kept.json --format text").exits(1);
}

#[test]
fn sarif_points_at_the_resources_line() {
    let shop = shop();
    shop.sandbox.write("infra dir/app.yaml", SHOP.replace(NEW_DELAY.0, NEW_DELAY.1));
    let sarif =
        shop.sandbox.run("predeploy app --template './infra dir/app.yaml' --format sarif").json();
    let line = SHOP.lines().position(|line| line == "  Orders:").unwrap() + 1;
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "infra%20dir/app.yaml"}, "region": {"startLine": line}})
    );
}

#[test]
fn the_history_does_not_call_it_fixed_when_a_deployment_ended_it() {
    let Case { sandbox, .. } = with_author();
    sandbox.run("scan").exits(1);
    sandbox.aws.fix("app", "Handler");
    let orders = Resource::new("Orders", "AWS::SQS::Queue", json!({"VisibilityTimeout": 60}));
    sandbox.aws.deploy(Deployment::of("app").resource(orders).lasting(Duration::ZERO));
    wait_until("a clean scan", || sandbox.run("scan").code == 0);

    sandbox.run("history").prints("1 fixed, 1 overwritten or adopted by a deployment");
    let history = sandbox.run("history app Orders --format json").json();
    assert_eq!(history["episodes"][0]["ended_by"], "deployment");
    assert_eq!(
        history["summary"],
        json!({"open": 0, "fixed": 0, "ended_by_deployment": 1, "median_seconds_to_fix": null})
    );
    assert!(
        sandbox.run("history app Handler --format json").json()["episodes"][0]["ended_by"]
            .is_null()
    );
}
