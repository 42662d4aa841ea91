//! Live reads as the dashboard asks for them.

use cfndrift::internal::engine::EngineSettings;
use cfndrift::internal::model::{Event, GapKind, Priority, Request, StackDriftStatus};
use cfndrift::internal::sim::{ManualChange, Resource, Stack};
use serde_json::json;

use super::rig::{Rig, aws};

async fn dashboard(read_only: bool) -> Rig {
    let role = Resource::new("Role", "AWS::IAM::Role", json!({"RoleName": "worker"}));
    let aws = aws([Stack::new("app").resource(role).checked()]);
    let settings = EngineSettings { live_reads: true, read_only, ..<_>::default() };
    Rig::new(&aws, settings).listed().await
}

async fn check(rig: &mut Rig) -> StackDriftStatus {
    rig.engine.send(Request::Detect(rig.id("app"), Priority::Key));
    rig.until(|event| matches!(event, Event::Detected(..))).await;
    rig.assess();
    rig.stack("app").drift_status
}

#[tokio::test(start_paused = true)]
async fn under_read_only_each_check_is_a_fresh_live_read_and_a_load_is_none() {
    let mut rig = dashboard(true).await;
    rig.ask(Request::Load(rig.id("app"), Priority::Key)).await;
    assert_eq!(rig.calls("ListAttachedRolePolicies"), 0);
    assert_eq!(check(&mut rig).await, StackDriftStatus::InSync);
    rig.aws.manual("app", "Role", ManualChange::AttachPolicy("arn:aws:iam::aws:policy/X".into()));
    assert_eq!(check(&mut rig).await, StackDriftStatus::Drifted);
    assert_eq!(rig.calls("DetectStackDrift"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_denied_read_makes_the_stack_unknown_and_the_check_by_aws_still_counts() {
    let mut rig = dashboard(false).await;
    rig.aws.deny("ListRolePolicies");
    assert_eq!(check(&mut rig).await, StackDriftStatus::Unknown);
    let stack = rig.stack("app");
    let gap = stack.resources[0].gap.as_ref().unwrap();
    assert_eq!((gap.kind, stack.tally.checked), (GapKind::Denied, 1));
    assert!(gap.detail.contains("iam:ListRolePolicies"), "{gap:?}");
}
