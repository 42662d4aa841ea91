//! Compares a change set with the known drift: which accepted drift it undoes, and which drift it
//! leaves.

use super::{PreviewItem, RevertPreview};
use crate::fix::PageContext;
use crate::model::inquiry::{ChangeAction, ChangeSet, PropertyChange, ResourceChange};
use crate::model::{Acceptance, Finding, PropertyPath, Stack, Verdict};
use crate::text::page::{Page, Tone};

impl RevertPreview<'_> {
    pub(super) fn accepted(&self, page: &mut Page, items: &[PreviewItem]) {
        for item in items {
            let findings = item.resource.into_iter().flat_map(|it| &it.findings);
            for finding in findings.filter(|finding| undoes(item.change, finding)) {
                if let Some(Acceptance { reason, .. }) = &finding.accepted {
                    let (name, headline) = (self.label(item), &finding.headline);
                    page.warning(format!("{name}: {headline} (accepted: {reason})"));
                }
            }
        }
    }

    /// What AWS says that it leaves alone.
    pub(super) fn ignored(&self, page: &mut Page, items: &[PreviewItem]) {
        for item in items {
            for (path, reason) in &item.change.ignored {
                left(page, self.label(item), path, &why_ignored(reason));
            }
            for property in item.change.properties.iter().filter(|it| it.record_only) {
                left(
                    page,
                    self.label(item),
                    &property.path,
                    "only CloudFormation's record changes",
                );
            }
        }
    }

    /// Known drift of which the change set says nothing.
    pub(super) fn unmentioned(&self, page: &mut Page, change_set: &ChangeSet) {
        for stack in self.family(change_set) {
            let plan = change_set.stacks.iter().find(|plan| plan.stack == stack.id);
            // It may be inside a nested stack whose changes are not known.
            if plan.is_none() && stack.parent().is_some() && change_set.is_partial() {
                continue;
            }
            let changes = plan.map_or(&[][..], |plan| &plan.changes);
            for resource in &stack.resources {
                let change = changes.iter().find(|it| it.logical_id == resource.logical_id);
                let is_left = |finding: &&Finding| {
                    finding.verdict != Verdict::Equivalent
                        && change.is_none_or(|it| !mentions(it, finding))
                };
                for finding in resource.findings.iter().filter(is_left) {
                    let name = self.qualified(&stack.id, &resource.logical_id);
                    left(page, name, &finding.headline, "not in the change set");
                }
            }
        }
    }

    pub(super) fn nested(&self, page: &mut Page, change_set: &ChangeSet) {
        for stack in self.family(change_set).filter(|stack| stack.parent().is_some()) {
            if change_set.stacks.iter().any(|plan| plan.stack == stack.id) {
                page.note(format!("{} is included above.", stack.name));
            } else if change_set.is_partial() {
                continue;
            } else if stack.tally.drifted() > 0 {
                page.warning(format!("{} has drifted, but no change is shown for it.", stack.name));
            } else {
                page.note(format!("No change is shown for {}.", stack.name));
            }
        }
        for (logical_id, failure) in change_set.stacks.iter().flat_map(|plan| &plan.unread) {
            page.danger(format!("What it would do in {logical_id} is not known. {failure}"));
        }
    }

    /// The known stacks that the change set ought to cover.
    fn family(&self, change_set: &ChangeSet) -> impl Iterator<Item = &Stack> {
        let PageContext { assessment, stack: asked, .. } = self.context;
        let is_planned = |stack: &Stack| {
            stack.id == asked.id || change_set.stacks.iter().any(|plan| plan.stack == stack.id)
        };
        assessment
            .stacks()
            .filter(move |stack| is_planned(stack) || assessment.ancestors(stack).any(is_planned))
    }
}

fn left(page: &mut Page, resource: String, what: &str, why: &str) {
    page.row([(Tone::Plain, resource), (Tone::Dim, format!("{what}: {why}"))]);
}

fn why_ignored(reason: &str) -> String {
    match reason {
        "MANAGED_BY_AWS" => "AWS manages it".to_owned(),
        "WRITE_ONLY_PROPERTY" => "its live value cannot be read".to_owned(),
        other => other.to_lowercase().replace('_', " "),
    }
}

fn is_at(finding: &Finding, path: &PropertyPath) -> bool {
    finding.difference().is_some_and(|difference| difference.path.overlaps(path))
}

fn undoes(change: &ResourceChange, finding: &Finding) -> bool {
    let writes = |it: &PropertyChange| !it.record_only && is_at(finding, &it.path);
    let is_whole = !matches!(change.action, ChangeAction::Modify | ChangeAction::SyncWithActual);
    is_whole || change.properties.iter().any(writes)
}

fn mentions(change: &ResourceChange, finding: &Finding) -> bool {
    let ignored = change.ignored.iter().map(|(path, _)| path);
    let mut paths = change.properties.iter().map(|property| &property.path).chain(ignored);
    undoes(change, finding) || paths.any(|path| is_at(finding, path))
}
