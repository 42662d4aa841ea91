//! The flags that several commands share. Each flag's `groups` say which commands take it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use clap::builder::Resettable;
use clap::{Arg, ArgAction, Args, Command, FromArgMatches, ValueHint, value_parser};

use super::values;
use crate::assess::FailOn;
use crate::report::Format;

// A group with the name of a command holds flags that the command takes.
pub const DASHBOARD: &str = "the dashboard";
const SCAN: &str = "scan";
const CHECK: &str = "check";
const PREDEPLOY: &str = "predeploy";
const WHO: &str = "who";
const UNMANAGED: &str = "unmanaged";
const HISTORY: &str = "history";
pub const CHANGES: &str = "changes";
pub const UNDO: &str = "undo";
pub const CODIFY: &str = "codify";
pub const OPEN: &str = "open";
/// Every command takes these.
const ANY: &str = "any";
/// Every command that calls AWS takes these.
const ONLINE: &str = "online";
/// Like `ONLINE`, but people put these in an alias, so the other commands only warn about them.
pub const CONNECTION: &str = "connection";
/// These are also keys of the configuration.
pub const SETTING: &str = "setting";
/// These choose stacks. Setting one of them replaces the defaults of all.
pub const SELECTION: &str = "selection";
/// Switching to a named scope drops these, and the selection.
pub const SCOPED: &str = "scoped";

const OFFLINE_COMMANDS: [&str; 5] = [OPEN, HISTORY, "simulate", "completions", "man"];

// Headings in the help.
const WHERE: &str = "Accounts and regions";
const WHAT: &str = "Selection";
const PACE: &str = "Pace";
const REPORT: &str = "Findings and report";
const PAST: &str = "History";
const GENERAL: &str = "General";

#[derive(Clone, Debug, Default, Args)]
#[group(skip)]
pub struct Flags {
    /// Use this AWS profile, even if the environment holds keys; repeats
    #[arg(long = "profile", value_name = "PROFILE", help_heading = WHERE)]
    #[arg(value_parser = values::name, groups = [CONNECTION, HISTORY, SETTING, SCOPED])]
    pub profiles: Vec<String>,

    /// Look in this region; repeats, and takes `a,b` or `all` for every enabled one
    #[arg(long = "region", value_name = "REGION", help_heading = WHERE)]
    #[arg(value_delimiter = ',', value_parser = values::region)]
    #[arg(groups = [CONNECTION, HISTORY, SETTING, SCOPED])]
    pub regions: Vec<String>,

    /// Send AWS calls to this address
    #[arg(long, value_name = "URL", help_heading = WHERE, value_parser = values::url)]
    #[arg(groups = [CONNECTION, HISTORY, SETTING])]
    pub endpoint_url: Option<String>,

    /// Assume this role to reach member accounts
    #[arg(long, value_name = "NAME", help_heading = WHERE, value_parser = values::role)]
    #[arg(groups = [CONNECTION, SETTING])]
    pub member_role: Option<String>,

    /// Cover every active account of the organization
    #[arg(long, help_heading = WHERE, groups = [CONNECTION, SETTING, SCOPED])]
    pub org: bool,

    /// Use the settings of this named scope in the configuration
    #[arg(long, value_name = "NAME", help_heading = WHERE)]
    #[arg(groups = [CONNECTION, HISTORY, SCOPED])]
    pub scope: Option<String>,

    /// Select stacks by name or ARN, with their nested stacks; repeats, and takes `*`
    #[arg(long = "stack", value_name = "NAME", help_heading = WHAT, value_parser = values::stack)]
    #[arg(groups = [DASHBOARD, SCAN, PREDEPLOY, CHANGES, OPEN, HISTORY, SETTING, SELECTION])]
    pub stacks: Vec<String>,

    /// Select stacks that have this tag; repeats, and the value takes `*`
    #[arg(long = "tag", value_name = "KEY=VALUE", help_heading = WHAT, value_parser = values::tag)]
    #[arg(groups = [DASHBOARD, SCAN, CHANGES, OPEN, HISTORY, SETTING, SELECTION])]
    pub tags: Vec<(String, String)>,

    /// Select StackSets by name; repeats, and takes `*`
    #[arg(long = "stack-set", value_name = "NAME", help_heading = WHAT)]
    #[arg(value_parser = values::name)]
    #[arg(groups = [DASHBOARD, SCAN, UNDO, HISTORY, SETTING, SELECTION])]
    pub stack_sets: Vec<String>,

    /// Do not fail if there is no stack, or a --stack or --stack-set name matches nothing, unless
    /// it differs from a real one only in case or spaces
    #[arg(long, help_heading = WHAT, groups = [SCAN, PREDEPLOY, OPEN])]
    pub allow_missing: bool,

    /// Start on the stack or resource with this name, logical id or physical id
    #[arg(long, value_name = "TEXT", help_heading = WHAT, value_parser = values::name)]
    #[arg(groups = [DASHBOARD, OPEN])]
    pub find: Option<String>,

