//! Follows one write: to its resources, and through their checks.

use std::sync::Arc;

use futures_util::future::join_all;
use itertools::Itertools;

use super::Round;
use crate::assess::changes::{CallSubject, Mention};
use crate::catalog::calls;
use crate::engine::{detection, inspect};
use crate::model::{
    ChangeEvent, Channel, Event, Failure, Folded, LoggedWrite, ResourceId, Scope, StackId,
    WriteCall, WriteTarget,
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
        let is_by_service = matches!(call.channel, Channel::Service(_));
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
            if self.is_selected(&scope, name.as_deref()).await {
                report(target);
            }
            return;
        }
        if !is_by_service {
            report(WriteTarget::Searching);
        }
        match self.trace(&scope, &call, &subject).await {
            Ok(mentions) if !mentions.is_empty() => self.check_all(&call, mentions, report).await,
            Ok(_) if is_by_service => drop(self.emit(ChangeEvent::Folded(Folded::Routine, 1))),
            Ok(_) => report(WriteTarget::NoStack),
            Err(failure) => report(WriteTarget::Unknown(failure)),
        }
    }

    async fn check_all(
        &self,
        call: &Arc<WriteCall>,
        mentions: Vec<Mention>,
        report: impl Fn(WriteTarget),
    ) {
        let ids =
            |mentions: &[Mention]| mentions.iter().map(|mention| mention.id.clone()).collect_vec();
        let (holders, mentioned) = Mention::split(mentions);
        let (named, mut related) = (ids(&holders), ids(&mentioned));
        let target = |related: &[ResourceId], is_checked, failure| WriteTarget::Resources {
            named: named.clone(),
            related: related.to_vec(),
            is_checked,
            failure,
        };
        named.iter().for_each(|id| self.note_call(id, call, true));
        related.iter().for_each(|id| self.note_call(id, call, false));
        report(target(&related, false, None));
        join_all(named.iter().chain(&related).map(|id| self.check(id))).await;

        let mut failure = None;
        if calls::may_edit_attachment(call) {
            for holder in holders.iter().chain(&mentioned) {
                let known = [&named[..], &related].concat();
                let (attached, unread) = self.check_attachments(call, holder, &known).await;
                related.extend(attached);
                failure = failure.or(unread);
            }
        }
        report(target(&related, true, failure));
    }

    /// Returns the attachments that are not `known`, and why there may be more.
    async fn check_attachments(
        &self,
        call: &Arc<WriteCall>,
        holder: &Mention,
        known: &[ResourceId],
    ) -> (Vec<ResourceId>, Option<Failure>) {
        let Mention { id, resource_type, physical_id, .. } = holder;
        let search =
            inspect::attached_to(&self.context, id, resource_type, physical_id, self.started);
        let (mut attached, mut failure) = Box::pin(search).await;
        attached.retain(|id| !known.contains(id));
        let checks = attached.iter().map(async |id| {
            self.load(&id.stack).await?;
            self.note_call(id, call, false);
            self.check(id).await;
            Ok(())
        });
        failure = failure.or(join_all(checks).await.into_iter().find_map(Result::err));
        (attached, failure)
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

    async fn is_selected(&self, scope: &Scope, stack_name: Option<&str>) -> bool {
        if !self.context.settings.selection.narrows_stacks() {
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
