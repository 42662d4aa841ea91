//! How one source compared one resource with what its stack deployed.
//!
//! A comparison says what it covers, so that "equal" and "not looked at" are never the same thing.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Compared, ComparedModel, Difference, PropertyPath, ResourceDrift, ResourceStatus};

/// Who compared it. What two sources find belongs to the first of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    #[default]
    CloudFormation,
    /// The resource's own service.
    Live,
    /// The resource's model.
    CloudControl,
}

impl Source {
    pub fn is_live_read(self) -> bool {
        self != Self::CloudFormation
    }

    /// As a report has it, where a read of a model is a live read with a mark beside it.
    pub fn to_saved(self) -> (Self, bool) {
        match self {
            Self::CloudControl => (Self::Live, true),
            other => (other, false),
        }
    }

    pub fn from_saved(source: Self, is_cloud_control: bool) -> Self {
        if is_cloud_control { Self::CloudControl } else { source }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    pub source: Source,
    /// The source's own result, before any verdict or accept rule.
    pub status: ResourceStatus,
    /// By AWS's clock.
    pub checked_at: Option<Timestamp>,
    pub documents: Documents,
    pub differences: Vec<Difference>,
    pub covers: Covers,
    /// A deployment or a failed check has come since, so it proves nothing about the present.
    pub is_overtaken: bool,
    /// What the source could not read or compare. Holds no property value.
    pub detail: Option<String>,
    /// The queues, roles or the like that the resource names, and that no longer exist.
    pub missing_targets: Vec<String>,
    /// The values of `NoEcho` parameters and references to secrets that it has in clear text.
    pub hidden_values: Vec<String>,
    /// Only for Cloud Control.
    pub compared: Option<Box<Compared>>,
    /// Only for Cloud Control, and never from a saved report.
    pub model: Option<Arc<ComparedModel>>,
}

/// Where a comparison that shows no difference proves that there is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Covers {
    /// It failed, or says nothing about the properties.
    #[default]
    Nothing,
    /// What AWS would name as a difference. There are no properties to search for more.
    NamedDifferences,
    /// All the properties that its source can compare, but for those at these paths.
    Properties { except: Vec<PropertyPath> },
}

/// A resource's properties as expected and as they are. They should be JSON, but may not parse.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Documents {
    pub expected: Option<Arc<str>>,
    pub actual: Option<Arc<str>>,
}

impl Comparison {
    /// Whether it has a result, and nothing was left out of it.
    pub fn is_complete(&self) -> bool {
        self.covers != Covers::Nothing && self.detail.is_none()
    }

    pub fn not_compared(&self) -> &[PropertyPath] {
        match &self.covers {
            Covers::Properties { except } => except,
            Covers::Nothing | Covers::NamedDifferences => &[],
        }
    }
}

/// It covers nothing until the assessment has seen what else is known of the stack.
impl From<&ResourceDrift> for Comparison {
    fn from(record: &ResourceDrift) -> Self {
        Self {
            source: Source::CloudFormation,
            status: record.status.clone(),
            checked_at: record.checked_at,
            documents: record.documents.clone(),
            differences: record.differences.clone(),
            detail: record.reason.clone(),
            ..Self::default()
        }
    }
}

impl Documents {
    pub fn new(expected: &Value, actual: &Value) -> Self {
        let text = |document: &Value| Some(document.to_string().into());
        Self { expected: text(expected), actual: text(actual) }
    }

    pub fn is_absent(&self) -> bool {
        self.expected.is_none() && self.actual.is_none()
    }

    /// Both are `{}`.
    pub fn are_empty(&self) -> bool {
        let is_empty = |text: &str| text.chars().filter(|c| !c.is_whitespace()).eq(['{', '}']);
        self.expected.as_deref().is_some_and(is_empty)
            && self.actual.as_deref().is_some_and(is_empty)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.expected.iter().chain(&self.actual).map(|text| &**text)
    }

    /// These documents, with each top-level property of `other` in the place of their own.
    pub(super) fn overlaid_with(self, other: &Self) -> Self {
        if other.is_absent() {
            return self;
        }
        let (Some([mut expected, mut actual]), Some([other_expected, other_actual])) =
            (self.objects(), other.objects())
        else {
            return other.clone();
        };
        actual.retain(|key, _| other_actual.contains_key(key) || !other_expected.contains_key(key));
        expected.extend(other_expected);
        actual.extend(other_actual);
        Self::new(&expected.into(), &actual.into())
    }

    /// These documents, with the values of `other` wherever they show no difference of their own.
    pub(super) fn extended_by(self, other: &Self) -> Self {
        match (self.objects(), other.objects()) {
            _ if self.is_absent() => other.clone(),
            (Some([mut expected, mut actual]), Some([other_expected, other_actual])) => {
                extend([&mut expected, &mut actual], [&other_expected, &other_actual]);
                Self::new(&expected.into(), &actual.into())
            }
            _ => self,
        }
    }

    fn objects(&self) -> Option<[Map<String, Value>; 2]> {
        let parse = |text: &Option<Arc<str>>| serde_json::from_str(text.as_ref()?).ok();
        Some([parse(&self.expected)?, parse(&self.actual)?])
    }
}

/// Each pair is an expected and an actual object.
fn extend([expected, actual]: [&mut Map<String, Value>; 2], other: [&Map<String, Value>; 2]) {
    let added = other[1].keys().filter(|key| !other[0].contains_key(*key));
    for key in other[0].keys().chain(added) {
        let values = other.map(|side| side.get(key));
        let is_same = expected.get(key) == actual.get(key);
        match (expected.get_mut(key), actual.get_mut(key), values) {
            (
                Some(Value::Object(expected)),
                Some(Value::Object(actual)),
                [Some(Value::Object(other_expected)), Some(Value::Object(other_actual))],
            ) => extend([expected, actual], [other_expected, other_actual]),
            _ if is_same => {
                for (side, value) in [&mut *expected, &mut *actual].into_iter().zip(values) {
                    match value {
                        Some(value) => side.insert(key.clone(), value.clone()),
                        None => side.shift_remove(key),
                    };
                }
            }
            _ => {}
        }
    }
}
