//! Credentials that expire in mid-use.

use std::time::Duration;

use cfndrift::internal::engine::EngineSettings;
use cfndrift::internal::model::{Activity, Event, Priority, Request, StackDriftStatus};
use cfndrift::internal::sim::{Fault, Faults, Resource, Simulator, Stack};

use super::rig::{Rig, aws};

fn estate() -> Simulator {
    let stack = |n| Stack::new(&format!("s{n}")).resource(Resource::drifted_queue("Orders"));
    aws((0..30).map(stack))
}

fn dashboard(aws: &Simulator) -> Rig {
    Rig::new(aws, EngineSettings { await_renewal: true, ..EngineSettings::default() })
}

#[tokio::test(start_paused = true)]
async fn a_scan_ends_incomplete_and_says_that_they_expired() {
    let aws = estate();
    aws.inject("DescribeStackDriftDetectionStatus", Fault::ExpireCredentials, 1);
    let rig = Rig::new(&aws, EngineSettings::default()).scanned().await;
    let doubts = rig.doubts();
    assert!(doubts[0].starts_with("default: The AWS credentials have expired. "), "{doubts:#?}");
    assert_eq!(doubts.len(), 31);
    assert!(rig.calls("GetCallerIdentity") <= 3);
}

#[tokio::test(start_paused = true)]
async fn the_dashboard_holds_its_work_and_carries_on_after_renewal() {
    let mut rig = dashboard(&estate()).listed().await;
    rig.assessment
        .stacks()
        .for_each(|it| rig.engine.send(Request::Detect(it.id.clone(), Priority::Normal)));
    rig.until(|event| matches!(event, Event::Detecting(_, Activity::Detecting { .. }))).await;
    rig.aws.expire_credentials();
    let held = rig.wait(Duration::from_mins(30)).await;
    assert!(!held.iter().any(|event| matches!(event, Event::Detected(..))));
    assert!(rig.doubts()[0].contains("have expired"));

    rig.aws.renew_credentials();
    rig.wait(Duration::from_mins(1)).await;
    rig.assert_complete();
    assert!(rig.assessment.stacks().all(|stack| stack.drift_status == StackDriftStatus::Drifted));
}

#[tokio::test(start_paused = true)]
async fn a_dashboard_that_starts_with_expired_credentials_lists_once_they_are_renewed() {
    let aws = estate();
    aws.expire_credentials();
    let mut rig = dashboard(&aws).listed().await;
    rig.assert_only_doubt("have expired");
    aws.renew_credentials();
    rig.wait(Duration::from_secs(10)).await;
    assert_eq!(rig.names().len(), 30);
    assert!(!rig.doubts().concat().contains("expired"));
}

#[tokio::test(start_paused = true)]
async fn a_later_connection_does_not_hide_that_the_stacks_were_never_listed() {
    let aws = estate();
    aws.inject("GetCallerIdentity", Fault::ServerError, usize::MAX);
    let mut rig = dashboard(&aws).listed().await;
    rig.assert_only_doubt("kept failing GetCallerIdentity");

    aws.set_faults(Faults::default());
    rig.ask(Request::ListStackSets).await;
    rig.assert_only_doubt("kept failing GetCallerIdentity");

    rig.ask(Request::ListStacks).await;
    assert_eq!(rig.names().len(), 30);
    assert!(!rig.doubts().concat().contains("GetCallerIdentity"));
}