    /// Make live reads, even if the configuration has `deep = false` [default]
    #[arg(long, help_heading = WHAT, groups = [DASHBOARD, SCAN, PREDEPLOY, CHECK, CHANGES, UNDO, CODIFY, WHO, SETTING])]
    pub deep: bool,

    /// Make no live reads; use only AWS's drift detection
    #[arg(long, help_heading = WHAT, groups = [DASHBOARD, SCAN, PREDEPLOY, CHECK, CHANGES, UNDO, CODIFY, WHO])]
    pub no_deep: bool,

    /// Use the results of the last detections, and start none
    #[arg(long, help_heading = WHAT, groups = [SCAN, PREDEPLOY, UNDO, CODIFY])]
    pub cached: bool,

    /// Make at most this many calls a second in each account and region
    #[arg(long, value_name = "N", help_heading = PACE, value_parser = values::rate)]
    #[arg(groups = [CONNECTION, SETTING])]
    pub rate: Option<f64>,

    /// Run at most this many detections at once in each account and region
    #[arg(long, value_name = "N", help_heading = PACE, value_parser = values::count)]
    #[arg(groups = [DASHBOARD, SCAN, PREDEPLOY, CHANGES, SETTING])]
    pub concurrency: Option<usize>,

    /// Read the stacks' statuses and CloudTrail's new events this often; 0 turns it off
    /// [default: 60]
    #[arg(long, value_name = "SECONDS", help_heading = PACE, value_parser = values::interval)]
    #[arg(groups = [DASHBOARD, SETTING])]
    pub refresh: Option<Duration>,

    /// Give up on a detection, a search of `changes` or `check --wait` after this long
    /// [default: 900]
    #[arg(long, value_name = "SECONDS", help_heading = PACE, value_parser = values::seconds)]
    #[arg(groups = [DASHBOARD, SCAN, PREDEPLOY, CHECK, CHANGES, UNDO, CODIFY, SETTING])]
    pub timeout: Option<Duration>,

    /// Check at most this share of a StackSet's accounts at once [default: 100]
    #[arg(long, value_name = "PCT", help_heading = PACE)]
    #[arg(value_parser = value_parser!(u8).range(1..=100))]
    #[arg(groups = [DASHBOARD, SCAN, SETTING])]
    pub stack_set_concurrency: Option<u8>,

    /// End a StackSet's run when more than this share of its accounts fail [default: 100]
    #[arg(long, value_name = "PCT", help_heading = PACE)]
    #[arg(value_parser = value_parser!(u8).range(0..=100))]
    #[arg(groups = [DASHBOARD, SCAN, SETTING])]
    pub stack_set_tolerance: Option<u8>,

    /// Check a StackSet's regions one after another
    #[arg(long, help_heading = PACE, groups = [DASHBOARD, SCAN, SETTING])]
    pub stack_set_sequential: bool,

    /// Write the report in this format [default: text, or by the extension of --output]
    #[arg(long, help_heading = REPORT, ignore_case = true)]
    #[arg(groups = [SCAN, PREDEPLOY, CHECK, CHANGES, OPEN, WHO, UNMANAGED, HISTORY])]
    pub format: Option<Format>,

    /// Write the report to this file
    #[arg(long, value_name = "FILE", help_heading = REPORT, value_hint = ValueHint::FilePath)]
    #[arg(groups = [SCAN, PREDEPLOY, CHECK, CHANGES, OPEN, HISTORY])]
    pub output: Option<PathBuf>,

    /// Read accept rules from this file [default: the nearest cfndrift.accept.toml in the
    /// repository]
    #[arg(long, value_name = "FILE", help_heading = REPORT, value_hint = ValueHint::FilePath)]
    #[arg(groups = [ONLINE, OPEN, SETTING])]
    pub accept: Option<PathBuf>,

    /// Mark findings as new, changed, unchanged or fixed since this JSON report
    #[arg(long, value_name = "REPORT", help_heading = REPORT, value_hint = ValueHint::FilePath)]
    #[arg(groups = [DASHBOARD, SCAN, OPEN])]
    pub since: Option<PathBuf>,

    /// Exit 1 only for findings of this severity or above, for `new` ones, or both: `high,new`
    #[arg(long, value_name = "LIST", help_heading = REPORT, groups = [SCAN, PREDEPLOY, CHECK, OPEN])]
    pub fail_on: Option<FailOn>,

    /// Show the value of this stack tag as each stack's owner
    #[arg(long, value_name = "KEY", help_heading = REPORT, value_parser = values::name)]
    #[arg(groups = [DASHBOARD, SCAN, PREDEPLOY, CHECK, OPEN, SETTING])]
    pub owner_tag: Option<String>,

