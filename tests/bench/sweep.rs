//! How long a sweep takes against its floor, and beside stackdrift on the same simulator.

#[path = "../it/sweep/measure.rs"]
mod measure;
#[path = "../it/sweep/scenario.rs"]
pub mod scenario;

use std::ffi::OsString;
use std::ops::Range;
use std::process::{Command, Stdio};
use std::time::Instant;

use cfndrift::internal::sim::HOME_REGION;
use itertools::Itertools;
use serde_json::Value;

use self::measure::{HANDFUL, Measurement, sweep_seeds, sweep_twice};
use self::scenario::Scenario;
use crate::report;
use crate::support::Sandbox;

/// To tune the engine, use other seeds: `SWEEP_SEEDS=0..40`.
const REPORTED_SEEDS: Range<u64> = 1000..1120;
/// An unoptimised build is too slow for the largest estates. `SWEEP_MAX_STACKS` overrides this.
const MAX_STACKS: u32 = if cfg!(debug_assertions) { 100 } else { 2000 };

pub fn paused() {
    let (cold, remembered) = sweep_seeds(REPORTED_SEEDS, MAX_STACKS);
    summarize("cold", &cold);
    summarize("remembered", &remembered);

    println!(" four fixed cases");
    for (stacks, rate, jobs, seconds) in
        [(100, 40, 50, 10.0), (200, 100, 100, 10.0), (100, 8, 50, 15.0), (20, 1, 10, 4.0)]
    {
        sweep_twice(Scenario::new(stacks, rate, jobs, seconds));
    }
}

pub fn run() {
    println!(" the program, over loopback");
    let one = scan(Scenario::USUAL);
    println!("  one region: {:.1} s, {one}", one.seconds);
    let together = scan(Scenario { regions: 10, ..Scenario::USUAL });
    report("ten regions: against one", together.seconds / one.seconds, 1.25, "x");
    report("resources left unchecked", (one.unchecked + together.unchecked) as f64, 0.0, "");

    for concurrency in [None, Some("10"), Some("15"), Some("20"), Some("25"), Some("50")] {
        let Some((seconds, lost)) = stackdrift(concurrency) else {
            return println!("  stackdrift did not run: put it on PATH, or name it in STACKDRIFT");
        };
        println!(
            "  stackdrift at {}: {seconds:.1} s, {:.2}x the floor, {:.2}x ours, {lost} stacks lost",
            concurrency.unwrap_or("default"),
            seconds / Scenario::USUAL.floor(0),
            seconds / one.seconds
        );
    }
}

fn summarize(name: &str, runs: &[Measurement]) {
    let percentile = |percent: usize, of: fn(&Measurement) -> f64| {
        let sorted = runs.iter().map(of).sorted_by(f64::total_cmp).collect_vec();
        sorted[(sorted.len() * percent).div_ceil(100) - 1]
    };
    let floors: fn(&Measurement) -> f64 = |it| it.floors;
    let overloaded: fn(&Measurement) -> f64 = |it| it.overloaded * 100.0;
    println!(
        " {name}: median {:.2}x the floor, 90th percentile {:.2}x, worst {:.2}x",
        percentile(50, floors),
        percentile(90, floors),
        percentile(100, floors)
    );
    println!(
        "  detections over the limit: median {:.0}%, 90th percentile {:.0}%",
        percentile(50, overloaded),
        percentile(90, overloaded)
    );
    report("median, against the floor", percentile(50, floors), 1.2, "x");
    report("90th percentile, against the floor", percentile(90, floors), 1.5, "x");
    report("median, calls throttled", percentile(50, Measurement::percent_throttled), 5.0, "%");
    let beyond_a_handful = runs.iter().filter(|it| it.throttled > HANDFUL);
    let worst = beyond_a_handful.map(Measurement::percent_throttled).fold(0.0, f64::max);
    report(&format!("worst, calls throttled, where over {HANDFUL}"), worst, 5.0, "%");
    report("resources left unchecked", percentile(100, |it| it.unchecked as f64), 0.0, "");
}

fn scan(scenario: Scenario) -> Measurement {
    let sandbox = Sandbox::serving(scenario.simulator(0));
    let began = Instant::now();
    let ran = sandbox.run(&format!("scan --format json --region {}", scenario.regions().join(",")));
    let seconds = began.elapsed().as_secs_f64();
    let report = ran.json();
    let checked = |stack: &Value| stack["coverage"]["checked"].as_u64().unwrap_or(0) as usize;
    let checked = report["stacks"].as_array().unwrap().iter().map(checked).sum();
    Measurement::of(&sandbox.aws, scenario, 0, seconds, checked)
}

/// Its time in seconds, and how many stacks its report lacks.
fn stackdrift(concurrency: Option<&str>) -> Option<(f64, usize)> {
    let sandbox = Sandbox::serving(Scenario::USUAL.simulator(0));
    let program = std::env::var_os("STACKDRIFT").unwrap_or_else(|| OsString::from("stackdrift"));
    let mut command = Command::new(program);
    command.env_clear().envs(sandbox.variables()).current_dir(sandbox.home()).stdin(Stdio::null());
    command.args(["--format", "json", "--quiet", "--region", HOME_REGION]);
    command.args(concurrency.iter().flat_map(|count| ["--max-concurrent", count]));
    let began = Instant::now();
    let output = command.output().ok()?;
    let seconds = began.elapsed().as_secs_f64();
    let report: Value = serde_json::from_slice(&output.stdout).ok()?;
    Some((seconds, Scenario::USUAL.stacks as usize - report["stacks"].as_array()?.len()))
}
