//! Finds the resource that `--find` or the filter names, opens it and checks it again.
//!
//! The history and CloudFormation are asked which stack has the id, which takes one call in each
//! scope. That does not work for every id, so if they find nothing, every stack is read.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::action::Action;
use super::{App, CheckJob, Effect, HistoryRequest};
use crate::catalog::reference::ResourceReference;
use crate::model::{Failure, Load, Request, Resource, ResourceId, Scope, Stack, StackId};
use crate::text;
use crate::text::page::Tone;
use crate::tui::screen::detail::{DetailForm, DetailScreen};
use crate::tui::screen::resources::ResourcesScreen;
use crate::tui::screen::stacks::StacksScreen;
use crate::tui::screen::{Screen, Tab};

/// A filter is searched for once it has not changed for this long.
const TYPING_PAUSE: SignedDuration = SignedDuration::from_millis(400);

pub struct ResourceSearch {
    reference: ResourceReference,
    phase: SearchPhase,
    /// Whether the result opens by itself. It must not while the user presses keys.
    pub opens_result: bool,
    /// Something has changed since [`App::advance_search`] last ran.
    pub is_stale: bool,
    /// The scopes in which CloudFormation was asked, and whether it has answered.
    asked: HashMap<Scope, bool>,
    has_asked_history: bool,
    /// The stacks that may have the resource. Reading them shows whether they do.
    candidates: HashSet<StackId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SearchPhase {
    Typing { until: Timestamp },
    Asking,
    ReadingAll,
    Ended,
}

impl ResourceSearch {
    fn new(reference: ResourceReference, phase: SearchPhase) -> Self {
        Self {
            reference,
            phase,
            opens_result: phase == SearchPhase::Asking,
            is_stale: true,
            asked: HashMap::new(),
            has_asked_history: false,
            candidates: HashSet::new(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.phase != SearchPhase::Ended
    }

    pub fn reads_every_stack(&self) -> bool {
        self.phase == SearchPhase::ReadingAll
    }

    /// Ends the wait for more typing if it is over at `now`, and returns whether it did.
    pub fn start_if_due(&mut self, now: Timestamp) -> bool {
        let is_due = matches!(self.phase, SearchPhase::Typing { until } if until <= now);
        if is_due {
            (self.phase, self.is_stale) = (SearchPhase::Asking, true);
        }
        is_due
    }
}

impl App {
    /// The text also becomes the filter, which shows the stacks that come close.
    pub(super) fn begin_find(&mut self, text: &str) {
        self.show_first_screen();
        self.set_query(text.trim());
        self.search = Some(ResourceSearch::new(ResourceReference::new(text), SearchPhase::Asking));
    }

    fn show_first_screen(&mut self) {
        self.tab = Tab::Stacks;
        self.tab_screens_mut().close_above(0);
        self.tab_screens_mut().invalidate();
    }

    /// Searches for the filter of the Stacks tab, if it looks like an id.
    pub(super) fn search_for_filter(&mut self) {
        let until = self.now.checked_add(TYPING_PAUSE).unwrap_or(self.now);
        if let Some(screen) = self.screen_mut().downcast_mut::<StacksScreen>()
            && screen.set.is_none()
        {
            screen.found.clear();
            let reference = ResourceReference::new(screen.list.cursor.query.value());
            self.search = (reference.looks_like_id())
                .then(|| ResourceSearch::new(reference, SearchPhase::Typing { until }));
        }
    }

    /// Enter in the filter opens what the search finds.
    pub(super) fn confirm_search(&mut self) {
        let is_shown = self.shows_search();
        if let Some(search) = self.search.as_mut().filter(|_| is_shown) {
            search.start_if_due(Timestamp::MAX);
            (search.opens_result, search.is_stale) = (true, true);
        }
    }

    fn shows_search(&self) -> bool {
        self.tab == Tab::Stacks && self.tab_screens().depth() == 0
    }

    /// A failure is not reported, because every stack is read instead.
    pub(super) fn receive_location(
        &mut self,
        text: &str,
        scope: Scope,
        stacks: Result<Vec<StackId>, Failure>,
    ) {
        if let Some(search) = self.search.as_mut().filter(|it| it.reference.text == text) {
            search.asked.insert(scope, true);
        }
        self.add_candidates(text, stacks.unwrap_or_default());
    }

    pub(super) fn add_candidates(&mut self, text: &str, stacks: Vec<StackId>) {
        if let Some(search) = self.search.as_mut().filter(|it| it.reference.text == text) {
            search.candidates.extend(stacks);
            search.is_stale = true;
        }
    }

    /// What the search is doing, while the list of stacks waits for it.
    pub fn search_progress(&self) -> Option<String> {
        let search = self.search.as_ref().filter(|it| self.shows_search() && it.is_running())?;
        let step = if search.reads_every_stack() {
            let total = self.overview.readable;
            let done = text::number(total - self.overview.pending);
            format!("Reading every stack: {done} of {}.", text::number(total))
        } else if search.asked.is_empty() {
            "Listing stacks.".to_owned()
        } else {
            let answered = search.asked.values().filter(|&&it| it).count();
            let regions = text::count(search.asked.len(), "region");
            format!("Asking CloudFormation: {answered} of {regions} answered.")
        };
        Some(format!("Searching for {}. {step}", search.reference.text))
    }

    pub(super) fn advance_search(&mut self) {
        let is_due = |it: &mut ResourceSearch| {
            it.is_stale && !matches!(it.phase, SearchPhase::Typing { .. })
        };
        let Some(mut search) = self.search.take_if(is_due) else { return };
        search.is_stale = false;
        let stacks = self.stacks_named(&search.reference);
        let resources =
            if stacks.is_empty() { self.find_resources(&mut search) } else { Vec::new() };
        if !stacks.is_empty() && !self.overview.listing {
            search.phase = SearchPhase::Ended;
        }
        if search.is_running() || !search.opens_result {
            let root = self.tabs[Tab::Stacks as usize].root_mut();
            if let Some(screen) = root.screen.downcast_mut::<StacksScreen>() {
                (screen.found, root.stale) = (resources, true);
            }
            self.search = Some(search);
            return self.load_for_screen();
        }
        match (&stacks[..], &resources[..]) {
            ([stack], _) => self.go_to_stack(stack, None),
            // The filter lists them.
            ([_, _, ..], _) => {}
            ([], []) => self.report_not_found(&search.reference),
            ([], [only]) => {
                self.go_to_resource(only);
            }
            ([], [_, _, ..]) => {
                let list = ResourcesScreen::listing(&search.reference.text, resources.clone());
                self.tab_screens_mut().push(Box::new(list));
                self.check_on_arrival(&resources);
            }
        }
        self.tab_screens_mut().invalidate();
    }

    fn stacks_named(&self, reference: &ResourceReference) -> Vec<StackId> {
        let id = reference.stack();
        let is_named = |it: &&Stack| *it.name == reference.text || Some(&it.id) == id.as_ref();
        self.assessment.existing_stacks().filter(is_named).map(|it| it.id.clone()).collect()
    }

    /// Returns the matches so far, and moves the search to its next phase.
    fn find_resources(&mut self, search: &mut ResourceSearch) -> Vec<ResourceId> {
        // A stack's name wins, so a name waits until the stacks are listed.
        if self.overview.listing && !search.reference.looks_like_id() {
            return Vec::new();
        }
        let is_asking = search.phase == SearchPhase::Asking
            && self.is_connected()
            && self.ask_for_stacks(search);
        let is_all_read = !is_asking && (self.overview.pending == 0 || !self.is_connected());
        let reference = &search.reference;
        let mut found = self.resources_where(|stack, it| {
            reference.matches(&stack.scope, &it.resource_type, it.physical_id.as_deref())
        });
        if found.is_empty() {
            // Any stack may repeat a logical id, so that answer waits for all of them. But one that
            // has drifted is the one meant, and drifted stacks are read first.
            found = self.resources_where(|_, resource| {
                resource.is_named(&reference.text) && (is_all_read || resource.needs_attention())
            });
        }
        let is_final = !found.is_empty() && (reference.is_unique() || !is_asking);
        if is_final || is_all_read {
            search.phase = SearchPhase::Ended;
        } else if !is_asking {
            search.phase = SearchPhase::ReadingAll;
        }
        found
    }

    /// Asks in each scope that is new, and reads the stacks that the answers name. Returns whether
    /// any of that is still under way.
    fn ask_for_stacks(&mut self, search: &mut ResourceSearch) -> bool {
        if self.setup.has_history && !std::mem::replace(&mut search.has_asked_history, true) {
            self.effects.push(Effect::History(HistoryRequest::Find(search.reference.text.clone())));
        }
        let own = self.assessment.callers.iter().flat_map(|caller| {
            caller.regions.iter().map(|region| Scope::new(caller.account.clone(), region.clone()))
        });
        let listed = self.assessment.stacks().filter(|it| it.summary.is_some());
        let scopes = own.chain(listed.map(|it| &it.scope).dedup().cloned());
        let is_new = |it: &Scope| search.reference.can_be_in(it) && !search.asked.contains_key(it);
        for scope in scopes.filter(is_new).unique().collect_vec() {
            search.asked.insert(scope.clone(), false);
            self.request(Request::Locate { text: search.reference.text.clone(), scope });
        }
        search.candidates.iter().for_each(|id| self.load_now(id));
        let is_loading =
            |it: &Stack| it.exists() && it.extent.is_none() && !matches!(it.load, Load::Failed(_));
        self.overview.listing
            || search.asked.values().any(|has_answered| !has_answered)
            || search.candidates.iter().filter_map(|id| self.assessment.stack(id)).any(is_loading)
    }

    /// A remembered resource does not count, because it may be gone.
    fn resources_where(&self, is_match: impl Fn(&Stack, &Resource) -> bool) -> Vec<ResourceId> {
        let all = self.assessment.existing_stacks();
        let all = all.flat_map(|stack| stack.resources.iter().map(move |it| (stack, it)));
        let matching = all.filter(|(stack, it)| !it.is_remembered() && is_match(stack, it));
        matching.map(|(stack, it)| ResourceId::of(stack, it)).collect()
    }

    /// Opens the stack as if the user had selected it in the list.
    pub(super) fn go_to_stack(&mut self, stack: &StackId, resource: Option<&ResourceId>) {
        self.show_first_screen();
        self.set_query("");
        let (screens, data) = self.screens_and_data(Tab::Stacks);
        if let Some(screen) = screens.root_mut().screen.downcast_mut::<StacksScreen>()
            && let Some(at) = data.assessment.position(stack)
        {
            screen.refresh(data);
            screen.list.select(&at);
            screen.hold(data);
        }
        screens.push(Box::new(ResourcesScreen::of_stack(data, stack, resource)));
    }

    pub(super) fn go_to_resource(&mut self, id: &ResourceId) {
        self.go_to_stack(&id.stack, Some(id));
        let page = DetailScreen::new(id.clone(), None, DetailForm::Whole);
        self.tab_screens_mut().push(Box::new(page));
        self.check_on_arrival(std::slice::from_ref(id));
    }

    /// Whoever searches for a resource needs its state now, and not at its last check.
    fn check_on_arrival(&mut self, found: &[ResourceId]) {
        if self.refusal(Action::Check).is_none() {
            self.start_or_confirm(CheckJob::for_resources(&self.assessment, found));
            self.work.batch.is_automatic = true;
        } else if self.is_connected() {
            let text = "Read-only, so this is the last result. It may have changed since.";
            self.notify(Tone::Warning, text);
        }
    }

    fn report_not_found(&mut self, reference: &ResourceReference) {
        let overview = &self.overview;
        let scopes = [(&overview.accounts, "account"), (&overview.regions, "region")].map(
            |(names, noun)| match names.len() {
                1..=3 => names.iter().join(", "),
                count => text::count(count, noun),
            },
        );
        let read = text::count(overview.readable - overview.unread, "stack");
        let mut message =
            format!("Not found: {}. Searched {read} in {}.", reference.text, scopes.join(" / "));
        if overview.is_partial() {
            message += " Some stacks could not be read, and it may be in one of those.";
        }
        message += " For a StackSet instance, use --org or the filter of the Findings tab.";
        self.notify(Tone::Warning, message);
    }
}
