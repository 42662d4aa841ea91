//! What the diff screen says beside the diff: who changed the resource, since when, how to undo
//! it, and who owns it.

use jiff::{SignedDuration, Timestamp};

use super::App;
use super::action::Action;
use crate::fix::{self, Inquiry, Undo};
use crate::mask;
use crate::model::{
    Answer, Finding, FindingId, MatchStrength, Resource, ResourceId, Stack, Verdict,
};
use crate::report::{self, StoryFact};
use crate::text::page::{Page, Tone};
use crate::tui::screen::Screen;

/// CloudTrail allows two searches a second, so none is spent on a screen that is left at once.
const LOAD_AFTER: SignedDuration = SignedDuration::from_millis(600);

/// The state behind the story of the resource on screen.
pub struct Story {
    resource_id: ResourceId,
    /// The findings that `who` searches for.
    findings: Vec<FindingId>,
    /// `None` once it has started to load.
    load_at: Option<Timestamp>,
    who: Option<Inquiry>,
    /// With the resource that it was made for, because making it compares both documents.
    undo: Option<(Resource, Undo)>,
}

impl Story {
    pub fn is_loading(&self) -> bool {
        self.load_at.is_some() || self.who.as_ref().is_some_and(Inquiry::is_waiting)
    }
}

impl App {
    /// Starts, loads or ends the story, to match the screen. Returns whether it changed.
    pub(super) fn advance_story(&mut self) -> bool {
        let shown = match self.screen() {
            Screen::Detail(screen) => self.assessment.resource(&screen.resource_id),
            _ => None,
        };
        let shown = shown.filter(|(_, resource)| resource.findings.iter().any(is_drift));
        let wanted = shown.map(|(stack, resource)| {
            let findings: Vec<_> = resource.findings.iter().map(|it| it.id.clone()).collect();
            (ResourceId::of(stack, resource), findings)
        });
        let is_current = self.story.as_ref().map(|it| (&it.resource_id, &it.findings))
            == wanted.as_ref().map(|(id, findings)| (id, findings));
        if is_current {
            let load_at = self.story.as_ref().and_then(|story| story.load_at);
            return load_at.is_some_and(|at| at <= self.now) && self.load_story();
        }
        let load_at = self.now.checked_add(LOAD_AFTER).ok();
        let story = wanted.map(|(resource_id, findings)| Story {
            resource_id,
            findings,
            load_at,
            who: None,
            undo: None,
        });
        let old = std::mem::replace(&mut self.story, story);
        self.ask(old.and_then(|it| it.who).map(|mut who| who.close()).unwrap_or_default());
        true
    }

    fn load_story(&mut self) -> bool {
        let is_live = self.is_connected();
        let Some(story) = &mut self.story else { return false };
        story.load_at = None;
        self.told.insert(story.resource_id.clone());
        let resource = self.assessment.resource(&story.resource_id).filter(|_| is_live);
        let (who, questions) = resource.map(|(stack, it)| Inquiry::who(stack, it)).unzip();
        story.who = who;
        self.ask(questions.unwrap_or_default());
        true
    }

    pub(super) fn answer_story(&mut self, answer: &Answer) {
        let who = self.story.as_mut().and_then(|story| story.who.as_mut());
        if let Some(questions) = who.map(|who| who.answer(answer.clone())) {
            self.ask(questions);
            self.tab_screens_mut().top_mut().stale = true;
        }
    }

    /// Writes the story into the diff screen.
    pub(super) fn refresh_story(&mut self) {
        let facts = self.story_facts();
        let key = |action| self.setup.keymap.label(action);
        let pages = [false, true].map(|is_full| {
            let mut page = Page::new("");
            facts.iter().for_each(|fact| add_fact(&mut page, fact, is_full, &key(Action::Fix)));
            page
        });
        if let Screen::Detail(screen) = self.screen_mut() {
            screen.set_story(pages);
        }
    }

    pub(super) fn copy_story(&mut self) {
        if self.story.as_ref().is_some_and(|story| story.load_at.is_some()) {
            self.load_story();
            self.tab_screens_mut().top_mut().stale = true;
        }
        let facts = self.story_facts();
        let Screen::Detail(screen) = self.screen() else { return };
        let Some((stack, resource)) = self.assessment.resource(&screen.resource_id) else { return };
        let markdown = report::story(&self.assessment, stack, resource, &facts);
        match self.story.as_ref().is_some_and(Story::is_loading) {
            true => {
                self.copy("the summary as Markdown. CloudTrail is still being searched", markdown)
            }
            false => self.copy("the summary as Markdown", markdown),
        }
    }

