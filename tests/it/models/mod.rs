//! Reads of whole models: undeclared properties, code, children, and types that AWS does not check.

mod children;
mod earlier;
mod reading;
mod undo;

use std::time::Duration;

use cfndrift::internal::sim::{Limits, Resource, Stack};

use serde_json::{Value, json};

use crate::support::{Sandbox, resource, stack};

fn app(resources: impl IntoIterator<Item = Resource>) -> Sandbox {
    Sandbox::with_stacks([Stack::new("app").resources(resources)])
}

fn of_type(logical_id: &str, name: &str, properties: Value) -> Resource {
    Resource::new(logical_id, &format!("AWS::{name}"), properties)
}

fn function() -> Resource {
    of_type("Worker", "Lambda::Function", json!({ "Handler": "main", "Code": { "ZipFile": "v1" } }))
}

/// Scans, and returns the report's entry for the resource.
#[track_caller]
fn scan(sandbox: &Sandbox, logical_id: &str, exit_code: i32) -> Value {
    let report = sandbox.run("scan --format json").exits(exit_code).json();
    resource(stack(&report, "app"), logical_id).clone()
}

/// Each difference as its verdict, basis and path.
fn differences(resource: &Value) -> Vec<String> {
    let describe = |found: &Value| {
        ["verdict", "basis", "path"].map(|key| found[key].as_str().unwrap()).join(" ")
    };
    resource["differences"].as_array().unwrap().iter().map(describe).collect()
}

fn deliver_events_at_once(sandbox: &Sandbox) {
    sandbox.aws.set_limits(Limits { trail_delay: Duration::ZERO, ..Limits::default() });
}
