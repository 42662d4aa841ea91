//! Finds who made the changes that are in view: one search of CloudTrail at a time.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::App;
use crate::fix;
use crate::model::inquiry::{AnswerBody, CloudTrailSearch, InquiryId, QuestionKind};
use crate::model::{Answer, Cause, FindingId, MatchStrength, Priority, Question, ResourceId};
use crate::text::page::Span;
use crate::tui::screen::Need;
use crate::tui::screen::changes::ChangesScreen;

/// CloudTrail allows two calls a second, so none is spent on a list that is left at once.
const SEARCH_AFTER: SignedDuration = SignedDuration::from_millis(600);

#[derive(Default)]
pub struct AuthorSearches {
    start_at: Option<Timestamp>,
    running: Option<(Question, FindingId)>,
    /// With what to say of a finding that the search did not explain.
    searched: HashMap<ResourceId, Span>,
    /// The same for the accounts in which CloudTrail cannot be read.
    refused: HashMap<String, Span>,
}

impl AuthorSearches {
    pub fn is_waiting(&self) -> bool {
        self.start_at.is_some()
    }

    pub fn is_searching(&self, resource: &ResourceId) -> bool {
        self.running.as_ref().is_some_and(|(_, id)| id.resource == *resource)
    }

    /// `None` until a search for it has ended, or has been refused in its account.
    pub fn why_no_author(&self, resource: &ResourceId) -> Option<&Span> {
        let refused = || self.refused.get(&*resource.stack.parts()?.0.account);
        self.searched.get(resource).or_else(refused)
    }
}

impl App {
    pub(super) fn search_authors(&mut self) {
        if let Some((question, _)) = self.authors.running.take_if(|(_, id)| {
            let author =
                self.assessment.finding(id).and_then(|found| found.finding.author.as_ref());
            author.is_some_and(|author| author.strength == MatchStrength::Explains)
        }) {
            self.ask(vec![Question { kind: QuestionKind::Close, ..question }]);
        }
        if self.authors.running.is_some() {
            return;
        }
        let Some((id, search)) = self.next_author_search() else {
            return self.authors.start_at = None;
        };
        let start_at = self
            .authors
            .start_at
            .get_or_insert(self.now.checked_add(SEARCH_AFTER).unwrap_or(self.now));
        if *start_at <= self.now {
            let kind =
                QuestionKind::CloudTrail(CloudTrailSearch { priority: Priority::Normal, ..search });
            let question =
                Question { inquiry_id: InquiryId::next(), stack: id.resource.stack.clone(), kind };
            self.authors.running = Some((question.clone(), id));
            self.invalidate_story();
            self.ask(vec![question]);
        }
    }

    /// The finding in the pane comes first. A group is searched through its first member.
    fn next_author_search(&self) -> Option<(FindingId, CloudTrailSearch)> {
        if !self.is_connected() {
            return None;
        }
        let in_pane =
            self.pane.resource.as_ref().and_then(|page| Some(page.selected()?.id.clone()));
        let needs = self.screen().needs_in_view(self.data(), self.geometry().rows);
        let mut wanted = in_pane.into_iter().chain(
            needs.into_iter().chain(self.hand_over_needs()).filter_map(|need| match need {
                Need::Author(id) => Some(id),
                _ => None,
            }),
        );
        wanted.find_map(|id| {
            let found = self.assessment.finding(&id)?;
            let author = found.finding.author.as_ref();
            let is_wanted = self.authors.why_no_author(&id.resource).is_none()
                && !found.finding.is_folded()
                && !found.resource.is_remembered()
                && author.is_none_or(|author| author.strength < MatchStrength::Explains);
            Some((id, is_wanted.then(|| fix::who_search(found.stack, found.resource))??))
        })
    }

    pub(super) fn answer_authors(&mut self, answer: &Answer) {
        let AnswerBody::CloudTrail { results, .. } = &answer.body else { return };
        let has_ended = |(question, _): &mut (Question, FindingId)| {
            results.finished && question.inquiry_id == answer.inquiry_id
        };
        let Some((_, id)) = self.authors.running.take_if(has_ended) else { return };
        let why = fix::why_no_author(results);
        let cause = results.failure.as_ref().map(|failure| failure.cause);
        if let (Some(Cause::Denied | Cause::NoMemberAccess), Some((scope, _))) =
            (cause, answer.stack.parts())
        {
            self.authors.refused.insert(scope.account.to_string(), why.clone());
        }
        self.authors.searched.insert(id.resource, why);
    }

    /// `p`: the Changes tab with all that one person did, or again with everyone.
    pub(super) fn show_person(&mut self) {
        let person = match self.screen().downcast::<ChangesScreen>() {
            Some(screen) if screen.person.is_some() => None,
            _ => self.screen().person(self.data()),
        };
        self.show_changes_tab();
        if let Some(screen) = self.screen_mut().downcast_mut::<ChangesScreen>() {
            screen.person = person;
        }
    }
}
