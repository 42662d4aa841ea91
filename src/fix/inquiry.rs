//! The state behind one page about a stack or resource: the questions sent, and the answers
//! received.

use std::collections::BTreeMap;
use std::mem;

use jiff::Timestamp;
use serde_json::Value;

use super::details::{FetchState, StackDetails};
use super::options::LastPatch;
use super::revert::RevertPreview;
use super::{PageContext, guardrails, options, who};
use crate::model::inquiry::{AnswerBody, ChangeSet, CloudTrailResults, InquiryId, QuestionKind};
use crate::model::{
    Answer, Assessment, Author, Cause, Failure, Finding, Question, Resource, ResourceId, Stack,
    StackId,
};
use crate::text::page::{Page, Span};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PageOptions {
    pub now: Timestamp,
    /// Show secrets in clear.
    pub reveal: bool,
    pub read_only: bool,
    /// The estate is a saved report, so no question is ever sent.
    pub offline: bool,
}

/// Makes no call itself. Its owner sends its questions to the engine and passes the answers to
/// [`Self::answer`].
#[derive(Clone, Debug)]
pub struct Inquiry {
    inquiry_id: InquiryId,
    stack: StackId,
    logical_id: Option<String>,
    topic: InquiryTopic,
    details: BTreeMap<StackId, StackDetails>,
    searches: BTreeMap<ResourceId, CloudTrailResults>,
    unanswered: usize,
    closed: bool,
}

#[derive(Clone, Debug)]
enum InquiryTopic {
    Who,
    WhoSummary,
    FixOptions(LastPatch),
    Guardrails,
    Revert(FetchState<Box<ChangeSet>>),
}

impl Inquiry {
    pub fn who(stack: &Stack, resource: &Resource) -> (Self, Vec<Question>) {
        Self::open(stack, Some(resource), InquiryTopic::Who, []).0.search(&[(stack, resource)])
    }

    /// For a resource's page: its calls, and its stack's template.
    pub fn resource(stack: &Stack, resource: &Resource) -> (Self, Vec<Question>) {
        let (mut inquiry, mut questions) = Self::who(stack, resource);
        questions.push(inquiry.question(&stack.id, QuestionKind::Template));
        inquiry.unanswered += 1;
        (inquiry, questions)
    }

    /// One summary of who changed many resources, which may be in many accounts.
    pub fn who_summary(targets: &[(&Stack, &Resource)]) -> (Self, Vec<Question>) {
        let no_stack = Stack::new(StackId::new(""));
        let first = targets.first().map_or(&no_stack, |(stack, _)| stack);
        Self::open(first, None, InquiryTopic::WhoSummary, []).0.search(targets)
    }

    pub fn fix_options(stack: &Stack, resource: &Resource) -> (Self, Vec<Question>) {
        Self::open(
            stack,
            Some(resource),
            InquiryTopic::FixOptions(LastPatch::default()),
            [QuestionKind::Template],
        )
    }

    pub fn guardrails(stack: &Stack, resource: Option<&Resource>) -> (Self, Vec<Question>) {
        let kinds = [
            QuestionKind::Settings,
            QuestionKind::Policy,
            QuestionKind::Template,
            QuestionKind::Events,
        ];
        Self::open(stack, resource, InquiryTopic::Guardrails, kinds)
    }

    /// Creates a change set, so put [`revert_question`](super::revert_question) to the user first.
    pub fn revert(stack: &Stack) -> (Self, Vec<Question>) {
        Self::revert_with_template(stack, None)
    }

    /// `template` is the user's copy of the root stack's template.
    pub fn revert_with_template(stack: &Stack, template: Option<String>) -> (Self, Vec<Question>) {
        let preview =
            stack.stack_set_name().is_none().then_some(QuestionKind::Preview { template });
        Self::open(stack, None, InquiryTopic::Revert(FetchState::Pending), preview)
    }

    pub fn stack(&self) -> &StackId {
        &self.stack
    }

    pub fn logical_id(&self) -> Option<&str> {
        self.logical_id.as_deref()
    }

    pub fn is_waiting(&self) -> bool {
        self.unanswered > 0
    }

