//! The optional configuration file. Each setting is a flag of the same name, and is checked by that
//! flag's parser.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::{ArgAction, ValueHint};
use etcetera::BaseStrategy;
use eyre::{Result, bail, eyre};
use itertools::Itertools;
use toml_edit::{Document, Item, Table, TableLike, Value};

use super::flags::{self, FlagValues, Flags, SETTING};
use super::route::{Route, RouteTarget};
use super::values;
use crate::assess::StackSelector;
use crate::model::Severity;
use crate::text;
use crate::tui::app::Keymap;

const FORMAT: i64 = 1;
const MAX_BYTES: u64 = 1 << 20;
/// The one setting that may also stand outside a table.
pub const OWNER_TAG: &str = "owner-tag";
const SECTIONS: [&str; 7] =
    ["format", OWNER_TAG, "defaults", "scopes", "accounts", "keys", "notify"];

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub defaults: FlagValues,
    pub scopes: BTreeMap<String, FlagValues>,
    /// The profile for each account id.
    pub accounts: BTreeMap<String, String>,
    pub keymap: Keymap,
    pub routes: Vec<Route>,
}

impl Config {
    /// The default file is used only if it exists.
    pub fn path(named: Option<&Path>) -> Option<PathBuf> {
        let variable = std::env::var_os("CFNDRIFT_CONFIG").filter(|path| !path.is_empty());
        let named = named.map(Path::to_owned).or(variable.map(PathBuf::from));
        named.or_else(|| default_path().filter(|path| path.exists()))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let (file, mut bytes) = (path.display(), Vec::new());
        (File::open(path).and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes)))
            .map_err(|error| eyre!("Cannot read the configuration {file}: {error}."))?;
        if bytes.len() as u64 > MAX_BYTES {
            bail!("The configuration {file} is over the limit of 1 MiB. Check the path.");
        }
        let source = text::decode(&bytes).map_err(|error| eyre!("{file}: {error}"))?;
        Self::parse(&source, path.parent().unwrap_or(path)).map_err(|error| {
            let before = source.bytes().take(error.at);
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            eyre!("{file}:{line}: {}", error.message)
        })
    }

    fn parse(source: &str, folder: &Path) -> Result<Self, ConfigError> {
        let document = Document::parse(source).map_err(|error| {
            let why = error.message().split_whitespace().join(" ");
            ConfigError::new(error.span(), format!("This is not valid TOML: {why}."))
        })?;
        let sections = entries(document.as_table());
        // Checked first, because a newer format may have keys that this version does not know.
        if let Some(format) = sections.iter().find(|entry| entry.key == "format") {
            format.check_format()?;
        }
        let mut config = Self::default();
        for entry in sections {
            match entry.key {
                "format" => {}
                OWNER_TAG => config.defaults.extend([entry.setting(folder)?]),
                "defaults" => config.defaults.extend(entry.settings(folder)?),
                "scopes" => {
                    for scope in entry.table()? {
                        config.scopes.insert(scope.key.to_owned(), scope.settings(folder)?);
                    }
                }
                "accounts" => {
                    config.accounts =
                        entry.table()?.iter().map(ConfigEntry::account).try_collect()?;
                }
                "keys" => config.keymap = entry.keymap()?,
                "notify" => config.routes = entry.routes()?,
                key if flags::is_in(SETTING, key) => {
                    return Err(entry.error(format!("Put `{key}` under [defaults].")));
                }
                _ => return Err(entry.unknown(SECTIONS)),
            }
        }
        Ok(config)
    }
}

fn default_path() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.config_dir().join("cfndrift").join("config.toml"))
}

#[derive(Debug)]
struct ConfigError {
    /// A byte offset.
    at: usize,
    message: String,
}

impl ConfigError {
    fn new(span: Option<Range<usize>>, message: String) -> Self {
        Self { at: span.map_or(0, |span| span.start), message }
    }
}

