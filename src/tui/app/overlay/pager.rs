//! A page to read, scroll and choose from: help, the call log, details, who and ways to fix.

use crossterm::event::{KeyCode, KeyEvent};
use jiff::Timestamp;
use tui_input::Input;

use super::{Overlay, PendingAction};
use crate::fix::{self, Inquiry};
use crate::model::{Answer, Question, Request, ResourceId, StackSetId};
use crate::report::unmanaged::{self, UnmanagedDetail};
use crate::text::page::{Page, PageAction, PageLine, Tone};
use crate::tui::app::action::Action;
use crate::tui::app::list::Motion;
use crate::tui::app::text_field::edit;
use crate::tui::app::{App, Effect};

/// Prose is hard to read when wider than this.
const WIDEST: usize = 124;

pub enum PagerContent {
    Help,
    Calls,
    StackSet(StackSetId),
    /// The resources in no stack: those of one type, or a summary of all.
    Unmanaged(Option<String>),
    Inquiry(Inquiry),
    /// Of the shift that began at this time.
    HandOver(Timestamp),
    /// A page that does not change while it is open.
    Fixed(Page),
}

pub struct Pager {
    content: PagerContent,
    pub title: String,
    pub lines: Vec<PageLine>,
    pub scroll: usize,
    /// The selected one of the page's choices, if it has any.
    pub choice: Option<usize>,
    /// The size of its text.
    pub width: usize,
    pub height: usize,
    /// What the help is searched for.
    pub query: Input,
    pub is_typing: bool,
    page: Option<Page>,
}

impl Pager {
    pub fn is_help(&self) -> bool {
        matches!(self.content, PagerContent::Help)
    }

    pub fn is_hand_over(&self) -> bool {
        matches!(self.content, PagerContent::HandOver(_))
    }

    fn type_query(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Enter => self.is_typing = false,
            KeyCode::Esc => (self.is_typing, self.query) = (false, Input::default()),
            _ => _ = edit(&mut self.query, key),
        }
        (self.scroll, self.page) = (0, None);
    }

    pub(super) fn is_waiting(&self) -> bool {
        matches!(&self.content, PagerContent::Inquiry(inquiry) if inquiry.is_waiting())
    }

    pub(super) fn invalidate(&mut self) {
        self.page = None;
    }

    pub fn scroll_by(&mut self, motion: Motion) {
        self.scroll = motion.from(self.scroll, self.lines.len().saturating_sub(self.height));
        let chosen_is_in_view = self.choices_in_view().any(|it| Some(it) == self.choice);
        if !chosen_is_in_view {
            let first = self.choices_in_view().next();
            self.choice = first.or(self.choice);
        }
    }

    fn choices_in_view(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.lines.iter().skip(self.scroll).take(self.height).filter_map(|line| line.choice)
    }

    /// Goes to the next choice if it is in view, and otherwise scrolls, so no line is skipped.
    fn step(&mut self, down: bool) {
        let next = if down {
            self.choices_in_view().find(|&it| Some(it) > self.choice)
        } else {
            self.choices_in_view().rfind(|&it| Some(it) < self.choice)
        };
        match next {
            Some(next) => self.choice = Some(next),
            None => self.scroll_by(Motion::By(if down { 1 } else { -1 })),
        }
    }

    /// A choice that is scrolled out of view cannot be activated.
    fn chosen(&self) -> Option<PageAction> {
        let choice = self.choices_in_view().find(|&it| Some(it) == self.choice)?;
        self.page.as_ref()?.actions().get(choice).map(|&action| action.clone())
    }
}

impl App {
    pub(in crate::tui::app) fn show(&mut self, content: PagerContent) {
        self.overlay = Some(Overlay::Pager(Box::new(Pager {
            content,
            title: String::new(),
            lines: Vec::new(),
            scroll: 0,
            choice: None,
            width: 0,
            height: 0,
            query: Input::default(),
            is_typing: false,
            page: None,
        })));
    }

    pub(in crate::tui::app) fn show_inquiry(
        &mut self,
        (inquiry, questions): (Inquiry, Vec<Question>),
    ) {
        self.ask(questions);
        self.show(PagerContent::Inquiry(inquiry));
    }

    pub(in crate::tui::app) fn ask(&mut self, questions: Vec<Question>) {
        questions.into_iter().for_each(|question| self.request(Request::Ask(question)));
    }

    pub(in crate::tui::app) fn receive_answer(&mut self, answer: Answer) {
        if let Some(warning) = answer.warning() {
            self.notify(Tone::Danger, warning);
        }
        self.answer_story(&answer);
        if let Some(Overlay::Pager(pager)) = &mut self.overlay
            && pager.is_hand_over()
        {
            pager.invalidate();
        }
        if let Some(Overlay::Pager(pager)) = &mut self.overlay
            && let PagerContent::Inquiry(inquiry) = &mut pager.content
        {
            let questions = inquiry.answer(answer);
            pager.invalidate();
            self.ask(questions);
        }
    }

    pub(in crate::tui::app) fn calls_changed(&mut self) {
        if let Some(Overlay::Pager(pager)) = &mut self.overlay
            && matches!(pager.content, PagerContent::Calls)
        {
            pager.invalidate();
        }
    }

