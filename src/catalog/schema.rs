//! What AWS's resource schemas say about each type.
//!
//! `.ci/schema_table.py` generates `assets/schemas.tsv`. Each line holds these, separated by tabs:
//!
//! 1. A type, and its service's IAM prefix.
//! 2. Its [`TypeFlag`]s, and the parts of its identifier joined by `|`.
//! 3. `Path/Of/Keys:flags` or `Path/Of/Keys:flags=default` for each property of note.
//! 4. `Path/Of/Keys>Name,Name` with the members of each object, down to the third level.
//!
//! The last two are parsed only when the type is first asked about.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use itertools::Itertools;
use serde::Deserialize;

static TYPES: LazyLock<HashMap<&str, TypeSchema>> = LazyLock::new(|| {
    let parse = |line: &'static str| {
        let (name, service_prefix, flags, identifier, entries) =
            line.splitn(5, '\t').collect_tuple()?;
        let properties = OnceLock::new();
        Some((name, TypeSchema { service_prefix, flags, identifier, entries, properties }))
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

/// The properties that have the flag, each as its keys joined by `/`.
pub fn paths_with(resource_type: &str, flag: SchemaFlag) -> impl Iterator<Item = &'static str> {
    let properties = TYPES.get(resource_type).into_iter().flat_map(TypeSchema::properties);
    properties.filter(move |(_, property)| property.is(flag)).map(|(path, _)| *path)
}

/// An unknown type has no flags.
pub fn has(resource_type: &str, flag: TypeFlag) -> bool {
    TYPES.get(resource_type).is_some_and(|schema| schema.flags.as_bytes().contains(&(flag as u8)))
}

/// The properties that make up the type's primary identifier, in order.
pub fn identifier(resource_type: &str) -> Vec<&'static str> {
    TYPES
        .get(resource_type)
        .map(|schema| schema.identifier.split('|').collect())
        .unwrap_or_default()
}

/// Whether the schema lists the members of the object at `parent`, and `name` is not among them.
pub fn lacks_member(resource_type: &str, parent: &[&str], name: &str) -> bool {
    members(resource_type, parent).is_some_and(|members| !members.split(',').contains(&name))
}

/// Whether the type has this top-level property, and the schema does not say what is inside it.
pub fn is_opaque(resource_type: &str, name: &str) -> bool {
    members(resource_type, &[name]).is_none()
        && members(resource_type, &[]).is_some_and(|members| members.split(',').contains(&name))
}

/// Separated by commas.
fn members(resource_type: &str, parent: &[&str]) -> Option<&'static str> {
    let start = format!("{}>", parent.join("/"));
    TYPES.get(resource_type)?.entries.split('\t').find_map(|entry| entry.strip_prefix(&start))
}

/// Each value is the flag's letter in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum TypeFlag {
    Readable = b'r',
    Updatable = b'u',
    Deletable = b'd',
    /// Its read handler lists `secretsmanager:GetSecretValue`.
    ReadsSecrets = b's',
    /// No property that a read returns can change.
    Fixed = b'f',
}

struct TypeSchema {
    service_prefix: &'static str,
    flags: &'static str,
    identifier: &'static str,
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
    /// Some changes to it replace the resource.
    SometimesCreateOnly = b'k',
    /// Only AWS sets it. Such a property has no other flag.
    ReadOnly = b'o',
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

    #[test]
    fn the_table_gives_handlers_identifiers_and_members() {
        assert!(has("AWS::SQS::Queue", TypeFlag::Readable));
        assert!(!has("AWS::SQS::QueuePolicy", TypeFlag::Readable));
        assert!(has("AWS::SecretsManager::Secret", TypeFlag::ReadsSecrets));
        assert_eq!(
            identifier("AWS::ApiGateway::Method"),
            ["RestApiId", "ResourceId", "HttpMethod"]
        );
        assert!(property("AWS::SQS::Queue", &["Arn"]).is(SchemaFlag::ReadOnly));
        let lacks = |parent, name| lacks_member("AWS::Lambda::Function", parent, name);
        assert!(lacks(&[], "Colour") && lacks(&["TracingConfig"], "Colour"));
        assert!(!lacks(&[], "Timeout") && !lacks(&["Environment", "Variables"], "Colour"));
    }
}
