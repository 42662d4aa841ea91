//! Finds the resources that a call names, with as few calls to CloudFormation as certainty allows.

use futures_util::future::{join_all, try_join_all};
use futures_util::{StreamExt, stream};
use itertools::Itertools;

use super::inventories::Knowledge;
use super::{Round, priority};
use crate::assess::changes::{CallSubject, Mention};
use crate::aws::{PriorityLevel, WorkPriority};
use crate::catalog::reference::ResourceReference;
use crate::catalog::trail;
use crate::engine::load;
use crate::model::{Cause, Channel, Event, Failure, Scope, StackId, WriteCall};

/// Up to this many stacks are all read, since that is quick and certain.
const FEW_STACKS: usize = 50;
const STACKS_READ_AT_ONCE: usize = 16;

impl Round {
    /// Empty if no stack in scope has any of them.
    pub(super) async fn trace(
        &self,
        logged_in: &Scope,
        call: &WriteCall,
        subject: &CallSubject,
    ) -> Result<Vec<Mention>, Failure> {
        let mentions = match subject.names_nothing() {
            true => Vec::new(),
            false => self.search(logged_in, call, subject).await?,
        };
        if mentions.is_empty() && subject.hides_resource {
            let message = "CloudTrail's record does not say which resource it changed. Run a scan.";
            return Err(Failure::new(Cause::Unsupported, message));
        }
        Ok(mentions)
    }

    /// Fails if the call may have changed a child that is in another stack than its parent. That can
    /// happen for the types whose id is in no call.
    pub(super) async fn rule_out_other_stacks(
        &self,
        logged_in: &Scope,
        call: &WriteCall,
        mentions: &[Mention],
    ) -> Result<(), Failure> {
        let Some(kind) = Mention::missing_type(call, mentions) else { return Ok(()) };
        let (stacks, unlisted) = self.stacks_in(&self.scopes_of(logged_in, call).await).await?;
        let failure = self.list_all(self.known_less_than(Knowledge::Remembered, &stacks)).await;
        let Some(stack) = self.context.changes.inventories.first_with_type(&stacks, kind) else {
            return failure.or(unlisted).map_or(Ok(()), Err);
        };
        let message = format!(
            "It may have changed an {kind}, and does not say which. The stack {} has one. Run a scan.",
            stack.name()
        );
        Err(Failure::new(Cause::Unsupported, message))
    }

    async fn search(
        &self,
        logged_in: &Scope,
        call: &WriteCall,
        subject: &CallSubject,
    ) -> Result<Vec<Mention>, Failure> {
        let scopes = self.scopes_of(logged_in, call).await;
        let (stacks, unlisted) = self.stacks_in(&scopes).await?;
        let mut mentions = self.mentions(subject, &scopes).await?;
        // A program can make hundreds of writes, which must not hold up a person's.
        let urgency = match call.channel {
            Channel::Console | Channel::Cli => priority(),
            _ => WorkPriority::new(PriorityLevel::Normal),
        };
        let mut is_answered = true;
        if unlisted.is_some() || !self.known_less_than(Knowledge::Read, &stacks).is_empty() {
            for reference in &subject.references {
                let is_known =
                    |mentions: &[Mention]| mentions.iter().any(|found| found.has(reference));
                if is_known(&mentions) {
                    continue;
                }
                match self.ask_for(reference, &scopes, &urgency).await {
                    Ok(false) => continue,
                    Ok(true) => mentions = self.mentions(subject, &scopes).await?,
                    Err(_) => {}
                }
                // CloudFormation names only one stack, and another may have the same name.
                is_answered &= is_known(&mentions);
            }
        }
        if is_answered && subject.is_found(&mentions) {
            return Ok(mentions);
        }
        let is_certain =
            is_answered && subject.has_physical_ids() && !subject.references.is_empty();
        let unread = match self.known_less_than(Knowledge::Read, &stacks) {
            few if few.len() <= FEW_STACKS => few,
            _ if is_certain => Vec::new(),
            _ => self.known_less_than(Knowledge::Remembered, &stacks),
        };
        let failure = self.list_all(unread).await;
        let mentions = self.mentions(subject, &scopes).await?;
        let is_found = match is_answered {
            true => subject.is_found(&mentions),
            false => subject.is_all_among(&mentions),
        };
        match failure.or(unlisted) {
            Some(Failure { cause, message }) if !is_found => {
                Err(Failure::new(cause, format!("The search for its stack failed. {message}")))
            }
            _ => Ok(mentions),
        }
    }

    /// Those in which a stack can have what the call changed.
    pub(super) async fn scopes_of(&self, logged_in: &Scope, call: &WriteCall) -> Vec<Scope> {
        let is_global = trail::is_global_service(&call.service);
        let is_reached =
            |scope: &&Scope| *scope == logged_in || is_global && scope.account == logged_in.account;
        self.context.listed_scopes().await.iter().filter(is_reached).cloned().sorted().collect()
    }

