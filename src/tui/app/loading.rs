//! Reads what the screen needs, once: the rows in view first, and the rest only on demand.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use jiff::Timestamp;

use super::authors::AuthorSearches;
use super::background::BackgroundReads;
use super::history::KnownHistory;
use super::overview::is_worth_reading;
use super::shift::ShiftLog;
use super::work::RunningChecks;
use super::{App, Effect, RuleChange, Setup};
use crate::model::{Assessment, Priority, Request, Stack, StackId, StackSetId};
use crate::text::page::Tone;
use crate::tui::screen::{Need, Tab, TabScreens};

/// What has been asked of the engine since the last reload.
#[derive(Default)]
pub struct Requested {
    /// With the time of the check that was known then: a later one is worth reading again.
    stacks: HashMap<StackId, (Priority, Option<Timestamp>)>,
    sets: HashSet<StackSetId>,
    set_list: bool,
    unmanaged: bool,
    background: BackgroundReads,
}

impl Requested {
    fn stack(&mut self, stack: &Stack, priority: Priority) -> Option<Request> {
        let checked_at = stack.checked_at;
        let wanted = match self.stacks.get(&stack.id) {
            None => true,
            Some(&(asked, _)) if stack.extent.is_none() => priority < asked,
            Some(&(_, known)) => checked_at > known && checked_at > stack.tally.newest,
        };
        (wanted && stack.exists() && !stack.is_unlisted()).then(|| {
            self.stacks.insert(stack.id.clone(), (priority, checked_at));
            Request::Load(stack.id.clone(), priority)
        })
    }

    /// Notes that the engine has read this stack without being asked, as a detection does.
    pub fn satisfied(&mut self, stack: &Stack) {
        self.stacks.insert(stack.id.clone(), (Priority::Key, stack.checked_at));
    }

    fn set(&mut self, id: &StackSetId) -> Option<Request> {
        self.sets.insert(id.clone()).then(|| Request::LoadStackSet(id.clone()))
    }
}

impl App {
    /// Asks for what the screen as a whole needs.
    pub(super) fn load_for_screen(&mut self) {
        let mut needs = self.screen().needs(self.data());
        needs.extend(self.hand_over_needs());
        if self.search.as_ref().is_some_and(|search| search.reads_every_stack()) {
            needs.push(Need::AllStacks);
        }
        needs.into_iter().for_each(|need| self.load(need));
    }

    pub(super) fn load_in_view(&mut self) {
        let needs = self.screen().needs_in_view(self.data(), self.geometry().rows);
        needs.into_iter().for_each(|need| self.load(need));
    }

    fn load(&mut self, need: Need) {
        let Self { assessment, requested, setup, .. } = self;
        let requests = match need {
            Need::Stack(at) => {
                let is_wanted = |stack: &&Stack| {
                    is_worth_reading(stack) || setup.member_access && stack.id.arn().is_some()
                };
                let stack = assessment.stack_at(at).filter(is_wanted);
                Vec::from_iter(stack.and_then(|stack| requested.stack(stack, Priority::Normal)))
            }
            Need::Family(head) => {
                let priority =
                    |stack: &Stack| if stack.id == head { Priority::Key } else { Priority::Normal };
                let family = assessment.family(&head);
                family.filter_map(|stack| requested.stack(stack, priority(stack))).collect()
            }
            Need::AllStacks => return self.load_where(is_worth_reading),
            Need::StackSets => {
                if !std::mem::replace(&mut requested.set_list, true) {
                    self.request(Request::ListStackSets);
                }
                return self.load_remembered();
            }
            Need::Instances(set) => Vec::from_iter(requested.set(&set)),
            Need::Unmanaged => {
                let is_new = !std::mem::replace(&mut requested.unmanaged, true);
                Vec::from_iter(is_new.then_some(Request::ListUnmanaged))
            }
            // They are searched for one at a time.
            Need::Author(_) => Vec::new(),
        };
        requests.into_iter().for_each(|request| self.request(request));
    }

