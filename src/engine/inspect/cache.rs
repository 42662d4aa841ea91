//! Shares one reply among all the checks that were asked for before its call was made.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::OnceCell;

use crate::aws::Locked;

/// Orders requests and calls. A clock would not: two readings of it can be equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(u64);

impl Moment {
    pub fn now() -> Self {
        static COUNTER: AtomicU64 = AtomicU64::new(0);
        Self(COUNTER.fetch_add(1, Ordering::Relaxed))
    }
}

type Slot<V> = (Moment, Arc<OnceCell<V>>);

#[derive(Debug)]
pub struct ReplyCache<K, V>(Locked<HashMap<K, Slot<V>>>);

impl<K, V> Default for ReplyCache<K, V> {
    fn default() -> Self {
        Self(Locked::default())
    }
}

impl<K: Eq + Hash, V: Clone> ReplyCache<K, V> {
    /// The reply to a call made after `since`, or an older one that `is_current`. Else it awaits
    /// `call`.
    pub async fn get(
        &self,
        key: K,
        since: Moment,
        is_current: impl FnOnce(&V) -> bool,
        call: impl Future<Output = V>,
    ) -> V {
        let cell = {
            let mut slots = self.0.lock();
            let (asked_at, cell) =
                slots.entry(key).or_insert_with(|| (Moment::now(), Arc::default()));
            if *asked_at < since && !cell.get().is_some_and(is_current) {
                (*asked_at, *cell) = (Moment::now(), Arc::default());
            }
            cell.clone()
        };
        cell.get_or_init(|| call).await.clone()
    }

    /// Keeps a reply that was read elsewhere, by a call made after `since`.
    pub fn insert(&self, key: K, since: Moment, reply: V) {
        self.0.lock().insert(key, (since, Arc::new(OnceCell::from(reply))));
    }
}
