//! A Lambda function's configuration.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::{ExpectedAndActual, NoUndoReason, UndoResult, UndoStep, UndoTarget};
use crate::fix::drifted_value::{DriftedValue, plain_text};
use crate::fix::shell::{self, AwsCommand};

/// The properties that `update-function-configuration` sets one by one, and their flags.
const SETTINGS: &[(&str, &str)] = &[
    ("DeadLetterConfig", "dead-letter-config"),
    ("Description", "description"),
    ("Handler", "handler"),
    ("Layers", "layers"),
    ("MemorySize", "memory-size"),
    ("Role", "role"),
    ("Runtime", "runtime"),
    ("Timeout", "timeout"),
    ("TracingConfig", "tracing-config"),
];

pub(super) fn undo(target: &UndoTarget, it: &DriftedValue) -> UndoResult {
    let step = match it.key(0) {
        Some("Environment") => variables(target, it).and_then(|_| configuration(target)),
        Some("ReservedConcurrentExecutions") => concurrency(target, it),
        _ => setting(target, it).and_then(|_| configuration(target)),
    };
    Ok(vec![step?])
}

fn lambda<'a>(target: &UndoTarget<'a>, operation: &str) -> Result<AwsCommand<'a>, NoUndoReason> {
    Ok(target.cli.aws(&format!("lambda {operation}")).word("function-name", target.id()?))
}

fn setting(
    target: &UndoTarget,
    it: &DriftedValue,
) -> Result<(&'static str, &'static str, Value), NoUndoReason> {
    let known = SETTINGS.iter().find(|(property, _)| it.key(0) == Some(property));
    let (property, flag) = known.ok_or(NoUndoReason::Unsupported)?;
    Ok((property, flag, target.declared(it)?))
}

fn concurrency(target: &UndoTarget, it: &DriftedValue) -> Result<UndoStep, NoUndoReason> {
    match target.declared(it) {
        Err(NoUndoReason::Undeclared) => UndoStep::new(
            "Remove the reserved concurrency",
            lambda(target, "delete-function-concurrency")?,
        ),
        declared => {
            let (command, count) =
                (lambda(target, "put-function-concurrency")?, plain_text(&declared?));
            let label = format!("Set the reserved concurrency back to {count}");
            UndoStep::new(label, command.word("reserved-concurrent-executions", &count))
        }
    }
}

/// The variables that one drifted value affects. Each has the value to restore, or `None` if it is
/// to be removed.
fn variables(
    target: &UndoTarget,
    it: &DriftedValue,
) -> Result<Vec<(String, Option<String>)>, NoUndoReason> {
    let depth = it.path().len().min(3);
    let named = |value: Option<Value>| match (value, depth, it.key(2)) {
        (Some(value), 3, Some(name)) => Map::from_iter([(name.to_owned(), value)]),
        (Some(Value::Object(variables)), 2, _) => variables,
        (Some(environment), 1, _) => {
            environment["Variables"].as_object().cloned().unwrap_or_default()
        }
        _ => Map::new(),
    };
    let ExpectedAndActual { expected, actual } = target.around(it, depth)?;
    let (expected, actual) = (named(expected), named(actual));
    let restored = expected.iter().filter(|(name, value)| actual.get(*name) != Some(value));
    let restored = restored.map(|(name, value)| {
        let value = target.printable(&format!("/Environment/Variables/{name}"), value)?;
        Ok((name.clone(), Some(plain_text(&value))))
    });
    let added = actual.keys().filter(|name| !expected.contains_key(*name));
    let variables: Vec<_> =
        restored.chain(added.map(|name| Ok((name.clone(), None)))).try_collect()?;
    if variables.is_empty() { Err(NoUndoReason::Incomplete) } else { Ok(variables) }
}

/// One command for all settings and variables, since Lambda refuses an update while another is
/// under way.
fn configuration(target: &UndoTarget) -> Result<UndoStep, NoUndoReason> {
    let settings = target.wanted().filter_map(|it| setting(target, it).ok()).unique().collect_vec();
    // `--query` stops the CLI from printing the function's environment, which can hold secrets.
    let update =
        lambda(target, "update-function-configuration")?.syntax("--query LastUpdateStatus");
    let update = settings.iter().fold(update, |command, (_, flag, value)| match value {
        Value::Array(_) | Value::Object(_) => command.json(flag, value),
        scalar => command.word(flag, &plain_text(scalar)),
    });
    let restore = format!("Restore {}", settings.iter().map(|(property, ..)| property).join(", "));

    let drifted = target.wanted().filter(|it| it.key(0) == Some("Environment"));
    let variables = drifted.filter_map(|it| variables(target, it).ok()).flatten().collect_vec();
    if variables.is_empty() {
        return UndoStep::new(restore, update);
    }
    let names = variables.iter().map(|(name, _)| name).join(", ");
    let undo = format!("Undo {names} in the environment, and keep the other live variables");
    let read = lambda(target, "get-function-configuration")?;
    UndoStep::if_literal(
        if settings.is_empty() { undo } else { format!("{restore}. {undo}") },
        shell::read_modify_write(read, &environment_filter(&variables), update, "cli-input-json"),
    )
}

/// The update replaces every variable, and the record may not show them all, so this `jq` filter
/// starts from the live ones. It stops if Lambda could not decrypt them, and `RevisionId` makes the
/// update fail if the function changes meanwhile.
fn environment_filter(variables: &[(String, Option<String>)]) -> String {
    let mut edits = variables.iter().map(|(name, value)| match value {
        Some(value) => format!(".[{}] = {}", json!(name), json!(value)),
        None => format!("del(.[{}])", json!(name)),
    });
    format!(
        "select(.Environment.Error == null) | \
         {{RevisionId, Environment: {{Variables: (.Environment.Variables // {{}} | {})}}}}",
        edits.join(" | ")
    )
}
