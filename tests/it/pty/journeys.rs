//! The jobs that people come to the dashboard for, from first key to last.

use cfndrift::internal::sim::{Limits, MEMBER_ROLE, Resource, Simulator, Stack};
use serde_json::json;

use super::window::{CTRL_R, CTRL_S, ENTER, ESC, Window};
use crate::support::{PROGRAM, Sandbox, resource, stack};

fn shop() -> Stack {
    Stack::new("shop")
        .resource(Resource::drifted_queue("Orders"))
        .resource(Resource::custom("Seed"))
}

/// The demo organization over HTTP, without its lifelike delays.
fn organization() -> Sandbox {
    Sandbox::serving(Simulator::demo().with_limits(Limits::default()))
}

fn saved_reports(sandbox: &Sandbox) -> Vec<String> {
    let names = std::fs::read_dir(sandbox.home())
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.starts_with("cfndrift-") && name.ends_with(".json")).collect()
}

#[test]
fn from_a_stack_never_checked_to_a_verified_fix_and_what_was_left_out() {
    let sandbox = Sandbox::with_stacks([shop()]);
    sandbox.aws.hold_jobs();
    let mut window = Window::open(&sandbox, "");
    window.shows_line(&["shop", "NOT_CHECKED"]).press("r").shows_line(&["shop", "checking"]);
    sandbox.aws.release_jobs();
    window.shows_line(&["▶", "shop", "DRIFTED"]).press(ENTER).opens("Orders");
    window.shows_line(&[r#""DelaySeconds": 5 "#, r#""DelaySeconds": 50"#]);

    sandbox.aws.fix(&sandbox.aws.stack_id("shop"), "Orders");
    window.press("r").shows("MODIFIED → IN_SYNC");
    assert_eq!(sandbox.aws.calls_to("DetectStackResourceDrift").len(), 1);

    window.press(ESC).shows_line(&["▶", "Orders", "IN_SYNC"]);
    window.press(ESC).shows_line(&["▶", "shop", "IN_SYNC", "1/2"]);
    window.press("4").shows("1 of 2 checked").shows("custom resource").shows("Custom::");
    window.press("q").exits(0);
}

#[test]
fn in_the_demo_from_the_open_port_to_the_person_to_the_undo_command_to_green() {
    let sandbox = Sandbox::empty();
    let mut window = Window::open(&sandbox, "--demo --find payments-prod");
    window.opens("ApiGroup").shows_line(&["╱╱╱", "+", "0.0.0.0/0"]);
    window.press("w").shows_line(&["db-support", "AuthorizeSecurityGroupIngress"]).press(ESC);
    window.press("x").opens("Revoke").has_copied("aws ec2 revoke-security-group-ingress");
    window.has_copied("--port 22 --cidr 0.0.0.0/0");
    window.press("j").opens("Watch").stops_showing("Ways to fix").shows("watching");
    window.press("F").shows("No difference").shows("IN_SYNC").press("q").exits(0);
    assert_eq!(sandbox.aws.calls().len(), 0, "the demo calls nobody");
}

#[test]
fn in_the_demo_an_id_leads_to_the_story_and_an_accept_writes_no_real_file() {
    let sandbox = Sandbox::empty();
    let group = cfndrift::internal::sim::Simulator::demo().physical_id("payments-prod", "ApiGroup");
    let mut window = Window::open(&sandbox, &format!("--demo --find {group}"));
    window.shows("still MODIFIED").shows_line(&["Who", "db-support"]);
    window.shows("aws ec2 revoke-security-group-ingress").shows_line(&["Owner", "payments"]);
    window.press("Y").has_copied("- **Who:**");
    window.press("a").shows("Reason").press("known\r").shows("Accepted: 1 rule");
    window.press("q").exits(0);
    assert!(!sandbox.home().join("cfndrift.accept.toml").exists());
}

#[test]
fn from_the_stack_sets_tab_to_a_member_resource_and_its_recheck() {
    let sandbox = organization();
    let mut window = Window::open(
        &sandbox,
        &format!("--member-role {MEMBER_ROLE} --stack-set security-baseline --refresh 0"),
    );
    window.shows("StackSets").press("2").opens("security-baseline");
    window.shows("3 drifted · 2 unknown · 295 in sync").opens("billing-prod").opens("AuditTrail");
    window.shows_line(&[r#""IsLogging": true"#, r#""IsLogging": false"#]);

    let member = sandbox.aws.instance_stack_id("security-baseline", "444455556666", "eu-west-1");
    sandbox.aws.fix(&member, "AuditTrail");
    window.press("r").shows("MODIFIED → IN_SYNC").shows("record is older");
    let rechecks = sandbox.aws.calls_to("DetectStackResourceDrift");
    assert_eq!(rechecks.iter().map(|call| &*call.account).collect::<Vec<_>>(), ["444455556666"]);
    assert_eq!(sandbox.aws.calls_to("DetectStackSetDrift").len(), 0);
}

#[test]
fn when_credentials_expire_the_screen_keeps_its_place_and_the_check_carries_on() {
    let sandbox = Sandbox::with_stacks([shop().checked()]);
    let mut window = Window::open(&sandbox, "");
    window.opens("shop").opens("Orders").shows(r#""DelaySeconds": 50"#);

    sandbox.aws.expire_credentials();
    sandbox.aws.fix(&sandbox.aws.stack_id("shop"), "Orders");
    window.press("r").shows("expired").shows(r#""DelaySeconds": 50"#);
    sandbox.aws.renew_credentials();
    window.shows("MODIFIED → IN_SYNC").stops_showing("expired");
}

#[test]
fn what_is_accepted_in_the_dashboard_is_accepted_by_a_scan_until_it_is_undone() {
    let sandbox = Sandbox::with_stacks([shop().checked()]);
    sandbox.write("cfndrift.accept.toml", "# Reviewed each quarter.\nformat = 1\n");
    let mut window = Window::open(&sandbox, "");
    window.shows("shop").press("3").shows_line(&["▶", "DelaySeconds"]);
    window.press("a").shows("matching 1 finding").press("tuned for the sale\r").shows("Accepted");

    let file = sandbox.read("cfndrift.accept.toml");
    assert!(file.starts_with("# Reviewed each quarter.") && file.contains("tuned for the sale"));
    sandbox.run("scan --cached").exits(0);

    window.press("U").shows("Undone").shows_line(&["▶", "DelaySeconds"]);
    sandbox.run("scan --cached").exits(1);
}

#[test]
fn a_saved_report_holds_the_recheck_and_reopens_from_a_file_or_a_pipe_without_aws() {
    let sandbox =
        Sandbox::with_stacks([shop().resource(Resource::drifted_queue("Returns")).checked()]);
    let mut window = Window::open(&sandbox, "");
    window.opens("shop").shows_line(&["▶", "Orders"]);
    sandbox.aws.fix(&sandbox.aws.stack_id("shop"), "Orders");
    window.press("r").shows("MODIFIED → IN_SYNC").press(CTRL_S).shows("Saved").press("q").exits(0);

    let [name] = &saved_reports(&sandbox)[..] else { panic!("not one report") };
    let report = serde_json::from_str(&sandbox.read(name)).unwrap();
    assert_eq!(resource(stack(&report, "shop"), "Orders")["status"], "IN_SYNC");

    let calls = sandbox.aws.calls().len();
    for script in [r#""$0" open "$1""#, r#"cat "$1" | "$0" open -"#] {
        let mut window = Window::running(&sandbox, "sh", &["-c", script, PROGRAM, name]);
        window.shows("SNAPSHOT").opens("shop").opens("Returns").shows(r#""DelaySeconds": 50"#);
        window.press("r").press(CTRL_R).press("q").exits(0);
    }
    assert_eq!(sandbox.aws.calls().len(), calls);
}

#[test]
fn a_report_of_predeploy_shows_each_prediction_and_is_searched_by_construct_path() {
    let template = |delay: u32| {
        let queue = json!({
            "Type": "AWS::SQS::Queue",
            "Properties": {"DelaySeconds": delay},
            "Metadata": {"aws:cdk:path": "Orders/Api/Inbox/Resource"},
        });
        json!({"Resources": {"Queue5E7490E8": queue}}).to_string()
    };
    let changed = Resource::declared("Queue5E7490E8").set("/DelaySeconds", 9);
    let orders = Stack::new("Orders").template(&template(1)).resource(changed);
    let sandbox = Sandbox::with_stacks([orders, shop()]);
    sandbox.write("new.json", template(2));
    sandbox.run("predeploy Orders --template new.json --output report.json").exits(1);

    let mut window = Window::open(&sandbox, "open report.json");
    window.shows("Orders").press("/").press("Orders/Api/Inbox").press(ENTER).press(ENTER);
    window.opens("Api/Inbox").shows_line(&["Deployment", "overwritten."]).press("q").exits(0);
    Window::open(&sandbox, "--find Api/Inbox").shows_line(&["▶", "Api/Inbox"]).press("q").exits(0);
}

#[test]
fn saving_twice_keeps_both_reports() {
    let sandbox = Sandbox::with_stacks([shop().checked()]);
    Window::open(&sandbox, "").shows("shop").press(CTRL_S).press(CTRL_S).press("q").exits(0);
    assert_eq!(saved_reports(&sandbox).len(), 2);
}

#[test]
fn a_switch_replaces_the_list_and_one_that_fails_keeps_it() {
    let far = Stack::new("faraway").in_region("us-east-1").queues(1).checked();
    let sandbox = Sandbox::with_stacks([shop().checked(), far]);
    let mut window = Window::open(&sandbox, "");
    window.shows("shop").press(":profile nowhere\r").shows("There is no AWS profile nowhere");
    window.shows_line(&["▶", "shop"]);

    sandbox.aws.hold_jobs();
    window.press("r").shows_line(&["shop", "checking"]).press(":region us-east-1\r");
    window.shows_line(&["▶", "faraway"]);
    sandbox.aws.release_jobs();
    window.press("r").shows("faraway: IN_SYNC");
    assert!(!window.text().contains("shop"));
}

#[test]
fn a_previewed_change_set_is_deleted_however_the_dashboard_ends() {
    let sandbox = organization();
    let mut window = Window::open(&sandbox, "--find payments-prod");
    window.opens("ApiGroup").press("x").shows("Copy this patch").press("jj").opens("Preview");
    window.shows("change set").press("y");
    window.until("a change set", |_| !sandbox.aws.change_sets().is_empty());
    window.signal("TERM").exits(143);
    assert_eq!(sandbox.aws.change_sets(), [""; 0]);
}
