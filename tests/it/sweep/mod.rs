//! How a sweep paces itself. Every time here is simulated, so a busy machine changes none.

mod measure;
mod scenario;

use std::time::Duration;

use cfndrift::internal::engine::{EngineSettings, SweepMode};
use cfndrift::internal::sim::Simulator;
use tokio::time::Instant;

use self::measure::{HANDFUL, Measurement, sweep_seeds, sweep_twice};
use self::scenario::{RESOURCES, Scenario};
use crate::engine::rig::Rig;

const SECOND: Duration = Duration::from_secs(1);

/// Scans, checks that nothing was lost, and returns the simulated seconds that it took.
async fn scan(aws: &Simulator, scenario: Scenario, settings: EngineSettings) -> f64 {
    let began = Instant::now();
    let rig = Rig::new(aws, settings).scanned().await;
    rig.assert_complete();
    let checked: u32 = rig.assessment.stacks().map(|stack| stack.tally.checked).sum();
    assert_eq!(checked as usize, scenario.regions * scenario.stacks as usize * RESOURCES);
    began.elapsed().as_secs_f64()
}

fn assert_near_floor(run: &Measurement, floors: f64) {
    assert!(run.floors <= floors, "{} s: {run}", run.seconds);
    assert!(run.throttled <= HANDFUL || run.percent_throttled() <= 5.0, "{run}");
    assert_eq!(run.unchecked, 0);
}

/// The most calls that arrived within one second.
fn peak(aws: &Simulator, from: Duration) -> usize {
    let calls =
        aws.calls().into_iter().filter(|call| call.iam_action.starts_with("cloudformation"));
    let times: Vec<_> = calls.map(|call| call.at).filter(|&at| at >= from).collect();
    let within =
        |start: Duration| times.iter().filter(|&at| (start..start + SECOND).contains(at)).count();
    times.iter().copied().map(within).max().unwrap()
}

#[test]
fn on_drawn_limits_nothing_is_lost_and_the_time_is_near_the_floor() {
    let (cold, remembered) = sweep_seeds(0..4, 30);
    cold.iter().chain(&remembered).for_each(|run| assert_near_floor(run, 2.0));
}

#[test]
fn generous_limits_are_used_without_waiting_for_a_job_to_end() {
    let (cold, _) = sweep_twice(Scenario::new(60, 100, 100, 60.0));
    assert_near_floor(&cold, 1.3);
    assert!(cold.calls < 60 * 10, "{cold}");
}

#[test]
fn detections_start_no_faster_than_their_results_can_be_read() {
    let (cold, _) = sweep_twice(Scenario::USUAL);
    assert_near_floor(&cold, 1.4);
    assert!(cold.overloaded < 0.15, "{cold}");
}

#[test]
fn a_low_limit_of_detections_is_used_in_full_with_few_throttled_calls() {
    assert_near_floor(&sweep_twice(Scenario::new(60, 2, 3, 60.0)).1, 1.2);
}

#[test]
fn one_call_a_second_is_found_with_a_handful_of_throttled_calls() {
    let (cold, remembered) = sweep_twice(Scenario::new(20, 1, 10, 4.0));
    assert_near_floor(&cold, 1.5);
    assert_near_floor(&remembered, 1.5);
}

#[tokio::test(start_paused = true)]
async fn a_second_sweep_starts_from_what_the_first_learned_with_the_longest_job() {
    let scenario = Scenario { has_long_tail: true, ..Scenario::new(40, 20, 5, 20.0) };
    let first = Rig::new(&scenario.simulator(0), scenario.settings()).scanned().await;
    let learned = first.estate.pacing.clone();
    let (longest, _) = learned.job_times.iter().max_by_key(|&(_, time)| time).unwrap();
    let (longest, aws) = (longest.clone(), scenario.simulator(1));
    scan(&aws, scenario, EngineSettings { remembered: learned.into(), ..scenario.settings() })
        .await;
    assert_eq!(aws.calls_to("DetectStackDrift")[0].parameter("StackName"), Some(longest.as_str()));
    let rechecks = "DetectStackResourceDrift";
    assert!(aws.calls_to(rechecks).len() * 2 < first.calls(rechecks));
}

#[tokio::test(start_paused = true)]
async fn regions_are_swept_side_by_side() {
    let one = Scenario::new(8, 5, 4, 4.0);
    let ten = Scenario { regions: 10, ..one };
    let alone = scan(&one.simulator(0), one, one.settings()).await;
    let together = scan(&ten.simulator(0), ten, ten.settings()).await;
    assert!(together < 1.5 * alone, "{together} s against {alone} s");
}

#[tokio::test(start_paused = true)]
async fn the_users_ceilings_hold() {
    let scenario = Scenario { stacks: 15, jobs_at_once: 3, ..Scenario::USUAL };
    let aws = scenario.simulator(0);
    scan(
        &aws,
        scenario,
        EngineSettings { rate: Some(2.0), concurrency: Some(3), ..<_>::default() },
    )
    .await;
    assert_eq!(peak(&aws, Duration::ZERO), 2);
    assert_eq!(aws.calls_to("DetectStackResourceDrift").len(), 0, "more than 3 ran at once");
}

#[tokio::test(start_paused = true)]
async fn a_deployment_in_the_scope_is_left_half_the_room() {
    let scenario = Scenario { stacks: 40, ..Scenario::USUAL };
    let aws = scenario.simulator(0);
    aws.start_deployment("app-0");
    let settings = EngineSettings { rate: Some(10.0), ..EngineSettings::default() };
    Rig::new(&aws, settings).scanned().await.assert_only_doubt("UPDATE_IN_PROGRESS");
    assert!(peak(&aws, SECOND) <= 5);
}

#[tokio::test(start_paused = true)]
async fn a_deployment_that_begins_during_the_sweep_is_noticed() {
    let scenario = Scenario { stacks: 60, ..Scenario::USUAL };
    let aws = scenario.simulator(0);
    let mut rig = Rig::new(&aws, EngineSettings { rate: Some(4.0), ..EngineSettings::default() });
    let deploy = async {
        tokio::time::sleep(10 * SECOND).await;
        aws.start_deployment("app-30");
    };
    assert!(tokio::join!(rig.sweep_for(SweepMode::Detect, 600 * SECOND), deploy).0);
    assert_eq!((peak(&aws, Duration::ZERO), peak(&aws, 45 * SECOND)), (4, 2));
}
