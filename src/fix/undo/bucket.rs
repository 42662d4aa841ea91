//! A bucket's versioning and its block on public access.

use serde_json::{Map, Value, json};

use super::{Refusal, Step, Steps, Target};
use crate::fix::deviation::{Deviation, bare};
use crate::fix::shell;

const BLOCK: &str = "PublicAccessBlockConfiguration";
const SWITCHES: usize = 4;

pub(super) fn undo(target: &Target, it: &Deviation) -> Steps {
    let step = match it.key(0) {
        Some("VersioningConfiguration") => versioning(target, it),
        Some(BLOCK) => switches(target, it).and_then(|_| public_access(target, it)),
        _ => Err(Refusal::Unsupported),
    };
    Ok(vec![step?])
}

fn versioning(target: &Target, it: &Deviation) -> Result<Step, Refusal> {
    let expected = target.usable("", it.expected.value.as_ref().ok_or(Refusal::Undeclared)?)?;
    let status = bare(expected.get("Status").unwrap_or(&expected));
    let command = (target.access.aws("s3api put-bucket-versioning"))
        .word("bucket", target.id()?)
        .json("versioning-configuration", &json!({ "Status": status }));
    Step::new(format!("Set versioning back to {status}"), command)
}

/// The template's values for the switches that one deviation concerns.
fn switches(target: &Target, it: &Deviation) -> Result<Map<String, Value>, Refusal> {
    let expected = target.usable("", it.expected.value.as_ref().ok_or(Refusal::Undeclared)?)?;
    match it.key(1) {
        Some(switch) => booleans(&json!({ switch: expected })),
        None => booleans(&expected),
    }
}

fn booleans(switches: &Value) -> Result<Map<String, Value>, Refusal> {
    let boolean = |(name, value): (&String, &Value)| {
        Some((name.clone(), Value::Bool(bare(value).to_lowercase().parse().ok()?)))
    };
    let switches = switches.as_object().and_then(|it| it.iter().map(boolean).collect());
    switches.ok_or(Refusal::Incomplete)
}

/// The call turns off every switch that it is not given, so it starts from the live ones, unless
/// the template sets them all or there is no block left to read.
fn public_access(target: &Target, it: &Deviation) -> Result<Step, Refusal> {
    let (label, id) = ("Restore the block on public access", target.id()?);
    let put = target.access.aws("s3api put-public-access-block").word("bucket", id);
    let in_block = |it: &&Deviation| it.key(0) == Some(BLOCK);
    let spares_some = target.drift.deviations.iter().filter(in_block).count()
        > target.wanted().filter(in_block).count();
    let declared = target.declared(it).and_then(|block| booleans(&block)).unwrap_or_default();
    if it.key(1).is_none() || declared.len() == SWITCHES && !spares_some {
        return Step::new(label, put.json("public-access-block-configuration", &declared.into()));
    }
    let drifted = target.wanted().filter(in_block).filter_map(|it| switches(target, it).ok());
    let filter = format!(".{BLOCK} + {}", drifted.flatten().collect::<Value>());
    let get = target.access.aws("s3api get-public-access-block").word("bucket", id);
    let line = shell::read_modify_write(get, &filter, put, "public-access-block-configuration");
    Step::of_line(label, line)
}
