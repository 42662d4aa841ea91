//! What a fresh installation offers: help, completions, the manual, the demo and the simulator.

use std::io::{BufRead, BufReader};

use cfndrift::internal::aws::ApiAction;
use serde_json::Value;

use crate::support::Sandbox;

/// The commands and the long flags in a help text.
fn offered(help: &str) -> (Vec<&str>, Vec<&str>) {
    let commands = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = commands.take_while(|line| !line.is_empty()).filter(|it| !it.starts_with("   "));
    let commands = commands.filter_map(|line| line.split_whitespace().next());
    let flags = help.lines().filter_map(|line| line.strip_prefix("      --"));
    let flags = flags.filter_map(|line| line.split([' ', '[']).next());
    (commands.filter(|&name| name != "help").collect(), flags.collect())
}

#[test]
fn the_version_is_the_packages() {
    let version = format!("cfndrift {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(Sandbox::empty().run("--version").exits(0).stdout, version);
}

#[test]
fn the_manual_and_the_completions_know_every_command_and_flag() {
    let sandbox = Sandbox::empty();
    let manual = sandbox.run("man").exits(0).prints(".TH cfndrift 1").stdout.replace("\\-", "-");
    let shells = ["bash", "zsh", "fish", "powershell"];
    let scripts = shells.map(|shell| sandbox.run(&format!("completions {shell}")).exits(0).stdout);
    let help = sandbox.run("--help").exits(0).stdout;
    let (commands, _) = offered(&help);
    assert!(commands.contains(&"scan"));
    for command in commands.into_iter().chain([""]) {
        let help = sandbox.run(&format!("{command} -h")).exits(0).stdout;
        for word in offered(&help).1.into_iter().chain([command]) {
            let mut texts = scripts.iter().chain([&manual]);
            assert_eq!(texts.position(|text| !text.contains(word)), None, "{word}");
        }
    }
}

#[test]
fn bad_values_and_misplaced_flags_exit_2_with_the_remedy_and_call_nobody() {
    let sandbox = Sandbox::empty();
    for (line, remedy) in [
        ("scan --tag team", "KEY=VALUE"),
        ("scan --region eu-west-1a", "such as eu-west-1"),
        ("scan --stack ''", "empty"),
        ("scan --rate -1", "calls a second"),
        ("scan --min-coverage 101", "0 to 100"),
        ("scan --endpoint-url 127.0.0.1:1", "http://"),
        ("scan --member-role arn:aws:iam::111122223333:role/A", "not its ARN"),
        ("scan --org", "--member-role"),
        ("scan --find x", "only to: the dashboard"),
        ("--output report.json", "only to: scan"),
        ("--no-deep scan --deep", "Give one"),
        ("sacn", "scan"),
        ("scan --log-file absent/log", "--log-file"),
    ] {
        sandbox.run(line).exits(2).warns(remedy);
    }
    sandbox.run("--profile prod man").exits(0).warns("--profile has no effect");
    assert!(sandbox.aws.calls().is_empty());
    sandbox.run("scan --cached --concurrency 2").warns("--concurrency has no effect");
}

#[test]
fn the_demo_reads_no_aws_configuration_and_calls_nobody() {
    let sandbox = Sandbox::empty().env("AWS_PROFILE", "absent").env("AWS_CA_BUNDLE", "absent");
    sandbox.write(".aws/config", "[broken");
    sandbox.run("--demo scan --cached --format json").prints("\"DRIFTED\"");
    assert!(sandbox.aws.calls().is_empty());
}

#[test]
fn simulate_prints_its_url_first_and_serves_the_demo() {
    let sandbox = Sandbox::empty();
    let mut server = sandbox.spawn("simulate --port 0");
    let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let port = url.strip_prefix("http://127.0.0.1:").unwrap();
    let second = sandbox.run(&format!("simulate --port {port}"));
    let scan = sandbox.run(&format!("scan --cached --format json --endpoint-url {url}"));
    server.kill().unwrap();
    server.wait().unwrap();
    second.exits(2).warns("--port 0");
    scan.prints("\"DRIFTED\"");
}

#[test]
fn cargo_binstall_asks_for_the_files_that_a_release_has() {
    let manifest: toml::Table = include_str!("../../Cargo.toml").parse().unwrap();
    let binstall = &manifest["package"]["metadata"]["binstall"];
    let file = binstall["pkg-url"].as_str().unwrap();
    let file = file.strip_prefix("{ repo }/releases/download/v{ version }/").unwrap();
    let file = file.replace("{ target }", "$TARGET").replace("{ binary-ext }", "$EXTENSION");
    let workflow = include_str!("../../.github/workflows/release.yml");
    assert!(workflow.contains(&format!("\"dist/{file}\"")), "{file}");
    assert_eq!(binstall["pkg-fmt"].as_str(), Some("bin"));
}

#[test]
fn the_iam_policy_allows_what_cfndrift_can_send_and_nothing_else() {
    let policy: Value = serde_json::from_str(include_str!("../../assets/iam-policy.json")).unwrap();
    let statements = policy["Statement"].as_array().unwrap().iter();
    let allowed = statements.flat_map(|statement| statement["Action"].as_array().unwrap());
    let mut allowed: Vec<_> = allowed.map(|action| action.as_str().unwrap().to_owned()).collect();
    // AWS uses the first two on the caller's behalf, and the credentials use the third.
    let unlisted = [
        "cloudformation:BatchDescribeTypeConfigurations",
        "organizations:ListDelegatedAdministrators",
        "sts:AssumeRole",
    ];
    let sent = ApiAction::ALL.iter().map(|action| action.iam_name().to_string());
    let mut needed: Vec<_> = sent.chain(unlisted.map(str::to_owned)).collect();
    needed.retain(|action| action != "sts:GetCallerIdentity");
    needed.sort();
    needed.dedup();
    allowed.sort();
    allowed.dedup();
    assert_eq!(allowed, needed);
}
