//! The page that shows what a drift-aware change set would do, with replacements and deletions
//! first.

mod consequences;
mod known_drift;
mod values;

use std::collections::BTreeMap;

use itertools::Itertools;

use super::details::{FetchState, StackDetails};
use super::shell::{self, CliTarget};
use super::{PageContext, header};
use crate::model::inquiry::{
    ChangeAction, ChangeSet, PropertyChange, ResourceChange, StackChanges,
};
use crate::model::{Resource, Stack, StackId};
use crate::text;
use crate::text::page::{Page, PageAction, Tone};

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
pub(super) fn offer(page: &mut Page, context: &PageContext) {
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
pub fn execute_command(change_set: &ChangeSet, cli: &CliTarget) -> Option<String> {
    let execute = cli.aws("cloudformation execute-change-set");
    change_set.stacks.first().and(execute.word("change-set-name", &change_set.arn).finish())
}

pub(super) struct RevertPreview<'a> {
    pub context: &'a PageContext<'a>,
    pub change_set: &'a FetchState<Box<ChangeSet>>,
    pub details: &'a BTreeMap<StackId, StackDetails>,
}

/// One change, with what is known of the resource from drift detection.
struct PreviewItem<'a> {
    plan: &'a StackChanges,
    change: &'a ResourceChange,
    resource: Option<&'a Resource>,
}

impl PreviewItem<'_> {
    /// The properties that it would write, each with whether the new value is equivalent to the
    /// live one.
    fn writes(&self) -> impl Iterator<Item = (&PropertyChange, bool)> {
        let written = self.change.properties.iter().filter(|property| !property.record_only);
        written.map(|property| (property, values::is_equivalent(property, self.resource)))
    }

    fn is_equivalent(&self) -> bool {
        self.writes().next().is_some() && self.writes().all(|(_, is_equivalent)| is_equivalent)
    }
}

