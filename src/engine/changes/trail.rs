//! Reads the writes of one account and region, newest first, and sorts out those to follow.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::{Round, Trail, priority};
use crate::assess::changes::{CallSubject, read_call};
use crate::aws::inquiry::CloudTrailLookup;
use crate::catalog::{calls, trail};
use crate::model::inquiry::CloudTrailEvent;
use crate::model::{Cause, ChangeEvent, Channel, Failure, Folded, TrailSearch};

/// CloudTrail delivers an event about five minutes late, so a refresh reads this much again.
const OVERLAP: SignedDuration = SignedDuration::from_mins(15);
const RETENTION: SignedDuration = SignedDuration::from_hours(90 * 24);

/// Where the next read of a scope starts.
#[derive(Debug, Default)]
pub(super) struct TrailPosition {
    search: TrailSearch,
    /// The end of the last read that reached its start.
    read_until: Option<Timestamp>,
    /// The events that a later read can return again, by id.
    seen: HashMap<String, Timestamp>,
}

impl Round {
    /// Returns how long its calls take at CloudTrail's rate.
    pub(super) async fn read_trail(self: &Arc<Self>, trail: &Trail) -> Duration {
        let scope = trail.client.scope();
        let mut position = self.search.positions.lock().remove(scope).unwrap_or_default();
        let cause = position.search.failure.as_ref().map(|failure| failure.cause);
        let mut pages = 0;
        if cause != Some(Cause::Denied) {
            position.search.failure = self.read_pages(trail, &mut position, &mut pages).await.err();
            position.search.is_running = false;
            self.emit(ChangeEvent::Searched(scope.clone(), position.search.clone()));
        }
        self.search.positions.lock().insert(scope.clone(), position);
        trail.client.trail_interval() * pages
    }

    async fn read_pages(
        self: &Arc<Self>,
        trail: &Trail,
        position: &mut TrailPosition,
        pages: &mut u32,
    ) -> Result<(), Failure> {
        let (client, from) = (trail.client.with(&priority()), self.search.query.from);
        let earlier = |at: Timestamp, by| at.checked_sub(by).unwrap_or(Timestamp::MIN);
        let oldest_kept = from.max(earlier(self.until, RETENTION)).min(self.until);
        let start =
            position.read_until.map_or(oldest_kept, |at| earlier(at, OVERLAP).max(oldest_kept));
        let (window, began, mut token) = (start..=self.until, Instant::now(), None);
        loop {
            position.search.is_running = position.read_until.is_none();
            if !self.emit(ChangeEvent::Searched(client.scope().clone(), position.search.clone())) {
                return Ok(());
            }
            if began.elapsed() > self.context.settings.timeout {
                return Err(self.context.settings.timed_out("It still had more events"));
            }
            *pages += 1;
            let (mut events, next) =
                client.trail_page(CloudTrailLookup::Writes, Some(&window), token.clone()).await?;
            if position.read_until.is_none() {
                position.search.reached =
                    events.last().map(|oldest| oldest.at).or(position.search.reached);
            }
            events.retain(|event| {
                event.id.is_empty() || position.seen.insert(event.id.clone(), event.at).is_none()
            });
            self.sort_out(trail, &events);
            match next {
                None => break,
                _ if next == token => {
                    return Err(Failure::new(Cause::Transient, "It repeated a page. Try again."));
                }
                _ => token = next,
            }
        }
        let reached = position.search.reached.filter(|_| position.read_until.is_some());
        position.search.reached = reached.or(Some(start));
        position.read_until = Some(self.until);
        let next_start = earlier(self.until, OVERLAP).as_second();
        position.seen.retain(|_, at| at.as_second() >= next_start);
        position.seen.shrink_to_fit();
        match position.search.reached > Some(from) && from < self.until {
            true => Err(Failure::new(Cause::Unsupported, "It keeps events for only 90 days.")),
            false => Ok(()),
        }
    }

    fn sort_out(self: &Arc<Self>, trail: &Trail, events: &[CloudTrailEvent]) {
        let mut folded = Vec::new();
        for (event, call) in events.iter().filter_map(|event| Some((event, read_call(event)?))) {
            let is_global = trail::is_global_service(&call.service);
            let by = self.search.query.by.as_deref();
            if trail.is_only_global && !is_global {
                continue;
            }
            if calls::is_routine(&call) {
                folded.push(Folded::Routine);
            } else if call.channel == Channel::CloudFormation {
                folded.push(Folded::ByCloudFormation);
            } else if by.is_some_and(|name| !call.principal.is_named(name)) {
                folded.push(Folded::ByOther(call.principal.name));
            } else {
                let (subject, scope) =
                    (CallSubject::of(event, &call), trail.client.scope().clone());
                let followed = self.clone().follow(scope, Arc::new(call), subject);
                self.context.spawn(self.tasks.track_future(Box::pin(followed)));
            }
        }
        for (count, kind) in folded.into_iter().sorted().dedup_with_count() {
            self.emit(ChangeEvent::Folded(kind, count));
        }
    }
}
