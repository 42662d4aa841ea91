//! The guardrails that bear on one change, and what becomes of the resource's data.

use super::{Item, Preview};
use crate::fix::guardrails::policy::{self, Ruling, Update};
use crate::fix::guardrails::retention::Retention;
use crate::fix::service;
use crate::model::ResourceStatus;
use crate::model::inquiry::Effect;
use crate::sheet::{Sheet, Tone};

impl Preview<'_> {
    pub(super) fn consequences(&self, sheet: &mut Sheet, Item { plan, change, resource }: &Item) {
        let facts = self.facts.get(&plan.stack).cloned().unwrap_or_default();
        let (update, verb) = match change.effect {
            Effect::Delete => (Update::Delete, "deleting"),
            Effect::Replace | Effect::MayReplace | Effect::Undetermined => {
                (Update::Replace, "replacing")
            }
            Effect::Modify | Effect::Record => (Update::Modify, "changing"),
            Effect::Create => {
                sheet.item(Tone::Warning, "!", "It comes back empty: no data is restored.");
                return;
            }
        };
        let policy = match update {
            Update::Modify => facts.policy.known(),
            _ => facts.policy.or_explain(sheet, "the stack policy", false),
        };
        let ruling = (policy.and_then(Option::as_ref)).map(|policy| {
            policy::ruling(policy, &change.logical_id, &change.resource_type, update)
        });
        if ruling == Some(Ruling::Forbidden) {
            let outcome = format!(
                "The stack policy forbids {verb} it, so the update would fail and roll back."
            );
            sheet.item(Tone::Warning, "!", outcome);
        }
        if update == Update::Modify {
            return;
        }
        let retention = facts.template.known().and_then(|it| Retention::of(it, &change.logical_id));
        let (attribute, declared) = match update {
            Update::Delete => ("DeletionPolicy", retention.map(|it| it.deletion)),
            _ => ("UpdateReplacePolicy", retention.map(|it| it.replacement)),
        };
        let stated = change.policy_action.as_deref().map(|it| it.trim_start_matches("ReplaceAnd"));
        let keeps =
            stated.map(|it| it != "Delete").or(declared.as_ref().and_then(|it| it.keeps_data()));
        let policy = stated.map(str::to_owned).or(declared.map(|it| it.describe().1));
        let policy = format!("{attribute} is {}", policy.as_deref().unwrap_or("not known"));
        match (keeps, service::is_stateful(&change.resource_type)) {
            (Some(true), _) => sheet.item(
                Tone::Plain,
                "·",
                format!("{policy}: the old one's data is kept outside the stack."),
            ),
            (Some(false), true) => {
                sheet.item(Tone::Danger, "!", format!("{policy}: ITS DATA IS LOST."))
            }
            (Some(false), false) => {
                sheet.item(Tone::Warning, "!", format!("{policy}: the old one is deleted."))
            }
            (None, _) => sheet.item(Tone::Danger, "?", format!("{policy}: its data may be lost.")),
        };
        if resource.is_some_and(|it| it.status() == ResourceStatus::InSync) {
            sheet.item(
                Tone::Warning,
                "!",
                "The last check found it in sync, so drift may not be the cause.",
            );
        }
    }
}
