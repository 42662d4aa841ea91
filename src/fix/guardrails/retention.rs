//! What becomes of a resource's data when CloudFormation deletes or replaces it.

use std::fmt;

use crate::template::{Node, Template};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retention {
    pub deletion: RetentionPolicy,
    pub replacement: RetentionPolicy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RetentionPolicy {
    Default(&'static str),
    Set(String),
    /// A function or an anchor decides, or the template could not be read.
    Unknown,
}

impl RetentionPolicy {
    fn read(attribute: Option<&Node>, default: &'static str) -> Self {
        match attribute.map(Node::as_str) {
            None => Self::Default(default),
            Some(Some(word)) => Self::Set(word.to_owned()),
            Some(None) => Self::Unknown,
        }
    }

    /// Whether the data outlives the resource's place in the stack, if that is known.
    pub fn keeps_data(&self) -> Option<bool> {
        match self {
            Self::Default(word) => Some(*word != "Delete"),
            Self::Set(word) => Some(word != "Delete"),
            Self::Unknown => None,
        }
    }
}

impl fmt::Display for RetentionPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default(word) => write!(f, "{word} (default)"),
            Self::Set(word) => f.write_str(word),
            Self::Unknown => f.write_str("not known"),
        }
    }
}

impl Retention {
    /// `None` where a transform or a module makes the resource.
    pub fn of(template: &Template, logical_id: &str) -> Option<Self> {
        let resource = template.resource(logical_id)?;
        let in_cluster = resource.get("Properties").and_then(|it| it.get("DBClusterIdentifier"));
        let default = match resource.get("Type").and_then(Node::as_str) {
            Some("AWS::RDS::DBCluster") => "Snapshot",
            Some("AWS::RDS::DBInstance") if in_cluster.is_none() => "Snapshot",
            _ => "Delete",
        };
        Some(Self {
            deletion: RetentionPolicy::read(resource.get("DeletionPolicy"), default),
            replacement: RetentionPolicy::read(resource.get("UpdateReplacePolicy"), "Delete"),
        })
    }

    /// A warning for a resource that sets one of the two policies but not the other.
    pub fn missing_policy_warning(&self) -> Option<&'static str> {
        let is_open = |guard: &RetentionPolicy, other: &RetentionPolicy| {
            !matches!(guard, RetentionPolicy::Default(_))
                && guard.keeps_data() != Some(false)
                && matches!(other, RetentionPolicy::Default("Delete"))
        };
        if is_open(&self.deletion, &self.replacement) {
            Some("has a DeletionPolicy but no UpdateReplacePolicy: a replacement deletes its data")
        } else if is_open(&self.replacement, &self.deletion) {
            Some("has an UpdateReplacePolicy but no DeletionPolicy: removing it deletes its data")
        } else {
            None
        }
    }
}