    /// They are masked also while secrets are revealed, because they can be copied.
    fn story_facts(&mut self) -> Vec<StoryFact> {
        let Some(story) = &mut self.story else { return Vec::new() };
        let Some((stack, resource)) = self.assessment.resource(&story.resource_id) else {
            return Vec::new();
        };
        if story.load_at.is_none() && story.undo.as_ref().is_none_or(|(it, _)| it != resource) {
            story.undo =
                Some((resource.clone(), Undo::new(&self.assessment, stack, resource, false)));
        }
        let selected = match &self.tabs[self.tab as usize].top().screen {
            Screen::Detail(screen) => screen.selected(),
            _ => None,
        };
        let is_searching = story.is_loading();
        let author = selected.and_then(|finding| finding.author.as_ref());
        let (tone, who) = match (author, &story.who) {
            (Some(author), _) if !is_searching || author.strength > MatchStrength::Candidate => {
                (Tone::Plain, fix::describe_author(author, self.now))
            }
            (_, Some(who)) => who.who_line(&self.assessment, self.now),
            _ if is_searching => (Tone::Dim, "…".to_owned()),
            _ => (Tone::Dim, "Not known: the saved file does not say".to_owned()),
        };
        let is_history_loading =
            self.setup.has_history && !self.history.is_loaded && self.history.failure.is_none();
        let undo = story.undo.as_ref().map(|(_, undo)| undo);
        vec![
            StoryFact::new("Who", tone, mask::text(&who)),
            since(selected, is_history_loading, self.now),
            undo.map_or_else(|| StoryFact::new("Undo", Tone::Dim, "…"), first_step),
            owner(stack, self.setup.owner_tag.as_deref()),
        ]
    }
}

fn is_drift(finding: &Finding) -> bool {
    finding.verdict != Verdict::Equivalent
}

fn since(finding: Option<&Finding>, is_loading: bool, now: Timestamp) -> StoryFact {
    match finding.and_then(|finding| finding.since(now)) {
        Some(since) => StoryFact::new("Since", Tone::Plain, since),
        None if is_loading => StoryFact::new("Since", Tone::Dim, "Reading the history…"),
        None => StoryFact::new("Since", Tone::Dim, "Not known: the history has no record of it"),
    }
}

fn owner(stack: &Stack, tag: Option<&str>) -> StoryFact {
    let (tone, text) = match tag.map(|tag| (tag, stack.tag(tag))) {
        Some((_, Some(owner))) => (Tone::Plain, mask::text(owner).into_owned()),
        Some((tag, None)) if stack.tags().is_some() => {
            (Tone::Dim, format!("The stack has no {tag} tag"))
        }
        Some(_) => (Tone::Dim, "Not known: the stack's tags have not been read".to_owned()),
        None => (Tone::Dim, "Not known: name the tag for it with --owner-tag".to_owned()),
    };
    StoryFact::new("Owner", tone, text)
}

fn first_step(undo: &Undo) -> StoryFact {
    match (undo.steps.first(), undo.refusals.first()) {
        (Some(step), _) => {
            let total = undo.steps.len() + undo.refusals.len();
            let share = if total > 1 { format!(" (1 of {total})") } else { String::new() };
            StoryFact {
                command: Some(undo.line(step)),
                warnings: step.doubt.iter().chain(&step.warnings).cloned().collect(),
                ..StoryFact::new("Undo", Tone::Plain, format!("{}{share}", step.label))
            }
        }
        (None, Some((_, reason))) => {
            StoryFact::new("Undo", Tone::Dim, mask::text(&format!("No command: {reason}")))
        }
        (None, None) => StoryFact::new("Undo", Tone::Dim, "No command"),
    }
}

/// In the short form each fact is one row. A command is never shown without its warnings.
fn add_fact(page: &mut Page, fact: &StoryFact, is_full: bool, fix_key: &str) {
    match &fact.command {
        Some(command) if is_full => {
            page.field(fact.label, fact.tone, &fact.text).field("", Tone::Code, command);
            for warning in &fact.warnings {
                page.field("", Tone::Warning, format!("! {warning}"));
            }
        }
        Some(_) if !fact.warnings.is_empty() => {
            let text = format!("Has a warning, see {fix_key}: {}", fact.text);
            page.field(fact.label, Tone::Warning, text);
        }
        Some(command) => drop(page.field(fact.label, Tone::Code, command)),
        None => drop(page.field(fact.label, fact.tone, &fact.text)),
    }
}