    /// Asks for the remembered instances and their nested stacks, which no listing of stacks
    /// brings. AWS may call their StackSet IN_SYNC.
    fn load_remembered(&mut self) {
        if self.overview.remembered == 0 {
            return;
        }
        let Self { assessment, requested, setup, .. } = self;
        let is_awaited = |stack: &&Stack| stack.is_unlisted() && !stack.resources.is_empty();
        let mut requests = Vec::new();
        for stack in assessment.existing_stacks().filter(is_awaited) {
            if let Some(instance) = &stack.instance {
                let sets = assessment
                    .stack_sets
                    .keys()
                    .filter(|id| id.name() == instance.stack_set.name());
                requests.extend(sets.filter_map(|id| requested.set(id)));
            } else if setup.member_access
                && !self.overview.listing
                && stack.parent().is_some()
                && requested
                    .stacks
                    .insert(stack.id.clone(), (Priority::Normal, stack.checked_at))
                    .is_none()
            {
                requests.push(Request::Load(stack.id.clone(), Priority::Normal));
            }
        }
        requests.into_iter().for_each(|request| self.request(request));
    }

    /// Reads these stacks in the background, the drifted ones first.
    fn load_where(&mut self, wanted: impl Fn(&Stack) -> bool) {
        let stacks = self.assessment.stacks().filter(|stack| wanted(stack));
        let new =
            stacks.filter(|stack| self.requested.stack(stack, Priority::Background).is_some());
        for stack in new.sorted_by_key(|stack| stack.drift_status) {
            self.requested.background.add(stack);
        }
        self.start_background_reads();
    }

    pub(super) fn end_load(&mut self, id: &StackId) {
        self.assessment.stack(id).inspect(|stack| self.requested.background.end(stack));
    }

    pub(super) fn start_background_reads(&mut self) {
        let Requested { background, stacks, .. } = &mut self.requested;
        // One that came into view meanwhile has been asked for already.
        let is_needed =
            |id: &StackId| stacks.get(id).is_some_and(|it| it.0 == Priority::Background);
        for id in background.start(is_needed) {
            self.request(Request::Load(id, Priority::Background));
        }
    }

    pub(super) fn load_now(&mut self, id: &StackId) {
        let stack = self.assessment.stack(id);
        if let Some(request) = stack.and_then(|it| self.requested.stack(it, Priority::Key)) {
            self.request(request);
        }
    }

    /// Reads again all that has been read, and the accept file, which a colleague may have edited.
    pub(super) fn reload(&mut self) {
        let before = std::mem::take(&mut self.requested);
        self.request(Request::ListStacks);

        self.authors = AuthorSearches::default();
        self.invalidate_story();
        if before.set_list {
            self.requested.set_list = true;
            self.request(Request::ListStackSets);
        }
        let sets: Vec<_> = before.sets.iter().filter_map(|id| self.requested.set(id)).collect();
        sets.into_iter().for_each(|request| self.request(request));
        self.load_where(|stack| before.stacks.contains_key(&stack.id));
        self.effects.push(Effect::Rules(RuleChange::Reload));
        self.tab_screens_mut().invalidate();
        if self.tab == Tab::Changes {
            self.search_changes_again();
            self.notify(Tone::Plain, "Reading the changes again, and checking their resources.");
        } else {
            self.notify(Tone::Plain, "Reloading the last results. No detection is started.");
        }
    }

    /// Forgets the old scope and lists the new one.
    pub(super) fn start_over(&mut self, setup: Setup) {
        self.setup = Setup { find: None, ..setup };
        self.assessor = self.setup.assessor(self.now);
        self.assessment = Assessment::default();
        self.accepts.clear();
        self.history = KnownHistory::default();
        self.unmanaged = None;
        (self.search, self.story) = (None, None);
        self.requested = Requested::default();
        self.work = RunningChecks::default();
        (self.refresh, self.news, self.authors) = Default::default();
        self.told.clear();
        self.shift = ShiftLog::new(self.now);
        self.tabs = Tab::ALL.map(TabScreens::new);
        self.overlay = None;
        self.assessment_changed();
        self.request(Request::ListStacks);
    }
}
