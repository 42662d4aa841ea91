//! A change set's before and after values, masked.

use crate::fix::drifted_value::{leaves, parse_reported, plain_text};
use crate::mask;
use crate::model::inquiry::PropertyChange;
use crate::model::{Finding, Resource, Verdict};
use crate::text::page::{Page, Tone};

/// Longer values, taken together, each get a line of their own.
const SIDE_BY_SIDE: usize = 48;

pub(super) fn show(
    page: &mut Page,
    change: &PropertyChange,
    resource: Option<&Resource>,
    reveal: bool,
) {
    let secret = resource.into_iter().flat_map(|it| &it.findings).any(|finding| {
        let is_within = |path: &str| format!("{}/", change.path).starts_with(&format!("{path}/"));
        finding.secret && finding.difference().is_some_and(|it| is_within(&it.path))
    });
    let value = |value: &Option<String>| match value {
        None => "(absent)".to_owned(),
        Some(value) if reveal => value.clone(),
        Some(value) if secret || is_nameless(change, value, resource) => "<masked>".to_owned(),
        Some(value) => {
            let value = plain_text(&mask::value(&change.path, &parse_reported(value)));
            let resource_type = resource.map_or("", |resource| &resource.resource_type);
            mask::variable(resource_type, &change.path, &value).unwrap_or(value)
        }
    };
    let (before, after) = (value(&change.before), value(&change.after));
    let path = (Tone::Plain, format!("{}  ", mask::path(&change.path)));
    let cause = (
        Tone::Danger,
        if change.forces_replacement { "  forces the replacement" } else { "" }.to_owned(),
    );
    if change.before == change.after {
        let remark = if change.before.is_some() {
            "AWS shows the same value before and after"
        } else {
            "AWS shows no values"
        };
        page.spans([path, (Tone::Dim, remark.to_owned()), cause]);
    } else if before.len() + after.len() <= SIDE_BY_SIDE {
        page.spans([
            path,
            (Tone::Danger, before),
            (Tone::Dim, " → ".to_owned()),
            (Tone::Good, after),
            cause,
        ]);
    } else {
        page.spans([path, cause]).indented(|page| {
            if change.before.is_some() {
                page.item(Tone::Danger, "-", before);
            }
            if change.after.is_some() {
                page.item(Tone::Good, "+", after);
            }
        });
    }
}

/// Whether it writes only what triage has proved to mean the same as the live value.
pub(super) fn is_equivalent(change: &PropertyChange, resource: Option<&Resource>) -> bool {
    let side = |value: &Option<String>| value.clone().unwrap_or_else(|| "null".to_owned());
    let (before, after) = (side(&change.before), side(&change.after));
    let findings = resource.into_iter().flat_map(|it| &it.findings);
    let mut equivalent =
        findings.filter(|it| it.verdict == Verdict::Equivalent).filter_map(Finding::difference);
    equivalent.any(|it| (&it.path, &it.actual, &it.expected) == (&change.path, &before, &after))
}

/// The `Value` of a name and value pair comes without the name that says whether it is a secret.
/// So it is shown only if the drift record, which has both, shows it too.
fn is_nameless(change: &PropertyChange, value: &str, resource: Option<&Resource>) -> bool {
    let shown_by_record = || {
        let documents =
            resource.map(|resource| mask::resource(resource).documents()).unwrap_or_default();
        documents
            .iter()
            .any(|document| leaves(&parse_reported(document)).iter().any(|(_, leaf)| leaf == value))
    };
    change.path.ends_with("Value") && !shown_by_record()
}
