//! A change set's before and after values, masked.

use crate::fix::deviation::{bare, leaves, reported};
use crate::model::Resource;
use crate::model::inquiry::PropertyChange;
use crate::sheet::{Sheet, Tone};
use crate::triage::mask;

pub(super) fn show(
    sheet: &mut Sheet,
    change: &PropertyChange,
    resource: Option<&Resource>,
    reveal: bool,
) {
    let secret = resource.into_iter().flat_map(Resource::findings).any(|finding| {
        let is_within = |path: &str| format!("{}/", change.path).starts_with(&format!("{path}/"));
        finding.secret && finding.difference().is_some_and(|it| is_within(&it.path))
    });
    let value = |value: &Option<String>| match value {
        None => "(absent)".to_owned(),
        Some(value) if reveal => value.clone(),
        Some(value) if secret || is_nameless(change, value, resource) => "<masked>".to_owned(),
        Some(value) => bare(&mask::value(&change.path, &reported(value))),
    };
    let cause = if change.forces_replacement { "  forces the replacement" } else { "" };
    sheet.spans([
        (Tone::Plain, format!("{}  ", change.path)),
        (Tone::Danger, value(&change.before)),
        (Tone::Dim, " → ".to_owned()),
        (Tone::Good, value(&change.after)),
        (Tone::Danger, cause.to_owned()),
    ]);
}

/// The `Value` of a name and value pair comes without the name that says whether it is a secret.
/// So it is shown only if the drift record, which has both, shows it too.
fn is_nameless(change: &PropertyChange, value: &str, resource: Option<&Resource>) -> bool {
    let shown_by_record = || {
        let record = resource.and_then(|resource| mask::resource(resource).record);
        let mut documents = record.into_iter().flat_map(|it| [it.expected, it.actual]).flatten();
        documents.any(|it| leaves(&reported(&it)).iter().any(|(_, leaf)| leaf == value))
    };
    change.path.ends_with("Value") && !shown_by_record()
}
