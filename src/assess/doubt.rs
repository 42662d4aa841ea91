//! Why a finding may not be safe to act on, although it is shown.

use crate::model::{
    Covers, Finding, Flag, GapKind, PropertyPath, Reason, Resource, Source, Stack, Unverified,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt<'a> {
    #[error("The stack is being deployed. Check it again when that ends.")]
    Deploying,
    #[error("The stack was deployed after the check. Check it again.")]
    OlderThanDeployment,
    #[error("This is an earlier result, since the stack could not be checked. {0}")]
    StackNotChecked(&'a Reason),
    #[error("The last check of this resource failed. {0}")]
    ResourceNotChecked(&'a str),
    #[error("{0}")]
    Unverified(&'a Unverified),
    #[error("It would remove an item that is accepted. Add the declared one beside it.")]
    RemovesAccepted,
    /// It is there, but someone else may own it.
    #[error("{0}")]
    Caution(&'a str),
}

impl<'a> Doubt<'a> {
    pub fn of(stack: &'a Stack, resource: &'a Resource, finding: &'a Finding) -> Option<Self> {
        let comparison = resource.comparison(finding.source);
        let is_overtaken = comparison.is_some_and(|comparison| comparison.is_overtaken);
        let covers_nothing = comparison.is_some_and(|found| found.covers == Covers::Nothing);
        let failure = resource.gap.as_ref().filter(|gap| {
            gap.kind.is_failure() && (gap.source == finding.source || covers_nothing)
        });
        if stack.flags.contains(&Flag::Deploying) {
            Some(Self::Deploying)
        } else if let Some(unverified) = &finding.unverified {
            Some(Self::Unverified(unverified))
        } else if let Some(error) = stack.error.as_ref().filter(|_| is_overtaken) {
            Some(Self::StackNotChecked(error))
        } else if is_older_than_deployment(stack, resource, finding.source) {
            Some(Self::OlderThanDeployment)
        } else if let Some(gap) = failure {
            Some(Self::ResourceNotChecked(&gap.detail))
        } else if finding.is_in_accepted_element {
            Some(Self::RemovesAccepted)
        } else if finding.caution.is_none()
            && resource.findings.iter().any(|other| must_stay_with(finding, other))
        {
            Some(Self::Caution("It goes with another change, which is accepted or doubtful."))
        } else {
            finding.caution.as_deref().map(Self::Caution)
        }
    }
}

/// Whether an undeclared value may be part of the same setting as one that is not to be undone.
fn must_stay_with(finding: &Finding, other: &Finding) -> bool {
    let (Some(own), Some(others)) = (finding.difference(), other.difference()) else {
        return false;
    };
    let is_encryption =
        |path: &str| ["Kms", "KMS", "Sse", "SSE", "Encrypt"].iter().any(|word| path.contains(word));
    let is_same_object = own.path.keys().next() == others.path.keys().next()
        && !own.path.steps().any(PropertyPath::is_index);
    !finding.basis.is_template()
        && (other.accepted.is_some() || other.caution.is_some())
        && other.id != finding.id
        && (is_same_object
            || is_encryption(&own.path) && is_encryption(&others.path)
            || own.path.ends_with("Tier"))
}

fn is_older_than_deployment(stack: &Stack, resource: &Resource, source: Source) -> bool {
    let deployed_at = stack.summary.as_ref().and_then(|summary| summary.deployed_at);
    let checked_at = resource.comparison(source).and_then(|comparison| comparison.checked_at);
    // The stack's flag is about its oldest record, and this resource may have been checked since.
    let may_be_older = source.is_live_read() || stack.flags.contains(&Flag::OlderThanDeployment);
    resource.gap.as_ref().is_some_and(|gap| gap.kind == GapKind::ChangedSinceCheck)
        || may_be_older
            && (deployed_at.is_none() && !source.is_live_read() || checked_at < deployed_at)
}
