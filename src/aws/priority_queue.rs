//! An async queue in which the highest priority goes first. A waiter's priority can be raised.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};

use super::Locked;
use crate::model::Priority;

/// Ordered most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PriorityLevel {
    Interactive,
    Normal,
    /// Needed soon. It uses the calls that the levels above do not.
    Prefetch,
    /// Uses only a part of the rate, even if nothing else is waiting.
    Background,
}

impl From<Priority> for PriorityLevel {
    fn from(priority: Priority) -> Self {
        match priority {
            Priority::Key => Self::Interactive,
            Priority::Normal => Self::Normal,
            Priority::Background => Self::Background,
        }
    }
}

/// The priority of one piece of work, shared by its calls. Within a level older work goes first, so
/// that results arrive one by one instead of all at the end.
#[derive(Clone, Debug)]
pub struct WorkPriority {
    level: watch::Sender<PriorityLevel>,
    since: u64,
}

impl WorkPriority {
    pub fn new(level: PriorityLevel) -> Self {
        Self { level: watch::Sender::new(level), since: serial() }
    }

    /// Shares this level, and goes after all existing work in it.
    pub fn requeued(&self) -> Self {
        Self { level: self.level.clone(), since: serial() }
    }

    /// Shares this level, and goes before all other work in it.
    pub fn first_in_level(&self) -> Self {
        Self { level: self.level.clone(), since: 0 }
    }

    pub fn level(&self) -> PriorityLevel {
        *self.level.borrow()
    }

    pub fn raise(&self, to: PriorityLevel) {
        self.level.send_if_modified(|level| std::mem::replace(level, to.min(*level)) > to);
    }
}

fn serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Whether the first waiter may go now.
pub enum Admission<T> {
    Granted(T),
    At(Instant),
    /// Not until the state has been updated.
    Later,
}

/// The level, the age of the work, and the age of the wait.
type QueuePosition = (PriorityLevel, u64, u64);

/// Holds a state `S` that decides when the first waiter may go.
#[derive(Debug)]
pub struct PriorityQueue<S>(Locked<QueueState<S>>);

#[derive(Debug)]
struct QueueState<S> {
    state: S,
    waiting: BTreeMap<QueuePosition, Arc<Notify>>,
}

impl<S> QueueState<S> {
    fn wake_first(&self) {
        if let Some((_, first)) = self.waiting.first_key_value() {
            first.notify_one();
        }
    }
}

impl<S> PriorityQueue<S> {
    pub fn new(state: S) -> Self {
        Self(Locked::new(QueueState { state, waiting: BTreeMap::new() }))
    }

    pub fn read<T>(&self, read: impl FnOnce(&S) -> T) -> T {
        read(&self.0.lock().state)
    }

    pub fn update(&self, change: impl FnOnce(&mut S)) {
        let mut queue = self.0.lock();
        change(&mut queue.state);
        queue.wake_first();
    }

    pub async fn wait<T>(
        &self,
        priority: &WorkPriority,
        admit: impl Fn(&mut S, PriorityLevel) -> Admission<T>,
    ) -> T {
        let mut level = priority.level.subscribe();
        let (woken, arrival) = (Arc::new(Notify::new()), serial());
        loop {
            let position = (*level.borrow_and_update(), priority.since, arrival);
            self.0.lock().waiting.insert(position, woken.clone());
            let waiter = Waiter { queue: self, position };
            loop {
                let due = match waiter.ask(&admit) {
                    Admission::Granted(pass) => return pass,
                    Admission::At(due) => Some(due),
                    Admission::Later => None,
                };
                tokio::select! {
                    _ = level.changed() => break,
                    () = woken.notified() => {}
                    () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {}
                }
            }
        }
    }
}

/// Leaves the queue when dropped, so that cancelled work blocks nobody.
struct Waiter<'a, S> {
    queue: &'a PriorityQueue<S>,
    position: QueuePosition,
}

impl<S> Waiter<'_, S> {
    fn ask<T>(&self, admit: impl Fn(&mut S, PriorityLevel) -> Admission<T>) -> Admission<T> {
        let mut queue = self.queue.0.lock();
        if queue.waiting.keys().next() == Some(&self.position) {
            admit(&mut queue.state, self.position.0)
        } else {
            Admission::Later
        }
    }
}

impl<S> Drop for Waiter<'_, S> {
    fn drop(&mut self) {
        let mut queue = self.queue.0.lock();
        queue.waiting.remove(&self.position);
        queue.wake_first();
    }
}
