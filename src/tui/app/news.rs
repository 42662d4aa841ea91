//! What is new or fixed since the last key press.

use std::collections::{HashMap, HashSet};

use super::App;
use crate::assess::{EarlierFinding, EarlierFindings, Fate};
use crate::model::{Assessment, ChangeEvent, Event, FindingId, FindingRef, Stack, StackId};

#[derive(Default)]
pub struct News {
    /// What needed attention in each stack before its first event since the key.
    before: HashMap<StackId, HashMap<FindingId, EarlierFinding>>,
    pub new: HashSet<FindingId>,
    pub fixed: Vec<EarlierFinding>,
    /// The ids of the events that a refresh has brought.
    pub writes: HashSet<String>,
}

impl News {
    pub fn has_new(&self, stack: &StackId) -> bool {
        self.new.iter().any(|id| id.resource.stack == *stack)
    }

    pub fn has_fixed(&self, stack: &StackId) -> bool {
        self.fixed.iter().any(|earlier| earlier.stack_id == stack.as_str())
    }

    fn remember(&mut self, id: &StackId, stack: Option<&Stack>) {
        self.before.entry(id.clone()).or_insert_with(|| {
            let earlier =
                |found: FindingRef| (found.finding.id.clone(), EarlierFinding::new(found));
            stack.into_iter().flat_map(needing_attention).map(earlier).collect()
        });
    }

    pub(super) fn update(&mut self, assessment: &Assessment) {
        let stacks =
            self.before.iter().filter_map(|(id, before)| Some((assessment.stack(id)?, before)));
        let new = stacks.flat_map(|(stack, before)| {
            needing_attention(stack)
                .map(|found| &found.finding.id)
                .filter(|id| !before.contains_key(id))
        });
        self.new = new.cloned().collect();
        let earlier: EarlierFindings =
            self.before.values().flat_map(HashMap::values).cloned().collect();
        let fixed = earlier.compare(assessment).filter(|(_, fate)| *fate == Fate::Fixed);
        self.fixed = fixed.map(|(earlier, _)| earlier.clone()).collect();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.before.is_empty()
    }
}

/// Whether a refresh can have sent it. While a list is only being loaded, its cursor stays on top.
pub(super) fn may_follow_refresh(event: &Event) -> bool {
    use Event::*;
    matches!(
        event,
        Stacks(_)
            | Changes(_)
            | RecheckFoundDrift(..)
            | Rechecked { .. }
            | ReadLive(..)
            | ReadModels(..)
    )
}

fn needing_attention(stack: &Stack) -> impl Iterator<Item = FindingRef<'_>> {
    stack.resources.iter().flat_map(move |resource| {
        let findings = resource.findings.iter().filter(|finding| finding.needs_attention());
        findings.map(move |finding| FindingRef { stack, resource, finding })
    })
}

impl App {
    /// Call this before the event is applied. What the first read of a stack shows is no news, and
    /// nor is the result of a check that the user asked for.
    pub(super) fn note_for_news(&mut self, event: &Event) {
        if !self.refresh.has_begun {
            return;
        }
        match event {
            Event::Changes(ChangeEvent::Write(write)) if self.refresh.is_refresh => {
                let writes = &self.assessment.changes.writes;
                if !writes.contains_key(&(write.at, write.id.clone())) {
                    self.news.writes.insert(write.id.clone());
                }
            }
            Event::Named { resource, .. }
                if self
                    .assessment
                    .stack(&resource.stack)
                    .is_none_or(|stack| stack.extent.is_none()) =>
            {
                self.news.remember(&resource.stack, None);
            }
            _ => {}
        }
        for id in event.stack_ids() {
            let stack = self.assessment.stack(id).filter(|stack| stack.extent.is_some());
            if stack.is_some() && !self.work.is_checking(id) {
                self.news.remember(id, stack);
            }
        }
    }

    /// Until the user moves it, a cursor stays on whatever comes first. From now on it stays on its
    /// row, also if that is a finding and gets fixed.
    pub(super) fn hold_cursors(&mut self) {
        for open in self.tabs.iter_mut().flat_map(|tab| tab.iter_mut()) {
            if let Some(rows) = open.screen.rows_mut().filter(|rows| rows.cursor().shown > 0) {
                rows.cursor_mut().held = true;
            }
        }
        let (screen, data) = self.screen_and_data();
        screen.hold(data);
    }

    pub(super) fn clear_news(&mut self) {
        if !std::mem::take(&mut self.news).fixed.is_empty() {
            self.banner = self.compose_banner();
        }
    }
}
