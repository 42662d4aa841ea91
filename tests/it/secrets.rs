//! Plants secrets in a stack, and reads everything that the commands print, write and send.

use std::time::Duration;

use cfndrift::internal::report::Format;
use cfndrift::internal::sim::{Resource, Stack, TrailEvent};
use clap::ValueEnum;
use serde_json::json;

use crate::support::Sandbox;

/// Every planted secret starts with this.
pub const PLANTED: &str = "Zq7x";

pub const LOGICAL_IDS: [&str; 7] =
    ["Alerts", "Firewall", "Hook", "Orders", "Rule", "Setting", "Worker"];

fn url(secret: &str) -> String {
    format!("https://app:{PLANTED}{secret}@example.com/hook")
}

pub fn planted() -> Sandbox {
    let secret = |suffix: &str| format!("{PLANTED}{suffix}");
    let script = |suffix| {
        format!("docker login -u app -p {}\nENV API_TOKEN {}", secret(suffix), secret("e"))
    };
    let header = json!({"HttpHeaderName": "X-Origin-Verify", "Values": [secret("h1")]});
    let matcher = json!({"FieldToMatch": {"SingleHeader": {"Name": "x-api-key"}}, "SearchString": secret("w1")});
    let variables = json!({"DB_PASSWORD": secret("v1"), "SETUP": script("s1"), "MODE": "a"});
    let update = json!({"functionName": {"Ref": "Worker"}, "environment": {"variables": {"DB_PASSWORD": secret("v2")}}});
    let resources = [
        Resource::new("Worker", "AWS::Lambda::Function", json!({"Environment": {"Variables": variables}}))
            .set("/Environment/Variables/DB_PASSWORD", secret("v2"))
            .set("/Environment/Variables/SETUP", script("s2"))
            .set("/Environment/Variables/MODE", "b")
            .event(TrailEvent::new("UpdateFunctionConfiguration20150331v2", Duration::from_hours(1), update)),
        Resource::new("Rule", "AWS::ElasticLoadBalancingV2::ListenerRule", json!({"Conditions": [{"HttpHeaderConfig": header}], "Priority": 1}))
            .set("/Conditions/0/HttpHeaderConfig/Values/0", secret("h2"))
            .set("/Priority", 2),
        Resource::new("Firewall", "AWS::WAFv2::WebACL", json!({"Rules": [{"Name": "a", "Statement": {"ByteMatchStatement": matcher}}]}))
            .set("/Rules/0/Statement/ByteMatchStatement/SearchString", secret("w2")),
        Resource::new("Setting", "AWS::ApiGateway::Stage", json!({"Variables": {url("k1"): "a", url("k3"): "a"}}))
            .live(json!({"Variables": {url("k1"): "b", url("k2"): "c"}})),
        Resource::new("Alerts", "AWS::SNS::Topic", json!({"Subscription": [], "Tags": [{"Key": url("t1"), "Value": "a"}]}))
            .live(json!({"Subscription": [{"Protocol": "https", "Endpoint": url("n1")}], "Tags": [{"Key": url("t2"), "Value": "a"}]})),
        Resource::drifted_queue("Orders").physical_id(&url("p1")),
        Resource::queue("Hook").physical_id(&url("p2")).deleted(),
    ];
    let age = Duration::from_hours(48);
    let resources = resources.map(|resource| resource.updated_ago(age));
    Sandbox::with_stacks([Stack::new("shop").updated_ago(age).checked().resources(resources)])
}

/// Fails with every line that holds a planted secret.
#[track_caller]
pub fn assert_no_secret(outputs: impl IntoIterator<Item = (String, String)>) {
    let mut leaks = Vec::new();
    for (source, text) in outputs {
        let lines = text.lines().filter(|line| line.contains(PLANTED));
        leaks.extend(lines.map(|line| format!("{source}: {line:.400}")));
    }
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}

/// The reports, logs and other files that the program has written.
pub fn files(sandbox: &Sandbox) -> Vec<(String, String)> {
    let (mut folders, mut files) = (vec![sandbox.home().to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            match std::fs::read(&path) {
                Ok(bytes) => files.push((
                    path.display().to_string(),
                    String::from_utf8_lossy(&bytes).into_owned(),
                )),
                Err(_) => folders.push(path),
            }
        }
    }
    files
}

#[test]
fn no_command_prints_writes_or_sends_a_planted_secret() {
    let sandbox = planted();
    let unused_url = sandbox.url();
    let sandbox = sandbox.env("HOOK", &unused_url);
    let route = |kind| format!("[[notify]]\nkind = '{kind}'\nurl-env = 'HOOK'\n");
    sandbox.write("routes.toml", route("slack") + &route("webhook"));
    sandbox.run("scan --cached --format json --show-secrets").prints(&url("p1"));

    let mut lines = Vec::from(
        [
            "scan --output first.json --log-file scan.log --notify-sns arn:aws:sns:eu-west-1:111122223333:a",
            "scan --cached --since first.json",
            "scan --cached --config routes.toml --notify --dry-run --output dry-run.json",
            "undo shop",
            "codify shop",
            "preview-revert shop --yes",
        ]
        .map(str::to_owned),
    );
    for format in Format::value_variants().iter().filter_map(ValueEnum::to_possible_value) {
        lines.push(format!("scan --cached --format {}", format.get_name()));
        lines.push(format!("open first.json --format {}", format.get_name()));
    }
    for format in ["text", "json", "csv", "markdown", "html"] {
        lines.push(format!("history --format {format}"));
    }
    for id in LOGICAL_IDS {
        let commands = ["check", "who", "who --format json", "history"];
        lines.extend(commands.map(|command| format!("{command} shop {id}")));
    }

    let mut outputs = Vec::new();
    for line in lines {
        let ran = sandbox.run(&line);
        outputs.push((line, ran.stdout + &ran.stderr));
    }
    let [message] = &sandbox.aws.messages()[..] else { panic!("{:?}", outputs[0]) };
    outputs[0].1 += &message.body;
    for (line, output) in &outputs {
        let names_a_resource = LOGICAL_IDS.iter().any(|id| output.contains(id));
        assert!(names_a_resource && !output.contains("Usage:"), "{line}: {output}");
    }
    assert_no_secret(outputs.into_iter().chain(files(&sandbox)));
}