struct ConfigEntry<'a> {
    key: &'a str,
    item: &'a Item,
    span: Option<Range<usize>>,
}

fn entries(table: &dyn TableLike) -> Vec<ConfigEntry<'_>> {
    let entries = table.iter().map(|(key, item)| {
        let span = table.key(key).and_then(toml_edit::Key::span).or(item.span());
        ConfigEntry { key, item, span }
    });
    entries.collect()
}

impl<'a> ConfigEntry<'a> {
    fn check_format(&self) -> Result<(), ConfigError> {
        match self.item.as_integer() {
            Some(FORMAT) => Ok(()),
            Some(newer) if newer > FORMAT => Err(self.error(format!(
                "This file has format {newer}, and this cfndrift reads {FORMAT}. Upgrade cfndrift."
            ))),
            _ => Err(self.error(format!("Write `format = {FORMAT}`, the version of this file."))),
        }
    }

    fn table(&self) -> Result<Vec<ConfigEntry<'a>>, ConfigError> {
        let message = || format!("`{}` must be a table, with its keys under a [header].", self.key);
        self.item.as_table_like().map(entries).ok_or_else(|| self.error(message()))
    }

    fn settings(&self, folder: &Path) -> Result<FlagValues, ConfigError> {
        self.table()?.iter().map(|entry| entry.setting(folder)).collect()
    }

    fn setting(&self, folder: &Path) -> Result<(String, Vec<OsString>), ConfigError> {
        let name = self.key;
        let flag =
            flags::all().find(|it| it.get_long() == Some(name) && flags::is_in(SETTING, name));
        let flag = flag.ok_or_else(|| self.unknown(flags::members(SETTING)))?;
        let values = match (flag.get_action(), self.item.as_bool()) {
            (ArgAction::SetTrue, Some(on)) => vec![on.to_string()],
            (ArgAction::SetTrue, None) => {
                return Err(self.error(format!("`{name}` must be true or false.")));
            }
            _ => self.values()?,
        };
        if values.len() != 1 && !matches!(flag.get_action(), ArgAction::Append) {
            return Err(self.error(format!("`{name}` takes one value, not a list.")));
        }
        let is_path = flag.get_value_hint() == ValueHint::FilePath;
        let resolve =
            |it: String| if is_path { resolve_path(folder, &it).into() } else { it.into() };
        let setting = (name.to_owned(), values.into_iter().map(resolve).collect());
        Flags::parse(&[setting.clone()].into()).map_err(|error| {
            let why = std::error::Error::source(&error).map(ToString::to_string);
            let why = why.unwrap_or_else(|| error.kind().to_string());
            self.invalid(&why)
        })?;
        Ok(setting)
    }

    /// One string or number, or a list of them.
    fn values(&self) -> Result<Vec<String>, ConfigError> {
        let scalar = |value: &Value| match value {
            Value::String(text) => Some(text.value().clone()),
            Value::Integer(number) => Some(number.value().to_string()),
            Value::Float(number) => Some(number.value().to_string()),
            _ => None,
        };
        let values = match self.item.as_value() {
            Some(Value::Array(list)) => list.iter().map(scalar).collect(),
            value => value.and_then(scalar).map(|value| vec![value]),
        };
        let message = || format!("`{}` must be a string, a number or a list of them.", self.key);
        values.ok_or_else(|| self.error(message()))
    }

    fn account(&self) -> Result<(String, String), ConfigError> {
        let is_id = self.key.len() == 12 && self.key.bytes().all(|byte| byte.is_ascii_digit());
        let profile = self.item.as_str().filter(|profile| is_id && !profile.is_empty());
        profile.map(|profile| (self.key.to_owned(), profile.to_owned())).ok_or_else(|| {
            self.error("Give a 12-digit account id and a profile: 111122223333 = \"prod\".".into())
        })
    }

    fn keymap(&self) -> Result<Keymap, ConfigError> {
        let entries = self.table()?;
        let keys: Vec<_> = entries.iter().map(ConfigEntry::values).try_collect()?;
        let overrides = entries.iter().zip(&keys).map(|(entry, keys)| (entry.key, &keys[..]));
        Keymap::with_overrides(overrides).map_err(|error| {
            let entry = entries.iter().find(|entry| entry.key == error.name);
            entry.unwrap_or(self).error(error.message)
        })
    }

    fn routes(&self) -> Result<Vec<Route>, ConfigError> {
        let message = || self.error("Start each route with a line [[notify]].".to_owned());
        self.item.as_array_of_tables().ok_or_else(message)?.iter().map(route).collect()
    }

    /// Parses each value. An error does not repeat the value, which may be a webhook's URL.
    fn parsed<T>(
        &self,
        parse: impl Fn(&str) -> Result<T, &'static str>,
    ) -> Result<Vec<T>, ConfigError> {
        match &self.values()?[..] {
            [] => Err(self.invalid("it is empty")),
            values => {
                values.iter().map(|value| parse(value).map_err(|why| self.invalid(why))).collect()
            }
        }
    }

    fn one<T>(&self, parse: impl Fn(&str) -> Result<T, &'static str>) -> Result<T, ConfigError> {
        self.parsed(parse)?
            .into_iter()
            .exactly_one()
            .map_err(|_| self.invalid("give one value, not a list"))
    }

    fn invalid(&self, why: &str) -> ConfigError {
        self.error(format!("The value of `{}` is not valid: {why}.", self.key))
    }

    fn unknown(&self, known: impl IntoIterator<Item = &'static str>) -> ConfigError {
        let known = known.into_iter().collect_vec();
        let advice = match text::nearest(self.key, known.iter().copied()) {
            Some(nearest) => format!("The nearest is `{nearest}`"),
            None => format!("The keys are: {}", known.join(", ")),
        };
        self.error(format!("There is no key `{}` here. {advice}.", self.key))
    }

    fn error(&self, message: String) -> ConfigError {
        ConfigError::new(self.span.clone(), message)
    }
}

