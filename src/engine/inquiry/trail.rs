//! Searches CloudTrail for the calls that name a resource.
//!
//! CloudTrail indexes only some calls by resource, so finding one there does not end the search.

use std::ops::RangeInclusive;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;

use super::Responder;
use crate::assess::changes::read_call;
use crate::aws::inquiry::CloudTrailLookup;
use crate::aws::{AwsClient, WorkPriority};
use crate::model::inquiry::{AnswerBody, CloudTrailEvent, CloudTrailResults, CloudTrailSearch};
use crate::model::{Event, Failure, ResourceId};

/// At two calls a second, each lookup gets five seconds.
pub(in crate::engine) const MAX_PAGES: usize = 10;

pub(super) async fn search(responder: &Responder, search: &CloudTrailSearch) {
    let mut searcher = Searcher { responder, search, window: None, trail: <_>::default() };
    searcher.trail.failure = searcher.run().await.err();
    searcher.trail.finished = true;
    searcher.send();
}

struct Searcher<'a> {
    responder: &'a Responder,
    search: &'a CloudTrailSearch,
    /// The time that the lookups are limited to.
    window: Option<&'a RangeInclusive<Timestamp>>,
    trail: CloudTrailResults,
}

impl Searcher<'_> {
    async fn run(&mut self) -> Result<(), Failure> {
        let search = self.search;
        let client = self.responder.client().await?.in_region(&search.scope.region);
        let client = &client.with(&WorkPriority::new(search.priority.into()));
        if search.window.is_some() {
            self.window = search.window.as_ref();
            self.look_up_all(client).await?;
            (self.window, self.trail.truncated_at) = (None, None);
        }
        self.look_up_all(client).await
    }

    async fn look_up_all(&mut self, client: &AwsClient) -> Result<(), Failure> {
        let search = self.search;
        for name in search.identifiers.iter().flatten().unique() {
            self.look_up(client, CloudTrailLookup::ResourceName(name)).await?;
        }
        for source in &search.event_sources {
            self.look_up(client, CloudTrailLookup::EventSource(source)).await?;
        }
        if self.trail.truncated_at.is_some() {
            for name in &search.event_names {
                self.look_up(client, CloudTrailLookup::EventName(name)).await?;
            }
        }
        Ok(())
    }

    async fn look_up(
        &mut self,
        client: &AwsClient,
        lookup: CloudTrailLookup<'_>,
    ) -> Result<(), Failure> {
        let (mut token, mut reached) = (None, client.now());
        for _ in 0..MAX_PAGES {
            let (events, next) = client.trail_page(lookup, self.window, token).await?;
            reached = events.last().map_or(reached, |oldest| oldest.at);
            self.keep(events, lookup);
            token = next;
            if token.is_none() {
                return Ok(());
            }
        }
        self.trail.truncated_at = self.trail.truncated_at.max(Some(reached));
        Ok(())
    }

    fn keep(&mut self, events: Vec<CloudTrailEvent>, lookup: CloudTrailLookup<'_>) {
        let identifiers = &self.search.identifiers;
        let is_indexed = matches!(lookup, CloudTrailLookup::ResourceName(name) if identifiers.iter().any(|it| *it == [name]));
        let known = self.trail.events.len();
        for event in events {
            if (is_indexed || mentions(&event, identifiers)) && !self.trail.events.contains(&event)
            {
                self.send_call(&event);
                self.trail.events.push(event);
            }
        }
        if self.trail.events.len() > known {
            self.send();
        }
    }

    fn send_call(&self, event: &CloudTrailEvent) {
        let Some(call) = read_call(event) else { return };
        let (stack, logical_id) = (self.responder.stack.clone(), self.search.logical_id.clone());
        let resource = ResourceId { stack, logical_id };
        self.responder.context.emit(Event::Named {
            resource,
            call: call.into(),
            acts_on_it: false,
        });
    }

    fn send(&self) {
        let (logical_id, results) = (self.search.logical_id.clone(), self.trail.clone());
        self.responder.send(AnswerBody::CloudTrail { logical_id, results });
    }
}

/// Whether the request has all parts of an identifier, each as a parameter or inside an ARN or URL.
pub(in crate::engine) fn mentions(event: &CloudTrailEvent, identifiers: &[Vec<String>]) -> bool {
    let record: Value = serde_json::from_str(&event.record).unwrap_or_default();
    let parameters = record["requestParameters"].to_string();
    identifiers.iter().any(|parts| {
        // A whole name must end the ARN, or `logs` would match the log group `logs/other`.
        let ends: &[char] = if parts.len() == 1 { &['"'] } else { &['"', '/'] };
        parts.iter().all(|part| {
            let mut delimiters = ['"', '/', ':'].into_iter().cartesian_product(ends);
            delimiters.any(|(start, end)| parameters.contains(&format!("{start}{part}{end}")))
        })
    })
}
