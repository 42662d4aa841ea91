//! Writes the narrowest rule that accepts the selected findings.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use jiff::civil::Date;

use super::path::{ElementLookup, PathPattern};
use super::rule::{Names, Rule, RuleScope, RuleTarget};
use crate::mask::{self, Secrets};
use crate::model::{
    Assessment, Difference, DifferenceKind, Finding, FindingId, FindingRef, Resource, Stack,
    Subject,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleOptions {
    pub reason: String,
    pub expires: Option<Date>,
    /// The rule accepts only the current value. A secret's value is never put in a rule.
    pub bind_value: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DraftError {
    #[error("Give a reason, for whoever reads the rule next.")]
    NoReason,
    #[error("A masked value is accepted by its path alone, so the rule needs an expiry date.")]
    SecretWithoutExpiry,
    #[error(
        "The rule would put what looks like a secret in the file. Reword it, or write it by hand."
    )]
    WouldHoldSecret,
    #[error("cfndrift cannot write a rule that matches only this. Write one by hand.")]
    Unnameable,
    #[error("There is nothing to accept here any more.")]
    Gone,
}

impl Rule {
    pub fn for_finding(
        stack: &Stack,
        resource: &Resource,
        finding: &Finding,
        options: &RuleOptions,
    ) -> Result<Self, DraftError> {
        let is_hidden = mask::is_hidden(&resource.resource_type, finding);
        let target = match &finding.subject {
            Subject::Deleted => RuleTarget::Deleted,
            Subject::Unexplained => RuleTarget::Unexplained,
            Subject::Difference(_) if is_hidden && options.expires.is_none() => {
                return Err(DraftError::SecretWithoutExpiry);
            }
            Subject::Difference(difference) => {
                property(resource, difference, options.bind_value && !is_hidden)?
            }
        };
        Self::draft(stack, resource, target, options)
    }

    pub fn for_unreadable(
        stack: &Stack,
        resource: &Resource,
        options: &RuleOptions,
    ) -> Result<Self, DraftError> {
        if !resource.can_accept_gap() {
            return Err(DraftError::Gone);
        }
        Self::draft(stack, resource, RuleTarget::Unreadable, options)
    }

    /// Rules for these findings and no others. Instances of a StackSet share a rule, which lists
    /// their accounts and regions.
    pub fn for_findings(
        assessment: &Assessment,
        ids: &[FindingId],
        options: &RuleOptions,
    ) -> Result<Vec<Self>, DraftError> {
        let mut shared: IndexMap<String, (Self, AccountsByRegion<'_>)> = IndexMap::new();
        for FindingRef { stack, resource, finding } in
            ids.iter().filter_map(|id| assessment.finding(id))
        {
            let mut rule = Self::for_finding(stack, resource, finding, options)?;
            let instance = stack.instance.as_ref();
            if let Some(instance) = instance {
                let stack_set = exactly(instance.stack_set.name())?;
                rule.scope =
                    RuleScope { stack_set, resource: rule.scope.resource, ..RuleScope::default() };
            }
            let (_, accounts) =
                shared.entry(rule.to_string()).or_insert((rule, AccountsByRegion::new()));
            if instance.is_some() {
                accounts.entry(&stack.scope.region).or_default().insert(&stack.scope.account);
            }
        }
        let rules = shared.into_values().flat_map(|(rule, accounts)| rule.spread(accounts));
        Ok(rules.collect())
    }

    /// One rule for each group of regions that have the same accounts.
    fn spread(self, by_region: AccountsByRegion<'_>) -> Vec<Self> {
        if by_region.is_empty() {
            return vec![self];
        }
        let mut regions: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (region, accounts) in by_region {
            regions.entry(accounts).or_default().push(region);
        }
        let narrowed = |(accounts, regions)| {
            let mut rule = self.clone();
            rule.scope.account = Some(Names::from_iter(accounts));
            rule.scope.region = Some(Names::from_iter(regions));
            rule
        };
        regions.into_iter().map(narrowed).collect()
    }

    fn draft(
        stack: &Stack,
        resource: &Resource,
        target: RuleTarget,
        options: &RuleOptions,
    ) -> Result<Self, DraftError> {
        let reason = options.reason.trim();
        if reason.is_empty() {
            return Err(DraftError::NoReason);
        }
        let secrets = Secrets::of(resource);
        let names_secret = matches!(&target, RuleTarget::Property { path, .. } if secrets.appear_in(&path.to_string()));
        if names_secret || secrets.appear_in(reason) || mask::text(reason) != reason {
            return Err(DraftError::WouldHoldSecret);
        }
        let scope = RuleScope {
            stack: exactly(&stack.name)?,
            account: exactly(&stack.scope.account)?,
            region: exactly(&stack.scope.region)?,
            resource: exactly(&resource.logical_id)?,
            ..RuleScope::default()
        };
        Ok(Self {
            scope,
            target,
            reason: reason.to_owned(),
            expires: options.expires,
            may_overwrite: false,
        })
    }
}

/// Accounts by region.
type AccountsByRegion<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

/// AWS allows no name that this refuses, but a file that was opened may hold one.
fn exactly(name: &str) -> Result<Option<Names>, DraftError> {
    let is_exact = !name.trim().is_empty() && !name.contains('*');
    is_exact.then(|| Some(Names::from_iter([name]))).ok_or(DraftError::Unnameable)
}

fn property(
    resource: &Resource,
    difference: &Difference,
    binds: bool,
) -> Result<RuleTarget, DraftError> {
    // Every removal has the same actual value, so the rule names the expected one.
    let is_removed_element =
        difference.kind == DifferenceKind::Remove && difference.path.ends_in_index();
    let expected = (binds && is_removed_element).then(|| difference.expected.clone());
    let actual = binds.then(|| difference.actual.clone());
    let knows_element = expected.iter().chain(&actual).any(|value| value != "null");
    let path = PathPattern::of(difference, knows_element, &ElementLookup::new(resource));
    let keys = &difference.path;
    if mask::is_masked(keys) || keys.steps().any(|key| mask::text(key) != key) {
        return Err(DraftError::WouldHoldSecret);
    }
    Ok(RuleTarget::Property { path, expected, actual })
}
