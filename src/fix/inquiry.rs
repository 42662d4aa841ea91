//! One line of questioning about a stack or resource, from its questions to its sheet.

use jiff::Timestamp;

use crate::model::inquiry::{Ask, Reply, Ticket};
use crate::model::{Answer, Estate, Question, Resource, Stack, StackId};
use crate::sheet::Sheet;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct View {
    pub now: Timestamp,
    pub reveal: bool,
    pub read_only: bool,
    pub offline: bool,
}

#[derive(Clone, Debug)]
pub struct Inquiry {
    ticket: Ticket,
    stack: StackId,
    logical_id: Option<String>,
    template: Option<Reply>,
}

impl Inquiry {
    pub fn who(stack: &Stack, resource: &Resource) -> (Self, Vec<Question>) {
        Self::guardrails(stack, Some(resource))
    }

    pub fn ways(stack: &Stack, resource: &Resource) -> (Self, Vec<Question>) {
        Self::guardrails(stack, Some(resource))
    }

    pub fn guardrails(stack: &Stack, resource: Option<&Resource>) -> (Self, Vec<Question>) {
        let logical_id = resource.map(|it| it.logical_id.clone());
        let inquiry =
            Self { ticket: Ticket::draw(), stack: stack.id.clone(), logical_id, template: None };
        let questions = inquiry.ask(Ask::Template);
        (inquiry, questions)
    }

    pub fn revert(stack: &Stack) -> (Self, Vec<Question>) {
        Self::guardrails(stack, None)
    }

    pub fn stack(&self) -> &StackId {
        &self.stack
    }

    pub fn logical_id(&self) -> Option<&str> {
        self.logical_id.as_deref()
    }

    #[must_use]
    pub fn answer(&mut self, answer: Answer) -> Vec<Question> {
        if answer.ticket == self.ticket {
            self.template = Some(answer.reply);
        }
        Vec::new()
    }

    pub fn is_waiting(&self) -> bool {
        self.template.is_none()
    }

    #[must_use]
    pub fn keep(&mut self) -> Vec<Question> {
        self.ask(Ask::Keep)
    }

    #[must_use]
    pub fn close(&mut self) -> Vec<Question> {
        self.ask(Ask::Close)
    }

    pub fn sheet(&self, _: &Estate, _: View) -> Sheet {
        Sheet::new(self.stack.as_str())
    }

    fn ask(&self, ask: Ask) -> Vec<Question> {
        vec![Question { ticket: self.ticket, stack: self.stack.clone(), ask }]
    }
}

/// What to ask before [`Inquiry::revert`], which creates something in the account.
pub fn revert_question(stack: &Stack) -> String {
    let target = if stack.parent().is_some() { "the root stack of " } else { "" };
    format!(
        "Create a drift-aware change set on {target}{} in {}? It changes no resource, and is \
         deleted afterwards unless you keep it.",
        stack.name, stack.scope
    )
}
