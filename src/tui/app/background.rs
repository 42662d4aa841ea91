//! The stacks that are read in the background, a limited number at a time.
//!
//! The engine paces the calls, but each read that waits there is a task of several kilobytes.

use std::collections::{HashSet, VecDeque};

use indexmap::IndexMap;

use crate::model::{Scope, Stack, StackId};

/// Each scope has its own rate limit, so one scope must not take every slot.
const RUNNING_IN_SCOPE: usize = 64;
const RUNNING_IN_ALL: usize = 1024;

#[derive(Default)]
pub struct BackgroundReads {
    scopes: IndexMap<Scope, ScopeReads>,
    running: usize,
}

#[derive(Default)]
struct ScopeReads {
    waiting: VecDeque<StackId>,
    running: HashSet<StackId>,
}

impl BackgroundReads {
    pub fn add(&mut self, stack: &Stack) {
        self.scopes.entry(stack.scope.clone()).or_default().waiting.push_back(stack.id.clone());
    }

    pub fn end(&mut self, stack: &Stack) {
        let reads = self.scopes.get_mut(&stack.scope);
        self.running -= usize::from(reads.is_some_and(|reads| reads.running.remove(&stack.id)));
    }

    /// The reads to start now, taken from each scope in turn. Those no longer needed are dropped.
    pub fn start(&mut self, is_needed: impl Fn(&StackId) -> bool) -> Vec<StackId> {
        let mut started = Vec::new();
        loop {
            let before = started.len();
            for reads in self.scopes.values_mut().filter(|it| it.running.len() < RUNNING_IN_SCOPE) {
                if self.running == RUNNING_IN_ALL {
                    return started;
                }
                if let Some(id) = std::iter::from_fn(|| reads.waiting.pop_front()).find(&is_needed)
                {
                    self.running += usize::from(reads.running.insert(id.clone()));
                    started.push(id);
                }
            }
            if started.len() == before {
                return started;
            }
        }
    }
}