impl RevertPreview<'_> {
    pub fn page(&self) -> Page {
        let context = self.context;
        let mut page = Page::new(format!("What reverting {} would do", context.stack.name));
        header::stack_field(&mut page, context);
        match self.change_set {
            _ if context.stack.stack_set_name().is_some() || context.view.offline => {
                offer(page.gap(), context);
            }
            FetchState::Pending => {
                page.gap().loading(
                    "Waiting for CloudFormation to compare the template with what is live",
                );
            }
            FetchState::Failed(failure) => {
                page.gap().item(Tone::Danger, "✗", header::masked(context, &failure.message));
            }
            FetchState::Known(change_set) => self.describe(&mut page, change_set),
        }
        page
    }

    fn describe(&self, page: &mut Page, change_set: &ChangeSet) {
        let items = change_set.stacks.iter().flat_map(|plan| {
            let stack = self.context.assessment.stack(&plan.stack);
            // A nested stack's own plan says what changes in it.
            let changes = plan
                .changes
                .iter()
                .filter(|it| it.nested.is_none() || it.action < ChangeAction::Modify);
            changes.map(move |change| PreviewItem {
                plan,
                change,
                resource: stack.and_then(|it| it.resource(&change.logical_id)),
            })
        });
        let items = items.sorted_by_key(|item| item.change.action).collect_vec();
        let with = |effects: &[ChangeAction]| {
            items.iter().filter(|item| effects.contains(&item.change.action)).collect_vec()
        };
        let destructive = with(&[
            ChangeAction::Delete,
            ChangeAction::Replace,
            ChangeAction::MayReplace,
            ChangeAction::Undetermined,
        ]);
        self.summary(page, change_set, &items, destructive.len());

        self.changes(page, "REPLACED OR DELETED", &destructive);
        page.section("Accepted drift that it would undo", |page| self.accepted(page, &items));
        self.changes(page, "Created again", &with(&[ChangeAction::Create]));
        let (equivalent, changed): (Vec<_>, Vec<_>) =
            with(&[ChangeAction::Modify]).into_iter().partition(|it| it.is_equivalent());
        self.changes(page, "Changed in place", &changed);
        if !equivalent.is_empty() {
            let names = equivalent.iter().map(|item| self.label(item)).join(", ");
            page.heading("Written again with equivalent values").text(Tone::Dim, names);
            equivalent.iter().for_each(|item| self.consequences(page, item));
        }
        page.section("Left as it is", |page| {
            self.ignored(page, &items);
            self.unmentioned(page, change_set);
        });
        page.section("Nested stacks", |page| self.nested(page, change_set));
        page.section("Stack policy", |page| self.unread_policies(page, change_set));
        if !change_set.stacks.is_empty() {
            self.hooks(page, change_set);
        }
        let cli = CliTarget::to(self.context.stack, self.context.assessment);
        if let Some(command) = execute_command(change_set, &cli) {
            let label = "Keep the change set, and copy the command that executes it";
            page.gap().choice(label, PageAction::KeepChangeSet { command });
            shell::explain_profiles(page, [&cli]);
        }
    }

    fn summary(
        &self,
        page: &mut Page,
        change_set: &ChangeSet,
        items: &[PreviewItem],
        destructive: usize,
    ) {
        if let Some(root) = change_set.stacks.first().filter(|it| it.stack != self.context.stack.id)
        {
            let covers = format!("the whole of its root stack {}", root.stack.name());
            page.field("Covers", Tone::Warning, covers);
        }
        let changed =
            items.iter().filter(|item| item.change.action != ChangeAction::SyncWithActual).count();
        let resources = text::count(changed, "resource");
        let (tone, effect) = match (changed, destructive) {
            (_, 1..) => {
                (Tone::Danger, format!("changes {resources}, and may DESTROY {destructive}"))
            }
            _ if change_set.is_partial() => (Tone::Warning, format!("changes {resources} or more")),
            (0, _) => (Tone::Plain, "changes no resource: there is nothing to revert".to_owned()),
            _ => (Tone::Good, format!("changes {resources}; nothing is replaced or deleted")),
        };
        page.field("Effect", tone, effect);
        if change_set.is_partial() {
            let warning = "its changes in a nested stack are not known, and may replace or delete \
                           resources";
            page.field("Incomplete", Tone::Danger, warning);
        }
        if change_set.template_differs {
            let warning =
                "your copy differs from the deployed one, so this also deploys your edits";
            page.field("Template", Tone::Danger, warning);
        }
    }

    fn changes(&self, page: &mut Page, heading: &str, items: &[&PreviewItem]) {
        if !items.is_empty() {
            page.heading(heading);
        }
        for item in items {
            let change = item.change;
            let (tone, mark, verb) = match change.action {
                ChangeAction::Delete => (Tone::Danger, "✗", "DELETES "),
                ChangeAction::Replace => (Tone::Danger, "✗", "REPLACES "),
                ChangeAction::MayReplace => (Tone::Danger, "!", "MAY REPLACE "),
                ChangeAction::Undetermined => {
                    (Tone::Danger, "?", "AWS CANNOT SAY what happens to ")
                }
                ChangeAction::Create => (Tone::Good, "+", ""),
                ChangeAction::Modify | ChangeAction::SyncWithActual => (Tone::Warning, "~", ""),
            };
            let (name, kind) = (self.label(item), format!("  {}", change.resource_type));
            page.marked((tone, mark), [(tone, verb), (Tone::Strong, &name), (Tone::Dim, &kind)]);
            page.indented(|page| {
                let (equivalent, written): (Vec<_>, Vec<_>) = item
                    .writes()
                    .partition(|(it, is_equivalent)| *is_equivalent && !it.forces_replacement);
                for (property, _) in written {
                    values::show(page, property, item.resource, self.context.view.reveal);
                }
                if !equivalent.is_empty() {
                    page.text(
                        Tone::Dim,
                        format!("and {}", text::count(equivalent.len(), "equivalent value")),
                    );
                }
                self.consequences(page, item);
            });
        }
    }

    fn hooks(&self, page: &mut Page, change_set: &ChangeSet) {
        page.heading("Hooks that would run");
        if change_set.stacks.iter().all(|plan| plan.hooks.as_ref().is_ok_and(Vec::is_empty)) {
            page.text(Tone::Dim, "None.");
        }
        for plan in &change_set.stacks {
            let hooks = FetchState::from(plan.hooks.clone());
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

    fn label(&self, item: &PreviewItem) -> String {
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
