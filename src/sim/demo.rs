//! The demo organization, read from `assets/demo`.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::iproduct;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::template::yaml;
use super::{AccountBlueprint, Limits, Organization, StackBlueprint, ids};

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../assets/demo/", $path))),)*]
    };
}

/// The scenario's files. `!Include` names the templates among them.
const FILES: &[(&str, &str)] = embed![
    "accounts.yaml",
    "calls.yaml",
    "false-alarms.yaml",
    "hooks.yaml",
    "incidents.yaml",
    "quiet.yaml",
    "resource-scans.yaml",
    "stack-sets.yaml",
    "templates/analytics.cdk.json",
    "templates/audit-logs.processed.yaml",
    "templates/audit-logs.yaml",
    "templates/bucket.yaml",
    "templates/cdn.yaml",
    "templates/deploy-role.json",
    "templates/log-retention.yaml",
    "templates/network.yaml",
    "templates/notifier.yaml",
    "templates/paging.edited.yaml",
    "templates/paging.yaml",
    "templates/payments-database.yaml",
    "templates/payments.yaml",
    "templates/search.yaml",
    "templates/security-baseline.yaml",
    "templates/service.yaml",
    "templates/storefront.yaml",
    "templates/table.yaml",
    "templates/team-bucket.yaml",
    "templates/worker.yaml",
];

/// Slow enough to see detections run, and quick enough to scan everything in a few seconds.
pub fn limits() -> Limits {
    Limits {
        latency: Duration::from_millis(30),
        calls_per_second: Some(100),
        concurrent_jobs: Some(50),
        job_time: Duration::from_millis(600)..=Duration::from_millis(1400),
        ..Limits::default()
    }
}

/// # Panics
/// If the embedded files are wrong, which the tests rule out.
pub fn organization() -> Organization {
    let stacks =
        ["incidents.yaml", "false-alarms.yaml", "quiet.yaml"].map(read::<Vec<StackBlueprint>>);
    Organization {
        accounts: read::<DemoAccounts>("accounts.yaml").list(),
        hooks: read("hooks.yaml"),
        calls: read("calls.yaml"),
        resource_scans: read("resource-scans.yaml"),
        stacks: stacks.into_iter().flatten().collect(),
        stack_sets: read("stack-sets.yaml"),
        ..Organization::default()
    }
}

#[derive(Deserialize)]
struct DemoAccounts {
    stages: BTreeMap<String, String>,
    products: Vec<String>,
    ids: BTreeMap<String, String>,
}

impl DemoAccounts {
    fn list(&self) -> Vec<AccountBlueprint> {
        iproduct!(&self.products, &self.stages)
            .map(|(product, (stage, unit))| {
                let name = format!("{product}-{stage}");
                let made_up = || format!("{:012}", ids::rng(&name).u64(..1_000_000_000_000));
                let id = self.ids.get(&name).cloned().unwrap_or_else(made_up);
                AccountBlueprint::new(&id, &name).in_unit(unit)
            })
            .collect()
    }
}

fn read<T: DeserializeOwned>(path: &str) -> T {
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
