//! Handles actions that are written as an object's only key, such as WAF's `{"Block": {}}`.

use std::borrow::Cow;
use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::diff::embedded;
use crate::diff::evidence::Sides;
use crate::model::{Difference, DifferenceKind, Finding, PropertyPath, Resource, Subject};

fn holds_action(key: &str) -> bool {
    key.ends_with("Action") || key == "ActionToUse"
}

/// The expected and the actual action, if the property `key` holds one and it is not the same.
pub(in crate::assess) fn changed<'a>(key: &str, sides: Sides<'a>) -> Option<[Option<&'a str>; 2]> {
    let name = |value: &'a Value| {
        let (name, settings) = value.as_object()?.iter().exactly_one().ok()?;
        settings.is_object().then_some(name.as_str())
    };
    let [expected, actual] = [sides.expected, sides.actual].map(|side| side.and_then(name));
    let is_changed = expected != actual && sides.values().all(|value| name(value).is_some());
    (is_changed && holds_action(key)).then_some([expected, actual])
}

/// AWS reports `Block` to `Allow` as one key removed and another added. This joins each such pair
/// into one difference of their parent.
pub(in crate::assess) fn join_differences(differences: &[Difference]) -> Vec<Cow<'_, Difference>> {
    let mut joined = Vec::with_capacity(differences.len());
    let mut unpaired: HashMap<PropertyPath, (usize, DifferenceKind, String)> = HashMap::new();
    for difference in differences {
        if let Some((path, action)) = added_or_removed_action(difference) {
            match unpaired.remove(&path) {
                Some((at, kind, other)) if kind != difference.kind => {
                    let (expected, actual) = match kind {
                        DifferenceKind::Remove => (other, action),
                        _ => (action, other),
                    };
                    let kind = DifferenceKind::NotEqual;
                    joined[at] = Cow::Owned(Difference { path, kind, expected, actual });
                    continue;
                }
                _ => drop(unpaired.insert(path, (joined.len(), difference.kind, action))),
            }
        }
        joined.push(Cow::Borrowed(difference));
    }
    joined
}

/// A joined finding, split again into the two differences that AWS reported. An accept rule may
/// name those. Empty for any other finding.
pub(in crate::assess) fn reported_parts(resource: &Resource, finding: &Finding) -> Vec<Finding> {
    let joined = finding.difference().filter(|it| it.kind == DifferenceKind::NotEqual);
    let Some(joined) = joined.filter(|it| it.path.contains("Action")) else { return Vec::new() };
    let is_part = |it: &&Difference| {
        it.path.starts_with(&*joined.path)
            && added_or_removed_action(it).is_some_and(|(path, _)| path == joined.path)
    };
    let parts =
        resource.record().into_iter().flat_map(|record| &record.differences).filter(is_part);
    parts
        .map(|it| Finding { subject: Subject::Difference(it.clone()), ..finding.clone() })
        .collect()
}

/// The path of the property that holds the action, and that property's value as JSON.
fn added_or_removed_action(difference: &Difference) -> Option<(PropertyPath, String)> {
    let mut segments = difference.path.segments();
    let name = segments.pop()?.to_string();
    segments.last().filter(|parent| holds_action(&parent.to_string()))?;
    let settings = match difference.kind {
        DifferenceKind::Add => &difference.actual,
        DifferenceKind::Remove => &difference.expected,
        _ => return None,
    };
    let settings = embedded(settings).filter(Value::is_object)?;
    Some((PropertyPath::of(&segments), json!({ name: settings }).to_string()))
}
