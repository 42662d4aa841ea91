//! What reading every resource's model costs, in time, memory and history.

use std::time::Duration;

use cfndrift::internal::sim::{Limits, Organization, Resource, Stack};
use serde_json::json;

use crate::support::Sandbox;
use crate::{paused, report, usage};

const DRAWS: u64 = 20;
const MEGABYTE: f64 = 1e6;

pub fn run() {
    let mut ratios: Vec<_> = (0..DRAWS).map(against_floor).collect();
    ratios.sort_by(f64::total_cmp);
    println!(" on the paused clock, over {DRAWS} draws of limits and estates");
    report(
        "a first scan against the floor, the median",
        ratios[ratios.len() / 2] * 100.0,
        125.0,
        "%",
    );
    report("  the worst", ratios[ratios.len() - 1] * 100.0, 125.0, "%");
    if cfg!(target_os = "linux") {
        large_estate();
    }
}

/// Its model has about 600 bytes, of which the template declares half.
fn alarm(stack: usize, at: usize) -> Resource {
    let id = format!("{:x}", fastrand::Rng::with_seed((stack * 100 + at) as u64).u128(..));
    let properties = json!({
        "AlarmDescription": format!("Too many errors in {id}"),
        "AlarmActions": [format!("arn:aws:sns:eu-west-1:111122223333:pager-{stack}")],
        "ComparisonOperator": "GreaterThanThreshold",
        "EvaluationPeriods": 3, "MetricName": "Errors", "Namespace": "AWS/Lambda", "Period": 60, "Threshold": at,
    });
    let dimension = |name: &str| json!({ "Name": name, "Value": format!("{name}-{}", id.chars().rev().collect::<String>()) });
    Resource::new(&format!("Alarm{at}"), "AWS::CloudWatch::Alarm", properties)
        .set("/Dimensions", json!(["FunctionName", "Resource", "Version"].map(dimension)))
}

fn estate(stacks: usize, size: usize) -> Organization {
    let stack = |number| {
        Stack::new(&format!("app-{number}")).resources((0..size).map(|at| alarm(number, at)))
    };
    Organization::new().stacks((0..stacks).map(stack))
}

/// No scan can be quicker than its detections alone, or than one detection and then every read.
fn against_floor(seed: u64) -> f64 {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (stacks, size, reads_per_second) = (rng.usize(40..150), rng.usize(5..40), rng.u32(5..=40));
    let shortest = Duration::from_secs(rng.u64(2..10));
    let limits = Limits {
        latency: Duration::from_millis(rng.u64(40..300)),
        calls_per_second: Some(rng.u32(5..=20)),
        cloud_control_calls_per_second: Some(reads_per_second),
        concurrent_jobs: Some(rng.usize(10..40)),
        job_time: shortest..=shortest * 3,
        ..Limits::default()
    };
    let [detections, whole] =
        [false, true].map(|live| paused::scan(estate(stacks, size), limits.clone(), live).1);
    let reads = shortest.as_secs_f64() + (stacks * size) as f64 / f64::from(reads_per_second);
    whole / detections.max(reads)
}

fn large_estate() {
    let sandbox = Sandbox::new(estate(2_000, 50));
    let scan = || {
        let usage = usage::of(&sandbox, "scan --rate 5000 --history h.db --output out.txt");
        usage.ran.exits(0);
        (usage.peak_bytes, sandbox.home().join("h.db").metadata().unwrap().len() as f64)
    };
    let [(first_peak, _), (peak, history), (_, later)] = [scan(), scan(), scan()];
    report(
        "2,000 stacks of 50 resources: peak memory",
        first_peak.max(peak) / MEGABYTE,
        500.0,
        "MB",
    );
    report("  history", history / MEGABYTE, 150.0, "MB");
    report("  added by a scan that changes nothing", (later - history) / MEGABYTE, 0.0, "MB");
}
