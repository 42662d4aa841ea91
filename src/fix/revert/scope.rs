//! How a change set lines up with the drift that is known: what it also undoes, and what it leaves.

use itertools::Itertools;

use super::{Item, Preview};
use crate::model::inquiry::{ChangeSet, Effect, PropertyChange, ResourceChange};
use crate::model::{Finding, Resource, Stack, Verdict};
use crate::sheet::{Sheet, Tone};

impl Preview<'_> {
    pub(super) fn accepted(&self, sheet: &mut Sheet, items: &[Item]) {
        let undone = items.iter().flat_map(|item| {
            let findings = item.resource.into_iter().flat_map(Resource::findings);
            let undone = findings.filter(|finding| undoes(item.change, finding));
            undone.filter_map(move |finding| Some((item, finding, finding.accepted.as_ref()?)))
        });
        for (position, (item, finding, acceptance)) in undone.enumerate() {
            if position == 0 {
                sheet.heading("Accepted drift that it would undo");
            }
            let line = format!(
                "{}: {} (accepted: {})",
                self.label(item),
                finding.headline,
                acceptance.reason
            );
            sheet.item(Tone::Warning, "!", line);
        }
    }

    /// What AWS says it ignores, and then any drift that it says nothing of.
    pub(super) fn left(&self, sheet: &mut Sheet, change_set: &ChangeSet, items: &[Item]) {
        let mut rows = Vec::new();
        for item in items {
            let recorded = item.change.properties.iter().filter(|it| it.record_only);
            let recorded =
                recorded.map(|it| (&it.path, "only CloudFormation's record changes".to_owned()));
            let ignored = item.change.ignored.iter().map(|(path, it)| (path, why_ignored(it)));
            rows.extend(
                ignored
                    .chain(recorded)
                    .map(|(path, why)| (self.label(item), format!("{path}: {why}"))),
            );
        }
        let own = change_set.plans.is_empty().then_some(&self.context.stack.id);
        let stacks = change_set.plans.iter().map(|plan| &plan.stack).chain(own);
        for stack in stacks.filter_map(|id| self.context.estate.stack(id)) {
            for resource in &stack.resources {
                let item = items.iter().find(|item| {
                    item.plan.stack == stack.id && item.change.logical_id == resource.logical_id
                });
                let unmentioned = resource.findings().iter().filter(|finding| {
                    finding.verdict != Verdict::Equivalent
                        && item.is_none_or(|it| !mentions(it.change, finding))
                });
                let name = self.qualified(&stack.id, &resource.logical_id);
                rows.extend(
                    unmentioned.map(|it| {
                        (name.clone(), format!("{}: not in the change set", it.headline))
                    }),
                );
            }
        }
        if !rows.is_empty() {
            sheet.heading("Left as it is");
        }
        for (name, why) in rows {
            sheet.row([(Tone::Plain, name), (Tone::Dim, why)]);
        }
    }

    pub(super) fn nested(&self, sheet: &mut Sheet, change_set: &ChangeSet) {
        let unread = change_set.plans.iter().flat_map(|plan| &plan.unread).collect_vec();
        let is_covered =
            |stack: &&Stack| change_set.plans.iter().any(|plan| plan.stack == stack.id);
        let children = self.context.estate.stacks().filter(|stack| {
            stack.parent().is_some_and(|parent| {
                *parent == self.context.stack.id
                    || change_set.plans.iter().any(|it| it.stack == *parent)
            })
        });
        let (covered, uncovered): (Vec<_>, Vec<_>) = children.partition(is_covered);
        if unread.len() + covered.len() + uncovered.len() > 0 {
            sheet.heading("Nested stacks");
        }
        for stack in covered {
            sheet.item(Tone::Plain, "·", format!("{} is included above.", stack.name));
        }
        for stack in uncovered {
            match stack.tally.drifted() {
                0 => sheet.item(Tone::Dim, "·", format!("No change is shown for {}.", stack.name)),
                _ => sheet.item(
                    Tone::Warning,
                    "!",
                    format!("{} has drifted, but no change is shown for it.", stack.name),
                ),
            };
        }
        for (logical_id, failure) in unread {
            sheet.item(
                Tone::Danger,
                "?",
                format!("What it would do in {logical_id} is not known. {failure}"),
            );
        }
    }
}

fn why_ignored(reason: &str) -> String {
    match reason {
        "MANAGED_BY_AWS" => "AWS manages it".to_owned(),
        "WRITE_ONLY_PROPERTY" => "its live value cannot be read".to_owned(),
        other => other.to_lowercase().replace('_', " "),
    }
}

/// Whether two paths are in the same property. Their indexes may count in different lists.
fn overlap(ours: &str, theirs: &str) -> bool {
    let is_index = |segment: &str| segment.parse::<usize>().is_ok();
    ours.split('/').zip(theirs.split('/')).all(|(a, b)| a == b || is_index(a) && is_index(b))
}

fn is_at(finding: &Finding, path: &str) -> bool {
    finding.difference().is_some_and(|difference| overlap(&difference.path, path))
}

fn undoes(change: &ResourceChange, finding: &Finding) -> bool {
    let writes = |it: &PropertyChange| !it.record_only && is_at(finding, &it.path);
    let is_whole = !matches!(change.effect, Effect::Modify | Effect::Record);
    is_whole || change.properties.iter().any(writes)
}

fn mentions(change: &ResourceChange, finding: &Finding) -> bool {
    let ignored = change.ignored.iter().map(|(path, _)| path);
    let mut paths = change.properties.iter().map(|property| &property.path).chain(ignored);
    undoes(change, finding) || paths.any(|path| is_at(finding, path))
}
