//! Each file of `cases/` has deployed resources, their services' replies and the right verdicts.
//! The labels are model-labelled.

use cfndrift::internal::model::Severity;
use cfndrift::internal::sim::{Resource, Stack};
use serde_json::{Value, json};

use crate::support::{Sandbox, stack};

const REGION: &str = "us-east-1";

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn deployed(case: &Value) -> Sandbox {
    let mut app = Stack::new("app").in_region(REGION);
    if let Some(template) = case["template"].as_str() {
        app = app.template(template).events_lack_properties();
    }
    for (key, value) in members(&case["parameters"]) {
        app = app.parameter(key, text(value));
    }
    for (logical_id, given) in members(&case["resources"]) {
        let resource = match case.get("template") {
            Some(_) => Resource::declared(logical_id),
            None => Resource::new(logical_id, text(&given["Type"]), given["Properties"].clone()),
        };
        let resource = resource.physical_id(text(&given["Id"]));
        app =
            app.resource(if given["Checked"] == true { resource } else { resource.unsupported() });
    }
    let outputs = members(&case["exports"])
        .map(|(name, value)| ("Key", json!({"Value": value, "Export": {"Name": name}})));
    let exporter = json!({"Resources": {"Logs": {"Type": "AWS::Logs::LogGroup"}}, "Outputs": Value::from_iter(outputs)});
    let exporter = Stack::new("keys").in_region(REGION).template(&exporter.to_string());

    let sandbox = Sandbox::with_stacks([exporter, app]).env("AWS_REGION", REGION);
    for (call, reply) in members(&case["replies"]) {
        let (action, target) = call.split_once(' ').unwrap();
        sandbox.aws.answer(action, target, result(action, target, reply));
    }
    sandbox
}

/// The reply in the simulator's notation, where `name[]` is a list of XML elements.
fn result(action: &str, target: &str, reply: &Value) -> Value {
    let each = |convert: &dyn Fn(Value) -> Value| {
        reply.as_array().unwrap().iter().cloned().map(convert).collect::<Value>()
    };
    let policy = reply.to_string();
    match action {
        "GetBucketPolicy" => policy.into(),
        "GetPolicy" => json!({"Policy": policy}),
        "GetQueueAttributes" => json!({"Attributes": {"Policy": policy, "QueueArn": target}}),
        "GetTopicAttributes" => {
            json!({"Attributes": {"entry[]": [{"key": "Policy", "value": policy}, {"key": "TopicArn", "value": target}]}})
        }
        "ListAttachedUserPolicies" => {
            json!({"AttachedPolicies": each(&|arn| json!({"PolicyArn": arn})), "IsTruncated": false})
        }
        "DescribeSecurityGroupRules" => {
            let in_group = |mut rule: Value| {
                rule["groupId"] = target.into();
                rule
            };
            json!({"securityGroupRuleSet": {"item[]": each(&in_group)}})
        }
        "DescribeRouteTables" => {
            json!({"routeTableSet": {"item[]": [{"routeTableId": target, "routeSet": {"item[]": reply}}]}})
        }
        "ListResourceRecordSets" => {
            let wrapped = |mut record: Value| {
                if let Some(values) = record.get_mut("ResourceRecords") {
                    *values = json!({"ResourceRecord[]": values});
                }
                record
            };
            json!({"ResourceRecordSets": {"ResourceRecordSet[]": each(&wrapped)}, "IsTruncated": false, "MaxItems": 20})
        }
        other => panic!("no case has had a reply to {other}"),
    }
}

/// What is wrong with the answers to one case.
fn mistakes(case: &Value) -> Vec<String> {
    let sandbox = deployed(case);
    let report = sandbox.run("scan --stack app --format json").json();
    let mut mistakes: Vec<_> =
        report["errors"].as_array().unwrap().iter().map(Value::to_string).collect();
    for resource in stack(&report, "app")["resources"].as_array().unwrap() {
        let right = &case["right"][text(&resource["logical_id"])];
        let verdict = resource["verdict"]
            .as_str()
            .filter(|&verdict| verdict != "equivalent")
            .unwrap_or("quiet");
        let severity = |value: &Value| Severity::parse(text(value));
        let found = severity(&resource["severity"]).filter(|_| verdict != "quiet");
        let is_right =
            right["label"].as_str().unwrap_or("quiet").split(" or ").any(|label| label == verdict)
                && found
                    .zip(severity(&right["severity"]))
                    .is_none_or(|(found, least)| found <= least)
                && found.zip(severity(&right["at_most"])).is_none_or(|(found, most)| found >= most);
        if !is_right {
            mistakes.push(format!(
                "{} is {verdict}, {found:?}: {}",
                resource["logical_id"], resource["headline"]
            ));
        }
    }
    if let Some(command) = case["undo_warns"].as_str() {
        let script = sandbox.run("undo app").stdout;
        mistakes.extend(
            script
                .lines()
                .filter(|line| line.contains(command) && !line.starts_with('#'))
                .map(str::to_owned),
        );
    }
    mistakes
}

#[test]
fn every_case_gets_its_verdict_and_no_unsafe_command() {
    let files =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/live/cases")).unwrap();
    let mut wrong = Vec::new();
    for path in files.map(|file| file.unwrap().path()) {
        let case = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        wrong.extend(
            mistakes(&case)
                .into_iter()
                .map(|mistake| format!("{:?}: {mistake}", path.file_stem().unwrap())),
        );
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
