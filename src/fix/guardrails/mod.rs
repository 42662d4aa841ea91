//! The page that shows what protects a stack's resources from deletion and replacement.

pub mod policy;
pub mod retention;
mod uncompared;

use itertools::Itertools;

use super::details::StackDetails;
use super::{PageContext, header, service};
use crate::model::Resource;
use crate::model::inquiry::{StackEvent, StackSettings};
use crate::template::Template;
use crate::text;
use crate::text::page::{Page, PageAction, Tone};
use policy::{PolicyDecision, UpdateAction};
use retention::{Retention, RetentionPolicy};
pub use uncompared::not_compared;

const EVENTS_LISTED: usize = 6;

pub fn page(context: &PageContext, resource: Option<&Resource>, details: &StackDetails) -> Page {
    let PageContext { stack, view, .. } = *context;
    let subject = resource.map_or(&*stack.name, |resource| &resource.logical_id);
    let mut page = Page::new(format!("Details and guardrails of {subject}"));
    summary(&mut page, context, resource);

    let scope = resource.map_or(&stack.resources[..], std::slice::from_ref);
    let is_guarded = |it: &&Resource| resource.is_some() || service::is_stateful(&it.resource_type);
    let guarded = scope.iter().filter(is_guarded).collect_vec();

    if let Some(resource) = resource.filter(|it| !it.comparisons.is_empty()) {
        page.heading("Properties that AWS did not compare");
        if let Some(template) = details.template.or_explain(&mut page, "the template", view) {
            uncompared::describe(&mut page, template, resource);
        }
    }
    page.heading("Termination protection");
    if let Some(settings) = details.settings.or_explain(&mut page, "the stack's settings", view) {
        termination_protection(&mut page, settings);
    }
    page.heading("Stack policy");
    if let Some(policy) = details.policy.or_explain(&mut page, "the stack policy", view) {
        decisions(&mut page, policy.as_deref(), scope, &guarded);
    }
    page.section("What becomes of the data", |page| {
        if resource.is_none() && !stack.has_inventory() {
            page.unknown("The stack's resources have not all been read.");
        }
        if !guarded.is_empty()
            && let Some(template) = details.template.or_explain(page, "the template", view)
        {
            retentions(page, template, &guarded);
        }
    });
    page.section("Modules and registry types", |page| {
        for (resource, origin) in scope.iter().filter_map(|it| Some((it, origin(it)?))) {
            page.row([(Tone::Plain, resource.logical_id.clone()), (Tone::Plain, origin)]);
        }
    });
    page.heading("Recent events");
    if let Some(all) = details.events.or_explain(&mut page, "the stack's events", view) {
        let events =
            all.iter().filter(|event| resource.is_none_or(|it| it.logical_id == event.logical_id));
        recent_events(&mut page, context, &events.collect_vec(), all.len());
    }
    if let Some(url) = stack.id.console_url(&stack.scope) {
        page.gap().choice("Open the stack in the console", PageAction::Open(url));
    }
    page
}

fn termination_protection(page: &mut Page, settings: &StackSettings) {
    match (settings.termination_protection, &settings.root) {
        (Some(true), _) => page.good("On: the stack cannot be deleted."),
        (_, Some(root)) => {
            page.note(format!("The setting of the root stack {} applies.", root.name()))
        }
        (Some(false), None) => page.warning("Off: the stack can be deleted."),
        (None, None) => page.unknown("AWS did not say."),
    };
}

fn summary(page: &mut Page, context: &PageContext, resource: Option<&Resource>) {
    let (stack, now) = (context.stack, context.view.now);
    let (deployed_at, checked_at) = match resource {
        Some(resource) => {
            header::resource_fields(page, context, resource);
            (resource.updated_at, resource.last_checked_at())
        }
        None => {
            header::stack_field(page, context);
            (stack.summary.as_ref().and_then(|listing| listing.deployed_at), stack.result_at())
        }
    };
    if let Some(listing) = stack.summary.as_ref().filter(|_| resource.is_none()) {
        let reason = listing.state_reason.iter().map(|reason| header::masked(context, reason));
        page.field(
            "State",
            Tone::Plain,
            [listing.state.0.clone()].into_iter().chain(reason).join(": "),
        );
    }
    if let Some(instance) = &stack.instance {
        page.field("StackSet", Tone::Plain, instance.stack_set.name());
    }
    if let Some(deployed_at) = deployed_at {
        page.field("Deployed", Tone::Plain, header::time_and_age(deployed_at, now));
    }
    match checked_at {
        Some(checked_at) => {
            page.field("Checked", Tone::Plain, header::time_and_age(checked_at, now))
        }
        None => page.field("Checked", Tone::Warning, "never"),
    };
    let flags = stack.flags.iter().copied().map(|flag| flag.describe());
    for note in flags.chain(stack.error.as_ref().map(ToString::to_string)) {
        page.field("Note", Tone::Warning, header::masked(context, &note));
    }
}

