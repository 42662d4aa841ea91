//! Loads a table of `assets/rules/`, and finds the rules that hold for a property.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, OnceLock, PoisonError};

use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::catalog::schema::{self, SchemaFlag};
use crate::model::{PropertyPath, wildcard};

const MAX_CACHED_SITES: usize = 4096;

/// A property of a type. List indexes are left out: what holds for a list holds for its elements.
#[derive(Clone, Debug)]
pub struct PropertySite<'a> {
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

    /// What is inside a write-only, create-only or transformed property is so too.
    pub fn has(&self, flag: SchemaFlag) -> bool {
        let is_inherited = matches!(
            flag,
            SchemaFlag::WriteOnly | SchemaFlag::CreateOnly | SchemaFlag::Transformed
        );
        let shortest = if is_inherited { 1 } else { self.keys.len() };
        (shortest..=self.keys.len())
            .any(|length| schema::property(self.resource_type, &self.keys[..length]).is(flag))
    }
}

pub struct RuleTable<R> {
    rules: Vec<ScopedRule<R>>,
    /// Paths by their last key, which rules out nearly all of them at once.
    by_last_key: HashMap<String, Vec<(usize, RulePath)>>,
    /// Paths whose last key has a wildcard.
    open_ended: Vec<(usize, RulePath)>,
    /// Rules that also hold wherever AWS's schema sets a flag.
    flagged: Vec<(usize, SchemaFlag)>,
    /// Earlier answers, by type and keys. Every element of a list asks the same questions.
    cache: Mutex<HashMap<Vec<String>, Vec<usize>>>,
}

struct ScopedRule<R> {
    rule: R,
    exceptions: Vec<RulePath>,
}

struct RulePath {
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
        struct TableFile {
            rule: Vec<toml::Table>,
        }
        let mut table = Self {
            rules: Vec::new(),
            by_last_key: HashMap::new(),
            open_ended: Vec::new(),
            flagged: Vec::new(),
            cache: Mutex::default(),
        };
        for (number, mut entry) in toml::from_str::<TableFile>(text)?.rule.into_iter().enumerate() {
            entry.retain(|key, _| !matches!(key, "example" | "near_miss"));
            for path in RulePath::all(take(&mut entry, "at")?) {
                let list = match path.keys.last().filter(|key| !key.contains('*')) {
                    Some(key) => table.by_last_key.entry(key.clone()).or_default(),
                    None => &mut table.open_ended,
                };
                list.push((number, path));
            }
            let flags: Vec<SchemaFlag> = take(&mut entry, "schema")?;
            table.flagged.extend(flags.into_iter().map(|flag| (number, flag)));
            let exceptions = RulePath::all(take(&mut entry, "except")?).collect();
            table.rules.push(ScopedRule { rule: entry.try_into()?, exceptions });
        }
        Ok(table)
    }

    /// The rules for this property, in the table's order.
    pub fn at(&self, site: &PropertySite<'_>) -> Vec<&R> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if cache.len() >= MAX_CACHED_SITES {
            cache.clear();
        }
        let key = [site.resource_type].iter().chain(&site.keys).map(|&it| it.to_owned()).collect();
        let numbers = cache.entry(key).or_insert_with(|| self.search(site));
        numbers.iter().map(|&number| &self.rules[number].rule).collect()
    }

    fn search(&self, site: &PropertySite<'_>) -> Vec<usize> {
        let named = site.keys.last().and_then(|key| self.by_last_key.get(*key));
        let by_path = named.into_iter().flatten().chain(&self.open_ended);
        let by_path = by_path.filter(|(_, path)| path.matches(site)).map(|(number, _)| *number);
        let by_flag = self.flagged.iter().filter(|(_, flag)| site.has(*flag));
        (by_path.chain(by_flag.map(|(number, _)| *number)).sorted().dedup())
            .filter(|&number| !self.rules[number].exceptions.iter().any(|path| path.matches(site)))
            .collect()
    }
}

fn take<T: DeserializeOwned + Default>(
    entry: &mut toml::Table,
    key: &str,
) -> Result<T, toml::de::Error> {
    entry.remove(key).map_or(Ok(T::default()), toml::Value::try_into)
}

impl RulePath {
    fn all(by_type: BTreeMap<String, Vec<String>>) -> impl Iterator<Item = Self> {
        by_type.into_iter().flat_map(|(resource_type, paths)| {
            paths.into_iter().map(move |path| {
                let path = PropertyPath::from(path);
                let keys = path.steps().filter(|key| !key.is_empty()).map(str::to_owned).collect();
                Self { resource_type: resource_type.clone(), keys }
            })
        })
    }

    fn matches(&self, site: &PropertySite<'_>) -> bool {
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
pub struct ValuePattern {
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
