//! Builds the AWS CLI commands that undo drift: the service's own where one is known, and else a
//! patch for Cloud Control.

mod addition;
mod bucket;
mod child;
mod function;
mod iam;
mod patch;
mod policy;
mod record_set;
mod script;
mod security_group;
mod setting;
mod tags;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde_json::Value;

use super::drifted_value::{self, DriftedValue, DriftedValues, PropertyValue, lookup};

use super::shell::{AwsCommand, CliTarget};
use crate::assess::Doubt;
use crate::catalog::live;
use crate::catalog::readers::children::Children;
use crate::mask;
use crate::model::{
    Assessment, Finding, FindingId, GapKind, Resource, Segment, Source, Stack, Subject, Verdict,
};
pub use script::UndoScript;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UndoStep {
    pub label: String,
    /// One line for a POSIX shell.
    pub command: String,
    /// What to know before running it. Show these wherever the command is shown.
    pub warnings: Vec<String>,
    /// Why it may do harm. Such a command is only ever given as a comment.
    pub doubt: Option<String>,
    /// Each of its texts is known to be printable. A search for secrets in the whole command would
    /// take every member named `value` for one.
    is_printable: bool,
}

impl UndoStep {
    fn new(label: impl Into<String>, command: AwsCommand) -> Result<Self, NoUndoReason> {
        Self::if_literal(label, command.finish())
    }

    fn if_literal(label: impl Into<String>, line: Option<String>) -> Result<Self, NoUndoReason> {
        Ok(Self::from_line(label, line.ok_or(NoUndoReason::NotLiteral)?))
    }

    fn from_line(label: impl Into<String>, command: String) -> Self {
        Self {
            label: label.into(),
            command,
            warnings: Vec::new(),
            doubt: None,
            is_printable: false,
        }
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
    #[error("only a deployment puts a function's code back")]
    Code,
    #[error("the property cannot be changed without replacing the resource")]
    CreateOnly,
    #[error("it was deleted, which no command undoes")]
    Deleted,
    #[error("the subscription is not confirmed, so it cannot be removed; it expires by itself")]
    Unconfirmed,
    #[error("AWS sets tags that start with aws: itself")]
    ReservedTag,
    #[error("it is accepted: {0}")]
    Accepted(String),
    #[error("it is not verified: {0}")]
    Unverified(String),
    #[error(
        "{0} sets the same policy, and restoring this one would replace that one; merge the two in one resource"
    )]
    Overwritten(String),
    #[error("the policy is on several targets, and one has a difference that must stay")]
    RevertsMore,
    #[error("{0} no longer exists")]
    TargetDeleted(String),
    #[error("it may be a false alarm: {0}")]
    Suspect(String),
    #[error("cfndrift knows no command for this property; use the service's console or CLI")]
    Unsupported,
}

impl NoUndoReason {
    /// Whether it says only that the service's own commands do not cover the change.
    fn allows_patch(&self) -> bool {
        matches!(self, Self::Unsupported | Self::Undeclared)
    }
}

type UndoResult = Result<Vec<UndoStep>, NoUndoReason>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Undo {
    /// Ordered by finding, the most serious first. The doubtful ones come last.
    pub steps: Vec<UndoStep>,
    /// Each with its finding's headline.
    pub refusals: Vec<(String, NoUndoReason)>,
    /// How many findings there are, without the equivalent ones.
    pub findings: usize,
    /// How many of them are wholly undone by commands that are not doubtful.
    pub covered: usize,
    /// How many of them count as drift, and have a part that no command undoes.
    pub remaining: usize,
    /// See [`CliTarget::account_test`].
    account_test: Option<String>,
    /// What each finding contributed: its commands, or why there is none.
    parts: Vec<(FindingId, Result<Vec<String>, NoUndoReason>)>,
}

impl Undo {
    pub fn new(assessment: &Assessment, stack: &Stack, resource: &Resource, reveal: bool) -> Self {
        Self::with_cli(stack, resource, &CliTarget::to(stack, assessment), reveal)
    }

    /// The steps for these findings alone, and why any part of them has none.
    pub fn of_findings(&self, ids: &[FindingId]) -> (Vec<&UndoStep>, Vec<&NoUndoReason>) {
        let parts = self.parts.iter().filter(|(id, _)| ids.contains(id));
        let (commands, refusals): (Vec<_>, Vec<_>) =
            parts.map(|(_, result)| result.as_ref()).partition_result();
        let is_wanted = |step: &&UndoStep| commands.iter().any(|own| own.contains(&step.command));
        (self.steps.iter().filter(is_wanted).collect(), refusals.into_iter().unique().collect())
    }

