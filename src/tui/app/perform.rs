//! What each action does.

use super::action::Action;
use super::focus::Focus;
use super::list::Motion;
use super::overlay::{Overlay, PagerContent, Palette};
use super::{App, Effect, RuleChange};
use crate::fix::Inquiry;
use crate::text::page::Tone;
use crate::tui::screen::{Screen, Tab};

impl App {
    pub(super) fn perform(&mut self, action: Action) {
        if let Some(refusal) = self.refusal(action) {
            return self.notify(Tone::Warning, refusal);
        }
        if !self.offers(action) {
            return self.explain_nothing_to_do(action);
        }
        // After an action on a row, the cursor follows that row when the order changes.
        if let Some(rows) = self.screen_mut().rows_mut()
            && matches!(action, Action::Open | Action::Check | Action::Watch | Action::Details)
        {
            rows.cursor_mut().held = true;
        }
        let page = isize::try_from(self.geometry().rows.max(1)).unwrap_or(1);
        match action {
            Action::Up => self.go(Motion::By(-1)),
            Action::Down => self.go(Motion::By(1)),
            Action::PageUp => self.go(Motion::By(-page)),
            Action::PageDown => self.go(Motion::By(page)),
            Action::Top => self.go(Motion::To(0)),
            Action::Bottom => self.go(Motion::To(usize::MAX)),
            Action::Left => self.go_sideways(false),
            Action::Right => self.go_sideways(true),
            Action::Open => self.open(),
            Action::Back => self.back(),
            Action::Stacks => self.show_tab(Tab::Stacks),
            Action::StackSets => self.show_tab(Tab::StackSets),
            Action::Findings => self.show_tab(Tab::Findings),
            Action::Coverage => self.show_tab(Tab::Coverage),
            Action::History => self.show_tab(Tab::History),
            Action::Changes => self.show_tab(Tab::Changes),
            Action::Person => self.show_person(),
            Action::NextTab => self.show_tab(Tab::ALL[(self.tab as usize + 1) % Tab::ALL.len()]),
            Action::PreviousTab => {
                self.show_tab(Tab::ALL[(self.tab as usize + Tab::ALL.len() - 1) % Tab::ALL.len()])
            }
            Action::Check => self.check_chosen(),
            Action::CheckAll => self.check_listed(),
            Action::Watch => self.watch_focus(),
            Action::Stop => self.stop(),
            Action::Reload => self.reload(),
            Action::Filter => self.overlay = Some(Overlay::Filter),
            Action::Mark => {
                self.screen_mut().rows_mut().into_iter().for_each(|it| it.toggle_mark())
            }
            Action::Status
            | Action::Sort
            | Action::Grid
            | Action::Next
            | Action::Previous
            | Action::Unfold
            | Action::Unified => self.rearrange(action),
            Action::Reveal => self.toggle_reveal(),
            Action::Details | Action::Who | Action::Fix => self.inquire(action),
            Action::Accept => self.begin_accept(),
            Action::Unaccept => {
                let undo = self.accepts.last().cloned().map(RuleChange::Remove);
                self.effects.extend(undo.map(Effect::Rules));
            }
            Action::DemoFix => self.demo_fix(),
            Action::Copy => self.copy_focus(),
            Action::CopyStory => self.copy_story(),
            Action::Console => self.open_console(),
            Action::Save => self.save_report(),
            Action::Palette => self.overlay = Some(Overlay::Palette(Palette::default())),
            Action::Calls => self.show(PagerContent::Calls),
            Action::Help => self.show(PagerContent::Help),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.quit(),
        }
    }

    pub(super) fn quit(&mut self) {
        if let Some(Overlay::Pager(pager)) = self.overlay.take() {
            self.close(pager);
        }
        self.effects.push(Effect::Quit);
    }

    fn explain_nothing_to_do(&mut self, action: Action) {
        let on_resource = matches!(self.focus(), Focus::Resource(..));
        let explanation = match action {
            Action::Fix | Action::DemoFix if on_resource => "There is no known drift to fix here.",
            Action::Accept if on_resource => "Nothing here is left to accept.",
            Action::Watch | Action::Who | Action::Fix | Action::Accept | Action::DemoFix => {
                "That key works on a resource. Open a stack or a finding first."
            }
            Action::Stop => {
                "Nothing here can be stopped. A detection that has begun runs to its end."
            }
            Action::Person => "It is not known who made this change.",
            Action::Open if matches!(self.screen(), Screen::Changes(screen) if screen.list.cursor.shown > 0) => {
                "This change has no known stack to open."
            }
            Action::CopyStory => "That key works on a resource's diff. Open one first.",
            Action::Unaccept => "Nothing has been accepted since cfndrift started.",
            _ => return,
        };
        self.notify(Tone::Plain, explanation);
    }

