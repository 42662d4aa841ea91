//! Replaces secrets with masks, recognising them by name and by shape.
//!
//! Within a resource the masks are numbered, `<masked 1>`, so that equal secrets look equal and a
//! change reads as a change. The number counts secrets; nothing of a secret goes into it.

mod assignments;
mod names;
mod secrets;
mod shapes;

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

pub(super) use names::words;
pub(super) use secrets::Secrets;

use super::evidence::{Documents, Examiner};
use crate::model::{PropertyPath, Resource, StackTags, Subject};

const OPENING: &str = "<masked";

/// Whether a mask stands anywhere in `text`.
pub fn is_masked(text: &str) -> bool {
    text.contains(OPENING)
}

/// Masks what looks like a secret in an error, a log line or any other text.
pub fn text(text: &str) -> Cow<'_, str> {
    Secrets::unnumbered().text(text)
}

/// Masks the keys of a property path, which a user may have chosen.
pub fn path(path: &str) -> String {
    Secrets::unnumbered().path(&path.into()).to_string()
}

/// Masks a value that stands under this key, or at this path.
pub fn value(path: &str, value: &Value) -> Value {
    let mut value = value.clone();
    Secrets::unnumbered().value(
        &mut value,
        secrets::is_secret_path(PropertyPath::from(path).steps()),
        0,
    );
    value
}

pub fn tags(tags: &StackTags) -> StackTags {
    let masked = tags.iter().map(|(key, tag)| {
        let tag = value(key, &tag.as_str().into());
        (text(key).into_owned(), tag.as_str().unwrap_or_default().to_owned())
    });
    StackTags::new(masked.collect())
}

/// A copy that is safe to show or store. Masking it again changes nothing.
pub fn resource(resource: &Resource) -> Resource {
    let mut secrets = Secrets::of(resource);
    let mut masked = resource.clone();
    if let Some(record) = masked.record.as_mut().map(Arc::make_mut) {
        let documents = Documents::of(record)
            .filter(|_| !record.differences.is_empty() || !resource.findings.is_empty());
        let mut examiner = Examiner::new(documents.as_ref());
        let found = masked.findings.iter_mut().filter_map(|it| match &mut it.subject {
            Subject::Difference(difference) => Some(difference),
            Subject::Deleted | Subject::Unexplained => None,
        });
        for difference in record.differences.iter_mut().chain(found) {
            *difference = secrets.difference(difference, &examiner.examine(difference));
        }
        // Most resources hold no secret, and their documents have just been searched.
        if !secrets.is_empty() {
            for document in record.expected.iter_mut().chain(&mut record.actual) {
                *document = secrets.document(document);
            }
        }
    }
    for text in prose(&mut masked) {
        *text = secrets.mask_text(text);
    }
    masked
}

/// Every text of a resource that is neither a document nor a difference.
fn prose(resource: &mut Resource) -> Vec<&mut String> {
    let mut texts: Vec<_> = resource.gap.iter_mut().map(|gap| &mut gap.detail).collect();
    texts.extend(&mut resource.physical_id);
    texts.extend(resource.live.as_mut().and_then(|live| live.detail.as_mut()));
    texts.extend(resource.gap_accepted.iter_mut().map(|it| &mut it.reason));
    texts.extend(resource.record.as_mut().and_then(|record| Arc::make_mut(record).reason.as_mut()));
    for finding in &mut resource.findings {
        texts.push(&mut finding.headline);
        texts.extend(&mut finding.reason);
        texts.extend(finding.accepted.iter_mut().map(|it| &mut it.reason));
    }
    texts
}
