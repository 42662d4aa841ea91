//! Reads and writes the parts of a drift record.

use serde_json::{Map, Value};

use super::readers::LiveList;
use super::values::text;
use crate::diff;
use crate::model::{Difference, DifferenceKind, PropertyPath, ResourceDrift};

/// The record's expected and actual documents.
pub(super) fn documents(record: &ResourceDrift) -> Option<[Value; 2]> {
    let parse = |text: &Option<String>| diff::embedded(text.as_ref()?).filter(Value::is_object);
    Some([parse(&record.expected)?, parse(&record.actual)?])
}

pub(super) fn added(list: &LiveList, at: usize, item: &Value) -> Difference {
    difference(&format!("{}/{at}", list.path), None, Some(item))
}

pub(super) fn removed(list: &LiveList, at: usize, item: &Value) -> Difference {
    difference(&format!("{}/{at}", list.path), Some(item), None)
}

pub(super) fn difference(
    path: &str,
    expected: Option<&Value>,
    actual: Option<&Value>,
) -> Difference {
    let kind = match (expected, actual) {
        (None, _) => DifferenceKind::Add,
        (_, None) => DifferenceKind::Remove,
        _ => DifferenceKind::NotEqual,
    };
    let [expected, actual] = [expected, actual].map(|it| text(it.unwrap_or(&Value::Null)));
    Difference { path: path.into(), kind, expected, actual }
}

/// Sets the value at a path of keys, creating the objects on the way.
pub(super) fn set(document: &mut Value, path: &str, value: Value) {
    let slot = PropertyPath::from(path).steps().try_fold(document, |parent, key| {
        Some(parent.as_object_mut()?.entry(key).or_insert_with(|| Map::new().into()))
    });
    if let Some(slot) = slot {
        *slot = value;
    }
}
