//! What a detection makes of each way that AWS can answer.

use std::time::Duration;

use cfndrift::internal::engine::{EngineSettings, SweepMode};
use cfndrift::internal::model::{Activity, Event, GapKind, Priority, Request, StackDriftStatus};
use cfndrift::internal::sim::{Fault, Limits, ReasonStyle, Resource, Stack};

use super::rig::{Rig, aws};

const DENIED: &str = "User is not authorized to perform: kms:DescribeKey";

fn drifted(name: &str) -> Stack {
    Stack::new(name).queues(2).resource(Resource::drifted_queue("Orders"))
}

#[tokio::test(start_paused = true)]
async fn drift_is_found_on_a_later_page_after_empty_ones() {
    let stacks = (0..5).map(|n| Stack::new(&format!("calm-{n}")).queues(1));
    let late = Stack::new("late").queues(7).resource(Resource::drifted_queue("Zebra"));
    let limits = Limits { page_size: 2, empty_pages: true, ..Limits::default() };
    let aws = aws(stacks.chain([late])).with_limits(limits);
    let rig = Rig::new(&aws, EngineSettings::default()).scanned().await;
    rig.assert_complete();
    assert_eq!(rig.names().len(), 6);
    assert_eq!((rig.stack("late").tally.checked, rig.stack("late").tally.modified), (8, 1));
}

#[tokio::test(start_paused = true)]
async fn a_nested_stack_gets_a_detection_of_its_own() {
    let rig = Rig::of([Stack::new("app").queues(1).nested(drifted("Db"))]).scanned().await;
    rig.assert_complete();
    assert_eq!(rig.stack("app").drift_status, StackDriftStatus::InSync);
    assert_eq!(rig.stack("app/Db").drift_status, StackDriftStatus::Drifted);
}

