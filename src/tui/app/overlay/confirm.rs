//! A question that must be answered before something with a cost begins.

use std::collections::BTreeSet;

use crossterm::event::{KeyCode, KeyEvent};

use super::Overlay;
use crate::fix::Inquiry;
use crate::model::{Request, StackId, StackSetId};
use crate::tui::app::{App, CheckJob, Effect};

pub struct Confirm {
    pub question: String,
    pub caution: String,
    intent: PendingAction,
}

pub enum PendingAction {
    Check(Vec<CheckJob>),
    StopRun(StackSetId),
    PreviewRevert(StackId),
    SaveListed(BTreeSet<StackId>),
}

impl Confirm {
    /// Besides yes and no, `a` saves all stacks.
    pub fn offers_all(&self) -> bool {
        matches!(self.intent, PendingAction::SaveListed(_))
    }
}

impl App {
    pub(in crate::tui::app) fn confirm(
        &mut self,
        question: String,
        caution: impl Into<String>,
        intent: PendingAction,
    ) {
        self.overlay =
            Some(Overlay::Confirm(Confirm { question, caution: caution.into(), intent }));
    }

    pub(in crate::tui::app) fn press_in_confirm(&mut self, confirm: Confirm, key: KeyEvent) {
        match key.code {
            KeyCode::Char('y' | 'Y') | KeyCode::Enter => self.carry_out(confirm.intent),
            KeyCode::Char('a') if confirm.offers_all() => {
                self.effects.push(Effect::SaveReport(None))
            }
            KeyCode::Char('n' | 'N' | 'q') | KeyCode::Esc => {}
            _ => self.overlay = Some(Overlay::Confirm(confirm)),
        }
    }

    fn carry_out(&mut self, intent: PendingAction) {
        match intent {
            PendingAction::Check(jobs) => self.start(jobs),
            PendingAction::SaveListed(stacks) => {
                self.effects.push(Effect::SaveReport(Some(stacks)))
            }
            PendingAction::StopRun(id) => self.request(Request::StopStackSet(id)),
            PendingAction::PreviewRevert(id) => {
                if let Some(inquiry) = self.assessment.stack(&id).map(Inquiry::revert) {
                    self.show_inquiry(inquiry);
                }
            }
        }
    }
}
