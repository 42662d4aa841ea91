//! Builds the AWS CLI commands that undo the most common kinds of drift.

mod addition;
mod bucket;
mod function;
mod iam;
mod policy;
mod script;
mod security_group;
mod setting;
mod tags;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use serde_json::Value;

use super::drifted_value::{self, DriftedValue, DriftedValues, PropertyValue, lookup};
use super::header;
use super::shell::{AwsCommand, CliTarget};
use crate::live;
use crate::model::{Assessment, Finding, GapKind, Resource, Stack, Subject, Verdict};
use crate::triage::mask;
pub use script::UndoScript;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UndoStep {
    pub label: String,
    /// One line for a POSIX shell.
    pub command: String,
    /// What to know before running it. Show these wherever the command is shown.
    pub warnings: Vec<String>,
}

impl UndoStep {
    fn new(label: impl Into<String>, command: AwsCommand) -> Result<Self, NoUndoReason> {
        Self::if_literal(label, command.finish())
    }

    fn if_literal(label: impl Into<String>, line: Option<String>) -> Result<Self, NoUndoReason> {
        Ok(Self::from_line(label, line.ok_or(NoUndoReason::NotLiteral)?))
    }

    fn from_line(label: impl Into<String>, command: String) -> Self {
        Self { label: label.into(), command, warnings: Vec::new() }
    }

    fn warning(mut self, warning: &str) -> Self {
        self.warnings.push(warning.to_owned());
        self
    }
}

/// Why there is no command for a finding.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum NoUndoReason {
    #[error("the command would hold a secret, which only `cfndrift undo --show-secrets` prints")]
    Secret,
    #[error("the command needs a value that is masked in the drift result")]
    Masked,
    #[error("it has been deployed since the check, so check it again first")]
    Outdated,
    #[error("the value is a dynamic reference, which only CloudFormation resolves")]
    Dynamic,
    #[error("AWS's record does not hold all that the command needs")]
    Incomplete,
    #[error("the template gives no value to go back to")]
    Undeclared,
    #[error("the AWS CLI would read one of the values as a file or URL to load")]
    NotLiteral,
    #[error("the template's value conflicts with a live value that stays, so AWS would refuse it")]
    Conflict,
    #[error("it was deleted, which no command undoes")]
    Deleted,
    #[error("the subscription is not confirmed, so it cannot be removed; it expires by itself")]
    Unconfirmed,
    #[error("AWS sets tags that start with aws: itself")]
    ReservedTag,
    #[error("it is accepted: {0}")]
    Accepted(String),
    #[error("it may be a false alarm: {0}")]
    Suspect(String),
    #[error("cfndrift knows no command for this property; use the service's console or CLI")]
    Unsupported,
}

type UndoResult = Result<Vec<UndoStep>, NoUndoReason>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Undo {
    /// Ordered by finding, the most serious first.
    pub steps: Vec<UndoStep>,
    /// Each with its finding's headline.
    pub refusals: Vec<(String, NoUndoReason)>,
}

impl Undo {
    pub fn new(assessment: &Assessment, stack: &Stack, resource: &Resource, reveal: bool) -> Self {
        let mut undo = Self::with_cli(resource, &CliTarget::to(stack, assessment), reveal);
        for step in &mut undo.steps {
            step.warnings.extend(header::outdated_warning(stack, resource).map(str::to_owned));
        }
        undo
    }

    fn with_cli(resource: &Resource, cli: &CliTarget, reveal: bool) -> Self {
        let mut drift = DriftedValues::of(resource);
        drift.values.sort_by_key(|drifted| drifted.finding.rank());
        let target = UndoTarget { resource, cli, drift: &drift, reveal };
        let (steps, mut refusals): (Vec<_>, Vec<_>) = (drift.values.iter())
            .map(|it| target.undo(it).map_err(|refusal| (it.finding.headline.clone(), refusal)))
            .partition_result();
        let valueless = resource.findings.iter().filter(|it| it.subject == Subject::Unexplained);
        let unlocated = drift.unlocated.iter().copied().chain(valueless);
        refusals.extend(unlocated.map(|it| (it.headline.clone(), NoUndoReason::Incomplete)));
        let deleted = resource.findings.iter().filter(|it| it.subject == Subject::Deleted);
        refusals.extend(deleted.map(|it| (it.headline.clone(), NoUndoReason::Deleted)));
        Self {
            steps: steps.into_iter().flatten().unique().collect(),
            refusals: refusals.into_iter().unique().collect(),
        }
    }
}

/// The resource that the commands are for.
struct UndoTarget<'a> {
    resource: &'a Resource,
    cli: &'a CliTarget,
    drift: &'a DriftedValues<'a>,
    reveal: bool,
}

/// The expected and the actual value of one property.
struct ExpectedAndActual<T> {
    expected: T,
    actual: T,
}