#[tokio::test(start_paused = true)]
async fn a_failed_detection_blames_only_the_resources_it_names() {
    let kinds = [Resource::unreadable, Resource::failing];
    for (style, kind) in itertools::iproduct!([ReasonStyle::Json, ReasonStyle::Plain], kinds) {
        let key = kind(Resource::queue("Key"), DENIED);
        let stack = drifted("app").resource(key).checked().reason_style(style);
        let rig = Rig::of([stack]).scanned().await;
        let stack = rig.stack("app");
        let detection = rig.estate.stacks[&stack.id].detection.as_ref().unwrap();
        assert_eq!(detection.failure, None);
        assert_eq!(Vec::from_iter(detection.misses.keys()), ["Key"]);
        assert_eq!((stack.drift_status, stack.tally.checked), (StackDriftStatus::Drifted, 3));
        rig.assert_only_doubt("could not read Key");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_detection_is_not_in_sync_even_if_aws_says_so() {
    let key = Resource::queue("Key").failing(DENIED);
    let partly = Stack::new("partly").queues(1).resource(key).checked().roll_up("IN_SYNC");
    let wholly = Stack::new("wholly").queues(1).checked().roll_up("IN_SYNC");
    let rig = Rig::of([partly, wholly.detection_fails("Internal Failure")]).scanned().await;
    assert_eq!(rig.stack("partly").drift_status, StackDriftStatus::Unknown);
    assert_eq!(rig.stack("wholly").drift_status, StackDriftStatus::Unknown);
    assert!(
        rig.stack("wholly")
            .error
            .as_deref()
            .unwrap()
            .to_string()
            .contains("failed: Internal Failure.")
    );
}

#[tokio::test(start_paused = true)]
async fn a_recheck_settles_what_a_detection_missed() {
    let key = Resource::queue("Key").unreadable(DENIED);
    let mut rig = Rig::of([Stack::new("app").queues(1).resource(key)]).scanned().await;
    let gap = rig.stack("app").resource("Key").unwrap().gap.clone();
    assert_eq!(gap.unwrap().kind, GapKind::Denied);
    rig.aws.set_unreadable("app", "Key", None);
    rig.ask(Request::Recheck { stack: rig.id("app"), logical_id: "Key".into() }).await;
    rig.assert_complete();
    assert_eq!(rig.stack("app").drift_status, StackDriftStatus::InSync);
}

#[tokio::test(start_paused = true)]
async fn resources_outrank_a_roll_up_that_says_in_sync() {
    let rig = Rig::of([drifted("app").roll_up("IN_SYNC")]).scanned().await;
    assert_eq!(rig.stack("app").drift_status, StackDriftStatus::Drifted);
}

#[tokio::test(start_paused = true)]
async fn someone_elses_detection_is_waited_for_and_then_ours_runs() {
    let mut rig = Rig::of([drifted("app")]).listed().await;
    rig.aws.start_foreign_detection("app", Duration::from_secs(40));
    rig.engine.send(Request::Detect(rig.id("app"), Priority::Key));
    rig.until(|event| matches!(event, Event::Detecting(_, Activity::Waiting { .. }))).await;
    rig.until(|event| matches!(event, Event::Detecting(_, Activity::Detecting { .. }))).await;
    rig.until(|event| matches!(event, Event::Detected(..))).await;
    rig.assert_complete();
    assert_eq!(rig.stack("app").drift_status, StackDriftStatus::Drifted);
    assert!(rig.calls("DetectStackDrift") < 12);
}

#[tokio::test(start_paused = true)]
async fn a_start_whose_reply_was_cut_waits_for_itself() {
    let rig = Rig::of([drifted("app").detection_takes(Duration::from_secs(5))]);
    rig.aws.inject("DetectStackDrift", Fault::CutReply, 1);
    let rig = rig.scanned().await;
    rig.assert_complete();
    assert_eq!(rig.stack("app").drift_status, StackDriftStatus::Drifted);
    assert!(rig.aws.calls_to("DetectStackDrift").iter().any(|call| call.outcome.is_err()));
}

#[tokio::test(start_paused = true)]
async fn neither_a_job_nor_a_wait_outlasts_the_timeout() {
    let hour = Duration::from_hours(1);
    let aws = aws([drifted("slow").detection_takes(hour), drifted("held")]);
    aws.start_foreign_detection("held", hour);
    let mut rig =
        Rig::new(&aws, EngineSettings { timeout: Duration::from_secs(30), ..<_>::default() });
    assert!(rig.sweep_for(SweepMode::Detect, Duration::from_secs(35)).await);
    assert!(
        rig.stack("slow")
            .error
            .as_deref()
            .unwrap()
            .to_string()
            .contains("still running after 30 seconds")
    );
    assert!(rig.stack("held").error.as_deref().unwrap().to_string().contains("Another detection"));
}

#[tokio::test(start_paused = true)]
async fn a_stack_whose_rollback_failed_is_checked() {
    let rig = Rig::of([drifted("app").status("UPDATE_ROLLBACK_FAILED")]).scanned().await;
    rig.assert_complete();
    assert_eq!(rig.stack("app").drift_status, StackDriftStatus::Drifted);
}

#[tokio::test(start_paused = true)]
async fn a_deploying_stack_keeps_its_last_results_and_is_incomplete_until_checked() {
    let rig = Rig::of([drifted("app").checked()]);
    rig.aws.start_deployment("app");
    let mut rig = rig.scanned().await;
    rig.assert_only_doubt("UPDATE_IN_PROGRESS. Check again when the deployment ends.");
    assert_eq!(rig.stack("app").tally.modified, 1);

    rig.aws.finish_deployment("app");
    rig.ask(Request::Detect(rig.id("app"), Priority::Key)).await;
    rig.assert_complete();
}

#[tokio::test(start_paused = true)]
async fn stacks_with_nothing_live_are_skipped_without_a_call() {
    let states = ["ROLLBACK_COMPLETE", "REVIEW_IN_PROGRESS", "DELETE_COMPLETE"];
    let stacks = states.map(|state| Stack::new(&state[..3]).queues(1).status(state));
    let rig = Rig::of(stacks).scanned().await;
    rig.assert_complete();
    assert_eq!(rig.names(), ["REV", "ROL"]);
    assert!(rig.assessment.stacks().all(|it| it.drift_status == StackDriftStatus::Skipped));
    assert_eq!(rig.calls("DetectStackDrift"), 0);
}

#[tokio::test(start_paused = true)]
async fn the_record_of_a_removed_resource_is_not_drift() {
    let gone = Resource::drifted_queue("Gone").removed_since_check();
    let rig = Rig::of([Stack::new("app").queues(1).resource(gone).checked()]).scanned().await;
    rig.assert_complete();
    assert_eq!(
        (rig.stack("app").drift_status, rig.stack("app").tally.total),
        (StackDriftStatus::InSync, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn drift_is_still_shown_when_the_inventory_is_denied() {
    let rig = Rig::of([drifted("app")]);
    rig.aws.deny("ListStackResources");
    let rig = rig.scanned().await;
    rig.assert_only_doubt("cloudformation:ListStackResources is denied");
    assert_eq!(
        (rig.stack("app").drift_status, rig.stack("app").coverage()),
        (StackDriftStatus::Drifted, None)
    );
}

#[tokio::test(start_paused = true)]
async fn a_resource_that_stays_throttled_stays_a_gap() {
    let busy = Resource::queue("Busy").unreadable("Rate exceeded");
    let rig = Rig::of([Stack::new("app").queues(1).resource(busy)]).scanned().await;
    rig.assert_only_doubt("could not read Busy: Rate exceeded");
    assert_eq!(rig.calls("DetectStackResourceDrift"), 3);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_scan_keeps_what_it_learnt_and_marks_the_rest() {
    let slow = Stack::new("slow").queues(1).checked().detection_takes(Duration::from_hours(1));
    let mut rig = Rig::of([drifted("quick"), slow]);
    assert!(!rig.sweep_for(SweepMode::Detect, Duration::from_secs(30)).await);
    assert_eq!(rig.stack("quick").incomplete, None);
    assert_eq!(rig.stack("slow").drift_status, StackDriftStatus::Unknown);
    assert!(rig.stack("slow").error.as_deref().unwrap().to_string().contains("interrupted"));

    let calls = rig.aws.calls().len();
    rig.wait(Duration::from_mins(5)).await;
    assert_eq!(rig.aws.calls().len(), calls);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_reading_does_not_take_the_roll_up_for_an_answer() {
    let mut rig = Rig::of([Stack::new("app").queues(1).checked()]);
    rig.aws.inject("DescribeStackResourceDrifts", Fault::Hang, 1);
    assert!(!rig.sweep_for(SweepMode::Cached, Duration::from_secs(5)).await);
    assert_eq!(rig.stack("app").drift_status, StackDriftStatus::Unknown);
}
