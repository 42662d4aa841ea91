//! How a sweep paces itself. Every time here is simulated, so a busy machine changes none.

mod scenario;

use std::time::Duration;

use cfndrift::internal::engine::{EngineSettings, SweepMode};
use cfndrift::internal::sim::Simulator;
use tokio::time::Instant;

use self::scenario::{RESOURCES, Scenario, percent_throttled};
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

async fn assert_within(scenario: Scenario, floors: f64, calls_a_stack: usize) {
    let aws = scenario.simulator("app");
    let took = scan(&aws, scenario, scenario.settings()).await;
    assert!(took <= floors * scenario.floor(), "{took} s");
    assert!(percent_throttled(&aws) <= 5.0, "{}%", percent_throttled(&aws));
    assert!(aws.calls().len() <= calls_a_stack * 100, "{} calls", aws.calls().len());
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

#[tokio::test(start_paused = true)]
async fn the_usual_limits_are_swept_within_half_again_of_their_floor() {
    assert_within(Scenario::USUAL, 1.5, 6).await;
}

#[tokio::test(start_paused = true)]
async fn tight_limits_lose_nothing() {
    assert_within(Scenario::TIGHT, 2.0, 8).await;
}

#[tokio::test(start_paused = true)]
async fn slow_jobs_are_not_polled_to_death() {
    assert_within(Scenario::SLOW, 2.0, 12).await;
}

#[tokio::test(start_paused = true)]
async fn regions_are_swept_side_by_side() {
    let one = Scenario { stacks: 8, ..Scenario::TIGHT };
    let ten = Scenario { regions: 10, ..one };
    let alone = scan(&one.simulator("app"), one, one.settings()).await;
    let together = scan(&ten.simulator("app"), ten, ten.settings()).await;
    assert!(together < 1.5 * alone, "{together} s against {alone} s");
}

#[tokio::test(start_paused = true)]
async fn the_users_ceilings_hold() {
    let scenario = Scenario { stacks: 15, jobs_at_once: 3, ..Scenario::USUAL };
    let aws = scenario.simulator("app");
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
    let aws = scenario.simulator("app");
    aws.start_deployment("app-0");
    let settings = EngineSettings { rate: Some(10.0), ..EngineSettings::default() };
    Rig::new(&aws, settings).scanned().await.assert_only_doubt("UPDATE_IN_PROGRESS");
    assert!(peak(&aws, SECOND) <= 5);
}

#[tokio::test(start_paused = true)]
async fn a_deployment_that_begins_during_the_sweep_is_noticed() {
    let scenario = Scenario { stacks: 60, ..Scenario::USUAL };
    let aws = scenario.simulator("app");
    let mut rig = Rig::new(&aws, EngineSettings { rate: Some(4.0), ..EngineSettings::default() });
    let deploy = async {
        tokio::time::sleep(10 * SECOND).await;
        aws.start_deployment("app-30");
    };
    assert!(tokio::join!(rig.sweep_for(SweepMode::Detect, 600 * SECOND), deploy).0);
    assert_eq!((peak(&aws, Duration::ZERO), peak(&aws, 45 * SECOND)), (4, 2));
}
