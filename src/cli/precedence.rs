//! Merges the command line, the configuration and the environment into one set of flags.

use eyre::{Result, eyre};

use super::arguments::Arguments;
use super::config::Config;
use super::flags::{self, FlagValues, Flags, OPEN, SCOPED, SELECTION};
use crate::text;

/// A flag replaces the scope's key of that name, which replaces the default's.
pub fn merge(arguments: &Arguments, config: &Config, scope: Option<&str>) -> Result<Flags> {
    let mut values = config.defaults.clone();
    values.retain(|key, _| !is_set_in_environment(key));
    let scope = scope.map(|name| find_scope(config, name)).transpose()?;
    let overrides = || scope.into_iter().chain([&arguments.given]).flatten();
    // Someone who names one stack does not want the default StackSets checked as well.
    if overrides().any(|(key, _)| flags::is_in(SELECTION, key)) {
        values.retain(|key, _| !flags::is_in(SELECTION, key));
    }
    if overrides().any(|(key, _)| key == "history") {
        values.remove("no-history");
    }
    values.extend(overrides().map(|(key, value)| (key.clone(), value.clone())));
    // A switch that is off means nothing, but this one is on by default.
    if values.get("deep").is_some_and(|it| *it == ["false"]) {
        values.insert("no-deep".to_owned(), vec!["true".into()]);
    }
    // The configuration selects what to read from AWS. It must not hide part of a file.
    let is_from_aws = arguments.command_name != OPEN;
    values.retain(|key, _| {
        flags::takes(&arguments.command_name, key)
            && (is_from_aws || !flags::is_in(SELECTION, key) || arguments.given.contains_key(key))
    });
    Ok(Flags::parse(&values)?)
}

/// The flags as if the command line had named this scope, and no account, region or stack.
pub fn switch_scope(arguments: &Arguments, config: &Config, scope: &str) -> Result<Flags> {
    let mut arguments = arguments.clone();
    arguments.given.retain(|key, _| !flags::is_in(SCOPED, key) && !flags::is_in(SELECTION, key));
    merge(&arguments, config, Some(scope))
}

/// A default must not override the account or endpoint that the shell's variables choose.
fn is_set_in_environment(key: &str) -> bool {
    let variables: &[&str] = match key {
        "profile" => &["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ACCESS_KEY_ID"],
        "endpoint-url" => &["AWS_ENDPOINT_URL"],
        _ => &[],
    };
    variables.iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

fn find_scope<'a>(config: &'a Config, name: &str) -> Result<&'a FlagValues> {
    config.scopes.get(name).ok_or_else(|| {
        let remedy = match text::nearest(name, config.scopes.keys().map(String::as_str)) {
            Some(nearest) => format!("Did you mean {nearest}?"),
            None => format!("Add a [scopes.{name}] table to it."),
        };
        eyre!("The configuration has no scope {name}. {remedy}")
    })
}
