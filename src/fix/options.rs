//! The ways to fix one resource: undo by hand, revert the stack, or keep the change.
//!
//! Commands and patches are made to be copied, so they stay masked even while values are revealed.

use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;

use super::codify::{self, CodifiedValue, CodifyOptions, SkipReason, TemplatePatch};
use super::details::StackDetails;
use super::shell::{self, CliTarget, quote};
use super::undo::Undo;
use super::{PageContext, deleted, header, revert};
use crate::model::{Flag, Resource, Stack, Verdict};
use crate::template::Template;
use crate::text::page::{Page, PageAction, Tone};

/// Caches the last patch. The dashboard rebuilds the page on every event of a scan, and verifying a
/// patch parses the whole template.
#[derive(Clone, Debug, Default)]
pub(super) struct LastPatch(Arc<Mutex<Option<Arc<Patch>>>>);

#[derive(Debug)]
struct Patch {
    resource: Resource,
    flags: Box<[Flag]>,
    text: String,
    outcomes: Vec<CodifiedValue>,
}

impl LastPatch {
    fn get(&self, template: &Template, stack: &Stack, resource: &Resource) -> Arc<Patch> {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|patch| patch.resource != *resource || patch.flags != stack.flags);
        let make = || {
            let codified =
                TemplatePatch::new(template, stack, [resource], CodifyOptions::default());
            let text = codified.patch(template.file_name().into());
            Arc::new(Patch {
                resource: resource.clone(),
                flags: stack.flags.clone(),
                text,
                outcomes: codified.outcomes,
            })
        };
        last.get_or_insert_with(make).clone()
    }
}

pub(super) fn page(
    context: &PageContext,
    resource: &Resource,
    details: &StackDetails,
    last: &LastPatch,
) -> Page {
    let mut page = Page::new(format!("Ways to fix {}", resource.logical_id));
    header::resource_fields(&mut page, context, resource);
    header::stack_set_field(&mut page, context);
    if let Some(checked_at) = resource.found_at() {
        page.field("Checked", Tone::Plain, header::time_and_age(checked_at, context.view.now));
    }
    if resource.is_deleted() {
        deleted::explain(&mut page, context, resource, details);
    } else if resource.findings.iter().any(|it| it.verdict != Verdict::Equivalent) {
        undo(page.heading("Undo by hand"), context, resource);
        revert::offer(page.heading("Revert the whole stack"), context);
        page.heading("Keep it: change the template");
        if let Some(template) = details.template.or_explain(&mut page, "the template", context.view)
        {
            keep(&mut page, context, template, &last.get(template, context.stack, resource));
        }
    } else if !resource.comparisons.is_empty() && resource.gap.is_none() {
        page.gap().good("There is nothing to fix.");
    } else {
        page.gap().unknown("No fix can be offered until a check has read it.");
    }
    page
}

fn undo(page: &mut Page, context: &PageContext, resource: &Resource) {
    let undo = Undo::new(context.assessment, context.stack, resource, false);
    for step in &undo.steps {
        page.command(&step.label, undo.line(step)).indented(|page| {
            for warning in step.doubt.iter().chain(&step.warnings) {
                page.warning(warning);
            }
        });
    }
    for (headline, refusal) in &undo.refusals {
        page.note(format!("No command for \"{headline}\": {refusal}."));
    }
    shell::explain_profiles(page, [&CliTarget::to(context.stack, context.assessment)]);
    context.offer_watch(page);
}

fn keep(page: &mut Page, context: &PageContext, template: &Template, patch: &Patch) {
    let Patch { resource, text: patch, outcomes, .. } = patch;
    if template.is_from_cdk() {
        return constructs(page, template, outcomes);
    }
    if let Some(set) = context.stack.stack_set_name() {
        let warning =
            format!("This is the template of the StackSet {set}: it changes every instance.");
        page.warning(warning);
    }
    for warning in codify::patch_warnings(outcomes) {
        page.warning(warning);
    }

    page.patch(patch);
    for reason in outcomes.iter().filter_map(CodifiedValue::skip_message) {
        page.note(reason);
    }
    if !patch.is_empty() {
        let (stack, logical_id) = (quote(context.stack.id.as_str()), quote(&resource.logical_id));
        let file = template.file_name();
        let codify = format!("codify {stack} {logical_id} --template {file}");
        page.choice("Copy this patch", PageAction::Copy(patch.clone())).command(
            format!("Make the patch against your own copy (replace {file})"),
            CliTarget::to(context.stack, context.assessment).cfndrift(&codify),
        );
    }
}

/// Lists the old and new values by construct, since the CDK would overwrite a patch.
pub fn constructs(page: &mut Page, template: &Template, outcomes: &[CodifiedValue]) {
    page.text(Tone::Plain, "The CDK generates this template, so make the change in its source.");
    for outcomes in outcomes.chunk_by(|a, b| a.logical_id == b.logical_id) {
        let Some(logical_id) = outcomes.first().map(|it| it.logical_id.as_str()) else { continue };
        let path = template.construct_path(logical_id).unwrap_or(logical_id);
        page.spans([(Tone::Dim, "Construct "), (Tone::Strong, path)]).indented(|page| {
            for outcome in outcomes {
                page.row([
                    (Tone::Plain, outcome.path.clone()),
                    (Tone::Code, outcome.instruction()),
                ]);
            }
        });
    }
    let kept = outcomes.iter().filter(|it| it.result != Err(SkipReason::Critical));
    for warning in kept.filter_map(CodifiedValue::critical_warning).unique() {
        page.warning(warning);
    }
}
