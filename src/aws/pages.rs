//! Follows `NextToken` to the end, past empty pages. A token that repeats is an error.

use std::collections::HashSet;

use aws_sdk_cloudformation::error::SdkError;
use jiff::Timestamp;

use super::error::ServiceError;
use super::{ApiAction, AwsClient, SdkClients};
use crate::model::{Cause, Failure};

/// How often a page is asked for again when it points back to one already read.
const REPEATS: u32 = 5;
/// Ten times the pages of the longest listing that AWS's quotas allow.
const MOST_PAGES: usize = 10_000;

/// The position in a paged listing.
pub(super) struct PageCursor {
    action: ApiAction,
    token: Option<String>,
    seen: HashSet<String>,
    repeats: u32,
    ended: bool,
}

impl PageCursor {
    pub fn new(action: ApiAction) -> Self {
        Self { action, token: None, seen: HashSet::new(), repeats: 0, ended: false }
    }

    pub fn token(&self) -> Option<String> {
        self.token.clone()
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Takes a page's token. False if the page is to be dropped and asked for again.
    pub fn advance(&mut self, next: Option<&str>) -> Result<bool, Failure> {
        let Some(next) = next.filter(|token| !token.is_empty()) else {
            self.ended = true;
            return Ok(true);
        };
        let fresh = self.seen.insert(next.to_owned());
        self.repeats = if fresh { 0 } else { self.repeats + 1 };
        if self.repeats > REPEATS || self.seen.len() > MOST_PAGES {
            let message = format!(
                "{} never returned its last page, so the list is incomplete. Try again.",
                self.action.name()
            );
            return Err(Failure::new(Cause::Transient, message));
        }
        if fresh {
            self.token = Some(next.to_owned());
        }
        Ok(fresh)
    }
}

impl AwsClient {
    /// Passes each page to `take` once, with the time it was requested.
    pub async fn each_page<T: Send, E, F>(
        &self,
        action: ApiAction,
        subject: Option<&str>,
        call: impl Fn(&SdkClients, Option<String>) -> F + Sync,
        next_token: fn(&T) -> Option<&str>,
        mut take: impl FnMut(T, Timestamp),
    ) -> Result<(), Failure>
    where
        E: ServiceError,
        F: Future<Output = Result<T, SdkError<E>>> + Send,
    {
        let mut cursor = PageCursor::new(action);
        while !cursor.has_ended() {
            let (page, read_at) =
                self.send_timed(action, subject, |aws| call(aws, cursor.token())).await?;
            if cursor.advance(next_token(&page))? {
                take(page, read_at);
            }
        }
        Ok(())
    }
}
