//! A DNS record whose values were changed.

use serde_json::{Value, json};

use super::{NoUndoReason, UndoResult, UndoStep, UndoTarget};
use crate::catalog::values::elements;
use crate::fix::drifted_value::plain_text;

/// A record with any other property has a routing policy or an alias, and gets no command.
const SIMPLE: [&str; 6] = ["Comment", "HostedZoneId", "Name", "ResourceRecords", "TTL", "Type"];

/// Deleting the live record and creating the declared one is a single change, which Route 53
/// refuses if the record is no longer as it was read.
pub(super) fn undo(target: &UndoTarget) -> UndoResult {
    let [declared, live] = target.drift.documents.as_ref().ok_or(NoUndoReason::Incomplete)?;
    let goal = target.printable("", &target.goal(&[], declared.clone()))?;
    let live = target.printable("", live)?;
    let zone = goal.get("HostedZoneId").map(plain_text).ok_or(NoUndoReason::Unsupported)?;
    let changes = [("DELETE", &live), ("CREATE", &goal)].map(|(action, record)| {
        Some(json!({ "Action": action, "ResourceRecordSet": record_set(record)? }))
    });
    let changes: Option<Vec<_>> = changes.into_iter().collect();
    let batch = json!({ "Changes": changes.ok_or(NoUndoReason::Unsupported)? });
    let command =
        target.cli.aws("route53 change-resource-record-sets").word("hosted-zone-id", &zone);
    let step = UndoStep::new("Restore the record", command.json("change-batch", &batch))?;
    Ok(vec![UndoStep { is_printable: true, ..step }])
}

fn record_set(record: &Value) -> Option<Value> {
    let values = elements(&record["ResourceRecords"]).iter().map(|value| json!({ "Value": value }));
    let seconds: u64 = plain_text(&record["TTL"]).parse().ok()?;
    record.as_object()?.keys().all(|key| SIMPLE.contains(&key.as_str())).then(|| {
        json!({ "Name": record["Name"], "Type": record["Type"], "TTL": seconds, "ResourceRecords": values.collect::<Value>() })
    })
}
