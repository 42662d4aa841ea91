//! Measures sweeps on the paused clock, for the benchmark and the tests.
#![allow(clippy::print_stdout)]

use std::ops::Range;

use cfndrift::internal::aws::session::{Members, Sessions};
use cfndrift::internal::engine::{self, Engine, EngineSettings, SweepMode};
use cfndrift::internal::model::{Estate, LearnedPacing, ResourceStatus};
use cfndrift::internal::sim::{HOME_REGION, Simulator};
use itertools::Itertools;

use super::scenario::{RESOURCES, Scenario};

/// In a tiny sweep, this many throttled calls are fine even if they are over 5%.
pub const HANDFUL: usize = 8;

pub struct Measurement {
    pub seconds: f64,
    /// The time as a multiple of the floor.
    pub floors: f64,
    pub unchecked: usize,
    pub calls: usize,
    pub throttled: usize,
    /// The share of detections that had a resource throttled and re-checked.
    pub overloaded: f64,
}

/// The cold and the remembered sweeps of the scenarios that `seeds` draw. `SWEEP_SEEDS=0..40` and
/// `SWEEP_MAX_STACKS` override the arguments.
pub fn sweep_seeds(seeds: Range<u64>, max_stacks: u32) -> (Vec<Measurement>, Vec<Measurement>) {
    let variable = |name| std::env::var(name).ok();
    let seeds = variable("SWEEP_SEEDS").map_or(seeds, |range| {
        let (start, end) = range.split_once("..").unwrap();
        start.parse().unwrap()..end.parse().unwrap()
    });
    let max_stacks = variable("SWEEP_MAX_STACKS").map_or(max_stacks, |it| it.parse().unwrap());
    println!(" on the paused clock, seeds {seeds:?}, at most {max_stacks} stacks");
    let drawn =
        seeds.map(Scenario::draw).map(|it| Scenario { stacks: it.stacks.min(max_stacks), ..it });
    drawn.map(sweep_twice).unzip()
}

/// A cold sweep, and one on the next day that starts from what the first learned.
pub fn sweep_twice(scenario: Scenario) -> (Measurement, Measurement) {
    let (cold, learned) = sweep(scenario, 0, LearnedPacing::default());
    let (remembered, _) = sweep(scenario, 1, learned);
    let Scenario { stacks, calls_per_second, jobs_at_once, job_seconds, .. } = scenario;
    let tail = if scenario.has_long_tail { "+" } else { " " };
    println!(
        "  {stacks:>4} stacks, {calls_per_second:>3}/s, {jobs_at_once:>3} jobs of \
         {job_seconds:>3.0}{tail}s: cold {cold}; remembered {remembered}"
    );
    (cold, remembered)
}

fn sweep(scenario: Scenario, day: u64, remembered: LearnedPacing) -> (Measurement, LearnedPacing) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().start_paused(true).build().unwrap().block_on(async {
        let aws = scenario.simulator(day);
        let sessions = Sessions::in_process(aws.http_client(), HOME_REGION, Members::default());
        let settings = EngineSettings { remembered: remembered.into(), ..scenario.settings() };
        let (engine, mut events) = Engine::start(sessions, settings);
        let (began, mut estate) = (tokio::time::Instant::now(), Estate::default());
        engine::sweep(&engine, &mut events, &mut estate, SweepMode::Detect, |_| {}).await;
        let resources = estate.stacks.values().flat_map(|stack| &stack.resources);
        let checked = resources.filter(|it| it.status() == ResourceStatus::InSync).count();
        let seconds = began.elapsed().as_secs_f64();
        (Measurement::of(&aws, scenario, day, seconds, checked), estate.pacing)
    })
}

impl Measurement {
    pub fn of(aws: &Simulator, scenario: Scenario, day: u64, seconds: f64, checked: usize) -> Self {
        let (calls, stacks) = (aws.calls(), scenario.regions * scenario.stacks as usize);
        let rechecks = calls.iter().filter(|call| call.action == "DetectStackResourceDrift");
        let overloaded = rechecks.map(|call| call.parameter("StackName")).unique().count();
        Self {
            seconds,
            floors: seconds / scenario.floor(day),
            unchecked: stacks * RESOURCES - checked,
            calls: calls.len(),
            throttled: calls.iter().filter(|call| call.throttled).count(),
            overloaded: overloaded as f64 / stacks as f64,
        }
    }

    pub fn percent_throttled(&self) -> f64 {
        self.throttled as f64 * 100.0 / self.calls as f64
    }
}

impl std::fmt::Display for Measurement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { floors, throttled, calls, overloaded, .. } = self;
        let over = overloaded * 100.0;
        write!(f, "{floors:.2}x, {throttled} of {calls} calls throttled, {over:.0}% over the limit")
    }
}
