//! Gives each finding the call that most likely caused it, and each resource that has been written
//! to since its check a gap.

use std::sync::Arc;

use jiff::Timestamp;

use super::evidence::match_strength;
use crate::assess::models::uncompared_settings;
use crate::catalog::live::{self, LiveCoverage};
use crate::model::{
    Author, Channel, Comparison, Covers, Finding, Gap, GapKind, MatchStrength, Resource, Source,
    Stack, StackCalls, Verdict, WriteCall,
};

/// Call it again after the findings' histories have changed.
pub fn mark_authors(stack: &mut Stack, calls: Option<&StackCalls>) {
    let deployed_at = stack.summary.as_ref().and_then(|summary| summary.deployed_at);
    for resource in &mut stack.resources {
        let Some(known) = calls.and_then(|calls| calls.get(&resource.logical_id)) else { continue };
        for at in 0..resource.findings.len() {
            let calls = known.calls.iter().map(Arc::as_ref);
            let author = author_of(&resource.findings[at], resource, deployed_at, calls);
            resource.findings[at].author = author.map(Arc::new);
        }
    }
}

/// `deployed_at` is the stack's.
pub fn author_of<'a>(
    finding: &Finding,
    resource: &Resource,
    deployed_at: Option<Timestamp>,
    calls: impl Iterator<Item = &'a WriteCall>,
) -> Option<Author> {
    let deployed_at = resource.updated_at.or(deployed_at);
    let checked_at = resource.last_checked_at();
    let can_explain = |call: &&WriteCall| {
        finding.verdict != Verdict::Equivalent
            && call.channel != Channel::CloudFormation
            && checked_at.is_none_or(|checked_at| call.at <= checked_at)
    };
    let rank = |call: &'a WriteCall| {
        let is_since_deployment = Some(call.at) >= deployed_at;
        let is_in_window = finding.history.is_none_or(|history| history.allows(call.at));
        let candidate = (is_in_window && is_since_deployment).then_some(MatchStrength::Candidate);
        let strength = match_strength(call, resource, finding).or(candidate)?;
        Some(((strength, is_in_window, call.at), call))
    };
    let ((strength, ..), call) =
        calls.filter(can_explain).filter_map(rank).max_by_key(|(rank, call)| (*rank, &call.id))?;
    Some(Author {
        principal: call.principal.clone(),
        event_name: call.name.clone(),
        time: call.at,
        origin: call.origin(),
        strength,
    })
}

/// A write is no finding, but a comparison from before it no longer shows that all is well.
pub(in crate::assess) fn adjust_gap(resource: &mut Resource, writes: &[Arc<WriteCall>]) {
    let Some(write) = writes.last() else { return };
    let covers_write = |comparison: &Comparison| {
        let is_whole = match comparison.source {
            Source::CloudFormation => true,
            Source::Live => live::coverage(&resource.resource_type) >= LiveCoverage::AllButTags,
            Source::CloudControl => comparison.compared.as_ref().is_none_or(|with| with.template),
        };
        is_whole && comparison.covers != Covers::Nothing && comparison.checked_at >= Some(write.at)
    };
    if resource.updated_at > Some(write.at) || resource.comparisons.iter().any(covers_write) {
        if resource.gap.is_none() {
            resource.gap = writes.iter().rev().find_map(|write| uncompared_gap(resource, write));
        }
        return;
    }
    let call = format!("{}, after its deployment.", describe(write));
    let written =
        |reason: &str| Gap::stated(GapKind::WrittenSinceCheck, format!("{call} {reason}"));
    resource.gap = Some(match resource.gap.take() {
        Some(gap) if gap.kind.is_failure() => {
            Gap { detail: format!("{call} {}", gap.detail), ..gap }
        }
        Some(gap) if !gap.kind.can_retry() => written(&gap.detail),
        _ => written("Nothing has checked it since."),
    });
}

/// The gap stays after a deployment, since that may leave an undeclared value as it is.
fn uncompared_gap(resource: &Resource, write: &WriteCall) -> Option<Gap> {
    let properties = uncompared_settings(resource, write);
    if properties.is_empty() {
        return None;
    }
    let detail = format!(
        "{}. It {} {}, for which neither the template nor an earlier read has a value.",
        describe(write),
        if write.hides_settings() { "may have set" } else { "set" },
        properties.join(", ")
    );
    Some(Gap { source: Source::CloudControl, ..Gap::stated(GapKind::LiveReadIncomplete, detail) })
}

fn describe(WriteCall { principal, name, at, .. }: &WriteCall) -> String {
    format!("{principal} called {name} on it at {}", at.strftime("%Y-%m-%d %H:%M UTC"))
}
