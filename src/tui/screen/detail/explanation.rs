//! Explanations for a resource that has no diff, and details of the selected finding.

use itertools::Itertools;
use serde_json::Value;

use super::DetailForm;
use crate::catalog::models;
use crate::mask;
use crate::model::{Basis, Finding, Gap, GapKind, Resource, ResourceStatus, Source, Stack};
use crate::text;
use crate::text::page::{Page, PageLine, Tone};
use crate::tui::app::Keymap;
use crate::tui::app::action::Action;
use crate::tui::screen::Data;
use crate::tui::screen::words::same_change;

/// Between what was deployed and what is live.
const GAP: usize = 3;

const BY_HAND: &str = "Its live properties cannot be compared here. Its recent writes show whether anyone has touched it.";

/// Why a resource has no documents to compare, and what to do about it.
pub fn explain(resource: &Resource, keymap: &Keymap) -> Page {
    let mut page = Page::new("");
    let mut steps = Vec::new();
    match (resource.drift_status(), &resource.gap) {
        (ResourceStatus::Deleted, _) => {
            page.heading("It was deleted outside CloudFormation").text(
                Tone::Plain,
                "The stack still declares it, but AWS no longer finds it, so there is nothing to \
                 compare. Whatever refers to it may be failing now, and the next deployment that \
                 touches it will fail. Recreating it brings no data back.",
            );
            steps.push((Action::Who, "who deleted it"));
            steps.push((Action::Fix, "its definition, what refers to it, and how to restore it"));
        }
        (_, Some(gap)) => {
            explain_gap(&mut page, resource, gap);
            if resource.can_accept_gap() {
                steps.push((Action::Accept, "accept that it is always unreadable"));
            }
        }
        (ResourceStatus::InSync, None) if resource.live().is_some() => {
            page.heading("A live read found no difference");
        }
        (status, None) => {
            page.heading(format!("AWS says {}", status.as_str())).text(
                Tone::Plain,
                "It did not send the expected and actual properties, so there is no diff to show.",
            );
        }
    }
    if resource.gap.as_ref().is_none_or(|gap| gap.kind.can_retry()) || can_read_live(resource) {
        steps.push((Action::Check, "check it again"));
    }
    if !resource.is_deleted() {
        steps.push((Action::Console, "open the console"));
    }
    page.gap();
    for (action, does) in steps {
        page.row([(Tone::Code, keymap.label(action)), (Tone::Plain, does.to_owned())]);
    }
    page
}

fn explain_gap(page: &mut Page, resource: &Resource, gap: &Gap) {
    let (heading, advice) = match gap.kind {
        GapKind::LiveReadIncomplete => (
            "Its live read was incomplete",
            "A live read needs permission to read the resource, and values that can be resolved.",
        ),
        GapKind::Unsupported if can_read_live(resource) && resource.live().is_none() => (
            "AWS does not check it, but a live read can",
            "Its page or a check reads it from its own service, unless --no-deep was given.",
        ),
        GapKind::Denied | GapKind::Throttled | GapKind::Unreadable if gap.source.is_live_read() => {
            (
                "Its live read failed",
                "AWS's own check does not show additions, or changes to undeclared properties.",
            )
        }
        GapKind::Denied => (
            "AWS was not allowed to read it",
            "A detection reads each resource with your permissions. Grant the action that was \
             denied, in your role or in the resource's own policy.",
        ),
        GapKind::Throttled => {
            ("AWS was throttled while reading it", "A re-check usually succeeds.")
        }
        GapKind::Unreadable => ("AWS could not read it", "Some types fail like this on every run."),
        GapKind::CheckFailed => ("Its last check failed", "Any earlier result may be out of date."),
        GapKind::NothingCompared => ("AWS compared none of its properties", BY_HAND),
        GapKind::Remembered => {
            ("This result is from an earlier check", "AWS's result replaces it once it is read.")
        }
        GapKind::NeverRun => {
            ("It has never been checked", "A check takes a moment and changes nothing.")
        }
        GapKind::WrittenSinceCheck => (
            "It was written to outside CloudFormation",
            "Check it again. If nothing can check it, look at the call that wrote to it.",
        ),
        GapKind::ChangedSinceCheck => (
            "It is newer than the last check",
            "Any earlier result is from before its last deployment.",
        ),
        GapKind::NestedNotChecked => (
            "Its nested stack has not been checked",
            "A nested stack needs a detection of its own.",
        ),
        GapKind::Unsupported | GapKind::CustomResource => ("AWS does not check it", BY_HAND),
    };
    let source = if gap.inferred { "Inferred" } else { "Reason" };
    page.heading(heading).text(Tone::Warning, "Whether it has drifted is not known.").gap();
    page.field(source, Tone::Plain, &gap.detail);
    if resource.status() == ResourceStatus::InSync && gap.source == Source::CloudFormation {
        page.field("Earlier", Tone::Plain, "IN_SYNC, at an older check");
    }
    if let Some(acceptance) = &resource.gap_accepted {
        page.field("Accepted", Tone::Plain, &acceptance.reason);
    }
    page.gap().text(Tone::Plain, advice);
}

