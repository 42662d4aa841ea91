//! The options for a deleted resource: recreate, import or remove it.

use super::details::StackDetails;
use super::{PageContext, revert, service};
use crate::model::Resource;
use crate::template::Template;
use crate::text::page::{Page, PageAction, Tone};

pub fn explain(
    page: &mut Page,
    context: &PageContext,
    resource: &Resource,
    details: &StackDetails,
) {
    let warning = if service::is_stateful(&resource.resource_type) {
        "Recreating it brings NO DATA back. If the data matters, restore it from a backup first."
    } else {
        "Recreating it brings no data back, and anything that uses its old id must be updated."
    };
    page.gap().danger(warning);

    page.heading("Its definition");
    if let Some(template) = details.template.or_explain(page, "the template", context.view) {
        definition(page, template, &resource.logical_id, context.view.reveal);
    }

    let name = &resource.logical_id;
    page.heading("Recreate it").text(
        Tone::Plain,
        format!(
            "Deploying the same template does nothing. A drift-aware change set may create it again, \
             and the preview shows whether it would. Otherwise deploy once without {name} and once \
             with it."
        ),
    );
    revert::offer(page, context);
    page.heading("Restore and import it").text(
        Tone::Plain,
        format!(
            "Restore it from a backup or a snapshot. Under the same physical id, the stack finds it \
             again. Under a new one, deploy without {name}, then put it back with a DeletionPolicy \
             and import it with a change set of type IMPORT."
        ),
    );
    context.offer_watch(page);
    page.heading("Remove it").text(
        Tone::Plain,
        format!(
            "If it was deleted on purpose, remove {name} and all references to it from the \
            template, and deploy."
        ),
    );
}

fn definition(page: &mut Page, template: &Template, logical_id: &str, reveal: bool) {
    let Some(definition) = template.definition(logical_id, reveal) else {
        page.text(Tone::Dim, "It is not in the template: a transform or a module creates it.");
        return;
    };
    if let Some(path) = template.construct_path(logical_id) {
        page.spans([(Tone::Dim, "CDK construct "), (Tone::Strong, path)]);
    }
    let masked = template.definition(logical_id, false).unwrap_or_default();
    page.code(&definition).choice("Copy the definition", PageAction::Copy(masked));

    page.heading("What refers to it");
    let references = template.references(logical_id);
    if references.is_empty() {
        page.text(Tone::Dim, "Nothing in this template.");
    }
    for reference in references {
        let through = format!("{}, in {}", reference.kind, reference.through.join(", "));
        page.row([(Tone::Plain, reference.from), (Tone::Dim, through)]);
    }
}
