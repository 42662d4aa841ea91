//! Follows one write: to its resources, and through their checks.

use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;

use super::Round;
use crate::assess::changes::{CallSubject, Mention};
use crate::catalog::calls;
use crate::engine::{detection, inspect};
use crate::model::{
    ChangeEvent, Event, Failure, Folded, LoggedWrite, ResourceId, Scope, StackId, WriteCall,
    WriteTarget, wildcard,
};

/// About how many calls to CloudFormation the check of one resource takes.
const CALLS_PER_CHECK: u32 = 8;

impl Round {
    pub(super) async fn follow(
        self: Arc<Self>,
        scope: Scope,
        call: Arc<WriteCall>,
        subject: CallSubject,
    ) {
        let is_by_service = call.is_by_service();
        let report = |target| {
            self.emit(ChangeEvent::Write(Arc::new(LoggedWrite {
                id: call.id.clone(),
                at: call.at,
                scope: scope.clone(),
                service: call.service.clone(),
                event_name: call.name.clone(),
                principal: call.principal.clone(),
                origin: call.origin(),
                is_by_service,
                target,
            })));
        };
        let name = named_stack(&call);
        let of_stack = match calls::is_deployment(&call) {
            true => Some(WriteTarget::Deployment(name.clone())),
            false => name.clone().map(WriteTarget::StackSetting),
        };
        if let Some(target) = of_stack {
            if self.is_selected(&scope, &call, name.as_deref()).await {
                report(target);
            }
            return;
        }
        if !is_by_service {
            report(WriteTarget::Searching);
        }
        let mentions = match self.trace(&scope, &call, &subject).await {
            Ok(mentions) => mentions,
            Err(failure) => return report(WriteTarget::Unknown(failure)),
        };
        let (named, mut related) = Mention::split(&mentions);
        let target = |related: &[ResourceId], is_checked, failure| WriteTarget::Resources {
            named: named.clone(),
            related: related.to_vec(),
            is_checked,
            failure,
        };
        if !named.is_empty() {
            named.iter().for_each(|id| self.note_call(id, &call, true));
            related.iter().for_each(|id| self.note_call(id, &call, false));
            report(target(&related, false, None));
            join_all(named.iter().chain(&related).map(|id| self.check(id))).await;
        }

        let (mut attached, unread) = self.attachments(&scope, &call, &subject, &mentions).await;
        attached.retain(|id| !named.contains(id) && !related.contains(id));
        let checks = attached.iter().map(async |id| {
            self.load(&id.stack).await?;
            self.note_call(id, &call, false);
            self.check(id).await;
            Ok(())
        });
        let failure = unread.or(join_all(checks).await.into_iter().find_map(Result::err));
        let failure = failure.or(self.rule_out_other_stacks(&scope, &call, &mentions).await.err());
        related.extend(attached);
        match failure {
            _ if !named.is_empty() || !related.is_empty() => {
                report(target(&related, true, failure))
            }
            Some(failure) => report(WriteTarget::Unknown(failure)),
            None if is_by_service => drop(self.emit(ChangeEvent::Folded(Folded::Routine, 1))),
            None => report(WriteTarget::NoStack),
        }
    }

    /// The policies, rules and routes that the call can have edited, and why there may be more. A
    /// stack can declare one on a role or the like that is in no stack.
    async fn attachments(
        &self,
        logged_in: &Scope,
        call: &WriteCall,
        subject: &CallSubject,
        mentions: &[Mention],
    ) -> (Vec<ResourceId>, Option<Failure>) {
        if !calls::may_edit_attachment(call) {
            return (Vec::new(), None);
        }
        let any_stack = match mentions.first() {
            Some(mention) => Some(mention.id.stack.clone()),
            None => match self.stacks_in(&self.scopes_of(logged_in, call).await).await {
                Ok((stacks, _)) => stacks.into_iter().min(),
                Err(failure) => return (Vec::new(), Some(failure)),
            },
        };
        let holders = any_stack.map_or(Vec::new(), |stack| subject.holders(mentions, &stack));
        let (mut attached, mut failure) = (Vec::new(), None);
        for holder in &holders {
            let (found, unread) =
                Box::pin(inspect::attached_to(&self.context, holder, self.started)).await;
            attached.extend(found);
            failure = failure.or(unread);
        }
        (attached.into_iter().unique().collect(), failure)
    }

    fn note_call(&self, id: &ResourceId, call: &Arc<WriteCall>, acts_on_it: bool) {
        if acts_on_it {
            let mut last_writes = self.context.changes.last_writes.lock();
            let last = last_writes.entry(id.clone()).or_insert(call.at);
            *last = call.at.max(*last);
        }
        self.context.emit(Event::Named { resource: id.clone(), call: call.clone(), acts_on_it });
    }

    async fn check(&self, id: &ResourceId) {
        let check = Box::pin(async {
            let _slot = self.context.changes.check_slots.acquire().await;
            let ResourceId { stack, logical_id } = id.clone();
            let (scope, _) = stack.parts().unwrap_or_default();
            self.count_calls(&scope, CALLS_PER_CHECK).await;
            self.context.emit(detection::recheck(self.context.clone(), stack, logical_id).await);
        });
        self.checks.get(id.clone(), self.started, |()| true, check).await;
    }

    async fn is_selected(&self, scope: &Scope, call: &WriteCall, stack_name: Option<&str>) -> bool {
        let selection = &self.context.settings.selection;
        // A deleted stack is not listed, and its tags are not known.
        let may_have_matched = |name: &str| {
            let mut patterns = selection.stacks.iter();
            selection.stacks.is_empty()
                || patterns.any(|pattern| wildcard::matches(StackId::new(&**pattern).name(), name))
        };
        if !selection.narrows_stacks()
            || call.name == "DeleteStack" && stack_name.is_some_and(may_have_matched)
        {
            return true;
        }
        self.context.listed_scopes().await;
        let listed = self.stacks_in(std::slice::from_ref(scope)).await;
        listed
            .map_or(true, |(stacks, _)| stacks.iter().any(|stack| Some(stack.name()) == stack_name))
    }
}

/// The name of the stack or StackSet that a call to CloudFormation is about.
fn named_stack(call: &WriteCall) -> Option<String> {
    let given = call.request["stackName"].as_str().or(call.request["stackSetName"].as_str())?;
    (call.service == "cloudformation").then(|| StackId::new(given).name().to_owned())
}
