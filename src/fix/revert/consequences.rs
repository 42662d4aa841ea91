//! The stack policy's decision on one change, and what happens to the resource's data.

use super::{PreviewItem, RevertPreview};
use crate::fix::details::FetchState;
use crate::fix::guardrails::policy::{self, PolicyDecision, UpdateAction};
use crate::fix::guardrails::retention::{Retention, RetentionPolicy};
use crate::fix::service;
use crate::model::ResourceStatus;
use crate::model::inquiry::{ChangeAction, ChangeSet, ResourceChange};
use crate::text::page::Page;

impl RevertPreview<'_> {
    pub(super) fn consequences(
        &self,
        page: &mut Page,
        PreviewItem { plan, change, resource }: &PreviewItem,
    ) {
        let (update, verb) = match change.action {
            ChangeAction::Delete => (UpdateAction::Delete, "deleting"),
            ChangeAction::Replace | ChangeAction::MayReplace | ChangeAction::Undetermined => {
                (UpdateAction::Replace, "replacing")
            }
            ChangeAction::Modify | ChangeAction::SyncWithActual => {
                (UpdateAction::Modify, "changing")
            }
            ChangeAction::Create => {
                page.warning("It comes back empty: no data is restored.");
                return;
            }
        };
        let (details, name) = (self.details.get(&plan.stack), &change.logical_id);
        if let Some(Some(policy)) = details.and_then(|details| details.policy.known())
            && policy::decide(policy, name, &change.resource_type, update)
                == PolicyDecision::Forbidden
        {
            page.warning(format!("The stack policy forbids {verb} {name}: the update would fail."));
        }
        if update == UpdateAction::Modify {
            return;
        }
        let template = details.and_then(|details| details.template.known());
        data_outcome(page, change, template.and_then(|it| Retention::of(it, name)));
        if resource.is_some_and(|it| it.status() == ResourceStatus::InSync) {
            page.warning("The last check found it in sync, so drift may not be the cause.");
        }
    }

    /// Says so if a stack policy that could stop the update is not known.
    pub(super) fn unread_policies(&self, page: &mut Page, change_set: &ChangeSet) {
        for plan in &change_set.stacks {
            let what = format!("the stack policy of {}", plan.stack.name());
            let policy = self
                .details
                .get(&plan.stack)
                .map_or(&FetchState::Pending, |details| &details.policy);
            policy.or_explain(page, &what, self.context.view);
        }
    }
}

/// AWS's `PolicyAction` takes precedence over the template's policy.
fn data_outcome(page: &mut Page, change: &ResourceChange, retention: Option<Retention>) {
    let (attribute, declared) = match change.action {
        ChangeAction::Delete => ("DeletionPolicy", retention.map(|it| it.deletion)),
        _ => ("UpdateReplacePolicy", retention.map(|it| it.replacement)),
    };
    let stated = change.policy_action.as_deref().map(|it| it.trim_start_matches("ReplaceAnd"));
    let policy = stated.map(|word| RetentionPolicy::Set(word.to_owned())).or(declared);
    let policy = policy.unwrap_or(RetentionPolicy::Unknown);
    let premise = format!("{attribute} is {policy}");
    match (policy.keeps_data(), service::is_stateful(&change.resource_type)) {
        (Some(true), _) => page.note(format!("{premise}: its data is kept, outside the stack.")),
        (Some(false), true) => page.danger(format!("{premise}: ITS DATA IS LOST.")),
        (Some(false), false) => page.warning(format!("{premise}: the old one is deleted.")),
        (None, _) => page.danger(format!("{premise}: its data may be lost.")),
    };
}
