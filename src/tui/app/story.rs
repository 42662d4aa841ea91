//! What is said beside a resource's diff, on its page or in the pane: who changed it, since when,
//! how to undo it, what was not compared, its recent writes and its owner.
//!
//! Only what is known at once is shown at once. The rest is worked out when the cursor has rested,
//! so that it never delays a key.

use jiff::{SignedDuration, Timestamp};

use super::App;
use super::action::Action;
use crate::catalog::models;
use crate::fix::{self, Inquiry, NoUndoReason, PageOptions, Undo};
use crate::mask;
use crate::model::{
    Answer, Finding, FindingId, MatchStrength, Request, Resource, ResourceId, Stack, Verdict,
};
use crate::report::{self, StoryFact};
use crate::text;
use crate::text::page::{Page, Tone};
use crate::tui::screen::detail::{DetailForm, DetailScreen};
use crate::tui::screen::words::same_change;

/// A key that is held down repeats sooner than this.
const REST: SignedDuration = SignedDuration::from_millis(150);
/// CloudTrail allows two searches a second, so none is spent on a page that is left at once.
const ASK_AFTER: SignedDuration = SignedDuration::from_millis(600);

pub struct Story {
    subject: Subject,
    selected_at: Timestamp,
    has_rested: bool,
    /// Only a whole page asks AWS.
    has_to_ask: bool,
    inquiry: Option<Inquiry>,
    /// With the resource that it was made for, because making it compares both documents.
    undo: Option<(Resource, Undo)>,
    /// The finding whose story is in the page. `None` when it must be written again.
    written_for: Option<Option<FindingId>>,
}

#[derive(PartialEq)]
struct Subject {
    resource_id: ResourceId,
    form: DetailForm,
    /// A new finding needs a new search.
    findings: Vec<FindingId>,
}

/// Text that leaves the screen is read later, so it has no ages.
#[derive(Clone, Copy)]
enum Times {
    OnScreen,
    Absolute,
}

impl Story {
    pub fn is_loading(&self) -> bool {
        !self.has_rested || self.is_searching()
    }

    pub fn has_rested_on(&self, id: &ResourceId, now: Timestamp) -> bool {
        self.subject.resource_id == *id && now.duration_since(self.selected_at) >= REST
    }

    fn is_searching(&self) -> bool {
        self.has_to_ask || self.inquiry.as_ref().is_some_and(Inquiry::is_waiting)
    }
}

impl App {
    /// The page of a resource that is on screen, whole or in the pane.
    fn detail(&self) -> Option<&DetailScreen> {
        self.screen().downcast().or(self.pane.resource.as_ref())
    }

    fn detail_mut(&mut self) -> Option<&mut DetailScreen> {
        let screen = &mut self.tabs[self.tab as usize].top_mut().screen;
        screen.downcast_mut().or(self.pane.resource.as_mut())
    }

    /// Starts, continues or ends the story, to match the screen.
    pub(super) fn update_story(&mut self) {
        let subject = self.detail().and_then(|page| {
            let (_, resource) = self.assessment.resource(&page.resource_id)?;
            let findings = resource.findings.iter().map(|finding| finding.id.clone()).collect();
            Some(Subject { resource_id: page.resource_id.clone(), form: page.form, findings })
        });
        if self.story.as_ref().map(|story| &story.subject) != subject.as_ref() {
            let story = subject.map(|subject| Story {
                has_to_ask: subject.form == DetailForm::Whole && self.is_connected(),
                subject,
                selected_at: self.now,
                has_rested: false,
                inquiry: None,
                undo: None,
                written_for: None,
            });
            let old = std::mem::replace(&mut self.story, story);
            if let Some(mut inquiry) = old.and_then(|story| story.inquiry) {
                self.ask(inquiry.close());
            }
        }
        if let Some(story) = &self.story {
            self.load_story(self.now.duration_since(story.selected_at));
            self.write_story();
        }
    }

    /// Does what is due once the cursor has stayed this long.
    fn load_story(&mut self, stayed: SignedDuration) {
        let Some(story) = &mut self.story else { return };
        let id = story.subject.resource_id.clone();
        let Some((stack, resource)) = self.assessment.resource(&id) else { return };
        story.has_rested |= stayed >= REST;
        if story.has_rested && story.undo.as_ref().is_none_or(|(made_for, _)| made_for != resource)
        {
            let undo = Undo::new(&self.assessment, stack, resource, false);
            (story.undo, story.written_for) = (Some((resource.clone(), undo)), None);
            self.told.insert(id.clone());
        }
        if stayed >= ASK_AFTER && std::mem::take(&mut story.has_to_ask) {
            let (inquiry, questions) = Inquiry::resource(stack, resource);
            (story.inquiry, story.written_for) = (Some(inquiry), None);
            let needs_live_read = self.setup.live_reads
                && stack.has_inventory()
                && resource.gap.is_some()
                && resource.live().is_none()
                && models::can_check(&resource.resource_type);
            self.ask(questions);
            if needs_live_read {
                self.request(Request::ReadLive { stack: id.stack, logical_id: id.logical_id });
            }
        }
    }

