//! How a value is written in a row, and which values need more rows than one.

use std::borrow::Cow;

use itertools::Itertools;
use serde_json::{Map, Value};

use super::document::embedded;
use crate::text::visible;

/// A flat list element up to this size, such as a tag or a rule, takes one row.
const COMPACT_MEMBERS: usize = 8;
const COMPACT_LENGTH: usize = 160;

pub(super) fn is_multiline(text: &str) -> bool {
    text.trim_end().contains('\n')
}

pub(super) fn members(value: &Value) -> impl Iterator<Item = &Value> {
    let properties = value.as_object().into_iter().flat_map(Map::values);
    properties.chain(value.as_array().into_iter().flatten())
}

pub(super) fn open(value: &Value) -> Option<Value> {
    embedded(value.as_str()?).filter(|inner| members(inner).next().is_some())
}

/// The text of a value that needs no more than a row.
pub(super) fn one_line(value: Option<&Value>, is_element: bool) -> Option<String> {
    let value = value?;
    let has_members = members(value).next().is_some();
    let opens = has_members && !(is_element && value.is_object())
        || value.as_str().is_some_and(is_multiline);
    if opens { None } else { compact(value) }
}

/// A scalar, or a short object or list of scalars, on one line.
pub(super) fn compact(value: &Value) -> Option<String> {
    let is_flat = |member| members(member).next().is_none() && open(member).is_none();
    if members(value).nth(COMPACT_MEMBERS).is_some() || !members(value).all(is_flat) {
        return None;
    }
    let text = match value {
        Value::Object(properties) if !properties.is_empty() => {
            let properties = properties.iter().format_with(", ", |(key, value), write| {
                write(&format_args!("\"{}\": {}", escaped(key), scalar(value)))
            });
            format!("{{ {properties} }}")
        }
        Value::Array(elements) => format!("[{}]", elements.iter().map(scalar).format(", ")),
        _ => return Some(scalar(value)),
    };
    (text.len() <= COMPACT_LENGTH).then_some(text)
}

fn scalar(value: &Value) -> String {
    match value {
        Value::String(text) => ["\"", &escaped(text), "\""].concat(),
        other => other.to_string(),
    }
}

/// As it would stand between JSON's quotes.
pub(super) fn escaped(text: &str) -> Cow<'_, str> {
    if text.contains(['"', '\\']) {
        visible(&text.replace('\\', r"\\").replace('"', r#"\""#)).into_owned().into()
    } else {
        visible(text)
    }
}
