//! Replaces secrets with masks, recognising them by name and by shape.
//!
//! Within a resource the masks are numbered, `<masked 1>`, so that equal secrets look equal and a
//! change reads as a change. The number counts secrets; nothing of a secret goes into it.
//!
//! [`resource`] is for the screen. What is stored, sent or copied goes through [`stored`].

mod assignments;
mod names;
mod resolved;
mod secrets;
mod shapes;
mod stored;
mod variables;

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

pub use names::{has_word_starting, words};
pub use resolved::{
    SHORTEST_COPY, condition_values, hidden_in, hidden_parts, holds_hidden, may_hold_secret,
    resolved,
};

pub use crate::diff::evidence::NO_ECHO;
pub use secrets::Secrets;
pub use stored::{
    headlines, is_hidden, secret_values, stored, variable, without_copies, without_variables,
};

use crate::diff::evidence::{Examiner, ParsedDocuments};
use crate::model::{
    Author, Comparison, Difference, Documents, Failure, Finding, PropertyPath, Resource, Stack,
    StackTags, Subject, Unverified,
};

const OPENING: &str = "<masked";

/// A mask without a number.
pub const MASK: &str = "<masked>";

/// Whether a mask stands anywhere in `text`.
pub fn is_masked(text: &str) -> bool {
    text.contains(OPENING)
}

/// Whether `text` repeats one of the secrets, as it is or in base64.
pub fn has_copy(text: &str, secrets: &[String]) -> bool {
    !shapes::copies(text, secrets).is_empty()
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

/// A copy for the screen. Masking it again changes nothing.
pub fn resource(resource: &Resource) -> Resource {
    with(Secrets::of(resource), resource)
}

/// The resource's physical id as [`resource`] masks it, without the work of masking the rest.
pub fn physical_id(resource: &Resource) -> Option<String> {
    let hidden: Vec<_> =
        resource.hidden_values().filter(|value| value.len() >= SHORTEST_COPY).cloned().collect();
    Some(Secrets::unnumbered().and(&hidden).mask_text(resource.physical_id.as_ref()?))
}

/// Like [`stored`], for a resource that is not among the stack's own. Those are masked for one
/// another when the stack is assessed.
pub fn stored_in(stack: &Stack, resource: &Resource) -> Resource {
    let comparisons = stack.resources.iter().flat_map(|other| &other.comparisons);
    let secrets = comparisons.flat_map(resolved);
    let secrets: Vec<_> =
        secrets.filter(|value| value.len() >= SHORTEST_COPY && !is_readable(value)).collect();
    stored(without_copies(resource, &secrets).as_ref().unwrap_or(resource))
}

/// The resource's whole model as JSON, masked like what is stored.
pub fn model(stack: &Stack, resource: &Resource) -> Option<Arc<str>> {
    let observation = &resource.model()?.observation;
    let actual = Some(resource.model_properties()?);
    let whole = Comparison {
        documents: Documents { expected: Some(observation.declared.clone()), actual },
        hidden_values: resource.hidden_values().cloned().collect(),
        ..Comparison::default()
    };
    let alone = Resource { comparisons: vec![whole], findings: Vec::new(), ..resource.clone() };
    stored_in(stack, &alone).comparisons.pop()?.documents.actual
}

/// Whether a value is a flag, an ARN or the like, which is safe to show under any name.
pub fn is_readable(value: &str) -> bool {
    names::is_readable(value)
}

fn with(mut secrets: Secrets, resource: &Resource) -> Resource {
    let mut masked = resource.clone();
    let has_differences =
        resource.comparisons.iter().any(|comparison| !comparison.differences.is_empty());
    let documents =
        (has_differences || !resource.findings.is_empty()).then(|| resource.documents());
    let documents = documents.as_ref().and_then(ParsedDocuments::of);
    let mut examiner = Examiner::new(documents.as_ref());
    let compared = masked.comparisons.iter_mut().flat_map(|comparison| &mut comparison.differences);
    for difference in compared {
        *difference = secrets.difference(difference, &examiner.examine(difference));
    }
    for Finding { subject, deployment, secret, .. } in &mut masked.findings {
        let Subject::Difference(difference) = subject else { continue };
        let evidence = examiner.examine(difference);
        let hidden = secrets.difference(difference, &evidence);
        if let Some(value) = deployment.as_mut().and_then(|prediction| prediction.value.as_mut()) {
            *value = match value.as_str() {
                text if text == difference.expected => hidden.expected.clone(),
                text if text == difference.actual => hidden.actual.clone(),
                "null" => value.clone(),
                _ if *secret => MASK.to_owned(),
                text => {
                    secrets
                        .difference(
                            &Difference { actual: text.to_owned(), ..difference.clone() },
                            &evidence,
                        )
                        .actual
                }
            };
        }
        *difference = hidden;
    }
    // Most resources hold no secret, and their documents have just been searched.
    if secrets.may_mask() {
        for Comparison { documents, .. } in &mut masked.comparisons {
            for document in documents.expected.iter_mut().chain(&mut documents.actual) {
                *document = secrets.document(document).into();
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
    texts.extend(
        resource.comparisons.iter_mut().filter_map(|comparison| comparison.detail.as_mut()),
    );
    texts.extend(resource.gap_accepted.iter_mut().map(|it| &mut it.reason));

    for finding in &mut resource.findings {
        texts.push(&mut finding.headline);
        texts.extend(&mut finding.reason);
        if let Some(prediction) = &mut finding.deployment {
            texts.extend([&mut prediction.reason].into_iter().chain(&mut prediction.codify));
        }
        if let Some(Author { principal, origin, .. }) = finding.author.as_mut().map(Arc::make_mut) {
            texts.extend([&mut principal.name, origin].into_iter().chain(&mut principal.role));
        }
        match finding.unverified.as_deref_mut() {
            Some(Unverified::Failed(Failure { message, .. }) | Unverified::Quoted(message)) => {
                texts.push(message)
            }
            Some(
                Unverified::NotCheckedAgain { .. }
                | Unverified::OlderThanDeployment
                | Unverified::Searching,
            )
            | None => {}
        }
        texts.extend(finding.accepted.iter_mut().map(|it| &mut it.reason));
    }
    texts
}
