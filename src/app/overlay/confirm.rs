//! A question that must be answered before something with a cost begins.

use crossterm::event::{KeyCode, KeyEvent};

use super::Overlay;
use crate::app::{App, CheckJob};
use crate::fix::Inquiry;
use crate::model::{Request, StackId, StackSetId};

pub struct Confirm {
    pub question: String,
    pub caution: String,
    intent: PendingAction,
}

pub enum PendingAction {
    Check(Vec<CheckJob>),
    StopRun(StackSetId),
    PreviewRevert(StackId),
}

impl App {
    pub(in crate::app) fn confirm(
        &mut self,
        question: String,
        caution: impl Into<String>,
        intent: PendingAction,
    ) {
        self.overlay =
            Some(Overlay::Confirm(Confirm { question, caution: caution.into(), intent }));
    }

    pub(in crate::app) fn press_in_confirm(&mut self, confirm: Confirm, key: KeyEvent) {
        match key.code {
            KeyCode::Char('y' | 'Y') | KeyCode::Enter => self.carry_out(confirm.intent),
            KeyCode::Char('n' | 'N' | 'q') | KeyCode::Esc => {}
            _ => self.overlay = Some(Overlay::Confirm(confirm)),
        }
    }

    fn carry_out(&mut self, intent: PendingAction) {
        match intent {
            PendingAction::Check(jobs) => self.start(jobs),
            PendingAction::StopRun(id) => self.request(Request::StopStackSet(id)),
            PendingAction::PreviewRevert(id) => {
                if let Some(inquiry) = self.assessment.stack(&id).map(Inquiry::revert) {
                    self.show_inquiry(inquiry);
                }
            }
        }
    }
}
