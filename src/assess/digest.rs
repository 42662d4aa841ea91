//! Gives each finding a digest of its actual value.

use itertools::Itertools;
use serde_json::Value;

use super::fate::canonical_value;
use crate::mask;
use crate::model::{LiveObservation, ObservedResource, Resource, Source, ValueDigest};

/// Empty if the value is masked already.
pub fn of_value(actual: &str) -> ValueDigest {
    match mask::is_masked(actual) {
        true => ValueDigest::default(),
        false => ValueDigest::of(&canonical_value(actual)),
    }
}

/// A comparison masks what may be a hidden value. All that its source said then stands for that.
pub(super) fn add(
    resource: &mut Resource,
    observed: &ObservedResource,
    read: Option<&LiveObservation>,
) {
    let of_record = || Some(of_value(observed.record.as_ref()?.documents.actual.as_deref()?));
    let of_read = || {
        let replies = read?.replies.as_ref().ok()?.values();
        let replies: Vec<_> = replies.map(Result::as_ref).try_collect().ok()?;
        let items = replies.iter().flat_map(|reply| reply.items.iter().flatten());
        Some(ValueDigest::of(
            &items.map(Value::to_string).map(|item| canonical_value(&item)).sorted().join("\n"),
        ))
    };
    let model =
        resource.comparison(Source::CloudControl).and_then(|it| it.documents.actual.as_deref());
    let of_model = model.map(of_value);
    for finding in &mut resource.findings {
        let Some(difference) = finding.difference() else { continue };
        finding.digest = match finding.source {
            _ if !mask::is_masked(&difference.actual) => of_value(&difference.actual),
            Source::CloudFormation => of_record().unwrap_or_default(),
            Source::Live => of_read().unwrap_or_default(),
            Source::CloudControl => of_model.clone().unwrap_or_default(),
        };
    }
}
