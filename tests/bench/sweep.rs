//! How long a sweep takes against its floor, and beside stackdrift on the same simulator.

#[path = "../it/sweep/scenario.rs"]
pub mod scenario;

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::time::Instant;

use cfndrift::internal::assess::assess;
use cfndrift::internal::aws::session::{Members, Sessions};
use cfndrift::internal::engine::{self, Engine, SweepMode};
use cfndrift::internal::model::Estate;
use cfndrift::internal::sim::{HOME_REGION, Simulator};
use cfndrift::internal::triage::Rules;
use serde_json::Value;

use self::scenario::{RESOURCES, Scenario, percent_throttled};
use crate::report;
use crate::support::Sandbox;

/// Each draws other job times.
const DRAWS: usize = 20;

struct Outcome {
    seconds: f64,
    unchecked: usize,
    calls: usize,
    throttled: f64,
}

pub fn paused() {
    println!(" on the paused clock, over {DRAWS} draws of job times");
    simulated("20 calls/s, 25 jobs of 2-6 s", Scenario::USUAL, 1.5);
    simulated("5 calls/s, 4 jobs of 2-6 s", Scenario::TIGHT, 2.0);
    simulated("20 calls/s, 25 jobs of 30-120 s", Scenario::SLOW, 2.0);
}

pub fn run() {
    println!(" the program, over loopback");
    let one = scan(Scenario::USUAL);
    judge("one region", Scenario::USUAL, 1.5, std::slice::from_ref(&one));
    let ten = Scenario { regions: 10, ..Scenario::USUAL };
    let together = scan(ten);
    report("ten regions: against one", together.seconds / one.seconds, 1.25, "x");
    report("ten regions: resources left unchecked", together.unchecked as f64, 0.0, "");

    for concurrency in [None, Some("20"), Some("50")] {
        let Some((seconds, lost)) = stackdrift(concurrency) else {
            return println!("  stackdrift did not run: put it on PATH, or name it in STACKDRIFT");
        };
        let (setting, floors) =
            (concurrency.unwrap_or("default"), seconds / Scenario::USUAL.floor());
        println!(
            "  stackdrift at {setting}: {seconds:.1} s, {floors:.2}x the floor, {lost} stacks lost"
        );
        if concurrency.is_none() {
            report("our time as a share of that", one.seconds / seconds * 100.0, 25.0, "%");
        }
    }
}

fn simulated(name: &str, scenario: Scenario, target: f64) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().start_paused(true).build().unwrap();
    let draw = async |number| {
        let aws = scenario.simulator(&format!("app{number}"));
        let sessions = Sessions::in_process(aws.http_client(), HOME_REGION, Members::default());
        let (engine, mut events) = Engine::start(sessions, scenario.settings());
        let (began, mut estate) = (tokio::time::Instant::now(), Estate::default());
        engine::sweep(&engine, &mut events, &mut estate, SweepMode::Detect, |_, _| {}).await;
        let assessment = assess(&estate, &Rules::default(), jiff::civil::Date::MIN);
        let checked = assessment.stacks().map(|stack| stack.tally.checked as usize).sum();
        Outcome::of(&aws, scenario, began.elapsed().as_secs_f64(), checked)
    };
    let outcomes: Vec<_> = (0..DRAWS).map(|number| runtime.block_on(draw(number))).collect();
    judge(name, scenario, target, &outcomes);
}

fn scan(scenario: Scenario) -> Outcome {
    let sandbox = Sandbox::serving(scenario.simulator("app"));
    let began = Instant::now();
    let ran = sandbox.run(&format!("scan --format json --region {}", scenario.regions().join(",")));
    let seconds = began.elapsed().as_secs_f64();
    let report = ran.json();
    let checked = |stack: &Value| stack["coverage"]["checked"].as_u64().unwrap_or(0) as usize;
    let checked = report["stacks"].as_array().unwrap().iter().map(checked).sum();
    Outcome::of(&sandbox.aws, scenario, seconds, checked)
}

/// Its time in seconds, and how many stacks its report lacks.
fn stackdrift(concurrency: Option<&str>) -> Option<(f64, usize)> {
    let sandbox = Sandbox::serving(Scenario::USUAL.simulator("app"));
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

impl Outcome {
    fn of(aws: &Simulator, scenario: Scenario, seconds: f64, checked: usize) -> Self {
        let unchecked = scenario.regions * scenario.stacks as usize * RESOURCES - checked;
        Self { seconds, unchecked, calls: aws.calls().len(), throttled: percent_throttled(aws) }
    }
}

fn judge(name: &str, scenario: Scenario, target: f64, outcomes: &[Outcome]) {
    let mean =
        |of: fn(&Outcome) -> f64| outcomes.iter().map(of).sum::<f64>() / outcomes.len() as f64;
    let worst = |of: fn(&Outcome) -> f64| outcomes.iter().map(of).fold(0.0, f64::max);
    let (seconds, calls, floor) =
        (mean(|it| it.seconds), mean(|it| it.calls as f64), scenario.floor());
    let floors = seconds / floor;
    println!("  {name}: {seconds:.1} s, {floors:.2}x the floor of {floor:.0} s, {calls:.0} calls");
    report("  at worst, against the floor", worst(|it| it.seconds) / floor, target, "x");
    report("  at worst, calls throttled", worst(|it| it.throttled), 5.0, "%");
    report("  resources left unchecked", worst(|it| it.unchecked as f64), 0.0, "");
}
