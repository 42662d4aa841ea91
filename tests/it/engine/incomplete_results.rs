//! Detections that AWS calls complete, but whose results are missing, old or of a deleted stack.

use cfndrift::internal::model::{GapKind, Priority, Request, StackDriftStatus};
use cfndrift::internal::sim::{Fault, Resource, Simulator, Stack};

use super::rig::{Rig, aws};
use super::tamper::{ALWAYS, tampered};

const RECORDS: &str = "DescribeStackResourceDrifts";
const RECHECK: &str = "DetectStackResourceDrift";
const STATUS: &str = "DescribeStackDriftDetectionStatus";
const ALL_RECORDS: &str = "<member>.*</member>";
const COUNT: &str = "<DriftedStackResourceCount>0";

fn one_stack(resource: Resource) -> Simulator {
    aws([Stack::new("app").resource(resource)])
}

fn gap(rig: &Rig, stack: &str, logical_id: &str) -> Option<GapKind> {
    rig.stack(stack).resource(logical_id).unwrap().gap.as_ref().map(|gap| gap.kind)
}

#[tokio::test(start_paused = true)]
async fn a_resource_left_without_a_record_is_checked_singly() {
    let aws = one_stack(Resource::drifted_queue("Orders"));
    let rig = tampered(&aws, RECORDS, ALWAYS, ALL_RECORDS, "").scanned().await;
    rig.assert_complete();
    assert_eq!((rig.stack("app").tally.modified, rig.calls(RECHECK)), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_single_check_that_fails_is_not_taken_for_an_unsupported_type() {
    let aws = one_stack(Resource::queue("Orders"));
    aws.inject(RECHECK, Fault::ServerError, ALWAYS);
    let rig = tampered(&aws, RECORDS, ALWAYS, ALL_RECORDS, "").scanned().await;
    rig.assert_only_doubt("AWS kept failing DetectStackResourceDrift");
    assert_eq!(gap(&rig, "app", "Orders"), Some(GapKind::CheckFailed));
}

#[tokio::test(start_paused = true)]
async fn aws_is_asked_once_whether_it_supports_a_type() {
    let odd = |id| Resource::new(id, "AWS::Odd::Thing", serde_json::json!({})).unsupported();
    let stack = |name| Stack::new(name).resources([odd("A"), odd("B"), Resource::custom("Seed")]);
    let mut rig = Rig::of([stack("one"), stack("two")]).listed().await;
    for name in ["one", "two"] {
        rig.ask(Request::Detect(rig.id(name), Priority::Normal)).await;
        assert_eq!(gap(&rig, name, "B"), Some(GapKind::Unsupported));
    }
    rig.assert_complete();
    assert_eq!(rig.calls(RECHECK), 1);
}

#[tokio::test(start_paused = true)]
async fn a_count_of_drifted_resources_above_the_records_makes_the_answer_incomplete() {
    let aws = one_stack(Resource::queue("Orders"));
    let rig = tampered(&aws, STATUS, ALWAYS, COUNT, "<DriftedStackResourceCount>2").scanned().await;
    rig.assert_only_doubt("AWS counts 2 drifted resources, but its records show 0");
    assert!(rig.calls(RECORDS) > 1);
}

#[tokio::test(start_paused = true)]
async fn the_record_of_a_removed_resource_explains_a_count() {
    let gone = Resource::drifted_queue("Gone").removed_since_check();
    let aws = aws([Stack::new("app").queues(1).resource(gone).checked()]);
    let rig = tampered(&aws, STATUS, ALWAYS, COUNT, "<DriftedStackResourceCount>1").scanned().await;
    rig.assert_complete();
    assert_eq!(rig.calls(RECORDS), 1);
}

#[tokio::test(start_paused = true)]
async fn a_record_from_before_the_detection_is_read_again_and_then_not_trusted() {
    let yesterday = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24);
    let old = format!("<Timestamp>{yesterday}");
    let stale = |times| {
        let aws = one_stack(Resource::queue("Orders"));
        tampered(&aws, RECORDS, times, "<Timestamp>[^<]*", &old).scanned()
    };
    let rig = stale(1).await;
    rig.assert_complete();
    assert_eq!(rig.calls(RECORDS), 2);
    stale(ALWAYS).await.assert_only_doubt("record of Orders is older than the detection");
}

#[tokio::test(start_paused = true)]
async fn a_stack_deleted_during_its_detection_is_skipped() {
    // AWS may call that detection failed, or complete and in sync.
    let complete = "<DetectionStatus>DETECTION_COMPLETE";
    for times in [0, ALWAYS] {
        let aws = aws([Stack::new("app").queues(5).roll_up("IN_SYNC")]);
        aws.hold_jobs();
        let rig = tampered(&aws, STATUS, times, "<DetectionStatus>DETECTION_FAILED", complete);
        let id = rig.id("app");
        let delete = async {
            tokio::time::sleep(std::time::Duration::from_secs(5)).await;
            aws.delete_stack("app");
            aws.release_jobs();
        };
        let (rig, ()) = tokio::join!(rig.scanned(), delete);
        rig.assert_complete();
        assert_eq!(rig.stack(id.as_str()).drift_status, StackDriftStatus::Skipped);
    }
}

#[tokio::test(start_paused = true)]
async fn a_nested_stack_that_the_listing_lacks_is_asked_for_by_arn() {
    let child = Stack::new("Db").resource(Resource::drifted_queue("Orders")).checked();
    let aws = aws([Stack::new("app").nested(child).checked()]);
    // A row of a deleted stack is dropped, so this takes the child out of the listing.
    let status = "(?<row><StackName>app-Db.*?<StackStatus>)[A-Z_]+";
    let without_child = || tampered(&aws, "ListStacks", ALWAYS, status, "${row}DELETE_COMPLETE");
    for rig in [without_child().read().await, without_child().scanned().await] {
        assert!(rig.names().len() == 2 && rig.calls("DescribeStacks") > 0);
        assert_eq!(rig.stack("app/Db").tally.modified, 1);
        rig.assert_complete();
    }
}
