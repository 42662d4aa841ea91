//! A Lambda function's configuration.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::{Pair, Refusal, Step, Steps, Target};
use crate::fix::deviation::{Deviation, bare};
use crate::fix::shell::{self, Command};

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

pub(super) fn undo(target: &Target, it: &Deviation) -> Steps {
    let step = match it.key(0) {
        Some("Environment") => variables(target, it).and_then(|_| environment(target)),
        Some("ReservedConcurrentExecutions") => concurrency(target, it),
        _ => setting(target, it).and_then(|_| settings(target)),
    };
    Ok(vec![step?])
}

fn lambda<'a>(target: &Target<'a>, operation: &str) -> Result<Command<'a>, Refusal> {
    Ok(target.access.aws(&format!("lambda {operation}")).word("function-name", target.id()?))
}

/// The reply would otherwise print the function's environment, secrets and all.
fn update<'a>(target: &Target<'a>) -> Result<Command<'a>, Refusal> {
    Ok(lambda(target, "update-function-configuration")?.syntax("--query LastUpdateStatus"))
}

fn setting(
    target: &Target,
    it: &Deviation,
) -> Result<(&'static str, &'static str, Value), Refusal> {
    let known = SETTINGS.iter().find(|(property, _)| it.key(0) == Some(property));
    let (property, flag) = known.ok_or(Refusal::Unsupported)?;
    Ok((property, flag, target.declared(it)?))
}

/// One command for all of them, since Lambda refuses an update while another is under way.
fn settings(target: &Target) -> Result<Step, Refusal> {
    let settings = target.wanted().filter_map(|it| setting(target, it).ok()).unique().collect_vec();
    let command = settings.iter().fold(update(target)?, |command, (_, flag, value)| match value {
        Value::Array(_) | Value::Object(_) => command.json(flag, value),
        scalar => command.word(flag, &bare(scalar)),
    });
    let properties = settings.iter().map(|(property, ..)| property).join(", ");
    Step::new(format!("Restore {properties}"), command)
}

fn concurrency(target: &Target, it: &Deviation) -> Result<Step, Refusal> {
    match target.declared(it) {
        Err(Refusal::Undeclared) => Step::new(
            "Lift the reserved concurrency",
            lambda(target, "delete-function-concurrency")?,
        ),
        declared => {
            let (command, count) = (lambda(target, "put-function-concurrency")?, bare(&declared?));
            let label = format!("Set the reserved concurrency back to {count}");
            Step::new(label, command.word("reserved-concurrent-executions", &count))
        }
    }
}

/// The variables that one deviation concerns, each with the value to restore or with none.
fn variables(target: &Target, it: &Deviation) -> Result<Vec<(String, Option<String>)>, Refusal> {
    let depth = it.path().len().min(3);
    let named = |value: Option<Value>| match (value, depth, it.key(2)) {
        (Some(value), 3, Some(name)) => Map::from_iter([(name.to_owned(), value)]),
        (Some(Value::Object(variables)), 2, _) => variables,
        (Some(environment), 1, _) => {
            environment["Variables"].as_object().cloned().unwrap_or_default()
        }
        _ => Map::new(),
    };
    let Pair { expected, actual } = target.around(it, depth)?;
    let (expected, actual) = (named(expected), named(actual));
    let restored = expected.iter().filter(|(name, value)| actual.get(*name) != Some(value));
    let restored = restored.map(|(name, value)| {
        let value = target.usable(&format!("/Environment/Variables/{name}"), value)?;
        Ok((name.clone(), Some(bare(&value))))
    });
    let added = actual.keys().filter(|name| !expected.contains_key(*name));
    let variables: Vec<_> =
        restored.chain(added.map(|name| Ok((name.clone(), None)))).try_collect()?;
    if variables.is_empty() { Err(Refusal::Incomplete) } else { Ok(variables) }
}

/// The call replaces every variable, and the record may not show them all, so it starts from the
/// live ones. It stops if Lambda could not decrypt them, or if the function changes meanwhile.
fn environment(target: &Target) -> Result<Step, Refusal> {
    let drifted = target.wanted().filter(|it| it.key(0) == Some("Environment"));
    let variables = drifted.filter_map(|it| variables(target, it).ok()).flatten().collect_vec();
    let edits = variables.iter().map(|(name, value)| match value {
        Some(value) => format!(".[{}] = {}", json!(name), json!(value)),
        None => format!("del(.[{}])", json!(name)),
    });
    let filter = format!(
        "select(.Environment.Error == null) | \
         {{RevisionId, Environment: {{Variables: (.Environment.Variables // {{}} | {})}}}}",
        { edits }.join(" | ")
    );
    let read = lambda(target, "get-function-configuration")?;
    let names = variables.iter().map(|(name, _)| name).join(", ");
    Step::of_line(
        format!("Undo {names} in the environment, and keep the other live variables"),
        shell::read_modify_write(read, &filter, update(target)?, "cli-input-json"),
    )
}