    pub(super) fn fit_pager(&self, pager: &mut Pager) {
        let (width, height) = self.size;
        let width = width.saturating_sub(if width < 100 { 6 } else { 12 }).min(WIDEST);
        if pager.page.is_none() || pager.width != width {
            let page = self.page(pager);
            let is_about_one =
                matches!(&pager.content, PagerContent::Inquiry(it) if it.logical_id().is_some());
            pager.title = match is_about_one.then(|| self.part_of_group()).flatten() {
                Some(part) => format!("{} ({part})", page.title),
                None => page.title.clone(),
            };
            pager.lines = page.lines(width);
            pager.choice =
                page.actions().len().checked_sub(1).map(|last| pager.choice.unwrap_or(0).min(last));
            pager.page = Some(page);
            pager.width = width;
        }
        pager.height = pager.lines.len().min(height.saturating_sub(4));
        pager.scroll_by(Motion::By(0));
    }

    fn page(&self, pager: &Pager) -> Page {
        match &pager.content {
            PagerContent::Fixed(page) => page.clone(),
            PagerContent::Help => self.help_page(pager.query.value()),
            PagerContent::HandOver(from) => self.hand_over_page(*from),
            PagerContent::Calls => self.calls_page(),
            PagerContent::StackSet(id) => self.stack_set_page(id),
            PagerContent::Unmanaged(only) => {
                let detail =
                    only.as_deref().map_or(UnmanagedDetail::Summary, UnmanagedDetail::OfType);
                unmanaged::page(self.unmanaged.as_deref().unwrap_or_default(), detail, self.now)
            }
            PagerContent::Inquiry(inquiry) => inquiry.page(&self.assessment, self.page_options()),
        }
    }

    pub(in crate::tui::app) fn press_in_pager(&mut self, mut pager: Box<Pager>, key: KeyEvent) {
        if pager.is_typing {
            pager.type_query(key);
            return self.overlay = Some(Overlay::Pager(pager));
        }
        let action = self.setup.keymap.action(key.into());
        let page_height = isize::try_from(pager.height.max(2) - 1).unwrap_or(1);
        match action {
            Some(Action::Back | Action::Left | Action::Quit) => return self.close(pager),
            Some(Action::Help) if pager.is_help() => return,
            Some(Action::Filter) if pager.is_help() => pager.is_typing = true,
            Some(Action::Calls) if matches!(pager.content, PagerContent::Calls) => return,
            Some(Action::Down | Action::NextTab) => pager.step(true),
            Some(Action::Up | Action::PreviousTab) => pager.step(false),
            Some(Action::PageDown | Action::Mark) => pager.scroll_by(Motion::By(page_height)),
            Some(Action::PageUp) => pager.scroll_by(Motion::By(-page_height)),
            Some(Action::Top) => pager.scroll_by(Motion::To(0)),
            Some(Action::Bottom) => pager.scroll_by(Motion::To(usize::MAX)),
            Some(Action::Reveal) => {
                self.toggle_reveal();
                pager.invalidate();
            }
            Some(Action::Open) if pager.chosen().is_some() => return self.choose(pager),
            Some(Action::Copy) if matches!(pager.chosen(), Some(PageAction::Copy(_))) => {
                return self.choose(pager);
            }
            // These keys close the page and act on the same resource.
            Some(
                next @ (Action::Who
                | Action::Fix
                | Action::Details
                | Action::Watch
                | Action::DemoFix),
            ) if self.offers(next) => {
                self.close(pager);
                return self.perform(next);
            }
            Some(_) => {
                let back = self.setup.keymap.label(Action::Back);
                self.notify(
                    Tone::Plain,
                    format!("That key does nothing on this page. {back} closes it."),
                );
            }
            None => {}
        }
        self.overlay = Some(Overlay::Pager(pager));
    }

    fn choose(&mut self, mut pager: Box<Pager>) {
        match (pager.chosen(), &mut pager.content) {
            (Some(PageAction::Copy(text)), _) => self.copy("it", text),
            (Some(PageAction::SaveScript(script)), _) => {
                return self.effects.push(Effect::SaveScript(script));
            }
            (Some(action), PagerContent::HandOver(from)) => {
                self.write_hand_over(*from, &action);
            }
            (Some(PageAction::Open(url)), _) => self.effects.push(Effect::Open(url)),
            (Some(PageAction::KeepChangeSet { command }), PagerContent::Inquiry(inquiry)) => {
                let questions = inquiry.keep();
                pager.invalidate();
                self.ask(questions);
                self.copy("the command that executes the change set, which is kept", command);
            }
            (Some(PageAction::Watch), PagerContent::Inquiry(inquiry)) => {
                let logical_id = inquiry.logical_id().unwrap_or_default().to_owned();
                let resource_id = ResourceId { stack: inquiry.stack().clone(), logical_id };
                self.close(pager);
                return match self.refusal(Action::Watch) {
                    Some(refusal) => self.notify(Tone::Warning, refusal),
                    None => self.watch(resource_id),
                };
            }
            (Some(PageAction::PreviewRevert), PagerContent::Inquiry(inquiry)) => {
                if let Some(stack) = self.assessment.stack(inquiry.stack()) {
                    // An instance has no change set to confirm; its page says what to do instead.
                    if stack.stack_set_name().is_some() {
                        return self.show_inquiry(Inquiry::revert(stack));
                    }
                    let intent = PendingAction::PreviewRevert(stack.id.clone());
                    let caution = fix::revert_question(stack);
                    self.close(pager);
                    return self.confirm("Preview a revert?".to_owned(), caution, intent);
                }
            }
            _ => {}
        }
        self.overlay = Some(Overlay::Pager(pager));
    }

    pub(in crate::tui::app) fn close(&mut self, pager: Box<Pager>) {
        if let PagerContent::Inquiry(mut inquiry) = pager.content {
            self.ask(inquiry.close());
        }
    }
}
