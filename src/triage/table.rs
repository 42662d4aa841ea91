//! Loads a table of `assets/rules/`, and finds the rules that hold for a property.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::wildcard;

/// A property of a type. List indexes are left out: what holds for a list holds for its elements.
#[derive(Clone, Debug)]
pub(super) struct PropertySite<'a> {
    pub resource_type: &'a str,
    pub keys: Vec<&'a str>,
}

impl<'a> PropertySite<'a> {
    pub fn root(resource_type: &'a str) -> Self {
        Self { resource_type, keys: Vec::new() }
    }

    pub fn child(&self, key: &'a str) -> Self {
        let keys = self.keys.iter().copied().chain([key]).collect();
        Self { resource_type: self.resource_type, keys }
    }
}

pub(super) struct RuleTable<R> {
    rules: Vec<R>,
    /// Places by their last key, which rules out nearly all of them at once.
    by_last_key: HashMap<String, Vec<RulePath>>,
    open_ended: Vec<RulePath>,
}

struct RulePath {
    rule: usize,
    resource_type: String,
    keys: Vec<String>,
}

impl<R: DeserializeOwned> RuleTable<R> {
    /// The tables are part of the program and each is loaded by a test, so a fault is a bug.
    pub fn load(text: &str) -> Self {
        Self::parse(text).expect("a built-in rule table is valid")
    }

    fn parse(text: &str) -> Result<Self, toml::de::Error> {
        #[derive(Deserialize)]
        struct File {
            rule: Vec<toml::Table>,
        }
        let mut table =
            Self { rules: Vec::new(), by_last_key: HashMap::new(), open_ended: Vec::new() };
        for mut entry in toml::from_str::<File>(text)?.rule {
            entry.retain(|key, _| !matches!(key, "example" | "near_miss"));
            let places: Option<BTreeMap<String, Vec<String>>> =
                entry.remove("at").map(toml::Value::try_into).transpose()?;
            for (resource_type, paths) in places.unwrap_or_default() {
                paths.iter().for_each(|path| table.index(&resource_type, path));
            }
            table.rules.push(entry.try_into()?);
        }
        Ok(table)
    }

    fn index(&mut self, resource_type: &str, path: &str) {
        let keys = path.split_terminator('/').map(str::to_owned).collect_vec();
        let list = match keys.last().filter(|key| !key.contains('*')) {
            Some(key) => self.by_last_key.entry(key.clone()).or_default(),
            None => &mut self.open_ended,
        };
        list.push(RulePath {
            rule: self.rules.len(),
            resource_type: resource_type.to_owned(),
            keys,
        });
    }

    /// The rules for this property, in the table's order.
    pub fn at(&self, site: &PropertySite<'_>) -> Vec<&R> {
        let named = site.keys.last().and_then(|key| self.by_last_key.get(*key));
        (named.into_iter().flatten())
            .merge_by(&self.open_ended, |a, b| a.rule <= b.rule)
            .filter(|place| place.holds(site))
            .map(|place| place.rule)
            .dedup()
            .filter_map(|rule| self.rules.get(rule))
            .collect()
    }
}

impl RulePath {
    fn holds(&self, site: &PropertySite<'_>) -> bool {
        wildcard::matches(&self.resource_type, site.resource_type)
            && wildcard::matches_path(
                &self.keys,
                &site.keys,
                |pattern| pattern == "**",
                |pattern, _, key| wildcard::matches(pattern, key),
            )
    }
}

/// A regular expression that must match a whole value. Few are ever needed, so each is compiled on
/// first use. `{account}` and its like become groups of that name.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct ValuePattern {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl ValuePattern {
    pub const PLACEHOLDERS: [&str; 4] = ["partition", "region", "account", "physical_id"];

    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let source = Self::PLACEHOLDERS.iter().fold(self.source.clone(), |source, name| {
                source.replace(&format!("{{{name}}}"), &format!("(?<{name}>[a-z0-9-]+)"))
            });
            Regex::new(&format!("^(?s:{source})$")).expect("a built-in pattern is valid")
        })
    }
}
