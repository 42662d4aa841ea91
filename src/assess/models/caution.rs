//! Says when going back to a value that no template declares may do harm. An organization's
//! automation often sets such values on purpose.

use serde_json::Value;

use super::changes::Change;
use crate::catalog::values::{denies, leaves, text};
use crate::mask;
use crate::model::Severity;

/// The starts of words in the names of properties that protect a resource, or record its use.
const PROTECTIONS: [&str; 28] = [
    "acl",
    "audit",
    "backup",
    "block",
    "cidr",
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
    "security",
    "sse",
    "trac",
    "validation",
    "versioning",
    "vpc",
    "metadata",
];
const OFF: [&str; 9] =
    ["", "false", "0", "off", "none", "disabled", "inactive", "suspended", "passthrough"];
const BY_AUTOMATION: &str = "and your organization's automation may have set it";

/// Whether removing a value may weaken a protection. `severity` is that of its addition: what is
/// dangerous to add is safe to remove, except a list of the only addresses allowed.
pub fn removal_may_weaken(keys: &[impl AsRef<str>], value: &Value, severity: Severity) -> bool {
    let limits_addresses = keys.last().is_some_and(|key| key.as_ref().ends_with("Cidrs"))
        && leaves(value).iter().all(|(_, range)| !range.ends_with("/0"));
    protects(keys, value) && (severity >= Severity::Medium || limits_addresses)
}

/// Whether a value, under these keys, turns a protection on or denies something.
fn protects(keys: &[impl AsRef<str>], value: &Value) -> bool {
    let is_protection = mask::has_word_starting(keys, &PROTECTIONS);
    let is_retention = keys.iter().any(|key| key.as_ref().contains("Retention"));
    let enforces =
        leaves(value).iter().any(|(key, leaf)| key.contains("Security") && leaf == "ENFORCED");
    is_protection && !is_retention && is_on(value) || enforces || denies(value)
}

fn is_on(value: &Value) -> bool {
    leaves(value).iter().any(|(_, leaf)| !OFF.contains(&leaf.to_lowercase().as_str()))
}

/// `severity` is that of the change, and `of_undo` that of its reverse.
pub(super) fn of_undo(change: &Change, severity: Severity, of_undo: Severity) -> Option<String> {
    let number =
        |side: &Option<Value>| text(side.as_ref()?).parse::<f64>().ok().filter(|days| *days >= 0.0);
    let is_on = |side: &Option<Value>| side.as_ref().is_some_and(is_on);

    let is_shorter = number(&change.expected)
        .is_some_and(|days| number(&change.actual).is_none_or(|live| days < live));
    if mask::has_word_starting(&change.keys, &["retention", "retain", "expiration", "recovery"])
        && is_shorter
    {
        return Some(format!("Undoing it shortens how long data is kept, {BY_AUTOMATION}."));
    }
    let is_switched_on =
        change.actual.as_ref().is_some_and(|live| removal_may_weaken(&change.keys, live, severity))
            && !is_on(&change.expected);
    let weakens = is_switched_on
        || of_undo <= Severity::High && of_undo < severity
        || change.actual.as_ref().is_some_and(denies);
    weakens.then(|| format!("Undoing it may weaken a protection, {BY_AUTOMATION}."))
}
