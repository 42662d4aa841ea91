//! Short answers: one line for a resource, and one page for many resources.

use std::cmp::Reverse;

use itertools::Itertools;
use jiff::Timestamp;

use super::{Ranking, deployed_at};
use crate::assess::changes::{author_of, read_call};
use crate::fix::header;
use crate::model::inquiry::CloudTrailResults;
use crate::model::{
    Author, Channel, Finding, MatchStrength, Principal, Resource, Stack, WriteCall,
};
use crate::text;
use crate::text::page::{Page, Span, Tone};

/// The most accounts or errors listed by name.
const MAX_NAMED: usize = 5;

/// A resource, and the events found for it so far.
pub type SearchedResource<'a> = (&'a Stack, &'a Resource, &'a CloudTrailResults);

fn likeliest((stack, resource, trail): SearchedResource) -> Option<(MatchStrength, WriteCall)> {
    let ranking = Ranking::of(trail, resource, deployed_at(stack, resource));
    ranking.likeliest().map(|(strength, call)| (strength, call.clone()))
}

/// The call that matches the finding best.
pub fn author((stack, resource, trail): SearchedResource, finding: &Finding) -> Option<Author> {
    let calls = trail.events.iter().filter_map(read_call).collect_vec();
    author_of(finding, resource, deployed_at(stack, resource), calls.iter())
}

/// The newest calls, one on each line, and whether there may be others. It is never empty.
pub fn recent_writes(trail: &CloudTrailResults) -> Vec<Span> {
    let calls = trail.events.iter().filter_map(read_call).sorted_by_key(|call| Reverse(call.at));
    let describe = |call: WriteCall| match call.channel {
        Channel::CloudFormation => {
            (Tone::Dim, format!("{}  {} by CloudFormation", text::utc(call.at), call.name))
        }
        _ => {
            let WriteCall { at, name, principal, .. } = &call;
            (Tone::Plain, format!("{}  {name} by {principal}, {}", text::utc(*at), call.origin()))
        }
    };
    let more = calls.len().saturating_sub(MAX_NAMED);
    let mut lines = calls.take(MAX_NAMED).map(describe).collect_vec();
    lines.extend(
        (more > 0).then(|| (Tone::Dim, format!("and {}", text::count(more, "older call")))),
    );
    if !trail.finished || trail.failure.is_some() || trail.truncated_at.is_some() {
        let is_waiting = !trail.finished && trail.failure.is_none();
        lines.insert(if is_waiting { lines.len() } else { 0 }, why_no_author(trail));
    } else if lines.is_empty() {
        let none = "CloudTrail shows none in 90 days. It is some minutes late, and misses some";
        lines.push((Tone::Dim, none.to_owned()));
    }
    lines
}

/// The state of a search that has found no call for a finding.
pub fn why_no_author(trail: &CloudTrailResults) -> Span {
    match &trail.failure {
        Some(failure) => (
            Tone::Warning,
            format!("Could not search CloudTrail. {}", text::visible(&failure.message)),
        ),
        _ if !trail.finished => (Tone::Dim, "Searching CloudTrail…".to_owned()),
        _ if trail.truncated_at.is_some() => {
            (Tone::Warning, "Not known: CloudTrail has too many events to read them all".to_owned())
        }
        _ => {
            (Tone::Warning, "Not known: no CloudTrail event of the last 90 days matches".to_owned())
        }
    }
}

/// Which principals changed the resources, in how many accounts, and between which times.
/// `total` also counts the resources that are no longer in their stacks.
pub fn summary(searched: &[SearchedResource], total: usize, now: Timestamp) -> Page {
    let resources = text::count(total, "resource");
    let mut page = Page::new(format!("Who changed {resources}?"));
    let (matched, unmatched): (Vec<_>, Vec<_>) = (searched.iter())
        .map(|&it| likeliest(it).map(|(strength, call)| (it.0, strength, call)).ok_or(it.2))
        .partition_result();
    let tone = if matched.len() == total { Tone::Plain } else { Tone::Warning };
    page.text(
        tone,
        format!("A matching call was found for {} of {resources}.", text::number(matched.len())),
    );

    let by_principal =
        matched.iter().into_group_map_by(|(.., call)| across_accounts(&call.principal));
    for (principal, calls) in
        by_principal.iter().sorted_by_key(|(name, it)| (Reverse(it.len()), *name))
    {
        let accounts = calls.iter().map(|(stack, ..)| &stack.scope.account).unique().collect_vec();
        let weak = calls.iter().filter(|(_, it, _)| *it == MatchStrength::Touches).count();
        let mark = if weak < calls.len() { (Tone::Danger, "◆") } else { (Tone::Warning, "◇") };
        let extent = format!(
            " changed {} in {}",
            text::count(calls.len(), "resource"),
            text::count(accounts.len(), "account")
        );
        page.gap().marked(mark, [(Tone::Strong, principal), (Tone::Plain, &extent)]).indented(
            |page| {
                let calls = || calls.iter().map(|(.., call)| call);
                if let Some((first, last)) = calls().map(|it| it.at).minmax().into_option() {
                    page.field("First", Tone::Plain, header::time_and_age(first, now));
                    page.field("Last", Tone::Plain, header::time_and_age(last, now));
                }
                page.field("Calls", Tone::Plain, some_of(calls().map(|it| it.name.clone())));
                page.field("From", Tone::Plain, some_of(calls().map(WriteCall::origin)));
                page.field(
                    "Accounts",
                    Tone::Plain,
                    some_of(accounts.iter().map(ToString::to_string)),
                );
                if weak > 0 {
                    let calls = text::count(weak, "call");
                    page.field(
                        "Less certain",
                        Tone::Warning,
                        format!("{calls} set the property to another value"),
                    );
                }
            },
        );
    }

    page.gap();
    let share = |count| format!("{} of {resources}", text::number(count));
    let (finished, pending): (Vec<_>, Vec<_>) = unmatched.into_iter().partition(|it| it.finished);
    let failures = finished.iter().filter_map(|it| it.failure.as_ref()).collect_vec();
    if !pending.is_empty() {
        page.loading(format!("Still searching CloudTrail for {}", share(pending.len())));
    }
    if let Some(first) = failures.first() {
        page.unknown(format!(
            "Could not search for {}. The first error: {first}",
            share(failures.len())
        ));
    }
    if finished.len() > failures.len() {
        let share = share(finished.len() - failures.len());
        page.unknown(format!("No event that was read matches the drift of {share}."));
    }
    page.text(
        Tone::Dim,
        "Possible causes only. CloudTrail keeps events for 90 days, and shows them minutes late.",
    );
    page
}

/// IAM Identity Center gives one permission set a role with another suffix in each account.
fn across_accounts(principal: &Principal) -> String {
    let role = principal.role.as_deref().filter(|role| role.starts_with("AWSReservedSSO_"));
    match role.and_then(|role| role.rsplit_once('_')) {
        Some((role, _)) => {
            Principal { role: Some(role.to_owned()), ..principal.clone() }.to_string()
        }
        None => principal.to_string(),
    }
}

fn some_of(items: impl Iterator<Item = String>) -> String {
    let items = items.unique().collect_vec();
    let named = items.iter().take(MAX_NAMED).join(", ");
    match items.len().saturating_sub(MAX_NAMED) {
        0 => named,
        more => format!("{named} and {} more", text::number(more)),
    }
}