/// The resource's properties as Cloud Control returned them, or why there are none.
pub fn live_properties(data: Data, stack: &Stack, resource: &Resource) -> Page {
    let mut page = Page::default();
    let model = match data.reveal {
        true => resource.model_properties(),
        false => mask::model(stack, resource),
    };
    let model = model.and_then(|text| serde_json::from_str::<Value>(&text).ok());
    let failure = resource.live_reads().find_map(|read| read.detail.as_deref());
    match (model, failure) {
        (Some(model), _) => page.code(&format!("{model:#}")),
        _ if resource.is_deleted() => page.note("Nothing: it is deleted."),
        (_, Some(failure)) => page.unknown(data.prose(failure)),
        _ if !can_read_live(resource) => page.unknown("No API reads this type's properties."),
        _ if !data.setup.is_connected() => page.unknown("A saved report does not hold them."),
        _ if !data.setup.live_reads => page.unknown("--no-deep turns live reads off."),
        _ => page.unknown("They have not been read."),
    };
    page
}

/// Two pages side by side if there is room, and else one under the other.
pub fn pair(pages: [(&str, &Page); 2], width: usize, is_side_by_side: bool) -> Vec<PageLine> {
    let width = if is_side_by_side { width.saturating_sub(GAP) / 2 } else { width };
    let [left, right] = pages.map(|(heading, content)| {
        let mut page = Page::default();
        page.heading(heading).append(content.clone());
        page.lines(width)
    });
    if !is_side_by_side {
        return [left, vec![PageLine::default()], right].concat();
    }
    let join = |(mut left, right): (PageLine, PageLine)| {
        let padding = " ".repeat((width + GAP).saturating_sub(text::width(&left.text())));
        left.spans.extend([(Tone::Plain, padding)].into_iter().chain(right.spans));
        left
    };
    left.into_iter().zip_longest(right).map(|lines| join(lines.or_default())).collect()
}

fn can_read_live(resource: &Resource) -> bool {
    models::can_check(&resource.resource_type)
}

/// What the finding's row has no room for.
pub fn about_finding(resource: &Resource, finding: &Finding, form: DetailForm) -> Page {
    let mut page = Page::new("");
    if let Some(why) = &finding.unverified {
        page.field("not verified", Tone::Warning, why.to_string());
    } else if let Some(reason) = &finding.reason {
        page.field(finding.verdict.as_str(), Tone::Plain, reason);
    }
    if finding.source.is_live_read() {
        page.field(
            "source",
            Tone::Dim,
            match finding.basis {
                Basis::Template => "a live read; CloudFormation does not report it",
                Basis::Default => "a live read; the template leaves it at AWS's default",
                Basis::EarlierRead => {
                    "a live read; the template does not say, but an earlier read does"
                }
            },
        );
    }
    if let Some(acceptance) = &finding.accepted {
        let until = acceptance.expires.map(|date| format!(" (until {date})")).unwrap_or_default();
        page.field("accepted", Tone::Plain, format!("{}{until}", acceptance.reason));
    }
    let differences = same_change(resource, finding).filter_map(Finding::difference);
    let paths = differences.map(|difference| &*difference.path).join("  ");
    if form == DetailForm::Whole && !paths.is_empty() {
        page.field("path", Tone::Dim, paths);
    }
    page
}
