//! Makes a resource's live reads, and rules out a deployment as the cause of what they show.

use std::sync::Arc;

use futures_util::future::join_all;
use jiff::Timestamp;

use super::cache::Moment;
use super::{Inspector, Siblings};
use crate::assess::live::{LiveComparison, compare, targets};
use crate::catalog::live;
use crate::model::live::{LiveRead, LiveReply};
use crate::model::{Cause, Declaration, Failure, LiveObservation, LiveReplies, ObservedResource};

/// Why a stack's declarations cannot be compared with its resources.
pub(super) enum Deployed {
    UnderWay,
    /// A deployment has ended since the check was asked for.
    Finished,
    /// The stack could not be read.
    Unknown(Failure),
}

impl Inspector<'_> {
    /// The comparison only says what to ask next. The assessment makes its own.
    pub(super) async fn read(
        &self,
        resource: &ObservedResource,
        siblings: &Siblings,
    ) -> Option<(LiveObservation, LiveComparison)> {
        let (declared, read_at) = (siblings.declared.get(resource)?, self.context.now());
        let replies = self.replies(&declared, self.inspection.ticket.since).await;
        let created_at = self.created_at(&declared, resource.updated_at, &replies).await;
        let others = match live::is_concerned_by_others(&declared.resource_type) {
            true => siblings.index.possibly_on(&targets(&declared, Some(&replies))),
            false => Vec::new(),
        };
        let mut observation = LiveObservation {
            deployed_at: resource.updated_at,
            declarations_failure: siblings.declared.failure.clone(),
            created_at,
            ..LiveObservation::new(declared, read_at, Ok(replies))
        };
        observation.owners.declarations = others;
        let comparison = compare(&observation, resource.record.as_deref(), &[]);
        Some((observation, comparison))
    }

    /// Asks for the stack again if any reply or record differs.
    pub(super) async fn confirm(
        &self,
        observations: &mut [(LiveObservation, LiveComparison)],
    ) -> Result<(), Deployed> {
        let has_drift = self.inspection.chosen().any(|resource| resource.status().is_drift());
        let differs = |(_, comparison): &(_, LiveComparison)| has_drift || comparison.differs();
        if !observations.iter().any(differs) {
            return Ok(());
        }
        let failure = self.rule_out_deployment().await?;
        for (observation, _) in observations {
            observation.unconfirmed.clone_from(&failure);
        }
        Ok(())
    }

    /// Returns the failure of the call, if it could not tell.
    pub(super) async fn rule_out_deployment(&self) -> Result<Option<Failure>, Deployed> {
        let before = self.inspection.ticket.listing.as_ref();
        match self.context.refresh_stack(&self.client, &self.inspection.stack).await {
            Ok(now) if now.state.is_deploying() => Err(Deployed::UnderWay),
            Ok(now) if before.is_some_and(|before| !now.has_deployment_of(before)) => {
                Err(Deployed::Finished)
            }
            Ok(_) => Ok(None),
            Err(failure) if failure.cause == Cause::NotFound => Err(Deployed::Unknown(failure)),
            Err(Failure { cause, message }) => {
                let message = format!(
                    "A deployment may explain it, and the stack could not be read again. {message}"
                );
                Ok(Some(Failure::new(cause, message)))
            }
        }
    }

    /// Puts new replies in place of the observation's. If they differ, they are newer than the
    /// search, so what they show is not verified.
    pub(super) async fn read_again(&self, observation: &mut LiveObservation) {
        let read_at = self.context.now();
        let replies = self.replies(&observation.declared, Moment::now()).await;
        if let Some(failure) = replies.values().find_map(|reply| reply.as_ref().err()) {
            observation.unconfirmed = Some(failure.clone());
        } else if observation.replies.as_ref() != Ok(&replies) {
            let message = "It changed while it was being read, and a stack has just been \
                           deployed. Check it again.";
            observation.unconfirmed = Some(Failure::new(Cause::WrongState, message));
            observation.created_at =
                self.created_at(&observation.declared, observation.deployed_at, &replies).await;
            (observation.replies, observation.read_at) = (Ok(replies), read_at);
        }
    }

    async fn replies(&self, declared: &Declaration, since: Moment) -> LiveReplies {
        let reads = live::reads(declared).into_iter().map(|read| self.ask(read, since));
        join_all(reads).await.into_iter().collect()
    }

    async fn ask(
        &self,
        read: LiveRead,
        since: Moment,
    ) -> (LiveRead, Result<Arc<LiveReply>, Failure>) {
        let is_known = |id: &str| {
            self.inspection.resources.iter().any(|it| it.physical_id.as_deref() == Some(id))
        };
        let call =
            Box::pin(async { Ok(Arc::new(self.client.read_live(&read, &is_known).await?.into())) });
        let key = (self.client.scope().clone(), read.clone());
        let reply = self.context.inspections.reads.get(key, since, |_| false, call).await;
        (read, reply)
    }

    /// It is read only if the replies lack a setting that AWS gives to newer resources. Any time
    /// before that default may stand for an earlier one.
    async fn created_at(
        &self,
        declared: &Declaration,
        updated_at: Option<Timestamp>,
        replies: &LiveReplies,
    ) -> Result<Option<Timestamp>, Failure> {
        let Some(cutoff) = live::missing_default_since(declared, replies) else { return Ok(None) };
        if let Some(updated_at) = updated_at.filter(|&at| at < cutoff) {
            return Ok(Some(updated_at));
        }
        let Declaration { stack, physical_id, .. } = declared;
        let call = Box::pin(self.client.creation_time(declared, cutoff));
        let (key, since) = ((stack.clone(), physical_id.clone()), self.inspection.ticket.since);
        self.context.inspections.creation_times.get(key, since, Result::is_ok, call).await
    }
}
