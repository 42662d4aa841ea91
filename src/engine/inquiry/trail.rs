//! Searches CloudTrail for the calls that name a resource.
//!
//! CloudTrail indexes only some calls by resource, so finding one there does not end the search.

use serde_json::Value;

use super::Asker;
use crate::aws::AwsClient;
use crate::aws::inquiry::Lookup;
use crate::model::Failure;
use crate::model::inquiry::{Reply, Trail, TrailEvent, TrailSearch};

/// At two calls a second, each lookup gets five seconds.
const MOST_PAGES: usize = 10;

pub(super) async fn search(asker: &Asker, search: &TrailSearch) {
    let mut searcher = Searcher { asker, search, trail: Trail::default() };
    let failure = searcher.run().await.err();
    asker.tell(Reply::Trail(Trail { finished: true, failure, ..searcher.trail }));
}

struct Searcher<'a> {
    asker: &'a Asker,
    search: &'a TrailSearch,
    trail: Trail,
}

impl Searcher<'_> {
    async fn run(&mut self) -> Result<(), Failure> {
        let search = self.search;
        let client = &self.asker.client().await?.in_region(&search.scope.region);
        for name in &search.names {
            self.look_up(client, Lookup::ResourceName(name)).await?;
        }
        if let Some(source) = &search.event_source {
            self.look_up(client, Lookup::EventSource(source)).await?;
        }
        if self.trail.cut_at.is_some() {
            for name in &search.event_names {
                self.look_up(client, Lookup::EventName(name)).await?;
            }
        }
        Ok(())
    }

    async fn look_up(&mut self, client: &AwsClient, lookup: Lookup<'_>) -> Result<(), Failure> {
        let (mut token, mut reached) = (None, client.now());
        for _ in 0..MOST_PAGES {
            let (events, next) = client.trail_page(lookup, token).await?;
            reached = events.last().map_or(reached, |oldest| oldest.at);
            self.keep(events, matches!(lookup, Lookup::ResourceName(_)));
            token = next;
            if token.is_none() {
                return Ok(());
            }
        }
        self.trail.cut_at = self.trail.cut_at.max(Some(reached));
        Ok(())
    }

    fn keep(&mut self, events: Vec<TrailEvent>, is_indexed: bool) {
        let known = self.trail.events.len();
        for event in events {
            if (is_indexed || mentions(&event, &self.search.names))
                && !self.trail.events.contains(&event)
            {
                self.trail.events.push(event);
            }
        }
        if self.trail.events.len() > known {
            self.asker.tell(Reply::Trail(self.trail.clone()));
        }
    }
}

/// Whether a parameter is one of the names, or an ARN or URL that ends in one.
fn mentions(event: &TrailEvent, names: &[String]) -> bool {
    let record: Value = serde_json::from_str(&event.record).unwrap_or_default();
    let parameters = record["requestParameters"].to_string();
    names.iter().any(|name| {
        ['"', '/', ':'].iter().any(|before| parameters.contains(&format!("{before}{name}\"")))
    })
}
