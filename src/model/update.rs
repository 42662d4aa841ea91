//! What a new template would do to a stack's resources, and to the drift on them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Ordered so that the greater of two is that of either one happening.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    #[default]
    No,
    Maybe,
    Yes,
}

impl Likelihood {
    pub fn is_possible(self) -> bool {
        self != Self::No
    }

    pub fn maybe_if(condition: bool) -> Self {
        if condition { Self::Maybe } else { Self::No }
    }

    pub fn of_any(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().max().unwrap_or_default()
    }
}

impl From<bool> for Likelihood {
    fn from(is_so: bool) -> Self {
        if is_so { Self::Yes } else { Self::No }
    }
}

/// By logical id. What happens to a resource that it lacks is not known.
pub type StackUpdate = BTreeMap<String, ResourceUpdate>;

/// It follows from the two templates alone, as CloudFormation's own choice does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResourceUpdate {
    pub resource_type: String,
    pub created: Likelihood,
    pub removed: Likelihood,
    pub replaced: Likelihood,
    /// The top-level properties that may change.
    pub changed: BTreeMap<String, Likelihood>,
    /// Why any other property may change too.
    pub unknown: Option<UnknownUpdate>,
    /// Its deployed and its new properties, resolved. A secret parameter's value is unknown.
    pub before: Arc<Value>,
    pub after: Arc<Value>,
    /// The physical ids of the resources that its new properties refer to.
    pub refers_to: BTreeSet<String>,
    pub location: Option<TemplateLocation>,
}

impl ResourceUpdate {
    pub fn unknown(resource_type: &str, why: UnknownUpdate) -> Self {
        Self {
            resource_type: resource_type.to_owned(),
            replaced: Likelihood::Maybe,
            unknown: Some(why),
            ..Self::default()
        }
    }

    pub fn updated(&self) -> Likelihood {
        let unknown = Likelihood::maybe_if(self.unknown.is_some());
        Likelihood::of_any(self.changed.values().copied().chain([self.replaced, unknown]))
    }

    pub fn is_touched(&self) -> bool {
        Likelihood::of_any([self.created, self.removed, self.updated()]).is_possible()
    }

    pub fn change_of(&self, property: &str) -> Likelihood {
        self.changed.get(property).copied().unwrap_or_default()
    }
}

/// Why it cannot be worked out what happens to a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UnknownUpdate {
    Macro(String),
    /// SAM generates it, or part of it, from the resource or section with this name.
    Generated(String),
    /// A module, a loop or a transform generates it.
    NotInTemplate,
    /// A function gives its properties as a whole.
    PropertiesFromFunction,
    NestedTemplateNotLocal,
    TemplateNotRead,
}

impl fmt::Display for UnknownUpdate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Macro(name) => write!(f, "{name} can change any resource, and runs only in AWS."),
            Self::Generated(source) => {
                write!(f, "SAM builds it from {source}, which the deployment may change.")
            }
            Self::NotInTemplate => f.write_str(
                "A module, a loop or a transform generates it, and may now give something else.",
            ),
            Self::PropertiesFromFunction => {
                f.write_str("A function gives its properties, and may now give others.")
            }
            Self::NestedTemplateNotLocal => {
                f.write_str("The new template of its nested stack is not a local file.")
            }
            Self::TemplateNotRead => f.write_str("The deployed template was not read."),
        }
    }
}

/// Where a local template declares a resource.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TemplateLocation {
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: usize,
}

/// What a deployment would do to one finding. The names are those of a report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prediction {
    #[serde(rename = "deployment")]
    pub effect: DeploymentEffect,
    /// What the new template has there, written like a difference's sides. `None` if not known.
    #[serde(rename = "deployment_value")]
    pub value: Option<String>,
    /// Holds no property value.
    #[serde(rename = "deployment_reason")]
    pub reason: String,
    /// The command that writes the live value into the template.
    #[serde(rename = "deployment_codify", skip_serializing_if = "Option::is_none")]
    pub codify: Option<String>,
}

impl Prediction {
    pub fn describe(&self) -> String {
        format!("{}. {}", self.effect.label(), self.reason)
    }
}

/// Ordered worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeploymentEffect {
    Overwritten,
    Fails,
    MayBeOverwritten,
    Adopted,
    Kept,
}

impl DeploymentEffect {
    pub fn is_harmless(self) -> bool {
        self >= Self::Adopted
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Overwritten => "overwritten",
            Self::Fails => "fails",
            Self::MayBeOverwritten => "may_be_overwritten",
            Self::Adopted => "adopted",
            Self::Kept => "kept",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Fails => "would fail the deployment",
            Self::MayBeOverwritten => "may be overwritten",
            other => other.as_str(),
        }
    }
}
