//! Reads what the screen needs, once: the rows in view first, and the rest only on demand.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use jiff::Timestamp;

use super::authors::AuthorSearches;
use super::background::BackgroundReads;
use super::history::KnownHistory;
use super::overview::{is_worth_reading, may_hold_findings};
use super::work::RunningChecks;
use super::{App, Effect, RuleChange, Setup};
use crate::model::{Assessment, Priority, Request, Stack, StackId, StackSetId};
use crate::text::page::Tone;
use crate::tui::screen::{Screen, Tab, TabScreens};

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
        if matches!(self.tab, Tab::StackSets | Tab::Findings) {
            if !std::mem::replace(&mut self.requested.set_list, true) {
                self.request(Request::ListStackSets);
            }
            self.load_remembered();
        }
        let Self { assessment, requested, search, .. } = self;
        let mut load_family = |head: &StackId| -> Vec<Request> {
            let priority =
                |it: &Stack| if it.id == *head { Priority::Key } else { Priority::Normal };
            assessment.family(head).filter_map(|it| requested.stack(it, priority(it))).collect()
        };
        let (requests, needs_all) = match &self.tabs[self.tab as usize].top().screen {
            Screen::Stacks(screen) => {
                let instances = screen.set.iter().filter_map(|id| requested.set(id));
                let is_search = search.is_some() && screen.set.is_none();
                (instances.collect(), !is_search && screen.needs_all(assessment))
            }
            Screen::Findings(_) => {
                let sets = assessment.stack_sets.values().filter(|set| may_hold_findings(set));
                (sets.filter_map(|set| requested.set(&set.summary.id)).collect(), true)
            }
            Screen::Coverage(screen) => match screen.shown_stack() {
                Some(head) => (load_family(head), false),
                None => {
                    let is_new = !std::mem::replace(&mut requested.unmanaged, true);
                    (Vec::from_iter(is_new.then_some(Request::ListUnmanaged)), true)
                }
            },
            Screen::Resources(screen) => {
                (screen.stack().map(load_family).unwrap_or_default(), false)
            }
            Screen::Detail(screen)
                if assessment
                    .stack(&screen.resource_id.stack)
                    .is_some_and(|it| it.remembered.is_some()) =>
            {
                (load_family(&screen.resource_id.stack), false)
            }
            Screen::StackSets(_) | Screen::History(_) | Screen::Changes(_) | Screen::Detail(_) => {
                (Vec::new(), false)
            }
        };
        requests.into_iter().for_each(|request| self.request(request));
        if needs_all || self.search.as_ref().is_some_and(|search| search.reads_every_stack()) {
            self.load_where(is_worth_reading);
        }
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

    pub(super) fn load_in_view(&mut self) {
        let height = self.geometry().rows;
        let Self { assessment, requested, setup, .. } = self;
        let is_wanted = |stack: &&Stack| {
            is_worth_reading(stack) || setup.member_access && stack.id.arn().is_some()
        };
        let requests: Vec<_> = match &self.tabs[self.tab as usize].top().screen {
            Screen::Stacks(screen) => {
                let mut rows: Vec<usize> = screen.list.window(height).map(|(_, &at)| at).collect();
                rows.extend(screen.list.selected());
                (screen.with_descendants(assessment, rows).into_iter())
                    .filter_map(|at| assessment.stack_at(at).filter(is_wanted))
                    .filter_map(|stack| requested.stack(stack, Priority::Normal))
                    .collect()
            }
            Screen::StackSets(screen) => {
                screen.list.window(height).filter_map(|(_, id)| requested.set(id)).collect()
            }
            _ => Vec::new(),
        };
        requests.into_iter().for_each(|request| self.request(request));
    }

    /// Reads again all that has been read, and the accept file, which a colleague may have edited.
    pub(super) fn reload(&mut self) {
        let before = std::mem::take(&mut self.requested);
        self.request(Request::ListStacks);

        self.authors = AuthorSearches::default();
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
        self.tabs = Tab::ALL.map(TabScreens::new);
        self.overlay = None;
        self.assessment_changed();
        self.request(Request::ListStacks);
    }
}
