//! Reads the command line, on which any flag may stand before or after the command.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, FromArgMatches, Subcommand};
use itertools::Itertools;

use super::Command;
use super::flags::{self, DASHBOARD, Flags};

const ABOUT: &str = "A terminal dashboard and scanner for AWS CloudFormation drift.\n\n\
    Without a command it opens the dashboard. It never changes a resource.";

const EXAMPLES: &str = "\
Examples:
  cfndrift --demo                       Try it without an AWS account
  cfndrift --profile prod --region all  Open the dashboard on every region
  cfndrift scan --output drift.json     Check every stack and save the report
  cfndrift check payments-prod Queue    Check one resource again

Exit codes of scan, check and open --format:
  0    Everything selected was checked, and nothing needs attention
  1    Drift
  2    An error or an incomplete answer; the report holds all that was learnt
  130  Interrupted; the partial report is still written";

/// A command line that parsed.
#[derive(Clone, Debug)]
pub struct Arguments {
    /// With the command first.
    words: Vec<OsString>,
    matches: ArgMatches,
}

impl Arguments {
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> Result<Self, clap::Error> {
        let mut parser = parser();
        let words = command_first(words.into_iter().collect(), &parser);
        let matches = parser.try_get_matches_from_mut(&words)?;
        let arguments = Self { words, matches };
        let command = arguments.command_name();
        let misplaced = arguments.idle_flags().find(|flag| !flags::HABITUAL.contains(&&**flag));
        match misplaced {
            Some(flag) => {
                let names = parser.get_subcommands().map(clap::Command::get_name);
                let names = [DASHBOARD].into_iter().chain(names.filter(|&name| name != "help"));
                let takers = names.filter(|name| flags::takes(name, &flag)).join(", ");
                let message = format!("--{flag} does not apply to {command}, only to: {takers}\n");
                Err(clap::Error::raw(ErrorKind::ArgumentConflict, message))
            }
            None => Ok(arguments),
        }
    }

    pub(super) fn command(&self) -> Result<Option<Command>, clap::Error> {
        self.matches.subcommand().map(|_| Command::from_arg_matches(&self.matches)).transpose()
    }

    pub fn command_name(&self) -> &str {
        self.matches.subcommand_name().unwrap_or(DASHBOARD)
    }

    pub fn flags(&self) -> Result<Flags, clap::Error> {
        Flags::from_arg_matches(self.own_matches())
    }

    /// The shared flags on the command line, by long name.
    pub fn given(&self) -> Vec<String> {
        let source = |flag: &Arg| self.own_matches().value_source(flag.get_id().as_str());
        let given = shared_flags().filter(|flag| source(flag) == Some(ValueSource::CommandLine));
        given.filter_map(|flag| flag.get_long().map(str::to_owned)).collect()
    }

    /// Those of them that the command does nothing with.
    pub fn idle_flags(&self) -> impl Iterator<Item = String> {
        self.given().into_iter().filter(|flag| !flags::takes(self.command_name(), flag))
    }

    /// This command line with more flags, which yield to its own.
    pub fn with(&self, more: Vec<String>) -> Result<Self, clap::Error> {
        let mut words = self.words.clone();
        let at = (1 + usize::from(self.matches.subcommand().is_some())).min(words.len());
        words.splice(at..at, more.into_iter().map(OsString::from));
        Ok(Self { matches: parser().try_get_matches_from(&words)?, words })
    }

    /// This command line without some of the shared flags.
    pub fn without(&self, unwanted: &[&str]) -> Result<Self, clap::Error> {
        let parser = parser();
        let (mut words, mut rest) = (Vec::new(), self.words.iter());
        while let Some(word) = rest.next() {
            let text = word.to_string_lossy();
            let flag = text.strip_prefix("--").unwrap_or_default();
            let value = wants_value(&parser, flag).then(|| rest.next()).flatten();
            if !unwanted.contains(&flag.split_once('=').map_or(flag, |(long, _)| long)) {
                words.extend([word].into_iter().chain(value).cloned());
            }
        }
        Ok(Self { matches: parser.try_get_matches_from(&words)?, words })
    }

    fn own_matches(&self) -> &ArgMatches {
        self.matches.subcommand().map_or(&self.matches, |(_, matches)| matches)
    }
}

pub fn shared_flags() -> impl Iterator<Item = Arg> {
    let holder = Flags::augment_args(clap::Command::new("flags"));
    holder.get_arguments().cloned().collect_vec().into_iter()
}

/// Each command with just the flags it takes: for the manual and for completions.
pub fn definition() -> clap::Command {
    define(|_| None)
}

/// Every command knows every shared flag, so that a misplaced one gets a better answer than
/// "unexpected argument".
fn parser() -> clap::Command {
    define(|flag| Some(flag.hide(true)))
}

fn define(not_taken: fn(Arg) -> Option<Arg>) -> clap::Command {
    let shared = shared_flags().collect_vec();
    let with_flags = |command: clap::Command, name: &str| {
        let flags = shared.iter().cloned().filter_map(|flag| match flag.get_long() {
            Some(long) if flags::takes(name, long) => Some(flag),
            _ => not_taken(flag),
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

/// clap's global flags would drop `--region a` from `--region a scan --region b`.
fn command_first(mut words: Vec<OsString>, parser: &clap::Command) -> Vec<OsString> {
    let mut at = 1;
    while let Some(word) = words.get(at).map(|word| word.to_string_lossy()) {
        match word.strip_prefix("--") {
            Some("" | "version") => break,
            Some(long) => at += 1 + usize::from(wants_value(parser, long)),
            None if word.starts_with('-') => at += 1,
            None => {
                if parser.find_subcommand(&*word).is_some() {
                    let command = words.remove(at);
                    words.insert(1, command);
                }
                break;
            }
        }
    }
    words
}

/// Whether the word after `--long` is its value.
fn wants_value(parser: &clap::Command, long: &str) -> bool {
    parser.get_subcommands().flat_map(clap::Command::get_arguments).any(|flag| {
        flag.get_long() == Some(long)
            && flag.get_action().takes_values()
            && !flag.is_require_equals_set()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments, clap::Error> {
        Arguments::parse(["cfndrift"].into_iter().chain(line.split(' ')).map(OsString::from))
    }

    #[test]
    fn the_definitions_are_consistent() {
        parser().debug_assert();
        definition().debug_assert();
    }

    #[test]
    fn flags_on_both_sides_of_the_command_add_up() {
        let arguments = parse("--region us-east-1 --cached scan --region eu-west-1").unwrap();
        assert_eq!(arguments.command_name(), "scan");
        assert_eq!(arguments.flags().unwrap().regions, ["us-east-1", "eu-west-1"]);
    }

    #[test]
    fn a_value_that_spells_a_command_stays_a_value() {
        let arguments = parse("--stack scan").unwrap();
        assert_eq!(arguments.command_name(), DASHBOARD);
        assert_eq!(arguments.flags().unwrap().stacks, ["scan"]);
    }

    #[test]
    fn a_flag_is_dropped_with_its_value_however_it_was_written() {
        let arguments = parse("--stack a --org --rate 3 --stack=b --read-only").unwrap();
        assert_eq!(arguments.without(&flags::PLACE).unwrap().given(), ["rate", "read-only"]);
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
