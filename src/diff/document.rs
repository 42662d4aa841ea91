//! Reads JSON, but only where reading it loses nothing.

use serde_json::Value;

/// The object or list that a string holds, as policies and settings often do.
pub fn embedded(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| parse(text))?
}

/// Refuses a document that repeats a key: the parser keeps only the last value, so a change to an
/// earlier one would vanish. The parser's own limit on nesting bounds all recursion in this module.
pub(super) fn parse(text: &str) -> Option<Value> {
    let value = serde_json::from_str(text).ok()?;
    (members_kept(&value) == members_written(text)).then_some(value)
}

fn members_kept(value: &Value) -> usize {
    match value {
        Value::Object(members) => members.len() + members.values().map(members_kept).sum::<usize>(),
        Value::Array(elements) => elements.iter().map(members_kept).sum(),
        _ => 0,
    }
}

/// In valid JSON every colon outside a string belongs to one member.
fn members_written(text: &str) -> usize {
    let (mut colons, mut in_string) = (0, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b':' if !in_string => colons += 1,
            _ => {}
        }
    }
    colons
}