    pub(super) fn invalidate_story(&mut self) {
        if let Some(story) = &mut self.story {
            story.written_for = None;
        }
    }

    pub(super) fn answer_story(&mut self, answer: &Answer) {
        self.invalidate_story();
        if let Some(inquiry) = self.story.as_mut().and_then(|story| story.inquiry.as_mut()) {
            let questions = inquiry.answer(answer.clone());
            self.ask(questions);
        }
    }

    fn write_story(&mut self) {
        let selected = self.detail().and_then(|page| Some(page.selected()?.id.clone()));
        let Some(story) = &mut self.story else { return };
        if story.written_for.replace(selected.clone()) == Some(selected) {
            return;
        }
        let (facts, deployed) = (self.story_facts(Times::OnScreen), self.deployed());
        if let Some(page) = self.detail_mut() {
            page.set_story(facts, deployed);
        }
    }

    /// The resource as its template declares it.
    fn deployed(&self) -> Page {
        let mut page = Page::default();
        match self.story.as_ref().and_then(|story| story.inquiry.as_ref()) {
            Some(inquiry) => inquiry.add_definition(&mut page, self.page_options()),
            None if self.is_connected() => _ = page.loading("Reading the template"),
            None => _ = page.unknown("A saved report does not hold the template."),
        }
        page
    }

    pub(super) fn page_options(&self) -> PageOptions {
        let (now, reveal, read_only) = (self.now, self.reveal, self.setup.read_only);
        PageOptions { now, reveal, read_only, offline: !self.is_connected() }
    }

    pub(super) fn copy_story(&mut self) {
        self.load_story(ASK_AFTER);
        let Some((stack, resource)) = self.focus().resource() else { return };
        let facts = self.story_facts(Times::Absolute);
        let markdown = report::story(&self.assessment, stack, resource, &facts);
        match self.story.as_ref().is_some_and(Story::is_searching) {
            true => {
                self.copy("the summary as Markdown. CloudTrail is still being searched", markdown)
            }
            false => self.copy("the summary as Markdown", markdown),
        }
    }

    /// They are masked also while secrets are revealed, because they can be copied.
    fn story_facts(&self, times: Times) -> Vec<StoryFact> {
        let Some(story) = &self.story else { return Vec::new() };
        let Some((stack, resource)) = self.assessment.resource(&story.subject.resource_id) else {
            return Vec::new();
        };
        let selected = self.detail().and_then(DetailScreen::selected);
        let mut facts = Vec::new();
        if resource.findings.iter().any(|finding| finding.verdict != Verdict::Equivalent) {
            let change = selected.into_iter().flat_map(|finding| same_change(resource, finding));
            let change: Vec<_> = change.map(|finding| finding.id.clone()).collect();
            let undo =
                story.undo.as_ref().map(|(_, undo)| self.first_step(resource, undo, &change));
            facts.extend(selected.and_then(deployment));
            facts.extend([
                self.who(story, selected, times),
                self.since(selected, times),
                undo.unwrap_or_else(|| StoryFact::new("Undo", Tone::Dim, "…")),
            ]);
        }
        if story.subject.form == DetailForm::Whole {
            let (tone, text) = match &story.inquiry {
                Some(inquiry) => inquiry.not_compared(resource),
                None => fix::not_compared(resource, None),
            };
            facts.push(StoryFact::new("Not compared", tone, mask::text(&text)));
            facts.extend(self.writes(story));
        }
        // Below a list, the owner is in the pane's title.
        let has_room = story.subject.form != DetailForm::Below || matches!(times, Times::Absolute);
        let tag = self.setup.owner_tag.as_ref().filter(|_| has_room);
        facts.extend(tag.map(|tag| owner(stack, tag)));
        facts
    }

