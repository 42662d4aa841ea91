//! What a drift-aware change set would do, with what cannot be taken back first.

mod consequences;
mod scope;
mod values;

use std::collections::BTreeMap;

use itertools::Itertools;

use super::facts::{Facts, Part};
use super::shell::Access;
use super::{Context, prose};
use crate::model::inquiry::{ChangeSet, Effect, Plan, PropertyChange, ResourceChange};
use crate::model::{Resource, Stack, StackId};
use crate::page::{Page, PageAction, Tone};
use crate::text;

/// What to ask before the preview, which creates something in the account.
pub fn revert_question(stack: &Stack) -> String {
    let target = if stack.parent().is_some() { "the root stack of " } else { "" };
    format!(
        "Create a drift-aware change set on {target}{} in {}? It changes no resource, and is \
         deleted afterwards unless you keep it.",
        stack.name, stack.scope
    )
}

/// Offers the preview, or says why there is none and what to do instead.
pub(super) fn offer(page: &mut Page, context: &Context) {
    if let Some(set) = context.stack.stack_set_name() {
        let advice = format!(
            "This stack is an instance of the StackSet {set}, and instances have no change sets. \
             Undo the change by hand in account {}, or update the StackSet with a template in which \
             the drifted property changes: deploying the same template reverts nothing.",
            context.stack.scope.account
        );
        page.warning(advice);
    } else if context.view.offline {
        page.note("A change set needs the live account, not a saved report.");
    } else if context.view.read_only {
        page.note("--read-only creates no change set.");
    } else {
        page.choice(
            "Preview a drift-aware change set, without executing it",
            PageAction::PreviewRevert,
        );
    }
}

/// `None` where there is nothing to execute.
pub fn execute_command(change_set: &ChangeSet, access: &Access) -> Option<String> {
    let execute = access.aws("cloudformation execute-change-set");
    change_set.plans.first().and(execute.word("change-set-name", &change_set.arn).finish())
}

pub(super) struct Preview<'a> {
    pub context: &'a Context<'a>,
    pub change_set: &'a Part<Box<ChangeSet>>,
    pub facts: &'a BTreeMap<StackId, Facts>,
}

/// One change, with what is known of the resource from drift detection.
struct Item<'a> {
    plan: &'a Plan,
    change: &'a ResourceChange,
    resource: Option<&'a Resource>,
}

impl Item<'_> {
    /// The properties that it would write, and whether each is only spelled another way.
    fn writes(&self) -> impl Iterator<Item = (&PropertyChange, bool)> {
        let written = self.change.properties.iter().filter(|property| !property.record_only);
        written.map(|property| (property, values::is_respelling(property, self.resource)))
    }

    fn is_respelling(&self) -> bool {
        self.writes().next().is_some() && self.writes().all(|(_, is_respelling)| is_respelling)
    }
}