    /// The step's command, safe to copy and run by itself.
    pub fn line(&self, step: &UndoStep) -> String {
        let comment = if step.doubt.is_some() { "# " } else { "" };
        let test = self.account_test.as_ref().map(|test| format!("{test} && "));
        format!("{comment}{}{}", test.unwrap_or_default(), step.command)
    }

    fn with_cli(stack: &Stack, resource: &Resource, cli: &CliTarget, reveal: bool) -> Self {
        let mut drift = DriftedValues::of(resource);
        drift.values.sort_by_key(|drifted| drifted.finding.rank());
        let target =
            UndoTarget { stack, resource, cli, drift: &drift, reveal, takes_doubtful: false };
        let mut results = Vec::new();
        for drifted in &drift.values {
            results.push((
                drifted.finding,
                target.steps(drifted.finding, |target| target.undo(drifted)),
            ));
        }
        let valueless = resource.findings.iter().filter(|finding| finding.difference().is_none());
        for finding in drift.unlocated.iter().copied().chain(valueless) {
            let result = target.steps(finding, |target| match finding.subject {
                Subject::Deleted => security_group::restore_rule(target),
                _ => Err(NoUndoReason::Incomplete),
            });
            results.push((finding, result));
        }

        let mut undo = Self { account_test: cli.account_test(), ..Self::default() };
        let (mut is_covered, mut remaining) = (HashMap::new(), HashSet::new());
        for (finding, result) in results {
            let is_sure =
                result.as_ref().is_ok_and(|steps| steps.iter().all(|step| step.doubt.is_none()));
            *is_covered.entry(&finding.id.key).or_insert(true) &= is_sure;
            let commands = result.clone().map(|steps| steps.into_iter().map(|step| step.command));
            undo.parts.push((finding.id.clone(), commands.map(Iterator::collect)));
            match result {
                Ok(steps) => undo.steps.extend(steps),
                Err(refusal) => {
                    remaining.extend(finding.needs_attention().then_some(&finding.id.key));
                    undo.refusals.push((finding.headline.clone(), refusal));
                }
            }
        }
        undo.findings = resource
            .findings
            .iter()
            .filter(|finding| finding.verdict != Verdict::Equivalent)
            .count();
        undo.covered = is_covered.values().filter(|&&is_covered| is_covered).count();
        undo.remaining = remaining.len();
        undo.steps.sort_by_key(|step| step.doubt.is_some());
        undo.steps = undo.steps.into_iter().unique_by(|step| step.command.clone()).collect();
        undo.refusals = undo.refusals.into_iter().unique().collect();
        undo
    }
}

/// The resource that the commands are for.
#[derive(Clone, Copy)]
struct UndoTarget<'a> {
    stack: &'a Stack,
    resource: &'a Resource,
    cli: &'a CliTarget,
    drift: &'a DriftedValues<'a>,
    reveal: bool,
    /// A command that restores several values at once restores the doubtful ones too.
    takes_doubtful: bool,
}

/// The expected and the actual value of one property.
struct ExpectedAndActual<T> {
    expected: T,
    actual: T,
}

impl<'a> UndoTarget<'a> {
    /// The steps that `build` gives for a finding, if it is to be undone and they may be printed.
    fn steps(&self, finding: &Finding, build: impl FnOnce(&Self) -> UndoResult) -> UndoResult {
        wanted(finding)?;
        if self.resource.gap.as_ref().is_some_and(|gap| gap.kind == GapKind::ChangedSinceCheck) {
            return Err(NoUndoReason::Outdated);
        }
        let doubt = self.doubt(finding).map(|doubt| mask::text(&doubt.to_string()).into_owned());
        let mut steps = build(&Self { takes_doubtful: doubt.is_some(), ..*self })?;
        steps.iter_mut().for_each(|step| step.doubt = doubt.clone().or(step.doubt.take()));
        // Each value has been checked by its name. An id or a key can still hold a password.
        let has_secret = |step: &UndoStep| {
            self.quotes_hidden(&step.command)
                || !step.is_printable
                    && step.command.split(' ').any(|word| mask::text(word) != word)
        };
        if steps.is_empty() {
            Err(NoUndoReason::Unsupported)
        } else if steps.iter().any(|step| mask::is_masked(&step.command)) {
            Err(NoUndoReason::Masked)
        } else if !self.reveal && steps.iter().any(has_secret) {
            Err(NoUndoReason::Secret)
        } else {
            Ok(steps)
        }
    }

