//! Caches credentials until shortly before they expire. Concurrent calls share one fetch.

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider, future};
use futures_util::future::{BoxFuture, Shared};
use futures_util::{FutureExt, TryFutureExt};
use tokio::time::Instant;

use crate::aws::Locked;
use crate::model::{Cause, Failure};

pub(super) type Fetched = Result<Credentials, Failure>;

/// Credentials are renewed this long before they expire, so that no call outlives them.
const MARGIN: Duration = Duration::from_secs(60);

/// How long the result of a fetch is cached.
#[derive(Clone, Copy, Debug)]
pub(super) struct CacheDuration {
    /// Applies even to a failure, or to credentials that are about to expire.
    pub at_least: Duration,
    pub at_most: Duration,
}

impl CacheDuration {
    pub const UNTIL_DUE: Self = Self { at_least: Duration::from_secs(1), at_most: Duration::MAX };
    /// A new attempt prompts the user, so a failure is cached for longer.
    pub const INTERACTIVE: Self = Self { at_least: Duration::from_secs(30), ..Self::UNTIL_DUE };
    /// For what is read from files that another program may rewrite.
    pub const BRIEFLY: Self = Self { at_most: Duration::from_secs(1), ..Self::UNTIL_DUE };

    fn holds(self, fetched: &Fetched, age: Duration) -> bool {
        let fresh = |it: &Credentials| it.expiry().is_none_or(|at| SystemTime::now() + MARGIN < at);
        age < self.at_least || (age < self.at_most && fetched.as_ref().is_ok_and(fresh))
    }
}

#[derive(Debug)]
struct CacheEntry {
    fetch: Shared<BoxFuture<'static, (Fetched, Instant)>>,
    keep: CacheDuration,
    /// AWS has refused these credentials.
    refused: bool,
    /// It refused the ones before them too, so another fetch is unlikely to help.
    follows_refusal: bool,
}

impl CacheEntry {
    fn holds(&self) -> bool {
        self.fetch.clone().now_or_never().is_none_or(|(fetched, at)| match self.refused {
            true if self.follows_refusal || fetched.is_err() => at.elapsed() < self.keep.at_least,
            true => at.elapsed() < CacheDuration::UNTIL_DUE.at_least,
            false => self.keep.holds(&fetched, at.elapsed()),
        })
    }
}

#[derive(Debug)]
pub(super) struct Cache<K>(Locked<HashMap<K, CacheEntry>>);

impl<K> Default for Cache<K> {
    fn default() -> Self {
        Self(Locked::default())
    }
}

impl<K: Eq + Hash> Cache<K> {
    pub fn get<F>(&self, key: K, keep: CacheDuration, fetch: F) -> BoxFuture<'static, Fetched>
    where
        F: Future<Output = Fetched> + Send + 'static,
    {
        let mut entries = self.0.lock();
        let shared = match entries.get(&key).filter(|entry| entry.holds()) {
            Some(entry) => entry.fetch.clone(),
            None => {
                // A separate task, so that a prompt stays open when the call that needed it times
                // out.
                let task = tokio::spawn(fetch.map(|fetched| (fetched, Instant::now())));
                let fetch =
                    task.map(|ended| ended.unwrap_or_else(|_| abandoned())).boxed().shared();
                let follows_refusal = entries.get(&key).is_some_and(|entry| entry.refused);
                let entry =
                    CacheEntry { fetch: fetch.clone(), keep, refused: false, follows_refusal };
                entries.insert(key, entry);
                fetch
            }
        };
        shared.map(|(fetched, _)| fetched).boxed()
    }

    /// Marks credentials that AWS has refused, so that they are fetched again.
    pub fn refuse(&self, concerned: impl Fn(&K) -> bool) {
        for (key, entry) in self.0.lock().iter_mut() {
            entry.refused |= entry.fetch.peek().is_some() && concerned(key);
        }
    }
}

fn abandoned() -> (Fetched, Instant) {
    (Err(Failure::new(Cause::Interrupted, "Signing in was interrupted.")), Instant::now())
}

/// Gives the SDK credentials that come from a cache. Its errors keep the [`Failure`] as a cause.
pub(super) fn provide<F>(fetch: F) -> SharedCredentialsProvider
where
    F: Fn() -> BoxFuture<'static, Fetched> + Send + Sync + 'static,
{
    SharedCredentialsProvider::new(Provider(fetch))
}

struct Provider<F>(F);

impl<F> fmt::Debug for Provider<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Provider")
    }
}

impl<F: Fn() -> BoxFuture<'static, Fetched> + Send + Sync> ProvideCredentials for Provider<F> {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(self.0().map_err(CredentialsError::provider_error))
    }
}
