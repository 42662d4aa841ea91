//! Writes differences and documents in the form of a drift record.

use serde_json::{Map, Value};

use crate::catalog::readers::LiveList;
use crate::catalog::values::{elements, text};
use crate::model::{Difference, DifferenceKind, PropertyPath};

/// The items that a document has in a list.
pub(super) fn items<'a>(document: &'a Value, list: &LiveList) -> &'a [Value] {
    document.pointer(list.path).map_or(&[], elements)
}

pub(super) fn added(list: &LiveList, at: usize, item: &Value) -> Difference {
    difference(&format!("{}/{at}", list.path), None, Some(item))
}

pub(super) fn removed(list: &LiveList, at: usize, item: &Value) -> Difference {
    difference(&format!("{}/{at}", list.path), Some(item), None)
}

pub fn difference(path: &str, expected: Option<&Value>, actual: Option<&Value>) -> Difference {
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
