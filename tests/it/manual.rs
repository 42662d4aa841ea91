//! The README, the pages under `docs` and `--help`: their examples run as typed against the demo,
//! and their links lead somewhere. `.ci/interop` runs the examples that need the AWS CLI.

use std::fs;
use std::path::{Path, PathBuf};

use cfndrift::internal::sim::Stack;
use itertools::Itertools;
use regex::Regex;
use serde_json::json;

use crate::support::{PROGRAM, Ran, Sandbox};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.is_file()).chain([root().join("README.md")]).sorted();
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The first group of each match, in every page.
fn found(pattern: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let of_page =
        |page: &str| pattern.captures_iter(page).map(|all| all[1].to_owned()).collect_vec();
    pages().iter().flat_map(|(_, page)| of_page(page)).unique().collect()
}

fn blocks(language: &str) -> Vec<String> {
    found(&format!("(?s)```{language}\n(.*?)```"))
}

/// Shell blocks, commands in the text and in sample output, and the examples of `--help`.
#[cfg(unix)]
fn examples() -> Vec<String> {
    let other_tool = Regex::new(r"\b(aws|cargo|gh) ").unwrap();
    let help = Sandbox::empty().run("--help").exits(0).stdout;
    let in_help = help.lines().filter_map(|line| line.strip_prefix("  ")?.split("  ").next());
    let in_help = in_help.filter(|line| line.starts_with("cfndrift ")).map(str::to_owned);
    (blocks("sh").into_iter().filter(|block| !other_tool.is_match(block)))
        .chain(found("`(cfndrift [^`]+)`"))
        .chain(found(r"(?m)^ *\$ (.+)"))
        .chain(in_help)
        // It serves until it is stopped, and has a test of its own.
        .filter(|example| example != "cfndrift simulate")
        .unique()
        .collect()
}

/// With the files of the reader's own that the examples name.
fn reader() -> Sandbox {
    let sandbox = Sandbox::empty();
    let demo = |name| fs::read(root().join("assets/demo/templates").join(name)).unwrap();
    sandbox.write("template.yaml", demo("payments.yaml"));
    sandbox.write("cdk.out/analytics.json", demo("analytics.cdk.json"));
    let stack = json!({
        "type": "aws:cloudformation:stack",
        "environment": "aws://unknown-account/unknown-region",
        "properties": {"templateFile": "analytics.json"},
    });
    let manifest = json!({"version": "48.0.0", "artifacts": {"AnalyticsPipeline": stack}});
    sandbox.write("cdk.out/manifest.json", manifest.to_string());
    sandbox
}

/// The demo has drift and a running deployment, so cfndrift's exit code says nothing here. A mistake
/// in an example is an error on stderr. The dashboard is only noted, to be opened in a terminal.
#[cfg(unix)]
fn run_in_shell(sandbox: &Sandbox, example: &str) -> Ran {
    let script = format!(
        r#"set -e
        cfndrift() {{
          errors=$(mktemp "$HOME/errors.XXXXXX")
          "$0" --demo "$@" 2>"$errors" || [ $? -le 2 ]
          if grep -q 'dashboard needs a terminal' "$errors"; then echo "$*" >>"$HOME/dashboards"
          else cat "$errors" >&2; fi
        }}
        : >dashboards
        {example}"#
    );
    let mut shell = sandbox.command_of("sh");
    Ran::of(shell.args(["-c", &script, PROGRAM]).spawn().unwrap())
}

#[cfg(unix)]
fn fault_of(example: &str) -> Option<String> {
    let sandbox = reader();
    let ran = run_in_shell(&sandbox, example);
    for arguments in sandbox.read("dashboards").lines() {
        let mut window = crate::pty::Window::open(&sandbox, &format!("--demo {arguments}"));
        let sight = if arguments.contains("--find") { "Expected" } else { "payments-prod" };
        window.shows(sight).press("q").exits(0);
    }
    let has_error = ran.stderr.lines().any(|line| line.starts_with("error"));
    (has_error || ran.code != 0).then(|| format!("{example}\n{}", ran.stderr))
}

#[cfg(unix)]
#[test]
fn every_example_runs_against_the_demo() {
    let examples = examples();
    assert!(examples.len() > 30, "{examples:#?}");
    // They mostly wait for the demo's detections.
    let faults = std::thread::scope(|scope| {
        let shares = examples.chunks(examples.len().div_ceil(6));
        let run = |share: &[String]| share.iter().filter_map(|one| fault_of(one)).join("\n");
        let threads = shares.map(|share| scope.spawn(move || run(share))).collect_vec();
        threads.into_iter().map(|thread| thread.join().unwrap()).join("")
    });
    assert!(faults.is_empty(), "{faults}");
}

