//! The flags that commands share, and which command takes which.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueHint, value_parser};

use super::values;
use crate::report::Format;

const WHERE: &str = "Accounts and regions";
const WHAT: &str = "Selection";
const PACE: &str = "Pace";
const REPORT: &str = "Findings and report";
const GENERAL: &str = "General";

#[derive(Clone, Debug, Default, Args)]
#[group(skip)]
pub struct Flags {
    /// Use this AWS profile, even if the environment holds keys; repeats
    #[arg(long = "profile", value_name = "PROFILE", help_heading = WHERE)]
    #[arg(value_parser = values::name)]
    pub profiles: Vec<String>,

    /// Look in this region; repeats, and takes `a,b` or `all` for every enabled one
    #[arg(long = "region", value_name = "REGION", help_heading = WHERE)]
    #[arg(value_delimiter = ',', value_parser = values::region)]
    pub regions: Vec<String>,

    /// Send AWS calls to this address
    #[arg(long, value_name = "URL", help_heading = WHERE, value_parser = values::url)]
    pub endpoint_url: Option<String>,

    /// Assume this role to reach member accounts
    #[arg(long, value_name = "NAME", help_heading = WHERE, value_parser = values::role)]
    pub member_role: Option<String>,

    /// Cover every active account of the organization
    #[arg(long, help_heading = WHERE)]
    pub org: bool,

    /// Use the settings of this named scope in the configuration
    #[arg(long, value_name = "NAME", help_heading = WHERE)]
    pub scope: Option<String>,

    /// Select stacks by name or ARN, with their nested stacks; repeats, and takes `*`
    #[arg(long = "stack", value_name = "NAME", help_heading = WHAT, value_parser = values::name)]
    pub stacks: Vec<String>,

    /// Select stacks that have this tag; repeats
    #[arg(long = "tag", value_name = "KEY=VALUE", help_heading = WHAT, value_parser = values::tag)]
    pub tags: Vec<(String, String)>,

    /// Select StackSets by name; repeats, and takes `*`
    #[arg(long = "stack-set", value_name = "NAME", help_heading = WHAT)]
    #[arg(value_parser = values::name)]
    pub stack_sets: Vec<String>,

    /// Start on the stack or resource with this name, logical id or physical id
    #[arg(long, value_name = "TEXT", help_heading = WHAT, value_parser = values::name)]
    pub find: Option<String>,

    /// Make at most this many calls a second in each account and region
    #[arg(long, value_name = "N", help_heading = PACE, value_parser = values::rate)]
    pub rate: Option<f64>,

    /// Run at most this many detections at once in each account and region
    #[arg(long, value_name = "N", help_heading = PACE, value_parser = values::count)]
    pub concurrency: Option<usize>,

    /// Give up on a detection, or on `check --wait`, after this long
    #[arg(long, value_name = "SECONDS", help_heading = PACE, value_parser = values::seconds)]
    pub timeout: Option<Duration>,

    /// Check at most this share of a StackSet's accounts at once [default: 100]
    #[arg(long, value_name = "PCT", help_heading = PACE)]
    #[arg(value_parser = value_parser!(u8).range(1..=100))]
    pub stack_set_concurrency: Option<u8>,

    /// End a StackSet's run when more than this share of its accounts fail [default: 100]
    #[arg(long, value_name = "PCT", help_heading = PACE)]
    #[arg(value_parser = value_parser!(u8).range(0..=100))]
    pub stack_set_tolerance: Option<u8>,

    /// Check a StackSet's regions one after another
    #[arg(long, help_heading = PACE)]
    pub stack_set_sequential: bool,

    /// Write the report in this format [default: text, or by the extension of --output]
    #[arg(long, help_heading = REPORT, ignore_case = true)]
    pub format: Option<Format>,

    /// Write the report to this file
    #[arg(long, value_name = "FILE", help_heading = REPORT, value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,

    /// Read accept rules from this file [default: cfndrift.accept.toml, if there is one]
    #[arg(long, value_name = "FILE", help_heading = REPORT, value_hint = ValueHint::FilePath)]
    pub accept: Option<PathBuf>,

    /// Mark findings as new, changed, unchanged or fixed since this JSON report
    #[arg(long, value_name = "REPORT", help_heading = REPORT, value_hint = ValueHint::FilePath)]
    pub since: Option<PathBuf>,

    /// Exit 2 if less than this share of the resources was checked
    #[arg(long, value_name = "PCT", help_heading = REPORT, value_parser = values::percentage)]
    pub min_coverage: Option<f64>,

    /// Do not mask passwords, tokens and keys
    #[arg(long, help_heading = REPORT)]
    pub show_secrets: bool,

    /// Use the built-in simulated organization; reads no AWS configuration
    #[arg(long, help_heading = GENERAL)]
    pub demo: bool,

    /// Start no detection and create no change set
    #[arg(long, help_heading = GENERAL)]
    pub read_only: bool,

    /// Read this configuration file instead of the usual one
    #[arg(long, value_name = "FILE", help_heading = GENERAL, value_hint = ValueHint::FilePath)]
    pub config: Option<PathBuf>,

    /// Append a log of the AWS calls to this file; it holds no secret
    #[arg(long, value_name = "FILE", help_heading = GENERAL, value_hint = ValueHint::FilePath)]
    pub log_file: Option<PathBuf>,
}

/// Stands for no command at all.
pub const DASHBOARD: &str = "the dashboard";

/// People put these in an alias, so where they have no effect they earn a warning, not an error.
pub const HABITUAL: [&str; 8] =
    ["profile", "region", "endpoint-url", "member-role", "org", "scope", "rate", "config"];

/// Flags that say where to look and at what. Switching to a named scope drops them.
pub const PLACE: [&str; 7] = ["profile", "region", "org", "scope", "stack", "tag", "stack-set"];

pub const SELECTION: [&str; 3] = ["stack", "tag", "stack-set"];

/// Flags that shape a StackSet's drift run.
pub const RUN_PREFERENCES: [&str; 3] =
    ["stack-set-concurrency", "stack-set-tolerance", "stack-set-sequential"];

/// Whether `command` does anything with the shared flag of this long name.
pub fn takes(command: &str, flag: &str) -> bool {
    let offline = ["open", "simulate", "completions", "man"];
    let commands: &[&str] = match flag {
        "demo" | "read-only" | "log-file" => return true,
        "accept" | "show-secrets" | "config" if command == "open" => return true,
        "concurrency" => &[DASHBOARD, "scan"],
        _ if SELECTION.contains(&flag) || RUN_PREFERENCES.contains(&flag) => &[DASHBOARD, "scan"],
        "timeout" => &[DASHBOARD, "scan", "check"],
        "find" => &[DASHBOARD, "open"],
        "since" => &[DASHBOARD, "scan", "open"],
        "format" | "output" => &["scan", "check", "open"],
        "min-coverage" => &["scan", "open"],
        _ => return !offline.contains(&command),
    };
    commands.contains(&command)
}
