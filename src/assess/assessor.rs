//! Keeps the dashboard's assessment up to date as events arrive.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use jiff::civil::Date;

use super::changes::authors::mark_authors;
use super::{EarlierFindings, stack_set};
use crate::assess::accept::Rules;
use crate::model::{
    Assessment, DigestKey, Estate, Event, FindingHistories, OpenFinding, StackId, StackSetId,
};

/// Gives what [`super::assess`] gives, but assesses only the stacks that have changed.
#[derive(Default)]
pub struct Assessor {
    estate: Estate,
    /// When files are browsed, their assessment takes the place of the estate.
    saved: Option<Assessment>,
    rules: Rules,
    today: Date,
    earlier: Option<EarlierFindings>,
    histories: HashMap<StackId, FindingHistories>,
    digest_key: Option<DigestKey>,
    /// The positions in the estate of the stacks with new observations.
    changed: BTreeSet<usize>,
    /// Those whose findings stay, but need their history and their change marked again.
    to_mark: BTreeSet<usize>,
    have_rules_changed: bool,
    has_listing_changed: bool,
}

impl Assessor {
    /// With `earlier`, each finding is marked as new, changed or unchanged.
    pub fn new(mut saved: Option<Assessment>, earlier: Option<EarlierFindings>) -> Self {
        if let Some((saved, earlier)) = saved.as_mut().zip(earlier.as_ref()) {
            earlier.keep_open_in(saved);
        }
        let mut estate = Estate::default();
        estate.reported_findings = earlier.iter().flat_map(EarlierFindings::open).collect();
        Self { estate, saved, earlier, ..Self::default() }
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn today(&self) -> Date {
        self.today
    }

    pub fn set_rules(&mut self, rules: Rules, today: Date) {
        (self.rules, self.today) = (rules, today);
        self.have_rules_changed = true;
    }

    pub fn set_history(&mut self, stack: &StackId, histories: FindingHistories) {
        self.to_mark.extend(self.estate.stacks.get_index_of(stack));
        self.histories.insert(stack.clone(), histories);
    }

    pub fn set_digest_key(&mut self, key: DigestKey) {
        self.to_mark.extend(0..self.estate.stacks.len());
        self.digest_key = Some(key);
    }

    pub fn open_findings_of(&self, id: &StackId) -> &[OpenFinding] {
        self.estate.open_findings_of(id)
    }

    pub fn apply(&mut self, event: Event) {
        // The end of a listing shows which of the remembered stacks are gone.
        if matches!(event, Event::Step(..) | Event::StackSets(_) | Event::StackSetLoaded(..)) {
            self.has_listing_changed = true;
        }
        let ids: Vec<_> = event.stack_ids().into_iter().cloned().collect();
        if matches!(event, Event::Units(_) | Event::ReadingHistory(_) | Event::HistoryUnreadable(_))
        {
            self.changed.extend(0..self.estate.stacks.len());
        }
        self.estate.apply(event);
        let stacks = &self.estate.stacks;
        for (at, _, stack) in ids.iter().filter_map(|id| stacks.get_full(id)) {
            // A parent's coverage depends on its nested stacks.
            let parent = stack.summary.as_ref().and_then(|summary| summary.parent.as_ref());
            self.changed.extend(parent.and_then(|id| stacks.get_index_of(id)));
            self.changed.insert(at);
        }
    }

    /// Brings `assessment`, which only this assessor has changed, up to date.
    pub fn refresh(&mut self, assessment: &mut Assessment) {
        if let Some(saved) = &self.saved {
            assessment.clone_from(saved);
            super::add_acceptances(assessment, &self.rules, self.today);
            self.to_mark.extend(0..assessment.stacks.len());
        } else {
            self.add_instances_of_changed_sets(assessment);
            if std::mem::take(&mut self.has_listing_changed) {
                self.changed.extend(assessment.stacks().positions(|stack| stack.is_unlisted()));
            }
            if std::mem::take(&mut self.have_rules_changed) {
                self.apply_rules(assessment);
            }
            let changed = self.changed.iter().copied();
            super::update(assessment, &self.estate, changed, &self.rules, self.today);
        }
        self.to_mark.append(&mut self.changed);
        for at in std::mem::take(&mut self.to_mark) {
            let Some((id, stack)) = assessment.stacks.get_index_mut(at) else { continue };
            if let Some(key) = &self.digest_key {
                stack.set_digest_key(key);
            }
            self.earlier.iter().for_each(|earlier| earlier.mark(stack));
            if let Some(histories) = self.histories.get(id) {
                stack.set_history(histories);
                mark_authors(stack, self.estate.calls.get(id));
            }
        }
    }

    fn apply_rules(&mut self, assessment: &mut Assessment) {
        for (at, stack) in assessment.stacks.values_mut().enumerate() {
            // Remembered findings are added after the rules, and keep their acceptances.
            if stack.remembered.is_some() {
                self.changed.insert(at);
            } else {
                super::apply_rules(stack, &self.rules, self.today);
                self.to_mark.insert(at);
            }
        }
    }

    fn add_instances_of_changed_sets(&mut self, assessment: &Assessment) {
        let sets = self.estate.stack_sets.iter().filter(|(id, set)| {
            let before = assessment.stack_sets.get(*id).map(stack_set::effect_on_instances);
            before.unwrap_or_default() != stack_set::effect_on_instances(set)
        });
        let sets: Vec<&StackSetId> = sets.map(|(id, _)| id).collect();
        if !sets.is_empty() {
            let instances = self.estate.stacks.values().enumerate().filter(|(_, stack)| {
                stack.instance.as_ref().is_some_and(|it| sets.contains(&&it.stack_set))
            });
            self.changed.extend(instances.map(|(at, _)| at));
        }
    }
}
