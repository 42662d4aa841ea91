//! What CloudFormation does when it updates a resource of each type.

use std::sync::LazyLock;

use serde::Deserialize;

use super::rule_table::{PropertySite, RuleTable};
use super::types;

static RULES: LazyLock<RuleTable<UpdateRule>> =
    LazyLock::new(|| RuleTable::load(include_str!("../../assets/rules/updates.toml")));

/// `assets/rules/updates.toml` explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UpdateRule {
    pub sends: Sends,
    #[serde(default)]
    pub only_declared: bool,
    #[serde(default)]
    pub keeps_additions: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sends {
    Everything,
    Differences,
    Whole,
}

/// `None` where it is not known how an update treats this top-level property.
pub fn rule(resource_type: &str, property: &str) -> Option<&'static UpdateRule> {
    RULES.at(&PropertySite::root(resource_type).child(property)).first().copied()
}

/// Whether a `Ref`, or else this attribute, stays the same through an update that does not replace
/// the resource.
pub fn survives_update(resource_type: &str, attribute: Option<&str>) -> bool {
    let names_it = |name: &str| {
        ["Arn", "Id", "Name", "Url"].iter().any(|ending| name.ends_with(ending))
            && !["Public", "Stream", "Version", "Revision", "."]
                .iter()
                .any(|part| name.contains(part))
    };
    !types::is_custom(resource_type) && attribute.is_none_or(names_it)
}

/// Whether `aws cloudformation package` and `sam deploy` take a local path in this property, and
/// put the address of an upload in its place.
pub fn is_packaged(property: &str) -> bool {
    matches!(property, "Code" | "Content" | "SourceBundle")
        || ["Uri", "Location"].iter().any(|ending| property.ends_with(ending))
}
