//! The guardrails that bear on one change, and what becomes of the resource's data.

use super::{Item, Preview};
use crate::fix::facts::Part;
use crate::fix::guardrails::policy::{self, Ruling, Update};
use crate::fix::guardrails::retention::{Policy, Retention};
use crate::fix::service;
use crate::model::ResourceStatus;
use crate::model::inquiry::{ChangeSet, Effect, ResourceChange};
use crate::page::Page;

impl Preview<'_> {
    pub(super) fn consequences(&self, page: &mut Page, Item { plan, change, resource }: &Item) {
        let (update, verb) = match change.effect {
            Effect::Delete => (Update::Delete, "deleting"),
            Effect::Replace | Effect::MayReplace | Effect::Undetermined => {
                (Update::Replace, "replacing")
            }
            Effect::Modify | Effect::SyncWithActual => (Update::Modify, "changing"),
            Effect::Create => {
                page.warning("It comes back empty: no data is restored.");
                return;
            }
        };
        let (facts, name) = (self.facts.get(&plan.stack), &change.logical_id);
        if let Some(Some(policy)) = facts.and_then(|facts| facts.policy.known())
            && policy::ruling(policy, name, &change.resource_type, update) == Ruling::Forbidden
        {
            page.warning(format!("The stack policy forbids {verb} {name}: the update would fail."));
        }
        if update == Update::Modify {
            return;
        }
        let template = facts.and_then(|facts| facts.template.known());
        fate_of_data(page, change, template.and_then(|it| Retention::of(it, name)));
        if resource.is_some_and(|it| it.status() == ResourceStatus::InSync) {
            page.warning("The last check found it in sync, so drift may not be the cause.");
        }
    }

    /// Says so if a stack policy that could stop the update is not known.
    pub(super) fn unread_policies(&self, page: &mut Page, change_set: &ChangeSet) {
        for plan in &change_set.plans {
            let what = format!("the stack policy of {}", plan.stack.name());
            let policy = self.facts.get(&plan.stack).map_or(&Part::Awaited, |facts| &facts.policy);
            policy.or_explain(page, &what, self.context.view);
        }
    }
}

/// AWS's own `PolicyAction` beats what the template declares.
fn fate_of_data(page: &mut Page, change: &ResourceChange, retention: Option<Retention>) {
    let (attribute, declared) = match change.effect {
        Effect::Delete => ("DeletionPolicy", retention.map(|it| it.deletion)),
        _ => ("UpdateReplacePolicy", retention.map(|it| it.replacement)),
    };
    let stated = change.policy_action.as_deref().map(|it| it.trim_start_matches("ReplaceAnd"));
    let policy = stated.map(|word| Policy::Set(word.to_owned())).or(declared);
    let policy = policy.unwrap_or(Policy::Unknown);
    let premise = format!("{attribute} is {policy}");
    match (policy.keeps_data(), service::is_stateful(&change.resource_type)) {
        (Some(true), _) => page.note(format!("{premise}: its data is kept, outside the stack.")),
        (Some(false), true) => page.danger(format!("{premise}: ITS DATA IS LOST.")),
        (Some(false), false) => page.warning(format!("{premise}: the old one is deleted.")),
        (None, _) => page.danger(format!("{premise}: its data may be lost.")),
    };
}
