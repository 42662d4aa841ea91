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
    /// The events that a later read can return again, by id.
    seen: HashMap<String, Timestamp>,
}

impl TrailPosition {
    /// A first read that stops early has the newest events, so refreshes go on from its end. A
    /// refresh that stops early leaves a hole, so the next one starts where it did.
    fn end(&mut self, result: Result<Timestamp, Failure>, from: Timestamp, until: Timestamp) {
        let search = &mut self.search;
        match (std::mem::take(&mut search.is_running), result) {
            (true, Ok(start)) => {
                let expired =
                    || Failure::new(Cause::Unsupported, "It keeps events for only 90 days.");
                (search.reached, search.failure) = (Some(start), (start > from).then(expired));
            }
            (true, Err(failure)) => search.failure = Some(failure),
            (false, result) => search.refresh_failure = result.err(),
        }
        if search.reached.is_some() && search.refresh_failure.is_none() {
            search.until = Some(until);
            let next_start = before(until, OVERLAP).as_second();
            self.seen.retain(|_, at| at.as_second() >= next_start);
            self.seen.shrink_to_fit();
        }
    }
}

fn before(at: Timestamp, length: SignedDuration) -> Timestamp {
    at.checked_sub(length).unwrap_or(Timestamp::MIN)
}

impl Round {
    /// Returns how long its calls take at CloudTrail's rate.
    pub(super) async fn read_trail(self: &Arc<Self>, trail: &Trail) -> Duration {
        let scope = trail.client.scope();
        let mut position = self.search.positions.lock().remove(scope).unwrap_or_default();
        let mut pages = 0;
        if position.search.last_failure().is_none_or(|failure| failure.cause != Cause::Denied) {
            let result = self.read_pages(trail, &mut position, &mut pages).await;
            position.end(result, self.search.query.from, self.until);
            self.emit(ChangeEvent::Searched(scope.clone(), position.search.clone()));
        }
        self.search.positions.lock().insert(scope.clone(), position);
        trail.client.trail_interval() * pages
    }

    /// Returns the start of the time that it read.
    async fn read_pages(
        self: &Arc<Self>,
        trail: &Trail,
        position: &mut TrailPosition,
        pages: &mut u32,
    ) -> Result<Timestamp, Failure> {
        let (client, TrailPosition { search, seen }) = (trail.client.with(&priority()), position);
        let oldest = self.search.query.from.max(before(self.until, RETENTION));
        let start =
            search.until.map_or(oldest, |at| before(at, OVERLAP).max(oldest)).min(self.until);
        let (window, began, mut token) = (start..=self.until, Instant::now(), None);
        search.is_running = search.until.is_none();
        while self.emit(ChangeEvent::Searched(client.scope().clone(), search.clone())) {
            if began.elapsed() > self.context.settings.timeout {
                return Err(self.context.settings.timed_out("It still had more events"));
            }
            *pages += 1;
            let (mut events, next) =
                client.trail_page(CloudTrailLookup::Writes, Some(&window), token.clone()).await?;
            if search.is_running {
                search.reached = events.last().map(|oldest| oldest.at).or(search.reached);
            }
            events.retain(|event| {
                event.id.is_empty() || seen.insert(event.id.clone(), event.at).is_none()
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
        Ok(start)
    }

    fn sort_out(self: &Arc<Self>, trail: &Trail, events: &[CloudTrailEvent]) {
        let mut folded = Vec::new();
        for (event, call) in events.iter().filter_map(|event| Some((event, read_call(event)?))) {
            let is_global = trail::is_global_service(&call.service);
            // Where a session has a source identity, only the event has its name.
            let is_by = |name: &String| {
                let session = event.user_name.as_deref().unwrap_or_default();
                call.principal.is_named(name) || session.eq_ignore_ascii_case(name)
            };
            if trail.is_only_global && !is_global {
                continue;
            }
            if calls::is_routine(&call) {
                folded.push(Folded::Routine);
            } else if call.channel == Channel::CloudFormation {
                folded.push(Folded::ByCloudFormation);
            } else if !self.search.query.by.as_ref().is_none_or(is_by) {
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
