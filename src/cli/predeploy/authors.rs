//! Asks CloudTrail who made the changes that are at risk. No result of it changes the exit code.

use std::time::Duration;

use itertools::Itertools;
use tokio::time::timeout;

use crate::assess::changes::authors::mark_authors;
use crate::engine::{self, Engine, Events};
use crate::fix;
use crate::model::inquiry::{AnswerBody, InquiryId, QuestionKind};
use crate::model::{Answer, Assessment, Estate, Event, Finding, Question, Request};

/// CloudTrail allows two calls a second, and a pull request is waiting.
const LONGEST_SEARCH: Duration = Duration::from_secs(60);

pub async fn find(
    engine: &Engine,
    events: &mut Events,
    estate: &mut Estate,
    assessment: &mut Assessment,
) {
    let (inquiry_id, mut waiting) = (InquiryId::next(), 0_usize);
    for stack in assessment.existing_stacks() {
        let at_risk = stack
            .resources
            .iter()
            .filter(|resource| resource.findings.iter().any(Finding::is_at_risk));
        for search in at_risk.filter_map(|resource| fix::who_search(stack, resource)) {
            engine.send(Request::Ask(Question {
                inquiry_id,
                stack: stack.id.clone(),
                kind: QuestionKind::CloudTrail(search),
            }));
            waiting += 1;
        }
    }
    if waiting == 0 {
        return;
    }
    let mut failures = Vec::new();
    let count_answer = |event: &Event| {
        let Event::Answered(Answer { body: AnswerBody::CloudTrail { results, .. }, .. }) = event
        else {
            return None;
        };
        if results.finished {
            failures.extend(results.failure.clone());
            waiting = waiting.saturating_sub(1);
        }
        (waiting == 0).then_some(())
    };
    let searching = engine::run_until(std::future::pending(), events, estate, count_answer);
    if timeout(LONGEST_SEARCH, searching).await.is_err() {
        assessment.notes.push("The search of CloudTrail was cut short after a minute. `cfndrift who` searches for one resource.".to_owned());
    }
    let failures =
        failures.iter().map(|failure| format!("It is not known who made a change. {failure}"));
    assessment.notes.extend(failures.unique());
    for stack in assessment.stacks.values_mut() {
        mark_authors(stack, estate.calls.get(&stack.id));
    }
}
