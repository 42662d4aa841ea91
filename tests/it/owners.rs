//! Stack tags in reports, the owner tag, and one team's part of a report.

use cfndrift::internal::sim::{Resource, Stack};
use serde_json::{Value, json};

use crate::support::{Sandbox, stack};

fn sandbox() -> Sandbox {
    let child = Stack::new("Child").queues(1);
    let pay = Stack::new("pay").tag("team", "payments").tag("db-password", "hunter2hunter2");
    let blind = Resource::queue("Index").unreadable("Access denied");
    Sandbox::with_stacks([
        pay.resource(Resource::drifted_queue("Orders")).nested(child),
        Stack::new("search").tag("team", "search").resource(blind),
        Stack::new("calm").tag("team", "calm").queues(1),
        Stack::new("orphan").queues(1),
    ])
}

fn names(report: &Value) -> Vec<&str> {
    let stacks = report["stacks"].as_array().unwrap().iter();
    stacks.filter_map(|it| it["name"].as_str()?.split('-').next()).collect()
}

#[test]
fn tags_are_masked_and_null_where_they_could_not_be_read() {
    let sandbox = sandbox();
    for scan in
        ["scan --format json", "scan --cached --format json", "scan --tag team=pay* --format json"]
    {
        let ran = sandbox.run(scan);
        assert_eq!(stack(&ran.json(), "pay")["tags"]["team"], "payments");
        assert!(!ran.stdout.contains("hunter2"));
    }
    assert_eq!(stack(&sandbox.run("scan --format json").json(), "orphan")["tags"], json!({}));
    sandbox.aws.deny("DescribeStacks");
    sandbox.run("scan --cached --stack calm --output all.json").exits(0);
    assert_eq!(
        stack(&sandbox.run("open all.json --format json").json(), "calm")["tags"],
        Value::Null
    );
    sandbox.run("open all.json --format text --tag team=calm").exits(2).prints("tags of 1 stack");
}

#[test]
fn one_scan_gives_each_team_its_report_and_its_exit_code() {
    let sandbox = sandbox();
    sandbox.run("scan --output all.json").exits(2);
    let open = |flags| sandbox.run(&format!("open all.json --format json {flags}"));
    let payments = open("--tag team=payments").exits(1);
    assert_eq!(names(&payments.json()), ["pay", "pay"]);
    assert!(!payments.stdout.contains("search"), "{payments:?}");
    assert_eq!(names(&open("--tag team=calm").exits(0).json()), ["calm"]);
    assert_eq!(names(&open("--stack 's*' --stack calm").exits(2).json()), ["calm", "search"]);
    open("--stack clam").exits(2).prints("No stack matches");
    open("--tag team=nobody").exits(2).prints("No stack matches");
    open("--stack calm --stack later --allow-missing").exits(0);
    sandbox.run("open all.json --tag team=calm --output all.json").exits(2).warns("only a part");
}

#[test]
fn the_owner_is_in_every_format() {
    let sandbox = sandbox();
    sandbox.write("config.toml", "owner-tag = 'team'");
    sandbox.run("scan --config config.toml --output all.json");
    for format in ["text", "json", "markdown", "html", "csv", "asff", "sarif", "junit"] {
        let ran = sandbox.run(&format!("open all.json --format {format}"));
        assert!(
            ran.stdout.to_lowercase().contains("owner") && ran.stdout.contains("payments"),
            "{ran:?}"
        );
    }
    let plain = sandbox.run("scan --format csv").stdout;
    assert!(!plain.contains("owner"), "{plain}");
}
