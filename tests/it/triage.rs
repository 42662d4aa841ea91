//! Verdicts, masking and the accept file, as the program shows them.

use cfndrift::internal::sim::{Resource, Stack};
use serde_json::json;

use crate::support::{Sandbox, resource, stack};

#[test]
fn in_the_demo_one_real_change_stands_above_forty_false_alarms() {
    let (sandbox, scan) = (Sandbox::empty(), "--demo scan --cached --stack storefront");
    let report = sandbox.run(&format!("{scan} --format json")).exits(1).json();
    let resources = stack(&report, "storefront")["resources"].as_array().unwrap();
    let differences = resources.iter().flat_map(|it| it["differences"].as_array().unwrap());
    let (real, false_alarms): (Vec<_>, Vec<_>) =
        differences.partition(|it| it["verdict"] == "real");
    assert_eq!((real.len(), false_alarms.len()), (1, 40));

    let text = sandbox.run(scan).stdout;
    let top = text.lines().skip_while(|line| !line.starts_with("Findings")).nth(1).unwrap();
    assert!(top.contains("critical") && top.contains("backups turned off"), "{text}");
}

#[test]
fn the_accept_file_decides_the_exit_code() {
    let sandbox =
        Sandbox::with_stacks([Stack::new("web").resource(Resource::drifted_queue("Orders"))]);
    let scan_with = |line: &str| {
        let rule = "format = 1\n[[accept]]\npath = '/DelaySeconds'\nreason = 'tuned'";
        sandbox.write("cfndrift.accept.toml", format!("{rule}\n{line}\n"));
        sandbox.run("scan --format json")
    };
    let report = scan_with("stack = 'w*'").exits(0).json();
    let orders = resource(stack(&report, "web"), "Orders");
    assert_eq!((&orders["status"], &orders["accepted"]), (&json!("MODIFIED"), &json!(true)));

    scan_with("actual = 'other'").exits(1).warns("is unused");
    scan_with("expires = 2020-01-01").exits(1).warns("expired on 2020-01-01");
    scan_with("stak = 'other'").exits(2).warns("cfndrift.accept.toml: line 5").warns("`stack`");
}

#[test]
fn no_format_shows_a_secret_unless_asked() {
    let document = |secret: &str| {
        let variables = json!({"API_TOKEN": secret, "DB": format!("mysql://app:{secret}@db/shop")});
        json!({"Environment": {"Variables": variables}}).to_string()
    };
    let drifts = json!([{
        "StackId": "arn:aws:cloudformation:us-east-1:111122223333:stack/web/0",
        "LogicalResourceId": "Api",
        "ResourceType": "AWS::Lambda::Function",
        "StackResourceDriftStatus": "MODIFIED",
        "Timestamp": "2026-12-01T09:00:00Z",
        "ExpectedProperties": document("hunter1"),
        "ActualProperties": document("hunter2"),
        "PropertyDifferences": [{
            "PropertyPath": "/Environment/Variables/API_TOKEN",
            "DifferenceType": "NOT_EQUAL",
            "ExpectedValue": "hunter1",
            "ActualValue": "hunter2",
        }],
    }]);
    let sandbox = Sandbox::empty();
    sandbox.write("drifts.json", drifts.to_string());
    for format in ["text", "json", "markdown", "html", "csv", "asff"] {
        let line = format!("open drifts.json --format {format}");
        let masked = sandbox.run(&line).exits(1).prints("masked");
        assert!(!format!("{masked:?}").contains("hunter"), "{masked:?}");
        sandbox.run(&format!("{line} --show-secrets")).exits(1).prints("hunter2");
    }
}
