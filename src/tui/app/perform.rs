//! What each action does.

use super::action::Action;
use super::list::{Motion, cycle};
use super::order::Sorting;
use super::overlay::{Overlay, PagerContent, Palette};
use super::{App, Effect, RuleChange};
use crate::fix::Inquiry;
use crate::text::page::Tone;
use crate::tui::screen::changes::call_page;
use crate::tui::screen::{Focus, Tab};

/// The actions after which the selected row may change.
const HOLD_THE_ROW: [Action; 6] =
    [Action::Open, Action::Check, Action::Watch, Action::Details, Action::Fix, Action::Accept];

impl App {
    pub(super) fn perform(&mut self, action: Action) {
        // Outside the grid, left and right go back and open.
        let action = match action {
            Action::Left if !self.screen().offers(action) => Action::Back,
            Action::Right if !self.screen().offers(action) => Action::Open,
            action => action,
        };
        if let Some(refusal) = self.refusal(action) {
            return self.notify(Tone::Warning, refusal);
        }
        if let Some(obstacle) = self.obstacle(action) {
            return self.notify(Tone::Plain, obstacle);
        }
        if HOLD_THE_ROW.contains(&action) {
            self.hold_row();
        }
        let page = isize::try_from(self.geometry().rows.max(1)).unwrap_or(1);
        match action {
            Action::Up => self.go(Motion::By(-1)),
            Action::Down => self.go(Motion::By(1)),
            Action::PageUp => self.go(Motion::By(-page)),
            Action::PageDown => self.go(Motion::By(page)),
            Action::Top => self.go(Motion::To(0)),
            Action::Bottom => self.go(Motion::To(usize::MAX)),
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
            Action::Sort => {
                let orders = self.screen().orders();
                self.sort(|sorting| Sorting::by(cycle(orders, sorting.order)));
            }
            Action::Status
            | Action::Left
            | Action::Right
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
            Action::HandOver => self.show_hand_over(None),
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

    /// The actions that change only how the present screen looks.
    fn rearrange(&mut self, action: Action) {
        self.tab_screens_mut().top_mut().stale |= !matches!(action, Action::Left | Action::Right);
        let (screen, data) = self.screen_and_data();
        if let Some(rows) = screen.rows_mut().filter(|_| action == Action::Status) {
            // A new filter starts from its first row; the old selection is not pinned into it.
            rows.cursor_mut().held = false;
        }
        screen.perform(action, data);
    }

    pub(super) fn sort(&mut self, change: impl FnOnce(Sorting) -> Sorting) {
        self.tab_screens_mut().top_mut().stale = true;
        if let Some(rows) = self.screen_mut().rows_mut() {
            rows.cursor_mut().sorting = change(rows.cursor().sorting);
        }
    }

    fn go(&mut self, motion: Motion) {
        self.screen_mut().go(motion);
    }

    /// From now on the cursor follows its row, and the row keeps its place when it is fixed.
    pub(super) fn hold_row(&mut self) {
        let (screen, data) = self.screen_and_data();
        if let Some(rows) = screen.rows_mut() {
            rows.cursor_mut().held = true;
        }
        screen.hold(data);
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
            (Focus::Call(row), _) => return self.show(PagerContent::Fixed(call_page(row))),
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
