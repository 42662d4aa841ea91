//! A queue in which the most urgent goes first, and urgency can rise during the wait.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};

use super::Locked;
use crate::model::Priority;

/// Ordered most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Key,
    Normal,
    /// Needed soon: takes whatever the ranks above leave.
    Spare,
    /// Takes only a small share, even of an idle allowance.
    Background,
}

impl From<Priority> for Rank {
    fn from(priority: Priority) -> Self {
        match priority {
            Priority::Key => Self::Key,
            Priority::Normal => Self::Normal,
            Priority::Background => Self::Background,
        }
    }
}

/// The rank of one piece of work, shared by its calls. Within a rank older work goes first, so
/// that results arrive one by one instead of all at the end.
#[derive(Clone, Debug)]
pub struct Urgency {
    rank: watch::Sender<Rank>,
    since: u64,
}

impl Urgency {
    pub fn new(rank: Rank) -> Self {
        Self { rank: watch::Sender::new(rank), since: serial() }
    }

    /// The same rank, now and when raised, but behind all work that exists.
    pub fn renewed(&self) -> Self {
        Self { rank: self.rank.clone(), since: serial() }
    }

    /// The same rank, ahead of all other work in it.
    pub fn foremost(&self) -> Self {
        Self { rank: self.rank.clone(), since: 0 }
    }

    pub fn rank(&self) -> Rank {
        *self.rank.borrow()
    }

    pub fn raise(&self, to: Rank) {
        self.rank.send_if_modified(|rank| std::mem::replace(rank, to.min(*rank)) > to);
    }
}

fn serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// What the first in line is told.
pub enum Admission<T> {
    Granted(T),
    At(Instant),
    /// Not until the state has been updated.
    Later,
}

/// The rank, the age of the work, and the age of the wait.
type Place = (Rank, u64, u64);

/// Guards a state `S`, against which only the first in line is judged.
#[derive(Debug)]
pub struct Gate<S>(Locked<Line<S>>);

#[derive(Debug)]
struct Line<S> {
    state: S,
    waiting: BTreeMap<Place, Arc<Notify>>,
}

impl<S> Line<S> {
    fn wake_first(&self) {
        if let Some((_, first)) = self.waiting.first_key_value() {
            first.notify_one();
        }
    }
}

impl<S> Gate<S> {
    pub fn new(state: S) -> Self {
        Self(Locked::new(Line { state, waiting: BTreeMap::new() }))
    }

    pub fn update(&self, change: impl FnOnce(&mut S)) {
        let mut line = self.0.lock();
        change(&mut line.state);
        line.wake_first();
    }

    pub async fn pass<T>(
        &self,
        urgency: &Urgency,
        admit: impl Fn(&mut S, Rank) -> Admission<T>,
    ) -> T {
        let mut rank = urgency.rank.subscribe();
        let (woken, arrival) = (Arc::new(Notify::new()), serial());
        loop {
            let place = (*rank.borrow_and_update(), urgency.since, arrival);
            self.0.lock().waiting.insert(place, woken.clone());
            let waiter = Waiter { gate: self, place };
            loop {
                let due = match waiter.ask(&admit) {
                    Admission::Granted(pass) => return pass,
                    Admission::At(due) => Some(due),
                    Admission::Later => None,
                };
                tokio::select! {
                    _ = rank.changed() => break,
                    () = woken.notified() => {}
                    () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {}
                }
            }
        }
    }
}

/// Leaves the line when dropped, so that cancelled work holds nobody up.
struct Waiter<'a, S> {
    gate: &'a Gate<S>,
    place: Place,
}

impl<S> Waiter<'_, S> {
    fn ask<T>(&self, admit: impl Fn(&mut S, Rank) -> Admission<T>) -> Admission<T> {
        let mut line = self.gate.0.lock();
        if line.waiting.keys().next() == Some(&self.place) {
            admit(&mut line.state, self.place.0)
        } else {
            Admission::Later
        }
    }
}

impl<S> Drop for Waiter<'_, S> {
    fn drop(&mut self) {
        let mut line = self.gate.0.lock();
        line.waiting.remove(&self.place);
        line.wake_first();
    }
}
