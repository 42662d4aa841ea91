//! Asks CloudTrail about a model that has changed. Its rate is low, so resources share lookups.

use std::sync::Arc;

use jiff::Timestamp;

use super::Inspector;
use crate::aws::inquiry::CloudTrailLookup;
use crate::catalog::trail::{event_sources, trail_scope};
use crate::engine::inquiry::trail::{MAX_PAGES, mentions};
use crate::model::{Cause, Failure, ObservedResource, TrailLookup};

const CODE_UPLOAD: &str = "UpdateFunctionCode20150331v2";
const HOUR: i64 = 3600;

impl Inspector<'_> {
    /// The calls of the resource's service that name it.
    pub(super) async fn calls_to(
        &self,
        resource: &ObservedResource,
        since: Timestamp,
    ) -> TrailLookup {
        let Some(source) = event_sources(&resource.resource_type).into_iter().next() else {
            return TrailLookup::default();
        };
        let hour = Timestamp::from_second(since.as_second() / HOUR * HOUR).unwrap_or(since);
        let all = self.look_up(resource, CloudTrailLookup::EventSource(&source), Some(hour)).await;
        naming(&all, resource, since)
    }

    pub(super) async fn code_uploads(
        &self,
        function: &ObservedResource,
        since: Timestamp,
    ) -> TrailLookup {
        let all = self.look_up(function, CloudTrailLookup::EventName(CODE_UPLOAD), None).await;
        naming(&all, function, since)
    }

    async fn look_up(
        &self,
        resource: &ObservedResource,
        lookup: CloudTrailLookup<'_>,
        since: Option<Timestamp>,
    ) -> Arc<TrailLookup> {
        let scope = trail_scope(&resource.resource_type, self.client.scope());
        let call = Box::pin(async {
            let (client, window) =
                (self.client.in_region(&scope.region), since.map(|at| at..=self.context.now()));
            let (mut found, mut token) = (TrailLookup::default(), None);
            for _ in 0..MAX_PAGES {
                match client.trail_page(lookup, window.as_ref(), token).await {
                    Ok((events, next)) => {
                        found.events.extend(events);
                        token = next;
                    }
                    Err(failure) => {
                        return Arc::new(TrailLookup { failure: Some(failure), ..found });
                    }
                }
                if token.is_none() {
                    return Arc::new(found);
                }
            }
            let failure =
                Failure::new(Cause::Unsupported, "CloudTrail has too many events to search.");
            Arc::new(TrailLookup { failure: Some(failure), ..found })
        });
        let key = (scope.clone(), lookup.value().to_owned(), since);
        self.context
            .inspections
            .trails
            .get(key, self.inspection.ticket.since, |_| false, call)
            .await
    }
}

/// A lookup that ended early is whole for the time that it reached.
fn naming(all: &TrailLookup, resource: &ObservedResource, since: Timestamp) -> TrailLookup {
    let id = resource.physical_id.as_deref().unwrap_or_default();
    let short = id.rsplit(['/', ':', '|']).next().unwrap_or(id);
    let names = [id, short].map(|name| vec![name.to_owned()]);
    let has_reached = all.events.last().is_some_and(|oldest| oldest.at < since);
    TrailLookup {
        events: all.events.iter().filter(|event| mentions(event, &names)).cloned().collect(),
        failure: all.failure.clone().filter(|_| !has_reached),
    }
}