    fn who(&self, story: &Story, finding: Option<&Finding>, times: Times) -> StoryFact {
        let id = &story.subject.resource_id;
        let is_searching = story.is_searching() || self.authors.is_searching(id);
        let known = finding.and_then(|finding| finding.author.as_deref().cloned());
        let known =
            known.filter(|author| !is_searching || author.strength > MatchStrength::Candidate);
        let searched = || story.inquiry.as_ref()?.author(&self.assessment, finding?);
        let (tone, text) = match (known.or_else(searched), &story.inquiry) {
            (Some(author), _) => {
                let text = match times {
                    Times::OnScreen => author.describe(text::age(self.seconds_since(author.time))),
                    Times::Absolute => report::describe_author(&author),
                };
                (Tone::Plain, text)
            }
            (None, Some(inquiry)) => inquiry.why_no_author(),
            _ if !self.is_connected() => {
                (Tone::Dim, "Not known: the saved file does not say".to_owned())
            }
            _ if is_searching => (Tone::Dim, "Searching CloudTrail…".to_owned()),
            _ => self.authors.why_no_author(id).cloned().unwrap_or_else(|| {
                let key = self.setup.keymap.label(Action::Who);
                if self.authors.is_waiting() {
                    return (Tone::Dim, "…".to_owned());
                }
                (Tone::Dim, format!("Not searched yet: {key} searches CloudTrail"))
            }),
        };
        StoryFact::new("Who", tone, mask::text(&text))
    }

    fn since(&self, finding: Option<&Finding>, times: Times) -> StoryFact {
        let since = finding.and_then(|finding| match times {
            Times::OnScreen => finding.since(self.now),
            Times::Absolute => finding.since_with_dates(),
        });
        let history = &self.history;
        let is_loading = self.setup.has_history && !history.is_loaded && history.failure.is_none();
        match since {
            Some(since) => StoryFact::new("Since", Tone::Plain, since),
            None if is_loading => StoryFact::new("Since", Tone::Dim, "Reading the history…"),
            None => {
                StoryFact::new("Since", Tone::Dim, "Not known: the history has no record of it")
            }
        }
    }

    fn first_step(&self, resource: &Resource, undo: &Undo, findings: &[FindingId]) -> StoryFact {
        let facts = undo_facts(undo, findings);
        let total = facts.len();
        let first = facts.into_iter().next();
        let mut first = first.unwrap_or_else(|| StoryFact::new("Undo", Tone::Dim, "No command"));
        let may_get_patch = self.setup.live_reads
            && self.is_connected()
            && resource.live().is_none()
            && models::is_readable(&resource.resource_type)
            && undo.of_findings(findings).1.first() == Some(&&NoUndoReason::Unsupported);
        match first.command {
            Some(_) if total > 1 => {
                first.warnings.push(format!("This is only 1 of {total} parts of the undo."));
            }
            None if may_get_patch => {
                let key = self.setup.keymap.label(Action::Check);
                first.text = format!("No command yet: {key} reads it live, which may give one");
            }
            _ => {}
        }
        first
    }

    fn writes(&self, story: &Story) -> Option<StoryFact> {
        let mut writes = match &story.inquiry {
            Some(inquiry) => inquiry.recent_writes(),
            None if self.is_connected() => vec![(Tone::Dim, "…".to_owned())],
            None => vec![(Tone::Dim, "Not known: a saved report holds no calls".to_owned())],
        };
        writes.iter_mut().for_each(|(_, text)| *text = mask::text(text).into_owned());
        let ((tone, first), more) = writes.split_first()?;
        Some(StoryFact { more: more.to_vec(), ..StoryFact::new("Writes", *tone, first) })
    }
}

/// Only a report of `predeploy` has one.
fn deployment(finding: &Finding) -> Option<StoryFact> {
    let prediction = finding.deployment.as_ref()?;
    let tone = if finding.is_at_risk() { Tone::Warning } else { Tone::Plain };
    Some(StoryFact::new("Deployment", tone, mask::text(&prediction.describe())))
}

fn owner(stack: &Stack, tag: &str) -> StoryFact {
    let (tone, text) = match stack.tag(tag) {
        Some(owner) => (Tone::Plain, mask::text(owner).into_owned()),
        None if stack.tags().is_some() => (Tone::Dim, format!("The stack has no {tag} tag")),
        None => (Tone::Dim, "Not known: the stack's tags have not been read".to_owned()),
    };
    StoryFact::new("Owner", tone, text)
}

/// Each command for these findings of the resource, and then why a part of them has none.
pub(super) fn undo_facts(undo: &Undo, findings: &[FindingId]) -> Vec<StoryFact> {
    let (steps, refusals) = undo.of_findings(findings);
    let commands = steps.into_iter().map(|step| StoryFact {
        command: Some(undo.line(step)),
        warnings: step.doubt.iter().chain(&step.warnings).cloned().collect(),
        ..StoryFact::new("Undo", Tone::Plain, &step.label)
    });
    let refusals = refusals.into_iter().map(|reason| {
        StoryFact::new("Undo", Tone::Dim, mask::text(&format!("No command: {reason}")))
    });
    commands.chain(refusals).collect()
}