impl<'a> UndoTarget<'a> {
    fn undo(&self, it: &DriftedValue) -> UndoResult {
        wanted(it.finding)?;
        if self.resource.gap.as_ref().is_some_and(|gap| gap.kind == GapKind::ChangedSinceCheck) {
            return Err(NoUndoReason::Outdated);
        }
        let mut steps = match (self.resource.resource_type.as_str(), it.key(0).unwrap_or_default())
        {
            (_, "Tags") => tags::undo(self, it),
            (policy_type, _) if live::is_policy_type(policy_type) => policy::restore(self),
            ("AWS::S3::Bucket", "PolicyDocument") => policy::remove(self, "bucket"),
            ("AWS::SNS::Topic", "PolicyDocument") => policy::remove(self, "topic"),
            ("AWS::SQS::Queue", "PolicyDocument") => policy::remove(self, "queue"),
            ("AWS::Lambda::Alias" | "AWS::Lambda::Function", "PolicyDocument" | "FunctionUrls")
            | ("AWS::SNS::Topic", "Subscription")
            | ("AWS::EC2::RouteTable", "Routes") => addition::undo(self, it),
            ("AWS::EC2::SecurityGroup", _) => security_group::undo(self, it),
            ("AWS::Lambda::Function", _) => function::undo(self, it),
            ("AWS::S3::Bucket", _) => bucket::undo(self, it),
            (resource_type, _) if resource_type.starts_with("AWS::IAM::") => iam::undo(self, it),
            _ => setting::undo(self, it),
        }?;
        steps.iter_mut().for_each(|step| step.warnings.extend(it.finding.caution.clone()));
        // Each value has been checked by its name. An id or a key can still hold a password.
        let mut words = steps.iter().flat_map(|step| step.command.split(' '));
        if steps.is_empty() {
            Err(NoUndoReason::Unsupported)
        } else if words.clone().any(mask::is_masked) {
            Err(NoUndoReason::Masked)
        } else if !self.reveal && words.any(|word| mask::text(word) != word) {
            Err(NoUndoReason::Secret)
        } else {
            Ok(steps)
        }
    }

    fn id(&self) -> Result<&str, NoUndoReason> {
        self.resource
            .physical_id
            .as_deref()
            .filter(|id| !id.is_empty())
            .ok_or(NoUndoReason::Incomplete)
    }

    /// The drifted values to undo: neither accepted nor suspect.
    fn wanted(&self) -> impl Iterator<Item = &'a DriftedValue<'a>> + use<'a> {
        self.drift.values.iter().filter(|it| wanted(it.finding).is_ok())
    }

    /// The expected and actual values at this depth of the path. Depth 1 is the top-level property.
    fn around(
        &self,
        it: &DriftedValue,
        depth: usize,
    ) -> Result<ExpectedAndActual<Option<Value>>, NoUndoReason> {
        let whole = |side: &PropertyValue, document: Option<&Value>| match side.path.get(..depth) {
            None => Ok(None),
            Some(path) if path.len() == side.path.len() && side.value.is_some() => {
                Ok(side.value.clone())
            }
            Some(path) => Ok(lookup(document.ok_or(NoUndoReason::Incomplete)?, path).cloned()),
        };
        let documents = self.drift.documents.as_ref();
        Ok(ExpectedAndActual {
            expected: whole(&it.expected, documents.map(|[expected, _]| expected))?,
            actual: whole(&it.actual, documents.map(|[_, actual]| actual))?,
        })
    }

    /// The affected elements of a list property: one element, or those that differ in the whole
    /// list.
    fn elements(&self, it: &DriftedValue) -> Result<ExpectedAndActual<Vec<Value>>, NoUndoReason> {
        if it.path().len() > 1 {
            let ExpectedAndActual { expected, actual } = self.around(it, 2)?;
            return Ok(ExpectedAndActual {
                expected: Vec::from_iter(expected),
                actual: Vec::from_iter(actual),
            });
        }
        let list = |side: &PropertyValue| match &side.value {
            Some(Value::Array(items)) => Ok(items.clone()),
            Some(Value::Null) | None => Ok(Vec::new()),
            Some(_) => Err(NoUndoReason::Incomplete),
        };
        let (mut expected, mut actual) = (list(&it.expected)?, list(&it.actual)?);
        let shared = expected.iter().filter(|it| actual.contains(it)).cloned().collect_vec();
        expected.retain(|it| !shared.contains(it));
        actual.retain(|it| !shared.contains(it));
        Ok(ExpectedAndActual { expected, actual })
    }

    /// Checks that a value may appear in a command. `name` is its property name or path, used to
    /// recognise secrets.
    fn printable(&self, name: &str, value: &Value) -> Result<Value, NoUndoReason> {
        if drifted_value::holds_dynamic_reference(value) {
            Err(NoUndoReason::Dynamic)
        } else if drifted_value::holds_mask(value) {
            Err(NoUndoReason::Masked)
        } else if !self.reveal && mask::value(name, value) != *value {
            Err(NoUndoReason::Secret)
        } else {
            Ok(value.clone())
        }
    }

    /// The template's value for the whole top-level property.
    fn declared(&self, it: &DriftedValue) -> Result<Value, NoUndoReason> {
        let expected = self.around(it, 1)?.expected.ok_or(NoUndoReason::Undeclared)?;
        self.printable(it.key(0).unwrap_or_default(), &expected)
    }
}

fn wanted(finding: &Finding) -> Result<(), NoUndoReason> {
    match (&finding.accepted, finding.verdict) {
        (Some(acceptance), _) => Err(NoUndoReason::Accepted(acceptance.reason.clone())),
        (_, Verdict::Suspect) => {
            Err(NoUndoReason::Suspect(finding.reason.clone().unwrap_or_default()))
        }
        _ => Ok(()),
    }
}