    /// The selected stacks, and why there may be more.
    pub(super) async fn stacks_in(
        &self,
        scopes: &[Scope],
    ) -> Result<(Vec<StackId>, Option<Failure>), Failure> {
        let (mut stacks, mut failure) = (Vec::new(), None);
        for scope in scopes {
            let scheduler = self.context.scheduler_in(scope.clone(), None).await?;
            stacks.extend(scheduler.listed.lock().iter().cloned());
            failure = failure.or(scheduler.listing_failure.lock().clone());
        }
        Ok((stacks, failure))
    }

    fn known_less_than(&self, least: Knowledge, stacks: &[StackId]) -> Vec<StackId> {
        let is_less = |stack: &&StackId| self.knowledge_of(stack) < least;
        stacks.iter().filter(is_less).cloned().collect()
    }

    fn knowledge_of(&self, stack: &StackId) -> Knowledge {
        self.context.changes.inventories.knowledge_of(stack, self.context.listing(stack).as_ref())
    }

    /// What the known inventories have. Each stack that they point to is read before it counts.
    async fn mentions(
        &self,
        subject: &CallSubject,
        scopes: &[Scope],
    ) -> Result<Vec<Mention>, Failure> {
        let (inventories, mut loaded) = (&self.context.changes.inventories, Vec::new());
        loop {
            let mentions = inventories
                .mentions(subject, scopes, |stack| self.context.listing(stack).is_some());
            let stacks = mentions.iter().map(|mention| mention.id.stack.clone()).dedup();
            let is_doubtful = |stack: &StackId| {
                !loaded.contains(stack) && self.knowledge_of(stack) < Knowledge::Loaded
            };
            let doubtful = stacks.filter(is_doubtful).collect_vec();
            if doubtful.is_empty() {
                return Ok(mentions);
            }
            try_join_all(doubtful.iter().map(|stack| self.load(stack))).await?;
            loaded.extend(doubtful);
        }
    }

    /// Asks CloudFormation, and loads the stacks that it names. Returns whether it named any.
    async fn ask_for(
        &self,
        reference: &ResourceReference,
        scopes: &[Scope],
        priority: &WorkPriority,
    ) -> Result<bool, Failure> {
        let scopes = scopes.iter().filter(|scope| reference.can_be_in(scope));
        let questions = scopes.cartesian_product(&reference.ids).map(|(scope, id)| {
            let ask = Box::pin(async {
                self.count_calls(scope, 1).await;
                let scheduler = self.context.scheduler_in(scope.clone(), None).await?;
                scheduler.client(priority).stack_of_resource(id).await
            });
            self.owners.get((scope.clone(), id.clone()), self.started, |_| true, ask)
        });
        let answers = join_all(questions.collect_vec()).await;
        let stacks: Vec<_> = answers.into_iter().flatten_ok().try_collect()?;
        let is_narrowed = self.context.settings.selection.narrows_stacks();
        let selected =
            stacks.iter().filter(|stack| !is_narrowed || self.context.listing(stack).is_some());
        try_join_all(selected.map(|stack| self.load(stack)).collect_vec()).await?;
        Ok(!stacks.is_empty())
    }

    /// Reads the stack's resources and last results, unless that has been done since its deployment.
    pub(super) async fn load(&self, stack: &StackId) -> Result<(), Failure> {
        let load = Box::pin(async {
            if self.knowledge_of(stack) == Knowledge::Loaded {
                return Ok(());
            }

            // Ahead of the questions about other writes.
            let first = WorkPriority::new(PriorityLevel::Interactive);
            let event = load::and_search_owners(self.context.clone(), stack.clone(), first).await;
            let result = match &event {
                Event::Loaded(_, Err(failure)) => Err(failure.clone()),
                _ => Ok(()),
            };
            self.context.emit(event);
            result
        });
        self.loads.get((stack.clone(), true), self.started, |_| true, load).await
    }

    /// Returns the first failure.
    async fn list_all(&self, stacks: Vec<StackId>) -> Option<Failure> {
        let reads = stream::iter(stacks).map(|stack| self.list_resources(stack));
        let results: Vec<_> = reads.buffer_unordered(STACKS_READ_AT_ONCE).collect().await;
        results.into_iter().find_map(Result::err)
    }

    async fn list_resources(&self, stack: StackId) -> Result<(), Failure> {
        let list = Box::pin(async {
            let (scheduler, listing) =
                (self.context.scheduler(&stack).await?, self.context.listing(&stack));
            let level =
                if self.is_refresh { PriorityLevel::Background } else { PriorityLevel::Prefetch };
            let (resources, _) =
                scheduler.client(&WorkPriority::new(level)).inventory(&stack).await?;
            self.context.changes.inventories.note(&stack, listing, &resources, Knowledge::Read);
            Ok(())
        });
        self.loads.get((stack.clone(), false), self.started, |_| true, list).await
    }
}
