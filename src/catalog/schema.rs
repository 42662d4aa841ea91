//! What AWS's resource schemas say about each type.
//!
//! `.ci/schema_table.py` generates `assets/schemas.tsv`. Each line holds a type, its service's IAM
//! prefix, and one `Path/Of/Keys:flags` or `Path/Of/Keys:flags=default` for each property of note,
//! all separated by tabs. A line is parsed only when its type is first asked about.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;

static TYPES: LazyLock<HashMap<&str, TypeSchema>> = LazyLock::new(|| {
    let parse = |line: &'static str| {
        let (name, rest) = line.split_once('\t')?;
        let (service_prefix, entries) = rest.split_once('\t').unwrap_or((rest, ""));
        Some((name, TypeSchema { service_prefix, entries, properties: OnceLock::new() }))
    };
    include_str!("../../assets/schemas.tsv").lines().filter_map(parse).collect()
});

/// The prefix of the type's IAM actions, such as `states` for `AWS::StepFunctions::StateMachine`.
pub fn service_prefix(resource_type: &str) -> Option<&'static str> {
    Some(TYPES.get(resource_type)?.service_prefix)
}

/// The property at these keys, without list indexes. An unknown property has no flags.
pub fn property(resource_type: &str, keys: &[&str]) -> PropertySchema {
    let find = |schema: &TypeSchema| schema.properties().get(keys.join("/").as_str()).copied();
    TYPES.get(resource_type).and_then(find).unwrap_or_default()
}

struct TypeSchema {
    service_prefix: &'static str,
    entries: &'static str,
    properties: OnceLock<HashMap<&'static str, PropertySchema>>,
}

impl TypeSchema {
    fn properties(&self) -> &HashMap<&'static str, PropertySchema> {
        let parse = |entry: &'static str| {
            let (path, facts) = entry.split_once(':')?;
            let mut facts = facts.splitn(2, '=');
            Some((path, PropertySchema { flags: facts.next()?, default: facts.next() }))
        };
        self.properties.get_or_init(|| self.entries.split('\t').filter_map(parse).collect())
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PropertySchema {
    flags: &'static str,
    /// The value that it has when a template does not set it. Few schemas give one.
    pub default: Option<&'static str>,
}

impl PropertySchema {
    pub fn is(self, flag: SchemaFlag) -> bool {
        self.flags.as_bytes().contains(&(flag as u8))
    }
}

/// Each value is the flag's letter in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum SchemaFlag {
    /// AWS never reads it back.
    WriteOnly = b'w',
    /// CloudFormation replaces the resource to change it.
    CreateOnly = b'c',
    /// It is part of the primary identifier.
    Identifier = b'i',
    /// A top-level string or integer that every template must set.
    Required = b'r',
    /// `insertionOrder` is false. Some lists whose order matters have this too.
    Unordered = b'u',
    /// An object whose keys the user chooses.
    Map = b'm',
    /// A number that may have a fraction.
    Number = b'n',
    /// The service stores it in one letter case.
    Caseless = b'l',
    /// The schema's `propertyTransform` says that the service may return it in another form.
    Transformed = b't',
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_gives_prefixes_flags_and_defaults() {
        assert_eq!(service_prefix("AWS::StepFunctions::StateMachine"), Some("states"));
        assert_eq!(service_prefix("AWS::Cognito::IdentityPool"), Some("cognito-identity"));
        assert_eq!(service_prefix("Custom::Thing"), None);
        let zip_file = property("AWS::Lambda::Function", &["Code", "ZipFile"]);
        assert!(zip_file.is(SchemaFlag::WriteOnly) && !zip_file.is(SchemaFlag::CreateOnly));
        assert_eq!(property("AWS::IAM::Role", &["Path"]).default, Some("/"));
    }
}