    /// Stores an answer that belongs to this inquiry, and returns any follow-up questions.
    #[must_use]
    pub fn answer(&mut self, answer: Answer) -> Vec<Question> {
        if answer.inquiry_id != self.inquiry_id || self.closed {
            return Vec::new();
        }
        let is_extra = matches!(
            &answer.body,
            AnswerBody::CloudTrail { results: CloudTrailResults { finished: false, .. }, .. }
                | AnswerBody::CreatingChangeSet(_)
                | AnswerBody::ChangeSetDeleted(_)
        );
        if !is_extra {
            self.unanswered = self.unanswered.saturating_sub(1);
        }
        let details = self.details.entry(answer.stack.clone()).or_default();
        match answer.body {
            AnswerBody::Template(body) => details.set_template(body),
            AnswerBody::Settings(settings) => details.settings = settings.into(),
            AnswerBody::Policy(policy) => details.policy = policy.into(),
            AnswerBody::Events(events) => details.events = events.into(),
            AnswerBody::CloudTrail { logical_id, results } => {
                self.searches.insert(ResourceId { stack: answer.stack, logical_id }, results);
            }
            AnswerBody::Preview(change_set) => {
                let stacks = change_set.iter().flat_map(|change_set| &change_set.stacks);
                let guardrails = stacks.flat_map(|plan| {
                    [QuestionKind::Policy, QuestionKind::Template]
                        .map(|kind| self.question(&plan.stack, kind))
                });
                let guardrails: Vec<_> = guardrails.collect();
                self.unanswered += guardrails.len();
                self.topic = InquiryTopic::Revert(change_set.into());
                return guardrails;
            }
            AnswerBody::CreatingChangeSet(_) | AnswerBody::ChangeSetDeleted(_) => {}
        }
        Vec::new()
    }

    /// Keeps the change set, if there is one that can be executed.
    #[must_use]
    pub fn keep(&mut self) -> Vec<Question> {
        let keepable = self.change_set().is_some_and(|change_set| !change_set.stacks.is_empty());
        Vec::from_iter(keepable.then(|| self.question(&self.stack, QuestionKind::Keep)))
    }

    /// Stops a search, and deletes a change set that was not kept, even one still being created.
    #[must_use]
    pub fn close(&mut self) -> Vec<Question> {
        let was_waiting = mem::take(&mut self.unanswered) > 0;
        let needed = was_waiting || matches!(self.topic, InquiryTopic::Revert(_));
        let is_first = !mem::replace(&mut self.closed, true);
        Vec::from_iter(
            (needed && is_first).then(|| self.question(&self.stack, QuestionKind::Close)),
        )
    }

    /// Why the search or the change set failed, if it did.
    pub fn failure(&self) -> Option<&Failure> {
        match &self.topic {
            InquiryTopic::Who | InquiryTopic::WhoSummary => {
                self.searches.values().find_map(|it| it.failure.as_ref())
            }
            InquiryTopic::Revert(change_set) => change_set.failure(),
            InquiryTopic::FixOptions(_) | InquiryTopic::Guardrails => None,
        }
    }

    pub fn change_set(&self) -> Option<&ChangeSet> {
        match &self.topic {
            InquiryTopic::Revert(change_set) => change_set.known().map(|it| &**it),
            _ => None,
        }
    }

    pub fn page(&self, assessment: &Assessment, view: PageOptions) -> Page {
        let unknown = Stack::new(self.stack.clone());
        let stack = assessment.stack(&self.stack).unwrap_or(&unknown);
        let context = &PageContext { assessment, stack, view };
        let awaited = StackDetails::default();
        let details = self.details.get(&self.stack).unwrap_or(&awaited);
        let resource = self.logical_id().and_then(|logical_id| stack.resource(logical_id));
        match (&self.topic, resource) {
            (InquiryTopic::Who, _)
                if let Some((_, resource, trail)) = self.searched(assessment).next() =>
            {
                who::page(context, resource, trail)
            }
            (InquiryTopic::WhoSummary, _) if view.offline => {
                let mut page = Page::new("Who changed them?");
                page.unknown("A saved report holds no CloudTrail events.");
                page
            }
            (InquiryTopic::WhoSummary, _) => who::summary(
                &Vec::from_iter(self.searched(assessment)),
                self.searches.len(),
                view.now,
            ),
            (InquiryTopic::FixOptions(last), Some(resource)) => {
                options::page(context, resource, details, last)
            }
            (InquiryTopic::Guardrails, resource) => guardrails::page(context, resource, details),
            (InquiryTopic::Revert(change_set), _) => {
                RevertPreview { context, change_set, details: &self.details }.page()
            }
            (InquiryTopic::Who | InquiryTopic::FixOptions(_), _) => {
                let mut page = Page::new(self.logical_id().unwrap_or_default());
                page.unknown(format!("It is no longer part of {}.", stack.name));
                page
            }
        }
    }

    /// The call that matches the finding best, of those found so far.
    pub fn author(&self, assessment: &Assessment, finding: &Finding) -> Option<Author> {
        let (stack, resource) = assessment.resource(&finding.id.resource)?;
        let finding = resource.findings.iter().find(|own| own.id == finding.id)?;
        who::author((stack, resource, self.searches.get(&finding.id.resource)?), finding)
    }

    pub fn why_no_author(&self) -> Span {
        who::why_no_author(self.searches.values().next().unwrap_or(&CloudTrailResults::default()))
    }

