//! Changes a finding by what is known of who else may have made it.

use itertools::Itertools;

use super::addition::Addition;
use super::owners::{Explanation, Owners};
use crate::catalog::live;
use crate::model::{
    Cause, Declaration, Failure, Finding, LiveReplies, OwnerSearch, Severity, UnreadStacks,
    Unverified, Verdict,
};

/// `search` is `None` where no other stack can be searched, as for a file.
pub(super) fn explain(
    finding: &mut Finding,
    addition: &Addition,
    owners: &Owners,
    search: Option<&OwnerSearch>,
    replies: Option<&LiveReplies>,
) {
    if finding.verdict == Verdict::Equivalent {
        return;
    }
    match owners.explain(addition) {
        Some(Explanation::DeclaredBy(owner)) => {
            (finding.verdict, finding.severity) = (Verdict::Equivalent, Severity::Low);
            (finding.owner, finding.counts_as_drift) = (Some(owner.to_string()), false);
            finding.reason = Some(format!("declared by {owner}"));
            return;
        }
        Some(Explanation::BeingDeployed(other)) => unverify(finding, Some(being_deployed(other))),
        Some(Explanation::PossiblyDeclaredBy(other)) => {
            excuse(finding, format!("{other} may declare it; its properties are not all known"));
        }
        Some(Explanation::GivenName(other)) => {
            excuse(
                finding,
                format!("{other} is given this resource's name, and may have added it"),
            );
        }
        Some(Explanation::Service(reason)) => excuse(finding, reason.to_owned()),
        Some(Explanation::Expected) | None => {}
    }
    if finding.caution.is_none() {
        finding.caution = addition.caution(owners.holder(), replies);
    }
    if !addition.owner_types().is_empty() {
        unverify(finding, search.and_then(|search| search.unfinished.clone()));
        if finding.caution.is_none() && finding.verdict != Verdict::Suspect {
            finding.caution = unread_stacks(search);
        }
    }
}

/// AWS reports an added item as a change to a declared one that has gone. To undo that change is to
/// remove the item, so it needs the care that an addition gets.
pub(super) fn caution_for_replacement(
    finding: &Finding,
    addition: &Addition,
    owners: &Owners,
    search: Option<&OwnerSearch>,
    replies: Option<&LiveReplies>,
) -> Option<String> {
    let mut as_addition = Finding { verdict: Verdict::Real, ..finding.clone() };
    explain(&mut as_addition, addition, owners, search.or(Some(&OwnerSearch::default())), replies);
    as_addition.caution.or(as_addition.unverified.map(|why| why.to_string()))
}

/// For a policy resource to whose document a service has added a statement.
pub(super) fn excuse_statement(finding: &mut Finding, owners: &Owners) {
    let policy = owners.holder();
    let difference = finding.difference().filter(|_| {
        finding.verdict != Verdict::Equivalent && live::is_policy_type(&policy.resource_type)
    });
    let statement = difference.and_then(|found| Addition::to_policy(policy, found));
    if let Some(Explanation::Service(reason)) = statement.and_then(|added| owners.explain(&added)) {
        excuse(finding, reason.to_owned());
    }
}

pub(super) fn overwrite(finding: &mut Finding, rival: String) {
    finding.headline = format!("{}: overwritten by {rival}", finding.headline);
    finding.overwritten_by = Some(rival);
}

/// It is there, but was probably not made by hand.
fn excuse(finding: &mut Finding, reason: String) {
    finding.caution = Some(format!("It may be needed: {reason}."));
    suspect(finding, reason);
}

pub(super) fn suspect(finding: &mut Finding, reason: String) {
    (finding.verdict, finding.reason) = (Verdict::Suspect, Some(reason));
}

/// The first reason stays.
pub(super) fn unverify(finding: &mut Finding, why: Option<Unverified>) {
    if let Some(why) = why.filter(|_| finding.is_verified()) {
        if finding.verdict != Verdict::Suspect {
            suspect(finding, "a stack may declare it".to_owned());
        }
        finding.unverified = Some(Box::new(why));
    }
}

pub(super) fn being_deployed(other: &Declaration) -> Unverified {
    let message = format!(
        "{other} may declare it, and is being deployed or failed to deploy. Check again when a \
         deployment of it has ended."
    );
    Unverified::Failed(Failure::new(Cause::WrongState, message))
}

/// Says which stacks were not searched for the owner of an addition.
pub(super) fn unread_stacks(search: Option<&OwnerSearch>) -> Option<String> {
    let unread = match search.map(|search| search.unread.as_ref()) {
        None => "The other stacks of this account".to_owned(),
        Some(None) => return None,
        Some(Some(UnreadStacks::Failed(failure))) => return Some(failure.to_string()),
        Some(Some(UnreadStacks::Outside(regions))) => {
            format!("Stacks outside {}", regions.iter().sorted().join(", "))
        }
    };
    Some(format!("{unread} were not read. Make sure that no stack declares this."))
}