impl Preview<'_> {
    pub fn page(&self) -> Page {
        let context = self.context;
        let mut page = Page::new(format!("What reverting {} would do", context.stack.name));
        prose::stack_field(&mut page, context);
        match self.change_set {
            _ if context.stack.stack_set_name().is_some() || context.view.offline => {
                offer(page.gap(), context);
            }
            Part::Awaited => {
                page.gap().loading(
                    "Waiting for CloudFormation to compare the template with what is live",
                );
            }
            Part::Failed(failure) => {
                page.gap().item(Tone::Danger, "✗", prose::masked(context, &failure.message));
            }
            Part::Known(change_set) => self.describe(&mut page, change_set),
        }
        page
    }

    fn describe(&self, page: &mut Page, change_set: &ChangeSet) {
        let items = change_set.plans.iter().flat_map(|plan| {
            let stack = self.context.assessment.stack(&plan.stack);
            // A nested stack's own plan says what changes in it.
            let changes =
                plan.changes.iter().filter(|it| it.nested.is_none() || it.effect < Effect::Modify);
            changes.map(move |change| Item {
                plan,
                change,
                resource: stack.and_then(|it| it.resource(&change.logical_id)),
            })
        });
        let items = items.sorted_by_key(|item| item.change.effect).collect_vec();
        let with = |effects: &[Effect]| {
            items.iter().filter(|item| effects.contains(&item.change.effect)).collect_vec()
        };
        let destructive =
            with(&[Effect::Delete, Effect::Replace, Effect::MayReplace, Effect::Undetermined]);
        self.summary(page, change_set, &items, destructive.len());

        self.changes(page, "REPLACED OR DELETED", &destructive);
        page.section("Accepted drift that it would undo", |page| self.accepted(page, &items));
        self.changes(page, "Created again", &with(&[Effect::Create]));
        let (respelled, changed): (Vec<_>, Vec<_>) =
            with(&[Effect::Modify]).into_iter().partition(|it| it.is_respelling());
        self.changes(page, "Changed in place", &changed);
        if !respelled.is_empty() {
            let names = respelled.iter().map(|item| self.label(item)).join(", ");
            page.heading("Written again with equivalent values").text(Tone::Dim, names);
            respelled.iter().for_each(|item| self.consequences(page, item));
        }
        page.section("Left as it is", |page| {
            self.ignored(page, &items);
            self.unmentioned(page, change_set);
        });
        page.section("Nested stacks", |page| self.nested(page, change_set));
        page.section("Stack policy", |page| self.unread_policies(page, change_set));
        if !change_set.plans.is_empty() {
            self.hooks(page, change_set);
        }
        let access = Access::to(self.context.stack, self.context.assessment);
        if let Some(command) = execute_command(change_set, &access) {
            let label = "Keep the change set, and copy the command that executes it";
            page.gap().choice(label, PageAction::KeepChangeSet { command });
            access.explain(page);
        }
    }

    fn summary(&self, page: &mut Page, change_set: &ChangeSet, items: &[Item], destructive: usize) {
        if let Some(root) = change_set.plans.first().filter(|it| it.stack != self.context.stack.id)
        {
            let covers = format!("the whole of its root stack {}", root.stack.name());
            page.field("Covers", Tone::Warning, covers);
        }
        let changed =
            items.iter().filter(|item| item.change.effect != Effect::SyncWithActual).count();
        let is_partial = change_set.plans.iter().any(|plan| !plan.unread.is_empty());
        let resources = text::count(changed, "resource");
        let (tone, effect) = match (changed, destructive) {
            (_, 1..) => {
                (Tone::Danger, format!("changes {resources}, and may DESTROY {destructive}"))
            }
            _ if is_partial => {
                (Tone::Warning, format!("changes {resources}, and more that could not be read"))
            }
            (0, _) => (Tone::Plain, "changes no resource".to_owned()),
            _ => (Tone::Good, format!("changes {resources}; nothing is replaced or deleted")),
        };
        page.field("Effect", tone, effect);
    }

    fn changes(&self, page: &mut Page, heading: &str, items: &[&Item]) {
        if !items.is_empty() {
            page.heading(heading);
        }
        for item in items {
            let change = item.change;
            let (tone, mark, verb) = match change.effect {
                Effect::Delete => (Tone::Danger, "✗", "DELETES "),
                Effect::Replace => (Tone::Danger, "✗", "REPLACES "),
                Effect::MayReplace => (Tone::Danger, "!", "MAY REPLACE "),
                Effect::Undetermined => (Tone::Danger, "?", "AWS CANNOT SAY what happens to "),
                Effect::Create => (Tone::Good, "+", ""),
                Effect::Modify | Effect::SyncWithActual => (Tone::Warning, "~", ""),
            };
            let (name, kind) = (self.label(item), format!("  {}", change.resource_type));
            page.marked((tone, mark), [(tone, verb), (Tone::Strong, &name), (Tone::Dim, &kind)]);
            page.indented(|page| {
                let (respelled, written): (Vec<_>, Vec<_>) = item
                    .writes()
                    .partition(|(it, is_respelling)| *is_respelling && !it.forces_replacement);
                for (property, _) in written {
                    values::show(page, property, item.resource, self.context.view.reveal);
                }
                if !respelled.is_empty() {
                    page.text(
                        Tone::Dim,
                        format!("and {}", text::count(respelled.len(), "equivalent value")),
                    );
                }
                self.consequences(page, item);
            });
        }
    }

    fn hooks(&self, page: &mut Page, change_set: &ChangeSet) {
        page.heading("Hooks it would meet");
        if change_set.plans.iter().all(|plan| plan.hooks.as_ref().is_ok_and(Vec::is_empty)) {
            page.text(Tone::Dim, "None.");
        }
        for plan in &change_set.plans {
            let hooks = Part::from(plan.hooks.clone());
            let hooks = hooks.or_explain(
                page,
                &format!("the Hooks of {}", plan.stack.name()),
                self.context.view,
            );
            for hook in hooks.into_iter().flatten().sorted_by_key(|hook| &hook.failure_mode) {
                let (tone, effect) = match hook.failure_mode.as_str() {
                    "WARN" => (Tone::Warning, "can only warn"),
                    _ => (Tone::Danger, "can stop the update"),
                };
                let target = hook.target.as_ref().map(|it| self.qualified(&plan.stack, it));
                let target = target.unwrap_or_else(|| "the stack".to_owned());
                let what = format!("{} on {target} {effect}", hook.type_name);
                page.row([(tone, hook.failure_mode.clone()), (Tone::Plain, what)]);
            }
        }
    }

    fn label(&self, item: &Item) -> String {
        self.qualified(&item.plan.stack, &item.change.logical_id)
    }

    fn qualified(&self, stack: &StackId, logical_id: &str) -> String {
        if *stack == self.context.stack.id {
            logical_id.to_owned()
        } else {
            format!("{} › {logical_id}", stack.name())
        }
    }
}