    pub fn recent_writes(&self) -> Vec<Span> {
        self.searches.values().flat_map(who::recent_writes).collect()
    }

    pub fn not_compared(&self, resource: &Resource) -> Span {
        let template = self.details.get(&self.stack).map(|details| &details.template);
        guardrails::not_compared(resource, template)
    }

    /// Adds the resource's text in its template, or why that is not known.
    pub fn add_definition(&self, page: &mut Page, view: PageOptions) {
        let awaited = StackDetails::default();
        let details = self.details.get(&self.stack).unwrap_or(&awaited);
        let Some(template) = details.template.or_explain(page, "the template", view) else {
            return;
        };
        match template.definition(self.logical_id().unwrap_or_default(), view.reveal) {
            Some(definition) => page.code(&definition),
            None => page.unknown("It is not in the template: a transform or a module creates it."),
        };
    }

    pub fn who_json(&self, assessment: &Assessment, view: PageOptions) -> Option<Value> {
        let (stack, resource, trail) = self.searched(assessment).next()?;
        Some(who::json(&PageContext { assessment, stack, view }, resource, trail))
    }

    fn searched<'a>(
        &'a self,
        assessment: &'a Assessment,
    ) -> impl Iterator<Item = who::SearchedResource<'a>> {
        self.searches.iter().filter_map(|(id, trail)| {
            let (stack, resource) = assessment.resource(id)?;
            Some((stack, resource, trail))
        })
    }

    fn search(mut self, targets: &[(&Stack, &Resource)]) -> (Self, Vec<Question>) {
        let mut questions = Vec::new();
        for (stack, resource) in targets {
            let mut results = CloudTrailResults::default();
            if let Some(search) = who::search(stack, resource) {
                questions.push(self.question(&stack.id, QuestionKind::CloudTrail(search)));
            } else {
                let message = "It has no physical id, so no call can name it.";
                results.finished = true;
                results.failure = Some(Failure::new(Cause::Unsupported, message));
            }
            self.searches.insert(ResourceId::of(stack, resource), results);
        }
        (Self { unanswered: questions.len(), ..self }, questions)
    }

    fn open(
        stack: &Stack,
        resource: Option<&Resource>,
        topic: InquiryTopic,
        kinds: impl IntoIterator<Item = QuestionKind>,
    ) -> (Self, Vec<Question>) {
        let inquiry = Self {
            inquiry_id: InquiryId::next(),
            stack: stack.id.clone(),
            logical_id: resource.map(|resource| resource.logical_id.clone()),
            topic,
            details: BTreeMap::new(),
            searches: BTreeMap::new(),
            unanswered: 0,
            closed: false,
        };
        let questions: Vec<_> =
            kinds.into_iter().map(|it| inquiry.question(&stack.id, it)).collect();
        (Self { unanswered: questions.len(), ..inquiry }, questions)
    }

    fn question(&self, stack: &StackId, kind: QuestionKind) -> Question {
        Question { inquiry_id: self.inquiry_id, stack: stack.clone(), kind }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fix::fixture::{self, drifted};
    use crate::model::Cause;
    use crate::model::inquiry::{ChangeAction, PropertyChange, ResourceChange, StackChanges};
    use crate::text::page::PageAction;

    fn assessment() -> Assessment {
        delayed(50)
    }

    fn delayed(live: u8) -> Assessment {
        let delay = |seconds| json!({ "DelaySeconds": seconds });
        fixture::assessment([drifted("AWS::SQS::Queue", "orders", delay(5), delay(live))])
    }

    fn reply(question: &Question, reply: AnswerBody) -> Answer {
        Answer { inquiry_id: question.inquiry_id, stack: question.stack.clone(), body: reply }
    }

    fn previewing(changes: Vec<ResourceChange>, unread: Vec<(String, Failure)>) -> String {
        let assessment = assessment();
        let (mut inquiry, asked) = Inquiry::revert(fixture::stack(&assessment));
        let plan =
            StackChanges { stack: inquiry.stack.clone(), changes, hooks: Ok(Vec::new()), unread };
        let change_set = ChangeSet {
            arn: "arn:change-set".to_owned(),
            stacks: vec![plan],
            template_differs: false,
        };
        let follow_ups =
            inquiry.answer(reply(&asked[0], AnswerBody::Preview(Ok(Box::new(change_set)))));
        assert!(follow_ups.len() == 2 && inquiry.is_waiting());
        inquiry.page(&assessment, fixture::view()).to_text(300)
    }

    fn change(
        logical_id: &str,
        action: ChangeAction,
        properties: Vec<PropertyChange>,
    ) -> ResourceChange {
        ResourceChange {
            logical_id: logical_id.to_owned(),
            resource_type: "AWS::S3::Bucket".to_owned(),
            action,
            policy_action: None,
            properties,
            ignored: Vec::new(),
            nested: None,
        }
    }

    #[test]
    fn the_answer_to_an_earlier_inquiry_is_not_taken_for_its_own() {
        let assessment = assessment();
        let (mut earlier, asked) = Inquiry::revert(fixture::stack(&assessment));
        assert_eq!(earlier.close()[0].kind, QuestionKind::Close);
        let (mut later, _) = Inquiry::revert(fixture::stack(&assessment));
        let stale = AnswerBody::Preview(Err(Failure::new(Cause::Other, "stale")));
        assert!(later.answer(reply(&asked[0], stale)).is_empty());
        assert!(later.is_waiting() && later.failure().is_none() && later.keep().is_empty());
    }

    #[test]
    fn what_cannot_be_done_here_is_not_offered() {
        let assessment = assessment();
        let stack = fixture::stack(&assessment);
        let (inquiry, _) = Inquiry::fix_options(stack, &stack.resources[0]);
        let offers = |view| {
            let page = inquiry.page(&assessment, view);
            assert!(matches!(page.actions()[0], PageAction::Copy(_)));
            [PageAction::Watch, PageAction::PreviewRevert].map(|it| page.actions().contains(&&it))
        };
        assert_eq!(offers(fixture::view()), [true; 2]);
        assert_eq!(offers(PageOptions { read_only: true, ..fixture::view() }), [false; 2]);
        assert_eq!(offers(PageOptions { offline: true, ..fixture::view() }), [false; 2]);
    }

    #[test]
    fn the_patch_follows_the_latest_check() {
        let first = assessment();
        let stack = fixture::stack(&first);
        let (mut inquiry, asked) = Inquiry::fix_options(stack, &stack.resources[0]);
        let template = "Resources: {It: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: 5}}}";
        assert!(
            inquiry
                .answer(reply(&asked[0], AnswerBody::Template(Ok(template.to_owned()))))
                .is_empty()
        );
        let page = |assessment| inquiry.page(assessment, fixture::view()).to_text(300);
        assert!(page(&first).contains("{DelaySeconds: 50}"));
        assert!(page(&delayed(77)).contains("{DelaySeconds: 77}"));
    }

    #[test]
    fn nothing_that_is_copied_holds_a_secret_even_while_they_are_revealed() {
        let properties = |timeout: u8, password: &str| json!({ "Timeout": timeout, "Environment": { "Variables": { "DB_PASSWORD": password } } });
        let (kind, deployed) = ("AWS::Lambda::Function", properties(3, "hunter2"));
        let template = json!({ "Resources": { "It": { "Type": kind, "Properties": deployed } } });
        for resource in [
            drifted(kind, "f", deployed.clone(), properties(9, "hunter3")),
            fixture::deleted(kind, "f"),
        ] {
            let assessment = fixture::assessment([resource]);
            let stack = fixture::stack(&assessment);
            let (mut inquiry, asked) = Inquiry::fix_options(stack, &stack.resources[0]);
            assert!(
                inquiry
                    .answer(reply(&asked[0], AnswerBody::Template(Ok(format!("{template:#}")))))
                    .is_empty()
            );
            let page = inquiry.page(&assessment, PageOptions { reveal: true, ..fixture::view() });
            let copied = format!("{:?}", page.actions());
            assert!(copied.contains("Timeout") && !copied.contains("hunter"), "{copied}");
        }
    }

    #[test]
    fn a_preview_is_never_called_safe_while_part_of_it_is_unknown() {
        let unread = vec![("Database".to_owned(), Failure::new(Cause::Denied, "Denied."))];
        let partial = previewing(Vec::new(), unread);
        assert!(
            partial.contains("in Database is not known")
                && partial.contains("may replace or delete")
        );
        assert!(partial.contains("not in the change set"), "{partial}");

        let changes = [
            ("A", ChangeAction::Modify),
            ("B", ChangeAction::Undetermined),
            ("C", ChangeAction::Delete),
        ];
        let page =
            previewing(changes.map(|(id, it)| change(id, it, Vec::new())).into(), Vec::new());
        let order = ["may DESTROY 2", "DELETES C", "its data may be lost", "CANNOT SAY", "~ A"];
        assert!(order.map(|text| page.find(text).expect(&page)).is_sorted(), "{page}");
    }

    #[test]
    fn a_value_whose_name_is_not_known_is_masked() {
        let property = PropertyChange {
            path: "/ContainerDefinitions/0/Environment/1/Value".into(),
            before: Some("hunter2".to_owned()),
            ..PropertyChange::default()
        };
        let page =
            previewing(vec![change("Task", ChangeAction::Modify, vec![property])], Vec::new());
        assert!(page.contains("/Value  <masked> → (absent)"), "{page}");
    }
}
