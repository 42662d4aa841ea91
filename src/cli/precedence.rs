//! Which wins when the command line, the configuration and the environment all have a say.

use color_eyre::eyre::{Result, eyre};

use super::arguments::Arguments;
use super::config::{Config, Settings};
use super::flags::{self, Flags};
use crate::text;

/// A flag beats the scope's key of that name, which beats the default's.
pub fn merge(arguments: &Arguments, config: &Config, scope: Option<&str>) -> Result<Flags> {
    let mut settings = config.defaults.clone();
    settings.retain(|&key, _| !is_set_in_environment(key));
    let scope =
        scope.map(|name| find_scope(config, name)).transpose()?.cloned().unwrap_or_default();
    let given = arguments.given();
    // Whoever names one stack does not want the default's StackSets run as well.
    let selects = |key: &str| flags::SELECTION.contains(&key);
    if given.iter().any(|flag| selects(flag)) || scope.keys().any(|key| selects(key)) {
        settings.retain(|key, _| !selects(key));
    }
    settings.extend(scope);
    settings.retain(|key, _| {
        flags::takes(arguments.command_name(), key) && !given.iter().any(|flag| flag == key)
    });
    Ok(arguments.with(settings.into_values().flatten().collect())?.flags()?)
}

/// A default must not send calls to another account than the shell has been pointed at.
fn is_set_in_environment(key: &str) -> bool {
    let variables: &[&str] = match key {
        "profile" => &["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ACCESS_KEY_ID"],
        "endpoint-url" => &["AWS_ENDPOINT_URL"],
        _ => &[],
    };
    variables.iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

fn find_scope<'a>(config: &'a Config, name: &str) -> Result<&'a Settings> {
    config.scopes.get(name).ok_or_else(|| {
        let remedy = match text::nearest(name, config.scopes.keys().map(String::as_str)) {
            Some(nearest) => format!("Did you mean {nearest}?"),
            None => format!("Add a [scopes.{name}] table to it."),
        };
        eyre!("The configuration has no scope {name}. {remedy}")
    })
}
