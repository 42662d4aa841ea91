//! Searches CloudTrail for the calls that name a resource.
//!
//! CloudTrail indexes only some calls by resource, so finding one there does not end the search.

use serde_json::Value;

use super::Responder;
use crate::aws::AwsClient;
use crate::aws::inquiry::CloudTrailLookup;
use crate::model::Failure;
use crate::model::inquiry::{AnswerBody, CloudTrailEvent, CloudTrailResults, CloudTrailSearch};

/// At two calls a second, each lookup gets five seconds.
const MAX_PAGES: usize = 10;

pub(super) async fn search(responder: &Responder, search: &CloudTrailSearch) {
    let mut searcher = Searcher { responder, search, trail: CloudTrailResults::default() };
    let failure = searcher.run().await.err();
    responder.send(AnswerBody::CloudTrail(CloudTrailResults {
        finished: true,
        failure,
        ..searcher.trail
    }));
}

struct Searcher<'a> {
    responder: &'a Responder,
    search: &'a CloudTrailSearch,
    trail: CloudTrailResults,
}

impl Searcher<'_> {
    async fn run(&mut self) -> Result<(), Failure> {
        let search = self.search;
        let client = &self.responder.client().await?.in_region(&search.scope.region);
        for name in &search.names {
            self.look_up(client, CloudTrailLookup::ResourceName(name)).await?;
        }
        if let Some(source) = &search.event_source {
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
            let (events, next) = client.trail_page(lookup, token).await?;
            reached = events.last().map_or(reached, |oldest| oldest.at);
            self.keep(events, matches!(lookup, CloudTrailLookup::ResourceName(_)));
            token = next;
            if token.is_none() {
                return Ok(());
            }
        }
        self.trail.truncated_at = self.trail.truncated_at.max(Some(reached));
        Ok(())
    }

    fn keep(&mut self, events: Vec<CloudTrailEvent>, is_indexed: bool) {
        let known = self.trail.events.len();
        for event in events {
            if (is_indexed || mentions(&event, &self.search.names))
                && !self.trail.events.contains(&event)
            {
                self.trail.events.push(event);
            }
        }
        if self.trail.events.len() > known {
            self.responder.send(AnswerBody::CloudTrail(self.trail.clone()));
        }
    }
}

/// Whether a parameter is one of the names, or an ARN or URL that ends in one.
fn mentions(event: &CloudTrailEvent, names: &[String]) -> bool {
    let record: Value = serde_json::from_str(&event.record).unwrap_or_default();
    let parameters = record["requestParameters"].to_string();
    names.iter().any(|name| {
        ['"', '/', ':'].iter().any(|before| parameters.contains(&format!("{before}{name}\"")))
    })
}
