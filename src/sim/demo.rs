//! The demo organization, read from `assets/demo`.

use std::time::Duration;

use serde_json::Value;

use super::template::yaml;
use super::{Limits, Organization};

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../assets/demo/", $path))),)*]
    };
}

/// The scenario's files. `!Include` names the templates among them.
const FILES: &[(&str, &str)] =
    embed!["stacks.yaml", "templates/payments.yaml", "templates/payments-database.yaml",];

/// Slow enough to see detections run, and quick enough to scan everything in a few seconds.
pub fn limits() -> Limits {
    Limits {
        latency: Duration::from_millis(30),
        calls_per_second: Some(100),
        concurrent_jobs: Some(50),
        job_time: Duration::from_millis(700)..=Duration::from_millis(1800),
        ..Limits::default()
    }
}

/// # Panics
/// If the embedded files are wrong, which the tests rule out.
pub fn organization() -> Organization {
    Organization::new().stacks(read::<Vec<_>>("stacks.yaml"))
}

fn read<T: serde::de::DeserializeOwned>(path: &str) -> T {
    let mut document = yaml::parse(file(path)).unwrap_or_else(|error| panic!("{path}: {error}"));
    expand_includes(&mut document);
    serde_path_to_error::deserialize(document).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn file(path: &str) -> &'static str {
    let found = FILES.iter().find(|(name, _)| *name == path);
    found.unwrap_or_else(|| panic!("{path} is not embedded")).1
}

fn expand_includes(value: &mut Value) {
    if let Some(path) = value.get("Fn::Include").and_then(Value::as_str) {
        *value = file(path).into();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(expand_includes),
        Value::Object(fields) => fields.values_mut().for_each(expand_includes),
        _ => {}
    }
}
