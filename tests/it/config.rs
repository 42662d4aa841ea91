//! The configuration file.

use cfndrift::internal::sim::Stack;

use crate::support::{Ran, Sandbox};

const FORMAT_1: &str = include_str!("../fixtures/config-1.toml");
const USUAL: &str =
    if cfg!(windows) { "cfndrift/config.toml" } else { ".config/cfndrift/config.toml" };

fn sandbox(config: impl AsRef<[u8]>) -> Sandbox {
    let east = Stack::new("payments-east").in_region("us-east-1");
    let stacks = [east, Stack::new("payments-west"), Stack::new("search")];
    let sandbox = Sandbox::with_stacks(stacks.map(|stack| stack.queues(1)));
    sandbox.write(USUAL, config);
    sandbox
}

#[track_caller]
fn scanned(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let report = sandbox.run(&format!("scan --format json {flags}")).exits(0).json();
    let stacks = report["stacks"].as_array().unwrap().iter();
    let mut names: Vec<_> = stacks.map(|it| it["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

#[track_caller]
fn refused(config: &str) -> Ran {
    sandbox(config).run("scan").exits(2)
}

#[test]
fn a_flag_beats_the_scope_which_beats_the_defaults() {
    let sandbox = sandbox(FORMAT_1);
    assert_eq!(scanned(&sandbox, ""), ["payments-east", "payments-west", "search"]);
    assert_eq!(scanned(&sandbox, "--scope payments"), ["payments-west"]);
    assert_eq!(scanned(&sandbox, "--scope payments --region us-east-1"), ["payments-east"]);
}

#[test]
fn any_selection_replaces_the_whole_default_selection() {
    let sandbox = sandbox("[defaults]\nstack-set = 'baseline'\ntag = 'team=nobody'");
    assert_eq!(scanned(&sandbox, "--stack search"), ["search"]);
}

#[test]
fn it_reads_the_same_however_it_was_saved() {
    let windows = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), utf16] {
        assert_eq!(scanned(&sandbox(bytes), "--scope payments"), ["payments-west"]);
    }
}

#[test]
fn a_mistake_is_reported_with_file_line_and_the_nearest_key() {
    refused("[defaults]\n\nregoin = 'eu-west-1'").warns("config.toml:3:").warns("is `region`");
    refused("[scopes.a]\nmember_role = 'x'").warns("config.toml:2:").warns("is `member-role`");
    refused("\n[default]").warns("config.toml:2:").warns("is `defaults`");
    refused("[keys]\nwho = 'ctrl-w'\nchekc = 'c'").warns("config.toml:3:").warns("\"check\"");
}

#[test]
fn every_other_mistake_names_its_line_and_its_remedy() {
    for (config, remedy) in [
        ("[defaults]\nrate = 0", "calls a second"),
        ("[defaults]\nrate = [1, 2]", "one value"),
        ("[defaults]\norg = 'yes'", "true or false"),
        ("[defaults]\nregion = 'ireland'", "such as eu-west-1"),
        ("[defaults]\nstack-set-concurrency = 0", "1..=100"),
        ("[defaults]\nshow-secrets = true", "no key `show-secrets`"),
        ("[accounts]\n1234 = 'prod'", "12-digit"),
        ("[keys]\nwho = 'r'", "already means check"),
        ("\nregion = 'eu-west-1'", "under [defaults]"),
        ("future = 1\nformat = 2", "Upgrade cfndrift"),
        ("[defaults]\nregion = ", "not valid TOML"),
    ] {
        refused(config).warns("config.toml:2:").warns(remedy);
    }
}

#[test]
fn a_mistyped_scope_or_a_missing_named_file_is_an_error() {
    let sandbox = sandbox(FORMAT_1);
    sandbox.run("scan --scope paymnets").exits(2).warns("Did you mean payments?");
    sandbox.run("scan --config absent.toml").exits(2).warns("absent.toml");
    sandbox.env("CFNDRIFT_CONFIG", "gone.toml").run("scan").exits(2).warns("gone.toml");
}

#[test]
fn the_environments_credentials_beat_a_default_profile_but_not_a_scopes() {
    let sandbox = sandbox("[defaults]\nprofile = 'absent'\n[scopes.a]\nprofile = 'absent'");
    sandbox.run("scan").exits(0);
    sandbox.run("scan --scope a").exits(2).warns("no AWS profile absent");
    sandbox.without_keys().run("scan").exits(2).warns("no AWS profile absent");
}

#[test]
fn a_path_is_relative_to_the_file() {
    let sandbox = sandbox("");
    sandbox.write("team/config.toml", "[defaults]\naccept = 'rules.toml'");
    sandbox.write("team/rules.toml", "format = 1");
    sandbox.run("scan --config team/config.toml").exits(0);
}

#[test]
fn read_only_by_default_starts_no_detection() {
    let sandbox = sandbox("[defaults]\nread-only = true");
    sandbox.run("scan").exits(2).warns("last results");
    assert!(sandbox.aws.calls_to("DetectStackDrift").is_empty());
}

#[test]
fn a_setting_that_a_command_does_not_take_is_no_obstacle() {
    sandbox(FORMAT_1).run("check search Queue0 --scope payments").exits(0);
}