/// Lists the resources that the policy protects, and those in `guarded` whatever it says.
fn decisions(page: &mut Page, policy: Option<&str>, scope: &[Resource], guarded: &[&Resource]) {
    let Some(policy) = policy else {
        page.warning("None: an update may replace or delete any resource.");
        return;
    };
    let ruled = scope.iter().map(|it| {
        let decide = |update| policy::decide(policy, &it.logical_id, &it.resource_type, update);
        (it, [UpdateAction::Replace, UpdateAction::Delete].map(decide))
    });
    let is_guarded =
        |resource: &Resource| guarded.iter().any(|it| it.logical_id == resource.logical_id);
    let (listed, open): (Vec<_>, Vec<_>) = ruled
        .partition(|(it, decisions)| *decisions != [PolicyDecision::Allowed; 2] || is_guarded(it));
    for (resource, [replace, delete]) in &listed {
        let cell = |decision: &PolicyDecision, update: &str| match decision {
            PolicyDecision::Forbidden => (Tone::Good, format!("✓ forbids {update}")),
            PolicyDecision::Allowed => (Tone::Warning, format!("! allows {update}")),
            PolicyDecision::Unclear => (Tone::Warning, format!("? may allow {update}")),
        };
        let name = (Tone::Plain, resource.logical_id.clone());
        page.row([name, cell(replace, "replacing"), cell(delete, "deleting")]);
    }
    if !open.is_empty() {
        let noun = if listed.is_empty() { "resource" } else { "other resource" };
        let resources = text::count(open.len(), noun);
        page.text(Tone::Dim, format!("It allows replacing and deleting {resources}."));
    } else if listed.is_empty() {
        page.text(Tone::Plain, "The stack has one.");
    }
}

fn retentions(page: &mut Page, template: &Template, resources: &[&Resource]) {
    let retentions =
        resources.iter().map(|it| (it, Retention::of(template, &it.logical_id))).collect_vec();
    let cell = |policy: &RetentionPolicy| {
        let tone = if policy.keeps_data() == Some(true) { Tone::Good } else { Tone::Warning };
        (tone, policy.to_string())
    };
    page.row(["", "DeletionPolicy", "UpdateReplacePolicy"].map(|title| (Tone::Dim, title)));
    for (resource, retention) in &retentions {
        let [deletion, replacement] = match retention {
            Some(it) => [&it.deletion, &it.replacement].map(cell),
            None => ["not known", "a transform or module makes it"]
                .map(|it| (Tone::Warning, it.to_owned())),
        };
        page.row([(Tone::Plain, resource.logical_id.clone()), deletion, replacement]);
    }
    for (resource, retention) in &retentions {
        if let Some(missing_policy_warning) =
            retention.as_ref().and_then(Retention::missing_policy_warning)
        {
            page.danger(format!("{} {missing_policy_warning}.", resource.logical_id));
        }
    }
}

fn origin(resource: &Resource) -> Option<String> {
    let resource_type = &resource.resource_type;
    let is_registry =
        !resource_type.starts_with("AWS::") && resource_type.matches("::").count() == 2;
    let module =
        resource.module.iter().map(|it| format!("from the module {}", it.replace('/', " › ")));
    let origins =
        module.chain(is_registry.then(|| format!("of the registry type {resource_type}")));
    Some({ origins }.join(", ")).filter(|origin| !origin.is_empty())
}

fn recent_events(page: &mut Page, context: &PageContext, events: &[&StackEvent], read: usize) {
    let age = |event: &StackEvent| text::age(context.view.now.as_second() - event.at.as_second());
    let failures =
        events.iter().filter_map(|it| Some((*it, it.hook.as_ref().filter(|run| run.failed)?)));
    let failures = failures.collect_vec();
    for (event, run) in &failures {
        let (tone, verb) = match run.hook.failure_mode.as_str() {
            "WARN" => (Tone::Warning, "warned about"),
            _ => (Tone::Danger, "stopped"),
        };
        let reason = header::masked(context, run.reason.as_deref().unwrap_or("it gave no reason"));
        let hook = &run.hook.type_name;
        page.item(
            tone,
            "✗",
            format!("The Hook {hook} {verb} {} {}: {reason}", event.logical_id, age(event)),
        );
    }
    if failures.is_empty() {
        page.text(
            Tone::Dim,
            format!("No Hook failed in the stack's last {}.", text::count(read, "event")),
        );
    }
    for event in events.iter().filter(|it| it.hook.is_none()).take(EVENTS_LISTED) {
        let tone = if event.status.contains("FAILED") { Tone::Danger } else { Tone::Plain };
        let reason = event.reason.iter().map(|reason| header::masked(context, reason));
        let outcome = [event.status.clone()].into_iter().chain(reason).join(": ");
        page.row([
            (Tone::Dim, age(event)),
            (Tone::Plain, event.logical_id.clone()),
            (tone, outcome),
        ]);
    }
}
