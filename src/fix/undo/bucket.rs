//! A bucket's versioning and its block on public access.

use serde_json::{Map, Value, json};

use super::{NoUndoReason, UndoResult, UndoStep, UndoTarget};
use crate::fix::drifted_value::{DriftedValue, plain_text};
use crate::fix::shell;

const BLOCK: &str = "PublicAccessBlockConfiguration";
const SWITCHES: usize = 4;

pub(super) fn undo(target: &UndoTarget, it: &DriftedValue) -> UndoResult {
    let step = match it.key(0) {
        Some("VersioningConfiguration") => versioning(target, it),
        Some(BLOCK) => switches(target, it).and_then(|_| public_access(target, it)),
        _ => Err(NoUndoReason::Unsupported),
    };
    Ok(vec![step?])
}

fn versioning(target: &UndoTarget, it: &DriftedValue) -> Result<UndoStep, NoUndoReason> {
    let expected =
        target.printable("", it.expected.value.as_ref().ok_or(NoUndoReason::Undeclared)?)?;
    let status = plain_text(expected.get("Status").unwrap_or(&expected));
    let command = (target.cli.aws("s3api put-bucket-versioning"))
        .word("bucket", target.id()?)
        .json("versioning-configuration", &json!({ "Status": status }));
    UndoStep::new(format!("Set versioning back to {status}"), command)
}

/// The template's values for the settings that one drifted value affects.
fn switches(target: &UndoTarget, it: &DriftedValue) -> Result<Map<String, Value>, NoUndoReason> {
    let expected =
        target.printable("", it.expected.value.as_ref().ok_or(NoUndoReason::Undeclared)?)?;
    match it.key(1) {
        Some(switch) => booleans(&json!({ switch: expected })),
        None => booleans(&expected),
    }
}

fn booleans(switches: &Value) -> Result<Map<String, Value>, NoUndoReason> {
    let boolean = |(name, value): (&String, &Value)| {
        Some((name.clone(), Value::Bool(plain_text(value).to_lowercase().parse().ok()?)))
    };
    let switches = switches.as_object().and_then(|it| it.iter().map(boolean).collect());
    switches.ok_or(NoUndoReason::Incomplete)
}

/// The call turns off every switch that it is not given, so it starts from the live ones, unless
/// the template sets them all or there is no block left to read.
fn public_access(target: &UndoTarget, it: &DriftedValue) -> Result<UndoStep, NoUndoReason> {
    let (label, id) = ("Restore the block on public access", target.id()?);
    let put = target.cli.aws("s3api put-public-access-block").word("bucket", id);
    let in_block = |it: &&DriftedValue| it.key(0) == Some(BLOCK);
    let spares_some = target.drift.values.iter().filter(in_block).count()
        > target.wanted().filter(in_block).count();
    let declared = target.declared(it).and_then(|block| booleans(&block)).unwrap_or_default();
    if it.key(1).is_none() || declared.len() == SWITCHES && !spares_some {
        return UndoStep::new(
            label,
            put.json("public-access-block-configuration", &declared.into()),
        );
    }
    let drifted = target.wanted().filter(in_block).filter_map(|it| switches(target, it).ok());
    let filter = format!(".{BLOCK} + {}", drifted.flatten().collect::<Value>());
    let get = target.cli.aws("s3api get-public-access-block").word("bucket", id);
    let line = shell::read_modify_write(get, &filter, put, "public-access-block-configuration");
    UndoStep::if_literal(label, line)
}
