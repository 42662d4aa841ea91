//! Fills the WHO column: one search of CloudTrail at a time, for the findings in view.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::App;
use crate::fix;
use crate::model::inquiry::{AnswerBody, CloudTrailSearch, InquiryId, QuestionKind};
use crate::model::{Answer, Cause, FindingId, MatchStrength, Priority, Question, ResourceId};
use crate::tui::screen::Screen;

/// CloudTrail allows two calls a second, so none is spent on a list that is left at once.
const SEARCH_AFTER: SignedDuration = SignedDuration::from_millis(600);

#[derive(Default)]
pub struct AuthorSearches {
    start_at: Option<Timestamp>,
    running: Option<(Question, FindingId)>,
    searched: HashSet<ResourceId>,
    /// The accounts in which CloudTrail cannot be read.
    refused: HashSet<String>,
}

impl AuthorSearches {
    pub fn is_waiting(&self) -> bool {
        self.start_at.is_some()
    }

    pub fn is_searching(&self, resource: &ResourceId) -> bool {
        self.running.as_ref().is_some_and(|(_, id)| id.resource == *resource)
    }

    pub fn has_searched(&self, resource: &ResourceId) -> bool {
        self.searched.contains(resource)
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
            self.ask(vec![question]);
        }
    }

    /// A group is searched through its first member.
    fn next_author_search(&self) -> Option<(FindingId, CloudTrailSearch)> {
        let Screen::Findings(screen) = self.screen() else { return None };
        let rows = screen
            .list
            .window(self.geometry().rows)
            .filter_map(|(_, key)| self.overview.finding(key));
        let mut members = rows
            .filter(|row| self.is_connected() && !row.finding.is_folded())
            .filter_map(|row| row.members.first());
        members.find_map(|id| {
            let found = self.assessment.finding(id)?;
            let is_wanted = !self.authors.has_searched(&id.resource)
                && !self.authors.refused.contains(&*found.stack.scope.account)
                && !found.resource.is_remembered()
                && found
                    .finding
                    .author
                    .as_ref()
                    .is_none_or(|author| author.strength < MatchStrength::Explains);
            Some((id.clone(), is_wanted.then(|| fix::who_search(found.stack, found.resource))??))
        })
    }

    pub(super) fn answer_authors(&mut self, answer: &Answer) {
        let AnswerBody::CloudTrail { results, .. } = &answer.body else { return };
        let has_ended = |(question, _): &mut (Question, FindingId)| {
            results.finished && question.inquiry_id == answer.inquiry_id
        };
        let Some((_, id)) = self.authors.running.take_if(has_ended) else { return };
        if results
            .failure
            .as_ref()
            .is_some_and(|failure| matches!(failure.cause, Cause::Denied | Cause::NoMemberAccess))
        {
            self.authors
                .refused
                .extend(answer.stack.parts().map(|(scope, _)| scope.account.to_string()));
        }
        self.authors.searched.insert(id.resource);
    }

    /// `p`: the Changes tab with all that one person did, or again with everyone.
    pub(super) fn show_person(&mut self) {
        let person = match self.screen() {
            Screen::Changes(screen) if screen.person.is_some() => None,
            _ => self.focused_person(),
        };
        self.show_changes_tab();
        if let Screen::Changes(screen) = self.screen_mut() {
            screen.person = person;
        }
    }

    /// Who made the change that the cursor is on.
    pub(super) fn focused_person(&self) -> Option<String> {
        let author = match self.screen() {
            Screen::Changes(screen) => {
                let of_row = || {
                    Some(screen.selected(&self.overview)?.write.as_ref()?.principal.name.clone())
                };
                return screen.person.clone().or_else(of_row);
            }
            Screen::Findings(screen) => {
                self.overview.finding(screen.list.selected()?)?.authors.first()
            }
            Screen::Detail(screen) => screen.selected()?.author.as_ref(),
            Screen::Resources(screen) => self
                .assessment
                .resource(screen.list.selected()?)?
                .1
                .worst_finding()?
                .author
                .as_ref(),
            _ => None,
        };
        Some(author?.principal.name.clone())
    }
}
