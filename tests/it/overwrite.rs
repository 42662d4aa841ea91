//! No command destroys its input, and none is left hanging or half-written by a signal.

use cfndrift::internal::sim::{Resource, Stack};

use crate::support::Sandbox;

fn sandbox() -> Sandbox {
    Sandbox::with_stacks([Stack::new("app").resource(Resource::drifted_queue("Orders"))])
}

#[test]
fn an_output_or_a_log_that_is_an_input_is_refused() {
    let sandbox = sandbox();
    sandbox.run("scan --output x.json --history other.db").exits(1);
    sandbox.write("team/config.toml", "[defaults]\naccept = 'rules.toml'");
    sandbox.write("team/rules.toml", "format = 1");
    sandbox.write("cfndrift.accept.toml", "format = 1");
    sandbox.write("app.yaml", "Resources: {}");
    let files =
        ["x.json", "team/config.toml", "team/rules.toml", "cfndrift.accept.toml", "app.yaml"];
    let before = files.map(|name| sandbox.read(name));
    for (line, role) in [
        ("scan --output ./team/../cfndrift.accept.toml", "the accept file"),
        ("scan --config team/config.toml --output team/rules.toml", "the accept file"),
        ("scan --config team/config.toml --log-file team/config.toml", "the configuration"),
        ("codify app --template app.yaml --log-file app.yaml", "--template"),
        ("scan --since x.json --log-file x.json", "--since"),
        ("scan --since x.json --output x.json --format html", "another format"),
        ("open x.json --output x.json --format csv", "another format"),
        ("scan --output new.json --log-file new.json", "--output"),
        ("history --import . --output x.json", "--import"),
        ("open x.json --output other.db", "a history"),
        ("scan --no-history --log-file other.db", "a history"),
    ] {
        sandbox.run(line).exits(2).warns(role);
    }
    assert_eq!(files.map(|name| sandbox.read(name)), before);
    sandbox.run("scan --since x.json --output x.json").exits(1);
    sandbox.run("open x.json --output x.json").exits(1);
}

#[cfg(unix)]
#[test]
fn a_link_to_an_input_is_that_input_and_a_device_is_none() {
    let sandbox = sandbox();
    let rules = sandbox.write("cfndrift.accept.toml", "format = 1");
    std::os::unix::fs::symlink(&rules, sandbox.home().join("soft")).unwrap();
    std::fs::hard_link(&rules, sandbox.home().join("hard")).unwrap();
    sandbox.run("scan --output soft").exits(2).warns("the accept file");
    sandbox.run("scan --log-file hard").exits(2).warns("the accept file");
    sandbox.run("scan --output x.json").exits(1);
    let mut open = sandbox.command("open - --format html --output x.json".split(' '));
    open.stdin(std::fs::File::open(sandbox.home().join("x.json")).unwrap());
    crate::support::Ran::of(open.spawn().unwrap()).exits(2).warns("another format");
    sandbox.run("scan --config /dev/null --output /dev/null --log-file /dev/null").exits(1);
}

#[test]
fn a_scan_that_never_connected_keeps_the_findings_of_the_report_it_replaces() {
    let sandbox = sandbox();
    sandbox.run("scan --output x.json").exits(1);
    sandbox.run("open x.json --output x.html").exits(1);
    let page = sandbox.read("x.html");
    for flags in ["--profile absent", "--profile absent --since x.json", "--profile absent"] {
        sandbox.run(&format!("scan --output x.json {flags}")).exits(2);
        sandbox
            .run("open x.json --format text")
            .exits(2)
            .prints("not checked this time")
            .prints("Orders");
    }
    sandbox.run("scan --since x.json").exits(1).prints("[unchanged]");
    sandbox.run("scan --output x.html --profile absent").exits(2).warns("was not replaced");
    assert_eq!(sandbox.read("x.html"), page);

    sandbox.aws.deny("DetectStackDrift");
    sandbox.aws.deny("DescribeStackResourceDrifts");
    sandbox.run("scan --output x.json").exits(2);
    sandbox.run("open x.json --format text").exits(2).prints("Orders");
}

#[test]
fn a_command_that_read_nothing_does_not_replace_a_file_that_it_cannot_read() {
    let sandbox = sandbox();
    sandbox.write("x.json", r#"{"format": 99}"#);
    for line in ["scan --profile absent", "scan --stack ap", "check app Order"] {
        sandbox.run(&format!("{line} --output x.json")).exits(2).warns("was not replaced");
        assert_eq!(sandbox.read("x.json"), r#"{"format": 99}"#);
    }
}

#[test]
fn a_file_or_a_history_without_results_does_not_replace_findings() {
    let sandbox = sandbox();
    sandbox.run("scan --output x.json").exits(1);
    sandbox.run("scan --profile absent --output failed.json").exits(2);
    sandbox.write("none.json", r#"{"StackResourceDrifts": []}"#);
    let findings = sandbox.read("x.json");
    for line in ["open failed.json", "open none.json", "history --history absent.db"] {
        sandbox.run(&format!("{line} --output x.json")).warns("was not replaced");
        assert_eq!(sandbox.read("x.json"), findings);
    }
    sandbox.write("x.html", "findings");
    sandbox.run("open x.json --stack ap --allow-missing --output x.html").warns("was not replaced");
    sandbox.write("empty.html", "");
    sandbox.run("scan --profile absent --output empty.html").exits(2);
    assert!(sandbox.read("empty.html").contains("absent"));
}

#[test]
fn a_configuration_over_the_limit_is_refused() {
    let sandbox = sandbox();
    sandbox.write("big.toml", "#".repeat((1 << 20) + 1));
    sandbox.run("scan --config big.toml").exits(2).warns("1 MiB");
}

#[cfg(unix)]
mod signals {
    use std::io::Read;

    use serde_json::json;

    use super::*;
    use crate::support::{signal, wait_until};

    /// Its report is much larger than a pipe's buffer.
    fn large(count: usize) -> Sandbox {
        let queue = |it| {
            Resource::new(&format!("Q{it}"), "AWS::SQS::Queue", json!({"Note": "x".repeat(2000)}))
        };
        Sandbox::with_stacks([Stack::new("app").checked().resources((0..count).map(queue))])
    }

    #[test]
    fn a_second_signal_ends_a_scan_whose_reader_is_stalled() {
        let sandbox = large(200);
        for name in ["INT", "TERM"] {
            let mut scan = sandbox.spawn("scan --cached --format json");
            scan.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
            wait_until("the scan to end", || {
                signal(&scan, name);
                scan.try_wait().unwrap().is_some()
            });
            assert_eq!(scan.wait().unwrap().code(), Some(130));
        }
    }

    #[test]
    fn an_interrupted_conversion_leaves_no_draft() {
        let sandbox = large(400);
        sandbox.run("scan --cached --output x.json").exits(0);
        let has_draft = || {
            let mut files = std::fs::read_dir(sandbox.home()).unwrap();
            files.any(|it| it.unwrap().file_name().to_string_lossy().starts_with(".cfndrift-"))
        };
        let mut open = sandbox.spawn("open x.json --output y.json");
        wait_until("the draft", || has_draft() || sandbox.home().join("y.json").exists());
        signal(&open, "INT");
        open.wait().unwrap();
        assert!(!has_draft());
    }
}
