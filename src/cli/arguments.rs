//! Reads the command line, on which any flag may stand before or after the command.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, FromArgMatches, Subcommand, ValueHint};
use itertools::Itertools;

use super::Command;
use super::flags::{self, CONNECTION, DASHBOARD, FlagValues, Flags};

const ABOUT: &str = "A terminal dashboard and scanner for AWS CloudFormation drift.\n\n\
    Without a command it opens the dashboard. It never changes a resource.";

const EXAMPLES: &str = "\
Examples:
  cfndrift --demo                        Try it without an AWS account
  cfndrift --region all                  Open the dashboard on every region
  cfndrift changes --from 02:10          What was changed since 02:10, and by whom
  cfndrift scan --output drift.json      Check every stack and save the report
  cfndrift predeploy --assembly cdk.out  What a deployment would overwrite
  cfndrift check payments-prod Orders    Check one resource again

Exit codes of scan, check, changes, predeploy and open --format:
  0    Everything selected was checked, and nothing needs attention
  1    Drift; for predeploy, drift that the deployment may overwrite
  2    An error or an incomplete answer; the report holds the results so far
  130  Interrupted; the partial report is still written";

/// A command line that parsed.
#[derive(Clone, Debug)]
pub struct Arguments {
    /// The name of the command, or [`DASHBOARD`].
    pub command_name: String,
    /// The flags on the command line.
    pub given: FlagValues,
    /// The files that the command's own arguments name, each with the argument's name.
    pub own_files: Vec<(String, PathBuf)>,
}

impl Arguments {
    /// Also returns the command, with the flags that only it has.
    pub(super) fn parse(
        words: impl IntoIterator<Item = OsString>,
    ) -> Result<(Self, Option<Command>), clap::Error> {
        let parser = parser();
        let before = parser.clone().try_get_matches_from(words)?;
        let (name, after) = before.subcommand().unzip();
        let command_name = name.unwrap_or(DASHBOARD).to_owned();
        let mut given = FlagValues::new();
        for flag in parser.get_arguments() {
            let (id, long) = (flag.get_id().as_str(), flags::long_name(flag));
            for side in [Some(&before), after].into_iter().flatten() {
                if side.value_source(id) == Some(ValueSource::CommandLine) {
                    check_applies(long, &command_name)?;
                    let values = side.get_raw(id).into_iter().flatten().map(OsString::from);
                    given.entry(long.to_owned()).or_default().extend(values);
                }
            }
        }
        if given.contains_key("deep") && given.contains_key("no-deep") {
            let message = "--deep and --no-deep contradict each other. Give one of them.\n";
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
        }
        let command = name.map(|_| Command::from_arg_matches(&before)).transpose()?;
        let commands = Command::augment_subcommands(clap::Command::new("commands"));
        let own =
            commands.find_subcommand(&command_name).into_iter().flat_map(|it| it.get_arguments());
        let own_files = own
            .filter(|own| matches!(own.get_value_hint(), ValueHint::FilePath | ValueHint::DirPath))
            .flat_map(|file| {
                let name = file.get_long().map_or("input".to_owned(), |long| format!("--{long}"));
                let paths =
                    after.and_then(|it| it.get_raw(file.get_id().as_str())).into_iter().flatten();
                paths.map(move |path| (name.clone(), PathBuf::from(path)))
            });
        Ok((Self { own_files: own_files.collect(), command_name, given }, command))
    }

    pub fn flags(&self) -> Result<Flags, clap::Error> {
        Flags::parse(&self.given)
    }

    /// The connection flags that were given to a command that does not call AWS.
    pub fn unused_flags(&self) -> impl Iterator<Item = &'static str> {
        flags::members(CONNECTION)
            .filter(|&it| self.given.contains_key(it) && !flags::takes(&self.command_name, it))
    }
}

fn check_applies(flag: &str, command: &str) -> Result<(), clap::Error> {
    let root = definition().name(DASHBOARD);
    let commands = [&root].into_iter().chain(root.get_subcommands());
    let takers = commands.filter(|it| it.get_arguments().any(|it| it.get_long() == Some(flag)));
    let takers = takers.map(clap::Command::get_name).collect_vec();
    if takers.contains(&command) || flags::is_in(CONNECTION, flag) {
        return Ok(());
    }
    let message = format!("--{flag} does not apply to {command}, only to: {}\n", takers.join(", "));
    Err(clap::Error::raw(ErrorKind::ArgumentConflict, message))
}

/// Each command with just the flags it takes: for the manual and for completions.
pub fn definition() -> clap::Command {
    define(|_| None)
}

/// Accepts every flag on both sides of every command. Those that the command does not take are
/// hidden from its help, and refused afterwards with the names of the commands that do take them.
///
/// The shared flags are not `global`, because clap would drop `a` from `--region a scan --region
/// b`.
fn parser() -> clap::Command {
    let commands = Command::augment_subcommands(clap::Command::new("commands"));
    let own_flags = commands.get_subcommands().flat_map(clap::Command::get_arguments);
    let own_flags = own_flags.filter(|it| !it.is_positional()).unique_by(|it| it.get_id());
    define(|flag| Some(flag.hide(true)))
        .args(own_flags.map(|it| it.clone().global(true).hide(true)))
}

fn define(not_taken: fn(Arg) -> Option<Arg>) -> clap::Command {
    let with_flags = |command: clap::Command, name: &str| {
        let flags = flags::all().filter_map(|flag| {
            if flags::takes(name, flags::long_name(&flag)) { Some(flag) } else { not_taken(flag) }
        });
        command.args(flags).args_override_self(true).allow_negative_numbers(true)
    };
    let root = Command::augment_subcommands(clap::Command::new("cfndrift"))
        .version(env!("CARGO_PKG_VERSION"))
        .bin_name("cfndrift")
        .about(ABOUT)
        .long_about(None)
        .after_help(EXAMPLES)
        .max_term_width(100)
        .mut_subcommands(|command| {
            let name = command.get_name().to_owned();
            with_flags(command, &name)
        });
    with_flags(root, DASHBOARD)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<(Arguments, Option<Command>), clap::Error> {
        Arguments::parse(["cfndrift"].into_iter().chain(line.split(' ')).map(OsString::from))
    }

    #[test]
    fn the_definitions_are_consistent() {
        parser().debug_assert();
        definition().debug_assert();
    }

    #[test]
    fn flags_on_both_sides_of_the_command_add_up() {
        let (arguments, command) =
            parse("--region us-east-1 --dry-run scan --region eu-west-1").unwrap();
        assert_eq!(arguments.command_name, "scan");
        assert!(format!("{command:?}").contains("dry_run: true"));
        assert_eq!(arguments.flags().unwrap().regions, ["us-east-1", "eu-west-1"]);
    }

    #[test]
    fn a_value_that_spells_a_command_stays_a_value() {
        let (arguments, _) = parse("--stack scan").unwrap();
        assert_eq!(arguments.command_name, DASHBOARD);
        assert_eq!(arguments.flags().unwrap().stacks, ["scan"]);
    }

    #[test]
    fn a_flag_that_would_be_ignored_is_refused_with_the_commands_that_take_it() {
        let error = parse("--format json").unwrap_err().to_string();
        assert!(
            error.contains("--format does not apply to the dashboard, only to: scan"),
            "{error}"
        );
    }
}