    /// Exit 2 if less than this share of the resources was checked
    #[arg(long, value_name = "PCT", help_heading = REPORT, value_parser = values::percentage)]
    #[arg(groups = [SCAN, PREDEPLOY, OPEN, SETTING])]
    pub min_coverage: Option<f64>,

    /// Do not mask passwords, tokens, keys, or the values of variables and parameters
    #[arg(long, help_heading = REPORT, groups = [ONLINE, OPEN])]
    pub show_secrets: bool,

    /// Keep the history in this file [default: cfndrift/history.db in the state directory, or
    /// history-HOST-PORT.db there for an emulator]
    #[arg(id = "history_file", long = "history", value_name = "FILE", help_heading = PAST)]
    #[arg(value_hint = ValueHint::FilePath)]
    #[arg(groups = [DASHBOARD, SCAN, PREDEPLOY, CHECK, CHANGES, UNDO, CODIFY, WHO, HISTORY, SETTING])]
    pub history: Option<PathBuf>,

    /// Read and write no history
    #[arg(long, help_heading = PAST, groups = [DASHBOARD, SCAN, PREDEPLOY, CHECK, CHANGES, UNDO, CODIFY, WHO, HISTORY, SETTING])]
    pub no_history: bool,

    /// Keep a finding in the history for this many days after it has gone; the file remembers it
    /// [default: 400]
    #[arg(long, value_name = "N", help_heading = PAST)]
    #[arg(value_parser = value_parser!(u32).range(1..=36_500))]
    #[arg(groups = [DASHBOARD, SCAN, PREDEPLOY, CHECK, CHANGES, UNDO, CODIFY, WHO, HISTORY, SETTING])]
    pub history_days: Option<u32>,

    /// Use the built-in simulated organization; reads no AWS configuration
    #[arg(long, help_heading = GENERAL, groups = [ANY])]
    pub demo: bool,

    /// Start no detection, create no change set and send no alert; a scan then uses the last
    /// results and live reads
    #[arg(long, help_heading = GENERAL, groups = [ANY, SETTING])]
    pub read_only: bool,

    /// Read this configuration file instead of the usual one
    #[arg(long, value_name = "FILE", help_heading = GENERAL, value_hint = ValueHint::FilePath)]
    #[arg(groups = [CONNECTION, OPEN, HISTORY])]
    pub config: Option<PathBuf>,

    /// Append a log of the AWS calls to this file, without credentials or property values
    #[arg(long, value_name = "FILE", help_heading = GENERAL, value_hint = ValueHint::FilePath)]
    #[arg(groups = [ANY])]
    pub log_file: Option<PathBuf>,
}

/// Flags that shape a StackSet's drift run.
pub const RUN_PREFERENCES: [&str; 3] =
    ["stack-set-concurrency", "stack-set-tolerance", "stack-set-sequential"];

/// What the command line or a table of the configuration sets: the values of each flag, by its
/// long name. A switch has the value `true` or `false`.
pub type FlagValues = BTreeMap<String, Vec<OsString>>;

impl Flags {
    /// Each value goes straight to its flag's parser, as the flag's default.
    pub fn parse(values: &FlagValues) -> Result<Self, clap::Error> {
        let flags = all().map(|flag| match (values.get(long_name(&flag)), flag.get_action()) {
            (Some(values), ArgAction::Append) => flag.default_values(values),
            (Some(values), _) => flag.default_values(values.last()),
            (None, _) => flag,
        });
        let parser = Command::new("flags").args(flags);
        Self::from_arg_matches(&parser.try_get_matches_from(["flags"])?)
    }
}

static DEFINITION: LazyLock<Command> = LazyLock::new(|| {
    let mut command = Flags::augment_args(Command::new("flags")).disable_help_flag(true);
    command.build();
    command
});

/// Every shared flag, without its groups: a parser would allow only one flag of each group.
pub fn all() -> impl Iterator<Item = Arg> {
    DEFINITION.get_arguments().map(|flag| flag.clone().group(Resettable::Reset))
}

pub fn long_name(flag: &Arg) -> &str {
    flag.get_long().unwrap_or_default()
}

/// The long names of the flags in a group.
pub fn members(group: &str) -> impl Iterator<Item = &'static str> {
    let group = DEFINITION.get_groups().find(|it| it.get_id() == group);
    let is_member =
        move |flag: &&Arg| group.is_some_and(|it| it.get_args().any(|id| id == flag.get_id()));
    DEFINITION.get_arguments().filter(is_member).map(long_name)
}

pub fn is_in(group: &str, flag: &str) -> bool {
    members(group).any(|member| member == flag)
}

/// Whether `command` uses the shared flag with this long name.
pub fn takes(command: &str, flag: &str) -> bool {
    let online = if OFFLINE_COMMANDS.contains(&command) { &[][..] } else { &[ONLINE, CONNECTION] };
    [command, ANY].iter().chain(online).any(|group| is_in(group, flag))
}
