//! The values that AWS gives to properties which a template leaves out.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde_json::Value;

use super::values::{are_alike, elements, is_empty};

static TYPES: LazyLock<HashMap<String, Defaults>> = LazyLock::new(|| {
    let table: HashMap<String, BTreeMap<String, toml::Value>> =
        toml::from_str(include_str!("../../assets/rules/defaults.toml"))
            .expect("the table of defaults is valid");
    let tree = |settings: BTreeMap<String, toml::Value>| {
        let mut root = Defaults::default();
        for (path, value) in settings {
            let place = path
                .split('/')
                .fold(&mut root, |parent, key| parent.members.entry(key.to_owned()).or_default());
            place.value = serde_json::to_value(value).ok().map(DefaultValue);
        }
        root
    };
    table.into_iter().map(|(name, settings)| (name, tree(settings))).collect()
});

const SOURCES_OF_SETTINGS: [&str; 8] = [
    "Body",
    "BodyS3Location",
    "CloneFrom",
    "DBSnapshotIdentifier",
    "SnapshotIdentifier",
    "SourceDBClusterIdentifier",
    "SourceDBInstanceIdentifier",
    "Target",
];

/// What is known of one property, and of those inside it.
#[derive(Debug, Default)]
pub struct Defaults {
    pub value: Option<DefaultValue>,
    /// By key, or by name in a list of pairs.
    members: BTreeMap<String, Defaults>,
}

/// As `assets/rules/defaults.toml` writes it.
#[derive(Debug)]
pub struct DefaultValue(Value);

impl Defaults {
    pub fn of(resource_type: &str) -> Option<&'static Self> {
        TYPES.get(resource_type)
    }

    /// `None` too if the template takes the resource's settings from a definition or a copy.
    pub fn given(resource_type: &str, declared: &Value) -> Option<&'static Self> {
        Self::of(resource_type)
            .filter(|_| SOURCES_OF_SETTINGS.iter().all(|key| declared.get(key).is_none()))
    }

    pub fn member(&self, key: &str) -> Option<&Self> {
        self.members.get(key)
    }

    pub fn at(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |parent, key| parent.member(key))
    }
}

impl DefaultValue {
    /// `None` if the default is that the property is not set.
    pub fn get(&self) -> Option<&Value> {
        Some(&self.0).filter(|value| !value.is_object())
    }

    /// Whether a live value is the default, or another way to say it.
    pub fn is(&self, live: &Value) -> bool {
        let spellings = self.get().into_iter().chain(elements(&self.0["or"]));
        is_empty(live) || spellings.into_iter().any(|default| are_alike(default, live))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::{models, schema};

    #[test]
    fn every_default_is_for_a_settable_property_of_a_readable_type() {
        assert!(TYPES.len() >= 70, "{}", TYPES.len());
        for (name, root) in &*TYPES {
            assert!(models::is_readable(name), "{name}");
            let mut pending = vec![(Vec::new(), root)];
            while let Some((keys, parent)) = pending.pop() {
                for (key, member) in &parent.members {
                    let is_pair = keys.last().is_some_and(|list: &&str| {
                        list.ends_with("Attributes") || *list == "ClusterSettings"
                    });
                    let is_known = is_pair
                        || name == models::SECRET
                        || !schema::lacks_member(name, &keys, key);
                    let keys = [&keys[..], &[key.as_str()]].concat();
                    assert!(is_known && !models::is_read_only(name, &keys), "{name} {keys:?}");
                    pending.push((keys, member));
                }
            }
        }
    }
}