#[cfg(unix)]
#[test]
fn a_wrong_example_is_noticed() {
    for example in [
        "cfndrift check payments-prod Queue",
        "cfndrift scan --stack-set baseline",
        "cfndrift scan --no-such-flag",
        "cfndrift man > absent/cfndrift.1",
    ] {
        assert!(fault_of(example).is_some(), "{example}");
    }
}

#[cfg(unix)]
#[test]
fn the_jq_example_lists_exactly_what_needs_attention() {
    use cfndrift::internal::sim::Resource;
    let filter = found(r"(?s)jq -r '(\.stacks.*?)'").remove(0);
    let queue = Resource::drifted_queue;
    let sandbox = Sandbox::with_stacks([Stack::new("app").resources([
        queue("Accepted"),
        Resource::queue("Clean"),
        Resource::queue("Deleted").deleted(),
        queue("Modified"),
        queue("Unreported").verbatim(json!({
"StackResourceDriftStatus": "IN_SYNC", "PropertyDifferences": []})),
    ])]);
    let rule = "format = 1\n[[accept]]\nresource = 'Accepted'\npath = '/**'\nreason = 'known'";
    sandbox.write("cfndrift.accept.toml", rule);
    sandbox.run("scan --output today.json").exits(1);
    assert!(sandbox.read("today.json").contains("\"unreported\""));
    let listed =
        Ran::of(sandbox.command_of("jq").args(["-r", &filter, "today.json"]).spawn().unwrap());
    let ids = listed.stdout.lines().filter_map(|line| line.split('\t').nth(2)).collect_vec();
    assert_eq!(ids, ["Deleted", "Modified", "Unreported"], "{listed:?}");
}

#[test]
fn every_accept_file_and_configuration_opens() {
    let files = blocks("toml").into_iter().filter(|file| !file.starts_with("[[rule]]"));
    let files = files.collect_vec();
    assert!(files.len() >= 4);
    for file in files {
        let sandbox = reader();
        let flag = if file.contains("[[accept]]") { "--accept" } else { "--config" };
        assert!(file.starts_with("format = 1\n"), "{file}");
        sandbox.write("example.toml", &file);
        sandbox
            .run(&format!("--demo scan --cached --stack ci-deploy {flag} example.toml"))
            .exits(1);
    }
}

#[test]
fn the_configuration_page_lists_the_keys_that_the_program_does() {
    let sandbox = Sandbox::empty();
    sandbox.write("wrong.toml", "[defaults]\nqqqqqqqqqqqqqqqqqqqqqqqq = 1");
    let ran = sandbox.run("scan --config wrong.toml").exits(2);
    let keys = ran.stderr.split_once("The keys are: ").unwrap().1.trim().trim_end_matches('.');
    let listed = found(r"(?s)The keys are (`.*?`)\.").remove(0).replace('`', "");
    assert_eq!(listed.split_whitespace().join(" "), keys);
}

#[test]
fn every_flag_that_the_manual_names_is_in_the_help() {
    let manual = Sandbox::empty().run("man").exits(0).stdout.replace("\\-", "-");
    let flags = found("`(--[a-z-]+)").into_iter();
    // These are other programs' flags.
    let unknown = flags.filter(|flag| {
        !manual.contains(flag.as_str()) && !["--tags", "--max-concurrent"].contains(&flag.as_str())
    });
    assert_eq!(unknown.collect_vec(), [""; 0]);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |line: &str| {
        let words = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
        let is_dropped =
            |character: char| !character.is_alphanumeric() && !" -".contains(character);
        Some(words.replace(is_dropped, "").replace(' ', "-"))
    };
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for parts in link.captures_iter(&page) {
            let file =
                if parts[1].is_empty() { path.clone() } else { path.with_file_name(&parts[1]) };
            let has_heading = |wanted: regex::Match<'_>| {
                let target = fs::read_to_string(&file).unwrap();
                target.lines().filter_map(anchor).contains(wanted.as_str())
            };
            if !file.exists() || !parts.get(2).is_none_or(has_heading) {
                broken.push(format!("{}: {}", path.display(), &parts[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