fn route(table: &Table) -> Result<Route, ConfigError> {
    const KEYS: [&str; 7] = ["kind", "url-env", "topic", "stack", "account", "tag", "min-severity"];
    let (mut kind, mut variable, mut topic, mut min_severity) = (None, None, None, None);
    let mut stacks = StackSelector::default();
    for entry in entries(table) {
        match entry.key {
            "kind" => kind = Some(entry.one(values::name)?),
            "url-env" => variable = Some(entry.one(values::variable)?),
            "topic" => topic = Some(entry.one(str::parse)?),
            "stack" => stacks.names = entry.parsed(values::name)?,
            "account" => stacks.accounts = entry.parsed(values::account)?,
            "tag" => stacks.tags = entry.parsed(values::tag)?,
            "min-severity" => {
                let severity =
                    |word: &str| Severity::parse(word).ok_or("give critical, high, medium or low");
                min_severity = Some(entry.one(severity)?);
            }
            _ => return Err(entry.unknown(KEYS)),
        }
    }
    let error = |message: &str| Err(ConfigError::new(table.span(), message.to_owned()));
    let target = match (kind.as_deref(), variable, topic) {
        (Some("slack"), Some(variable), None) => RouteTarget::Slack(variable),
        (Some("webhook"), Some(variable), None) => RouteTarget::Webhook(variable),
        (Some("sns"), None, Some(topic)) => RouteTarget::Sns(topic),
        (Some("slack" | "webhook"), ..) => {
            return error("This route needs `url-env`, and no `topic`.");
        }
        (Some("sns"), ..) => return error("This route needs `topic`, and no `url-env`."),
        _ => return error("A route's `kind` must be \"slack\", \"webhook\" or \"sns\"."),
    };
    Ok(Route { stacks, min_severity, ..Route::to(target) })
}

/// A relative path starts at the configuration's folder, not at the working directory.
fn resolve_path(folder: &Path, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}