    fn doubt<'f>(&'f self, finding: &'f Finding) -> Option<Doubt<'f>> {
        Doubt::of(self.stack, self.resource, finding)
    }

    fn undo(&self, it: &DriftedValue) -> UndoResult {
        self.own_command(it).or_else(|reason| match patch::undo(self, it) {
            Err(NoUndoReason::Unsupported) => Err(reason),
            patched if reason.allows_patch() => patched,
            _ => Err(reason),
        })
    }

    fn own_command(&self, it: &DriftedValue) -> UndoResult {
        match (self.resource.resource_type.as_str(), it.key(0).unwrap_or_default()) {
            (parent, property)
                if it.finding.source == Source::Live
                    && let Some(row) = Children::at(parent, property) =>
            {
                child::undo(self, it, row)
            }
            ("AWS::Route53::RecordSet", _) => record_set::undo(self),
            (_, "Tags") => tags::undo(self, it),
            (policy_type, _) if live::is_policy_type(policy_type) => policy::restore(self, it),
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
        }
    }

    fn id(&self) -> Result<&str, NoUndoReason> {
        self.resource
            .physical_id
            .as_deref()
            .filter(|id| !id.is_empty())
            .ok_or(NoUndoReason::Incomplete)
    }

    /// The drifted values to undo.
    fn wanted(&self) -> impl Iterator<Item = &'a DriftedValue<'a>> + use<'a> {
        let target = *self;
        self.drift.values.iter().filter(move |drifted| target.is_wanted(drifted.finding))
    }

    /// The drifted values to leave as they are: accepted, suspect or doubtful.
    fn spared(&self) -> impl Iterator<Item = &'a DriftedValue<'a>> {
        self.drift.values.iter().filter(|drifted| !self.is_wanted(drifted.finding))
    }

    fn is_wanted(&self, finding: &Finding) -> bool {
        wanted(finding).is_ok() && (self.takes_doubtful || self.doubt(finding).is_none())
    }

    /// The declared value at this path, with the spared differences inside it kept.
    fn goal(&self, path: &[Segment], declared: Value) -> Value {
        drifted_value::with_live_values(declared, path, self.spared())
    }

    fn is_missing(&self, target: &str) -> bool {
        self.resource
            .live_reads()
            .any(|live| live.missing_targets.iter().any(|name| name == target))
    }

    /// The value to restore and the actual one, at this depth of the path. Depth 1 is the top-level
    /// property.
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
        let declared = whole(&it.expected, documents.map(|[expected, _]| expected))?;
        let path = it.expected.path.get(..depth);
        Ok(ExpectedAndActual {
            expected: path.zip(declared).map(|(path, declared)| self.goal(path, declared)),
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
        } else if !self.reveal && (mask::value(name, value) != *value || self.holds_hidden(value)) {
            Err(NoUndoReason::Secret)
        } else {
            Ok(value.clone())
        }
    }

    fn holds_hidden(&self, value: &Value) -> bool {
        let leaves = drifted_value::leaves(value);
        leaves.iter().any(|(_, leaf)| self.resource.hidden_values().contains(leaf))
    }

    fn quotes_hidden(&self, text: &str) -> bool {
        self.resource
            .hidden_values()
            .any(|value| value.len() >= mask::SHORTEST_COPY && text.contains(value))
    }

    /// The template's value for the whole top-level property.
    fn declared(&self, it: &DriftedValue) -> Result<Value, NoUndoReason> {
        let expected = self.around(it, 1)?.expected.ok_or(NoUndoReason::Undeclared)?;
        self.printable(it.key(0).unwrap_or_default(), &expected)
    }
}

fn wanted(finding: &Finding) -> Result<(), NoUndoReason> {
    let is_doubtful = finding.caution.is_some() || !finding.is_verified();
    if let Some(acceptance) = &finding.accepted {
        Err(NoUndoReason::Accepted(acceptance.reason.clone()))
    } else if let Some(why) = finding.unverified.as_ref().filter(|_| finding.is_carried_over()) {
        Err(NoUndoReason::Unverified(why.to_string()))
    } else if let Some(other) = &finding.overwritten_by {
        Err(NoUndoReason::Overwritten(other.clone()))
    } else if finding.verdict == Verdict::Suspect && !is_doubtful {
        Err(NoUndoReason::Suspect(finding.reason.clone().unwrap_or_default()))
    } else {
        Ok(())
    }
}
