//! The stricter mask for what is stored, sent or copied.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::Value;

use super::variables::Variables;
use super::{Secrets, is_masked};
use crate::diff::embedded;
use crate::diff::evidence::{bare, pair_name};
use crate::model::{
    Comparison, Difference, DifferenceKind, Documents, Finding, PropertyPath, Resource, Subject,
    ValueDigest,
};

/// A headline may cut a value short, but keeps at least this many of its characters.
const QUOTED_CHARACTERS: usize = 6;

/// A copy without secrets, and without the values of variables and parameters.
pub fn stored(resource: &Resource) -> Resource {
    let mut masked = super::resource(resource);
    let documents = masked.documents();
    let mut variables =
        Variables::new(&resource.resource_type, Some(super::secrets::highest_number(&masked)));
    for Comparison { documents, differences, .. } in &mut masked.comparisons {
        for document in documents.expected.iter_mut().chain(&mut documents.actual) {
            if let Some(text) = variables.text(&PropertyPath::default(), document) {
                *document = text.into();
            }
        }
        for difference in differences {
            mask_difference(&mut variables, difference);
        }
    }
    for finding in &mut masked.findings {
        let Subject::Difference(difference) = &mut finding.subject else { continue };
        // In a list whose elements have moved, a headline can be about another element.
        let is_in_list = difference.path.steps().any(PropertyPath::is_index);
        if mask_difference(&mut variables, difference)
            || is_in_list && variables.values().any(|value| quotes(&finding.headline, value))
        {
            finding.headline = headline(difference, &documents);
        }
        if let Some(value) =
            finding.deployment.as_mut().and_then(|prediction| prediction.value.as_mut())
            && let Some(text) = variables.text(&difference.path, value)
        {
            *value = text;
        }
        if !is_masked(&difference.actual) {
            finding.digest = ValueDigest::default();
        }
    }
    masked
}

/// Replaces the headlines that [`stored`] would, and leaves the values for a search to match.
pub fn headlines(resource: &mut Resource) {
    for (masked, finding) in stored(resource).findings.into_iter().zip(&mut resource.findings) {
        finding.headline = masked.headline;
    }
}

/// Whether [`stored`] masks any of the finding's values.
pub fn is_hidden(resource_type: &str, finding: &Finding) -> bool {
    finding.secret
        || finding
            .difference()
            .is_some_and(|found| without_variables(resource_type, found).is_some())
}

/// One value at this path, if it holds a variable's.
pub fn variable(resource_type: &str, path: &PropertyPath, text: &str) -> Option<String> {
    Variables::new(resource_type, None).text(path, text)
}

/// The values and keys of a model that [`stored`] would mask, wholly or in part.
pub fn secret_values(resource_type: &str, model: &Value) -> HashSet<String> {
    fn texts(value: &Value) -> Vec<String> {
        match value {
            Value::Array(elements) => elements.iter().flat_map(texts).collect(),
            Value::Object(members) => {
                members.keys().cloned().chain(members.values().flat_map(texts)).collect()
            }
            scalar => vec![bare(scalar).into_owned()],
        }
    }
    let masked = super::value("", model);
    let stricter = variable(resource_type, &PropertyPath::default(), &masked.to_string());
    let masked = stricter.map_or(masked, |text| embedded(&text).unwrap_or_default());
    let kept = texts(&masked).into_iter().counts();
    let all = texts(model).into_iter().counts().into_iter();
    all.filter(|(text, count)| kept.get(text) < Some(count)).map(|(text, _)| text).collect()
}

/// The masked difference and its headline, if it holds a variable's value.
pub fn without_variables(
    resource_type: &str,
    difference: &Difference,
) -> Option<(Difference, String)> {
    let mut masked = difference.clone();
    mask_difference(&mut Variables::new(resource_type, None), &mut masked).then(|| {
        let headline = headline(&masked, &Documents::default());
        (masked, headline)
    })
}

/// A copy without these secrets, which other resources hide. `None` if it has none of them.
pub fn without_copies(resource: &Resource, secrets: &[String]) -> Option<Resource> {
    let has_copy = |text: &str| super::has_copy(text, secrets);
    let is_in = |found: &Difference| has_copy(&found.actual) || has_copy(&found.path);
    let is_in_comparison = |comparison: &Comparison| {
        comparison.documents.iter().any(has_copy) || comparison.differences.iter().any(is_in)
    };
    if !resource.comparisons.iter().any(is_in_comparison) {
        return None;
    }
    let mut masked = super::with(Secrets::of(resource).and(secrets), resource);
    let documents = masked.documents();
    for (finding, original) in masked.findings.iter_mut().zip(&resource.findings) {
        let Subject::Difference(difference) = &finding.subject else { continue };
        finding.secret |= original.difference().is_some_and(is_in);
        // A headline can quote one line of a text, or one member of JSON in a string.
        let has_parts = |secret: &str| secret.contains(['\n', '"']);
        let is_quoted = |secret: &String| {
            quotes(&finding.headline, secret)
                || has_parts(secret)
                    && original.difference().is_some_and(|found| found.actual.contains(secret))
        };
        let is_encoded = original.difference().is_some_and(|found| {
            has_copy(&found.actual) && !secrets.iter().any(|secret| found.actual.contains(secret))
        });
        if is_encoded || secrets.iter().any(is_quoted) {
            finding.headline = headline(difference, &documents);
        }
    }
    Some(masked)
}

/// Returns whether it changed either side.
fn mask_difference(variables: &mut Variables, difference: &mut Difference) -> bool {
    let mut has_changed = false;
    for side in [&mut difference.expected, &mut difference.actual] {
        if let Some(text) = variables.text(&difference.path, side) {
            (*side, has_changed) = (text, true);
        }
    }
    has_changed
}

fn quotes(headline: &str, value: &str) -> bool {
    let start: String = value.chars().take(QUOTED_CHARACTERS).collect();
    start.chars().count() == QUOTED_CHARACTERS && headline.contains(&start)
}

/// Names the variable, and no value.
fn headline(difference: &Difference, documents: &Documents) -> String {
    let Difference { path, kind, expected, actual } = difference;
    let name_of = |pair: &Value| pair_name(pair).map(str::to_owned);
    let of_pair = || [expected, actual].into_iter().find_map(|side| name_of(&embedded(side)?));
    let of_parent = || {
        let (parent, key) = path.rsplit_once('/')?;
        let name =
            documents.iter().find_map(|document| name_of(embedded(document)?.pointer(parent)?));
        name.filter(|_| key.to_lowercase().ends_with("value"))
    };
    let of_path = || path.keys().last().unwrap_or_default().to_owned();
    let name =
        path.ends_in_index().then(of_pair).flatten().or_else(of_parent).unwrap_or_else(of_path);
    let verb = match kind {
        DifferenceKind::Add => "was added",
        DifferenceKind::Remove => "was removed",
        DifferenceKind::NotEqual => "changed",
    };
    format!("{name} {verb} (masked)")
}
