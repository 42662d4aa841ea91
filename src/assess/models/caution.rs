//! Says when going back to a value that no template declares may do harm. An organization's
//! automation often sets such values on purpose.

use serde_json::Value;

use super::changes::Change;
use crate::catalog::values::{leaves, parsed, text};
use crate::mask;
use crate::model::Severity;

/// The starts of words in the names of properties that protect a resource, or record its use.
const PROTECTIONS: [&str; 24] = [
    "acl",
    "audit",
    "backup",
    "block",
    "boundary",
    "encrypt",
    "immutab",
    "insight",
    "kms",
    "lock",
    "log",
    "mfa",
    "monitor",
    "multi",
    "protect",
    "recover",
    "replica",
    "require",
    "rotat",
    "scan",
    "sse",
    "trac",
    "validation",
    "versioning",
];
const OFF: [&str; 9] =
    ["", "false", "0", "off", "none", "disabled", "inactive", "suspended", "passthrough"];
const BY_AUTOMATION: &str = "and your organization's automation may have set it";

/// `severity` is that of the change, and `of_undo` that of its reverse.
pub(super) fn of_undo(change: &Change, severity: Severity, of_undo: Severity) -> Option<String> {
    let words: Vec<_> =
        change.keys.iter().flat_map(|key| mask::words(key)).map(str::to_lowercase).collect();
    let has = |starts: &[&str]| {
        words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
    };
    let number =
        |side: &Option<Value>| text(side.as_ref()?).parse::<f64>().ok().filter(|days| *days >= 0.0);
    let is_on = |side: &Option<Value>| {
        side.iter().flat_map(leaves).any(|(_, leaf)| !OFF.contains(&leaf.to_lowercase().as_str()))
    };
    let denies = |value: &Value| leaves(&parsed(value)).contains(&("Effect", "Deny".to_owned()));

    let is_shorter = number(&change.expected)
        .is_some_and(|days| number(&change.actual).is_none_or(|live| days < live));
    if has(&["retention", "retain", "expiration", "recovery"]) && is_shorter {
        return Some(format!("Undoing it shortens how long data is kept, {BY_AUTOMATION}."));
    }
    let is_switched_on = has(&PROTECTIONS)
        && !has(&["retention"])
        && is_on(&change.actual)
        && !is_on(&change.expected);
    let weakens = is_switched_on && severity >= Severity::Medium
        || of_undo <= Severity::High && of_undo < severity
        || change.actual.as_ref().is_some_and(denies);
    weakens.then(|| format!("Undoing it may weaken a protection, {BY_AUTOMATION}."))
}