    /// The actions that change only how the present screen shows its rows.
    fn rearrange(&mut self, action: Action) {
        let page = self.tabs[self.tab as usize].top_mut();
        page.stale = true;
        if let Some(rows) = page.screen.rows_mut().filter(|_| action == Action::Status) {
            // A new filter starts from its first row; the old selection is not pinned into it.
            rows.cursor_mut().held = false;
        }
        match (&mut page.screen, action) {
            (Screen::Stacks(it), Action::Status) => it.status = it.status_counts.after(it.status),
            (Screen::Stacks(it), Action::Sort) => it.order = it.order.next(),
            (Screen::Stacks(it), Action::Grid) => {
                it.grid = it.grid.take().xor(Some(Box::default()))
            }
            (Screen::StackSets(it), Action::Status) => {
                it.status = it.status_counts.after(it.status)
            }
            (Screen::StackSets(it), Action::Sort) => it.by_name ^= true,
            (Screen::Findings(it), Action::Status) => it.cycle_severity(&self.overview),
            (Screen::Findings(it), Action::Sort) => it.order = it.order.next(),
            (Screen::Changes(it), Action::Status) => it.cycle_filter(),
            (Screen::History(it), Action::Status) => it.cycle_outcome(),
            (Screen::History(it), Action::Sort) => it.order = it.order.next(),
            (Screen::Findings(it), Action::Unfold) => it.unfolded ^= true,
            (Screen::Coverage(it), Action::Status) => it.narrowed ^= true,
            (Screen::Resources(it), Action::Status) => it.cycle_status(),
            (Screen::Resources(it), Action::Sort) => it.order = it.order.next(),
            (Screen::Detail(it), Action::Next) => it.step(true),
            (Screen::Detail(it), Action::Previous) => it.step(false),
            (Screen::Detail(it), Action::Unfold) => it.toggle_folds(),
            (Screen::Detail(it), Action::Unified) => it.toggle_unified(),
            _ => {}
        }
    }

    pub(super) fn toggle_reveal(&mut self) {
        self.reveal ^= true;
        self.assessment_changed();
        let text = match (self.reveal, self.is_connected()) {
            (true, true) => "Secrets are shown on screen. What you copy or save stays masked.",
            (true, false) => {
                "Secrets are shown, except those that were masked when the file was saved."
            }
            (false, _) => "Secrets are masked.",
        };
        self.notify(Tone::Plain, text);
    }

    fn inquire(&mut self, action: Action) {
        let chosen = self.chosen_resources();
        let focus = match &chosen[..] {
            [_, _, ..] if action == Action::Who => return self.show_who_summary(&chosen),
            [_, _, ..] if action == Action::Fix => return self.show_undo_script(&chosen),
            _ => self.focus(),
        };
        let inquiry = match (focus, action) {
            (Focus::Resource(stack, it), Action::Who) => Inquiry::who(stack, it),
            (Focus::Resource(stack, it), Action::Fix) => Inquiry::fix_options(stack, it),
            (Focus::Resource(stack, it), _) => Inquiry::guardrails(stack, Some(it)),
            (Focus::Stack(stack), _) => Inquiry::guardrails(stack, None),
            (Focus::StackSet(set), _) => {
                return self.show(PagerContent::StackSet(set.summary.id.clone()));
            }
            (Focus::Nothing, _) => return,
        };
        self.show_inquiry(inquiry);
    }

    /// In the demo nothing can run a copied command, so this names the key that simulates a fix.
    pub(super) fn demo_hint(&self) -> String {
        match self.offers(Action::DemoFix) {
            true => format!(
                " In the demo, {} pretends to fix it.",
                self.setup.keymap.label(Action::DemoFix)
            ),
            false => String::new(),
        }
    }

    fn demo_fix(&mut self) {
        let Focus::Resource(stack, resource) = self.focus() else { return };
        let (stack, logical_id) = (stack.id.clone(), resource.logical_id.clone());
        let key = self.setup.keymap.label(Action::Check);
        let part = self.part_of_group().map(|it| format!(" ({it})")).unwrap_or_default();
        let text = format!(
            "In the demo, {logical_id}{part} now matches its template. Press {key} to re-check."
        );
        self.effects.push(Effect::DemoFix { stack, logical_id });
        self.notify(Tone::Plain, text);
    }
}
