//! Scans under faults drawn from a seed: each ends, and is right or says that it is incomplete.

use std::collections::BTreeMap;
use std::time::Duration;

use cfndrift::internal::engine::{EngineSettings, Selection};
use cfndrift::internal::model::{self, StackDriftStatus};
use cfndrift::internal::sim::{
    Fault, Faults, HOME_REGION, Instance, Limits, Organization, Resource, Simulator, Stack,
    StackSet,
};

use crate::engine::rig::Rig;

/// `CFNDRIFT_FAULT_SEEDS=1000` tries more.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("CFNDRIFT_FAULT_SEEDS").map_or(20, |count| count.parse().unwrap())
}

/// Every stack's last result says in sync, so that an old answer cannot pass for the right one.
fn estate() -> Simulator {
    let drifted = |id| Resource::drifted_queue(id).since_last_check();
    let deleted = Resource::queue("Table").deleted().since_last_check();
    let stacks = [
        Stack::new("calm").queues(3).resource(Resource::custom("Seed")),
        Stack::new("late").queues(4).resource(drifted("Zebra")),
        Stack::new("lost").resource(deleted),
        Stack::new("parent").nested(Stack::new("Child").resource(drifted("Orders")).checked()),
        Stack::new("stillborn").queues(1).status("ROLLBACK_COMPLETE"),
    ];
    let instance = |account| Instance::new(account, HOME_REGION);
    let edit = Resource::declared("Queue0").set("/DelaySeconds", 9).since_last_check();
    let set = StackSet::new("baseline", Stack::new("baseline").queues(1)).checked().instances([
        instance("200000000001"),
        instance("200000000002"),
        instance("200000000003").resource(edit),
    ]);
    let organization = Organization::new().stacks(stacks.map(Stack::checked)).stack_set(set);
    let job_time = Duration::from_secs(1)..=Duration::from_secs(3);
    Simulator::new(organization).with_limits(Limits { job_time, page_size: 2, ..<_>::default() })
}

/// All that is known of a stack but the times.
fn verdict(stack: &model::Stack) -> String {
    let resources = stack.resources.iter().map(|resource| {
        let differences = resource.record().map(|record| &record.differences);
        (&resource.logical_id, resource.status(), resource.gap.as_ref(), differences)
    });
    match stack.drift_status {
        StackDriftStatus::Skipped => "skipped".to_owned(),
        drift_status => format!("{drift_status:?} {:?}", resources.collect::<Vec<_>>()),
    }
}

fn verdicts(rig: &Rig) -> BTreeMap<String, String> {
    rig.assessment.stacks().map(|stack| (stack.id.to_string(), verdict(stack))).collect()
}

async fn scan(faults: Faults) -> Rig {
    let (stacks, stack_sets) = (vec!["*".into()], vec!["baseline".into()]);
    let selection = Selection { stacks, stack_sets, tags: Vec::new() };
    Rig::new(
        &estate().with_faults(faults),
        EngineSettings { selection, ..EngineSettings::default() },
    )
    .scanned()
    .await
}

async fn fault_free() -> BTreeMap<String, String> {
    let rig = scan(Faults::default()).await;
    rig.assert_complete();
    assert_eq!(
        rig.assessment.stacks().filter(|it| it.drift_status == StackDriftStatus::Drifted).count(),
        4
    );
    verdicts(&rig)
}

#[tokio::test(start_paused = true)]
async fn with_one_call_in_ten_failing_the_result_is_the_same() {
    let expected = fault_free().await;
    let kinds = [Fault::TRANSIENT, &[Fault::RepeatToken]].concat();
    for seed in seeds() {
        let rig = scan(Faults::new(seed, 0.1, &kinds)).await;
        assert_eq!(rig.doubts(), [""; 0], "seed {seed}");
        assert_eq!(verdicts(&rig), expected, "seed {seed}");
    }
}

/// Stack by stack, since one doubt must not excuse a wrong answer elsewhere.
async fn assert_right_or_incomplete(rate: f64, kinds: &[Fault]) {
    let expected = fault_free().await;
    let mut incomplete = 0;
    for seed in seeds() {
        let rig = scan(Faults::new(seed, rate, kinds)).await;
        let doubts = rig.doubts();
        for stack in rig.assessment.existing_stacks().filter(|stack| stack.incomplete.is_none()) {
            let wanted = &expected[stack.id.as_str()];
            // A parent counts its nested stack as checked only if that was listed.
            let excused = &*stack.name == "parent" && !doubts.is_empty();
            assert!(verdict(stack) == *wanted || excused, "seed {seed}: {stack:#?}");
        }
        let mut skipped = rig.assessment.stacks().filter(|stack| !stack.exists());
        let was_deleted =
            |it: &&cfndrift::internal::model::Stack| verdict(it) != expected[it.id.as_str()];
        if let Some(deleted) = skipped.find(was_deleted) {
            assert_eq!(deleted.state().unwrap().0, "DELETE_COMPLETE", "seed {seed}");
        } else if doubts.is_empty() {
            assert_eq!(verdicts(&rig), expected, "seed {seed}");
        }
        assert!(doubts.iter().all(|it| it.len() < 400 && !it.contains('{')), "{doubts:#?}");
        incomplete += usize::from(!doubts.is_empty());
    }
    assert!(incomplete > 0, "the faults never told");
}

#[tokio::test(start_paused = true)]
async fn under_every_fault_a_scan_is_right_or_incomplete() {
    assert_right_or_incomplete(0.15, Fault::ALL).await;
}

#[tokio::test(start_paused = true)]
async fn stacks_deleted_in_mid_detection_are_skipped_and_those_deployed_are_incomplete() {
    assert_right_or_incomplete(0.1, &[Fault::DeleteStack, Fault::DeployStack]).await;
}

#[tokio::test(start_paused = true)]
async fn statuses_that_the_sdk_does_not_know_never_read_as_in_sync() {
    assert_right_or_incomplete(0.3, &[Fault::UnknownStatus]).await;
}

#[tokio::test(start_paused = true)]
async fn with_most_calls_failing_a_scan_still_ends() {
    assert_right_or_incomplete(0.7, Fault::TRANSIENT).await;
}

#[tokio::test(start_paused = true)]
async fn a_fault_that_never_lets_up_is_named() {
    let told = [
        (Fault::ServerError, "AWS kept failing ListStacks with InternalFailure"),
        (Fault::DropReply, "AWS could not be reached in eu-west-1"),
        (Fault::CutReply, "The reply to ListStacks was cut short"),
        (Fault::Hang, "ListStacks got no answer in 20 seconds"),
        (Fault::Throttle, "AWS kept throttling ListStacks"),
    ];
    for (fault, words) in told {
        let aws = estate();
        aws.inject("ListStacks", fault, usize::MAX);
        Rig::new(&aws, EngineSettings::default()).scanned().await.assert_only_doubt(words);
    }
}
