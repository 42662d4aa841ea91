//! Who changed it: CloudTrail's write events for a resource, ranked by what they explain.

mod json;
mod page;
mod summary;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use itertools::Itertools;
use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::service;
use crate::assess::changes::{evidence, read_call};
use crate::model::inquiry::{CloudTrailResults, CloudTrailSearch};
use crate::model::{
    Channel, Finding, MatchStrength, Priority, Resource, Scope, Stack, Verdict, WriteCall,
};

pub use json::json;
pub use page::page;
pub use summary::{SearchedResource, author, recent_writes, summary, why_no_author};

/// `None` for a resource without a physical id, which no call can name.
pub fn search(stack: &Stack, resource: &Resource) -> Option<CloudTrailSearch> {
    let identifiers = service::identifiers(stack, resource);
    (!identifiers.is_empty()).then(|| CloudTrailSearch {
        logical_id: resource.logical_id.clone(),
        scope: service::trail_scope(&resource.resource_type, &stack.scope),
        identifiers,
        event_sources: service::event_sources(&resource.resource_type),
        event_names: evidence::likely_calls(resource).unique().collect(),
        window: window(resource),
        priority: Priority::Key,
    })
}

/// From the last clean check to the first sighting, for the worst finding that has both.
fn window(resource: &Resource) -> Option<RangeInclusive<Timestamp>> {
    let findings = resource.findings.iter().sorted_by_key(|finding| finding.rank());
    findings.filter_map(|it| it.history).find_map(|it| Some(it.last_clean_at?..=it.first_seen_at))
}

#[derive(Debug)]
struct Candidate<'a> {
    call: WriteCall,
    /// The strongest first.
    explains: Vec<(MatchStrength, &'a Finding)>,
    /// It came after the drift was seen, so it did not cause it.
    is_late: bool,
}

#[derive(Debug, Default)]
struct Ranking<'a> {
    since_deployment: Vec<Candidate<'a>>,
    before_deployment: Vec<Candidate<'a>>,
    cloudformation: Vec<Candidate<'a>>,
}

impl<'a> Ranking<'a> {
    fn of(
        trail: &CloudTrailResults,
        resource: &'a Resource,
        deployed_at: Option<Timestamp>,
    ) -> Self {
        let candidates = trail.events.iter().filter_map(read_call).map(|call| {
            let is_late = resource.last_checked_at().is_some_and(|checked_at| call.at > checked_at);
            let can_explain = !is_late && call.channel != Channel::CloudFormation;
            let explains = (resource.findings.iter())
                .filter(|finding| can_explain && finding.verdict != Verdict::Equivalent)
                .filter_map(|finding| {
                    Some((evidence::match_strength(&call, resource, finding)?, finding))
                })
                .sorted_by_key(|&(evidence, finding)| (Reverse(evidence), finding.rank()))
                .collect();
            Candidate { call, explains, is_late }
        });
        let (mut ranking, window) = (Self::default(), window(resource));
        for candidate in candidates.sorted_by_key(|it| {
            let best = it.explains.first().map(|&(evidence, it)| (evidence, Reverse(it.rank())));
            let is_in_window = window.as_ref().is_some_and(|window| window.contains(&it.call.at));
            Reverse((best, is_in_window, it.call.at))
        }) {
            let group = match candidate.call.channel {
                Channel::CloudFormation => &mut ranking.cloudformation,
                _ if Some(candidate.call.at) < deployed_at => &mut ranking.before_deployment,
                _ => &mut ranking.since_deployment,
            };
            group.push(candidate);
        }
        ranking
    }

    /// The call that matches the drift best, if any matches.
    fn likeliest(&self) -> Option<(MatchStrength, &WriteCall)> {
        let firsts = [&self.since_deployment, &self.before_deployment].map(|it| it.first());
        let matches =
            firsts.into_iter().flatten().filter_map(|it| Some((it.explains.first()?.0, &it.call)));
        matches.min_by_key(|&(strength, _)| Reverse(strength))
    }
}

/// When the resource was last deployed, or else its stack.
fn deployed_at(stack: &Stack, resource: &Resource) -> Option<Timestamp> {
    resource.updated_at.or(stack.summary.as_ref().and_then(|it| it.deployed_at))
}

/// A link to one event in the console.
pub fn event_url(scope: &Scope, event_id: &str) -> String {
    scope.console_url("cloudtrailv2", &format!("/events/{}", encode(event_id)))
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string().replace("%2D", "-")
}
